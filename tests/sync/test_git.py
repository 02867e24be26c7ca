"""The git remote: a ref of its own, and nothing else."""

import shutil
import subprocess

import pytest

from pm_memory.sync import segments
from pm_memory.sync.remotes import REF, GitRef
from pm_memory.sync.segments import failed
from tests.support import git, refused, run_in, write
from tests.sync.helpers import damage_found, decide, snapshot, sync_all, titles


def hook(git_dir, name, script):
    write(git_dir, {f"hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (git_dir / "hooks" / name).chmod(0o755)


def test_the_working_tree_index_refs_and_hooks_are_left_alone(a, origin):
    root = a.project.root
    write(root, {"app.py": "edited\n", "staged.py": "staged\n"})
    git(root, "add", "staged.py")
    hook(root / ".git", "pre-push", "exit 1")
    decide(a, "Queue")

    def files():
        ours = (a.project.private_dir, a.project.store_dir)
        paths = (p for p in root.rglob("*") if p.is_file() and not any(map(p.is_relative_to, ours)))
        return {path: path.read_bytes() for path in paths}

    before = files()
    assert run_in(a, "sync")["sent"] == 1
    assert files() == before
    assert git(origin, "for-each-ref", "--format=%(refname)").split() == ["refs/heads/main", REF]


def overtake_next_push(monkeypatch, rival):
    publish, rivals = GitRef.publish, [rival]

    def overtaken(self, added, removed, erase):
        if rivals:
            run_in(rivals.pop(), "sync")
        publish(self, added, removed, erase)

    monkeypatch.setattr(GitRef, "publish", overtaken)


def test_a_push_that_loses_a_race_is_tried_again(a, b, monkeypatch):
    decide(a, "Ours")
    decide(b, "Theirs")
    overtake_next_push(monkeypatch, b)
    report = run_in(a, "sync")
    assert (report["sent"], report["received"]) == (1, 1)
    run_in(b, "sync")
    assert titles(a) == titles(b) == ["Ours", "Theirs"]


def test_a_purge_that_races_a_push_does_not_drop_it(clone, origin, monkeypatch):
    a, b, c = map(clone, "abc")
    doomed = decide(a, "Quokka")
    run_in(a, "sync")
    run_in(a, "forget", doomed.id, "--purge")
    decide(b, "Theirs")
    overtake_next_push(monkeypatch, b)
    run_in(a, "sync")
    run_in(c, "sync")
    assert titles(c) == ["Theirs"] and "Quokka" not in git(origin, "log", "-p", REF)


def test_a_teammates_checkout_is_a_remote(a, b):
    decide(a, "From a")
    decide(b, "From b")
    git(a.project.root, "remote", "add", "desk", "../clone-b")
    run_in(a, "sync", "desk")
    run_in(b, "sync", ".")
    run_in(a, "sync")
    assert titles(a) == titles(b) == ["From a", "From b"]
    assert git(b.project.root, "status", "--porcelain", "--untracked-files=no") == ""


def test_a_refused_push_says_why_and_is_sent_later(a, origin):
    decide(a, "Queue")
    hook(origin, "pre-receive", "echo only branches are allowed; exit 1")
    with refused("SYNC_FAILED") as caught:
        run_in(a, "sync")
    assert "only branches are allowed" in str(caught.value)
    (origin / "hooks/pre-receive").unlink()
    assert run_in(a, "sync")["sent"] == 1


def test_where_history_cannot_be_replaced_a_purge_says_so(a, b, origin):
    hook(origin, "update", "case $2 in 0000000*) ;; *) git merge-base --is-ancestor $2 $3;; esac")
    doomed = decide(a, "Quokka")
    sync_all("origin", a, b)
    run_in(a, "forget", doomed.id, "--purge")
    assert f"the history of {REF}" in run_in(a, "sync")["note"]
    run_in(b, "sync")
    assert titles(b) == []
    assert subprocess.run(["git", "grep", "-q", "Quokka", REF], cwd=origin).returncode == 1


def test_a_deleted_ref_is_filled_again_by_whoever_syncs(clone, origin):
    a, b, c = map(clone, "abc")
    decide(a, "Queue")
    sync_all("origin", a, b)
    git(origin, "update-ref", "-d", REF)
    assert run_in(b, "sync")["sent"] == 1
    run_in(c, "sync")
    assert snapshot(c) == snapshot(a)


@pytest.mark.parametrize("harm", ["lock", "objects", "empty objects", "ref"])
def test_what_a_killed_git_leaves_behind_is_cleared(a, b, harm):
    decide(a, "One")
    sync_all("origin", a, b)
    (fetched,) = b.project.fetched_dir.iterdir()
    if harm == "lock":
        write(fetched, {f"{REF}.lock": "", "shallow.lock": ""})
    elif harm == "objects":
        shutil.rmtree(fetched / "objects")
    elif harm == "ref":
        write(fetched, {REF: ""})
    else:
        for path in [path for path in (fetched / "objects").rglob("*") if path.is_file()]:
            path.unlink()
            path.touch()
    decide(a, "Two")
    sync_all("origin", a, b)
    assert titles(b) == ["One", "Two"]


def test_a_damaged_segment_in_the_ref_is_named_and_repaired(a, b, origin, tmp_path):
    decide(a, "Queue")
    run_in(a, "sync")
    name, work = f"{'ab' * 32}.jsonl", tmp_path / "seed"
    git(work, "fetch", "-q", origin, REF)
    git(work, "switch", "-q", "--detach", "FETCH_HEAD")
    write(work, {f"ab/{name}": "<<<<<<< HEAD\n", "README": "Not a segment.\n"})
    git(work, "add", "-A")
    git(work, "commit", "-qm", "Edit by hand")
    git(work, "push", "-q", origin, f"HEAD:{REF}")
    assert list(damage_found(b)) == [name] and titles(b) == ["Queue"]
    assert run_in(b, "sync", "--repair")["removed"] == [name]
    assert not run_in(a, "sync")["damaged"]


def test_segments_are_readable_with_git_alone(a, origin):
    decide(a, "Überführung", "备份")
    run_in(a, "sync")
    (path,) = git(origin, "ls-tree", "-r", "--name-only", REF).split()
    assert segments.NAME.fullmatch(path[3:])
    assert '"title":"Überführung","summary":"备份"' in git(origin, "show", f"{REF}:{path}")


def test_an_error_holds_no_credentials_of_a_url():
    error = failed("origin", "cannot read 'https://dev:plum-otter@host.test/a.git?k=fig-7'", "")
    assert "host.test/a.git" in str(error)
    assert "plum" not in str(error) and "fig-7" not in str(error)
