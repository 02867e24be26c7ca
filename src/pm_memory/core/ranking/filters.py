"""Metadata filters: checked once, then turned into SQL that runs inside a search's own query."""

import json
import math
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from pm_memory.base.memory import MAX_ITEMS, SEVERITIES, URI_PREFIX, Record, parse_choice
from pm_memory.base.safe_text import safe_repr
from pm_memory.errors import PmError, invalid

Sql = tuple[str, tuple[Any, ...]]
_ORDERS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_LOGIC = ("and", "or", "not")
_OPS = ("eq", "ne", *_ORDERS, "in", "exists", *_LOGIC)
_MAX_DEPTH, _MAX_PARTS = 8, 64
_KEY = re.compile(r"\w[\w -]{0,63}(?:\.\w[\w -]{0,63}){0,5}")
# Where a memory's JSON fields lie in its stored form. All others are in its content.
_RECORD_FIELDS = {
    "id": "id",
    "pinned": "pinned",
    "visibility": "visibility",
    "revision": "revision",
    "createdAt": "created_at",
    "updatedAt": "updated_at",
    "source": "source",
    "supersededBy": "superseded_by",
}
_IS_BOOLEAN = "type IN ('true', 'false')"


class Filter(NamedTuple):
    op: str
    key: str = ""
    value: Any = None
    filters: tuple["Filter", ...] = ()

    def on_memories(self) -> Sql:
        """A condition on `memories m`."""
        return self._sql(_in_memory)

    def on_json(self, expression: str) -> Sql:
        """A condition on the JSON object that an SQL expression gives."""
        return self._sql(lambda key: (expression, f"${_steps(key)}"))

    def _sql(self, locate: Callable[[str], tuple[str, str]]) -> Sql:
        if self.op in _LOGIC:
            parts = [part._sql(locate) for part in self.filters]
            joined = (" AND " if self.op == "and" else " OR ").join(sql for sql, _ in parts)
            params = tuple(param for _, own in parts for param in own)
            return f"({'NOT ' * (self.op == 'not')}({joined}))", params
        document, path = locate(self.key)
        if self.op == "exists":
            test = "!=" if self.value else "="
            return f"(coalesce(json_type({document}, ?), 'null') {test} 'null')", (path,)
        # json_each gives a list's items or a lone value, so a list matches when any item does.
        found = f"EXISTS (SELECT 1 FROM json_each({document}, ?) v WHERE"
        if self.op in _ORDERS:
            types = "'text'" if isinstance(self.value, str) else "'integer', 'real'"
            test = f"v.type IN ({types}) AND v.atom {_ORDERS[self.op]} ?"
            return f"{found} {test})", (path, self.value)
        test = f"(v.atom, v.{_IS_BOOLEAN}) IN (SELECT atom, {_IS_BOOLEAN} FROM json_each(?))"
        values = json.dumps(self.value if self.op == "in" else [self.value])
        return f"({'NOT ' * (self.op == 'ne')}{found} {test}))", (path, values)


def _steps(key: str) -> str:
    return "".join(f'."{step}"' for step in key.split(".") if step)


def _in_memory(key: str) -> tuple[str, str]:
    if key == "status":  # the column also knows who lost a contest between successors
        return "json_array(m.status)", "$[0]"
    if key == "uri":
        return f"json_array('{URI_PREFIX}' || m.id)", "$[0]"
    head, _, rest = key.partition(".")
    field, steps = (_RECORD_FIELDS[head], rest) if head in _RECORD_FIELDS else ("content", key)
    return "m.data", f"$[{Record._fields.index(field)}]{_steps(steps)}"


def parse(given: Any) -> Filter | None:
    return None if given is None else _parse(given, _MAX_DEPTH, iter(range(_MAX_PARTS)))


def _parse(given: Any, depth: int, room: Iterator[int]) -> Filter:
    if not depth or next(room, None) is None:
        raise _bad(f"nests at most {_MAX_DEPTH} deep and has at most {_MAX_PARTS} parts")
    if not isinstance(given, dict) or not isinstance(given.get("op"), str):
        raise _bad('needs an `op`, as in {"op": "eq", "key": "type", "value": "decision"}')
    op = parse_choice("filter.op", given["op"], _OPS)
    allowed = ("op", "filters") if op in _LOGIC else ("op", "key", "value")
    if unknown := [name for name in given if name not in allowed]:
        raise _bad(f"with `{op}` takes {', '.join(allowed)}, and no {safe_repr(unknown[0])}")
    if op in _LOGIC:
        if not isinstance(parts := given.get("filters"), list) or not parts:
            raise _bad(f"with `{op}` needs a list of `filters`")
        return Filter(op, filters=tuple(_parse(part, depth - 1, room) for part in parts))
    if not isinstance(key := given.get("key"), str) or not _KEY.fullmatch(key):
        raise _bad("needs a `key` that names a field, such as `severity` or `source.branch`")
    value = _value(op, given.get("value", True if op == "exists" else None))
    if key == "severity" and op in _ORDERS and value in SEVERITIES:  # as text, high comes first
        at = SEVERITIES.index(value)
        beyond = SEVERITIES[at + 1 :] if op.startswith("g") else SEVERITIES[:at]
        return Filter("in", key, [*beyond, *[value] * op.endswith("e")])
    return Filter(op, key, value)


def _value(op: str, value: Any) -> Any:
    if op == "exists":
        sound, wanted = isinstance(value, bool), "true or false"
    elif op == "in":
        sound = isinstance(value, list) and len(value) <= MAX_ITEMS and all(map(_is_plain, value))
        wanted = f"a list of at most {MAX_ITEMS} strings, numbers or booleans"
    elif op in _ORDERS:
        sound, wanted = _is_plain(value) and not isinstance(value, bool), "a string or a number"
    else:
        sound, wanted = _is_plain(value), "a string, a number or a boolean"
    if not sound:
        raise _bad(f"with `{op}` needs a `value` that is {wanted}")
    return value


def _is_plain(value: Any) -> bool:
    if isinstance(value, str):
        return not re.search("[\0\ud800-\udfff]", value)
    return isinstance(value, int | float) and abs(value) < 2**63 and math.isfinite(value)


def _bad(problem: str) -> PmError:
    return invalid(f"a `filter` {problem}.")
