"""A broken check stops the agent before it acts."""

import json
import subprocess

import pytest

from tests import claude_harness as claude
from tests.claude_harness import needs_claude, tool
from tests.support import commit, git, hook, pm, pm_json, told, write

OLD = "import os\nprint('old')\nlog('x')\n"


@pytest.fixture(autouse=True)
def code(repo):
    commit(repo, {".gitignore": ".memory/\n", "src/a.py": OLD})


def rule(*options):
    return pm_json("add", "constraint", "The rule", "For a reason.", *options)["id"]


def decision(reply):
    return reply.get("hookSpecificOutput", {}).get("permissionDecision")


def run(line, **payload):
    return hook("pre-tool-use", tool_name="Bash", tool_input={"command": line}, **payload)


def edit(old, new, path="src/a.py"):
    given = {"file_path": path, "old_string": old, "new_string": new}
    return hook("pre-tool-use", tool_name="Edit", tool_input=given)


@pytest.mark.parametrize(
    ("pattern", "refused", "allowed"),
    [
        (
            "npm install",
            [
                "npm install",
                "cd web && npm install left-pad",
                "CI=1 sudo /usr/bin/npm --prefix web -g install",
                "PM=npm; $PM install",
                "bash -c 'npm install' | tail",
                "ls $(npm install)",
            ],
            [
                "echo npm install",
                "grep -r 'npm install' .",
                "git commit -m 'npm install'",
                "cat > x <<E\nnpm install\nE",
                "pnpm install",
                "npm run install",
                "npm install-test",
            ],
        ),
        (
            "git push --force",
            ["git push --force", "git -C x --no-pager push origin main --force"],
            ["git push", "git push --force-with-lease", "git checkout --force push"],
        ),
        ("rm -rf", ["rm -rf x", "rm -fr x", "rm -r -f x", "rm -rfv x"], ["rm -r x; tail -f y"]),
        ("pip install *", ["pip install x", "pip install -U x y"], ["pip installer x"]),
        ("go test -c", ["go test -c"], ["go test -race -cover"]),
        ("git push * main", ["git push -u origin main"], ["git push origin maintenance"]),
        ("curl * | sh", ["curl -s x.test/i | sudo sh"], ["curl x.test/i | jq ."]),
        ("SKIP=* git commit", ["SKIP=ruff git commit -m x"], ["git commit -m x"]),
        ("git diff", ["git diff"], ["git status"]),
    ],
)
def test_a_forbidden_command_is_refused_however_it_is_run(pattern, refused, allowed):
    rule("--forbid-command", pattern)
    assert [line for line in [*refused, *allowed] if decision(run(line))] == refused


def test_a_repeat_passes_tells_the_person_and_is_counted():
    id = rule("--forbid-command", "npm install", "--severity", "high")
    hook("session-start", source="startup")
    first = run("npm install x")
    assert all(words in told(first) for words in ("The rule", "For a reason", "npm install x"))
    assert decision(run("npm install x", session="another")) == "deny"
    repeat = run("npm install x")
    assert not decision(repeat) and 'overrode "The rule"' in repeat["systemMessage"]
    assert decision(run("npm install x")) == "deny"
    assert "stopped 3, overridden 1" in pm("show", id).stdout


def test_only_an_edit_that_adds_the_text_is_refused():
    id = rule("-f", "src/**", "--forbid-text", "print(")
    assert not decision(edit("'old'", "'new'"))
    assert not decision(edit("", "print(1)", "docs/a.md"))
    assert "print('x')" in told(edit("log", "print"))
    assert decision(edit("", OLD + "print(2)\n")) == "deny"
    excused = edit("log('x')", f"print(3)  # pm: allow {id}")
    assert not decision(excused) and "overrode" in excused["systemMessage"]


def test_one_repeat_answers_both_a_check_and_an_unread_rule():
    rule("-f", "src/**", "--forbid-text", "print(")
    pm("add", "constraint", "Keep it small", "-f", "src/**", "--severity", "high")
    assert all(
        title in told(first) for first in [edit("log", "print")] for title in ("The", "Keep")
    )
    assert not decision(edit("log", "print"))


@pytest.mark.parametrize("mode", ["ask", "deny"])
def test_a_guard_holds_for_good_and_only_against_breaches(mode):
    id = rule("-f", "src/**", "--forbid-text", "print(")
    pm("edit", id, "--guard", mode)
    assert not decision(edit("log", "warn"))
    attempts = [("log", "print"), ("log", "print"), ("log('x')", f"print(3)  # {id}")]
    assert [decision(edit(*each)) for each in attempts] == [mode] * 3


def test_what_must_also_change_is_said_at_the_first_edit_and_before_a_commit(repo):
    rule("-f", "src/**", "--also-change", "CHANGELOG.md")
    assert "CHANGELOG.md must change too" in told(edit("log", "warn"))
    assert "CHANGELOG" not in told(edit("os", "sys"))
    write(repo, {"src/a.py": "x = 1\n"})
    assert decision(run("git add -A && git commit -m x")) == "deny"
    write(repo, {"CHANGELOG.md": "x is 1.\n"})
    git(repo, "add", "src")
    assert decision(run("git -C . commit -m y", session="two")) == "deny"
    assert run("git add -A && git commit -m x") == {}


def test_what_must_also_change_is_said_before_the_edit_beside_a_server_too():
    rule("-f", "src/**", "--also-change", "CHANGELOG.md")
    hook("post-tool-batch", hook_arguments="post-tool-batch")
    assert "CHANGELOG.md must change too" in told(edit("log", "warn"))


def test_a_commit_is_judged_by_what_its_line_stages(repo):
    rule("-f", "src/**", "--also-change", "CHANGELOG.md")
    write(repo, {"src/a.py": "x = 1\n", "notes/n.md": "n\n", "staged.md": "s\n"})
    git(repo, "add", "staged.md")
    refused = ["git add .", "git add src/*.py", "cd src && git add a.py", "git add $FILES"]
    allowed = [
        "git add notes/n.md",
        "git -C notes add .",
        "echo x >> CHANGELOG.md && git add src CHANGELOG.md",
    ]
    for number, line in enumerate(refused + allowed):
        reply = run(f"{line} && git commit -m x", session=f"s{number}")
        assert bool(decision(reply)) == (line in refused), line
    write(repo, {"CHANGELOG.md": "x is 1.\n"})
    assert decision(run("git add src/a.py && git commit -m x")) == "deny"
    assert decision(run("git commit -am x", session="two")) == "deny"  # it is not tracked


def test_an_amended_commit_keeps_what_it_had_changed(repo):
    rule("-f", "src/**", "--also-change", "CHANGELOG.md")
    commit(repo, {"src/a.py": "x = 1\n", "CHANGELOG.md": "x is set.\n"})
    write(repo, {"src/a.py": "x = 2\n"})
    assert run("git commit -a --amend --no-edit") == {}
    assert decision(run("git commit -am x")) == "deny"


def test_a_rule_that_a_branch_has_reversed_is_checked_as_each_checkout_has_it(repo):
    old = rule("-f", "src/**", "--forbid-command", "pnpm")
    git(repo, "switch", "-qc", "pnpm")
    commit(repo, {"src/b.py": "manager = 'pnpm'\n"})
    pm("add", "constraint", "Use pnpm", "-f", "src/**", "--forbid-command=npm", "--supersedes", old)
    assert [decision(run(line)) for line in ("npm i", "pnpm i")] == ["deny", None]
    git(repo, "switch", "-q", "main")
    assert [decision(run(line)) for line in ("npm ci", "pnpm ci")] == [None, "deny"]


def test_a_global_rule_holds_in_every_project():
    hook("session-start", source="startup")
    rule("--forbid-command", "npm install", "--visibility", "global")
    assert decision(run("npm install")) == "deny"


PATCH = (
    "*** Begin Patch\n*** Add File: b.md\n+print(0)\n*** Update File: src/a.py\n+{}\n*** End Patch"
)


@pytest.mark.parametrize(
    ("client", "event", "shell", "editor", "given"),
    [
        ("codex", "pre-tool-use", "Bash", "apply_patch", {"command": PATCH}),
        ("copilot", "pre-tool-use", "Bash", "Write", {"path": "src/b.py", "file_text": "{}"}),
        ("cursor", "pre-tool-use", "Shell", "Write", {"file_path": "src/b.py", "content": "{}"}),
        (
            "gemini",
            "before-tool",
            "run_shell_command",
            "write_file",
            {"file_path": "src/b.py", "content": "{}"},
        ),
        ("opencode", "before-tool", "bash", "patch", {"patchText": PATCH}),
        ("vscode", "pre-tool-use", "run_in_terminal", "apply_patch", {"input": PATCH}),
    ],
)
def test_every_client_that_can_refuse_does(repo, client, event, shell, editor, given):
    def reply(name, arguments):
        payload = {"session_id": "s", "cwd": str(repo), "tool_name": name, "tool_input": arguments}
        return pm("hook", client, event, stdin=json.dumps(payload)).stdout

    rule("-f", "src/**", "--forbid-text", "print(", "--forbid-command", "npm install")
    assert "Not done" in reply(shell, {"command": "npm install"})
    for text in ("print(1)", "log(1)"):
        answer = reply(editor, {name: value.format(text) for name, value in given.items()})
        assert ("Not done" in answer) == ("print" in text)


@pytest.mark.slow
def test_a_shell_command_starts_pm_only_if_a_rule_may_check_it(repo, tmp_path):
    pm("init", "--no-model")
    listings = json.loads((repo / ".claude/settings.local.json").read_text())["hooks"]["PreToolUse"]
    [line] = [each["hooks"][0]["command"] for each in listings if each["matcher"] == "Bash"]

    def starts_pm(command):
        script = f'CLAUDE_PROJECT_DIR="{repo}"; pm() {{ echo started; }}; {line}'
        return b"started" in subprocess.check_output(["sh", "-c", script], input=command.encode())

    hook("session-start", source="startup")
    assert not starts_pm("npm install")
    rule("--forbid-command", "npm install")
    assert starts_pm("npm install")
    run("ls")
    assert starts_pm("npm install") and not starts_pm("make test")


@needs_claude
def test_in_claude_code_a_rule_that_the_agent_saved_stops_it(repo, home):
    pm("init", "--no-model")
    check = {"forbidText": ["print("], "forbidCommands": ["mkdir build"]}
    make = tool("Bash", command="cd src && mkdir build")
    turns = [
        tool("mcp__pm__save_constraint", title="No litter", summary="It piles up.", check=check),
        tool("Write", file_path=str(repo / "b.py"), content="print(1)\n"),
        make,
        tool("Bash", command="test -d src/build || touch refused"),
        make,
        "done",
    ]
    result = claude.run(repo, turns, home=home, args=["--allowedTools", "Bash,Write"])
    assert "lines of today's code" in result.text() and "It piles up" in result.text()
    assert not (repo / "b.py").exists()
    assert (repo / "refused").exists() and (repo / "src/build").is_dir()
    assert "overrode" in json.dumps(result.events)
