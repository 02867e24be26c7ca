"""Whatever happens to the store's files, what was committed comes back."""

import json
import os
import random
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from pm_memory import health
from pm_memory.base import faults, processes
from pm_memory.memories import listings, update
from pm_memory.store import memories, mirror
from pm_memory.store.db import coded_errors, require_sqlite_features
from tests.support import (
    call,
    decide,
    files_holding,
    git,
    opened,
    pm,
    pm_json,
    refused,
    run_in,
    titles,
)


def stored(ws):
    return sorted(record.title for record in listings.everything(ws))


@pytest.mark.parametrize("later_writes", [1, 2])
def test_restoring_a_backup_loses_nothing_that_came_after_it(ws, repo, tmp_path, later_writes):
    decide(ws, "Before")
    ws.close()
    shutil.copytree(repo / ".memory", tmp_path / "backup")
    for number in range(later_writes):
        decide(ws, f"Later {number}", visibility="private")
    for _ in range(2):  # the second time, the mirror must still have it all
        ws.close()
        shutil.rmtree(repo / ".memory")
        shutil.copytree(tmp_path / "backup", repo / ".memory")
        assert len(stored(ws)) == 1 + later_writes


def test_a_backup_from_before_a_purge_does_not_undo_it(ws, repo, tmp_path):
    id = decide(ws, "Zanzibar")
    ws.close()
    shutil.copy(ws.store_path, tmp_path / "backup.db")
    run_in(ws, "forget", id, "--purge")
    decide(ws, "Later", "Long enough that the mirror outgrows its old size. " * 20)
    ws.close()
    shutil.move(tmp_path / "backup.db", ws.store_path)
    assert stored(ws) == ["Later"] and files_holding("zanzibar", repo) == []


def test_a_store_from_a_copy_of_the_checkout_loses_neither_side(ws, repo, tmp_path):
    decide(ws, "Before")
    ws.close()
    copy = shutil.copytree(repo, tmp_path / "copy")
    with opened(copy) as other:
        decide(other, "Their")
    decide(ws, "Local")
    ws.close()
    assert ws.project.mirror.stat().st_size == other.project.mirror.stat().st_size
    shutil.copy(other.store_path, ws.store_path)
    assert stored(ws) == ["Before", "Local", "Their"]


def test_a_purge_reaches_the_copy_of_the_log_from_before_git_init(tmp_path):
    folder = tmp_path / "plain"
    (folder / ".memory").mkdir(parents=True)
    with opened(folder) as before:
        id = decide(before, "Zanzibar")
    git(folder, "init", "-q")
    with opened(folder) as after:
        run_in(after, "forget", id, "--purge")
    assert files_holding("zanzibar", folder) == []


def test_a_write_whose_commit_fails_does_not_come_back(ws, repo, monkeypatch):
    def append_then_fail(db, entries):
        append(db, entries)
        raise OSError(28, "No space left on device")

    append = mirror.append
    decide(ws, "Kept")
    with monkeypatch.context() as patch, refused("IO_ERROR"):
        patch.setattr(mirror, "append", append_then_fail)
        decide(ws, "Refused")
    git(repo, "clean", "-xfd")
    assert stored(ws) == ["Kept"]


def test_a_deleted_global_database_is_restored(ws):
    call(ws, "save_preference", title="Brevity", summary="Short replies.", visibility="global")
    ws.close()
    Path(os.environ["PM_HOME"], "global/memory.db").unlink()
    assert titles(ws, "brevity") == ["Brevity"]


@pytest.mark.parametrize("rewritten", [False, True])
def test_request_ids_survive_a_rebuild(ws, repo, rewritten):
    fact = {"text": "Staging runs Postgres 16", "scopes": ["infra"], "decision": "add"}
    first = call(ws, "remember", **fact, requestId="one").data
    note = {"title": "Options", "content": "We tried three.", "requestId": "two"}
    call(ws, "capture", **note)
    if rewritten:
        list(health.repair(ws, progress=False))
    git(repo, "clean", "-xfd")
    assert call(ws, "remember", **fact, requestId="one").data == {**first, "replayed": True}
    assert call(ws, "request_status", requestId="two").data["status"] == "committed"


def test_a_purged_facts_request_keeps_no_text_through_a_rebuild(ws, repo):
    fact = {"text": "Zanzibar is staging", "scopes": ["infra"], "decision": "add"}
    id = call(ws, "remember", **fact, requestId="one").data["memory"]["id"]
    run_in(ws, "forget", id, "--purge")
    git(repo, "clean", "-xfd")
    assert call(ws, "remember", **fact, requestId="one").data["outcome"] == "purged"
    assert files_holding("zanzibar", repo) == []


@pytest.fixture
def cleaned_long_log(ws, repo):
    """A guarded rule, a guard that was lifted, and more than a hook can restore."""
    pm("edit", decide(ws, "Frozen", appliesToFiles="app.py"), "--guard", "deny")
    lifted = decide(ws, "Thawed", appliesToFiles="other.py")
    pm("edit", lifted, "--guard", "deny")
    pm("edit", lifted, "--guard", "off")
    call(ws, "save_constraint", title="Cents", summary="No floats.", severity="high")
    for number in range(20):
        decide(ws, f"Filler {number}", "Plain words. " * 900)
    ws.close()
    git(repo, "clean", "-xfd")


def test_a_hook_restores_guards_and_severe_rules_at_once(ws, cleaned_long_log, monkeypatch):
    started = []
    monkeypatch.setattr(processes, "start_pm", lambda *args: started.append(args))
    ws = ws.lent_to(ws.caller._replace(allow_slow_work=False))
    for _ in range(2):
        ws.close()
        assert stored(ws) == ["Cents", "Frozen", "Thawed"]
        assert [ws.require(id).title for id in memories.guard_modes(ws.store)] == ["Frozen"]
    assert len(started) == 1
    with refused("STORE_BUSY"):  # it could not tell a new title from one that is still to come
        decide(ws, "Filler 1")


def test_after_git_clean_a_guard_denies_and_the_rest_comes_back_unasked(ws, repo, cleaned_long_log):
    def edit(file):
        payload = {"cwd": str(repo), "session_id": "one", "hook_event_name": "PreToolUse"}
        payload |= {"tool_name": "Edit", "tool_input": {"file_path": str(repo / file)}}
        return pm("hook", "pre-tool-use", stdin=json.dumps(payload)).stdout

    assert '"deny"' in edit("app.py")
    assert '"deny"' not in edit("other.py")
    deadline = time.monotonic() + 120
    while faults.last(ws.project) and time.monotonic() < deadline:
        time.sleep(0.05)
    ws = ws.lent_to(ws.caller._replace(allow_slow_work=False))
    assert len(stored(ws)) == 23 and mirror.in_step(ws.store)


def test_a_worktree_without_its_repository_starts_no_second_store(repo, tmp_path):
    tree = tmp_path / "tree"
    git(repo, "worktree", "add", "-q", tree)
    (tree / ".memory").mkdir()
    repo.rename(tmp_path / "not mounted")
    with refused("GIT_FOLDER_MISSING"):
        opened(tree)
    assert list((tree / ".memory").iterdir()) == []


def test_a_second_store_that_exists_can_be_read_but_takes_no_more(tmp_path):
    (tmp_path / ".memory").mkdir()
    with opened(tmp_path) as ws:
        decide(ws, "Stranded")
    (tmp_path / ".git").write_text("gitdir: /not/mounted/.git/worktrees/tree\n")
    with opened(tmp_path) as ws:
        assert stored(ws) == ["Stranded"]
        with refused("GIT_FOLDER_MISSING"):
            decide(ws, "More")


def test_a_wrong_statement_is_not_called_damage(ws):
    with refused("INTERNAL_ERROR"), coded_errors():
        ws.store.execute("SELECT no_such_function()")


def test_doctor_calls_a_lost_table_damage_and_restores_it(ws):
    decide(ws, "Queue")
    ws.store.execute("DROP TABLE aliases")
    assert "STORE_DAMAGED" in next(health.check(ws)).detail
    list(health.repair(ws, progress=False))
    assert pm_json("list")["results"][0]["title"] == "Queue"


def test_an_old_sqlite_is_named_before_anything_is_made(ws, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with refused("SQLITE_TOO_OLD"):
        require_sqlite_features()
    with refused("SQLITE_TOO_OLD"):
        decide(ws, "Queue")
    assert not ws.store_path.exists()


def test_a_disposable_database_with_a_damaged_page_starts_over(ws):
    def notes():
        return ws.disposable("notes", "CREATE TABLE notes (text);", 1)

    notes().execute("INSERT INTO notes VALUES ('one')")
    path = notes().path
    ws.close()
    path.write_bytes(path.read_bytes()[:4096] + b"\xff" * 4096)
    with pytest.raises(sqlite3.DatabaseError):
        notes().column("SELECT * FROM notes")
    assert ws.discarded_databases() == ["notes.db"]
    assert notes().column("SELECT * FROM notes") == []


def test_lines_that_are_no_operations_do_not_stop_a_restore(ws, repo):
    decide(ws, "Queue")
    odd = [1, None, {"request": 5}, {"kind": "guard", "targets": 3}, {"payload": {"pinned": True}}]
    with ws.project.mirror.open("a") as file:
        print(json.dumps([*odd, "x" * mirror.QUICK_BYTES]), file=file)
    git(repo, "clean", "-xfd")
    assert stored(ws) == ["Queue"]
    with closing(sqlite3.connect(ws.store_path)) as db:
        assert db.execute("SELECT * FROM requests").fetchall() == []


@pytest.mark.parametrize("seed", range(3))
def test_no_run_of_mishaps_to_one_copy_at_a_time_loses_a_save_or_undoes_a_purge(ws, seed):
    chance, live, backups = random.Random(seed), {}, []
    for step in range(30):
        live[f"Choice {step}"] = decide(ws, f"Choice {step}", visibility="private")
        if chance.random() < 0.15:
            update.purge(ws, live.pop(chance.choice(sorted(live))))
        ws.close()
        backups.append({path: path.read_bytes() for path in (ws.store_path, ws.project.mirror)})
        victim = chance.choice([ws.store_path, ws.project.mirror])
        mishap = chance.choice(["none", "deleted", "restored", "restored"])
        if mishap == "deleted":
            victim.unlink()
        elif mishap == "restored":
            victim.write_bytes(chance.choice(backups)[victim])
        assert stored(ws) == sorted(live), (step, victim.name, mishap)
