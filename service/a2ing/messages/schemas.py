"""The messages of the public topics."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

MAX_ID_LENGTH = 1024
MAX_NAME_LENGTH = 256
MAX_META_BYTES = 64 * 1024
MAX_META_DEPTH = 16
MAX_KEY_AND_HEADER_BYTES = 64 * 1024
MAX_RECORD_BYTES = 1024 * 1024

RecordId = (
    Annotated[str, Meta(max_length=MAX_ID_LENGTH)] | Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
)
Reference = Annotated[str, Meta(max_length=MAX_ID_LENGTH)]
Share = Annotated[float, Meta(ge=0, le=1)]


class SparseVector(Struct, gc=False):
    """The non-zero values of a vector, and their positions counted from 0."""

    indices: list[int]
    values: list[float]


WireVector = list[float] | bytes | SparseVector
# The path and the length of the vector in a message, which Avro can then read faster.
VectorPlace = tuple[str, int] | None


class Feature(Struct, gc=False, omit_defaults=True):
    """A record to classify: a `vector`, a `text`, or its own fields, as the encoder needs."""

    vector: WireVector | None = None
    id: RecordId | None = None
    meta: Any = None
    text: str | None = None


class Label(Struct, omit_defaults=True):
    """An answer {request_id or ref, label or junk}, an example, or {rename, to}.

    An example is a record as on the features topic, with a label. Its fields may stand in `record`.
    """

    label: str | int | float | bool | UnsetType | None = UNSET
    request_id: Reference | None = None
    id: RecordId | None = None
    vector: WireVector | None = None
    rename: str | int | float | bool | None = None
    to: str | int | float | bool | None = None
    ref: Reference | None = None
    junk: bool = False
    by: Annotated[str, Meta(max_length=MAX_NAME_LENGTH)] | None = None
    text: str | None = None
    record: dict[str, Any] | None = None
    meta: Any = None
    # Names a stored label, in place of `request_id` or `ref`.
    key: Annotated[str, Meta(pattern=r"^[0-9]{1,19}$", max_length=19)] | None = None
    # Preconditions: the label in force (null for none), and whether a rename is a merge.
    was: str | UnsetType | None = UNSET
    merge: bool | None = None
    # Only `a2ing revert` sends this.
    restores: Annotated[int, Meta(ge=0, le=2**63 - 1)] | None = None
    # With a null label: this undoes an answer, and does not decline the request.
    reopen: bool = False


class Prediction(Struct, gc=False):
    """The verdict on one record."""

    id: RecordId
    label: str | None
    confidence: Share
    novel: bool
    novelty: Share
    cluster: int | None
    request_id: str | None
    model_version: int
    sure: bool = False
    junk: bool = False
    ref: str | None = None


class Candidate(Struct):
    label: str
    probability: Share


class LabelRequest(Struct):
    """A question for a person. `expires_at` is in seconds since 1970 (UTC)."""

    request_id: str
    id: RecordId
    reason: str
    candidates: list[Candidate]
    cluster: int | None
    meta: Any
    vector: WireVector
    expires_at: float
    record: Any = None
    ref: str | None = None


class Example(Struct):
    id: RecordId | None
    request_id: str | None = None
    meta: Any = None


class Event(Struct):
    """A step in the life of a class. `at` is in seconds since 1970 (UTC)."""

    event_id: str
    type: Literal["class_suspected", "class_learned"]
    at: float
    label: str | None
    cluster: int | None
    records: int
    examples: list[Example]


class Origin(Struct):
    topic: str
    partition: int
    offset: int


class DeadLetter(Struct):
    """An input that was refused, and why."""

    error: str
    origin: Origin
    value: bytes | None
    truncated: bool
