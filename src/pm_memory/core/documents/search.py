"""Finding passages: the memories' ranking over chunks, then one step along links."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pm_memory.base import filler, paths, words
from pm_memory.core.documents import index, links
from pm_memory.core.documents.cite import Passage
from pm_memory.core.documents.index import Tree
from pm_memory.core.memories.find import Result
from pm_memory.core.ranking.corpus import Corpus
from pm_memory.core.ranking.filters import Filter
from pm_memory.core.ranking.rank import Question, rank

_TABLES = "chunks c CROSS JOIN files f ON f.blob = c.blob"
_FIELDS = (
    "(SELECT json_insert(json_set(fields, '$.path', f.path), '$.title', title) "
    "FROM blobs WHERE id = f.blob)"
)
_LAPSED = "(SELECT lapsed FROM blobs WHERE id = f.blob)"
_SNIPPET_CHARS = 320
_SEEDS, _LINKED, _LINKED_SHARE = 3, 2, 0.5
# An agent's client has put these in its context already.
_INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md")
_MARKUP_LINE = re.compile(r"\s*(?:#{1,6}\s.*|(\W)\1{2,}\s*|)")


class SectionQuery(NamedTuple):
    """The chunks of one tree that a search may return."""

    tree: Tree
    where: str
    params: tuple[Any, ...]

    @classmethod
    def of(
        cls, tree: Tree, filter: Filter | None = None, *, for_pack: bool = False
    ) -> "SectionQuery":
        shelf = cls(tree, "f.tree = ?", (tree.id,))
        if filter:
            where, params = filter.on_json(_FIELDS)
            shelf = shelf.also(where, *params)
        for name in _INSTRUCTIONS if for_pack else ():
            shelf = shelf.also("'/' || f.path NOT GLOB ?", f"*/{name}")
        return shelf.also(f"{_LAPSED} = ''") if for_pack else shelf

    def also(self, where: str, *params: Any) -> "SectionQuery":
        return SectionQuery(self.tree, f"{self.where} AND {where}", (*self.params, *params))

    @property
    def corpus(self) -> Corpus:
        return Corpus(self.tree.db, _TABLES, self.where, self.params)

    def entry(self, entry: int) -> Passage | None:
        return next(iter(self._select(_TABLES, "c.entry = ?", entry)), None)

    def sections(self, path: str) -> list[Passage]:
        return self._select("files f CROSS JOIN chunks c ON f.blob = c.blob", "f.path = ?", path)

    def _select(self, tables: str, where: str, value: Any) -> list[Passage]:
        rows = self.tree.db.execute(
            f"SELECT f.path, c.heading, c.first, c.last, c.text, {_LAPSED} FROM {tables} "
            f"WHERE {where} AND {self.where} ORDER BY length(f.path), f.path, c.first",
            (value, *self.params),
        ).fetchall()
        # The last defence against old text: the file may have changed since the refresh.
        current = {path for path in {row[0] for row in rows} if index.is_current(self.tree, path)}
        return [Passage(*row[:5])._replace(lapsed=row[5]) for row in rows if row[0] in current]


class Found(NamedTuple):
    passages: list[Passage]
    backlog: int = 0  # sections with no vector yet


def find(shelf: SectionQuery, question: Question, limit: int, *, weak: bool = False) -> Found:
    """The best passages. No document gets more than two places, or half of a longer list."""
    if not shelf.tree.db.value("SELECT entries FROM entry_totals"):
        return Found([])
    ranking = rank([shelf.corpus], question, limit)
    found, taken = list[Passage](), Counter[str]()
    for hit in ranking.hits:
        passage = shelf.entry(hit.entry) if hit.confident or weak else None
        if passage and taken[passage.path] < max(2, limit // 2):
            taken[passage.path] += 1
            passage = passage._replace(score=hit.score, confident=hit.confident)
            found.append(with_snippet(passage, hit.keyword.terms))
        if len(found) == limit:
            break
    return Found(found, ranking.backlog)


def linked(
    shelf: SectionQuery, question: Question, passages: list[Passage], memories: list[Result]
) -> list[Passage]:
    """A few more documents: those that the best results link to or name."""
    seen, found = {passage.path for passage in passages}, list[Passage]()
    for score, via, path, anchor in _leads(shelf.tree, passages, memories):
        sections = shelf.sections(path) if path not in seen else []
        seen.add(path)
        if sections:
            terms = [word.term for word in filler.query_words(question.text)]
            named = (s for s in sections if anchor and _slug(s.heading) == _slug(anchor))
            best = next(named, None) or max(sections[:50], key=lambda s: _shared(s.text, terms))
            found.append(with_snippet(best, terms)._replace(score=score * _LINKED_SHARE, via=via))
        if len(found) == _LINKED:
            break
    return found


def _leads(
    tree: Tree, passages: list[Passage], memories: list[Result]
) -> Iterator[tuple[float, str, str, str]]:
    for result in (result for result in memories[:_SEEDS] if result.confident):
        for path in result.record.files[:20] if result.record.status == "current" else ():
            yield result.score, result.record.uri, path, ""
    for passage in (passage for passage in passages[:_SEEDS] if passage.confident):
        for edge in links.outgoing(tree, passage.path, passage.first, passage.last):
            if edge.explicit:
                yield passage.score, passage.uri, edge.target, edge.anchor


def citing(shelf: SectionQuery, path: str) -> list[tuple[Passage, links.Edge]]:
    """The passages that link to or mention a file, or anything in a folder or glob. Links first."""
    edges = links.incoming(shelf.tree, path)
    if paths.is_glob(path) or os.path.isdir(shelf.tree.root / path):
        edges += links.into(shelf.tree, path)
    found: dict[str, tuple[Passage, links.Edge]] = {}
    sections: dict[str, list[Passage]] = {}
    for edge in sorted(edges, key=lambda edge: not edge.explicit):
        if edge.source not in sections:
            sections[edge.source] = shelf.sections(edge.source)
        if passage := next((s for s in sections[edge.source] if edge.line <= s.last), None):
            terms = [word.term for word in words.words(edge.target)]
            found.setdefault(passage.uri, (with_snippet(passage, terms), edge))
    return list(found.values())


def with_snippet(passage: Passage, terms: Iterable[str]) -> Passage:
    """Quote from the start, or from the line that has most of `terms` if that would be cut off."""
    wanted, lines = list(terms), passage.text.split("\n")
    prose = [
        n
        for n, line in enumerate(lines)
        if not _MARKUP_LINE.fullmatch(line) and line.strip() != passage.heading
    ] or [0]
    start = prose[0]
    if sum(len(line) + 1 for line in lines[start:]) > _SNIPPET_CHARS:
        best = max(prose, key=lambda n: _shared(lines[n], wanted)) if wanted else start
        if sum(len(line) + 1 for line in lines[start : best + 1]) > _SNIPPET_CHARS:
            start = best
    rest = "\n".join(lines[start:])
    if len(lines[start]) > _SNIPPET_CHARS:  # a paragraph on one line
        sentences = re.finditer(
            r"\S.{0,200}?(?:[.!?](?=\s)|。|$)|\S.{0,200}", lines[start][:20_000]
        )
        chosen = max(sentences, key=lambda found: _shared(found[0], wanted), default=None)
        rest = rest[chosen.start() :] if chosen and chosen.end() > _SNIPPET_CHARS else rest
    if len(rest) > _SNIPPET_CHARS:
        rest = re.sub(r"\s\S{0,40}\Z", "", rest[: _SNIPPET_CHARS + 1])
    return passage._replace(snippet=rest.strip())


def _shared(passage: str, terms: list[str]) -> int:
    # A stem is nearly always the start of its word, and this is far cheaper than stemming.
    lowered = passage.lower()
    return sum(term.removesuffix("i") in lowered for term in terms)


def _slug(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())
