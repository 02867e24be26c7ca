"""The passages of imported conversations: their database, finding them and deleting them.

They are outside the log, so never synced or exported. One looks like a memory only on the way out.
"""

from typing import cast

from pm_memory.clients.events import Message
from pm_memory.memories.find import Found, Result
from pm_memory.model import URI_PREFIX, Content, Freshness, Record, Source
from pm_memory.ranking.lexical import Corpus
from pm_memory.ranking.rank import Question, rank
from pm_memory.store import db as databases
from pm_memory.store import keywords, vectors
from pm_memory.store.db import Database
from pm_memory.store.workspace import Workspace

_SCHEMA = """
CREATE TABLE passages (
    id TEXT PRIMARY KEY,
    entry INTEGER NOT NULL,
    session TEXT NOT NULL,
    speaker TEXT NOT NULL,
    at TEXT NOT NULL,
    branch TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX passages_by_entry ON passages (entry);
CREATE INDEX passages_by_session ON passages (session);
-- How far each file has been read. `tail` tells a file that grew from one that was rewritten.
CREATE TABLE files (name TEXT PRIMARY KEY, offset INTEGER NOT NULL, tail TEXT NOT NULL);
-- Conversations that were deleted one by one, and that a later import must leave out.
CREATE TABLE forgotten (session TEXT PRIMARY KEY);
"""


def opened(ws: Workspace) -> Database:
    db = ws.disposable("transcripts", _SCHEMA + keywords.schema(), 1)
    if db.value("PRAGMA application_id") != keywords.TERMS_VERSION and not db.frozen:
        # Words are indexed differently now. Starting over would lose what the client has deleted.
        with db.transaction():
            for id, entry, text in db.execute("SELECT id, entry, text FROM passages").fetchall():
                if not text.isascii() or "'" in text:  # all other text gives the same terms
                    entry = keywords.add(db, "", text, text, replacing=entry)
                    db.execute("UPDATE passages SET entry = ? WHERE id = ?", (entry, id))
            db.execute(f"PRAGMA application_id = {keywords.TERMS_VERSION}")
    return db


def existing(ws: Workspace) -> Database | None:
    """The database, if this person has opted in by importing."""
    return opened(ws) if (ws.project.store_dir / "transcripts.db").exists() else None


def add(db: Database, passages: dict[str, Message], client: str) -> None:
    """`passages` are by their ids. One that another import has just added stays as it is."""
    with db.transaction():
        # Made here and not in the schema: a new version of that would erase what was imported.
        db.execute("CREATE TABLE IF NOT EXISTS clients (session TEXT PRIMARY KEY, client TEXT)")
        for id, said in passages.items():
            if not has(db, id):
                entry = keywords.add(db, "", said.text, said.text)
                row = (id, entry, said.session, said.speaker, said.at, said.branch, said.text)
                db.execute("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        sessions = {said.session for said in passages.values()}
        db.executemany("REPLACE INTO clients VALUES (?, ?)", [(s, client) for s in sessions])


def has(db: Database | None, id: str) -> bool:
    return bool(db and db.value("SELECT 1 FROM passages WHERE id = ?", id))


def delete(ws: Workspace, session: str | None = None) -> int:
    """Erase one conversation, or all. Returns how many passages that was."""
    db = existing(ws)
    if not db:
        return 0
    query = "SELECT entry FROM passages WHERE session = coalesce(?, session)"
    with db.transaction():
        entries = db.column(query, session)
        if session is None:
            db.script("DELETE FROM passages;\nDELETE FROM files;\n")
            keywords.clear(db)
        elif entries:
            db.execute("DELETE FROM passages WHERE session = ?", (session,))
            db.execute("INSERT OR IGNORE INTO forgotten VALUES (?)", (session,))
            for entry in entries:
                keywords.remove(db, entry)
            keywords.forget_deleted(db, db.column("SELECT text FROM passages"))
    # Emptied before it is removed, since a running server may hold the file open.
    vectors.compact(db)
    if session is None:
        beside = vectors.beside(db)
        db.close()
        databases.remove(beside.path)
        databases.remove(db.path)
        ws.close()
    return len(entries)


def find(ws: Workspace, question: Question, limit: int) -> Found:
    db = existing(ws)
    if not db:
        return Found([])
    ranking = rank([Corpus(db, "passages", "1")], question, limit)
    found = ((_passage(db, "entry", hit.entry), hit) for hit in ranking.hits[:limit])
    results = [Result(record, hit.score, hit) for record, hit in found if record]
    return Found(results, ranking.backlog)


def get(ws: Workspace, id: str) -> Record | None:
    """A passage by its id or URI."""
    name = id.strip().lower().removeprefix(URI_PREFIX)
    db = existing(ws)
    return _passage(db, "id", name) if db and name.isascii() else None


def _passage(db: Database, column: str, value: str | int) -> Record | None:
    query = f"SELECT id, session, speaker, at, branch, text FROM passages WHERE {column} = ?"
    row = db.execute(query, (value,)).fetchone()
    if not row:
        return None
    id, session, speaker, at, branch, text = row
    has_clients = db.value("SELECT 1 FROM sqlite_schema WHERE name = 'clients'")
    client = has_clients and db.value("SELECT client FROM clients WHERE session = ?", session)
    source = Source(kind="transcript", caller=client or "claude-code", session=session)
    if branch:
        source["branch"] = branch
    content = {"type": "transcript", "title": f"The {speaker} said", "summary": text}
    return Record(
        id=id,
        content=cast(Content, {**content, "speaker": speaker}),
        status="current",
        pinned=False,
        visibility="private",
        revision=id,
        created_at=at,
        updated_at=at,
        source=source,
        anchors={},
        freshness=Freshness("unanchored"),
    )
