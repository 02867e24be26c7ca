"""Reading and changing one value in a client's settings, whatever their syntax."""

from pathlib import Path
from typing import Any

from pm_memory.clients import jsonc, toml_settings, yaml_settings
from pm_memory.clients.config_text import Edit, Syntax, Unusable
from pm_memory.clients.payloads import field, items

Keys = tuple[str, ...]


def loads(text: str, syntax: Syntax) -> dict[str, Any]:
    if syntax == "toml":
        return toml_settings.loads(text)
    if syntax == "yaml":
        return yaml_settings.loads(text)
    return jsonc.loads(text, syntax)


def put(text: str, syntax: Syntax, keys: Keys, value: Any) -> str:
    if syntax == "toml":
        return toml_settings.put(text, keys, value)
    if syntax == "yaml":
        return yaml_settings.put(text, keys, value)
    current = field(jsonc.loads(text, syntax), *keys)
    both_are_objects = isinstance(current, dict) and isinstance(value, dict)
    if not both_are_objects or current.keys() - value.keys():
        return jsonc.put(text, keys, value)
    for key, item in value.items():  # one at a time, to keep the comments between them
        text = jsonc.put(text, (*keys, key), item)
    return text


def remove(text: str, syntax: Syntax, keys: Keys) -> str:
    if syntax == "toml":
        return toml_settings.remove(text, keys)
    if syntax == "yaml":
        return yaml_settings.remove(text, keys)
    return jsonc.remove(text, keys)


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

    def take_back(text: str) -> str:
        if field(loads(text, syntax), *keys) != value:
            return text
        if choices.get(name) is None:
            return remove(text, syntax, keys)
        return put(text, syntax, keys, choices[name])

    return Edit(path, None, "", add, take_back)


def list_item_edit(
    path: Path, within: Path | None, syntax: Syntax, keys: Keys, item: str, choices: dict[str, Any]
) -> Edit:
    """Adds an item to a JSON list. Uninstall takes it out only if `choices` says pm put it in."""
    name = ".".join(keys)

    def add(text: str) -> str:
        if item in items(loads(text, syntax), *keys):
            return text
        choices[name] = item
        return jsonc.append(text, keys, item)

    def take_back(text: str) -> str:
        listed = items(loads(text, syntax), *keys)
        if name not in choices or item not in listed:
            return text
        return jsonc.remove(text, (*keys, listed.index(item)))

    return Edit(path, within, "", add, take_back)
