"""Whatever happens elsewhere meanwhile, nothing that the person typed or undid is lost."""

import pytest
from playwright.sync_api import expect

from pm_memory.capture import inbox
from tests.support import decide, hook, pm, pm_json
from tests.web.browsing import field, loaded, notice, press, refusal, titles
from tests.web.team import share, teammate


def stored():
    return {(each["summary"], each["visibility"]) for each in pm_json("list")["results"]}


@pytest.fixture
def rewording(repo, visit):
    """The inbox, with other words typed into its one candidate."""
    hook("user-prompt-submit", prompt="From now on, always use pnpm in this repo.")
    page = visit("#inbox", refusals=True)
    press(page, "Edit")
    field(page, "Title").fill("Packages")
    field(page, "Summary").fill("I like pnpm.")
    page.get_by_label("Visibility").select_option("private")
    return page


def test_superseding_shows_what_changed_since_the_form_was_opened(ws, visit):
    id = decide(ws, "Queue", "Use Celery.")
    page = visit(refusals=True)
    press(page, "Edit")
    field(page, "Summary").fill("Use Dramatiq.")
    pm("edit", id, "--summary", "Use RQ.")
    press(page, "Supersede…")
    expect(page.locator("#editor-title")).to_contain_text("Supersede")
    press(page, "Save")
    expect(refusal(page).locator(".version").first).to_contain_text("Use RQ.")
    assert stored() == {("Use RQ.", "team")}
    press(page, "Supersede it anyway")
    expect(notice(page)).to_contain_text("Added")
    assert stored() == {("Use Dramatiq.", "team")}


@pytest.mark.parametrize("reloads", [False, True])
def test_a_rewording_outlives_its_candidate(rewording, reloads):
    pm("add", "preference", "Always use pnpm in this repo", "Always use pnpm in this repo.")
    assert pm_json("inbox")["results"] == []
    if reloads:
        rewording.reload()
        expect(field(rewording, "Summary")).to_have_value("I like pnpm.")
    press(rewording, "Save")
    expect(notice(rewording)).to_contain_text("saved or dismissed elsewhere")
    assert ("I like pnpm.", "private") in stored()


def test_accept_does_not_pass_over_a_draft(rewording):
    press(rewording, "Cancel")
    expect(rewording.locator(".card")).to_contain_text("Unsaved draft")
    press(loaded(rewording), "Accept")
    expect(field(rewording, "Summary")).to_have_value("I like pnpm.")
    assert stored() == set()
    press(rewording, "Save")
    expect(notice(rewording)).to_contain_text("Added")
    assert stored() == {("I like pnpm.", "private")}


def test_accept_and_dismiss_are_undone_and_can_be_done_again(repo, visit):
    hook("user-prompt-submit", prompt="From now on, always use pnpm in this repo.")
    page = visit("#inbox")
    for key in "ada":
        loaded(page).keyboard.type(f"j{key}")
        expect(page.locator(".card")).to_have_count(0)
        assert len(stored()) == (key == "a")
        press(page, "Undo")
        expect(page.locator(".card")).to_have_count(1)
        assert stored() == set()


def test_a_purge_ends_the_undo_of_a_dismissal(ws, visit):
    hook("user-prompt-submit", prompt="From now on, always use pnpm in this repo.")
    page = visit("#inbox", refusals=True)
    press(page, "Dismiss")
    expect(notice(page)).to_contain_text("Dismissed")
    pm("forget", decide(ws, "Always use pnpm"), "--purge")
    press(page, "Undo")
    expect(notice(page)).to_contain_text("a memory was purged")


def test_undo_brings_back_all_that_have_not_changed_again(ws, visit):
    ids = [decide(ws, name, name) for name in "ABCDE"]
    page = visit()
    page.keyboard.type("*R")
    expect(notice(page)).to_contain_text("Retired 5")
    pm("edit", ids[2], "--restore")
    press(page, "Undo")
    expect(notice(page)).to_contain_text("Not undone: C")
    expect(titles(page)).to_have_count(5)


@pytest.mark.parametrize("losses", [1, 2])
def test_a_save_whose_reply_is_lost_lands_once_and_is_not_denied(ws, visit, losses):
    id = decide(ws, "Queue", "Use Celery.")
    page = visit(refusals=True)
    page.route("**/api/edit", lambda route: (route.fetch(), route.abort()), times=losses)
    press(page, "Edit")
    field(page, "Summary").fill("Use Dramatiq.")
    press(page, "Save")
    if losses == 2:
        expect(refusal(page)).to_contain_text("No reply")
        press(page, "Save")
    expect(notice(page)).to_contain_text("Saved")
    assert len(pm_json("show", id, "--history")["results"][0]["history"]) == 2


def test_after_a_bulk_share_the_teams_copy_is_open(ws, visit):
    decide(ws, "Queue", visibility="private")
    page = visit()
    page.keyboard.type("*S")
    press(page, "Share")
    expect(notice(page)).to_contain_text("Shared 1")
    expect(page.locator("#detail .id")).to_have_text(pm_json("list")["results"][0]["id"])


def test_a_commits_subject_is_shown_once_and_stays_out_of_the_summary(ws, ask):
    text = "Drop Kafka\nIt lost the order of events."
    candidate = inbox.new_candidate("commit", text, "decision", title="Drop Kafka", commit="a" * 40)
    inbox.offer(ws, [candidate])
    assert ask("inbox")["html"].replace("Select Drop", "").count("Drop Kafka") == 1
    assert ask("editor", candidate=candidate.id)["html"].count("Drop Kafka") == 1


def test_restoring_a_superseded_memory_says_that_its_successor_stands(ws, ask):
    old = decide(ws, "Celery")
    new = decide(ws, "Dramatiq", supersedes=old)
    assert f"pm forget {new}" in ask("act", id=old, action="restore")["html"]


@pytest.mark.parametrize("rivalry", ["edits", "successors"])
def test_a_conflict_keeps_its_titles_and_authors(ws, visit, rivalry):
    id = decide(ws, "Timeout")
    with teammate(ws, "ada") as ada, teammate(ws, "bob") as bob:
        for other, title in ((ada, "Ten seconds"), (bob, "One minute")):
            if rivalry == "edits":
                pm("edit", id, "--title", title, cwd=other.project.root)
            else:
                decide(other, title, supersedes=id)
            share(other, ws)
    page = visit("#conflicts")
    authors = page.locator(".version .line strong").all_inner_texts()
    title = page.locator(".version dd").nth(2).inner_text()
    page.locator(".version button").last.click()
    expect(notice(page)).to_contain_text(f"by {authors[1]} of {title}")
    press(page, "Undo")
    expect(page.locator(".version .line strong")).to_have_text(authors)
    assert sorted(authors) == ["ada", "bob"]
