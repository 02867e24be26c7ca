"""Stale memories, conflicts and the inbox: each press does what was meant, once."""

import pytest
from playwright.sync_api import expect

from pm_memory.capture import inbox
from tests.support import commit, decide, listed, run_in
from tests.web.browsing import PHONE, button, chromium_only, field, loaded, notice, press
from tests.web.team import share, teammate


def cards(page):
    return page.locator(".card h2")


def make_stale(ws, names):
    commit(ws.project.root, {"jobs.py": "def run_job(): ...\n"})
    ids = [decide(ws, name, "Call run_job.", appliesToFiles=["jobs.py"]) for name in names]
    commit(ws.project.root, {"jobs.py": "def start(): ...\n"})
    return ids


def contest(ws, ids):
    with teammate(ws) as other:
        for id in ids:
            run_in(ws, "edit", id, "--summary", "It is 20 seconds.")
            run_in(other, "edit", id, "--summary", "It is 30 seconds.")
        share(other, ws)


def test_stale_memories_are_confirmed_retired_and_edited(ws, visit):
    ids = make_stale(ws, "ABC")
    page = visit("#stale")
    expect(page.locator(".card").first).to_contain_text("run_job is gone from jobs.py")
    page.keyboard.type("jc")
    expect(cards(page)).to_have_text(["C", "A"])
    loaded(page).keyboard.type("jr")
    expect(cards(page)).to_have_text(["C"])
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


def test_a_second_c_confirms_nothing_and_the_first_can_be_undone(ws, visit):
    make_stale(ws, "AB")
    page = visit("#stale")
    page.keyboard.type("cc")
    expect(cards(page)).to_have_text(["A"])
    loaded(page).keyboard.type("cu")
    expect(cards(page)).to_have_text(["B", "A"])
    expect(notice(page)).to_have_text("Undone.")


def test_a_click_on_a_card_at_the_windows_edge_is_not_lost(ws, visit):
    make_stale(ws, "AB")
    page = visit("#stale")
    box = button(page, "Confirm").last.bounding_box()
    page.set_viewport_size({"width": 1280, "height": int(box["y"]) + 12})
    page.mouse.click(box["x"] + 10, box["y"] + 6, delay=100)
    expect(cards(page)).to_have_text(["B"])


@chromium_only
def test_a_double_tap_keeps_one_version_of_one_conflict(ws, visit):
    contest(ws, [decide(ws, name) for name in "ABC"])
    page = visit("#conflicts", **PHONE)
    box = button(page, "Keep this version").first.bounding_box()
    # The page's clock stands still, so that the second tap is prompt however slow the machine is.
    page.clock.set_fixed_time(0)
    page.touchscreen.tap(box["x"] + 20, box["y"] + 10)
    expect(cards(page)).to_have_count(2)
    loaded(page).touchscreen.tap(box["x"] + 22, box["y"] + 10)
    press(page, "Undo")
    expect(notice(page)).to_have_text("Undone.")
    expect(cards(page)).to_have_count(3)


def test_keeping_a_version_is_refused_once_a_third_has_arrived(ws, visit):
    id = decide(ws, "Timeout", "It is 10 seconds.")
    with teammate(ws, "third") as third:
        contest(ws, [id])
        page = visit("#conflicts", refusals=True)
        expect(page.locator(".version ins")).to_have_text(["30", "20"])
        run_in(third, "edit", id, "--summary", "It is 40 seconds.")
        share(third, ws)
    keep = page.locator(".version", has_text="20 seconds").get_by_role("button")
    keep.press("Enter")
    expect(notice(page)).to_contain_text("the versions changed")
    expect(page.locator(".version")).to_have_count(3)
    loaded(page)
    keep.press("Enter")
    expect(page.get_by_text("No conflicts")).to_be_visible()
    assert (ws.require(id).summary, run_in(ws, "conflicts")["conflicts"]) == (
        "It is 20 seconds.",
        [],
    )


def test_the_retired_side_of_a_conflict_says_what_keeping_it_does(ws, ask):
    id = decide(ws, "Timeout")
    with teammate(ws) as other:
        run_in(ws, "edit", id, "--summary", "It is 20 seconds.")
        run_in(other, "forget", id)
        share(other, ws)
    shown = ask("conflicts")["html"]
    assert "Retire it for everyone" in shown and "Restore it with this text" in shown
    assert "Agents see this one" not in shown and "Keep this version" not in shown


@pytest.fixture
def candidates(ws):
    texts = (
        "Use pnpm.",
        "Deploy on Tuesdays.",
        "Tabs in Go.",
        "Squash merges.",
        "Pin images.",
        "Log JSON.",
    )
    inbox.offer(ws, [inbox.new_candidate("prompt", text, "preference") for text in texts])


def test_the_inbox_is_worked_off_by_keyboard(ws, visit, candidates):
    page = visit("#inbox")
    left = page.locator(".statement")
    for keys, count in (("a", 5), ("jd", 4)):
        loaded(page).keyboard.type(keys)
        expect(left).to_have_count(count)
    loaded(page).keyboard.type("je")
    field(page, "Summary").fill("Tabs in Go and Make.")
    page.keyboard.press("Control+Enter")
    expect(left).to_have_count(3)
    loaded(page).keyboard.type("jxjxP")
    expect(left).to_have_text(["Log JSON."])
    loaded(page).keyboard.type("*D")
    press(page.locator("#question"), "Dismiss")
    expect(page.get_by_text("The inbox is empty")).to_be_visible()
    assert {record.summary: record.visibility for record in listed(ws)} == {
        "Use pnpm.": "team",
        "Tabs in Go and Make.": "team",
        "Squash merges.": "private",
        "Pin images.": "private",
    }


def test_no_stray_key_dismisses_many_candidates(ws, visit, candidates):
    page = visit("#inbox")
    page.keyboard.type("*")
    for stray in ("Enter", "Space", "Escape"):
        page.keyboard.type("DDdy")
        expect(page.locator("#question")).to_be_visible()
        page.keyboard.press(stray)
        expect(page.locator("#question")).to_be_hidden()
    assert len(run_in(ws, "inbox")["results"]) == 6


def test_a_candidate_does_not_rewrite_the_memory_that_has_its_title(ws, ask):
    id = decide(ws, "Queue", "Use Celery.")
    candidate = inbox.new_candidate("commit", "Kafka lost order.", "decision", title="Queue")
    other = inbox.new_candidate("prompt", "Use pnpm.", "preference")
    inbox.offer(ws, [candidate, other])
    told = ask("accept", ids=[candidate.id, other.id])["html"]
    assert "Added 1 memory" in told and "already has that title" in told
    assert ws.require(id).summary == "Use Celery."
