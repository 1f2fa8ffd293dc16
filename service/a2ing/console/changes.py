"""A person's changes, as messages of the labels topic.

Each message says what the person saw, and the service refuses it if that no longer holds. Checked
here is only what the service cannot know: whether a request is open, and a class meant to be new.
"""

import hashlib
from typing import Annotated, Any

from msgspec import Meta, Struct

from a2ing.console.feed import Feed
from a2ing.console.labels import PAGE, LabelBrowser
from a2ing.console.model import ModelFollower
from a2ing.errors import UserError
from a2ing.learning import JUNK, normalise_label
from a2ing.messages.schemas import MAX_ID_LENGTH, MAX_NAME_LENGTH, Label
from a2ing.state.keys import parse_key
from a2ing.state.revert import RevertPlan, plan_revert

Name = Annotated[str, Meta(max_length=MAX_NAME_LENGTH)]
RequestId = Annotated[str, Meta(max_length=MAX_ID_LENGTH)]


class Span(Struct):
    since: float
    until: float | None = None
    by: str | None = None


class _Change(Struct, tag_field="kind", tag=str.lower):
    id: Annotated[str, Meta(pattern=r"^[0-9a-zA-Z-]{1,64}\Z")]


class NewAnswer(_Change, tag="answer"):
    """A null label skips. Only with `creates` may the label bring back a class's old name."""

    request_id: RequestId
    label: str | None
    creates: bool = False


class Reopen(_Change):
    """Undoes the answer `was`, or a skip if that is null."""

    request_id: RequestId
    was: Name | None


class Relabel(_Change):
    """A null label retracts. The same label again confirms it."""

    key: str
    was: Name
    label: str | None
    creates: bool = False


class Rename(_Change):
    old: str
    to: str
    merge: bool = False


class Revert(_Change):
    """`digest` is that of the plan that the person saw."""

    span: Span
    digest: str


Change = NewAnswer | Reopen | Relabel | Rename | Revert


class Submission(Struct):
    changes: Annotated[list[Change], Meta(max_length=1000)]
    by: Name = ""


class Changes:
    def __init__(self, feed: Feed, model: ModelFollower, labels: LabelBrowser) -> None:
        self._feed = feed
        self._model = model
        self._labels = labels

    def submit(self, submission: Submission, person: str | None) -> dict[str, Any]:
        """Return the changes that were refused here, with the reasons. A repeat does nothing."""
        if not (by := person or submission.by.strip()):
            raise UserError("`by` must name the person who makes the change")
        feed, accepted, refused = self._feed, {}, []
        with feed.writing():
            former = self._former_names()
            with feed.lock:
                new = [change for change in submission.changes if change.id not in feed.outcomes]
            for change in new:
                try:
                    accepted[change.id] = self._messages(change, by, former)
                except UserError as error:
                    refused.append((change.id, str(error)))
            feed.write(accepted)
        return {"refused": refused}

    def preview(self, span: Span) -> dict[str, Any]:
        with self._model.store() as store:
            plan = plan_revert(store, span.since, span.until, span.by)
            steps = [
                self._labels.in_brief(store.labels[step.key]) | {"restored": step.restored}
                for step in plan.steps[:PAGE]
            ]
        return {
            "steps": steps,
            "total": len(plan.steps),
            "retracted": sum(step.restored is None for step in plan.steps),
            "renames": [{"old": each.old, "to": each.new} for each in plan.renames],
            "digest": _digest(plan),
        }

    def _messages(self, change: Change, by: str, former: set[str]) -> list[Label]:
        match change:
            case NewAnswer(request_id=request_id):
                self._check_open(request_id)
                return [_labelling(Label(request_id=request_id, was=None, by=by), change, former)]
            case Reopen(request_id=request_id, was=was):
                was = was if was in (None, JUNK) else normalise_label(was)
                return [Label(None, request_id, was=was, reopen=True, by=by)]
            case Relabel(key=key, was=was):
                message = Label(key=str(parse_key(key)), was=was, by=by)
                return [_labelling(message, change, former)]
            case Rename(old=old, to=to, merge=merge):
                old, to = normalise_label(old), normalise_label(to)
                return [Label(rename=old, to=to, merge=merge, by=by)]
            case Revert(span=span, digest=digest):
                with self._model.store() as store:
                    plan = plan_revert(store, span.since, span.until, span.by)
                if _digest(plan) != digest or not plan.steps:
                    raise UserError("the labels have changed since you saw the plan; look again")
                return plan.messages(by)

    def _former_names(self) -> set[str]:
        """Not those of classes that merely lost their last label, as by an undo."""
        with self._feed.lock:
            outcomes = self._feed.outcomes
            renamed = {str(each.rename) for each in outcomes.waiting() if each.rename is not None}
            classes = outcomes.classes_after_waiting(self._model.current.classes)
        with self._model.store() as store:
            renamed |= {rename.old for _, rename in store.renames}
        return renamed - classes.keys()

    def _check_open(self, request_id: str) -> None:
        with self._feed.lock:
            if request_id in self._feed.requests.open:
                return
            closed = self._feed.requests.closed.get(request_id)
        if closed is None:
            raise UserError("the request is no longer in the queue")
        said = {None: "skipped it", JUNK: "called it junk"}.get(closed.label)
        raise UserError(
            f"{closed.by or 'someone else'} was first, and {said or f'said “{closed.label}”'}"
        )


def _labelling(message: Label, change: NewAnswer | Relabel, former: set[str]) -> Label:
    if change.label == JUNK:
        message.junk = True
    elif change.label is None:
        message.label = None
    else:
        message.label = label = normalise_label(change.label)
        if label in former and not change.creates:
            raise UserError(f"there is no class “{label}” any more; it was renamed or merged")
    return message


def _digest(plan: RevertPlan) -> str:
    return hashlib.blake2b(repr(plan.steps).encode(), digest_size=16).hexdigest()
