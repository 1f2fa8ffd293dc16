import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.deployment import wait_for

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def deployment(deploy):
    deployment = deploy(dimension=2)
    deployment.start()
    producer = [sys.executable, EXAMPLES / "producer.py"]
    subprocess.run(producer, env=deployment.environment(), check=True)
    return deployment


def test_the_producer_and_an_oracle_with_a_file_of_answers_teach_the_service(deployment, tmp_path):
    assert len(deployment.read("predictions", 300)) == 300
    rows = [
        f"{each['id']},{each['meta']['text'].split()[-1]}" for each in deployment.read("features")
    ]
    (tmp_path / "answers.csv").write_text("\n".join(["id,label", *rows]))
    asked = len(deployment.read("label-requests", 1))

    command = [sys.executable, EXAMPLES / "oracle.py", tmp_path / "answers.csv"]
    with subprocess.Popen(command, env=deployment.environment()) as oracle:
        try:
            wait_for(lambda: len(deployment.tail("labels").drain()) == asked)
        finally:
            oracle.terminate()
    deployment.settle()
    predictions = deployment.classify([[-10, 0], [10, 0], [0, 15]])
    assert [each["label"] for each in predictions] == ["west", "east", "north"]
    assert deployment.read("dead-letters") == []


def test_the_oracle_sends_what_a_person_types_and_resumes_where_it_stopped(deployment):
    requests = deployment.read("label-requests", 3)
    for typed in ("first\n\n", "third\n"):
        command = [sys.executable, EXAMPLES / "oracle.py"]
        subprocess.run(command, input=typed, text=True, env=deployment.environment(), check=True)
    answers = [json.loads(record.value()) for record in deployment.tail("labels").drain()]
    assert answers == [
        {"request_id": request["request_id"], "label": label}
        for request, label in zip(requests, ["first", None, "third"], strict=False)
    ]
