import json
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from sklearn.datasets import dump_svmlight_file

from a2ing.errors import UserError
from a2ing.files import Layout, Source, open_batches
from a2ing.files.block import ROW_STEP


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def write_json(path, y, vectors):
    path.write_text(json_lines({"y": int(n), **each} for n, each in zip(y, vectors, strict=True)))


def write_parquet(path, y, columns):
    pq.write_table(pa.table({**columns, "y": y}), path, row_group_size=777)


def in_file(save):
    def write(path, X, y):
        with path.open("wb") as file:
            save(file, X, y)

    return write


def named(values):
    return {f"f{n}": value for n, value in enumerate(values)}


def sparse(row):
    return {"indices": row.nonzero()[0].tolist(), "values": row[row != 0].tolist()}


# name: (writer, label column)
WRITERS = {
    "savetxt": (lambda path, X, y: np.savetxt(path, np.c_[X, y], "%.4e"), "last"),
    "json": (lambda path, X, y: write_json(path, y, ({"vector": v} for v in X.tolist())), "y"),
    "flat json": (lambda path, X, y: write_json(path, y, map(named, X.tolist())), "y"),
    "sparse json": (lambda path, X, y: write_json(path, y, ({"x": sparse(v)} for v in X)), "y"),
    "parquet": (lambda path, X, y: write_parquet(path, y, named(X.T)), "y"),
    "list parquet": (lambda path, X, y: write_parquet(path, y, {"e": list(X)}), "y"),
    "npy": (in_file(lambda file, X, y: np.save(file, np.c_[X, y])), "last"),
    "npz": (in_file(lambda file, X, y: np.savez_compressed(file, X=X, y=y.astype(str))), "y"),
    "fortran npz": (in_file(lambda f, X, y: np.savez(f, X=X.copy("F"), y=y[:, None])), "y"),
    "image npz": (in_file(lambda f, X, y: np.savez(f, X=X.reshape(len(X), 2, -1), y=y)), "y"),
    "svmlight": (in_file(lambda file, X, y: dump_svmlight_file(X, y, file)), "label"),
    "libsvm": (in_file(lambda f, X, y: dump_svmlight_file(X, y, f, zero_based=False)), "first"),
}


def make_data(rows, width):
    rng = np.random.default_rng(0)
    return rng.integers(-9, 9, (rows, width)) / 4, rng.integers(0, 3, rows)


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_gives_the_same_records_in_whole_buffers(read, tmp_path, kind):
    X, y = make_data(20_300, 10)
    write, label = WRITERS[kind]
    write(path := tmp_path / "no-suffix", X, y)
    table = read(path, label_column=label, expected=Layout(10))
    assert X.tolist() == table.X
    assert table.labels == y.astype(str).tolist()
    assert {len(batch) % ROW_STEP for batch in table.batches[:-1]} == {0}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["savetxt", "list parquet", "fortran npz"])
def test_memory_does_not_grow_with_the_file(tmp_path, kind):
    def peak(rows):
        write, label = WRITERS[kind]
        write(path := tmp_path / "data", *make_data(rows, 100))
        tracemalloc.start()
        with open_batches(Source(path, label_column=label)) as batches:
            native = max(pa.total_allocated_bytes() for _ in batches)
        python = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return python + native

    assert peak(45_000) < 1.3 * peak(15_000)


def test_json_lines_carry_the_fields_of_the_services_messages(read):
    records = [
        {"vector": [1, 2], "label": "007"},
        {"id": 5, "vector": {"indices": [1], "values": [3]}, "meta": {"text": "hi"}, "label": 7},
    ]
    table = read(json_lines(records), expected=Layout(2), label_column="label")
    assert (table.X, table.labels) == ([[1, 2], [0, 3]], ["007", "7"])
    assert (table.ids, table.meta) == ([None, "5"], [None, {"text": "hi"}])


def test_an_id_that_first_appears_late_is_read(read):
    text = '{"vector": [1]}\n' * 40_000 + '{"vector": [1], "id": "late"}\n'
    assert read(text).ids[-1] == "late"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"vector": [1]}', "has 1 values, not 2"),
        ('{"vector": [1, null]}', "missing"),
        ('{"vector": [1, NaN]}', "NaN and Infinity are not JSON"),
        ('{"vector": [1, 1e300]}', "exceeds"),
        ('{"vector": [1, 1' + "0" * 400 + "]}", ""),
        ('{"vector": [[1], [2]]}', "is not a number"),
        ('{"vektor": [1, 2]}', "vector is missing"),
        ('{"vector": {"indices": [2], "values": [1]}}', "from 0 to 1"),
        ('{"vector": {"indices": [1, 1], "values": [1, 1]}}', "repeated"),
        ('{"vector": {"indices": [1], "values": []}}', "as many indices"),
        ('{"vector": [1, 2], "id": [3]}', "not a single value"),
        ('[{"vector": [1, 2]}]', "one object on each line"),
        ('{"vector": [1, 2]', "not one whole JSON record"),
    ],
)
def test_a_bad_json_record_is_refused_with_its_line(read, line, message):
    with pytest.raises(UserError, match=f"line 3.*{message}"):
        read('{"vector": [1, 2]}\n\n' + line, expected=Layout(2))


def test_two_vector_columns_need_a_choice(read):
    text = '{"title": [1], "body": [2]}'
    with pytest.raises(UserError, match="pick one with --feature-columns"):
        read(text)
    assert read(text, feature_columns=("body",)).X == [[2]]


@pytest.mark.parametrize(
    "column", [[1.0, None], ["1", "x"], [[1, 2], None], [[1, 2], [3]], [[1, 2], [3, None]]]
)
def test_a_bad_parquet_row_is_refused_with_its_number(read, tmp_path, column):
    pq.write_table(pa.table({"a": column}), path := tmp_path / "data.parquet")
    with pytest.raises(UserError, match="row 1, column 'a'"):
        read(path)


@pytest.mark.parametrize("kind", ["parquet", "npy", "npz"])
def test_a_binary_file_cut_short_is_refused(read, tmp_path, kind):
    WRITERS[kind][0](path := tmp_path / "data", *make_data(50, 4))
    with pytest.raises(UserError, match="cannot read it as"):
        read(path.read_bytes()[:-40])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": np.eye(2), "y": np.array(["a", "b"], object)}, "pickled"),
        ({"X": np.eye(2), "y": np.arange(3)}, r"'y' has the shape \(3,\)"),
        ({"X": np.eye(2) * 1j}, "no feature"),
        ({"y": np.arange(3)}, "no NumPy array with one row"),
    ],
)
def test_unusable_arrays_are_refused(read, tmp_path, arrays, message):
    np.savez(path := tmp_path / "data.npz", **arrays)
    with pytest.raises(UserError, match=message):
        read(path)


def test_times_and_other_arrays_beside_the_features_are_left_out(read, tmp_path):
    table = pa.table({"at": pa.array([1], pa.timestamp("ns")), "a": [2]})
    pq.write_table(table, tmp_path / "data.parquet")
    np.savez(tmp_path / "data.npz", X=[[2]], weight=[5])
    assert read(tmp_path / "data.parquet").X == read(tmp_path / "data.npz").X == [[2]]


def test_sparse_and_structured_arrays_are_read(read, tmp_path):
    scipy.sparse.save_npz(tmp_path / "sparse.npz", scipy.sparse.csc_array(np.eye(2)))
    assert read(tmp_path / "sparse.npz").X == [[1, 0], [0, 1]]
    rows = np.array([(1, 2, b"p"), (3, 4, b"q")], [("a", "i4"), ("b", ">f8"), ("kind", "S1")])
    np.save(tmp_path / "rows.npy", rows)
    table = read(tmp_path / "rows.npy", label_column="kind")
    assert (table.X, table.labels) == ([[1, 2], [3, 4]], ["p", "q"])


def test_svmlight_indices_that_fit_either_base_need_a_decision(read):
    text = "# comment\n+1\n-1 qid:3 1:5 # note\n"
    with pytest.raises(UserError, match="--first-index"):
        read(text, expected=Layout(2))
    assert read(text, expected=Layout(2), first_index=1).X == [[0, 0], [5, 0]]
    assert read(text, expected=Layout(2, first_index=0)).X == [[0, 0], [0, 5]]


@pytest.mark.parametrize(
    "line", ["1 1:x", "1 1:1 1:2", "1 1", "1:1", "1 3:1", "1 0:1", "1 1:nan", "1,2 1:1"]
)
def test_a_bad_svmlight_row_is_refused_with_its_line(read, line):
    with pytest.raises(UserError, match="line 5"):
        read("1 1:1\n" * 3 + f"\n{line}\n1 2:1\n", expected=Layout(2, first_index=1))
