"""An imported rule or decision record is a live view of its file."""

import os
from contextlib import suppress

from pm_memory.freshness.history import History, SinceSave, revisions
from pm_memory.git import GitError
from pm_memory.model import Fields, Record, Source, source_path
from pm_memory.store.branches import sources
from pm_memory.store.branches.sources import Link
from pm_memory.store.workspace import Workspace


def link_now(ws: Workspace, source: Source, content: Fields) -> Link | None:
    """A link to the sentences of its file that the memory repeats."""
    path = source_path(source)
    text = sources.read(ws, path) if path else None
    return None if text is None else link_in(text, source, content)


def link_in(text: str, source: Source, content: Fields) -> Link:
    from pm_memory.text import adr, quotes

    line = source.get("line")
    summary = content.get("summary", "")
    sentences = quotes.link(text, summary, line if isinstance(line, int) else 1, source["path"])
    watches_status = source["format"] == "adr" and not adr.ended_as(text, source["path"])
    return Link(source["path"], sentences, watches_status)


def link_of(history: History, record: Record) -> Link | None:
    path = source_path(record.source)
    if not path:
        return None
    link = sources.from_json(history.anchors_of(record).get("link"))
    return link._replace(path=present_name(history, path)) if link else None


def present_name(history: History, path: str) -> str:
    """A renamed file is still the rule's source. A deleted one leaves its rules in force."""
    if history.ws.project.git_dir and not os.path.lexists(f"{history.root}/{path}"):
        from pm_memory.freshness import moves

        with suppress(GitError):
            return moves.follow(history, {"path": path}).paths[-1]
    return path


def is_dropped(history: History, record: Record) -> bool:
    """Whether its file is here, and no longer says it."""
    link = link_of(history, record)
    return link is not None and sources.still_says(history.ws, link) is False


def was_ever_said_here(history: History, record: Record) -> bool:
    """Whether this checkout's file has held the rule. A teammate's may not have reached it yet."""
    link = link_of(history, record)
    if not link:
        return True

    def holds(data: bytes) -> bool:
        from pm_memory.text import quotes

        said = {each.hash for each in quotes.sentences(sources.text_of(data), link.path)}
        return said.issuperset(link.sentences)

    since = SinceSave(history, record, lambda anchors: anchors.get("link"))
    return since.had(link, list(dict.fromkeys([record.source["path"], link.path])), holds)


def earlier_wording(history: History, record: Record) -> Record | None:
    """The revision that this checkout's file says, where another branch has reworded the rule."""
    for earlier in revisions(history.ws, record):
        is_from_the_file = source_path(earlier.source) == record.source["path"]
        if is_from_the_file and not is_dropped(history, earlier):
            return earlier
    return None
