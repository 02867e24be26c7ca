"""What happened to entities, their observations and their relations, read from the log."""

from pm_memory.memories.history import operations
from pm_memory.model import Json
from pm_memory.store import state
from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.graph.read import readable
from pm_memory.store.log.fold import payload
from pm_memory.store.log.ops import VERSION, Op

_KINDS = ("entity", "observation", "relation")


def of_entities(db: Database, names: list[str]) -> list[Json]:
    """Every change, oldest first, to the entities with these names, deleted ones included."""
    with db.transaction("DEFERRED"):
        ids = db.column(f"SELECT id FROM graph_entities WHERE name IN {LIST}", listed(names))
        ids = state.known_as(db, ids)
        fields = dict.fromkeys(("entity", "from", "to"), ids)
        fields |= dict.fromkeys(("fromName", "toName"), names)
        owned = " OR ".join(f"json_extract(payload, '$.content.{f}') IN {LIST}" for f in fields)
        parts = db.column(
            "SELECT DISTINCT target FROM ops JOIN op_targets USING (seq) "
            f"WHERE kind IN ('observation', 'relation') AND ({owned})",
            *map(listed, fields.values()),
        )
        ops = operations(db, [*ids, *parts])
        return [_entry(db, op) for op in ops if op.kind in _KINDS and op.version == VERSION]


def _entry(db: Database, op: Op) -> Json:
    said = {name: payload(op)[name] for name in ("at", "action")}
    return {**said, "author": op.author, "kind": op.kind, "text": subject(db, op)}


def subject(db: Database, op: Op) -> str:
    """In words, what an operation on the graph wrote or deleted."""
    kind, content = op.kind, payload(op).get("content")
    if content is None:
        item = state.load(db, op.targets[0])
        if not item or item.kind not in _KINDS:
            return ""
        kind, content = item.kind, item.content
    words = readable(db, kind, content)
    form = {"entity": "{title} ({summary})", "observation": "{title}: {summary}"}
    return form.get(kind, "{summary}").format_map(words)
