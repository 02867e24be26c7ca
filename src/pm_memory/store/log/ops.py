"""An operation: the unit of the log, of exports and of sync. See docs/design.md."""

import json
import math
import os
import re
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from pm_memory.errors import PmError, invalid
from pm_memory.model import VISIBILITIES, Json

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
        data = self.envelope()
        data["payload"] = self.payload
        if self.altered:
            data["altered"] = True
        return data


def dumps(value: Any) -> str:
    return _ENCODER.encode(value)


def from_json(data: Json) -> Op:
    """An operation from data that is known to be well formed."""
    extra = {}
    if not _KNOWN_FIELDS.issuperset(data):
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
    most_bytes = _most_bytes(data, _MAX_DEPTH)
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
    if most_bytes > MAX_BYTES:
        check_size(data)
    return from_json(data)


def require_sound(**fields: bool) -> None:
    """Name the first field whose check is false."""
    if not all(fields.values()):
        name = next(name for name, is_sound in fields.items() if not is_sound)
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


def _most_bytes(container: Json | list[Any], depth: int) -> int:
    """A quick upper bound on its size as JSON, in which a character takes up to six bytes.

    It refuses what Python reads as JSON but could not safely store: deep nesting, NaN and 1e999.
    """
    if depth == 0:
        raise invalid("an operation is nested too deeply.")
    size = 2 + 8 * len(container)  # brackets, quotes, colons and commas
    values: Iterable[Any] = container
    if type(container) is dict:
        size += 6 * sum(map(len, container))
        values = container.values()
    for value in values:
        kind = type(value)
        if kind is str:
            size += 6 * len(value)
        elif kind is dict or kind is list:
            size += _most_bytes(value, depth - 1)
        elif kind is float and not math.isfinite(value):
            raise invalid("an operation holds a number that is not finite.")
        else:
            size += len(str(value))
    return size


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
    latest = parents
    if last[0] < now + 60_000:
        latest = max(parents, last)
    if now > latest[0]:
        return now, 0
    # A peer's counter may be at the limit already. Parents still give the order.
    return latest[0], min(latest[1] + 1, _MAX_COUNT)


def timestamp(at: float | None = None) -> str:
    """Now, or `at` seconds after the epoch."""
    nanoseconds = time.time_ns() if at is None else int(at * 1e9)
    seconds, rest = divmod(nanoseconds, 1_000_000_000)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{rest // 1_000_000:03}Z"
