"""The view of one checkout: a memory that was ended on a branch is in force where that work is not.

The log holds an ordinary supersession or retirement, with `onBranches` beside it. A clone that
does not know that field applies it everywhere, and holds the same operations all the same. For an
imported rule, its file tells whether the work is here.
"""

import hashlib
import os
import time
from contextlib import suppress
from typing import Any, NamedTuple

from pm_memory import git
from pm_memory.base.files import decode, is_inside, size_of, stamp_of, unix_lines
from pm_memory.model import Json
from pm_memory.store import answers, branch_work, memories
from pm_memory.store.branch_work import Presence, presence
from pm_memory.store.db import Database
from pm_memory.store.local import LocalState

VERSION = 2
_MAX_BYTES = 5_000_000


class Link(NamedTuple):
    path: str
    sentences: list[str]  # their hashes: see text/quotes.py
    watches_status: bool = False  # for a decision record that was in force
    version: int = VERSION  # of the reading that made the hashes

    def as_json(self) -> Json:
        """As the log holds it."""
        held = {"path": self.path, "sentences": self.sentences, "status": self.watches_status}
        return {**held, "version": self.version}


def from_json(data: Any) -> Link | None:
    """None if it is malformed: an older clone passes on whatever it was sent."""
    if not isinstance(data, dict) or not isinstance(data.get("sentences"), list):
        return None
    if not all(isinstance(text, str) for text in (data.get("path"), *data["sentences"])):
        return None
    version = VERSION if "version" in data else 1
    return Link(data["path"], data["sentences"], data.get("status") is True, version)


def still_says(ws: LocalState, link: Link) -> bool | None:
    """None if the file is not here."""
    stamp = stamp_of(ws.project.root / link.path)
    if not stamp:
        return None
    known = ws.cached(_summaries)
    if known.get(link.path, (None,))[0] != stamp:
        known[link.path] = stamp, _summary(ws, link.path)
    summary = known[link.path][1]
    if summary is None:
        return None
    sentences, has_ended = summary
    return sentences.issuperset(link.sentences) and not (has_ended and link.watches_status)


def _summaries(_: LocalState) -> dict[str, tuple[tuple[int, ...], tuple[set[str], bool] | None]]:
    """Each file's stamp and summary, by its path."""
    return {}


def read(ws: LocalState, path: str) -> str | None:
    data = _bytes(ws, path)
    return None if data is None else text_of(data)


def text_of(data: bytes) -> str:
    from pm_memory.text.visible import without_colour, without_invisible

    return without_invisible(without_colour(unix_lines(decode(data))))


def _summary(ws: LocalState, path: str) -> tuple[set[str], bool] | None:
    """The hashes of the file's sentences, and whether its status ends it. Kept by content."""
    data = _bytes(ws, path)
    if data is None:
        return None
    question = ["sentences", VERSION, path, hashlib.sha1(data).hexdigest()]
    summary = answers.recall(ws, question)
    if summary is None:
        from pm_memory.text import adr, quotes

        text = text_of(data)
        hashes = [each.hash for each in quotes.sentences(text, path)]
        summary = hashes, bool(adr.ended_as(text, path))
        answers.keep(ws, question, summary)
    return set(summary[0]), summary[1]


def _bytes(ws: LocalState, path: str) -> bytes | None:
    file = ws.project.root / path
    with suppress(OSError, ValueError):
        if file.is_file() and size_of(file) <= _MAX_BYTES and is_inside(ws.project.root, file):
            return file.read_bytes()
    return None


_RETRY_SECONDS = 1  # after git has failed


class View:
    """Works out which endings hold here before the store is read, so that no query starts git."""

    def __init__(self, _: LocalState) -> None:
        self._files: set[str] = set()  # that the endings of imported rules rest on
        self._stamp: list[Any] = []
        self._retry_at = float("inf")

    def update(self, ws: LocalState, db: Database) -> None:
        if self._stamp == self._stamp_now(ws, db) and time.monotonic() < self._retry_at:
            return
        endings = memories.endings(db)
        links = (from_json(each.get("link")) for own in endings.values() for each in own)
        self._files = {link.path for link in links if link}
        stamp, has_failed = self._stamp_now(ws, db), False
        db.ended_here.clear()
        for id, own in endings.items():
            for ending in own:
                found = presence_of(ws, ending)
                has_failed = has_failed or found == "unasked"
                if found == "here":
                    db.ended_here[id] = ending
                    break
        self._stamp = stamp
        self._retry_at = time.monotonic() + (_RETRY_SECONDS if has_failed else float("inf"))

    def _stamp_now(self, ws: LocalState, db: Database) -> list[Any]:
        files = [stamp_of(os.path.join(ws.project.root, path)) for path in self._files]
        return [db, db.total_changes, db.value("PRAGMA data_version"), git.head(ws.project), files]


def presence_of(ws: LocalState, ending: Json) -> Presence:
    # An imported rule needs no history: the work is here exactly when the file has dropped it.
    link = from_json(ending.get("link"))
    says_it = still_says(ws, link) if link else None
    if says_it is not None:
        return "elsewhere" if says_it else "here"
    described = branch_work.from_json(ending)
    return presence(ws, described) if described else "unknown"
