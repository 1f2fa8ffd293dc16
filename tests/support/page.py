"""Using the console's page as a person does."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


def expect_record(page, text):
    expect(page.locator("#record .main-text")).to_have_text(text)


def expect_last(page, status, text=""):
    expect(page.locator("#last")).to_contain_text(f"{status} {text}".strip())


def read(page):
    """Nobody acts on a record at once: the page takes a faster key or click for a slip."""
    page.wait_for_timeout(650)


def enter(page, text, *keys):
    page.keyboard.type(text)
    for key in keys:
        page.keyboard.press(key)


def idle(page, polls=2):
    for _ in range(polls):
        page.wait_for_event("response", lambda response: response.url.endswith("/api/poll"))


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def click(scope, name):
    target = button(scope, name)
    read(target.page)
    target.click()


def check_accessible(page):
    """It passes all of axe-core's rules, and nothing has to be scrolled sideways."""
    results = Axe().run(page)
    assert not results.violations_count, results.generate_report()
    wider = "all => all.filter(each => each.scrollWidth > each.clientWidth).map(each => each.id)"
    assert page.locator("html, main, dialog, .panel, .scroll, #record").evaluate_all(wider) == []
