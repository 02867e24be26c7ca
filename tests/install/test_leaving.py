"""One person opts out, or the team removes pm; and formatters leave generated files current."""

import subprocess
from contextlib import closing

import pytest

from pm_memory.server.service import Service
from tests.support import TOOLS, commit, git, hook, pm, told

RULE = "Invoices are stored in whole cents"
PRETTIER = TOOLS / "npm/node_modules/.bin/prettier"


def start(session):
    return hook("session-start", session_id=session, source="startup")


@pytest.fixture
def team(fresh):
    pm("install", "--target", "claude-code")
    pm("add", "constraint", RULE, "--severity", "high")
    commit(fresh)
    return fresh


def test_one_person_opts_out_and_the_teams_files_stay(team):
    pm("uninstall", "--only-me")
    assert git(team, "status", "--short") == "" and start("one") == {}
    assert "doctor --fix" not in pm("status").stdout and "turns pm on" in pm("status").stdout
    pm("doctor", "--fix")
    assert start("two") == {} and RULE in pm("list").stdout
    pm("install", "--target", "claude-code")
    assert RULE in told(start("three"))
    assert "disabledMcpjsonServers" not in (team / ".claude/settings.local.json").read_text()


def test_doctor_names_the_files_that_it_rewrote(team):
    (team / ".mcp.json").unlink()
    assert "Rewrote .mcp.json." in pm("doctor", "--fix").stdout


def test_hooks_stop_once_the_team_has_removed_pm_and_go_on_if_it_returns(team):
    git(team, "rm", "-rq", ".mcp.json", "CLAUDE.md", ".claude/skills", ".memory/config.toml")
    commit(team)
    reply = start("one")
    assert "removed pm" in reply["systemMessage"] and not told(reply)
    assert hook("user-prompt-submit", prompt="From now on never use blue labels") == {}
    assert start("two") == {}
    git(team, "revert", "--no-edit", "HEAD")
    assert RULE in told(start("three"))


def test_the_server_asks_for_init_once_git_has_taken_the_hooks_away(team):
    def first_reply():
        with closing(Service(team)) as service:
            return service.call("search_memory", {"query": "cents"}, None)[1]

    assert "pm init" not in first_reply()
    git(team, "sparse-checkout", "set", "--cone", "src")
    assert RULE in first_reply() and "pm init" in first_reply()


def test_a_branch_from_before_pm_is_no_removal(team):
    git(team, "switch", "-qc", "old", "HEAD~")
    assert RULE in told(start("one"))


@pytest.mark.slow
@pytest.mark.skipif(not PRETTIER.exists(), reason="Prettier is not installed (.ci/run installs it)")
def test_prettier_and_pm_agree_on_the_generated_files(team):
    for target in ("cursor", "codex", "opencode", "gemini", "vscode", "copilot"):
        pm("install", "--target", target)
    pm("add", "fact", "Exports live in __init__.py", "-f", "app.py")
    pages = [("--rules",), ("--skills",), ("-o", "memory.md")]
    for page in pages:
        pm("compile", *page)
    subprocess.run([PRETTIER, "--check", "."], check=True)
    style = "--use-tabs --single-quote --no-semi --print-width 50 --prose-wrap always".split()
    subprocess.run([PRETTIER, "--write", *style, "."], check=True)
    pm("generate", "--check")
    pm("compile", "-o", "memory.md", "--check")
