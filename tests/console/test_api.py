import json
import socket
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from a2ing import JUNK
from tests.support.console import TOKEN, Bench, fetch, near
from tests.support.deployment import A2ING, wait_for


def ids(rows):
    return [row["request_id"] for row in rows]


def answer(label, request_id):
    change = {"kind": "answer", "id": "1", "request_id": request_id, "label": label}
    return {"by": "ada", "changes": [change | {"creates": True}]}


def test_a_request_of_the_service_is_answered_learned_and_undone(bench):
    console, X = bench.console(), np.random.default_rng(0).normal(size=(40, 4)).tolist()
    features = [{"id": row, "vector": x, "meta": f"text {row}"} for row, x in enumerate(X)]
    bench.deployment.send("features", features)
    bench.deployment.read("predictions", len(X))
    first, *_ = console.queue(len(bench.deployment.read("label-requests", 2)))
    assert first["parts"] == [{"kind": "main", "name": "", "value": f"text {first['id']}"}]
    assert first["candidates"] == []

    assert console.answer(first["request_id"], " cat ") == "applied"
    wait_for(lambda: console.classes() == {"cat": 1} and console.labels())
    [candidate] = console.queue()[0]["candidates"]
    [example] = candidate["examples"]
    assert (candidate["label"], example["by"], example["parts"]) == ("cat", "ada", first["parts"])

    assert console.change("reopen", request_id=first["request_id"], was="cat") == "applied"
    assert console.classes() == {}
    assert first["request_id"] in ids(console.queue())
    # The page may still have listed the class that the undo emptied.
    assert console.change("answer", request_id=first["request_id"], label="cat") == "applied"


def test_a_new_console_arrives_at_the_same_queue_and_the_same_outcomes(bench):
    expired = bench.ask(age=7200)
    answered, skipped, junk, undone, unskipped, elsewhere, untouched = (
        bench.ask() for _ in range(7)
    )
    bench.ask(age=31 * 86400)
    bench.deployment.send("label-requests", [b"\xc1", None, {"request_id": 7}])
    refused_by_the_service = {"request_id": untouched, "label": " "}
    bench.deployment.send("labels", [b"\xc1", refused_by_the_service])
    bench.deployment.send("labels", [json.dumps({"request_id": elsewhere, "label": 7}).encode()])
    console = bench.console()
    given = {answered: "cat", undone: "cat", skipped: None, unskipped: None, junk: JUNK}
    for request_id, label in given.items():
        assert console.answer(request_id, label, id=request_id) == "applied"
    assert console.change("reopen", request_id=undone, was="cat") == "applied"
    assert console.change("reopen", request_id=unskipped, was=None) == "applied"
    console.close()

    console = bench.console()
    rows = console.queue()
    assert ids(rows) == [unskipped, undone, untouched, expired]
    assert (rows[0]["lapsed"], rows[-1]["lapsed"]) == (False, True)
    assert console.answer(undone, "cat", id=undone) == "applied"  # a repeat, which writes nothing
    assert console.answer(expired, "late") == "applied"
    assert console.classes() == {"cat": 1, "7": 1, "late": 1}


def test_a_change_is_refused_if_what_the_person_saw_no_longer_holds(bench):
    bench.teach_three_classes()
    request_id, console = bench.ask(), bench.console()
    console.queue(1)
    with ThreadPoolExecutor(2) as people:
        outcomes = set(people.map(lambda name: console.answer(request_id, name, by=name), "ab"))
    [(_, winner)] = bench.answers(1)
    assert outcomes == {"applied", f"{winner} was first, and said “{winner}”"}

    key = wait_for(lambda: console.labels(by=winner))["record-1"]["key"]
    assert console.change("relabel", key=key, was=winner, label="refund") == "applied"
    assert "refund" in console.change("relabel", key=key, was=winner, label="transfer")
    assert "refund" in console.change("relabel", key=key, was=winner, label=None)
    assert "refund" in console.change("reopen", request_id=request_id, was=winner)
    assert console.queue() == []

    assert console.change("rename", old="transfer", to="refund") != "applied"
    assert console.change("rename", old="transfer", to="payment", merge=True) != "applied"
    assert console.change("rename", old="transfer", to="payment") == "applied"
    wait_for(lambda: console.labels(label="payment"))
    assert "no class" in console.change("relabel", key=key, was="refund", label="transfer")
    assert console.classes() == {"card lost": 6, "refund": 7, "payment": 6}


def test_an_answer_that_the_service_refuses_returns_to_the_queue(kafka, tmp_path):
    with Bench(kafka, tmp_path, dimension=4, max_classes=3) as bench:
        bench.teach_three_classes()
        request_id, console = bench.ask(), bench.console()
        console.queue(1)
        assert "too many classes" in console.answer(request_id, "a fourth")
        assert ids(console.queue(1)) == [request_id]


def test_a_long_queue_is_sent_in_part_and_meta_only_once(bench):
    requests = [bench.request("text") for _ in range(800)]
    bench.deployment.send("label-requests", requests)
    console, oldest = bench.console(), requests[0]["request_id"]
    head = console.queue(800)
    assert len(head) == 100
    again = console.queue(cached=ids(head), showing=[oldest])
    assert ids(row for row in again if "parts" in row) == [oldest]


def test_labels_are_found_by_class_person_time_and_text_and_a_span_is_reverted(bench):
    bench.teach_three_classes(each=20)
    console, since = bench.console(), time.time()
    request_id = bench.ask({"ticket": {"body": "My Money back"}}, vector=near("refund"))
    console.queue(1)
    assert console.answer(request_id, "transfer", by="bob") == "applied"
    assert console.change("rename", old="refund", to="card lost", merge=True, by="bob") == "applied"
    wait_for(lambda: console.call("labels", {"label": "card lost"})["total"] == 40)
    for search in ({"by": "bob"}, {"since": since}, {"text": "money", "label": "transfer"}):
        assert list(console.labels(**search)) == ["record-1"]
    assert not console.labels(until=since, text="money")
    pages = [console.labels(), console.labels(offset=50)]
    assert (len(pages[0]), len(pages[0] | pages[1])) == (50, 61)

    span = {"since": since, "by": "bob"}
    plan = console.call("revert-plan", span)
    assert (plan["total"], plan["retracted"]) == (21, 1)
    assert "look again" in console.change("revert", span=span, digest="of another plan")
    assert console.change("revert", span=span, digest=plan["digest"]) == "applied"
    assert console.classes() == {"card lost": 20, "refund": 20, "transfer": 20}


def test_it_carries_on_through_a_rebuild_and_a_recreated_labels_topic(bench):
    bench.teach_three_classes()
    first, second, console = bench.ask(), bench.ask(), bench.console()
    assert bench.deployment.run("rebuild").returncode == 0
    assert console.answer(first, "refund") == "applied"

    bench.stop_service()
    bench.deployment.recreate("labels")
    # The old topic's answers are gone with it, which shows that the console has read the new one.
    wait_for(lambda: fetch(console.url + "api/poll", {})[2].get("open") == 2)
    change_id, _ = console.wait_ready().submit("answer", request_id=second, label="transfer")
    assert console.outcome(change_id) == {"state": "waiting"}
    bench.start_service()
    wait_for(lambda: console.outcome(change_id) == {"state": "applied"})
    assert console.classes() == {"card lost": 6, "refund": 7, "transfer": 7}


def test_refused_calls_write_nothing(bench):
    request_id, url = bench.ask("private"), bench.console().url
    good = answer("cat", request_id)
    for status, body, headers in [
        (403, good, {"Host": "rebound.example"}),
        (403, good, {"Origin": "http://other.example"}),
        (403, good, {"Origin": "null"}),
        (403, good, {"Sec-Fetch-Site": "same-site"}),
        (415, good, {"Content-Type": "text/plain"}),
        (400, b"{", {}),
        (400, {"by": "ada", "changes": [{"kind": "answer", "id": "1"}]}, {}),
        (400, good | {"by": " "}, {}),
    ]:
        assert fetch(url + "api/changes", body, headers)[0] == status, (body, headers)
    for label in (" ", "x" * 257):
        assert fetch(url + "api/changes", answer(label, request_id))[2]["refused"]
    for path in ("", "api/session", "api/overview", "api/graph"):
        assert fetch(url + path, headers={"Host": "rebound.example"})[0] == 403
    for path in ("", "api/overview", "nowhere", "static/nothing.js"):
        assert "default-src 'none'" in fetch(url + path)[1]["Content-Security-Policy"]
    assert fetch(url + "static/../web.py")[0] == 403
    unnamed = bench.console(user_header="X-Forwarded-Email").url
    assert fetch(unnamed + "api/changes", good)[0] == 403
    assert bench.deployment.read("labels") == []


def test_the_command_waits_for_the_service_needs_its_token_and_ends_on_sigterm(deploy, tmp_path):
    deployment = deploy(format="json", labels_topic=f"labels-{uuid.uuid4().hex}")
    refused = deployment.run("console", "--host", "0.0.0.0")
    assert refused.returncode == 1
    assert "A2ING_CONSOLE_TOKEN" in refused.stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "cannot listen" in deployment.run("console", "--port", port).stderr

    (tmp_path / "token").write_text(TOKEN + "\n")
    console = deployment.spawn(
        [*A2ING, "console"], console_port=port, console_token_file=tmp_path / "token"
    )
    console.port, url = port, f"http://127.0.0.1:{port}/api/"
    wait_for(lambda: "Waiting for `a2ing serve`" in console.log)
    assert (console.get("/healthz")[0], console.get("/readyz")[0]) == (200, 503)
    deployment.start()
    console.wait_ready()
    deployment.send("features", [{"vector": [1, 2, 3, 4], "meta": {"text": "héllo"}}])

    signed = {"Authorization": f"Bearer {TOKEN}"}
    assert fetch(url + "poll", {})[0] == 401
    assert fetch(url + "overview", headers={"Authorization": f"Bearer {TOKEN}é"})[0] == 401
    [row] = wait_for(lambda: fetch(url + "poll", {}, signed)[2]["requests"])
    assert row["parts"][0]["value"] == "héllo"
    fetch(url + "changes", answer("cat", row["request_id"]), signed)
    [written] = deployment.read("labels", 1)
    assert written == {"request_id": row["request_id"], "label": "cat", "by": "ada", "was": None}
    assert console.stop() == 0
    assert TOKEN not in console.log
