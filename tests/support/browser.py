"""Pages in headless Chromium. A test module takes the fixtures with `from support.browser import chromium, visit`.

While the browser is open Playwright holds the thread's event loop, so nothing in this process can play trials. Make
runs in a module-scoped fixture that comes before `chromium`, or in a subprocess.
"""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from support.needs import need

PHONE = {"width": 375, "height": 720}
_NO_CALLS_HOME = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


def find_chromium():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


def launch(playwright):
    return playwright.chromium.launch(executable_path=find_chromium(), args=_NO_CALLS_HOME)


@pytest.fixture(scope="module")
def chromium():
    need(find_chromium(), "no Chromium on PATH")
    with sync_playwright() as playwright, launch(playwright) as browser:
        yield browser


@pytest.fixture
def visit(chromium):
    """`visit(file, "#fragment", viewport=PHONE)` opens a page; the options are those of a Playwright context.

    The test fails if the page logs an error or a warning, throws, opens an alert, or asks for anything but itself.
    """
    faults = []
    contexts = []

    def on_console(line):
        if line.type in ("error", "warning"):
            faults.append(f"console: {line.text}")

    def on_dialog(dialog):
        faults.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    def open_page(file, fragment="", **options):
        url = Path(file).resolve().as_uri()

        def on_request(request):
            if request.url.partition("#")[0] != url:
                faults.append(f"request: {request.url}")

        defaults = {"viewport": {"width": 1280, "height": 800}, "offline": True}
        context = chromium.new_context(**defaults | options)
        contexts.append(context)
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", lambda error: faults.append(f"thrown: {error}"))
        page.on("dialog", on_dialog)
        page.on("request", on_request)
        page.goto(url + fragment)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
