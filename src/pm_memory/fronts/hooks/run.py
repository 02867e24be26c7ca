"""`pm hook EVENT`: read Claude Code's payload, answer if there is something to say, exit 0."""

import json
import os
import sys
from typing import Any

from pm_memory.base import faults
from pm_memory.base.project import Project, find_project
from pm_memory.clients import claude_hooks
from pm_memory.clients.events import Answer, Event
from pm_memory.errors import PmError, describe_fault

_LOCK_WAIT = 0.2  # seconds. A prompt must never wait on the store.


def main(argv: list[str]) -> None:
    try:
        if os.environ.get("PM_DISABLE", "") in ("", "0") and argv and not sys.stdin.isatty():
            payload = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
            if answer := respond(argv[0], payload, plugin="--plugin" in argv):
                text = json.dumps(answer, ensure_ascii=False)
                sys.stdout.buffer.write(text.encode(errors="replace"))
                sys.stdout.buffer.flush()
    except (Exception, KeyboardInterrupt):  # an empty or malformed payload, or a closed pipe
        return


def respond(kebab_name: str, payload: Any, *, plugin: bool = False) -> dict[str, Any]:
    name = kebab_name.title().replace("-", "")
    if name not in claude_hooks.MOMENTS or not isinstance(payload, dict) or not payload:
        return {}
    event = claude_hooks.read_event(name, payload)
    launched_in = os.environ.get("CLAUDE_PROJECT_DIR")
    if not (project := _project(event.cwd or ".", launched_in)):
        return {}
    if plugin:
        from pathlib import Path

        from pm_memory.install.presence import init_hooks_active

        if init_hooks_active(project, name, Path(launched_in or project.root)):
            return {}
    answer = Answer()
    try:
        answer = _handle(project, event)
    except PmError as error:
        # A lock passes by itself, unless it is still there when a conversation starts.
        if error.code != "STORE_BUSY" or name == "SessionStart":
            faults.note(project, str(error))
    except Exception as error:
        faults.note(project, f"INTERNAL_ERROR: the {kebab_name} hook met {describe_fault(error)}.")
    if name == "SessionStart" and (fault := faults.report_once(project)):
        answer = answer._replace(notice=f"pm: {fault}")
    return claude_hooks.write_answer(event, answer)


def _project(*folders: str | None) -> Project | None:
    """The agent's project or, if it has wandered out of any, the one that it started in."""
    for folder in folders:
        if folder and os.path.isdir(folder) and (project := find_project(folder)).has_folder:
            return project
    return None


def _handle(project: Project, event: Event) -> Answer:
    from pm_memory.fronts.hooks.handlers import handle
    from pm_memory.store.db import coded_errors
    from pm_memory.store.workspace import Workspace

    project.require_contained()
    with coded_errors(), Workspace(project, "hook") as ws:
        ws.caller, ws.session = event.client, event.session
        ws.wait, ws.allow_slow_work = _LOCK_WAIT, False
        return handle(ws, event)
