import os
import pty
import subprocess
import time

import pytest

from pm_memory.capture import inbox
from pm_memory.store import inbox as stored_inbox
from tests.made_up_secrets import samples
from tests.support import (
    PM,
    call,
    files_holding,
    listed,
    opened,
    pm,
    pm_json,
    refused,
    run_in,
    write,
)

TOKEN = next(sample for sample in samples(1) if sample.kind == "github_token").secret
RULE = "Always use pnpm in the zebrafish workspace, never yarn."


def offer(ws, *texts):
    candidates = [inbox.stated(ws, "prompt", text) for text in texts]
    inbox.offer(ws, candidates)
    return [candidate.id for candidate in candidates]


def texts(ws):
    return [candidate["text"] for candidate in run_in(ws, "inbox")["results"]]


def test_a_candidate_is_no_memory(ws):
    offer(ws, RULE)
    assert texts(ws) == [RULE]
    assert call(ws, "search_memory", query="pnpm").data["results"] == []
    assert pm("export").stdout == ""


def test_a_candidate_is_redacted(ws, repo):
    offer(ws, f"Always push with ghp_{TOKEN}.")
    assert len(texts(ws)) == 1
    assert files_holding(TOKEN, repo) == []


def test_a_statement_made_twice_waits_once(ws):
    offer(ws, RULE)
    offer(ws, RULE.upper())
    assert len(texts(ws)) == 1


def test_the_oldest_candidates_make_room(ws):
    for number in range(stored_inbox.MOST_PER_ORIGIN + 5):
        offer(ws, f"Rule {number}")
    assert len(texts(ws)) == stored_inbox.MOST_PER_ORIGIN
    assert "Rule 4" not in texts(ws)


def test_a_candidate_is_gone_after_thirty_days(ws, repo, monkeypatch):
    offer(ws, RULE)
    later = time.time() + 31 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert texts(ws) == []
    ws.close()
    assert files_holding("zebrafish", repo) == []


def test_a_candidate_that_the_agent_saved_in_other_words_disappears(ws):
    offer(ws, RULE, "Never log card numbers.")
    call(
        ws,
        "save_preference",
        title="Installs",
        summary="The zebrafish workspace uses pnpm, not yarn.",
    )
    assert texts(ws) == ["Never log card numbers."]


@pytest.mark.parametrize(
    ("said", "title", "summary"),
    [
        ("Never log card numbers.", "Card data", "Card numbers must not be logged."),
        ("Remember this: staging uses port 5433.", "Ports", "The staging port is 5433."),
        ("From now on, never deploy on Fridays.", "No Friday deploys", "Nobody is on call."),
        ("Use tabs rather than spaces.", "Indentation", "Use tabs instead of spaces."),
        ("Never use `any`.", "Types", "Never use `any`, since it hides mistakes."),
        ("Никогда не пушь в main.", "Ветки", "Никогда не пушь в main."),
        ("永远不要提交密钥。", "密钥", "永远不要提交密钥。"),
    ],
)
def test_a_save_that_restates_a_candidate_takes_its_place(ws, said, title, summary):
    offer(ws, said)
    call(ws, "save_decision", title=title, summary=summary)
    assert texts(ws) == []


@pytest.mark.parametrize(
    ("said", "title", "summary"),
    [
        ("Never log card numbers.", "Card numbers are checked by Luhn", "Failures go to the log."),
        ("Never use Redis for sessions.", "Use Redis for sessions", "Sessions live in Redis."),
        ("Never use Redis for sessions.", "Use Redis for sessions", "Do not use cookies."),
        ("Use Redis for sessions, always.", "Never use Redis for sessions", "It lost data."),
        ("Always squash commits.", "History", "Do not always squash commits."),
        ("Always use pnpm, not yarn.", "Installs", "Use yarn, not pnpm."),
        ("Prefer tabs over spaces.", "Indentation", "Prefer spaces over tabs."),
        ("Never deploy the shop on Fridays.", "Deploys", "Never deploy the shop on Mondays."),
        ("Always lint before a commit.", "Linting", "Lint after a commit."),
        ("Never add comments.", "Comments", "Never remove comments."),
        ("Never log tokens or card numbers.", "Logs", "Never log card numbers."),
        ("Never use print.", "Reports", "The monthly report does not print totals."),
        ("Never use `any`.", "Use zod for parsing", "It validates any input."),
        ("Никогда не пушь в main.", "CI runs on main", "The workflow triggers on main only."),
    ],
)
def test_an_unrelated_or_opposite_save_leaves_a_candidate(ws, repo, said, title, summary):
    offer(ws, said)
    with opened(repo, "agent") as agent:
        call(agent, "save_decision", title=title, summary=summary)
    assert texts(ws) == [said]


@pytest.mark.parametrize(
    ("title", "summary", "is_settled"),
    [
        ("No direct commits to main", "Every change goes through a pull request.", True),
        ("Commit directly to main", "A pull request is too slow.", False),
        ("The main queue never blocks", "It drops a request when it is full.", False),
    ],
)
def test_the_agent_that_was_asked_to_save_a_rule_may_reword_it(repo, title, summary, is_settled):
    with opened(repo, "agent") as agent:
        offer(agent, "Never commit directly to main, always open a pull request.")
        call(agent, "save_decision", title=title, summary=summary)
        assert (texts(agent) == []) == is_settled


def test_a_dead_end_with_a_rules_words_leaves_it(ws):
    offer(ws, "Always cache prices in Redis.")
    pm("add", "failed_attempt", "Cache prices in Redis", "They went stale.")
    assert texts(ws) == ["Always cache prices in Redis."]


@pytest.mark.parametrize(
    ("said", "saved"),
    [
        ("Remember this: staging uses port 5433.", "staging uses port 5433."),
        ("Please remember that staging uses port 5433.", "staging uses port 5433."),
        ("Merk dir: Staging läuft auf Port 5433.", "Staging läuft auf Port 5433."),
        ("Never again: a force push to main.", "Never again: a force push to main."),
    ],
)
def test_an_accepted_candidate_loses_the_request_to_remember_it(ws, said, saved):
    [id] = offer(ws, said)
    run_in(ws, "inbox", "accept", id)
    assert [memory.summary for memory in listed(ws)] == [saved]


def test_a_purge_of_its_memory_erases_a_candidate(ws, repo):
    offer(ws, RULE, "Never log card numbers.")
    saved = call(ws, "save_preference", title="Installs", summary="pnpm only; yarn breaks links.")
    run_in(ws, "forget", saved.data["id"], "--purge")
    assert files_holding("zebrafish", repo) == []
    assert texts(ws) == ["Never log card numbers."]


def test_accepting_with_edits_saves_them(ws):
    [id] = offer(ws, RULE)
    edits = ("--title", "Use pnpm", "--file", "app.py")
    run_in(ws, "inbox", "accept", id, *edits, "--type", "constraint", "--visibility", "private")
    [record] = listed(ws)
    assert (record.type, record.title, record.summary) == ("constraint", "Use pnpm", RULE)
    assert (record.files, record.visibility, texts(ws)) == (["app.py"], "private", [])


def test_a_refused_edit_leaves_the_candidate(ws):
    [id] = offer(ws, RULE)
    with refused("INVALID_ARGUMENT"):
        run_in(ws, "inbox", "accept", id, "--file", "../outside")
    assert texts(ws) == [RULE]


@pytest.mark.parametrize("action", ["accept", "dismiss"])
def test_one_unknown_id_changes_nothing(ws, action):
    [id] = offer(ws, RULE)
    assert "NOT_FOUND" in pm("inbox", action, id, "c0000000", status=1).stderr
    assert texts(ws) == [RULE]


def test_the_commands_list_accept_and_dismiss(ws):
    first, second, third = offer(ws, RULE, "Use pnpm for zebrafish docs.", "Never log cards.")
    assert [row["id"] for row in pm_json("inbox")["results"]] == [first, second, third]
    pm("inbox", "accept", first[:5], second)
    pm("inbox", "dismiss", third)
    assert len(listed(ws)) == 2
    assert texts(ws) == []


def test_the_inbox_can_be_turned_off(ws, repo):
    write(repo, {".memory/config.toml": "[inbox]\nenabled = false\n"})
    offer(ws, RULE)
    assert files_holding("zebrafish", repo) == []


@pytest.mark.slow
def test_on_a_terminal_it_asks_about_each(ws):
    offer(ws, RULE, "Never log card numbers.", "Keep answers short.", "Tabs are for Go only.")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"a\nd\np\nq\n")
    subprocess.run([PM, "inbox"], stdin=terminal, stdout=terminal, check=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    saved = {record.summary: record.visibility for record in listed(ws)}
    assert saved == {RULE: "team", "Keep answers short.": "private"}
    assert texts(ws) == ["Tabs are for Go only."]


def test_a_summary_that_mentions_a_candidate_does_not_take_its_place(ws):
    offer(ws, RULE)
    call(ws, "save_task_summary", task="Switch to pnpm", summary=RULE)
    assert texts(ws) == [RULE]


@pytest.mark.parametrize(
    ("said", "type", "title", "files"),
    [
        (
            "Also, from now on, don't ever edit app.py by hand.",
            "constraint",
            "Don't ever edit app.py by hand",
            ["app.py"],
        ),
        ("From now on never add a dependency.", "constraint", "Never add a dependency", []),
        ("btw we decided to use Postgres for jobs.", "decision", "Use Postgres for jobs", []),
        ("By the way, never log tokens.", "constraint", "Never log tokens", []),
        ("For new code, never use var.", "constraint", "For new code, never use var", []),
        ("I prefer short answers.", "preference", "I prefer short answers", []),
        ("Remember that staging uses port 5433.", "fact", "staging uses port 5433", []),
        ("Keep tests in one folder. Remember that.", "preference", "Keep tests in one folder", []),
        ("Next time you deploy, run it.", "preference", "Next time you deploy, run it", []),
    ],
)
def test_plain_accept_gives_a_proper_memory(talk, said, type, title, files):
    talk.prompt(said)
    [candidate] = pm_json("inbox")["results"]
    pm("inbox", "accept", candidate["id"])
    [memory] = pm_json("list")["results"]
    assert (memory["type"], memory["title"], memory.get("files", [])) == (type, title, files)


def test_a_reworded_candidate_does_not_keep_its_old_title(ws):
    [id] = offer(ws, RULE)
    pm("inbox", "accept", id, "--summary", "Use bun in every workspace.")
    assert pm_json("list")["results"][0]["title"] == "Use bun in every workspace"


def test_the_steps_of_an_approved_plan_are_not_the_persons_rules(ws, talk):
    talk.prompt("Implement the following plan:\n\n# Cache\n\n- Never cache prices.\n")
    assert texts(ws) == []
