"""Ways to arrange a labelled file's rows for an experiment. A layout holds only row numbers."""

from dataclasses import dataclass

import numpy as np

from a2ing.errors import UserError
from a2ing.evaluation.interface import Flags, Labels, Rows

_HOLDOUT_ONE_IN = 5
_CLASSES_AT_START = 0.3
_LAST_ARRIVAL = 0.6
_CLASSES_TAUGHT = 0.7
_INITIAL_ONE_IN = 10


@dataclass(frozen=True)
class StreamLayout:
    """`initial` is taught first, `stream` is replayed, and `holdout` is predicted at the end."""

    initial: Rows
    stream: Rows
    holdout: Rows

    @property
    def row_count(self) -> int:
        return len(self.initial) + len(self.stream) + len(self.holdout)


@dataclass(frozen=True)
class DetectionLayout:
    """`train` is taught, then `probe` is judged. `is_novel` marks its rows of withheld classes."""

    train: Rows
    probe: Rows
    is_novel: Flags

    @property
    def row_count(self) -> int:
        return len(self.train) + len(self.probe)


def evolving(y: Labels, seed: int) -> StreamLayout:
    """Hold out a fifth. 30% of the classes open the stream; the rest enter over its first 60%."""
    if len(y) < _HOLDOUT_ONE_IN:
        raise UserError(f"the evolving layout needs at least {_HOLDOUT_ONE_IN} labelled rows")
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(len(y))
    held = len(y) // _HOLDOUT_ONE_IN
    place, class_count = _place_of_class(y, rng)
    founders = min(class_count, max(2, round(_CLASSES_AT_START * class_count)))
    arrivals = np.linspace(0, _LAST_ARRIVAL, class_count - founders + 1)
    streamed = shuffled[held:]
    earliest = arrivals[np.maximum(place[streamed] - founders + 1, 0)]
    stream = streamed[np.argsort(rng.uniform(earliest, 1.0))]
    return StreamLayout(initial=stream[:0], stream=stream, holdout=shuffled[:held])


def ordered(y: Labels) -> StreamLayout:
    """Keep the file's order. Drifting data has no holdout: old rows may no longer be true."""
    rows = np.arange(len(y))
    return StreamLayout(initial=rows[:0], stream=rows, holdout=rows[:0])


def rounds(y: Labels, seed: int, shuffle: bool = True) -> StreamLayout:
    """A tenth of the rows is the initial training set, and each other row is one round."""
    rows = np.random.default_rng(seed).permutation(len(y)) if shuffle else np.arange(len(y))
    start = len(y) // _INITIAL_ONE_IN
    return StreamLayout(initial=rows[:start], stream=rows[start:], holdout=rows[:0])


def detection(y: Labels, seed: int, novel_share: float = 0.5, size: int = 1000) -> DetectionLayout:
    """Teach 70% of the classes and probe with up to `size` rows, `novel_share` from the others."""
    rng = np.random.default_rng(seed)
    place, class_count = _place_of_class(y, rng)
    withheld = place >= round(_CLASSES_TAUGHT * class_count)
    known, novel = (rng.permutation(np.flatnonzero(side)) for side in (~withheld, withheld))
    size = min(size, len(known) // 3)
    if novel_share > 0:
        size = min(size, int(len(novel) / novel_share))
    if size < 2:
        raise UserError("the detection layout needs two or more classes with several rows each")
    novel_rows = round(size * novel_share)
    known_rows = size - novel_rows
    probe = rng.permutation(np.r_[known[:known_rows], novel[:novel_rows]])
    return DetectionLayout(train=known[known_rows:], probe=probe, is_novel=withheld[probe])


def _place_of_class(y: Labels, rng: np.random.Generator) -> tuple[Rows, int]:
    """Shuffle the classes. Return each row's class's place in that order, and their number."""
    names, codes = np.unique(y, return_inverse=True)
    return np.argsort(rng.permutation(len(names)))[codes], len(names)
