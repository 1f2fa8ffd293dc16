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
from a2ing.kafka.offsets import REQUEST_TIMEOUT_SECONDS, end_offsets, first_offsets
from a2ing.kafka.reader import Reader
from a2ing.metrics import Metrics

_FROM_THE_END = {"latest", "largest", "end"}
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
            member = clients.consumer({"topic.metadata.refresh.interval.ms": 30_000})
            self._member = stack.enter_context(closing(member))
            # Gets offsets without waiting for transactions. The admin client could too, but it
            # loses its coordinator for good in a broker restart, and can abort the process.
            onlooker = clients.consumer({"isolation.level": "read_uncommitted"})
            self._onlooker = stack.enter_context(closing(onlooker))
            self._closing = stack.pop_all()
        self.group: object = None  # proves this generation's membership; None between generations
        self.changed = False
        self.assigned: list[TopicPartition] = []
        self._leaving = False
        self._committed: dict[tuple[str, int], int] = {}
        self._start_checked = False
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
        return self.group is not None and not self.changed and 0 in self.labels.positions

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

    def seek_to_committed(self) -> None:
        """Waits for the previous owner's open transaction, by failing until it has ended."""
        self._committed = self._settled_offsets()
        for reader in (self.features, self.labels):
            own = {
                partition: offset
                for (topic, partition), offset in self._committed.items()
                if topic == reader.topic
            }
            reader.start(self._starts(reader.topic, own))
        self.changed, self._start_checked, self._commit_confirmed = False, False, True

    def check_start(self) -> None:
        """Call it once offsets are attached, which only a fully loaded coordinator accepts.

        After a crash, a coordinator can answer with old offsets while it is still loading.
        """
        if not self._start_checked:
            if _ask(self._onlooker, self.assigned) != self._committed:
                cause = "this worker started from outdated offsets"
                raise KafkaException(KafkaError(KafkaError._OUTDATED, cause))
            self._start_checked = True

    def confirm_last_commit(self) -> None:
        """Fail if it hangs (see `hanging`). The next transaction would end only a part of it."""
        if not self._commit_confirmed:
            self._settled_offsets()
            self._commit_confirmed = True

    def is_held(self, place: TopicPartition) -> bool:
        """Whether an open transaction has its offset, as opposed to no coordinator answering."""
        _ask(self._onlooker, [place])
        try:
            _ask(self._member, [place], _HELD_AFTER_SECONDS)
        except KafkaException as failure:
            code = failure.args[0].code()
            return code in (KafkaError._TIMED_OUT, KafkaError.UNSTABLE_OFFSET_COMMIT)
        return False

    @property
    def moved(self) -> bool:
        return self._positions() != self._committed

    def offsets(self) -> list[TopicPartition]:
        """All of them, moved or not: a transaction without offsets would not be fenced."""
        return [TopicPartition(*place, offset) for place, offset in self._positions().items()]

    def note_committed(self) -> None:
        self._committed, self._commit_confirmed = self._positions(), False

    def _settled_offsets(self) -> dict[tuple[str, int], int]:
        return _ask(self._member, self.assigned)

    def _positions(self) -> dict[tuple[str, int], int]:
        return {
            (reader.topic, partition): offset
            for reader in (self.features, self.labels)
            for partition, offset in reader.positions.items()
        }

    def _starts(self, topic: str, committed: dict[int, int]) -> dict[int, int]:
        settings = self._clients.settings
        firsts = first_offsets(self._clients, topic, committed)
        ends = end_offsets(self._clients, topic, committed)
        skip_backlog = (
            topic == settings.topics.features
            and settings.kafka.get("auto.offset.reset") in _FROM_THE_END
        )
        starts = {}
        for partition, offset in committed.items():
            first, end = firsts[partition], ends[partition]
            if offset < 0:
                starts[partition] = end if skip_backlog else first
            elif first <= offset <= end:
                starts[partition] = offset
            else:
                starts[partition] = first
                self._metrics.count("skipped_offsets", amount=max(0, first - offset))
                log.error(
                    "the next offset is no longer on the topic; continuing at its oldest record",
                    topic=topic,
                    partition=partition,
                    offset=offset,
                    oldest=first,
                )
        return starts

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


def _ask(
    consumer: Consumer, places: list[TopicPartition], timeout: float = REQUEST_TIMEOUT_SECONDS
) -> dict[tuple[str, int], int]:
    places = places and consumer.committed(places, timeout)
    for place in places:
        if place.error is not None:
            raise KafkaException(place.error)
    return {(place.topic, place.partition): place.offset for place in places}
