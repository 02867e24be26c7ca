"""Edits an entry such as `[mcp_servers.pm]` in a TOML file, and leaves every other byte alone."""

import json
import re
import tomllib
from typing import Any

import tomlkit

from pm_memory.clients.config_text import BOM, Unusable, append_section, cut_section, newline
from pm_memory.clients.payloads import field

Keys = tuple[str, ...]  # a table, and the name of an entry in it

_LINE_START = r"(?:^|(?<=\A\ufeff))"
_DEFAULT_NOTE = "  # set by pm, so that its instructions are read"
_DEFAULT_LINE = re.compile(rf"{_LINE_START}[^\r\n\ufeff]*{_DEFAULT_NOTE}\r?\n", re.M)


def loads(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text.removeprefix(BOM))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Unusable(f"is not valid TOML: {error}. Fix it.") from None


def put(text: str, keys: Keys, entry: dict[str, Any]) -> str:
    table, name = keys
    settings = loads(text)
    if not isinstance(settings.get(table, {}), dict):
        raise Unusable(f"has a `{table}` that is not a table. Fix it.")
    current = field(settings, *keys)
    if current == entry:
        return text
    if current is None:
        appended = append_section(text, tomlkit.dumps({table: {name: entry}}).rstrip())
        if _only_entry_changed(text, appended, keys, entry):
            return appended
    return _rewritten(text, keys, entry)


def remove(text: str, keys: Keys) -> str:
    pattern = _table_pattern(keys)
    cut = text
    found = pattern.search(cut)
    while found:
        cut = cut_section(cut, *found.span())
        found = pattern.search(cut)
    if _only_entry_changed(text, cut, keys, None):
        return cut
    return _rewritten(text, keys, None)


def with_defaults(text: str, values: dict[str, Any]) -> str:
    """Puts top-level settings on the file's first lines, unless the person has set them."""
    bare = without_defaults(text)
    present = loads(bare)
    missing = {key: value for key, value in values.items() if key not in present}
    lines = [f"{key} = {json.dumps(value)}{_DEFAULT_NOTE}" for key, value in missing.items()]
    ours = "".join(line + newline(text) for line in lines)
    if ours == "".join(_DEFAULT_LINE.findall(text)):
        return text
    return _bom_of(text) + ours + bare.removeprefix(BOM)


def without_defaults(text: str) -> str:
    return _DEFAULT_LINE.sub("", text)


def _table_pattern(keys: Keys) -> re.Pattern[str]:
    """The entry's table or a sub-table, to its last value: later comments are the next one's."""
    table, name = keys
    header = rf"""[ \t]*\[[ \t]*{table}[ \t]*\.[ \t]*(["']?){name}\1[ \t]*[.\]][^\r\n]*"""
    blank_or_comment = r"\r?\n[ \t]*(?:#[^\r\n]*)?"
    value = r"\r?\n[ \t]*[^\s#\[][^\r\n]*"
    return re.compile(rf"{_LINE_START}{header}(?:(?:{blank_or_comment})*{value})*", re.M)


def _only_entry_changed(before: str, after: str, keys: Keys, entry: dict[str, Any] | None) -> bool:
    table, name = keys
    try:
        old, new = loads(before), loads(after)
    except Unusable:
        return False
    old.setdefault(table, {}).pop(name, None)
    written = new.setdefault(table, {}).pop(name, None)
    return bool(written == entry and new == old)


def _rewritten(text: str, keys: Keys, entry: dict[str, Any] | None) -> str:
    """For inline tables, dotted keys and changes inside our table, where tomlkit does better."""
    table, name = keys
    document: Any = tomlkit.parse(text.removeprefix(BOM))
    entries = document[table]
    if entry is None:
        del entries[name]
    else:
        if not isinstance(entries.get(name), dict):
            entries[name] = tomlkit.inline_table()
        _update(entries[name], entry)
    result = _bom_of(text) + tomlkit.dumps(document)
    if text.count("\n") == text.count("\r\n"):  # tomlkit ends the lines that it adds with LF
        result = re.sub(r"\r?\n", newline(text), result)
    if not _only_entry_changed(text, result, keys, entry):
        raise Unusable(f"has a layout that pm cannot edit. Edit `{table}.{name}` yourself.")
    return result


def _update(table: Any, entry: dict[str, Any]) -> None:
    for key in [key for key in table if key not in entry]:
        del table[key]
    for key, value in entry.items():
        if table.get(key) != value:
            table[key] = value


def _bom_of(text: str) -> str:
    if not text.startswith(BOM):
        return ""
    return BOM
