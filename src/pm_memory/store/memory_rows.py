"""Writing a folded memory to its tables and to the keyword index."""

from typing import cast

from pm_memory.base import paths
from pm_memory.errors import invalid
from pm_memory.memory_types import COMMAND, described
from pm_memory.model import (
    CONTENT_FIELDS,
    PROJECT_SCOPE,
    SEVERITIES,
    VISIBILITIES,
    Anchors,
    Content,
    Fields,
    Json,
    Record,
    Source,
    parse_choice,
)
from pm_memory.store import keywords, successions
from pm_memory.store.db import Database
from pm_memory.store.kind import Kind
from pm_memory.store.log.fold import Item, payload
from pm_memory.store.memories import ENDED_ON_A_BRANCH

_PROSE = ("summary", "reasoning", "command", "outcome", "when")
_ORIGIN = ("kind", "caller", "branch", "path", "line")
_EVIDENCE = ("declared", "claimed", "observed")


def check_types(content: Json) -> None:
    for field, value in content.items():
        expected = CONTENT_FIELDS.get(field)  # a later version's field is kept as it is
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
    winner = item.versions[0]
    return Record(
        id=item.id,
        content=cast(Content, item.content),  # `check` has seen to that
        status=item.status,
        pinned=item.pinned,
        visibility=parse_choice("visibility", winner.visibility, VISIBILITIES),
        revision=item.last.id,
        created_at=payload(item.first)["at"],
        updated_at=payload(item.last)["at"],
        source=_source(item),
        anchors=cast(Anchors, item.anchors),
        endings=item.endings,
        superseded_by=item.successors[0] if item.successors else None,
        conflicts=tuple(op.id for op in item.versions[1:] if item.contested),
    )


def _source(item: Item) -> Source:
    """Where its text came from and, once that has been edited, where it first came from."""
    latest = item.versions[0]
    source = dict(payload(latest).get("source", {}))
    source["author"] = str(source.get("writtenBy", latest.author))  # an undo is not its author
    source.pop("created", None)
    if latest.id != item.first.id:
        first = payload(item.first).get("source", {})
        created = {name: first[name] for name in _ORIGIN if name in first}
        source["created"] = {**created, "author": item.first.author}
    return cast(Source, source)


def put(db: Database, item: Item) -> None:
    put_record(db, record_of(item))
    if not item.endings:  # two branches may each have their own successor
        successions.note(db, item)


def put_record(db: Database, record: Record) -> None:
    entry = keywords.add(db, *_searchable(record.content), replacing=_drop_rows(db, record.id))
    scopes = record.content["scopes"]
    row = (
        record.id,
        entry,
        record.type,
        ENDED_ON_A_BRANCH if record.endings else record.status,
        PROJECT_SCOPE in scopes,
        record.standing,
    )
    db.execute(
        "INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL, ?, ?, ?)",
        (
            *row,
            _weight(record.content),
            record.updated_at,
            record.as_stored(),
            record.area,
            record.line,
        ),
    )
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
    if content.get("severity") in SEVERITIES:
        return SEVERITIES.index(content["severity"])
    return 0 if "conversation" in content else 1


def _searchable(content: Fields) -> tuple[str, str, str]:
    """The title and body for keywords, and the text for the model."""
    title = content.get("title", "")
    prose = [str(content.get(field, "")) for field in _PROSE]
    labels = [content.get(field, "") for field in ("task", "topic", "folder")]
    lists = [item for f in ("appliesTo", "files", "commandsRun") for item in content.get(f, ())]
    text = " ".join(filter(None, [title and f"{title}.", *prose]))
    return title, "\n".join([*prose, *labels, *dict.fromkeys(lists)]), text


KIND = Kind(
    check,
    put,
    drop,
    tables=("memories", "memory_scopes", "memory_files", "successions"),
    after_changes=successions.update_rivals,
)
