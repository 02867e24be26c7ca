"""The languages that pm can parse, a definition, and the hashes by which it is compared.

A new language is an entry of LANGUAGES, and its grammar.
"""

import hashlib
import re
from typing import Literal, NamedTuple, NotRequired, TypedDict

# `declaration`: a function without its body. `scope`: only gives a name to what is inside it.
# `local`: a value inside a function. `mention`: the name is imported, or stands in code that could
# not be parsed.
Kind = Literal["function", "type", "value", "key", "local", "declaration", "scope", "mention"]
MAX_SOURCE_BYTES = 1_000_000


class Language(NamedTuple):
    family: str  # a definition may move between files of one family
    suffixes: str
    grammar: str  # a module, and its function that returns the tree-sitter language
    nodes: dict[Kind, str]  # the types of the syntax nodes that define each kind
    ignores_case: bool = False


_CLASSES = "class_declaration interface_declaration enum_declaration"
_JAVASCRIPT: dict[Kind, str] = {
    "function": "function_declaration generator_function_declaration method_definition",
    "type": f"{_CLASSES} abstract_class_declaration type_alias_declaration",
    "value": "variable_declarator field_definition public_field_definition property_signature "
    "enum_assignment assignment_expression",
    "key": "pair",
    "declaration": "function_signature method_signature abstract_method_signature",
    "scope": "internal_module",
    "mention": "import_statement export_clause object_pattern",
}
_C: dict[Kind, str] = {
    "function": "function_definition preproc_function_def",
    "type": "struct_specifier union_specifier enum_specifier class_specifier type_definition "
    "alias_declaration",
    "value": "declaration field_declaration enumerator preproc_def",
    "mention": "using_declaration",
}

LANGUAGES = (
    Language(
        "python",
        "py pyi",
        "tree_sitter_python.language",
        {
            "function": "function_definition",
            "type": "class_definition type_alias_statement",
            "value": "assignment",
            "key": "pair",
            "mention": "import_statement import_from_statement",
        },
    ),
    Language("javascript", "js jsx mjs cjs", "tree_sitter_javascript.language", _JAVASCRIPT),
    Language("javascript", "ts mts cts", "tree_sitter_typescript.language_typescript", _JAVASCRIPT),
    Language("javascript", "tsx", "tree_sitter_typescript.language_tsx", _JAVASCRIPT),
    Language(
        "go",
        "go",
        "tree_sitter_go.language",
        {
            "function": "function_declaration method_declaration",
            "type": "type_spec type_alias",
            "value": "const_spec var_spec field_declaration",
            "declaration": "method_elem",
        },
    ),
    Language(
        "rust",
        "rs",
        "tree_sitter_rust.language",
        {
            "function": "function_item macro_definition",
            "type": "struct_item enum_item union_item trait_item type_item",
            "value": "const_item static_item enum_variant field_declaration",
            "declaration": "function_signature_item",
            "scope": "impl_item mod_item",
            "mention": "use_declaration",
        },
    ),
    Language(
        "jvm",
        "java",
        "tree_sitter_java.language",
        {
            "function": "method_declaration constructor_declaration",
            "type": f"{_CLASSES} record_declaration annotation_type_declaration",
            "value": "variable_declarator enum_constant",
            "mention": "import_declaration",
        },
    ),
    Language(
        "jvm",
        "kt kts",
        "tree_sitter_kotlin.language",
        {
            "function": "function_declaration",
            "type": "class_declaration object_declaration type_alias",
            "value": "property_declaration enum_entry class_parameter",
            "mention": "import",
        },
    ),
    Language("c", "c", "tree_sitter_c.language", _C),
    Language("c", "h cc cpp cxx hh hpp hxx", "tree_sitter_cpp.language", _C),
    Language(
        "c#",
        "cs",
        "tree_sitter_c_sharp.language",
        {
            "function": "method_declaration constructor_declaration local_function_statement",
            "type": f"{_CLASSES} struct_declaration record_declaration delegate_declaration",
            "value": "variable_declarator property_declaration enum_member_declaration",
            "mention": "using_directive",
        },
    ),
    Language(
        "ruby",
        "rb rake",
        "tree_sitter_ruby.language",
        {"function": "method singleton_method", "type": "class module", "value": "assignment"},
    ),
    Language(
        "php",
        "php",
        "tree_sitter_php.language_php",
        {
            "function": "function_definition method_declaration",
            "type": f"{_CLASSES} trait_declaration",
            "value": "const_element property_element enum_case function_call_expression",
            "key": "array_element_initializer",
            "mention": "namespace_use_declaration",
        },
    ),
    Language(
        "sql",
        "sql",
        "tree_sitter_sql.language",
        {
            "function": "create_function create_procedure create_trigger",
            "type": "create_table create_view create_materialized_view create_type create_index "
            "create_sequence",
            "value": "column_definition",
        },
        ignores_case=True,
    ),
    Language("data", "json jsonc", "tree_sitter_json.language", {"key": "pair"}),
    Language(
        "data", "yaml yml", "tree_sitter_yaml.language", {"key": "block_mapping_pair flow_pair"}
    ),
    Language(
        "data", "toml", "tree_sitter_toml.language", {"key": "pair table table_array_element"}
    ),
)
_BY_SUFFIX = {suffix: entry for entry in LANGUAGES for suffix in entry.suffixes.split()}

_NOT_THE_PRODUCT = (
    r"(?:^|/)(?:_*(?:tests?|specs?|mocks?|stubs?|fakes?|fixtures?)_*|testing|testdata|e2e"
    r"|examples?|vendor|node_modules|[\w.]+(?:Tests?|\.tests?))/"
    r"|(?:^|[/_.-])(?:tests?|spec|mocks?|stubs?|fakes?|conftest)[_.-][^/]*$"
    r"|(?:Tests?|Spec|Mock|Stub|Fake)\.\w+$|(?:^|/)(?:Mock|Stub|Fake)[A-Z][^/]*$|\.d\.ts$|\.pyi$"
)


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(path.rpartition(".")[2].lower())


def suffixes_of(family: str) -> list[str]:
    return [suffix for suffix, entry in _BY_SUFFIX.items() if entry.family == family]


def is_test(path: str) -> bool:
    """Whether a file holds tests, their stand-ins, samples or other people's code."""
    return re.search(_NOT_THE_PRODUCT, path) is not None


class Definition(NamedTuple):
    """A function, type, constant or key, as a parser found it."""

    name: str
    scope: str  # the names around it, joined by dots
    kind: Kind
    hash: str  # the same whatever its formatting and comments
    first_line: int
    last_line: int
    literals: list[str]
    used_literals: list[str]  # those of the file's constants that it refers to
    is_stand_in: bool  # it belongs to a mock, or to tests inside the file


class Anchor(TypedDict):
    """What a memory keeps of a definition that it names. This is part of the log's format."""

    name: str  # as the memory spells it
    scope: str  # a hash
    kind: str
    hash: str  # empty if the definition holds a secret, which a hash would help to guess
    file: NotRequired[str]  # where the memory names a folder or a glob
    values: NotRequired[list[str]]  # its literals that the memory states, as the memory spells them


def short_hash(text: str) -> str:
    return hashlib.sha1(text.encode(errors="replace")).hexdigest()[:12]


NO_SCOPE = short_hash("")


def value_key(literal: str) -> str:
    """One spelling for `30`, `30.0` and `30L`, for `1,000` and `1_000`, and for any letter case."""
    text = literal.lower()
    number = re.fullmatch(r"(\d[\d_,]*(?:\.\d+)?)(?:[ulfdmn]{1,3}|_?[iuf](?:\d+|size))?", text)
    if not number:
        return text
    return re.sub(r"[_,]|\.0+$", "", number[1])


def with_inner_numbers(literals: list[str]) -> list[str]:
    """The literals, and the numbers inside them: a memory says 15 of `postgres:15`."""
    numbers = [number for text in literals for number in re.findall(r"\d[\d_]*(?:\.\d+)*", text)]
    return list(dict.fromkeys([*literals, *numbers]))


def is_distinctive(name: str) -> bool:
    """Whether two definitions of this name are unlikely to be strangers, as two `main`s are."""
    has_parts = re.search(r"[^\W_][_-][^\W_]|[a-z][A-Z]", name)
    return bool(has_parts) and len(name) >= 8 and not name.startswith("__")
