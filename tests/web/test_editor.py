"""The form never loses an edit, and never sends one to the wrong place."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from pm_memory.store import memories, oplog
from tests.made_up_secrets import samples
from tests.server.test_server import talk
from tests.support import decide, files_holding, hook, listed, pm_json, run_in, told
from tests.web.browsing import button, come_back, field, loaded, notice, press, refusal, titles
from tests.web.running import fetch

SECRETS = {sample.kind: sample for sample in samples(6)}


@pytest.fixture
def queue(ws):
    return decide(ws, "Queue", "Use Celery.", reasoning="We know it.", appliesToFiles=["app.py"])


@pytest.fixture
def editing(visit, queue):
    """The page, with new text typed into the memory's form."""
    page = visit(refusals=True)
    press(page, "Edit")
    field(page, "Summary").fill("Use Dramatiq.")
    return page


def team_log(ws):
    return json.dumps([op.as_json() for op in oplog.select(ws.store) if op.visibility == "team"])


def test_an_agents_edit_is_shown_and_overwritten_only_by_a_click(ws, queue, editing):
    page = editing

    def agent_writes(summary):
        edit = ("update_memory", {"id": queue, "action": "edit", "summary": summary})
        with ThreadPoolExecutor() as threads:  # the browser's client holds this one's event loop
            threads.submit(talk, ws.project.root, edit).result()

    agent_writes("Use RQ.")
    for _ in range(3):
        with page.expect_response("**/api/edit"):
            page.keyboard.press("Control+Enter")
        expect(refusal(page).locator(".version dd")).to_have_text(["Use RQ.", "Use Dramatiq."])
    assert ws.require(queue).summary == "Use RQ."

    agent_writes("Use Huey.")
    press(page, "Save mine over it")
    expect(refusal(page).locator(".version dd")).to_have_text(["Use Huey.", "Use Dramatiq."])
    press(page, "Save mine over it")
    expect(page.locator("#detail .summary")).to_have_text("Use Dramatiq.")


def test_an_edit_follows_a_memory_that_became_private(ws, queue, editing):
    copy = run_in(ws, "edit", queue, "--visibility", "private")
    press(editing, "Save")
    expect(refusal(editing)).to_contain_text("It is now private")
    press(editing, "Take my changes to the private copy")
    expect(editing.get_by_label("Visibility")).to_have_value("private")
    press(editing, "Save")
    expect(notice(editing)).to_contain_text("Saved")
    assert ws.require(copy["id"]).summary == "Use Dramatiq."
    assert "Dramatiq" not in team_log(ws)


def test_an_edit_of_a_memory_that_was_retired_asks_to_restore_it(ws, queue, editing):
    run_in(ws, "forget", queue)
    press(editing, "Save")
    expect(refusal(editing)).to_contain_text("It is now retired")
    assert "Dramatiq" not in team_log(ws)
    press(editing, "Restore it and save mine")
    expect(notice(editing)).to_contain_text("It was retired, and is now current")
    assert (ws.require(queue).status, ws.require(queue).summary) == ("current", "Use Dramatiq.")


def test_a_draft_outlives_cancel_and_reload_with_what_it_was_based_on(ws, queue, editing):
    page = editing
    press(page, "Cancel")
    run_in(ws, "edit", queue, "--summary", "Use RQ.")
    press(page, "Edit")
    expect(field(page, "Summary")).to_have_value("Use Dramatiq.")
    field(page, "Reasoning").fill("It keeps tasks.")
    page.reload()
    expect(field(page, "Reasoning")).to_have_value("It keeps tasks.")
    assert "Dramatiq" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    press(page, "Save")
    expect(refusal(page)).to_contain_text("Use RQ.")
    press(page, "Discard mine")
    press(page, "Edit")
    expect(field(page, "Summary")).to_have_value("Use RQ.")


def test_each_tab_keeps_its_own_draft(visit):
    first = visit()
    press(first, "New memory")
    field(first, "Summary").fill("Use Dramatiq.")
    press(first, "Cancel")
    with first.expect_popup() as opened:  # it copies sessionStorage, as a duplicated tab does
        first.evaluate("void open(location.href)")
    second = loaded(opened.value)
    press(second, "New memory")
    expect(field(second, "Summary")).to_have_value("")
    field(second, "Summary").fill("Use pnpm.")
    second.reload()
    expect(field(second, "Summary")).to_have_value("Use pnpm.")
    press(second, "Discard draft")
    press(first, "New memory")
    expect(field(first, "Summary")).to_have_value("Use Dramatiq.")

    first.close()
    press(second, "New memory")
    press(second, "Continue it here")
    expect(field(second, "Summary")).to_have_value("Use Dramatiq.")


def test_a_purge_erases_the_drafts_of_that_memory(ws, queue, editing):
    with editing.expect_response(
        lambda reply: "Celery, or" in (reply.request.post_data or "")
    ) as sent:
        field(editing, "Summary").fill("Use Celery, or RQ.")
    run_in(ws, "forget", queue, "--purge")
    press(editing, "Save")
    expect(refusal(editing)).to_contain_text("no memory has the id")
    expect(field(editing, "Summary")).to_have_value("Use Celery, or RQ.")
    editing.reload()
    expect(notice(editing)).to_contain_text("Your draft was not reopened")

    request = sent.value.request
    key = {name: request.post_data_json[name] for name in ("form", "tab")}
    with editing.expect_response("**/api/counts"):
        come_back(editing)
    token = {"Authorization": request.headers["authorization"]}
    assert json.loads(fetch(request.url, token, json.dumps(key))[2])["draft"] is None


def test_a_title_in_use_is_replaced_only_after_both_texts_are_shown(ws, queue, visit):
    page = visit(refusals=True)
    press(page, "New memory")
    field(page, "Title").fill("queue")
    field(page, "Summary").fill("Use Dramatiq.")
    press(page, "Save")
    both = ["Use Celery.", "We know it.", "Use Dramatiq.", "None"]
    expect(refusal(page).locator("dd")).to_have_text(both)
    assert ws.require(queue).summary == "Use Celery."
    press(page, "Replace its text")
    expect(notice(page)).to_contain_text("the old reasoning is now in its history only")


def test_a_secret_is_refused_or_redacted_and_the_person_is_told(ws, visit, home):
    token, key = SECRETS["github_token"], SECRETS["private_key"]
    page = visit(refusals=True)
    press(page, "New memory")
    field(page, "Summary").fill(key.sentence)
    press(page, "Save")
    expect(refusal(page)).to_contain_text("private key")
    assert refusal(page).text_content().lower().count("nothing was stored") <= 1
    expect(field(page, "Summary")).to_have_value(key.sentence)
    assert listed(ws) == []

    field(page, "Summary").fill(token.sentence)
    press(page, "Save")
    expect(notice(page)).to_contain_text("A secret was redacted (github token)")
    expect(page.locator("#detail")).to_contain_text("[REDACTED:github_token]")
    for sample in (token, key):
        assert files_holding(sample.secret, ws.project.root, home) == []


def test_when_visibility_and_guard_are_saved_with_the_text(ws, editing):
    field(editing, "When it applies").fill("adding a background job")
    editing.get_by_label("Visibility").select_option("private")
    editing.get_by_label("Guard").select_option("deny")
    press(editing, "Save")
    expect(editing.locator("#detail")).to_contain_text("adding a background job")
    [record] = listed(ws)
    assert (record.visibility, memories.guard_modes(ws.store)) == ("private", {record.id: "deny"})
    assert "Dramatiq" not in team_log(ws)


def test_text_that_was_marked_private_is_not_carried_into_a_team_successor(editing):
    editing.get_by_label("Visibility").select_option("private")
    press(editing, "Supersede…")
    expect(refusal(editing)).to_contain_text("cannot take another visibility")
    expect(editing.locator("#editor").get_by_label("Visibility")).to_have_value("private")


def test_a_guard_that_was_set_meanwhile_is_not_overwritten(ws, queue, editing):
    editing.get_by_label("Guard").select_option("ask")
    run_in(ws, "edit", queue, "--guard", "deny")
    press(editing, "Save")
    expect(refusal(editing)).to_contain_text("after you opened it")
    assert memories.guard_modes(ws.store) == {queue: "deny"}


def test_a_memory_is_superseded_and_its_successor_purged(ws, queue, editing, home):
    page = editing
    press(page, "Supersede…")
    expect(page.locator("#editor-title")).to_have_text("Supersede “Queue”")
    field(page, "Title").fill("Jobs")
    press(page, "Save")
    expect(titles(page)).to_have_text(["Jobs"])
    expect(page.locator("#detail h2")).to_have_text("Jobs")
    assert ws.require(ws.require(queue).superseded_by).summary == "Use Dramatiq."

    press(page, "Edit")
    press(page, "Purge…")
    expect(button(page.locator("#question"), "Cancel")).to_be_focused()
    press(page, "Purge")
    expect(notice(page)).to_contain_text("Purged")
    expect(page.get_by_text("No memories yet")).to_be_visible()
    assert files_holding("Dramatiq", ws.project.root, home) == []


def test_the_form_follows_the_type(ws, visit):
    page = visit()
    press(page, "New memory")
    form = page.locator("#editor")
    form.get_by_label("Type").select_option("task_summary")
    expect(form.get_by_label("Visibility")).to_have_value("private")
    expect(form.get_by_label("Severity")).to_be_hidden()
    form.get_by_label("Type").select_option("constraint")
    form.get_by_label("Severity").select_option("high")
    field(page, "Summary").fill("No floats.")
    press(page, "Save")
    expect(titles(page)).to_have_count(1)
    [record] = listed(ws)
    assert (record.visibility, record.severity) == ("team", "high")


def test_a_check_is_written_beside_its_matches_then_stops_an_agent_and_is_counted(repo, visit):
    id = pm_json("add", "constraint", "Log, never print", "Output is parsed.")["id"]
    page = visit()
    press(page, "Edit")
    field(page, "text that no edit may add").fill("print(")
    expect(page.locator(".matches")).to_contain_text("1 line of today's code, such as app.py:1")
    press(page, "Save")
    expect(page.locator("#detail .facts")).to_contain_text("never add print(")
    edit = {"file_path": str(repo / "new.py"), "content": "print(1)\n"}
    assert "never print" in told(hook("pre-tool-use", tool_name="Write", tool_input=edit))
    press(loaded(page), "Edit")
    expect(page.locator("#editor")).to_contain_text("stopped an agent 1 time")
    field(page, "text that no edit may add").fill("")
    press(page, "Save")
    expect(page.locator("#detail .facts")).not_to_contain_text("never add")
    assert "check" not in pm_json("show", id)["results"][0]
