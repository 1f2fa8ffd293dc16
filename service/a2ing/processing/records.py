"""Records as they come in, and what one transaction will send out."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from a2ing.errors import UserError
from a2ing.messages.formats import Header, format_for
from a2ing.messages.schemas import DeadLetter, Origin
from a2ing.settings import Settings
from a2ing.state.journal import Entry

# What is left of Kafka's default message size beside the error, the origin and the key.
_DEAD_LETTER_ROOM = 990_000
_MAX_ERROR_LENGTH = 1000
_MAX_KEPT_KEY_BYTES = 1024


class Record(Protocol):
    def topic(self) -> Any: ...
    def partition(self) -> Any: ...
    def offset(self) -> Any: ...
    def key(self) -> Any: ...
    def value(self) -> Any: ...
    def headers(self) -> Any: ...
    def timestamp(self) -> tuple[int, int]: ...


def headers_of(record: Record) -> list[Header] | None:
    try:
        headers: list[Header] | None = record.headers()
    except UnicodeDecodeError, SystemError:  # the client wraps the first in the second
        raise UserError("a header's name is not UTF-8") from None
    return headers


class Outgoing(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes | None
    headers: list[Header] | None = None
    timestamp_ms: int = 0


@dataclass
class Outbox:
    """Everything but predictions. It is sent just before the commit, or dropped whole."""

    settings: Settings
    messages: list[Outgoing] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)

    def count(self, metric: str, label: str = "", amount: int = 1) -> None:
        self.counts[metric, label] += amount

    def publish(
        self, topic: str, key: bytes | None, message: object, timestamp_ms: int = 0
    ) -> None:
        format = format_for(self.settings)
        value = format.encode(message)
        self.messages.append(Outgoing(topic, key, value, [format.header], timestamp_ms))

    def extend(self, other: Outbox) -> None:
        self.messages += other.messages
        self.entries += other.entries
        self.counts.update(other.counts)

    def refuse(self, record: Record, source: str, error: object) -> str:
        """Write a dead letter, and return its text."""
        value, key = record.value(), record.key()
        room = _DEAD_LETTER_ROOM * 3 // 4 if self.settings.format == "json" else _DEAD_LETTER_ROOM
        letter = DeadLetter(
            error=str(error)[:_MAX_ERROR_LENGTH].encode(errors="replace").decode(),
            origin=Origin(record.topic(), record.partition(), record.offset()),
            value=value and value[:room],
            truncated=value is not None and len(value) > room,
        )
        kept_key = key if key and len(key) <= _MAX_KEPT_KEY_BYTES else None
        self.publish(self.settings.topics.dead_letters, kept_key, letter)
        self.count("dead_letters", source)
        return letter.error
