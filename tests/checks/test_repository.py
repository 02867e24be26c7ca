"""A rule's check is validated, shown with today's matches, and holds for any change."""

import json
import subprocess
from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pm_memory.checks.rules import occurrences
from pm_memory.model import is_pattern
from tests.support import PM, call, commit, files_holding, git, pm, pm_json, write

OLD = "import os\nprint('old')\n"


@pytest.fixture(autouse=True)
def code(repo):
    commit(repo, {".gitignore": ".memory/\n", "src/a.py": OLD, "docs/a.md": "Use print(x).\n"})


def rule(*options):
    return pm_json("add", "constraint", "Use the logger", "Prints get lost.", *options)["id"]


def broken(*arguments):
    found = pm_json("impact", *arguments)["broken"]
    pm("impact", "--strict", *arguments, status=int(bool(found)))
    return [f"{each['path']}:{each['line']}" for each in found]


def test_a_save_says_what_todays_code_matches(ws):
    check = {"forbidText": ["print(", "nowhere"], "forbidCommands": "npm i", "alsoChange": ["x/**"]}
    reply = call(ws, "save_constraint", title="T", summary="S", appliesTo="src/**", check=check)
    assert "`print(` matches 1 line of today's code, such as src/a.py:2: print('old')" in reply.text
    assert "`nowhere` matches no line" in reply.text and "`x/**` matches no file" in reply.text


@pytest.mark.parametrize(
    "options",
    [
        ["--forbid-text", "**"],
        ["--forbid-text", "two\nlines"],
        ["--forbid-command", "x" * 201],
        ["--also-change", "../elsewhere"],
        [f"--forbid-text=word{number}" for number in range(21)],
    ],
)
def test_a_bad_pattern_is_refused(options):
    assert "INVALID" in pm("add", "constraint", "No", *options, status=1).stderr


def test_only_a_constraint_has_a_check():
    assert "only a constraint" in pm("add", "fact", "No", "--forbid-text", "x", status=1).stderr


def test_an_edit_replaces_only_the_lists_that_it_names():
    id = rule("--forbid-text", " print(", "--forbid-command", "npm install")
    pm("add", "constraint", "Use the logger", "Nobody reads prints.")
    edited = pm_json("edit", id, "--forbid-command", "")["memory"]
    assert edited["check"] == {"forbidText": [" print("]}
    assert "check" not in pm_json("edit", id, "--forbid-text", "")["memory"]


def test_a_check_is_redacted_synced_and_compiled(repo, tmp_path):
    secret = "ghp_" + "a1B2c3" * 6
    id = rule("--forbid-text", "print(", "--forbid-text", secret)
    assert not files_holding(secret, repo)
    git(tmp_path, "clone", "-q", repo, "theirs")
    (tmp_path / "theirs/.memory").mkdir()
    for clone in (repo, tmp_path / "theirs"):
        pm("sync", tmp_path / "shared", cwd=clone)
    assert "never add `print(`" in pm("compile", cwd=clone).stdout
    write(repo, {"RULES.md": pm("compile").stdout})
    pm("sync", "./team-memory")
    assert broken() == [], f"pm's own files name {id}, and so are excused"


def test_only_added_text_in_the_rules_files_breaks_it(repo):
    id = rule("-f", "src/**", "--forbid-text", "print(*)")
    write(repo, {"src/a.py": OLD.replace("old", "edited"), "docs/a.md": "print(1) print(2)\n"})
    assert broken() == []
    write(repo, {"src/a.py": OLD + "x = 1\nprint(x)\n", "src/new é.py": "print(1)\r\n"})
    assert broken() == ["src/a.py:4", "src/new é.py:1"]
    assert broken("src/a.py") == ["src/a.py:4"]
    assert f"`src/a.py:4` **Use the logger** (`{id}`): `print(x)`" in pm("impact").stdout
    commit(repo)
    assert broken() == [] and len(broken("HEAD~..HEAD")) == 2


@pytest.mark.parametrize("added", [True, False])
def test_moving_a_file_adds_nothing(repo, added):
    rule("--forbid-text", "print(")
    (repo / "src/a.py").rename(repo / "src/b.py")
    if added:
        git(repo, "add", "-A")
    assert broken() == []


def test_a_comment_that_names_the_rule_excuses_its_line(repo):
    id = rule("--forbid-text", "print(")
    write(repo, {"b.py": f"print(1)  # pm: allow {id}\nprint(2)\n# {id}: a banner\nprint(3)\n"})
    assert broken() == ["b.py:2"]


def test_a_file_must_change_with_the_rules_files(repo):
    id = rule("-f", "src/*.py", "--also-change", "docs/**")
    write(repo, {"src/a.py": OLD + "x = 1\n"})
    assert broken() == ["src/a.py:3"]
    write(repo, {"src/a.py": OLD + f"x = 1  # pm: allow {id}\n"})
    assert broken() == []
    write(repo, {"src/a.py": OLD + "x = 1\n", "docs/b.md": "x is 1.\n"})
    assert broken() == []


def test_a_private_rule_fails_the_check_and_stays_out_of_the_report(repo):
    rule("--forbid-text", "print(", "--visibility", "private")
    write(repo, {"b.py": "print(1)\n"})
    done = pm("impact", "--strict", status=1)
    assert "logger" not in done.stdout and "b.py:1 breaks your rule" in done.stderr


@pytest.mark.slow
def test_as_a_git_hook_it_sees_what_is_committed_and_nothing_else(repo):
    rule("--forbid-text", "print(")
    write(
        repo, {".git/hooks/pre-commit": f"#!/bin/sh\n{json.dumps(PM)} impact --staged --strict\n"}
    )
    (repo / ".git/hooks/pre-commit").chmod(0o755)
    write(repo, {"scratch.py": "print(1)\n", "src/a.py": OLD + "x = 1\n"})
    git(repo, "commit", "-am", "Fine")
    write(repo, {"src/a.py": OLD + "print(2)\n"})
    refused = subprocess.run(["git", "commit", "-am", "No"], capture_output=True, text=True)
    assert refused.returncode and "src/a.py:3" in refused.stderr


def test_a_repository_with_sha256_ids_is_checked(tmp_path, monkeypatch):
    git(tmp_path, "init", "-q", "--object-format=sha256", "new")
    monkeypatch.chdir(tmp_path / "new")
    (tmp_path / "new/.memory").mkdir()
    rule("--forbid-text", "print(")
    write(".", {"a.py": OLD})
    assert broken() == ["a.py:2"]
    commit(".")
    commit(".", {"a.py": OLD + "print(2)\n"})
    assert broken("HEAD~..HEAD") == ["a.py:3"]


@given(st.text("ab*", max_size=8), st.text("ab", max_size=12))
def test_a_pattern_matches_as_a_glob_anywhere_in_the_line(pattern, line):
    if is_pattern(pattern):
        assert bool(occurrences(pattern, line)) == fnmatchcase(line, f"*{pattern}*")


def test_a_link_adds_none_of_its_targets_text(repo):
    rule("--forbid-text", "print(")
    (repo / "link.py").symlink_to("src/a.py")
    assert broken() == []
    git(repo, "add", "-A")
    assert broken("--staged") == []
    commit(repo)
    assert broken("HEAD~..HEAD") == []


@pytest.mark.parametrize("pattern", ["--force", "&&"])
def test_a_save_says_that_a_pattern_without_a_program_cannot_match(pattern):
    said = pm("add", "constraint", "No force", "It loses work.", "--forbid-command", pattern).stdout
    assert "start it with the name of a program" in said
