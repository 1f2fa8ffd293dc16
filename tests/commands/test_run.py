import csv
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import load_digits

from a2ing import JUNK, Learner, storage
from a2ing.cli import main
from a2ing.errors import UserError
from a2ing.files.saved_model import SavedModel

SEED = "a,b,label\n0,9,up\n1,9,up\n9,0,right\n9,1,right\n"


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model.a2ing"


@pytest.fixture
def run(model):
    def run(file, *options):
        """`file` is a path, or text for standard input."""
        path, text = ("-", file) if isinstance(file, str) else (str(file), None)
        arguments = ["run", path, "--model", str(model), *options]
        result = CliRunner().invoke(main, arguments, text, catch_exceptions=False)
        result.rows = list(csv.DictReader(io.StringIO(result.stdout)))
        return result

    return run


def test_a_model_learned_from_one_file_classifies_another(run, model, tmp_path):
    X, y = load_digits(return_X_y=True)
    np.savetxt(tmp_path / "digits.tra", np.c_[X, y][:1300], "%3d", ",")
    np.save(tmp_path / "rest.npy", X[1300:])

    learning = run(tmp_path / "digits.tra", "--label-column", "last")
    assert [row["id"] for row in learning.rows] == [str(n) for n in range(1300)]
    assert {row["label"] for row in learning.rows[:200]} == {""}, "predicted before it is learned"
    saved = model.read_bytes()

    rows = run(tmp_path / "rest.npy").rows
    fields = {"id", "label", "confidence", "novel", "novelty", "request_id", "model_version"}
    assert fields <= rows[0].keys()
    assert {row["model_version"] for row in rows} == {"1300"}
    assert np.mean([row["label"] for row in rows] == y[1300:].astype(str)) > 0.9
    expected = Learner.load(model).observe(X[1300:])
    assert [row["label"] for row in rows] == expected.label.tolist()
    assert [row["novel"] == "true" for row in rows] == expected.novel.tolist()
    assert [bool(row["request_id"]) for row in rows] == expected.ask.tolist()
    assert [float(row["novelty"]) for row in rows] == pytest.approx(expected.novelty, abs=1e-4)
    assert model.read_bytes() == saved


@pytest.mark.slow
@pytest.mark.parametrize(("options", "late_step"), [([], 400), (["--batch-size", "200"], 200)])
def test_each_record_is_predicted_before_its_label_is_learned(run, options, late_step):
    text = "a,label\n" + "".join(f"{n % 7}.5,{n % 7}\n" for n in range(4900))
    result = run(text, "--label-column", "label", *options)
    expected = [n - n % (200 if n < 4000 else late_step) for n in range(4900)]
    assert [int(row["model_version"]) for row in result.rows] == expected
    assert "Learned 4,900 labels" in result.stderr


def test_a_label_can_be_given_to_a_whole_file(run, model):
    run("user 1 signed in\nuser 2 signed in\n", "--label", "known", "--encoder", "words")
    assert Learner.load(model).classes == {"known": 2}


def test_a_model_saved_by_the_library_is_used_and_extended(run, model):
    learner = Learner()
    learner.teach([[0, 9], [9, 0]], ["up", "right"])
    learner.save(model)
    assert run("5,5,middle\n1,8,\n", "--label-column", "2").rows[1]["label"] == "up"
    assert Learner.load(model).classes == {"up": 1, "right": 1, "middle": 1}


def test_column_names_pass_between_run_and_a_dataframe(run, model):
    learner = Learner()
    learner.teach(pd.DataFrame({"a": [0, 9], "b": [9, 0]}), ["up", "right"])
    learner.save(model)
    assert run("b,a\n9,0\n").rows[0]["label"] == "up"
    model.unlink()
    run(SEED, "--label-column", "label")
    assert Learner.load(model).predict(pd.DataFrame({"b": [9], "a": [0]})).tolist() == ["up"]


def test_the_model_remembers_its_encoder_and_the_output_shows_the_text(run, model):
    seed = "message,label\nuser 1 signed in,login\ndisk 7 is full,disk\n"
    run(seed, "--label-column", "label", "--encoder", "words")
    rows = run("=disk 9 is full, really\nuser 22 signed in\n").rows
    assert [(row["label"], row["text"]) for row in rows] == [
        ("disk", "'=disk 9 is full, really"),
        ("login", "user 22 signed in"),
    ]
    assert Learner.load(model).predict(["disk 3 is full"]).tolist() == ["disk"]
    assert "made with --encoder words" in run(seed, "--encoder", "fields").stderr


def test_fields_with_gaps_are_learned_and_new_categories_are_classified(run, model):
    seed = "size,port,label\n1,web,ok\nNA,web,ok\n900,ssh,bad\n800,,bad\n"
    result = run(seed, "--label-column", "label", "--encoder", "fields")
    assert "Learned 4 labels" in result.stderr
    assert Learner.load(model).settings.fields == "size,port:category"
    assert [row["label"] for row in run("port,size\nftp,850\nweb,\n").rows] == ["bad", "ok"]


def test_sure_and_junk_are_the_learners(run, model, tmp_path):
    X, y = load_digits(return_X_y=True)
    learner = Learner()
    learner.teach(X[:1000], [JUNK if digit == 9 else digit for digit in y[:1000]])
    learner.save(model)
    np.save(tmp_path / "rest.npy", X[1000:])
    rows = run(tmp_path / "rest.npy", "--target-accuracy", "0.99").rows
    learner.target_accuracy = 0.99
    expected = learner.observe(X[1000:])
    for name in ("sure", "junk"):
        assert 0 < getattr(expected, name).mean() < 1
        assert [row[name] == "true" for row in rows] == getattr(expected, name).tolist()


def test_what_else_is_in_a_model_file_is_kept(run, model):
    storage.write_file(model, {"model": Learner(dimension=2).model_state(), "answers": ["kept"]})
    assert run(SEED, "--label-column", "label").exit_code == 0
    assert storage.read_file(model)["answers"] == ["kept"]


def test_only_the_same_id_and_vector_is_a_correction(run, model):
    run("id,a,label\nx,1,p\ny,1,p\nz,5,q\n", "--label-column", "label")
    run("id,a,label\nz,5,r\n", "--label-column", "label")
    assert Learner.load(model).classes == {"p": 2, "r": 1}


def test_equal_rows_of_one_file_are_evidence_however_far_apart(run, model):
    text = "a,label\n" + "0,ok\n" * 3 + "5,other\n" * 300 + "0,fraud\n"
    for _ in range(2):
        run(text, "--label-column", "label")
        assert Learner.load(model).classes == {"ok": 3, "other": 300, "fraud": 1}


def test_a_later_file_corrects_a_row_without_an_id(run, model):
    run("a,label\n0,ok\n5,other\n", "--label-column", "label")
    run("a,label\n0,fraud\n", "--label-column", "label")
    assert Learner.load(model).classes == {"fraud": 1, "other": 1}


def test_columns_in_another_order_give_the_same_labels(run):
    run(SEED, "--label-column", "label")
    assert [row["label"] for row in run("b,a\n9,0\n0,9\n").rows] == ["up", "right"]


def test_the_svmlight_base_of_the_first_file_holds_for_later_ones(run):
    run("1 0:9\n2 1:9\n3 2:9\n", "--label-column", "label")
    assert run("0 1:9\n").rows[0]["label"] == "2"


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)"])
def test_ids_and_labels_do_not_become_formulas(run, model, text):
    run(f"a,label\n1,{text}\n", "--label-column", "label")
    [row] = run(f"id,a\n{text},1\n").rows
    assert (row["id"], row["label"]) == (f"'{text}", f"'{text}")
    assert list(Learner.load(model).classes) == [text]


def test_numbers_stay_plain_and_a_line_break_stays_in_its_cell(run):
    run("a,label\n1,-1\n", "--label-column", "label")
    [row] = run('{"id": "x\\r=1", "a": 1}').rows
    assert (row["id"], row["label"]) == ("x\n=1", "-1")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (SEED + "5,5,new\n" * 450 + "5,x,new\n", [], "line 456, column 'b'"),
        ("a,b,label\n1,2,\n", [], "holds no labels"),
        (SEED, ["--metric", "cosine"], "was made with --metric euclidean"),
    ],
    ids=["bad row", "no labels", "other setting"],
)
def test_a_failure_leaves_the_old_model_whole(run, model, text, options, message):
    run(SEED, "--label-column", "label")
    saved = model.read_bytes()
    result = run(text, "--label-column", "label", *options)
    assert result.exit_code == 1
    assert message in result.stderr
    assert model.read_bytes() == saved


def test_a_missing_model_is_not_made_without_labels(run, model):
    assert "give --label-column" in run(SEED).stderr
    assert not model.exists()


def test_a_file_that_is_not_a_model_is_not_overwritten(run, model):
    model.write_text(SEED)
    assert "not written by a2ing" in run(SEED, "--label-column", "label").stderr
    assert model.read_text() == SEED


def test_a_model_that_changed_meanwhile_is_not_overwritten(run, model):
    run(SEED, "--label-column", "label")
    stale = SavedModel.load(model)
    run("a,b,label\n5,5,middle\n", "--label-column", "label")
    with pytest.raises(UserError, match="changed by another program"):
        stale.save()
    assert "middle" in Learner.load(model).classes


def test_a_budget_of_zero_asks_for_nothing(run):
    run(SEED, "--label-column", "label")
    assert run("a,b\n500,500\n").rows[0]["request_id"]
    assert not run("a,b\n500,500\n", "--label-budget", "0").rows[0]["request_id"]


def test_a_closed_output_says_that_the_model_was_not_saved(model):
    program = [sys.executable, "-c", "from a2ing.cli import main; main()"]
    command = [*program, "run", "-", "--model", model, "--label-column", "label"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
        process.stdout.close()
        _, errors = process.communicate(SEED)
    assert process.returncode == 1
    assert "was not saved" in errors
    assert not model.exists()
