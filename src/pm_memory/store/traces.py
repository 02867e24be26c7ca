"""`deliveries.db`: what conversations were shown, traces of why, and a person's verdicts on them.

Verdicts are a person's own work, so they and the traces are carried over into a new version.
"""

import json
import sqlite3
from collections.abc import Collection, Iterable
from contextlib import closing
from pathlib import Path
from typing import Literal, NamedTuple

from pm_memory.model import Json
from pm_memory.store.db import LIST, Database, connect, is_damage, listed, remove
from pm_memory.store.local import LocalState

_SCHEMA = """
-- One row for each context: a conversation, or a subagent in it. Ids and numbers, never text.
CREATE TABLE contexts (
    session TEXT, agent TEXT, began TEXT NOT NULL, cause TEXT NOT NULL, at REAL NOT NULL,
    shown TEXT NOT NULL, evidence TEXT NOT NULL,
    PRIMARY KEY (session, agent)
);
CREATE TABLE traces (
    id INTEGER PRIMARY KEY AUTOINCREMENT, at TEXT NOT NULL, kind TEXT NOT NULL,
    session TEXT NOT NULL, client TEXT NOT NULL, event TEXT NOT NULL, tokens INTEGER NOT NULL,
    situation TEXT NOT NULL, results TEXT NOT NULL
);
-- In the order in which they were given. `cues` are the terms and paths of the trace's situation.
-- `added` is what a label put into its memory's `when` or files.
CREATE TABLE labels (
    memory TEXT, trace INTEGER, verdict TEXT NOT NULL, cues TEXT NOT NULL,
    added TEXT NOT NULL DEFAULT '', UNIQUE (memory, trace)
);
-- The memories that reached an agent in traces that have since been deleted.
CREATE TABLE arrived (memory TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TRIGGER keep_arrivals BEFORE DELETE ON traces WHEN old.session != '' BEGIN
    INSERT OR IGNORE INTO arrived SELECT json_extract(value, '$[0]') FROM json_each(old.results);
END;
"""


def deliveries(ws: LocalState) -> Database:
    return ws.disposable(FILE.removesuffix(".db"), _SCHEMA, 2, kept=("traces", "labels", "arrived"))


Kind = Literal["search", "delivery", "pack"]
Form = Literal["whole", "title"]
Verdict = Literal["relevant", "irrelevant", "missing"]
VERDICTS: tuple[Verdict, ...] = ("relevant", "irrelevant", "missing")
FILE = "deliveries.db"
_PURGE_WAIT = 15.0  # seconds
MAX_TRACES = 2000  # the newest are kept, beside those with a label
MAX_LABELS = 2000
_TRIMMED_EVERY = 50


class Shown(NamedTuple):
    """One memory that a trace put in front of an agent."""

    id: str
    form: Form
    why: str
    signals: dict[str, float]


class Trace(NamedTuple):
    at: str
    kind: Kind
    session: str
    client: str
    event: str
    tokens: int
    # What was asked, well enough to ask it again. Its `cues` are paths and indexed terms.
    situation: Json
    results: list[Shown]
    id: int = 0

    @property
    def signals(self) -> list[str]:
        """What kinds of thing a hook observed, such as `prompt` and `read_file`."""
        return [signal for signal, *_ in self.situation.get("observations", ())]


def add(db: Database, trace: Trace) -> None:
    row = (*trace[:6], json.dumps(trace.situation), json.dumps(trace.results))
    id = db.execute("INSERT INTO traces VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0
    if id % _TRIMMED_EVERY == 0:
        old = "id <= ? AND id NOT IN (SELECT trace FROM labels)"
        db.execute(f"DELETE FROM traces WHERE {old}", (id - MAX_TRACES + _TRIMMED_EVERY,))


def recent(db: Database, limit: int = MAX_TRACES) -> list[Trace]:
    return _select(db, "ORDER BY id DESC LIMIT ?", limit)


def delivered(db: Database, limit: int) -> list[Trace]:
    """The newest traces in which a hook put something in front of an agent."""
    return _select(db, "WHERE kind != 'search' AND results != '[]' ORDER BY id DESC LIMIT ?", limit)


def labelled(db: Database) -> list[Trace]:
    return _select(db, "WHERE id IN (SELECT trace FROM labels) ORDER BY id")


def before(db: Database, trace: Trace) -> list[Trace]:
    """Those of its conversation."""
    return _select(db, "WHERE session = ? AND session != '' AND id < ?", trace.session, trace.id)


def get(db: Database, id: int) -> Trace | None:
    return next(iter(_select(db, "WHERE id = ?", id)), None)


def _select(db: Database, clause: str, *params: int | str) -> list[Trace]:
    found = []
    for id, *plain, situation, results in db.execute(f"SELECT * FROM traces {clause}", params):
        shown = [Shown(*result) for result in json.loads(results)]
        found.append(Trace._make([*plain, json.loads(situation), shown, id]))
    return found


def label(db: Database, trace: Trace, memory: str, verdict: Verdict, added: str = "") -> None:
    row = (memory, trace.id, verdict, json.dumps(trace.situation.get("cues", [])), added)
    db.execute("INSERT OR REPLACE INTO labels VALUES (?, ?, ?, ?, ?)", row)


def verdicts(db: Database) -> dict[int, dict[str, Verdict]]:
    """For each labelled trace, the verdict on each memory."""
    found: dict[int, dict[str, Verdict]] = {}
    for memory, trace, verdict in db.execute("SELECT memory, trace, verdict FROM labels"):
        found.setdefault(trace, {})[memory] = verdict
    return found


def unwanted_cues(db: Database, memories: Iterable[str]) -> dict[str, set[str]]:
    """For each memory, the cues of situations where it was irrelevant. A later label wins."""
    unwanted: dict[str, set[str]] = {}
    query = f"SELECT memory, verdict, cues FROM labels WHERE memory IN {LIST} ORDER BY rowid"
    for memory, verdict, cues in db.execute(query, (listed(memories),)):
        known = unwanted.setdefault(memory, set())
        if verdict == "irrelevant":
            known.update(json.loads(cues))
        else:
            known.difference_update(json.loads(cues))
    return unwanted


def delete(db: Database, ids: Collection[int] | None = None) -> int:
    """Erase some traces, or all, with their labels. Returns how many there were."""
    with db.transaction():
        doomed = listed(db.column("SELECT id FROM traces") if ids is None else ids)
        db.execute(f"DELETE FROM labels WHERE trace IN {LIST}", (doomed,))
        count = db.execute(f"DELETE FROM traces WHERE id IN {LIST}", (doomed,)).rowcount
    db.compact()
    return count


def erase_after_purge(path: Path, store: Database) -> None:
    """Drop what may tell of a purged memory. A labelled trace stays if nothing in it is gone."""
    if not path.exists():
        return
    try:
        with closing(connect(path, _PURGE_WAIT)) as db:
            labels = verdicts(db)
            kept = {each.id for each in labelled(db) if _is_intact(each, labels[each.id], store)}
            db.execute("UPDATE contexts SET evidence = '{}'")
            delete(db, set(db.column("SELECT id FROM traces")) - kept)
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        remove(path)


def _is_intact(trace: Trace, labels: Iterable[str], store: Database) -> bool:
    ids = {*labels, *(result.id for result in trace.results)}
    terms = set(trace.situation.get("cues", ())) - set(trace.situation.get("paths", ()))
    known_ids = store.column(f"SELECT alias FROM aliases WHERE alias IN {LIST}", listed(ids))
    known_terms = store.column(f"SELECT term FROM terms WHERE term IN {LIST}", listed(terms))
    return ids == set(known_ids) and terms == set(known_terms)
