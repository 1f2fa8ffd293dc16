"""Getting a worker its model: the stored one, or a new one if the deployment is new."""

import time

import structlog

from a2ing import storage
from a2ing.errors import UserError
from a2ing.kafka.clients import Clients
from a2ing.kafka.reader import Blocked, Reader
from a2ing.kafka.writer import Writer
from a2ing.learning import Learner
from a2ing.processing.records import Outgoing
from a2ing.settings import Settings
from a2ing.state import journal
from a2ing.state.pinning import mismatch
from a2ing.state.shared import SharedState
from a2ing.worker.health import Health
from a2ing.worker.replica import Replica
from a2ing.worker.transfer import upgrade

log = structlog.get_logger()


def restore(clients: Clients, replica: Replica, health: Health) -> SharedState:
    started = time.monotonic()
    try:
        state = replica.catch_up() or _found(clients, replica, health)
        if state.ledger.format < storage.FORMAT_VERSION:
            check_model_settings(clients.settings, state)  # while the old workers can still go on
            upgrade(clients)
            state = replica.catch_up() or state
    except Blocked:
        # Only a member can end a hanging transaction, and its assignment catches up first.
        if replica.state is None:
            raise
        state = replica.state
    check_model_settings(clients.settings, state)
    with health.downloading():
        encoder = state.learner.encoder  # loaded now, or the group would have to wait for it
    log.info(
        "model restored",
        encoder=encoder.name,
        seconds=round(time.monotonic() - started, 2),
        classes=len(state.model.classes),
        nodes=state.model.nodes,
        pending=len(state.ledger.requests.open),
    )
    return state


def check_model_settings(settings: Settings, state: SharedState) -> None:
    if found := mismatch(settings.model, state.learner):
        raise UserError(
            f"{found.cause}. Set it to match, or change the model with "
            f"`a2ing rebuild {found.flag}`, or use another A2ING_NAME"
        )


def new_model(settings: Settings) -> Learner:
    if settings.model.get("encoder", "vector") == "vector" and "dimension" not in settings.model:
        raise UserError(
            f"the deployment {settings.name!r} has no model yet; set A2ING_DIMENSION (or "
            "--dimension) to the length of your vectors, or choose another A2ING_ENCODER"
        )
    return Learner(**settings.model)


def has_labels(clients: Clients) -> bool:
    with Reader(clients, clients.settings.topics.answers) as answers:
        answers.rewind()
        return next(answers.read_to_end(1), None) is not None


def model_lost(settings: Settings) -> UserError:
    topics = settings.topics
    return UserError(
        f"{topics.answers} holds labels, but {topics.journal} and {topics.checkpoints} are "
        "empty; were they recreated? Run `a2ing rebuild` with the model's settings"
    )


def _found(clients: Clients, replica: Replica, health: Health) -> SharedState:
    topics = clients.settings.topics
    # Another worker may have founded it, and stored a label, since this one looked.
    if has_labels(clients) and replica.catch_up() is None:
        raise model_lost(clients.settings)
    with health.downloading():
        entry = journal.Founded(new_model(clients.settings).settings.keywords)
    writer = Writer(clients)
    writer.send([Outgoing(topics.journal, None, journal.encode(entry))])
    writer.flush()
    state = replica.catch_up()
    assert state is not None
    return state
