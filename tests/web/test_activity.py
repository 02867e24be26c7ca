"""What each conversation was given and saved."""

from playwright.sync_api import expect

from pm_memory.hooks.run import respond
from pm_memory.store import traces
from pm_memory.store.deliveries import deliveries
from tests.support import decide
from tests.web.browsing import button, press


def test_a_conversations_deliveries_are_explained_and_labelled(ws, visit):
    id = decide(ws, "Refunds are ledger entries")
    decide(ws, "Buttons are blue")
    payload = {"cwd": str(ws.project.root), "prompt": "add a refund entry to the ledger"}
    for session in ("first", "second"):
        respond("user-prompt-submit", {**payload, "session_id": session})
    ws = ws.lent_to(ws.caller._replace(session="first"))
    decide(ws, "Refunds name their order")
    second, first = traces.recent(deliveries(ws))

    page = visit("#activity")
    opened = page.locator(".conversation.open")
    expect(opened).to_contain_text(f"1 delivery, {first.tokens} tokens, 1 save")
    expect(opened).to_contain_text(f"Why: {first.results[0].why}")
    expect(opened.locator(".saves")).to_contain_text("Refunds name their order")
    totals = [str(first.tokens + second.tokens), "2"]
    expect(page.locator(".chart strong")).to_have_text(totals)
    never = ["Buttons are blue", "Refunds name their order"]
    expect(page.locator("#never-delivered a")).to_have_text(never)

    page.get_by_role("link", name="second").click()
    expect(opened).to_contain_text("0 saves")
    button(page, "Irrelevant").click()
    expect(button(page, "Irrelevant")).to_have_attribute("aria-pressed", "true")
    assert traces.verdicts(deliveries(ws)) == {second.id: {id: "irrelevant"}}


def test_a_memory_that_did_not_arrive_is_labelled_missing(ws, visit):
    decide(ws, "Refunds are ledger entries")
    absent = decide(ws, "Amounts are <b>cents</b>")
    prompt = "add a refund entry to the ledger"
    respond(
        "user-prompt-submit", {"cwd": str(ws.project.root), "prompt": prompt, "session_id": "a"}
    )
    [trace] = traces.recent(deliveries(ws))

    page = visit("#activity")
    press(page, "A memory is missing…")
    page.keyboard.insert_text("refund amounts")
    expect(page.locator("#missing li [dir]")).to_have_text(["Amounts are <b>cents</b>"])
    press(page, "Label missing")
    expect(page.locator(".trace li", has_text="labelled it missing")).to_contain_text("Amounts")
    assert traces.verdicts(deliveries(ws)) == {trace.id: {absent: "missing"}}


def test_a_preview_leaves_no_trace(ws, ask):
    decide(ws, "Refunds are ledger entries")
    assert "ledger entries" in ask("preview", task="add a refund entry to the ledger")["html"]
    assert traces.recent(deliveries(ws)) == []
