"""Installed browsers, started so that they reach nothing but the pages that they are sent to."""

import shutil

from tests.support.broker import free_port

_QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_QUIET_FIREFOX = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.trr.mode": 5,
    "dom.push.connection.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


def _first_on_path(*names):
    return next(filter(None, map(shutil.which, names)), None)


def chromium(playwright):
    """None if it is not installed."""
    program = _first_on_path("chromium", "chromium-browser", "google-chrome")
    return program and playwright.chromium.launch(executable_path=program, args=_QUIET_CHROMIUM)


def firefox(folder):
    """None if it is not installed. Playwright needs a build of its own, so Marionette drives it."""
    if not (program := _first_on_path("firefox-esr", "firefox")):
        return None
    from marionette_driver.marionette import Marionette

    driver = Marionette(
        bin=program,
        port=free_port(),
        headless=True,
        prefs=_QUIET_FIREFOX,
        gecko_log=str(folder / "firefox.log"),
    )
    driver.start_session()
    driver.timeout.implicit = 30
    return driver
