"""The views that list memories: search and detail, queues of cards, the pack, and activity."""

from functools import cache, partial
from typing import NamedTuple

from pm_memory.base import paths
from pm_memory.capture import inbox
from pm_memory.checks import rules
from pm_memory.delivery import task as task_pack
from pm_memory.delivery.pack import MAX_TOKENS, MIN_TOKENS, Pack
from pm_memory.errors import invalid
from pm_memory.evidence.changes import replaced_by
from pm_memory.freshness.check import annotate
from pm_memory.memories import conflicts, listings, team, update
from pm_memory.model import Json, Record
from pm_memory.ranking import loader
from pm_memory.search import browse
from pm_memory.search.browse import Filters, Page
from pm_memory.store import memories, traces
from pm_memory.store.traces import deliveries
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Param
from pm_memory.traces import labels, reading
from pm_memory.web import changes
from pm_memory.web.calls import ID, PAGE, QUERY, Call, piece
from pm_memory.web.editor import Drafts

_REVISIONS = 10  # shown at first
_CARDS = 20  # on a page
_RECENT_OPERATIONS = 500
_CONVERSATIONS = 10  # on a page
_MATCHES = 8  # that are offered as the missing memory


def frame(ws: Workspace, args: Arguments) -> Json:
    return piece("memories")


def authors(ws: Workspace, args: Arguments) -> Json:
    return piece("authors", authors=browse.authors(ws))


def rows(ws: Workspace, args: Arguments) -> Json:
    chosen = {name: args[name] for name in Filters._fields if args.get(name)}
    filters = Filters(**chosen)
    if args.get("q", "").strip():
        return piece("matches", found=browse.matching(ws, args["q"], filters), filters=chosen)
    page, records = browse.newest(ws, filters, args.get("page", 1))
    return piece("rows", page=page, records=records, filters=chosen)


def detail(ws: Workspace, args: Arguments) -> Json:
    [record] = annotate(ws, [ws.require_memory(args["id"])])
    replaced = replaced_by(ws, record)
    before_it = dict(replaced[0].content) if replaced else {}
    history, total = changes.latest(ws, record, args.get("revisions", _REVISIONS), before_it)
    return piece(
        "detail",
        record=record,
        history=history,
        total=total,
        runs=listings.runs(ws, record).get("runs"),
        guard=memories.guard_modes(ws.store).get(record.id),
        successor=ws.find(record.superseded_by or "") or update.replacement(ws, record),
        check=record.check and rules.in_words(record.check),
        counts=rules.counts(ws, record.id),
        replaced=replaced,
        definitions=changes.of_definitions(ws, record),
    )


def stale(ws: Workspace, args: Arguments) -> Json:
    page, records = browse.newest(ws, Filters(freshness="stale"), args.get("page", 1), _CARDS)
    cards = [(record, changes.of_definitions(ws, record)) for record in records]
    return piece("stale", page=page, cards=cards)


def list_conflicts(ws: Workspace, args: Arguments) -> Json:
    found = conflicts.open_conflicts(ws)
    page = Page.nearest(len(found), args.get("page", 1), _CARDS)
    cards = [
        (conflict, changes.side_by_side([dict(version.content) for version in conflict.versions]))
        for conflict in found[page.part]
    ]
    return piece("conflicts", page=page, cards=cards)


def team_changes(ws: Workspace, args: Arguments) -> Json:
    """What has come since the person last looked or, if nothing has, what came before."""
    unseen = team.unseen(ws)
    came = unseen or team.recent(ws, _RECENT_OPERATIONS)
    page = Page.nearest(len(came), args.get("page", 1), _CARDS)
    cards = [
        (each, changes.before_and_after(each), ws.find(each.after.id)) for each in came[page.part]
    ]
    return piece("team", page=page, cards=cards, is_new=bool(unseen), standing=team.sync_state(ws))


def list_inbox(ws: Workspace, args: Arguments) -> Json:
    values = {"is_enabled": inbox.is_enabled(ws), "drafted": ws.cached(Drafts).candidates()}
    return piece("inbox", candidates=inbox.waiting(ws), **values)


class Line(NamedTuple):
    text: str
    tag: str = ""  # the start of the text, if that names a memory
    memory: Record | None = None


def pack_form(ws: Workspace, args: Arguments) -> Json:
    return piece("pack", budget=ws.settings.get("pack.max_tokens"), most=MAX_TOKENS)


def preview(ws: Workspace, args: Arguments) -> Json:
    task = args.get("task", "").strip()
    files = [paths.relative(ws.project, ws.cwd, file) for file in args.get("files", ()) if file]
    budget = _budget(args.get("maxTokens") or str(ws.settings.get("pack.max_tokens")))
    built = task_pack.build(ws, task_pack.Request(task, files, max_tokens=budget), dry_run=True)
    return piece(
        "preview",
        pack=built,
        lines=[_line(line, built) for line in built.text.split("\n")],
        has_task=bool(task or files),
        budget=budget,
        reason=loader.load(ws).reason if task else None,
    )


def _budget(typed: str) -> int:
    if not (typed.isdecimal() and len(typed) < 10 and MIN_TOKENS <= int(typed) <= MAX_TOKENS):
        raise invalid(f"the budget must be a whole number from {MIN_TOKENS} to {MAX_TOKENS:,}.")
    return int(typed)


def _line(text: str, built: Pack) -> Line:
    if text.startswith("- ["):
        tag = text[: text.find("]") + 1]
        for record in built.memories:
            if record.id in tag:
                return Line(text, tag, record)
    return Line(text)


def activity(ws: Workspace, args: Arguments) -> Json:
    """What each conversation was given, and what it saved."""
    found = reading.activity(ws)
    page = Page.nearest(len(found.conversations), args.get("page", 1), _CONVERSATIONS)
    return piece(
        "activity",
        activity=found,
        page=page,
        verdicts=traces.verdicts(deliveries(ws)),
        find=cache(ws.find),
        request=partial(reading.request, ws),
        known_words=partial(reading.known_words, ws),
        can_silence=labels.can_silence,
    )


def missing(ws: Workspace, args: Arguments) -> Json:
    """What a missing memory would gain, and those that match `q` but are not in the trace."""
    trace = reading.require(ws, args["trace"])
    records = []
    if args.get("q", "").strip():
        listed = {memory["id"] for memory in reading.one(ws, trace.id)["memories"]}
        found = browse.matching(ws, args["q"], Filters())
        records = [record for record in (*found.confident, *found.weak) if record.id not in listed]
    offered = [(record, labels.obstacle(ws, trace, record)) for record in records[:_MATCHES]]
    shown = piece("missing", trace=trace.id, offered=offered, query=args.get("q", "").strip())
    addition = labels.addition_for(ws, trace)
    return {**shown, **(addition._asdict() if addition else {})}


def label(ws: Workspace, args: Arguments) -> Json:
    note = labels.label(ws, args["trace"], args["id"], args["verdict"], args.get("add"))["note"]
    return piece("notices/plain", text=note) if note else {"html": ""}


_TRACE = Param("trace", "integer", required=True)
CALLS = {
    "memories": Call(frame),
    "authors": Call(authors),
    "rows": Call(rows, (QUERY, PAGE, *map(Param, Filters._fields))),
    "detail": Call(detail, (ID, Param("revisions", "integer", bounds=(1, 100_000)))),
    "stale": Call(stale, (PAGE,)),
    "conflicts": Call(list_conflicts, (PAGE,)),
    "team": Call(team_changes, (PAGE,)),
    "inbox": Call(list_inbox),
    "pack": Call(pack_form),
    "preview": Call(preview, (Param("task"), Param("files", "strings"), Param("maxTokens"))),
    "activity": Call(activity, (PAGE,)),
    "missing": Call(missing, (_TRACE, QUERY)),
    "label": Call(label, (_TRACE, ID, Param("verdict", required=True), Param("add"))),
}
