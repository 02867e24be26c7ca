"""The page's flows, in real Chromium, against the real command."""

import os
import re
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from pm_memory.core.memories import conflicts, listings
from pm_memory.core.memories.history import revisions
from pm_memory.core.memories.update import update
from tests.fronts.web.running import listening
from tests.fronts.web.team import share, teammate
from tests.made_up_secrets import samples
from tests.support import call, commit, decide, files_holding

QUIET = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
)
MARKUP = "\"'></textarea></title></svg><img src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}"
SECRETS = {sample.kind: sample for sample in samples(6)}
expect.set_options(timeout=20_000)


# For this module alone: while Playwright runs, no other test could start an event loop.
@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if not found:
        pytest.skip("chromium is not installed")
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path_factory.mktemp("browser"))}
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=found, args=QUIET, env=env)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser, ws):
    """Opens the page. Any console error, script error, alert or outside request fails the test."""
    faults = []
    with ExitStack() as stack:
        url = stack.enter_context(listening("ui"))
        origin = url.partition("?")[0]

        def open_page(place="", *, refusals=False, **options):
            def on_console(message):
                if not (refusals and "status of 400" in message.text):
                    faults.append(message.text)

            page = stack.enter_context(browser.new_context(**options)).new_page()
            page.on("console", on_console)
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.on("request", lambda r: r.url.startswith(origin) or faults.append(r.url))
            page.goto(url + place)
            return settled(page)

        yield open_page
    assert faults == []


def settled(page):
    page.wait_for_selector("main[aria-busy=false]")
    return page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def field(page, name):
    return page.get_by_role("textbox", name=name)


def titles(page):
    return page.locator(".row strong")


def test_typing_searches_and_filters_narrow(ws, visit):
    commit(ws.project.root, {"jobs.py": "def run_job(): ...\n"})
    decide(ws, "Use Dramatiq for jobs", "Call run_job.", appliesToFiles=["jobs.py"])
    update(ws, decide(ws, "Use Celery for jobs"), "retire")
    with teammate(ws) as other:
        call(other, "save_constraint", title="Requests are idempotent", summary="They repeat.")
        share(other, ws)
    page = visit()
    expect(titles(page)).to_have_count(2)

    page.keyboard.type("/drama")
    expect(titles(page)).to_have_text(["Use Dramatiq for jobs"])
    expect(page.locator("#detail h2")).to_have_text("Use Dramatiq for jobs")
    page.get_by_role("searchbox").fill("")
    for name, value, title in (
        ("Type", "constraint", "Requests are idempotent"),
        ("Status", "retired", "Use Celery for jobs"),
        ("Author", "teammate", "Requests are idempotent"),
        ("Freshness", "fresh", "Use Dramatiq for jobs"),
    ):
        page.get_by_label(name, exact=True).select_option(value)
        expect(titles(page)).to_have_text([title])
        if name == "Freshness":
            page.reload()
            expect(page.get_by_label(name, exact=True)).to_have_value(value)
        page.get_by_text("Clear filters").click()
        expect(titles(page)).to_have_count(2)
    assert page.context.cookies() == []


def test_a_memory_is_added_edited_pinned_retired_and_restored_by_keyboard(ws, visit):
    decide(ws, "Older")
    page = visit()
    page.keyboard.press("n")
    expect(field(page, "Title")).to_be_focused()
    page.keyboard.type("Queue")
    field(page, "Summary").fill("Jobs run on Celery today.")
    page.keyboard.press("Escape")
    expect(page.get_by_role("alert")).to_contain_text("not saved")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#detail h2")).to_have_text("Queue")

    page.keyboard.press("e")
    field(page, "Summary").fill("Jobs run on Dramatiq today.")
    page.keyboard.press("Control+Enter")
    latest = page.locator(".history li").first
    expect(latest.locator("del")).to_have_text("Celery")
    expect(latest.locator("ins")).to_have_text("Dramatiq")

    for key, done, rows in (("p", "Pinned", 2), ("r", "Retired", 1), ("u", "Restored", 2)):
        settled(page).keyboard.press(key)
        expect(latest).to_contain_text(done)
        expect(titles(page)).to_have_count(rows)
    page.keyboard.press("j")
    expect(page.locator("#detail h2")).to_have_text("Older")

    record = listings.everything(ws)[0]
    assert (record.summary, record.pinned) == ("Jobs run on Dramatiq today.", True)
    history = revisions(ws, record)
    assert [each["action"] for each in history] == ["create", "edit", "pin", "retire", "restore"]
    assert {each["source"]["kind"] for each in history} == {"ui"}


def test_the_person_is_told_of_secrets_and_of_an_edit_made_meanwhile(ws, visit, home):
    token, key = SECRETS["github_token"], SECRETS["private_key"]
    page = visit(refusals=True)
    press(page, "New memory")
    field(page, "Summary").fill(key.sentence)
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("Refused.*private key"))
    expect(field(page, "Summary")).to_have_value(key.sentence)
    assert listings.everything(ws) == []

    field(page, "Summary").fill(token.sentence)
    press(page, "Save")
    expect(page.get_by_role("status")).to_contain_text("A secret was redacted (github token)")
    expect(page.locator("#detail")).to_contain_text("[REDACTED:github_token]")
    for sample in (token, key):
        assert files_holding(sample.secret, ws.project.root, home) == []

    [record] = listings.everything(ws)
    press(page, "Edit")
    field(page, "Title").fill("Mine")
    update(ws, record.id, "edit", {"summary": "Theirs."})
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("changed while you were editing")
    press(page, "Save")
    expect(page.locator("#detail h2")).to_have_text("Mine")
    assert ws.require(record.id).summary == "Theirs."


def test_the_stale_and_conflict_queues_are_worked_off(ws, visit):
    commit(ws.project.root, {"jobs.py": "def run_job(): ...\n"})
    ids = [decide(ws, name, "Call run_job.", appliesToFiles=["jobs.py"]) for name in "ABC"]
    contested = decide(ws, "Timeout", "It is 10 seconds.")
    with teammate(ws) as other:
        update(ws, contested, "edit", {"summary": "It is 20 seconds."})
        update(other, contested, "edit", {"summary": "It is 30 seconds."})
        share(other, ws)
    page = visit()
    expect(page.locator("[data-count=conflicts]")).to_have_text("1")
    commit(ws.project.root, {"jobs.py": "def start(): ...\n"})
    page.keyboard.press("2")
    cards = page.locator(".card h2")
    expect(cards).to_have_text(["C", "B", "A"])
    expect(page.locator(".card").first).to_contain_text("run_job is gone from jobs.py")

    page.keyboard.type("jc")
    expect(cards).to_have_text(["C", "A"])
    settled(page).keyboard.press("r")
    expect(cards).to_have_text(["C"])
    press(page, "Edit")
    field(page, "Summary").fill("Call start.")
    press(page, "Save")
    expect(page.get_by_text("Nothing is stale")).to_be_visible()
    expect(page.locator("[data-count=stale]")).to_be_empty()
    assert [(ws.require(id).status, ws.require(id).summary) for id in ids] == [
        ("retired", "Call run_job."),
        ("current", "Call run_job."),
        ("current", "Call start."),
    ]

    page.keyboard.press("3")
    expect(page.locator(".version ins")).to_have_text(["30", "20"])
    page.locator(".version", has_text="20 seconds").get_by_role("button").click()
    expect(page.get_by_text("No conflicts")).to_be_visible()
    assert (ws.require(contested).summary, conflicts.listing(ws)) == ("It is 20 seconds.", [])


def test_the_graph_is_drawn_and_the_pack_is_the_tools_own(ws, visit):
    decide(ws, "Refunds post to the ledger", "Never edit a charge.", appliesToFiles=["app.py"])
    decide(ws, "Buttons are blue")
    names = ("web", "api", "db", "backup")
    entities = [{"name": n, "entityType": "part", "observations": [f"{n} is up"]} for n in names]
    call(ws, "create_entities", entities=entities)
    links = [{"from": names[n], "to": names[n + 1], "relationType": "uses"} for n in range(3)]
    call(ws, "create_relations", relations=links)
    page = visit("#graph")
    expect(page.locator(".node")).to_have_count(4)
    expect(page.locator(".edge text")).to_have_text(["uses"] * 3)
    fitted = page.locator(".graph").get_attribute("viewBox")
    press(page, "Zoom in")
    expect(page.locator(".graph")).not_to_have_attribute("viewBox", fitted)
    page.locator(".node[aria-label=web] circle").click()
    expect(page.locator("aside")).to_contain_text("web is up")
    expect(page.locator(".node")).to_have_count(3)
    page.get_by_text("Memories by folder").click()
    page.locator(".node.memory circle").click()
    expect(page.locator("#detail h2")).to_have_text("Refunds post to the ledger")

    page.get_by_text("Pack preview").click()
    expect(page.locator("#pack")).to_contain_text("Buttons")
    field(page, "Task").fill("post refunds to the ledger")
    expect(page.locator("#pack")).not_to_contain_text("Buttons")
    reply = call(ws, "get_project_context", task="post refunds to the ledger")
    assert "Never edit a charge" in reply.text
    assert settled(page).locator("#pack").text_content() == reply.text
    expect(page.locator("#tokens")).to_have_text(str(reply.data["tokens"]))


def test_markup_in_stored_text_stays_text_in_every_view(ws, visit):
    name = "<img src=x onerror=alert(3)>.py"
    commit(ws.project.root, {name: "x = 1\n"})
    id = decide(ws, MARKUP, "Plain.", reasoning=MARKUP, appliesToFiles=[name])
    with teammate(ws, "<img src=x>") as other:
        update(ws, id, "edit", {"summary": f"Ours {MARKUP}"})
        update(other, id, "edit", {"summary": f"Theirs {MARKUP}"})
        share(other, ws)
    (ws.project.root / name).unlink()
    entity = {"name": MARKUP, "entityType": MARKUP, "observations": [MARKUP]}
    call(ws, "create_entities", entities=[entity])
    call(ws, "create_relations", relations=[{"from": MARKUP, "to": "b", "relationType": MARKUP}])

    def shows(selector, text=MARKUP):
        expect(page.locator(selector).first).to_contain_text(text)
        assert page.locator("body :is(img, script):not(.brand img)").count() == 0

    page = visit()
    shows(".row")
    shows("#detail h2")
    press(page, "Pin")
    shows(".notice", MARKUP[:30])
    press(page, "Edit")
    expect(field(page, "Title")).to_have_value(MARKUP)
    expect(field(page, "Reasoning")).to_have_value(MARKUP)
    press(page, "Cancel")
    for key, selector in (("2", ".card"), ("3", ".version"), ("4", ".node")):
        page.keyboard.press(key)
        shows(selector)
    page.locator(".node circle").first.click()
    shows("aside")
    page.get_by_text("Memories by folder").click()
    shows(".node.place", name)
    page.keyboard.press("5")
    shows("#pack", "onerror=alert(1)")


def test_the_page_follows_the_system_theme_and_fits_a_narrow_window(ws, visit):
    decide(ws, "Wide " + "x" * 200)
    page = visit(color_scheme="dark", viewport={"width": 380, "height": 700})
    body = page.locator("body")
    expect(body).to_have_css("background-color", "rgb(23, 24, 29)")
    press(page, "Light or dark")
    page.reload()
    expect(body).to_have_css("background-color", "rgb(255, 255, 255)")

    expect(page.locator("#detail")).to_be_hidden()
    page.locator(".row").click()
    expect(page.locator("#detail h2")).to_be_visible()
    spills = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
    assert page.locator("html, main, #detail").evaluate_all(spills) == 0
    page.go_back()
    expect(page.locator(".row")).to_be_visible()
