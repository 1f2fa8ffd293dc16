import pytest

from a2ing.errors import UserError
from a2ing.files import Layout, Source, read_labelled

TAUGHT = Layout(2, ("a", "b"))


@pytest.mark.parametrize(
    "name",
    [
        "id",
        "ID",
        "rownames",
        "ticket_id",
        "userId",
        "index",
        "Unnamed: 0",
        "",
        "label",
        "Class",
        "y",
    ],
)
def test_ids_and_labels_are_never_features(read, name):
    assert read(f"{name},a,b\n7,1,2\n9,3,4\n").X == [[1, 2], [3, 4]]


@pytest.mark.parametrize("header", ["x,y", "acid,humid", "heat_index,GRID"])
def test_features_with_similar_names_are_kept(read, header):
    assert read(f"{header}\n1,2\n").X == [[1, 2]]


def test_the_columns_used_and_left_out_are_named(read, capsys):
    table = read("id,a,day,note,kind\n007,1,2024-01-05,fine,p\n", label_column="KIND")
    assert (table.X, table.ids, table.labels) == ([[1]], ["007"], ["p"])
    assert capsys.readouterr().err == "Features: 'a'\nNot used as features: 'day', 'note'\n"


@pytest.mark.parametrize("ids", [range(1, 21), [842302 - 917 * n * (-1) ** n for n in range(20)]])
def test_a_nameless_id_column_is_refused_until_it_has_a_role(read, ids):
    text = "".join(f"{number},0.5,p\n" for number in ids)
    with pytest.raises(UserError, match="column 0 looks like an id"):
        read(text, label_column="last")
    assert read(text, label_column="last", id_column="0").X == [[0.5]] * 20
    assert read(text, label_column="last", feature_columns=("0:1",)).X[0] == [ids[0], 0.5]


def test_a_position_counted_from_1_is_noticed(read):
    with pytest.raises(UserError, match=r"column 0 \(counting from 0\) holds text"):
        read("T,2,8\nI,5,12\n", label_column="1")
    with pytest.raises(UserError, match="holds measurements"):
        read("".join(f"1,{n}.25,3\n" for n in range(20)), label_column="1")
    with pytest.raises(UserError, match="positions run from 0 to 2"):
        read("2,8,1\n5,12,0\n", label_column="3")


def test_columns_are_lined_up_with_the_model_by_name(read):
    assert read("extra,B ,A\n9,2,1\n", expected=TAUGHT).X == [[1, 2]]
    assert read('{"tags": [8, 9], "a": 1, "b": 2}', expected=TAUGHT).X == [[1, 2]]
    assert read('{"x": [8, 9]}', expected=Layout(2, ("x", "y"))).X == [[8, 9]]
    assert read("b,a\n2,1\n", expected=TAUGHT, feature_columns=("b", "a")).X == [[1, 2]]


def test_other_names_than_the_models_must_be_listed(read):
    with pytest.raises(UserError, match="taught with the column 'b'"):
        read("a,c\n1,2\n", expected=TAUGHT)
    assert read("a,c\n1,2\n", expected=TAUGHT, feature_columns=("a", "c")).X == [[1, 2]]


def test_a_label_left_among_nameless_features_shows_in_the_count(read):
    with pytest.raises(UserError, match=r"found 3 feature columns.*dimension is 2"):
        read("4,2,0\n", expected=TAUGHT)
    assert read("4,2,0\n", expected=TAUGHT, ignore_columns=("last",)).X == [[4, 2]]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b\n1,2\n", {"label_column": "c"}, "no column 'c'; the columns are 'a', 'b'"),
        ("a,k,k\n1,2,3\n", {"label_column": "k"}, "2 columns are named 'k'"),
        ("a,b\n1,2\n", {"label_column": "b", "feature_columns": ("a:b",)}, "both a feature"),
        ("a,b\n1,2\n", {"feature_columns": ("b:a",)}, "backwards"),
        ("a,b\n1,\n2,\n", {}, "column 'b' is empty"),
        ("text,label\nhello,p\n", {}, "found no feature"),
        ("Size,Kind\na,k\n1,p\n", {"label_column": "k"}, "'k' is on line 2"),
    ],
)
def test_a_wrong_choice_of_columns_names_its_cause(read, text, options, message):
    with pytest.raises(UserError, match=message):
        read(text, **options)


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        (["007", "7", "7.0"], ["007", "7", "7.0"]),
        (["NA", "null", "True", ""], ["NA", "null", "True", None]),
        (["1.1", "1.10", "2.0"], ["1.1", "1.10", "2.0"]),
        (["1.0", "2", "3.000000000000000000e+00"], ["1", "2", "3"]),
        ([" e\u0301 ", "é"], ["é", "é"]),
    ],
)
def test_labels_stay_as_written_unless_all_are_whole_numbers(read, written, labels):
    text = "a,label\n" + "".join(f"1,{label}\n" for label in written)
    assert read(text, label_column="label").labels == labels


def test_meta_is_the_column_of_that_name_or_a_map_of_the_chosen_ones(read):
    text = "a,meta,page\n1,hello,4\n2,,5\n"
    assert read(text).meta == ["hello", None]
    chosen = read(text, meta_columns=("page",))
    assert (chosen.X, chosen.meta) == ([[1], [2]], [{"page": "4"}, {"page": "5"}])


@pytest.mark.parametrize("text", ["a,target\n1,p\n2,q\n", "p,1\nq,2\n"])
def test_read_labelled_finds_an_evident_label_column(tmp_path, text):
    (path := tmp_path / "data").write_text(text)
    X, y = read_labelled(Source(path))
    assert (X.tolist(), y.tolist()) == ([[1], [2]], ["p", "q"])


@pytest.mark.parametrize(
    ("text", "message"),
    [("4,1\n5,2\n", "--label-column"), ("a,label\n1,p\n2,\n", "line 3.*label is missing")],
)
def test_read_labelled_needs_a_label_for_every_row(tmp_path, text, message):
    (path := tmp_path / "data").write_text(text)
    with pytest.raises(UserError, match=message):
        read_labelled(Source(path))
