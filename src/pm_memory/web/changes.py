"""A memory's history, and versions side by side, with the words that differ marked."""

import difflib
import re
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from pm_memory.checks.rules import in_words
from pm_memory.freshness.review import ChangedDefinition, changed_definitions
from pm_memory.memories import history
from pm_memory.memories.save import revision_in
from pm_memory.model import CONTENT_FIELDS, Check, Json, Record
from pm_memory.store.changes import Change
from pm_memory.store.workspace import Workspace

_WORD_OR_SIGN = re.compile(r"\w+|\s+|.")
_FIELDS = tuple(
    field for field in CONTENT_FIELDS if field not in ("type", "scopes", "conversation")
)
_MOST_UNSEEN = 5  # revisions that a refusal shows


class Run(NamedTuple):
    mark: Literal["same", "del", "ins"]
    text: str


Marked = dict[str, list[Run]]  # by field


class Revision(NamedTuple):
    version: history.Version
    action: str
    source: Json
    fields: Marked  # those that it changed


def latest(ws: Workspace, record: Record, limit: int, start: Json) -> tuple[list[Revision], int]:
    """The latest revisions, newest first, and how many there are.

    The very first is compared with `start`.
    """
    versions = history.versions(ws, record)
    written = {revision["revision"]: revision for revision in history.revisions(ws, record)}
    entries = []
    for version in reversed(versions[-limit:]):
        before = versions[version.number - 2].content if version.number > 1 else start
        fields = {
            field: marked(before.get(field), version.content.get(field))
            for field in _differing([before, version.content])
        }
        how = written[version.revision]
        entries.append(Revision(version, how["action"], how["source"], fields))
    return entries, len(versions)


def since(ws: Workspace, record: Record, seen: str) -> list[Revision]:
    """The latest revisions after the one that a person saw."""
    entries, _ = latest(ws, record, _MOST_UNSEEN, {})
    revisions = [entry.version.revision for entry in entries]
    if revision_in(seen) in revisions:
        return entries[: revisions.index(revision_in(seen))]
    return entries


def of_definitions(ws: Workspace, record: Record) -> list[tuple[ChangedDefinition, list[Run]]]:
    """The definitions in the code that changed under a memory. `record` has its freshness."""
    if record.freshness is None or record.freshness.state not in ("changed", "stale"):
        return []
    found = []
    for definition in changed_definitions(ws, record):
        before = definition.after if definition.before is None else definition.before
        found.append((definition, marked(before, definition.after)))
    return found


def side_by_side(contents: list[Json], always: Iterable[str] = ("summary",)) -> list[Marked]:
    """Each content's disputed fields, marked where it differs from the next content."""
    wanted = {*_differing(contents), *(field for field in always if field in contents[0])}
    following = [*contents[1:], contents[0]]
    sides = []
    for own, other in zip(contents, following, strict=True):
        side = {}
        for field in (field for field in _FIELDS if field in wanted):
            runs = marked(other.get(field), own.get(field))
            side[field] = [run for run in runs if run.mark != "del"]
        sides.append(side)
    return sides


def before_and_after(change: Change) -> list[Marked]:
    """One side alone where no text was replaced."""
    now = dict((change.successor or change.after).content)
    if change.before is None or change.before.content == now:
        return side_by_side([now], always=("command", "summary"))
    return side_by_side([dict(change.before.content), now])


def marked(before: Any, after: Any) -> list[Run]:
    old, new = _WORD_OR_SIGN.findall(_as_text(before)), _WORD_OR_SIGN.findall(_as_text(after))
    runs = []
    removed = added = ""
    matcher = difflib.SequenceMatcher(None, old, new)
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        was, now = "".join(old[old_start:old_end]), "".join(new[new_start:new_end])
        # A space that two rewritten phrases share is part of the change, or each word would be one.
        is_inside_a_change = now == " " and removed and added
        if kind != "equal" or is_inside_a_change:
            removed += was
            added += now
        else:
            runs += [Run("del", removed), Run("ins", added), Run("same", now)]
            removed = added = ""
    runs += [Run("del", removed), Run("ins", added)]
    return [run for run in runs if run.text]


def _differing(contents: list[Json]) -> list[str]:
    return [field for field in _FIELDS if len({_as_text(each.get(field)) for each in contents}) > 1]


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, dict):
        return in_words(Check.from_json(value))
    if isinstance(value, list):
        return "\n".join(map(str, value))
    return str(value)
