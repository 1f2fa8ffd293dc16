import pytest

from a2ing.console.access import Access
from a2ing.console.meta import Part, parts

ACCESS = Access(image_hosts=("img.example",))


@pytest.mark.parametrize(
    ("meta", "kind"),
    [
        ("<b>hello</b>", "main"),
        ({"link": "https://tickets.example/7"}, "link"),
        ({"link": "javascript:alert(1)"}, "main"),
        ({"image": "https://img.example/7"}, "image"),
        ({"url": "https://img.example/7.JPG?size=2"}, "image"),
        ({"image": "https://other.example/7"}, "blocked-image"),
        ({"image": "https://other.example\\@img.example/7"}, "main"),
        ({"image": "https://img.example:port/7"}, "main"),
        ({"image": "https://[broken/7"}, "main"),
        ({"image": "data:image/png;base64,AAAA"}, "image"),
        ({"image": "data:text/html;base64,AAAA"}, "main"),
        ({"scan": b"\x89PNG\r\n"}, "image"),
        ({"scan": b"\xfe\xfe"}, "main"),
    ],
)
def test_a_value_becomes_the_part_that_is_safe_for_it(meta, kind):
    assert [part.kind for part in parts(meta, None, ACCESS)] == [kind]


def test_nested_fields_are_named_by_their_path():
    meta = {"user": {"tags": ["a", "b"], "age": None}, "box": [1, 2.5]}
    assert parts(meta, None, ACCESS) == [
        Part("text", "user.tags.1", "a"),
        Part("text", "user.tags.2", "b"),
        Part("text", "box", "1, 2.5"),
    ]


def test_a_flood_of_fields_is_cut_and_counted():
    shown = parts(["x"] * 5000, None, ACCESS)
    assert len(shown) == 201
    assert shown[-1].value == "and 4800 more fields"


AGENT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0 Safari"
LINE = "081109 203615 148 INFO dfs.DataNode: PacketResponder 1 terminating"


@pytest.mark.parametrize(
    ("meta", "record", "leading"),
    [
        ({**{f"f{n}": n for n in range(300)}, "text": "Help"}, None, [("main", "text")]),
        ({"user_agent": AGENT, "ticket": {"body": "Help"}}, None, [("main", "ticket.body")]),
        ({"subject": " ", "note": "my card is gone", "ua": AGENT}, None, [("main", "note")]),
        ({"subject": "Card", "body": "Gone"}, None, [("main", "subject"), ("main", "body")]),
        ({"host": "a", "问": "我的银行卡丢了怎么办"}, None, [("main", "问")]),
        ({"customer": "Ada"}, "Where is my card?", [("main", "text")]),
        ({"q": "Why?", "x": "not what was encoded"}, "Why?", [("main", "q")]),
        ({"text": LINE}, LINE, [("log", "text")]),
        ({"protocol": "tcp", "bytes": 7}, {"protocol": "tcp", "bytes": 7}, []),
    ],
)
def test_the_text_leads(meta, record, leading):
    shown = [(part.kind, part.name) for part in parts(meta, record, ACCESS)]
    assert shown[: len(leading)] == leading
    assert {kind for kind, _ in shown[len(leading) :]} <= {"text"}


def test_encoded_fields_are_shown_beside_a_meta_of_the_senders_own():
    shown = parts({"site": "eu"}, {"site": "eu", "bytes": {"sent": 7}, "ok": True}, ACCESS)
    assert [(part.name, part.value) for part in shown] == [
        ("site", "eu"),
        ("bytes.sent", "7"),
        ("ok", "true"),
    ]
