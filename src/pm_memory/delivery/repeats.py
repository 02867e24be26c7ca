"""Sparing a conversation what its hooks have shown, when it asks for a pack."""

from pm_memory.delivery import context as contexts
from pm_memory.delivery.recording import unless_unwritable
from pm_memory.memories import render
from pm_memory.packs.pack import Pack
from pm_memory.store.workspace import Workspace


def shorten_shown(ws: Workspace, built: Pack) -> str:
    """The pack's text, with only the titles of what hooks have shown whole.

    They are never left out: the caller may be a subagent, which shares the server and saw none.
    """
    context = None
    if ws.caller.session and built.memories:
        with unless_unwritable():
            context = contexts.of_server(ws)
    text = built.text
    for record in built.memories:
        if context and context.was_shown(record, "whole"):
            text = text.replace(render.entry(record), render.entry(record, brief=True))
    return text
