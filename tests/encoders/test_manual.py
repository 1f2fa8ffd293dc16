"""The examples in encoders.md and messages.md do what those pages say."""

import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

from a2ing import encoders
from tests.support.readers import feature, reader_for

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("code", blocks("encoders.md", "python"), ids=["words", "fields"])
def test_the_python_runs(code):
    exec(code, {})


def test_the_two_log_lines_get_one_vector():
    [lines] = blocks("encoders.md", "text")
    assert np.array_equal(*encoders.load("words").encode(lines.splitlines()))


def test_each_form_of_a_feature_is_read():
    fields = reader_for("fields", "duration,bytes.sent,protocol:category")
    readers = reader_for(dimension=3), reader_for("words"), fields
    lines = blocks("messages.md", "json")[0].encode().splitlines()
    ids = [feature(*each).id for each in zip(readers, lines, strict=True)]
    assert ids == ["ticket-17", "ticket-17", "flow-9"]


def test_the_service_reads_the_existing_topic(deploy):
    deployment = deploy(dimension=None)
    program, *arguments = shlex.split(blocks("encoders.md", "sh")[0])
    topic = arguments[arguments.index("tickets")] = deployment.topic("features")
    deployment.spawn([Path(sys.executable).with_name(program), *arguments]).wait_ready()

    deployment.producer.produce(topic, blocks("encoders.md", "json")[0].encode())
    deployment.producer.flush()

    [request] = deployment.read("label-requests", 1)
    assert (request["id"], request["meta"]) == (17, {"text": "Where is my card?"})
