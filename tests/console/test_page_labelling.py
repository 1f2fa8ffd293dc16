"""Answering requests in a real browser, against the real service."""

import re

from playwright.sync_api import expect

from tests.support.console import near
from tests.support.page import (
    PHONE,
    button,
    check_accessible,
    enter,
    expect_last,
    expect_record,
    idle,
    read,
)

CLUSTER = {"reason": "novel", "cluster": 2**53 - 1}
CLICK_AS_IT_APPEARS = """label => new MutationObserver((_, observer) => {
  const first = document.querySelector(".option.candidate");
  if (!first?.textContent.includes(label)) return;
  observer.disconnect();
  first.click();
}).observe(document.body, {subtree: true, childList: true, characterData: true})"""


def candidate(page, place=0):
    return page.locator(".option.candidate .class-name").nth(place)


def test_keys_accept_complete_create_skip_and_undo_even_after_a_reload(bench, visit):
    bench.teach_three_classes()
    asked = {text: bench.ask(text, vector=near("refund", ord(text) / 99)) for text in "hgfedcba"}
    page = visit(bench.console().url)
    expect(page.locator(".examples .brief").first).to_contain_text("refund-")
    check_accessible(page)
    expected = []
    for text, typed, keys, label in [
        ("a", "", ["Enter"], "refund"),
        ("b", "", ["Control+1"], "refund"),
        ("c", "", ["ArrowDown", "Enter"], 1),
        ("d", "los", ["Enter"], "card lost"),
        ("e", "2FA reset", ["Enter"], "2FA reset"),
        ("f", "", ["Control+j"], "junk"),
        ("g", "", ["Control+s"], None),
    ]:
        expect_record(page, text)
        read(page)
        expected.append((asked[text], candidate(page, 1).inner_text() if label == 1 else label))
        enter(page, typed, *keys)
        expect_last(page, "applied")
    page.reload()
    expect_record(page, "h")
    enter(page, "", "Control+z", "Control+z", "Control+z")
    expect_record(page, "e")
    expect_last(page, "applied", "Undo “2FA reset”")
    assert bench.answers(10) == [*expected, *((asked[text], None) for text in "gfe")]
    assert {each["by"] for each in bench.written()} == {"ada"}
    expect(page.locator("#queue .brief")).to_have_text(["e", "f", "g", "h"])


def test_an_answer_goes_to_the_record_on_view_and_to_no_other(bench, visit):
    bench.teach_three_classes()
    asked = {text: bench.ask(text, vector=near("refund", ord(text) / 99)) for text in "gfedcba"}
    page = visit(bench.console().url)
    expect_record(page, "a")
    idle(page)
    page.locator("#queue .item").nth(2).click()
    expect_record(page, "c")
    idle(page)
    candidate(page).dblclick(delay=60)
    expect_record(page, "a")
    read(page)
    button(page, "Skip").dblclick(delay=60)
    expect_record(page, "b")
    read(page)
    for _ in range(3):
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    expect_record(page, "d")

    # The Enter that ends an input method's composition is not an answer.
    ime = page.context.new_cdp_session(page)
    ime.send(
        "Input.imeSetComposition", {"text": "へんきん", "selectionStart": 4, "selectionEnd": 4}
    )
    ime.send("Input.dispatchKeyEvent", {"type": "keyDown", "key": "Enter", "keyCode": 229})
    idle(page)
    ime.send("Input.insertText", {"text": "返金"})
    expect(page.locator("#name")).to_have_value("返金")
    enter(page, "", "Enter")

    expect_record(page, "e")
    enter(page, "tra")
    bench.deployment.send("labels", [{"request_id": asked["e"], "label": "refund"}])
    expect(page.locator("#overtaken")).to_be_visible()
    enter(page, "nsfer", "Enter")
    expect_record(page, "f")
    expect(page.locator("#name")).to_have_value("")
    expect_last(page, "applied")
    labels = {"c": "refund", "a": None, "b": "refund", "d": "返金"}
    assert bench.answers(4) == [(asked[text], label) for text, label in labels.items()]


def test_a_link_opens_a_request_beyond_the_head_of_the_queue(bench, visit):
    oldest = bench.ask("oldest")
    bench.deployment.send("label-requests", [bench.request("newer") for _ in range(120)])
    console = bench.console()
    page = visit(console.url)
    expect_record(page, "newer")
    page.goto(f"{console.url}#/label?request={oldest}")
    expect_record(page, "oldest")


def test_names_are_found_by_any_word_and_a_near_duplicate_is_questioned(bench, visit):
    names = ["CardPaymentReversedByMerchant", "Refund (EU)", "transfer", "card lost", "10"]
    names += [f"queue {letter}" for letter in "abcdefghijkl"]
    bench.teach({"vector": [n, 0, 0, 0], "label": name} for n, name in enumerate(names))
    third, second, first = bench.ask("third"), bench.ask("second"), bench.ask("first")
    page = visit(bench.console().url)
    expect_record(page, "first")
    options = page.locator(".option")
    expect(options).to_have_count(len(names))
    for typed, found in {
        "merchant": names[0],
        "refund eu": "Refund (EU)",
        "Card_Lots": "Did you mean card lost",
        "lost card": "card lost",
        "transfer 2": "New class transfer 2",
    }.items():
        page.fill("#name", typed)
        expect(options.first).to_have_text(found)
    page.fill("#name", "queue")
    expect(page.locator(".option.known")).to_have_count(12)

    page.fill("#name", "tranfser")
    expect(options).to_have_text(["Did you mean transfer", "New class tranfser"])
    enter(page, "", "Enter")
    expect_record(page, "first")
    read(page)
    enter(page, "", "Enter")
    enter(page, "transfers", "Enter", "ArrowDown", "Enter")
    enter(page, "1", "Enter")
    assert bench.answers(3) == [(first, "transfer"), (second, "transfers"), (third, "1")]


def test_the_ticked_members_of_a_cluster_are_labelled_and_the_rest_get_fresh_candidates(
    bench, visit
):
    bench.teach_three_classes()
    members = {text: bench.ask(text, ["refund"], **CLUSTER) for text in "jihgfedcba"}
    bench.ask("another question")
    console = bench.console()
    page = visit(console.url)
    expect(page.locator(".member")).to_have_text(list("abcdefgh"))
    enter(page, "", "Control+x")
    check_accessible(page)
    page.locator("#queue .item").last.click()
    expect_record(page, "another question")
    page.locator("#queue .item").first.click()
    expect(page.locator(".member.unticked")).to_have_text(["a"])
    enter(page, "#crypto", "Enter")
    expect_record(page, "a")
    enter(page, "", "Control+z")
    expect(page.locator(".member.unticked")).to_have_text(["a"])
    enter(page, "#crypto", "Enter")
    expect_last(page, "applied", "Label 7 records")
    ticked = [members[text] for text in "bcdefgh"]
    steps = [(id, label) for label in ("#crypto", None, "#crypto") for id in ticked]
    assert bench.answers(21) == steps

    enter(page, "", "Control+s")
    expect(page.locator(".member")).to_have_text(["i", "j"])
    expect(candidate(page)).to_have_text("#crypto")
    page.evaluate(CLICK_AS_IT_APPEARS, "coins")
    assert console.change("rename", old="#crypto", to="coins", by="bob") == "applied"
    expect(page.locator("#notice")).to_contain_text("nothing was saved")
    expect(candidate(page)).to_have_text("coins")
    expect(page.locator(".member")).to_have_text(["i", "j"])
    expect(page.locator(".option", has_text="#crypto")).to_have_count(0)


def test_two_people_get_different_requests_and_lose_nothing_to_a_restart(bench, visit):
    asked = {text: bench.ask(text) for text in "ba"}
    console = bench.console()
    one = visit(console.url)
    expect_record(one, "a")
    idle(one)
    two = visit(console.url, "bob")
    expect_record(two, "b")
    expect(one.locator("#queue .item").last).to_contain_text("Someone is on it")

    enter(one, "cat")
    console.close()
    enter(two, "dog", "Enter")
    expect(two.locator("#trouble")).to_contain_text("not answering. 1 change is waiting")
    expect_last(two, "sending")
    bench.console(port=console.port)
    expect_last(two, "applied")
    enter(one, "", "Enter")
    assert bench.answers(2) == [(asked["b"], "dog"), (asked["a"], "cat")]


def test_a_phone_does_the_whole_job_by_touch_with_many_long_names(bench, visit):
    names = [f"CardPaymentReversedByMerchantAfterDispute_{number}" for number in range(1000)]
    bench.teach({"vector": [n, 0, 0, 0], "label": name} for n, name in enumerate(names))
    ticket = bench.ask({"ticket": {"body": "My card is gone. " * 300}, "url": "x" * 300})
    last = bench.ask("last")
    members = [bench.ask(text, **CLUSTER) for text in "ba"]
    page = visit(bench.console().url, **PHONE)
    expect_record(page, "a")
    page.get_by_label("Include record-3").tap()
    for control in page.locator("button:visible, .tick, nav a, .option.candidate").all():
        assert min(control.bounding_box()[side] for side in ("width", "height")) >= 44, control
    check_accessible(page)
    page.locator(".option", has_text=re.compile("_577$")).tap()
    expect_record(page, "b")
    button(page, "Next request").tap()
    expect_record(page, "last")
    read(page)
    box = button(page, "Junk").bounding_box()
    for _ in range(2):
        page.touchscreen.tap(box["x"] + 9, box["y"] + 9)
    button(page, "List").tap()
    check_accessible(page)
    page.locator("#queue .item", has_text="My card").tap()
    for shown in (page.locator("#record .main-text"), candidate(page), button(page, "Skip")):
        expect(shown).to_be_in_viewport()
    check_accessible(page)
    page.keyboard.press("PageDown")
    assert page.locator("#record").evaluate("record => record.scrollTop") > 100
    read(page)
    button(page, "Skip").tap()
    assert bench.answers(3) == [(members[1], names[577]), (last, "junk"), (ticket, None)]

    for view, content in (("Labels", ".label-row"), ("Overview", "#graph circle")):
        page.locator("nav").get_by_text(view).tap()
        expect(page.locator(content).first).to_be_visible()
        check_accessible(page)
