"""The store under many writers, sudden death, upgrades, damage and purges."""

import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from pm_memory import health
from pm_memory.memories import update
from pm_memory.store import migrations, state
from pm_memory.store.db import coded_errors
from pm_memory.store.writer import writing
from tests.support import (
    call,
    decide,
    files_holding,
    git,
    listed,
    opened,
    pm,
    pm_json,
    refused,
    run_in,
    titles,
)

WRITER = """
import sys
from pm_memory import Memory
with Memory.open() as memory:
    for n in range(int(sys.argv[2])):
        print(memory.save("fact", f"Writer {sys.argv[1]} says {n}.").id, flush=True)
"""


def writer(name, count):
    command = [sys.executable, "-c", WRITER, str(name), str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def stored(path="."):
    with opened(path) as ws:
        return {record.id: record for record in listed(ws, "--all")}


@pytest.fixture
def next_format(tmp_path, monkeypatch):
    """Adds a migration after the real ones."""

    def add(sql):
        schema = shutil.copytree(migrations.SCHEMA, tmp_path / "schema")
        (schema / f"{max(migrations.steps()) + 1}_next.sql").write_text(sql)
        monkeypatch.setattr(migrations, "SCHEMA", schema)

    return add


@pytest.mark.slow
def test_eight_writers_on_a_new_store_lose_nothing(repo):
    writers = [writer(name, 100) for name in range(8)]
    outputs = [process.communicate() for process in writers]
    assert [errors for _, errors in outputs] == [""] * 8
    acknowledged = {id for ids, _ in outputs for id in ids.split()}
    assert len(acknowledged) == 800 and stored().keys() == acknowledged
    (repo / ".memory/memory.db").unlink()
    assert stored().keys() == acknowledged  # and so did the copy of the log


@pytest.mark.slow
def test_every_acknowledged_save_outlives_kill_9(repo):
    acknowledged = set()
    for round, count in enumerate(random.Random(1).sample(range(1, 40), 4)):
        with writer(round, 10_000) as process:
            acknowledged |= {process.stdout.readline().strip() for _ in range(count)}
            process.send_signal(signal.SIGKILL)
            acknowledged |= {id for id in process.stdout.read().split() if len(id) == 10}
    assert acknowledged <= stored().keys()


def test_the_store_is_private_in_wal_mode_and_ignored_by_git(ws, repo):
    decide(ws, "Queue")
    assert ws.store.value("PRAGMA journal_mode") == "wal"
    assert {path.stat().st_mode & 0o777 for path in repo.glob(".memory/*.db*")} == {0o600}
    assert git(repo, "status", "--porcelain", "-uall") == ""


def test_state_rebuilt_from_the_log_is_the_same(ws):
    chance, ids = random.Random(5), []
    for n in range(120):
        action = chance.choice(["save", "save", "supersede", "retire", "restore", "pin", "edit"])
        if action in ("save", "supersede") or not ids:
            replaced = chance.sample(ids, 1) if action == "supersede" and ids else []
            ids.append(
                decide(ws, f"Title {chance.randrange(30)}", f"Text {n}", supersedes=replaced)
            )
        else:
            changes = {"title": f"Renamed {n}"} if action == "edit" else None
            update.update(ws, chance.choice(ids), action, changes)
    before, terms = stored(), ws.store.execute("SELECT * FROM terms").fetchall()
    with ws.store.transaction():
        state.rebuild(ws.store)
    assert stored() == before and ws.store.execute("SELECT * FROM terms").fetchall() == terms


@pytest.mark.slow
def test_a_write_that_fails_midway_leaves_nothing_even_in_the_mirror(ws, repo):
    decide(ws, "Kept")
    content = {"type": "fact", "summary": "halfwritten", "scopes": ["project"]}
    with pytest.raises(RuntimeError), writing(ws, ws.store) as writer:
        writer.append("memory", [], "team", "create", {"key": "k", "content": content})
        raise RuntimeError
    assert titles(ws, "halfwritten") == [] and not files_holding("halfwritten", repo / ".git")


def test_a_locked_store_is_a_coded_error_and_can_still_be_read(ws):
    decide(ws, "Queue")
    ws.close()
    ws = ws.lent_to(ws.caller._replace(wait=0.05))
    with closing(sqlite3.connect(ws.store_path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with refused("STORE_BUSY"):
            decide(ws, "Cache")
        assert titles(ws, "queue") == ["Queue"]


def test_an_upgrade_backs_up_first_and_keeps_every_memory(ws, next_format):
    id, version = decide(ws, "Queue"), max(migrations.steps())
    ws.close()
    next_format("ALTER TABLE guards ADD COLUMN extra TEXT;")
    assert ws.require(id).title == "Queue"
    assert ws.store.value("PRAGMA user_version") == version + 1
    with closing(sqlite3.connect(ws.project.store_dir / f"backups/format-{version}.db")) as backup:
        assert backup.execute("SELECT id FROM memories").fetchall() == [(id,)]


def test_a_failed_upgrade_is_reported_at_every_start_and_changes_nothing(ws, next_format):
    decide(ws, "Queue")
    ws.close()
    next_format("DELETE FROM memories;\nALTER TABLE missing ADD COLUMN extra TEXT;")
    for _ in range(2):
        with refused("STORE_DAMAGED"):
            decide(ws, "Cache")
    assert [memory["title"] for memory in pm_json("list", process=True)["results"]] == ["Queue"]


@pytest.mark.slow
def test_a_newer_store_is_refused_untouched(ws):
    decide(ws, "Queue")
    ws.store.execute("PRAGMA user_version = 999")
    ws.close()
    before = ws.store_path.read_bytes()
    assert "STORE_TOO_NEW" in pm("add", "fact", "x", status=1).stderr
    assert "STORE_TOO_NEW" in pm("doctor", "--fix", status=1).stdout
    assert ws.store_path.read_bytes() == before


def test_git_clean_loses_nothing_even_under_a_running_server(ws, repo):
    mine = decide(ws, "Mine", visibility="private", appliesToFiles="app.py")
    ids = {decide(ws, "Team"), mine}
    run_in(ws, "edit", mine, "--guard", "ask")
    git(repo, "clean", "-xfd")
    assert not (repo / ".memory").exists()
    ids.add(decide(ws, "After"))
    assert stored().keys() == ids and ws.store.column("SELECT mode FROM guards") == ["ask"]


def test_a_lost_mirror_is_written_again_and_an_older_store_catches_up(ws, tmp_path):
    decide(ws, "First")
    ws.close()
    shutil.copy(ws.store_path, tmp_path / "old.db")
    ws.project.mirror.unlink()
    decide(ws, "Second"), decide(ws, "Third")
    ws.close()
    os.replace(tmp_path / "old.db", ws.store_path)
    assert len(stored()) == 3


@pytest.mark.parametrize("damage", ["truncated", "overwritten", "middle"])
@pytest.mark.slow
def test_doctor_finds_damage_and_restores_everything(ws, damage):
    ids = {decide(ws, f"Title {n}", "Text " * 200) for n in range(30)}
    ws.close()
    data = ws.store_path.read_bytes()
    half = len(data) // 2
    middle = data[:half] + b"\xff" * 20_000 + data[half + 20_000 :]
    ws.store_path.write_bytes(
        {"truncated": data[:half], "overwritten": b"x" * 999, "middle": middle}[damage]
    )
    assert "STORE_DAMAGED" in next(health.check(ws)).detail
    ws.close()
    assert "Rebuilt" in pm("doctor", "--fix").stdout
    assert stored().keys() == ids


def test_a_damaged_store_is_a_coded_error_and_a_damaged_cache_is_no_error(ws, repo):
    decide(ws, "Queue")
    ws.close()
    (repo / ".memory/local.db").write_bytes(b"x" * 999)
    assert "Queue" in pm("log").stdout
    ws.store_path.write_bytes(b"x" * 999)
    with refused("STORE_DAMAGED"), coded_errors():
        titles(ws, "queue")


def test_a_purge_leaves_no_trace_and_an_old_export_cannot_undo_it(ws, repo, home, model, tmp_path):
    id = decide(ws, "Zanzibar plan", "Quokkas are involved.")
    kept = decide(ws, "Other plan", "A quokka is involved.")
    call(ws, "update_memory", id=id, action="edit", summary="Xylophones instead.")
    assert titles(ws, "musical instrument")[0] == "Zanzibar plan"
    pm("export", "--output", tmp_path / "old.jsonl")
    with closing(sqlite3.connect(repo / ".memory/old.db")) as backup:
        ws.store.backup(backup)
    (repo / ".memory/backups").mkdir()
    (repo / ".memory/old.db").rename(repo / ".memory/backups/format-1.db")
    pm("forget", id, "--purge")  # while `ws` holds the files open, as a server would
    pm("import", tmp_path / "old.jsonl")
    for word in ("zanzibar", "quokkas", "xylophon"):
        assert files_holding(word, repo, home) == []
    assert ws.store.vectors.value("SELECT count(*) FROM tokens") == 1
    assert stored().keys() == {kept}
    assert decide(ws, "Zanzibar plan") != id


def test_a_purge_that_was_cut_short_is_finished_by_the_next_process(ws, repo, monkeypatch):
    id = decide(ws, "Zanzibar plan")
    with monkeypatch.context() as patch:
        patch.setattr("pm_memory.store.purge.remove_erased_text", lambda db, project: None)
        run_in(ws, "forget", id, "--purge")
    assert files_holding("zanzibar", repo)
    pm("list")
    assert files_holding("zanzibar", repo) == []


def test_damage_to_the_mirror_is_reported_and_a_restore_keeps_what_it_could_not_read(ws, repo):
    def copy_check():
        return next(check for check in health.check(ws) if check.name == "copy of the log")

    def damage():
        ws.project.mirror.write_bytes(b"\0" + ws.project.mirror.read_bytes()[1:])

    decide(ws, "Wombat"), decide(ws, "Second")
    damage()
    assert not copy_check().ok
    list(health.repair(ws, progress=False))
    assert copy_check().ok
    damage()
    git(repo, "clean", "-xfd")
    assert titles(ws, "wombat second") == ["Second"] and not copy_check().ok
    assert files_holding("Wombat", repo / ".memory/backups")
