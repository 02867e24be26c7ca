"""`pm hook` as a process: it exits 0 whatever happens, and starts light."""

import json
import sqlite3
from contextlib import closing

import pytest

from pm_memory.clients.base import client_named
from pm_memory.clients.hook_command import kebab
from tests.support import call, decide, make_repo, pm

pytestmark = pytest.mark.slow

EVENTS = [kebab(name) for name in client_named("claude-code").hooks]
HEAVY = ("mcp", "typer", "fastembed", "detect_secrets", "git", "numpy", "rapidfuzz", "jinja2")


def payload(repo, event):
    shell = event.startswith("post")
    return json.dumps(
        {
            "session_id": "one",
            "cwd": str(repo),
            "source": "startup",
            "prompt": "refund ledger entries, 数据",
            "tool_name": "Bash" if shell else "Edit",
            "tool_input": {"command": "make test", "file_path": str(repo / "app.py")},
            "error": "Exit code 1",
        }
    )


def run(repo, event, **options):
    done = pm("hook", event, stdin=payload(repo, event), process=True, **options)
    assert done.stderr == "" and len(done.stdout) < 10_000
    return done.stdout


@pytest.mark.parametrize("stdin", ["", "{", "[]", '{"cwd": 5, "prompt": [], "tool_input": "x"}'])
def test_a_malformed_payload_is_silent(repo, stdin):
    for event in (*EVENTS, "no-such-event", "--bad-flag"):
        done = pm("hook", event, stdin=stdin)
        assert done.stdout + done.stderr == ""
    assert not (repo / ".git/pm/hook-fault.txt").exists()


def test_without_a_memory_or_when_disabled_hooks_are_silent_and_create_nothing(ws, repo, tmp_path):
    bare = make_repo(tmp_path / "bare", memory=False)
    before = sorted(bare.rglob("*"))
    assert [run(bare, event, cwd=bare) for event in EVENTS] == [""] * len(EVENTS)
    assert sorted(bare.rglob("*")) == before
    decide(ws, "Queue")
    assert run(repo, "session-start", env={"PM_DISABLE": "1"}) == "" != run(repo, "session-start")


def test_a_locked_store_still_delivers(ws, repo):
    id = decide(ws, "Queue")
    with closing(sqlite3.connect(ws.store_path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        at_start, *_ = [run(repo, event) for event in EVENTS]
        assert id in at_start


def test_a_damaged_store_is_reported_once_and_a_missing_one_is_restored(ws, repo):
    id = decide(ws, "Queue")
    ws.close()
    ws.store_path.write_bytes(b"x" * 999)
    assert {run(repo, event) for event in EVENTS[1:] if event != "pre-tool-use"} == {""}
    assert "pm doctor --fix" in json.loads(run(repo, "session-start"))["systemMessage"]
    assert run(repo, "session-start") == ""
    ws.store_path.unlink()
    assert id in run(repo, "session-start")


def test_output_stays_under_the_clients_cap(ws, repo):
    (repo / ".memory/config.toml").write_text("[pack]\nmax_tokens = 12000\n")
    for n in range(70):
        text = f'{n} refund ledger 数据"' * 15
        call(
            ws, "save_constraint", title=text, summary=text * 9, severity="high", appliesTo="app.py"
        )
    assert run(repo, "pre-tool-use") and run(repo, "session-start")


@pytest.mark.parametrize("event", ["session-start", "user-prompt-submit", "pre-tool-use"])
def test_a_reading_hook_loads_no_heavy_library(ws, repo, event):
    decide(ws, "Refund ledger entries", appliesToFiles="app.py")
    done = pm(
        "hook",
        event,
        stdin=payload(repo, event),
        env={"PYTHONPROFILEIMPORTTIME": "1"},
        process=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "Refund" in done.stdout and "sqlite3" in loaded and loaded.isdisjoint(HEAVY)
