"""What a conversation has done, kept in `local.db` for its summary and its reminder."""

import sqlite3
import time
from contextlib import suppress
from typing import Literal, NamedTuple

from pm_memory.store.local import local
from pm_memory.store.workspace import Workspace

# `edited` has a path as its subject. `ran`, `summarised as` and `resumed` have a memory's id.
Action = Literal[
    "prompted",
    "used the shell",
    "wrote through the shell",
    "edited",
    "ran",
    "summarised as",
    "resumed",
    "reminded",
]

_KEPT_SECONDS = 30 * 86400  # as long as a client can resume a conversation


class Tally(NamedTuple):
    times: int = 0
    first_at: float = 0
    last_at: float = 0
    is_unsummarised: bool = False


def note(ws: Workspace, session: str, what: Action, subject: str = "") -> None:
    with suppress(sqlite3.Error, OSError):
        local(ws).execute(
            "INSERT INTO activity VALUES (:session, :what, :subject, :now, 0, :now, 1) "
            "ON CONFLICT DO UPDATE SET at = excluded.at, summarised = 0, times = times + 1",
            {"session": session, "what": what, "subject": subject, "now": time.time()},
        )


def tallies(ws: Workspace, session: str) -> dict[Action, Tally]:
    """Each kind of thing that the conversation has done at least once."""
    rows = local(ws).execute(
        "SELECT what, sum(times), min(first_at), max(at), NOT min(summarised) FROM activity "
        "WHERE session = ? GROUP BY what",
        (session,),
    )
    return {what: Tally(*rest) for what, *rest in rows}


def began_at(done: dict[Action, Tally]) -> float:
    return min((tally.first_at for tally in done.values()), default=time.time())


def subjects(ws: Workspace, session: str, what: Action, limit: int) -> list[str]:
    """The most recent first."""
    query = "SELECT subject FROM activity WHERE session = ? AND what = ? ORDER BY at DESC LIMIT ?"
    return local(ws).column(query, session, what, limit)


def session_summarised_as(ws: Workspace, id: str) -> str | None:
    query = "SELECT session FROM activity WHERE what = 'summarised as' AND subject = ?"
    session: str | None = local(ws).value(query, id)
    return session


def mark_summarised(ws: Workspace, session: str) -> None:
    local(ws).execute("UPDATE activity SET summarised = 1 WHERE session = ?", (session,))


def drop_old(ws: Workspace) -> None:
    oldest = time.time() - _KEPT_SECONDS
    with suppress(sqlite3.Error, OSError), local(ws).transaction():
        local(ws).execute("DELETE FROM activity WHERE at < ?", (oldest,))
        local(ws).execute("DELETE FROM requests WHERE at < ?", (oldest,))
