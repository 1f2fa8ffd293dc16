"""Undoing the labels and renames of a span of time: what each label would be without them."""

import bisect
from dataclasses import dataclass
from typing import NamedTuple

from a2ing.learning import JUNK
from a2ing.messages.schemas import Label
from a2ing.state.changes import Renamed
from a2ing.state.labels import LabelStore, Selection, StoredLabel, Version


class Step(NamedTuple):
    """`restored` is None if the label is retracted. `version` is the one that stands again."""

    key: int
    id: str | int | None
    label: str
    restored: str | None
    version: int | None

    def message(self, by: str | None) -> Label:
        """Refused if someone has changed the label since the plan was made."""
        message = Label(key=str(self.key), was=self.label, restores=self.version, by=by)
        if self.restored == JUNK:
            message.junk = True
        else:
            message.label = self.restored
        return message


@dataclass(frozen=True)
class RevertPlan:
    steps: list[Step]
    renames: list[Renamed]

    def messages(self, by: str | None) -> list[Label]:
        return [step.message(by) for step in self.steps]


def plan_revert(
    store: LabelStore, since: float, until: float | None = None, by: str | None = None
) -> RevertPlan:
    """A retraction cannot be undone, as it erased its record."""
    selection = Selection(since, until, by)
    names = _NamesWithout(store, selection)
    steps = [step for each in store.labels.values() if (step := _step(each, selection, names))]
    # Retractions first: they make room for the classes that come back.
    steps.sort(key=lambda step: step.restored is not None)
    return RevertPlan(steps, names.undone if steps else [])


class _NamesWithout:
    """What classes would be called had the selected renames and merges not happened."""

    def __init__(self, store: LabelStore, selection: Selection) -> None:
        self.undone: list[Renamed] = []
        self._offsets: list[int] = []
        # Before each rename and after the last: the names in use that stand for another one.
        self._aliases: list[dict[str, str]] = [{}]
        self._kept: list[tuple[str, str] | None] = []
        for offset, rename in store.renames:
            aliases, kept = dict(self._aliases[-1]), None
            source = aliases.pop(rename.old, rename.old)
            if not (selection.has(rename) and _still_matters(store, offset, rename)):
                kept = source, aliases.get(rename.new, rename.new)
            else:
                self.undone.append(rename)
                if not rename.merged:
                    aliases[rename.new] = source  # later labels mean the same class
            self._offsets.append(offset)
            self._aliases.append(aliases)
            self._kept.append(kept)

    def of(self, version: Version) -> str:
        passed = bisect.bisect(self._offsets, version.offset)
        label = self._aliases[passed].get(version.label, version.label)
        for kept in self._kept[passed:]:
            if kept and kept[0] == label:
                label = kept[1]
        return label


def _still_matters(store: LabelStore, offset: int, rename: Renamed) -> bool:
    """Not once it has been reverted, which writes its labels anew."""
    return any(
        version.offset < offset
        and store.renamed(version.label, version.offset, offset) == rename.old
        for stored in store.labels.values()
        for version in stored.versions
    )


def _step(stored: StoredLabel, selection: Selection, names: _NamesWithout) -> Step | None:
    kept = [number for number, each in enumerate(stored.versions) if not selection.has(each)]
    if not kept:
        return Step(stored.key, stored.id, stored.label, None, None)
    restored = names.of(stored.versions[kept[-1]])
    if restored == stored.label and kept[-1] == len(stored.versions) - 1:
        return None
    return Step(stored.key, stored.id, stored.label, restored, kept[-1])
