"""What holds for every kind of remote: git, a folder and S3."""

import json
import signal
import subprocess
import sys

import pytest

from tests.support import PM, files_holding, refused, run_in
from tests.sync.helpers import call, decide, log_of, snapshot, sync_all, titles

# The real command, with small segments. It is killed when `publish` has written half of them.
KILLED_MIDWAY = """
import os, signal, sys
from pm_memory.__main__ import main
from pm_memory.sync import remotes, segments

def dying(publish):
    def half(self, added, removed, erase):
        publish(self, added[: len(added) // 2], removed, erase)
        os.kill(os.getpid(), signal.SIGKILL)
    return half

segments.FULL_LINES = 2
for remote in (remotes.Folder, remotes.GitRef, remotes.Bucket):
    remote.publish = dying(remote.publish)
main()
"""


def start(ws, *command):
    return subprocess.Popen(command, cwd=ws.project.root, stdout=subprocess.PIPE)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.slow
def test_three_clones_at_once_lose_nothing_though_one_is_killed(clone, remote):
    team = a, b, c = [clone(letter) for letter in "abc"]
    expected = [decide(ws, f"Choice {i}.{n}").title for i, ws in enumerate(team) for n in range(8)]
    killed = start(c, sys.executable, "-c", KILLED_MIDWAY, "sync", remote)
    others = [start(ws, PM, "sync", remote, "--json") for ws in (a, b)]
    expected += [decide(a, f"Meanwhile {n}").title for n in range(3)]
    for process in others:
        assert json.loads(process.communicate()[0])["sent"] >= 8 and process.returncode == 0
    killed.communicate()
    assert killed.returncode == -signal.SIGKILL

    run_in(b, "sync", remote)
    assert sum(title.startswith("Choice 2") for title in titles(b)) == 4
    sync_all(remote, *team)
    assert titles(a) == sorted(expected)
    assert snapshot(a) == snapshot(b) == snapshot(c)
    reports = [run_in(ws, "sync") for ws in team]
    assert [(done["sent"], done["received"]) for done in reports] == [(0, 0)] * 3


def test_only_team_memories_leave_in_any_revision(a, b, remote, stored_on):
    shared = decide(a, "Shared", "Kestrel")
    hidden = decide(a, "Shared", "Wombat one", "private")
    run_in(a, "edit", hidden.id, "--summary", "Wombat two")
    decide(a, "Wombat everywhere", visibility="global")
    call(a, "save_task_summary", task="Wombat task", summary="Wombat.")
    todo = {"newTodos": ["Wombat todo"], "visibility": "private"}
    call(a, "save_task_summary", task="Other task", summary="Done.", **todo)
    draft = decide(a, "Draft", "Wombat draft", "private")
    run_in(a, "edit", draft.id, "--summary", "Ready", "-f", "app.py")
    run_in(a, "edit", run_in(a, "edit", draft.id, "--visibility", "team")["id"], "--guard", "deny")
    gone = decide(a, "Wombat purged", visibility="private")
    run_in(a, "forget", gone.id, "--purge")

    listed = run_in(a, "sync", remote, "--dry-run")["outgoing"]
    assert {change["title"] for change in listed} == {"Shared", "Draft"}
    sync_all(remote, a, b)
    sent = stored_on()
    assert "Kestrel" in sent and shared.id in sent
    assert not any(word in sent for word in ("Wombat", "deny", hidden.id, draft.id, gone.id))
    assert [op["visibility"] for op in log_of(b)] == ["team"] * 2


def test_a_team_todo_carries_nothing_of_the_private_summary_that_made_it(a, share):
    call(a, "save_task_summary", task="Wombat task", summary="Wombat.", newTodos=["Add a test"])
    assert run_in(a, "sync", share)["sent"] == 1
    assert files_holding("wombat", share) == []


def test_a_purge_reaches_the_remote_and_every_store(clone, remote, stored_on):
    team = a, b, late = [clone(letter) for letter in "abc"]
    doomed = decide(a, "Vendor", "Quokka is the code name.")
    decide(a, "Kept", "In the same segment.")
    sync_all(remote, *team)
    run_in(late, "edit", doomed.id, "--summary", "Quokka, edited offline.")

    run_in(b, "forget", doomed.id, "--purge")
    assert "may still hold it" in run_in(b, "sync")["note"]
    sync_all(remote, late, a, b)
    assert "Quokka" not in stored_on() and "In the same segment." in stored_on()
    assert [titles(ws) for ws in team] == [["Kept"]] * 3
    assert files_holding("quokka", *(ws.project.root for ws in team)) == []
    for fetched in (path for ws in team for path in ws.project.private_dir.glob("fetched/*")):
        objects = ["git", "-C", fetched, "cat-file", "--batch-all-objects", "--batch"]
        assert b"Quokka" not in subprocess.check_output(objects)


def test_a_bucket_that_is_missing_or_refuses_is_a_coded_error(a, bucket, monkeypatch):
    decide(a, "Queue")
    with refused("SYNC_FAILED") as caught:
        run_in(a, "sync", "s3://no-such-bucket/memory")
    assert "NoSuchBucket" in str(caught.value)
    with monkeypatch.context() as patch, refused("SYNC_FAILED") as caught:
        patch.setenv("AWS_SECRET_ACCESS_KEY", "another-made-up-secret")
        run_in(a, "sync", bucket)
    assert "made-up" not in str(caught.value)
    assert run_in(a, "sync", bucket)["sent"] == 1


def test_s3_without_its_extra_says_what_to_install(a, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    with refused("S3_MISSING"):
        run_in(a, "sync", "s3://team/memory")
