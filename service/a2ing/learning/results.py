"""What a learner says about records."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from a2ing.learning.arrays import NO_ROWS, Bools, Floats, Ints, Labels

REASONS = ("novel", "uncertain", "random")
NOVEL, UNCERTAIN, RANDOM = range(len(REASONS))
CANDIDATES = 5


class Request(NamedTuple):
    """A row whose label is wanted, with the likeliest labels and their probabilities."""

    row: int
    reason: str
    candidates: list[tuple[str, float]]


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


class Asks(NamedTuple):
    """Requests as arrays: `reasons` index REASONS, and `probabilities` has a column per name."""

    rows: Ints
    reasons: Ints
    probabilities: Floats
    names: Labels


@dataclass
class Judgement:
    """One entry per row in each array, and what the method proposes to do about the rows."""

    label: Labels
    confidence: Floats
    novel: Bools
    novelty: Floats
    ask: Bools
    cluster: Ints
    asks: Asks = field(repr=False)
    sightings: list[Sighting]
    self_labelled: Ints

    def __len__(self) -> int:
        return len(self.label)

    @cached_property
    def requests(self) -> list[Request]:
        rows, reasons, probabilities, names = self.asks
        best = np.argsort(-probabilities, axis=1, kind="stable")[:, :CANDIDATES]
        odds = np.take_along_axis(probabilities, best, axis=1).tolist()
        columns = (rows.tolist(), reasons.tolist(), names[best].tolist(), odds)
        return sorted(
            Request(row, REASONS[reason], list(zip(labels, shares, strict=True)))
            for row, reason, labels, shares in zip(*columns, strict=True)
        )

    @classmethod
    def unknown(cls, size: int, names: Labels) -> "Judgement":
        """What is said of rows before any class is known: no label, and all of them novel."""
        return cls(
            label=np.full(size, None, object),
            confidence=np.zeros(size, np.float32),
            novel=np.ones(size, bool),
            novelty=np.ones(size, np.float32),
            ask=np.zeros(size, bool),
            cluster=np.zeros(size, np.int64),
            asks=Asks(NO_ROWS, NO_ROWS, np.empty((0, len(names)), np.float32), names),
            sightings=[],
            self_labelled=NO_ROWS,
        )

    @classmethod
    def join(cls, parts: list["Judgement"]) -> "Judgement":
        """Put the judgements of consecutive buffers end to end."""
        if len(parts) == 1:
            return parts[0]
        starts = np.cumsum([0, *map(len, parts)]).tolist()
        placed = list(zip(starts, parts, strict=False))
        return cls(
            **{
                name: np.concatenate([getattr(part, name) for part in parts])
                for name in ("label", "confidence", "novel", "novelty", "ask", "cluster")
            },
            asks=Asks(
                np.concatenate([start + part.asks.rows for start, part in placed]),
                np.concatenate([part.asks.reasons for part in parts]),
                np.concatenate([part.asks.probabilities for part in parts]),
                parts[0].asks.names,
            ),
            sightings=[
                sighting._replace(rows=[start + row for row in sighting.rows])
                for start, part in placed
                for sighting in part.sightings
            ],
            self_labelled=np.concatenate([start + part.self_labelled for start, part in placed]),
        )
