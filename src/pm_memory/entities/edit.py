"""Changing entities, and reading back what happened to them.

Each change takes checked, redacted values and the caller's writer.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, StrictStr, TypeAdapter, create_model

from pm_memory.base.shapes import checked
from pm_memory.entities.read import no_entity
from pm_memory.errors import PmError, invalid, required
from pm_memory.memories.history import operations
from pm_memory.model import MAX_TITLE, Json, digest
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store import graph_tables, state
from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.graph_tables import Entity, Link, readable
from pm_memory.store.log import VERSION, Op, payload
from pm_memory.store.log_writer import check_limits
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner, Writer, writing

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


def link_of(fields: Json) -> Link:
    return Link(fields["from"], fields["to"], fields["relationType"])


ENTITY = Shape(("name", "entityType", "observations"))
RELATION = Shape(("from", "to", "relationType"))
ADDITION = Shape(("entityName", "contents"))
DELETION = Shape(("entityName", "observations"))
ENTITY_UPDATE = Shape(("name",), ("newName", "entityType"))
OBSERVATION_UPDATE = Shape(("entityName", "oldText", "newText"))
RELATION_UPDATE = Shape(RELATION.needed, ("newFrom", "newTo", "newRelationType"))


_KINDS = ("entity", "observation", "relation")


@contextmanager
def editing(ws: Workspace, clean: Cleaner | None = None) -> Iterator[Writer]:
    with writing(ws, ws.store, clean) as writer, graph_tables.indexing_once(writer.db):
        yield writer


def require(writer: Writer, name: str) -> Entity:
    entity = graph_tables.entity(writer.db, name)
    if entity is None:
        raise no_entity(name)
    return entity


def create_entity(writer: Writer, name: str, type: str) -> Entity | None:
    """The new entity, or None if the name is taken."""
    if graph_tables.entity(writer.db, name):
        return None
    return Entity(_write(writer, "entity", [], _entity(name, type)), name, type)


def add_observations(writer: Writer, entity: Entity, texts: list[str]) -> list[str]:
    """Returns the texts that were new."""
    known = {observation.text for observation in graph_tables.observations(writer.db, [entity])}
    redacted = (writer.clean.under(entity.name, text) for text in texts)
    new = [text for text in dict.fromkeys(redacted) if text not in known]
    for text in new:
        _write(writer, "observation", [], _observation(entity, text))
    return new


def create_relation(writer: Writer, link: Link) -> bool:
    if graph_tables.matching(writer.db, link):
        return False
    _write(writer, "relation", [], _relation(writer, link))
    return True


def delete_entities(writer: Writer, names: list[str]) -> None:
    # Its parts are deleted one by one, so that a concurrent merge cannot bring them back.
    entities = graph_tables.named(writer.db, names)
    _retire(
        writer, "relation", [relation.id for relation in graph_tables.touching(writer.db, names)]
    )
    _retire(
        writer, "observation", [each.id for each in graph_tables.observations(writer.db, entities)]
    )
    _retire(writer, "entity", [entity.id for entity in entities])


def delete_observations(writer: Writer, name: str, texts: list[str]) -> None:
    found = graph_tables.observations(writer.db, graph_tables.named(writer.db, [name]))
    _retire(writer, "observation", [each.id for each in found if each.text in texts])


def delete_relation(writer: Writer, link: Link) -> None:
    _retire(
        writer, "relation", [relation.id for relation in graph_tables.matching(writer.db, link)]
    )


def update_entity(writer: Writer, name: str, new_name: str | None, new_type: str | None) -> Entity:
    old = require(writer, name)
    new = old._replace(name=new_name or old.name)
    if new_type is not None:
        new = new._replace(type=new_type)
    if new.name != old.name:
        if graph_tables.entity(writer.db, new.name):
            raise invalid(
                f"{safe_repr(new.name)} is taken. To make the two one, use merge_entities."
            )
        _link_relations_by_id(writer, [name])
    if new != old:
        _write(writer, "entity", [old.id], _entity(new.name, new.type))
    return new


def update_observation(writer: Writer, name: str, old_text: str, new_text: str) -> str:
    """Returns the new text as it was stored."""
    entity = require(writer, name)
    found = graph_tables.observations(writer.db, [entity])
    ids = [each.id for each in found if each.text == old_text]
    if not ids:
        raise PmError(
            "NOT_FOUND",
            f"{safe_repr(name)} has no such observation. Copy its text from open_nodes.",
        )
    new_text = writer.clean.under(entity.name, new_text)
    if new_text != old_text:
        _write(writer, "observation", ids, _observation(entity, new_text))
    return new_text


def update_relation(writer: Writer, old: Link, new: Link) -> None:
    found = graph_tables.matching(writer.db, old)
    if not found:
        raise PmError("NOT_FOUND", "there is no such relation. Copy its fields from open_nodes.")
    if new != old:
        _write(writer, "relation", [relation.id for relation in found], _relation(writer, new))


def merge_entities(writer: Writer, source_names: list[str], target_name: str) -> Entity:
    """The target keeps its name and type, and gains the others' observations and relations."""
    target = require(writer, target_name)
    names = [name for name in dict.fromkeys(source_names) if name != target_name]
    sources = [require(writer, name).id for name in names]
    if not sources:
        raise invalid("`sourceNames` must name an entity other than the target.")
    merged = {*names, target_name}
    between = [
        relation.id
        for relation in graph_tables.touching(writer.db, names)
        if relation.link.source != relation.link.target and merged.issuperset(relation.link[:2])
    ]
    _retire(writer, "relation", between)  # they would only point from the entity to itself
    _link_relations_by_id(writer, names)
    registers = _entity(target.name, target.type) | {"absorbs": state.known_as(writer.db, sources)}
    id = writer.append("entity", [target.id, *sources], "team", "merge", registers)
    return target._replace(id=id)


def _link_relations_by_id(writer: Writer, names: list[str]) -> None:
    """A relation made before its entity knows it by name only, and the name is about to change."""
    for relation in graph_tables.touching(writer.db, names):
        if relation.loose:
            item, registers = state.load(writer.db, relation.id), _relation(writer, relation.link)
            if item and item.content != registers["content"]:
                _write(writer, "relation", [relation.id], registers)


def _entity(name: str, type: str) -> Json:
    return {"key": digest(name)[:32], "content": {"name": name, "entityType": type}}


def _observation(entity: Entity, text: str) -> Json:
    return _keyed({"entity": entity.id, "text": text})


def _relation(writer: Writer, link: Link) -> Json:
    content = {"relationType": link.type}
    for end, name in zip(graph_tables.ENDS, link[:2], strict=True):
        entity = graph_tables.entity(writer.db, name)
        if entity:
            content[end] = entity.id
        else:
            content[f"{end}Name"] = name
    return _keyed(content)


def _keyed(content: Json) -> Json:
    return {"key": digest(content)[:32], "content": content}


def _write(writer: Writer, kind: str, ids: list[str], registers: Json) -> str:
    # An edit never sets a status, so a concurrent edit cannot undo a deletion.
    return writer.append(kind, ids, "team", "edit" if ids else "create", registers)


def _retire(writer: Writer, kind: str, ids: list[str]) -> None:
    for id in ids:
        writer.append(kind, [id], "team", "retire", {"status": "retired"})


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
        return [_entry(db, op) for op in ops if op.kind in _KINDS and op.version == VERSION]


def _entry(db: Database, op: Op) -> Json:
    said = {name: payload(op)[name] for name in ("at", "action")}
    return {**said, "author": op.author, "kind": op.kind, "text": subject(db, op)}


def subject(db: Database, op: Op) -> str:
    """In words, what an operation on the graph wrote or deleted."""
    kind, content = op.kind, payload(op).get("content")
    if content is None:
        item = state.load(db, op.targets[0])
        if not item or item.kind not in _KINDS:
            return ""
        kind, content = item.kind, item.content
    words = readable(db, kind, content)
    form = {"entity": "{title} ({summary})", "observation": "{title}: {summary}"}
    return form.get(kind, "{summary}").format_map(words)
