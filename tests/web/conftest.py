"""The page in a real browser. `PM_TEST_BROWSER=firefox` runs the same tests in Firefox."""

import os
import shutil
from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect, sync_playwright

from pm_memory.web.app import PageService
from tests.web.browsing import IS_FIREFOX, loaded
from tests.web.running import page_in_thread

QUIET = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
)
expect.set_options(timeout=20_000)


@pytest.fixture
def ask(ws):
    """Makes one of the page's calls, with no browser."""
    with closing(PageService(ws.project)) as service:
        yield lambda name, **arguments: service.call(name, arguments)


# For one module at a time: while Playwright runs, no other test could start an event loop.
@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    names = ("firefox", "firefox-esr") if IS_FIREFOX else ("chromium", "chromium-browser")
    found = next(filter(None, map(shutil.which, names)), None)
    if not found:
        pytest.skip(f"{names[0]} is not installed")
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path_factory.mktemp("browser"))}
    with sync_playwright() as playwright:
        if IS_FIREFOX:
            launched = playwright.firefox.launch(
                channel="moz-firefox", executable_path=found, env=env
            )
        else:
            launched = playwright.chromium.launch(executable_path=found, args=QUIET, env=env)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser, ws):
    """Opens the page. Any console error, script error, alert or outside request fails the test."""
    faults = []
    with ExitStack() as stack:
        url = stack.enter_context(page_in_thread(ws))
        origin = url.partition("?")[0]

        def open_page(place="", *, refusals=False, **options):
            def on_console(message):
                if not (
                    refusals
                    and "Failed to load resource" in message.text
                    and "50" not in message.text
                ):
                    faults.append(message.text)

            page = stack.enter_context(browser.new_context(**options)).new_page()
            page.on("console", on_console)
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.on("request", lambda r: r.url.startswith(origin) or faults.append(r.url))
            page.goto(url + place)
            return loaded(page)

        yield open_page
    assert faults == []
