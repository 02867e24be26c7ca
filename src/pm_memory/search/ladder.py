"""The one entry to every search, and the trace that lets a person see why it answered so."""

import sqlite3
from contextlib import suppress
from typing import Literal, NamedTuple

from pm_memory.documents import index
from pm_memory.documents import search as documents
from pm_memory.documents.cite import Passage
from pm_memory.documents.collections import PROJECT_COLLECTION, require_known
from pm_memory.errors import invalid, required
from pm_memory.memories import listings, render
from pm_memory.memories.find import ANY, CURRENT, Condition, Result, find_memories
from pm_memory.memory_types import TYPES
from pm_memory.model import Json, parse_type
from pm_memory.ranking import loader
from pm_memory.ranking.filters import Filter
from pm_memory.ranking.lexical import Vocabulary
from pm_memory.ranking.rank import Question
from pm_memory.redact.scrub import redact
from pm_memory.store import traces, vectors
from pm_memory.store.db import LIST, listed
from pm_memory.store.log import timestamp
from pm_memory.store.traces import Shown, Trace, deliveries
from pm_memory.store.workspace import Workspace
from pm_memory.text import words
from pm_memory.text.prose import asks_to_resume
from pm_memory.text.words import MAX_QUERY
from pm_memory.transcripts import passages as transcripts

MEMORY_TYPES = (*TYPES, "entity")
SEARCH_TYPES = (*MEMORY_TYPES, "doc", "transcript")
MAX_RESULTS = 50
SEARCH, CONTEXT = "search", "context"  # the events of the traces that `keep_trace` keeps
_ALIASES = {"docs": "doc", "document": "doc", "documents": "doc", "transcripts": "transcript"}
_NO_TRANSCRIPTS = "no conversations are imported: `pm transcripts import` does that"
_DOCS_BESIDE_MEMORIES = 3
_NO_ROOM = "check free space and permissions"
_UNREADABLE = f"the document index is out of use: {_NO_ROOM}, or run `pm doctor --fix`"
Mode = Literal["lexical", "hybrid", "semantic"]


class Search(NamedTuple):
    mode: Mode
    reason: str | None  # why it is less than what was asked for
    results: list[Result]
    docs: list[Passage]
    lacks_model: bool = False  # it was wanted, and could not be used

    @property
    def confident(self) -> bool:
        return any(r.confident for r in self.results) or any(d.confident for d in self.docs)

    def as_json(self) -> Json:
        reason = {"reason": self.reason} if self.reason else {}
        results, docs = [r.as_json() for r in self.results], [d.as_json() for d in self.docs]
        return {"mode": self.mode, **reason, "results": results, "docs": docs}


def search(
    ws: Workspace,
    query: str,
    *,
    types: list[str] | None = None,
    limit: int = 8,
    fast: bool = False,
    history: bool = False,
    filter: Filter | None = None,
    graph: bool = True,
    semantic_only: bool = False,
    collections: list[str] | None = None,
    progress: index.Progress | None = None,
    traced: bool = True,
) -> Search:
    """Memories and documents, or only the `types` that are named. Transcripts must be named.

    A `traced` search is a person's own: it heeds their labels, and leaves a trace.
    """
    wanted = parse_types(types)
    collections = require_known(ws.settings, collections or [])
    if collections and PROJECT_COLLECTION not in collections:
        wanted = ["doc"]  # memories and transcripts belong to the project
    if not 1 <= limit <= MAX_RESULTS:
        raise invalid(f"`limit` must be between 1 and {MAX_RESULTS}.")
    if "transcript" in wanted and filter:
        raise invalid("`filter` does not apply to transcripts. Search them without it.")
    question, reason = ask(ws, query, fast=fast, semantic_only=semantic_only)
    question.heeds_labels = traced
    results: list[Result] = []
    docs: list[Passage] = []
    reasons = [reason]
    with index.answering():
        if not wanted or set(wanted) & set(MEMORY_TYPES):
            condition = memory_condition(wanted, history, filter)
            found = find_memories(ws, question, limit, condition)
            results = found.results
            if asks_to_resume(query):
                results = _last_conversation_first(ws, results, condition)
            reasons.append(unembedded(ws, found.backlog, "memories"))
        try:
            tree = index.refresh(ws, progress) if not wanted or "doc" in wanted else None
            if tree:
                sections = documents.SectionQuery.of(tree, filter, collections)
                room = limit if wanted else min(limit, _DOCS_BESIDE_MEMORIES)
                docs, backlog = documents.find(sections, question, room, weak=bool(wanted))
                if graph:
                    # What a confident result links to comes before weak matches.
                    docs += documents.linked(sections, question, docs, results)
                    docs.sort(key=lambda passage: not passage.confident)
                if tree.waiting:
                    reasons.append(f"{tree.waiting} documents are still being indexed")
                else:
                    reasons.append(unembedded(ws, backlog, "document sections"))
        except (sqlite3.Error, OSError):  # a cache that is broken must not cost the memories
            reasons.append(_UNREADABLE)
    if "transcript" in wanted:
        said = transcripts.find(ws, question, limit)
        results = sorted([*results, *said.results], key=lambda result: -result.score)
        reasons.append(unembedded(ws, said.backlog, "passages"))
        if not transcripts.existing(ws):
            reasons.append(_NO_TRANSCRIPTS)
    results = results[:limit]
    if traced:
        options = {"types": wanted, "limit": limit, "fast": fast, "history": history}
        shown = [_explained(result) for result in results if result.record.type != "transcript"]
        lines = [render.entry(result.record, brief=not result.confident) for result in results]
        keep_trace(ws, SEARCH, query, options, render.tokens("\n".join(lines)), shown)
    shortfall = "; ".join(reason for reason in reasons if reason) or None
    return Search(mode(question), shortfall, results, docs[:limit], reason is not None)


def _last_conversation_first(
    ws: Workspace, results: list[Result], condition: Condition
) -> list[Result]:
    """In place of other summaries: "where we left off" shares no word with the one it means."""
    last = listings.last_summary(ws)
    if not last:
        return results
    found = find_memories(ws, Question(last.title), 1, condition.also("m.id = ?", last.id))
    others = [result for result in results if result.record.type != last.type]
    return [*found.results, *others] if found.results else results


def ask(
    ws: Workspace, query: str, *, fast: bool = False, semantic_only: bool = False
) -> tuple[Question, str | None]:
    """The question, and why there is no model if one was wanted."""
    if not query.strip():
        raise required("query")
    if fast and semantic_only:
        raise invalid("`fast` uses no model and `semanticOnly` nothing else. Choose one.")
    if fast:
        return Question(query), None
    embedder, reason = model(ws)
    return Question(query, embedder, keywords=not (semantic_only and embedder)), reason


def model(ws: Workspace) -> loader.Loaded:
    loaded, stores = loader.load(ws), ws.stores()
    if not loaded.embedder:
        return loaded
    try:
        for db in stores:
            vectors.beside(db)
    except (sqlite3.OperationalError, OSError):
        return loader.Loaded(None, f"embeddings cannot be stored: {_NO_ROOM}")
    return loaded


def mode(question: Question) -> Mode:
    if not question.embedder:
        return "lexical"
    return "hybrid" if question.keywords else "semantic"


def parse_types(types: list[str] | None) -> list[str]:
    names = (_ALIASES.get(name.strip().lower(), name) for name in types or ())
    return [parse_type(name, SEARCH_TYPES) for name in names]


def memory_condition(types: list[str], history: bool, filter: Filter | None) -> Condition:
    condition = ANY if history else CURRENT
    if types:
        condition = condition.also(f"m.type IN {LIST}", listed(types))
    return filtered(condition, filter)


def filtered(condition: Condition, filter: Filter | None) -> Condition:
    if not filter:
        return condition
    where, params = filter.on_memories()
    return condition.also(where, *params)


def unembedded(ws: Workspace, count: int, what: str) -> str | None:
    """A server or the page embeds them by itself, so only a command gives advice."""
    if not count:
        return None
    advice = " (`pm index`)" if ws.caller.kind == "cli" else ""
    return f"{count} {what} have no vector yet and match by keyword only{advice}"


def keep_trace(
    ws: Workspace, event: str, query: str, options: Json, tokens: int, shown: list[Shown]
) -> None:
    if ws.caller.read_only:
        return
    # Redacted before it is cut: half of a secret would no longer be recognised.
    safe = redact(query[: 2 * MAX_QUERY], block=False).text[:MAX_QUERY]
    paths = [redact(path, block=False).text for path in options.get("paths", ())]
    with suppress(sqlite3.OperationalError, OSError):  # a search works on a full disk
        terms = Vocabulary(ws.stores()).counts(word.term for word in words.query_words(safe))
        situation = {**options, "query": safe, "paths": paths, "cues": [*terms, *paths]}
        who = (ws.caller.session or "", ws.caller.client or ws.caller.kind, event)
        traces.add(deliveries(ws), Trace(timestamp(), "search", *who, tokens, situation, shown))


def _explained(result: Result) -> Shown:
    hit = result.hit
    signals = {"score": result.score, "keyword": hit.keyword.score}
    if hit.cosine is not None and hit.late is not None:
        signals |= {"cosine": hit.cosine, "lateInteraction": hit.late}
    signals = {name: round(value, 3) for name, value in signals.items()}
    why = "it shares words with the search" if hit.keyword.terms else "it is close in meaning"
    if not result.confident:
        why += ", but only weakly"
    return Shown(result.record.id, "whole" if result.confident else "title", why, signals)
