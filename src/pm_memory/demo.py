"""`pm demo`: conversations with the real server, in a repository that is thrown away."""

import json
import os
import secrets
import subprocess
import tempfile
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import anyio
from mcp import Client, StdioServerParameters

from pm_memory import git
from pm_memory.base import config, processes
from pm_memory.base.config import SETTINGS
from pm_memory.base.project import find_project
from pm_memory.errors import PmError
from pm_memory.install import operations
from pm_memory.install.planning import Options
from pm_memory.model import Json
from pm_memory.ranking import loader

_PM = processes.command("pm_memory")
_DECISION = {"title": "Use Dramatiq for background jobs", "appliesToFiles": ["jobs.py"]}
_REASON = "Celery lost send_receipt tasks on every restart. The staging dashboard takes the token"
_RULE = {
    "title": "Use pnpm, never npm install",
    "summary": "npm writes a second lock file.",
    "check": {"forbidCommands": ["npm install"]},
}


class Step(NamedTuple):
    kind: Literal["heading", "note", "call", "reply"]
    text: str


def steps() -> Iterator[Step]:
    """What to show, in order."""
    has_model = yield from _get_model()
    with tempfile.TemporaryDirectory(prefix="pm-demo-") as scratch:
        repo = Path(scratch).resolve() / "shop"
        repo.mkdir()
        # The person's own global memories and settings stay out of it.
        env = {**os.environ, "PM_HOME": str(repo.parent / "home")}
        if not has_model:
            env["PM_EMBEDDINGS"] = "0"
        (repo / "jobs.py").write_text("def send_receipt(order_id):\n    ...\n", "utf-8")
        with suppress(git.GitError):  # the demo works without git
            git.init(repo)
        operations.init(find_project(repo), Options())
        yield Step(
            "heading",
            "1. In one conversation, the agent saves a decision, and a secret by mistake.",
        )
        summary = f"{_REASON} ghp_{secrets.token_hex(18)}."
        yield from _call(repo, env, "save_decision", {**_DECISION, "summary": summary})
        yield Step("heading", "2. In the next, it starts cold and asks in its own words.")
        question: Json = {"query": "why don't we run background tasks on Celery?", "limit": 1}
        if not has_model:
            question["fast"] = True
        yield from _call(repo, env, "search_memory", question)
        yield Step("heading", "3. The code moves on, and the memory says so.")
        (repo / "jobs.py").write_text("def email_customer(order_id):\n    ...\n", "utf-8")
        yield from _call(repo, env, "get_project_context", {"files": ["jobs.py"]})
        yield Step("heading", "4. A rule with a check stops the agent before it acts.")
        yield from _call(repo, env, "save_constraint", _RULE)
        yield from _attempt(repo, env, "cd web && npm install left-pad")
        yield Step("heading", "Run `pm init` in a repository of your own to give it a memory.")


def _get_model() -> Generator[Step, None, bool]:
    """Fetch the default model if it is wanted and not here yet. Returns whether it can be used."""
    if not config.load(find_project()).get("model.enabled"):
        return False
    model = loader.Model(SETTINGS["model.name"].default, SETTINGS["model.file"].default)
    if loader.is_ready(model):
        return True
    yield Step("note", "Fetching the search model (23 MB), once for this machine.")
    try:
        loader.fetch(model, progress=True)
    except PmError:
        yield Step("note", "It cannot be fetched now, perhaps because this machine is offline.")
        yield Step("note", "That is fine: the demo searches by keyword, and `pm init` tries again.")
        return False
    return True


def _attempt(repo: Path, env: dict[str, str], command: str) -> list[Step]:
    """Ask the hook, as Claude Code does before it runs a command."""
    payload = {"cwd": str(repo), "tool_name": "Bash", "tool_input": {"command": command}}
    hook = [*_PM, "hook", "pre-tool-use"]
    done = subprocess.run(hook, input=json.dumps(payload).encode(), env=env, capture_output=True)
    answer = json.loads(done.stdout or "{}").get("hookSpecificOutput", {})
    reason = answer.get("permissionDecisionReason", "It ran, because hooks are turned off.")
    return [Step("call", f"Bash {command}"), Step("reply", reason)]


def _call(repo: Path, env: dict[str, str], tool: str, arguments: Json) -> list[Step]:
    """A conversation of one call, with a server of its own."""

    async def talk() -> str:
        server = StdioServerParameters(command=_PM[0], args=[*_PM[1:], "serve"], cwd=repo, env=env)
        async with Client(server) as client:
            reply = await client.call_tool(tool, arguments)
        return "\n".join(part.text for part in reply.content if part.type == "text")

    return [Step("call", f"{tool} {json.dumps(arguments)}"), Step("reply", anyio.run(talk))]
