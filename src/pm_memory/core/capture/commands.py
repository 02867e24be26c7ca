"""Commands that were seen to pass or fail. Only a change of state reaches the log."""

import os
import re
import sqlite3
from contextlib import suppress

from pm_memory.base import git, paths
from pm_memory.base.memory import PROJECT_SCOPE, Json, Record, identity
from pm_memory.clients.events import Event
from pm_memory.core.capture import shell, work_log
from pm_memory.core.capture.recognise import Step
from pm_memory.core.capture.saving import capture
from pm_memory.store import memories, state
from pm_memory.store.local import local
from pm_memory.store.log.ops import timestamp
from pm_memory.store.workspace import Workspace

_VARIATIONS = 3  # of one command in one folder
# A timeout, a signal or a program that this machine lacks says nothing about the command.
_NO_VERDICT = (124, 126, 127, 130, 137, 143)


def observe(ws: Workspace, event: Event) -> None:
    code, line = event.tool.exit_code, shell.read(event.tool.command)
    if (
        code is None
        or code in _NO_VERDICT
        or not line
        or (folder := _folder(ws, event, line.folder)) is None
    ):
        return
    whole = Step(" && ".join(step.command for step in line.steps))
    # A chain that fails does not say which of its steps did.
    steps = line.steps if len(line.steps) == 1 else [whole, *(line.steps if code == 0 else [])]
    for step in steps:
        if step.command and (record := _record(ws, step, folder, code)):
            work_log.note(ws, event.session, "ran", record.id)
            if code == 0:
                _count_run(ws, record)


def _folder(ws: Workspace, event: Event, changed_to: str) -> str | None:
    """Where the command ran, relative to the repository ("" for its root)."""
    cwd = event.cwd or str(ws.project.root)
    target = os.path.normpath(changed_to or ".")
    # The payload's folder may be the one before the line or the one after it.
    name = re.sub(r"^(?:\.\.[/\\]?)+", "", target)
    if not name:
        return None  # `cd ..` leaves no way to tell which
    place = cwd if cwd.endswith(os.sep + name) else os.path.join(cwd, target)
    folder = paths.within(ws.project, place) if os.path.isdir(place) else None
    return "" if folder == "." else folder


def _record(ws: Workspace, step: Step, folder: str, code: int) -> Record | None:
    here = os.path.join(ws.project.root / folder, "")
    command, family = (text.replace(here, "./") for text in (step.command, step.family))
    content: Json = {"type": "verified_command", "command": command, "scopes": [PROJECT_SCOPE]}
    content |= {"folder": folder} if folder else {}
    known = _known(ws, content)
    if known is None:
        if code or not step.purpose or not _has_room(ws, step, command, family, folder):
            return None
        content["summary"] = step.purpose
    elif known.status != "current":
        return None  # somebody retired it on purpose
    elif bool(known.content.get("exitCode")) == bool(code) and (
        code or known.content.get("evidence") == "observed"
    ):
        return known
    # A path outside the repository is this machine's, and of no use to the team.
    personal = re.search(r"(?<![\w.])(?:/|~/|[A-Za-z]:\\)", command)
    visibility = known.visibility if known else "private" if personal else "team"
    content |= {"exitCode": code, "evidence": "observed"}
    why = "seen to fail" if code else "seen to pass"
    return capture(ws, content, visibility, why, unless_secret=True)


def _known(ws: Workspace, content: Json) -> Record | None:
    for visibility in ("team", "private"):
        if id := state.owner(ws.store, "memory", visibility, identity(content, visibility)):
            return memories.get(ws.store, id)
    return None


def _has_room(ws: Workspace, step: Step, command: str, family: str, folder: str) -> bool:
    """A run of one test is kept only as the first example of its kind."""
    kin = ws.store.value(
        f"SELECT count(*) FROM memories m WHERE {memories.ACTIVE} AND type = 'verified_command' "
        "AND instr(json_extract(data, '$[1].command') || ' ', ?) = 1 "
        "AND coalesce(json_extract(data, '$[1].folder'), '') = ?",
        f"{family} ",
        folder,
    )
    return bool(command == family or kin < (1 if step.narrow else _VARIATIONS))


def _count_run(ws: Workspace, record: Record) -> None:
    with suppress(sqlite3.Error, OSError):
        local(ws).execute(
            "INSERT INTO runs VALUES (?, 1, ?, ?) ON CONFLICT DO UPDATE "
            'SET count = count + 1, at = excluded.at, "commit" = excluded."commit"',
            (record.id, timestamp(), git.head(ws.project).commit),
        )
