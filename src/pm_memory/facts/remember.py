"""`remember`: one fact, written only once the caller has said how it relates to what is stored."""

from typing import NamedTuple

from pm_memory.errors import PmError, invalid, required
from pm_memory.facts import recall
from pm_memory.facts.requests import Request
from pm_memory.memories import echo, save
from pm_memory.memories.draft import Draft, parse_scopes, prepare
from pm_memory.memory_types import FACT
from pm_memory.model import Json, Record, identity, parse_choice
from pm_memory.search import ladder
from pm_memory.store import memories, state
from pm_memory.store.db import Database
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner, Writer, require_writable, writing

MAX_BYTES = 4096
DECISIONS = ("add", "supersede")
_CANDIDATES = 8


class Proposal(NamedTuple):
    text: str
    scopes: list[str]
    decision: str | None = None
    predecessor: str | None = None
    predecessor_hash: str | None = None
    receipt: Json | None = None
    derived_from: tuple[str, ...] = ()
    source: str | None = None
    request_id: str | None = None


def remember(ws: Workspace, proposal: Proposal) -> Json:
    require_writable(ws)
    proposal, clean = _checked(proposal), Cleaner()
    # A memory supersedes only memories of its own visibility.
    old = proposal.predecessor and ws.find(proposal.predecessor)
    visibility = old.visibility if old else None
    content = {"type": FACT.name, "summary": proposal.text, "scopes": proposal.scopes}
    source = {"origin": proposal.source, "derivedFrom": list(proposal.derived_from)}
    draft = prepare(ws, Draft(content, visibility, source=source), clean)
    for text in (proposal.text, draft.content["summary"]):
        echo.refuse_recalled(text, proposal.receipt)
    choice = (proposal.decision, proposal.predecessor, proposal.predecessor_hash)
    request = Request.of(proposal.request_id, "remember", draft.content, draft.source, choice)
    redactions: Json = {}
    if clean.kinds:
        redactions["redactions"] = list(dict.fromkeys(clean.kinds))
    with writing(ws, ws.store_for(str(draft.visibility)), clean) as writer:
        first_result = request and request.replay(ws)
        if first_result:
            return first_result
        result = _write(ws, writer, draft, proposal)
        if result:
            result |= redactions
            if request:
                request.record(writer.db, result, result["memory"]["id"])
            return result
    return {"outcome": "candidates", "candidates": _candidates(ws, draft), **redactions}


def _checked(proposal: Proposal) -> Proposal:
    scopes = parse_scopes(proposal.scopes)
    if not proposal.text.strip():
        raise required("text")
    if len(proposal.text.encode(errors="replace")) > MAX_BYTES:
        raise PmError(
            "MEMORY_TEXT_TOO_LARGE",
            f"a fact holds at most {MAX_BYTES:,} bytes. Use `capture` for a longer note.",
        )
    decision = proposal.decision and parse_choice("decision", proposal.decision, DECISIONS)
    named = {"predecessorUri": proposal.predecessor, "predecessorHash": proposal.predecessor_hash}
    for name, value in named.items():
        if decision == "supersede" and not value:
            raise required(name)
        if decision != "supersede" and value:
            raise invalid(f"`{name}` goes with the decision `supersede` only.")
    echo.refuse_derived([*proposal.derived_from, proposal.source or ""])
    return proposal._replace(scopes=scopes, decision=decision)


def _write(ws: Workspace, writer: Writer, draft: Draft, proposal: Proposal) -> Json | None:
    """Under the lock, so that what is checked cannot change before it is acted on."""
    old = _predecessor(ws, proposal) if proposal.decision == "supersede" else None
    twin = _current_twin(writer.db, draft)
    # Superseding a fact by itself in another letter case corrects it in place.
    if twin and (not old or (old.id, old.summary) == (twin.id, draft.content["summary"])):
        return {"outcome": "existing", "memory": twin.as_json()}
    if not proposal.decision:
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


def _predecessor(ws: Workspace, proposal: Proposal) -> Record:
    old = ws.require(str(proposal.predecessor))
    if old.type != FACT.name:
        raise invalid(f"{old.id} is no fact. Replace it by a save with `supersedes`.")
    if not set(old.content["scopes"]) & set(proposal.scopes):
        raise invalid(f"{old.id} is in none of these `scopes`. Give one of its own.")
    if old.status != "current":
        if old.superseded_by:
            fate = f"superseded by {old.superseded_by}"
        else:
            fate = old.status
        raise PmError(
            "MEMORY_SUPERSEDE_CONFLICT", f"{old.id} is already {fate}. Recall, then decide again."
        )
    if old.hash != str(proposal.predecessor_hash).strip().lower():
        raise PmError(
            "MEMORY_PREDECESSOR_HASH_MISMATCH",
            f"{old.id} does not have that hash, so it may have been edited. Recall it again.",
        )
    return old


def _candidates(ws: Workspace, draft: Draft) -> list[Json]:
    question, _ = ladder.ask(ws, draft.content["summary"])
    found = recall.matching(ws, question, draft.content["scopes"], _CANDIDATES)
    return [recall.fact_json(result) for result in found.results]
