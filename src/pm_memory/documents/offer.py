"""The passages that a pack offers for a task. Nobody asked for them, so few are enough."""

import re

from pm_memory import git
from pm_memory.base.project import Project
from pm_memory.documents import search
from pm_memory.documents.cite import Passage
from pm_memory.documents.search import SectionQuery
from pm_memory.documents.tree import Tree
from pm_memory.ranking.rank import Question
from pm_memory.store.db import LIST, listed
from pm_memory.text import filler, prose

_BY_TASK, _BY_FILE, _MAX_FILES = 3, 2, 20
_PLAN_LIFETIME = "14.days"  # since its last commit
_LINKS = r"(?m)^\s*(?:\.\. _|\[[^\]\n]*\]: ).*|\[[^\[\]]*\]\([^()]*\)|`[^`]*`_|https?://\S+"
_FINISHED = "(SELECT finished FROM blobs WHERE id = f.blob)"
# An agent's client has put these in its context already.
_INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md")


def for_pack(
    sections: SectionQuery, question: Question | None, files: list[str], *, graph: bool
) -> list[Passage]:
    """Passages that match the task, then those that name its files, then linked ones.

    A changelog, a finished plan or a fixture gets one place, and only if nothing else does.
    """
    sections = sections.in_force()
    for name in _INSTRUCTIONS:
        sections = sections.also("'/' || f.path NOT GLOB ?", f"*/{name}")
    living = sections.also(
        f"(f.role = 'guide' OR f.path IN {LIST}) AND NOT {_FINISHED}",
        listed(_plans_under_way(sections.tree)),
    )
    matching, linked = [], []
    if question:
        matching = search.find(living, question, _BY_TASK).passages
    if question and graph:
        linked = search.linked(living, question, matching, [])
    unique: dict[str, Passage] = {}
    for passage in [*matching, *_naming(living, question, files), *linked]:
        unique.setdefault(passage.uri, passage)
    if question and not unique:
        return list(filter(_has_prose, search.find(sections, question, 1).passages))
    return list(filter(_has_prose, unique.values()))


def _has_prose(passage: Passage) -> bool:
    """A list of references shares its words with many tasks, and says nothing of them."""
    return any(map(str.isalpha, re.sub(_LINKS, "", passage.text.replace(passage.heading, "", 1))))


def _naming(sections: SectionQuery, question: Question | None, files: list[str]) -> list[Passage]:
    """One passage a document that names these very files: the closest to the task."""
    terms: list[str] = []
    if question:
        terms = [word.term for word in filler.query_words(question.text)]
    found = [
        passage
        for file in files[:_MAX_FILES]
        for passage, _ in search.citing(sections, file, through_folders=False)
    ]
    found.sort(key=lambda passage: -prose.shared_terms(passage.text, terms))
    best: dict[str, Passage] = {}
    for passage in found:
        best.setdefault(passage.path, passage)
    return list(best.values())[:_BY_FILE]


def _plans_under_way(tree: Tree) -> list[str]:
    """The plans that are uncommitted, or were committed lately. Without git, all of them."""
    generation = tree.db.value("SELECT generation FROM trees WHERE id = ?", tree.id)
    known = tree.db.cache.get("plans under way")
    if known and known[0] == (tree.id, generation):
        return list(known[1])
    plans = tree.db.column("SELECT path FROM files WHERE tree = ? AND role = 'plan'", tree.id)
    if not plans:
        return []
    repo = git.Repo(Project(tree.root, tree.root))
    try:
        finished = set(repo.tracked()) - {
            *repo.touched_lately(_PLAN_LIFETIME),
            *repo.changed("HEAD"),
        }
    except git.GitError:
        return plans
    under_way = [path for path in plans if path not in finished]
    tree.db.cache["plans under way"] = (tree.id, generation), under_way
    return under_way
