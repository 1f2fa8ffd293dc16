from a2ing.console import claims
from a2ing.console.claims import Claims

LONG_QUEUE = [[str(number)] for number in range(50)]


def test_in_a_long_queue_each_person_gets_a_run_of_their_own():
    desk = Claims()
    assert desk.renew("one", {"0"}, LONG_QUEUE) == set()
    assert desk.renew("two", {"6"}, LONG_QUEUE) == set("012345")
    assert desk.renew("one", {"1"}, LONG_QUEUE[1:]) == {"6", "7", "8", "9", "10", "11"}


def test_in_a_short_queue_only_what_is_shown_is_reserved_and_the_first_to_look_keeps_it():
    desk = Claims()
    desk.renew("one", {"0"}, LONG_QUEUE[:3])
    assert desk.renew("two", {"0"}, LONG_QUEUE[:3]) == {"0"}
    assert desk.renew("one", {"0"}, LONG_QUEUE[:3]) == set()


def test_a_claim_that_is_not_renewed_lapses(monkeypatch):
    monkeypatch.setattr(claims, "CLAIM_SECONDS", 0)
    desk = Claims()
    desk.renew("one", {"0"}, LONG_QUEUE)
    assert desk.renew("two", set(), LONG_QUEUE) == set()
