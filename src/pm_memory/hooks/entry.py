"""`pm hook`: read a client's payload, write the reply if there is one, and exit 0.

Most shell commands only look around. They are answered here, before the rest of pm is imported.
"""

import json
import os
import re
import sys

_MAX_PAYLOAD = 64 * 1024 * 1024  # bytes. A longer one is cut, and so ignored as malformed.
_BEFORE_A_TOOL = frozenset(("pre-tool-use", "before-tool"))
_LOOKING = frozenset("cd date du echo ls pwd tree wc which whoami".split())
_GIT_LOOKING = frozenset("blame describe diff log ls-files rev-parse shortlog show status".split())


def main(argv: list[str]) -> None:
    try:
        if _is_disabled() or sys.stdin.isatty():
            return
        payload = json.loads(sys.stdin.buffer.read(_MAX_PAYLOAD).decode("utf-8-sig", "replace"))
        is_before = not _BEFORE_A_TOOL.isdisjoint(argv)  # a rule may forbid any command
        if not is_before and only_looked_around(payload):
            return
        from pm_memory.clients import hook_command
        from pm_memory.hooks.run import respond

        reply = respond(hook_command.parse(argv), payload)
        if reply:
            sys.stdout.buffer.write(json.dumps(reply, ensure_ascii=False).encode(errors="replace"))
            sys.stdout.buffer.flush()
    except (Exception, KeyboardInterrupt) as error:  # a malformed payload, or a closed pipe
        from pm_memory.errors import trace_if_debugging

        trace_if_debugging(error)


def respond_in_server(arguments: dict[str, object], read_only: bool) -> str:
    """The same for a hook that the client sends to the running server."""
    from pm_memory.clients import hook_command
    from pm_memory.errors import trace_if_debugging
    from pm_memory.hooks.run import respond

    try:
        command, payload = hook_command.from_served(arguments)
        command = command._replace(read_only=command.read_only or read_only)
        reply = {} if _is_disabled() else respond(command, payload)
    except Exception as error:  # a malformed payload
        trace_if_debugging(error)
        reply = {}
    return json.dumps(reply, ensure_ascii=False)


def _is_disabled() -> bool:
    return os.environ.get("PM_DISABLE", "") not in ("", "0")


def only_looked_around(payload: object) -> bool:
    """Whether this is a shell command, such as `git status`, that reads and changes no file.

    The clients that run `pm hook` directly all name a command so. Any doubt means no.
    """
    if not isinstance(payload, dict) or "error" in payload:
        return False
    given = payload.get("tool_input")
    line = given.get("command") if isinstance(given, dict) else None
    if not isinstance(line, str) or re.search(r"[<>`(\n]|--output", line.replace("2>&1", "")):
        return False
    commands = re.split(r"[;&|]+", line.replace("2>&1", ""))
    return all(_only_looks(command.split()) for command in commands)


def _only_looks(words: list[str]) -> bool:
    if not words:
        return False
    program, *arguments = words
    if program == "git":
        return bool(arguments) and arguments[0] in _GIT_LOOKING
    if program in ("head", "tail"):  # at the end of a pipe, where they are given no file
        return all(argument[0] == "-" or argument.isdigit() for argument in arguments)
    return program in _LOOKING
