import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from a2ing import encoders
from a2ing.errors import UserError

WORDS = encoders.load("words")


def similarity(first, second):
    a, b = WORDS.encode([first, second])
    return float(a @ b)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Served block blk_-65524181 to /10.251.39.242", "Served block blk_7 to /10.0.0.1"),
        ("job 3f2b8c1e-abcd-4e5f-9a6b-1c2d3e4f5a6b done", "job 00000000-1111-beef-cafe-3 done"),
        ("Sun Jan  3 23:59:01 node-7 sshd[41]: up", "Mon Feb 14 00:00:02 node-19 sshd[5]: up"),
        ('[31/Dec/2026:10:00:00] "GET /users/7"', '[01/Jan/2027:11:01:02] "GET /users/1234"'),
        ("Where is my café's card?", "where  is my CAFE\u0301's\u00a0card"),
    ],
)
def test_texts_that_differ_only_in_ids_dates_or_typing_are_equal(first, second):
    assert np.array_equal(*WORDS.encode([first, second]))


@pytest.mark.parametrize(
    ("text", "near", "far"),
    [
        ("transfer declined", "tranfser decline", "card arrival"),
        ("GET /api/users/7", "GET /api/users/7/photo", "GET /static/logo/7"),
        ("我的卡3天没到", "我的卡5天还没到", "请退款20元给我"),
        ("मेरा कार्ड कहाँ है", "कार्ड कहाँ है", "पैसे वापस करो"),
    ],
)
def test_alike_texts_are_nearer_in_any_script(text, near, far):
    assert 1 > similarity(text, near) > similarity(text, far) + 0.1


@given(st.lists(st.text(st.characters(exclude_categories=())), max_size=5))
def test_any_text_has_unit_length_and_the_same_bits_in_any_batch(texts):
    vectors = WORDS.encode(texts)
    assert (vectors.shape, vectors.dtype) == ((len(texts), 1024), np.float32)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert vectors.tobytes() == b"".join(WORDS.encode([text]).tobytes() for text in texts)


def test_the_digest_names_this_scheme():
    """Stored models pin the digest, so other vectors need another one."""
    [vector] = encoders.load("words", dimension=8).encode(["Lost card 42"])
    assert (WORDS.digest, np.round(100 * vector).tolist()) == (
        "words-1",
        [-51, 51, 51, 19, -32, -19, 19, 0],
    )


def test_texts_may_come_in_dicts_or_tables():
    texts = ["lost card", "refund"]
    for records in (
        np.array(texts),
        pd.Series(texts, index=[5, 2]),
        pd.DataFrame({"question": texts}),
        pd.DataFrame({"id": [1, 2], "text": texts}),
        [{"text": text, "id": 1} for text in texts],
    ):
        assert np.array_equal(WORDS.encode(records), WORDS.encode(texts))


def test_only_the_start_of_a_long_text_is_read():
    start = "ab " * encoders.MAX_TEXT_LENGTH
    assert np.array_equal(*WORDS.encode([start, start + "refund"]))


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ("one text", r"\[record\]"),
        (["fine", None], "row 1: expected a text"),
        (pd.Series(["fine", None]), "row 1: expected a text"),
        (pd.DataFrame({"subject": ["a"], "body": ["b"]}), "no `text`, only `subject`, `body`"),
    ],
)
def test_what_is_no_text_is_refused(records, cause):
    with pytest.raises(UserError, match=cause):
        WORDS.encode(records)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"name": "word"}, "unknown encoder 'word'"),
        ({"name": "./absent"}, "does not exist"),
        ({"name": "words", "fields": "a"}, "set it to `fields`"),
        ({"name": "words", "digest": "words-0"}, "rebuild --encoder"),
        ({"name": "words", "dimension": 10**6}, "from 1 to 4096"),
        ({"name": "fields"}, "A2ING_FIELDS"),
        ({"name": "fields", "fields": "a", "dimension": 7}, "leave the dimension unset"),
    ],
)
def test_a_wrong_choice_of_encoder_names_its_cause(arguments, cause):
    with pytest.raises(UserError, match=cause):
        encoders.load(**arguments)
