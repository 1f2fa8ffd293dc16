"""What a learner says about records."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from a2ing.learning.arrays import NO_ROWS, Bools, Floats, Ints, Labels
from a2ing.learning.labels import JUNK

REASONS = ("novel", "uncertain", "random")
NOVEL, UNCERTAIN, RANDOM = range(len(REASONS))
CANDIDATES = 5
_PER_ROW = ("label", "confidence", "novel", "novelty", "cluster", "sure", "junk", "ask")


class Request(NamedTuple):
    """A row whose label is wanted, with the likeliest labels and their probabilities."""

    row: int
    reason: str
    candidates: list[tuple[str, float]]
    value: float  # how much the label is worth: up to 1, and above it for a suspected class


class Sighting(NamedTuple):
    """A group of `size` records that looks like a new class; `rows` are a few of them."""

    cluster: int
    rows: list[int]
    size: int


class Suspect(NamedTuple):
    """A label that the other labels contradict. `doubt` runs from 0 to 1."""

    key: int
    label: str
    likelier: str
    doubt: float


class Proposals(NamedTuple):
    """Requests as arrays: `reasons` index REASONS, and `probabilities` has a column per name."""

    rows: Ints
    reasons: Ints
    values: Floats
    probabilities: Floats
    names: Labels


def candidates(probabilities: Floats, names: Labels) -> list[list[tuple[str, float]]]:
    """Each row's likeliest classes. Junk is no class."""
    real = names != np.array(JUNK, object)
    probabilities, names = probabilities[:, real], names[real]
    best = np.argsort(-probabilities, axis=1, kind="stable")[:, :CANDIDATES]
    odds = np.take_along_axis(probabilities, best, axis=1).tolist()
    return [list(zip(*pair, strict=True)) for pair in zip(names[best].tolist(), odds, strict=True)]


@dataclass
class Judgement:
    """One entry per row in each array, and what the method proposes to do about the rows."""

    label: Labels
    confidence: Floats
    novel: Bools
    novelty: Floats
    cluster: Ints
    sure: Bools
    junk: Bools
    ask: Bools
    proposals: list[Proposals] = field(default_factory=list, repr=False)
    sightings: list[Sighting] = field(default_factory=list)
    self_labelled: Ints = field(default_factory=NO_ROWS.copy)
    sampled: Ints = field(default_factory=NO_ROWS.copy, repr=False)

    def __len__(self) -> int:
        return len(self.label)

    @cached_property
    def requests(self) -> list[Request]:
        return sorted(
            Request(row, REASONS[reason], likeliest, value)
            for rows, reasons, values, odds, names in self.proposals
            for row, reason, likeliest, value in zip(
                rows.tolist(),
                reasons.tolist(),
                candidates(odds, names),
                values.tolist(),
                strict=True,
            )
        )

    @classmethod
    def unknown(cls, size: int) -> Judgement:
        """What is said of rows before any class is known: no label, and all of them novel."""
        return cls(
            label=np.full(size, None, object),
            confidence=np.zeros(size, np.float32),
            novel=np.ones(size, bool),
            novelty=np.ones(size, np.float32),
            cluster=np.zeros(size, np.int64),
            sure=np.zeros(size, bool),
            junk=np.zeros(size, bool),
            ask=np.zeros(size, bool),
        )

    @classmethod
    def join(cls, parts: list[Judgement]) -> Judgement:
        """Put the judgements of consecutive buffers end to end."""
        if len(parts) <= 1:
            return parts[0] if parts else cls.unknown(0)
        starts = np.cumsum([0, *map(len, parts)]).tolist()
        placed = list(zip(starts, parts, strict=False))
        return cls(
            **{name: np.concatenate([getattr(part, name) for part in parts]) for name in _PER_ROW},
            proposals=[
                each._replace(rows=start + each.rows)
                for start, part in placed
                for each in part.proposals
            ],
            sightings=[
                sighting._replace(rows=[start + row for row in sighting.rows])
                for start, part in placed
                for sighting in part.sightings
            ],
            self_labelled=np.concatenate([start + part.self_labelled for start, part in placed]),
            sampled=np.concatenate([start + part.sampled for start, part in placed]),
        )
