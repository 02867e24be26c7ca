"""Edits JSON, JSONC and the usual parts of JSON5 by text span: every other byte stays as it was.

The edits accept any of the three. Call `loads` first to check for the client's syntax.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from pm_memory.clients.config_text import BOM, Syntax, Unusable, is_blank, line_at, newline

GAP = re.compile(r"(?:[ \t\r\n]+|//[^\r\n]*|/\*.*?\*/)*", re.S)  # space and comments

_BARE_NAME = re.compile(r"[A-Za-z_$][\w$]*")
_SINGLE_QUOTED = re.compile(r"'((?:[^'\\\n]|\\.)*)'")
_CLOSERS = {"{": "}", "[": "]"}
_SCALARS = json.JSONDecoder()
_SPACE = " \t\r\n"

Keys = tuple[str | int, ...]


class Node(NamedTuple):
    start: int
    end: int
    value: Any
    members: Sequence["Member"] = ()


class Member(NamedTuple):
    key: str | int  # a name in an object, or a position in a list
    start: int
    node: Node
    comma: int | None  # where the comma after it is


class _Parser:
    def __init__(self, text: str, syntax: Syntax) -> None:
        self.text, self.syntax = text, syntax

    def document(self) -> Node:
        start = len(BOM) if self.text.startswith(BOM) else 0
        try:
            root = self._value(self._skip(start))
        except RecursionError:
            raise self._fault(0, "it is nested too deeply") from None
        end = self._skip(root.end)
        if end < len(self.text):
            raise self._fault(end, "text follows the end of the document")
        if not isinstance(root.value, dict):
            raise self._fault(root.start, "the top level must be an object")
        return root

    def _fault(self, at: int, problem: str) -> Unusable:
        return Unusable(f"is not valid JSON (line {line_at(self.text, at)}: {problem}). Fix it.")

    def _skip(self, at: int) -> int:
        gap = GAP.match(self.text, at)
        assert gap
        if self.syntax == "json" and "/" in gap[0]:
            raise self._fault(at + gap[0].index("/"), "its client does not accept comments")
        return gap.end()

    def _value(self, at: int) -> Node:
        if self.text[at : at + 1] in _CLOSERS:
            return self._container(at)
        quoted = _SINGLE_QUOTED.match(self.text, at)
        if quoted and self.syntax == "json5":
            return Node(at, quoted.end(), re.sub(r"\\(['\"\\])", r"\1", quoted[1]))
        try:
            value, end = _SCALARS.raw_decode(self.text, at)
        except ValueError:
            raise self._fault(at, "expected a value") from None
        return Node(at, end, value)

    def _container(self, start: int) -> Node:
        closer = _CLOSERS[self.text[start]]
        members: list[Member] = []
        at = self._skip(start + 1)
        while not self.text.startswith(closer, at):
            if members and members[-1].comma is None:
                raise self._fault(at, f"expected `,` or `{closer}`")
            member, at = self._member(at, len(members), is_named=closer == "}")
            members.append(member)
        if members and members[-1].comma and self.syntax == "json":
            raise self._fault(members[-1].comma, "its client does not accept a trailing comma")
        if closer == "}":
            return Node(start, at + 1, {each.key: each.node.value for each in members}, members)
        return Node(start, at + 1, [each.node.value for each in members], members)

    def _member(self, start: int, position: int, *, is_named: bool) -> tuple[Member, int]:
        """An object's member or a list's item, and where the next begins."""
        key, value_start = self._key(start) if is_named else (position, start)
        node = self._value(value_start)
        after = self._skip(node.end)
        if self.text.startswith(",", after):
            return Member(key, start, node, after), self._skip(after + 1)
        return Member(key, start, node, None), after

    def _key(self, at: int) -> tuple[str, int]:
        bare = _BARE_NAME.match(self.text, at)
        quotes = ('"', "'") if self.syntax == "json5" else ('"',)
        if bare and self.syntax == "json5":
            key = Node(at, bare.end(), bare[0])
        elif self.text.startswith(quotes, at):
            key = self._value(at)
        else:
            raise self._fault(at, "expected a name in double quotes")
        colon = self._skip(key.end)
        if not self.text.startswith(":", colon):
            raise self._fault(colon, "expected `:`")
        return key.value, self._skip(colon + 1)


def loads(text: str, syntax: Syntax = "jsonc") -> dict[str, Any]:
    """A settings file's object. A file with nothing in it is an empty one."""
    value: dict[str, Any] = _Parser(_with_root(text), syntax).document().value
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
    path = [_Parser(text, "json5").document()]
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
    return first[1] if first else "  "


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
