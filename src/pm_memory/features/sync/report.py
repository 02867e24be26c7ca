"""What a sync did, or would do."""

from collections import Counter
from dataclasses import dataclass, field

from pm_memory.base.memory import Json, counted, short_title
from pm_memory.store import state
from pm_memory.store.db import Database
from pm_memory.store.graph.read import readable
from pm_memory.store.log.fold import payload
from pm_memory.store.log.ops import PURGE, Op


@dataclass
class Report:
    remote: str
    kind: str
    dry_run: bool
    first: bool
    sent: int = 0
    received: int = 0
    redacted: int = 0  # of those received
    conflicts: int = 0
    damaged: dict[str, str] = field(default_factory=dict)  # by segment, what is wrong
    removed: list[str] = field(default_factory=list)  # damaged segments, by a repair
    outgoing: list[Json] = field(default_factory=list)  # in a dry run
    note: str | None = None  # what a purge cannot reach
    warning: str | None = None

    def warn(self, text: str) -> None:
        if text not in (self.warning or ""):
            self.warning = f"{self.warning or ''} {text}".strip()

    def as_json(self) -> Json:
        counts = ("sent", "received", "redacted", "conflicts")
        return {
            "remote": self.remote,
            "kind": self.kind,
            "dryRun": self.dry_run,
            "first": self.first,
            **{name: getattr(self, name) for name in counts},
            "damaged": [{"segment": name, "error": why} for name, why in self.damaged.items()],
            "removed": self.removed,
            **({"outgoing": self.outgoing} if self.dry_run else {}),
            **({"note": self.note} if self.note else {}),
            **({"warning": self.warning} if self.warning else {}),
        }


def announcement(label: str, ops: list[Op]) -> str:
    kinds = Counter(kind for kind, _ in {(op.kind, op.targets[:1]) for op in ops if op.payload})
    items = ", ".join(counted(count, kind) for kind, count in sorted(kinds.items()))
    return (
        f"First sync with {label}. Sending {counted(len(ops), 'operation')}"
        f"{f' ({items})' if items else ''}: team memory, with its earlier revisions and authors. "
        "Private and global memories stay here."
    )


def by_item(db: Database, ops: list[Op]) -> list[Json]:
    """One entry for each thing that `ops` are about."""
    entries: dict[str, Json] = {}
    for op in ops:
        known = op.targets[0] if op.targets else op.id
        id = db.value("SELECT id FROM aliases WHERE alias = ?", known) or known
        if id not in entries:
            entries[id] = {"id": id, **_named(db, id, op), "operations": 0}
        entries[id]["operations"] += 1
    return list(entries.values())


def _named(db: Database, id: str, op: Op) -> Json:
    if not (item := state.load(db, id)):
        erased = op.kind == PURGE or not payload(op)
        return {"type": op.kind, "title": "", "status": "purged" if erased else "unknown"}
    content = readable(db, item.kind, item.content)
    fields = ("title", "summary") if item.kind == "observation" else ("title", "command", "summary")
    said = [str(content[name]) for name in fields if content.get(name)]
    title = short_title(": ".join(said if item.kind == "observation" else said[:1]))
    return {"type": content.get("type", item.kind), "title": title, "status": item.status}
