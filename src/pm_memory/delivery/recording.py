"""Keeping a trace of what a hook put in front of the agent."""

import sqlite3
from contextlib import AbstractContextManager, suppress

from pm_memory.clients.events import Event
from pm_memory.memories import render
from pm_memory.model import Json
from pm_memory.store import traces
from pm_memory.store.deliveries import deliveries
from pm_memory.store.log.ops import timestamp
from pm_memory.store.traces import Shown, Trace
from pm_memory.store.workspace import Workspace


def trace(
    ws: Workspace, event: Event, kind: traces.Kind, text: str, situation: Json, shown: list[Shown]
) -> None:
    """Without its trace a delivery still goes out, since it is marked as shown by now."""
    who = (event.session, event.client, event.name)
    entry = Trace(timestamp(), kind, *who, render.tokens(text), situation, shown)
    with unless_unwritable():
        traces.add(deliveries(ws), entry)


def unless_unwritable() -> AbstractContextManager[None, bool]:
    """Give up on a full disk, a read-only folder or a lock. Any other fault is reported."""
    return suppress(sqlite3.OperationalError, OSError)
