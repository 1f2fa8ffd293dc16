"""Texts and named fields, for the encoders."""

import json

import pandas as pd
import pytest

from a2ing.errors import UserError
from a2ing.files import Layout

WORDS, FIELDS = Layout(encoder="words"), Layout(encoder="fields")
QUESTIONS = ["where is my card", "hello, I lost 5 cards; help", 'a "quoted"\nword', "12"]


@pytest.mark.parametrize("name", ["text", "Message", "utterance"])
@pytest.mark.parametrize("separator", ",;\t")
def test_the_text_is_the_column_of_that_name_or_the_only_one(read, name, separator):
    saved = pd.DataFrame({"id": "x", "day": "2024-01-05", name: QUESTIONS, "n": 3, "kind": "p"})
    table = read(saved.to_csv(index=False, sep=separator), expected=WORDS, label_column="kind")
    assert (table.X, table.labels) == (QUESTIONS, ["p"] * 4)


def test_two_columns_of_text_need_a_choice(read):
    saved = '{"subject": "hi", "ticket": {"words": "help me"}}'
    with pytest.raises(UserError, match=r"--text-column.*'subject', 'ticket.words'"):
        read(saved, expected=WORDS)
    assert read(saved, expected=WORDS, text_column="ticket.words").X == ["help me"]


def test_text_without_an_encoder_names_the_option(read):
    for options in ({}, {"text_column": "text"}):
        with pytest.raises(UserError, match="--encoder"):
            read("text,label\nhello,p\n", **options)


def test_the_first_of_texts_without_a_header_is_kept_or_asked_about(read):
    options = {"expected": WORDS, "label_column": "last"}
    assert read("lost it,p\nfound it,q\nlost again,p\n", **options).labels == [*"pqp"]
    with pytest.raises(UserError, match="--header or --no-header"):
        read("lost it,p\nfound it,q\n", **options)


@pytest.mark.parametrize("first", ["Jun 14 15:16:01 sshd: a, b", "[ 1.25] usb 1-1", "081109 2:30"])
def test_each_line_of_a_log_is_a_text(read, first):
    lines = [first, 'open "quote, and; more', "at Main.run"]
    assert lines == read("\r\n\r\n".join(lines), "app.log", expected=WORDS).X


def test_a_new_model_takes_its_fields_from_the_file(read):
    rows = range(40)
    saved = pd.DataFrame(
        {
            "id": rows,
            "bytes, sent": [n % 7 / 2 for n in rows],
            "protocol": ["tcp", "NA"] * 20,
            "urgent": [True, False] * 20,
            "note": [f"port {n} is shut" for n in rows],
            "session": [f"s{n}x" for n in rows],
            "day": [f"Jan {n % 9}, 2024" for n in rows],
            "label": "p",
        }
    )
    table = read(saved.to_csv(index=False), expected=FIELDS)
    assert table.layout.fields == '"bytes, sent",protocol:category,urgent,note:text'
    assert table.X[1] == {
        "bytes, sent": 0.5,
        "protocol": "NA",
        "urgent": 0,
        "note": "port 1 is shut",
    }


def test_a_models_fields_are_found_by_path_and_may_be_absent_from_json(read):
    expected = Layout(encoder="fields", fields="bytes.sent,zone:category,rare")
    saved = json.dumps([{"zone": 7, "bytes": {"sent": 2.0}, "more": 1}, {"zone": "b"}])
    assert read(saved, expected=expected).X == [
        {"bytes.sent": 2, "zone": 7, "rare": None},
        {"bytes.sent": None, "zone": "b", "rare": None},
    ]
    with pytest.raises(UserError, match="none of the model's fields"):
        read('{"other": 1}', expected=expected)
    with pytest.raises(UserError, match="the column 'rare', which is missing"):
        read("bytes.sent,zone\n1,b\n", expected=expected)


def test_a_word_in_a_field_of_numbers_is_refused_with_its_line(read):
    with pytest.raises(UserError, match=r"line 22, column 'a'.*'oops'"):
        read("a,b\n" + "".join(f"{n}.5,x\n" for n in range(20)) + "oops,x\n", expected=FIELDS)


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ('a,b\n"1,300.5",x\n2,y\n3,y\n', "thousands separators"),
        ("a,b\n$5,x\n$6,y\n", "is not a number"),
        ("name,a\nx,1\ny,2\nTotal,3\n", "totals"),
    ],
)
def test_amounts_and_totals_do_not_become_categories_or_records(read, saved, message):
    with pytest.raises(UserError, match=message):
        read(saved, expected=FIELDS)


def test_a_few_codes_are_categories_though_most_are_numbers(read):
    assert read("doors\n" + "2\n4\n5more\n" * 9, expected=FIELDS).layout.fields == "doors:category"


@pytest.mark.parametrize("above", ["Report,\n,\n", "sep=,\n"])
def test_a_title_above_two_columns_of_text_is_passed_over(read, above):
    assert read(above + "text,kind\nlost it,p\n", expected=WORDS, label_column="kind").X == [
        "lost it"
    ]


def test_fields_without_a_header_go_by_position(read):
    table = read("0,tcp,5,ok\n1,udp,7,bad\n", expected=FIELDS, label_column="last")
    assert table.layout.fields == "0,1:category,2"
    assert read("3,tcp,9\n4,udp,8\n", expected=table.layout).X[0] == {"0": 3, "1": "tcp", "2": 9}
