"""Browsing memories: the newest that pass some filters, the best for typed words, or by folder."""

import math
import re
from os.path import exists  # pathlib's raises on a name that is too long
from typing import NamedTuple

from pm_memory.base import paths
from pm_memory.freshness.check import FreshnessChecker, annotate
from pm_memory.freshness.review import STATES, FreshnessCache
from pm_memory.memories.find import Condition, find_memories
from pm_memory.model import STATUSES, Record, parse_choice, parse_type
from pm_memory.ranking import loader
from pm_memory.ranking.rank import Question
from pm_memory.search import ladder
from pm_memory.store import memories
from pm_memory.store.db import LIST, listed
from pm_memory.store.workspace import Workspace
from pm_memory.text import words
from pm_memory.text.words import STOP_WORDS

PAGE_SIZE = 50
_MAX_FOLLOWED = 200  # missing paths that git is asked about
_LAST_WORD = re.compile(r"(?<![\w'’])[^\W\d_]{2,}$")


class Filters(NamedTuple):
    """One that is empty lets all memories pass, except that `status` is then `current`."""

    type: str = ""
    status: str = ""  # a status, or `any`
    freshness: str = ""
    author: str = ""


class Page(NamedTuple):
    """One page of a list."""

    total: int
    number: int
    size: int

    @classmethod
    def nearest(cls, total: int, number: int, size: int) -> "Page":
        page = cls(total, number, size)
        return page._replace(number=min(max(number, 1), page.last))

    @property
    def last(self) -> int:
        return max(math.ceil(self.total / self.size), 1)

    @property
    def part(self) -> slice:
        return slice((self.number - 1) * self.size, self.number * self.size)


class Matches(NamedTuple):
    confident: list[Record]
    weak: list[Record]
    completed: str | None  # the query with its last word finished, if that was needed
    note: str | None  # why the search is less than it could be


def newest(
    ws: Workspace, filters: Filters, number: int, size: int = PAGE_SIZE
) -> tuple[Page, list[Record]]:
    """Pinned memories first. Only the page's own records are read and checked."""
    among = _condition(ws, filters)
    query = f"SELECT m.standing = 2, m.updated_at, m.id FROM memories m WHERE {among.where}"
    rows = [row for db in ws.stores() for row in db.execute(query, among.params)]
    page = Page.nearest(len(rows), number, size)
    records = [ws.find(id) for _, _, id in sorted(rows, reverse=True)[page.part]]
    return page, annotate(ws, [record for record in records if record])


def matching(ws: Workspace, query: str, filters: Filters) -> Matches:
    """Never waits for the model: until it has loaded, words alone are matched."""
    among = _condition(ws, filters)
    embedder, reason = loader.load(ws, wait=False)
    query = query[: words.MAX_QUERY]
    named = ws.find(query)
    if named and among.holds_for(ws, named):
        return Matches(annotate(ws, [named]), [], None, None)
    completed = _with_last_word_finished(ws, query)
    question = Question(completed or query, embedder, heeds_labels=True)
    found = find_memories(ws, question, PAGE_SIZE, among)
    backlog = ladder.unembedded(ws, found.backlog, "memories")
    note = f"Keywords only: {reason}" if reason else backlog
    confident = [result.record for result in found.results if result.confident]
    weak = [result.record for result in found.results if not result.confident]
    return Matches(confident, weak, completed, note)


def authors(ws: Workspace) -> list[str]:
    query = f"SELECT DISTINCT {memories.AUTHOR} FROM memories m WHERE {memories.IS_MEMORY}"
    return sorted({name for db in ws.stores() for name in db.column(query) if name}, key=str.lower)


def _condition(ws: Workspace, filters: Filters) -> Condition:
    among = Condition(memories.IS_MEMORY)
    if filters.type:
        among = among.also("m.type = ?", parse_type(filters.type))
    if filters.author:
        among = among.also(f"{memories.AUTHOR} = ?", filters.author)
    status = parse_choice("status", filters.status or "current", (*STATUSES, "any"))
    if status == "current":
        among = among.also(memories.CURRENT)
    elif status != "any":
        among = among.also(f"{memories.STATUS} = ?", status)
    if filters.freshness:
        ids = FreshnessCache.of(ws).ids(parse_choice("freshness", filters.freshness, STATES))
        # The `+` has SQLite read the list once, and not once for each candidate of a search.
        among = among.also(f"+m.id IN {LIST}", listed(ids))
    return among


def _with_last_word_finished(ws: Workspace, query: str) -> str | None:
    """The index matches whole words, so a half-typed one becomes the commonest that it starts."""
    last = _LAST_WORD.search(query)
    if not last or last[0].casefold() in STOP_WORDS:
        return None
    start, stores = last[0].casefold(), ws.stores()

    def uses(word: str) -> int:
        counted = "SELECT entries FROM terms WHERE term = ?"
        return sum(db.value(counted, words.term(word)) or 0 for db in stores)

    if uses(start):
        return None
    longer = "SELECT word FROM words WHERE word > ? AND word < ? LIMIT 200"
    candidates = {word for db in stores for word in db.column(longer, start, start + "\U0010ffff")}
    best: str | None = max(sorted(candidates - STOP_WORDS), key=uses, default=None)
    return query[: last.start()] + best if best and uses(best) else None


class Folder(NamedTuple):
    """Each list has pinned memories and severe rules first, and then the newest."""

    ids: list[str]  # of all memories that name the folder or something in it
    own: list[str]  # of those that name the folder itself
    children: dict[str, list[str]]  # by the path of each file or folder directly in it


def open_folder(ws: Workspace, folder: str, only: set[str] | None = None) -> Folder:
    """`folder` is "" for the repository's root. It may be a file. `only` holds ids."""
    start = f"{folder}/" if folder else ""
    found = Folder([], [], {})
    for id, path in _named_paths(ws):
        if only is not None and id not in only:
            continue
        if path == folder:
            group = found.own
        elif path.startswith(start):
            child = start + path.removeprefix(start).partition("/")[0]
            group = found.children.setdefault(child, [])
        else:
            continue
        for ids in (found.ids, group):
            if id not in ids[-1:]:  # a memory's paths come one after another
                ids.append(id)
    return found


def _named_paths(ws: Workspace) -> list[tuple[str, str]]:
    """A memory's id with each path that it names. A glob stands for the folder that holds it."""
    rows = ws.store.execute(
        "SELECT m.id, f.prefix FROM memory_files f JOIN memories m USING (id) "
        f"WHERE {memories.CURRENT} AND {memories.IS_MEMORY} "
        "ORDER BY m.standing DESC, m.updated_at DESC, m.id"
    ).fetchall()
    named_by = {path: id for id, path in rows}
    missing = [id for path, id in named_by.items() if not exists(ws.project.root / path)]
    checker, moved = FreshnessChecker(ws), {}
    for record in filter(None, map(ws.find, missing[:_MAX_FOLLOWED])):
        for old, new in zip(record.files, checker.current_files(record), strict=True):
            if not exists(ws.project.root / paths.fixed_prefix(old)):
                moved[paths.fixed_prefix(old)] = paths.fixed_prefix(new)
    return [(id, moved.get(path, path)) for id, path in rows]
