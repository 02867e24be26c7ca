"""What pm needs to know about a client. The defaults are the format that Claude Code made common.

A hook imports this module and one adapter. So that it starts quickly, the methods that only the
installer calls import their parsers themselves.
"""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pm_memory.base.project import Project
from pm_memory.clients.config_text import Edit, Syntax, Unusable, peek
from pm_memory.clients.events import Answer, Event, Message, Moment, StartCause, ToolCall
from pm_memory.clients.payloads import Payload, own_words, parse_row, text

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

    def __init__(self, path: Path) -> None:
        self.path = path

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
    syntax: Syntax = "json"
    servers_key = "mcpServers"
    prefers_server_of = ""  # another client, whose entry in a project outranks its own
    has_server = True  # false where pm's plugin is the only way in

    # The hooks
    hooks: Mapping[str, Hook] = {}  # by the client's own name for the event
    hooks_file: str | None = None  # in a project
    hooks_are_personal = False  # true where that file stays out of git
    hook_layout: HookLayout = "grouped"
    plugin_files: Mapping[str, str] = {}  # each file's name, and its template
    also_runs_hooks_of: tuple[str, ...] = ()  # other clients whose hook files it loads
    launch_variable = ""  # tells a hook the folder that the client was started in
    can_ask = True  # whether a hook can have the person confirm an edit
    shows_notices = True  # whether a hook can show the person a line
    may_answer_others = False
    starts_late = False  # true where the pack may have to wait for a later event

    # Instructions
    loads_files = ""  # a pattern for the end of the paths that it loads by itself, in lower case
    reads_first_of: tuple[str, ...] = ()  # where it loads only the first of these that exists

    transcript_reader: type[TranscriptReader] | None = None

    def user_folder(self) -> Path:
        raise NotImplementedError

    def user_config(self) -> Path:
        raise NotImplementedError

    def project_config(self, root: Path) -> Path:
        assert self.project_file
        return root / self.project_file

    def project_variable(self, scope: Scope) -> str | None:
        """Its own name for the open folder, where it does not start servers there."""
        return None

    def server_keys(self, settings: dict[str, Any]) -> tuple[str, ...]:
        return (self.servers_key, SERVER)

    def server_entry(self, command: list[str], env: dict[str, str]) -> dict[str, Any]:
        entry: dict[str, Any] = {"command": command[0], "args": command[1:]}
        if env:
            entry["env"] = env
        return entry

    def instructions(self, root: Path) -> Path:
        """The file that gets pm's block."""
        from pm_memory.clients.block import shared_instructions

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

    def user_hooks(self) -> Path:
        raise NotImplementedError

    def loaded_hook_files(self, scope: Scope, project: Project, launch_folder: Path) -> list[Path]:
        """The files of that scope from which it takes hooks when started in `launch_folder`."""
        if scope == "user":
            return [self.user_hooks()]
        if not self.hooks_file:
            return []
        return [project.root / self.hooks_file]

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
        return Event(
            moment=hook.moment,
            client=self.name,
            name=name,
            session=short_id(text(payload, "session_id")),
            agent=short_id(agent),
            cwd=text(payload, "cwd"),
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
        return ToolCall("other")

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


def read_settings(path: Path, within: Path | None, syntax: Syntax) -> dict[str, Any]:
    """Empty if the file is missing or invalid. Planning an edit of it reports the latter."""
    from pm_memory.clients import settings_files

    try:
        return settings_files.loads(peek(path, within), syntax)
    except Unusable:
        return {}


def short_id(given: str) -> str:
    return given[:_MAX_ID]


def in_folder(event: Event, folder: str) -> Event:
    """For a shell tool that is told which folder to run in."""
    if not folder:
        return event
    return event._replace(cwd=os.path.join(event.cwd, folder))


def folder_from(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def application_data() -> Path:
    """Where desktop applications keep their settings."""
    folders = {
        "darwin": Path.home() / "Library/Application Support",
        "win32": folder_from("APPDATA", "~/AppData/Roaming"),
    }
    return folders.get(sys.platform) or folder_from("XDG_CONFIG_HOME", "~/.config")
