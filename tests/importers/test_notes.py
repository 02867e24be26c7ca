"""Other tools' notes, logs of decisions, and what discovery leaves out."""

import json
import os
import pty
import subprocess

import pytest

from tests.importers.samples import imported
from tests.support import PM, call, commit, hook, pm, pm_json, told, write


def discovered(repo, files, *options):
    write(repo, files)
    pm("import", "--discover", "--yes", *options)
    return sorted(pm_json("list")["results"], key=lambda memory: memory["source"]["line"])


@pytest.mark.parametrize(
    "path",
    [
        ".serena/memories/style.md",
        ".claude/agent-memory/reviewer/MEMORY.md",
        ".claude/memory/conventions.md",
        "memory-bank/systemPatterns.md",
        "tasks/lessons.md",
    ],
)
def test_other_tools_notes_are_found(repo, path):
    text = (
        "# Notes\n\nWhat we know so far.\n\n## Style\n\n- Never use default exports.\n\n"
        "## Lesson 2: Seed the clock\n\nThe test of `app.py` failed at midnight.\n\n"
        "**Fix**: we seed it.\n\n## Exceptions\n\n(none so far)\n\n## Owner\n\n- TBD\n"
    )
    rule, lesson = discovered(repo, {path: text})
    assert (rule["summary"], rule["visibility"]) == ("Style: Never use default exports.", "team")
    assert (lesson["title"], lesson["files"]) == ("Seed the clock", ["app.py"])
    assert "midnight" in lesson["summary"] and "we seed it" in lesson["summary"]


def test_notes_on_progress_are_left_out(repo):
    assert discovered(repo, {"memory-bank/progress.md": "- The cart is half done.\n"}) == []


@pytest.mark.parametrize(
    "entry",
    [
        "## 2026-03-02 - {0}\n\n**Context:** A review.\n\n**Decision:** {0} it is.\n\n",
        "### [2026-03-02] {0}\n**Date:** today\n**Decision:** {0} it is.\n**Why:** Speed.\n\n",
        "## {0}\n- **Context:** A review.\n- **Decision:** {0} it is.\n\n",
        "## ADR-1: {0}\n\n### Status\n\nAccepted\n\n### Decision\n\n{0} it is.\n\n",
        "## Decision\n\n* [2025-04-01 17:54:50] {0} it is.\n\n## Rationale\n\n* Speed.\n\n",
        "## {0}\n\n{0} it is.\n\n",
        "- {0} it is, as we agreed.\n",
    ],
)
def test_a_log_gives_a_memory_for_each_decision(repo, entry):
    log = "# Decision Log\n\n" + entry.format("Kafka") + entry.format("Postgres")
    found = discovered(repo, {"memory-bank/decisionLog.md": log})
    assert [(m["type"], m["title"].split()[0]) for m in found] == [
        ("decision", "Kafka"),
        ("decision", "Postgres"),
    ]
    assert "Postgres" not in found[0]["summary"]
    assert pm_json("import", "--discover", "--yes")["unchanged"] == 2


@pytest.mark.parametrize(
    "log",
    [
        "| Date | Decision | Why |\n|--|--|--|\n| May | Use Kafka | A |\n| June | Use Go | B |",
        "## Decision\n\n* Use Kafka\n\n## Rationale\n\nSpeed.\n\n[2025-07-31 12:08:35] - Use Go\n",
    ],
)
def test_a_log_may_be_a_table_or_go_on_by_dates(repo, log):
    found = discovered(repo, {"DECISIONS.md": f"# Decision Log\n\n{log}"})
    assert [memory["title"] for memory in found] == ["Use Kafka", "Use Go"]


def test_a_page_of_the_manual_is_no_log_by_its_name(repo):
    assert discovered(repo, {"docs/graph/decisions.md": "## Branches\n\nA node picks one.\n"}) == []


def test_one_entry_of_a_log_can_end_alone(repo):
    entry = "## {0}\n\n### Status\n\n{1}\n\n### Decision\n\n{0} it is.\n\n"
    commit(repo, {"DECISIONS.md": entry.format("Kafka", "Accepted") + entry.format("Go", "Done")})
    pm("import", "DECISIONS.md")
    commit(
        repo, {"DECISIONS.md": entry.format("Kafka", "Accepted") + entry.format("Go", "Reverted")}
    )
    states = {m["title"]: m["freshness"]["state"] for m in pm_json("list")["results"]}
    assert states["Go"] == "stale" != states["Kafka"]
    assert [memory["title"] for memory in discovered(repo, {})] == ["Kafka"]


def test_discovery_takes_a_dozen_everyday_commands(repo):
    scripts = dict.fromkeys([*(f"test:part{n}" for n in range(20)), "lint", "dev", "icons"], "x")
    files = {
        "package.json": json.dumps({"scripts": scripts}),
        "docs/Makefile": "html:\n\tx\npickle:\n\tx\n",
    }
    found = {memory["command"] for memory in discovered(repo, files)}
    assert len(found) == 12 and {"npm run lint", "npm run dev"} < found
    assert not found & {"npm run icons", "make pickle"}
    pm("import", "docs/Makefile")
    assert len(discovered(repo, {})) == 14


ADR = "# {0}\n\n## Status\n\nAccepted\n\n## Decision\n\n{0}, as agreed.\n"
MIXED = {"adr/1.md": ADR.format("Use Go"), "Makefile": "test:\n\tx\n"}


def test_the_person_chooses_by_kind(repo):
    assert [m["title"] for m in discovered(repo, MIXED, "--only", "adrs")] == ["Use Go"]
    assert "adrs, rules" in pm("import", "--discover", "--only", "x", status=1).stderr


@pytest.mark.slow
def test_on_a_terminal_it_asks_about_each_kind(repo):
    write(repo, MIXED)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\ny\n")
    subprocess.run([PM, "import", "--discover"], stdin=terminal, stdout=terminal, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert [memory["title"] for memory in pm_json("list")["results"]] == ["Use Go"]


def test_a_new_adr_is_noticed(repo):
    discovered(repo, {**MIXED, "adr/README.md": "# Our records\n"})
    assert "--only adrs" not in pm("doctor", status=None).stdout
    write(repo, {"adr/2.md": ADR.format("Use Rust")})
    assert "adr/2.md" in pm("doctor", status=None).stdout
    assert pm_json("status")["counts"] == {"decision": 1, "unverified_command": 1}
    assert "New ADRs" in pm("status").stdout


FILLER = " ".join(f"Stage {n} is owned by its own group, and is reviewed often." for n in range(16))


def long_adr(title, status, *passages):
    body = f"\n\n{FILLER} ".join(["It is agreed.", *passages])
    return f"# {title}\n\n## Status\n\n{status}\n\n## Decision\n\n{body}\n"


def test_a_long_adr_arrives_as_its_title_or_the_passage_that_matched(ws, repo):
    passage = "A label is reprinted when the address changes."
    files = {
        "adr/1.md": long_adr("Gates", "Draft", passage),
        "adr/2.md": long_adr("Depots", "Done", passage),
    }
    discovered(repo, files)
    found = call(ws, "search_memory", query="label reprinted address", types=["decision"]).text
    assert f"Depots: {passage}" in found and "Stage" not in found
    assert found.index("Depots") < found.index("Gates") < found.index("not yet accepted")
    pack = call(ws, "get_project_context", task="reprint a label when the address changes").text
    assert "Depots" in pack and "It is agreed" not in pack
    assert "Similar" not in pm("add", "bug_note", "Labels", passage).stdout


def test_words_that_are_scattered_over_a_long_memory_are_a_weak_match(repo):
    text = long_adr("Depots", "Done", "Labels are white.", "Printers hum.", "Invoices are due.")
    discovered(repo, {"adr/1.md": text})
    [found] = pm_json("search", "printer invoice label")["results"]
    assert not found["confident"]


@pytest.mark.parametrize(
    ("fields", "condition"),
    [
        ("alwaysApply: false", "Only when asked for as @demo"),
        ("description: Recording a demo\nglobs:", "Only for: Recording a demo"),
    ],
)
def test_a_cursor_rule_keeps_its_condition(repo, fields, condition):
    text = f"---\n{fields}\n---\n- Always stub the login check.\n"
    [rule] = discovered(repo, {".cursor/rules/demo.mdc": text})
    assert condition in rule["summary"]
    assert "login" not in told(hook("session-start"))


@pytest.mark.parametrize("glob", [r"app/\[id\]/**", r'"app/\\[id\\]/**"', "app/[[]id[]]/**"])
def test_an_escaped_glob_survives(repo, glob):
    [rule] = discovered(repo, {".cursor/rules/a.mdc": f"---\nglobs: {glob}\n---\n- Always wait.\n"})
    assert rule["files"] == ["app/[id]/**"]


def test_one_rule_under_two_headings_is_one_memory(repo):
    rule = "- Log each card number that fails.\n"
    files = {
        "AGENTS.md": f"## Web\n{rule}## Jobs\n{rule}## Banned\n{rule}",
        "GEMINI.md": f"## Project rules\n{rule}",
    }
    for _ in range(2):
        headings = [memory["summary"].partition(":")[0] for memory in discovered(repo, files)]
        assert headings == ["Web, Jobs", "Banned"]


def test_a_logs_titles_have_neither_its_dates_nor_its_reasons(ws):
    entry = "## Decision\n\n{} - Use {}\nRationale: It is installed.\n\n"
    log = entry.format("2/27/2025", "NATS") + entry.format("[2025-08-02 19:37:55]", "Redis")
    report = imported(ws, "memory-bank/decisionLog.md", log)
    assert [item["title"] for item in report.items] == ["Use NATS", "Use Redis"]
