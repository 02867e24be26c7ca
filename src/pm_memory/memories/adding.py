"""Adding a memory, and naming those that resemble it. They never block a save."""

import sqlite3
from contextlib import suppress

from pm_memory.checks.repository import matches
from pm_memory.memories import render
from pm_memory.memories.draft import Draft
from pm_memory.memories.find import CURRENT, Condition, Found, find_memories
from pm_memory.memories.save import Saved, save
from pm_memory.memory_types import TASK_SUMMARY, of_nature
from pm_memory.model import MAX_TEXT_BYTES, Json, Record, clip
from pm_memory.ranking import loader, weights
from pm_memory.ranking.lexical import Corpus, Query
from pm_memory.ranking.rank import Question
from pm_memory.redact.scrub import redact
from pm_memory.store import memories
from pm_memory.store.workspace import Workspace

_MAX = 3
_GIST_CHARS = 64
_LONG = 800  # characters
_RARE = 200  # matches. What shares so much of a text's weight shares some of its rarest words.
_EVENTS = of_nature("event")  # a similar one contradicts nothing


def add(ws: Workspace, draft: Draft, *extras: Draft) -> Saved:
    """Save a memory, and name the current ones that it resembles."""
    if ws.caller.rehearses:
        return save(ws, draft, *extras)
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
    record = saved.record
    remarks = matches(ws, record.files, record.check) if record.check else []
    return saved._replace(notes=(*saved.notes, *map(render.inline, remarks)))


def resembling(ws: Workspace, question: Question, limit: int, among: Condition = CURRENT) -> Found:
    """The memories that are close to a text in meaning, or that have a word of it."""
    found = find_memories(ws, question, limit, among)
    return found._replace(results=[r for r in found.results if r.confident or r.hit.keyword.terms])


class LookAlikes:
    """The stricter and faster form, for a save's reply.

    It is made before the save, so that the model works while the store does.

    The model reads only a gist: the whole text would take several times as long as the save.
    """

    def __init__(self, ws: Workspace, content: Json) -> None:
        self._ws = ws
        is_event = content["type"] in _EVENTS
        self._embedder = None if is_event else loader.load(ws, wait=False).embedder
        if self._embedder:
            self._gist = self._embedder.begin(_gist(content))

    def of(self, record: Record) -> tuple[Record, ...]:
        if record.type in _EVENTS:
            return ()
        db = self._ws.store_for(record.visibility)
        where = f"{memories.CURRENT} AND {memories.IS_MEMORY} AND m.type != '{TASK_SUMMARY.name}'"
        corpus = Corpus(db, "memories m", f"{where} AND m.id != ?", (record.id,))
        query = Query(f"{record.content.get('title', '')} {record.summary[:400]}", [db], None)
        matches = query.matches(db, query.candidates(corpus, 2 * _MAX, _RARE))
        likeness = {n: query.coverage(match) / weights.SHARED_WORDS for n, match in matches.items()}
        if self._embedder:
            from pm_memory.ranking.semantic import VectorIndex

            space = VectorIndex.of(db, self._embedder)
            space.load()
            for entry, cosine in space.nearest(corpus, self._gist.result().vector, _MAX).items():
                likeness[entry] = max(likeness.get(entry, 0), cosine / weights.GIST_COSINE)
        alike = sorted((n for n in likeness if likeness[n] >= 1), key=lambda n: -likeness[n])
        records = memories.by_entries(db, alike[: 2 * _MAX])
        found = [records[entry] for entry in alike if entry in records]
        return tuple(other for other in found if not _dwarfs(other, record))[:_MAX]


def _dwarfs(other: Record, note: Record) -> bool:
    """A long text has the words of many a short note, and no such note replaces it."""
    size, note_size = (len("".join(each.texts("summary", "reasoning"))) for each in (other, note))
    return size > max(_LONG, 4 * note_size)


def _gist(content: Json) -> str:
    """The title, and the start of the summary if the title says little."""
    title, summary = (content.get(field) or "" for field in ("title", "summary"))
    text = title if len(title) > _GIST_CHARS // 2 else f"{title}. {summary}".lstrip(". ")
    redacted = redact(text[:MAX_TEXT_BYTES], block=False).text
    return clip(redacted, _GIST_CHARS).encode(errors="replace").decode()
