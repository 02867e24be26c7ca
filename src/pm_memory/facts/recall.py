"""`recall`: the current facts of some scopes, within a budget."""

from pm_memory.memories import echo, render
from pm_memory.memories.draft import parse_scopes
from pm_memory.memories.find import Found, Result
from pm_memory.memories.similar import resembling
from pm_memory.model import Json
from pm_memory.ranking.filters import Filter
from pm_memory.ranking.rank import Question
from pm_memory.search import ladder
from pm_memory.store.db import LIST, listed
from pm_memory.store.workspace import Workspace

MAX_FACTS, MAX_TOKENS = 8, 512
_CONSIDERED = 64  # `omitted` counts among this many
_SHOWN = "id uri type summary scopes visibility hash updatedAt score confident".split()


def recall(
    ws: Workspace,
    query: str,
    scopes: list[str],
    *,
    max_facts: int = MAX_FACTS,
    max_tokens: int = MAX_TOKENS,
    filter: Filter | None = None,
    semantic_only: bool = False,
) -> Json:
    scopes = parse_scopes(scopes)
    question, reason = ladder.ask(ws, query, semantic_only=semantic_only)
    found = matching(ws, question, scopes, _CONSIDERED, filter)
    chosen, room = list[Result](), max_tokens
    for result in found.results:
        cost = render.tokens(result.record.content.get("title", "") + result.record.summary)
        if len(chosen) < max_facts and cost <= room:
            chosen.append(result)
            room -= cost
    omitted = len(found.results) - len(chosen)
    notes = {
        "hint": _hint(chosen, omitted),
        "reason": reason or ladder.unembedded(found.backlog, "memories"),
    }
    return {
        "facts": [fact_json(result) for result in chosen],
        "omitted": omitted,
        "mode": ladder.mode(question),
        "receipt": echo.receipt([result.record for result in chosen]),
        **{name: note for name, note in notes.items() if note},
    }


def matching(
    ws: Workspace, question: Question, scopes: list[str], limit: int, filter: Filter | None = None
) -> Found:
    """Facts above the relevance floor, or with a word of the question, in any of `scopes`."""
    condition = ladder.memory_condition(["fact"], False, filter).also(
        f"EXISTS (SELECT 1 FROM memory_scopes s WHERE s.id = m.id AND s.scope IN {LIST})",
        listed(scopes),
    )
    return resembling(ws, question, limit, condition)


def fact_json(result: Result) -> Json:
    """A memory's JSON without its bookkeeping, which would outweigh the budget many times."""
    record, whole = result.record, result.as_json()
    names = list(_SHOWN)
    if "title" in record.content:
        names.append("title")
    if record.is_stale:
        names.append("freshness")
    if record.conflicts:
        names.append("conflict")
    return {name: whole[name] for name in names}


def _hint(chosen: list[Result], omitted: int) -> str | None:
    if omitted:
        return f"{omitted} more matched: raise maxFacts or maxTokens, or narrow the query."
    if not any(result.confident for result in chosen):
        return "No confident match in these scopes. Try other words or scopes, or search_memory."
    return None
