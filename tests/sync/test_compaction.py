"""`pm sync --compact`, and histories that arrive in many segments."""

import pytest

from pm_memory.store import state
from pm_memory.sync import transfer
from pm_memory.sync.remotes import Folder, GitRef
from tests.support import files_holding, git, run_in
from tests.sync.helpers import damage_found, decide, snapshot, sync_all, titles, write_segment


def save_and_sync(ws, remote, count):
    ids = []
    for number in range(count):
        ids.append(decide(ws, f"Choice {number}").id)
        run_in(ws, "sync", remote)
    return ids


def test_compaction_leaves_one_segment_with_everything(a, b, clone, remote):
    save_and_sync(a, remote, 3)
    run_in(b, "sync", remote)
    assert run_in(a, "sync", remote, "--compact")["compacted"] == {"before": 3, "after": 1}
    assert run_in(a, "sync", remote, "--compact")["compacted"] == {"before": 1, "after": 1}
    report = run_in(b, "sync", remote)
    assert (report["sent"], report["received"]) == (0, 0)
    newcomer = clone("c")
    run_in(newcomer, "sync", remote)
    assert snapshot(newcomer) == snapshot(a)


@pytest.fixture(params=["git", "folder"])
def meanwhile(request, share, monkeypatch):
    """A remote, and a way to act between a compaction's reading and its writing."""
    kind, remote = {"git": (GitRef, "origin"), "folder": (Folder, str(share))}[request.param]
    publish, pending = kind.publish, []

    def overtaken(self, added, removed, *, erase=True):
        if pending and not erase:
            pending.pop()()
        publish(self, added, removed, erase=erase)

    monkeypatch.setattr(kind, "publish", overtaken)
    return remote, pending.append


def test_what_is_written_during_a_compaction_is_kept(a, b, clone, meanwhile):
    remote, during = meanwhile
    save_and_sync(a, remote, 2)
    decide(b, "Meanwhile")
    during(lambda: run_in(b, "sync", remote))
    run_in(a, "sync", remote, "--compact")
    newcomer = clone("c")
    run_in(newcomer, "sync", remote)
    assert titles(newcomer) == ["Choice 0", "Choice 1", "Meanwhile"]


def test_a_purge_during_a_compaction_is_not_undone(a, b, meanwhile, origin, share):
    remote, during = meanwhile
    ids = save_and_sync(a, remote, 3)
    run_in(b, "sync", remote)
    run_in(b, "forget", ids[0], "--purge")
    during(lambda: run_in(b, "sync", remote))
    run_in(a, "sync", remote, "--compact")
    assert files_holding("Choice 0", share) == []
    assert "Choice 0" not in git(origin, "log", "--all", "--patch")


def test_two_compactions_at_once_lose_nothing(a, b, clone, meanwhile):
    remote, during = meanwhile
    save_and_sync(a, remote, 2)
    decide(b, "Meanwhile")
    during(lambda: run_in(b, "sync", remote, "--compact"))
    run_in(a, "sync", remote, "--compact")
    newcomer = clone("c")
    run_in(newcomer, "sync", remote)
    assert len(titles(newcomer)) == 3


def test_compaction_leaves_a_damaged_segment_for_a_repair(a, share):
    save_and_sync(a, share, 2)
    damaged = write_segment(share, {"id": "not an operation"})
    assert list(damage_found(a, share, "--compact")) == [damaged.name]
    assert damaged.exists() and len(list(share.iterdir())) == 2


@pytest.fixture
def long_history(a, share, monkeypatch):
    monkeypatch.setattr(transfer, "_LINES_AT_ONCE", 2)
    id = decide(a, "Queue").id
    for number in range(9):
        run_in(a, "edit", id, "--summary", f"Revision {number}.")
        run_in(a, "sync", share)


def test_a_history_in_many_segments_is_folded_once(a, b, share, long_history, monkeypatch):
    fold, folded = state.fold, []
    monkeypatch.setattr(state, "fold", lambda ops, kinds: folded.append(ops) or fold(ops, kinds))
    run_in(b, "sync", share)
    assert [len(ops) for ops in folded] == [10]
    assert snapshot(a) == snapshot(b)


def test_a_sync_that_dies_before_folding_is_finished_by_the_next_process(
    a, b, share, long_history, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(state, "catch_up", lambda db: None)
        run_in(b, "sync", share)
        assert b.store.value("SELECT count(*) FROM memories") == 0
    b.close()
    assert snapshot(a) == snapshot(b)
    sync_all(share, a, b)
