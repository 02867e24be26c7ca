"""`pm sync` as a person uses it: the first time, by default, automatically and after mishaps."""

import json
import shutil
import time
from contextlib import ExitStack

import pytest

from benchmarks import sync as benchmark
from pm_memory.base import config, faults
from pm_memory.store.db import file_lock
from pm_memory.sync.exchange import Options, sync
from tests.support import git, opened, pm, pm_json, refused, respond, run_in, write
from tests.sync.helpers import decide, log_of, snapshot, sync_all, titles


def test_a_dry_run_lists_and_the_first_sync_announces(a, b, origin):
    decide(b, "Theirs")
    run_in(b, "sync")
    id = decide(a, "Queue").id
    run_in(a, "edit", id, "--pin")
    root, refs = a.project.root, git(origin, "for-each-ref")
    listing = pm("sync", "--dry-run", cwd=root).stdout
    assert f'{id} pinned decision "Queue": created, pinned by clone-a' in listing
    assert "Would send 1 memory to origin and receive 1 memory." in listing
    assert git(origin, "for-each-ref") == refs and len(log_of(a)) == 2
    assert "First sync with origin. Sending 1 memory" in pm("sync", cwd=root).stdout
    decide(a, "Cache")
    assert pm("sync", cwd=root).stdout.endswith("sent 1 memory, received 0 memories.\n")


def test_the_last_remote_is_used_again_from_any_folder(a, share):
    run_in(a, "sync", "../share")
    decide(a, "Queue")
    (a.project.root / "src").mkdir()
    report = pm_json("sync", cwd=a.project.root / "src")
    assert (report["remote"], report["sent"]) == (str(share), 1)


def test_two_remotes_pass_on_each_others_operations(clone, share):
    a, b, c = map(clone, "abc")
    decide(a, "Queue")
    sync_all("origin", a, b)
    sync_all(share, b, c)
    assert c.require(log_of(a)[0]["targets"][0]).source["author"] == "clone-a"


@pytest.mark.parametrize(
    ("address", "code"),
    [
        ("orign", "NOT_FOUND"),
        ("../missing.git", "NOT_FOUND"),
        ("../not/mounted", "NOT_FOUND"),
        ("./app.py", "INVALID_ARGUMENT"),
        ("", "INVALID_ARGUMENT"),
        ("s3://", "INVALID_ARGUMENT"),
        ("--upload-pack=true", "INVALID_ARGUMENT"),
        ("ext::true", "INVALID_ARGUMENT"),
    ],
)
def test_a_mistyped_remote_is_refused_and_not_remembered(ws, address, code):
    with refused(code):
        run_in(ws, "sync", address)
    assert ws.settings.get("sync.remote") == ""


def test_a_committed_link_cannot_send_segments_elsewhere(ws, repo, share):
    (repo / "team-memory").symlink_to(share)
    with refused("INVALID_ARGUMENT"):
        run_in(ws, "sync", "./team-memory")


def test_without_a_remote_the_error_names_the_choices(ws):
    with refused("NOT_FOUND") as caught:
        run_in(ws, "sync")
    assert "s3://bucket/prefix" in str(caught.value)


def test_one_sync_runs_at_a_time_in_a_clone(a, share):
    with file_lock(a.project.sync_lock, 0), refused("SYNC_BUSY"):
        sync(a, str(share), Options(wait=0))


def test_a_copied_checkout_is_just_another_teammate(a, tmp_path):
    id = decide(a, "Queue").id
    run_in(a, "sync")
    decide(a, "Saved before the copy")
    a.close()
    with opened(shutil.copytree(a.project.root, tmp_path / "copy")) as twin:
        for number, ws in enumerate((a, twin)):
            decide(ws, f"Own {number}")
            run_in(ws, "edit", id, "--summary", f"Edit {number}.")
        sync_all("origin", a, twin)
        assert snapshot(a) == snapshot(twin)
    assert titles(a) == ["Own 0", "Own 1", "Queue", "Saved before the copy"]
    assert [len(conflict["versions"]) for conflict in run_in(a, "conflicts")["conflicts"]] == [2]


def test_after_git_clean_sync_goes_on_where_it_was(a, b, share):
    decide(b, "Theirs")
    decide(a, "Sent")
    sync_all(share, a, b)
    decide(a, "Unsent")
    decide(a, "Private", visibility="private")
    git(a.project.root, "clean", "-xfd")
    report = pm_json("sync", cwd=a.project.root)
    assert (report["remote"], report["sent"], report["received"]) == (str(share), 1, 0)
    assert titles(a) == ["Private", "Sent", "Theirs", "Unsent"]


def hook(ws, event):
    return respond(event, {"session_id": "one", "cwd": str(ws.project.root)})


@pytest.fixture
def started(monkeypatch):
    spawned = []
    monkeypatch.setattr("pm_memory.base.processes.start_pm", lambda *args: spawned.append(args))
    return spawned


def test_automatic_sync_is_personal_and_follows_a_sync_by_hand(a, started, home):
    write(a.project.root, {".memory/config.toml": '[sync]\nauto = true\nremote = "origin"\n'})
    hook(a, "session-start")
    write(home, {"pm/config.toml": "[sync]\nauto = true\n"})
    hook(a, "session-start")
    assert started == []
    run_in(a, "sync")
    hook(a, "session-start")
    hook(a, "stop")
    assert len(started) == 1
    decide(a, "Queue")
    hook(a, "stop")
    assert len(started) == 2
    assert pm_json("sync", "--no-auto", cwd=a.project.root) == {"auto": False}
    decide(a, "Cache")
    hook(a, "stop")
    assert len(started) == 2


def test_a_hook_returns_while_the_sync_that_it_started_cannot_yet_run(a, b, share):
    root = a.project.root
    assert pm_json("sync", share, "--auto", cwd=root)["auto"] is True
    decide(a, "Queue")
    before = a.store.meta("last_sync")
    with file_lock(a.project.sync_lock, 0):
        pm("hook", "stop", cwd=root, stdin=json.dumps({"session_id": "one", "cwd": str(root)}))
        assert list(share.iterdir()) == []
    deadline = time.monotonic() + 120
    while a.store.meta("last_sync") == before and time.monotonic() < deadline:
        time.sleep(0.05)
    with file_lock(a.project.sync_lock, 60):
        pass
    run_in(b, "sync", share)
    assert titles(b) == ["Queue"]


def test_a_failed_automatic_sync_is_told_at_the_next_start(a, share, started):
    run_in(a, "sync", share)
    config.set_personal(a.project, "sync.auto", True)
    share.rmdir()
    pm("sync", "--background", cwd=a.project.root)
    assert "automatic sync failed" in json.dumps(hook(a, "session-start"))
    share.mkdir()
    pm("sync", cwd=a.project.root)
    assert faults.last(a.project) == ""


def test_the_work_of_a_sync_does_not_grow_with_the_log(tmp_path, monkeypatch):
    """Counted in steps of SQLite's machine. Only the list of segment names may grow."""
    monkeypatch.setattr(benchmark, "NEW", 3)
    steps = []

    def counted(ws, address):
        steps.append(0)
        ws.store.set_progress_handler(lambda: steps.append(steps.pop() + 1), 10)
        report = sync(ws, address).as_json()
        ws.store.set_progress_handler(None, 0)
        return report

    for size in (50, 1500):
        with ExitStack() as stack:
            team = benchmark.Team(stack, tmp_path / str(size), size, per_segment=50)
            team.catch_up("folder")
            team.round("folder", counted)
    assert steps[2] < 1.5 * steps[0] and steps[3] < 1.5 * steps[1]
