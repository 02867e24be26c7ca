"""Rival successors: the same one stays current everywhere, and all of them are marked.

Memories are rivals when they superseded one memory concurrently, or superseded each other.
"""

import json

from pm_memory.model import Record
from pm_memory.store.db import Database
from pm_memory.store.log.fold import Item
from pm_memory.store.memories import OWN_STATUS


def note(db: Database, item: Item) -> None:
    """Remember a memory that was just written, if it may be where a contest starts."""
    if not item.successors:
        return
    if len(item.successors) > 1 or _ring(db, item.id):
        db.execute("INSERT INTO successions VALUES (?, ?)", (item.id, json.dumps(item.successors)))


def update_rivals(db: Database) -> None:
    """Work every contest out again. There are few, and any change may end one."""
    db.execute(f"UPDATE memories SET rivals = NULL, status = {OWN_STATUS} WHERE rivals IS NOT NULL")
    for rivals in _joined(_contests(db)):
        for id in rivals:
            # The winner is listed last in a loser's rivals.
            others = json.dumps([other for other in reversed(rivals) if other != id])
            status = "current" if id == rivals[0] else "superseded"
            db.execute(
                "UPDATE memories SET rivals = ?, status = ? WHERE id = ?", (others, status, id)
            )


def origins(db: Database, rivals: set[str]) -> list[str]:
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
        ring = _ring(db, id)
        if ring:
            rings.append(ring)
        if len(successors) > 1 and len(set(heirs)) > 1:
            contests.append(heirs)
    return contests + sorted(rings)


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
    if id not in heirs:
        return []
    if db.value(f"SELECT {OWN_STATUS} FROM memories WHERE id = ?", id) != "superseded":
        return []  # it is current, and so its own heir
    return heirs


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
