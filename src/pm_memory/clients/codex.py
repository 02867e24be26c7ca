"""Codex, the one client whose settings are TOML."""

import re
import tomllib
from pathlib import Path
from typing import Any

import tomlkit

from pm_memory.clients.base import Client, folder_from
from pm_memory.clients.config_text import BOM, Unusable, append_section, cut_section, newline
from pm_memory.clients.jsonc import lookup
from pm_memory.clients.launch import SERVER

_SERVERS = "mcp_servers"
# Our table or one of its sub-tables, up to its last value: later comments belong to what follows.
_TABLE = re.compile(
    rf"""(?:^|(?<=\A\ufeff))[ \t]*\[[ \t]*{_SERVERS}[ \t]*\.[ \t]*(["']?){SERVER}\1[ \t]*[.\]]"""
    r"[^\r\n]*(?:(?:\r?\n[ \t]*(?:#[^\r\n]*)?)*\r?\n[ \t]*[^\s#\[][^\r\n]*)*",
    re.M,
)


class Codex(Client):
    name = "codex"
    title = "Codex"
    project_file = ".codex/config.toml"
    instructions_file = "AGENTS.md"
    next_step = "Restart it. It reads a project's settings once you trust the folder."

    def user_config(self) -> Path:
        return folder_from("CODEX_HOME", "~/.codex") / "config.toml"

    def read(self, text: str) -> Any:
        return lookup(_loads(text), (_SERVERS, SERVER))

    def write(self, text: str, entry: dict[str, Any]) -> str:
        current = self.read(text)
        if current == entry:
            return text
        if current is None:
            appended = append_section(text, tomlkit.dumps({_SERVERS: {SERVER: entry}}).rstrip())
            if _holds(appended, entry, besides=text):
                return appended
        return _rewritten(text, entry)

    def erase(self, text: str) -> str:
        cut = text
        while table := _TABLE.search(cut):
            cut = cut_section(cut, *table.span())
        return cut if _holds(cut, None, besides=text) else _rewritten(text, None)


def _loads(text: str) -> dict[str, Any]:
    try:
        settings = tomllib.loads(text.removeprefix(BOM))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Unusable(f"is not valid TOML: {error}. Mend it.") from None
    if not isinstance(settings.get(_SERVERS, {}), dict):
        raise Unusable(f"has a `{_SERVERS}` that is not a table. Mend it.")
    return settings


def _holds(text: str, entry: dict[str, Any] | None, *, besides: str) -> bool:
    """Whether `text` parses to `entry` plus every other setting of `besides`."""
    try:
        new, old = _loads(text), _loads(besides)
    except Unusable:
        return False
    old.setdefault(_SERVERS, {}).pop(SERVER, None)
    return bool(new.setdefault(_SERVERS, {}).pop(SERVER, None) == entry and new == old)


def _rewritten(text: str, entry: dict[str, Any] | None) -> str:
    """For inline tables, dotted keys and changes inside our table, where tomlkit does better."""
    document: Any = tomlkit.parse(text.removeprefix(BOM))
    servers = document[_SERVERS]
    if entry is None:
        del servers[SERVER]
    elif isinstance(servers.get(SERVER), dict):
        _update(servers[SERVER], entry)
    else:
        servers[SERVER] = tomlkit.inline_table()
        _update(servers[SERVER], entry)
    result = BOM * text.startswith(BOM) + tomlkit.dumps(document)
    if text.count("\n") == text.count("\r\n"):  # tomlkit ends the lines that it adds with LF
        result = re.sub(r"\r?\n", newline(text), result)
    if not _holds(result, entry, besides=text):
        raise Unusable(f"has a layout that pm cannot edit. Edit `{_SERVERS}.{SERVER}` yourself.")
    return result


def _update(table: Any, entry: dict[str, Any]) -> None:
    for key in [key for key in table if key not in entry]:
        del table[key]
    for key, value in entry.items():
        if table.get(key) != value:
            table[key] = value
