import contextlib
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.console import Bench

_QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture
def bench(kafka, tmp_path):
    with Bench(kafka, tmp_path) as bench:
        yield bench


@pytest.fixture(scope="module")
def browser(missing):
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        missing("the console's page is tested in Chromium, which is not on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET_CHROMIUM)


@pytest.fixture
def visit(browser):
    """Opens a page as a new person. An uncaught error in its scripts fails the test."""
    errors = []
    with contextlib.ExitStack() as stack:

        def visit(url):
            page = stack.enter_context(browser.new_context()).new_page()
            page.on("pageerror", lambda error: errors.append(error))
            page.goto(url)
            return page

        yield visit
    assert not errors
