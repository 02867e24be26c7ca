"""The one way into the log. Whatever passes through here is redacted first."""

import json
from collections.abc import Sequence
from typing import Any

from pm_memory.errors import invalid
from pm_memory.model import Json, Record
from pm_memory.store import memories, oplog, state
from pm_memory.store.cleaner import Cleaner
from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.kinds import KINDS
from pm_memory.store.log import ops
from pm_memory.store.log.fold import fold
from pm_memory.store.log.ops import Clock, Op
from pm_memory.store.payloads import check_payload


class Writer:
    """Appends operations inside one transaction. Get one from `writer.writing`."""

    def __init__(
        self,
        db: Database,
        clean: Cleaner,
        author: str = "",
        source: Json | None = None,
    ) -> None:
        self.db = db
        self.clean = clean
        self.added: list[Op] = []
        self.changed: dict[str, Record] = {}  # the memories that `append` changed, as they were
        self.differing: list[str] = []  # items of which an operation arrived with other text
        self.purged: list[Json] = []  # the content that its purges have erased
        self._author = author
        self._source = source or {}

    def append(
        self,
        kind: str,
        ids: Sequence[str],
        visibility: str,
        action: str,
        registers: Json,
        source: Json | None = None,
        after: Sequence[str] = (),
    ) -> str:
        """Change the item that `ids` names, or make one if it is empty. Returns the item's id.

        `registers` holds any of `content` (with its `key`), `status` (with `by`), `pinned` and
        `anchors`. Several ids make their items one. The change comes after all that is known of
        the item, or after only the operations in `after`.
        """
        if ids:
            old = memories.get(self.db, ids[0]) if kind == "memory" else None
            if old:
                self.changed.setdefault(old.id, old)
            targets = tuple(dict.fromkeys([*ids, *state.known_as(self.db, ids)]))
        else:
            targets = (ops.new_item_id(),)
        return self._append(kind, targets, visibility, action, registers, source or {}, after)

    def _append(
        self,
        kind: str,
        targets: tuple[str, ...],
        visibility: str,
        action: str,
        registers: Json,
        source: Json,
        after: Sequence[str],
    ) -> str:
        parents, clock = self._parents_and_clock(targets)
        origin = {**self._source, **source}
        payload = {"action": action, "at": ops.timestamp(), **registers}
        payload["source"] = {name: value for name, value in origin.items() if value}
        op = Op(
            id=ops.new_op_id(),
            version=ops.VERSION,
            kind=kind,
            node=self.db.meta("node"),
            author=self.clean(self._author),
            clock=clock,
            parents=tuple(after) or parents,
            targets=targets,
            visibility=visibility,
            payload=self.clean(payload),
            extra={},
        )
        ops.check_size(op.as_json())
        check_payload(op)
        self._add(op, oplog.look_up(self.db, op))
        state.refresh(self.db, targets)
        return state.main_id(self.db, targets[0])

    def set_apart(self, history: list[Op]) -> None:
        """Give a memory a key of its own, so that it is no longer one with others of its title."""
        item = fold(history, KINDS)
        assert item is not None
        registers = {"key": ops.new_op_id(), "content": item.content}
        self._append(item.kind, item.ids, item.first.visibility, "rekey", registers, {}, item.heads)

    def receive(self, op: Op) -> bool:
        """Add an operation made elsewhere, unless it is known. Raises PmError if it is unsound.

        Call `state.refresh` on the targets afterwards: `ingest` does.
        """
        found = oplog.look_up(self.db, op)
        if found.is_whole:
            if oplog.differs(self.db, op):
                self.differing += op.targets[:1]
            return False
        op = as_received(op, self.clean)
        if found.other_visibility:
            other = found.other_visibility
            raise invalid(f"a {op.visibility} operation cannot change a {other} memory.")
        return self._add(op, found)

    def _add(self, op: Op, found: oplog.Lookup) -> bool:
        if op.kind == ops.PURGE:
            self.purged += self._revisions_of(op.targets)
        stored = oplog.add(self.db, op, found)
        if stored is None:
            return False
        self.added.append(stored)
        return True

    def _revisions_of(self, ids: Sequence[str]) -> list[Json]:
        """The content of each revision of these memories."""
        history = oplog.about(self.db, [*ids, *state.known_as(self.db, ids)])
        payloads = [op.payload for op in history if op.kind == "memory" and op.payload]
        contents = [payload.get("content") for payload in payloads]
        return [content for content in contents if isinstance(content, dict)]

    def _parents_and_clock(self, targets: Sequence[str]) -> tuple[tuple[str, ...], Clock]:
        """For an operation that comes after all that this store knows of the targets."""
        parents: list[str] = []
        newest: Clock = (0, 0)
        query = f"SELECT heads, clock FROM items WHERE id IN {LIST}"
        for heads, item_clock in self.db.execute(query, (listed(targets),)):
            parents += json.loads(heads)
            newest = max(newest, tuple(json.loads(item_clock)))
        last = tuple(json.loads(self.db.meta("clock") or "[0, 0]"))
        clock = ops.next_clock(last, newest)
        self.db.set_meta("clock", json.dumps(clock))
        return tuple(parents), clock


def as_received(op: Op, clean: Cleaner) -> Op:
    """An operation from outside, redacted. Raises PmError if it is unsound."""
    texts: list[Any] = [op.author, op.payload, op.extra]
    cleaned = clean(texts)
    if cleaned != texts:
        author, payload, extra = cleaned
        op = op._replace(author=author, payload=payload, extra=extra, altered=True)
    check_payload(op)
    return op
