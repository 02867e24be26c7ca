"""What a person should look at, and each changed definition as it was beside what it is."""

import difflib
from contextlib import suppress
from typing import NamedTuple

from pm_memory.base.files import decode, unix_lines
from pm_memory.freshness import anchors, tree
from pm_memory.freshness.check import FreshnessChecker
from pm_memory.freshness.code import Place
from pm_memory.freshness.definitions import index
from pm_memory.freshness.definitions.index import Entry
from pm_memory.freshness.definitions.tracking import DIFFERENT, Fate, Verdict
from pm_memory.git import GitError
from pm_memory.memory_types import TASK_SUMMARY
from pm_memory.model import Record
from pm_memory.redact.scrub import redact
from pm_memory.store.workspace import Workspace
from pm_memory.text.visible import without_colour, without_invisible

_MAX_LINES = 200


class ChangedDefinition(NamedTuple):
    name: str
    verdict: Verdict
    path: str
    line: int | None  # where it starts now; None once it is gone
    before: str | None  # None if git does not have that version
    after: str | None
    cause: str | None  # such as "commit 25cb809 (Round refunds down)"

    @property
    def diff(self) -> list[str]:
        """The lines of a unified diff, without its header. Empty if there is no `before`."""
        if self.before is None:
            return []
        before, after = self.before.splitlines(), (self.after or "").splitlines()
        return list(difflib.unified_diff(before, after, lineterm=""))[2:]


def queue(assessed: list[Record]) -> list[Record]:
    """Stale memories, then questions about branches, then those whose code has changed."""
    places = [(_place(record), record) for record in assessed]
    return [record for place, record in sorted(places, key=lambda pair: pair[0]) if place]


def _place(record: Record) -> int:
    """0 if it is not to be offered."""
    freshness = record.freshness
    if not freshness:
        return 0
    if record.needs_review:
        return 1
    if freshness.needs_decision:
        return 2
    if record.type == TASK_SUMMARY.name:
        return 0  # a summary tells what happened, which later changes do not make wrong
    if freshness.state not in ("changed", "stale"):
        return 0
    if record.is_unmerged:
        return 5  # it matters only if its branch was given up
    return 3 if freshness.note else 4


def changed_definitions(ws: Workspace, record: Record) -> list[ChangedDefinition]:
    """Those of a memory's definitions that have changed or gone. Their text is redacted."""
    checker = FreshnessChecker(ws)
    return [
        ChangedDefinition(
            name=fate.anchor["name"],
            verdict=fate.verdict,
            path=fate.path,
            line=fate.entry.first_line if fate.entry else None,
            before=_before(checker, record, place, fate),
            after=_text(tree.read(checker.root, fate.path) or b"", fate.entry),
            cause=place.tracker.cause(fate),
        )
        for place in checker.code.places(record)
        for fate in place.fates
        if fate.verdict in DIFFERENT
    ]


def _before(checker: FreshnessChecker, record: Record, place: Place, fate: Fate) -> str | None:
    path = fate.anchor.get("file", place.anchor["path"])
    with suppress(GitError):
        commit = record.anchors.get("commit")
        source = (anchors.sources_at_save(checker.history, place.anchor, commit) or {}).get(path)
        for entry in index.named(checker.ws, path, source or b"", fate.anchor["name"]) or ():
            if entry.scope == fate.anchor["scope"] and entry.kind != "mention":
                return _text(source or b"", entry)
    return None


def _text(source: bytes, entry: Entry | None) -> str | None:
    if not entry:
        return None
    lines = unix_lines(decode(source)).split("\n")[entry.first_line - 1 : entry.last_line]
    text = without_invisible(without_colour("\n".join(lines)))
    return "\n".join(redact(text, block=False, keep_lines=True).text.split("\n")[:_MAX_LINES])
