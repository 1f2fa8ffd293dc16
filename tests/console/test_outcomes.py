from a2ing.console import outcomes as module
from a2ing.console.outcomes import Outcomes, Stamp
from a2ing.messages.schemas import Label
from a2ing.state.ledger import Outcome

APPLIED, REFUSED = Outcome(True, None), Outcome(False, "too late")


def decided(*results):
    return lambda partition, offset: dict(enumerate(results)).get(offset)


def test_a_repeat_that_the_service_refuses_does_not_turn_an_applied_change_refused():
    outcomes, stamp = Outcomes(), Stamp.find([Stamp("a", 0, 1).header])
    assert [outcomes.note(stamp, Label("cat"), 0, offset) for offset in (0, 1)] == [True, False]
    assert outcomes.settle(decided(APPLIED, REFUSED)) == []
    assert outcomes.of("a") == {"state": "applied"}


def test_a_change_of_many_messages_waits_for_all_and_counts_those_that_failed(monkeypatch):
    outcomes = Outcomes()
    for part in range(3):
        outcomes.note(Stamp("a", part, 4), Label("cat"), 0, part)
    outcomes.settle(decided(APPLIED, REFUSED, APPLIED))
    assert outcomes.of("a") == {"state": "waiting"}
    monkeypatch.setattr(module, "DELIVERY_SECONDS", 0)
    assert outcomes.of("a") == {"state": "refused", "error": "2 of 4 steps were applied; too late"}


def test_waiting_changes_show_in_the_class_names():
    outcomes = Outcomes()
    outcomes.note(Stamp("a", 0, 1), Label(rename="cat", to="lion"), 0, 0)
    outcomes.note(Stamp("b", 0, 1), Label("owl"), 0, 1)
    assert list(outcomes.classes_after_waiting(["cat", "dog"])) == ["dog", "lion", "owl"]
