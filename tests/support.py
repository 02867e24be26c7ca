"""Helpers that many tests share."""

import atexit
import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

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


@cache
def _template():
    """A repository with one commit, made once: copying it is quicker than running git."""
    folder = Path(tempfile.mkdtemp(prefix="pm-template-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    git(folder, "init", "-q", "--initial-branch=main")
    for sample in folder.glob(".git/hooks/*.sample"):
        sample.unlink()
    write(folder, {"app.py": "print('hello')\n"})
    git(folder, "add", "-A")
    author = ("-c", "user.name=tester", "-c", "user.email=tester@example.test")
    git(folder, *author, "commit", "-q", "-m", "Start")
    return folder


def make_repo(path, *, memory=True):
    shutil.copytree(_template(), path)
    if memory:
        (path / ".memory").mkdir()
    return path.resolve()


def pm(*args, cwd=None, stdin="", status=0, env=None, process=False):
    """Run a command as a user does. `status=None` accepts any exit status.

    It runs in this process, unless `process` asks for the installed program.
    """
    run = _run_program if process else _run_here
    done = run([PM, *map(str, args)], cwd or os.getcwd(), stdin, env or {})
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def _run_program(argv, cwd, stdin, env):
    options = {"capture_output": True, "encoding": "utf-8", "env": {**os.environ, **env}}
    return subprocess.run(argv, cwd=cwd, input=stdin, **options)


def _run_here(argv, cwd, stdin, env):
    from pm_memory.cli.app import main as run_command
    from pm_memory.hooks.entry import main as run_hook

    given = io.TextIOWrapper(io.BytesIO(stdin.encode()), encoding="utf-8")
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    status = 0
    with (
        chdir(cwd),
        mock.patch.dict(os.environ, {name: str(value) for name, value in env.items()}),
        mock.patch.multiple(sys, argv=argv, stdin=given, stdout=out, stderr=err),
    ):
        try:
            if argv[1:2] == ["hook"] and "--help" not in argv:
                run_hook(argv[2:])
            else:
                run_command()
        except SystemExit as ending:
            status = ending.code or 0
    printed = (stream.buffer.getvalue().decode() for stream in (out, err))
    return subprocess.CompletedProcess(argv, status, *printed)


def respond(event, payload):
    """The reply of `pm hook EVENT` to Claude Code's payload, or {} if there is none."""
    return json.loads(pm("hook", event, stdin=json.dumps(payload)).stdout or "{}")


def hook(event, *options, cwd=None, session="one", **payload):
    """The same from the payload's own fields. A fault, which a hook hides, fails the test."""
    cwd = cwd or os.getcwd()
    payload = {"session_id": session, "cwd": str(cwd), **payload}
    reply = pm("hook", event, *options, cwd=cwd, stdin=json.dumps(payload), env={"PM_DEBUG": 1})
    assert not reply.stderr
    return json.loads(reply.stdout or "{}")


def told(reply):
    """What the agent reads of a hook's reply."""
    given = reply.get("hookSpecificOutput", {})
    return given.get("additionalContext", "") + given.get("permissionDecisionReason", "")


def pm_json(*args, **options):
    return json.loads(pm(*args, "--json", **options).stdout)


def files_holding(text, *folders):
    """The files under `folders` that hold `text` in any byte, in any letter case."""
    needle = text.lower().encode()
    paths = (path for folder in folders for path in Path(folder).rglob("*") if path.is_file())
    return [path for path in paths if needle in path.read_bytes().lower()]


def call(ws, tool, **arguments):
    """Call a tool in this process. Returns its Reply."""
    from pm_memory import operations

    return operations.call(ws, operations.find(tool), arguments)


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


def run_in(ws, *args):
    """A command's JSON, in that workspace's folder. A failure is raised, for `refused`."""
    from pm_memory import PmError

    done = pm(*args, "--json", cwd=ws.cwd, status=None)
    if done.returncode:
        raise PmError(*done.stderr.strip().rpartition("\n")[2].split(": ", 1))
    return json.loads(done.stdout)


def listed(ws, *options):
    """What `pm list` gives, with each field as an attribute."""
    return [SimpleNamespace(**memory) for memory in run_in(ws, "list", *options)["results"]]


def opened(folder, source="cli"):
    """A workspace to give to `call`, as for a caller of that kind in that folder."""
    from pm_memory.store.workspace import Workspace

    return Workspace.open(folder, source=source)
