"""Edits JSON, with or without comments, by text span: every other byte stays as it was.

The edits accept any syntax that the parser knows. Call `loads` first to check for the client's.
"""

import json
import re
from typing import Any

from pm_memory.clients.config_text import BOM, Syntax, Unusable, is_blank, newline
from pm_memory.clients.json_parser import GAP, Node, parse

Keys = tuple[str | int, ...]

_SPACE = " \t\r\n"


def loads(text: str, syntax: Syntax = "jsonc") -> dict[str, Any]:
    """A settings file's object. A file with nothing in it is an empty one."""
    value: dict[str, Any] = parse(_with_root(text), syntax).value
    return value


def dumps(value: dict[str, Any]) -> str:
    return "\n".join(_lines(value, "  ")) + "\n"


def put(text: str, keys: Keys, value: Any) -> str:
    """Set a value, adding the objects that lead to it."""
    text = _with_root(text)
    path = _nodes_along(text, keys)
    depth, node = len(path) - 1, path[-1]
    exists = depth == len(keys)
    if exists and node.value == value:
        return text
    if exists or node.value is None:
        return _replace(text, node, _nested(keys[depth:], value))
    if not isinstance(node.value, dict):
        raise _wrong_type(keys[:depth], "an object")
    label = f"{json.dumps(keys[depth])}: "
    return _insert(text, path, label, _nested(keys[depth + 1 :], value))


def append(text: str, keys: Keys, item: Any) -> str:
    """Add an item to a list, adding the list if need be."""
    text = _with_root(text)
    path = _nodes_along(text, keys)
    if len(path) <= len(keys) or path[-1].value is None:
        return put(text, keys, [item])
    if not isinstance(path[-1].value, list):
        raise _wrong_type(keys, "a list")
    return _insert(text, path, "", item)


def remove(text: str, keys: Keys) -> str:
    """Take a value out, and with it each container that held nothing else."""
    path = _nodes_along(_with_root(text), keys)
    if len(path) <= len(keys):
        return text
    parent = path[-2]
    cut = _cut(text, parent, path[-1])
    parent_end = parent.end - (len(text) - len(cut))
    if cut[parent.start + 1 : parent_end - 1].strip(_SPACE):
        return cut
    emptied = cut[: parent.start + 1] + cut[parent_end - 1 :]
    if len(keys) > 1:
        return remove(emptied, keys[:-1])
    return emptied


def _with_root(text: str) -> str:
    """The text, with an empty object added if it holds only space and comments."""
    if not GAP.fullmatch(text.removeprefix(BOM)):
        return text
    ending = newline(text)
    if not is_blank(text) and not text.endswith("\n"):
        text += ending
    return text + "{}" + ending


def _wrong_type(keys: Keys, wanted: str) -> Unusable:
    return Unusable(f"has a `{'.'.join(map(str, keys))}` that is not {wanted}. Fix it.")


def _nested(keys: Keys, value: Any) -> Any:
    for key in reversed(keys):
        value = {key: value}
    return value


def _nodes_along(text: str, keys: Keys) -> list[Node]:
    """The nodes from the root along `keys`, as far as they exist."""
    path = [parse(text, "json5")]
    for key in keys:
        matches = [member.node for member in path[-1].members if member.key == key]
        if not matches:
            break
        path.append(matches[-1])  # of two equal keys, clients read the last
    return path


def _indent_at(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _indent_unit(text: str) -> str:
    first = re.search(r'^([ \t]+)"', text, re.M)
    if first:
        return first[1]
    return "  "


def _lines(value: Any, unit: str, label: str = "") -> list[str]:
    """A value as indented lines. A list of plain values stays on one."""
    if isinstance(value, dict) and value:
        opener, closer = "{", "}"
        members = [_lines(item, unit, f"{json.dumps(key)}: ") for key, item in value.items()]
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        opener, closer = "[", "]"
        members = [_lines(item, unit) for item in value]
    else:
        return [label + json.dumps(value)]
    for member in members[:-1]:
        member[-1] += ","
    return [label + opener, *(unit + line for member in members for line in member), closer]


def _indented(text: str, value: Any, indent: str) -> str:
    return (newline(text) + indent).join(_lines(value, _indent_unit(text)))


def _replace(text: str, node: Node, value: Any) -> str:
    if "\n" in text.strip():
        new = _indented(text, value, _indent_at(text, node.start))
    else:
        new = json.dumps(value)
    return text[: node.start] + new + text[node.end :]


def _is_on_one_line(text: str, path: list[Node]) -> bool:
    """Whether a container keeps its members on one line. An empty one follows its parent."""
    node = path[-1]
    if not node.members and len(path) > 1:
        node = path[-2]
    return bool(node.members) and "\n" not in text[node.start : node.members[0].start]


def _insert(text: str, path: list[Node], label: str, value: Any) -> str:
    node = path[-1]
    if _is_on_one_line(text, path):
        return _insert_on_the_line(text, node, label + json.dumps(value))
    outer_indent, ending = _indent_at(text, node.start), newline(text)
    at = len(text[: node.end - 1].rstrip(_SPACE))  # past any comment on the last member
    if not node.members:
        indent = outer_indent + _indent_unit(text)
        new = ending + indent + label + _indented(text, value, indent)
        if "\n" not in text[at : node.end]:
            new += ending + outer_indent  # the closing bracket gets a line of its own
        return text[:at] + new + text[at:]
    last = node.members[-1]
    indent = _indent_at(text, last.start)
    new = ending + indent + label + _indented(text, value, indent)
    if last.comma is not None:
        return text[:at] + new + "," + text[at:]
    return text[: last.node.end] + "," + text[last.node.end : at] + new + text[at:]


def _insert_on_the_line(text: str, node: Node, member: str) -> str:
    if not node.members:
        return text[: node.start + 1] + member + text[node.start + 1 :]
    at = node.members[-1].node.end
    return text[:at] + ", " + member + text[at:]


def _cut(text: str, parent: Node, node: Node) -> str:
    index = next(i for i, member in enumerate(parent.members) if member.node is node)
    member = parent.members[index]
    before, after = text[: member.start], text[node.end :]
    if member.comma is not None:
        after = text[node.end : member.comma] + text[member.comma + 1 :]
    elif index > 0:
        previous_comma = parent.members[index - 1].comma
        assert previous_comma is not None
        before = before[:previous_comma] + before[previous_comma + 1 :]
    trimmed = before.rstrip(_SPACE)
    starts_line = "\n" in before[len(trimmed) :]
    ends_line = re.match(r"[ \t]*[\r\n]", after)
    # What follows on the line must not slide up behind a `//` comment.
    if (starts_line or index == 0) and not ends_line:
        return before + after.lstrip(" \t")
    return trimmed + after
