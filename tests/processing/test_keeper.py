import numpy as np

from a2ing.state import journal
from tests.support.workbench import Workbench


def ask(bench, count, seed=0):
    """Stream `count` records, and return the requests that they caused."""
    before = len(bench.published("label_requests"))
    rows = np.random.default_rng(seed).normal(size=(count, 4))
    bench.features([{"vector": row.tolist()} for row in rows])
    return bench.published("label_requests")[before:]


def answer(bench, requests):
    labels = [{"request_id": r["request_id"], "label": int(r["vector"][0] > 0)} for r in requests]
    bench.labels(labels)


def wait(bench, seconds):
    bench.now += seconds
    bench.labels()


def test_an_expired_request_frees_its_slot_and_can_still_be_answered():
    bench = Workbench(request_ttl_seconds=60)
    requests = ask(bench, 100)
    wait(bench, 59)
    assert len(bench.state.ledger.requests.open) == len(requests) > 0
    wait(bench, 2)
    assert bench.state.ledger.requests.open == {}
    answer(bench, requests)
    assert len(bench.state.ledger.labels) == len(requests)


def test_a_slow_person_who_answers_in_order_loses_no_request():
    bench = Workbench(max_pending=20, label_budget=1)
    requests = ask(bench, 500)
    for done, request in enumerate(requests, 1):
        answer(bench, [request])
        wait(bench, 30)
        assert len(bench.state.ledger.requests.open) == len(requests) - done


def test_asking_goes_on_when_most_requests_are_ignored():
    bench, rng = Workbench(max_pending=50, label_budget=0.5), np.random.default_rng(0)
    asked = []
    for round in range(40):
        requests = ask(bench, 200, round)
        answer(bench, [request for request in requests if rng.random() < 0.3])
        wait(bench, 3)
        asked.append(len(requests))
        assert len(bench.state.ledger.requests.open) <= 50
    assert sum(asked[-10:]) >= 30


def test_without_answers_requests_keep_their_slots():
    bench = Workbench(max_pending=20, label_budget=1)
    for round in range(5):
        ask(bench, 200, round)
        wait(bench, 600)
    assert 0 < len(bench.state.ledger.requests.open) <= 20
    assert not any(isinstance(entry, journal.Released) for entry in bench.entries)


def test_a_learned_class_is_announced_once_with_its_examples():
    bench = Workbench()
    for id in "xy":
        bench.labels([{"id": id, "vector": [1, 2, 3, ord(id)], "label": "new"}])
        wait(bench, 1)
    [event] = bench.published("events")
    assert (event["type"], event["label"]) == ("class_learned", "new")
    assert [example["id"] for example in event["examples"]] == ["x"]
