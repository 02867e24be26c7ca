"""Whether pm is set up in this clone, and still wanted. Hooks and the server ask as they start."""

import os
from contextlib import suppress
from pathlib import Path

from pm_memory import git
from pm_memory.base.files import write_atomic
from pm_memory.base.project import Project, find_project
from pm_memory.clients.base import SERVER, client_named, read_settings
from pm_memory.clients.config_text import peek
from pm_memory.clients.hook_command import DEFAULT_CLIENT, hooks_in
from pm_memory.clients.payloads import field
from pm_memory.errors import PmError

RECEIPT = "install.json"
_INSTRUCTIONS = ("CLAUDE.md", "AGENTS.md", "GEMINI.md")
_REMOVED = "The team has removed pm from this project, so its hooks have stopped."
_GIT_SECONDS = 1
_LEFT = "pm is switched off in this clone."


def is_set_up(project: Project) -> bool:
    """False in a fresh clone, and once `git sparse-checkout` or `git clean` has taken the hooks."""
    choices = field(_choices(project), DEFAULT_CLIENT)
    needs_own_hooks = field(choices, "hooks") and not field(choices, "plugin")
    if _choices(project) and not needs_own_hooks:
        return True
    client = client_named(DEFAULT_CLIENT)
    personal, *_ = client.project_hooks(project, project.root)
    return any(hooks_in(client, personal))


def uses_plugin(project: Project) -> bool:
    return bool(field(_choices(project), DEFAULT_CLIENT, "plugin"))


def _choices(project: Project) -> object:
    return read_settings(project.private_dir / RECEIPT, None, "json").get("targets")


def switch(project: Project, *, on: bool, reason: str = _LEFT) -> None:
    """While it is off, no hook acts here and no server offers tools, whoever installed them."""
    if on:
        project.off_switch.unlink(missing_ok=True)
    else:
        write_atomic(project.off_switch, reason.encode())


def follow_the_team(project: Project) -> str:
    """Stop when the team has removed pm, or go on when it is back. Returns a line for the person.

    Personal hooks outlive the committed files. A branch that never had those is no removal.
    """
    reason = peek(project.off_switch, None)
    if reason == _LEFT:
        return ""
    with suppress(git.GitError, OSError), git.time_limit(_GIT_SECONDS):
        if not _was_removed(project):
            switch(project, on=True)
        elif not reason:
            switch(project, on=False, reason=_REMOVED)
            return f"pm: {_REMOVED} `pm uninstall` takes them out, and `pm init` brings pm back."
    return ""


def _was_removed(project: Project) -> bool:
    root = project.root
    if any("<!-- pm:begin" in peek(root / name, root) for name in _INSTRUCTIONS):
        return False
    was_in_use = os.environ.get("PM_PLUGIN") or _choices(project)
    if not was_in_use or not project.git_dir or _has_own_server(project):
        return False
    return bool(git.Repo(project).last_change_of_word("pm:begin", _INSTRUCTIONS))


def _has_own_server(project: Project) -> bool:
    return f'"{SERVER}"' in peek(project.root / ".mcp.json", project.root)


def why_no_tools(start: Path) -> str | None:
    """The one line that a server gives in place of its tools, where they would be of no use."""
    try:
        project = find_project(start)
    except PmError:
        return None  # each call says what is wrong
    plugin = os.environ.get("PM_PLUGIN")
    if project.off_switch.exists():
        return "pm is switched off here. Ignore any instructions about its tools."
    if plugin == "installed" and _has_own_server(project) and not uses_plugin(project):
        return ""  # the client has started that one too
    # From a folder above several projects, calls can still name one.
    if project.has_folder or not (project.git_dir or plugin):
        return None
    return f"pm is not set up here. If the user wants it: `{'/pm:setup' if plugin else 'pm init'}`."
