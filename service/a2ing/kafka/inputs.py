"""A worker's place in the consumer group, and its readers of features and labels.

One consumer holds the membership and fetches nothing. So a rebalance happens only between
transactions, no batch spans one, and labels never queue behind features.
"""

from contextlib import ExitStack, closing
from typing import Self

import structlog
from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from a2ing.errors import UserError
from a2ing.kafka.clients import Clients
from a2ing.kafka.failures import raise_if_permanent
from a2ing.kafka.offsets import GroupOffsets, group_offsets, to_commit
from a2ing.kafka.reader import Reader
from a2ing.kafka.resuming import start_offsets
from a2ing.kafka.topic_ids import topic_ids
from a2ing.kafka.workarounds import outdated_offsets
from a2ing.kafka.workarounds.admin_offsets import offsets_client
from a2ing.metrics import Metrics
from a2ing.state.positions import Position, same_topic

_HELD_AFTER_SECONDS = 1

log = structlog.get_logger()


class Inputs:
    def __init__(self, clients: Clients, metrics: Metrics) -> None:
        self._clients = clients
        self._metrics = metrics
        topics = clients.settings.topics
        with ExitStack() as stack:
            self.features = stack.enter_context(Reader(clients, topics.features))
            self.labels = stack.enter_context(Reader(clients, topics.labels))
            # Noticing added partitions takes a metadata refresh, by default every 5 minutes.
            member = clients.consumer({"topic.metadata.refresh.interval.ms": 5000})
            self._member = stack.enter_context(closing(member))
            self._offsets_client = stack.enter_context(closing(offsets_client(clients)))
            self._closing = stack.pop_all()
        self.group: object = None  # proves this generation's membership; None between generations
        self.changed = False
        self.assigned: list[TopicPartition] = []
        self._leaving = False
        # These three are by role, and replaced whole, because other threads read them.
        self.topic_ids: dict[str, str] = {}
        self.committed: dict[str, Position] = {}
        self.last_seen_ends: dict[str, Position] = {}
        self._readers = {"features": self.features, "labels": self.labels}
        self._found_in_group: GroupOffsets = {}
        self._group_is_current = False
        self._start_confirmed = False
        self._commit_confirmed = True
        self._member.subscribe(
            [topics.features, topics.labels], on_assign=self._on_assign, on_revoke=self._on_revoke
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._leaving = True
        self._closing.close()

    @property
    def is_keeper(self) -> bool:
        return not self.changed and TopicPartition(self.labels.topic, 0) in self.assigned

    def serve_rebalances(self, timeout: float = 0) -> None:
        message = self._member.poll(timeout)
        if message is not None and (error := message.error()) is not None:
            raise_if_permanent(error)
            if error.fatal():
                raise UserError(f"Kafka ended this worker's membership: {error.str()}")
            log.warning("consumer group error", error=error.str())

    def fail_on_rebalance(self) -> None:
        """For long waits: the cause of one may be for a partition's next owner to remove."""
        self.serve_rebalances()
        if self.changed:
            raise KafkaException(KafkaError(KafkaError.REBALANCE_IN_PROGRESS))

    def wait_for_last_owner(self) -> None:
        """Fails until that one's open transaction has ended."""
        self._found_in_group = group_offsets(self._member, self.assigned)
        self.changed = False

    def start(self, ids: dict[str, str], journalled: dict[str, Position]) -> None:
        """Call it after `wait_for_last_owner`, with all that the journal held by then."""
        for role, reader in self._readers.items():
            if not same_topic(self.topic_ids.get(role, ""), ids[role]):
                self._leave_deleted_topic(role)
            self.topic_ids = self.topic_ids | {role: ids[role]}
            group, known = self._found_in_group, journalled.get(role)
            starts = start_offsets(self._clients, role, ids[role], group, known, self._metrics)
            reader.start(starts)
            self.committed = self.committed | {role: Position(ids[role], starts)}
        self._group_is_current = self._found_in_group == {
            (self._readers[role].topic, partition): (offset, position.topic_id)
            for role, position in self.committed.items()
            for partition, offset in position.offsets.items()
        }
        self._start_confirmed, self._commit_confirmed = False, True

    def _leave_deleted_topic(self, role: str) -> None:
        reader, ends, done = self._readers[role], self.last_seen_ends.get(role), self.committed
        reader.start({})
        reader.reconnect()
        if (
            ends
            and role in done
            and ends.topic_id == done[role].topic_id
            and (lost := ends.beyond(done[role]))
        ):
            self._metrics.count("skipped_offsets", "recreated", lost)
            log.error("records went with their topic", topic=reader.topic, at_least=lost)

    def confirm_topics(self) -> None:
        """Call it after reading and before committing, to know which topic was read."""
        found = topic_ids(self._clients, [reader.topic for reader in self._readers.values()])
        for role, reader in self._readers.items():
            if not same_topic(found[reader.topic], self.topic_ids[role]):
                cause = f"{reader.topic} was recreated"
                raise KafkaException(KafkaError(KafkaError._OUTDATED, cause))

    def confirm_start(self) -> None:
        """Call it once offsets are attached to a transaction."""
        if not self._start_confirmed:
            outdated_offsets.confirm(self._offsets_client, self._found_in_group)
            self._start_confirmed = True

    def confirm_last_commit(self) -> None:
        """Fail if it hangs (see `hanging_transactions`). The next would end only a part of it."""
        if not self._commit_confirmed:
            group_offsets(self._member, self.assigned)
            self._commit_confirmed = True

    def is_held(self, place: TopicPartition) -> bool:
        """Whether an open transaction has its offset, as opposed to no coordinator answering."""
        group_offsets(self._offsets_client, [place])
        try:
            group_offsets(self._member, [place], _HELD_AFTER_SECONDS)
        except KafkaException as failure:
            code = failure.args[0].code()
            return code in (KafkaError._TIMED_OUT, KafkaError.UNSTABLE_OFFSET_COMMIT)
        return False

    def moved(self, positions: dict[str, Position]) -> bool:
        return positions != self.committed or not self._group_is_current

    def offsets(self, positions: dict[str, Position]) -> list[TopicPartition]:
        """All of them, moved or not: a transaction without offsets would not be fenced."""
        return [
            place
            for role, at in positions.items()
            for place in to_commit(self._readers[role].topic, at.topic_id, at.offsets)
        ]

    def note_committed(self, positions: dict[str, Position]) -> None:
        self.committed, self._group_is_current, self._commit_confirmed = positions, True, False

    def _on_assign(self, member: Consumer, partitions: list[TopicPartition]) -> None:
        if self._leaving:
            return  # closing serves a waiting assignment, but has no membership left to show
        self.group = member.consumer_group_metadata()
        labels = self.labels.topic
        self.assigned = sorted(partitions, key=lambda at: (at.topic == labels, at.partition))
        self.changed = True
        member.assign([])

    def _on_revoke(self, _: Consumer, __: list[TopicPartition]) -> None:
        self.group = None
        self.assigned, self.changed = [], True
