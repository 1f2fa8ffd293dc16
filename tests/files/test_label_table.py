"""What `a2ing labels` writes, read back by `a2ing run`."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from a2ing import Learner
from a2ing.cli import main
from a2ing.errors import UserError
from a2ing.files import label_table
from a2ing.state.changes import Answer
from tests.support.bad_input import sparse
from tests.support.workbench import Workbench

RECORDS = {
    "dense": ({}, lambda n: {"vector": [n / 3, -n, 1e-7, 2]}),
    "sparse": ({}, lambda n: {"vector": sparse([3, n % 3], [1, n + 0.5])}),
    "text": ({"encoder": "words"}, lambda n: {"text": f'-{"abcdef"[n] * 3},\r\n"quoted"'}),
    "fields": (
        {"encoder": "fields", "fields": "size,net.kind:category"},
        lambda n: {"size": -n or None, "net": {"kind": f"@{n % 2}x"}},
    ),
}


def written(bench, path):
    answers = [
        change
        for entry in bench.entries
        for change in getattr(entry, "changes", ())
        if isinstance(change, Answer)
    ]
    label_table.writer_for(path)(
        lambda: (
            label_table.row_of(bench.store.labels[each.key], each, lambda: 4) for each in answers
        )
    )
    return path


@pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize("kind", RECORDS)
def test_listed_labels_teach_a_new_model_the_same_examples(tmp_path, kind, ending):
    model, record = RECORDS[kind]
    bench = Workbench(model)
    labels = [{"label": "=a"}, {"label": "'b"}, {"junk": True}] * 2
    bench.labels(
        record(n) | label | {"id": n, "by": "ana", "meta": {"rank": n}}
        for n, label in enumerate(labels)
    )
    path, options = written(bench, tmp_path / f"labels.{ending}"), []
    for name, value in model.items():
        options += [f"--{name}", value]

    result = CliRunner().invoke(main, ["run", str(path), "--model", str(tmp_path / "m"), *options])

    assert result.exit_code == 0, result.output
    _, X, y = Learner.load(tmp_path / "m").examples()
    _, expected_X, expected_y = bench.state.learner.examples()
    assert y.tolist() == expected_y.tolist()
    np.testing.assert_array_equal(X, expected_X)


def test_a_field_with_a_columns_name_and_a_meta_that_json_lacks_are_kept(tmp_path):
    bench = Workbench({"encoder": "fields", "fields": "size"})
    bench.labels([{"record": {"size": 1, "by": "sea"}, "label": "a", "meta": {None: b"\0"}}])
    row = json.loads(written(bench, tmp_path / "labels.jsonl").read_text())
    assert (row["by"], row["record"], row["meta"]) == (None, {"by": "sea"}, {"None": "AA=="})


def test_an_unknown_ending_is_refused_before_any_label_is_read(tmp_path):
    with pytest.raises(UserError, match="end it in"):
        label_table.writer_for(tmp_path / "labels.xlsx")
