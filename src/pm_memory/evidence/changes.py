"""What has changed since a time or a commit, between two revisions, or since a pack was saved."""

import difflib
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

from pm_memory import git
from pm_memory.base import paths
from pm_memory.base.project import Project
from pm_memory.base.times import local_date
from pm_memory.delivery import task
from pm_memory.delivery.tools import TOOLS as PACK_TOOLS
from pm_memory.documents import cite, index
from pm_memory.documents.search import SectionQuery
from pm_memory.documents.tree import text_hash
from pm_memory.errors import PmError, invalid
from pm_memory.freshness.check import annotate
from pm_memory.git import commits
from pm_memory.memories import render
from pm_memory.memories.history import Version, versions
from pm_memory.model import URI_PREFIX, Json, Record
from pm_memory.ranking import filters
from pm_memory.redact.safe_text import safe_repr
from pm_memory.search.tools import bullet
from pm_memory.store import memories, oplog
from pm_memory.store.changes import Change, made_by
from pm_memory.store.log import Op, is_name
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Reply, parse_arguments

DEFAULT_SINCE = "7d"
_AGO = re.compile(r"(\d{1,4})[ .]?(m|h|d|w|(?:min|minute|hour|day|week)s?)(?:[ .]ago)?")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
State = Literal["current", "changed", "superseded", "missing"]
_LISTS = ("memories", "results", "facts", "docs")  # of a pack, a search and a recall
_MAX_ENTRIES = 500


class Since(NamedTuple):
    time: datetime
    commit: str | None = None
    parents: tuple[str, ...] = ()

    @property
    def stamp(self) -> str:
        return self.time.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def precedes(self, op: Op) -> bool:
        """A commit's time is in whole seconds. Within that second, a save's own commit decides."""
        return op.at[:19] != self.stamp[:19] or op.source.get("commit") not in self.parents


def parse_since(project: Project, given: str) -> Since:
    text = given.strip()
    age = _AGO.fullmatch("1d" if text.lower() == "yesterday" else text.lower())
    if age:
        amount, unit = int(age[1]), _UNITS[age[2][0]]
        return Since(datetime.now(UTC) - timedelta(**{unit: amount}))
    if re.match(r"\d{4}-\d\d-\d\d", text):
        with suppress(ValueError, OverflowError):
            time = datetime.fromisoformat(text)
            return Since(time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC))
    commit = git.Repo(project).resolve(text)
    if not commit:
        raise invalid(
            f"`since` cannot be {safe_repr(given)}. Give a commit, a date such as 2026-01-31, "
            "or an age such as 12h or 7d."
        )
    found = commits.get(project, commit)
    return Since(datetime.fromtimestamp(found.time, UTC), commit, tuple(found.parents))


def of_memories(ws: Workspace, since: Since) -> list[Change]:
    """One entry for each memory, the latest first."""
    clause = "WHERE kind = 'memory' AND json_extract(payload, '$.at') >= ?"
    found = []
    for db in ws.stores():
        found += made_by(db, filter(since.precedes, oplog.select(db, clause, since.stamp)))
    return sorted(found, key=lambda change: change.at)[::-1]


def of_documents(ws: Workspace, since: Since) -> list[Json]:
    tree = index.refresh(ws)
    if not tree:
        return []
    indexed = tree.db.column("SELECT path FROM files WHERE tree = ? AND skipped IS NULL", tree.id)
    if not since.commit:  # an edit that is still uncommitted may be older than the time
        earliest = since.time.timestamp() - 0.005  # a file's clock lags by up to one tick
        indexed = [path for path in indexed if tree.modified(path) >= earliest]
    repo, base = git.Repo(ws.project), since.commit
    if not base and repo.head.commit:
        base = repo.commit_before(since.time.timestamp())
    if base:
        changed = dict.fromkeys(repo.untracked(), "added")
        for old, new, *_ in commits.differences(ws.project, base):
            if old and old != new:
                changed[old] = "deleted"
            if new:
                changed[new] = "edited" if old == new else "added"
    else:  # all history is later than that. Without git, an addition cannot be told from an edit.
        changed = dict.fromkeys(indexed, "added" if ws.project.git_dir else "edited")
    deleted = (path for path, change in changed.items() if change == "deleted")
    documents = {*indexed, *filter(tree.rules.admits, deleted)}
    return [
        {"uri": cite.uri(path), "path": path, "change": change, "visibility": tree.visibility(path)}
        for path, change in sorted(changed.items())
        if path in documents
    ]


def diff(ws: Workspace, args: Arguments) -> Reply:
    """By default the last edit. A memory that was never edited is set against what it replaced."""
    record = ws.require_memory(args["id"])
    history, start, end = versions(ws, record), args.get("from"), args.get("to")
    new = _pick(ws, history, end) if end else history[-1]
    old = _pick(ws, history, start) if start else _before(ws, record, history, new)
    before, after = old.content | old.marks if old else {}, new.content | new.marks
    if old and old.memory != new.memory:  # their statuses would only say which replaced which
        before, after = old.content, new.content
    changes, lines = [], []
    for field in before | after:
        was, now = before.get(field), after.get(field)
        if was != now:
            changes.append({"field": field, "before": was, "after": now})
            unified = list(difflib.unified_diff(_lines(was), _lines(now), lineterm="", n=2))[2:]
            lines += [f"@@ {field} @@" if line.startswith("@@") else line for line in unified]
    compared = {"from": old and old.as_json(), "to": new.as_json(), "changes": changes}
    text = "\n".join(lines)
    data = {"id": record.id, "revisions": len(history), **compared, "diff": text}
    body = render.block(text) or "No difference."
    return Reply(data, f"From {_name(old) if old else 'nothing'} to {_name(new)}:\n{body}")


def _name(version: Version) -> str:
    who = render.inline(f"{local_date(version.at)}, {version.author}", 80)
    return f"{version.memory} revision {version.number} ({who})"


def _pick(ws: Workspace, history: list[Version], name: str) -> Version:
    """A revision by its number or id, or the latest of another memory."""
    name = name.strip().lower()
    for version in history:
        if name == str(version.number) or (len(name) >= 6 and version.revision.startswith(name)):
            return version
    other = ws.find(name)
    if other and other.type != "entity":
        return versions(ws, other)[-1]
    raise PmError(
        "NOT_FOUND",
        f"there is no revision {safe_repr(name)}. Give a revision's id, or 1 to {len(history)}.",
    )


def _before(ws: Workspace, record: Record, history: list[Version], new: Version) -> Version | None:
    if new.memory != record.id:
        return history[-1]
    earlier = history[: new.number - 1][::-1]
    edited = (version for version in earlier if version.content != new.content)
    if earlier:
        return next(edited, earlier[0])
    replaced = replaced_by(ws, record)
    return versions(ws, replaced[0])[-1] if replaced else None


def replaced_by(ws: Workspace, record: Record) -> list[Record]:
    """The memories that this one superseded."""
    clause = "WHERE m.status != 'current' AND instr(m.data, ?) ORDER BY m.updated_at DESC"
    found = memories.select(ws.store_for(record.visibility), clause, record.id)
    return [other for other in found if other.superseded_by == record.id]


def _lines(value: Any) -> list[str]:
    if isinstance(value, list):
        return [str(item) for item in value]
    return [] if value is None else str(value).splitlines()


def verify(ws: Workspace, args: Arguments) -> Reply:
    saved = args["pack"]
    lists = [saved[name] for name in _LISTS if name in saved]
    if not lists or not all(isinstance(entries, list) for entries in lists):
        raise invalid("that is no pack. Save one with `pm context --output`, or as format json.")
    if sum(map(len, lists)) > _MAX_ENTRIES:
        raise invalid(f"a pack holds at most {_MAX_ENTRIES} entries.")
    entries = [(_reference(entry), entry) for entries in lists for entry in entries]
    tree = index.refresh(ws) if any(cite.is_uri(uri) for uri, _ in entries) else None
    results, lines = [], []
    for uri, entry in entries:
        if cite.is_uri(uri):
            state, detail = _document_state(tree, uri, entry["hash"])
            named = {"uri": cite.uri(*cite.parse(uri))}
        else:
            id = uri.removeprefix(URI_PREFIX)
            state, detail = _memory_state(ws, id, entry)
            named = {"id": id, "uri": URI_PREFIX + id}
        results.append({**named, "state": state, "detail": detail})
        lines.append(bullet(f"{state}:", named["uri"], detail and f"({detail})"))
    current = sum(result["state"] == "current" for result in results)
    checked: Json = {"ok": current == len(results), "results": results}
    if "request" in saved:
        checked["drift"] = drift = _drift(ws, saved)
        for added in drift["added"]:
            lines.append(bullet("drift:", added["id"], "would now be included:", added["title"]))
        lines += [bullet("drift:", str(id), "would now be left out") for id in drift["dropped"]]
        if drift["reordered"]:
            lines.append(bullet("drift: the order has changed"))
    return Reply(checked, "\n".join([f"{current} of {len(results)} are current.", *lines]))


def _reference(entry: Any) -> str:
    if isinstance(entry, dict) and isinstance(entry.get("hash"), str):
        uri = entry.get("uri") or entry.get("id")
        if isinstance(uri, str) and (cite.is_uri(uri) or is_name(uri.removeprefix(URI_PREFIX))):
            return uri
    raise invalid("each entry of a pack needs its `uri` and its `hash`. Pass the pack unchanged.")


def _memory_state(ws: Workspace, id: str, entry: Json) -> tuple[State, str]:
    found = ws.find(id)
    if not found:
        return "missing", "not in this store"
    [record] = annotate(ws, [found])
    if record.status == "superseded":
        return "superseded", f"by {record.superseded_by}" if record.superseded_by else ""
    if record.status != "current":
        return "missing" if record.status == "retired" else "changed", record.status
    if record.hash != entry["hash"]:
        return "changed", f"edited on {local_date(record.updated_at)}"
    before = entry.get("freshness")
    was_stale = isinstance(before, dict) and before.get("state") == "stale"
    if record.freshness and record.is_stale and not was_stale:
        return "changed", f"now stale: {record.freshness.detail}"
    return "current", ""


def _document_state(tree: index.Tree | None, uri: str, hash: str) -> tuple[State, str]:
    place = cite.parse(uri)
    excerpt = tree and cite.open_lines(tree, *place)
    if not tree or not excerpt:
        return "missing", "no such document here"
    if text_hash("\n".join(excerpt.lines)) == hash:
        return "current", ""
    for section in SectionQuery.of(tree).sections(excerpt.path):
        if text_hash(section.text) == hash:
            return "changed", f"the same text is now at {section.uri}"
    return "changed", "those lines differ"


def _drift(ws: Workspace, saved: Json) -> Json:
    """What the same request gets now that the saved pack lacks, and the other way round."""
    if not isinstance(saved["request"], dict):
        raise invalid("the pack's `request` is no object. Pass the pack unchanged.")
    given = parse_arguments(PACK_TOOLS[0], saved["request"])
    files = [paths.relative(ws.project, ws.project.root, file) for file in given.get("files", ())]
    limits = given.get("limit"), given.get("maxTokens")
    asked = task.Request(given.get("task", ""), files, *limits, filters.parse(given.get("filter")))
    now = task.build(ws, asked, traced=False).memories
    before = [entry["id"] for entry in saved.get("memories", ()) if entry.get("id")]
    after = [record.id for record in now]
    return {
        "added": [
            {"id": record.id, "title": record.title, "visibility": record.visibility}
            for record in now
            if record.id not in before
        ],
        "dropped": [id for id in before if id not in after],
        "reordered": [id for id in before if id in after] != [id for id in after if id in before],
    }
