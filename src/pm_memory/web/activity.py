"""The Activity view: what each conversation was given and what it saved, and labelling that."""

from functools import cache, partial

from pm_memory.model import Json
from pm_memory.search import browse
from pm_memory.search.browse import Filters, Page
from pm_memory.store import traces
from pm_memory.store.traces import deliveries
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Param
from pm_memory.traces import labels, reading
from pm_memory.web.calls import ID, PAGE, QUERY, Call, piece

_CONVERSATIONS = 10  # on a page
_MATCHES = 8  # that are offered as the missing memory


def view(ws: Workspace, args: Arguments) -> Json:
    activity = reading.activity(ws)
    page = Page.nearest(len(activity.conversations), args.get("page", 1), _CONVERSATIONS)
    return piece(
        "activity",
        activity=activity,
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
    "activity": Call(view, (PAGE,)),
    "missing": Call(missing, (_TRACE, QUERY)),
    "label": Call(label, (_TRACE, ID, Param("verdict", required=True), Param("add"))),
}
