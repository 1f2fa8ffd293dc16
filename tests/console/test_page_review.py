"""The Labels view and the overview, in a real browser."""

import numpy as np
from playwright.sync_api import expect

from tests.support.console import CENTRES, near
from tests.support.deployment import wait_for
from tests.support.page import button, check_accessible, click, enter, expect_last, idle, read


def cloud(label, count, seed):
    return np.random.default_rng(seed).normal([*CENTRES[label][:3], 0], 1, (count, 4)).tolist()


def teach_clouds(bench, each):
    bench.teach(
        {"id": f"{label}-{row}", "vector": x, "label": label}
        for seed, label in enumerate(CENTRES)
        for row, x in enumerate(cloud(label, each, seed))
    )


def test_labels_are_searched_changed_retracted_and_reverted(bench, visit):
    bench.teach_three_classes()
    bench.teach(
        {"id": n, "vector": [0, 0, 0, n], "meta": f"Bitcoin {n}", "label": "refund", "by": "bob"}
        for n in range(9, 13)
    )
    console = bench.console()
    page = visit(console.url + "#labels")
    rows = page.locator(".label-row")
    expect(rows).to_have_count(22)
    page.fill("#search", "bitcoin")
    expect(rows).to_have_count(4)
    page.get_by_label("Select all on this page").check()
    check_accessible(page)
    click(page, "Change selected…")
    check_accessible(page)
    enter(page, "crypto", "Enter")
    expect(rows.locator(".given p")).to_have_text(["crypto applied"] * 4)
    page.reload()
    click(page, "Undo")
    expect_last(page, "applied", "Change 4 labels to “refund”")

    page.get_by_label("Class").select_option("transfer")
    expect(rows).to_have_count(6)
    button(rows.first, "Retract…").dblclick(delay=60)
    read(page)
    button(page, "Retract").dblclick(delay=60)
    expect(rows.first).to_contain_text("Retracted")
    expect(page.locator("dialog")).to_have_count(0)
    read(page)
    rows.last.locator(".record").click()
    expect(page.locator("#stored")).to_contain_text("History")
    check_accessible(page)
    enter(page, "", "Escape")

    click(page, "Revert a span of work…")
    dialog = page.locator("#revert")
    dialog.get_by_label("From").fill("2020-01-01T00:00")
    idle(page)
    dialog.get_by_label("Done by").select_option("ada")
    click(page, "Show what would change")
    expect(dialog).to_contain_text("4 labels will be restored, and 0 retracted")
    check_accessible(page)
    click(page, "Revert 4 labels")
    expect_last(page, "applied", "Revert 4 labels")
    wait_for(lambda: len(console.labels(by="bob")) == 4)
    assert console.classes() == {"card lost": 6, "refund": 10, "transfer": 5}


def test_suspects_are_kept_past_the_first_page_and_the_second_to_act_is_told(bench, visit):
    teach_clouds(bench, 400)
    names = list(CENTRES)
    bench.teach(
        {"id": f"wrong-{label}-{row}", "vector": x, "label": names[place - 1]}
        for place, label in enumerate(names)
        for row, x in enumerate(cloud(label, 22, 9 + place))
    )
    console = bench.console()
    url = console.url + "#labels?doubtful"
    one, two = visit(url), visit(url, "bob")
    for page in (one, two):
        expect(page.locator(".label-row")).to_have_count(50)
    total = console.call("labels", {"doubtful": True})["total"]
    check_accessible(one)
    one.locator(".label-row").first.get_by_role("button", name="Change to").dblclick(delay=60)
    expect_last(one, "applied", "Change 1 label")
    click(two.locator(".label-row").first, "Keep")
    expect(two.locator(".label-row").first).to_contain_text("refused")
    expect(two.locator("#notice")).to_contain_text("Refused")
    assert len(bench.written()) == 2

    one.get_by_label("Select all on this page").check()
    click(one, "Keep selected")
    expect(one.locator("#total")).not_to_contain_text(" of ")
    assert 0 < one.locator(".label-row").count() < total - 40

    left = console.call("labels", {"doubtful": True})["total"]
    two.goto(console.url + "#overview")
    expect(two.locator("#figures a[href$=doubtful] strong")).to_have_text(str(left))


def test_the_overview_reports_explains_opens_the_graph_and_confirms_a_merge(bench, visit):
    teach_clouds(bench, 60)
    strangers = np.random.default_rng(5).normal([0, 0, 0, 40], 1, (300, 4)).tolist()
    bench.deployment.send("features", [{"vector": x, "meta": "a stranger"} for x in strangers])
    page = visit(bench.console().url + "#overview")
    expect(page.locator("#figures")).to_contain_text("estimated accuracy between")
    expect(page.locator("#curve circle").first).to_be_visible()
    page.fill("#trial textarea", str(near("refund")))
    click(page, "Classify")
    expect(page.locator(".verdict .class-name")).to_have_text("refund")
    expect(page.locator("#trial .example").first).to_contain_text("refund-")
    check_accessible(page)

    page.locator("#graph .labelled").first.click(force=True)
    expect(page.locator("#region .example").first).to_be_visible()
    enter(page, "", "Escape")
    expect(page.locator("#graph .suspected").first).to_be_visible()
    for _ in range(2):
        page.wait_for_event("response", lambda response: response.url.endswith("/api/graph"))
    page.get_by_role("button", name="Suspected class").first.click()
    expect(page.locator("#region .row").first).to_contain_text("a stranger")
    check_accessible(page)
    page.locator("#region").get_by_role("link", name="Label").first.click()
    expect(page.locator("#record .main-text")).to_have_text("a stranger")

    page.click("nav >> text=Overview")
    click(page, "Rename or merge transfer")
    enter(page, "refund", "Enter")
    expect(page.locator("#rename-effect")).to_contain_text("moves the 60 labels")
    assert bench.written() == []
    click(page, "Merge")
    expect(page.locator("#classes td.labels")).to_have_text(["60", "120"])
