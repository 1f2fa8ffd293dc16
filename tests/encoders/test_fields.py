from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from a2ing import encoders
from a2ing.encoders import Field, format_fields, parse_fields
from a2ing.errors import UserError


def distinct(kind, values):
    vectors = encoders.load("fields", f"x:{kind}").encode([{"x": value} for value in values])
    assert np.isfinite(vectors).all()
    return len(np.unique(vectors, axis=0))


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("number", [1, 1.0, "1", " 1.0 ", True, "TRUE", Decimal(1), np.float32(1), np.bool_(1)]),
        ("number", [None, float("nan"), "", "NaN"]),
        ("boolean", [False, "false", "No", 0]),
        ("category", [404, 404.0, "404", " 404", np.int64(404), [404]]),
        ("category", [True, "true", "True"]),
        ("category", [None, float("nan"), "", []]),
        ("category", [["a", "b"], ["b", "a", "a"]]),
        ("text", [None, "", float("nan")]),
    ],
)
def test_a_value_is_the_same_however_it_is_typed(kind, values):
    assert distinct(kind, values) == 1


def test_a_missing_value_is_not_zero_and_extremes_stay_finite():
    assert distinct("number", [None, 0, 1e-9, -1, 1e300, -1e300, 2**70]) == 7
    assert distinct("category", [None, 0, "a", "A"]) == 4


def test_categories_never_seen_before_differ():
    assert distinct("category", [f"service-{n}" for n in range(1000)]) >= 980


def test_nested_flat_and_tabular_records_agree():
    encoder = encoders.load("fields", "duration, bytes.sent, protocol:category, note:text")
    nested = [
        {"duration": 2, "bytes": {"sent": 900}, "protocol": "tcp", "note": "hi", "unread": 1},
        {"protocol": None, "duration": 3, "bytes": None},
    ]
    flat = {"note": ["hi", None], "protocol": ["tcp", None], "bytes.sent": [900, None]}
    flat["duration"] = [2, 3]
    tables = pd.DataFrame(flat), pd.DataFrame(flat).convert_dtypes(), pd.DataFrame(nested)
    for table in (*tables, pa.table(flat)):
        assert np.array_equal(encoder.encode(table), encoder.encode(nested))


def test_the_digest_names_this_scheme():
    """Stored models pin the digest, so other vectors need another one."""
    encoder = encoders.load("fields", "a,b,c:category")
    [vector] = encoder.encode([{"a": 100, "c": "tcp"}])
    filled = {int(at): round(100 * float(vector[at])) for at in np.flatnonzero(vector)}
    assert (encoder.digest, filled) == ("fields-1", {0: 881, 3: 100, 8: 58, 19: 58, 24: 58})


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([{"a": 1}, {"a": "tcp"}], "row 1: the field `a` holds 'tcp'.*:category"),
        ([{"a": float("inf")}], "finite"),
        ([{"a": 10**400}], "`a`"),
        ([{"a": [1]}], "not a number"),
        ([{"b": {"c": 1}}], "a category is"),
        ([{"z": 1}], "none of the fields `a`, `b`, only `z`"),
        (["text"], "named fields"),
        (pd.DataFrame({"a": [1], "B": ["x"]}), "no column `b`"),
    ],
)
def test_a_bad_record_names_its_field(records, cause):
    with pytest.raises(UserError, match=cause):
        encoders.load("fields", "a,b:category").encode(records)


@pytest.mark.parametrize(("spec", "cause"), [("a:categorical", "KIND"), ("a,a:number", "twice")])
def test_a_bad_list_is_refused(spec, cause):
    with pytest.raises(UserError, match=cause):
        parse_fields(spec)


names = st.text('ab .,:"\né', min_size=1).filter(lambda name: name == name.strip())
kinds = st.sampled_from(["number", "boolean", "category", "text"])


@given(st.lists(st.builds(Field, names, kinds), min_size=1, unique=True))
def test_any_names_survive_the_list(fields):
    assert parse_fields(format_fields(fields)) == fields
