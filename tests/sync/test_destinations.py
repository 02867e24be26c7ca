"""Memory goes where a person sent it, and a remote that is not what it seems is named."""

import http.server
import os
import shutil
import threading

import pytest

from pm_memory.store import purge as erasing
from pm_memory.sync.exchange import Options, sync
from tests.support import commit, files_holding, git, refused, run_in, write
from tests.sync.helpers import decide, sync_all, titles

AUTOMATIC = Options(automatic=True)


@pytest.fixture
def other(tmp_path):
    git(tmp_path, "init", "-q", "--bare", "--template=", "other.git")
    return tmp_path / "other.git"


def refs(repository):
    return git(repository, "for-each-ref", "--format=%(refname)").split()


@pytest.mark.parametrize(
    "setting",
    [
        ("remote.origin.url", "{other}"),
        ("remote.origin.pushurl", "{other}"),
        ("url.{other}.insteadOf", "{origin}"),
        ("url.{other}.pushInsteadOf", "{origin}"),
    ],
    ids=lambda setting: setting[0].split(".")[-1],
)
def test_automatic_sync_waits_for_a_person_when_origin_changes(a, origin, other, setting):
    run_in(a, "sync")
    decide(a, "Pricing")
    assert sync(a, options=AUTOMATIC).sent == 1
    git(a.project.root, "config", *(part.format(other=other, origin=origin) for part in setting))
    run_in(a, "sync", "--dry-run")
    with refused("SYNC_NOT_APPROVED"):
        sync(a, options=AUTOMATIC)
    assert refs(other) == []
    run_in(a, "sync")
    decide(a, "Later")
    assert sync(a, options=AUTOMATIC).sent == 1 and refs(other) == ["refs/pm/memory"]


def test_a_fork_receives_from_upstream_and_sends_to_its_own_copy(a, b, origin, other):
    git(a.project.root, "config", "remote.origin.pushurl", other)
    for number in range(3):
        decide(a, f"Fork {number}")
        decide(b, f"Upstream {number}")
        assert run_in(b, "sync")["received"] == 0
        assert run_in(a, "sync")["received"] == 1
    assert run_in(a, "sync")["sent"] == 0 and len(titles(a)) == 6
    assert run_in(b, "sync", other)["received"] == 3


def test_a_host_that_takes_only_branches_carries_memory_and_purges(a, b, origin):
    decide(b, "Earlier")
    run_in(b, "sync")
    write(origin, {"hooks/update": '#!/bin/sh\ncase "$1" in refs/heads/*) ;; *) exit 1;; esac\n'})
    (origin / "hooks/update").chmod(0o755)
    id = decide(a, "Zanzibar").id
    with refused("SYNC_FAILED") as error:
        run_in(a, "sync")
    assert "--branch" in str(error.value)
    run_in(a, "sync", "--branch", "pm/memory")
    run_in(b, "sync", "--branch", "pm/memory")
    assert titles(a) == titles(b) == ["Earlier", "Zanzibar"]
    run_in(a, "forget", id, "--purge")
    sync_all("origin", a, b)
    assert titles(b) == ["Earlier"]
    assert "Zanzibar" not in git(origin, "log", "--all", "--patch")


@pytest.mark.parametrize(
    "branch",
    ["main", "pm", "pm/", "pm/../main", "pm/a b", "pm/a:main", "pm/a.lock", "pm/" + "a" * 99],
)
def test_only_a_branch_under_pm_is_accepted(a, branch):
    with refused("INVALID_ARGUMENT"):
        run_in(a, "sync", "--branch", branch)


@pytest.mark.parametrize("emptied", [False, True])
def test_a_branch_with_someones_work_is_left_alone(a, origin, emptied):
    if emptied:
        (a.project.root / "app.py").unlink()
    work = commit(a.project.root)
    git(a.project.root, "push", "-q", "origin", "HEAD:refs/heads/pm/memory")
    decide(a, "Queue")
    with refused("SYNC_FAILED"):
        run_in(a, "sync", "--branch", "pm/memory")
    assert git(origin, "rev-parse", "pm/memory") == work
    run_in(a, "sync")  # the branch was not remembered
    assert "refs/pm/memory" in refs(origin)


def test_a_purge_that_is_killed_after_its_commit_still_clears_what_was_fetched(a, b, monkeypatch):
    id = decide(b, "Zanzibar").id
    sync_all("origin", b, a)
    with monkeypatch.context() as patch:
        patch.setattr(erasing, "finish", lambda db, project: None)
        run_in(a, "forget", id, "--purge")
    assert a.project.fetched_dir.exists()
    a.close()
    assert titles(a) == []
    assert not a.project.fetched_dir.exists()
    assert files_holding("zanzibar", a.project.root) == []


def test_an_old_git_is_named_and_a_folder_still_works(a, share, tmp_path, monkeypatch):
    answer = '[ "$3" = version ] && echo "git version 2.25.1" && exit'
    write(tmp_path, {"bin/git": f'#!/bin/sh\n{answer}\nexec {shutil.which("git")} "$@"\n'})
    (tmp_path / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    decide(a, "Queue")
    with refused("GIT_TOO_OLD"):
        run_in(a, "sync")
    assert run_in(a, "sync", share)["sent"] == 1


@pytest.mark.parametrize("page", [b"<html><body>Sign in</body></html>", b"<!doctype html><p>", b""])
def test_a_web_page_is_no_bucket(a, monkeypatch, page):
    pytest.importorskip("boto3")

    class Site(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(page)))
            self.end_headers()
            self.wfile.write(page)

        do_PUT = do_GET

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Site) as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        for name, value in {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{site.server_port}",
            "AWS_ACCESS_KEY_ID": "made-up-key",
            "AWS_SECRET_ACCESS_KEY": "made-up-secret",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_MAX_ATTEMPTS": "1",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }.items():
            monkeypatch.setenv(name, value)
        decide(a, "Queue")
        with refused("SYNC_FAILED") as error:
            run_in(a, "sync", "s3://team/memory")
        site.shutdown()
    assert "does not answer as S3" in str(error.value)
    assert a.store.meta("last_sync") is None
