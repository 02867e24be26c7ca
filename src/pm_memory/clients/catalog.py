"""The clients that `pm install --target` knows."""

from pm_memory.base.safe_text import safe_repr
from pm_memory.clients.base import Client
from pm_memory.clients.claude_code import ClaudeCode
from pm_memory.clients.claude_desktop import ClaudeDesktop
from pm_memory.clients.codex import Codex
from pm_memory.clients.cursor import Cursor
from pm_memory.clients.gemini import Gemini
from pm_memory.clients.opencode import OpenCode
from pm_memory.clients.vscode import VSCode
from pm_memory.errors import invalid

CLAUDE_CODE = ClaudeCode()
CLIENTS = (CLAUDE_CODE, ClaudeDesktop(), Cursor(), Codex(), OpenCode(), Gemini(), VSCode())


def client_named(name: str) -> Client:
    for client in CLIENTS:
        if client.name == name.lower():
            return client
    names = ", ".join(client.name for client in CLIENTS)
    raise invalid(f"{safe_repr(name)} is not a target. Choose one of: {names}.")
