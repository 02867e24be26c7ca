"""The objects that the graph's tools take: their JSON Schema, and checking one against it."""

from typing import Any, NamedTuple

from pm_memory.base.memory import MAX_TITLE, Json
from pm_memory.base.safe_text import safe_repr
from pm_memory.errors import PmError, invalid, required
from pm_memory.store.graph.tables import Link
from pm_memory.store.payloads import check_limits
from pm_memory.store.writer import Cleaner

STRING: Json = {"type": "string"}
_LISTS = ("observations", "contents")
_NAMES = ("name", "entityName", "from", "to", "newName", "newFrom", "newTo")


def array(items: Json) -> Json:
    return {"type": "array", "items": items}


def record(needed: Json, optional: Json | None = None) -> Json:
    properties = {**needed, **(optional or {})}
    return {"type": "object", "properties": properties, "required": list(needed)}


class Shape(NamedTuple):
    needed: tuple[str, ...]
    optional: tuple[str, ...] = ()

    def schema(self) -> Json:
        def fields(names: tuple[str, ...]) -> Json:
            return {name: array(STRING) if name in _LISTS else STRING for name in names}

        return record(fields(self.needed), fields(self.optional))

    def parse(self, given: Json, clean: Cleaner, *, long_lists: bool = False) -> Json:
        """The object's own fields, redacted. An old name is redacted too, as it was when saved."""
        known = {name.lower(): name for name in (*self.needed, *self.optional)}
        fields: Json = {}
        for key, value in given.items():
            name = known.get(key.replace("_", "").lower())
            if name and value is not None:
                fields[name] = _typed(name, value)
            elif not name and self.optional:  # it may be a misspelt change, which would be lost
                raise invalid(
                    f"there is no field {safe_repr(key)}. Use: {', '.join(known.values())}."
                )
        if missing := [name for name in self.needed if name not in fields]:
            raise required(missing[0])
        if self.optional and fields.keys().isdisjoint(self.optional):
            raise PmError("FIELD_REQUIRED", f"give at least one of: {', '.join(self.optional)}.")
        for name, value in fields.items():
            for part in value if long_lists and name in _LISTS else [value]:
                check_limits({name: part})
        return {
            name: _cleaned(name, fields[name], clean) for name in known.values() if name in fields
        }


def _typed(name: str, value: Any) -> Any:
    if name not in _LISTS:
        if not isinstance(value, str):
            raise invalid(f"`{name}` must be of type string.")
        return value
    values = [value] if isinstance(value, str) else value
    if not isinstance(values, list) or not all(isinstance(item, str) for item in values):
        raise invalid(f"`{name}` must be a list of strings.")
    return values


def _cleaned(name: str, value: Any, clean: Cleaner) -> Any:
    if name in _LISTS:  # one that was all <private> leaves nothing to keep
        return [kept for text in value if (kept := clean(text)) or not text]
    cleaned = clean(value)
    if name in _NAMES and not cleaned.strip():
        raise required(name)
    if name in _NAMES and len(cleaned) > MAX_TITLE:
        raise PmError("TOO_LARGE", f"`{name}` is over {MAX_TITLE} characters. Shorten it.")
    return cleaned


def link(fields: Json) -> Link:
    return Link(fields["from"], fields["to"], fields["relationType"])


ENTITY = Shape(("name", "entityType", "observations"))
RELATION = Shape(("from", "to", "relationType"))
ADDITION = Shape(("entityName", "contents"))
DELETION = Shape(("entityName", "observations"))
ENTITY_UPDATE = Shape(("name",), ("newName", "entityType"))
OBSERVATION_UPDATE = Shape(("entityName", "oldText", "newText"))
RELATION_UPDATE = Shape(RELATION.needed, ("newFrom", "newTo", "newRelationType"))
