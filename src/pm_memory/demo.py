"""`pm demo`: two conversations with the real server, in a repository that is thrown away."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import anyio
from mcp import Client, StdioServerParameters
from mcp.types import TextContent

from pm_memory import git
from pm_memory.base import config
from pm_memory.base.config import SETTINGS
from pm_memory.base.project import find_project
from pm_memory.errors import PmError
from pm_memory.install import operations
from pm_memory.install.planning import Options
from pm_memory.model import Json
from pm_memory.ranking import loader

Call = tuple[str, Json]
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
        operations.init(find_project(repo), Options(), dry_run=False)
        yield Step(
            "heading",
            "1. In one conversation, the agent saves a decision, and a secret by mistake.",
        )
        yield from _conversation(repo, env, _saves())
        yield Step("heading", "2. In the next, it starts cold and asks in its own words.")
        question: Json = {"query": "why don't we run background tasks on Celery?", "limit": 1}
        if not has_model:
            question["fast"] = True
        yield from _conversation(repo, env, [("search_memory", question)])
        yield Step("heading", "3. The code moves on, and the memory says so.")
        (repo / "jobs.py").write_text("def email_customer(order_id):\n    ...\n", "utf-8")
        yield from _conversation(repo, env, [("get_project_context", {"files": ["jobs.py"]})])
        yield Step("heading", "4. A rule with a check stops the agent before it acts.")
        yield from _conversation(repo, env, [("save_constraint", _RULE)])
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


def _saves() -> list[Call]:
    decision = {
        "title": "Use Dramatiq for background jobs",
        "summary": "Celery lost send_receipt tasks on every restart. The staging dashboard takes "
        f"the token ghp_{secrets.token_hex(18)}.",
        "appliesToFiles": ["jobs.py"],
    }
    return [("save_decision", decision)]


def _attempt(repo: Path, env: dict[str, str], command: str) -> list[Step]:
    """Ask the hook, as Claude Code does before it runs a command."""
    payload = {"cwd": str(repo), "tool_name": "Bash", "tool_input": {"command": command}}
    hook = [sys.executable, "-P", "-m", "pm_memory", "hook", "pre-tool-use"]
    done = subprocess.run(hook, input=json.dumps(payload).encode(), env=env, capture_output=True)
    answer = json.loads(done.stdout or "{}").get("hookSpecificOutput", {})
    reason = answer.get("permissionDecisionReason", "It ran, because hooks are turned off.")
    return [Step("call", f"Bash {command}"), Step("reply", reason)]


def _conversation(repo: Path, env: dict[str, str], calls: list[Call]) -> list[Step]:
    async def talk() -> list[Step]:
        args = ["-P", "-m", "pm_memory", "serve"]
        server = StdioServerParameters(command=sys.executable, args=args, cwd=repo, env=env)
        shown = []
        async with Client(server) as client:
            for name, arguments in calls:
                reply = await client.call_tool(name, arguments)
                shown.append(Step("call", f"{name} {json.dumps(arguments)}"))
                for part in reply.content:
                    if isinstance(part, TextContent):
                        shown.append(Step("reply", part.text))
        return shown

    return anyio.run(talk)
