"""Predict a file's records in order, and learn their labels after they were predicted."""

import time
from collections import Counter
from typing import Any

from a2ing.files.block import ROW_STEP
from a2ing.files.predictions import PredictionWriter
from a2ing.files.reader import FileBatch
from a2ing.files.repeats import ExampleIds
from a2ing.files.saved_model import SavedModel
from a2ing.files.vectors import Matrix, stack_matrices
from a2ing.messages.vectors import unstack
from a2ing.state.keys import key_of_example, key_of_record
from a2ing.state.labels import file_record

# Bounds the memory that encoded texts take.
_ROWS_PER_CALL = 25 * ROW_STEP
# Each `teach` refits, at a cost that grows with the labels, so late ones are taught in bulk.
_LABELS_PER_WAITING_RECORD = 10


class FileRun:
    """Call `process` for each batch, and then `teach_waiting`."""

    def __init__(
        self, model: SavedModel, writer: PredictionWriter, learning: bool, batch_size: int | None
    ) -> None:
        self.tally: Counter[str] = Counter()
        self._model = model
        self._writer = writer
        self._learning = learning
        self._batch_size = batch_size
        self._example_ids = ExampleIds()
        self._started = time.time()
        self._rows_until_teaching = batch_size or ROW_STEP
        self._vectors: list[Matrix] = []
        self._labels: list[str] = []
        self._keys: list[int] = []

    def process(self, batch: FileBatch) -> None:
        learner, ids = self._model.learner, batch.ids_or_numbers()
        labels = (self._learning and batch.labels) or []
        example_ids = self._example_ids.of(batch) if labels else []
        start = 0
        while start < len(batch):
            step = min(self._rows_until_teaching, _ROWS_PER_CALL) if labels else _ROWS_PER_CALL
            rows = slice(start, start + step)
            records = batch.X[rows]
            X = learner.encoder.encode(records) if isinstance(records, list) else records
            result = learner.observe(X)
            texts = records if batch.layout.reads_text else None
            self._writer.write(ids[rows], result, self._model.version, texts)
            self.tally.update(records=len(result), asked=int(result.ask.sum()))
            self.tally.update(sure=int(result.sure.sum()), novel=int(result.novel.sum()))
            if taught := [row for row, label in enumerate(labels[rows], start) if label]:
                self._hold(batch, X[[row - start for row in taught]], taught, example_ids)
            self._rows_until_teaching -= len(result)
            if self._rows_until_teaching <= 0:
                self.teach_waiting()
            start += step

    def teach_waiting(self) -> None:
        if self._labels:
            self._model.learner.teach(stack_matrices(self._vectors), self._labels, self._keys)
            self._model.version += len(self._labels)
            self.tally["learned"] += len(self._labels)
            self._vectors, self._labels, self._keys = [], [], []
        steps = self.tally["learned"] // (_LABELS_PER_WAITING_RECORD * ROW_STEP)
        self._rows_until_teaching = self._batch_size or ROW_STEP * max(steps, 1)

    def _hold(self, batch: FileBatch, X: Matrix, rows: list[int], ids: list[str | None]) -> None:
        """The keys are the service's, so that these labels can be corrected once imported."""
        self._vectors.append(X)
        for row, vector in zip(rows, unstack(X), strict=True):
            id, label = ids[row], _item(batch.labels, row)
            record = batch.X[row] if isinstance(batch.X, list) else None
            if record is None:
                key = key_of_example(id, vector, X.shape[1])
            else:
                key = key_of_record(id, record)
            meta, by = _item(batch.meta, row), _item(batch.authors, row)
            self._model.records[key] = file_record(key, label, id, record, meta, by, self._started)
            self._keys.append(key)
            self._labels.append(label)


def _item(column: list[Any] | None, row: int) -> Any:
    return None if column is None else column[row]
