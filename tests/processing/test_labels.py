import numpy as np
import pytest

from a2ing import JUNK, Learner
from a2ing.state import journal, keys
from a2ing.state.label_index import LabelIndex
from a2ing.state.ledger import Ledger
from a2ing.state.shared import SharedState
from tests.support.bad_input import BAD_LABELS, GOOD, sparse
from tests.support.deployment import float32
from tests.support.workbench import Workbench, packed


def stored(bench):
    """The labels in force, on which the store, the ledger and the model must agree."""
    in_force = bench.store.in_force()
    assert in_force == bench.state.learner.labels()
    assert len(in_force) == len(bench.state.ledger.labels)
    assert all(bench.state.ledger.labels.get(key) == in_force[key] for key in in_force)
    return sorted(in_force.values())


def errors(bench):
    return [letter["error"] for letter in bench.published("dead_letters")]


def ask_about(bench, vector):
    bench.features([{"id": "r", "vector": vector}])
    return bench.published("label_requests")[-1]["request_id"]


@pytest.mark.parametrize("name", BAD_LABELS)
def test_an_invalid_label_gets_one_dead_letter_and_changes_nothing(name):
    message, cause = BAD_LABELS[name]
    bench = Workbench()

    bench.labels([message])

    [letter] = bench.published("dead_letters")
    assert cause in letter["error"]
    assert bench.state.model.version == 0
    assert bench.state.ledger.outcome(0, 0) == (False, letter["error"][:200])
    assert stored(bench) == []


def test_spellings_of_one_name_are_one_class():
    bench = Workbench()
    names = [7, "7", " 7\n", "caf\u00e9", "cafe\u0301 "]
    bench.labels([{"vector": [n, 0, 0, 0], "label": name} for n, name in enumerate(names)])
    assert bench.state.learner.classes == {"7": 3, "caf\u00e9": 2}


def test_a_class_beyond_the_limit_is_refused_and_known_ones_still_learn():
    bench = Workbench({"max_classes": 2})
    bench.labels([{"vector": [n, 0, 0, 0], "label": name} for n, name in enumerate("abca")])
    assert bench.state.learner.classes == {"a": 2, "b": 1}
    assert "too many classes" in bench.published("dead_letters")[0]["error"]


def test_two_label_owners_that_overshoot_the_class_limit_do_not_stop_the_journal():
    mine, other = Workbench({"max_classes": 2}), Workbench({"max_classes": 2})
    mine.labels([{"vector": [n, 0, 0, 0], "label": name} for n, name in enumerate("ab")])
    other.labels([{"vector": [n, 1, 0, 0], "label": name} for n, name in enumerate("ac")])
    mine.state.apply(other.entries[0], 5)
    assert mine.state.learner.classes == {"a": 2, "b": 1}


def test_the_same_id_and_vector_corrects_but_a_reused_id_adds():
    bench = Workbench()
    bench.labels([{"id": 1, "vector": GOOD, "label": "wrong"}])
    bench.labels([{"id": "1", "vector": sparse([3, 2, 1, 0], GOOD[::-1]), "label": "right"}])
    bench.labels([{"id": 1, "vector": [9, 9, 9, 9], "label": "other"}])
    assert bench.state.learner.classes == {"right": 1, "other": 1}
    assert stored(bench) == ["other", "right"]


def test_an_example_taught_to_a_library_model_can_be_corrected_by_its_vector():
    learner = Learner()
    learner.teach([GOOD], ["wrong"])
    bench = Workbench(state=SharedState(learner, Ledger()))
    bench.state.ledger.labels = LabelIndex(learner.labels())
    bench.labels([{"vector": GOOD, "label": "right"}])
    assert learner.classes == {"right": 1}


def test_an_answer_closes_its_request_and_a_later_one_corrects_it():
    bench = Workbench(label_budget=1)
    request_id = ask_about(bench, GOOD)
    for label in ("wrong", "right", "right"):
        bench.labels([{"request_id": request_id, "label": label}])
    assert bench.state.ledger.requests.open == {}
    assert bench.state.learner.classes == {"right": 1}
    assert stored(bench) == ["right"]


def test_a_retracted_vector_leaves_the_state_and_the_archive():
    bench = Workbench(label_budget=1)
    secret = [3.14159, 2.71828, 1.41421, 1.73205]
    request_id = ask_about(bench, secret)
    bench.labels([{"request_id": request_id, "label": "a"}, {"vector": GOOD, "label": "b"}])
    assert float32(secret) in b"".join(packed(bench.state))

    bench.labels([{"request_id": request_id, "label": None}])

    assert float32(secret) not in b"".join(packed(bench.state))
    assert bench.state.learner.predict([secret]).tolist() == ["b"]
    assert stored(bench) == ["b"]


def test_changes_within_one_batch_keep_their_order():
    bench = Workbench()
    first, second = {"vector": GOOD}, {"vector": [0, 0, 0, 1]}
    bench.labels(
        [
            first | {"label": "a"},
            first | {"label": None},
            second | {"label": "b"},
            {"rename": "b", "to": "c"},
            first | {"label": "b"},
        ]
    )
    assert bench.state.learner.classes == {"b": 1, "c": 1}
    assert stored(bench) == ["b", "c"]


def test_a_request_id_is_known_only_to_its_own_deployment_and_unaltered():
    request_id = keys.request_id("mine", 1234, 2**63 - 1)
    assert keys.key_of_request(request_id) == 2**63 - 1
    assert keys.asked_at_ms("mine", request_id) == 1234
    assert keys.asked_at_ms("theirs", request_id) is None
    assert keys.asked_at_ms("mine", "1" + request_id[1:]) is None


def test_a_restored_state_goes_on_exactly_as_the_one_that_never_stopped():
    bench, rng = Workbench(label_budget=0.5), np.random.default_rng(0)
    for round in range(8):
        if round == 4:
            restored = SharedState.load(packed(bench.state), Learner.from_model_state)
        rows = rng.normal(size=(100, 4)) + 6 * rng.integers(round + 1, size=(100, 1))
        bench.features([{"id": int(row.mean() / 6 + 0.5), "vector": row.tolist()} for row in rows])
        asked = list(bench.state.ledger.requests.open.values())[::2]
        bench.labels([{"request_id": ask.request_id, "label": ask.id} for ask in asked])

    for entry in bench.entries[restored.ledger.position :]:
        restored.apply(entry, restored.ledger.position)

    assert len(restored.learner.classes) > 4
    assert packed(restored) == packed(bench.state)


def test_an_example_sent_ten_times_and_retracted_leaves_no_label():
    bench = Workbench()
    for _ in range(10):
        bench.labels([{"vector": GOOD, "label": "a"}])
    assert len(next(iter(bench.store.labels.values())).versions) == 1
    bench.labels([{"vector": GOOD, "label": None}])
    assert stored(bench) == []
    assert bench.state.model.labels == 0


def test_a_label_keeps_its_record_who_gave_it_when_and_what_it_replaced():
    bench = Workbench(label_budget=1)
    bench.features([{"id": 7, "vector": GOOD, "meta": {"text": "Where is my card?"}}])
    [request] = bench.published("label_requests")
    bench.labels([{"request_id": request["request_id"], "label": "fee", "by": "ana"}])
    bench.now += 60
    bench.labels([{"request_id": request["request_id"], "label": "card", "by": "bo"}])

    [label] = bench.store.search(text="MY CARD")

    assert (label.id, label.meta) == (7, {"text": "Where is my card?"})
    assert (label.label, label.by, label.at, label.replaced) == ("card", "bo", bench.now, "fee")
    assert list(bench.store.search(by="ana")) == list(bench.store.search(text="text")) == []


def test_without_keep_meta_only_what_the_encoder_reads_is_kept():
    model = {"encoder": "fields", "fields": "size,net.kind:category"}
    bench = Workbench(model, keep_meta=False, label_budget=1)
    record = {"size": 3, "net": {"kind": "tcp", "user": "private"}, "meta": "private"}
    bench.labels([record | {"label": "a"}])
    bench.features([record | {"size": 4000}])

    [label] = bench.store.labels.values()
    assert (label.record, label.meta) == ({"size": 3, "net.kind": "tcp"}, None)
    assert bench.state.ledger.requests.open
    assert not any(b"private" in journal.encode(entry) for entry in bench.entries)


def test_fields_in_another_order_or_under_numbers_are_the_same_record():
    bench = Workbench({"encoder": "fields", "fields": "size"})
    bench.labels([{"size": 3, "more": {1: 2, "a": 3}, "label": "wrong"}])
    bench.labels([{"label": "right", "more": {"a": 3, 1: 2}, "size": 3}])
    assert stored(bench) == ["right"]


def test_a_ref_labels_any_record_and_is_one_label_with_the_records_request():
    bench = Workbench({"encoder": "words"}, label_budget=1, max_pending=1)
    asked, other = sorted(
        bench.predictions([{"id": 1, "text": "lost card"}, {"id": 2, "text": "pay a fee"}]),
        key=lambda prediction: not prediction["request_id"],
    )
    assert other["request_id"] is None

    bench.labels([{"ref": other["ref"], "label": "x"}, {"ref": asked["ref"], "label": "wrong"}])
    assert bench.state.ledger.requests.open == {}
    bench.labels([{"request_id": asked["request_id"], "label": "y"}])

    assert stored(bench) == ["x", "y"]
    assert {each.record for each in bench.store.labels.values()} == {"lost card", "pay a fee"}


def test_a_label_can_be_corrected_after_its_record_has_left_the_topics():
    bench = Workbench(label_budget=0)
    kept, lost = bench.predictions([{"vector": GOOD}, {"vector": [0, 0, 0, 1]}])
    bench.labels([{"ref": kept["ref"], "label": "a"}])
    bench.topics.feature_records.clear()

    bench.labels([{"ref": each["ref"], "label": "b"} for each in (kept, lost)])

    assert stored(bench) == ["b"]
    assert ["no longer has" in error for error in errors(bench)] == [True]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"ref": "nope", "label": "a"}, "copy it from a prediction"),
        ({"ref": keys.Refs("a2ing", "old").prefix(0) + "0", "label": "a"}, "was deleted since"),
        ({"key": "5", "label": "a"}, "no label has the key"),
        ({"key": "9" * 19, "label": "a"}, "is not a key"),
        ({"vector": GOOD, "label": "a", "junk": True}, "both"),
        ({"vector": GOOD, "label": "b", "was": "c"}, "is 'a' by now"),
        ({"vector": GOOD, "label": None, "was": None}, "is 'a' by now"),
        ({"rename": "a", "to": "z", "merge": False}, "would merge"),
        ({"rename": "a", "to": "y", "merge": True}, "no such class"),
    ],
)
def test_a_stale_or_mistaken_change_is_refused(message, cause):
    bench = Workbench()
    bench.labels([{"vector": GOOD, "label": "a"}, {"vector": [0, 0, 0, 0], "label": "z"}])
    assert bench.state.ledger.outcome(0, 2) is None

    bench.labels([message])

    assert cause in errors(bench)[0]
    assert stored(bench) == ["a", "z"]
    assert [bench.state.ledger.outcome(0, n).applied for n in range(3)] == [True, True, False]


def test_junk_is_a_label_but_no_class():
    bench = Workbench({"max_classes": 1})
    bench.labels([{"vector": GOOD, "label": "a"}, {"vector": [0, 0, 0, 0], "junk": True}])
    bench.labels()
    assert stored(bench) == sorted([JUNK, "a"])
    assert bench.state.learner.classes == {"a": 1}
    assert [event["label"] for event in bench.published("events")] == ["a"]


@pytest.mark.parametrize("expired", [False, True])
def test_a_skipped_record_is_not_asked_about_again(expired):
    bench = Workbench(label_budget=1, request_ttl_seconds=60)
    request_id = ask_about(bench, GOOD)
    bench.now += 100 * expired
    bench.labels()

    bench.labels([{"request_id": request_id, "label": None}])
    for _ in range(15):
        bench.features([{"vector": GOOD}])
        bench.now += 100
        bench.labels()

    assert len(bench.published("label_requests")) == 1


def test_an_undone_answer_is_no_skip():
    bench = Workbench(label_budget=1)
    request_id = ask_about(bench, GOOD)
    bench.labels([{"request_id": request_id, "label": "a"}])
    bench.labels([{"request_id": request_id, "label": None, "reopen": True}] * 2)
    assert ask_about(bench, GOOD) != request_id


def test_labels_on_their_way_while_the_encoder_changes_are_encoded_again():
    before, after = Workbench(), Workbench({"encoder": "words"})
    before.labels(
        [
            {"vector": GOOD, "meta": {"text": "lost card"}, "label": "card"},
            {"vector": [0, 0, 0, 0], "meta": "pay a fee", "label": "fee"},
            {"vector": [0, 0, 0, 1], "label": "unreadable"},
        ]
    )
    before.features([{"vector": [n, 9, 9, 9]} for n in range(50)])

    for offset, entry in enumerate(before.entries):
        after.state.apply(entry, offset)

    assert after.state.learner.predict(["pay a fee", "lost card"]).tolist() == ["fee", "card"]
