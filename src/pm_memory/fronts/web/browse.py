"""A page of memories: the newest that pass the filters, or the best for what is being typed."""

import re
from typing import NamedTuple

from pm_memory.base import words as text
from pm_memory.base.filler import STOP_WORDS
from pm_memory.base.memory import STATUSES, Json, Record, parse_choice, parse_type
from pm_memory.core.freshness.check import annotate
from pm_memory.core.memories.find import Condition, find_memories
from pm_memory.core.ranking import loader
from pm_memory.core.ranking.filters import Filter
from pm_memory.core.ranking.rank import Question
from pm_memory.core.search import ladder
from pm_memory.fronts.web.survey import STATES, Survey
from pm_memory.store import memories
from pm_memory.store.db import LIST, listed
from pm_memory.store.workspace import Workspace

PAGE = 50
_AUTHOR = f"json_extract(m.data, '$[{Record._fields.index('source')}].author')"
_LAST_WORD = re.compile(r"(?<![\w'’])[^\W\d_]{2,}$")


class Page(NamedTuple):
    records: list[Record]
    total: int
    number: int = 1
    size: int = PAGE

    @property
    def last(self) -> int:
        return max(-(-self.total // self.size), 1)

    @property
    def skipped(self) -> int:
        return (self.number - 1) * self.size

    def turned_to(self, number: int) -> "Page":
        return self._replace(number=min(max(number, 1), self.last))


class Matches(NamedTuple):
    confident: list[Record]
    weak: list[Record]
    completed: str | None  # the query with its last word finished, if that was needed
    note: str | None  # why the search is less than it could be


def condition(ws: Workspace, filters: Json) -> Condition:
    """Current memories, unless `status` names another or `any`."""
    types = [parse_type(filters["type"])] if filters.get("type") else []
    author = Filter("eq", "source.author", filters["author"]) if filters.get("author") else None
    among = ladder.memory_condition(types, True, author).also(memories.IS_MEMORY)
    status = parse_choice("status", filters.get("status") or "current", (*STATUSES, "any"))
    if status != "any":
        among = among.also("m.status = ?", status)
    if state := filters.get("freshness"):
        ids = Survey.of(ws).ids(parse_choice("freshness", state, STATES))
        # The `+` has SQLite read the list once, and not once for each candidate of a search.
        among = among.also(f"+m.id IN {LIST}", listed(ids))
    return among


def newest(ws: Workspace, among: Condition, number: int, size: int = PAGE) -> Page:
    """Pinned memories first. Only the page's own records are read and checked."""
    query = f"SELECT m.standing = 2, m.updated_at, m.id FROM memories m WHERE {among.where}"
    rows = [row for db in ws.stores() for row in db.execute(query, among.params)]
    page = Page([], len(rows), size=size).turned_to(number)
    ids = [row[-1] for row in sorted(rows, reverse=True)[page.skipped :][:size]]
    return page._replace(records=annotate(ws, filter(None, map(ws.find, ids))))


def matching(ws: Workspace, query: str, among: Condition) -> Matches:
    """Never waits for the model: until it has loaded, words alone are matched."""
    embedder, reason = loader.load(ws, wait=False)
    query = query[: text.MAX_QUERY]
    named = [r for r in [ws.find(query)] if r and among.holds_for(ws, r)]
    completed = None if named else _completed(ws, query)
    found = find_memories(ws, Question(completed or query, embedder), PAGE, among)
    results = [r for r in found.results if not named or r.record.id != named[0].id]
    return Matches(
        annotate(ws, named) + [result.record for result in results if result.confident],
        [result.record for result in results if not result.confident],
        completed,
        f"Keywords only: {reason}" if reason else ladder.unembedded(found.backlog, "memories"),
    )


def authors(ws: Workspace) -> list[str]:
    query = f"SELECT DISTINCT {_AUTHOR} FROM memories m WHERE {memories.IS_MEMORY}"
    return sorted({name for db in ws.stores() for name in db.column(query) if name}, key=str.lower)


def _completed(ws: Workspace, query: str) -> str | None:
    """The index matches whole words, so a half-typed one becomes the commonest that it starts."""
    if not (last := _LAST_WORD.search(query)) or (start := last[0].casefold()) in STOP_WORDS:
        return None
    spelled = "SELECT word FROM words WHERE word > ? AND word < ? LIMIT 200"
    stores, end = ws.stores(), start + "\U0010ffff"

    def uses(word: str) -> int:
        counted = "SELECT entries FROM terms WHERE term = ?"
        return sum(db.value(counted, text.term(word)) or 0 for db in stores)

    if uses(start):
        return None
    words = {word for db in stores for word in db.column(spelled, start, end)} - STOP_WORDS
    best = max(sorted(words), key=uses, default=None)
    return query[: last.start()] + best if best and uses(best) else None
