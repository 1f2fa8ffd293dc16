"""A file's records as messages that the service will accept, kept on disk until all are checked."""

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any, Literal

import msgspec
import numpy as np
import scipy.sparse

from a2ing.errors import UserError
from a2ing.files.reader import Batch
from a2ing.files.vectors import Matrix
from a2ing.messages.formats import JSON, Format
from a2ing.messages.schemas import MAX_ID_LENGTH, Feature, Label, SparseVector, WireVector
from a2ing.messages.vectors import MAX_VALUES, unstack
from a2ing.processing.intake import check_meta

Role = Literal["features", "labels"]
# The topic's role, the line or row in the file, the key and the value.
Outgoing = tuple[Role, int, bytes | None, bytes]


class Spool:
    """Records without an id are called `name`:0, `name`:1, ..., to find their predictions by."""

    def __init__(self, file: IO[bytes], name: str, format: Format) -> None:
        self.counts: Counter[Role] = Counter()
        self.unit = "line"
        self._file = file
        self._prefix = name.encode(errors="replace").decode() + ":"
        self._format = format
        self._sizes: list[int] = []

    def add(self, batch: Batch) -> None:
        messages: list[Outgoing] = []
        absent = itertools.repeat(None)
        rows = zip(
            batch.block.places,
            _wire_vectors(batch.X, self._format),
            batch.ids or absent,
            batch.ids_or_numbers(self._prefix),
            batch.labels or absent,
            batch.meta or absent,
            strict=False,
        )
        encode = self._format.encode
        self.unit = batch.block.unit
        for place, vector, own_id, id, label, meta in rows:
            try:
                if len(id) > MAX_ID_LENGTH:
                    raise UserError(f"the id has over {MAX_ID_LENGTH} characters")
                if type(vector) is SparseVector and len(vector.values) > MAX_VALUES:
                    raise UserError(f"the vector has over {MAX_VALUES} non-zero values")
                key = None if own_id is None else own_id.encode()
                if label is not None:
                    # No made-up id: the same vector, sent again from any file, is a correction.
                    example = Label(label, id=own_id, vector=vector)
                    messages.append(("labels", place, key, encode(example)))
                    continue
                if meta is not None:
                    check_meta(meta, self._format)
                messages.append(("features", place, key, encode(Feature(vector, id, meta))))
            except (UserError, UnicodeError) as error:
                raise UserError(f"{self.unit} {place}: {error}") from error
        self.counts.update(message[0] for message in messages)
        self._sizes.append(self._file.write(msgspec.msgpack.encode(messages)))

    def __iter__(self) -> Iterator[list[Outgoing]]:
        self._file.seek(0)
        for size in self._sizes:
            yield msgspec.msgpack.decode(self._file.read(size), type=list[Outgoing])


def _wire_vectors(X: Matrix, format: Format) -> list[WireVector]:
    if isinstance(X, np.ndarray) and X.shape[1] <= MAX_VALUES:
        rows: list[Any] = X.tolist() if format is JSON else unstack(X)
        return rows
    X = scipy.sparse.csr_array(X)
    indices, values = X.indices.tolist(), X.data.tolist()
    spans = itertools.starmap(slice, itertools.pairwise(X.indptr.tolist()))
    return [SparseVector(indices[span], values[span]) for span in spans]
