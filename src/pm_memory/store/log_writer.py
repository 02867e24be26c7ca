"""The one way into the log. Whatever passes through here is redacted and checked first."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from pm_memory import model
from pm_memory.errors import PmError, invalid
from pm_memory.model import (
    MAX_ITEMS,
    MAX_TEXT_BYTES,
    MAX_TITLE,
    Json,
    Record,
)
from pm_memory.store import log, memories, oplog, state
from pm_memory.store.cleaner import Cleaner
from pm_memory.store.db import LIST, Database, batches, listed
from pm_memory.store.log import PURGE, VERSION, Clock, Op, is_name, payload
from pm_memory.store.state import KINDS

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,6})?Z", re.ASCII)
# Redaction can lengthen text that was within its limit, here or on another machine.
_SLACK = 4
_SOURCE_TEXTS = ("kind", "caller", "session", "branch", "commit", "task", "path")


class Writer:
    """Appends operations inside one transaction. Get one from `writer.writing`."""

    def __init__(
        self, db: Database, clean: Cleaner, author: str = "", source: Json | None = None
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
        *,
        with_aliases: bool = True,
    ) -> str:
        """Change the item that `ids` names, or make one if it is empty. Returns the item's id.

        `registers` holds any of `content` (with its `key`), `status` (with `by`), `pinned` and
        `anchors`. Several ids make their items one. The change comes after all that is known of
        the item, or after only the operations in `after`.
        """
        targets = tuple(ids) or (log.new_item_id(),)
        if ids and with_aliases:
            old = memories.get(self.db, ids[0]) if kind == "memory" else None
            if old:
                self.changed.setdefault(old.id, old)
            targets = tuple(dict.fromkeys([*ids, *state.known_as(self.db, ids)]))
        parents, clock = self._parents_and_clock(targets)
        origin = {**self._source, **(source or {})}
        data = {"action": action, "at": log.timestamp(), **registers}
        data["source"] = {name: value for name, value in origin.items() if value}
        op = Op(
            id=log.new_op_id(),
            version=VERSION,
            kind=kind,
            node=self.db.meta("node"),
            author=self.clean(self._author),
            clock=clock,
            parents=tuple(after) or parents,
            targets=targets,
            visibility=visibility,
            payload=self.clean(data),
            extra={},
        )
        log.check_size(op.as_json())
        check_payload(op)
        self._add(op, is_known=False)
        state.refresh(self.db, targets)
        return state.main_id(self.db, targets[0])

    def give_own_key(self, history: list[Op]) -> None:
        """Give a memory a key of its own, so that it is no longer one with others of its title."""
        item = log.fold(history, KINDS)
        assert item is not None
        registers = {"key": log.new_op_id(), "content": item.content}
        about = (item.kind, item.ids, item.first.visibility)
        self.append(*about, "rekey", registers, after=item.heads, with_aliases=False)

    def receive(self, op: Op) -> bool:
        """Add an operation made elsewhere, unless it is known. Raises PmError if it is unsound.

        Call `state.refresh` on the targets afterwards: `ingest` does.
        """
        has_payload = oplog.has_payload(self.db, op.id)
        if has_payload:
            stored = self.db.value("SELECT payload FROM ops WHERE id = ? AND NOT altered", op.id)
            if stored and op.payload and not op.altered:
                no_anchors = {"anchors": None}  # sync may have left a hash out of them
                if json.loads(stored) | no_anchors != op.payload | no_anchors:
                    self.differing += op.targets[:1]
            return False
        op = as_received(op, self.clean)
        for target in op.targets:
            other = oplog.visibility_of(self.db, target)
            if other not in (None, op.visibility):
                raise invalid(f"a {op.visibility} operation cannot change a {other} memory.")
        return self._add(op, is_known=has_payload is not None)

    def _add(self, op: Op, *, is_known: bool) -> bool:
        if op.kind == PURGE:
            history = oplog.about(self.db, [*op.targets, *state.known_as(self.db, op.targets)])
            contents = (payload(each).get("content") for each in history if each.kind == "memory")
            self.purged += [content for content in contents if isinstance(content, dict)]
        stored = oplog.add(self.db, op, is_known=is_known)
        if stored:
            self.added.append(stored)
        return stored is not None

    def _parents_and_clock(self, targets: Sequence[str]) -> tuple[tuple[str, ...], Clock]:
        """For an operation that comes after all that this store knows of the targets."""
        parents: list[str] = []
        newest: Clock = (0, 0)
        query = f"SELECT heads, clock FROM items WHERE id IN {LIST}"
        for heads, item_clock in self.db.execute(query, (listed(targets),)):
            parents += json.loads(heads)
            newest = max(newest, tuple(json.loads(item_clock)))
        last = tuple(json.loads(self.db.meta("clock") or "[0, 0]"))
        clock = log.next_clock(last, newest)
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


class Ingested(NamedTuple):
    added: int
    known: int
    refused: list[tuple[int, PmError]]  # by position in the input


def ingest(
    writer: Writer,
    incoming: Iterable[Any],
    visibilities: tuple[str, ...] = model.VISIBILITIES,
    *,
    refresh: bool = True,
) -> Ingested:
    """Add each sound operation from a sync, an export or the mirror, given as parsed JSON.

    Use a writer with a bulk Cleaner. Without `refresh`, the caller updates the items' rows.
    """
    added_before = len(writer.added)
    known = 0
    refused = []
    for position, data in enumerate(incoming):
        try:
            op = log.parse(data)
            if op.visibility not in visibilities:
                raise invalid(f"a {op.visibility} operation does not belong here.")
            if not writer.receive(op):
                known += 1
        except PmError as error:
            refused.append((position, error))
    added = writer.added[added_before:]
    if refresh:
        state.refresh(writer.db, (target for op in added for target in op.targets))
    return Ingested(len(added), known, refused)


def check_payload(op: Op) -> None:
    """Refuse what could not be folded. Payloads of other kinds and versions are only carried."""
    if op.payload is None or op.kind not in KINDS or op.version != VERSION:
        return
    payload = op.payload
    at = payload.get("at")
    source_texts = [op.source[name] for name in _SOURCE_TEXTS if name in op.source]
    log.require_sound(
        targets=bool(op.targets),
        action=is_name(payload.get("action")),
        at=isinstance(at, str) and _TIME.fullmatch(at) is not None,
        source=isinstance(payload.get("source", {}), dict) and _are_strings(source_texts),
        content=isinstance(payload.get("content", {}), dict),
        key="content" not in payload or is_name(payload.get("key")),
        status=payload.get("status", "current") in model.STATUSES,
        by="by" not in payload or is_name(payload["by"]),
        absorbs="absorbs" not in payload or _are_strings(payload["absorbs"]),
        pinned=isinstance(payload.get("pinned", False), bool),
        anchors="anchors" not in payload or _are_anchors(payload["anchors"]),
    )
    if "content" in payload:
        check_limits(payload["content"], _SLACK)
        KINDS[op.kind].check(payload["content"])


def check_limits(fields: Json, slack: int = 1) -> None:
    for field, value in fields.items():
        items = value if isinstance(value, list) else [value]
        if len(items) > MAX_ITEMS:
            raise PmError("TOO_LARGE", f"`{field}` holds more than {MAX_ITEMS} items. Send fewer.")
        for text in (item for item in items if isinstance(item, str)):
            if field == "title" and len(text) > MAX_TITLE * slack:
                raise PmError("TOO_LARGE", f"`title` is over {MAX_TITLE} characters. Shorten it.")
            if len(text.encode("utf-8", "replace")) > MAX_TEXT_BYTES * slack:
                advice = "Keep the point and name the file."
                raise PmError("TOO_LARGE", f"`{field}` is over 16 KiB. {advice}")


def _are_anchors(anchors: Any) -> bool:
    files = anchors.get("files", []) if isinstance(anchors, dict) else None
    if not isinstance(files, list) or not all(isinstance(file, dict) for file in files):
        return False
    lists = [[anchors.get("commit", "")], anchors.get("scripts", [])]
    for file in files:
        lists.append([file.get("path"), file.get("hash", ""), file.get("sample", "")])
        lists += [file.get("identifiers", []), file.get("defined", [])]
    return all(map(_are_strings, lists))


def _are_strings(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)


_OWNERS = ("entity", "from", "to")
_FIELD = "json_extract(o.payload, '$.content.{}')"
_PARTS = "FROM ops o JOIN op_targets t USING (seq) WHERE o.kind IN ('observation', 'relation')"


def purge_entity(writer: Writer, id: str, name: str) -> None:
    """With its observations, its relations, and those that know it by its name alone."""
    db = writer.db
    ids = [id]
    same_name = "SELECT 1 FROM graph_entities WHERE live AND name = ? AND id != ?"
    if not db.value(same_name, name, id):  # otherwise those relations are the other entity's
        ends = ", ".join(map(_FIELD.format, ("fromName", "toName")))
        ids += db.column(f"SELECT DISTINCT t.target {_PARTS} AND ? IN ({ends})", name)
    _purge_all(writer, ids)
    sweep_graph(writer)


def sweep_graph(writer: Writer) -> None:
    """Purge what belongs to a purged entity: a teammate may have added to it meanwhile."""
    owned = " OR ".join(f"{_FIELD.format(field)} IN purged" for field in _OWNERS)
    once_owned = writer.db.column(f"SELECT DISTINCT t.target {_PARTS} AND ({owned})")
    _purge_all(writer, [id for id in once_owned if not _was_repointed(writer.db, id)])


def _was_repointed(db: Database, id: str) -> bool:
    """Such a relation stays: its earlier revisions hold only the purged entity's id."""
    item = state.load(db, state.main_id(db, id))
    if not item or item.kind != "relation":
        return False
    ends = (payload(op)["content"].get(field, "") for op in item.versions for field in _OWNERS)
    return not any(oplog.is_purged(db, end) for end in ends)


def needs_sweep(db: Database, arrived: list[Op]) -> bool:
    """Whether these operations may leave a part of a purged entity. A sweep reads the whole log."""
    if any(op.kind == PURGE for op in arrived):
        return True
    contents = (payload(op).get("content") for op in arrived if op.kind != "memory")
    owners = [c.get(field) for c in contents if isinstance(c, dict) for field in _OWNERS]
    return bool(db.value(f"SELECT 1 FROM purged WHERE id IN {LIST}", listed(owners)))


def _purge_all(writer: Writer, ids: list[str]) -> None:
    for batch in batches(dict.fromkeys([*ids, *state.known_as(writer.db, ids)]), MAX_ITEMS):
        writer.append(PURGE, batch, "team", "purge", {})
