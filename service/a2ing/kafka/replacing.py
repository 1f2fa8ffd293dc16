"""Giving a deployment another model, while its workers run or not."""

import contextlib
import time
from collections.abc import Iterable, Iterator

from msgspec import structs

from a2ing.errors import UnreadableState, UserError
from a2ing.kafka.checkpoints import Checkpoint
from a2ing.kafka.clients import Clients
from a2ing.kafka.reader import Reader, end_offsets
from a2ing.kafka.replica import Replica
from a2ing.kafka.writer import Transactions
from a2ing.learning import Learner
from a2ing.processing import journal
from a2ing.processing.archive import ArchiveRecord
from a2ing.processing.records import Outgoing
from a2ing.processing.state import Ledger, SharedState

_TRANSACTION_TIMEOUT_MS = 60_000
_ARCHIVE_RECORDS_PER_READ = 1000


def archive_records(reader: Reader) -> Iterator[ArchiveRecord]:
    """The archive from the reader's position to its end."""
    for record in reader.read_to_end(_ARCHIVE_RECORDS_PER_READ):
        yield record.key() or b"", record.value()


def readable_state(replica: Replica) -> SharedState | None:
    """As much as can be restored, for replacing the model is how a damaged state is mended."""
    with contextlib.suppress(UnreadableState):
        replica.catch_up()
    return replica.state


def ledger_to_continue(clients: Clients, replica: Replica) -> Ledger:
    """Workers will replay the journal from this ledger's position, so no later answer is missed."""
    end = end_offsets(clients, clients.settings.topics.journal, [0])[0]
    ledger = state.ledger if (state := readable_state(replica)) else Ledger()
    return structs.replace(ledger, position=max(end, ledger.position))


def check_dimension_change(clients: Clients, state: SharedState | None, dimension: int) -> bool:
    """Return whether the dimension changes, which running workers could not follow."""
    if state is None or state.dimension == dimension:
        return False
    name = clients.settings.name
    if clients.admin.describe_consumer_groups([name], request_timeout=15)[name].result().members:
        raise UserError(
            f"the new model has dimension {dimension}, but the running service has "
            f"{state.dimension}; stop it first, or use another A2ING_NAME"
        )
    return True


class Replacement:
    """One transaction: changes to the archive, the new checkpoint, and the entry that names it."""

    def __init__(self, clients: Clients) -> None:
        self._topics = clients.settings.topics
        # One id for all such commands, so that a second one fences the first.
        transactional_id = f"{clients.settings.name}.replace"
        self._transactions = Transactions(clients, transactional_id, _TRANSACTION_TIMEOUT_MS)

    def __enter__(self) -> "Replacement":
        self._transactions.begin()
        return self

    def __exit__(self, *_: object) -> None:
        self._transactions.abandon()

    def archive(self, records: Iterable[ArchiveRecord]) -> None:
        self._transactions.send(Outgoing(self._topics.answers, *record) for record in records)
        self._transactions.flush()

    def commit(self, learner: Learner, ledger: Ledger, labels: int, keep_pending: bool) -> None:
        # The clock outranks any earlier generation, even one that could not be read.
        generation = max(ledger.generation + 1, int(time.time() * 1000))
        ledger = structs.replace(
            ledger,
            generation=generation,
            labels_learned=labels,
            pending=ledger.pending if keep_pending else {},
            checkpoint=None,
        )
        entry = journal.encode(journal.Replaced(generation))
        checkpoint = Checkpoint.of(SharedState(learner, ledger))
        self._transactions.send(checkpoint.records(self._topics.checkpoints))
        self._transactions.send([Outgoing(self._topics.journal, None, entry)])
        self._transactions.commit()
