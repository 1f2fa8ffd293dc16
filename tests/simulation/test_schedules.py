import pytest

from a2ing.kafka import inputs, resuming
from a2ing.kafka.clients import Clients
from a2ing.kafka.writer import Transactions
from a2ing.worker.processors import Processors
from a2ing.worker.replica import Replica
from tests.simulation.clients import Admin
from tests.simulation.cluster import Record
from tests.simulation.schedule import Schedule
from tests.simulation.world import World


@pytest.fixture
def world():
    with World().installed() as world:
        yield world


@pytest.mark.parametrize(
    "seeds",
    [
        range(20),
        *(pytest.param(range(n, n + 70), marks=pytest.mark.slow) for n in range(20, 300, 70)),
    ],
    ids=str,
)
def test_no_schedule_breaks_a_guarantee(world, seeds):
    found = {seed: Schedule(world, seed).run() for seed in seeds}
    assert {seed: broken for seed, broken in found.items() if broken} == {}


def test_a_seed_gives_the_same_run(world):
    def outputs():
        schedule = Schedule(world, 0)
        schedule.run()
        topics = schedule.cluster.topics.values()
        return [[record.value() for record in topic.committed()] for topic in topics]

    first = outputs()
    assert sum(map(len, first)) > 50
    assert outputs() == first


def without_positions_in_the_journal(patch):
    patch(resuming, "offsets_on", lambda *_: {})


def without_confirming_the_topic(patch):
    patch(inputs.Inputs, "confirm_topics", lambda _: None)


def without_offsets_in_the_transaction(patch):
    def attach_to_a_later_one(self, *arguments, attach=Transactions.attach):
        self.commit()
        self.begin()
        attach(self, *arguments)

    patch(Transactions, "attach", attach_to_a_later_one)


def without_hiding_uncommitted_entries(patch):
    def consumer(self, overrides=None, make=Clients.consumer):
        return make(self, (overrides or {}) | {"isolation.level": "read_uncommitted"})

    patch(Clients, "consumer", consumer)


def without_catching_up_before_taking_over(patch):
    def catch_up(self, *arguments, meanwhile=None, catch_up=Replica.catch_up):
        return self.state if meanwhile else catch_up(self, *arguments)

    patch(Replica, "catch_up", catch_up)


def without_waiting_for_its_own_entries(patch):
    def journal_records(self, outbox, records=Processors.journal_records):
        made = records(self, outbox)
        for each in made:
            self.note_applied(Record(each.topic, 0, 0, key=each.key))
        return made

    patch(Processors, "journal_records", journal_records)


def without_truncating_only_behind_a_checkpoint(patch):
    def delete_records(self, places, request_timeout, delete=Admin.delete_records):
        for place in places:
            if place.offset and place.topic.endswith("journal"):
                place.offset = self.cluster.log(place.topic, 0).end(committed=True)
        return delete(self, places, request_timeout)

    patch(Admin, "delete_records", delete_records)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("remove_guard", "guarantee"),
    [
        (without_positions_in_the_journal, "stored labels"),
        (without_confirming_the_topic, "predictions"),
        (without_offsets_in_the_transaction, "predictions"),
        (without_hiding_uncommitted_entries, "stored labels"),
        (without_catching_up_before_taking_over, "events"),
        (without_waiting_for_its_own_entries, "events"),
        (without_truncating_only_behind_a_checkpoint, "crashes"),
    ],
)
def test_it_fails_when_a_guard_is_removed(world, monkeypatch, remove_guard, guarantee):
    remove_guard(monkeypatch.setattr)
    found = (broken for seed in range(1000) for broken in Schedule(world, seed).run())
    assert any(broken.startswith(guarantee) for broken in found)
