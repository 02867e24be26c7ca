"""What a conversation has done, kept in `local.db` for its summary, and saving from a hook."""

import json
import re
import sqlite3
import time
from contextlib import suppress
from typing import Literal, NamedTuple

from pm_memory import git
from pm_memory.base import paths
from pm_memory.clients.events import Event
from pm_memory.model import Json, Record
from pm_memory.store.local import local
from pm_memory.store.workspace import Workspace
from pm_memory.text import shell

# `edited` has a path as its subject. `ran`, `summarised as`, `resumed` and `raised` have a memory's
# id, and `heard up to` a place in the transcript. `working` lasts from a prompt to its stop.
# `followed by` names the conversation that `/clear` began in its place.
Action = Literal[
    "prompted",
    "used the shell",
    "wrote through the shell",
    "edited",
    "ran",
    "summarised as",
    "resumed",
    "reminded",
    "working",
    "cut off",
    "scripted",
    "cleared",
    "followed by",
    "heard up to",
    "raised",
]

_CLEARING_SECONDS = 60
_KEPT_SECONDS = 30 * 86400  # as long as a client can resume a conversation
_LOOKING_AROUND = frozenset("git ls cat head tail sed grep rg find echo pwd wc which gh".split())
# These change files that the line need not name.
_REWRITING = r"--(?:fix|write)\b|\b(?:apply|codegen|fmt|format|generate|patch)\b"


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


def forget(ws: Workspace, session: str, what: Action) -> None:
    local(ws).execute("DELETE FROM activity WHERE session = ? AND what = ?", (session, what))


def note_working(ws: Workspace, event: Event) -> None:
    """Enough for a later conversation to summarise this turn, should it never reach its stop."""
    note(ws, event.session, "working", json.dumps([*_place(ws), event.client, event.transcript]))
    if event.is_scripted:
        note(ws, event.session, "scripted")


def unfinished_turns(ws: Workspace, since: float) -> list[Event]:
    """For each turn on this branch and worktree that has had no stop, the stop that it lacks."""
    query = "SELECT session, subject FROM activity WHERE what = 'working' AND at > ? ORDER BY at"
    stops = {}
    for session, subject in local(ws).execute(query, (since,)).fetchall():
        *place, client, transcript = json.loads(subject)
        if place == _place(ws):
            stops[session] = Event("stop", client, "stop", session, transcript=transcript)
    return list(stops.values())


def _place(ws: Workspace) -> list[str | None]:
    return [git.worktree_name(ws.project), git.head(ws.project).branch]


def take_cleared(ws: Workspace, successor: str) -> str | None:
    """The conversation that `/clear` has just ended."""
    query = "SELECT session FROM activity WHERE what = 'cleared' AND at > ? ORDER BY at DESC"
    session: str | None = local(ws).value(query, time.time() - _CLEARING_SECONDS)
    forget(ws, session or "", "cleared")
    if session:
        note(ws, session, "followed by", successor)
    return session


def present_session(ws: Workspace, session: str) -> str:
    """A server outlives `/clear`, and knows only the id of the conversation that started it."""
    passed = set()
    with suppress(sqlite3.Error, OSError):
        while session not in passed:
            passed.add(session)
            session = next(iter(subjects(ws, session, "followed by", 1)), session)
    return session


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
        local(ws).execute("DELETE FROM activity WHERE at < ? AND what != 'raised'", (oldest,))
        local(ws).execute("DELETE FROM requests WHERE at < ?", (oldest,))


def after_tool(ws: Workspace, event: Event) -> None:
    if event.tool.kind == "shell":
        note(ws, event.session, "used the shell")
        line = event.tool.command
        if re.search(_REWRITING, line) or shell.files_written(line, event.cwd):
            note(ws, event.session, "wrote through the shell")
    elif event.tool.kind == "edit" and ws.settings.get("hooks.summary"):
        for path in paths.all_within(ws.project, event.cwd, event.tool.paths):
            note(ws, event.session, "edited", path)
        if not event.agent:  # it may be on another branch by now
            note_working(ws, event)


def only_looks_around(command: str) -> bool:
    """Most commands are of this kind, and need not wait for the code that reads a line to load."""
    return command.strip().partition(" ")[0] in _LOOKING_AROUND and "&&" not in command


def require_free(ws: Workspace) -> None:
    """Fail at once on a locked store, before the time that the write path takes to load."""
    with ws.store.transaction():
        pass


def save_from_hook(
    ws: Workspace,
    type: str,
    fields: Json,
    visibility: str,
    source: Json,
    *,
    revises: Record | None = None,
    unless_secret: bool = False,
) -> Record | None:
    """A secret is redacted and never refused, since nobody is there to read a refusal."""
    require_free(ws)
    from pm_memory.memories import save
    from pm_memory.memories.draft import new_draft, prepare
    from pm_memory.store.writer import Cleaner, writing

    draft = new_draft(ws, type, fields, visibility=visibility, source=source, evidence="observed")
    draft = draft._replace(revives=False, revises=revises.id if revises else None)
    clean = Cleaner(bulk=True)
    draft = prepare(ws, draft, clean)
    if unless_secret and clean.kinds:
        return None
    with writing(ws, ws.store, clean) as writer:
        return save.apply(ws, writer, draft).record
