"""Whether memories know when the code has moved on."""

import os
import pty
import subprocess

import pytest

from benchmarks import freshness as benchmark
from tests.support import PM, call, commit, decide, git, opened, pm, pm_json, titles, write

LACKS = "this checkout lacks the version that the memory saw"
CODE = "def send_receipt(order):\n    deliver(order)\n\n\ndef other():\n    return 1\n"


@pytest.fixture
def id(ws, repo):
    commit(repo, {"mail/jobs.py": CODE})
    return decide(ws, "Receipts", "Only send_receipt mails them.", appliesToFiles="mail/jobs.py")


def freshness(ws, id):
    found = call(ws, "get_memory", ids=id).data["results"][0]["freshness"]
    return found["state"], found["detail"]


def test_a_memory_goes_from_fresh_through_changed_to_stale(ws, repo, id):
    assert freshness(ws, decide(ws, "No files"))[0] == "unanchored"
    write(repo, {"mail/jobs.py": CODE.replace("\n", "\r\n")})
    assert freshness(ws, id)[0] == "fresh"
    commit(repo, {"mail/jobs.py": CODE.replace("deliver", "post")})
    assert freshness(ws, id)[0] == "changed"
    write(repo, {"mail/jobs.py": CODE.replace("send_receipt", "send_receipt_v2")})
    assert freshness(ws, id) == (
        "stale",
        "`send_receipt` is gone from mail/jobs.py (not committed)",
    )
    culprit = commit(repo)
    commit(repo, {"mail/jobs.py": CODE.replace("send_receipt(order", "send_receipt_v2(o")})
    assert culprit[:7] in freshness(ws, id)[1]


@pytest.mark.parametrize("how", ["unstaged", "staged", "committed"])
def test_a_moved_file_is_followed_and_confirming_adopts_its_name(ws, repo, id, how):
    (repo / "mail/jobs.py").rename(repo / "tasks.py")
    {"unstaged": int, "staged": lambda: git(repo, "add", "-A"), "committed": lambda: commit(repo)}[
        how
    ]()
    assert freshness(ws, id) == ("fresh", "mail/jobs.py moved to tasks.py")
    assert [memory["id"] for memory in pm_json("why", "tasks.py")["results"]] == [id]
    assert call(ws, "update_memory", id=id, action="confirm").data["memory"]["files"] == [
        "tasks.py"
    ]


def test_a_stale_memory_is_flagged_and_ranked_lower_but_never_hidden(ws, repo, id):
    decide(ws, "Receipts, too", "Only a plain job mails them.")
    assert titles(ws, "receipts")[0] == "Receipts"
    git(repo, "rm", "-q", "mail/jobs.py")
    culprit = commit(repo)
    assert titles(ws, "receipts") == ["Receipts, too", "Receipts"]
    assert (
        f"STALE: mail/jobs.py was deleted in commit {culprit[:7]}"
        in call(ws, "get_project_context").text
    )
    assert len(pm_json("check")["results"]) == 2 and id in pm("check", "--strict", status=1).stdout
    pm("edit", id, "--confirm")
    pm("check", "--strict")


def test_globs_folders_and_files_that_never_existed(ws, repo, id):
    glob = decide(ws, "Glob", "See send_receipt.", appliesToFiles="mail/**/*.py")
    planned = decide(ws, "Planned", appliesToFiles="later.py")
    assert freshness(ws, glob)[0] == "fresh"
    assert freshness(ws, planned) == ("unanchored", "later.py does not exist")
    git(repo, "mv", "mail", "post")
    commit(repo)
    assert freshness(ws, glob) == ("fresh", "mail/**/*.py moved to post/**/*.py")
    write(repo, {"post/jobs.py": "x = 1\n"})
    assert freshness(ws, glob)[0] == "stale"


@pytest.mark.parametrize(
    ("command", "file", "before", "after"),
    [
        ("npm run e2e", "package.json", '{"scripts": {"e2e": "x"}}', '{"scripts": {"unit": "x"}}'),
        ("make check", "Makefile", "lint check: a\n", ".PHONY: check\nlint: a\n"),
        ("just check", "justfile", "check arg='x':\n", "lint: check\n"),
    ],
)
def test_a_command_that_lost_its_script_is_stale(ws, repo, command, file, before, after):
    write(repo, {file: before})
    id = call(ws, "save_verified_command", command=command).data["id"]
    assert freshness(ws, id)[0] == "unanchored"
    write(repo, {file: after})
    assert freshness(ws, id)[0] == "stale"


def test_each_worktree_gets_its_own_answer_and_unmerged_branches_are_named(ws, repo, id, tmp_path):
    git(repo, "worktree", "add", "-qb", "feature", tmp_path / "tree")
    commit(tmp_path / "tree", {"mail/jobs.py": "x = 1\n"})
    commit(repo, {"more.py": ""})
    with opened(tmp_path / "tree") as tree:
        assert (freshness(ws, id)[0], freshness(tree, id)[0]) == ("fresh", "stale")
        assert "branch" not in freshness(tree, id)[1]
        theirs = decide(tree, "Experiment")
    assert "saved on branch feature" in call(ws, "search_memory", query="experiment").text
    git(repo, "merge", "-q", "--no-edit", "feature")
    assert freshness(ws, theirs) == ("unanchored", "")


@pytest.mark.slow
def test_review_asks_only_in_a_terminal_and_confirms_edits_or_retires(ws, repo, id):
    ids = [id, *(decide(ws, title, appliesToFiles="mail/jobs.py") for title in "BC")]
    (repo / "mail/jobs.py").unlink()
    assert "pm edit ID --confirm" in pm("review").stdout
    person, terminal = pty.openpty()
    os.write(person, b"c\ne\napp.py\nr\n")
    env = {**os.environ, "VISUAL": "sed -i s/agreed/rewritten/"}
    subprocess.run([PM, "review"], stdin=terminal, stdout=terminal, env=env, check=True, timeout=60)
    os.close(person), os.close(terminal)
    assert (ws.require(ids[1]).summary, ws.require(ids[1]).files) == (
        "It was rewritten.",
        ["app.py"],
    )
    assert ws.require(ids[0]).status == "retired" and freshness(ws, ids[2])[0] == "unanchored"


@pytest.mark.slow
def test_on_a_generated_history_outdated_memories_are_stale_and_valid_ones_are_not(tmp_path):
    found = benchmark.generated(tmp_path, files=104, seed=9)
    assert found["outdated and stale"] >= 0.95 * found["outdated"] > 0
    assert found["valid but stale"] <= 0.02 * found["valid"]


def test_a_file_copied_first_and_deleted_later_is_followed(ws, repo):
    code = "class LintMiddleware:\n    pass\n"
    commit(repo, {"old/lint.py": code, "old/socket.py": "class WebSocket:\n    pass\n"})
    moved = decide(ws, "Linting", "Use LintMiddleware.", appliesToFiles="old/lint.py")
    dropped = decide(ws, "Sockets", "Use WebSocket.", appliesToFiles="old/socket.py")
    commit(repo, {"new/lint.py": f"{code}x = 1\n", "old/lint.py": "from new.lint import *\n"})
    git(repo, "rm", "-qr", "old")
    commit(repo, {"new/proxy.py": "# WebSocket is not supported\n"})
    results = call(ws, "get_memory", ids=[moved, dropped]).data["results"]
    assert [result["freshness"]["state"] for result in results] == ["fresh", "stale"]


@pytest.mark.parametrize(
    ("code", "state"),
    [
        ("# charge_card is gone\nlog('charge_card')\n", "stale"),
        ('"""Was\ncharge_card."""\n/* charge_card */ // charge_card\n', "stale"),
        ("# don't\nfrom cards import charge_card  # it's moved\n", "changed"),
        ("GLOB = src/*\ndef charge_card(): return 2\n", "changed"),
    ],
)
def test_a_definition_that_survives_only_in_comments_and_strings_is_gone(ws, repo, code, state):
    commit(repo, {"pay.py": "def charge_card(): return 1\n"})
    id = decide(ws, "Charging", "Always go through charge_card.", appliesToFiles="pay.py")
    commit(repo, {"pay.py": code})
    [memory] = call(ws, "get_memory", ids=[id]).data["results"]
    assert memory["freshness"]["state"] == state
    assert "uncommitted" not in memory["freshness"]["detail"]


def test_a_shallow_clone_does_not_blame_an_uncommitted_change(ws, repo):
    commit(repo, {"old.py": "x = 1\n"})
    id = decide(ws, "Old", appliesToFiles="old.py")
    git(repo, "rm", "-q", "old.py")
    commit(repo)
    git(repo, "fetch", "-q", "--depth=1", repo.as_uri())
    assert freshness(ws, id) == ("unanchored", f"old.py cannot be checked here: {LACKS}")
