"""The Python API: a small typed front over the core. See docs/python.md."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pm_memory.base.memory import parse_type
from pm_memory.core.memories.draft import Draft
from pm_memory.errors import PmError
from pm_memory.store.db import coded_errors
from pm_memory.store.workspace import Workspace
from pm_memory.tools import catalog
from pm_memory.tools.save import claimed_command, store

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
    confident: bool  # false for a search result below the relevance floor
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
            workspace = Workspace.open(path, source="api")
        workspace.read_only = read_only
        return cls(workspace)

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
    ) -> Saved:
        """Redact and save a memory. The same type and title again makes a new revision."""
        content = {"type": parse_type(type), "title": title, "summary": summary, "command": command}
        details = {"reasoning": reasoning, "files": _listed(files) or None, "severity": severity}
        with self._using() as ws:
            claim = claimed_command(ws, 0) if content["type"] == "verified_command" else {}
            draft = Draft({**content, **details, **claim}, visibility, tuple(_listed(supersedes)))
            data = store(ws, draft).data
        similar = tuple(other["id"] for other in data["similar"])
        return Saved(data["id"], data["outcome"], tuple(data["redactions"]), similar)

    def search(
        self,
        query: str,
        *,
        types: Iterable[str] = (),
        limit: int = 8,
        fast: bool = False,
        history: bool = False,
    ) -> list[Entry]:
        """Memories for a query, best first. `fast` is by keyword and loads no model."""
        options = {"types": _listed(types), "limit": limit, "fast": fast, "history": history}
        with self._using() as ws:
            reply = catalog.call(ws, catalog.find("search_memory"), {"query": query, **options})
        return [_entry(result) for result in reply.data["results"]]

    def context(
        self, task: str | None = None, *, files: Iterable[str] = (), max_tokens: int | None = None
    ) -> Context:
        """The pack that an agent would get for a task."""
        arguments = {"task": task, "files": _listed(files), "maxTokens": max_tokens}
        with self._using() as ws:
            reply = catalog.call(ws, catalog.find("get_project_context"), arguments)
        data, text = reply.data, reply.text
        memories = tuple(map(_entry, data["memories"]))
        return Context(
            text or "" if data["tokens"] else "", memories, data["omitted"], data["tokens"]
        )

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


def _entry(data: dict[str, Any]) -> Entry:
    return Entry(
        id=data["id"],
        type=data["type"],
        title=data["title"],
        summary=data["summary"],
        files=tuple(data["files"]),
        status=data["status"],
        stale=data.get("freshness", {}).get("state") == "stale",
        score=data.get("score"),
        confident=data.get("confident", True),
        data=data,
    )
