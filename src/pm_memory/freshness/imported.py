"""An imported rule or decision record is a live view of its file."""

import os
import re
from contextlib import suppress

from pm_memory.freshness.history import History, SinceSave, revisions
from pm_memory.git import GitError
from pm_memory.model import Fields, Record, Source, source_path
from pm_memory.store import answers
from pm_memory.store.branches import sources
from pm_memory.store.branches.sources import Link
from pm_memory.store.workspace import Workspace

_MOST_OF_IT = 0.6  # the rest is a heading that the importer put in front, or a redaction


def link_now(ws: Workspace, source: Source, content: Fields) -> Link | None:
    """A link to the sentences of its file that the memory repeats."""
    path = source_path(source)
    text = sources.read(ws, path) if path else None
    return None if text is None else _link(text, source, content)


def _link(text: str, source: Source, content: Fields) -> Link:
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
    if "link" in record.anchors:
        link = sources.from_json(record.anchors["link"])
        is_old = link is not None and link.version < sources.VERSION
        if link and is_old and sources.still_says(history.ws, link) is False:
            # It may fail only because pm now reads the same text differently.
            remade = _remade_link(history, record, path)
            if remade and len(remade.sentences) >= len(link.sentences):
                link = remade
    else:
        link = _remade_link(history, record, path)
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


def _remade_link(history: History, record: Record, path: str) -> Link | None:
    """A link to the file as git had it at the import, or else as it is."""
    ws = history.ws
    question = ["link", sources.VERSION, path, record.summary, record.source.get("commit")]
    known = sources.from_json(answers.recall(ws, question))
    if known:
        return known
    text = sources.read(ws, path)
    if text is None:
        return None
    versions = [text]
    with suppress(GitError):
        commit = record.source.get("commit", "")
        if history.has_commit(commit):
            versions[:0] = map(sources.text_of, history.files_at(commit, [path]).values())
    for version in versions:
        if _has_most_of(version, record):
            link = _link(version, record.source, record.content)
            answers.keep(ws, question, link.as_json())
            return link
    return Link(path, ["no version of the file has this sentence"])


def _has_most_of(text: str, record: Record) -> bool:
    def letters(text: str) -> str:
        return re.sub(r"\]\([^()\s]*\)|^\s*\d+[.)] |[\W_]", "", text, flags=re.M).casefold()

    own = record.summary.removeprefix(f"{record.content.get('topic')}:")
    pieces = [letters(piece) for piece in re.split(r"\[REDACTED[^\]]*\]|\n|[.:] ", own)]
    document = letters(text)
    found = sum(len(piece) for piece in pieces if piece in document)
    return found >= _MOST_OF_IT * sum(map(len, pieces))
