"""The clients that pm knows. To add one, write its module in `adapters/` and name it here."""

from importlib import import_module

from pm_memory.clients.base import Client
from pm_memory.errors import invalid
from pm_memory.redact.safe_text import safe_repr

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


def client_calling_itself(given: str) -> Client | None:
    """By the name that it gives on connecting. Cursor's has "vscode" in it too, so order counts."""
    if not given:
        return None
    if given in NAMES:
        return client_named(given)
    spelled = "-".join(given.lower().split())
    for client in all_clients():
        if any(word in spelled for word in (client.name, *client.known_as)):
            return client
    return None


def all_clients() -> list[Client]:
    return [client_named(name) for name in NAMES]
