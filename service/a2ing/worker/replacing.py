"""Giving a deployment another model, while its workers run or not."""

import contextlib
import time
from collections.abc import Iterable, Iterator

from msgspec import structs

from a2ing.errors import UnreadableState, UserError
from a2ing.kafka.clients import ADMIN_TIMEOUT_SECONDS, Clients
from a2ing.kafka.reader import Reader
from a2ing.kafka.writer import Transactions
from a2ing.learning import Learner
from a2ing.processing.records import Outgoing
from a2ing.state import journal
from a2ing.state.archive import ArchiveRecord
from a2ing.state.shared import Ledger, SharedState
from a2ing.worker.checkpoints import Checkpoint
from a2ing.worker.replica import Replica

_PRODUCER = {"transaction.timeout.ms": 60_000, "delivery.report.only.error": False}
_ARCHIVE_RECORDS_PER_READ = 1000


def archive_records(reader: Reader) -> Iterator[ArchiveRecord]:
    """The archive from the reader's position to its end."""
    for record in reader.read_to_end(_ARCHIVE_RECORDS_PER_READ):
        yield record.key() or b"", record.value()


def readable_state(replica: Replica, end: int | None = None) -> SharedState | None:
    """As much as can be restored, for replacing the model is how a damaged state is mended."""
    with contextlib.suppress(UnreadableState):
        replica.catch_up(end)
    return replica.state


def check_dimension_change(clients: Clients, state: SharedState | None, dimension: int) -> bool:
    """Return whether the dimension changes, which running workers could not follow."""
    if state is None or state.dimension == dimension:
        return False
    name = clients.settings.name
    groups = clients.admin.describe_consumer_groups([name], request_timeout=ADMIN_TIMEOUT_SECONDS)
    if groups[name].result().members:
        raise UserError(
            f"the new model has dimension {dimension}, but the running service has "
            f"{state.dimension}; stop it first, or use another A2ING_NAME"
        )
    return True


class Replacement:
    """One transaction: the entry that names a new model, its checkpoint, and archive changes.

    The entry goes first. While it is uncommitted no worker reads past it, so the journal cannot be
    truncated behind the new model, and every later entry is applied to the new model alone.
    """

    def __init__(self, clients: Clients, replica: Replica) -> None:
        self._topics = clients.settings.topics
        self._replica = replica
        # One id for all such commands, so that a second one fences the first.
        self._transactions = Transactions(clients, f"{clients.settings.name}.replace", _PRODUCER)

    def __enter__(self) -> "Replacement":
        state = readable_state(self._replica)
        # The clock outranks any earlier generation, even one that could not be read.
        generation = max(state.ledger.generation + 1 if state else 1, int(time.time() * 1000))
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            self._transactions.begin()
            entry = journal.encode(journal.Replaced(generation))
            position = self._transactions.append(self._topics.journal, entry)
            state = readable_state(self._replica, position)
            on_failure.pop_all()
        ledger = state.ledger if state else Ledger()
        inputs = {role: at for role, at in ledger.inputs.items() if role in ("features", "labels")}
        self._ledger = structs.replace(
            ledger, generation=generation, position=position, inputs=inputs, checkpoint=None
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._transactions.abandon()

    def archive(self, records: Iterable[ArchiveRecord]) -> None:
        self._transactions.send(Outgoing(self._topics.answers, *record) for record in records)

    def commit(self, learner: Learner, labels: int, keep_pending: bool) -> None:
        pending = self._ledger.pending if keep_pending else {}
        ledger = structs.replace(self._ledger, labels_learned=labels, pending=pending)
        checkpoint = Checkpoint.of(SharedState(learner, ledger))
        self._transactions.send(checkpoint.records(self._topics.checkpoints))
        self._transactions.commit()
