"""Keeping the tables equal to the fold of the log, touching only what a change can reach."""

import json
from collections.abc import Iterable, Iterator

from pm_memory.model import identity
from pm_memory.store import keywords, memory_rows, oplog
from pm_memory.store.db import LIST, Database, batches, listed
from pm_memory.store.graph_tables import GRAPH_KINDS, index_changed_entities
from pm_memory.store.log import PURGE, Item, Op, connected, fold, payload, retired_versions

# The kinds of item that this version turns into rows. The log carries any others unread.
KINDS = {"memory": memory_rows.KIND, "guard": memory_rows.GUARD_KIND, **GRAPH_KINDS}


def refresh(db: Database, ids: Iterable[str]) -> None:
    """Fold these items again, and write their rows. The caller holds the transaction."""
    done: set[str] = set()
    for batch in batches(id for id in dict.fromkeys(ids) if id not in done):
        reached, items = _gather(db, set(batch))
        _replace(db, reached, items)
        done |= reached
    memory_rows.update_rivals(db)
    index_changed_entities(db)


def rebuild(db: Database) -> None:
    """Throw the state away and fold the whole log again."""
    for table in ("items", "aliases", *(table for kind in KINDS.values() for table in kind.tables)):
        db.execute(f"DELETE FROM {table}")
    keywords.clear(db)
    refresh(db, oplog.targets_after(db, 0))


def postpone_refresh(db: Database) -> None:
    """Note that operations from now on may be added without a `refresh`, until `catch_up`.

    A long history that arrives in many transactions is then folded once, not once for each.
    Until then, readers see those items as if the operations had not arrived yet.
    """
    if not oplog.is_behind(db):
        db.set_meta("folded_up_to", oplog.last_seq(db))


def catch_up(db: Database) -> None:
    """Do the postponed refreshes, in short transactions. Needs the sync lock."""
    if not oplog.is_behind(db):
        return
    for batch in batches(oplog.targets_after(db, db.meta("folded_up_to"))):
        with db.transaction():
            refresh(db, batch)
    db.set_meta("folded_up_to", None)


def load(db: Database, id: str) -> Item | None:
    """An item with its concurrent versions, folded from the log."""
    _, items = _gather(db, {id})
    return next((item for item in items if id in item.ids), None)


def withdrawn(db: Database, unsent: list[Op]) -> Iterator[list[Op]]:
    """The operations of memories that were forgotten or made private before any remote had them."""
    retirements = (op for op in unsent if payload(op).get("status") == "retired")
    ids = [id for op in retirements if op.kind == "memory" for id in op.targets]
    for history in connected(oplog.about(db, ids)):
        for ops in retired_versions(history, KINDS):
            if not oplog.any_was_sent(db, ops):
                yield ops


def owner(db: Database, kind: str, visibility: str, key: str) -> str | None:
    """The id of the item that has this key."""
    id: str | None = db.value("SELECT id FROM items WHERE key = ?", _scoped(kind, visibility, key))
    return id


def known_as(db: Database, ids: Iterable[str]) -> list[str]:
    """Every id of the items that have any of `ids`."""
    query = f"SELECT b.alias FROM aliases a JOIN aliases b ON b.id = a.id WHERE a.alias IN {LIST}"
    return db.column(query, listed(ids))


def main_id(db: Database, id: str) -> str:
    """The id of the item of which `id` is an alias. An unknown id stands for itself."""
    return str(db.value("SELECT id FROM aliases WHERE alias = ?", id) or id)


def _gather(db: Database, pending: set[str]) -> tuple[set[str], list[Item]]:
    """All ids tied to these by an operation, a merge or a key, and the items that they make."""
    reached: set[str] = set()
    ops: dict[str, Op] = {}
    while True:
        while pending:
            reached |= pending
            linked = set(known_as(db, pending))
            for op in oplog.about(db, pending):
                linked.update(op.targets)
                if op.payload is not None and op.kind != PURGE:
                    ops[op.id] = op
            pending = linked - reached
        items = _by_key(ops.values())
        owners = db.column(f"SELECT id FROM items WHERE key IN {LIST}", listed(items))
        pending = set(owners) - reached
        if not pending:
            return reached, list(filter(None, items.values()))


def _by_key(ops: Iterable[Op]) -> dict[str, Item | None]:
    """Items that were made apart under one key are folded again, as one."""
    alone: dict[str, Item | None] = {}
    histories: dict[str, list[Op]] = {}
    for history in connected(ops):
        item = fold(history, KINDS)
        if item:
            # No key starts with a space, so an item without one is in a group of its own.
            key = _key(item) or f" {item.id}"
            alone[key] = None if key in alone else item
            histories.setdefault(key, []).extend(history)
    return {key: item or fold(histories[key], KINDS) for key, item in alone.items()}


def _key(item: Item) -> str | None:
    if item.status == "retired" and item.kind in GRAPH_KINDS:
        return None  # a memory or guard keeps its key, so that saving it again revives it
    key, visibility = item.key, item.versions[0].visibility
    if item.kind == "memory" and item.content.get("command", "").startswith("cd "):
        key = identity(item.content, visibility)  # a stored key may still have the folder in it
    return _scoped(item.kind, visibility, key)


def _scoped(kind: str, visibility: str, key: str) -> str:
    """A key as `items` holds it. Whatever a peer claims, kinds and visibilities never merge."""
    return f"{kind} {visibility} {key}"


def _replace(db: Database, reached: set[str], items: list[Item]) -> None:
    ids = listed(reached)
    kept = {(item.id, item.kind) for item in items}
    query = f"DELETE FROM items WHERE id IN {LIST} RETURNING id, kind"
    for id, kind in db.execute(query, (ids,)).fetchall():
        if (id, kind) not in kept:
            KINDS[kind].drop(db, id)
    db.execute(f"DELETE FROM aliases WHERE alias IN {LIST}", (ids,))
    for item in items:
        heads, clock = json.dumps(item.heads), json.dumps(item.clock)
        row = (item.id, item.kind, _key(item), heads, clock, item.contested)
        db.execute("INSERT INTO items VALUES (?, ?, ?, ?, ?, ?)", row)
        db.executemany("INSERT INTO aliases VALUES (?, ?)", [(id, item.id) for id in item.ids])
    for item in items:
        KINDS[item.kind].put(db, item)
