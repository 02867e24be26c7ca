"""The two promises: programs keep working, and what was stored opens whole."""

import json
import sqlite3
import zipfile
from contextlib import closing

import pytest

from tests.released import stores
from tests.released.surface import SNAPSHOT, surface
from tests.support import make_repo, pm, pm_json


def test_nothing_public_was_removed_or_renamed():
    assert set(SNAPSHOT.read_text().splitlines()) - surface() == set(), "programs rely on these"


def test_the_current_format_has_a_store():
    assert stores.CURRENT.exists(), "record one with `python -m tests.released`"


def layout(db):
    return sorted(db.execute("SELECT name, sql FROM sqlite_master"), key=str)


def test_that_store_has_the_tables_that_the_code_makes(ws, tmp_path):
    with zipfile.ZipFile(stores.CURRENT) as archive:
        recorded = archive.extract("repo/.memory/memory.db", tmp_path / "recorded")
    with closing(sqlite3.connect(recorded)) as db:
        advice = (
            "add a migration or, if this format is unreleased, delete its archive and record it"
        )
        assert layout(db) == layout(ws.store), advice


@pytest.fixture(params=sorted(stores.FOLDER.glob("format-*.zip")), ids=lambda path: path.stem)
def expected(request, tmp_path, monkeypatch, repo):
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(tmp_path)
    monkeypatch.setenv("PM_HOME", str(tmp_path / "home"))
    return json.loads((tmp_path / "expected.json").read_text())


def known(found, expected):
    """`found` without the fields that later versions added."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: known(found[key], expected[key]) for key in found.keys() & expected.keys()}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(known, found, expected))
    return found


def assert_whole(found, expected):
    assert known(found, expected) == expected


def test_a_released_store_opens_whole_and_takes_writes(repo, expected):
    (repo / ".git/pm/log.jsonl").unlink()  # or it could make up for a loss
    assert_whole(stores.read_back(repo), expected["log"])
    assert_whole(stores.read_local(repo), expected["local"])
    assert pm_json("search", "任务")["results"][0]["title"] == "Dramatiq"
    pm("index", "--rebuild")
    assert_whole(stores.read_back(repo), expected["log"])
    assert pm_json("add", "decision", "Dramatiq", "Still.")["outcome"] == "updated"


def test_a_released_mirror_restores_the_store(repo, expected):
    (repo / ".memory/memory.db").unlink()
    assert_whole(stores.read_back(repo), expected["log"])


def test_a_released_stores_request_ids_survive_a_rebuild_after_its_upgrade(repo, expected):
    pm("list")
    (repo / ".memory/memory.db").unlink()
    assert_whole(pm_json("request-status", "first-fact"), expected["local"]["request"])


def test_a_released_export_imports_whole(expected, tmp_path, monkeypatch):
    monkeypatch.setenv("PM_HOME", str(tmp_path / "new-home"))
    other = make_repo(tmp_path / "other")
    pm("import", tmp_path / "export.jsonl", cwd=other)
    assert_whole(stores.read_back(other), expected["log"])


def test_released_segments_give_the_teams_memory(expected, tmp_path, monkeypatch):
    monkeypatch.setenv("PM_HOME", str(tmp_path / "new-home"))
    other = make_repo(tmp_path / "other")
    assert pm_json("sync", tmp_path / "share", cwd=other)["sent"] == 0
    shared = [memory for memory in expected["log"]["memories"] if memory["visibility"] == "team"]
    for memory in shared:
        memory.pop("guard", None)  # a guard is personal
    found = stores.read_back(other)
    assert_whole(found["memories"], shared)
    assert_whole(found["graph"], expected["log"]["graph"])
    assert_whole(found["conflicts"], expected["log"]["conflicts"])
