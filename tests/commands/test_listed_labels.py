"""What `a2ing labels` writes is read back by the file commands, with no options."""

import pytest

from a2ing import JUNK
from a2ing.files import Layout, Source, open_batches, read_labelled
from a2ing.files.label_table import COLUMNS, writer_for

LABELS = [("=1", "-a", None), ("'q", "-A", {"page": 4}), (None, JUNK, "note")]
RECORDS = {
    "vector": (Layout(), [{"vector": [1.5, n]} for n in range(3)], [[1.5, n] for n in range(3)]),
    "text": (
        Layout(encoder="words"),
        [{"text": t} for t in ("@me", "'x", "y")],
        ["@me", "'x", "y"],
    ),
    "fields": (
        Layout(encoder="fields", fields="a.b,key:category"),
        [{"a": {"b": -n}, "record": {"key": "+k"}} for n in range(3)],
        [{"a.b": -n, "key": "+k"} for n in range(3)],
    ),
}


def write(path, records):
    rows = [
        dict.fromkeys(COLUMNS)
        | {"id": id, "label": None if label == JUNK else label, "junk": label == JUNK}
        | {"by": "ann", "at": "2026-01-05T10:00:00Z", "key": str(10**18 + n), "meta": meta}
        | record
        for n, ((id, label, meta), record) in enumerate(zip(LABELS, records, strict=True))
    ]
    writer_for(path)(lambda: rows)
    return path


@pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize("kind", RECORDS)
def test_each_format_gives_back_the_records_labels_authors_and_meta(tmp_path, kind, ending):
    layout, records, X = RECORDS[kind]
    with open_batches(Source(write(tmp_path / f"labels.{ending}", records)), layout) as batches:
        [batch] = batches
    assert (batch.X.tolist() if kind == "vector" else batch.X) == X
    assert list(zip(batch.ids, batch.labels, batch.meta, strict=True)) == LABELS
    assert batch.authors == ["ann"] * 3


def test_an_evaluation_leaves_junk_out(tmp_path):
    X, y = read_labelled(Source(write(tmp_path / "labels.csv", RECORDS["vector"][1])))
    assert (X.tolist(), y.tolist()) == ([[1.5, 0], [1.5, 1]], ["-a", "-A"])
