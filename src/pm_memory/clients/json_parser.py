"""Parses JSON, JSONC and the usual parts of JSON5, keeping where in the text each value lies."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pm_memory.clients.config_text import BOM, Syntax, Unusable, line_at

GAP = re.compile(r"(?:[ \t\r\n]+|//[^\r\n]*|/\*.*?\*/)*", re.S)  # space and comments

_BARE_NAME = re.compile(r"[A-Za-z_$][\w$]*")
_SINGLE_QUOTED = re.compile(r"'((?:[^'\\\n]|\\.)*)'")
_CLOSERS = {"{": "}", "[": "]"}
_SCALARS = json.JSONDecoder()


@dataclass
class Node:
    start: int
    end: int = 0
    value: Any = None
    members: list["Member"] = field(default_factory=list)


class Member(NamedTuple):
    key: str | int  # a name in an object, or a position in a list
    start: int
    node: Node
    comma: int | None  # where the comma after it is


def parse(text: str, syntax: Syntax) -> Node:
    return _Parser(text, syntax).document()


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
        key: str | int
        if is_named:
            key, value_start = self._key(start)
        else:
            key, value_start = position, start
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
