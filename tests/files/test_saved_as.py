"""Files as other programs save them."""

import gzip
import json
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from a2ing.errors import UserError
from a2ing.files import Layout

TABLE = pd.DataFrame({"u": [0.5, 1.5, 2.5, 4], "v": [-1.0, 2, 3, 0.25], "label": [*"ppqq"]})
X, LABELS = TABLE[["u", "v"]].to_numpy().tolist(), [*TABLE["label"]]
ROWS = TABLE.to_csv(index=False, header=False).splitlines()
ARFF = """% note
@RELATION r

@attribute 'u' real
@attribute v numeric
@attribute label{p,q}
@data
"""


def text(content):
    return lambda path: path.write_text(content)


def parts(save):
    def write(path):
        path.mkdir()
        (path / "_SUCCESS").touch()
        (path / ".part-0.crc").write_bytes(b"\xff\xfe")
        save(TABLE[:2], path / "part-0")
        save(TABLE[2:][["label", "v", "u"]], path / "part-1")

    return write


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("export/table.csv", TABLE.to_csv(index=False))
        archive.writestr("__MACOSX/export/._table.csv", b"\0\5")


def zstd(path):
    with pa.CompressedOutputStream(str(path), "zstd") as file:
        file.write(TABLE.to_csv(index=False).encode())


def arrow_stream(path):
    table = pa.Table.from_pandas(TABLE)
    with pa.ipc.new_stream(str(path), table.schema) as writer:
        writer.write(table)


def dated(day):
    return lambda path: TABLE.assign(day=day).to_csv(path, index=False)


SAVERS = {
    "arff": text(ARFF + "\n".join(ROWS)),
    "moa": text(ARFF + "% rows\n" + ",\n".join(ROWS).replace("p", "'p'") + ",\n"),
    "r": text(
        '"u" "v" "label"\n'
        + "".join(f'"r{n}",{row}\n' for n, row in enumerate(ROWS)).replace(",", " ")
    ),
    "unnamed index": lambda path: TABLE.to_csv(path, index_label=False),
    "rows end in a comma": text("u,v,label\n" + ",\n".join(ROWS) + ",\n"),
    "dotted date": dated("01.02.2024"),
    "short date": dated("1.2.24"),
    "address": dated("10.0.0.1"),
    "json array": lambda path: TABLE.to_json(path, orient="records"),
    "indented json": lambda path: TABLE.to_json(path, orient="records", indent=2),
    "jq": text("\n".join(json.dumps(row, indent=2) for row in TABLE.to_dict("records"))),
    "nested json": text(
        "\n".join(
            json.dumps({"at": {"u": u, "v": v}, "label": label, "meta": {"n": 1}})
            for u, v, label in TABLE.to_numpy()
        )
    ),
    "feather": lambda path: TABLE.to_feather(path, chunksize=3),
    "arrow stream": arrow_stream,
    "zip": zipped,
    "gzip": lambda path: path.write_bytes(gzip.compress(TABLE.to_csv(index=False).encode())),
    "zstd": zstd,
    "parquet folder": parts(lambda table, path: table.to_parquet(path, index=False)),
    "csv folder": parts(lambda table, path: table.to_csv(path, index=False)),
    "json folder": parts(lambda table, path: table.to_json(path, orient="records", lines=True)),
    "partitioned": lambda path: TABLE.to_parquet(path, partition_cols=["label"]),
}


@pytest.mark.parametrize("kind", SAVERS)
def test_a_table_reads_the_same_however_it_was_saved(read, tmp_path, kind):
    SAVERS[kind](path := tmp_path / "no-suffix")
    table = read(path, label_column="label")
    assert (table.X, table.labels) == (X, LABELS)


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table"])
def test_a_table_in_one_json_object_is_not_taken_for_one_record(read, orient):
    saved = TABLE.to_json(orient=orient)
    with pytest.raises(UserError, match='orient="records"'):
        read(saved, "table.json")


def test_a_part_that_differs_or_is_bad_is_named(read, tmp_path):
    SAVERS["csv folder"](path := tmp_path / "folder")
    (path / "part-2").write_text("u,v,label\n1,x,p\n")
    with pytest.raises(UserError, match="part-2 line 2, column 'v'"):
        read(path)
    (path / "part-2").write_text("u,v\n1,2\n")
    with pytest.raises(UserError, match="part-2 line 2: the columns are not the first file's"):
        read(path)


@pytest.mark.parametrize("mark", "#%")
def test_a_long_preamble_is_passed_over(read, mark):
    assert read(f"{mark} note  \n" * 35 + TABLE.to_csv(index=False)).X == X


@pytest.mark.parametrize(
    "saved", ["[1, 2]\n[3, 4]\n", "[[1, 2], [3, 4]]", "[\n [\n1,\n2], [3, 4]]"]
)
def test_bare_json_lists_are_vectors(read, saved):
    assert read(saved, "no-suffix").X == [[1, 2], [3, 4]]


def test_a_json_array_cut_short_is_refused(read):
    with pytest.raises(UserError, match="not valid JSON"):
        read(TABLE.to_json(orient="records")[:-20])


VECTOR = np.array([0.5, -2.0, 3.25] * 12, np.float32)
WRITTEN = {
    "str of an array": str(VECTOR),
    "repr of an array": repr(VECTOR),
    "list of scalars": str(list(VECTOR)),
    "batch of one": str([VECTOR.tolist()]),
    "array of one": repr(VECTOR[None]),
    "tuple": str(tuple(VECTOR.tolist())),
    "tensor": f"tensor({VECTOR.tolist()}, device='cuda:0')",
    "postgres": "{" + ",".join(map(str, VECTOR)) + "}",
    "r": "c(" + ", ".join(map(str, VECTOR)) + ")",
    "texts": str([*map(str, VECTOR)]),
    **{f"joined by {mark!r}": mark.join(map(str, VECTOR)) for mark in " ,;|"},
}


@pytest.mark.parametrize("kind", WRITTEN)
def test_a_vector_written_as_text_is_read_in_place_of_the_other_numbers(read, kind):
    saved = pd.DataFrame({"label": [*"pq"], "tokens": [5, 7], "e": WRITTEN[kind]})
    assert [VECTOR.tolist()] * 2 == read(saved.to_csv(index=False)).X


@pytest.mark.parametrize(
    ("name", "cell", "message"),
    [
        ("e", str(np.arange(2000) / 2), "shortened"),
        ("e", "[[1, 2], [3, 4]]", "not a number"),
        ("e", "[[1. 2.]\n [3. 4.]]", "not one whole list"),
        ("e", "(3,[0,2],[1.0,2.0])", "not one whole list"),
        ("e", "[0.5, 0.25, 0.1", "not one whole list"),
        ("embedding", "AACAPwAAAEA=", "not a number"),
        ("place", "(51.5, -0.1)", "short lists in 'place'"),
    ],
)
def test_a_vector_that_cannot_be_read_is_refused_rather_than_left_out(read, name, cell, message):
    saved = pd.DataFrame({"a": [5, 7], "b": [1, 2], name: cell})
    with pytest.raises(UserError, match=message):
        read(saved.to_csv(index=False))


def test_the_dense_and_sparse_vectors_of_spark_ml_are_read(read, tmp_path):
    dense = {"type": 1, "size": None, "indices": None, "values": [1.0, 2.0]}
    sparse = {"type": 0, "size": 2, "indices": [1], "values": [3.0]}
    pd.DataFrame({"features": [sparse, dense]}).to_parquet(path := tmp_path / "ml.parquet")
    assert read(path).X == [[0, 3], [1, 2]]


def test_a_vector_inside_an_object_is_found(read):
    assert read('{"tokens": 5, "data": {"embedding": [[1, 2]]}}\n' * 2).X == [[1, 2]] * 2


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).permutation(40) + 1,
        np.random.default_rng(0).permutation(2000)[:400],
        np.random.default_rng(0).integers(1_700_000_000, 1_700_009_000, 40),
        [20240131] * 20 + [20240201] * 20,
    ],
    ids=["shuffled", "sampled", "seconds", "days"],
)
def test_row_numbers_and_times_are_noticed_in_any_column_and_order(read, values):
    saved = pd.DataFrame({"a": 0.5, "n": values, "b": 1}).to_csv(index=False)
    with pytest.raises(UserError, match="column 'n' looks like an id or a time"):
        read(saved)
    assert read(saved, ignore_columns=("n",)).X[0] == [0.5, 1]


def test_whole_measurements_are_not_taken_for_row_numbers(read):
    rng = np.random.default_rng(0)
    saved = pd.DataFrame({f"to{top}": rng.integers(top, size=60) for top in (5, 100, 10**4, 10**6)})
    assert len(read(saved.to_csv(index=False)).X[0]) == 4


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        (["1.0", "2.0", "nan"], ["1", "2", None]),
        (["1", "NA", "2", "?"], ["1", None, "2", None]),
        (["cat", "nan", "#N/A", "None"], ["cat", None, None, "None"]),
        (["a", "A"], ["a", "A"]),
    ],
)
def test_a_gap_among_the_labels_is_not_a_class(read, written, labels):
    saved = "a,label\n" + "".join(f"1,{label}\n" for label in written)
    assert read(saved, label_column="label").labels == labels


def test_two_spellings_of_a_label_are_both_named(read):
    saved = "a,label\n1,billing\n2,other\n3,BILLING\n"
    with pytest.raises(UserError, match=r"line 4.*'BILLING' is spelt 'billing'"):
        read(saved, label_column="label")
    assert read(saved, label_column="label", exact_labels=True).labels[-1] == "BILLING"


@pytest.mark.parametrize("gap", ["", "NA", "?", "nan"])
def test_a_gap_needs_the_fields_encoder(read, gap):
    saved = f"u,v\n1,2.5\n{gap},3\n"
    with pytest.raises(UserError, match=r"line 3, column 'u'.*--encoder fields"):
        read(saved)
    records = read(saved, expected=Layout(encoder="fields")).X
    assert records == [{"u": 1, "v": 2.5}, {"u": None, "v": 3}]
