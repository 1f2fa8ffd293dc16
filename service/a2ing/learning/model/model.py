"""The model: a deterministic function of the calls that change it, so replicas agree."""

from dataclasses import asdict, replace

import numpy as np

from a2ing.errors import UserError
from a2ing.learning.arrays import NO_ROWS, Bools, Floats, Ints, blocks
from a2ing.learning.inputs import Vectors, as_points, as_stored, fingerprints
from a2ing.learning.labels import JUNK
from a2ing.learning.model import answers, clusters, upkeep
from a2ing.learning.model.answers import Answers
from a2ing.learning.model.classifier import Classifier, Reading
from a2ing.learning.model.clusters import Sighted
from a2ing.learning.model.examples import MAX_LABELS, Examples
from a2ing.learning.model.graph import Graph
from a2ing.learning.model.requests import Asked, OpenRequests
from a2ing.learning.model.snapshot import Fit, PositionCache, Snapshot
from a2ing.learning.settings import ModelSettings
from a2ing.storage import Tree

YOUNG_CLASS = 3  # labels: with fewer, a class that is answered still counts as new
ESTABLISHED_CLASS = 8  # labels: confusion with a younger class is learning, not drift
CONFIDENT = 0.8
MAX_SIGHTED = 256  # examples over all announced classes; the oldest go first


class Model:
    def __init__(self, settings: ModelSettings, classifier: type[Classifier]) -> None:
        self.settings = settings
        self.examples = Examples(settings.dimension or 1, settings.metric)
        self.graph = Graph(settings.dimension or 1, settings.metric)
        self.classifier = classifier(settings, self.examples, self.graph)
        self.answers = Answers.blank()
        self.asked = Asked(OpenRequests.none(self.examples.width))
        self.sighted = Sighted(NO_ROWS, self.asked.open.points)
        self.curve: list[tuple[int, float]] = []  # the estimated error, as the labels grew
        self._upkeep = upkeep.Upkeep(self.classifier)
        self._cache = PositionCache()
        self._fit: tuple[Fit, bool] | None = None
        self._snapshot: Snapshot | None = None

    def snapshot(self, lasting: bool = True) -> Snapshot:
        """One that need not be `lasting` is valid only until the next change."""
        if len(self.examples) and (self._fit is None or lasting > self._fit[1]):
            self._fit = self._new_fit(lasting), lasting
        fit, last = self._fit[0] if self._fit else None, self._snapshot
        parts = fit, self.asked, self.sighted.clusters
        if not (last and last.fit is fit and last.asked is parts[1] and last.announced is parts[2]):
            self._snapshot = last = Snapshot(self.settings, *parts)
        return last

    # Labels

    def teach(self, vectors: Vectors, labels: list[str], keys: Ints, replaced: Ints) -> None:
        """A held key is corrected, the last word on a key stands, and the keys `replaced` go."""
        examples, prints = self.examples, fingerprints(vectors)
        rows = np.array(sorted({key: row for row, key in enumerate(keys.tolist())}.values()))
        held = examples.rows(keys[rows])
        same = (held >= 0) & (np.append(examples.prints, -1)[held] == prints[rows])
        new, leaving = rows[~same], np.union1d(held[(held >= 0) & ~same], examples.rows(replaced))
        corrections = dict(
            zip(held[same].tolist(), [labels[row] for row in rows[same]], strict=True)
        )
        names = [labels[row] for row in new]
        self._check_room(corrections, leaving, names)
        self._change(corrections, leaving)
        if len(new):
            self._learn(
                vectors if len(new) == len(labels) else vectors[new], names, keys[new], prints[new]
            )
        self.asked = self.asked.closed(prints)

    def relabel(self, keys: Ints, labels: list[str]) -> None:
        pairs = zip(self.examples.rows(keys).tolist(), labels, strict=True)
        corrections = {row: label for row, label in pairs if row >= 0}
        self._check_room(corrections, NO_ROWS, [])
        self._change(corrections, NO_ROWS)

    def retract(self, keys: Ints) -> Ints:
        """Returns the hashes of the vectors that left."""
        rows = np.setdiff1d(self.examples.rows(keys), [-1])
        prints: Ints = self.examples.prints[rows]
        self._change({}, rows)
        return prints

    def rename(self, old: str, new: str) -> None:
        examples = self.examples
        source, target = examples.numbers([old, new]).tolist()
        if source in (-1, target):
            return
        self.asked, self._fit = self.asked.renamed(old, new), None
        if target < 0:
            examples.names = np.where(examples.names == old, np.array(new, object), examples.names)
            return
        numbers = np.arange(len(examples.names))
        numbers[source] = target
        examples.classes, self.answers = numbers[examples.classes], self.answers.renumbered(numbers)
        self._relearn(np.ones(len(examples), bool), NO_ROWS)

    def self_teach(self, vectors: Vectors, labels: list[str]) -> None:
        # A class may have been retracted or renamed since it was predicted.
        classes = self.examples.numbers(labels)
        if (known := classes >= 0).any():
            self.classifier.self_teach(self._points(vectors[known]), classes[known])
            self._fit = None

    # The stream

    def note_samples(self, vectors: Vectors) -> bool:
        self.graph.enqueue(as_stored(vectors))
        if due := bool(len(self.examples) and self._upkeep.batch_due):
            self._update_graph(self._upkeep.review_due)
        return due

    def note_asks(self, vectors: Vectors, audits: list[str | None]) -> None:
        """`audits` has what was predicted of the rows that were drawn at random."""
        prints = fingerprints(vectors)
        drawn = {key: label for key, label in zip(prints.tolist(), audits, strict=True) if label}
        self.asked = self.asked.plus(prints, self._points(vectors), drawn)

    def note_sighting(self, cluster: int, vectors: Vectors) -> bool:
        """Return True unless the class was announced already, or has just been learned."""
        if cluster in self.sighted.clusters:
            return False
        points, news = self._points(vectors), True
        if len(self.examples):
            examples, embed = self.examples, self.classifier.scorer.embed
            young = np.flatnonzero(clusters.just_learned(examples.classes)[examples.classes])
            others = embed(np.concatenate([self.sighted.points, examples.points(young)]))
            groups = np.concatenate([self.sighted.clusters, examples.classes[young]])
            width = clusters.class_width(self.graph, examples.classes)
            news = clusters.nearest_group(embed(points), others, groups, width) < 0
        seen = self.sighted.plus(Sighted(np.full(len(points), cluster), points))
        self.sighted = seen.only(slice(-MAX_SIGHTED, None))
        return news

    # State

    def state(self) -> Tree:
        return {
            "settings": asdict(self.settings),
            "examples": self.examples.state(),
            "graph": self.graph.state(),
            "classifier": self.classifier.state(),
            "upkeep": self._upkeep.state(),
            "answers": self.answers.state(),
            "asked": self.asked.state(),
            "sighted": self.sighted.state(),
            "curve": [list(point) for point in self.curve],
        }

    def restore(self, tree: Tree) -> None:
        self.examples.restore(tree["examples"])
        self.answers = self.answers.restored(tree["answers"])
        self.asked = self.asked.restored(tree["asked"])
        self.sighted = self.sighted.restored(tree["sighted"])
        if tree["graph"] is None:  # a migrated model, whose labels are all that is certain
            self.classifier.adopt(tree["classifier"])
            if len(self.examples):
                self._update_graph(review=True)
            return
        self.graph.restore(tree["graph"], self.examples)
        self.classifier.restore(tree["classifier"])
        self._upkeep.restore(tree["upkeep"])
        self.curve = [(int(labels), float(error)) for labels, error in tree["curve"]]

    def _points(self, vectors: Vectors) -> Floats:
        return as_points(vectors, self.settings.metric)

    def _new_fit(self, lasting: bool) -> Fit:
        examples, graph, classifier = self.examples, self.graph, self.classifier
        return Fit(
            self.settings,
            classifier.frozen() if lasting else classifier.scorer,
            examples.names,
            examples.keys,
            examples.prints,
            examples.classes,
            classifier.outdated,
            examples.vectors,
            graph.nodes,
            graph.positions,
            self._upkeep.baseline,
            self.answers,
            self._cache,
        )

    def _check_room(self, corrections: dict[int, str], leaving: Ints, labels: list[str]) -> None:
        examples = self.examples
        if (count := len(examples) - len(leaving) + len(labels)) > MAX_LABELS:
            raise UserError(
                f"too many labels: this would make {count}, but the limit is {MAX_LABELS}"
            )
        staying = np.delete(examples.classes, [*corrections, *leaving.tolist()])
        names = {*examples.names[np.bincount(staying).nonzero()[0]], *corrections.values(), *labels}
        count = len(names - {JUNK})
        for name in ("max_classes", "max_nodes"):
            if count > (limit := getattr(self.settings, name)):
                raise UserError(f"too many classes: this would make {count}, but {name} is {limit}")

    def _learn(self, vectors: Vectors, labels: list[str], keys: Ints, prints: Ints) -> None:
        examples, first = self.examples, len(self.examples)
        asked = np.flatnonzero(np.isin(prints, self.asked.open.prints))
        said = self._said_of(vectors[asked], [labels[row] for row in asked])
        examples.append(keys, as_stored(vectors), labels)
        self.classifier.learn(first)
        if len(asked):
            self._note_answers(said, first + asked)
        self._fit = None
        if self._upkeep.review_due or self.classifier.outvotes(first):
            self._update_graph(review=True)
        elif self.graph.nodes.clusters.any():
            self._update_graph(review=False)

    def _said_of(self, vectors: Vectors, labels: list[str]) -> Answers:
        """What the model says of these answered rows before it learns them."""
        said = Answers.blank(len(labels))
        if not (labels and (fit := self.snapshot(lasting=False).fit)):
            return said
        parts = blocks(len(labels))
        reading = Reading.join([fit.scorer.read(self._points(vectors[part])) for part in parts])
        counts = self.examples.counts
        sizes = np.append(counts, 0)[self.examples.numbers(labels)]
        return replace(
            said,
            predicted=reading.best,
            confidence=reading.confidence,
            chance=fit.accuracy.usual_chance(reading.confidence),
            novelty=fit.regions.rate(reading)[0],
            new_class=sizes < YOUNG_CLASS,
            tests_drift=np.minimum(sizes, counts[reading.best]) >= ESTABLISHED_CLASS,
        )

    def _note_answers(self, said: Answers, rows: Ints) -> None:
        examples = self.examples
        audited = [self.asked.audits.get(key, "") for key in examples.prints[rows].tolist()]
        audit, then = np.array(audited, object) != "", examples.numbers(audited)
        said = replace(said, keys=examples.keys[rows], actual=examples.classes[rows], audit=audit)
        # An audit judges the prediction that was published, though the model has moved on.
        moved = audit & (then != said.predicted)
        said = said.updated(moved, predicted=then[moved], confidence=0, tests_drift=False)
        self.answers = self.answers.plus(said).only(slice(-answers.KEPT, None))

        convicted = np.isin(said.predicted, self.answers.drifting(answers.CONVICT))
        if len(proofs := np.flatnonzero(convicted & ~said.right & (said.confidence > CONFIDENT))):
            # The class that took over may have moved as well, which its new labels would hide.
            drifted = np.union1d(said.predicted[proofs], said.actual[proofs])
            self.classifier.outdate(drifted.tolist(), int(said.keys[proofs[-1]]), int(rows[0]))
            settled = np.isin(self.answers.predicted, drifted)
            self.answers = self.answers.updated(settled, confidence=0, tests_drift=False)
            self._update_graph(review=True)

    def _change(self, corrections: dict[int, str], leaving: Ints) -> None:
        """Give some rows other labels, and remove others."""
        examples = self.examples
        corrections = {
            row: label
            for row, label in corrections.items()
            if examples.names[examples.classes[row]] != label
        }
        if not (corrections or len(leaving)):
            return
        rows = np.array(list(corrections), np.int64)
        changed = examples.keys[np.concatenate([rows, leaving])]
        examples.relabel(rows, list(corrections.values()))
        kept = np.ones(len(examples), bool)
        if len(leaving):
            kept[leaving] = False
            self._erase(leaving)
            examples.keep(kept)
        fixed = np.isin(self.answers.keys, changed)
        actual = examples.classes[examples.rows(self.answers.keys[fixed])]
        young = examples.counts[actual] <= YOUNG_CLASS
        self.answers = self.answers.updated(fixed, actual=actual, new_class=young)
        self._relearn(kept, changed)

    def _erase(self, rows: Ints) -> None:
        prints = self.examples.prints[rows]
        points = np.concatenate(
            [fingerprints(self.examples.points(rows[part])) for part in blocks(len(rows))]
        )
        self.graph.forget(prints)
        self.asked = self.asked.closed(prints)
        self.sighted = self.sighted.only(~np.isin(fingerprints(self.sighted.points), points))
        self.answers = self.answers.only(~np.isin(self.answers.keys, self.examples.keys[rows]))
        self._cache = PositionCache()

    def _relearn(self, kept: Bools, changed: Ints) -> None:
        numbers = self.examples.drop_empty_classes()
        self.answers = self.answers.renumbered(numbers)
        self.graph.renumber(kept, numbers)
        self.classifier.relearn(kept, changed)
        self._fit = None
        if len(self.examples):
            self._update_graph(review=True)

    def _update_graph(self, review: bool) -> None:
        space = self._upkeep.space
        self._upkeep.update(self.answers, self.sighted, review)
        if self._upkeep.space is not space:
            self._cache = PositionCache()
        self._fit, labels = None, len(self.examples)
        if review and labels >= max(30, upkeep.LABEL_GROWTH * sum(n for n, _ in self.curve[-1:])):
            error = 1 - self._new_fit(lasting=False).accuracy.overall
            self.curve = [*self.curve, (labels, error)]
