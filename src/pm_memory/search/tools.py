"""The core tools that find and open memories, and the options and targets that others share."""

import os
from bisect import bisect
from collections.abc import Callable

from pm_memory.base import paths
from pm_memory.base.files import contained
from pm_memory.base.times import local_date
from pm_memory.checks.rules import counts, in_words
from pm_memory.documents import cite, collections, index
from pm_memory.documents.tree import exists_for
from pm_memory.entities.read import memories_naming
from pm_memory.errors import PmError, invalid, required
from pm_memory.freshness.check import annotate
from pm_memory.memories import listings, render, team
from pm_memory.memories.history import revisions
from pm_memory.model import MAX_TEXT_BYTES, URI_PREFIX, Json, Record
from pm_memory.ranking import filters
from pm_memory.redact.safe_text import safe_repr
from pm_memory.redact.scrub import redact
from pm_memory.search import ladder, sections
from pm_memory.store import memories
from pm_memory.store.workspace import Workspace
from pm_memory.text.visible import printable
from pm_memory.tool import LIMIT, Arguments, Param, Reply, Tool, to_snake
from pm_memory.transcripts import passages as transcripts

TARGET = Param("target", about="A memory's id, a pm:// URI or a path", required=True)
FILTER = Param(
    "filter",
    "object",
    "{op, key, value} with eq, ne, gt, gte, lt, lte, in, exists; or {op: and|or|not, filters}",
    full_only=True,
    help='As JSON: {"op": "eq", "key": "severity", "value": "high"}',
)
SEMANTIC_ONLY = Param("semanticOnly", "boolean", "By meaning alone", full_only=True)
COLLECTIONS = Param(
    "collections",
    "strings",
    "Only these. `project` is this repo",
    full_only=True,
    flags="--collection -c",
)
MAX_BYTES = Param(
    "maxBytes", "integer", bounds=(256, 10_000_000), full_only=True, help="A limit on the size"
)
GRAPH = Param(
    "graph",
    "boolean",
    "False leaves out linked documents",
    full_only=True,
    flags="--graph/--no-graph",
    help="Add documents that the results link to, as by default",
)
# A search's options, for `search_memory`, `diagnose` and both their commands.
SEARCH_PARAMS = (
    Param("query", required=True, help="Words or a question"),
    Param("types", "strings", "Memory types, doc or transcript", is_rare=True, flags="--type -t"),
    LIMIT,
    Param("fast", "boolean", "By keyword only", is_rare=True),
    Param("history", "boolean", help="Include ended memories"),
    FILTER,
    GRAPH,
    SEMANTIC_ONLY,
    COLLECTIONS,
)
_WEAK_SHOWN = 3
_REVISION_FIELDS = ("title", "summary", "reasoning")
_DOCUMENT_BYTES = 32_000  # of one document in one reply, which then says how to read on


def search_options(args: Arguments) -> Json:
    """The arguments of a search, as `ladder.search` takes them."""
    given = {to_snake(p.name): args[p.name] for p in SEARCH_PARAMS if p.name in args}
    return {**given, "filter": filters.parse(args.get("filter"))}


def find_target(ws: Workspace, given: str) -> Record | str | None:
    """A memory by id or URI, or a path that exists, by itself or as a document's URI."""
    given = given.strip().encode(errors="replace").decode()
    if not given:
        raise required("target")
    if given.lower().startswith(URI_PREFIX):
        return ws.find(given)
    path_in_index = cite.path_of(given) if cite.is_uri(given) else given
    for collection in collections.configured(ws.settings):
        if path_in_index.startswith(collection.prefix):
            inside = contained(collection.folder, path_in_index.removeprefix(collection.prefix))
            return path_in_index if os.path.exists(inside) else None
    if cite.is_uri(given):
        path = contained(ws.project.root, cite.parse(given)[0]).relative_to(ws.project.root)
        return path.as_posix() if exists_for(ws, path.as_posix()) else None
    if "://" in given:
        raise invalid(f"{safe_repr(given)} is no URI of a memory or a document.")
    relative = paths.relative(ws.project, ws.cwd, given)
    return relative if exists_for(ws, relative) else ws.find(given)


def require_target(ws: Workspace, given: str) -> Record | str:
    target = find_target(ws, given)
    if not target:
        raise PmError("NOT_FOUND", f"{safe_repr(given)} is no memory or file here. Search for it.")
    return target


def search_memory(ws: Workspace, args: Arguments) -> Reply:
    found = ladder.search(ws, **search_options(args))
    total = len(found.results) + len(found.docs)

    def reply(count: int) -> Reply:
        kept = found.results[:count]
        cut = found._replace(results=kept, docs=found.docs[: count - len(kept)])
        lines = [render.entry(result.shown) for result in kept if result.confident]
        lines += [passage.entry() for passage in cut.docs if passage.confident]
        weak = [render.entry(result.record, brief=True) for result in kept if not result.confident]
        weak += [passage.entry(brief=True) for passage in cut.docs if not passage.confident]
        if weak:
            lines += ["Weak matches:", *weak[:_WEAK_SHOWN]]
        if found.reason:
            lead = "Keyword search only: " if found.lacks_model else ""
            lines.append(f"({lead}{found.reason}.)")
        if not found.confident:
            following = "search again without `fast`" if args.get("fast") else "read the code"
            lines.insert(0, f"No confident match. Next: {following}.")
            if team.is_unfetched(ws):
                lines.append(team.UNFETCHED)
        if count == total:
            return Reply(cut.as_json, "\n".join(lines))
        lines.append(f"{total - count} more not shown: raise maxBytes.")
        return Reply({**cut.as_json(), "omitted": total - count}, "\n".join(lines))

    return fitted(reply, total, args.get("maxBytes"))


def get_memory(ws: Workspace, args: Arguments) -> Reply:
    if not args["ids"]:
        raise required("ids")
    # Half, since JSON's escapes and the marks of quotation add to the lines themselves.
    room = args["maxBytes"] // 2 if "maxBytes" in args else _DOCUMENT_BYTES
    found: dict[str, Reply | None] = {}
    for reference in args["ids"]:
        if cite.is_uri(reference):
            found[reference] = _document(ws, reference, room)
        elif sections.is_reference(reference):
            section = sections.resolve(ws, reference).section
            found[reference] = _document(ws, section.uri, room) if section else None
        else:
            found[reference] = _memory(ws, reference, args.get("history", False))
    opened = [reply for reply in found.values() if reply]
    unknown = (reference[:2000] for reference, reply in found.items() if not reply)
    missing = [render.inline(redact(name, block=False).text, 200) for name in unknown]

    def reply(count: int) -> Reply:
        data: Json = {"results": [each.data for each in opened[:count]], "missing": missing}
        parts = [str(each.text) for each in opened[:count]]
        if missing:
            parts.append(f"Not found: {', '.join(missing)}. Next: search_memory.")
        if count < len(opened):
            data["omitted"] = len(opened) - count
            parts.append(f"{data['omitted']} more not shown: raise maxBytes.")
        return Reply(data, "\n\n".join(parts))

    return fitted(reply, len(opened), args.get("maxBytes"))


def _memory(ws: Workspace, reference: str, with_history: bool) -> Reply | None:
    found = ws.find(reference) or listings.with_title(ws, reference)
    if not found:
        passage = transcripts.get(ws, reference)
        return Reply(passage.as_json(), render.whole(passage)) if passage else None
    [record] = annotate(ws, [found])
    data = {**record.as_json(), **listings.runs(ws, record)}
    lines = [render.whole(record)]
    guard = memories.guard_modes(ws.store).get(record.id)
    if guard:
        data["guard"] = guard
        lines.append(f"guard: {guard}")
    if record.check:
        stopped, overridden = counts(ws, record.id)
        data["checkCounts"] = {"stopped": stopped, "overridden": overridden}
        lines.append(f"check: {render.inline(in_words(record.check), MAX_TEXT_BYTES)}")
        lines.append(f"in this clone: stopped {stopped}, overridden {overridden}")
    if record.type == "entity":
        data["memories"] = memories_naming(ws, [record.title]).get(record.title, [])
        for memory in data["memories"]:
            name = f"{memory['visibility']} {memory['type']} {memory['id']}"
            lines.append(f"named by {render.inline(name)}: {render.inline(memory['title'])}")
    if with_history:
        data["history"] = revisions(ws, record)
        for number, each in enumerate(data["history"], 1):
            said = ": ".join(str(each[field]) for field in _REVISION_FIELDS if field in each)
            head = render.inline(f"{local_date(each['at'])} {each['action']} by {each['author']}")
            lines.append(f"- revision {number}: {head} {render.inline(said)}".rstrip())
    return Reply(data, "\n".join(lines))


def _document(ws: Workspace, uri: str, max_bytes: int) -> Reply | None:
    path, first, last = cite.parse(uri)
    contained(ws.project.root, path)
    with index.answering():
        tree = index.refresh(ws)
        excerpt = cite.open_lines(tree, path, first, last) if tree else None
    if not excerpt:
        return None
    if not excerpt.lines:
        raise invalid(f"{safe_repr(path)} now ends at line {excerpt.wanted}. Search for it again.")
    excerpt = excerpt.cut(max_bytes)
    return Reply(excerpt.as_json(), excerpt.whole())


def fitted(reply: Callable[[int], Reply], total: int, max_bytes: int | None) -> Reply:
    """`reply(count)` with as many of `total` entries as fit, in each of the two formats."""
    if max_bytes is None:
        return reply(total)

    def longest(form: Callable[[Reply], str]) -> Reply:
        sizes = range(1, total + 1)
        return reply(bisect(sizes, max_bytes, key=lambda n: len(form(reply(n)).encode())))

    return Reply(longest(Reply.as_json).data, longest(lambda each: each.text or "").text)


def bullet(*parts: str | None) -> str:
    """One line of a report, from parts that may be stored text."""
    return "- " + render.inline(printable(" ".join(filter(None, parts))), 600)


def get_open_questions(ws: Workspace, args: Arguments) -> Reply:
    records = listings.open_work(ws, args.get("limit", 20))
    text = "\n".join(map(render.entry, records)) or "No open questions or todos."
    return Reply({"results": [record.as_json() for record in records]}, text)


def get_verified_commands(ws: Workspace, args: Arguments) -> Reply:
    def as_json(records: list[Record]) -> list[Json]:
        return [{**record.as_json(), **listings.runs(ws, record)} for record in records]

    groups = listings.commands(ws, args.get("limit", 50))
    lines = [render.entry(record, length=160) for record in groups["results"]]
    if not lines and groups["unverified"]:
        lines = ["No verified commands yet. Nobody has been seen to run the unverified ones."]
    lines = lines or ["No verified commands yet. Next: read the project's build files."]
    lines += [render.entry(each, brief=True) for each in groups["failing"] + groups["unverified"]]
    more = listings.count_commands(ws) - sum(map(len, groups.values()))
    if more > 0:
        lines.append(f"{more} more not shown. Next: search_memory with a folder or a task's name.")
    return Reply({name: as_json(records) for name, records in groups.items()}, "\n".join(lines))


TOOLS = (
    Tool(
        "search_memory",
        "Call before you choose an approach, debug, or ask what may be decided.",
        "",
        (*SEARCH_PARAMS, MAX_BYTES),
        search_memory,
        read_only=True,
        ladder_step=2,
    ),
    Tool(
        "get_memory",
        "Call for the whole of a memory.",
        "",
        (
            Param("ids", "strings", "Or titles, or pm:// URIs", required=True),
            Param("history", "boolean", "Include earlier revisions", is_rare=True),
            MAX_BYTES,
        ),
        get_memory,
        read_only=True,
        ladder_step=3,
    ),
    Tool(
        "get_open_questions",
        "Call for todos and questions.",
        "",
        (LIMIT,),
        get_open_questions,
        read_only=True,
    ),
    Tool(
        "get_verified_commands",
        "Call before you guess how to build or test.",
        "",
        (LIMIT,),
        get_verified_commands,
        read_only=True,
    ),
)
