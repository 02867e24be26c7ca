"""Using the page as a person does."""

import os

import pytest

IS_FIREFOX = os.environ.get("PM_TEST_BROWSER") == "firefox"
chromium_only = pytest.mark.skipif(IS_FIREFOX, reason="Playwright cannot emulate this in Firefox")
PHONE = {"viewport": {"width": 390, "height": 700}, "has_touch": True}


def loaded(page):
    page.wait_for_selector("main[aria-busy=false]")
    return page


def come_back(page):
    """What the browser does when its window gets the focus again."""
    page.evaluate("dispatchEvent(new Event('focus'))")
    return loaded(page)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name):
    button(page, name).click()


def field(page, name):
    return page.get_by_role("textbox", name=name)


def titles(page):
    return page.locator(".row strong")


def notice(page):
    return page.locator(".notice")


def refusal(page):
    return page.get_by_role("alert")
