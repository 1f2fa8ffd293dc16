"""The archive: every answer that stands, and every rename, from which a model can be rebuilt."""

import hashlib
import uuid
from collections.abc import Iterable

from msgspec import structs

from a2ing import storage
from a2ing.errors import UnreadableState
from a2ing.learning.inputs import fingerprints
from a2ing.messages import vectors
from a2ing.messages.vectors import Vector
from a2ing.state import journal
from a2ing.state.journal import Answer, Renamed

_ANSWER = b"answer/"
_RENAME = b"rename/"

ArchiveRecord = tuple[bytes, bytes | None]


def key_of_request(request_id: str) -> int:
    return _key(b"request/" + request_id.encode())


def key_of_example(id: str | int | None, vector: Vector, dimension: int) -> int:
    """Without an id it is the learner's own default, so imported examples can be corrected."""
    fingerprint = int(fingerprints(vectors.stack([vector], dimension))[0])
    return fingerprint if id is None else _key(f"example/{fingerprint}/{id}".encode())


def _key(identity: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(identity, digest_size=8).digest()) >> 1


def stored(answer: Answer) -> ArchiveRecord:
    return b"%s%d" % (_ANSWER, answer.key), journal.encode(answer)


def removed(key: int) -> ArchiveRecord:
    return b"%s%d" % (_ANSWER, key), None


def renamed(change: Renamed) -> ArchiveRecord:
    return _RENAME + uuid.uuid4().hex.encode(), journal.encode(change)


class Archive:
    """The answers that stand after replaying archive records, oldest first."""

    def __init__(self) -> None:
        self.answers: dict[int, Answer] = {}
        self._damage: dict[bytes, UnreadableState] = {}

    def replay(self, records: Iterable[ArchiveRecord]) -> None:
        for key, value in records:
            self._damage.pop(key, None)
            try:
                self._replay(key, value)
            except UnreadableState as error:
                self._damage[key] = error
        for key, cause in self._damage.items():
            raise UnreadableState(
                f"cannot read the archive's record with the key {key[:80]!r}: {cause}. To give it "
                "up, write a null value under that key to the answers topic"
            )

    def _replay(self, key: bytes, value: bytes | None) -> None:
        if key.removeprefix(_ANSWER).isdigit():
            self.answers.pop(int(key.removeprefix(_ANSWER)), None)
        if value is None:
            return
        if key.startswith(_RENAME):
            self._rename(journal.from_tree(storage.unpack(value), Renamed))
        else:
            answer = journal.from_tree(storage.unpack(value), Answer)
            self.answers[answer.key] = answer

    def _rename(self, change: Renamed) -> None:
        for key, answer in self.answers.items():
            if answer.label == change.old:
                self.answers[key] = structs.replace(answer, label=change.new)
