"""The clients that pm knows. To add one, write its module in `adapters/` and name it here."""

from importlib import import_module

from pm_memory.base.safe_text import safe_repr
from pm_memory.clients.base import Client
from pm_memory.errors import invalid

NAMES = (
    "claude-code",
    "claude-desktop",
    "cursor",
    "codex",
    "opencode",
    "gemini",
    "vscode",
    "copilot",
    "hermes",
    "openclaw",
)


def client_named(name: str) -> Client:
    """Imports that client's adapter and no other, which keeps hooks quick to start."""
    if name.lower() not in NAMES:
        raise invalid(f"{safe_repr(name)} is not a target. Choose one of: {', '.join(NAMES)}.")
    module = import_module("pm_memory.clients.adapters." + name.lower().replace("-", "_"))
    client: Client = module.CLIENT
    return client


def all_clients() -> list[Client]:
    return [client_named(name) for name in NAMES]
