import json

import pytest

from pm_memory import PmError
from pm_memory.memories.draft import Draft
from pm_memory.memories.save import save
from tests.importers.samples import JUSTFILE, MAKEFILE, PACKAGE, TOX, imported, stored
from tests.support import call, write

PYPROJECT = """\
[tool.tox]
env_list = ["3.12"]

[tool.tox.env.type]
commands = [["mypy", "src"]]
"""
EXPECTED = {
    "package.json": (
        PACKAGE,
        (5, "npm test", "Runs: vitest run"),
        (6, "npm run preview", "Runs: vite preview"),
        (7, "npm run build:web", "Runs: vite build"),
    ),
    "Makefile": (
        MAKEFILE,
        (9, "make test", "Run the unit tests"),
        (13, "make lint", "Check the style"),
        (16, "make docs/html", "Runs: sphinx-build docs docs/html"),
    ),
    "Justfile": (
        JUSTFILE,
        (7, "just test", "Run the tests (takes *args)"),
        (10, "just serve", 'Runs: uvicorn app:app (takes addr="localhost:80")'),
    ),
    "tox.ini": (
        TOX,
        (2, "tox -e py311", "Runs: pytest {posargs}"),
        (2, "tox -e py312", "Runs: pytest {posargs}"),
        (7, "tox -e lint", "check the style"),
    ),
    "pyproject.toml": (PYPROJECT, (2, "tox -e 3.12", ""), (4, "tox -e type", "Runs: mypy src")),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_targets_become_commands_that_are_not_verified(ws, name):
    text, *expected = EXPECTED[name]
    imported(ws, name, text.replace("\n", "\r\n"))
    found = [(r.source["line"], r.content["command"], r.summary) for r in stored(ws)]
    assert sorted(found) == expected
    groups = call(ws, "get_verified_commands").data
    assert (len(groups["unverified"]), groups["results"]) == (len(expected), [])


def test_a_workspace_package_keeps_its_folder_and_its_manager(ws, repo):
    write(repo, {"pnpm-lock.yaml": ""})
    imported(ws, "apps/web/package.json", PACKAGE)
    content = stored(ws)[0].content
    assert (content["command"], content["folder"]) == ("pnpm test", "apps/web")


def test_a_command_that_was_seen_to_pass_stays_verified(ws):
    seen = {"type": "command", "exitCode": 0, "evidence": "observed"}
    save(ws, Draft({**seen, "command": "make lint", "summary": "Needs the venv"}))
    imported(ws, "Makefile", MAKEFILE)
    save(ws, Draft({**seen, "command": "make test"}))
    imported(ws, "Makefile", MAKEFILE.replace("the unit", "all"))
    passing = call(ws, "get_verified_commands").data["results"]
    verified = {each["command"]: each["summary"] for each in passing}
    assert verified == {"make lint": "Needs the venv", "make test": "Run all tests"}


def test_a_script_name_cannot_add_a_second_command(ws):
    imported(ws, "package.json", '{"scripts": {"a; touch b": "true"}}')
    assert stored(ws)[0].content["command"] == "npm run 'a; touch b'"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("package.json", '{\n"scripts": {,}}', "line 2 is not valid JSON"),
        ("package.json", "[]", "not a package.json"),
        ("tox.ini", "envlist = a", "line 1 is not valid"),
        ("tox.toml", "env = 3", "not tables"),
    ],
)
def test_a_broken_build_file_is_refused_with_the_cause(ws, name, text, cause):
    with pytest.raises(PmError, match=cause):
        imported(ws, name, text)


def test_the_roots_everyday_commands_are_listed_first_and_the_rest_is_counted(ws):
    scripts = json.dumps({"scripts": {"ci": "x", "test:e2e": "x", "test": "x"}})
    for folder in ("", "web/", "wip/scratch/"):
        imported(ws, f"{folder}package.json", scripts)
    reply = call(ws, "get_verified_commands", limit=4)
    listed = [(each["command"], each.get("folder") or "") for each in reply.data["unverified"]]
    assert listed == [
        ("npm test", ""),
        ("npm run test:e2e", ""),
        ("npm run ci", ""),
        ("npm test", "web"),
    ]
    assert "5 more not shown" in reply.text
    assert "not shown" not in call(ws, "get_verified_commands").text
