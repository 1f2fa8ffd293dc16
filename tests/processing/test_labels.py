import numpy as np
import pytest

from a2ing import Learner
from a2ing.state import request_ids
from a2ing.state.archive import Archive
from a2ing.state.shared import SharedState
from tests.support.bad_input import BAD_LABELS, GOOD, sparse
from tests.support.deployment import float32
from tests.support.workbench import Workbench


def archived(bench):
    archive = Archive()
    topic = bench.settings.topics.answers
    archive.replay((each.key, each.value) for each in bench.sent if each.topic == topic)
    return sorted(answer.label for answer in archive.answers.values())


def ask_about(bench, vector):
    bench.features([{"id": "r", "vector": vector}])
    return bench.published("label_requests")[-1]["request_id"]


@pytest.mark.parametrize("name", BAD_LABELS)
def test_an_invalid_label_gets_one_dead_letter_and_changes_nothing(name):
    message, cause = BAD_LABELS[name]
    bench = Workbench()
    before = bench.state.pack()

    bench.labels([message])

    [letter] = bench.published("dead_letters")
    assert cause in letter["error"]
    assert bench.state.pack() == before
    assert archived(bench) == []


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
    assert archived(bench) == ["other", "right"]


def test_an_example_taught_to_a_library_model_can_be_corrected_by_its_vector():
    learner = Learner()
    learner.teach([GOOD], ["wrong"])
    bench = Workbench(state=SharedState(learner, Workbench().state.ledger))
    bench.labels([{"vector": GOOD, "label": "right"}])
    assert learner.classes == {"right": 1}


def test_an_answer_closes_its_request_and_a_later_one_corrects_it():
    bench = Workbench(label_budget=1)
    request_id = ask_about(bench, GOOD)
    for label in ("wrong", "right", "right"):
        bench.labels([{"request_id": request_id, "label": label}])
    assert bench.state.ledger.pending == {}
    assert bench.state.learner.classes == {"right": 1}
    assert archived(bench) == ["right"]


def test_a_retracted_vector_leaves_the_state_and_the_archive():
    bench = Workbench(label_budget=1)
    secret = [3.14159, 2.71828, 1.41421, 1.73205]
    request_id = ask_about(bench, secret)
    bench.labels([{"request_id": request_id, "label": "a"}, {"vector": GOOD, "label": "b"}])
    assert float32(secret) in bench.state.pack()

    bench.labels([{"request_id": request_id, "label": None}])

    assert float32(secret) not in bench.state.pack()
    assert bench.state.learner.predict([secret]).tolist() == ["b"]
    assert archived(bench) == ["b"]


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
    assert archived(bench) == ["b", "c"]


def test_a_request_id_is_known_only_to_its_own_deployment_and_unaltered():
    request_id = request_ids.new("mine", 1234)
    assert request_ids.asked_at_ms("mine", request_id) == 1234
    assert request_ids.asked_at_ms("theirs", request_id) is None
    assert request_ids.asked_at_ms("mine", "1" + request_id[1:]) is None


def test_a_restored_state_goes_on_exactly_as_the_one_that_never_stopped():
    bench, rng = Workbench(label_budget=0.5), np.random.default_rng(0)
    for round in range(8):
        if round == 4:
            restored = SharedState.unpack(bench.state.pack(), Learner.from_model_state)
        rows = rng.normal(size=(100, 4)) + 6 * rng.integers(round + 1, size=(100, 1))
        bench.features([{"id": int(row.mean() / 6 + 0.5), "vector": row.tolist()} for row in rows])
        asked = list(bench.state.ledger.pending.values())[::2]
        bench.labels([{"request_id": ask.request_id, "label": ask.id} for ask in asked])

    for entry in bench.entries[restored.ledger.position :]:
        restored.apply(entry, restored.ledger.position)

    assert len(restored.learner.classes) > 4
    assert restored.pack() == bench.state.pack()
