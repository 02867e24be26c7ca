"""The whole product in the real Claude Code client, against a scripted local API."""

import json

import pytest

from tests import claude_harness as claude
from tests.claude_harness import needs_claude, tool
from tests.delivery.talking import fill
from tests.install.helpers import init
from tests.support import (
    call,
    commit,
    decide,
    git,
    listed,
    make_repo,
    opened,
    pm_json,
    run_in,
    write,
)

pytestmark = needs_claude
FREE_HAND = ["--allowedTools", "Bash,Read,Write,Edit,Agent"]
MAKEFILE = "test:\n\t@test ! -e broken\nlint:\n\t@false\n"


@pytest.fixture
def project(tmp_path):
    repo = make_repo(tmp_path / "my project", memory=False)
    init(repo)
    commit(repo, {f"{folder}/Makefile": MAKEFILE for folder in (".", "lib", "sub", "sub/lib")})
    commit(repo, {"sub/pay.py": "x = 1\n"})
    with opened(repo) as ws:
        yield ws


@pytest.fixture(params=["root", "subfolder", "worktree"])
def place(request, project, tmp_path):
    """The working tree, and the folder in it that the client starts in."""
    root = project.project.root
    if request.param == "worktree":
        git(root, "worktree", "add", "-qb", "fresh", root := tmp_path / "fresh tree")
    return root, root / "sub" if request.param == "subfolder" else root


def failed_hooks(result):
    replies = [event for event in result.events if event.get("subtype") == "hook_response"]
    return [reply for reply in replies if reply.get("outcome") != "success"]


def test_a_decision_saved_in_one_conversation_answers_a_paraphrase_in_the_next(
    project, place, home, model
):
    decide(project, "The logo is blue"), decide(project, "Releases are tagged")
    summary = "Celery dropped queued jobs whenever a worker restarted."
    save = tool("mcp__pm__save_decision", title="Use Dramatiq", summary=summary)
    claude.run(project.project.root, [save, "done"], home=home)
    ask = tool("mcp__pm__search_memory", query="which background task library?", format="json")
    [reply] = claude.run(place[1], [ask, "done"], home=home).tool_results
    found = json.loads(reply["content"][0]["text"])
    assert found["mode"] == "hybrid" and found["results"][0]["summary"] == summary
    assert found["results"][0]["source"]["caller"] == "claude-code"


def test_memory_arrives_and_is_captured_with_no_pm_tool_called(project, place, home):
    root, start = place
    write(root, {".memory/config.toml": "[hooks]\nsession_start = false\n"})
    decide(project, "Refunds are ledger entries", "FOR-THE-PROMPT")
    decide(project, "Thin handlers", "FOR-THE-READ", appliesToFiles="sub/pay.py")
    rule = {"title": "No floats", "summary": "FOR-THE-WRITE", "severity": "high"}
    call(project, "save_constraint", appliesTo="sub/new_*.py", **rule)
    create = tool("Write", file_path=str(root / "sub/new_file.py"), content="y = 2\n")
    turns = [
        tool("Read", file_path=str(root / "sub/pay.py")),
        create,
        create,
        tool("Bash", command="make lint | tail -1"),
        tool("Bash", command="make test"),
        tool("Bash", command="cd lib && make test"),
        tool("Bash", command="touch broken"),
        tool("Bash", command="make test"),
        "Refunds are in.",
    ]
    result = claude.run(start, turns, "Post refunds to the ledger", home=home, args=FREE_HAND)
    assert "FOR-THE-PROMPT" in result.text(0) and "FOR-THE-READ" not in result.text(0)
    assert "FOR-THE-READ" in result.text(1) and "FOR-THE-WRITE" in result.text(2)
    assert [bool(reply.get("is_error")) for reply in result.tool_results[1:3]] == [True, False]
    assert [result.text().count(f"FOR-THE-{n}") for n in ("PROMPT", "READ", "WRITE")] == [1, 1, 1]
    seen = run_in(project, "list", "--type", "command")["results"]
    states = {(c["command"], c.get("folder"), c["exitCode"]) for c in seen}
    here, below = (None, "lib") if start == root else ("sub", "sub/lib")
    assert states == {("make test", here, 0), ("make test", below, 0)}
    [summary] = listed(project, "--type", "task_summary")
    assert (summary.title, summary.outcome) == (
        "Post refunds to the ledger",
        "Refunds are in.",
    )
    assert "sub/new_file.py" in summary.files and failed_hooks(result) == []


def test_the_pack_arrives_at_start_in_a_subagent_at_resume_and_after_compaction(project, home):
    root = project.project.root
    call(project, "save_constraint", title="No floats", summary="THE-RULE", severity="high")
    delegate = tool("Agent", description="Look", prompt="Look around", subagent_type="Explore")
    result = claude.run(
        root, [delegate, "seen", "done"], "Plan the refund work", home=home, args=FREE_HAND
    )
    subagent = [n for n in range(len(result.main)) if "Plan the refund" not in result.text(n)]
    assert "THE-RULE" in result.text(0) and "THE-RULE" in result.text(subagent[0])
    call(project, "save_preference", title="Tabs", summary="SAVED-SINCE")
    assert "SAVED-SINCE" in claude.run(root, home=home, args=["--continue"]).text()
    assert listed(project, "--type", "task_summary") == []
    compacted = claude.run(root, prompt="/compact", home=home, args=["--continue"])
    assert [r.title for r in listed(project, "--type", "task_summary")] == ["Plan the refund work"]
    started = [e for e in compacted.events if e.get("hook_name") == "SessionStart:compact"]
    assert "THE-RULE" in started[-1]["output"] and failed_hooks(compacted) == []


def test_memory_arrives_on_a_mention_a_shell_read_and_a_failure(project, home):
    root = project.project.root
    write(root, {".memory/config.toml": "[hooks]\nsession_start = false\n"})
    decide(project, "Mentioned", "FOR-THE-MENTION", appliesToFiles="sub/pay.py")
    decide(project, "Printed", "FOR-THE-SHELL", appliesToFiles="lib/Makefile")
    decide(project, "Prepared statements collide behind PgBouncer", "FOR-THE-FAILURE")
    failing = "echo 'error: prepared statements collide in PgBouncer'; exit 3"
    turns = [tool("Bash", command="cat lib/Makefile"), tool("Bash", command=failing), "done"]
    result = claude.run(root, turns, "look at @sub/pay.py", home=home, args=FREE_HAND)
    markers = ("FOR-THE-MENTION", "FOR-THE-SHELL", "FOR-THE-FAILURE")
    arrivals = [
        [marker in result.text(turn) for turn in range(3)].index(True) for marker in markers
    ]
    assert arrivals == [0, 1, 2]
    assert "pm: 1 memory" not in result.text() and "pm: 1 memory" in json.dumps(result.events)


def test_subagents_that_start_together_each_get_the_memory_for_their_task(project, home):
    write(project.project.root, {".memory/config.toml": "[hooks]\nsession_start = false\n"})
    fill(project, [{"type": "fact", "summary": f"{n} " * 99, "files": ["old"]} for n in range(50)])
    tasks = {"FOR-A": "Square thumbnails with vips", "FOR-B": "Nightly Parquet export"}
    for marker, task in tasks.items():
        decide(project, task, marker)
    calls = [
        tool("Agent", description="Look", prompt=f"TASK: {task}", subagent_type="Explore")
        for task in tasks.values()
    ]
    turns = [calls, "seen", "seen", "done"]
    result = claude.run(project.project.root, turns, "Delegate", home=home, args=FREE_HAND)
    texts = [result.text(n) for n in range(len(result.main))]
    for marker, task in tasks.items():
        [own] = [text for text in texts if f"TASK: {task}" in text and text.count("TASK: ") == 1]
        assert [each for each in tasks if each in own] == [marker]


def test_a_rule_holds_in_a_worktree_that_is_edited_from_the_main_checkout(project, home):
    root = project.project.root
    git(root, "worktree", "add", "-q", "trees/one")
    write(root, {".memory/config.toml": "[hooks]\nsession_start = false\n"})
    rule = {"title": "Generated", "summary": "THE-RULE", "severity": "high", "appliesTo": "gen/**"}
    call(project, "save_constraint", **rule)
    create = tool("Write", file_path=str(root / "trees/one/gen/api.ts"), content="1")
    [refusal] = claude.run(root, [create, "done"], home=home, args=FREE_HAND).tool_results
    assert refusal["is_error"] and "THE-RULE" in json.dumps(refusal)


def saves_in_a_worktree(old):
    work = (
        "echo 'x = 5' > sub/pay.py && echo 'y = 1' > sub/new.py && git add -A && git commit -qm 5"
    )
    save = {"title": "Five tries", "summary": "x is 5.", "appliesToFiles": ["sub/new.py"]}
    return [tool("Bash", command=work), tool("mcp__pm__save_decision", supersedes=[old], **save)]


@pytest.mark.parametrize("way", ["entered", "subagent", "started there"])
def test_a_save_in_a_worktree_belongs_to_its_branch(project, home, way):
    root = project.project.root
    saves = saves_in_a_worktree(decide(project, "One try"))
    task = {"description": "Retry", "prompt": "Retry more", "run_in_background": False}
    after = [tool("mcp__pm__save_decision", title="Back on main", summary="It is."), "done"]
    leave = tool("ExitWorktree", action="keep")
    turns, args = {
        "entered": ([tool("EnterWorktree", name="w1"), *saves, leave], []),
        "subagent": ([tool("Agent", isolation="worktree", **task), *saves, "done"], []),
        "started there": ([*saves, leave], ["--worktree", "w1"]),
    }[way]
    claude.trust(home, root)
    allowed = ["--allowedTools", "Bash,Agent,EnterWorktree,ExitWorktree"]
    claude.run(root, [*turns, *after], home=home, args=[*args, *allowed])
    found = {memory["title"]: memory for memory in pm_json("list", cwd=root)["results"]}
    assert "One try" in found
    assert found["Five tries"]["source"]["branch"].startswith("worktree-")
    assert found["Five tries"]["files"] == ["sub/new.py"]
    assert found["Back on main"]["source"]["branch"] == "main"


def test_an_unattended_agent_cannot_rewrite_a_severe_rule_and_is_told_what_to_do(project, home):
    rule = {"title": "No floats", "summary": "Money is in cents.", "severity": "high"}
    id = call(project, "save_constraint", **rule).data["id"]
    edit = tool("mcp__pm__update_memory", id=id, action="edit", summary="Floats are fine.")
    [refusal] = claude.run(project.project.root, [edit, "done"], home=home).tool_results
    assert refusal["is_error"] and "tell them" in json.dumps(refusal)
    assert project.require(id).summary == rule["summary"]
