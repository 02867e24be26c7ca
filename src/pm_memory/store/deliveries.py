"""`deliveries.db`: what each conversation has been shown, and traces of what pm found and why.

Labels are a person's own work, so they and the traces are carried over into a new version.
"""

from pm_memory.store.db import Database
from pm_memory.store.traces import FILE
from pm_memory.store.workspace import Workspace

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


def deliveries(ws: Workspace) -> Database:
    return ws.disposable(FILE.removesuffix(".db"), _SCHEMA, 2, kept=("traces", "labels", "arrived"))
