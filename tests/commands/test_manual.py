"""The commands that the walk-throughs and the page on files show, run as they are written."""

import csv
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits

ROOT = Path(__file__).parents[2]


def blocks(page, heading, language="sh"):
    section = (ROOT / "docs" / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(line, environment=os.environ):
        command, variables = ["bash", "-o", "pipefail", "-c", line], {**environment, "PATH": path}
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, f"{line}\n{done.stderr}"
        return done.stdout

    return run


@pytest.fixture
def follow(deploy, shell):
    """Run a walk-through under a name and a port of its own. Gives each line's output."""

    def follow(heading):
        lines = "".join(blocks("walkthrough.md", heading)).splitlines()
        encoder = re.fullmatch(r"export A2ING_NAME=\w+ A2ING_ENCODER=(\S+)", lines[0])[1]
        deployment, serving, outputs = deploy(dimension=None, encoder=encoder), False, {}
        for line in lines[1:]:
            if re.fullmatch(r"a2ing serve 2> \S+ &", line):
                serving = deployment.start()
            else:
                outputs[line] = shell(line, deployment.environment())
            if serving and re.search("a2ing (send|serve)", line):
                deployment.settle()
        assert deployment.read("dead-letters") == []
        return deployment, outputs

    return follow


def test_questions_are_routed_and_a_new_intent_is_learned(follow):
    deployment, outputs = follow("Route support questions")
    predictions = sorted(deployment.read("predictions", 8), key=lambda each: each["id"])
    intents = ["card arrival", "lost card", "exchange rate", "change pin", "refund"]
    assert [each["label"] for each in predictions[:5]] == intents
    known, new = predictions[:5], predictions[5:]
    assert max(each["novelty"] for each in known) < min(each["novelty"] for each in new)
    assert not any(each["novel"] for each in known)
    assert any(each["novel"] and each["request_id"] for each in new)
    listed = map(json.loads, outputs["a2ing labels --by me"].splitlines())
    assert [each["label"] for each in listed] == ["close account"] * 3
    [row] = csv.DictReader(io.StringIO([*outputs.values()][-1]))
    assert row["label"] == "close account"


def test_new_kinds_of_log_line_are_flagged_and_asked_about_once(follow):
    deployment, outputs = follow("Find new kinds of log line")
    lines = (ROOT / "examples" / "tuesday.log").read_text().splitlines()
    errors = [number for number, line in enumerate(lines) if "ERROR" in line]
    flagged = {each["id"] for each in deployment.read("predictions", 40) if each["novel"]}
    assert flagged == {f"tuesday.log:{number}" for number in errors}
    requests = [each for each in deployment.read("label-requests", 2) if each["reason"] == "novel"]
    assert sorted(each["meta"]["text"].split()[2] for each in requests) == ["no", "payment"]
    assert [int(row.split(",")[0]) for row in [*outputs.values()][-1].splitlines()] == errors


@pytest.mark.slow
def test_the_files_page_classifies_and_evaluates(shell, tmp_path):
    X, y = load_digits(return_X_y=True)
    header = ",".join([*(f"f{n}" for n in range(64)), "label"])
    np.savetxt(tmp_path / "tickets.csv", np.c_[X, y][:800], "%d", ",", header=header, comments="")
    [classifying] = blocks("files.md", "Classify a file")
    shell(f"set -e\n{classifying}")
    assert len((tmp_path / "predictions.csv").read_text().splitlines()) == 9

    [evaluating] = blocks("files.md", "Measure before you deploy")
    for line in evaluating.splitlines():
        table = shell(line.replace("evaluate", "evaluate --seeds 1 --batch-size 20"))
        assert "| a2ing" in table
    assert (tmp_path / "curve.png").exists()
    [program] = blocks("files.md", "Measure before you deploy", "python")
    (tmp_path / "program.py").write_text(program)
    assert "Holdout error" in shell("python program.py")


def readme_lines():
    return "".join(blocks("../README.md", "Run it on your data")).splitlines()


@pytest.mark.slow
def test_the_readme_evaluates_a_file(shell):
    [line] = [line for line in readme_lines() if line.startswith("a2ing evaluate")]
    assert "| a2ing" in shell(line)


def test_the_readme_seeds_a_service_that_answers_its_message(deploy, shell):
    *_, settings, sending, serving = readme_lines()
    deployment = deploy(dimension=None, encoder=settings.rpartition("A2ING_ENCODER=")[2])
    shell(sending, deployment.environment())
    assert serving == "a2ing serve"
    deployment.start()
    message = re.search(r"you write \| `(.+?)`", (ROOT / "README.md").read_text())[1]
    deployment.send("features", [message.encode()])
    [prediction] = deployment.read("predictions", 1)
    assert (prediction["id"], prediction["label"]) == ("t-17", "card arrival")


def test_the_library_page_learns_the_digits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)
    exec(code, names := {})
    assert len(names["learner"].classes) == 10
