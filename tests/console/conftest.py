import contextlib

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import browsers
from tests.support.console import Bench

WIDE = {"viewport": {"width": 1280, "height": 720}}


@pytest.fixture
def bench(kafka, tmp_path):
    with Bench(kafka, tmp_path) as bench:
        yield bench


@pytest.fixture(scope="session")
def browser(missing):
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield browsers.chromium(playwright) or missing("Chromium is not on PATH")


@pytest.fixture
def firefox(missing, tmp_path):
    driver = browsers.firefox(tmp_path) or missing("Firefox is not on PATH")
    yield driver
    driver.cleanup()


@pytest.fixture
def visit(browser):
    """Opens a page as a new person, who gives a name. An error in its scripts fails the test."""
    errors = []
    with contextlib.ExitStack() as stack:

        def visit(url, name="ada", **device):
            page = stack.enter_context(browser.new_context(**WIDE | device)).new_page()
            page.on("pageerror", lambda error: errors.append(error))
            page.goto(url)
            if name:
                page.fill("#person", name)
                page.keyboard.press("Enter")
            return page

        yield visit
    assert not errors
