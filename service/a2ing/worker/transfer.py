"""Export, import and rebuild: a model and its answers, out of and into a deployment."""

import dataclasses
from collections.abc import Callable
from typing import Any

from a2ing.errors import UserError
from a2ing.kafka.clients import Clients
from a2ing.kafka.reader import Reader
from a2ing.learning import Learner
from a2ing.messages import vectors
from a2ing.state import archive, journal
from a2ing.state.archive import Archive
from a2ing.state.journal import Answer
from a2ing.state.pinning import mismatch
from a2ing.state.shared import SharedState, teach
from a2ing.storage import Tree
from a2ing.worker.replacing import (
    Replacement,
    archive_records,
    check_dimension_change,
    readable_state,
)
from a2ing.worker.replica import Replica

_CATCH_UP_ROUNDS = 2


def current_state(clients: Clients) -> SharedState:
    with Replica(clients) as replica:
        if (state := replica.catch_up()) is None:
            raise UserError(f"{clients.settings.name!r} has no model yet; start `a2ing serve`")
        return state


def _read_archive(reader: Reader) -> Archive:
    stored = Archive()
    reader.rewind()
    stored.replay(archive_records(reader))
    return stored


def export_model(clients: Clients) -> Tree:
    """What `Learner.save` writes, with the archived answers beside it."""
    model = current_state(clients).learner.model_state()
    # Second, so that it holds every answer that the model has seen.
    with Reader(clients, clients.settings.topics.answers) as reader:
        answers = list(_read_archive(reader).answers.values())
    return {"model": model, "answers": journal.to_tree(answers)}


def import_model(clients: Clients, saved: Tree, replace: bool) -> tuple[Learner, int]:
    """Return the model and the number of answers that came with it."""
    learner = Learner.from_state(saved)
    dimension = learner.settings.dimension
    if dimension is None:
        raise UserError("the saved model has seen no vector yet, so there is nothing to import")
    if found := mismatch(clients.settings.model, learner):
        raise UserError(f"{found.cause}; unset it, or import another file")
    answers = _answers_of(saved, learner)
    with Replica(clients) as replica, Reader(clients, clients.settings.topics.answers) as reader:
        state = readable_state(replica)
        stored = _read_archive(reader)
        old = dict(stored.answers)
        if not replace and (old or (state and state.learner.classes)):
            raise UserError(
                f"{clients.settings.name!r} already has a model, with {len(old)} answers. Back it "
                "up with `a2ing export`, then pass --replace to discard it"
            )
        reshaped = check_dimension_change(clients, state, dimension)
        with Replacement(clients, replica) as replacement:
            _learn_arrivals(learner, stored, reader)
            discarded = (key for key, each in old.items() if stored.answers.get(key) == each)
            replacement.archive(map(archive.removed, discarded))
            replacement.archive(map(archive.stored, answers))
            replacement.commit(learner, len(answers), keep_pending=not reshaped)
    return learner, len(answers)


def _answers_of(saved: Tree, learner: Learner) -> list[Answer]:
    """The file's archive, and whatever the model was taught outside a deployment."""
    archived = journal.from_tree(saved.get("answers", []), list[Answer])
    answers = {answer.key: answer for answer in archived}
    keys, matrix, labels = learner.examples()
    for key, label, vector in zip(keys.tolist(), labels, vectors.unstack(matrix), strict=True):
        answers.setdefault(key, Answer(key, label, vector))
    return list(answers.values())


def rebuild_model(clients: Clients, report: Callable[[int, int], None]) -> tuple[Learner, int]:
    """Learn from the archive alone. `report` is told how many answers are done, out of how many."""
    with Replica(clients) as replica, Reader(clients, clients.settings.topics.answers) as reader:
        state = readable_state(replica)
        stored = _read_archive(reader)
        learner = Learner(**_rebuilt_settings(state, clients.settings.model))
        assert learner.settings.dimension is not None
        answers = list(stored.answers.values())
        if not all(vectors.fits(answer.vector, learner.settings.dimension) for answer in answers):
            raise UserError("the archived answers have another dimension; use another A2ING_NAME")
        reshaped = check_dimension_change(clients, state, learner.settings.dimension)
        done = 0
        for run in journal.split(answers):
            teach(learner, run)
            report(done := done + len(run), len(answers))

        # Workers stop learning during the replacement, so little should be left for it.
        for _ in range(_CATCH_UP_ROUNDS):
            readable_state(replica)
            _learn_arrivals(learner, stored, reader)
        with Replacement(clients, replica) as replacement:
            _learn_arrivals(learner, stored, reader)
            replacement.commit(learner, len(stored.answers), keep_pending=not reshaped)
    return learner, len(stored.answers)


def _learn_arrivals(learner: Learner, stored: Archive, reader: Reader) -> None:
    """Read the archive on to its end, and pass what has changed to the learner."""
    known = dict(stored.answers)
    stored.replay(archive_records(reader))
    learner.retract(list(known.keys() - stored.answers.keys()))
    changed = [answer for key, answer in stored.answers.items() if known.get(key) != answer]
    for run in journal.split(changed):
        teach(learner, run)


def _rebuilt_settings(state: SharedState | None, given: dict[str, Any]) -> dict[str, Any]:
    if state is None:
        if "dimension" not in given:
            raise UserError("no stored model says how long a vector is; set A2ING_DIMENSION")
        return given
    kept = state.learner.settings
    if given.get("method", kept.method) != kept.method:
        kept = dataclasses.replace(kept, options={})
    return kept.keywords | given
