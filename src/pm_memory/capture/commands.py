"""Commands that were seen to pass or fail. Only a first pass reaches the log."""

import os
import re
import sqlite3
from contextlib import suppress

from pm_memory import git
from pm_memory.base import paths, spellings
from pm_memory.capture import output, recognise, work_log
from pm_memory.capture.recognise import Step
from pm_memory.capture.saving import save_from_hook
from pm_memory.clients.events import Event
from pm_memory.memories import failures
from pm_memory.memory_types import COMMAND
from pm_memory.model import PROJECT_SCOPE, Json, Record, identity
from pm_memory.store import memories, state
from pm_memory.store.local import local
from pm_memory.store.log.ops import timestamp
from pm_memory.store.workspace import Workspace

_VARIATIONS = 3  # of one command in one folder
# A timeout, a signal or a program that this machine lacks says nothing about the command.
_NO_VERDICT = (124, 126, 127, 130, 137, 143)


def observe(ws: Workspace, event: Event) -> None:
    exit_code = event.tool.exit_code
    line = recognise.read(event.tool.command)
    if exit_code is None or exit_code in _NO_VERDICT or not line:
        return
    folder = _folder(ws, event, line.folder)
    if folder is None:
        return
    for step in _judged_steps(line.steps, passed=exit_code == 0):
        step = _with_relative_paths(ws, step, folder)
        known = _known(ws, step.command, folder)
        if known and known.status != "current":
            continue  # somebody retired it on purpose
        if exit_code == 0:
            record = _passed(ws, step, folder, known, event.tool.output)
        elif known and not output.never_started(event.tool.output):
            failures.note_failure(ws, known, exit_code)
            record = known
        else:
            continue
        if record:
            work_log.note(ws, event.session, "ran", record.id)


def _judged_steps(steps: list[Step], *, passed: bool) -> list[Step]:
    """A chain that passes speaks for each step. One that fails does not say which step did."""
    judged = []
    if len(steps) > 1 and all(step.command for step in steps):
        judged.append(Step(" && ".join(step.command for step in steps)))
    if passed or len(steps) == 1:
        judged += [step for step in steps if step.command]
    return judged


def _folder(ws: Workspace, event: Event, changed_to: str) -> str | None:
    """Where the command ran, relative to the repository ("" for its root)."""
    cwd = event.cwd or str(ws.project.root)
    target = os.path.normpath(spellings.native(changed_to) or ".")
    # The payload's folder may be the one before the line or the one after it.
    name = re.sub(r"^(?:\.\.[/\\]?)+", "", target)
    if not name:
        return None  # `cd ..` leaves no way to tell which
    place = cwd if cwd.endswith(os.sep + name) else os.path.join(cwd, target)
    if not os.path.isdir(place):
        return None
    folder = paths.within(ws.project, place)
    if folder == ".":
        return ""
    return folder


def _with_relative_paths(ws: Workspace, step: Step, folder: str) -> Step:
    here = os.path.join(ws.project.root / folder, "")
    return step._replace(
        command=step.command.replace(here, "./"), family=step.family.replace(here, "./")
    )


def _known(ws: Workspace, command: str, folder: str) -> Record | None:
    spellings = [{"command": command, "folder": folder}]
    if folder:  # as earlier versions stored a command that an agent saved
        spellings.append({"command": f"cd {folder} && {command}"})
    found = []
    for spelling in spellings:
        content = {"type": COMMAND.name, "scopes": [PROJECT_SCOPE], **spelling}
        for visibility in ("team", "private"):
            id = state.owner(ws.store, "memory", visibility, identity(content, visibility))
            record = memories.get(ws.store, id or "")
            if record:
                found.append(record)
    # One that was shared or made private has left a retired copy.
    return min(found, key=lambda record: record.status != "current", default=None)


def _passed(
    ws: Workspace, step: Step, folder: str, known: Record | None, printed: str
) -> Record | None:
    """The command's memory, saved now unless it was already seen to pass."""
    if not known and not (step.purpose and _has_room(ws, step, folder)):
        return None
    if output.tested_nothing(printed):
        return None
    record = known
    if not known or not _was_seen_to_pass(ws, known):
        record = _save(ws, step, folder, known)
    if record:
        failures.note_pass(ws, record)
        _count_run(ws, record)
    return record


def _was_seen_to_pass(ws: Workspace, known: Record) -> bool:
    """With the recipe that it has now."""
    if known.content.get("exitCode") or known.content.get("evidence") != "observed":
        return False
    if not known.anchors.get("scripts"):
        return True
    from pm_memory.freshness.commands import has_new_recipe

    return not has_new_recipe(ws, known)


def _save(ws: Workspace, step: Step, folder: str, known: Record | None) -> Record | None:
    fields: Json = {"command": step.command, "folder": folder}
    source: Json = {"why": "seen to pass"}
    if known:
        visibility = known.visibility
    else:
        from pm_memory.capture import sharing  # only a command's first pass needs it

        fields["summary"] = step.purpose
        visibility = "private"
        if sharing.repository_shows(ws, step.command, folder):
            visibility = "team"
            source[sharing.SHOWN] = True
    return save_from_hook(
        ws, COMMAND.name, fields, visibility, source, revises=known, unless_secret=True
    )


def _has_room(ws: Workspace, step: Step, folder: str) -> bool:
    """A run of one test is kept only as the first example of its kind."""
    if step.command == step.family:
        return True
    most = _VARIATIONS
    if step.narrow:
        most = 1
    return memories.commands_starting_with(ws.store, step.family, folder) < most


def _count_run(ws: Workspace, record: Record) -> None:
    with suppress(sqlite3.Error, OSError):
        local(ws).execute(
            "INSERT INTO runs VALUES (?, 1, ?, ?) ON CONFLICT DO UPDATE "
            'SET count = count + 1, at = excluded.at, "commit" = excluded."commit"',
            (record.id, timestamp(), git.head(ws.project).commit),
        )
