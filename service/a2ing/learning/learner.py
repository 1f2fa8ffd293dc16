"""The one class that the service, the file commands and the evaluation all drive."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np

from a2ing import storage
from a2ing.errors import UnreadableState, UserError
from a2ing.learning.arrays import Floats, Ints, Labels
from a2ing.learning.inputs import (
    Matrix,
    Vectors,
    as_points,
    check_keys,
    check_vectors,
    fingerprints,
)
from a2ing.learning.labels import check_labels, normalise_label
from a2ing.learning.methods import METHODS, REGISTRY
from a2ing.learning.model import Model
from a2ing.learning.results import REASONS, Judgement, Suspect
from a2ing.learning.settings import Settings, check_integer
from a2ing.learning.stream import Stream
from a2ing.storage import Tree

MAX_BUFFER_SIZE = 5000


class Learner:
    """Classifies a stream, notices new classes, and asks for the labels that it needs most.

    >>> learner = Learner()
    >>> learner.teach([[0, 0], [0, 1], [9, 9], [9, 8]], ["low", "low", "high", "high"])
    >>> learner.observe([[1, 0], [8, 9]]).label.tolist()
    ['low', 'high']

    `label_budget` is the largest share of records whose label is asked for. `dimension` is taken
    from the first rows if it is None. `buffer_size` records are judged together.
    """

    _model: Model
    _stream: Stream

    def __init__(
        self,
        method: str = "a2ing",
        label_budget: float = 0.1,
        seed: int = 0,
        *,
        dimension: int | None = None,
        max_nodes: int = 2000,
        max_classes: int = 1000,
        metric: str = "euclidean",
        buffer_size: int = 200,
        **method_options: Any,
    ) -> None:
        if method not in METHODS:
            raise UserError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
        if not (isinstance(label_budget, Real) and 0 <= label_budget <= 1):
            raise UserError(f"label_budget must be a number from 0 to 1, not {label_budget!r}")
        buffer_size = check_integer("buffer_size", buffer_size, 1, MAX_BUFFER_SIZE)
        defaults = REGISTRY[method].classifier.OPTIONS
        if unknown := sorted(method_options.keys() - defaults.keys()):
            offered = ", ".join(defaults) or "none"
            raise UserError(f"{method} has no option {unknown[0]!r}; its options are: {offered}")
        options = defaults | method_options
        settings = Settings(method, dimension, max_nodes, max_classes, metric, seed, options)
        self._model = Model(settings, REGISTRY[method].classifier)
        self._stream = Stream(self._model, REGISTRY[method], float(label_budget), seed, buffer_size)

    # Reading

    def observe(self, X: Matrix) -> Judgement:
        """Judge the next records of the stream, and note the requests that this makes."""
        parts = []
        for vectors, points in self._buffers(self._admit(X)):
            result = self._stream.judge(self._model, points, sys.maxsize, sys.maxsize)
            rows, reasons, _, _ = result.asks
            if len(rows):
                prints, predicted = fingerprints(vectors[rows]), result.label[rows].tolist()
                self._model.pending.open(prints, points[rows], reasons.tolist(), predicted)
            for sighting in result.sightings:
                self._model.suspected.note(self._model, sighting.cluster, points[sighting.rows])
            if len(rows := result.self_labelled):
                self._model.self_teach(vectors[rows], result.label[rows].tolist())
            parts.append(result)
        return self._join(parts)

    def judge(self, X: Matrix, slots: int | None = None, novel_only_slots: int = 0) -> Judgement:
        """Like `observe`, but leave the model alone: the caller passes the proposals back.

        Asks at most `slots` times, the last `novel_only_slots` of them only about novel rows.
        """
        free = sys.maxsize if slots is None else max(slots, 0)
        buffers = self._buffers(self._admit(X))
        stream, parts = self._stream, []
        for vectors, points in buffers:
            parts.append(stream.judge(self._model, points, free, free - novel_only_slots))
            if len(rows := parts[-1].asks.rows):
                prints = fingerprints(vectors[rows])
                stream.unconfirmed = stream.unconfirmed.plus(prints, points[rows])
                free -= len(rows)
        return self._join(parts)

    def predict(self, X: Matrix) -> Labels:
        """Return the best known class of each row, or None while there is none."""
        vectors = check_vectors(X, self.settings.dimension)
        if not (len(self._model.examples) and vectors.shape[0]):
            return np.full(vectors.shape[0], None, object)
        best = [self._model.classifier.read(points).best for _, points in self._buffers(vectors)]
        labels: Labels = self._model.examples.names[np.concatenate(best)]
        return labels

    # Changing the model

    def teach(self, X: Matrix, labels: Iterable[object], keys: Any = None) -> None:
        """Learn labels, asked for or not. A key seen before is a correction.

        Keys are integers in [0, 2**63), and default to a hash of each vector.
        """
        vectors = check_vectors(X, self.settings.dimension)
        names, prints = check_labels(labels, vectors.shape[0]), fingerprints(vectors)
        keys = prints if keys is None else check_keys(keys)
        if len(keys) != len(names):
            raise UserError(f"got {len(keys)} keys for {len(names)} rows")
        if names:
            self._fix_dimension(vectors)
            self._model.teach(vectors, names, keys, prints)
            self._stream.confirm(prints)

    def retract(self, keys: Any) -> None:
        """Forget the examples with these keys. Unknown keys are ignored."""
        if len(points := self._model.retract(check_keys(keys))):
            self._stream.forget(points)

    def rename(self, old: object, new: object) -> None:
        """Rename a class, or merge it into `new` if that exists. An unknown `old` is ignored."""
        self._model.rename(normalise_label(old), normalise_label(new))

    def note_asks(self, X: Matrix, reasons: Iterable[str], predicted: Iterable[str | None]) -> None:
        """Record requests that `judge` proposed, here or on another replica."""
        vectors, reasons, predicted = self._admit(X), list(reasons), list(predicted)
        if not vectors.shape[0] == len(reasons) == len(predicted) or set(reasons) - set(REASONS):
            raise UserError(f"each row needs a prediction and a reason ({', '.join(REASONS)})")
        if reasons:
            prints, points = fingerprints(vectors), as_points(vectors, self.settings.metric)
            self._model.pending.open(prints, points, list(map(REASONS.index, reasons)), predicted)
            self._stream.confirm(prints)

    def withdraw_asks(self, X: Matrix) -> None:
        """Close requests that expired or were skipped."""
        prints = fingerprints(check_vectors(X, self.settings.dimension))
        self._model.pending.withdraw(prints)
        self._stream.confirm(prints)

    def note_sighting(self, cluster: int, X_examples: Matrix) -> bool:
        """Record a sighting. Returns False if it joins a class that is suspected already."""
        points = as_points(self._admit(X_examples), self.settings.metric)
        return bool(len(points)) and self._model.suspected.note(self._model, int(cluster), points)

    def self_teach(self, X: Matrix, labels: Iterable[object]) -> None:
        """Learn from the rows that `judge` proposed as `self_labelled`."""
        vectors = check_vectors(X, self.settings.dimension)
        self._model.self_teach(vectors, check_labels(labels, vectors.shape[0]))

    # Stream control

    def mark(self) -> Any:
        """Return a point in the stream to `rollback` to."""
        return self._stream.mark()

    def rollback(self, mark: Any) -> None:
        """Undo what `judge` has changed since `mark`."""
        self._stream = Stream.at(mark)
        if self._stream.unconfirmed.points.shape[1] != self._model.width:
            self._restart_stream()  # the mark is from before the dimension was known

    def reset_credit(self, starter: int) -> None:
        """Drop the saved credit, and allow `starter` requests beyond the budget."""
        self._stream.credit = float(check_integer("starter", starter, 0))

    # State

    def model_state(self) -> Tree:
        """Return the settings and the model, without the stream's state."""
        return self._model.state()

    @classmethod
    def from_model_state(
        cls, tree: Tree, label_budget: float = 0.1, seed: int = 0, buffer_size: int = 200
    ) -> Self:
        """Put a new stream, with its own `seed`, in front of a stored model."""
        learner = cls(label_budget=label_budget, seed=seed, buffer_size=buffer_size)
        with _reading_state():
            settings = dict(tree["settings"])
            options = settings.pop("options")
            learner._model = cls(**settings, **options)._model
            learner._model.restore(tree)
        learner._restart_stream()
        return learner

    def state(self) -> Tree:
        """Return the model and the stream's state: what `save` writes."""
        return {"model": self.model_state(), "stream": self._stream.state()}

    @classmethod
    def from_state(cls, tree: Tree) -> Self:
        with _reading_state():
            if (stream := tree.get("stream")) is None:
                return cls.from_model_state(tree["model"])
            choices = (stream[name] for name in ("label_budget", "seed", "buffer_size"))
            learner = cls.from_model_state(tree["model"], *choices)
            learner._stream.restore(stream)
        return learner

    def save(self, path: str | os.PathLike[str]) -> None:
        storage.write_file(path, self.state())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        return cls.from_state(storage.read_file(path))

    # Facts

    @property
    def settings(self) -> Settings:
        return self._model.settings

    @property
    def classes(self) -> dict[str, int]:
        """The number of labels held for each class."""
        examples = self._model.examples
        return dict(zip(examples.names.tolist(), examples.counts.tolist(), strict=True))

    @property
    def node_count(self) -> int:
        return len(self._model.classifier.nodes.classes) if len(self._model.examples) else 0

    @property
    def radius(self) -> float:
        return float(self._model.classifier.radius) if len(self._model.examples) else 0.0

    @property
    def live_accuracy(self) -> float | None:
        """The share of the latest answered random requests that were predicted right."""
        return self._model.pending.live_accuracy

    def suspects(self, limit: int = 20) -> list[Suspect]:
        """List the labels most worth a second look."""
        return self._model.suspects(check_integer("limit", limit, 0))

    def examples(self) -> tuple[Ints, Vectors, Labels]:
        """Return the keys, vectors (sparse above 4,096 features) and labels that are held."""
        examples = self._model.examples
        return examples.keys.copy(), examples.vectors.copy(), examples.labels

    def graph(self) -> tuple[Floats, Labels, Ints]:
        """Return the nodes, their labels, and the edges as pairs of nodes."""
        examples, classifier = self._model.examples, self._model.classifier
        if not len(examples):
            return examples.points.copy(), examples.labels, np.empty((0, 2), np.int64)
        points, edges = classifier.drawing()
        return points.copy(), examples.names[classifier.nodes.classes], edges

    def _restart_stream(self) -> None:
        old, method = self._stream, REGISTRY[self.settings.method]
        self._stream = Stream(self._model, method, old.label_budget, old.seed, old.buffer_size)
        self._stream.credit = old.credit

    def _admit(self, X: Matrix) -> Vectors:
        vectors = check_vectors(X, self.settings.dimension)
        self._fix_dimension(vectors)
        return vectors

    def _fix_dimension(self, vectors: Vectors) -> None:
        if self.settings.dimension is None and vectors.shape[0]:
            settings = replace(self.settings, dimension=vectors.shape[1])
            self._model = Model(settings, type(self._model.classifier))
            self._restart_stream()

    def _buffers(self, vectors: Vectors) -> Iterator[tuple[Vectors, Floats]]:
        size = self._stream.buffer_size
        for start in range(0, vectors.shape[0], size):
            part = vectors[start : start + size]
            yield part, as_points(part, self.settings.metric)

    def _join(self, parts: list[Judgement]) -> Judgement:
        return Judgement.join(parts) if parts else Judgement.unknown(0, self._model.examples.names)


@contextmanager
def _reading_state() -> Iterator[None]:
    try:
        yield
    except UnreadableState:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise UnreadableState(f"the stored model is malformed ({error!r})") from error
