"""The store stays out of commits, packages and images."""

import pathspec
import pytest

from pm_memory.base.project import find_project
from pm_memory.install import checks, memory_folder
from tests.install.helpers import init, uninstall
from tests.support import commit, decide, git, opened, write

PRIVATE = ["memory.db", "memory.db-wal", "local.db-shm", "backups/format-5.db", "log.jsonl"]
SHARED = ["config.toml", "notes/idea.md"]


def ignored_by(path):
    spec = pathspec.GitIgnoreSpec.from_lines(path.read_text("utf-8-sig").splitlines())
    return [name for name in PRIVATE + SHARED if spec.match_file(f".memory/{name}")]


@pytest.mark.parametrize("own", ["dist/\n", "\ufeffdist/\r\n.memory/*.db\r\n", "dist/"])
@pytest.mark.parametrize("name", [".gitignore", ".dockerignore"])
def test_init_lists_what_is_private_and_a_trial_is_taken_back(fresh, name, own):
    write(fresh, {name: own})
    init(fresh)
    assert ignored_by(fresh / name) == PRIVATE
    assert not init(fresh)["changed"]
    uninstall(fresh)
    assert (fresh / name).read_bytes() == own.encode()


def test_no_dockerignore_is_created(fresh):
    init(fresh)
    assert not (fresh / ".dockerignore").exists()


def test_a_dockerignore_may_link_to_the_gitignore(fresh):
    write(fresh, {".gitignore": "dist/\n"})
    (fresh / ".dockerignore").symlink_to(".gitignore")
    init(fresh)
    assert ignored_by(fresh / ".dockerignore") == PRIVATE


@pytest.mark.parametrize("reason", ["a memory", "a backup", "committed"])
def test_the_lines_outlive_an_uninstall_while_a_store_needs_them(fresh, reason):
    write(fresh, {".dockerignore": ""})
    init(fresh)
    if reason == "a memory":
        with opened(fresh) as ws:
            decide(ws, "Mine", visibility="private")
    elif reason == "a backup":
        write(fresh, {".memory/backups/format-5.db": ""})
    else:
        commit(fresh)
    uninstall(fresh)
    assert ignored_by(fresh / ".gitignore") == ignored_by(fresh / ".dockerignore") == PRIVATE


def test_repair_covers_a_dockerignore_that_came_later(fresh):
    init(fresh)
    write(fresh, {".dockerignore": "dist\n"})
    assert checks.repair(find_project(fresh)) == [".dockerignore"]


def test_doctor_names_a_tracked_database_and_an_exclude_file_without_the_lines(fresh):
    init(fresh)
    assert all(check.ok for check in memory_folder.check_git(find_project(fresh)))
    git(fresh, "add", "-f", ".memory/memory.db")
    write(fresh, {".git/info/exclude": ""})
    excluded, tracked = memory_folder.check_git(find_project(fresh))
    assert not excluded.ok and ".memory/*.db" in excluded.fix
    assert not tracked.ok and "git rm --cached .memory/memory.db" in tracked.fix
