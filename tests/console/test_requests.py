from a2ing.console import requests as module
from a2ing.console.requests import QueuedRequest, Requests


def request(request_id, reason="uncertain", cluster=None, meta=b"null"):
    return QueuedRequest(request_id, 1, reason, [], cluster, 0, 0, meta, b"")


def test_clusters_lead_then_novel_records_and_lapsed_requests_come_last():
    requests = Requests()
    for each in [
        request("big-1", "novel", 7),
        request("old"),
        request("novel", "novel"),
        request("big-2", "uncertain", 7),
        request("small", "novel", 8),
        request("new"),
        request("lapsed", "novel"),
    ]:
        requests.note_request(each)
    groups = requests.grouped(lambda each: each.request_id == "lapsed")
    assert [[each.request_id for each in group] for group in groups] == [
        ["big-2", "big-1"],
        ["small"],
        ["novel"],
        ["new"],
        ["old"],
        ["lapsed"],
    ]


def test_an_answer_read_before_its_request_still_closes_it():
    requests = Requests()
    requests.note_answer("a", "cat")
    requests.note_request(request("a"))
    assert not requests.open
    requests.reopen("a")
    assert list(requests.open) == ["a"]


def test_an_old_request_outlasts_any_number_of_answered_ones():
    requests = Requests()
    requests.note_request(request("waiting"))
    for number in range(2 * module.MAX_REQUESTS):
        requests.note_request(request(str(number)))
        requests.note_answer(str(number), "cat")
    assert list(requests.open) == ["waiting"]
    assert len(requests.closed) == module.MAX_REQUESTS


def test_the_oldest_open_requests_give_way_to_the_limits_on_count_and_size():
    many, large = Requests(), Requests()
    meta = b"1" * 2**16
    for number in range(module.MAX_REQUESTS + 5):
        many.note_request(request(str(number)))
        large.note_request(request(str(number), meta=meta))
    assert (next(iter(many.open)), many.dropped) == ("5", 5)
    assert len(large.open) == module.MAX_BYTES // len(meta)
