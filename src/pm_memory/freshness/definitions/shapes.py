"""What a piece of code says, with its formatting and comments left out."""

import re
from typing import NamedTuple

from tree_sitter import Node

# The tree holds what these separate and group, and formatters add and drop them freely.
_PUNCTUATION = frozenset(", ; ( ) line_continuation pass_statement empty_statement".split())
_DATA_PUNCTUATION = _PUNCTUATION | frozenset("- : = [ ] { }".split())
_STRINGS = frozenset(
    "string string_literal interpreted_string_literal raw_string_literal template_string "
    "encapsed_string verbatim_string_literal multiline_string_literal char_literal "
    "double_quote_scalar single_quote_scalar string_scalar simple_symbol".split()
)
_UNORDERED = frozenset("object block_mapping flow_mapping table inline_table".split())
# Around a single item these still mean something, unlike a pair of brackets.
_SEQUENCES = frozenset("tuple tuple_expression array block_sequence flow_sequence".split())
_QUOTED = re.compile(r"""([A-Za-z@$]{0,3}#*)('{3}|"{3}|['"`])(.*)\2#*""", re.S)
_SCALAR = re.compile(r"\.?\d.*|true|false", re.I)
_C_COMMENT = re.compile(r"(?:^|\s)//.*")
_C_TOKEN = re.compile(r'"[^"]*"|[\w.]+|\S')
_MAX_LITERAL = 80


class Shape(NamedTuple):
    text: str
    literals: list[str]  # its numbers, booleans and short strings
    words: list[str]  # its other tokens


class Shaper:
    """Reads a file's tree once, and then gives the shape of any node in it."""

    def __init__(self, source: bytes, root: Node, *, is_data: bool, ignores_case: bool) -> None:
        self._source = source
        self._is_data = is_data
        self._ignores_case = ignores_case
        self._punctuation = _DATA_PUNCTUATION if is_data else _PUNCTUATION
        self._literals: list[str] = []
        self._words: list[str] = []
        self._read: dict[int, tuple[str, slice, slice]] = {}
        self._visit(root)

    def shape(self, node: Node) -> Shape:
        if node.id not in self._read:  # it lies inside a string
            self._visit(node)
        if node.id not in self._read:  # it is a single token
            return Shape(self._visit(node), [], [])
        text, literals, words = self._read[node.id]
        return Shape(text, self._literals[literals], self._words[words])

    def _visit(self, node: Node) -> str:
        type = node.type
        if type in self._punctuation or "comment" in type or _is_docstring(node):
            return ""
        first_literal, first_word = len(self._literals), len(self._words)
        if type == "preproc_arg":  # the grammar leaves a C macro's body as one piece of text
            body = _C_COMMENT.sub(" ", self._text(node.start_byte, node.end_byte))
            text = " ".join(filter(None, map(self._token, _C_TOKEN.findall(body))))
        elif type in _STRINGS and node.is_named:
            text = self._string(self._text(node.start_byte, node.end_byte))
        elif node.child_count == 0:
            return self._token(self._text(node.start_byte, node.end_byte))
        else:
            text = self._branch(node)
        literals = slice(first_literal, len(self._literals))
        self._read[node.id] = text, literals, slice(first_word, len(self._words))
        return text

    def _branch(self, node: Node) -> str:
        parts = []
        end = node.start_byte
        for child in node.children:
            if child.start_byte > end:  # some grammars give no node to some of the text
                parts.append(self._token(self._text(end, child.start_byte)))
            parts.append(self._visit(child))
            end = child.end_byte
        parts.append(self._token(self._text(end, node.end_byte)))
        parts = [part for part in parts if part]
        if self._is_data and node.type in _UNORDERED:
            parts.sort()
        if node.type in _SEQUENCES:
            return f"[{' '.join(parts)}]"
        if len(parts) == 1:
            return parts[0]
        return f"({' '.join(parts)})"

    def _token(self, text: str) -> str:
        text = " ".join(text.split())
        if not text or text == "\\":
            return ""
        if text[0] in "'\"":
            return self._string(text)
        if self._ignores_case:
            text = text.lower()
        if _SCALAR.fullmatch(text):
            self._literals.append(text)
            return text.lower()
        self._words.append(text)
        return text

    def _string(self, text: str) -> str:
        prefix = ""
        quoted = _QUOTED.fullmatch(text)
        if quoted:
            prefix, text = quoted[1].lower().replace("u", ""), quoted[3]
        text = text.replace("\\'", "'").replace('\\"', '"').replace("'", '"')
        if len(text) <= _MAX_LITERAL:
            self._literals.append(text)
        return f"{prefix}'{text}'"

    def _text(self, start: int, end: int) -> str:
        return self._source[start:end].decode("utf-8", "replace")


def _is_docstring(node: Node) -> bool:
    """A string that stands alone as a statement."""
    if node.type != "expression_statement" or node.child_count != 1:
        return False
    return node.children[0].type == "string"
