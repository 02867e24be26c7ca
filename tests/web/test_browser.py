"""The everyday flows of the Memories view, and what holds for every view."""

from playwright.sync_api import expect

from pm_memory.capture import inbox
from tests.support import call, commit, decide, listed, pm, pm_json, run_in
from tests.web.browsing import (
    PHONE,
    button,
    chromium_only,
    come_back,
    field,
    loaded,
    notice,
    press,
    titles,
)
from tests.web.team import share, teammate

MARKUP = "\"'></textarea></title></svg><img src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}"


def revisions_of(id):
    return pm_json("show", id, "--history")["results"][0]["history"]


def test_typing_searches_and_filters_narrow(ws, visit):
    commit(ws.project.root, {"jobs.py": "def run_job(): ...\n"})
    decide(ws, "Use Dramatiq for jobs", "Call run_job.", appliesToFiles=["jobs.py"])
    run_in(ws, "forget", decide(ws, "Use Celery for jobs"))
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

    for key, done, rows in (("p", "Pinned", 2), ("r", "Retired", 1), ("u", "Undone", 2)):
        loaded(page).keyboard.press(key)
        expect(latest).to_contain_text(done)
        expect(titles(page)).to_have_count(rows)
    page.keyboard.press("j")
    expect(page.locator("#detail h2")).to_have_text("Older")

    record = listed(ws)[0]
    assert (record.summary, record.pinned) == ("Jobs run on Dramatiq today.", True)
    revisions = revisions_of(record.id)
    assert [each["action"] for each in revisions] == ["create", "edit", "pin", "retire", "undo"]
    assert {each["source"]["kind"] for each in revisions} == {"ui"}


def test_what_arrives_takes_neither_the_cursor_nor_the_open_memory(ws, visit):
    id = decide(ws, "Export the report")
    page = visit()
    page.keyboard.press("/")
    with teammate(ws, "newcomer") as other:
        decide(other, "Newer")
        share(other, ws)
    come_back(page)
    expect(titles(page)).to_have_text(["Newer", "Export the report"])
    expect(page.get_by_label("Author", exact=True)).to_contain_text("newcomer")
    expect(page.locator("#detail h2")).to_have_text("Export the report")
    page.keyboard.type("port")
    expect(page.get_by_role("searchbox")).to_have_value("port")
    assert len(revisions_of(id)) == 1


@chromium_only
def test_the_cursor_is_still_in_search_after_a_visit_to_another_window(ws, visit):
    decide(ws, "Export the report")
    page = visit()
    # Playwright otherwise makes every page believe that it has the focus.
    protocol = page.context.new_cdp_session(page)
    protocol.send("Emulation.setFocusEmulationEnabled", {"enabled": False})
    page.keyboard.type("/re")
    page.context.new_page().bring_to_front()
    with teammate(ws, "newcomer") as other:
        decide(other, "Newer report")
        share(other, ws)
    page.bring_to_front()
    expect(page.get_by_label("Author", exact=True)).to_contain_text("newcomer")
    page.keyboard.type("port")
    expect(page.get_by_role("searchbox")).to_have_value("report")


def test_an_action_on_what_has_changed_is_refused_with_the_change(ws, visit):
    id = decide(ws, "Queue", "Use Celery.")
    page = visit(refusals=True)
    run_in(ws, "edit", id, "--summary", "Use Dramatiq.")
    press(page, "Retire")
    expect(notice(page)).to_contain_text("Not retired")
    expect(notice(page).locator("del, ins")).to_have_text(["Celery", "Dramatiq"])
    assert ws.require(id).status == "current"


def test_a_refresh_during_a_click_neither_loses_nor_redirects_it(ws, visit):
    id = decide(ws, "Queue", "Use Celery.")
    page = visit(refusals=True)
    button(page, "Retire").hover()
    page.mouse.down()
    run_in(ws, "edit", id, "--summary", "Use Dramatiq.")
    with page.expect_response("**/api/rows"):
        page.evaluate("dispatchEvent(new Event('focus'))")
    page.wait_for_timeout(200)
    page.mouse.up()
    expect(notice(page)).to_contain_text("Not retired")


def test_many_are_retired_and_shared_at_once(ws, visit):
    ids = [decide(ws, name, visibility="private") for name in "ABC"]
    page = visit()
    page.keyboard.type("xjx")
    run_in(ws, "edit", ids[1], "--pin")  # after it was selected
    page.keyboard.press("R")
    expect(notice(page)).to_contain_text("Retired 1 memory.")
    expect(notice(page)).to_contain_text("Not retired: B")
    expect(titles(page)).to_have_text(["B", "A"])
    loaded(page).keyboard.press("u")
    expect(titles(page)).to_have_count(3)
    loaded(page).keyboard.type("*S")
    press(page, "Share")
    expect(notice(page)).to_contain_text("Shared 3 memories.")
    assert [record.visibility for record in listed(ws)] == ["team"] * 3


def test_earlier_revisions_appear_in_place_and_notices_cover_nothing(ws, visit):
    id = decide(ws, "Limit")
    for number in range(12):
        run_in(ws, "edit", id, "--summary", f"It is {number}.")
    page = visit()
    pane = page.locator("#detail")
    page.get_by_text("Show earlier revisions (3)").click()
    expect(page.locator(".history li")).to_have_count(13)
    assert pane.evaluate("pane => pane.scrollTop") > 300
    for done in ("Pinned", "Unpinned"):
        loaded(page).keyboard.press("p")
        expect(notice(page)).to_have_text([f"{done} Limit Undo"])
        expect(page.locator(".history li").first).to_contain_text(done)
    box = pane.bounding_box()
    assert box["y"] + box["height"] <= notice(page).bounding_box()["y"] + 1


def test_the_preview_is_the_text_of_pm_context_and_keeps_its_task(ws, visit):
    readme = "# Shop\n\n## Refunds\n\nA refund endpoint needs an idempotency key.\n"
    commit(ws.project.root, {"README.md": readme})
    decide(ws, "Add refunds to the ledger", "A refund endpoint never edits a charge.")
    task = "Add a refund endpoint"
    expected = pm("context", task).stdout.removesuffix("\n")
    assert "idempotency" in expected and "never edits" in expected
    page = visit("#pack", refusals=True)
    field(page, "Task").fill(task)
    expect(page.locator("#pack")).to_contain_text("idempotency")
    assert loaded(page).locator("#pack").text_content() == expected

    page.get_by_role("link", name="Stale").click()
    expect(page.get_by_text("Nothing is stale")).to_be_visible()
    page.keyboard.press("5")
    expect(field(page, "Task")).to_have_value(task)
    page.get_by_label("Budget", exact=False).first.fill("0")
    expect(page.locator(".failed")).to_contain_text("the budget must be a whole number from 1")


def test_markup_in_stored_text_stays_text_in_every_view(ws, visit):
    name = "<img src=x onerror=alert(3)>.py"
    commit(ws.project.root, {name: "x = 1\n"})
    id = decide(ws, MARKUP, "Plain.", reasoning=MARKUP, appliesToFiles=[name])
    with teammate(ws, "<img src=x>") as other:
        run_in(ws, "edit", id, "--summary", f"Ours {MARKUP}")
        run_in(other, "edit", id, "--summary", f"Theirs {MARKUP}")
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
    press(page, "Purge…")
    shows("#question", MARKUP[:30])
    page.keyboard.press("Escape")
    press(page, "Cancel")
    for key, selector in (("2", ".card"), ("3", ".version"), ("4", ".node")):
        page.keyboard.press(key)
        shows(selector)
    page.locator(".node circle").first.click()
    shows("aside")
    page.get_by_text("Memories by folder").click()
    shows(".node.group:not(.open)", name)
    page.get_by_role("link", name="Communities").click()
    expect(page.locator("aside h2")).to_have_text("Communities")
    shows("aside", "onerror")
    page.keyboard.press("5")
    shows("#pack", "onerror=alert(1)")
    inbox.offer(ws, [inbox.new_candidate("commit", MARKUP, "fact", title=MARKUP, commit=MARKUP)])
    page.keyboard.press("6")
    shows(".card h2")


@chromium_only
def test_the_page_follows_the_system_theme_until_told_otherwise(visit):
    page = visit(color_scheme="dark")
    body = page.locator("body")
    expect(body).to_have_css("background-color", "rgb(23, 24, 29)")
    press(page, "Light or dark")
    page.reload()
    expect(body).to_have_css("background-color", "rgb(255, 255, 255)")


def test_the_page_fits_a_narrow_window(ws, visit):
    decide(ws, "Wide " + "x" * 200)
    page = visit(**PHONE)
    expect(page.locator("#detail")).to_be_hidden()
    page.locator(".row").click()
    expect(page.locator("#detail h2")).to_be_visible()
    spills = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
    assert page.locator("html, main, #detail").evaluate_all(spills) == 0
    page.go_back()
    expect(page.locator(".row")).to_be_visible()
