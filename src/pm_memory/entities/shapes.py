"""The objects that the graph's tools take: their JSON Schema, and checking one against it."""

from functools import cache
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, StrictStr, TypeAdapter, create_model

from pm_memory.base.shapes import checked
from pm_memory.errors import PmError, required
from pm_memory.model import MAX_TITLE, Json
from pm_memory.store.graph_tables import Link
from pm_memory.store.log_writer import check_limits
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
        spelled = {
            known.get(key.replace("_", "").lower(), key): value
            for key, value in given.items()
            if value is not None
        }
        what = f"an object with {', '.join(known.values())}"
        fields = checked(_adapter(self), spelled, what).model_dump(exclude_unset=True)
        if self.optional and fields.keys().isdisjoint(self.optional):
            raise PmError("FIELD_REQUIRED", f"give at least one of: {', '.join(self.optional)}.")
        for name, value in fields.items():
            if long_lists and name in _LISTS:
                for text in value:
                    check_limits({name: text})
            else:
                check_limits({name: value})
        return {name: _cleaned(name, value, clean) for name, value in fields.items()}


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


@cache
def _adapter(shape: Shape) -> TypeAdapter[BaseModel]:
    fields: Json = {}
    for name in shape.needed:
        fields[name] = StrictStr
        if name in _LISTS:
            fields[name] = Annotated[list[StrictStr], BeforeValidator(_listed)]
    for name in shape.optional:
        fields[name] = (StrictStr, None)
    # In an update, an unknown field may be a misspelt change, which would be lost.
    config = ConfigDict(extra="forbid" if shape.optional else "ignore")
    return TypeAdapter(create_model("Shape", __config__=config, **fields))


def _cleaned(name: str, value: Any, clean: Cleaner) -> Any:
    if name in _LISTS:  # one that was all <private> leaves nothing to keep
        pairs = zip(value, clean(value), strict=True)
        return [cleaned for text, cleaned in pairs if cleaned or not text]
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
