"""Finding passages of past conversations. They look like memories only on the way out."""

from typing import cast

from pm_memory.memories.find import Found, Result
from pm_memory.model import (
    URI_PREFIX,
    Content,
    Freshness,
    Record,
    Source,
)
from pm_memory.ranking.corpus import Corpus
from pm_memory.ranking.rank import Question, rank
from pm_memory.store.db import Database
from pm_memory.store.transcripts import client_of, existing
from pm_memory.store.workspace import Workspace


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
    if not db or not name.isascii():
        return None
    return _passage(db, "id", name)


def _passage(db: Database, column: str, value: str | int) -> Record | None:
    query = f"SELECT id, session, speaker, at, branch, text FROM passages WHERE {column} = ?"
    row = db.execute(query, (value,)).fetchone()
    if not row:
        return None
    id, session, speaker, at, branch, text = row
    source = Source(kind="transcript", caller=client_of(db, session), session=session)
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
