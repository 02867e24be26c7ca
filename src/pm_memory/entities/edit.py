"""The objects that the graph's tools take, the operations that store them, and their history.

Each change takes checked, redacted values and the caller's writer.
"""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, StrictStr, TypeAdapter, create_model

from pm_memory.base.shapes import checked
from pm_memory.entities.read import no_entity
from pm_memory.errors import PmError, required
from pm_memory.memories.history import operations
from pm_memory.model import MAX_TITLE, Json, digest
from pm_memory.store import graph_tables, state
from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.graph_tables import Entity, Link, Observation, Relation, readable
from pm_memory.store.log import VERSION, Op, payload
from pm_memory.store.log_writer import check_limits
from pm_memory.store.writer import Cleaner, Writer

STRING: Json = {"type": "string"}
_LISTS = ("observations", "contents")
_NAMES = ("name", "entityName", "from", "to", "newName", "newFrom", "newTo")

_Texts = Annotated[list[StrictStr], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
_FORMS = {
    "entity": "{title} ({summary})",
    "observation": "{title}: {summary}",
    "relation": "{summary}",
}
Item = Entity | Observation | Relation


def array(items: Json) -> Json:
    return {"type": "array", "items": items}


def record(needed: Json, optional: Json | None = None) -> Json:
    properties = {**needed, **(optional or {})}
    return {"type": "object", "properties": properties, "required": list(needed)}


class Shape(NamedTuple):
    needed: tuple[str, ...]
    optional: tuple[str, ...] = ()

    def schema(self) -> Json:
        needed = {name: array(STRING) if name in _LISTS else STRING for name in self.needed}
        return record(needed, dict.fromkeys(self.optional, STRING))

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
            for piece in value if long_lists and name in _LISTS else [value]:
                check_limits({name: piece})
        return {name: _cleaned(name, value, clean) for name, value in fields.items()}


@cache
def _adapter(shape: Shape) -> TypeAdapter[BaseModel]:
    fields: Json = {name: _Texts if name in _LISTS else StrictStr for name in shape.needed}
    fields |= dict.fromkeys(shape.optional, (StrictStr, None))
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


def link_of(fields: Json) -> Link:
    return Link(fields["from"], fields["to"], fields["relationType"])


ENTITY = Shape(("name", "entityType", "observations"))
RELATION = Shape(("from", "to", "relationType"))
ADDITION = Shape(("entityName", "contents"))
DELETION = Shape(("entityName", "observations"))
ENTITY_UPDATE = Shape(("name",), ("newName", "entityType"))
OBSERVATION_UPDATE = Shape(("entityName", "oldText", "newText"))
RELATION_UPDATE = Shape(RELATION.needed, ("newFrom", "newTo", "newRelationType"))


def require(writer: Writer, name: str) -> Entity:
    entity = graph_tables.entity(writer.db, name)
    if entity is None:
        raise no_entity(name)
    return entity


def create_entity(writer: Writer, name: str, type: str) -> Entity | None:
    """The new entity, or None if the name is taken."""
    if graph_tables.entity(writer.db, name):
        return None
    return Entity(write(writer, "entity", [], of_entity(name, type)), name, type)


def add_observations(writer: Writer, entity: Entity, texts: list[str]) -> list[str]:
    """Returns the texts that were new."""
    known = {observation.text for observation in graph_tables.observations(writer.db, [entity])}
    redacted = (writer.clean.under(entity.name, text) for text in texts)
    new = [text for text in dict.fromkeys(redacted) if text not in known]
    for text in new:
        write(writer, "observation", [], keyed({"entity": entity.id, "text": text}))
    return new


def create_relation(writer: Writer, link: Link) -> bool:
    if graph_tables.matching(writer.db, link):
        return False
    write(writer, "relation", [], of_relation(writer, link))
    return True


def link_relations_by_id(writer: Writer, names: list[str]) -> None:
    """A relation made before its entity knows it by name only, and the name is about to change."""
    for relation in graph_tables.touching(writer.db, names):
        if relation.loose:
            item, registers = state.load(writer.db, relation.id), of_relation(writer, relation.link)
            if item and item.content != registers["content"]:
                write(writer, "relation", [relation], registers)


def of_entity(name: str, type: str) -> Json:
    return {"key": digest(name)[:32], "content": {"name": name, "entityType": type}}


def of_relation(writer: Writer, link: Link) -> Json:
    content = {"relationType": link.type}
    for end, name in zip(graph_tables.ENDS, link[:2], strict=True):
        entity = graph_tables.entity(writer.db, name)
        if entity:
            content[end] = entity.id
        else:
            content[f"{end}Name"] = name
    return keyed(content)


def keyed(content: Json) -> Json:
    """The registers of an observation or a relation, which is known by all of its content."""
    return {"key": digest(content)[:32], "content": content}


def write(writer: Writer, kind: str, old: Sequence[Item], registers: Json) -> str:
    """An edit never sets a status, so a concurrent edit cannot undo a deletion."""
    ids = [item.id for item in old]
    return writer.append(kind, ids, "team", "edit" if ids else "create", registers)


def retire(writer: Writer, kind: str, items: Sequence[Item]) -> None:
    for item in items:
        writer.append(kind, [item.id], "team", "retire", {"status": "retired"})


def history(db: Database, names: list[str]) -> list[Json]:
    """Every change, oldest first, to the entities with these names, deleted ones included."""
    with db.transaction("DEFERRED"):
        ids = db.column(f"SELECT id FROM graph_entities WHERE name IN {LIST}", listed(names))
        ids = state.known_as(db, ids)
        fields = dict.fromkeys(("entity", "from", "to"), ids)
        fields |= dict.fromkeys(("fromName", "toName"), names)
        owned = " OR ".join(f"json_extract(payload, '$.content.{f}') IN {LIST}" for f in fields)
        parts = db.column(
            "SELECT DISTINCT target FROM ops JOIN op_targets USING (seq) "
            f"WHERE kind IN ('observation', 'relation') AND ({owned})",
            *map(listed, fields.values()),
        )
        ops = operations(db, [*ids, *parts])
        return [_described(db, op) for op in ops if op.kind in _FORMS and op.version == VERSION]


def _described(db: Database, op: Op) -> Json:
    """An operation on the graph, with what it wrote or deleted in words."""
    kind, content, text = op.kind, payload(op).get("content"), ""
    item = state.load(db, op.targets[0]) if content is None else None
    if item:
        kind, content = item.kind, item.content
    if content is not None and kind in _FORMS:
        text = _FORMS[kind].format_map(readable(db, kind, content))
    return {"at": op.at, "action": op.action, "author": op.author, "kind": op.kind, "text": text}
