import pytest

from a2ing.console.access import Access
from a2ing.console.meta import Part, parts

ACCESS = Access(image_hosts=("img.example",))


@pytest.mark.parametrize(
    ("meta", "kind"),
    [
        ("<b>hello</b>", "text"),
        ({"link": "https://tickets.example/7"}, "link"),
        ({"link": "javascript:alert(1)"}, "text"),
        ({"image": "https://img.example/7"}, "image"),
        ({"url": "https://img.example/7.JPG?size=2"}, "image"),
        ({"image": "https://other.example/7"}, "blocked-image"),
        ({"image": "https://other.example\\@img.example/7"}, "text"),
        ({"image": "https://img.example:port/7"}, "text"),
        ({"image": "https://[broken/7"}, "text"),
        ({"image": "data:image/png;base64,AAAA"}, "image"),
        ({"image": "data:text/html;base64,AAAA"}, "text"),
        ({"scan": b"\x89PNG\r\n"}, "image"),
        ({"scan": b"\xfe\xfe"}, "text"),
    ],
)
def test_a_value_becomes_the_part_that_is_safe_for_it(meta, kind):
    assert [part.kind for part in parts(meta, ACCESS)] == [kind]


def test_nested_fields_are_named_by_their_path():
    meta = {"user": {"tags": ["a", "b"], "age": None}, "box": [1, 2.5]}
    assert parts(meta, ACCESS) == [
        Part("text", "user.tags.1", "a"),
        Part("text", "user.tags.2", "b"),
        Part("text", "box", "1, 2.5"),
    ]


def test_a_flood_of_fields_is_cut_and_counted():
    shown = parts(["x"] * 5000, ACCESS)
    assert len(shown) == 101
    assert shown[-1].value == "and 4900 more fields"
