"""The reference pages say what the code does."""

import json
import re
from pathlib import Path

import jsonschema
import numpy as np
import pytest

from a2ing.commands import options
from a2ing.commands.schema import MESSAGES, schema_of
from tests.support.workbench import Workbench

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


@pytest.mark.parametrize("topic", MESSAGES)
def test_the_published_schema_is_current(topic):
    published = json.loads((DOCS / "schemas" / f"{topic}.json").read_text())
    assert published == schema_of(topic), f"run: a2ing schema {topic} > docs/schemas/{topic}.json"


def test_what_the_service_writes_fits_its_schemas():
    bench = Workbench(format="json")
    rows = np.random.default_rng(0).normal(size=(50, 4)).tolist()
    bench.labels(
        [json.dumps({"vector": row, "label": int(row[0] > 0)}).encode() for row in rows[:9]]
    )
    predictions = bench.features([b"bad", *(json.dumps({"vector": row}).encode() for row in rows)])
    bench.labels()
    written = {"predictions": list(map(json.loads, predictions))} | {
        topic: bench.published(topic.replace("-", "_"), json.loads)
        for topic in ("label-requests", "events", "dead-letters")
    }
    for topic, messages in written.items():
        assert messages
        for message in messages:
            jsonschema.validate(message, schema_of(topic))


def test_every_setting_is_documented():
    page = (DOCS / "settings.md").read_text()
    variables = [each.envvar for each in (*options.DEPLOYMENT, *options.MODEL, *options.SERVICE)]
    assert [name for name in variables if name and f"`{name}`" not in page] == []


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda p: p.name
)
def test_every_link_between_pages_leads_somewhere(page):
    for target, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text())
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)$", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
