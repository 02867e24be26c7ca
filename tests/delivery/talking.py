"""One conversation's hooks, answered in this process."""

import json
from contextlib import closing

from pm_memory.hooks.run import respond
from pm_memory.memories.draft import Draft, prepare
from pm_memory.memories.save import apply
from pm_memory.server.service import Service
from pm_memory.store.writer import Cleaner, writing
from tests.support import ROOT

SHOP = ROOT / "benchmarks/data/shop"
_FIELDS = ("type", "title", "summary", "reasoning", "command")


def fill(ws, contents, **source):
    """Save many memories in one transaction. Returns their ids."""
    clean = Cleaner(bulk=True)
    drafts = [
        prepare(ws, Draft(content, source=source and {**source, "line": line}), clean)
        for line, content in enumerate(contents, 1)
    ]
    with writing(ws, ws.store, clean) as writer:
        return [apply(ws, writer, draft).record.id for draft in drafts]


def fill_with_shop(ws):
    rows = map(json.loads, (SHOP / "memories.jsonl").read_text().splitlines())
    fill(ws, [{field: row.get(field) for field in _FIELDS} for row in rows])


class Talk:
    """Each call returns what the agent would read."""

    expects_faults = False

    def __init__(self, repo, session="one", **fields):
        self.repo, self.fields = repo, {"session_id": session, "cwd": str(repo), **fields}

    def send(self, event, **payload):
        self.reply = respond(event, {**self.fields, **payload})
        assert self.expects_faults or not (self.repo / ".git/pm/hook-fault.txt").exists()
        given = self.reply.get("hookSpecificOutput", {})
        return given.get("additionalContext", "") + given.get("permissionDecisionReason", "")

    def start(self, source="startup"):
        return self.send("session-start", source=source)

    def prompt(self, text):
        return self.send("user-prompt-submit", prompt=text)

    def read(self, path):
        given = {"file_path": str(self.repo / path)}
        return self.send("post-tool-use", tool_name="Read", tool_input=given)

    def edit(self, path, new="b", old="a"):
        given = {"file_path": str(self.repo / path), "old_string": old, "new_string": new}
        events = ("pre-tool-use", "post-tool-use")
        return "".join(self.send(event, tool_name="Edit", tool_input=given) for event in events)

    def run(self, command, output=""):
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        return self.send("post-tool-use", **call, tool_response={"stdout": output})

    def fail(self, command, output):
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        return self.send("post-tool-use-failure", **call, error=f"Exit code 1\n{output}")

    def call(self, tool, **arguments):
        """As this conversation's server answers."""
        with closing(Service(self.repo)) as service:
            service.session, service.has_greeted = self.fields["session_id"], True
            return service.call(tool, arguments, "claude-code")[1]

    def delegate(self, task, agent):
        self.send("pre-tool-use", tool_name="Agent", tool_input={"prompt": task})
        return self.send("subagent-start", agent_id=agent)
