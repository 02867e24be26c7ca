"""Anchors that lack definitions, recipes or a link of today's kind, brought up to date.

The log is never rewritten, and such anchors still arrive by sync. What they lack is worked out from
the repository as it was at their save. What git cannot tell now is tried again next time. Hooks
pass through here, so the parsers load only for a memory that needs them.
"""

import re
from contextlib import suppress

from pm_memory.freshness.history import History
from pm_memory.git import GitError
from pm_memory.model import FileAnchor, Record
from pm_memory.store import answers, branch_view
from pm_memory.store.branch_view import Link

_MOST_OF_IT = 0.6  # the rest is a heading that the importer put in front, or a redaction


def files(history: History, record: Record) -> list[FileAnchor]:
    return [_with_definitions(history, record, each) for each in record.anchors.get("files", ())]


def _with_definitions(history: History, record: Record, anchor: FileAnchor) -> FileAnchor:
    if "definitions" in anchor or not history.head.commit:
        return anchor
    from pm_memory.freshness import anchors, definitions

    if "sample" not in anchor and not definitions.language_of(anchor["path"]):
        return anchor
    ws, commit = history.ws, record.anchors.get("commit")
    question = ["definitions at the save", anchor, commit, record.hash]
    found = answers.recall(ws, question)
    if found is None:
        try:
            then = anchors.sources_at_save(history, anchor, commit)
        except GitError:
            then = None
        if then is None:  # a later fetch may bring the commit
            return anchor
        found = anchors.definitions_in(ws, anchor["path"], then, anchors.prose_of(record.content))
        were_parsed = all(len(data) <= definitions.MAX_BYTES_IN_A_HOOK for data in then.values())
        if ws.caller.allow_slow_work or were_parsed:
            answers.keep(ws, question, found)
    return {**anchor, "definitions": found}


def recipes(history: History, record: Record) -> list[str]:
    """The hash of each script when it passed. Empty for one that its commit does not have."""
    scripts, commit = record.anchors.get("scripts", []), record.anchors.get("commit", "")
    if "recipes" in record.anchors or not scripts:
        return record.anchors.get("recipes", [])
    from pm_memory.freshness.anchors import script_hash_in

    def at_the_save() -> list[str]:
        names = [script.partition("#")[0] for script in scripts]
        then = history.files_at(commit, names) if history.has_commit(commit) else {}
        return [
            (name in then and script_hash_in(then[name], script)) or ""
            for name, script in zip(names, scripts, strict=True)
        ]

    with suppress(GitError):
        return history.remembered(["recipes", scripts, commit], at_the_save)
    return []


def link(history: History, record: Record, path: str) -> Link | None:
    """From a memory that was imported from `path` to its sentences there."""
    if "link" not in record.anchors:
        return _remade_link(history, record, path)
    old = branch_view.from_json(record.anchors["link"])
    if (
        old
        and old.version < branch_view.VERSION
        and branch_view.still_says(history.ws, old) is False
    ):
        # It may fail only because pm now reads the same text differently.
        return _remade_link(history, record, path) or old
    return old


def _remade_link(history: History, record: Record, path: str) -> Link | None:
    """A link to the file as git had it at the import, or else as it is."""
    ws = history.ws
    question = ["link", branch_view.VERSION, path, record.summary, record.source.get("commit")]
    known = branch_view.from_json(answers.recall(ws, question))
    if known:
        return known
    text = branch_view.read(ws, path)
    if text is None:
        return None
    from pm_memory.freshness.anchors import link_in

    versions = [text]
    with suppress(GitError):
        commit = record.source.get("commit", "")
        if history.has_commit(commit):
            versions[:0] = map(branch_view.text_of, history.files_at(commit, [path]).values())
    for version in versions:
        if _has_most_of(version, record):
            new = link_in(version, record.source, record.content)
            answers.keep(ws, question, new.as_json())
            return new
    return Link(path, ["no version of the file has this sentence"])


def _has_most_of(text: str, record: Record) -> bool:
    def letters(text: str) -> str:
        return re.sub(r"\]\([^()\s]*\)|^\s*\d+[.)] |[\W_]", "", text, flags=re.M).casefold()

    own = record.summary.removeprefix(f"{record.content.get('topic')}:")
    pieces = [letters(piece) for piece in re.split(r"\[REDACTED[^\]]*\]|\n|[.:] ", own)]
    document = letters(text)
    found = sum(len(piece) for piece in pieces if piece in document)
    return found >= _MOST_OF_IT * sum(map(len, pieces))
