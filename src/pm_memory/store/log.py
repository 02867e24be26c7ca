"""Operations, the unit of the log, of exports and of sync, and the state that they fold to.

That state is a pure function of a set of operations, whatever order they came in. A payload sets
any of four registers: content, status, pinned and anchors. Each register is decided alone, so a pin
never conflicts with an edit. See docs/design.md.
"""

import json
import math
import os
import re
import time
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from pm_memory.errors import PmError, invalid
from pm_memory.model import STATUSES, VISIBILITIES, Json, Status, content_hash, normalise

VERSION = 1
PURGE = "purge"
MAX_BYTES = 1024 * 1024
_MAX_DEPTH = 12
_MAX_AUTHOR = 300
_MAX_COUNT = 2**53 - 1  # what every JSON reader holds exactly
_KNOWN_FIELDS = frozenset(
    "id v kind node author clock parents targets visibility payload altered".split()
)
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False)

Clock = tuple[int, int]  # milliseconds, and a counter for when they do not advance


class Op(NamedTuple):
    id: str
    version: int
    kind: str
    node: str
    author: str
    clock: Clock
    parents: tuple[str, ...]
    targets: tuple[str, ...]  # the item, then every other id that its author knew it by
    visibility: str
    payload: Json | None  # None once purged
    extra: Json  # envelope fields of later versions, kept to be passed on
    altered: bool = False  # redacted on arrival, so no longer what its author wrote

    @property
    def order(self) -> tuple[Clock, str]:
        return self.clock, self.id

    # These three are for people. Only a payload of a known kind has been checked.
    @property
    def action(self) -> str:
        return str(payload(self).get("action", self.kind))

    @property
    def at(self) -> str:
        return str(payload(self).get("at", ""))

    @property
    def source(self) -> Json:
        source = payload(self).get("source")
        return source if isinstance(source, dict) else {}

    def registers(self, *names: str) -> Json:
        """Those of these fields that its payload has."""
        return {name: payload(self)[name] for name in names if name in payload(self)}

    def envelope(self) -> Json:
        return {
            **self.extra,
            "id": self.id,
            "v": self.version,
            "kind": self.kind,
            "node": self.node,
            "author": self.author,
            "clock": list(self.clock),
            "parents": list(self.parents),
            "targets": list(self.targets),
            "visibility": self.visibility,
        }

    def as_json(self) -> Json:
        data = {**self.envelope(), "payload": self.payload}
        return {**data, "altered": True} if self.altered else data


def dumps(value: Any) -> str:
    return _ENCODER.encode(value)


def loads(line: str | bytes) -> Any:
    """None if it is not JSON."""
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def from_json(data: Json) -> Op:
    """An operation from data that is known to be well formed."""
    extra = {name: value for name, value in data.items() if name not in _KNOWN_FIELDS}
    return Op(
        data["id"],
        data["v"],
        data["kind"],
        data["node"],
        data["author"],
        (data["clock"][0], data["clock"][1]),
        tuple(data["parents"]),
        tuple(data["targets"]),
        data["visibility"],
        data.get("payload"),
        extra,
        data.get("altered") is True,
    )


def parse(data: Any) -> Op:
    """An operation from outside. Its payload is checked later, by its kind."""
    if not isinstance(data, dict):
        raise invalid("not an operation.")
    _check_nesting(data, _MAX_DEPTH)
    author, clock = data.get("author"), data.get("clock")
    require_sound(
        id=is_name(data.get("id")),
        v=_is_count(data.get("v")),
        kind=is_name(data.get("kind")),
        node=is_name(data.get("node")),
        author=isinstance(author, str) and len(author) <= _MAX_AUTHOR,
        clock=isinstance(clock, list) and len(clock) == 2 and all(map(_is_count, clock)),
        parents=_are_names(data.get("parents")),
        targets=_are_names(data.get("targets")),
        visibility=data.get("visibility") in VISIBILITIES,
        payload=data.get("payload") is None or isinstance(data["payload"], dict),
    )
    check_size(data)
    return from_json(data)


def require_sound(**fields: bool) -> None:
    """Name the first field whose check is false."""
    for name, is_sound in fields.items():
        if not is_sound:
            raise invalid(f"an operation has a missing or malformed `{name}`.")


def check_size(data: Json) -> None:
    if len(dumps(data).encode("utf-8", "replace")) > MAX_BYTES:
        raise PmError("TOO_LARGE", "one write holds at most 1 MiB in all. Shorten or split it.")


def is_name(value: Any) -> bool:
    return isinstance(value, str) and _NAME.fullmatch(value) is not None


def _are_names(value: Any) -> bool:
    return isinstance(value, list) and all(map(is_name, value))


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value <= _MAX_COUNT


def _check_nesting(container: Json | list[Any], depth: int) -> None:
    """Refuse what Python reads as JSON but could not safely store: deep nesting, NaN and 1e999."""
    if depth == 0:
        raise invalid("an operation is nested too deeply.")
    for value in container.values() if isinstance(container, dict) else container:
        kind = type(value)
        if kind is dict or kind is list:
            _check_nesting(value, depth - 1)
        elif kind is float and not math.isfinite(value):
            raise invalid("an operation holds a number that is not finite.")


def new_op_id() -> str:
    return os.urandom(12).hex()


def new_item_id() -> str:
    """Ten characters, 49 bits. It starts with a letter, so no client reads it as a number."""
    letters = "abcdefghjkmnpqrstvwxyz0123456789"
    first, *rest = os.urandom(10)
    return letters[first % 16] + "".join(letters[byte % 32] for byte in rest)


def next_clock(last: Clock, parents: Clock) -> Clock:
    """A hybrid logical clock: after the parents, and after this node's last operation.

    A last reading far ahead of now came from a wrong clock. It is dropped, so that one bad day
    does not win every later tie.
    """
    now = time.time_ns() // 1_000_000
    latest = max(parents, last) if last[0] < now + 60_000 else parents
    if now > latest[0]:
        return now, 0
    # A peer's counter may be at the limit already. Parents still give the order.
    return latest[0], min(latest[1] + 1, _MAX_COUNT)


def timestamp(at: float | None = None) -> str:
    """Now, or `at` seconds after the epoch."""
    nanoseconds = time.time_ns() if at is None else int(at * 1e9)
    seconds, rest = divmod(nanoseconds, 1_000_000_000)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{rest // 1_000_000:03}Z"


# Beside a status: the branches whose work it takes effect with. Without it, it holds everywhere.
ON_BRANCHES = "onBranches"
TEXT = ("key", "content", "anchors")  # what an edit sets


class Overruled(NamedTuple):
    """Edits that are out of sight because someone who had not seen them ended the memory."""

    mark: Op  # what retired, resolved or superseded it
    seen: Op  # the version that the mark's author had
    edits: tuple[Op, ...]


class Item(NamedTuple):
    """A memory, entity, observation, relation or guard."""

    id: str
    ids: tuple[str, ...]  # with its aliases
    kind: str
    key: str
    content: Json
    status: Status
    pinned: bool
    anchors: Json
    successors: tuple[str, ...]  # more than one if it was superseded concurrently; winner first
    versions: tuple[Op, ...]  # more than one if it was edited concurrently; winner first
    heads: tuple[str, ...]
    clock: Clock
    first: Op
    last: Op
    overruled: Overruled | None
    endings: tuple[Json, ...] = ()  # if it was ended only on branches

    @property
    def contested(self) -> bool:
        """Whether someone has to choose. Ending it with every version in sight is a choice."""
        if self.status == "current":
            return len(self.versions) > 1
        return self.overruled is not None


def connected(ops: Iterable[Op]) -> list[list[Op]]:
    """Operations grouped by item: those that share a target, directly or through others."""
    leader: dict[str, str] = {}

    def find(target: str) -> str:
        while leader.setdefault(target, target) != target:
            leader[target] = leader[leader[target]]
            target = leader[target]
        return target

    ops = [op for op in ops if op.targets]
    for op in ops:
        for target in op.targets[1:]:
            leader[find(target)] = find(op.targets[0])
    groups: dict[str, list[Op]] = {}
    for op in ops:
        groups.setdefault(find(op.targets[0]), []).append(op)
    return list(groups.values())


def fold(ops: list[Op], kinds: Collection[str]) -> Item | None:
    """One item from its operations, or None while none of them gives it content."""
    history = _History(ops, kinds)
    edits = history.heads("content")
    if not edits:
        return None
    winner = edits[0]
    ids = {target for op in ops for target in op.targets}
    # Deleting an item while someone merges it into another must not delete that other.
    survivors = ids.difference(*(payload(op).get("absorbs", ()) for op in history.known)) or ids
    marks = [op for op in history.heads("status") if not survivors.isdisjoint(op.targets)]
    marked: list[Status] = [payload(op)["status"] for op in marks]
    status = max(marked, key=STATUSES.index, default=STATUSES[0])
    ranked = sorted(marks, key=lambda mark: bool(_on_branches(mark)))  # a branch's never wins
    successors = dict.fromkeys(payload(op)["by"] for op in ranked if "by" in payload(op))
    has_ended = status != "current" and winner.kind == "memory"
    pins = history.heads("pinned")
    parents = {parent for op in ops for parent in op.parents}
    return Item(
        id=history.known[-1].targets[0],
        ids=tuple(sorted(ids)),
        kind=winner.kind,
        key=payload(winner)["key"],
        content=payload(winner)["content"],
        status=status,
        pinned=bool(pins and payload(pins[0])["pinned"]),
        anchors=_anchors(history, edits),
        successors=tuple(successors) if status == "superseded" else (),
        versions=_distinct(edits),
        heads=tuple(sorted(op.id for op in ops if op.id not in parents)),
        clock=max(op.clock for op in ops),
        first=history.known[-1],
        last=history.heads(None)[0],
        overruled=_overruled(history, marks, status, edits) if has_ended else None,
        endings=_endings_on_branches(marks) if has_ended else (),
    )


def payload(op: Op) -> Json:
    return op.payload or {}


def retired_versions(ops: list[Op], kinds: Collection[str]) -> Iterator[list[Op]]:
    """Each retirement of one memory that has not been taken back, with all that came before it.

    Restoring a memory takes it back. Saving other text under its title does not.
    """
    history, item = _History(ops, kinds), fold(ops, kinds)
    if item is None:
        return
    is_gone = item.status == "retired" and not item.endings
    if is_gone:
        yield ops
    for op in history.known:
        if payload(op).get("status") == "retired" and not _on_branches(op):
            before = history.ancestors([op])
            if is_gone or item.versions[0].id not in before:
                yield [op, *(history.by_id[id] for id in before)]


def _anchors(history: "_History", edits: list[Op]) -> Json:
    """The newest anchors of the winning text. A confirmation is of the text that its author saw."""
    heads = fitting = history.heads("anchors")
    if len(heads) > 1:
        winning = _meaning(payload(edits[0])["content"])
        same = {op.id for op in edits if _meaning(payload(op)["content"]) == winning}
        fitting = [op for op in heads if op is edits[0] or same & history.ancestors([op])]
    candidates = fitting or heads
    return payload(candidates[0])["anchors"] if candidates else {}


def _overruled(
    history: "_History", marks: list[Op], status: str, edits: list[Op]
) -> Overruled | None:
    if history.gaps:  # a missing operation may show that the edits came first
        return None
    marks = [op for op in marks if payload(op)["status"] == status]
    mark_ids = {op.id for op in marks}
    before = history.ancestors(marks) | mark_ids
    not_before = [op for op in edits if op.id not in before]
    concurrent = [op for op in not_before if mark_ids.isdisjoint(history.ancestors([op]))]
    if not concurrent:
        return None
    seen = [op for op in history.known if op.id in before and "content" in payload(op)]
    # Text that was once in the memory is no news: an old file imported again, for example.
    old = {content_hash(payload(op)["content"]) for op in seen}
    new = [op for op in concurrent if content_hash(payload(op)["content"]) not in old]
    return Overruled(marks[0], seen[0], _distinct(new)) if seen and new else None


def _endings_on_branches(marks: list[Op]) -> tuple[Json, ...]:
    found: list[Json] = []
    for mark in marks:
        if payload(mark)["status"] != "current":
            own = _on_branches(mark)
            if not own:
                return ()
            found += [ending for ending in own if ending not in found]
    return tuple(found)


def _on_branches(mark: Op) -> list[Json]:
    """An older clone passes this field on unchecked, so what is malformed is left out."""
    given = payload(mark).get(ON_BRANCHES)
    if not isinstance(given, list):
        return []
    endings = [each for each in given if isinstance(each, dict)]
    return [each for each in endings if is_name(each.get("by", "none"))]


def _distinct(edits: list[Op]) -> tuple[Op, ...]:
    if len(edits) == 1:
        return (edits[0],)
    by_content: dict[str, Op] = {}
    for op in edits:
        by_content.setdefault(_meaning(payload(op)["content"]), op)
    return tuple(by_content.values())


def _meaning(content: Json) -> str:
    """Nobody need choose between two spellings of a title, or two orders of files."""
    plain = dict(content)
    for name, value in content.items():
        if isinstance(value, list):
            plain[name] = sorted(map(str, value))
        elif name == "title":
            plain[name] = normalise(str(value))
    return content_hash(plain)


class _History:
    def __init__(self, ops: list[Op], kinds: Collection[str]) -> None:
        self.by_id = {op.id: op for op in ops}
        # Operations of other kinds and versions set nothing, but still carry ancestry.
        readable = (op for op in ops if op.kind in kinds and op.version == VERSION)
        self.known = sorted(readable, key=lambda op: op.order, reverse=True)
        # The operations that have a parent which is not here.
        self.gaps = [op for op in ops if any(p not in self.by_id for p in op.parents)]

    def ancestors(self, ops: list[Op]) -> set[str]:
        found: set[str] = set()
        pending = [parent for op in ops for parent in op.parents]
        while pending:
            parent = pending.pop()
            if parent not in found and parent in self.by_id:
                found.add(parent)
                pending += self.by_id[parent].parents
        return found

    def heads(self, register: str | None) -> list[Op]:
        """The operations that set `register` and that no later one replaced, newest first."""
        setters = [op for op in self.known if register is None or register in payload(op)]
        replaced = self.ancestors(setters)
        heads = [op for op in setters if op.id not in replaced] or setters
        if not self.gaps:
            return heads
        # While a parent is still on its way, what is older may be its ancestor: no conflict yet.
        behind = replaced.union(op.id for op in heads)
        horizon = max((op.clock for op in self.gaps if op.id in behind), default=(0, 0))
        return [op for op in heads if op.clock >= horizon] or heads
