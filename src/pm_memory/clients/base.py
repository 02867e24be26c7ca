"""The clients that pm knows, and what it needs to know about each.

To add one, write its module in `adapters/` and name it in `NAMES`. The defaults here are the format
that Claude Code made common. A hook imports this module and one adapter.
"""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pm_memory.base.project import Project
from pm_memory.clients.block import shared_instructions
from pm_memory.clients.config_text import BOM, Edit, Syntax, Unusable, peek
from pm_memory.clients.events import Answer, Event, Message, Moment, StartCause, ToolCall
from pm_memory.clients.payloads import (
    Payload,
    file_edit,
    file_read,
    first_text,
    own_words,
    parse_row,
    text,
)
from pm_memory.errors import invalid
from pm_memory.redact.safe_text import safe_repr

NAMES = (
    "claude-code",
    "claude-desktop",
    "cursor",
    "codex",
    "opencode",
    "gemini",
    "vscode",
    "copilot",
    "hermes",
    "openclaw",
)
SERVER = "pm"
HOOK_TIMEOUT = 10  # seconds; a hook that saves has to load the secret detectors

Scope = Literal["project", "user"]
# Under each event, `grouped` lists groups of hooks that share a matcher, and `flat` lists hooks.
# With `plugin`, the client loads code of ours that runs the hooks.
HookLayout = Literal["grouped", "flat", "plugin"]

_MAX_ID = 100
START_CAUSES: dict[str, StartCause] = {"resume": "resume", "clear": "clear", "compact": "compact"}


class Hook(NamedTuple):
    moment: Moment
    tools: tuple[str, ...] = ()  # those that it is registered for; none for other events
    takes_context: bool = True  # whether the agent reads what pm answers
    own_tools: str = ""  # a regular expression for pm's own tools, if it is for those too
    posix_shell: str = ""  # a tool whose commands reach pm only if a rule may check them
    is_served: bool = False  # the running server answers it, so no process starts


class Setup(NamedTuple):
    """One installation, as an adapter sees it."""

    root: Path
    scope: Scope
    choices: dict[str, Any]  # kept in the receipt until uninstall
    force: bool = False


class Transcript(NamedTuple):
    client: str
    path: Path
    folder: str = ""  # where the conversation took place, if the file does not say


class TranscriptReader:
    """Reads the rows of one transcript, in order. It is always given the first row."""

    header: Any = None  # what the first row says of the conversation

    def may_hold_words(self, line: bytes) -> bool:
        """A quick test that saves parsing the output of tools, which is most of a transcript."""
        return True

    def messages(self, row: Payload) -> Iterator[Message]:
        raise NotImplementedError


class Client:
    name: str
    title: str
    known_as: tuple[str, ...] = ()  # words of the name that it gives a server, besides `name`
    program: str = ""  # its command, by which `pm init` notices it
    own_files: tuple[str, ...] = ()  # in a project, by which `pm init` notices it too
    next_step = "Restart it to load the server and the hooks."

    # The server
    project_file: str | None = None  # None: it has no settings inside a project
    user_file = ""  # in its `user_folder`
    syntax: Syntax = "json"
    servers_key = "mcpServers"
    server_fields: Mapping[str, Any] = {}  # of pm's entry, besides the command
    prefers_server_of = ""  # another client, whose entry in a project outranks its own
    has_server = True  # false where pm's plugin is the only way in

    # The hooks
    hooks: Mapping[str, Hook] = {}  # by the client's own name for the event
    hooks_file: str | None = None  # in a project
    user_hooks_file = ""  # in its `user_folder`
    hooks_are_personal = False  # true where that file stays out of git
    hook_layout: HookLayout = "grouped"
    plugin_files: Mapping[str, str] = {}  # each file's name, and its template
    also_runs_hooks_of: tuple[str, ...] = ()  # other clients whose hook files it loads
    launch_variable = ""  # tells a hook the folder that the client was started in
    can_ask = True  # whether a hook can have the person confirm an edit
    shows_notices = True  # whether a hook can show the person a line
    may_answer_others = False
    starts_late = False  # true where the pack may have to wait for a later event

    # Its payloads
    session_fields: tuple[str, ...] = ("session_id",)
    read_tools: tuple[str, ...] = ("Read",)
    edit_tools: tuple[str, ...] = ()
    shell_tools: tuple[str, ...] = ()
    delegating_tools: tuple[str, ...] = ()
    folder_argument = ""  # by which its shell tool is told where to run

    # Instructions
    loads_files = ""  # a pattern for the end of the paths that it loads by itself, in lower case
    reads_first_of: tuple[str, ...] = ()  # where it loads only the first of these that exists

    transcript_reader: type[TranscriptReader] | None = None

    @property
    def hooks_syntax(self) -> Syntax:
        return "jsonc" if self.syntax == "jsonc" else "json"

    def user_folder(self) -> Path:
        raise NotImplementedError

    def user_config(self) -> Path:
        return self.user_folder() / self.user_file

    def user_hooks(self) -> Path:
        return self.user_folder() / self.user_hooks_file

    def project_config(self, root: Path) -> Path:
        assert self.project_file
        return root / self.project_file

    def project_variable(self, scope: Scope) -> str | None:
        """Its own name for the open folder, where it does not start servers there."""
        return None

    def server_keys(self, settings: dict[str, Any]) -> tuple[str, ...]:
        return (self.servers_key, SERVER)

    def server_entry(self, command: list[str], env: dict[str, str]) -> dict[str, Any]:
        entry = {"command": command[0], "args": command[1:], **self.server_fields}
        if env:
            entry["env"] = env
        return entry

    def instructions(self, root: Path) -> Path:
        """The file that gets pm's block."""
        return shared_instructions(root)

    def falls_back_on(self, root: Path, path: str) -> bool:
        """Whether it loads this file for want of those that it prefers."""
        existing = (name for name in self.reads_first_of if (root / name).is_file())
        return bool(self.loads_files) and path == next(existing, None)

    def other_edits(self, setup: Setup) -> list[Edit]:
        """What it needs in its settings besides the server and the hooks."""
        return []

    def steps_left(self, project: Project, scope: Scope) -> list[str]:
        """The approvals that it still needs, which only the person may give."""
        return []

    def project_hooks(self, project: Project, launch_folder: Path) -> list[Path]:
        """The project's files from which it takes hooks when started in `launch_folder`."""
        return [project.root / self.hooks_file] if self.hooks_file else []

    def loads_hooks_of(self, other: str) -> bool:
        return other in self.also_runs_hooks_of

    def hook_entry(self, line: str) -> dict[str, Any]:
        return {"type": "command", "command": line, "timeout": HOOK_TIMEOUT}

    def event_named(self, name: str) -> str | None:
        """Its own spelling of an event's name, if pm listens to that event."""
        wanted = name.replace("-", "").lower()
        return next((own for own in self.hooks if own.lower() == wanted), None)

    def read_event(self, name: str, payload: Payload) -> Event:
        hook = self.hooks[name]
        agent = text(payload, "agent_id")
        transcript = text(payload, "transcript_path")
        cwd, folder = text(payload, "cwd"), text(payload, "tool_input", self.folder_argument)
        return Event(
            moment=hook.moment,
            client=self.name,
            name=name,
            session=short_id(first_text(payload, *self.session_fields)),
            agent=short_id(agent),
            cwd=os.path.join(cwd, folder) if folder else cwd,
            cause=START_CAUSES.get(text(payload, "source"), "startup"),
            prompt=own_words(text(payload, "prompt")),
            tool=self.read_tool_call(name, payload),
            transcript=transcript,
            prompt_is_kept=self.transcript_reader is not None and os.path.isabs(transcript),
            last_message=text(payload, "last_assistant_message"),
            takes_context=hook.takes_context,
            # A subagent's prompt is another agent's words, and its stop ends no conversation.
            captures=not agent or hook.moment == "after_tool",
        )

    def read_tool_call(self, name: str, payload: Payload) -> ToolCall:
        tool, given = text(payload, "tool_name"), payload.get("tool_input")
        if tool in self.shell_tools:
            output, code = self.read_result(name, payload)
            return ToolCall("shell", command=text(given, "command"), output=output, exit_code=code)
        if tool in self.delegating_tools:
            return ToolCall("delegate", task=text(given, "prompt"))
        if tool in self.edit_tools and not self.has_failed(name, payload):
            return file_edit(given)
        if tool in self.read_tools and not self.has_failed(name, payload):
            return file_read(given)
        return ToolCall("other")

    def read_result(self, name: str, payload: Payload) -> tuple[str, int | None]:
        """What a shell command printed, and its exit code if the payload proves one."""
        return text(payload, "tool_response"), None

    def has_failed(self, name: str, payload: Payload) -> bool:
        """Whether a read or an edit did not happen."""
        return False

    def turn_before(self, event: Event, turns: list[str]) -> str | None:
        """Which of `turns` the event's own follows: "" for none, and None if that is not known."""
        return None

    def completed(self, event: Event) -> Event:
        """The event with whatever is slow to find out. Called only if pm is going to handle it."""
        return event

    def write_answer(self, event: Event, answer: Answer) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        if answer.arguments and answer.decision != "deny":
            fields["updatedInput"] = answer.arguments
        if answer.decision:
            fields["permissionDecision"] = str(answer.decision)
            fields["permissionDecisionReason"] = answer.reason
        elif answer.context:
            fields["additionalContext"] = answer.context
        reply: dict[str, Any] = {}
        if fields:
            reply["hookSpecificOutput"] = {"hookEventName": event.name, **fields}
        if answer.notice:
            reply["systemMessage"] = answer.notice
        return reply

    def transcripts(self, roots: Iterable[Path]) -> list[Transcript]:
        """Its conversations that may have taken place in one of these working trees."""
        return []

    def _held_in(
        self, roots: Iterable[Path], files: Iterable[Path], *keys: str
    ) -> list[Transcript]:
        """The transcripts whose first row names, under `keys`, a folder in one of `roots`."""
        found = []
        for file in files:
            with suppress(OSError), file.open("rb") as rows:
                folder = Path(text(parse_row(rows.readline()), *keys))
                if any(folder.is_relative_to(root) for root in roots):
                    found.append(Transcript(self.name, file))
        return found


class PluginClient(Client):
    """A client that loads a plugin from `templates/clients/`, which passes events to `pm hook`."""

    hook_layout: HookLayout = "plugin"
    can_ask = False

    def write_answer(self, event: Event, answer: Answer) -> dict[str, Any]:
        reply = {"context": answer.context, "notice": answer.notice, "refusal": answer.reason}
        return {key: value for key, value in reply.items() if value}


class Assistant(PluginClient):
    """One that works in no particular folder, and may answer other people than its owner."""

    has_server = False
    shows_notices = False
    may_answer_others = True
    hooks: Mapping[str, Hook] = {"SessionStart": Hook("start"), "Prompt": Hook("prompt")}

    def server_keys(self, settings: dict[str, Any]) -> tuple[str, ...]:
        return (SERVER,)


def read_settings(path: Path, within: Path | None, syntax: Syntax) -> dict[str, Any]:
    """Empty if the file is missing or invalid. Planning an edit of it reports the latter."""
    content = peek(path, within)
    with suppress(ValueError, RecursionError):
        plain = json.loads(content.removeprefix(BOM) or "{}")
        return plain if isinstance(plain, dict) else {}
    from pm_memory.clients import settings_files  # a hook seldom needs pm's own parsers

    try:
        return settings_files.loads(content, syntax)
    except Unusable:
        return {}


def short_id(given: str) -> str:
    return given[:_MAX_ID]


def folder_from(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def application_data() -> Path:
    """Where desktop applications keep their settings."""
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support"
    if sys.platform == "win32":
        return folder_from("APPDATA", "~/AppData/Roaming")
    return folder_from("XDG_CONFIG_HOME", "~/.config")


def client_named(name: str) -> Client:
    """Imports that client's adapter and no other, which keeps hooks quick to start."""
    if name.lower() not in NAMES:
        raise invalid(f"{safe_repr(name)} is not a target. Choose one of: {', '.join(NAMES)}.")
    module = import_module("pm_memory.clients.adapters." + name.lower().replace("-", "_"))
    client: Client = module.CLIENT
    return client


def client_calling_itself(given: str) -> Client | None:
    """By the name that it gives on connecting. Cursor's has "vscode" in it too, so order counts."""
    if not given:
        return None
    if given in NAMES:
        return client_named(given)
    spelled = "-".join(given.lower().split())
    for client in all_clients():
        if any(word in spelled for word in (client.name, *client.known_as)):
            return client
    return None


def all_clients() -> list[Client]:
    return [client_named(name) for name in NAMES]
