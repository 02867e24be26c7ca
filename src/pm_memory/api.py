"""The Python API: a small typed front over the core. See docs/tools.md."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from pm_memory.base import paths
from pm_memory.delivery import task as task_pack
from pm_memory.delivery.pack import MAX_TOKENS, MIN_TOKENS
from pm_memory.documents.cite import Passage
from pm_memory.errors import PmError, invalid
from pm_memory.memories import adding
from pm_memory.memories.draft import new_draft
from pm_memory.memories.find import Result
from pm_memory.model import Caller, Record
from pm_memory.search import ladder
from pm_memory.store.db import coded_errors
from pm_memory.store.workspace import Workspace

__all__ = ["Context", "Entry", "Memory", "PmError", "Saved"]


@dataclass(frozen=True)
class Entry:
    """One memory. `data` is all of it, in the JSON shape that the tools give."""

    id: str
    type: str
    title: str
    summary: str
    files: tuple[str, ...]
    status: str
    stale: bool
    score: float | None  # from `search` only
    confident: bool  # false for a weak match
    data: dict[str, Any] = field(repr=False, compare=False)


@dataclass(frozen=True)
class Saved:
    id: str
    outcome: str  # created, updated or unchanged
    redactions: tuple[str, ...]  # the kinds of secret that were taken out
    similar: tuple[str, ...]  # the ids of current memories that it resembles


@dataclass(frozen=True)
class Context:
    text: str  # Markdown for a prompt; empty when nothing is relevant
    memories: tuple[Entry, ...]
    omitted: int
    tokens: int


class Memory:
    """A project's memory. Get one from `Memory.open`. Faults raise `PmError`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock = threading.Lock()

    @classmethod
    def open(cls, path: str | Path | None = None, *, read_only: bool = False) -> Self:
        """The memory of the project that `path` is in. `pm init` must have been run there."""
        with coded_errors():
            return cls(Workspace.open(path, Caller("api", read_only=read_only)))

    def save(
        self,
        type: str,
        summary: str,
        *,
        title: str | None = None,
        reasoning: str | None = None,
        files: Iterable[str] = (),
        severity: str | None = None,
        command: str | None = None,
        visibility: str | None = None,
        supersedes: Iterable[str] = (),
        when: str | None = None,
    ) -> Saved:
        """Redact and save a memory. The same type and title again makes a new revision."""
        fields = {"title": title, "summary": summary, "command": command, "reasoning": reasoning}
        details = {"files": _listed(files) or None, "severity": severity, "when": when}
        with self._using() as ws:
            draft = new_draft(
                ws,
                type,
                {**fields, **details},
                visibility=visibility,
                supersedes=_listed(supersedes),
            )
            saved = adding.add(ws, draft)
        similar = tuple(other.id for other in saved.similar)
        return Saved(saved.record.id, saved.outcome, saved.redactions, similar)

    def search(
        self,
        query: str,
        *,
        types: Iterable[str] = (),
        limit: int = 8,
        fast: bool = False,
        history: bool = False,
    ) -> list[Entry]:
        """Memories for a query, best first. `fast` is by keyword and loads no model.

        With `doc` among the `types`, passages of documents follow the memories.
        """
        wanted = ladder.parse_types(_listed(types)) or list(ladder.MEMORY_TYPES)
        with self._using() as ws:
            found = ladder.search(ws, query, types=wanted, limit=limit, fast=fast, history=history)
        return [*map(_found_entry, found.results), *map(_passage_entry, found.docs)]

    def context(
        self, task: str | None = None, *, files: Iterable[str] = (), max_tokens: int | None = None
    ) -> Context:
        """The pack that an agent would get for a task."""
        if max_tokens is not None and not MIN_TOKENS <= max_tokens <= MAX_TOKENS:
            raise invalid(f"`max_tokens` must be between {MIN_TOKENS} and {MAX_TOKENS}.")
        with self._using() as ws:
            named = [paths.relative(ws.project, ws.cwd, file) for file in _listed(files) if file]
            built = task_pack.build(
                ws, task_pack.Request((task or "").strip(), named, max_tokens=max_tokens)
            )
        return Context(built.text, tuple(map(_entry, built.memories)), built.omitted, built.tokens)

    def close(self) -> None:
        with self._lock:
            self._workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _using(self) -> Iterator[Workspace]:
        with self._lock, coded_errors():
            yield self._workspace


def _listed(values: Iterable[str]) -> list[str]:
    return [values] if isinstance(values, str) else [str(value) for value in values]


def _entry(record: Record) -> Entry:
    return Entry(
        id=record.id,
        type=record.type,
        title=record.title,
        summary=record.summary,
        files=tuple(record.files),
        status=record.status,
        stale=record.is_stale,
        score=None,
        confident=True,
        data=record.as_json(),
    )


def _found_entry(result: Result) -> Entry:
    score, entry = round(result.score, 4), _entry(result.record)
    return replace(entry, score=score, confident=result.confident, data=result.as_json())


def _passage_entry(passage: Passage) -> Entry:
    return Entry(
        id=passage.uri,
        type="doc",
        title=passage.heading or passage.path,
        summary=passage.snippet,
        files=(passage.path,),
        status="current",
        stale=False,
        score=passage.score,
        confident=passage.confident,
        data=passage.as_json(),
    )
