"""Adding a memory that a person or an agent asked for. Every front calls `add`."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress

from pm_memory.base import paths
from pm_memory.base.memory import Json, parse_type
from pm_memory.base.memory_types import COMMAND
from pm_memory.core.memories.draft import Draft
from pm_memory.core.memories.save import Saved, save
from pm_memory.core.memories.similar import LookAlikes
from pm_memory.store.workspace import Workspace


def new_draft(
    ws: Workspace,
    type: str,
    fields: Json,
    *,
    visibility: str | None = None,
    supersedes: Sequence[str] = (),
    source: Json | None = None,
) -> Draft:
    """`fields` are those of `CONTENT_FIELDS`. One that is None or "" counts as not given."""
    content: Json = {**fields, "type": parse_type(type)}
    if content["type"] == COMMAND.name:
        # The caller says that it passes, unless they give an exit code. Only hooks observe.
        content["exitCode"] = fields.get("exitCode") or 0
        content["evidence"] = "claimed"
        content["folder"] = paths.within(ws.project, str(ws.cwd))
    return Draft(content, visibility, tuple(supersedes), source)


def add(ws: Workspace, draft: Draft, *extras: Draft) -> Saved:
    """Save a memory, and name the current ones that it resembles."""
    look_alikes = LookAlikes(ws, draft.content)
    saved = save(ws, draft, *extras)
    if saved.outcome != "unchanged":
        with suppress(sqlite3.Error, OSError):  # it is saved: a hint is no reason to say otherwise
            saved = saved._replace(similar=look_alikes.of(saved.record))
    return saved
