"""A memory is stale only where the checkout had what it saw, and then lost it."""

import subprocess
import time

import pytest

from tests.support import commit, git, pm, pm_json, write

RETRIES = {"jobs.py": "MAX_RETRIES = 3\n"}
REFUND = "def refund_order():\n    return 1\n"


@pytest.fixture(autouse=True)
def ignore_rules(repo):
    commit(repo, {".gitignore": ".memory/\n.env\n*.log\n", **RETRIES})


def add(summary, file, *more):
    return pm_json("add", "decision", summary, summary, "-f", file, *more)["id"]


def clone(repo, *options):
    git(repo, "config", "uploadpack.allowFilter", "true")
    git(repo.parent, "clone", "-q", *options, repo.as_uri(), "theirs")
    (repo.parent / "theirs/.memory").mkdir()
    return repo.parent / "theirs"


def sync(repo, theirs):
    for each in (repo, theirs):
        pm("sync", repo.parent / "shared", cwd=each)


def shown(folder):
    return {each["id"]: each["freshness"] for each in pm_json("check", cwd=folder)["results"]}


def state(folder, id):
    found = shown(folder)[id]
    return "unchecked" if "cannot be checked here" in found["detail"] else found["state"]


@pytest.mark.parametrize("when", ["committed", "uncommitted", "fetched"])
@pytest.mark.parametrize(
    ("file", "text", "summary"),
    [
        ("refunds.py", REFUND, "`refund_order` is idempotent."),
        ("pay/refunds.py", REFUND, "Refunds have a folder."),
        ("jobs.py", "MAX_RETRIES = 5\n", "`MAX_RETRIES` is 5."),
        ("jobs.py", "MAX_RETRIES = 3\n" + REFUND, "`refund_order` is idempotent."),
        ("app.py", "print('retry_budget')\n", "It prints retry_budget."),
    ],
)
def test_what_was_not_pulled_yet_is_stale_only_once_it_came_and_went(
    repo, when, file, text, summary
):
    theirs, start = clone(repo), git(repo, "rev-parse", "HEAD")
    write(repo, {file: text})
    if when != "uncommitted":
        commit(repo)
    id = add(summary, file.partition("/")[0])
    if when == "fetched":
        git(theirs, "fetch", "-q")
    sync(repo, theirs)
    assert state(theirs, id) == "unchecked"
    assert "1 cannot be checked here" in pm("check", "--strict", cwd=theirs).stdout
    commit(repo)
    git(theirs, "pull", "-q")
    assert state(theirs, id) == "fresh"
    git(repo, "restore", "--source", start, "--staged", "--worktree", ".")
    commit(repo)
    git(theirs, "pull", "-q")
    assert state(theirs, id) == state(repo, id) == "stale"


def test_a_value_that_this_checkout_had_long_ago_proves_nothing(repo, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setenv("GIT_COMMITTER_DATE", f"{int(time.time()) - 3600} +0000")
        commit(repo, {"jobs.py": "MAX_RETRIES = 5\n"})
        commit(repo, RETRIES)
    theirs = clone(repo)
    commit(repo, {"jobs.py": "MAX_RETRIES = 5\n"})
    id = add("`MAX_RETRIES` is 5.", "jobs.py")
    sync(repo, theirs)
    assert state(theirs, id) == "unchecked"


def test_a_script_or_an_imported_rule_that_was_not_pulled_yet_stays(repo):
    commit(repo, {"AGENTS.md": "- Use tabs in Makefiles.\n", "Makefile": "lint:\n\ttrue\n"})
    theirs = clone(repo)
    rules = "- Use tabs in Makefiles.\n- Never deploy on a Friday.\n"
    commit(repo, {"AGENTS.md": rules, "Makefile": "lint:\n\ttrue\ntest:\n\ttrue\n"})
    pm("import", "AGENTS.md")
    pm("add", "command", "make test")
    sync(repo, theirs)
    pm("check", "--strict", cwd=theirs)
    pm("import", "AGENTS.md", cwd=theirs)
    assert "Friday" in pm("list", cwd=theirs).stdout
    git(theirs, "pull", "-q")
    git(theirs, "revert", "--no-edit", "HEAD")
    assert "2 of 3 memories are stale" in pm("check", cwd=theirs).stdout


def test_an_ignored_file_is_watched_where_it_was_saved_and_no_hash_of_it_leaves(repo):
    write(repo, {".env": "DB_HOST=one\n", "conf/a.toml": "a = 1\n", "conf/run.log": "x\n"})
    commit(repo)
    id, folder = add("DB_HOST is set there.", ".env"), add("Settings are TOML.", "conf")
    theirs = clone(repo)
    sync(repo, theirs)
    assert git(repo, "hash-object", ".env")[:12] not in pm("export").stdout
    assert (state(repo, id), state(theirs, id)) == ("fresh", "unchecked")
    assert (state(repo, folder), state(theirs, folder)) == ("fresh", "fresh")
    for each in (repo, theirs):
        write(each, {".env": "OTHER=1\n"})
    assert (state(repo, id), state(theirs, id)) == ("stale", "unchecked")
    (repo / ".env").unlink()
    assert state(repo, id) == "unchecked"


def test_a_sparse_checkout_and_an_absent_submodule_delete_nothing(repo, tmp_path):
    git(tmp_path, "clone", "-q", repo, "library")
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "library", "lib")
    commit(repo, {"a/x.py": "", "b/refunds.py": REFUND})
    ids = [add(f"`refund_order` or `MAX_RETRIES`, in {f}", f) for f in ("b", "b/refunds.py")]
    ids.append(add("`MAX_RETRIES` is 3.", "lib/jobs.py"))
    git(repo, "submodule", "deinit", "-f", "lib")
    git(repo, "sparse-checkout", "set", "--cone", "a")
    assert [state(repo, id) for id in ids] == ["unchecked"] * 3


@pytest.mark.parametrize("how", ["committed", "unstaged", "untracked"])
def test_a_twin_that_was_there_all_along_is_no_new_home(repo, how):
    write(repo, {"one/refunds.py": REFUND, "two/refunds.py": REFUND})
    if how != "untracked":
        commit(repo)
    id = add("Refunds are small.", "one/refunds.py")
    (repo / "one/refunds.py").unlink()
    if how == "committed":
        commit(repo)
    assert state(repo, id) == "stale"
    assert not pm_json("why", "two/refunds.py")["results"]


def supersede_on_a_branch(repo, how):
    old = add("`MAX_RETRIES` is 3.", "jobs.py")
    git(repo, "switch", "-qc", "more")
    commit(repo, {"jobs.py": "MAX_RETRIES = 5\n"})
    new = add("`MAX_RETRIES` is 5.", "jobs.py", "--supersedes", old)
    git(repo, "switch", "-q", "-")
    assert old in shown(repo)
    git(repo, "merge", "-q", how, "--no-commit", "more")
    commit(repo)
    git(repo, "branch", "-qD", "more")
    assert old not in shown(repo)
    return old, new


@pytest.mark.parametrize("how", ["--no-ff", "--squash"])
def test_a_reverted_merge_brings_the_old_decision_back_until_it_is_applied_again(repo, how):
    old, new = supersede_on_a_branch(repo, how)
    git(repo, "revert", "-m1", "--no-edit", "HEAD")
    theirs = clone(repo)
    sync(repo, theirs)
    for each in (repo, theirs):
        assert all("whose work was reverted" in shown(each)[id]["detail"] for id in (old, new))
    git(repo, "revert", "--no-edit", "HEAD")
    assert shown(repo) == {new: {"state": "fresh", "detail": ""}}


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none"])
def test_a_clone_without_the_history_sees_a_squash_and_blames_no_commit(repo, option):
    other = add("Three tries: `MAX_RETRIES` is 3.", "jobs.py")
    old, new = supersede_on_a_branch(repo, "--squash")
    commit(repo, {"jobs.py": "MAX_RETRIES = 5\n# why\n"})
    commit(repo, {"README": "x"}, "Fix a typo")
    theirs = clone(repo, option)
    sync(repo, theirs)
    found = shown(theirs)
    assert old not in found and found[new] == {"state": "fresh", "detail": ""}
    assert "typo" not in found[other]["detail"]
    assert state(theirs, other) == ("unchecked" if "depth" in option else "stale")


def test_a_clone_of_one_branch_does_not_take_it_for_the_trunk(repo):
    old = add("`MAX_RETRIES` is 3.", "jobs.py")
    git(repo, "switch", "-qc", "more")
    commit(repo, {"jobs.py": "MAX_RETRIES = 5\n"})
    git(repo, "switch", "-q", "main")
    theirs = clone(repo, "--depth=1", "--branch=more")
    sync(repo, theirs)
    pm("add", "decision", "Five", "-f", "jobs.py", "--supersedes", old, cwd=theirs)
    sync(theirs, repo)
    assert old in shown(repo) and old not in shown(theirs)
    git(repo, "merge", "-q", "more")
    assert old not in shown(repo)


def test_a_reftable_clone_knows_its_default_branch(repo, monkeypatch):
    usage = subprocess.run(["git", "clone", "-h"], capture_output=True, text=True)
    if "ref-format" not in usage.stdout + usage.stderr:
        pytest.skip("needs git 2.45 or later")
    git(repo, "branch", "-m", "develop")
    theirs = clone(repo, "--ref-format=reftable")
    monkeypatch.chdir(theirs)
    supersede_on_a_branch(theirs, "--squash")


def test_a_blobless_clone_sees_that_a_decision_record_was_abandoned(repo):
    record = "# Use Kafka\n\n## Status\n\n{}\n\n## Decision\n\nEvents go through Kafka.\n"
    commit(repo, {"docs/adr/0001-kafka.md": record.format("Accepted")})
    pm("import", "docs/adr")
    commit(repo, {"docs/adr/0001-kafka.md": record.format("Abandoned")})
    theirs = clone(repo, "--filter=blob:none")
    sync(repo, theirs)
    assert [each["state"] for each in shown(theirs).values()] == ["stale"]


def test_a_rule_whose_file_a_shallow_clone_never_saw_say_it_cannot_be_checked(repo):
    commit(repo, {"CLAUDE.md": "## Allowed\n\n- Use lodash for collections\n"})
    pm("import", "CLAUDE.md")
    commit(repo, {"CLAUDE.md": "## Banned\n\n- Use lodash for collections\n"})
    theirs = clone(repo, "--depth=1")
    sync(repo, theirs)
    assert [state(theirs, id) for id in shown(theirs)] == ["unchecked"]
