import json

import msgpack
import numpy as np
import pytest

from a2ing import Learner, encoders
from a2ing.kafka.clients import MAX_MESSAGE_BYTES
from a2ing.messages.inputs import InputReader
from a2ing.messages.vectors import MAX_VALUES
from a2ing.processing.intake import admit_features
from a2ing.processing.proposals import SAMPLE_BURST, SAMPLES_PER_SECOND, SELF_TAUGHT_PER_SECOND
from a2ing.processing.records import Outbox
from a2ing.settings import Settings
from a2ing.state import journal
from a2ing.state.shared import SharedState
from tests.support.bad_input import BAD_FEATURES, GOOD, nested, sparse
from tests.support.deployment import float32
from tests.support.digits import split_digits
from tests.support.workbench import FakeRecord, Workbench, packed

AS_JSON = [("Content-Type", b"application/json; charset=utf-8")]


def noise(count, seed=0):
    rows = np.random.default_rng(seed).normal(size=(count, 4))
    return [{"vector": row.tolist()} for row in rows]


@pytest.mark.parametrize("name", BAD_FEATURES)
def test_an_invalid_record_gets_one_dead_letter_and_its_neighbours_their_predictions(name):
    message, cause = BAD_FEATURES[name]
    bench = Workbench(label_budget=0)

    predictions = bench.features([{"id": 1, "vector": GOOD}, message, {"id": 2, "vector": GOOD}])

    assert [msgpack.unpackb(each)["id"] for each in predictions] == [1, 2]
    [letter] = bench.published("dead_letters")
    assert cause in letter["error"]
    assert letter["origin"] == {"topic": "in", "partition": 0, "offset": 1}
    original = FakeRecord(message).value()
    assert letter["value"] == (original[:990_000] if letter["truncated"] else original)
    assert all(isinstance(entry, journal.Sampled) for entry in bench.entries)


def test_every_form_of_one_vector_gets_the_same_prediction():
    bench = Workbench()
    bench.labels([{"vector": [0, 0, 0, n], "label": "ab"[n > 4]} for n in range(10)])
    forms = [[0, 0, 1, 8], float32([0, 0, 1, 8]), sparse([3, 2], [8, 1])]
    as_json = FakeRecord(b'{"vector": [0, 0, 1, 8], "more": 1}', None, AS_JSON)

    together = bench.features([*({"vector": form} for form in forms), as_json])
    alone = [bench.features([{"vector": form}])[0] for form in forms]

    verdicts = [msgpack.unpackb(each) for each in together + alone]
    assert {each["label"] for each in verdicts} == {"b"}
    assert np.ptp([each["confidence"] for each in verdicts]) < 1e-3


def test_an_empty_model_predicts_null_under_the_records_origin():
    [prediction] = map(msgpack.unpackb, Workbench().features([{"vector": GOOD}]))
    assert (prediction["id"], prediction["label"]) == ("in:0:0", None)


def test_only_tracing_headers_are_passed_on():
    headers = [("TraceParent", b"00-ab"), ("authorization", b"secret"), ("b3", None)]
    record = FakeRecord({"vector": GOOD}, b"key", headers)
    reader = InputReader(Settings(), encoders.load("vector", dimension=4))
    [(_, _, key, kept)] = admit_features([record], reader, Outbox(Settings())).rows
    assert (key, kept) == (b"key", [("TraceParent", b"00-ab"), ("b3", None)])


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (FakeRecord({"vector": GOOD}, b"k" * 70_000), "key and tracing headers"),
        (FakeRecord({"vector": GOOD}, None, [("baggage", b"")] * 9000), "key and tracing headers"),
        (FakeRecord(b"<vector/>", None, [("content-type", b"text/xml")]), "not valid JSON"),
        (FakeRecord(b'{"vector":[1,2,3,4],"meta":%s}' % (b"9" * 30), None, AS_JSON), "meta"),
        (FakeRecord(b"\0" * 2_000_000), "limit is 1048576"),
    ],
)
def test_a_record_whose_outputs_could_not_be_written_is_refused(record, cause):
    bench = Workbench()
    assert bench.features([record]) == []
    assert cause in bench.published("dead_letters")[0]["error"]


@pytest.mark.parametrize("format", ["json", "msgpack"])
def test_the_largest_valid_and_invalid_records_make_outputs_that_fit_a_message(format):
    bench = Workbench({"dimension": 2**24}, format=format, label_budget=1)
    values = (np.random.default_rng(0).normal(size=MAX_VALUES) * 1e-17).tolist()
    vector = sparse(list(range(2**24 - MAX_VALUES, 2**24)), values)
    largest = {"id": "\0" * 1024, "vector": vector, "meta": "x" * 65_000}
    as_msgpack = [("content-type", b"application/msgpack")]

    bench.features([FakeRecord(largest, None, as_msgpack)] * 8 + [b"\xff" * 1_048_576])

    sizes = [len(each.value) for each in bench.sent] + [
        len(journal.encode(e)) for e in bench.entries
    ]
    assert bench.published("label_requests", bytes)
    assert 900_000 < max(sizes) < MAX_MESSAGE_BYTES - 2000


def test_a_request_carries_what_a_person_needs():
    bench = Workbench(format="json", label_budget=1)
    message = {"id": "a", "vector": float32(GOOD), "meta": {"text": "hi", "deep": nested(15)}}

    [prediction] = bench.features([FakeRecord(message, None, [("content-type", b"x/msgpack")])])

    [request] = bench.published("label_requests", json.loads)
    assert request["request_id"] == json.loads(prediction)["request_id"]
    assert (request["id"], request["vector"], request["meta"]) == ("a", GOOD, message["meta"])
    assert request["expires_at"] == bench.now + 24 * 3600


def test_a_budget_of_zero_asks_nothing():
    bench = Workbench(label_budget=0)
    bench.features(noise(1000))
    assert bench.published("label_requests") == []


def test_the_advance_is_paid_back():
    bench = Workbench()
    bench.features(noise(20))
    assert 2 < len(bench.published("label_requests")) <= 20
    bench.features(noise(980, seed=1))
    assert len(bench.published("label_requests")) <= 100


def test_the_advance_is_granted_once_per_model_not_once_per_start():
    first = Workbench(label_budget=0.001)
    first.features(noise(100))
    for restart in range(5):
        Workbench(label_budget=0.001, state=first.state).features(noise(100, restart + 1))
    assert 0 < first.state.ledger.requests.made <= 20


@pytest.mark.parametrize("failed", [False, True])
def test_saved_credit_survives_a_rebalance_but_not_a_commit_that_may_have_spent_it(failed):
    first = Workbench(owned=[1], partitions=2)
    first.features([{"vector": GOOD}] * 1000)
    first.features(noise(60))
    if failed:
        first.roll_back()

    second = Workbench(owned=[1], partitions=2, state=first.state)
    second.features(noise(60, seed=1))

    assert (len(second.published("label_requests")) > 0.1 * 60) != failed


def test_workers_that_see_none_of_each_others_requests_keep_the_ceiling_together():
    workers = [Workbench(owned=[n], partitions=8, max_pending=50, label_budget=1) for n in range(8)]
    for seed, worker in enumerate(workers * 3):
        worker.features(noise(400, seed), apply=False)
    assert 25 <= sum(len(worker.published("label_requests")) for worker in workers) <= 50


def test_familiar_records_leave_slots_for_a_new_class():
    X, y, *_ = split_digits()
    bench = Workbench({"dimension": 64}, max_pending=20, label_budget=1)
    bench.labels(
        [{"vector": float32(x), "label": label} for x, label in zip(X[:200], y, strict=False)]
    )
    bench.features([{"vector": float32(x)} for x in X[200:]])
    reasons = [request["reason"] for request in bench.published("label_requests")]
    assert 0 < sum(reason != "novel" for reason in reasons) <= 16


def test_self_labelled_updates_are_capped_and_shed_under_lag():
    X, y, *_ = split_digits()
    bench = Workbench({"dimension": 64, "method": "a2ing-paper"}, label_budget=0)
    bench.labels(
        [{"vector": float32(x), "label": label} for x, label in zip(X[:800], y, strict=False)]
    )
    records = [{"vector": float32(x)} for x in X[800:]]

    def proposed():
        return sum(len(e.labels) for e in bench.entries if isinstance(e, journal.SelfTaught))

    bench.features(records, lagging=True)
    assert proposed() == 0
    for _ in range(20):
        bench.features(records, apply=False)
        bench.now += 0.05
    assert 0 < proposed() <= SELF_TAUGHT_PER_SECOND + 100


def test_a_header_name_that_the_client_cannot_decode_is_refused():
    class FromAnotherLanguage(FakeRecord):
        def headers(self):
            raise SystemError("<method 'headers'> returned a result with an exception set")

    bench = Workbench()
    assert bench.features([FromAnotherLanguage({"vector": GOOD})]) == []
    assert "not UTF-8" in bench.published("dead_letters")[0]["error"]


def test_samples_are_capped_over_all_workers_and_shed_under_lag():
    workers = [
        Workbench({"dimension": 16}, owned=[n], partitions=8, label_budget=0) for n in range(8)
    ]
    rng = np.random.default_rng(0)

    def stream(worker, lagging=False):
        rows = rng.normal(size=(500, 16)) + 100 * rng.normal(size=(500, 1))
        worker.features([{"vector": float32(row)} for row in rows], apply=False, lagging=lagging)

    def sampled(worker):
        return sum(len(e.vectors) for e in worker.entries if isinstance(e, journal.Sampled))

    stream(workers[0], lagging=True)
    assert sampled(workers[0]) == 0
    for _ in range(10):
        for worker in workers:
            stream(worker)
            worker.now += 0.1
    assert 0 < sum(map(sampled, workers)) <= SAMPLE_BURST + SAMPLES_PER_SECOND


def test_a_prediction_says_whether_it_is_sure_or_junk_and_names_its_model_and_record():
    bench, rng = Workbench(label_budget=0), np.random.default_rng(0)
    for given, centre in (({"label": "a"}, 0), ({"label": "b"}, 20), ({"junk": True}, -20)):
        rows = centre + rng.normal(size=(150, 4))
        bench.labels([given | {"vector": float32(row)} for row in rows])
    version = bench.state.model.version

    plain, junk = bench.predictions([{"vector": [20] * 4}, {"vector": [-20] * 4}])

    assert (plain["label"], plain["sure"], plain["junk"]) == ("b", True, False)
    assert (junk["sure"], junk["junk"], junk["novel"]) == (False, True, False)
    assert junk["label"] in ("a", "b")
    assert plain["model_version"] == junk["model_version"] == version
    assert plain["ref"] != junk["ref"]


def test_a_worker_that_loads_a_checkpoint_knows_a_suspected_class_by_the_same_id():
    first, rng = Workbench({"dimension": 8}), np.random.default_rng(0)

    def blob(axis, count):
        rows = 20 * np.eye(8)[axis] + rng.normal(size=(count, 8))
        return [{"vector": float32(row)} for row in rows]

    for axis in range(3):
        first.labels([each | {"label": axis} for each in blob(axis, 40)])
    for _ in range(6):
        first.features(blob(0, 50) + blob(1, 50) + blob(2, 50) + blob(3, 50))
        first.labels()
    second = Workbench(state=SharedState.load(packed(first.state), Learner.from_model_state))
    unseen = blob(3, 50)

    verdicts = [
        [
            (each["novel"], each["cluster"], each["model_version"])
            for each in worker.predictions(unseen)
        ]
        for worker in (first, second)
    ]
    second.labels()

    announced = {each["cluster"] for each in first.published("events")} - {None}
    assert verdicts[0] == verdicts[1]
    assert announced & {cluster for _, cluster, _ in verdicts[1]}
    assert second.published("events") == []


def test_a_new_class_that_comes_in_one_burst_and_never_again_is_announced():
    bench, rng = Workbench({"dimension": 8}), np.random.default_rng(0)
    rows = [
        {"id": axis, "vector": float32(row), "meta": f"kind {axis}"}
        for axis in range(4)
        for row in 20 * np.eye(8)[axis] + rng.normal(size=(200, 8))
    ]
    bench.labels([each | {"label": each["id"]} for each in rows[:600:5]])

    bench.features(rows)
    for _ in range(3):
        bench.now += 60
        bench.labels()

    events = [each for each in bench.published("events") if each["type"] == "class_suspected"]
    examples = {(each["id"], each["meta"]) for event in events for each in event["examples"]}
    assert (3, "kind 3") in examples
