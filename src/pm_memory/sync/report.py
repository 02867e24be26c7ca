"""What a sync did, or would do."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pm_memory.model import Json, counted
from pm_memory.store.changes import Change
from pm_memory.store.graph.rows import KINDS as GRAPH_KINDS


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
    sent: int = 0  # operations
    received: int = 0
    redacted: int = 0  # of those received
    conflicts: int = 0
    damaged: dict[str, str] = field(default_factory=dict)  # by segment, what is wrong
    removed: list[str] = field(default_factory=list)  # damaged segments, by a repair
    outgoing: list[Change] = field(default_factory=list)
    incoming: list[Change] = field(default_factory=list)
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
            "outgoing": [change.as_json() for change in self.outgoing],
            "incoming": [change.as_json() for change in self.incoming],
        }
        if self.compacted:
            data["compacted"] = self.compacted._asdict()
        if self.note:
            data["note"] = self.note
        if self.warning:
            data["warning"] = self.warning
        return data


def in_all(changes: list[Change]) -> str:
    """As in "2 memories and 1 part of the knowledge graph"."""
    in_graph = sum(change.after.type in GRAPH_KINDS for change in changes)
    text = counted(len(changes) - in_graph, "memory")
    return f"{text} and {counted(in_graph, 'part')} of the knowledge graph" if in_graph else text


def announcement(label: str, changes: list[Change]) -> str:
    return (
        f"First sync with {label}. Sending {in_all(changes)}: team memory, with its earlier "
        "revisions and authors. Private and global memories stay here."
    )
