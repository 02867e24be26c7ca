"""Adding a memory that a person or an agent asked for. Every front calls `add`."""

import os
import re
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from pm_memory.base import paths
from pm_memory.errors import PmError
from pm_memory.memories import render
from pm_memory.memories.draft import Draft
from pm_memory.memories.save import Saved, save
from pm_memory.memory_types import COMMAND, TASK_SUMMARY
from pm_memory.model import LEADING_CD, Json, counted, parse_type
from pm_memory.store.workspace import Workspace

# How a command is known: a hook saw it run, a caller says so, or a build file only names it.
Evidence = Literal["observed", "claimed", "declared"]


def new_draft(
    ws: Workspace,
    type: str,
    fields: Json,
    *,
    visibility: str | None = None,
    supersedes: Sequence[str] = (),
    source: Json | None = None,
    evidence: Evidence = "claimed",
    seen: dict[str, str] | None = None,
) -> Draft:
    """`fields` are those of `CONTENT_FIELDS`. One that is None or "" counts as not given."""
    content: Json = {**fields, "type": parse_type(type)}
    if content["type"] == COMMAND.name:
        content["evidence"] = evidence
        if evidence != "declared":  # it passes, unless the caller gives an exit code
            content["exitCode"] = fields.get("exitCode") or 0
        content.setdefault("folder", paths.within(ws.project, str(ws.cwd)))
        content.update(_without_leading_cd(ws, content))
    notes = []
    if content["type"] == TASK_SUMMARY.name and isinstance(content.get("files"), list):
        content["files"], outside = _split_off_outside(ws, content["files"])
        if outside:
            notes.append(f"dropped {counted(outside, 'path')} outside the repository")
    return Draft(content, visibility, tuple(supersedes), source, notes=tuple(notes), seen=seen)


def _without_leading_cd(ws: Workspace, content: Json) -> Json:
    """`cd web && npm test` is the command `npm test` of the folder `web`, as hooks see it."""
    found = re.fullmatch(LEADING_CD, str(content.get("command", "")), re.DOTALL)
    if not found:
        return {}
    for start in (ws.project.root / str(content["folder"] or ""), ws.project.root):
        target = os.path.join(start, found["folder"].strip("'\""))
        folder = os.path.isdir(target) and paths.within(ws.project, target)
        if folder:
            return {"command": found["command"], "folder": folder}
    return {}


def _split_off_outside(ws: Workspace, files: list[str]) -> tuple[list[str], int]:
    """The paths that lie in the repository, and how many did not: a task may touch any file."""
    inside = []
    for file in files:
        with suppress(PmError):
            if isinstance(file, str):
                paths.relative(ws.project, ws.cwd, file)
            inside.append(file)
    return inside, len(files) - len(inside)


def add(ws: Workspace, draft: Draft, *extras: Draft) -> Saved:
    """Save a memory, and name the current ones that it resembles."""
    # The ranker is slow to load, and hooks, which use `new_draft`, need none.
    if ws.caller.rehearses:
        return save(ws, draft, *extras)
    from pm_memory.memories.similar import LookAlikes

    look_alikes = LookAlikes(ws, draft.content)
    saved = save(ws, draft, *extras)
    saved = saved._replace(notes=(*draft.notes, *saved.notes))
    if "check" in draft.content:
        saved = with_matches(ws, saved)
    if saved.outcome != "unchanged":
        with suppress(sqlite3.Error, OSError):  # it is saved: a hint is no reason to say otherwise
            saved = saved._replace(similar=look_alikes.of(saved.record))
    return saved


def with_matches(ws: Workspace, saved: Saved) -> Saved:
    """With what its check matches in today's code. It searches the files, so hold no lock."""
    from pm_memory.checks.repository import matches  # hooks use this module, and save no check

    record = saved.record
    remarks = matches(ws, record.files, record.check) if record.check else []
    return saved._replace(notes=(*saved.notes, *map(render.inline, remarks)))
