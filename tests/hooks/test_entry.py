"""A command that only looks around costs almost nothing."""

import json

import pytest

from pm_memory.hooks.entry import only_looked_around
from tests.support import pm


def shell(line, **more):
    return {"tool_name": "Bash", "tool_input": {"command": line}, **more}


@pytest.mark.parametrize(
    "line", ["git status", "ls -la src && pwd", "git log --oneline 2>&1 | head -n 5", "cd web; ls"]
)
def test_looking_around_is_recognised(line):
    assert only_looked_around(shell(line))


@pytest.mark.parametrize(
    "line",
    [
        "git status && pytest",
        "git diff > fix.patch",
        "git diff --output=fix.patch",
        "git checkout .",
        "echo $(make)",
        "head app.py",
        "ls\nmake test",
        "*** Begin Patch",
        "",
    ],
)
def test_whatever_may_read_change_or_check_a_file_is_not(line):
    assert not only_looked_around(shell(line))


def test_a_failure_is_not():
    assert not only_looked_around(shell("git status", error="Exit code 128"))


def test_looking_around_loads_no_more_of_pm(repo):
    stdin = json.dumps(shell("git status", cwd=str(repo)))
    done = pm(
        "hook", "post-tool-use", stdin=stdin, env={"PYTHONPROFILEIMPORTTIME": "1"}, process=True
    )
    assert "hooks.entry" in done.stderr and "pm_memory.base" not in done.stderr
