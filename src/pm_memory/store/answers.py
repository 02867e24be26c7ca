"""What git has said, kept in `local.db` so that most calls start no process.

A question is stored as its hash. A failure is never kept.
"""

import json
import math
import sqlite3
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any, TypeVar

from pm_memory import git
from pm_memory.model import digest
from pm_memory.store.local import LocalState, local

T = TypeVar("T")
_HOOK_SECONDS = 0.5  # after this long with git, a hook reports what it sees without asking why


def remembered(ws: LocalState, question: list[Any], work: Callable[[], T]) -> T:
    """The stored answer, or that of `work`. The question must name every commit that it rests on.

    An answer comes back as JSON gives it, so a tuple is a list. Raises `GitError` if git fails.
    """
    known = _stored(ws, question)
    if known is None:
        with asking_git(ws):
            known = json.dumps(work())
        keep(ws, question, json.loads(known))
    answer: T = json.loads(known)
    return answer


def recall(ws: LocalState, question: list[Any]) -> Any:
    """The stored answer, or None."""
    return json.loads(_stored(ws, question) or "null")


def keep(ws: LocalState, question: list[Any], answer: Any) -> None:
    with suppress(sqlite3.Error, OSError):
        row = (digest(question)[:32], json.dumps(answer), time.time())
        local(ws).execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", row)


def _stored(ws: LocalState, question: list[Any]) -> Any:
    with suppress(sqlite3.Error, OSError):
        query = "SELECT answer FROM answers WHERE question = ?"
        return local(ws).value(query, digest(question)[:32])
    return None


def asking_git(ws: LocalState) -> AbstractContextManager[None]:
    """Where slow work is not allowed, all blocks of this kind share one short deadline."""
    deadline = math.inf if ws.caller.allow_slow_work else ws.cached(_deadline)
    return git.time_limit(deadline - time.monotonic())


def _deadline(_: LocalState) -> float:
    return time.monotonic() + _HOOK_SECONDS
