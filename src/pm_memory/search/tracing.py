"""Keeping a trace of each search, so that a person can see why it answered so and label it."""

import sqlite3
from contextlib import suppress

from pm_memory.memories import render
from pm_memory.memories.find import Result
from pm_memory.model import Json
from pm_memory.ranking.terms import Vocabulary
from pm_memory.redact.scrub import redact
from pm_memory.store import traces
from pm_memory.store.log import timestamp
from pm_memory.store.traces import Shown, Trace, deliveries
from pm_memory.store.workspace import Workspace
from pm_memory.text.words import MAX_QUERY, query_words

SEARCH, CONTEXT = "search", "context"  # the events of these traces


def of_search(ws: Workspace, query: str, options: Json, results: list[Result]) -> None:
    shown = [_explained(result) for result in results if result.record.type != "transcript"]
    lines = [render.entry(result.record, brief=not result.confident) for result in results]
    keep(ws, SEARCH, query, options, render.tokens("\n".join(lines)), shown)


def keep(
    ws: Workspace, event: str, query: str, options: Json, tokens: int, shown: list[Shown]
) -> None:
    if ws.caller.read_only:
        return
    # Redacted before it is cut: half of a secret would no longer be recognised.
    safe = redact(query[: 2 * MAX_QUERY], block=False).text[:MAX_QUERY]
    paths = [redact(path, block=False).text for path in options.get("paths", ())]
    with suppress(sqlite3.OperationalError, OSError):  # a search works on a full disk
        terms = Vocabulary(ws.stores()).counts(word.term for word in query_words(safe))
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
