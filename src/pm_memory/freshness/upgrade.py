"""Bringing anchors that lack definitions, recipes or a link of today's kind up to date.

The log is never rewritten, and such anchors still arrive by sync. What they lack is worked out from
the repository as it was at their save. `History.anchors_of` is the one way in. Hooks pass through
here, so the parsers load only for a memory that needs them.
"""

import re
from contextlib import suppress

from pm_memory.freshness import branches
from pm_memory.freshness.history import History
from pm_memory.git import GitError
from pm_memory.model import Anchors, FileAnchor, Record, source_path
from pm_memory.store import answers, branch_view
from pm_memory.store.branch_view import Link

_MOST_OF_IT = 0.6  # the rest is a heading that the importer put in front, or a redaction


def upgraded(history: History, record: Record) -> Anchors:
    """What git cannot tell now is left out, and tried again next time."""
    new = record.anchors.copy()
    if "files" in new:
        new["files"] = [_with_definitions(history, record, anchor) for anchor in new["files"]]
    if new.get("scripts") and "recipes" not in new:
        with suppress(GitError):
            question = ["recipes", new["scripts"], new.get("commit")]
            new["recipes"] = history.remembered(question, lambda: _recipes(history, new))
    link = _link(history, record)
    if link:
        new["link"] = link.as_json()
    return new


def _with_definitions(history: History, record: Record, anchor: FileAnchor) -> FileAnchor:
    if "definitions" in anchor or not history.head.commit:
        return anchor
    from pm_memory.freshness import anchors
    from pm_memory.freshness.definitions import index, model

    if "sample" not in anchor and not model.language_of(anchor["path"]):
        return anchor
    ws, commit = history.ws, record.anchors.get("commit")
    question = ["definitions at the save", anchor, commit, record.hash]
    found = answers.recall(ws, question)
    if found is None:
        try:
            files = anchors.sources_at_save(history, anchor, commit)
        except GitError:
            files = None
        if files is None:  # a later fetch may bring the commit
            return anchor
        found = anchors.definitions_in(ws, anchor["path"], files, anchors.prose_of(record.content))
        were_parsed = all(len(data) <= index.MAX_BYTES_IN_A_HOOK for data in files.values())
        if ws.caller.allow_slow_work or were_parsed:
            answers.keep(ws, question, found)
    return {**anchor, "definitions": found}


def _recipes(history: History, old: Anchors) -> list[str]:
    """Empty for a script that the commit of the save does not have."""
    from pm_memory.freshness import commands

    commit, names = old.get("commit", ""), [script.partition("#")[0] for script in old["scripts"]]
    files = history.files_at(commit, names) if history.has_commit(commit) else {}
    return [
        (name in files and commands.hash_in(files[name], script)) or ""
        for name, script in zip(names, old["scripts"], strict=True)
    ]


def _link(history: History, record: Record) -> Link | None:
    """None if the one that it has will do."""
    path = source_path(record.source)
    if not path:
        return None
    if "link" not in record.anchors:
        return _remade_link(history, record, path)
    old = branch_view.from_json(record.anchors["link"])
    if (
        not old
        or old.version >= branch_view.VERSION
        or branch_view.still_says(history.ws, old) is not False
    ):
        return None
    # It may fail only because pm now reads the same text differently.
    return _remade_link(history, record, path)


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
    versions = [text]
    with suppress(GitError):
        commit = record.source.get("commit", "")
        if history.has_commit(commit):
            versions[:0] = map(branch_view.text_of, history.files_at(commit, [path]).values())
    for version in versions:
        if _has_most_of(version, record):
            link = branches.link_in(version, record.source, record.content)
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
