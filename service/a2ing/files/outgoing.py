"""A file's records as messages that the service will accept, kept on disk until all are checked."""

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any, Literal

import msgspec
import numpy as np

from a2ing import encoders
from a2ing.errors import UserError
from a2ing.files.reader import FileBatch
from a2ing.files.repeats import ExampleIds
from a2ing.files.vectors import Matrix
from a2ing.learning import JUNK
from a2ing.messages.formats import JSON, Format, format_for
from a2ing.messages.inputs import WHOLE_VALUE
from a2ing.messages.meta import check_meta
from a2ing.messages.schemas import MAX_ID_LENGTH, Label, SparseVector, WireVector
from a2ing.messages.vectors import MAX_VALUES, unstack
from a2ing.settings import Settings

Role = Literal["features", "labels"]
# The topic's role, the line or row in the file, the key and the value.
Outgoing = tuple[Role, int, bytes | None, bytes]


class Spool:
    """Records without an id are called `name`:0, `name`:1, ..., to find their predictions by."""

    def __init__(self, file: IO[bytes], name: str, settings: Settings, by: str | None) -> None:
        self.counts: Counter[Role] = Counter()
        self.format = format_for(settings).plain
        self._file = file
        self._prefix = name.encode(errors="replace").decode() + ":"
        self._settings = settings
        self._by = by
        self._example_ids = ExampleIds()
        self._chunks: list[tuple[str, int]] = []

    def add(self, batch: FileBatch) -> None:
        messages: list[Outgoing] = []
        absent, kind = itertools.repeat(None), encoders.reads(batch.layout.encoder)
        rows = zip(
            batch.block.places,
            _wire_vectors(batch.X, self.format) if kind == "vector" else batch.X,
            batch.ids or absent,
            batch.ids_or_numbers(self._prefix),
            self._example_ids.of(batch),
            batch.labels or absent,
            batch.meta or absent,
            batch.authors or absent,
            strict=False,
        )
        for place, content, own_id, id, example_id, label, meta, author in rows:
            try:
                content = self._checked(kind, content, id, meta)
                key = None if own_id is None else own_id.encode()
                if label is None:
                    messages.append(
                        ("features", place, key, self._feature(kind, content, id, meta))
                    )
                else:
                    parts = {"record" if kind == "fields" else kind: content}
                    parts |= {"junk": True} if label == JUNK else {"label": label}
                    example = Label(id=example_id, by=self._by or author, meta=meta, **parts)
                    messages.append(("labels", place, key, self.format.encode(example)))
            except (UserError, UnicodeError) as error:
                raise UserError(f"{batch.block.unit} {place}: {error}") from error
        self.counts.update(message[0] for message in messages)
        self._chunks.append((batch.block.unit, self._file.write(msgspec.msgpack.encode(messages))))

    def _checked(self, kind: str, content: Any, id: str, meta: Any) -> Any:
        if len(id) > MAX_ID_LENGTH:
            raise UserError(f"the id has over {MAX_ID_LENGTH} characters")
        if type(content) is SparseVector and len(content.values) > MAX_VALUES:
            raise UserError(f"the vector has over {MAX_VALUES} non-zero values")
        if meta is not None:
            check_meta(meta, self.format)
        if kind == "fields":
            check_meta(content, JSON, "the record")
        return content[: encoders.MAX_TEXT_LENGTH] if kind == "text" else content

    def _feature(self, kind: str, content: Any, id: str, meta: Any) -> bytes:
        settings = self._settings
        if kind == "text" and settings.text_field == WHOLE_VALUE:
            return str(content).encode()
        if kind != "fields":
            content = {settings.text_field if kind == "text" else settings.vector_field: content}
        message = {settings.id_field: id, **content}
        return self.format.encode(message if meta is None else message | {"meta": meta})

    def __iter__(self) -> Iterator[tuple[str, list[Outgoing]]]:
        """Runs of messages, each with what its places count, such as `line`."""
        self._file.seek(0)
        for unit, size in self._chunks:
            yield unit, msgspec.msgpack.decode(self._file.read(size), type=list[Outgoing])


def _wire_vectors(X: Matrix, format: Format) -> list[WireVector]:
    if isinstance(X, np.ndarray) and X.shape[1] <= MAX_VALUES:
        rows: list[Any] = X.tolist() if format.name == "json" else unstack(X)
        return rows
    import scipy.sparse

    X = scipy.sparse.csr_array(X)
    indices, values = X.indices.tolist(), X.data.tolist()
    spans = itertools.starmap(slice, itertools.pairwise(X.indptr.tolist()))
    return [SparseVector(indices[span], values[span]) for span in spans]
