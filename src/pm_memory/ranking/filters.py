"""Metadata filters: checked once, then turned into SQL that runs inside a search's own query."""

import json
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from pm_memory.errors import invalid
from pm_memory.model import SEVERITIES, URI_PREFIX, parse_choice
from pm_memory.store import memories

Sql = tuple[str, tuple[Any, ...]]
_ORDERS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_LOGIC = ("and", "or", "not")
_MAX_DEPTH, _MAX_PARTS = 8, 64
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
            return self._joined([part._sql(locate) for part in self.filters])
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
        if self.op == "in":
            return f"({found} {test}))", (path, json.dumps(self.value))
        if self.op == "ne":
            found = f"NOT {found}"
        return f"({found} {test}))", (path, json.dumps([self.value]))

    def _joined(self, parts: list[Sql]) -> Sql:
        conditions = [sql for sql, _ in parts]
        params = tuple(param for _, own in parts for param in own)
        if self.op == "and":
            return f"({' AND '.join(conditions)})", params
        if self.op == "or":
            return f"({' OR '.join(conditions)})", params
        return f"(NOT ({' OR '.join(conditions)}))", params


def _steps(key: str) -> str:
    return "".join(f'."{step}"' for step in key.split(".") if step)


def _in_memory(key: str) -> tuple[str, str]:
    if key == "status":  # the column also knows who lost a contest between successors
        return f"json_array({memories.STATUS})", "$[0]"
    if key == "uri":
        return f"json_array('{URI_PREFIX}' || m.id)", "$[0]"
    head, _, rest = key.partition(".")
    if head in _RECORD_FIELDS:
        field, steps = (_RECORD_FIELDS[head], rest)
    else:
        field, steps = ("content", key)
    return "m.data", f"$.{field}{_steps(steps)}"


def parse(given: Any) -> Filter | None:
    if given is None:
        return None
    return _parse(given, _MAX_DEPTH, iter(range(_MAX_PARTS)))


def _parse(given: Any, depth: int, parts_left: Iterator[int]) -> Filter:
    from pm_memory.base.shapes import checked
    from pm_memory.ranking.filter_shape import BY_OP

    if not depth or next(parts_left, None) is None:
        raise invalid(
            f"a `filter` nests at most {_MAX_DEPTH} deep and has at most {_MAX_PARTS} parts."
        )
    if not isinstance(given, dict) or not isinstance(given.get("op"), str):
        raise invalid('a `filter` needs an `op`, as in {"op": "eq", "key": "id", "value": "x"}.')
    op = parse_choice("filter.op", given["op"], tuple(BY_OP))
    part = checked(BY_OP[op], given, f"a `filter` with `{op}`", missing="INVALID_ARGUMENT")
    if op in _LOGIC:
        return Filter(op, filters=tuple(_parse(f, depth - 1, parts_left) for f in part.filters))
    if part.key == "severity" and op in _ORDERS and part.value in SEVERITIES:
        return Filter("in", part.key, _severities(op, part.value))
    return Filter(op, part.key, part.value)


def _severities(op: str, severity: str) -> list[str]:
    """Those that compare so with `severity`. As text, high would sort below low."""
    compare = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}[op]
    level = SEVERITIES.index(severity)
    return [name for place, name in enumerate(SEVERITIES) if compare(place, level)]
