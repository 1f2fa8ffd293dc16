"""Giving a deployment another model, while its workers run or not."""

import contextlib
import time
from collections.abc import Iterable

from msgspec import structs

from a2ing import storage
from a2ing.errors import UnreadableState, UserError
from a2ing.kafka.clients import Clients
from a2ing.kafka.groups import count_workers
from a2ing.kafka.writer import Transactions
from a2ing.learning import Learner
from a2ing.processing.records import Outgoing
from a2ing.state import journal
from a2ing.state.changes import Retraction
from a2ing.state.examples import encoding_of, matrix_of, readable_by
from a2ing.state.label_index import LabelIndex
from a2ing.state.labels import Stored, topic_record
from a2ing.state.ledger import Ledger
from a2ing.state.model import note_asks
from a2ing.state.shared import SharedState
from a2ing.storage import Buffer
from a2ing.worker.checkpoints import Checkpoint
from a2ing.worker.replica import Replica

_PRODUCER = {"transaction.timeout.ms": 60_000, "delivery.report.only.error": False}
# The other positions only tell whether an internal topic was recreated, which this mends.
_KEPT_INPUTS = ("features", "labels")


def catch_up_if_readable(replica: Replica, end: int | None = None) -> bool:
    """Restore as much as can be, for replacing the model is how a damaged state is mended."""
    try:
        replica.catch_up(end)
    except UnreadableState:
        return False
    return True


def check_dimension_change(clients: Clients, state: SharedState | None, learner: Learner) -> None:
    """Running workers follow a change of encoder, but vectors cannot be made to fit."""
    dimension = learner.settings.dimension
    if state is None or state.dimension == dimension or state.encoding or encoding_of(learner):
        return
    if count_workers(clients):
        raise UserError(
            f"the new model has dimension {dimension}, but the running service has "
            f"{state.dimension}; stop it first, or use another A2ING_NAME"
        )


class Replacement:
    """One transaction: the entry that names a new model, its checkpoint, and the store's changes.

    The entry goes first. While it is uncommitted no worker reads past it, so the journal cannot be
    truncated behind the new model, and every later entry is applied to the new model alone.
    `old` is the state just before the entry, or None if that cannot be read.
    """

    def __init__(self, clients: Clients, replica: Replica) -> None:
        self._clients = clients
        self._topics = clients.settings.topics
        self._replica = replica

    def __enter__(self) -> Replacement:
        replica, name = self._replica, self._clients.settings.name
        catch_up_if_readable(replica)
        # The clock outranks any earlier generation, even one that could not be read.
        known = replica.state.ledger.generation if replica.state else 0
        generation = max(known + 1, int(time.time() * 1000))
        # One id for all such commands, so that a second one fences the first.
        self._transactions = Transactions(self._clients, f"{name}.replace", _PRODUCER)
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            self._transactions.begin()
            entry = journal.encode(journal.Replaced(generation))
            position = self._transactions.append(self._topics.journal, entry)
            readable = catch_up_if_readable(replica, position)
            self.old = replica.state if readable else None
            on_failure.pop_all()
        ledger = replica.state.ledger if replica.state else Ledger()
        self.ledger = structs.replace(
            ledger,
            format=storage.FORMAT_VERSION,
            generation=generation,
            position=position,
            inputs={role: at for role, at in ledger.inputs.items() if role in _KEPT_INPUTS},
            checkpoint=None,
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._transactions.abandon()

    def store(self, changes: Iterable[Stored | Retraction]) -> None:
        topic = self._topics.answers
        self._transactions.send(Outgoing(topic, *topic_record(change)) for change in changes)

    def commit(self, learner: Learner) -> None:
        """Open requests stay open, if the new model can read their records."""
        ledger, old = self.ledger, self._replica.state
        ledger.labels = LabelIndex(learner.labels())
        if old is None or learner is not old.learner:
            asked = readable_by(learner, list(ledger.requests.open.values()))
            ledger.requests.release(ledger.requests.open.keys() - {ask.request_id for ask in asked})
            note_asks(learner, matrix_of(asked, learner), asked)
        events = {event.event_id: event for event in old.model.unannounced} if old else {}
        SharedState(learner, ledger, events, ledger.position).save(self._send)
        self._transactions.commit()

    def _send(self, parts: list[Buffer]) -> None:
        checkpoint = Checkpoint.of(self.ledger.generation, self.ledger.position, parts)
        self._transactions.send(checkpoint.records(self._topics.checkpoints))
