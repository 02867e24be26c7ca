"""Edits one word such as `memory.provider` in a YAML file, and leaves every other byte alone."""

import json
from typing import Any

import yaml

from pm_memory.clients.config_text import Unusable, append_section, cut_section, newline

Keys = tuple[str, ...]  # a section, and a key in it
_Pair = tuple[yaml.Node, yaml.Node]


def loads(text: str) -> dict[str, Any]:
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


def put(text: str, keys: Keys, value: str) -> str:
    word = value if value.isalnum() else json.dumps(value)
    return _checked(text, _with_word(text, keys, word), keys, value)


def remove(text: str, keys: Keys) -> str:
    """Takes the key's line out, and the section's if nothing else is in it."""
    section = _pair(yaml.compose(text, yaml.SafeLoader), keys[0])
    pair = _pair(section[1], keys[1]) if section else None
    if section is None or pair is None:
        return text
    start, end = pair[0].start_mark.index, pair[1].end_mark.index
    if _is_inline(section[1]):
        cut = text[:start] + text[end:].removeprefix(", ")
    elif len(section[1].value) == 1:
        cut = cut_section(text, section[0].start_mark.index, end)
    else:
        before = text[: text.rfind("\n", 0, start)].removesuffix("\r")
        cut = before + text[end:]
    return _checked(text, cut, keys, None)


def _with_word(text: str, keys: Keys, word: str) -> str:
    name, key = keys
    section = _pair(yaml.compose(text, yaml.SafeLoader), name)
    if section is None:
        return append_section(text, f"{name}:\n  {key}: {word}")
    body = section[1]
    start = body.start_mark.index
    pair = _pair(body, key)
    if pair:
        start, end = pair[1].start_mark.index, pair[1].end_mark.index
        space = " " if start == end else ""  # `provider:` with nothing after it
        return text[:start] + space + word + text[end:]
    if not isinstance(body, yaml.MappingNode):  # an empty section
        before = text[:start].rstrip(" ")
        return f"{before}{newline(text)}  {key}: {word}{text[body.end_mark.index :]}"
    if _is_inline(body):
        comma = ", " if body.value else ""
        return f"{text[: start + 1]}{key}: {word}{comma}{text[start + 1 :]}"
    indent = " " * body.start_mark.column
    return f"{text[:start]}{key}: {word}{newline(text)}{indent}{text[start:]}"


def _pair(node: yaml.Node | None, key: str) -> _Pair | None:
    if not isinstance(node, yaml.MappingNode):
        return None
    matches: list[_Pair] = [pair for pair in node.value if pair[0].value == key]
    if not matches:
        return None
    return matches[-1]


def _is_inline(node: yaml.Node) -> bool:
    return isinstance(node, yaml.MappingNode) and bool(node.flow_style)


def _checked(before: str, after: str, keys: Keys, value: str | None) -> str:
    """`after`, if it differs from `before` in that one value. Anchors and tags can prevent it."""
    try:
        old, new = _split(loads(before), keys), _split(loads(after), keys)
        if new == (value, old[1]):
            return after
    except Unusable:
        pass
    raise Unusable(f"has a layout that pm cannot edit. Set `{'.'.join(keys)}` yourself.")


def _split(settings: dict[str, Any], keys: Keys) -> tuple[Any, dict[str, Any]]:
    """The one value, and all the other settings."""
    name, key = keys
    section = settings.get(name) or {}
    if not isinstance(section, dict):
        return None, settings
    others = {other: value for other, value in section.items() if other != key}
    return section.get(key), {**settings, name: others}
