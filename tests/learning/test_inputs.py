import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from a2ing import JUNK, Learner
from a2ing.errors import UserError
from a2ing.learning.inputs import check_vectors, fingerprints
from a2ing.learning.labels import normalise_label


@pytest.mark.parametrize(
    ("value", "label"),
    [
        (7, "7"),
        (np.int8(7), "7"),
        (7.0, "7"),
        (" 7\n", "7"),
        ("e\u0301", "\u00e9"),
        (True, "true"),
        ("a\u00a0b", "a b"),
    ],
)
def test_spellings_of_one_label_are_one_class(value, label):
    assert normalise_label(value) == label


@pytest.mark.parametrize("value", [None, JUNK, 0.5, np.nan, "", " ", "x" * 257, b"x", "\ud800"])
def test_what_is_no_label_is_refused(value):
    with pytest.raises(UserError):
        normalise_label(value)


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        ([[1, 2], [3, np.nan]], "row 1, feature 1 is nan"),
        (sparse.csr_array([[0, 0], [1e20, 0]]), "row 1, feature 0 is 1e"),
        ([[1, 2, 3]], "3 features, but the model takes 2"),
        ([1, 2], r"single record as \[record\]"),
        ([[1, 2], [3]], "all of one length"),
        ([["1", "2"]], "real numbers"),
        ([[1j, 2]], "real numbers"),
    ],
)
def test_bad_rows_are_refused_with_the_cause(X, cause):
    with pytest.raises(UserError, match=cause):
        check_vectors(X, 2)


@pytest.mark.parametrize(
    "setting",
    [
        {"method": "knn"},
        {"metric": "manhattan"},
        {"label_budget": 1.5},
        {"label_budget": np.nan},
        {"max_nodes": 1},
        {"dimension": 2.5},
        {"seed": -1},
        {"buffer_size": 0},
        {"gamma": 3},
    ],
)
def test_a_bad_setting_is_refused_by_name(setting):
    with pytest.raises(UserError, match=next(iter(setting))):
        Learner(**setting)


def test_no_rows_give_no_answers_and_fix_no_dimension():
    learner = Learner()
    learner.teach([], [])
    assert (len(learner.observe([])), len(learner.predict([]))) == (0, 0)
    assert learner.settings.dimension is None


def test_fingerprints_differ_between_vectors_and_not_between_their_forms():
    X = np.array(list(itertools.product([-1, 0, 1, 2], repeat=8)), np.float32)
    prints = fingerprints(X)
    assert len(set(prints.tolist())) == len(X)
    assert np.array_equal(prints, fingerprints(sparse.csr_array(X)))
    assert np.array_equal(prints, fingerprints(np.where(X == 0, np.float32(-0.0), X)))


def test_fingerprints_never_change_because_they_are_stored_as_keys():
    assert fingerprints(np.array([[1, -2.5, 0]], np.float32)).tolist() == [8386744261543313016]


FRAME = pd.DataFrame({"height": [0, 1, 9, 8], "width": [9, 8, 0, 1], "label": list("aabb")})


def test_a_tables_columns_are_lined_up_by_name_also_after_loading():
    learner = Learner()
    learner.teach(FRAME[["height", "width"]], FRAME["label"])
    for each in (learner, Learner.from_state(learner.state())):
        assert each.predict(FRAME[["width", "height"]]).tolist() == list("aabb")
        with pytest.raises(UserError, match=r"lacks \['width'\] and adds \['depth'\]"):
            each.predict(FRAME[["height", "width"]].rename(columns={"width": "depth"}))


@pytest.mark.parametrize("rows", [1, 4])
def test_labels_may_be_one_column_and_vectors_a_series(rows):
    learner, X = Learner(), pd.Series(list(FRAME[["height", "width"]].to_numpy()))
    learner.teach(X[:rows], FRAME[["label"]][:rows])
    assert learner.predict(X[:rows]).tolist() == list("aabb")[:rows]


def test_texts_and_fields_are_encoded_and_the_encoder_is_pinned():
    words, fields = Learner(encoder="words"), Learner(encoder="fields", fields="height,width")
    words.teach(["disk 3 is full", "user 7 logged in"], ["disk", "login"])
    fields.teach(FRAME, FRAME["label"])
    assert Learner.from_state(words.state()).predict(["disk 9 is full"]).tolist() == ["disk"]
    assert fields.predict([{"width": 1, "height": 9}]).tolist() == ["b"]
    with pytest.raises(UserError, match="choose an `encoder`"):
        Learner().predict(["disk 9 is full"])
