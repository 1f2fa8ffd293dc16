"""Export, import, rebuild and upgrade: a model and its labels, out of and into a deployment."""

import contextlib
import dataclasses
import time
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import structlog

from a2ing import storage
from a2ing.errors import UserError
from a2ing.kafka.clients import Clients
from a2ing.kafka.topic_ids import topic_id
from a2ing.learning import MAX_LABELS, Learner
from a2ing.messages import vectors
from a2ing.state.changes import Answer, Correction, Renamed, Retraction
from a2ing.state.examples import encoding_of
from a2ing.state.labels import LabelStore, Stored, from_file, to_file
from a2ing.state.ledger import Ledger
from a2ing.state.pinning import mismatch
from a2ing.state.positions import Position, offsets_on, same_topic
from a2ing.state.shared import SharedState
from a2ing.storage import Tree
from a2ing.worker.relearning import learn, within_limits
from a2ing.worker.replacing import Replacement, catch_up_if_readable, check_dimension_change
from a2ing.worker.replica import Replica, current_state
from a2ing.worker.store_reader import Progress, StoreReader, no_progress

_CATCH_UP_ROUNDS = 2
_OF_THE_ENCODER = ("encoder_digest", "dimension", "fields")

log = structlog.get_logger()


@contextlib.contextmanager
def exported(clients: Clients, progress: Progress = no_progress) -> Iterator[tuple[Tree, int]]:
    """What `Learner.save` writes, and the number of labels. Its `records` stream from Kafka."""
    learner = current_state(clients).learner
    with StoreReader(clients) as reader:
        # Second, so that it holds every label that the model has seen. The model keeps those that
        # the store lacks, as an export is how they are saved if the store's topic is lost.
        labels = learner.labels() | reader.catch_up(progress).in_force()
        learn(learner, within_limits(labels, learner), reader, clients.settings, progress)
        held, encoding = learner.labels(), encoding_of(learner)

        def records() -> Iterator[tuple[int, bytes]]:
            for number, change in enumerate(reader.history(progress)):
                if (
                    isinstance(change, Answer)
                    and change.key in held
                    and change.encoding == encoding
                ):
                    change.vector = None
                yield to_file(change, number)

        yield {"model": learner.model_state(), "records": records()}, len(labels)


def import_model(
    clients: Clients, saved: Tree, replace: bool, progress: Progress = no_progress
) -> tuple[Learner, int]:
    """Return the model and the number of labels that came with it."""
    learner = Learner.from_state({name: part for name, part in saved.items() if name != "records"})
    if learner.settings.dimension is None:
        raise UserError("the saved model has seen no vector yet, so there is nothing to import")
    if found := mismatch(clients.settings.model, learner):
        raise UserError(f"{found.cause}; unset it, or import another file")
    imported = learner.labels()
    with Replica(clients) as replica, StoreReader(clients) as reader:
        catch_up_if_readable(replica)
        store, state = reader.catch_up(progress), replica.state
        if not replace and (store.labels or (state and len(state.ledger.labels))):
            raise UserError(
                f"{clients.settings.name!r} already has a model, with {len(store.labels)} labels. "
                "Back it up with `a2ing export`, then pass --replace to discard it"
            )
        check_dimension_change(clients, state, learner)
        start = reader.position
        with Replacement(clients, replica) as replacement:
            standing = _labels_at(replacement, reader)
            arrived = {key for key, stored in store.labels.items() if stored.offset >= start}
            labels = imported | {key: standing[key] for key in standing if key in arrived}
            learn(learner, within_limits(labels, learner), reader, clients.settings)
            replacement.store(Retraction(key) for key in store.labels if key not in arrived)
            replacement.store(_imported(saved.get("records", ()), learner, arrived, progress))
            replacement.commit(learner)
    return learner, len(imported)


def _imported(
    records: Iterable[tuple[int, bytes]],
    learner: Learner,
    stored_already: Collection[int],
    progress: Progress,
) -> Iterator[Stored]:
    """The file's history, then whatever the model was taught outside a deployment."""
    keys, matrix, labels = learner.examples()
    rows = {key: row for row, key in enumerate(keys.tolist())}
    store, encoding, now = LabelStore(), encoding_of(learner), time.time()

    def completed(answer: Answer) -> Answer:
        if answer.vector is None:
            [answer.vector] = vectors.unstack(matrix[rows[answer.key] : rows[answer.key] + 1])
            answer.encoding = encoding
        return answer

    for number, change in enumerate(map(from_file, records)):
        if not isinstance(change, Renamed) and change.key in stored_already:
            continue
        if isinstance(change, Answer) and change.vector is None and change.key not in rows:
            continue
        store.apply(change, number)
        progress("Storing labels", min(1, len(store.labels) / max(1, len(rows))))
        yield completed(change) if isinstance(change, Answer) else change
    for key, label in zip(rows, labels, strict=True):
        if key in stored_already:
            continue
        if (stored := store.labels.get(key)) is None:
            progress("Storing labels", (rows[key] + 1) / len(rows))
            yield completed(Answer(key=key, label=label, vector=None, at=now))
        elif stored.label != label:
            yield Correction(key, label, at=now)


def rebuild_model(clients: Clients, progress: Progress = no_progress) -> Learner:
    """Learn from the label store alone."""
    with Replica(clients) as replica, StoreReader(clients) as reader:
        is_current = catch_up_if_readable(replica)
        state, labels = replica.state, reader.catch_up(progress).in_force()
        # An outdated model may hold labels that were retracted long since.
        trusted = state and (is_current or _store_was_recreated(clients, state))
        if state and trusted and (lost := _count_lost(state, reader)):
            raise UserError(
                f"the model has {lost} labels that {clients.settings.topics.answers} lacks, and a "
                "rebuild would lose them. Was the topic recreated? Store them again with "
                "`a2ing export FILE` and `a2ing import --replace FILE`"
            )
        learner = Learner(**_rebuilt_settings(state, clients.settings.model))
        if learner.settings.dimension is None:
            raise UserError("no stored model says how long a vector is; set A2ING_DIMENSION")
        if len(within_limits(labels, learner)) < min(len(labels), MAX_LABELS):
            raise UserError(
                f"too many classes: the stored labels have {len(set(labels.values()))}; merge "
                "some, or raise --max-classes and --max-nodes"
            )
        check_dimension_change(clients, state, learner)
        _replace_with_relearned(clients, replica, reader, learner, progress)
    return learner


def upgrade(clients: Clients) -> None:
    """Take a deployment from format 1, whose model dropped labels, to the present one.

    Workers of the earlier release stop when they read the entry that this writes.
    """
    with Replica(clients) as replica, StoreReader(clients) as reader:
        state = replica.catch_up()
        if state is None or state.ledger.format == storage.FORMAT_VERSION:
            return
        labels = reader.catch_up().labels
        log.info("upgrading the stored format", labels=len(labels))
        if labels.keys() - state.learner.labels().keys() and not _count_lost(state, reader):
            # From the start, or the labels that were dropped as outdated would be the newest.
            learner = Learner(**state.learner.settings.keywords)
            _replace_with_relearned(clients, replica, reader, learner, no_progress)
            return
        with Replacement(clients, replica) as replacement:
            if (old := replacement.old) and old.ledger.format < storage.FORMAT_VERSION:
                wanted = reader.catch_up().in_force() | old.learner.labels()
                learn(old.learner, within_limits(wanted, old.learner), reader, clients.settings)
                replacement.commit(old.learner)


def _replace_with_relearned(
    clients: Clients, replica: Replica, reader: StoreReader, learner: Learner, progress: Progress
) -> None:
    def relearn(labels: dict[int, str]) -> None:
        learn(learner, within_limits(labels, learner), reader, clients.settings, progress)

    relearn(reader.store.in_force())
    state, settings = replica.state, learner.settings
    if state and (state.encoding, state.dimension) == (encoding_of(learner), settings.dimension):
        learner.note_samples(state.learner.samples())
    # Workers stop learning during the replacement, so little should be left for it.
    for _ in range(_CATCH_UP_ROUNDS):
        catch_up_if_readable(replica)
        relearn(reader.catch_up().in_force())
    with Replacement(clients, replica) as replacement:
        relearn(_labels_at(replacement, reader))
        replacement.commit(learner)


def _labels_at(replacement: Replacement, reader: StoreReader) -> dict[int, str]:
    """The labels in force just before the replacement's entry.

    The store may be further on. The journal brings those changes to the new model, and a rename
    must not be applied twice.
    """
    before, old = reader.store.in_force(), replacement.old
    labels = reader.catch_up().in_force()
    if old is None or old.ledger.format < storage.FORMAT_VERSION:
        _recover_label_offsets(replacement.ledger, reader.store)
        return labels
    changed = {key for key in labels if before.get(key) != labels[key]}
    standing = {
        key: old.ledger.labels.get(key) if key in changed else labels[key] for key in labels
    }
    return {key: label for key, label in standing.items() if label is not None}


def _recover_label_offsets(ledger: Ledger, store: LabelStore) -> None:
    """The store knows how far the labels topic was read, if the journal no longer does."""
    stored, known = store.inputs.get("labels"), ledger.inputs.get("labels")
    if stored and (known is None or same_topic(known.topic_id, stored.topic_id)):
        read = offsets_on(stored.topic_id, known)
        further = {number: max(at, read.get(number, 0)) for number, at in stored.offsets.items()}
        ledger.note_consumed("labels", Position(stored.topic_id, further))


def _store_was_recreated(clients: Clients, state: SharedState) -> bool:
    known = state.ledger.inputs.get("answers", Position("", {}))
    return not same_topic(known.topic_id, topic_id(clients, clients.settings.topics.answers))


def _count_lost(state: SharedState, reader: StoreReader) -> int:
    return len(state.learner.labels().keys() - reader.store.labels.keys() - reader.erased)


def _rebuilt_settings(state: SharedState | None, given: dict[str, Any]) -> dict[str, Any]:
    if state is None:
        return given
    settings = state.learner.settings
    if given.get("method", settings.method) != settings.method:
        settings = dataclasses.replace(settings, options={})
    kept = settings.keywords
    if any(given.get(name, kept[name]) != kept[name] for name in ("encoder", "fields")):
        kept = {name: value for name, value in kept.items() if name not in _OF_THE_ENCODER}
    elif "encoder" in given or "dimension" in given:
        del kept["encoder_digest"]  # the same name may stand for other files by now
    return kept | given
