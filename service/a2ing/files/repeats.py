"""Equal rows of one file are further evidence, where the model would see a correction."""

from collections import Counter

import msgspec

from a2ing.files.reader import FileBatch
from a2ing.learning.inputs import fingerprints


class ExampleIds:
    """A row without an id that repeats an earlier one is given `repeat-1`, `repeat-2`, ...

    The first keeps none, so that a later file can correct it. Reading one file twice gives the
    same ids, and so adds no example.
    """

    def __init__(self) -> None:
        self._seen: Counter[int] = Counter()

    def of(self, batch: FileBatch) -> list[str | None]:
        ids = list(batch.ids or [None] * len(batch))
        if rows := [row for row, label in enumerate(batch.labels or ()) if label and not ids[row]]:
            if isinstance(batch.X, list):
                hashes = [hash(msgspec.msgpack.encode(batch.X[row])) for row in rows]
            else:
                hashes = fingerprints(batch.X[rows]).tolist()
            for row, content in zip(rows, hashes, strict=True):
                ids[row] = f"repeat-{count}" if (count := self._seen[content]) else None
                self._seen[content] += 1
        return ids
