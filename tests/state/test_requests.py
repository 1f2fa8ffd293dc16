import numpy as np
import pytest

from tests.support.deployment import float32
from tests.support.workbench import Workbench

DAY, HOUR = 24 * 3600, 3600
MIDNIGHT = 19_000.0 * DAY


def blob(centre, count, rng, spread=1):
    return [{"vector": float32(row)} for row in centre + spread * rng.normal(size=(count, 8))]


def asked_at(*benches):
    requests = [each for bench in benches for each in bench.published("label_requests")]
    return np.array([each["expires_at"] - DAY for each in requests])


@pytest.mark.parametrize("per_day", [0, 1, 5, 240])
def test_workers_keep_the_days_ceiling_together_and_spread_it_over_the_day(per_day):
    settings = {"labels_per_day": per_day, "label_budget": 1, "partitions": 3}
    workers = [Workbench({"dimension": 8}, owned, **settings) for owned in ([0, 1], [2])]
    rng = np.random.default_rng(0)
    for now in np.arange(MIDNIGHT, MIDNIGHT + DAY, HOUR / 2).tolist():
        for worker in workers:
            worker.now = now
            worker.features(blob(100 * rng.normal(size=8), 20, rng, spread=50), apply=False)

    times = asked_at(*workers)
    assert 0.9 * per_day <= len(times) <= per_day
    assert np.bincount(((times - MIDNIGHT) // HOUR).astype(int), minlength=1).max() <= max(
        1, 2 * per_day / 24
    )


def test_a_days_few_requests_are_not_all_taken_by_the_first_candidates():
    bench, rng = Workbench({"dimension": 8}, labels_per_day=240), np.random.default_rng(0)
    for label in (0, 1):
        bench.labels([each | {"label": label} for each in blob(label, 40, rng)])
    for now in np.arange(MIDNIGHT, MIDNIGHT + 6 * HOUR, 360).tolist():
        bench.now = now
        bench.features(blob(0, 100, rng) + blob(1, 100, rng), lagging=True)
    reasons = [each["reason"] for each in bench.published("label_requests")]
    assert len(reasons) > 40
    assert reasons.count("random") < len(reasons) / 5 < reasons.count("uncertain")


def test_a_restart_does_not_renew_the_days_requests():
    settings, rng = {"labels_per_day": 240, "label_budget": 1}, np.random.default_rng(0)
    state = Workbench({"dimension": 8}, **settings).state
    for _ in range(5):
        bench = Workbench(state=state, **settings)
        bench.now = MIDNIGHT + 12 * HOUR
        bench.features(blob(100 * rng.normal(size=8), 200, rng, spread=50))
    assert state.ledger.requests.made == 10


def test_when_nobody_answers_each_new_class_still_gets_a_request():
    bench, rng = Workbench({"dimension": 8}, max_pending=20), np.random.default_rng(0)
    known = 3 * rng.normal(size=(4, 8))
    for label, centre in enumerate(known):
        bench.labels([each | {"label": label} for each in blob(centre, 30, rng, spread=2)])

    def usual(count):
        return [each for centre in known for each in blob(centre, count // 4, rng, spread=2)]

    for _ in range(10):
        bench.features(usual(400))
    for number in range(8):
        centre, before = 60 * np.eye(8)[number], len(bench.published("label_requests"))
        for _ in range(5):
            bench.now += 1
            bench.features(usual(160) + [e | {"id": "new"} for e in blob(centre, 40, rng)])
            assert len(bench.state.ledger.requests.open) <= 20
        assert "new" in [each["id"] for each in bench.published("label_requests")[before:]]
    assert len(bench.published("label_requests")) > 20


def test_shares_that_shrink_with_a_new_partition_keep_the_ceiling_and_starve_nobody():
    settings, rng = {"max_pending": 4, "label_budget": 1}, np.random.default_rng(0)
    before = Workbench({"dimension": 8}, owned=[1], partitions=2, **settings)
    before.features(blob(0, 100, rng, spread=50))
    first = Workbench(state=before.state, owned=[0], partitions=3, **settings)
    first.features(blob(500, 6, rng, spread=50))
    requests = before.state.ledger.requests
    assert requests.in_slot == {1: 2, 0: 1}
    third = Workbench(state=before.state, owned=[2], partitions=3, **settings)

    assert first.quota.room(first.now).slots + third.quota.room(third.now).slots <= 1

    first.labels()
    assert requests.in_slot == {1: 1, 0: 1}
    assert first.quota.room(first.now).slots == third.quota.room(third.now).slots == 1


def test_outbidding_is_bounded_even_if_every_request_is_worth_more():
    bench = Workbench({"dimension": 8}, max_pending=5, label_budget=1)
    bench.features(blob(0, 200, np.random.default_rng(0), spread=50))
    assert len(bench.state.ledger.requests.open) == 5
    outbids = 0
    for tick in range(6000):
        if bench.quota.room(bench.now + tick / 100).outbid is not None:
            least = bench.quota.outbid(bench.now + tick / 100)
            bench.quota.note_applied([least], [least.request_id])
            outbids += 1
    assert 100 <= outbids <= 100 + 0.2 * 60
