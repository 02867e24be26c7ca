"""Edits JSON, with or without comments, by text span: every other byte stays as it was."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pm_memory.clients.config_text import BOM, Unusable, is_blank, line_at, newline

Keys = tuple[str | int, ...]

_GAP = re.compile(r"(?:[ \t\r\n]+|//[^\r\n]*|/\*.*?\*/)*", re.S)
_SPACE = " \t\r\n"
_CLOSERS = {"{": "}", "[": "]"}
_SCALARS = json.JSONDecoder()


@dataclass
class _Node:
    start: int
    end: int = 0
    value: Any = None
    members: list["_Member"] = field(default_factory=list)


class _Member(NamedTuple):
    key: str | int
    start: int
    node: _Node
    comma: int | None


class _Parser:
    def __init__(self, text: str, *, comments: bool) -> None:
        self.text, self.comments = text, comments

    def document(self) -> _Node:
        try:
            root = self._value(self._skip(int(self.text.startswith(BOM))))
        except RecursionError:
            raise self._fault(0, "it is nested too deeply") from None
        if (end := self._skip(root.end)) < len(self.text):
            raise self._fault(end, "text follows the end of the document")
        if not isinstance(root.value, dict):
            raise self._fault(root.start, "the top level must be an object")
        return root

    def _fault(self, at: int, problem: str) -> Unusable:
        return Unusable(f"is not valid JSON (line {line_at(self.text, at)}: {problem}). Mend it.")

    def _skip(self, at: int) -> int:
        gap = _GAP.match(self.text, at)
        assert gap
        if not self.comments and "/" in gap[0]:
            raise self._fault(at + gap[0].index("/"), "its client does not accept comments")
        return gap.end()

    def _value(self, at: int) -> _Node:
        if self.text[at : at + 1] in _CLOSERS:
            return self._container(at)
        try:
            value, end = _SCALARS.raw_decode(self.text, at)
        except ValueError:
            raise self._fault(at, "expected a value") from None
        return _Node(at, end, value)

    def _container(self, start: int) -> _Node:
        node, closer = _Node(start), _CLOSERS[self.text[start]]
        at = self._skip(start + 1)
        while not self.text.startswith(closer, at):
            if node.members and node.members[-1].comma is None:
                raise self._fault(at, f"expected `,` or `{closer}`")
            key, value_at = self._key(at) if closer == "}" else (len(node.members), at)
            child = self._value(value_at)
            after = self._skip(child.end)
            comma = after if self.text.startswith(",", after) else None
            node.members.append(_Member(key, at, child, comma))
            at = after if comma is None else self._skip(after + 1)
        if node.members and (comma := node.members[-1].comma) and not self.comments:
            raise self._fault(comma, "its client does not accept a trailing comma")
        values = {member.key: member.node.value for member in node.members}
        node.end, node.value = at + 1, values if closer == "}" else list(values.values())
        return node

    def _key(self, at: int) -> tuple[str, int]:
        if not self.text.startswith('"', at):
            raise self._fault(at, "expected a name in double quotes")
        key = self._value(at)
        if not self.text.startswith(":", colon := self._skip(key.end)):
            raise self._fault(colon, "expected `:`")
        return key.value, self._skip(colon + 1)


def loads(text: str, *, comments: bool = True) -> dict[str, Any]:
    """A settings file's object. A file with nothing in it is an empty one."""
    value: dict[str, Any] = _Parser(_with_root(text), comments=comments).document().value
    return value


def lookup(data: Any, keys: Keys) -> Any:
    """The value under a chain of object keys, or None."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def put(text: str, keys: Keys, value: Any) -> str:
    """Set a value, adding the objects that lead to it."""
    text = _with_root(text)
    trail = _trail(text, keys)
    found, node = len(trail) - 1, trail[-1]
    if found == len(keys) and node.value == value:
        return text
    if found < len(keys) and node.value is not None and not isinstance(node.value, dict):
        raise _wrong_type(keys[:found], "an object")
    if found == len(keys) or node.value is None:
        return _replace(text, node, _nested(keys[found:], value))
    label = f"{json.dumps(keys[found])}: "
    return _insert(text, trail, label, _nested(keys[found + 1 :], value))


def append(text: str, keys: Keys, item: Any) -> str:
    """Add an item to a list, adding the list if need be."""
    text = _with_root(text)
    trail = _trail(text, keys)
    if len(trail) <= len(keys) or trail[-1].value is None:
        return put(text, keys, [item])
    if not isinstance(trail[-1].value, list):
        raise _wrong_type(keys, "a list")
    return _insert(text, trail, "", item)


def remove(text: str, keys: Keys) -> str:
    """Take a value out, and with it each container that held nothing else."""
    trail = _trail(_with_root(text), keys)
    if len(trail) <= len(keys):
        return text
    parent = trail[-2]
    cut = _cut(text, parent, trail[-1])
    end = parent.end - (len(text) - len(cut))
    if cut[parent.start + 1 : end - 1].strip(_SPACE):
        return cut
    emptied = cut[: parent.start + 1] + cut[end - 1 :]
    return remove(emptied, keys[:-1]) if keys[:-1] else emptied


def _with_root(text: str) -> str:
    if not _GAP.fullmatch(text.removeprefix(BOM)):
        return text
    ending = newline(text)
    return text + ("" if is_blank(text) or text.endswith("\n") else ending) + "{}" + ending


def _wrong_type(keys: Keys, wanted: str) -> Unusable:
    return Unusable(f"has a `{'.'.join(map(str, keys))}` that is not {wanted}. Mend it.")


def _nested(keys: Keys, value: Any) -> Any:
    return {keys[0]: _nested(keys[1:], value)} if keys else value


def _trail(text: str, keys: Keys) -> list[_Node]:
    """The nodes from the root along `keys`, as far as they exist."""
    trail = [_Parser(text, comments=True).document()]
    for key in keys:
        matches = [member.node for member in trail[-1].members if member.key == key]
        if not matches:
            break
        trail.append(matches[-1])  # of two equal keys, clients read the last
    return trail


def _indent_at(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _indent_unit(text: str) -> str:
    first = re.search(r'^([ \t]+)"', text, re.M)
    return first[1] if first else "  "


def _lines(value: Any, unit: str, label: str = "", comma: str = "") -> Iterator[str]:
    if isinstance(value, dict) and value:
        brackets, items = "{}", [(f"{json.dumps(key)}: ", item) for key, item in value.items()]
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        brackets, items = "[]", [("", item) for item in value]
    else:
        yield label + json.dumps(value) + comma
        return
    yield label + brackets[0]
    for count, (name, item) in enumerate(items, 1):
        yield from (unit + line for line in _lines(item, unit, name, "," * (count < len(items))))
    yield brackets[1] + comma


def _spread(text: str, value: Any, indent: str) -> str:
    return (newline(text) + indent).join(_lines(value, _indent_unit(text)))


def _replace(text: str, node: _Node, value: Any) -> str:
    multiline = "\n" in text.strip()
    new = _spread(text, value, _indent_at(text, node.start)) if multiline else json.dumps(value)
    return text[: node.start] + new + text[node.end :]


def _on_one_line(text: str, trail: list[_Node]) -> bool:
    """Whether a container keeps its members on one line. An empty one follows its parent."""
    node = trail[-1] if trail[-1].members or len(trail) == 1 else trail[-2]
    return bool(node.members) and "\n" not in text[node.start : node.members[0].start]


def _insert(text: str, trail: list[_Node], label: str, value: Any) -> str:
    node = trail[-1]
    last = node.members[-1] if node.members else None
    if _on_one_line(text, trail):
        at = last.node.end if last else node.start + 1
        return text[:at] + (", " if last else "") + label + json.dumps(value) + text[at:]
    outer, ending = _indent_at(text, node.start), newline(text)
    indent = _indent_at(text, last.start) if last else outer + _indent_unit(text)
    new = ending + indent + label + _spread(text, value, indent)
    at = len(text[: node.end - 1].rstrip(_SPACE))  # past any comment on the last member
    if last is None:
        return text[:at] + new + ("" if "\n" in text[at : node.end] else ending + outer) + text[at:]
    if last.comma is not None:
        return text[:at] + new + "," + text[at:]
    return text[: last.node.end] + "," + text[last.node.end : at] + new + text[at:]


def _cut(text: str, parent: _Node, node: _Node) -> str:
    index = next(i for i, member in enumerate(parent.members) if member.node is node)
    member = parent.members[index]
    before, after = text[: member.start], text[node.end :]
    if member.comma is not None:
        after = text[node.end : member.comma] + text[member.comma + 1 :]
    elif index and (comma := parent.members[index - 1].comma):
        before = before[:comma] + before[comma + 1 :]
    trimmed = before.rstrip(_SPACE)
    starts_line = "\n" in before[len(trimmed) :]
    # What follows on the line must not slide up behind a `//` comment.
    if (starts_line or index == 0) and not re.match(r"[ \t]*[\r\n]", after):
        return before + after.lstrip(" \t")
    return trimmed + after
