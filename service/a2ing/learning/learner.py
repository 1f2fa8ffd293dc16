"""The one class that the service, the file commands and the evaluation all drive."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np

from a2ing import encoders, storage
from a2ing.errors import UnreadableState, UserError
from a2ing.learning.arrays import NO_ROWS, Floats, Ints, Labels, blocks
from a2ing.learning.inputs import Matrix, Vectors, as_points, check_keys, fingerprints, stack
from a2ing.learning.labels import check_labels, normalise_label
from a2ing.learning.methods.registry import METHODS, REGISTRY
from a2ing.learning.model import migration
from a2ing.learning.model.model import Model
from a2ing.learning.model.report import Report, report
from a2ing.learning.model.snapshot import Snapshot
from a2ing.learning.records import Vectoriser, column_names, default_keys
from a2ing.learning.results import REASONS, Judgement, Suspect
from a2ing.learning.settings import ModelSettings, check_integer, check_share
from a2ing.learning.stream.explaining import Explanation, explain
from a2ing.learning.stream.flags import labels_of
from a2ing.learning.stream.stream import Room, Stream
from a2ing.storage import Tree

BUFFER_SIZE, FAST_BUFFER_SIZE, MAX_BUFFER_SIZE = 200, 1000, 5000


class Learner:
    """Classifies a stream, notices new classes, and asks for the labels that it needs most.

    >>> learner = Learner()
    >>> learner.teach([[0, 0], [0, 1], [9, 9], [9, 8]], ["low", "low", "high", "high"])
    >>> learner.observe([[1, 0], [8, 9]]).label.tolist()
    ['low', 'high']

    `label_budget` is the largest share of records whose label is asked for. `encoder` turns
    texts or named `fields` into vectors. `target_accuracy` is the share of `sure` predictions that
    must be right. `buffer_size` records are judged together.
    """

    def __init__(
        self,
        method: str = "a2ing",
        label_budget: float = 0.1,
        seed: int = 0,
        *,
        dimension: int | None = None,
        encoder: str = "vector",
        fields: str | Iterable[str] | None = None,
        encoder_digest: str = "",
        target_accuracy: float = 0.95,
        max_nodes: int = 2000,
        max_classes: int = 1000,
        metric: str = "euclidean",
        buffer_size: int = BUFFER_SIZE,
        **method_options: Any,
    ) -> None:
        if method not in METHODS:
            raise UserError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
        defaults = REGISTRY[method].classifier.OPTIONS
        if unknown := sorted(method_options.keys() - defaults.keys()):
            offered = ", ".join(defaults) or "none"
            raise UserError(f"{method} has no option {unknown[0]!r}; its options are: {offered}")
        if not (encoder_digest and dimension and isinstance(fields, str | None)):
            loaded = encoders.load(encoder, fields, dimension, encoder_digest)
            dimension, fields, encoder_digest = loaded.dimension, loaded.fields, loaded.digest
        self.target_accuracy = check_share("target_accuracy", target_accuracy)
        self._buffer_size = check_integer("buffer_size", buffer_size, 1, MAX_BUFFER_SIZE)
        self._records: dict[int, bytes] = {}  # an export's who, when and text, kept as they came
        pinned = (method, dimension, max_nodes, max_classes, metric, seed)
        settings = ModelSettings(
            *pinned, defaults | method_options, encoder, fields, encoder_digest
        )
        self._start(settings, check_share("label_budget", label_budget), seed)

    # Reading

    def observe(self, X: Matrix) -> Judgement:
        """Judge the next records of the stream, and remember them and the requests made."""
        parts = []
        for vectors in self._buffers(self._admit(X)):
            model, stream = self._model, self._stream
            sampled = stream.sample(model.snapshot(lasting=False), vectors.shape[0])
            joined = bool(len(sampled)) and model.note_samples(vectors[sampled])
            in_graph = joined and len(sampled) == vectors.shape[0]
            snapshot = model.snapshot(lasting=False)
            result = stream.judge(
                snapshot, vectors, self.target_accuracy, Room(sys.maxsize), in_graph
            )
            for rows, reasons, *_ in result.proposals:
                self._note_asks(
                    vectors[rows], [REASONS[each] for each in reasons], result.label[rows]
                )
            result.sightings = [
                each
                for each in result.sightings
                if model.note_sighting(each.cluster, vectors[each.rows])
            ]
            if len(rows := result.self_labelled):
                model.self_teach(vectors[rows], result.label[rows].tolist())
            parts.append(result)
        return Judgement.join(parts)

    def judge(
        self,
        X: Matrix,
        slots: int | None = None,
        novel_only_slots: int = 0,
        snapshot: Snapshot | None = None,
        outbid: float | None = None,
    ) -> Judgement:
        """Like `observe`, but leave the model alone: the caller passes the proposals back.

        Asks at most `slots` times, the last `novel_only_slots` of them only about novel rows, and
        once more if that request's value is above `outbid`.
        """
        buffers = self._buffers(self._admit(X))
        snapshot, stream, parts = self._current(snapshot), self._stream, []
        room = Room(sys.maxsize // 2 if slots is None else max(slots, 0), novel_only_slots, outbid)
        for vectors in buffers:
            parts.append(result := stream.judge(snapshot, vectors, self.target_accuracy, room))
            if room.outbid is not None and not room.slots:
                # One buffer offers choice enough. In the others only a suspected class competes.
                room = room._replace(outbid=max(room.outbid, 1))
            result.sampled = stream.sample(snapshot, len(result))
            for rows, *_ in result.proposals:
                stream.remember(vectors[rows], self.settings.metric)
                left = room.slots - len(rows)
                room = room._replace(slots=left) if left >= 0 else Room(0)
        return Judgement.join(parts)

    def predict(self, X: Matrix, snapshot: Snapshot | None = None) -> Labels:
        """Return the best known class of each row, or None while there is none."""
        vectors, fit = self._vectoriser.vectors(X), self._current(snapshot).fit
        if not (fit and vectors.shape[0]):
            return np.full(vectors.shape[0], None, object)
        points = (as_points(part, self.settings.metric) for part in self._buffers(vectors))
        return np.concatenate([labels_of(fit, fit.scorer.read(part))[0] for part in points])

    def explain(
        self, X: Matrix, snapshot: Snapshot | None = None, neighbours: int = 3
    ) -> list[Explanation]:
        """Say of each row what `observe` would, and why. Changes nothing.

        Lists so many `neighbours` for each likely class.
        """
        count = check_integer("neighbours", neighbours, 0)
        snapshot, method = self._current(snapshot), self._stream.method
        parts = self._buffers(self._vectoriser.vectors(X))
        return [
            each
            for part in parts
            for each in explain(snapshot, part, method, self.target_accuracy, count)
        ]

    def snapshot(self) -> Snapshot:
        """Return the model as it is now, for reading on one thread while another changes it."""
        return self._model.snapshot()

    # Changing the model

    def teach(self, X: Matrix, labels: Iterable[object], keys: Any = None) -> None:
        """Learn labels, asked for or not. A key seen before is a correction.

        Keys are integers in [0, 2**63), and default to a hash of each vector.
        """
        vectors = self._vectoriser.vectors(X)
        names, replaced = check_labels(labels, vectors.shape[0]), NO_ROWS
        if keys is None:
            keys, replaced = default_keys(fingerprints(vectors), self._model.examples)
        keys = check_keys(keys)
        if len(keys) != len(names):
            raise UserError(f"got {len(keys)} keys for {len(names)} rows")
        if names:
            self._pin(X, vectors)
            self._model.teach(vectors, names, keys, replaced)

    def relabel(self, keys: Any, labels: Iterable[object]) -> None:
        """Correct the labels with these keys. Unknown keys are ignored."""
        keys = check_keys(keys)
        self._model.relabel(keys, check_labels(labels, len(keys)))

    def retract(self, keys: Any) -> None:
        """Forget the examples with these keys. Unknown keys are ignored."""
        keys = check_keys(keys)
        prints = self._model.retract(keys)
        self._stream.unconfirmed = self._stream.unconfirmed.minus(prints)
        for key in keys.tolist():
            self._records.pop(key, None)

    def rename(self, old: object, new: object) -> None:
        """Rename a class, or merge it into `new` if that exists. An unknown `old` is ignored."""
        self._model.rename(normalise_label(old), normalise_label(new))

    def note_samples(self, X: Matrix) -> bool:
        """Add to the graph the rows that `judge` proposed as `sampled`.

        Returns False if they only wait for more, so that no prediction has changed.
        """
        vectors = self._admit(X)
        return bool(vectors.shape[0]) and self._model.note_samples(vectors)

    def note_asks(self, X: Matrix, reasons: Iterable[str], predicted: Iterable[str | None]) -> None:
        """Record requests that `judge` proposed, here or on another replica."""
        vectors, reasons, predicted = self._admit(X), list(reasons), list(predicted)
        if not vectors.shape[0] == len(reasons) == len(predicted) or set(reasons) - set(REASONS):
            raise UserError(f"each row needs a prediction and a reason ({', '.join(REASONS)})")
        if reasons:
            self._note_asks(vectors, reasons, predicted)

    def withdraw_asks(self, X: Matrix) -> None:
        """Close requests that expired. Their records may be asked about again."""
        self._model.asked = self._model.asked.closed(fingerprints(self._vectoriser.vectors(X)))

    def note_skips(self, X: Matrix) -> None:
        """Close requests that a person declined. Their records are not asked about again."""
        self._model.asked = self._model.asked.declined(fingerprints(self._vectoriser.vectors(X)))

    def note_sighting(self, cluster: int, X_examples: Matrix) -> bool:
        """Record a sighting. Returns False if its class is suspected or known already."""
        vectors = self._admit(X_examples)
        return bool(vectors.shape[0]) and self._model.note_sighting(int(cluster), vectors)

    def self_teach(self, X: Matrix, labels: Iterable[object]) -> None:
        """Learn from the rows that `judge` proposed as `self_labelled`."""
        vectors = self._vectoriser.vectors(X)
        self._model.self_teach(vectors, check_labels(labels, vectors.shape[0]))

    # Stream control

    def mark(self) -> Any:
        """Return a point in the stream to `rollback` to."""
        return self._stream.mark()

    def rollback(self, mark: Any) -> None:
        """Undo what `judge` has changed since `mark`."""
        self._stream = Stream.at(mark)
        if self._stream.unconfirmed.points.shape[1] != self._model.examples.width:
            self._restart_stream()  # the mark is from before the dimension was known

    def reset_credit(self, starter: int) -> None:
        """Drop the saved credit, and advance `starter` requests, which the budget pays back."""
        self._stream.credit = self._stream.debt = float(check_integer("starter", starter, 0))

    # State

    def model_state(self) -> Tree:
        """Return the settings and the model, without the stream's state."""
        return self._model.state() | {"columns": self._vectoriser.columns}

    @classmethod
    def from_model_state(
        cls,
        tree: Tree,
        label_budget: float = 0.1,
        seed: int = 0,
        buffer_size: int | None = BUFFER_SIZE,
        target_accuracy: float = 0.95,
    ) -> Self:
        """Put a new stream, with its own `seed`, in front of a stored model.

        A `buffer_size` of None is the fastest that leaves a published method as it is.
        """
        size = BUFFER_SIZE if buffer_size is None else buffer_size
        learner = cls(buffer_size=size, target_accuracy=target_accuracy)
        label_budget, seed = (
            check_share("label_budget", label_budget),
            check_integer("seed", seed, 0),
        )
        with _reading_state():
            learner._start(ModelSettings(**tree["settings"]), label_budget, seed)
            learner._model.restore(migration.current_model(tree))
            if tree.get("columns") is not None:
                learner._vectoriser.columns = [str(name) for name in tree["columns"]]
        if buffer_size is None and not learner._stream.method.as_published:
            learner._buffer_size = FAST_BUFFER_SIZE
        return learner

    def state(self) -> Tree:
        """Return the model and the stream's state: what `save` writes."""
        choices = {"buffer_size": self._buffer_size, "target_accuracy": self.target_accuracy}
        tree: Tree = {"model": self.model_state(), "stream": self._stream.state() | choices}
        return tree | {"records": list(self._records.items())} if self._records else tree

    @classmethod
    def from_state(cls, tree: Tree) -> Self:
        with _reading_state():
            stream = tree.get("stream") or {}
            names = ("label_budget", "seed", "buffer_size", "target_accuracy")
            learner = cls.from_model_state(
                tree["model"], **{n: stream[n] for n in names if n in stream}
            )
            if stream:
                learner._stream.restore(migration.current_stream(stream))
            learner._records = dict(tree.get("records", ()))
            if "untaught" in tree:
                keys, X, labels = tree["untaught"]
                rows = np.flatnonzero(learner._model.examples.rows(check_keys(keys)) < 0)
                learner.teach(X[rows], [labels[row] for row in rows], [keys[row] for row in rows])
        return learner

    def save(self, path: str | os.PathLike[str]) -> None:
        storage.write_file(path, self.state())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        return cls.from_state(storage.read_file(path))

    # Facts

    @property
    def settings(self) -> ModelSettings:
        return self._model.settings

    @property
    def label_budget(self) -> float:
        return self._stream.label_budget

    @label_budget.setter
    def label_budget(self, share: float) -> None:
        self._stream.label_budget = check_share("label_budget", share)

    @property
    def encoder(self) -> encoders.Encoder:
        return self._vectoriser.encoder

    @property
    def classes(self) -> dict[str, int]:
        """The number of labels of each class."""
        return dict(self._current(None).classes)

    @property
    def node_count(self) -> int:
        return self._model.classifier.centre_count if len(self._model.examples) else 0

    @property
    def radius(self) -> float:
        return float(self._model.classifier.radius) if len(self._model.examples) else 0.0

    @property
    def live_accuracy(self) -> float | None:
        """The share of the latest answered random requests that were predicted right."""
        return self._model.answers.live_accuracy

    def report(self) -> Report | None:
        """Estimate how well the stream is classified. None below 100 labels."""
        fit = self._current(None).fit
        return report(fit, self.target_accuracy, self._model.curve) if fit else None

    def suspects(self, limit: int = 20) -> list[Suspect]:
        """List the labels most worth a second look."""
        limit, examples = check_integer("limit", limit, 0), self._model.examples
        if not len(examples):
            return []
        doubt, likeliest = self._model.classifier.doubts()
        keys, classes, names = examples.keys, examples.classes, examples.names
        rows = np.flatnonzero((likeliest != classes) & (doubt > 0))
        return [
            Suspect(int(keys[row]), names[classes[row]], names[likeliest[row]], float(doubt[row]))
            for row in rows[np.argsort(-doubt[rows], kind="stable")[:limit]]
        ]

    def labels(self) -> dict[int, str]:
        """Return every label in force, by its key."""
        examples = self._model.examples
        return dict(zip(examples.keys.tolist(), examples.labels.tolist(), strict=True))

    def examples(self) -> tuple[Ints, Vectors, Labels]:
        """Return the keys, vectors (sparse above 4,096 features) and labels in force."""
        examples = self._model.examples
        return examples.keys.copy(), examples.vectors.copy(), examples.labels

    def samples(self) -> Vectors:
        """Return the vectors of the stream that the graph holds, oldest first."""
        graph = self._model.graph
        rows = np.flatnonzero(graph.nodes.counts)
        return stack([graph.vectors[rows[graph.nodes.born[rows].argsort()]], graph.queue])

    def graph(self) -> tuple[Floats, Labels, Ints]:
        """Return the labelled nodes, their labels, and the edges as pairs of nodes."""
        examples = self._model.examples
        if not len(examples):
            return examples.points(NO_ROWS), examples.labels, np.empty((0, 2), np.int64)
        points, classes, edges = self._model.classifier.drawing()
        return points.copy(), examples.names[classes], edges

    def regions(self) -> tuple[Floats, Ints, Labels, Ints]:
        """Return the unlabelled nodes, their counts, predicted labels, and cluster ids or 0."""
        graph, names = self._model.graph, self._model.examples.names
        rows = np.flatnonzero(~graph.nodes.labelled & (graph.nodes.predicted >= 0))
        nodes = graph.nodes.only(rows)
        return graph.points(rows), nodes.counts, names[nodes.predicted], nodes.clusters

    def _start(self, settings: ModelSettings, label_budget: float, seed: int) -> None:
        self._open(settings)
        width = self._model.examples.width
        self._stream = Stream(REGISTRY[settings.method], width, label_budget, seed)

    def _open(self, settings: ModelSettings) -> None:
        self._vectoriser = Vectoriser(settings)
        self._model = Model(settings, REGISTRY[settings.method].classifier)

    def _restart_stream(self) -> None:
        old = self._stream
        self._stream = Stream(old.method, self._model.examples.width, old.label_budget, old.seed)
        self._stream.credit, self._stream.debt = old.credit, old.debt

    def _current(self, snapshot: Snapshot | None) -> Snapshot:
        return snapshot or self._model.snapshot(lasting=False)

    def _admit(self, X: Matrix) -> Vectors:
        vectors = self._vectoriser.vectors(X)
        if vectors.shape[0]:
            self._pin(X, vectors)
        return vectors

    def _pin(self, X: Matrix, vectors: Vectors) -> None:
        """The first rows fix the dimension, and the first table the names of the columns."""
        if self.settings.dimension is None:
            self._open(replace(self.settings, dimension=vectors.shape[1]))
            self._restart_stream()
        if self._vectoriser.columns is None and self.settings.encoder == "vector":
            self._vectoriser.columns = column_names(X)

    def _note_asks(self, vectors: Vectors, reasons: list[str], predicted: Iterable[Any]) -> None:
        pairs = zip(reasons, predicted, strict=True)
        self._model.note_asks(vectors, [label if why == "random" else None for why, label in pairs])

    def _buffers(self, vectors: Vectors) -> Iterator[Vectors]:
        return (vectors[part] for part in blocks(vectors.shape[0], self._buffer_size))


@contextmanager
def _reading_state() -> Iterator[None]:
    try:
        yield
    except UnreadableState:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise UnreadableState(f"the stored model is malformed ({error!r})") from error
