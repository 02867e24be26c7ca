"""Memories whose source may differ from this checkout: an imported file, or another branch."""

import os
import re
from contextlib import suppress

from pm_memory.freshness.findings import with_remarks
from pm_memory.freshness.history import History, SinceSave, follow, revisions
from pm_memory.git import GitError, refs
from pm_memory.model import Freshness, Record, source_path
from pm_memory.store import answers, branch_view, branch_work
from pm_memory.store.branch_view import Link
from pm_memory.store.branch_work import Presence, presence

# What follows the name of a branch whose work is not here.
_WORDS: dict[Presence, str] = {
    "reverted": "whose work was reverted",
    "unknown": "which may not be merged here",
    "unasked": "which may not be merged here",
    "absent": "whose work was not found here",
    "elsewhere": "which is not merged here",
}
_OTHER_CODE = "the code here differs"
_MOST_OF_IT = 0.6  # the rest is a heading that the importer put in front, or a redaction


def link_of(history: History, record: Record) -> Link | None:
    """From an imported memory to its sentences. An earlier release's link is made anew."""
    path = source_path(record.source)
    if not path:
        return None
    link = branch_view.from_json(record.anchors.get("link"))
    # An old one may fail only because pm now reads the same text differently.
    old = link if link and link.version < branch_view.VERSION else None
    if "link" not in record.anchors or (old and branch_view.still_says(history.ws, old) is False):
        link = _remade_link(history, record, path) or link
    return link._replace(path=present_name(history, path)) if link else None


def _remade_link(history: History, record: Record, path: str) -> Link | None:
    """A link to the file as git had it at the import, or else as it is."""
    ws, commit = history.ws, record.source.get("commit")
    question = ["link", branch_view.VERSION, path, record.summary, commit]
    known = branch_view.from_json(answers.recall(ws, question))
    if known:
        return known
    text = branch_view.read(ws, path)
    if text is None:
        return None
    from pm_memory.freshness.anchors import link_in  # slow to load, and seldom needed

    versions = [text]
    with suppress(GitError):
        if commit and history.has_commit(commit):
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


def present_name(history: History, path: str) -> str:
    """A renamed file is still the rule's source. A deleted one leaves its rules in force."""
    if history.ws.project.git_dir and not os.path.lexists(f"{history.root}/{path}"):
        with suppress(GitError):
            return follow(history, {"path": path}).paths[-1]
    return path


def is_dropped(history: History, record: Record) -> bool:
    """Whether its file is here, and no longer says it."""
    link = link_of(history, record)
    return link is not None and branch_view.still_says(history.ws, link) is False


def earlier_wording(history: History, record: Record) -> Record | None:
    """The revision that this checkout's file says, where another branch has reworded the rule."""
    for earlier in revisions(history.ws, record):
        is_from_the_file = source_path(earlier.source) == record.source["path"]
        if is_from_the_file and not is_dropped(history, earlier):
            return earlier
    return None


def _unmerged(history: History, record: Record, is_outdated: bool) -> Presence | None:
    """Why this checkout lacks the work of the branch that a memory was saved on, if it does."""
    ws, branch = history.ws, record.source.get("branch")
    if not branch or branch == history.head.branch:
        return None
    link = link_of(history, record)
    if link and branch_view.still_says(ws, link):
        return None  # this checkout's own file says it, wherever it was imported
    noted = record.anchors.get("work")
    described = branch_work.from_json(noted)
    if not described or described.branch != branch:
        described, noted = branch_work.from_json(record.source), None
    if not described:
        return None
    if branch in refs.trunk_names(ws.project):
        # The trunk's memories are everyone's. That it is ahead only explains a difference.
        if not is_outdated:
            return None
        found = presence(ws, described._replace(is_committed=True))
        return None if found in ("here", "unasked") else "elsewhere"
    found = presence(ws, described)
    if found in ("elsewhere", "absent"):
        return "elsewhere"
    # Beside the memory that it replaces, it needs its label even when nothing can be told.
    is_rival = isinstance(noted, dict) and noted.get("supersedes") is True
    return found if found == "reverted" or (is_rival and found != "here") else None


def before_unmerged_revisions(history: History, record: Record, is_outdated: bool) -> Record | None:
    """The memory as it was before a branch revised it, if that branch's work is not here."""
    newest, *earlier = revisions(history.ws, record) or [record]
    if not earlier or not _unmerged(history, newest, is_outdated):
        return None
    merged = (each for each in earlier if not _unmerged(history, each, is_outdated))
    return next(merged, None)


def has_not_arrived(history: History, record: Record) -> bool:
    """Whether a rule was imported from work that is still on its way to this checkout."""
    link = link_of(history, record)

    def holds(data: bytes) -> bool:
        from pm_memory.text import quotes

        assert link
        said = {each.hash for each in quotes.sentences(branch_view.text_of(data), link.path)}
        return said.issuperset(link.sentences)

    since = SinceSave(history, record, lambda anchors: anchors.get("link"))
    if link and not since.had(link, list(dict.fromkeys([record.source["path"], link.path])), holds):
        return True  # this checkout's file has never held it
    branch, described = record.source.get("branch"), branch_work.from_json(record.source)
    if not branch or not described or branch == history.head.branch:
        return False
    if branch in refs.trunk_names(history.ws.project):
        return presence(history.ws, described._replace(is_committed=True)) != "here"
    return presence(history.ws, described) in ("elsewhere", "unasked")


def labelled(
    history: History, record: Record, freshness: Freshness, is_outdated: bool
) -> Freshness:
    """With what there is to say of the branch that saved it, and of any that has ended it."""
    found = _unmerged(history, record, is_outdated)
    if found:
        is_about_code = "command" not in record.content and record.source.get("kind") != "import"
        if found != "reverted" and is_outdated and is_about_code:
            # No commit here is to blame, and nothing was deleted: that code has not arrived.
            freshness = freshness._replace(detail=_OTHER_CODE, note=_OTHER_CODE)
        branch = record.source["branch"]
        remark = f"saved on branch {branch}, {_WORDS[found]}"
        freshness = with_remarks(freshness._replace(branch=branch), [remark])
    if record.endings and record.status == "current":  # it is in force only here
        ending = record.endings[-1]
        action = f"superseded by {ending['by']}" if ending.get("by") else "retired"
        place = f"branch {ending['branch']}" if ending.get("branch") else "another commit"
        states = {branch_view.presence_of(history.ws, each) for each in record.endings}
        words = next(_WORDS[each] for each in _WORDS if each in states or each == "elsewhere")
        is_open = not states.isdisjoint(("reverted", "unknown", "absent"))
        freshness = freshness._replace(needs_decision=is_open)
        freshness = with_remarks(freshness, [f"{action} on {place}, {words}"])
    return freshness
