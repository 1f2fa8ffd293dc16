import json
import re
import subprocess
from pathlib import Path

import msgpack
import numpy as np

from tests.support.console import TOKEN, Bench, fetch, near
from tests.support.deployment import float32, wait_for

SIGNED = {"Authorization": f"Bearer {TOKEN}"}
MANUAL = Path(__file__).parents[2] / "docs" / "console.md"


def test_it_answers_as_the_service_does_and_changes_nothing(bench):
    bench.teach_three_classes()
    url = bench.console(token=TOKEN).url + "api/predict"
    record = {"id": 7, "vector": near("refund")}
    written = {role: bench.deployment.offsets(role) for role in ("label-requests", "labels")}
    assert fetch(url, record)[0] == 401
    status, _, reply = fetch(url, record, SIGNED)
    assert status == 200

    batch = [record, {"vector": [1, 2]}, "text", {"vector": float32(near("transfer"))}]
    first, short, not_a_map, last = fetch(url, msgpack.packb(batch), SIGNED)[2]
    assert (first["id"], first["label"], last["id"], last["label"]) == (
        7,
        "refund",
        None,
        "transfer",
    )
    assert "4" in short["error"]
    assert list(not_a_map) == ["error"]
    assert fetch(url, [], SIGNED)[2] == []
    strangers = [{"vector": x} for x in np.random.default_rng(0).normal(50, 1, (1000, 4)).tolist()]
    assert all(each["novel"] for each in fetch(url, strangers, SIGNED)[2])
    assert fetch(url, record, SIGNED)[2] == reply
    assert {role: bench.deployment.offsets(role) for role in written} == written

    for query, body, cause in [
        ("", {"vector": [1, 2]}, "4"),
        ("", b"{", "JSON"),
        ("", b"[" * 100_000, "nested"),
        ("", [record] * 1001, "limit is 1000"),
        ("?explain=true", [record] * 101, "limit is 100"),
        ("?explain=maybe", record, "true or false"),
    ]:
        status, _, refusal = fetch(url + query, body, SIGNED)
        assert (status, cause in refusal["error"]) == (400, True), refusal

    bench.deployment.send("features", [record])
    [prediction] = bench.deployment.read("predictions", 1)
    assert reply.keys() == prediction.keys()
    for name in ("id", "label", "sure", "junk", "novel"):
        assert reply[name] == prediction[name]
    assert abs(reply["confidence"] - prediction["confidence"]) < 1e-3


def test_the_manuals_call_explains_a_text(kafka, tmp_path):
    texts = {"card lost": "I lost my card", "refund": "I want my money back"}
    with Bench(kafka, tmp_path, encoder="words") as bench:
        bench.teach({"text": text, "label": label, "by": "ada"} for label, text in texts.items())
        console = bench.console(token=TOKEN)
        command = re.search(r"^curl .*?(?=\n```)", MANUAL.read_text(), re.S | re.M)[0]
        command = command.replace("127.0.0.1:8080", f"127.0.0.1:{console.port}")
        shell = ["sh", "-c", f"A2ING_CONSOLE_TOKEN={TOKEN}; {command}"]
        reply = wait_for(lambda: json.loads(subprocess.check_output(shell)))
    shown = json.loads(re.search(r"```json\n(.*?)```", MANUAL.read_text(), re.S)[1])
    assert reply.keys() == shown.keys()
    assert reply["label"] == reply["candidates"][0]["label"] == "card lost"
    nearest = min(reply["neighbours"], key=lambda each: each["distance"])
    assert nearest.keys() == shown["neighbours"][0].keys()
    assert (nearest["record"], nearest["by"]) == ("I lost my card", "ada")
