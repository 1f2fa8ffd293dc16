"""Which label is in force under each key: the part of the label store that every worker holds."""

from collections import Counter
from collections.abc import Mapping
from typing import Self

import numpy as np

from a2ing.errors import UnreadableState, UserError
from a2ing.learning import JUNK, MAX_LABELS, Learner
from a2ing.storage import Tree


class LabelIndex:
    def __init__(self, labels: Mapping[int, str] | None = None) -> None:
        self._labels = dict(labels or {})
        self._counts = Counter(self._labels.values())

    def __len__(self) -> int:
        return len(self._labels)

    def get(self, key: int) -> str | None:
        return self._labels.get(key)

    def has_class(self, label: str) -> bool:
        return label != JUNK and label in self._counts

    def copy(self) -> LabelIndex:
        copy = LabelIndex()
        copy._labels, copy._counts = self._labels.copy(), Counter(dict(self._counts))
        return copy

    def check_room(self, key: int, label: str, learner: Learner) -> None:
        """Refuse a label that the model could not hold."""
        old, counts = self._labels.get(key), self._counts
        if old is None and len(self._labels) >= MAX_LABELS:
            raise UserError(
                f"too many labels: the limit is {MAX_LABELS:,}; retract some, as `a2ing revert` "
                "does for a span of time"
            )
        limit = min(learner.settings.max_classes, learner.settings.max_nodes)
        emptied = old is not None and old != JUNK and counts[old] == 1
        is_new = label != JUNK and label not in counts
        if is_new and len(counts) - (JUNK in counts) - emptied >= limit:
            raise UserError(
                f"too many classes: {label!r} would exceed the limit of {limit}; merge classes, or "
                "raise A2ING_MAX_CLASSES and A2ING_MAX_NODES with `a2ing rebuild`"
            )

    def set(self, key: int, label: str | None) -> None:
        """None retracts."""
        if (old := self._labels.get(key)) is not None:
            self._counts[old] -= 1
            if not self._counts[old]:
                del self._counts[old]
        if label is None:
            self._labels.pop(key, None)
        else:
            self._labels[key] = label
            self._counts[label] += 1

    def rename(self, old: str, new: str) -> None:
        if old in self._counts:
            self._labels |= {key: new for key, label in self._labels.items() if label == old}
            count = self._counts.pop(old)
            self._counts[new] += count

    def tree(self) -> Tree:
        numbers = {name: number for number, name in enumerate(sorted(self._counts))}
        return {
            "names": list(numbers),
            "keys": np.fromiter(self._labels, np.int64, len(self)),
            "classes": np.fromiter(map(numbers.get, self._labels.values()), np.int32, len(self)),
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        try:
            names = [str(name) for name in tree["names"]]
            labels = (names[number] for number in tree["classes"].tolist())
            return cls(dict(zip(map(int, tree["keys"].tolist()), labels, strict=True)))
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
            raise UnreadableState(f"its index of labels is malformed ({error!r})") from error
