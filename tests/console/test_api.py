import json
import socket
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from a2ing.console import model
from tests.support.console import CENTRES, TOKEN, fetch
from tests.support.deployment import A2ING, wait_for


def ids(rows):
    return [row["request_id"] for row in rows]


def answers(label, *request_ids):
    return {"request_ids": request_ids, "label": label}


def test_a_request_of_the_service_is_answered_and_learned(bench):
    console, X = bench.console(), np.random.default_rng(0).normal(size=(40, 4)).tolist()
    features = [{"id": row, "vector": x, "meta": f"text {row}"} for row, x in enumerate(X)]
    bench.deployment.send("features", features)
    bench.deployment.read("predictions", len(X))
    first, *_ = console.queue(len(bench.deployment.read("label-requests", 2)))
    assert first["parts"] == [{"kind": "text", "name": "", "value": f"text {first['id']}"}]
    assert first["candidates"] == []

    console.call("answer", answers(" cat ", first["request_id"]))
    wait_for(lambda: console.classes() == {"cat": 1})
    guess = [{"label": "cat", "probability": None}]
    assert all(row["candidates"] == guess for row in console.queue())

    console.call("undo", answers("cat", first["request_id"]))
    wait_for(lambda: console.classes() == {})
    assert first["request_id"] in ids(console.queue())


def test_a_new_console_arrives_at_the_same_queue(bench):
    answered, skipped, undone, unskipped, elsewhere, untouched = (bench.ask() for _ in range(6))
    expired = bench.ask(age=7200)
    bench.ask(age=31 * 86400)
    bench.deployment.send("label-requests", [b"\xc1", None, {"request_id": 7}])
    refused_by_the_service = {"request_id": untouched, "label": " "}
    bench.deployment.send("labels", [b"\xc1", refused_by_the_service])
    as_json = json.dumps({"request_id": elsewhere, "label": 7}).encode()
    bench.deployment.send("labels", [as_json], headers={"content-type": "application/json"})
    console = bench.console()
    console.call("answer", answers("cat", answered, undone))
    console.call("answer", answers(None, skipped, unskipped))
    console.call("undo", answers("cat", undone))
    console.call("undo", answers(None, unskipped))
    console.close()

    console = bench.console()
    rows = console.queue()
    assert ids(rows) == [unskipped, undone, untouched, expired]
    assert rows[-1]["lapsed"]
    console.call("answer", answers("late", expired))
    wait_for(lambda: console.classes() == {"cat": 1, "7": 1, "late": 1})


def test_of_two_answers_at_once_one_is_written_and_the_other_is_told(bench):
    request_id, console = bench.ask(), bench.console()
    with ThreadPoolExecutor(2) as people:
        receipts = people.map(
            lambda label: console.call("answer", answers(label, request_id)), "ab"
        )
    [(_, winner)] = bench.answers(1)
    refusals = [each for receipt in receipts for each in receipt["refused"]]
    assert refusals == [{"request_id": request_id, "label": winner}]

    bench.deployment.send("labels", [{"request_id": request_id, "label": "corrected"}])
    assert console.call("undo", answers(winner, request_id))["saved"] == []
    assert bench.answers()[-1] == (request_id, "corrected")


def test_a_long_queue_is_sent_in_part_and_meta_only_once(bench):
    requests = [bench.request("text") for _ in range(800)]
    bench.deployment.send("label-requests", requests)
    console, oldest = bench.console(), requests[0]["request_id"]
    head = console.queue(800)
    assert len(head) == 100
    again = console.queue(cached=ids(head), showing=[oldest])
    assert ids(row for row in again if "parts" in row) == [oldest]


def test_a_merged_class_is_no_longer_a_candidate(bench):
    bench.teach_three_classes()
    bench.ask(candidates=["refund", "transfer"])
    console = bench.console()
    assert fetch(console.url + "api/rename", {"rename": "nothing", "to": "refund"})[0] == 400
    console.call("rename", {"rename": "refund", "to": "card lost"})
    wait_for(lambda: console.classes() == {"card lost": 12, "transfer": 6})
    assert [each["label"] for each in console.queue()[0]["candidates"]] == ["transfer"]


def test_suspect_answers_and_examples_are_corrected_in_place(bench):
    bench.teach_three_classes()
    request_id = bench.ask("my money back", vector=[*CENTRES["refund"][:3], 0.25])
    example = {"id": "odd", "vector": [*CENTRES["card lost"][:3], 0.25], "label": "transfer"}
    bench.deployment.send("labels", [{"request_id": request_id, "label": "transfer"}, example])
    console = bench.console()
    wait_for(lambda: len(console.call("overview")["suspects"]) >= 2)
    suspects = {each["id"]: each for each in console.call("overview")["suspects"]}
    assert suspects["record-1"]["parts"][0]["value"] == "my money back"

    console.call("correct", {"key": suspects["record-1"]["key"], "label": "refund"})
    console.call("correct", {"key": suspects["odd"]["key"], "label": None})
    wait_for(lambda: console.classes() == {"card lost": 6, "refund": 7, "transfer": 6})


def test_refused_calls_write_nothing(bench):
    request_id, url = bench.ask("private"), bench.console().url
    good = answers("cat", request_id)
    for status, body, headers in [
        (403, good, {"Host": "rebound.example"}),
        (403, good, {"Origin": "http://other.example"}),
        (403, good, {"Origin": "null"}),
        (403, good, {"Sec-Fetch-Site": "same-site"}),
        (415, good, {"Content-Type": "text/plain"}),
        (400, b"{", {}),
        (400, {"request_ids": [request_id]}, {}),
        (400, answers(" ", request_id), {}),
        (400, answers("x" * 257, request_id), {}),
    ]:
        assert fetch(url + "api/answer", body, headers)[0] == status, (body, headers)
    for path in ("", "api/overview", "api/graph"):
        assert fetch(url + path, headers={"Host": "rebound.example"})[0] == 403
    for path in ("", "api/overview", "nowhere", "static/nothing.js"):
        assert "default-src 'none'" in fetch(url + path)[1]["Content-Security-Policy"]
    assert bench.answers() == []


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
    assert fetch(url + "queue", {})[0] == 401
    assert fetch(url + "overview", headers={"Authorization": f"Bearer {TOKEN}é"})[0] == 401
    [row] = wait_for(lambda: fetch(url + "queue", {}, signed)[2]["requests"])
    assert row["parts"][0]["value"] == "héllo"
    fetch(url + "answer", answers("cat", row["request_id"]), signed)
    assert deployment.read("labels", 1) == [{"request_id": row["request_id"], "label": "cat"}]
    assert console.stop() == 0
    assert TOKEN not in console.log


def test_thinning_the_copy_of_the_archive_keeps_the_answers_that_are_held(bench, monkeypatch):
    monkeypatch.setattr(model, "_ARCHIVE_PER_NODE", 0)
    monkeypatch.setattr(model, "_BATCH", 5)
    bench.teach_three_classes()
    example = {"id": "odd", "vector": [*CENTRES["refund"][:3], 0.25], "label": "transfer"}
    console = bench.console()
    bench.deployment.send("labels", [example])
    assert wait_for(lambda: console.call("overview")["suspects"])[0]["id"] == "odd"
