import json

import pytest

from pm_memory.clients.events import Event, ToolCall
from pm_memory.hooks.handlers import handle
from pm_memory.model import Caller
from pm_memory.store.workspace import Workspace
from tests.support import write


class Talk:
    """One conversation, as the events of any client. Calls return what the agent is told."""

    def __init__(self, folder, session, transcript=None):
        self.folder, self.session, self.transcript = folder, session, transcript

    def send(self, moment, **fields):
        client = "claude-code" if self.transcript else "opencode"
        fields = {"cwd": str(self.folder), "transcript": str(self.transcript or ""), **fields}
        with Workspace.open(self.folder, Caller("hook", client, self.session)) as ws:
            return handle(ws, Event(moment, client, moment, self.session, **fields)).context

    def typed(self, text, **more):
        with self.transcript.open("a") as file:
            print(json.dumps({"type": "user", "message": {"content": text}, **more}), file=file)

    def start(self, cause="startup"):
        return self.send("start", cause=cause)

    def prompt(self, text):
        if self.transcript:
            self.typed(text)
        return self.send("prompt", prompt=text)

    def edit(self, *files):
        write(self.folder, dict.fromkeys(files, f"# {self.session}\n"))
        self.send("after_tool", tool=ToolCall("edit", files))

    def run(self, command, exit_code=0, output="", **fields):
        tool = ToolCall("shell", command=command, output=output, exit_code=exit_code)
        self.send("after_tool", tool=tool, **fields)

    def stop(self, said="Done."):
        assert self.send("stop", last_message=said) == ""

    def turn(self, request, *files, said="Done."):
        told = self.prompt(request)
        if files:
            self.edit(*files)
        self.stop(said)
        return told


@pytest.fixture
def new_talk(repo):
    return lambda session, folder=repo, transcript=None: Talk(folder, session, transcript)


@pytest.fixture
def talk(new_talk):
    return new_talk("one")


@pytest.fixture(params=["with a transcript", "without"])
def any_talk(request, new_talk, tmp_path):
    has_one = request.param == "with a transcript"
    return new_talk("one", transcript=tmp_path / "talk.jsonl" if has_one else None)
