"""Helpers that many tests share."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Programs and models that `.ci/run` installs.
TOOLS = Path(os.environ.get("PM_TEST_TOOLS", ROOT / ".tools"))
PM = str(Path(sys.executable).parent / "pm")


def git(folder, *args):
    done = subprocess.run(["git", *map(str, args)], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write(folder, files):
    for name, content in files.items():
        path = Path(folder) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def commit(folder, files=None, message="Change files"):
    write(folder, files or {})
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", message)
    return git(folder, "rev-parse", "HEAD")


def make_repo(path, *, memory=True):
    path.mkdir(parents=True)
    git(path, "init", "-q")
    commit(path, {"app.py": "print('hello')\n"}, "Start")
    if memory:
        (path / ".memory").mkdir()
    return path.resolve()


def pm(*args, cwd=None, stdin="", status=0, env=None):
    """Run the installed command as a user does. `status=None` accepts any exit status."""
    done = subprocess.run(
        [PM, *map(str, args)],
        cwd=cwd,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, **(env or {})},
    )
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def pm_json(*args, **options):
    return json.loads(pm(*args, "--json", **options).stdout)


def files_holding(text, *folders):
    """The files under `folders` that hold `text` in any byte, in any letter case."""
    needle = text.lower().encode()
    paths = (path for folder in folders for path in Path(folder).rglob("*") if path.is_file())
    return [path for path in paths if needle in path.read_bytes().lower()]


def call(ws, tool, **arguments):
    """Call a tool in this process. Returns its Reply."""
    from pm_memory.tools import catalog

    return catalog.call(ws, catalog.find(tool), arguments)


def decide(ws, title, summary="It was agreed.", **arguments):
    """Save a decision and return its id."""
    return call(ws, "save_decision", title=title, summary=summary, **arguments).data["id"]


def titles(ws, query, **arguments):
    results = call(ws, "search_memory", query=query, **arguments).data["results"]
    return [result["title"] for result in results]


def refused(code):
    import pytest

    from pm_memory.errors import PmError

    return pytest.raises(PmError, match=f"^{code}: ")


def all_commands(group=None, prefix=""):
    import typer

    from pm_memory.cli.app import app

    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from all_commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command
