"""What every method must guarantee."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_digits

from a2ing import JUNK, Learner
from a2ing.errors import UnreadableState, UserError
from a2ing.learning import MAX_MAGNITUDE, METHODS, METRICS
from a2ing.storage import pack, unpack

pytestmark = [
    pytest.mark.parametrize("method", METHODS),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]

CENTRES = 4 * np.random.default_rng(0).standard_normal((6, 8))
FIELDS = ("label", "confidence", "novel", "novelty", "ask", "cluster", "sure", "junk")


def blobs(size, seed=0, classes=4, spread=1.0):
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=size)
    return (CENTRES[y] + spread * rng.standard_normal((size, 8))).astype(np.float32), y.astype(str)


def taught(method, size=120, **options):
    learner = Learner(method, **options)
    learner.teach(*blobs(size), keys=range(size))
    return learner


def play(learner, X, y, batch=50):
    """Stream the rows, answer every request, and return all that the learner said."""
    said = []
    for start in range(0, len(y), batch):
        rows = slice(start, start + batch)
        result = learner.observe(X[rows])
        learner.teach(X[rows][result.ask], y[rows][result.ask])
        said.append(outputs(result))
    return said


def outputs(result):
    return [getattr(result, name).tolist() for name in FIELDS] + [result.requests]


def accuracy(learner, seed=9):
    X, y = blobs(300, seed)
    return np.mean(learner.predict(X) == y)


def test_a_cold_start_learns_every_class_within_the_budget(method):
    learner = Learner(method)
    asked = np.concatenate([said[4] for said in play(learner, *blobs(1000))])
    assert (asked.cumsum()[49::50] <= 20 + 0.1 * np.arange(50, 1001, 50)).all()
    assert sorted(learner.classes) == list("0123")
    assert accuracy(learner) > 0.97


def test_an_empty_model_gives_no_label_and_asks_about_every_group(method):
    X, y = blobs(200, classes=6)
    result = Learner(method).judge(X, slots=8)
    assert set(result.label) == {None}
    assert len(result.requests) == 8
    assert len(set(y[result.ask])) == 6


def test_a_budget_of_zero_asks_nothing(method):
    assert not taught(method, label_budget=0).observe(blobs(400, 1, 6)[0]).ask.any()


def test_slots_bound_the_requests_and_the_last_go_to_novel_rows(method):
    X, _ = blobs(600, 1, classes=6, spread=2.5)
    assert taught(method).judge(X, slots=7).ask.sum() == 7
    result = taught(method).judge(X, slots=7, novel_only_slots=7)
    assert result.ask.any()
    assert result.novel[result.ask].all()


def test_requests_match_the_ask_flags_across_buffers(method):
    result = taught(method, buffer_size=64).judge(blobs(300, 1, 6, spread=2.5)[0])
    assert [request.row for request in result.requests] == np.flatnonzero(result.ask).tolist()
    assert result.requests[-1].row >= 64
    for request in result.requests:
        odds = [probability for _, probability in request.candidates]
        assert odds == sorted(odds, reverse=True)
        assert 0 < sum(odds) < 1.001


def test_predicting_changes_nothing_and_judging_leaves_the_model_alone(method):
    learner, (X, _) = taught(method), blobs(300, 1, 6)
    model, whole = pack(learner.model_state()), pack(learner.state())
    labels = learner.predict(X)
    assert pack(learner.state()) == whole
    assert learner.judge(X).label.tolist() == labels.tolist()
    assert pack(learner.model_state()) == model


def test_a_rollback_repeats_the_judgement_and_can_be_repeated(method):
    learner, (X, _) = taught(method), blobs(500, 1, 6, spread=2)
    learner.judge(X[:100])
    mark = learner.mark()
    first = outputs(learner.judge(X[100:]))
    for _ in range(2):
        learner.rollback(mark)
        assert outputs(learner.judge(X[100:])) == first


@pytest.mark.parametrize("metric", METRICS)
def test_a_loaded_learner_carries_on_exactly_as_the_saved_one(method, metric, tmp_path):
    X, y = blobs(1400, classes=6, spread=3)
    learner = Learner(method, max_nodes=60, metric=metric)
    play(learner, X[:700], y[:700])
    learner.save(tmp_path / "model")
    loaded = Learner.load(tmp_path / "model")
    assert play(loaded, X[700:], y[700:]) == play(learner, X[700:], y[700:])
    assert pack(loaded.state()) == pack(learner.state())


def test_the_callers_arrays_are_neither_changed_nor_kept(method):
    X, y = blobs(300, classes=6, spread=2)
    learner, original = Learner(method), X.copy()
    learner.teach(X[:50], y[:50])
    learner.observe(X[50:])
    learner.judge(X[50:])
    assert np.array_equal(X, original)
    before = pack(learner.state())
    X[:] = 0
    learner.examples()[1][:] = 0
    learner.graph()[0][:] = 0
    assert pack(learner.state()) == before


def test_the_cap_holds_and_spares_a_rare_class(method):
    learner = Learner(method, max_nodes=100)
    rare = (CENTRES[5] + np.random.default_rng(0).standard_normal((23, 8)) / 2).astype(np.float32)
    learner.teach(rare[:3], ["rare"] * 3)
    for seed in range(8):
        learner.teach(*blobs(150, seed))
        assert learner.node_count <= 100
    assert len(learner.examples()[0]) == 3 + 8 * 150
    assert set(learner.predict(rare[3:])) == {"rare"}
    assert accuracy(learner) > 0.95


def test_a_correction_replaces_the_label_and_a_repeat_changes_nothing(method):
    learner, lone = taught(method), CENTRES[5] + np.eye(3, 8)
    learner.teach(lone, ["wrnog"] * 3, keys=[997, 998, 999])
    assert learner.predict(lone)[0] == "wrnog"
    learner.teach(lone, ["right"] * 3, keys=[997, 998, 999])
    assert learner.predict(lone)[0] == "right"
    assert "wrnog" not in learner.classes
    before = pack(learner.model_state())
    learner.teach(lone, ["right"] * 3, keys=[997, 998, 999])
    assert pack(learner.model_state()) == before


def test_a_retracted_vector_leaves_the_state_and_its_class_goes(method):
    learner, secret = taught(method), (CENTRES[[5]] - 7).astype(np.float32)
    learner.observe(secret)
    learner.teach(secret, ["secret"], keys=[999])
    assert secret.tobytes() in pack(learner.state())
    learner.retract([999, 12345])
    assert not any(value.tobytes() in pack(learner.state()) for value in secret[0])
    assert learner.predict(secret)[0] in set("0123")
    learner.retract(range(120))
    assert (learner.classes, learner.node_count, learner.predict(secret)[0]) == ({}, 0, None)


def test_a_snapshot_is_not_changed_by_later_calls(method):
    learner, (X, y) = taught(method, max_nodes=100), blobs(300, 1, 6)
    snapshot = learner.snapshot()
    before = learner.explain(X[:40], snapshot)
    learner.observe(X)
    learner.teach(X, y)
    learner.retract(range(50))
    learner.rename("1", "2")
    assert learner.explain(X[:40], snapshot) == before != learner.explain(X[:40])


def test_junk_is_recognised_and_is_neither_a_class_nor_novel(method):
    learner, (X, y) = taught(method), blobs(600, 1, 5)
    learner.teach(X[:100][y[:100] == "4"], [JUNK] * sum(y[:100] == "4"))
    result, is_junk = learner.observe(X[100:]), y[100:] == "4"
    assert np.mean(result.junk == is_junk) > 0.97
    assert not (result.junk & (result.novel | result.sure)).any()
    assert set(result.label) == set(learner.classes) == set("0123")


def test_classes_can_be_renamed_and_merged(method):
    learner = taught(method)
    counts = learner.classes
    learner.rename(0, "zero")
    learner.rename("1", "2")
    assert learner.predict(CENTRES[:4]).tolist() == ["zero", "2", "2", "3"]
    assert learner.classes == {
        "zero": counts["0"],
        "2": counts["1"] + counts["2"],
        "3": counts["3"],
    }


def test_refused_input_changes_nothing(method):
    learner, (X, y) = taught(method, max_classes=5), blobs(3)
    before = pack(learner.state())
    for bad in (X[:, :7], X * np.nan, X * np.inf, X.astype(float) * 1e60, X * 1e16, X[0]):
        for call in (learner.observe, learner.predict, lambda rows: learner.teach(rows, y)):
            with pytest.raises(UserError):
                call(bad)
    for labels in (y[:2], ["a", "", "b"], ["a", "b", "c"]):
        with pytest.raises(UserError):
            learner.teach(X, labels)
    assert pack(learner.state()) == before


@pytest.mark.parametrize("first", [True, False])
def test_stray_rows_do_not_wreck_the_model(method, first):
    strays = np.array([[MAX_MAGNITUDE] * 8, [-MAX_MAGNITUDE] + [0] * 7, [0] * 8, [1e-40] * 8])
    learner = Learner(method) if first else taught(method)
    learner.observe(strays)
    learner.teach(strays, list("0123"))
    learner.teach(*blobs(200, 1))
    result = learner.observe(np.concatenate([strays, blobs(50, 2)[0]]))
    assert np.isfinite([result.confidence, result.novelty]).all()
    assert accuracy(learner) > 0.95


@pytest.mark.parametrize("columns", [64, 20_000])
def test_sparse_rows_give_the_same_model_as_dense_ones(method, columns):
    X, y = load_digits(n_class=3, return_X_y=True)
    X = np.pad(X[:130], ((0, 0), (0, columns - 64)))
    dense, thin = Learner(method), Learner(method)
    dense.teach(X[:60], y[:60])
    thin.teach(sparse.csc_matrix(X[:60]), y[:60])
    assert pack(dense.model_state()) == pack(thin.model_state())
    restored = Learner.from_model_state(unpack(pack(thin.model_state())))
    assert np.mean(restored.observe(sparse.coo_array(X[60:])).label == y[60:130].astype(str)) > 0.9


def damaged(tree):
    """Yield copies of a tree with one leaf cut short or of the wrong type."""
    for name, value in tree.items():
        if isinstance(value, dict):
            yield from ({**tree, name: branch} for branch in damaged(value))
        else:
            yield {**tree, name: "text"}
            if isinstance(value, np.ndarray | list) and len(value):
                yield {**tree, name: value[:-1]}


def test_a_malformed_state_is_refused_or_works(method):
    learner, (X, y) = taught(method, 40), blobs(20, 1, 6)
    learner.observe(X)
    refused = 0
    for tree in damaged(unpack(pack(learner.model_state()))):
        try:
            restored = Learner.from_model_state(tree)
        except UnreadableState:
            refused += 1
        else:
            restored.observe(X)
            restored.teach(X[:2], y[:2])
    assert refused > 20


VALUES = st.sampled_from([0.0, 1.0, -1.0, 2.5, 1e-30, 1e-6, 1e6, MAX_MAGNITUDE, -MAX_MAGNITUDE])
ROWS = st.lists(st.tuples(VALUES, VALUES, VALUES), min_size=1, max_size=12)
STEPS = st.tuples(
    st.sampled_from(
        [
            "teach",
            "teach",
            "ask",
            "withdraw",
            "retract",
            "rename",
            "self",
            "sighting",
            "sample",
            "skip",
            "relabel",
        ]
    ),
    ROWS,
    st.integers(0, 30),
)


def apply(learner, action, X, number):
    labels, keys = ["abc"[(number + row) % 3] for row in range(len(X))], number + np.arange(len(X))
    {
        "teach": lambda: learner.teach(X, labels, keys),
        "ask": lambda: learner.note_asks(X, ["random"] * len(X), labels),
        "sample": lambda: learner.note_samples(
            np.array(X * 9) * np.linspace(0.1, 1, 9 * len(X))[:, None]
        ),
        "skip": lambda: learner.note_skips(X),
        "relabel": lambda: learner.relabel(keys, labels[::-1]),
        "withdraw": lambda: learner.withdraw_asks(X),
        "retract": lambda: learner.retract(keys),
        "rename": lambda: learner.rename(labels[0], labels[-1]),
        "self": lambda: learner.self_teach(X, labels),
        "sighting": lambda: learner.note_sighting(number + 1, X),
    }[action]()


UP, DOWN = (0.0, 0.0, MAX_MAGNITUDE), (0.0, 0.0, -MAX_MAGNITUDE)
ROUNDED_BELOW_ZERO = [  # the squared distance between the two equal rows at the end
    ("teach", [(0.0, 0.0, 0.0)], 0),
    ("teach", [(0.0, 0.0, 0.0), (0.0, MAX_MAGNITUDE, 0.0)], 0),
    ("teach", [DOWN], 2),
    ("teach", [UP, UP, DOWN], 0),
]


@settings(max_examples=30)
@example(steps=ROUNDED_BELOW_ZERO, metric="euclidean")
@given(steps=st.lists(STEPS, min_size=3, max_size=12), metric=st.sampled_from(METRICS))
def test_replicas_agree_whatever_they_judge_and_however_often_they_restore(method, steps, metric):
    steady, restless = (Learner(method, dimension=3, max_nodes=16, metric=metric) for _ in range(2))
    for action, X, number in steps:
        apply(steady, action, X, number)
        result = restless.judge(X)
        for shares in (result.confidence, result.novelty):
            assert ((shares >= 0) & (shares <= 1)).all()
        apply(restless, action, X, number)
        assert pack(restless.model_state()) == pack(steady.model_state())
        if number % 2:
            restless = Learner.from_model_state(unpack(pack(restless.model_state())), seed=number)
