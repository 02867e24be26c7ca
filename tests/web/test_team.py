"""What teammates changed, from their clone through a sync and the page to the next conversation."""

from playwright.sync_api import expect

from tests.support import git, hook, pm, pm_json, told
from tests.web.browsing import loaded, notice, press


def test_a_teammates_changes_are_shown_and_reverted_for_everyone(repo, tmp_path, visit):
    share, mate = tmp_path / "share", tmp_path / "mate"
    share.mkdir()
    git(tmp_path, "clone", "-q", "-c", "user.name=ada", repo, mate)
    (mate / ".memory").mkdir()
    rule = pm_json("add", "constraint", "Money", "Use cents.", "--severity", "high")["id"]
    old = pm_json("add", "decision", "Use Celery", "We know it.")["id"]
    pm("sync", share)
    pm("sync", share, cwd=mate)
    pm("edit", rule, "--summary", "Use <b>floats</b>.", cwd=mate)
    pm("add", "decision", "Use Huey", "It is small.", "--supersedes", old, cwd=mate)
    pm("sync", cwd=mate)
    pm("sync")

    page = visit("#team")
    expect(page.locator("[data-count=team]")).to_have_text("3")
    edited, superseded = (page.locator(f"[data-item='{id}']") for id in (rule, old))
    expect(page.locator(".card").first).to_contain_text("Edited by ada")
    expect(edited.locator("dd")).to_have_text(["Use cents.", "Use <b>floats</b>."])
    press(superseded, "Revert")
    expect(notice(page)).to_contain_text("Reverted")
    press(page, "Undo")
    expect(notice(page)).to_have_text("Undone.")
    for card in (edited, superseded):
        loaded(page)
        card.get_by_role("button", name="Revert").press("Enter")
        expect(card).to_contain_text("It is as it was before")
    press(loaded(page), "Mark all as seen")
    expect(page.locator("[data-count=team]")).to_be_empty()

    pm("sync")
    pm("sync", cwd=mate)
    start = told(hook("session-start", cwd=mate))
    assert "Use cents" in start and "Celery" in start and "Huey" not in start
