"""When a context begins: the pack, or for a subagent the rules."""

import sqlite3
from contextlib import suppress

from pm_memory.clients.events import Answer, Event
from pm_memory.core.delivery.conversation import MAX_OUTPUT, Conversation
from pm_memory.core.freshness.tied import notice_moves
from pm_memory.core.memories import render
from pm_memory.core.packs import pack
from pm_memory.store.local import local
from pm_memory.store.workspace import Workspace

_SUBAGENT_TOKENS = 800


def session_start(ws: Workspace, event: Event, opening: list[str]) -> Answer:
    conversation, source = Conversation(ws, event), event.cause
    if source != "resume":
        conversation.begin_context()
    if not ws.settings.get("hooks.session_start"):
        return Answer()
    why = f"the pack, at {source}"
    notice_moves(ws)  # first: nothing may fail between marking the pack as shown and showing it
    return _pack(conversation, why, ws.settings.get("pack.max_tokens")).adding(*opening)


def subagent_start(ws: Workspace, event: Event) -> Answer:
    if not ws.settings.get("hooks.subagent_start"):
        return Answer()
    budget = min(ws.settings.get("pack.max_tokens"), _SUBAGENT_TOKENS)
    return _pack(Conversation(ws, event), "the rules, for a subagent", budget, rules_only=True)


def _pack(conversation: Conversation, why: str, budget: int, *, rules_only: bool = False) -> Answer:
    ws = conversation.ws
    budget = min(budget, render.tokens(" " * MAX_OUTPUT))
    built = pack.build(ws, max_tokens=budget, rules_only=rules_only)
    if not built.text:
        return Answer()
    cut = [
        record
        for record in built.memories
        if record.id in built.abridged
        or (record.is_severe and len(record.summary) > render.SUMMARY_CHARS)
    ]
    with suppress(sqlite3.Error, OSError), local(ws).transaction():
        conversation.mark([record for record in built.memories if record not in cut], why)
        conversation.mark(cut, f"{why}, in part", whole=False)
    return Answer(built.text)
