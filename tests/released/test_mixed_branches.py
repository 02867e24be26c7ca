"""The release carries today's anchors and branch endings without understanding them."""

from tests.released.test_mixed_team import operations
from tests.support import commit, decide, git, make_repo, opened, pm


def test_the_release_accepts_and_passes_on_what_a_branch_ended(release, repo, tmp_path):
    old_repo, remote = make_repo(tmp_path / "old"), tmp_path / "remote"
    with opened(repo, "agent") as ws:
        replaced = decide(ws, "SQLite")
        git(repo, "switch", "-qc", "spike")
        commit(repo, {"duck.py": "POOL_SIZE = 4\n"})
        decide(ws, "DuckDB", "POOL_SIZE is 4.", appliesToFiles="duck.py", supersedes=replaced)
    pm("sync", remote)
    release.pm("sync", remote, cwd=old_repo)
    theirs = release.pm("export", cwd=old_repo)
    assert operations(theirs) == operations(pm("export").stdout)
    assert '"onBranches"' in theirs
    assert '"definitions"' in theirs
