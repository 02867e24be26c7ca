"""Only what was meant for the team reaches it, and erased text leaves every file."""

import os
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from tests.support import (
    call,
    commit,
    files_holding,
    git,
    hook,
    make_repo,
    pm,
    pm_json,
    told,
    write,
)


@pytest.fixture
def mine(a, monkeypatch):
    monkeypatch.chdir(a.project.root)
    return a.project.root


@pytest.fixture
def published(origin):
    return lambda: git(origin, "log", "--all", "--patch")


def add(*args, **options):
    return pm_json("add", *args, **options)["id"]


def visibilities():
    return {memory["title"]: memory["visibility"] for memory in pm_json("list")["results"]}


def passes(line):
    response = {"stdout": "1 passed", "stderr": ""}
    hook("post-tool-use", tool_name="Bash", tool_input={"command": line}, tool_response=response)


def converse(session, request):
    hook("user-prompt-submit", session_id=session, prompt=request, transcript_path="")
    edit = {"file_path": os.path.abspath("app.py"), "old_string": "a", "new_string": "b"}
    hook("post-tool-use", session_id=session, tool_name="Edit", tool_input=edit)
    hook("stop", session_id=session, last_assistant_message="Done.", transcript_path="")


@pytest.mark.parametrize(
    ("line", "visibility"),
    [
        ("uv run pytest -q -n 4", "team"),
        ("go test -race ./...", "team"),
        ("pytest tests/test_pay.py::test_refund", "team"),
        ("STAGE=qa make test-api", "team"),
        ("STAGE=zebra make test-api", "private"),
        ("ACME_DEAL=1 make test", "private"),
        ("mvn test -Dsonar.host=build.corp.internal", "private"),
        ("pytest scratch/test_plan.py", "private"),
        ("pytest scratch", "private"),
        ("pytest -k 'refund and qa'", "private"),
        ("cd scratch && pytest", "private"),
        ("docker exec billing-eu pytest", "private"),
    ],
)
def test_a_capture_is_the_teams_only_if_the_repository_shows_all_of_it(mine, line, visibility):
    files = {"Makefile": "STAGE ?= qa\ntest-api:\n\ttrue\n", ".gitignore": "scratch\n"}
    commit(mine, {**files, "tests/test_pay.py": "def test_refund(): pass\n"})
    write(mine, {"scratch/test_plan.py": "", "app.py": "zebra = 1\n"})
    passes(line)
    assert list(visibilities().values()) == [visibility]


@pytest.mark.parametrize("first", ["sync", "start"])
def test_earlier_captures_stay_here_and_sent_ones_are_named_once(
    mine, published, monkeypatch, first
):
    with monkeypatch.context() as earlier:
        earlier.setattr("pm_memory.capture.commands.repository_shows", lambda *_, **__: True)
        earlier.setattr("pm_memory.capture.commands.SHOWN", "unchecked")
        earlier.setattr("pm_memory.memories.team.WARNED_OF_CAPTURES", "unwarned")
        passes("HOST=sent.internal make test")
        pm("sync")
        passes("HOST=unsent.internal make lint")
        passes("pytest -q")
    assert "unsent" not in pm("sync", "--dry-run").stdout
    sent = pm_json("search", "sent.internal test")["results"][0]["id"]
    said = pm("sync").stderr if first == "sync" else hook("session-start")["systemMessage"]
    assert sent in said and "systemMessage" not in hook("session-start")
    assert pm("sync").stderr == ""
    assert "unsent.internal" not in published() and "pytest -q" in published()
    assert visibilities()["HOST=unsent.internal make lint"] == "private"


def test_a_hash_that_an_earlier_release_took_of_an_ignored_file_stays_here(
    mine, b, published, monkeypatch
):
    commit(mine, {".gitignore": ".env\n", "app.py": "x = 1\n"})
    write(mine, {".env": "STAGE=qa\n"})
    with monkeypatch.context() as earlier:
        earlier.setattr("pm_memory.freshness.anchors._ignored", lambda *_: set())
        add("fact", "Stage", "It is set there.", "-f", ".env", "-f", "app.py")
    secret, shared = git(mine, "hash-object", ".env", "app.py").split()
    assert secret in pm("export").stdout
    assert "other text" not in pm("sync").stderr + pm("sync", "--repair").stderr
    assert secret not in published() and shared in published()
    pm("sync", cwd=b.project.root)
    pm("check", "--strict", cwd=b.project.root)


@pytest.mark.parametrize("withdraw", [("forget",), ("edit", "--visibility", "private")])
def test_what_was_withdrawn_before_any_sync_is_never_sent(mine, published, withdraw):
    add("fact", "Kept", "For all.")
    pm(withdraw[0], add("fact", "Salary", "The offer is zzcanary."), *withdraw[1:])
    assert "Salary" not in pm("sync", "--dry-run").stdout
    pm("sync")
    add("fact", "Salary", "Bands are on the wiki.")
    pm("sync")
    pm("sync")
    assert "zzcanary" not in published() and "on the wiki" in published()


def test_a_forgotten_memory_is_sent_once_it_is_restored_and_so_is_its_next_end(mine, b):
    id = add("fact", "Thermal", "No ink.")
    pm("forget", id)
    pm("sync")
    for change, count in ((("edit", id, "--restore"), 1), (("forget", id), 0)):
        pm(*change)
        pm("sync")
        pm("sync", cwd=b.project.root)
        assert len(pm_json("list", cwd=b.project.root)["results"]) == count


def test_the_end_of_a_sent_memory_is_sent_from_a_restored_store(a, mine, b):
    id = add("fact", "Thermal", "No ink.")
    pm("sync")
    pm("sync", cwd=b.project.root)
    a.close()
    shutil.rmtree(mine / ".memory")
    pm("init", "--no-model", "--no-hooks")
    pm("forget", id)
    pm("sync")
    pm("sync", cwd=b.project.root)
    assert pm_json("list", cwd=b.project.root)["results"] == []


def test_what_i_withdrew_does_not_hide_a_teammates_memory_of_its_title(mine, b, published):
    pm("forget", add("fact", "Salary", "The offer is zzcanary."))
    add("fact", "Salary", "Bands are on the wiki.", cwd=b.project.root)
    pm("sync", cwd=b.project.root)
    assert pm_json("sync")["conflicts"] == pm_json("sync")["sent"] == 0
    assert [m["summary"] for m in pm_json("list")["results"]] == ["Bands are on the wiki."]
    assert "zzcanary" not in published()


def test_text_that_is_edited_in_while_a_memory_is_made_private_stays_here(mine, published):
    id = add("fact", "Salary", "Ask HR.")
    pm("sync")
    pm("edit", id, "--summary", "Mine is zzcanary.", "--visibility", "private")
    pm("sync")
    assert "zzcanary" not in published()


def test_a_server_for_the_team_has_no_copy_of_what_was_made_private(ws):
    id = add("fact", "Salary", "The offer is zzcanary.")
    pm("edit", id, "--visibility", "private")
    with ws.reopened(team_only=True) as team:
        found = call(team, "search_memory", query="salary", history=True).text
        assert "zzcanary" not in found + call(team, "get_memory", ids=[id]).text


def test_the_commits_of_a_sync_have_no_address(mine, origin):
    add("fact", "Shared")
    pm("sync")
    assert "@" not in git(origin, "cat-file", "commit", "refs/pm/memory")
    git(origin, "fsck", "--strict")


def test_a_teammates_confirmation_leaves_the_anchors_of_my_edit(mine, b):
    theirs = b.project.root
    id = add("fact", "Greeting", "It prints.", "-f", "app.py")
    pm("sync")
    pm("sync", cwd=theirs)
    commit(mine, {"pay.py": "def refund(): pass\n"})
    pm("edit", id, "--summary", "`refund` prints.", "-f", "pay.py")
    commit(theirs, {"app.py": "print('hi')\n"})
    pm("edit", id, "--confirm", cwd=theirs)
    pm("sync", cwd=theirs)
    pm("sync")
    commit(mine, {"pay.py": "x = 1\n"})
    assert pm_json("list")["results"][0]["freshness"]["state"] == "stale"


@pytest.mark.parametrize("how", [(), ("--purge",)])
def test_forgetting_a_successor_names_what_it_replaced(repo, how):
    old = add("decision", "No roles", "They grow.")
    wrong = add("decision", "Roles", "Faster.", "--supersedes", old)
    assert f"pm edit {old} --restore" in pm("forget", wrong, *how).stdout


@pytest.mark.parametrize(
    "rare", ["3f9a71c2" * 4, "orders.internal", "ann@acme", "Kowal", "zzcanary"]
)
@pytest.mark.parametrize("visibility", ["team", "global"])
def test_a_purge_reaches_a_rare_string_in_automatic_text(repo, tmp_path, rare, visibility):
    converse("one", f"wire up the forecast page, use {rare}")
    passes(f"PLACE={rare} make test")
    purging = make_repo(tmp_path / "other") if visibility == "global" else repo
    id = add("fact", "Weather", f"Calls need {rare}", "--visibility", visibility, cwd=purging)
    pm("forget", id, "--purge", cwd=purging)
    start = told(hook("session-start", session_id="two", source="startup"))
    assert "[purged]" in start and ("forecast page" in start or "." in rare)
    assert files_holding(rare, repo / ".memory", repo / ".git/pm", os.environ["PM_HOME"]) == []


def test_a_global_purge_reaches_a_restatement_in_another_project(repo, tmp_path):
    converse("one", "My clinic visit is every Tuesday so never deploy then")
    other = make_repo(tmp_path / "other")
    said = "Never deploy on Tuesday, the day of the clinic visit"
    pm("forget", add("preference", said, "--visibility", "global", cwd=other), "--purge", cwd=other)
    pm("list")
    assert files_holding("clinic", repo / ".memory", repo / ".git/pm", os.environ["PM_HOME"]) == []


def test_an_automatic_summary_goes_after_30_days_unless_pinned_or_edited(repo, monkeypatch):
    for name in ("wombat", "quokka", "numbat"):
        converse(name, f"Fix the {name} invoice")
    ids = {memory["title"].split()[2]: memory["id"] for memory in pm_json("list")["results"]}
    pm("edit", ids["quokka"], "--pin")
    pm("edit", ids["numbat"], "--summary", "Worth keeping.")
    now = time.time()
    for days, count in ((29, 3), (31, 2)):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86400)
        hook("session-start", session_id=f"day {days}", source="startup")
        assert len(pm_json("list")["results"]) == count
    assert files_holding("wombat invoice", repo / ".memory", repo / ".git/pm") == []


@pytest.mark.parametrize("version", [0, 99])
def test_the_inbox_outlives_a_change_of_its_schema(repo, version):
    hook("user-prompt-submit", prompt="From now on, never use Redis for sessions.")
    with closing(sqlite3.connect(repo / ".memory/inbox.db")) as db:
        db.executescript(f"ALTER TABLE candidates ADD COLUMN x; PRAGMA user_version = {version}")
    assert "Redis" in pm("inbox").stdout
