"""Writing a folded memory or guard to its tables and to the keyword index."""

import json
from collections.abc import Callable
from typing import NamedTuple, cast

from pm_memory import model
from pm_memory.base import paths
from pm_memory.errors import invalid
from pm_memory.memory_types import COMMAND, Visibility, described
from pm_memory.model import (
    Anchors,
    Content,
    Fields,
    Json,
    Record,
    Source,
)
from pm_memory.store import keywords
from pm_memory.store.db import Database
from pm_memory.store.log import Item
from pm_memory.store.memories import ENDED_ON_A_BRANCH, GUARD_MODES, OWN_STATUS

_PROSE = ("summary", "reasoning", "command", "outcome", "when")
_ORIGIN = ("kind", "caller", "branch", "path", "line")
_EVIDENCE = ("declared", "claimed", "observed")


class Kind(NamedTuple):
    check: Callable[[Json], None]  # raises PmError unless the content is safe to write to tables
    put: Callable[[Database, Item], None]  # inserts or replaces the item's rows
    drop: Callable[[Database, str], None]
    tables: tuple[str, ...]  # emptied before a rebuild


def check_types(content: Json) -> None:
    for field, value in content.items():
        expected = model.CONTENT_FIELDS.get(field)  # a later version's field is kept as it is
        if expected and type(value) is not expected:
            raise invalid(f"`{field}` must be of type {expected.__name__}.")
        if expected is list and not all(isinstance(item, str) for item in value):
            raise invalid(f"`{field}` must be a list of strings.")


def check(content: Json) -> None:
    check_types(content)
    needed = described(content.get("type", "")).needs
    for field in ("type", "scopes", needed):
        if not content.get(field):
            raise invalid(f"a memory has no `{field}`.")


def record_of(item: Item) -> Record:
    return Record(
        id=item.id,
        content=cast(Content, item.content),  # `check` has seen to that
        status=item.status,
        pinned=item.pinned,
        visibility=cast(Visibility, item.versions[0].visibility),
        revision=item.last.id,
        created_at=item.first.at,
        updated_at=item.last.at,
        source=_source(item),
        anchors=cast(Anchors, item.anchors),
        endings=item.endings,
        superseded_by=item.successors[0] if item.successors else None,
        conflicts=tuple(op.id for op in item.versions[1:] if item.contested),
    )


def _source(item: Item) -> Source:
    """Where its text came from and, once that has been edited, where it first came from."""
    latest = item.versions[0]
    source = dict(latest.source)
    source["author"] = str(source.get("writtenBy", latest.author))  # an undo is not its author
    source.pop("created", None)
    if latest.id != item.first.id:
        first = item.first.source
        created = {name: first[name] for name in _ORIGIN if name in first}
        source["created"] = {**created, "author": item.first.author}
    return cast(Source, source)


def put(db: Database, item: Item) -> None:
    put_record(db, record_of(item))
    if not item.successors or item.endings:  # two branches may each have their own successor
        return
    if len(item.successors) > 1 or _ring(db, item.id):  # a contest may start here
        db.execute("INSERT INTO successions VALUES (?, ?)", (item.id, json.dumps(item.successors)))


def put_record(db: Database, record: Record) -> None:
    entry = keywords.add(db, *_searchable(record.content), replacing=_drop_rows(db, record.id))
    scopes = record.content["scopes"]
    status = ENDED_ON_A_BRANCH if record.endings else record.status
    order = (record.standing, _weight(record.content), record.updated_at)
    row = (record.id, entry, record.type, status, model.PROJECT_SCOPE in scopes, *order)
    insert = "INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL, ?, ?)"
    db.execute(insert, (*row, record.as_stored(), record.line))
    db.executemany("INSERT INTO memory_scopes VALUES (?, ?)", [(record.id, s) for s in set(scopes)])
    hashes = {file["path"]: file.get("hash") for file in record.anchors.get("files", ())}
    db.executemany(
        "INSERT INTO memory_files VALUES (?, ?, ?, ?)",
        [(record.id, f, paths.fixed_prefix(f), hashes.get(f)) for f in set(record.files)],
    )


def drop(db: Database, id: str) -> None:
    entry = _drop_rows(db, id)
    if entry is not None:
        keywords.remove(db, entry)


def _drop_rows(db: Database, id: str) -> int | None:
    entry: int | None = db.value("SELECT entry FROM memories WHERE id = ?", id)
    if entry is not None:
        for table in KIND.tables:
            db.execute(f"DELETE FROM {table} WHERE id = ?", (id,))
    return entry


def _weight(content: Content) -> int:
    """Its order within its type: by severity, or by the evidence that a command passes."""
    if content["type"] == COMMAND.name:
        passing = content.get("exitCode") == 0 and content.get("evidence") in _EVIDENCE
        return _EVIDENCE.index(content["evidence"]) if passing else 0
    if content.get("severity") in model.SEVERITIES:
        return model.SEVERITIES.index(content["severity"])
    return 0 if "conversation" in content else 1


def _searchable(content: Fields) -> tuple[str, str, str]:
    """The title and body for keywords, and the text for the model."""
    title = content.get("title", "")
    prose = [str(content.get(field, "")) for field in _PROSE]
    labels = [content.get(field, "") for field in ("task", "topic", "folder")]
    lists = [item for f in ("appliesTo", "files", "commandsRun") for item in content.get(f, ())]
    text = " ".join(filter(None, [title and f"{title}.", *prose]))
    return title, "\n".join([*prose, *labels, *dict.fromkeys(lists)]), text


def update_rivals(db: Database) -> None:
    """Work every contest between successors out again. There are few, and any change may end one.

    Memories are rivals when they superseded one memory concurrently, or superseded each other.
    The same one stays current everywhere, and all of them are marked.
    """
    db.execute(f"UPDATE memories SET rivals = NULL, status = {OWN_STATUS} WHERE rivals IS NOT NULL")
    for rivals in _joined(_contests(db)):
        for id in rivals:
            # The winner is listed last in a loser's rivals.
            others = json.dumps([other for other in reversed(rivals) if other != id])
            status = "current" if id == rivals[0] else "superseded"
            update = "UPDATE memories SET rivals = ?, status = ? WHERE id = ?"
            db.execute(update, (others, status, id))


def origins_of_rivals(db: Database, rivals: set[str]) -> list[str]:
    """The memories that were superseded concurrently by these, or by what these replaced."""
    rows = db.execute("SELECT * FROM successions WHERE json_array_length(successors) > 1")
    return [
        id
        for id, successors in rows.fetchall()
        if any(rivals.intersection(_heirs(db, each)) for each in json.loads(successors))
    ]


def _contests(db: Database) -> list[list[str]]:
    """Each with its winner first, in an order that does not depend on when they were noted."""
    contests, rings = [], []
    for id, stored in db.execute("SELECT * FROM successions ORDER BY id").fetchall():
        successors = json.loads(stored)
        heirs = [heir for successor in successors for heir in _heirs(db, successor)]
        rings.append(_ring(db, id))
        if len(successors) > 1 and len(set(heirs)) > 1:
            contests.append(heirs)
    return contests + sorted(filter(None, rings))


def _joined(contests: list[list[str]]) -> list[list[str]]:
    """Contests that share a memory are one, so that it cannot both win and lose."""
    groups: list[list[str]] = []
    for contest in contests:
        shared = [group for group in groups if not set(group).isdisjoint(contest)]
        groups = [group for group in groups if group not in shared]
        groups.append(list(dict.fromkeys(id for group in [*shared, contest] for id in group)))
    return groups


def _ring(db: Database, id: str) -> list[str]:
    """The memories that supersede each other in a circle through `id`, if any do."""
    heirs = _heirs(db, id)
    query = f"SELECT {OWN_STATUS} FROM memories WHERE id = ?"  # a current one is its own heir
    return heirs if id in heirs and db.value(query, id) == "superseded" else []


def _heirs(db: Database, id: str | None) -> list[str]:
    """What stands for `id` today, through any later supersessions: one memory, a ring or none."""
    seen: list[str] = []
    query = "SELECT m.data FROM memories m JOIN aliases a ON a.id = m.id WHERE a.alias = ?"
    while data := db.value(query, id):
        record = Record.from_stored(data)
        if record.status == "current":
            return [record.id]
        if record.id in seen:
            return sorted(seen[seen.index(record.id) :])
        seen.append(record.id)
        id = record.superseded_by
    return []


def _check_guard(content: Json) -> None:
    """A guard is a private item of its own, so it is as durable as a memory and never syncs."""
    if not isinstance(content.get("memory"), str) or content.get("mode") not in GUARD_MODES:
        raise invalid("a guard needs a `memory` and a `mode`.")


def _put_guard(db: Database, item: Item) -> None:
    _drop_guard(db, item.id)
    is_from_teammate = item.versions[0].visibility == "team"  # pm itself never shares a guard
    if item.content["mode"] != "off" and not is_from_teammate:
        row = (item.id, item.content["memory"], item.content["mode"])
        db.execute("INSERT INTO guards VALUES (?, ?, ?)", row)


def _drop_guard(db: Database, id: str) -> None:
    db.execute("DELETE FROM guards WHERE id = ?", (id,))


GUARD_KIND = Kind(_check_guard, _put_guard, _drop_guard, tables=("guards",))
KIND = Kind(check, put, drop, tables=("memories", "memory_scopes", "memory_files", "successions"))
