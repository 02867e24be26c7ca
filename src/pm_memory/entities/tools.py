"""Tools of the graph profile. Nine take and give what the MCP memory server's do."""

import inspect
import json
from collections.abc import Callable
from functools import partial
from typing import Any

from pm_memory.entities import edit, read
from pm_memory.entities.edit import STRING, Shape, array, record
from pm_memory.errors import PmError, invalid, required
from pm_memory.memories import conflicts, render
from pm_memory.model import Json, parse_choice
from pm_memory.redact.safe_text import safe_repr
from pm_memory.redact.spans import describe_redactions
from pm_memory.store import graph_tables, state
from pm_memory.store.graph_tables import Entity, Link
from pm_memory.store.log_writer import check_limits
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner, Writer, writing
from pm_memory.tool import Arguments, Param, Reply, Tool

_BOOLEAN, _INTEGER = {"type": "boolean"}, {"type": "integer"}
_ENTITIES, _RELATIONS = array(edit.ENTITY.schema()), array(edit.RELATION.schema())
_GRAPH = {"entities": _ENTITIES, "relations": _RELATIONS}
_DONE = {"success": _BOOLEAN, "message": STRING}
_CHANGE = record(dict.fromkeys(("at", "action", "author", "kind", "text"), STRING))
_DIRECTION = Param("direction", choices=read.DIRECTIONS)
_TYPES = Param("relationTypes", "strings", "Follow only these")
_pretty = partial(json.dumps, ensure_ascii=False, indent=2)

Run = Callable[[Workspace, Arguments], Reply]
TOOLS: list[Tool] = []


def _add(function: Callable[..., Any], run: Run, params: tuple[Param, ...], **traits: Any) -> None:
    """The function gives the tool its name, and its docstring says when to call it, and how."""
    when, _, details = (inspect.getdoc(function) or "").partition("\n\n")
    TOOLS.append(Tool(function.__name__.lstrip("_"), when, details, params, run, **traits))


def _reads(output: Json, *params: Param) -> Callable[..., None]:
    def define(answer: Callable[[Workspace, Arguments], Json]) -> None:
        def run(ws: Workspace, args: Arguments) -> Reply:
            data = answer(ws, args)
            return Reply(data, _pretty(data), structured=True)

        _add(answer, run, params, read_only=True, output_schema=output)

    return define


def _writes(output: Json, *params: Param) -> Callable[..., None]:
    """A tool that changes all that it is given, or nothing."""

    def define(change: Callable[[Writer, Arguments], Json]) -> None:
        def run(ws: Workspace, args: Arguments) -> Reply:
            # What is being deleted is only looked up, so a secret in it is no reason to refuse.
            clean = Cleaner(bulk=change.__name__.startswith("_delete"))
            with writing(ws, ws.store, clean) as writer, graph_tables.indexing_once(writer.db):
                data = change(writer, args)
            text = data.get("message") or _pretty(next(iter(data.values())))
            if writer.added and writer.clean.kinds:
                data["redactions"] = list(dict.fromkeys(writer.clean.kinds))
                text += "\n" + describe_redactions(writer.clean.kinds)
            return Reply(data, text, structured=True)

        schema = record(output, {"redactions": array(STRING)})
        destructive = not change.__name__.startswith(("_create", "_add"))
        _add(change, run, params, destructive=destructive, output_schema=schema)

    return define


def _many(name: str, shape: Shape) -> Param:
    return Param(name, "objects", required=True, items=shape.schema())


def _each(writer: Writer, args: Arguments, name: str, shape: Shape) -> list[Json]:
    check_limits({name: args[name]})
    return [shape.parse(given, writer.clean) for given in args[name]]


def _deleted(what: str) -> Json:
    return {"success": True, "message": f"{what} deleted successfully"}


def _stored(value: Any) -> Any:
    """A name as a save would have left it."""
    return Cleaner(bulk=True)(value)


@_writes({"entities": _ENTITIES}, _many("entities", edit.ENTITY))
def _create_entities(writer: Writer, args: Arguments) -> Json:
    """Call to add people, services or concepts to the knowledge graph.

    A name that exists is skipped: extend it with add_observations.
    """
    created = []
    for fields in _each(writer, args, "entities", edit.ENTITY):
        entity = edit.create_entity(writer, fields["name"], fields["entityType"])
        if entity:
            added = edit.add_observations(writer, entity, fields["observations"])
            created.append({**fields, "observations": added})
    return {"entities": created}


@_writes({"relations": _RELATIONS}, _many("relations", edit.RELATION))
def _create_relations(writer: Writer, args: Arguments) -> Json:
    """Call to record how entities are connected.

    Word each so that it reads as from, relationType, to: api depends_on queue.
    """
    links = map(edit.link_of, _each(writer, args, "relations", edit.RELATION))
    return {"relations": [link.as_json() for link in links if edit.create_relation(writer, link)]}


@_writes(
    {"results": array(record({"entityName": STRING, "addedObservations": array(STRING)}))},
    _many("observations", edit.ADDITION),
)
def _add_observations(writer: Writer, args: Arguments) -> Json:
    """Call when you learn something about an entity that exists.

    Give one fact a string.
    """
    results = []
    for fields in _each(writer, args, "observations", edit.ADDITION):
        entity = edit.require(writer, fields["entityName"])
        added = edit.add_observations(writer, entity, fields["contents"])
        results.append({"entityName": entity.name, "addedObservations": added})
    return {"results": results}


@_writes(_DONE, Param("entityNames", "strings", required=True))
def _delete_entities(writer: Writer, args: Arguments) -> Json:
    """Call to remove entities, with their observations and relations."""
    db, names = writer.db, writer.clean(args["entityNames"])
    entities = graph_tables.named(db, names)
    # Its parts are deleted one by one, so that a concurrent merge cannot bring them back.
    edit.retire(writer, "relation", graph_tables.touching(db, names))
    edit.retire(writer, "observation", graph_tables.observations(db, entities))
    edit.retire(writer, "entity", entities)
    return _deleted("Entities")


@_writes(_DONE, _many("deletions", edit.DELETION))
def _delete_observations(writer: Writer, args: Arguments) -> Json:
    """Call to remove facts that no longer hold, by their exact text."""
    for each in _each(writer, args, "deletions", edit.DELETION):
        entities = graph_tables.named(writer.db, [each["entityName"]])
        found = graph_tables.observations(writer.db, entities)
        edit.retire(writer, "observation", [o for o in found if o.text in each["observations"]])
    return _deleted("Observations")


@_writes(_DONE, _many("relations", edit.RELATION))
def _delete_relations(writer: Writer, args: Arguments) -> Json:
    """Call to remove connections that no longer hold."""
    for fields in _each(writer, args, "relations", edit.RELATION):
        edit.retire(writer, "relation", graph_tables.matching(writer.db, edit.link_of(fields)))
    return _deleted("Relations")


@_reads(
    record(_GRAPH, {"total": _INTEGER}),
    Param("limit", "integer", bounds=(1, 1_000_000)),
    Param("offset", "integer", bounds=(0, 1_000_000_000)),
)
def _read_graph(ws: Workspace, args: Arguments) -> Json:
    """Call to see the whole knowledge graph.

    For a large one, `limit` and `offset` page through its entities by name.
    """
    return read.read_graph(ws, args.get("limit"), args.get("offset"))


@_reads(record(_GRAPH), Param("query", required=True))
def _search_nodes(ws: Workspace, args: Arguments) -> Json:
    """Call to find entities by a piece of their name, type or observations.

    The text must appear as written, in any letter case.
    """
    return read.search_nodes(ws, args["query"])


@_reads(
    record(_GRAPH, {"history": array(_CHANGE)}),
    Param("names", "strings", required=True),
    Param("history", "boolean"),
)
def _open_nodes(ws: Workspace, args: Arguments) -> Json:
    """Call to read entities whose names you know, with their relations.

    Each lists the memories that name it. `history` adds who changed what, and when.
    """
    names = _stored(args["names"])
    graph = read.open_nodes(ws, names)
    named_by = read.memories_naming(ws, names)
    for entity in graph["entities"]:
        if entity["name"] in named_by:
            entity["memories"] = named_by[entity["name"]]
    if args.get("history"):
        graph["history"] = edit.history(ws.store, names)
    return graph


@_writes({"entities": _ENTITIES}, _many("updates", edit.ENTITY_UPDATE))
def _update_entities(writer: Writer, args: Arguments) -> Json:
    """Call to rename an entity or change its type.

    It keeps its observations and relations.
    """
    updated = []
    for each in _each(writer, args, "updates", edit.ENTITY_UPDATE):
        old = edit.require(writer, each["name"])
        new = Entity(old.id, each.get("newName", old.name), each.get("entityType", old.type))
        if new.name != old.name:
            if graph_tables.entity(writer.db, new.name):
                name = safe_repr(new.name)
                raise invalid(f"{name} is taken. To make the two one, use merge_entities.")
            edit.link_relations_by_id(writer, [old.name])
        if new != old:
            edit.write(writer, "entity", [old], edit.of_entity(new.name, new.type))
        updated.append(new)
    return {"entities": read.described(writer.db, updated)}


@_writes(
    {"results": array(edit.OBSERVATION_UPDATE.schema())}, _many("updates", edit.OBSERVATION_UPDATE)
)
def _update_observations(writer: Writer, args: Arguments) -> Json:
    """Call to correct an observation, keeping its place and history."""
    updates = _each(writer, args, "updates", edit.OBSERVATION_UPDATE)
    for each in updates:
        if not each["newText"].strip():
            raise required("newText")
        entity = edit.require(writer, each["entityName"])
        observations = graph_tables.observations(writer.db, [entity])
        old = [observation for observation in observations if observation.text == each["oldText"]]
        if not old:
            lacks = f"{safe_repr(entity.name)} has no such observation"
            raise PmError("NOT_FOUND", f"{lacks}. Copy its text from open_nodes.")
        each["newText"] = writer.clean.under(entity.name, each["newText"])
        if each["newText"] != each["oldText"]:
            registers = edit.keyed({"entity": entity.id, "text": each["newText"]})
            edit.write(writer, "observation", old, registers)
    return {"results": updates}


@_writes({"relations": _RELATIONS}, _many("updates", edit.RELATION_UPDATE))
def _update_relations(writer: Writer, args: Arguments) -> Json:
    """Call to change a relation's type or either of its ends."""
    updated = []
    for each in _each(writer, args, "updates", edit.RELATION_UPDATE):
        old = edit.link_of(each)
        new = Link(*map(each.get, edit.RELATION_UPDATE.optional, old))
        found = graph_tables.matching(writer.db, old)
        if not found:
            raise PmError("NOT_FOUND", "no such relation exists. Copy its fields from open_nodes.")
        if new != old:
            edit.write(writer, "relation", found, edit.of_relation(writer, new))
        updated.append(new.as_json())
    return {"relations": updated}


@_writes(
    {"entities": _ENTITIES},
    Param("sourceNames", "strings", required=True),
    Param("targetName", required=True),
)
def _merge_entities(writer: Writer, args: Arguments) -> Json:
    """Call when several entities are the same thing.

    The target keeps its name and type, and gains the sources' observations and relations.
    """
    db = writer.db
    given, target_name = writer.clean([args["sourceNames"], args["targetName"]])
    target = edit.require(writer, target_name)
    names = [name for name in dict.fromkeys(given) if name != target_name]
    sources = [edit.require(writer, name).id for name in names]
    if not sources:
        raise invalid("`sourceNames` must name an entity other than the target.")
    merged = {*names, target_name}
    inner = (each for each in graph_tables.touching(db, names) if merged.issuperset(each.link[:2]))
    between = [each for each in inner if each.link.source != each.link.target]
    edit.retire(writer, "relation", between)  # they would only point from the entity to itself
    edit.link_relations_by_id(writer, names)
    registers = edit.of_entity(target.name, target.type) | {"absorbs": state.known_as(db, sources)}
    id = writer.append("entity", [target.id, *sources], "team", "merge", registers)
    return {"entities": read.described(db, [target._replace(id=id)])}


def _read_conflicts(ws: Workspace, args: Arguments) -> Reply:
    """Call when something is marked as a conflict.

    Lists what teammates changed at the same time, with each version's author.
    """
    found, lines = conflicts.listing(ws), []
    for conflict in found:
        lines.append(f"{conflict['id']} {render.inline(conflict['title'])}")
        for number, version in enumerate(conflict["versions"], 1):
            said = render.inline(conflicts.describe(conflict, version), 800)
            lines.append(f"  {number}. {render.inline(version['author'], 80)}: {said}")
    if found:
        lines.append("Version 1 is in use. The user chooses with `pm resolve ID --keep NUMBER`.")
    return Reply({"conflicts": found}, "\n".join(lines) or "No conflicts.")


_add(_read_conflicts, _read_conflicts, (), read_only=True)


def _route(args: Arguments) -> tuple[str, list[str]]:
    direction = parse_choice("direction", args.get("direction", "both"), read.DIRECTIONS)
    return direction, args.get("relationTypes", [])


@_reads(
    record({**_GRAPH, "truncated": _BOOLEAN}),
    Param("name", required=True),
    Param("depth", "integer", bounds=(1, 10)),
    _DIRECTION,
    _TYPES,
    Param("limit", "integer", bounds=(1, 1000)),
)
def _graph_neighbors(ws: Workspace, args: Arguments) -> Json:
    """Call to see what is connected to an entity.

    Nearest first, up to `depth` (1) relations away and `limit` (50) entities.
    """
    name, depth = _stored(args["name"]), args.get("depth", 1)
    return read.neighbors(ws, name, depth, *_route(args), args.get("limit", 50))


@_reads(
    record({"found": _BOOLEAN, "path": array(STRING), **_GRAPH}),
    Param("from", required=True),
    Param("to", required=True),
    Param("maxDepth", "integer", bounds=(1, 100)),
    _DIRECTION,
    _TYPES,
)
def _graph_path(ws: Workspace, args: Arguments) -> Json:
    """Call to learn how two entities are connected.

    Gives a shortest chain of at most `maxDepth` (10) relations.
    """
    start, goal = _stored([args["from"], args["to"]])
    return read.path(ws, start, goal, args.get("maxDepth", 10), *_route(args))
