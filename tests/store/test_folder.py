"""Git never sees the store, whatever the branch."""

from pm_memory.store.folder import GITIGNORE
from tests.support import commit, decide, git, opened, write


def untracked(repo):
    return git(repo, "ls-files", "--others", "--exclude-standard").split()


def test_a_branch_from_before_init_shows_only_what_the_team_shares(ws, repo):
    git(repo, "branch", "release")
    decide(ws, "About my review", visibility="private")
    commit(repo)
    git(repo, "switch", "-q", "release")
    write(repo / ".memory", {"backups/format-5.db": "", "config.toml": "", "notes/a.md": ""})
    assert (repo / ".memory/memory.db-wal").exists()
    assert untracked(repo) == [".memory/config.toml", ".memory/notes/a.md"]


def test_a_store_restored_on_an_old_branch_does_not_block_the_way_back(ws, repo):
    git(repo, "branch", "release")
    write(repo / ".memory", {".gitignore": GITIGNORE})
    decide(ws, "Queue")
    commit(repo)
    git(repo, "switch", "-q", "release")
    git(repo, "clean", "-xfd")
    decide(ws, "Cache")
    assert untracked(repo) == []
    git(repo, "switch", "-q", "-")
    assert (repo / ".memory/.gitignore").read_text() == GITIGNORE


def test_opening_a_store_adds_its_patterns_once_and_keeps_the_users_own(ws, repo):
    decide(ws, "Queue")
    (repo / ".memory/.gitignore").unlink()
    write(repo, {".git/info/exclude": "*.orig", "app.orig": ""})
    for _ in range(2):
        with opened(repo, "hook") as other:
            assert other.store
    assert untracked(repo) == []
    assert (repo / ".git/info/exclude").read_text().count("backups") == 1
