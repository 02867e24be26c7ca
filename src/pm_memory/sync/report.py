"""What a sync did, or would do."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from pm_memory.model import Json, counted, short_title
from pm_memory.store import state
from pm_memory.store.db import Database
from pm_memory.store.graph.read import readable
from pm_memory.store.log.ops import PURGE, Op


class Compacted(NamedTuple):
    """How many segments the remote had, and has."""

    before: int
    after: int


@dataclass
class Report:
    remote: str
    kind: str
    dry_run: bool
    first: bool = False
    sent: int = 0
    received: int = 0
    redacted: int = 0  # of those received
    conflicts: int = 0
    damaged: dict[str, str] = field(default_factory=dict)  # by segment, what is wrong
    removed: list[str] = field(default_factory=list)  # damaged segments, by a repair
    outgoing: list[Json] = field(default_factory=list)  # in a dry run
    compacted: Compacted | None = None
    note: str | None = None  # what a purge cannot reach
    warning: str | None = None
    leak: str | None = None  # the part of the warning that is given only once

    def warn(self, text: str) -> None:
        if self.warning is None:
            self.warning = text
        elif text not in self.warning:
            self.warning += f" {text}"

    def as_json(self) -> Json:
        data: Json = {
            "remote": self.remote,
            "kind": self.kind,
            "dryRun": self.dry_run,
            "first": self.first,
            "sent": self.sent,
            "received": self.received,
            "redacted": self.redacted,
            "conflicts": self.conflicts,
            "damaged": [{"segment": name, "error": why} for name, why in self.damaged.items()],
            "removed": self.removed,
        }
        if self.dry_run:
            data["outgoing"] = self.outgoing
        if self.compacted:
            data["compacted"] = self.compacted._asdict()
        if self.note:
            data["note"] = self.note
        if self.warning:
            data["warning"] = self.warning
        return data


def announcement(label: str, ops: list[Op]) -> str:
    items = {(op.kind, op.targets[:1]) for op in ops if op.payload}
    by_kind = sorted(Counter(kind for kind, _ in items).items())
    sending = counted(len(ops), "operation")
    if by_kind:
        sending += f" ({', '.join(counted(count, kind) for kind, count in by_kind)})"
    return (
        f"First sync with {label}. Sending {sending}: team memory, with its earlier revisions and "
        "authors. Private and global memories stay here."
    )


def by_item(db: Database, ops: list[Op]) -> list[Json]:
    """One entry for each thing that `ops` are about."""
    entries: dict[str, Json] = {}
    for op in ops:
        id = state.main_id(db, next(iter(op.targets), op.id))
        if id not in entries:
            entries[id] = {"id": id, **_described(db, id, op), "operations": 0}
        entries[id]["operations"] += 1
    return list(entries.values())


def _described(db: Database, id: str, op: Op) -> Json:
    item = state.load(db, id)
    if item is None:
        is_erased = op.kind == PURGE or not op.payload
        return {"type": op.kind, "title": "", "status": "purged" if is_erased else "unknown"}
    content = readable(db, item.kind, item.content)
    if item.kind == "observation":
        title = f"{content['title']}: {content['summary']}"
    else:
        title = content.get("title") or content.get("command") or content.get("summary", "")
    return {
        "type": content.get("type", item.kind),
        "title": short_title(str(title)),
        "status": item.status,
    }
