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
_MOST_SEEDED = 1000
_SEEDED_ONE_IN = 5
_ZIPF_EXPONENT = 1.2
_SMALL_ONE_IN = 50
_SMALL_CLASS_ROWS = 60
_FEWEST_SMALL_ROWS = 5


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


def repeats(y: Labels, seed: int) -> StreamLayout:
    """Teach a fifth and replay it; then draw from the rest, a few rows far more often than most."""
    if len(y) < _SEEDED_ONE_IN:
        raise UserError(f"the repeats layout needs at least {_SEEDED_ONE_IN} labelled rows")
    rng = np.random.default_rng(seed)
    initial, rest = _seed_and_rest(rng.permutation(len(y)))
    popularity = np.arange(1, len(rest) + 1) ** -_ZIPF_EXPONENT
    drawn = rng.choice(rest, len(rest), p=popularity / popularity.sum())
    return StreamLayout(initial, stream=np.r_[initial, drawn], holdout=rest[:0])


def small_class(y: Labels, seed: int) -> StreamLayout:
    """Teach a fifth of all classes but one, which joins the stream's second half as 2% of it."""
    rng = np.random.default_rng(seed)
    names, counts = np.unique(y, return_counts=True)
    is_new = y == rng.choice(names[counts >= min(_SMALL_CLASS_ROWS, np.median(counts))])
    initial, rest = _seed_and_rest(rng.permutation(np.flatnonzero(~is_new)))
    count = min(_SMALL_CLASS_ROWS, int(is_new.sum()), len(rest) // 2 // (_SMALL_ONE_IN - 1))
    if count < _FEWEST_SMALL_ROWS:
        raise UserError(
            f"the small-class layout needs a class of {_FEWEST_SMALL_ROWS} rows or more, and "
            "about 650 rows of others"
        )
    half = count * (_SMALL_ONE_IN - 1)
    joining = rng.choice(np.flatnonzero(is_new), count, replace=False)
    mixed = rng.permutation(np.r_[rest[half : 2 * half], joining])
    return StreamLayout(initial, stream=np.r_[rest[:half], mixed], holdout=rest[:0])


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


def _seed_and_rest(rows: Rows) -> tuple[Rows, Rows]:
    count = min(_MOST_SEEDED, len(rows) // _SEEDED_ONE_IN)
    return rows[:count], rows[count:]


def _place_of_class(y: Labels, rng: np.random.Generator) -> tuple[Rows, int]:
    """Shuffle the classes. Return each row's class's place in that order, and their number."""
    names, codes = np.unique(y, return_inverse=True)
    return np.argsort(rng.permutation(len(names)))[codes], len(names)
