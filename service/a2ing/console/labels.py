"""The stored labels as the page sees them: searched, doubted, and as examples of a class."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from a2ing.console import meta
from a2ing.console.access import Access
from a2ing.console.model import Derived, ModelFollower
from a2ing.errors import UserError
from a2ing.learning import Explanation, Suspect
from a2ing.state.keys import parse_key
from a2ing.state.labels import LabelStore, StoredLabel

PAGE = 50
_MAX_SUSPECTS = 1000
_LEAST_DOUBT = 0.1
_CANDIDATES = 4
_EXAMPLES = 3


class Search(Struct):
    """Keys are text because JavaScript's numbers have only 53 bits. `keys` overrides the rest."""

    label: str | None = None
    by: str | None = None
    since: float | None = None
    until: float | None = None
    text: Annotated[str, Meta(max_length=1000)] | None = None
    doubtful: bool = False
    offset: Annotated[int, Meta(ge=0)] = 0
    keys: Annotated[list[str], Meta(max_length=PAGE)] | None = None


class OneLabel(Struct):
    key: str


class LabelBrowser:
    def __init__(self, model: ModelFollower, access: Access) -> None:
        self._model = model
        self._access = access
        self._suspects = Derived(model, self._find_suspects)
        self._people: tuple[int, list[str]] = -1, []

    def search(self, search: Search) -> dict[str, Any]:
        doubts = self._doubts() if search.doubtful else {}
        with self._model.store() as store:
            if search.keys is not None:
                wanted = map(parse_key, search.keys)
                found = [store.labels[key] for key in wanted if key in store.labels]
            else:
                criteria = search.label, search.by, search.since, search.until, search.text
                found = list(store.search(*criteria))
            if search.doubtful:
                found = [each for each in found if each.key in doubts]
                found.sort(key=lambda each: -doubts[each.key].doubt)
            rows = [self.in_brief(each) for each in found[search.offset : search.offset + PAGE]]
            revision, people = store.revision, self._people_in(store)
        for row in rows if search.doubtful else ():
            suspect = doubts[int(row["key"])]
            row |= {"doubt": float(suspect.doubt), "likelier": suspect.likelier}
        return {"rows": rows, "total": len(found), "revision": revision, "people": people}

    def one(self, wanted: OneLabel) -> dict[str, Any]:
        with self._model.store() as store:
            if (stored := store.labels.get(parse_key(wanted.key))) is None:
                raise UserError("this label has been retracted")
            versions = [{"label": v.label, "by": v.by, "at": v.at} for v in stored.versions]
            return self.in_brief(stored) | {"parts": self._parts(stored), "versions": versions}

    def _doubts(self) -> dict[int, Suspect]:
        """The labels that look wrong, still stand, and that nobody has chosen to keep."""
        suspects = self._suspects.get()
        with self._model.store() as store:
            return {
                each.key: each
                for each in suspects
                if (stored := store.labels.get(each.key))
                and stored.label == each.label
                and not _is_confirmed(stored)
            }

    def candidates(self, explanation: Explanation) -> list[dict[str, Any]]:
        """The likeliest classes, each with its nearest labelled examples."""
        with self._model.store() as store:
            near = [store.labels.get(int(each.key)) for each in explanation.neighbours]
            return [
                {
                    "label": label,
                    "probability": float(probability),
                    "examples": [
                        self.in_brief(each) for each in near if each and each.label == label
                    ][:_EXAMPLES],
                }
                for label, probability in explanation.candidates[:_CANDIDATES]
            ]

    def in_brief(self, stored: StoredLabel) -> dict[str, Any]:
        return {
            "key": str(stored.key),
            "id": "" if stored.id is None else str(stored.id),
            "label": stored.label,
            "by": stored.by,
            "at": stored.at,
            "parts": meta.in_brief(self._parts(stored)),
        }

    def _parts(self, stored: StoredLabel) -> list[meta.Part]:
        return meta.parts(stored.meta, stored.record, self._access)

    def _people_in(self, store: LabelStore) -> list[str]:
        if self._people[0] != store.revision:
            names = {version.by for each in store.labels.values() for version in each.versions}
            names |= {rename.by for _, rename in store.renames}
            self._people = store.revision, sorted(filter(None, names))
        return self._people[1]

    def _find_suspects(self) -> list[Suspect]:
        with self._model.store() as store:
            confirmed = sum(map(_is_confirmed, store.labels.values()))
        with self._model.learner() as model:
            suspects = model.learner.suspects(_MAX_SUSPECTS + confirmed)
        return [each for each in suspects if each.doubt >= _LEAST_DOUBT]


def _is_confirmed(stored: StoredLabel) -> bool:
    """Keeping a label gives it again. The class may have been renamed in between."""
    versions = stored.versions
    return len(versions) > 1 and versions[-1].label == versions[-2].label
