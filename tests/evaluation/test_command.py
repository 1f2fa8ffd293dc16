import json

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.image import imread
from sklearn.datasets import load_digits

from a2ing.cli import main
from a2ing.evaluation import LAYOUTS


@pytest.fixture
def digits(tmp_path):
    X, y = load_digits(return_X_y=True)
    path = tmp_path / "digits.csv"
    header = ",".join([*(f"pixel{index}" for index in range(64)), "label"])
    np.savetxt(path, np.c_[X, y][:800], fmt="%d", delimiter=",", header=header, comments="")
    return path


def evaluate(*arguments):
    return CliRunner().invoke(main, ["evaluate", *map(str, arguments)])


def test_by_default_it_prints_a_table_of_the_default_method_and_a_baseline(digits):
    result = evaluate(digits, "--seeds", 2, "--batch-size", 10)
    header, _, *rows = result.stdout.splitlines()
    assert "Holdout error %" in header
    assert [row.split()[1] for row in rows] == ["a2ing", "1nn"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_json_and_a_plot(digits, tmp_path, layout):
    plot = tmp_path / "plot.png"
    result = evaluate(digits, "--layout", layout, "--method", "1nn", "--json", "-", "--plot", plot)
    measured = json.loads(result.stdout)["methods"]["1nn"]
    score = "acc1" if layout == "detection" else "stream_error"
    assert [run["seed"] for run in measured["runs"]] == [0, 1, 2]
    assert measured["mean"][score] == pytest.approx(np.mean([r[score] for r in measured["runs"]]))
    assert imread(plot).std() > 0


@pytest.mark.parametrize("hardship", [("--noise", 0.5), ("--delay", 200), ("--label-budget", 0.01)])
def test_each_hardship_raises_the_error(digits, hardship):
    def error(*options):
        result = evaluate(digits, "--method", "1nn", "--json", "-", *options)
        return json.loads(result.stdout)["methods"]["1nn"]["mean"]["stream_error"]

    assert error(*hardship) > 1.3 * error()


def test_class_names_are_drawn_as_text_not_as_formulas(tmp_path):
    path = tmp_path / "prices.npz"
    y = np.repeat([r"$\oops{$", r"$^^$", r"$_$", r"$\frac$"], 50)
    np.savez(path, X=np.random.default_rng(0).random((200, 3)), y=y)
    result = evaluate(path, "--method", "1nn", "--layout", "ordered", "--plot", tmp_path / "p.svg")
    assert result.exit_code == 0
    assert r"$\frac$" in (tmp_path / "p.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "a2ign"], "unknown method"),
        (["--plot", "curve.txt"], "image format"),
        (["--json", "missing/out.json"], "does not exist"),
        (["--json", "digits.csv"], "named twice"),
        (["--layout", "detection", "--delay", 5], "no answers"),
        (["--noise", "nan"], "between 0 and 1"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(digits, monkeypatch, options, message):
    monkeypatch.chdir(digits.parent)
    before = digits.read_bytes()
    result = evaluate(digits, *options)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
    assert digits.read_bytes() == before


def test_several_budgets_give_the_error_against_the_number_of_labels(digits, tmp_path):
    budgets = ("--label-budget", 0.01, "--label-budget", 0.3)
    result = evaluate(
        digits, "--method", "1nn", *budgets, "--json", "-", "--plot", tmp_path / "p.svg"
    )
    methods = json.loads(result.stdout)["methods"]
    few, many = (methods[f"1nn at {budget}"]["mean"] for budget in ("1%", "30%"))
    assert few["labels"] < many["labels"]
    assert few["holdout_error"] > 2 * many["holdout_error"]
    assert "Labels used" in (tmp_path / "p.svg").read_text()


@pytest.mark.parametrize("encoder", ["words", "fields"])
def test_raw_records_are_encoded_for_every_method(tmp_path, encoder):
    kinds = {"login": "user {} logged in", "disk": "disk {} is full", "link": "port {} went down"}
    rows = [f"{text.format(n % 9)},{label}" for n in range(50) for label, text in kinds.items()]
    (path := tmp_path / "log.csv").write_text("\n".join(["line,label", *rows]))
    options = ("--label-budget", 0.5, "--seeds", 1, "--batch-size", 5, "--json", "-")
    methods = json.loads(evaluate(path, "--encoder", encoder, *options).stdout)["methods"]
    assert max(each["mean"]["holdout_error"] for each in methods.values()) < 25
