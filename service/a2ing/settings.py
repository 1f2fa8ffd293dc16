"""What a deployment is called, how it reaches Kafka and how it behaves."""

from dataclasses import KW_ONLY, dataclass, field, fields
from functools import cached_property
from typing import Any


@dataclass(frozen=True)
class Topics:
    features: str
    labels: str
    predictions: str
    label_requests: str
    events: str
    dead_letters: str
    journal: str
    checkpoints: str
    answers: str


TOPIC_ROLES = tuple(role.name for role in fields(Topics))


@dataclass(frozen=True)
class Settings:
    name: str = "a2ing"
    kafka: dict[str, str] = field(default_factory=dict, repr=False)  # may hold secrets
    renamed_topics: dict[str, str] = field(default_factory=dict)
    _: KW_ONLY
    msk_iam_region: str | None = None
    format: str = "msgpack"
    # The registry client's properties, with "url"; empty without a registry. May hold secrets.
    schema_registry: dict[str, str] = field(default_factory=dict, repr=False)
    id_field: str = "id"
    text_field: str = "text"
    vector_field: str = "vector"
    keep_meta: bool = True
    replication_factor: int | None = None
    # Only the model settings that the operator gave: the rest follow the stored model.
    model: dict[str, Any] = field(default_factory=dict)
    target_accuracy: float = 0.95
    label_budget: float = 0.1
    labels_per_day: int | None = None
    max_pending: int = 500
    request_ttl_seconds: float = 24 * 3600
    min_labels: int = 0
    buffer_size: int | None = None
    commit_interval_seconds: float = 0.05
    checkpoint_interval_seconds: float = 60
    partitions: int = 6
    startup_timeout_seconds: float = 15
    http_host: str = "0.0.0.0"
    http_port: int = 8000
    log_level: str = "info"

    @cached_property
    def topics(self) -> Topics:
        defaults = {role: f"{self.name}.{role.replace('_', '-')}" for role in TOPIC_ROLES}
        return Topics(**defaults | self.renamed_topics)
