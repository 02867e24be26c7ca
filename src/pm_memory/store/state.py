"""Keeping the tables equal to the fold of the log, touching only what a change can reach."""

import json
from collections.abc import Iterable

from pm_memory.store import keywords, oplog
from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.kinds import kinds
from pm_memory.store.log.fold import Item, connected, fold
from pm_memory.store.log.ops import PURGE, Op


def refresh(db: Database, ids: Iterable[str]) -> None:
    done: set[str] = set()
    for id in ids:
        if id not in done:
            reached, items = _gather(db, id)
            _replace(db, reached, items)
            done |= reached
    for kind in kinds().values():
        if kind.settle:
            kind.settle(db)


def rebuild(db: Database) -> None:
    """Throw the state away and fold the whole log again."""
    for table in ("items", "aliases", *(t for kind in kinds().values() for t in kind.tables)):
        db.execute(f"DELETE FROM {table}")
    keywords.clear(db)
    refresh(db, db.column("SELECT target FROM op_targets GROUP BY target ORDER BY min(seq)"))


def load(db: Database, id: str) -> Item | None:
    """An item with its concurrent versions, folded from the log."""
    return next((item for item in _gather(db, id)[1] if id in item.ids), None)


def owner(db: Database, kind: str, visibility: str, key: str) -> str | None:
    """The id of the item that has this key."""
    id: str | None = db.value("SELECT id FROM items WHERE key = ?", _scoped(kind, visibility, key))
    return id


def known_as(db: Database, ids: Iterable[str]) -> list[str]:
    """Every id of the items that have any of `ids`."""
    query = f"SELECT b.alias FROM aliases a JOIN aliases b ON b.id = a.id WHERE a.alias IN {LIST}"
    return db.column(query, listed(ids))


def _gather(db: Database, start: str) -> tuple[set[str], list[Item]]:
    """All ids tied to `start` by an operation, a merge or a key, and the items they make."""
    reached: set[str] = set()
    ops: dict[str, Op] = {}
    pending = {start}
    while True:
        while pending:
            reached |= pending
            found = oplog.about(db, pending)
            ops |= {op.id: op for op in found if op.payload is not None and op.kind != PURGE}
            linked = {target for op in found for target in op.targets}
            pending = (linked | set(known_as(db, pending))) - reached
        groups = _by_key(ops.values())
        owners = db.column(f"SELECT id FROM items WHERE key IN {LIST}", listed(groups))
        if not (pending := set(owners) - reached):
            return reached, [item for group in groups.values() for item in _merged(group)]


def _by_key(ops: Iterable[Op]) -> dict[str, list[tuple[Item, list[Op]]]]:
    groups: dict[str, list[tuple[Item, list[Op]]]] = {}
    for history in connected(ops):
        if item := fold(history, kinds()):
            groups.setdefault(_key(item) or f" {item.id}", []).append((item, history))
    return groups


def _merged(group: list[tuple[Item, list[Op]]]) -> list[Item]:
    """Items that were made apart under one key are one item."""
    if len(group) == 1:
        return [group[0][0]]
    item = fold([op for _, history in group for op in history], kinds())
    return [item] if item else []


def _key(item: Item) -> str | None:
    owned = item.status != "retired" or kinds()[item.kind].revivable
    return _scoped(item.kind, item.versions[0].visibility, item.key) if owned else None


def _scoped(kind: str, visibility: str, key: str) -> str:
    """A key as `items` holds it. Whatever a peer claims, kinds and visibilities never merge."""
    return f"{kind} {visibility} {key}"


def _replace(db: Database, reached: set[str], items: list[Item]) -> None:
    ids = listed(reached)
    kept = {(item.id, item.kind) for item in items}
    query = f"DELETE FROM items WHERE id IN {LIST} RETURNING id, kind"
    for id, kind in db.execute(query, (ids,)).fetchall():
        if (id, kind) not in kept:
            kinds()[kind].drop(db, id)
    db.execute(f"DELETE FROM aliases WHERE alias IN {LIST}", (ids,))
    for item in items:
        position = json.dumps(item.heads), json.dumps(item.clock)
        row = (item.id, item.kind, _key(item), *position, item.contested)
        db.execute("INSERT INTO items VALUES (?, ?, ?, ?, ?, ?)", row)
        db.executemany("INSERT INTO aliases VALUES (?, ?)", [(id, item.id) for id in item.ids])
    for item in items:
        kinds()[item.kind].put(db, item)
