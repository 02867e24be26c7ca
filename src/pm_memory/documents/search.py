"""Finding passages, for a search or a pack: the memories' ranking, then one step along links."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pm_memory import git
from pm_memory.base import paths
from pm_memory.base.project import Project
from pm_memory.documents import cite, index
from pm_memory.documents.cite import Passage
from pm_memory.documents.collections import PROJECT_COLLECTION
from pm_memory.documents.tree import Tree
from pm_memory.memories.find import Result
from pm_memory.ranking.filters import Filter
from pm_memory.ranking.lexical import Corpus
from pm_memory.ranking.rank import Question, rank
from pm_memory.store.db import LIST, listed
from pm_memory.text import markdown, prose, words

_TABLES = "chunks c CROSS JOIN files f ON f.blob = c.blob"
_FIELDS = (
    "(SELECT json_insert(json_set(fields, '$.path', f.path), '$.title', title) "
    "FROM blobs WHERE id = f.blob)"
)
_LAPSED = "(SELECT lapsed FROM blobs WHERE id = f.blob)"
_TOP_FOLDER = "substr(f.path, 1, instr(f.path, '/'))"
_SNIPPET_CHARS = 320
_SEEDS, _LINKED, _LINKED_SHARE = 3, 2, 0.5
_BY_TASK, _BY_FILE, _MAX_FILES = 3, 2, 20
_PLAN_LIFETIME = "14.days"  # since its last commit
_LINKS = r"(?m)^\s*(?:\.\. _|\[[^\]\n]*\]: ).*|\[[^\[\]]*\]\([^()]*\)|`[^`]*`_|https?://\S+"
_FINISHED = "(SELECT finished FROM blobs WHERE id = f.blob)"
# An agent's client has put these in its context already.
_INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md")


class SectionQuery(NamedTuple):
    """The chunks of one tree that a search may return."""

    tree: Tree
    where: str
    params: tuple[Any, ...]

    @classmethod
    def of(
        cls, tree: Tree, filter: Filter | None = None, collections: list[str] | None = None
    ) -> "SectionQuery":
        """`collections` are known names, among which `project` is the repository."""
        sections = cls(tree, "f.tree = ?", (tree.id,))
        if filter:
            where, params = filter.on_json(_FIELDS)
            sections = sections.also(where, *params)
        if not collections:
            return sections
        if PROJECT_COLLECTION in collections:
            unwanted = [each.prefix for each in tree.collections if each.name not in collections]
            return sections.also(f"{_TOP_FOLDER} NOT IN {LIST}", listed(unwanted))
        wanted = [each.prefix for each in tree.collections if each.name in collections]
        return sections.also(f"{_TOP_FOLDER} IN {LIST}", listed(wanted))

    def also(self, where: str, *params: Any) -> "SectionQuery":
        return SectionQuery(self.tree, f"{self.where} AND {where}", (*self.params, *params))

    @property
    def corpus(self) -> Corpus:
        return Corpus(self.tree.db, _TABLES, self.where, self.params)

    def sections(self, path: str) -> list[Passage]:
        return self.select("files f CROSS JOIN chunks c ON f.blob = c.blob", "f.path = ?", path)

    def select(self, tables: str, where: str, value: Any) -> list[Passage]:
        rows = self.tree.db.execute(
            f"SELECT f.path, c.heading, c.first, c.last, c.text, {_LAPSED} FROM {tables} "
            f"WHERE {where} AND {self.where} ORDER BY length(f.path), f.path, c.first",
            (value, *self.params),
        ).fetchall()
        visibility = self.tree.visibility
        # A file may have changed since the refresh.
        current = {path for path in {row[0] for row in rows} if index.is_current(self.tree, path)}
        return [
            Passage(path, heading, first, last, text, lapsed=lapsed, visibility=visibility(path))
            for path, heading, first, last, text, lapsed in rows
            if path in current
        ]


class Found(NamedTuple):
    passages: list[Passage]
    backlog: int = 0  # sections with no vector yet


def find(sections: SectionQuery, question: Question, limit: int, *, weak: bool = False) -> Found:
    """The best passages. No document gets more than two places, or half of a longer list."""
    if not sections.tree.db.value("SELECT entries FROM entry_totals"):
        return Found([])
    ranking = rank([sections.corpus], question, limit)
    found, taken = list[Passage](), Counter[str]()
    for hit in ranking.hits:
        if not hit.confident and not weak:
            continue
        passage = next(iter(sections.select(_TABLES, "c.entry = ?", hit.entry)), None)
        if passage and taken[passage.path] < max(2, limit // 2):
            taken[passage.path] += 1
            passage = passage._replace(score=hit.score, confident=hit.confident)
            found.append(_with_snippet(passage, hit.keyword.terms))
        if len(found) == limit:
            break
    return Found(found, ranking.backlog)


def linked(
    sections: SectionQuery, question: Question, passages: list[Passage], memories: list[Result]
) -> list[Passage]:
    """A few more documents: those that the best results link to or name."""
    seen, terms = {passage.path for passage in passages}, question.terms
    found: list[Passage] = []
    for score, via, path, anchor in _links_from(sections.tree, passages, memories):
        candidates = [] if path in seen else sections.sections(path)
        seen.add(path)
        if not candidates:
            continue
        named = (each for each in candidates if anchor and _slug(each.heading) == _slug(anchor))
        best = next(named, None)
        best = best or max(candidates[:50], key=lambda each: prose.shared_terms(each.text, terms))
        found.append(_with_snippet(best, terms)._replace(score=score * _LINKED_SHARE, via=via))
        if len(found) == _LINKED:
            break
    return found


def _links_from(
    tree: Tree, passages: list[Passage], memories: list[Result]
) -> Iterator[tuple[float, str, str, str]]:
    """Each link's score, where it stands, the path that it leads to, and its anchor."""
    for result in memories[:_SEEDS]:
        if result.confident and result.record.status == "current":
            for path in result.record.files[:20]:
                yield result.score, result.record.uri, path, ""
    for passage in (passage for passage in passages[:_SEEDS] if passage.confident):
        for edge in cite.links_from(tree, passage.path, passage.first, passage.last):
            if edge.explicit:
                yield passage.score, passage.uri, edge.target, edge.anchor


def citing(
    sections: SectionQuery, path: str, *, through_folders: bool = True
) -> list[tuple[Passage, cite.Edge]]:
    """The passages that link to or mention a file, or anything in a folder or glob. Links first.

    With `through_folders`, so does one that names only a folder above it.
    """
    edges = cite.links_to(sections.tree, path)
    if not through_folders:
        edges = [edge for edge in edges if edge.target == path]
    if paths.is_glob(path) or os.path.isdir(sections.tree.full_path(path)):
        edges += cite.links_into(sections.tree, path)
    found: dict[str, tuple[Passage, cite.Edge]] = {}
    by_document = {source: sections.sections(source) for source in {e.source for e in edges}}
    for edge in sorted(edges, key=lambda edge: not edge.explicit):
        passage = next((each for each in by_document[edge.source] if edge.line <= each.last), None)
        if passage:
            terms = [word.term for word in words.words(edge.target)]
            found.setdefault(passage.uri, (_with_snippet(passage, terms), edge))
    return list(found.values())


def _with_snippet(passage: Passage, terms: Iterable[str]) -> Passage:
    """Quote from the start, or from the line that has most of `terms` if that would be cut off."""
    wanted, lines = list(terms), passage.text.split("\n")
    is_text = [not markdown.is_markup(line) and line.strip() != passage.heading for line in lines]
    numbers = [n for n in range(len(lines)) if is_text[n]] or [0]
    start = numbers[0]
    if sum(len(line) + 1 for line in lines[start:]) > _SNIPPET_CHARS:
        best = max(numbers, key=lambda n: prose.shared_terms(lines[n], wanted))
        if sum(len(line) + 1 for line in lines[start : best + 1]) > _SNIPPET_CHARS:
            start = best
    rest = "\n".join(lines[start:])
    if len(lines[start]) > _SNIPPET_CHARS:  # a paragraph on one line
        rest = prose.best_passage(lines[start], wanted, _SNIPPET_CHARS)
    if len(rest) > _SNIPPET_CHARS:
        rest = re.sub(r"\s\S{0,40}\Z", "", rest[: _SNIPPET_CHARS + 1])
    return passage._replace(snippet=rest.strip())


def _slug(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


def for_pack(
    sections: SectionQuery, question: Question | None, files: list[str], *, graph: bool
) -> list[Passage]:
    """Passages that match the task, then those that name its files, then linked ones.

    A changelog, a finished plan or a fixture gets one place, and only if nothing else does.
    """
    sections = sections.also(f"{_LAPSED} = ''")  # it does not call itself superseded or the like
    for name in _INSTRUCTIONS:
        sections = sections.also("'/' || f.path NOT GLOB ?", f"*/{name}")
    living = sections.also(
        f"(f.role = 'guide' OR f.path IN {LIST}) AND NOT {_FINISHED}",
        listed(_plans_under_way(sections.tree)),
    )
    matching = find(living, question, _BY_TASK).passages if question else []
    further = linked(living, question, matching, []) if question and graph else []
    unique: dict[str, Passage] = {}
    for passage in [*matching, *_naming(living, question, files), *further]:
        unique.setdefault(passage.uri, passage)
    found = find(sections, question, 1).passages if question and not unique else unique.values()
    return list(filter(_has_prose, found))


def _has_prose(passage: Passage) -> bool:
    """A list of references shares its words with many tasks, and says nothing of them."""
    return any(map(str.isalpha, re.sub(_LINKS, "", passage.text.replace(passage.heading, "", 1))))


def _naming(sections: SectionQuery, question: Question | None, files: list[str]) -> list[Passage]:
    """One passage a document that names these very files: the closest to the task."""
    terms = question.terms if question else []
    cited = (citing(sections, file, through_folders=False) for file in files[:_MAX_FILES])
    found = [passage for each in cited for passage, _ in each]
    found.sort(key=lambda passage: -prose.shared_terms(passage.text, terms))
    best: dict[str, Passage] = {}
    for passage in found:
        best.setdefault(passage.path, passage)
    return list(best.values())[:_BY_FILE]


def _plans_under_way(tree: Tree) -> list[str]:
    """The plans that are uncommitted, or were committed lately. Without git, all of them."""
    generation = tree.db.value("SELECT generation FROM trees WHERE id = ?", tree.id)
    known = tree.db.cache.get(_plans_under_way)
    if known and known[0] == (tree.id, generation):
        return list(known[1])
    plans = tree.db.column("SELECT path FROM files WHERE tree = ? AND role = 'plan'", tree.id)
    if not plans:
        return []
    root = tree.collections[0].folder
    repo = git.Repo(Project(root, root))
    try:
        lately = {*repo.touched_lately(_PLAN_LIFETIME), *repo.changed("HEAD")}
        finished = set(repo.tracked()) - lately
    except git.GitError:
        return plans
    under_way = [path for path in plans if path not in finished]
    tree.db.cache[_plans_under_way] = (tree.id, generation), under_way
    return under_way
