"""Git's failures are never answers, and no command outlasts its deadline or reaches a remote."""

import os
import time

import psutil
import pytest

from pm_memory import health
from pm_memory.git import runner
from pm_memory.store import memories
from tests.support import commit, git, refused, run_in, write

DISTRUST = "GIT_TEST_ASSUME_DIFFERENT_OWNER"


def test_a_failure_is_not_a_no(repo, monkeypatch):
    assert runner.lookup(repo, "check-ignore", "-q", "app.py") is None
    monkeypatch.setenv(DISTRUST, "1")
    with refused("GIT_DISTRUSTED"):
        runner.lookup(repo, "check-ignore", "-q", "app.py")


def test_a_missing_git_is_named(repo, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with refused("GIT_MISSING"):
        runner.read(repo, "status")


def test_doctor_names_a_distrusted_owner(ws, monkeypatch):
    monkeypatch.setenv(DISTRUST, "1")
    [check] = [check for check in health.check(ws) if check.name == "git"]
    assert not check.ok
    assert "safe.directory" in check.detail


@pytest.mark.parametrize("discover", [True, False])
def test_rules_are_private_when_git_cannot_say_what_it_ignores(ws, repo, monkeypatch, discover):
    write(repo, {".gitignore": "AGENTS.md\n", "AGENTS.md": "- Never deploy on a Friday.\n"})
    monkeypatch.setenv(DISTRUST, "1")
    if discover:
        run_in(ws, "import", "--discover", "--yes")
    else:
        run_in(ws, "import", repo / "AGENTS.md")
    assert [record.visibility for record in memories.select(ws.store, "")] == ["private"]


def test_the_hosts_git_variables_are_neither_used_nor_removed(repo, monkeypatch, tmp_path):
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / "index"))
    assert runner.lookup(repo, "ls-files") == "app.py"
    assert "GIT_INDEX_FILE" in os.environ


def test_a_command_past_its_deadline_is_stopped_with_its_children(repo):
    git(repo, "config", "alias.hang", "!sleep 600 & echo $! > child; wait")
    with refused("GIT_TIMEOUT"), runner.time_limit(1.5):
        runner.read(repo, "hang")
    child = int((repo / "child").read_text())
    for _ in range(200):
        try:
            if psutil.Process(child).status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.05)
    pytest.fail("git's child is still running")


@pytest.mark.parametrize("knows_no_lazy_fetch", [True, False])
def test_a_partial_clone_fetches_nothing(repo, tmp_path, monkeypatch, knows_no_lazy_fetch):
    commit(repo, {"app.py": "print('later')\n"})
    git(repo, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--filter=blob:none", repo.as_uri(), "partial")
    if not knows_no_lazy_fetch:
        monkeypatch.delitem(runner.OFFLINE, "GIT_NO_LAZY_FETCH")
    with refused("GIT_FAILED"):
        runner.read(tmp_path / "partial", "show", "HEAD~:app.py")
    assert git(tmp_path / "partial", "show", "HEAD~:app.py") == "print('hello')"
