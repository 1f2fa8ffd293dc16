"""The page in real Chromium, against the real service."""

import base64
import http.server
import re
import threading

import numpy as np
import pytest
from playwright.sync_api import expect

from a2ing.demo.digits import picture
from tests.support.console import CENTRES, TOKEN

PICTURE = picture(np.zeros(64, np.float32))


def expect_record(page, text):
    expect(page.locator("#record .main-text:visible")).to_have_text(text)


def enter(page, text, *keys):
    page.keyboard.type(text)
    for key in keys:
        page.keyboard.press(key)


@pytest.fixture
def other_site():
    """Serves a blank page and an image, and lists the paths that were fetched."""
    fetched = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            fetched.append(self.path)
            self.send_response(200)
            self.end_headers()
            image = base64.b64decode(PICTURE.partition(",")[2])
            self.wfile.write(image if self.path.endswith(".png") else b"<html></html>")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port, fetched
        server.shutdown()


def test_keys_accept_complete_create_skip_and_undo(bench, visit):
    bench.teach_three_classes()
    asked = {text: bench.ask(text, list(CENTRES)) for text in "gfedcba"}
    page = visit(bench.console().url)
    steps = [
        ("a", "", ["Enter"], "card lost"),
        ("b", "2", [], "refund"),
        ("c", "", ["ArrowUp", "Enter"], "transfer"),
        ("d", "los", ["Enter"], "card lost"),
        ("e", " 2fa code", ["Enter"], "2fa code"),
        ("f", "", ["Control+s"], None),
    ]
    for text, typed, keys, _ in steps:
        expect_record(page, text)
        enter(page, typed, *keys)
    expect_record(page, "g")
    enter(page, "", "Control+z", "Control+z")
    expect_record(page, "e")
    assert bench.answers(8) == [
        *((asked[text], label) for text, _, _, label in steps),
        (asked["f"], None),
        (asked["e"], None),
    ]
    page.reload()
    expect_record(page, "e")
    expect(page.locator("#queue .brief")).to_have_text(["e", "f", "g"])


def test_a_near_duplicate_name_is_questioned_before_it_is_created(bench, visit):
    bench.teach_three_classes()
    second, first = bench.ask("second"), bench.ask("first")
    page = visit(bench.console().url)
    expect_record(page, "first")
    for name in ("refnud", "refunds", "Card_Lots", "lost card"):
        page.fill("#name", name)
        expect(page.locator(".option").first).to_have_text(re.compile("refund$|card lost$"))
    page.fill("#name", "refund 2")
    expect(page.locator(".option")).to_have_text(["New class refund 2"])

    page.fill("#name", "tranfser")
    expect(page.locator(".option")).to_have_text(["Did you mean transfer", "New class tranfser"])
    enter(page, "", "Enter")
    expect_record(page, "first")
    enter(page, "", "Enter")
    enter(page, "transfers", "Enter", "ArrowDown", "Enter")
    assert bench.answers(2) == [(first, "transfer"), (second, "transfers")]


def test_digits_are_typed_when_classes_are_numbers_and_a_held_key_answers_once(bench, visit):
    bench.deployment.send("labels", [{"vector": [n, 0, 0, 0], "label": n} for n in (2, 10)])
    bench.deployment.read("events", 2)
    asked = {text: bench.ask(text, ["10", "2"]) for text in "dcba"}
    page = visit(bench.console().url)
    expect_record(page, "a")
    enter(page, "1", "Enter", "F2")
    for _ in range(3):
        page.keyboard.down("Enter")
    expect_record(page, "d")
    assert bench.answers(3) == [(asked["a"], "1"), (asked["b"], "2"), (asked["c"], "10")]


def test_only_the_shown_and_ticked_members_of_a_cluster_are_labelled_at_once(bench, visit):
    members = {text: bench.ask(text, reason="novel", cluster=2**53 - 1) for text in "cba"}
    bench.ask("a newer question")
    page = visit(bench.console().url)
    expect(page.locator(".member")).to_have_text(["a", "b", "c"])
    bench.ask("came later", reason="novel", cluster=2**53 - 1)
    expect(page.locator("#queue .item").first).to_contain_text("4 records")
    enter(page, "", "ArrowRight", "Control+x")
    enter(page, "crypto", "Shift+Enter")
    expect_record(page, "b")
    assert bench.answers(2) == [(members["a"], "crypto"), (members["c"], "crypto")]


def test_two_people_get_different_requests_and_lose_nothing_to_a_restart(bench, visit):
    asked = {text: bench.ask(text) for text in "ba"}
    console = bench.console()
    one = visit(console.url)
    expect_record(one, "a")
    one.wait_for_event("response")
    two = visit(console.url)
    expect_record(two, "b")
    expect(one.locator("#queue .item").last).to_contain_text("Someone is on it")

    console.close()
    enter(two, "dog", "Enter")
    expect(two.locator("#notice")).to_contain_text("Not saved")
    expect(two.locator("#trouble")).to_contain_text("not answering")
    expect_record(two, "b")
    bench.console(port=console.port)
    expect(two.locator("#trouble")).to_be_hidden()
    for page, label in ((two, "dog"), (one, "cat")):
        enter(page, label, "Enter")
    assert set(bench.answers(2)) == {(asked["a"], "cat"), (asked["b"], "dog")}


def test_meta_stays_text_and_images_load_only_from_allowed_hosts(bench, visit, other_site):
    port, fetched = other_site
    markup = f"<img src=http://127.0.0.1:{port}/markup.png onerror=alert(1)>"
    bench.deployment.send("labels", [{"vector": [1, 0, 0, 0], "label": markup}])
    bench.deployment.read("events", 1)
    meta = {
        "text": markup,
        markup: "javascript:alert(1)",
        "photo": f"http://127.0.0.1:{port}/allowed.png",
        "image": f"http://localhost:{port}/blocked.png",
        "inline": PICTURE,
    }
    bench.ask(meta, [markup], id=markup, reason=markup)
    page = visit(bench.console(image_hosts=(f"127.0.0.1:{port}",)).url)
    expect_record(page, markup)
    expect(page.locator(".option bdi")).to_have_text(markup)
    expect(page.locator("#record a")).to_have_text([meta["image"]])
    expect(page.locator("#record img")).to_have_count(2)
    for image in page.locator("#record img").all():
        expect(image).to_have_js_property("naturalWidth", 50)
    page.click("nav >> text=Overview")
    expect(page.locator("#classes bdi")).to_have_text(markup)
    assert set(fetched) == {"/allowed.png"}


def test_another_sites_page_can_neither_read_nor_submit(bench, visit, other_site):
    request_id, url = bench.ask("private"), bench.console().url
    page = visit(f"http://127.0.0.1:{other_site[0]}/")
    outcomes = page.evaluate(
        """async ([url, request_id]) => {
          const body = JSON.stringify({request_ids: [request_id], label: "forged"});
          const headers = {"Content-Type": "application/json"};
          await fetch(url + "api/answer", {method: "POST", body, mode: "no-cors"}).catch(() => {});
          const calls = await Promise.allSettled([
            fetch(url + "api/answer", {method: "POST", body, headers}),
            fetch(url + "api/overview"),
          ]);
          return calls.map((call) => call.status);
        }""",
        [url, request_id],
    )
    assert outcomes == ["rejected", "rejected"]
    assert bench.answers() == []


def test_a_token_is_typed_once_or_comes_in_the_link(bench, visit):
    bench.ask("private")
    url = bench.console(token=TOKEN).url
    page = visit(url)
    page.fill("#token", "wrong")
    enter(page, "", "Enter")
    expect(page.locator("#token-refused")).to_be_visible()
    page.fill("#token", TOKEN)
    enter(page, "", "Enter")
    expect_record(page, "private")
    page.reload()
    expect(page.locator("#open-count")).to_have_text("1")

    linked = visit(f"{url}#token={TOKEN}")
    expect(linked.locator("#open-count")).to_have_text("1")
    assert linked.url == url


def test_the_overview_shows_the_model_corrects_a_label_and_merges(bench, visit):
    bench.teach_three_classes()
    request_id = bench.ask("my money back", vector=[*CENTRES["refund"][:3], 0.25])
    bench.deployment.send("labels", [{"request_id": request_id, "label": "transfer"}])
    page = visit(bench.console().url + "#overview")
    counts = page.locator("#classes .number")
    expect(counts).to_have_text(["6", "6", "7"])
    expect(page.locator("#events .row")).to_have_count(3)
    expect(page.locator("#graph text")).to_have_count(3)

    page.locator(".suspect", has_text="my money back").get_by_text("Change to refund").click()
    expect(counts).to_have_text(["6", "7", "6"])
    page.get_by_label("Rename or merge transfer").click()
    enter(page, "refund")
    expect(page.locator("#rename-effect")).to_contain_text("cannot be undone")
    enter(page, "", "Enter")
    expect(counts).to_have_text(["6", "13"])
