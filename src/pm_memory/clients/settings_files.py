"""Reading and changing one value in a client's JSON, TOML or YAML. Every other byte stays.

In TOML that value is an entry such as `[mcp_servers.pm]`, and in YAML a word such as
`memory.provider`. Adapters import this module, so the libraries load only when they are needed.
"""

import json
import re
from pathlib import Path
from typing import Any

from pm_memory.clients import jsonc
from pm_memory.clients.config_text import (
    BOM,
    Edit,
    Syntax,
    Unusable,
    append_section,
    cut_section,
    cut_sections,
    newline,
)
from pm_memory.clients.payloads import field, items

Keys = tuple[str, ...]

_LINE_START = r"(?m)(?:^|(?<=\A\ufeff))"
_DEFAULT_NOTE = "  # set by pm, so that its instructions are read"
_DEFAULT_LINE = rf"{_LINE_START}[^\r\n\ufeff]*{_DEFAULT_NOTE}\r?\n"


def loads(text: str, syntax: Syntax) -> dict[str, Any]:
    if syntax == "toml":
        return _load_toml(text)
    if syntax == "yaml":
        return _load_yaml(text)
    return jsonc.loads(text, syntax)


def put(text: str, syntax: Syntax, keys: Keys, value: Any) -> str:
    """Set a value, or with None remove it."""
    current = field(loads(text, syntax), *keys)
    if current == value:
        return text
    if syntax in ("toml", "yaml"):
        for way in (_toml_by_lines, _toml_by_library) if syntax == "toml" else (_yaml_by_span,):
            edited = way(text, keys, value)
            if _changes_only(text, edited, syntax, keys, value):
                return edited
        raise Unusable(f"has a layout that pm cannot edit. Edit `{'.'.join(keys)}` yourself.")
    if value is None:
        return jsonc.remove(text, keys)
    both_are_objects = isinstance(current, dict) and isinstance(value, dict)
    if not both_are_objects or current.keys() - value.keys():
        return jsonc.put(text, keys, value)
    for key, item in value.items():  # one at a time, to keep the comments between them
        text = jsonc.put(text, (*keys, key), item)
    return text


def with_item(text: str, syntax: Syntax, keys: Keys, item: str) -> str:
    """For a list in JSON, as is `without_item`."""
    if item in items(loads(text, syntax), *keys):
        return text
    return jsonc.append(text, keys, item)


def without_item(text: str, syntax: Syntax, keys: Keys, item: str) -> str:
    listed = items(loads(text, syntax), *keys)
    return jsonc.remove(text, (*keys, listed.index(item))) if item in listed else text


def value_edit(
    path: Path, syntax: Syntax, keys: Keys, value: Any, choices: dict[str, Any], *, replaces: bool
) -> Edit:
    """Sets a value in a person's own settings. `choices` keeps the old one for uninstall."""
    name = ".".join(keys)

    def add(text: str) -> str:
        current = field(loads(text, syntax), *keys)
        if current == value:
            return text
        if current and not replaces:
            raise Unusable(f"already sets `{name}`, and pm keeps it. Pass --force to replace it.")
        choices[name] = current
        return put(text, syntax, keys, value)

    def remove(text: str) -> str:
        if field(loads(text, syntax), *keys) != value:
            return text
        return put(text, syntax, keys, choices.get(name))

    return Edit(path, None, "", add, remove)


def list_item_edit(
    path: Path, within: Path | None, syntax: Syntax, keys: Keys, item: str, choices: dict[str, Any]
) -> Edit:
    """Adds an item to a JSON list. Uninstall takes it out only if `choices` says pm put it in."""
    name = ".".join(keys)

    def add(text: str) -> str:
        added = with_item(text, syntax, keys, item)
        if added != text:
            choices[name] = item
        return added

    def remove(text: str) -> str:
        return without_item(text, syntax, keys, item) if name in choices else text

    return Edit(path, within, "", add, remove)


def defaults_edit(path: Path, within: Path, values: dict[str, Any]) -> Edit:
    """Puts top-level settings on a TOML file's first lines, unless the person has set them."""

    def add(text: str) -> str:
        bare = remove(text)
        missing = [key for key in values if key not in _load_toml(bare)]
        lines = [f"{key} = {json.dumps(values[key])}{_DEFAULT_NOTE}" for key in missing]
        ours = "".join(line + newline(text) for line in lines)
        if ours == "".join(re.findall(_DEFAULT_LINE, text)):
            return text
        return _bom_of(text) + ours + bare.removeprefix(BOM)

    def remove(text: str) -> str:
        return re.sub(_DEFAULT_LINE, "", text)

    return Edit(path, within, "", add, remove)


def _changes_only(before: str, after: str, syntax: Syntax, keys: Keys, value: Any) -> bool:
    """Whether an edit has set that value and no other. An unusual layout can prevent it."""
    section, key = keys
    try:
        old, new = loads(before, syntax), loads(after, syntax)
    except Unusable:
        return False
    old_section, new_section = old.pop(section, None) or {}, new.pop(section, None) or {}
    if not (isinstance(old_section, dict) and isinstance(new_section, dict)):
        return False
    old_section.pop(key, None)
    return bool(new_section.pop(key, None) == value) and (old, old_section) == (new, new_section)


def _bom_of(text: str) -> str:
    return BOM if text.startswith(BOM) else ""


def _load_toml(text: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text.removeprefix(BOM))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Unusable(f"is not valid TOML: {error}. Fix it.") from None


def _toml_by_lines(text: str, keys: Keys, entry: dict[str, Any] | None) -> str:
    """Append the entry's table, or cut it and its sub-tables. Later comments are the next one's."""
    import tomlkit

    table, name = keys
    if entry is not None:
        return append_section(text, tomlkit.dumps({table: {name: entry}}).rstrip())
    header = rf"""[ \t]*\[[ \t]*{table}[ \t]*\.[ \t]*(["']?){name}\1[ \t]*[.\]][^\r\n]*"""
    blank_or_comment = r"\r?\n[ \t]*(?:#[^\r\n]*)?"
    value = r"\r?\n[ \t]*[^\s#\[][^\r\n]*"
    return cut_sections(text, rf"{_LINE_START}{header}(?:(?:{blank_or_comment})*{value})*")


def _toml_by_library(text: str, keys: Keys, entry: dict[str, Any] | None) -> str:
    """For inline tables, dotted keys and changes inside our table, where tomlkit does better."""
    import tomlkit

    table, name = keys
    document: Any = tomlkit.parse(text.removeprefix(BOM))
    entries = document.get(table)
    if not isinstance(entries, dict):
        raise Unusable(f"has a `{table}` that is not a table. Fix it.")
    if entry is None:
        del entries[name]
    else:
        if not isinstance(entries.get(name), dict):
            entries[name] = tomlkit.inline_table()
        for key in entries[name].keys() - entry.keys():
            del entries[name][key]
        for key, value in entry.items():
            if entries[name].get(key) != value:
                entries[name][key] = value
    result = _bom_of(text) + tomlkit.dumps(document)
    if text.count("\n") == text.count("\r\n"):  # tomlkit ends the lines that it adds with LF
        result = re.sub(r"\r?\n", newline(text), result)
    return result


def _load_yaml(text: str) -> dict[str, Any]:
    import yaml

    try:
        settings = yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Unusable(f"is not valid YAML (line {line}). Fix it.") from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise Unusable("is not valid YAML in UTF-8. Fix it.") from None
    if not isinstance(settings, dict | None):
        raise Unusable("does not hold a mapping of settings. Fix it.")
    return settings or {}


def _yaml_by_span(text: str, keys: Keys, value: str | None) -> str:
    import yaml

    section, key = keys
    heading, body = _yaml_pair(yaml.compose(text, yaml.SafeLoader), section)
    label, current = _yaml_pair(body, key)
    if value is None:
        return _without_yaml_pair(text, heading, body, label, current) if label else text
    word = value if value.isalnum() else json.dumps(value)
    if body is None:
        return append_section(text, f"{section}:\n  {key}: {word}")
    if current:
        start, end = current.start_mark.index, current.end_mark.index
        space = " " if start == end else ""  # `provider:` with nothing after it
        return text[:start] + space + word + text[end:]
    before, after = text[: body.start_mark.index], text[body.start_mark.index :]
    if body.id != "mapping":  # an empty section
        return f"{before.rstrip(' ')}{newline(text)}  {key}: {word}{text[body.end_mark.index :]}"
    if body.flow_style:
        return f"{before}{{{key}: {word}{', ' if body.value else ''}{after[1:]}"
    return f"{before}{key}: {word}{newline(text)}{' ' * body.start_mark.column}{after}"


def _without_yaml_pair(text: str, heading: Any, body: Any, label: Any, current: Any) -> str:
    """Takes the key's line out, and the section's if nothing else is in it."""
    start, end = label.start_mark.index, current.end_mark.index
    if body.flow_style:
        return text[:start] + text[end:].removeprefix(", ")
    if len(body.value) == 1:
        return cut_section(text, heading.start_mark.index, end)
    return text[: text.rfind("\n", 0, start)].removesuffix("\r") + text[end:]


def _yaml_pair(node: Any, key: str) -> tuple[Any, Any]:
    """The nodes of a key and of its value, or two None."""
    pairs = node.value if node and node.id == "mapping" else []
    return next((pair for pair in reversed(pairs) if pair[0].value == key), (None, None))
