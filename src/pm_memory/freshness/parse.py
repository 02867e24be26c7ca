"""Finding a file's definitions with tree-sitter, and what each says without its formatting."""

import re
from collections.abc import Iterator
from functools import lru_cache
from importlib import import_module
from typing import NamedTuple

import tree_sitter
from tree_sitter import Node

from pm_memory.base.files import decode, unix_lines
from pm_memory.freshness.definitions import Definition, Kind, Language, language_of, short_hash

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
_NAME_FIELDS = ("name", "declarator", "left", "key", "property", "column")
_NAME_NODES = frozenset(
    "identifier type_identifier field_identifier property_identifier private_property_identifier "
    "shorthand_property_identifier_pattern constant name variable_name setter scope_resolution "
    "qualified_identifier member_expression object_reference bare_key dotted_key quoted_key "
    "string encapsed_string literal flow_node".split()
)
# These hold part of the definition inside them: its decorators, its modifiers or its type.
_WRAPPERS = frozenset(
    "decorated_definition template_declaration field_declaration variable_declaration "
    "constant_declaration property_declaration".split()
)
_ATTRIBUTES = ("attribute_item", "decorator")  # they stand before it, as its siblings
_CLOSURES = frozenset(
    "arrow_function function_expression lambda lambda_expression lambda_literal func_literal "
    "closure_expression anonymous_function do_block anonymous_initializer secondary_constructor "
    "static_initializer getter accessor_list".split()
)
_STAND_IN = re.compile(r"(?:^|\.)(?:_?(?:Mock|Stub|Fake|Dummy)|tests?(?:\.|$))|(?:Mock|Stub|Fake)$")
_WORD = re.compile(r"[^\W\d]\w*")


class Shape(NamedTuple):
    text: str
    literals: list[str]  # its numbers, booleans and short strings
    words: list[str]  # its other tokens


class Shaper:
    """Reads a file's tree once, and then gives the shape of any node in it."""

    def __init__(self, source: bytes, root: Node, language: Language) -> None:
        self._source = source
        self._is_data = language.family == "data"
        self._ignores_case = language.ignores_case
        self._punctuation = _DATA_PUNCTUATION if self._is_data else _PUNCTUATION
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
        is_lone = type == "expression_statement" and node.child_count == 1
        is_docstring = is_lone and node.children[0].type == "string"
        if type in self._punctuation or "comment" in type or is_docstring:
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
        return parts[0] if len(parts) == 1 else f"({' '.join(parts)})"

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


class _Found(NamedTuple):
    name: str
    scope: tuple[str, ...]
    kind: Kind
    nodes: list[Node]


@lru_cache(maxsize=8)
def definitions(path: str, source: bytes) -> list[Definition] | None:
    """Everything that the file defines, or None if it cannot be parsed."""
    language = language_of(path)
    if not language:
        return None
    if b"\0" in source:  # UTF-16. The parser reads other bytes as they are, at a third of the cost
        source = unix_lines(decode(source)).encode()
    module, _, function = language.grammar.partition(".")
    grammar = tree_sitter.Language(getattr(import_module(module), function)())
    root = tree_sitter.Parser(grammar).parse(source).root_node
    try:
        shaper = Shaper(source, root, language)
        found = _find(root, language)
    except RecursionError:
        return None
    if root.has_error:  # a grammar may give up, and leave the rest of the file out of its tree
        last = root
        while last.child_count:
            last = last.children[-1]
        end = last.start_byte if last.is_error else last.end_byte
        rest = _WORD.findall(source[end:].decode("utf-8", "replace"))
        found += [_Found(word, (), "mention", [root]) for word in set(rest)]
    return _described(found, shaper)


def _find(root: Node, language: Language) -> list[_Found]:
    kinds = {type: kind for kind, types in language.nodes.items() for type in types.split()}
    found: list[_Found] = []

    def visit(node: Node, scope: tuple[str, ...], in_function: bool) -> None:
        kind = kinds.get(node.type)
        if kind == "mention" or node.is_error:
            found.extend(_Found(name, (), "mention", [node]) for name in _names_in(node))
        elif kind:
            kind = _exact_kind(node, kind)
            path = [] if in_function and kind == "key" else _path(node, language)
            if in_function and kind == "value":
                kind = "local"
            if path:
                *outer, name = (*scope, *path)
                is_constructor = kind in ("function", "declaration") and outer[-1:] == [name]
                if kind != "scope" and not is_constructor:
                    found.append(_Found(name, tuple(outer), kind, _extent(node)))
                if kind != "local":
                    scope = (*scope, *path)
        in_function = in_function or kind == "function" or node.type in _CLOSURES
        for child in node.named_children:
            if child.child_count:
                visit(child, scope, in_function)
            elif node.type == "enum_body" and child.type == "property_identifier":
                found.append(_Found(_text(child), scope, "value", [child]))

    visit(root, (), in_function=False)
    return found


def _path(node: Node, language: Language) -> list[str]:
    """The name that a node defines, after any names that qualify it."""
    name = _name_node(node)
    if not name:
        return []
    text = _text(name).lower() if language.ignores_case else _text(name)
    if name.type in ("string", "flow_node", "quoted_key", "encapsed_string"):
        path = [text.strip("'\"")]
    else:
        parts = re.split(r"\.|::", re.sub(r"<.*>", "", text))
        path = [part.strip(" '\"`[]#$") for part in parts]
        path = [part for part in path if part not in ("prototype", "module", "this")] or path
    receiver = node.child_by_field_name("receiver")
    if receiver and node.type == "method_declaration":  # Go's `func (c *Cart) Total()`
        path = [*_WORD.findall(_text(receiver).partition("[")[0])[-1:], *path]
    return path if all(path) else []


def _name_node(node: Node) -> Node | None:
    if node.type.endswith("_specifier") and not node.child_by_field_name("body"):
        return None  # C's `struct order *next` uses the type, and does not define it
    if node.type == "impl_item":
        return node.child_by_field_name("type")
    if node.type == "function_call_expression":
        return _defined_by_php_call(node)
    if node.type == "array_element_initializer" and node.named_child_count < 2:
        return None
    fields = (node.child_by_field_name(field) for field in _NAME_FIELDS)
    inner = next(filter(None, fields), None)
    if not inner:
        holders = _NAME_NODES | {"variable_declaration", "function_declarator"}
        inner = next((child for child in node.named_children if child.type in holders), None)
    if not inner or inner.type in _NAME_NODES:
        return inner
    if inner.type.endswith("declarator") or inner.type in ("variable_declaration", "type"):
        return _name_node(inner)
    return None


def _defined_by_php_call(node: Node) -> Node | None:
    """The name in `define('NAME', 1)`."""
    arguments = node.child_by_field_name("arguments")
    if _text(node.children[0]) != "define" or not arguments or not arguments.named_child_count:
        return None
    name = arguments.named_children[0].children[0]
    return name if name.type.endswith("string") else None


def _exact_kind(node: Node, kind: Kind) -> Kind:
    """A variable may hold a function, and a C declaration may declare one."""
    if kind != "value":
        return kind
    value = node.child_by_field_name("value") or node.child_by_field_name("right")
    if value and value.type == "call_expression":  # as in `useCallback(() => …)`
        arguments = value.child_by_field_name("arguments")
        value = arguments.named_children[0] if arguments and arguments.named_child_count else None
    if value and value.type in ("arrow_function", "function_expression"):
        return "function"
    declarator = node.child_by_field_name("declarator")
    while declarator:
        if declarator.type == "function_declarator":
            return "declaration"
        declarator = declarator.child_by_field_name("declarator")
    return kind


def _extent(node: Node) -> list[Node]:
    """The nodes that make up a definition, in order."""
    while node.parent and node.parent.type in _WRAPPERS:
        if sum(child.type == node.type for child in node.parent.named_children) > 1:
            break
        node = node.parent
    nodes = [node]
    before = node.prev_named_sibling
    while before and (before.type in _ATTRIBUTES or "comment" in before.type):
        if before.type in _ATTRIBUTES:
            nodes.insert(0, before)
        before = before.prev_named_sibling
    return nodes


def _names_in(node: Node) -> Iterator[str]:
    if node.child_count == 0 and "comment" not in node.type and _WORD.fullmatch(_text(node)):
        yield _text(node)
    if "string" not in node.type:
        for child in node.children:
            yield from _names_in(child)


def _text(node: Node) -> str:
    return (node.text or b"").decode("utf-8", "replace")


def _described(found: list[_Found], shaper: Shaper) -> list[Definition]:
    """Overloads, and whatever else shares a name and a scope, become one definition."""
    groups: dict[tuple[str, str, bool], list[_Found]] = {}
    for each in found:
        key = (each.name, ".".join(each.scope), each.kind == "mention")
        groups.setdefault(key, []).append(each)
    shapes = {key: _joined(group, shaper) for key, group in groups.items() if not key[2]}
    constants = {key[0]: shapes[key].literals for key in shapes if groups[key][0].kind == "value"}
    described = []
    for key, group in groups.items():
        name, scope, _ = key
        main = next((each for each in group if each.kind != "declaration"), group[0])
        shape = shapes.get(key, Shape("", [], []))
        own = [literal for literal in dict.fromkeys(shape.literals) if literal != name]
        used = [value for word in set(shape.words) - {name} for value in constants.get(word, ())]
        row, column = main.nodes[-1].end_point
        described.append(
            Definition(
                name=name,
                scope=scope,
                kind=main.kind,
                hash=short_hash(shape.text),
                first_line=main.nodes[0].start_point[0] + 1,
                last_line=row + 1 if column else row,
                literals=own,
                used_literals=used,
                is_stand_in=bool(_STAND_IN.search(scope)),
            )
        )
    return described


def _joined(group: list[_Found], shaper: Shaper) -> Shape:
    parts = [[shaper.shape(node) for node in each.nodes] for each in group]
    texts = sorted(" ".join(shape.text for shape in shapes) for shapes in parts)
    literals = [literal for shapes in parts for shape in shapes for literal in shape.literals]
    words = [word for shapes in parts for shape in shapes for word in shape.words]
    return Shape("\n".join(texts), literals, words)
