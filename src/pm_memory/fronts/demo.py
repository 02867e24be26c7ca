"""`pm demo`: two conversations with the real server, in a repository that is thrown away."""

import json
import os
import secrets
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters
from mcp.types import TextContent

from pm_memory.base import git
from pm_memory.base.memory import Json
from pm_memory.base.project import find_project
from pm_memory.install import operations
from pm_memory.install.planning import Options

Call = tuple[str, Json]


def steps() -> Iterator[tuple[str, str]]:
    """What to show, each piece after its kind: heading, call or reply."""
    with tempfile.TemporaryDirectory(prefix="pm-demo-") as scratch:
        repo = Path(scratch).resolve() / "shop"
        repo.mkdir()
        (repo / "jobs.py").write_text("def send_receipt(order_id):\n    ...\n", "utf-8")
        git.ask(repo, "init", "-q")
        operations.init(find_project(repo), Options(), dry_run=False)
        yield (
            "heading",
            "1. In one conversation, the agent saves a decision, and a secret by mistake.",
        )
        yield from _conversation(repo, _saves())
        yield "heading", "2. In the next, it starts cold and asks in its own words."
        question = {"query": "why don't we run background tasks on Celery?", "limit": 1}
        yield from _conversation(repo, [("search_memory", question)])
        yield "heading", "3. The code moves on, and the memory says so."
        (repo / "jobs.py").write_text("def email_customer(order_id):\n    ...\n", "utf-8")
        yield from _conversation(repo, [("get_project_context", {"files": ["jobs.py"]})])
        yield "heading", "Run `pm init` in a repository of your own to give it a memory."


def _saves() -> list[Call]:
    decision = {
        "title": "Use Dramatiq for background jobs",
        "summary": "Celery lost send_receipt tasks on every restart. The staging dashboard takes "
        f"the token ghp_{secrets.token_hex(18)}.",
        "appliesToFiles": ["jobs.py"],
    }
    return [("save_decision", decision)]


def _conversation(repo: Path, calls: list[Call]) -> list[tuple[str, str]]:
    async def talk() -> list[tuple[str, str]]:
        # The person's own global memories stay out of it.
        env = {**os.environ, "PM_HOME": str(repo.parent / "home")}
        args = ["-P", "-m", "pm_memory", "serve"]
        server = StdioServerParameters(command=sys.executable, args=args, cwd=repo, env=env)
        shown = []
        async with Client(server) as client:
            for name, arguments in calls:
                reply = (await client.call_tool(name, arguments)).content
                shown.append(("call", f"{name} {json.dumps(arguments)}"))
                shown += [("reply", part.text) for part in reply if isinstance(part, TextContent)]
        return shown

    return anyio.run(talk)
