"""From real hooks, through the Activity view, to the next conversation."""

import pytest
from playwright.sync_api import expect

from tests.claude_harness import needs_claude, run
from tests.support import commit, hook, pm, pm_json, told
from tests.web.browsing import button, come_back, loaded, notice, press

PROMPT = "add a refund entry to the ledger"


def add(title, *options):
    return pm_json("add", "decision", title, "It was agreed.", *options)["id"]


def asked(session, prompt=PROMPT):
    return told(hook("user-prompt-submit", session=session, prompt=prompt))


def read(session, path):
    return told(
        hook("post-tool-use", session=session, tool_name="Read", tool_input={"file_path": path})
    )


def shown(id):
    return pm_json("show", id)["results"][0]


def label_missing(page, words):
    press(page, "A memory is missing…")
    page.locator("#missing [type=search]").fill(words)
    press(page, "Label missing")
    expect(page.locator(".trace li", has_text="labelled it missing")).to_be_visible()


def test_a_delivery_is_told_in_ordinary_words_under_its_request(repo, visit):
    add("Refunds are ledger entries")
    add("Buttons are <b>blue</b>")
    asked("first")
    page = visit("#activity")
    expect(page.locator(".conversation > summary strong")).to_have_text(f"“{PROMPT}”")
    expect(page.locator(".trace summary")).to_contain_text(f"You asked “{PROMPT}”")
    expect(page.locator(".trace")).to_contain_text("Why: it shares words with the request")
    assert "UserPromptSubmit" not in page.inner_text("main")
    expect(page.locator("#never-delivered a")).to_have_text(["Buttons are <b>blue</b>"])


def test_irrelevant_keeps_a_memory_away_until_the_label_is_taken_back(repo, visit):
    add("Refunds are ledger entries")
    asked("first")
    page = visit("#activity")
    press(page, "Irrelevant")
    expect(button(page, "Irrelevant")).to_have_attribute("aria-pressed", "true")
    assert asked("second") == ""
    press(loaded(page).locator("#conversation-first"), "Irrelevant")
    expect(button(page, "Irrelevant")).to_have_attribute("aria-pressed", "false")
    assert "Refunds" in asked("third")


def test_a_memory_that_a_prompt_missed_comes_with_the_next_such_prompt(repo, visit):
    id = add("Money is in minor units", "-f", "app.py", "--when", "totals")
    prompt = "reimburse the shopper on db7.corp.test partially"
    assert asked("second", prompt) == ""
    page = visit("#activity")
    expect(page.locator(".conversation[open] .trace summary")).to_contain_text(
        "nothing new arrived"
    )
    label_missing(page, "minor units")
    assert shown(id)["when"] == "totals; reimburse shopper partially"
    assert "minor units" in asked("third", "please reimburse this shopper partially")
    press(loaded(page), "Take back")
    expect(notice(page)).to_contain_text("Took out")
    assert shown(id)["when"] == "totals" and asked("fourth", prompt) == ""


def test_a_memory_that_a_file_missed_comes_with_that_file(repo, visit):
    commit(repo, {"pay.py": ""})
    add("Greet first", "-f", "app.py")
    id = add("Amounts are cents", "-f", "pay.py")
    assert "cents" not in read("first", "app.py")
    label_missing(visit("#activity"), "cents")
    assert shown(id)["files"] == ["pay.py", "app.py"] and "cents" in read("second", "app.py")


def test_no_label_is_offered_where_it_could_not_act(repo, visit):
    add("Amounts are cents")
    hook("session-start")
    page = visit("#activity")
    page.locator(".trace summary").click()
    expect(page.locator(".trace li")).to_have_count(1)
    expect(page.locator(".trace button")).to_have_count(0)
    asked("one", "ship it")
    press(come_back(page), "A memory is missing…")
    page.locator("#missing [type=search]").fill("cents")
    expect(page.locator("#missing li")).to_contain_text("it had arrived earlier")
    expect(button(page, "Label missing")).to_have_count(0)


def test_a_conversation_opens_and_closes_in_place(repo, visit):
    for number in range(10):
        asked(f"talk{number}", f"request number {number} of many")
    page = visit("#activity", viewport={"width": 1000, "height": 400})
    last = page.locator("#conversation-talk0")
    last.scroll_into_view_if_needed()
    top = last.bounding_box()["y"]
    last.locator("> summary").click()
    expect(come_back(page).locator("#conversation-talk0 .trace")).to_be_visible()
    assert last.bounding_box()["y"] == pytest.approx(top, abs=1)
    last.locator("> summary").click()
    expect(last.locator(".trace")).to_be_hidden()


def test_labels_apply_in_the_order_in_which_they_were_given(repo):
    id = add("Refunds are ledger entries")
    asked("first"), asked("second")
    pm("trace", "label", 2, id, "relevant")
    pm("trace", "label", 1, id, "irrelevant")
    assert asked("third") == ""
    pm("trace", "label", 2, id, "relevant")
    assert "Refunds" in asked("fourth")


def test_what_arrived_before_a_purge_is_not_said_never_to_have(repo, ask):
    add("Refunds are ledger entries")
    add("Buttons are blue")
    asked("first")
    pm("forget", add("Zzcanary"), "--purge")
    asked("second", "paint the fence today")
    html = ask("activity")["html"]
    assert "1 memory never arrived" in html and "Refunds are" not in html


def test_a_preview_leaves_no_trace(repo, ask):
    add("Refunds are ledger entries")
    assert "ledger entries" in ask("preview", task=PROMPT)["html"]
    assert pm_json("trace", "list")["results"] == []


@needs_claude
def test_a_real_conversation_that_missed_a_memory_gets_it_the_next_time(repo, visit, tmp_path):
    pm("init", process=True)
    for number in range(150):  # too many for the start to give them all
        add(
            f"Printer {number} is fed by hand, one sheet at a time, face down",
            "-f",
            f"printers/{number}.py",
        )
    add("Money is in minor units", "-f", "app.py")

    def conversation():
        prompt = "how do we reimburse a shopper partially?"
        return run(repo, ["No idea."], prompt, home=tmp_path / "agent").text()

    assert "minor units" not in conversation()
    page = visit("#activity")
    expect(page.locator(".conversation > summary")).to_contain_text("reimburse a shopper")
    label_missing(page, "minor units")
    assert "minor units" in conversation()
