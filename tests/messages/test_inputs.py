import json

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from structlog.testing import capture_logs

from a2ing import encoders
from a2ing.errors import UserError
from a2ing.messages.formats import JSON, MSGPACK
from a2ing.messages.schemas import Label
from tests.support.bad_input import GOOD
from tests.support.deployment import float32
from tests.support.readers import feature, label, reader_for

RECORD = {"id": "a", "vector": GOOD, "meta": {"n": 1}}


@pytest.mark.parametrize("format", ["msgpack", "json"])
@pytest.mark.parametrize(
    "value",
    [
        msgpack.packb(RECORD),
        msgpack.packb(RECORD | {f"extra{n}": n for n in range(20)}),
        msgpack.packb(RECORD | {"text": 5, "record": [], "key": 3}),
        json.dumps(RECORD).encode(),
        b"\xef\xbb\xbf\n " + json.dumps(RECORD, indent=2).encode(),
        json.dumps({"schema": {"type": "struct"}, "payload": RECORD}).encode(),
    ],
)
def test_a_record_is_read_whatever_the_deployments_format(format, value):
    assert feature(reader_for(format=format), value) == ("a", float32(GOOD), {"n": 1}, None)


def test_nan_in_json_is_kept_in_meta_missing_in_a_field_and_refused_in_a_vector():
    nan = float("nan")
    assert np.isnan(feature(reader_for(), json.dumps(RECORD | {"meta": nan}).encode()).meta)
    fields = reader_for("fields", "a")
    assert feature(fields, b'{"a": NaN}').vector == feature(fields, {"a": None}).vector
    assert "NaN" in str(feature(reader_for(), json.dumps({"vector": [nan] * 4}).encode()))


@pytest.mark.parametrize("dimension", [2, 4, 64, 384])
def test_big_endian_bytes_are_refused_by_name(dimension):
    rng, reader = np.random.default_rng(0), reader_for(dimension=dimension)
    whole, real = rng.integers(1, 1000, (100, dimension)), rng.normal(size=(100, dimension))

    def refused(rows, order):
        results = reader.objects({"vector": row.astype(order).tobytes()} for row in rows)
        return sum(isinstance(each, UserError) and "big-endian" in str(each) for each in results)

    assert refused(whole, ">f4") == 100
    # A few arbitrary numbers can be valid in both orders.
    assert refused(np.c_[whole[:, :1], real[:, 1:]], ">f4") >= (100 if dimension >= 64 else 80)
    assert refused(real, ">f4") >= (100 if dimension >= 64 else 40)
    assert refused([*whole, *real], "<f4") == 0


def test_vanishing_probabilities_are_not_taken_for_swapped_bytes():
    logits = np.random.default_rng(0).normal(size=(20_000, 4)) * 40
    shares = np.exp(logits - logits.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    results = reader_for().objects({"vector": float32(row)} for row in shares)
    assert [each for each in results if isinstance(each, UserError)] == []


def test_an_existing_topic_is_read_by_its_paths():
    message = {"event": {"key": 7, "embedding": GOOD, "body": "Hello"}, "id": [], "text": 1}
    paths = {"id_field": "event.key", "vector_field": "event.embedding", "text_field": "event.body"}
    assert feature(reader_for(**paths), message) == (7, float32(GOOD), None, None)
    text = feature(reader_for("words", **paths), message)
    assert text == (
        7,
        encoders.load("words").encode(["Hello"]).tobytes(),
        {"text": "Hello"},
        "Hello",
    )


def test_a_number_in_a_path_picks_an_item_of_a_list():
    message = {"data": [{"embedding": GOOD}]}
    assert feature(reader_for(vector_field="data.0.embedding"), message).vector == float32(GOOD)
    assert "no `data.1." in str(feature(reader_for(vector_field="data.1.embedding"), message))


def test_a_registrys_value_is_never_taken_for_plain_text():
    reader = reader_for("words", text_field=".")
    assert "A2ING_SCHEMA_REGISTRY_URL" in str(feature(reader, b"\0\0\0\0\x07\x04hi"))


@pytest.mark.parametrize("line", [b"session closed", b'{"not": "parsed"}', b"caf\xe9", b""])
def test_a_value_may_be_the_text_itself(line):
    reader = reader_for("words", text_field=".")
    assert feature(reader, line).record == line.decode(errors="replace")
    assert label(reader, {"text": "a", "label": "b"}).example.record == "a"


def test_a_long_or_broken_text_is_still_read():
    reader = reader_for("words", format="json")
    assert len(feature(reader, {"text": "\0" * 500_000}).record) == encoders.MAX_TEXT_LENGTH
    assert feature(reader, b'{"text": "cut \\ud83d"}').record == "cut ?"


def test_a_person_sees_the_fields_that_are_read_and_all_are_kept_if_they_fit():
    reader = reader_for("fields", "bytes.sent,protocol:category")
    fields = {"bytes": {"sent": 9}, "protocol": "tcp", "port": 80}
    shown = {"bytes.sent": 9, "protocol": "tcp"}
    assert feature(reader, fields | {"id": 1})[2:] == (shown, fields)
    assert feature(reader, fields | {"meta": "own"})[2:] == ("own", fields)
    assert feature(reader, fields | {"dump": "x" * 100_000})[2:] == (shown, shown)


def test_a_field_that_no_record_has_is_reported():
    with capture_logs() as logs:
        reader_for("fields", "a,b,mispelt").objects([{"a": 1}, {"b": 1}] * 600)
    assert {tuple(each["fields"]) for each in logs} == {("mispelt",)}


@pytest.mark.parametrize(
    ("encoder", "message", "cause"),
    [
        ("vector", {"text": "hi"}, "A2ING_ENCODER"),
        ("vector", b"\0\0\0\0\x07\x02a", "A2ING_SCHEMA_REGISTRY_URL"),
        ("words", {"body": "hi"}, "no `text`, only `body`"),
        ("words", {"text": None}, "must be a text"),
        ("words", b"a plain line", "A2ING_TEXT_FIELD=."),
        ("words", b"[ib_sm] a plain line", "A2ING_TEXT_FIELD=."),
        ("words", {"text": "hi", "id": {"$oid": "7"}}, "A2ING_ID_FIELD"),
    ],
)
def test_a_refusal_names_the_setting(encoder, message, cause):
    assert cause in str(feature(reader_for(encoder), message))


def test_a_bad_record_leaves_its_neighbours_in_place():
    sent = [{"vector": GOOD}, {}, {"vector": [1e30] * 4}, {"vector": [0] * 4}]
    first, absent, huge, last = reader_for().objects(sent)
    assert (first.vector, last.vector) == (float32(GOOD), bytes(16))
    assert "no `vector`" in str(absent)
    assert "magnitude" in str(huge)


def test_an_example_keeps_its_meta_and_its_own_fields_named_like_ours():
    own = {"size": 3, "to": ["a@b"], "key": 5, "ref": "x"}
    reader = reader_for("fields", "size")
    message, example = label(reader, own | {"id": 1, "label": "a", "by": "me", "meta": "m"})
    assert message == Label("a", by="me")
    assert (example.id, example.meta, example.record) == (1, "m", own)
    nested = {"size": 3, "request_id": "q", "label": 2}
    assert label(reader, {"record": nested, "junk": True}).example.record == nested


def test_a_request_sent_back_with_a_label_is_an_answer():
    echoed = {"request_id": "r", "id": 1, "vector": GOOD, "record": "hi", "meta": {}, "label": 1.0}
    assert label(reader_for("words"), echoed) == (Label(1.0, "r"), None)
    assert label(reader_for(), {"ref": "x", "junk": True}) == (Label(ref="x", junk=True), None)
    assert "no `text`" in str(label(reader_for("words"), {"vector": GOOD, "label": "a"}))


def test_stored_records_move_between_encoders():
    words, fields = reader_for("words"), reader_for("fields", "text:text,n")
    expected = feature(words, {"text": "hi"}).vector
    stored = [("hi", {"text": "other"}), (None, {"text": "hi"}), (None, "hi"), ({"text": "hi"}, 5)]
    assert [each.vector for each in words.stored(stored)] == [expected] * 4
    assert {each.vector for each in fields.stored(stored)} == {feature(fields, {"text": "hi"})[1]}
    assert "no `text`" in str(words.stored([(None, None)])[0])


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text("a1\ud83d ")
names = st.sampled_from([*Label.__struct_fields__, "a", "b", "schema", "payload"])
data = st.recursive(
    scalars, lambda each: st.lists(each) | st.dictionaries(names, each), max_leaves=4
)
READERS = [reader_for("words"), reader_for("fields", "a,b:category,text:text,meta.a")]


@given(st.sampled_from(READERS), st.dictionaries(names, data, max_size=4))
def test_whatever_is_accepted_can_be_encoded_stored_and_encoded_again(reader, message):
    value = json.dumps(message).encode()
    result = label(reader, value)
    for each in (feature(reader, value), getattr(result, "example", None)):
        if each and not isinstance(each, UserError):
            JSON.encode(each)
            stored = msgpack.unpackb(MSGPACK.encode(each))
            assert reader.stored([(stored[3], stored[2])])[0].vector == each.vector
