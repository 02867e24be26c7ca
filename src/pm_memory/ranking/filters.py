"""Metadata filters: checked once, then turned into SQL that runs inside a search's own query."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from pm_memory.errors import invalid
from pm_memory.model import MAX_ITEMS, SEVERITIES, URI_PREFIX, parse_choice
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store import memories
from pm_memory.tool import to_snake

Sql = tuple[str, tuple[Any, ...]]
_ORDERS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_LOGIC = ("and", "or", "not")
# The other operators, each with what its `value` should be.
_VALUES = {
    **dict.fromkeys(("eq", "ne"), "a string, a number or a boolean"),
    **dict.fromkeys(_ORDERS, "a string or a number"),
    "in": f"a list of up to {MAX_ITEMS} strings, numbers or booleans",
    "exists": "a boolean",
}
_KEY = r"\w[\w -]{0,63}(?:\.\w[\w -]{0,63}){0,5}"
_MAX_DEPTH, _MAX_PARTS = 8, 64
# The fields of a memory's JSON that its stored form has at the top. All others are in its content.
_RECORD_FIELDS = "id pinned visibility revision createdAt updatedAt source supersededBy".split()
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
            return f"(NOT ({joined}))" if self.op == "not" else f"({joined})", params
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
        negation = "NOT " if self.op == "ne" else ""
        return f"({negation}{found} {test}))", (path, values)


def _steps(key: str) -> str:
    return "".join(f'."{step}"' for step in key.split(".") if step)


def _in_memory(key: str) -> tuple[str, str]:
    if key == "status":  # the column also knows who lost a contest between successors
        return f"json_array({memories.STATUS})", "$[0]"
    if key == "uri":
        return f"json_array('{URI_PREFIX}' || m.id)", "$[0]"
    head, _, rest = key.partition(".")
    if head in _RECORD_FIELDS:
        return "m.data", f"$.{to_snake(head)}{_steps(rest)}"
    return "m.data", f"$.content{_steps(key)}"


def parse(given: Any) -> Filter | None:
    return None if given is None else _parse(given, _MAX_DEPTH, iter(range(_MAX_PARTS)))


def _parse(given: Any, depth: int, parts_left: Iterator[int]) -> Filter:
    if not depth or next(parts_left, None) is None:
        raise invalid(f"a `filter` nests at most {_MAX_DEPTH} deep, in {_MAX_PARTS} parts.")
    if not isinstance(given, dict) or not isinstance(given.get("op"), str):
        raise invalid('a `filter` needs an `op`, as in {"op": "eq", "key": "id", "value": "x"}.')
    op = parse_choice("filter.op", given["op"], (*_VALUES, *_LOGIC))
    for name in given.keys() - ({"op", "filters"} if op in _LOGIC else {"op", "key", "value"}):
        raise invalid(f"there is no field {safe_repr(name)} in a `filter` with `{op}`.")
    if op in _LOGIC:
        parts = given.get("filters")
        if not parts or not isinstance(parts, list):
            raise invalid(f"a `filter` with `{op}` needs a list of `filters`.")
        return Filter(op, filters=tuple(_parse(part, depth - 1, parts_left) for part in parts))
    key, value = given.get("key"), given.get("value", True if op == "exists" else None)
    if not isinstance(key, str) or not re.fullmatch(_KEY, key):
        raise invalid("a `filter` needs a field's name as its `key`, such as `source.branch`.")
    if not _suits(op, value):
        raise invalid(f"`value` in a `filter` with `{op}` should be {_VALUES[op]}.")
    if key == "severity" and op in _ORDERS and value in SEVERITIES:
        level = SEVERITIES.index(value)  # as text, high would sort below low
        beyond = SEVERITIES[level + 1 :] if op in ("gt", "gte") else SEVERITIES[:level]
        return Filter("in", key, [*beyond, value] if op in ("gte", "lte") else list(beyond))
    return Filter(op, key, value)


def _suits(op: str, value: Any) -> bool:
    """Only what SQLite can compare."""
    if op == "in":
        is_list = isinstance(value, list) and len(value) <= MAX_ITEMS
        return is_list and all(_suits("eq", item) for item in value)
    if isinstance(value, bool) or op == "exists":
        return isinstance(value, bool) and op not in _ORDERS
    if isinstance(value, str):
        return not re.search("[\0\ud800-\udfff]", value)
    return isinstance(value, int | float) and abs(value) < 2**63
