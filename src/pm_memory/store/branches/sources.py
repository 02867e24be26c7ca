"""Whether the file that a rule was imported from still says it, in this checkout."""

import os
from typing import Any, NamedTuple

from pm_memory.base.files import decode, is_inside, unix_lines
from pm_memory.model import Json
from pm_memory.store import answers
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
    stamp = stamp_of(ws, link.path)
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
    import hashlib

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
    try:
        if (
            file.is_file()
            and file.stat().st_size <= _MAX_BYTES
            and is_inside(ws.project.root, file)
        ):
            return file.read_bytes()
    except (OSError, ValueError):
        pass
    return None


def stamp_of(ws: LocalState, path: str) -> tuple[int, ...] | None:
    try:
        info = os.stat(os.path.join(ws.project.root, path))
    except (OSError, ValueError):
        return None
    return info.st_size, info.st_mtime_ns, info.st_ctime_ns, info.st_ino
