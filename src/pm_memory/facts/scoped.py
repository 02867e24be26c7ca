"""Facts kept by scope: `recall` finds them, and `remember` writes one.

Nothing is written until the caller has said how the new fact relates to those that are stored.
"""

from pm_memory.errors import PmError, invalid, required
from pm_memory.facts.requests import Request
from pm_memory.memories import echo, render, save
from pm_memory.memories.adding import resembling
from pm_memory.memories.draft import Draft, parse_scopes, prepare
from pm_memory.memories.find import Found, Result
from pm_memory.memory_types import FACT
from pm_memory.model import Json, Record, identity, parse_choice
from pm_memory.ranking import filters
from pm_memory.ranking.filters import Filter
from pm_memory.ranking.rank import Question
from pm_memory.search import ladder
from pm_memory.store import memories, state
from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner, Writer, require_writable, writing
from pm_memory.tool import Arguments, Reply

MAX_FACTS, MAX_TOKENS = 8, 512
_CONSIDERED = 64  # `omitted` counts among this many
_SHOWN = "id uri type summary scopes visibility hash updatedAt score confident".split()
MAX_BYTES = 4096
DECISIONS = ("add", "supersede")
_CANDIDATES = 8


def recall(ws: Workspace, args: Arguments) -> Reply:
    scopes, filter = parse_scopes(args.get("scopes", [])), filters.parse(args.get("filter"))
    question, reason = ladder.ask(ws, args["query"], semantic_only=args.get("semanticOnly", False))
    found = matching(ws, question, scopes, _CONSIDERED, filter)
    chosen = render.fitting(
        found.results,
        args.get("maxTokens", MAX_TOKENS),
        lambda each: each.record.content.get("title", "") + each.record.summary,
    )[: args.get("maxFacts", MAX_FACTS)]
    omitted = len(found.results) - len(chosen)
    notes = {
        "hint": _hint(chosen, omitted),
        "reason": reason or ladder.unembedded(ws, found.backlog, "memories"),
    }
    found_facts = {
        "facts": [fact_json(result) for result in chosen],
        "omitted": omitted,
        "mode": ladder.mode(question),
        "receipt": echo.receipt([result.record for result in chosen]),
    }
    return Reply(found_facts | {name: note for name, note in notes.items() if note})


def matching(
    ws: Workspace, question: Question, scopes: list[str], limit: int, filter: Filter | None = None
) -> Found:
    """Facts above the relevance floor, or with a word of the question, in any of `scopes`."""
    condition = ladder.memory_condition(["fact"], False, filter).also(
        f"EXISTS (SELECT 1 FROM memory_scopes s WHERE s.id = m.id AND s.scope IN {LIST})",
        listed(scopes),
    )
    return resembling(ws, question, limit, condition)


def fact_json(result: Result) -> Json:
    """A memory's JSON without its bookkeeping, which would outweigh the budget many times."""
    record, whole = result.record, result.as_json()
    names = list(_SHOWN)
    if "title" in record.content:
        names.append("title")
    if record.is_stale:
        names.append("freshness")
    if record.conflicts:
        names.append("conflict")
    return {name: whole[name] for name in names}


def _hint(chosen: list[Result], omitted: int) -> str | None:
    if omitted:
        return f"{omitted} more matched: raise maxFacts or maxTokens, or narrow the query."
    if not any(result.confident for result in chosen):
        return "No confident match in these scopes. Try other words or scopes, or search_memory."
    return None


def remember(ws: Workspace, args: Arguments) -> Reply:
    require_writable(ws)
    args, clean = _checked(args), Cleaner()
    # A memory supersedes only memories of its own visibility.
    old = args.get("predecessorUri") and ws.find(args["predecessorUri"])
    visibility = old.visibility if old else None
    content = {"type": FACT.name, "summary": args["text"], "scopes": args["scopes"]}
    source = {"origin": args.get("source"), "derivedFrom": args.get("derivedFrom", [])}
    draft = prepare(ws, Draft(content, visibility, source=source), clean)
    for text in (args["text"], draft.content["summary"]):
        echo.refuse_recalled(text, args.get("receipt"))
    choice = (args.get("decision"), args.get("predecessorUri"), args.get("predecessorHash"))
    request = Request.of(args.get("requestId"), "remember", draft.content, draft.source, choice)
    redactions: Json = {}
    if clean.kinds:
        redactions["redactions"] = list(dict.fromkeys(clean.kinds))
    with writing(ws, ws.store_for(str(draft.visibility)), clean) as writer:
        first_result = request and request.replay(ws)
        if first_result:
            return Reply(first_result)
        result = _write(ws, writer, draft, args)
        if result:
            result |= redactions
            if request:
                request.record(writer.db, result, result["memory"]["id"])
            return Reply(result)
    return Reply({"outcome": "candidates", "candidates": _candidates(ws, draft), **redactions})


def _checked(args: Arguments) -> Arguments:
    scopes = parse_scopes(args.get("scopes", []))
    if not args["text"].strip():
        raise required("text")
    if len(args["text"].encode(errors="replace")) > MAX_BYTES:
        raise PmError(
            "MEMORY_TEXT_TOO_LARGE",
            f"a fact holds at most {MAX_BYTES:,} bytes. Use `capture` for a longer note.",
        )
    decision = args.get("decision") and parse_choice("decision", args["decision"], DECISIONS)
    for name in ("predecessorUri", "predecessorHash"):
        if decision == "supersede" and not args.get(name):
            raise required(name)
        if decision != "supersede" and args.get(name):
            raise invalid(f"`{name}` goes with the decision `supersede` only.")
    echo.refuse_derived([*args.get("derivedFrom", []), args.get("source", "")])
    return {**args, "scopes": scopes, "decision": decision}


def _write(ws: Workspace, writer: Writer, draft: Draft, args: Arguments) -> Json | None:
    """Under the lock, so that what is checked cannot change before it is acted on."""
    old = _predecessor(ws, args) if args.get("decision") == "supersede" else None
    twin = _current_twin(writer.db, draft)
    # Superseding a fact by itself in another letter case corrects it in place.
    if twin and (not old or (old.id, old.summary) == (twin.id, draft.content["summary"])):
        return {"outcome": "existing", "memory": twin.as_json()}
    if not args.get("decision"):
        return None
    if old:
        draft = draft._replace(supersedes=(old.id,))
    saved = save.apply(ws, writer, draft)
    result: Json = {"outcome": "added", "memory": saved.record.as_json()}
    if old:
        result |= {"outcome": "superseded", "predecessorUri": old.uri}
    elif saved.outcome == "unchanged":
        result["outcome"] = "existing"
    if saved.was:
        result["was"] = saved.was
    return result


def _current_twin(db: Database, draft: Draft) -> Record | None:
    visibility = str(draft.visibility)
    id = state.owner(db, "memory", visibility, identity(draft.content, visibility))
    record = id and memories.get(db, id)
    if record and record.status == "current":
        return record
    return None


def _predecessor(ws: Workspace, args: Arguments) -> Record:
    old = ws.require(args["predecessorUri"])
    if old.type != FACT.name:
        raise invalid(f"{old.id} is no fact. Replace it by a save with `supersedes`.")
    if not set(old.content["scopes"]) & set(args["scopes"]):
        raise invalid(f"{old.id} is in none of these `scopes`. Give one of its own.")
    if old.status != "current":
        ending = f"superseded by {old.superseded_by}" if old.superseded_by else old.status
        raise PmError(
            "MEMORY_SUPERSEDE_CONFLICT", f"{old.id} is already {ending}. Recall, then decide again."
        )
    if old.hash != args["predecessorHash"].strip().lower():
        raise PmError(
            "MEMORY_PREDECESSOR_HASH_MISMATCH",
            f"{old.id} does not have that hash, so it may have been edited. Recall it again.",
        )
    return old


def _candidates(ws: Workspace, draft: Draft) -> list[Json]:
    question, _ = ladder.ask(ws, draft.content["summary"])
    found = matching(ws, question, draft.content["scopes"], _CANDIDATES)
    return [fact_json(result) for result in found.results]
