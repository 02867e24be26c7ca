"""A hook's line, `pm hook [CLIENT] EVENT [OPTIONS]`: writing it, finding it, and who has run it.

The client comes before the event so that a teammate's older pm, which knows only Claude Code,
sees an unknown event and does nothing, instead of misreading the payload. Cursor, Copilot and
VS Code also run the lines that were written for other clients.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pm_memory.base.project import COMMAND_WORDS, FOLDER, find_project
from pm_memory.clients.base import Client, client_named, read_settings
from pm_memory.clients.payloads import Payload, field, items, text

# Where a hook is registered. A client that runs several handles each event in the first only.
Source = Literal["project", "user", "plugin"]
SOURCES: tuple[Source, ...] = ("project", "user", "plugin")

DEFAULT_CLIENT = "claude-code"
SERVED_TOOL = "hook"
_TEXT_FIELDS = (
    "session_id agent_id agent_type prompt_id cwd transcript_path tool_name error".split()
)
_JSON_FIELDS = ("tool_input", "tool_response", "is_interrupt")
_COPILOT_FIELDS = ("tool_result", "initial_prompt", "stop_reason", "parent_agent_id")
_VSCODE_FIELDS = ("tool_use_id", "tool_response", "transcript_path")
# Some clients refuse a tool when its hook fails, as it does when `pm` is missing or is another
# program. This ending means the same to sh and to every version of PowerShell.
_ALWAYS_SUCCEED = "; exit 0"
# Python takes ten times as long to start as these. grep exits with 2 if the list is missing.
_IF_CHECKED = (
    f'p=$(cat); printf %s "$p" | grep -qsiFf "$CLAUDE_PROJECT_DIR/{FOLDER}/{COMMAND_WORDS}"; '
    '[ $? = 1 ] || printf %s "$p" | '
)
_PROGRAM = r"""(?:.*[/\\]|["'])?pm(?:\.exe)?["']?|.+ -P -m pm_memory"""
_LINE = rf"\(?(?:{_PROGRAM}) hook (?P<args>[a-z][a-z -]*?)(?:{_ALWAYS_SUCCEED}\)?)?"


class HookCommand(NamedTuple):
    event: str = ""  # in kebab case. Empty in a plugin's settings, since the plugin appends it.
    client: str = DEFAULT_CLIENT
    source: Source = "project"
    read_only: bool = False
    project: str | None = None  # for a client that works in no particular folder
    share_all: bool = False  # private and global memories too, for one that may answer others

    @property
    def args(self) -> list[str]:
        args = ["hook"]
        if self.client != DEFAULT_CLIENT:
            args.append(self.client)
        if self.event:
            args.append(self.event)
        if self.source != "project":
            args.append(f"--{self.source}")
        if self.read_only:
            args.append("--read-only")
        if self.share_all:
            args += ["--share", "all"]
        if self.project:
            args += ["--project", self.project]
        return args

    def line(self, program: str = "pm") -> str:
        """For a shell. `program` is already quoted.

        On macOS and Linux, Cursor's CLI appends the payload to the line as a here-document, which
        must reach pm and not `exit`. It runs Claude Code's hooks as well as its own.
        """
        call = " ".join([program, *self.args])
        if self.client == "cursor":
            return call  # it carries on when a hook's program is missing
        is_personal = self.client == DEFAULT_CLIENT and self.source != "plugin"
        if is_personal and os.name != "nt":  # PowerShell would reject the brackets
            return f"({call}{_ALWAYS_SUCCEED})"
        return call + _ALWAYS_SUCCEED


class Listed(NamedTuple):
    """One of pm's hooks in a client's settings."""

    command: HookCommand
    event: str
    matcher: str | None
    line: str
    is_served: bool
    keys: tuple[str | int, ...]  # lead to the hook
    keys_to_remove: tuple[str | int, ...]  # lead to its group, if it is alone in one


def listed_in(settings: object) -> Iterator[Listed]:
    events = field(settings, "hooks")
    for event in events if isinstance(events, dict) else ():
        for position, listing in enumerate(items(events, event)):
            outer, group = ("hooks", event, position), items(listing, "hooks")
            for index, hook in enumerate(group or [listing]):
                command = recognise(field(hook, "command"))
                if command:
                    keys = (*outer, "hooks", index) if group else outer
                    matcher = field(listing, "matcher") or None
                    removed = keys if group[1:] else outer
                    line, is_served = hook["command"], hook.get("type") == "mcp_tool"
                    yield Listed(command, event, matcher, line, is_served, keys, removed)


def served(line: str) -> dict[str, Any]:
    """Claude Code's entry for a hook that pm's server answers, through a tool that is not listed.

    The entry keeps its `command`: pm knows its hooks by that.
    """
    arguments = line.rpartition(" hook ")[2].partition(";")[0]
    is_plugin = parse(arguments.split()).source == "plugin"
    given = {name: f"${{{name}}}" for name in (*_TEXT_FIELDS, *_JSON_FIELDS)}
    return {
        "type": "mcp_tool",
        "server": "plugin:pm:pm" if is_plugin else "pm",
        "tool": SERVED_TOOL,
        "input": {"hook_arguments": arguments, **given},
    }


def from_served(given: Mapping[str, Any]) -> tuple[HookCommand, dict[str, Any]]:
    """The command and payload of such a call, in which every field arrives as text."""
    payload = {name: value for name, value in given.items() if value != ""}
    for name in payload.keys() & _JSON_FIELDS:
        with suppress(ValueError, TypeError, RecursionError):
            payload[name] = json.loads(payload[name])
    return parse(str(given.get("hook_arguments")).split()), payload


def only_if_checked(line: str) -> str:
    """A hook's line that starts pm only for a payload with a word of some rule's check."""
    if line.startswith("("):
        return f"({_IF_CHECKED}{line[1:]}"
    is_for_sh = line.startswith("sh ")  # PowerShell may run the others
    return _IF_CHECKED + line if is_for_sh else line


def parse(args: list[str]) -> HookCommand:
    """What follows `pm hook`. An unknown option is skipped: a newer pm may have written it."""
    if args[-2:] == ["exit", "0"]:  # Windows' cmd passes the line's ending on as arguments
        args = [arg.removesuffix(";") for arg in args[:-2]]
    command, names = HookCommand(), []
    remaining = iter(args)
    for arg in remaining:
        if arg in ("--user", "--plugin"):
            command = command._replace(source="user" if arg == "--user" else "plugin")
        elif arg == "--read-only":
            command = command._replace(read_only=True)
        elif arg == "--share":
            command = command._replace(share_all=next(remaining, "") == "all")
        elif arg == "--project":
            command = command._replace(project=next(remaining, None))
        elif arg and not arg.startswith("-"):
            names.append(arg)
    if len(names) > 1:
        return command._replace(client=names[0], event=names[1])
    return command._replace(event="".join(names))


def recognise(line: object) -> HookCommand | None:
    """The hook that a line of a client's settings runs, if any release of pm could have written it.

    It may have a path before `pm`.
    """
    if not isinstance(line, str):
        return None
    found = re.fullmatch(_LINE, line.replace(_IF_CHECKED, ""))
    return parse(found["args"].split()) if found else None


def program_of(line: str) -> str:
    """How a line that `recognise` accepts names pm."""
    return line.replace(_IF_CHECKED, "").removeprefix("(").rpartition(" hook ")[0]


def kebab(event_name: str) -> str:
    """`PreToolUse` and `preToolUse` as `pre-tool-use`."""
    return re.sub(r"(?<=.)([A-Z])", r"-\1", event_name).lower()


def caller(registered_for: str, payload: Payload) -> str:
    """The client that sent this payload to a hook that was installed for `registered_for`.

    The payload decides where it can: a client started from another's shell inherits its variables.
    """
    if registered_for == "claude-code":
        if "cursor_version" in payload or "workspace_roots" in payload:
            return "cursor"
        if _is_claude_codes(payload):
            return "claude-code"
        return _copilot_or_vscode(payload, otherwise="copilot")
    if registered_for in ("copilot", "vscode"):
        return _copilot_or_vscode(payload, otherwise=registered_for)
    return registered_for


def _is_claude_codes(payload: Payload) -> bool:
    """Copilot and VS Code add a timestamp. If Claude Code ever does, its transcript still tells."""
    if "tool_result" in payload:
        return False
    transcripts_folder = Path(text(payload, "transcript_path")).parent.parent
    return "timestamp" not in payload or transcripts_folder.name == "projects"


def _copilot_or_vscode(payload: Payload, otherwise: str) -> str:
    has_copilots_transcript = text(payload, "transcript_path").endswith("events.jsonl")
    if has_copilots_transcript or any(name in payload for name in _COPILOT_FIELDS):
        return "copilot"
    if any(name in payload for name in _VSCODE_FIELDS):
        return "vscode"
    if os.environ.get("COPILOT_CLI") or os.environ.get("COPILOT_PROJECT_DIR"):
        return "copilot"
    return otherwise


def another_hook_answers(client: Client, command: HookCommand, launch_folder: str) -> bool:
    """Whether `client` runs another of pm's hooks for this event, and that one comes first.

    Its own hooks come before those of other clients, and a project's before a person's.
    """
    for name in (client.name, *client.also_runs_hooks_of):
        for source in SOURCES:
            if (name, source) == (command.client, command.source):
                return False
            if source == "plugin" or not os.path.isdir(launch_folder):
                continue
            # The agent may have moved to another repository; the client's settings have not.
            owner = client_named(name)
            if source == "user":
                files = [owner.user_hooks()]
            else:
                files = owner.project_hooks(find_project(launch_folder), Path(launch_folder))
            if any(_has_hook(client, owner, file, command.event) for file in files):
                return True
    return False


def _has_hook(client: Client, owner: Client, file: Path, event: str) -> bool:
    if owner.hook_layout == "plugin":
        return file.is_file()
    wanted = client.event_named(event)
    return any(client.event_named(hook.event) == wanted for hook in hooks_in(owner, file))


def hooks_in(owner: Client, file: Path) -> Iterator[HookCommand]:
    """pm's hooks in one of a client's settings files."""
    return (hook.command for hook in listed_in(read_settings(file, None, owner.hooks_syntax)))
