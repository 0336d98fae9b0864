"""Pages in headless Chromium and Firefox. A test that takes `visit` runs in both, and is marked `slow`.

While a browser is open Playwright holds the thread's event loop, so nothing in this process can play trials. Make
runs in a module-scoped fixture that comes before `browser`, or in a subprocess.
"""

import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from support.needs import need

DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 375, "height": 720}

_PROGRAMS = {"chromium": ("chromium", "chromium-browser", "google-chrome"), "firefox": ("firefox-esr", "firefox")}
_NO_CALLS_HOME = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
_FIREFOX_SETTINGS = {
    # Playwright switches off updates and telemetry. With no proxy and no name look-ups, the rest reach nobody.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    # As users have it: each local file has a storage of its own.
    "security.fileuri.strict_origin_policy": True,
    # Playwright loses track of a page that comes back from the back-forward cache.
    "browser.sessionhistory.max_total_viewers": 0,
}

in_chromium_only = pytest.mark.parametrize("browser", [pytest.param("chromium", marks=pytest.mark.slow)], indirect=True)
"""For a test that switches scripts off, or emulates touch or a dark system. Playwright cannot in a stock Firefox."""


def find_browser(name):
    return next(filter(None, map(shutil.which, _PROGRAMS[name])), None)


def launch(playwright, name="chromium", **options):
    options["executable_path"] = find_browser(name)
    if name == "chromium":
        return playwright.chromium.launch(args=_NO_CALLS_HOME, **options)
    # This channel drives a stock Firefox, over WebDriver BiDi.
    return playwright.firefox.launch(channel="moz-firefox", firefox_user_prefs=_FIREFOX_SETTINGS, **options)


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module", params=[pytest.param(name, marks=pytest.mark.slow) for name in _PROGRAMS])
def browser(request, downloads):
    from playwright.sync_api import sync_playwright

    need(find_browser(request.param), f"no {request.param} on PATH")
    with sync_playwright() as playwright, launch(playwright, request.param, downloads_path=downloads) as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """`visit(file, "#fragment", viewport=PHONE)` opens a page; the options are those of a Playwright context.

    The test fails if the page logs an error or a warning, throws, opens an alert, or asks for anything but a page.
    """
    faults = []
    contexts = []

    def on_console(line):
        if line.type in ("error", "warning"):
            faults.append(f"console: {line.text}")

    def on_dialog(dialog):
        faults.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    def on_request(request):
        is_local_page = request.is_navigation_request() and request.url.startswith("file:")
        if not is_local_page and not request.url.startswith("data:"):
            faults.append(f"request: {request.url}")

    def open_page(file, fragment="", **options):
        context = browser.new_context(**{"viewport": DESKTOP, "offline": True} | options)
        contexts.append(context)
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", lambda error: faults.append(f"thrown: {error}"))
        page.on("dialog", on_dialog)
        page.on("request", on_request)
        page.goto(Path(file).resolve().as_uri() + fragment)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def download(browser, downloads, tmp_path):
    """`download(page, "s")` presses a key that saves a file, and gives it under the name that the page chose."""

    def press(page, key):
        if browser.browser_type.name == "chromium":
            with page.expect_download() as event:
                page.keyboard.press(key)
            return Path(shutil.copy(event.value.path(), tmp_path / event.value.suggested_filename))
        # Firefox saves the file, but Playwright is not told.
        page.keyboard.press(key)
        for _ in range(400):
            files = list(downloads.iterdir())
            if len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size:
                return files[0].replace(tmp_path / files[0].name)
            page.wait_for_timeout(50)
        pytest.fail("The page saved no file.")

    return press


def spills_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


def go_back(page):
    """Press Back within a page. Playwright's own `go_back` waits in Firefox for a load that never comes."""
    page.evaluate("new Promise((done) => { addEventListener('popstate', () => done()); history.back(); })")


def go_back_a_page(page):
    """Press Back to another page. It does not wait, so follow it with an `expect`."""
    from playwright.sync_api import Error

    with suppress(Error):  # the page may be gone before the script has answered
        page.evaluate("history.back()")


def text(page, selector, **filters):
    """What an element shows, on one line."""
    return " ".join(page.locator(selector, **filters).inner_text().split())
