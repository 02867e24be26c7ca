"""Facts kept by scope, and the tools for facts and notes.

`remember` writes nothing until the caller has said how the new fact relates to the stored ones.
"""

import re
from typing import Any

from pm_memory.delivery.pack import MAX_TOKENS
from pm_memory.errors import PmError, invalid, required
from pm_memory.facts import notes, requests
from pm_memory.facts.requests import Request, redactions
from pm_memory.memories import render, save
from pm_memory.memories.adding import resembling
from pm_memory.memories.draft import Draft, fact_hash, parse_scopes, prepare
from pm_memory.memories.find import Found, Result
from pm_memory.memory_types import FACT
from pm_memory.model import MAX_ITEMS, Json, Record, normalise, parse_choice
from pm_memory.ranking import filters
from pm_memory.ranking.filters import Filter
from pm_memory.ranking.rank import Question
from pm_memory.search import ladder
from pm_memory.search.tools import FILTER, SEMANTIC_ONLY
from pm_memory.store.db import LIST, listed
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner, Writer, require_writable, writing
from pm_memory.tool import Arguments, Param, Reply, Tool

DEFAULT_FACTS, DEFAULT_TOKENS = 8, 512
_CONSIDERED = 64  # `omitted` counts among this many
_SHOWN = "id uri type summary scopes visibility hash updatedAt score confident".split()
MAX_BYTES = 4096
DECISIONS = ("add", "supersede")
_CANDIDATES = 8


def recall(ws: Workspace, args: Arguments) -> Reply:
    scopes, filter = parse_scopes(args.get("scopes", [])), filters.parse(args.get("filter"))
    question, reason = ladder.ask(ws, args["query"], semantic_only=args.get("semanticOnly", False))
    found = _matching(ws, question, scopes, _CONSIDERED, filter)
    chosen = render.fitting(
        found.results,
        args.get("maxTokens", DEFAULT_TOKENS),
        lambda each: each.record.content.get("title", "") + each.record.summary,
    )[: args.get("maxFacts", DEFAULT_FACTS)]
    omitted = len(found.results) - len(chosen)
    hint = None
    if omitted:
        hint = f"{omitted} more matched: raise maxFacts or maxTokens, or narrow the query."
    elif not any(result.confident for result in chosen):
        hint = "No confident match in these scopes. Try other words or scopes, or search_memory."
    data = {
        "facts": [_fact_json(result) for result in chosen],
        "omitted": omitted,
        "mode": ladder.mode(question),
        "receipt": {"hashes": [fact_hash(result.record.summary) for result in chosen]},
        "hint": hint,
        "reason": reason or ladder.unembedded(ws, found.backlog, "memories") or None,
    }
    return Reply({name: value for name, value in data.items() if value is not None})


def _matching(
    ws: Workspace, question: Question, scopes: list[str], limit: int, filter: Filter | None = None
) -> Found:
    """Facts above the relevance floor, or with a word of the question, in any of `scopes`."""
    condition = ladder.memory_condition(["fact"], False, filter).also(
        f"EXISTS (SELECT 1 FROM memory_scopes s WHERE s.id = m.id AND s.scope IN {LIST})",
        listed(scopes),
    )
    return resembling(ws, question, limit, condition)


def _fact_json(result: Result) -> Json:
    """A memory's JSON without its bookkeeping, which would outweigh the budget many times."""
    record, whole = result.record, result.as_json()
    optional = {
        "title": "title" in record.content,
        "freshness": record.is_stale,
        "conflict": record.conflicts,
    }
    return {name: whole[name] for name in (*_SHOWN, *optional) if optional.get(name, True)}


def remember(ws: Workspace, args: Arguments) -> Reply:
    require_writable(ws)
    args, clean = _checked(args), Cleaner()
    # A memory supersedes only memories of its own visibility.
    old = args.get("predecessorUri") and ws.find(args["predecessorUri"])
    visibility = old.visibility if old else None
    content = {"type": FACT.name, "summary": args["text"], "scopes": args["scopes"]}
    source = {"origin": args.get("source"), "derivedFrom": args.get("derivedFrom", [])}
    draft = prepare(ws, Draft(content, visibility, source=source), clean)
    if "receipt" in args:
        _refuse_recalled(args["receipt"].get("hashes"), args["text"], draft.content["summary"])
    choice = (args.get("decision"), args.get("predecessorUri"), args.get("predecessorHash"))
    request = Request.of(args.get("requestId"), "remember", draft.content, draft.source, choice)
    with writing(ws, ws.store_for(str(draft.visibility)), clean) as writer:
        first_result = request and request.replay(ws)
        if first_result:
            return Reply(first_result)
        result = _write(ws, writer, draft, args)
        if result:
            result |= redactions(clean)
            if request:
                request.record(writer.db, result, result["memory"]["id"])
            return Reply(result)
    question, _ = ladder.ask(ws, draft.content["summary"])
    alike = _matching(ws, question, draft.content["scopes"], _CANDIDATES).results
    candidates = list(map(_fact_json, alike))
    return Reply({"outcome": "candidates", "candidates": candidates, **redactions(clean)})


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
    origins = [*args.get("derivedFrom", []), args.get("source", "")]
    if any("pm://" in normalise(origin) for origin in origins):
        raise PmError(
            "MEMORY_FENCED_DERIVED",
            "a fact that comes from pm's own memories or documents is known already. "
            "Remember only what has a source outside pm.",
        )
    return {**args, "scopes": scopes, "decision": decision}


def _refuse_recalled(hashes: Any, *texts: str) -> None:
    """A fact that was just recalled is known by the receipt that came with it."""
    is_list = isinstance(hashes, list) and len(hashes) <= MAX_ITEMS
    if not is_list or not all(re.fullmatch("[0-9a-f]{64}", str(each)) for each in hashes):
        raise invalid("`receipt` is not one that `recall` gave. Pass it on unchanged.")
    if any(fact_hash(text) in hashes for text in texts):
        message = "this text was just recalled, so it is stored already. Remember only what is new."
        raise PmError("MEMORY_FENCED_REPLAY", message)


def _write(ws: Workspace, writer: Writer, draft: Draft, args: Arguments) -> Json | None:
    """Under the lock, so that what is checked cannot change before it is acted on."""
    old = _predecessor(ws, args) if args.get("decision") == "supersede" else None
    twin = save.twin(writer.db, draft.content, str(draft.visibility))
    # Superseding a fact by itself in another letter case corrects it in place.
    is_same = not old or (twin and old.id == twin.id and old.summary == draft.content["summary"])
    if twin and twin.status == "current" and is_same:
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


# Not marked as required, so that leaving it out gets the error that explains scopes.
_SCOPES = Param(
    "scopes", "strings", "Required: 1 to 8 names. Packs draw on `project`", flags="--scope -s"
)
_REQUEST_ID = Param("requestId", about="Makes a retry safe")


TOOLS = (
    Tool(
        "remember",
        "Call to store one fact in named scopes: with no `decision` to see candidates, then again "
        "with add or supersede.",
        "Nothing is written without a decision. Pass on the `receipt` of your last recall.",
        (
            Param("text", about="At most 4,096 bytes", required=True),
            _SCOPES,
            Param("decision", choices=DECISIONS),
            Param("predecessorUri", about="For supersede"),
            Param(
                "predecessorHash", about="For supersede: its hash as you read it", flags="--hash"
            ),
            Param("receipt", "object", help="The receipt of a recall, as JSON"),
            Param("derivedFrom", "strings", "Origins outside pm"),
            Param("source", help="Where it comes from"),
            _REQUEST_ID,
        ),
        remember,
    ),
    Tool(
        "recall",
        "Call for the current facts of given scopes, within a budget.",
        "Returns each fact with its hash, and a receipt for `remember`.",
        (
            Param("query", required=True, help="Words or a question"),
            _SCOPES,
            Param("maxFacts", "integer", f"Default {DEFAULT_FACTS}", bounds=(1, 50)),
            Param("maxTokens", "integer", f"Default {DEFAULT_TOKENS}", bounds=(1, MAX_TOKENS)),
            FILTER,
            SEMANTIC_ONLY,
        ),
        recall,
        read_only=True,
    ),
    Tool(
        "capture",
        "Call for a note too long for one memory, such as research or the record of a meeting.",
        "Writes Markdown under .memory/notes/, which git shares with the team.",
        (
            Param("title", required=True, help="It also names the file"),
            Param("content", required=True),
            Param("preset", choices=notes.PRESETS),
            Param("tags", "strings", flags="--tag"),
            Param("source", help="Where it comes from"),
            Param("collisionPolicy", choices=notes.POLICIES),
            _REQUEST_ID,
        ),
        notes.capture,
        destructive=True,
    ),
    Tool(
        "request_status",
        "Call when you cannot tell whether a write with a `requestId` landed.",
        "",
        (Param("requestId", required=True, help="The id that the write was given"),),
        requests.status,
        read_only=True,
    ),
)
