"""The languages that pm can parse, a definition, and which definitions a memory's text is about.

A new language is an entry of LANGUAGES, and its grammar.
"""

import hashlib
import re
from typing import Literal, NamedTuple, NotRequired, TypedDict

from pm_memory.text.prose import STOP
from pm_memory.text.words import STOP_WORDS

# `declaration`: a function without its body. `scope`: only gives a name to what is inside it.
# `local`: a value inside a function. `mention`: the name is imported, or stands in code that could
# not be parsed.
Kind = Literal["function", "type", "value", "key", "local", "declaration", "scope", "mention"]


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


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(path.rpartition(".")[2].lower())


def family_of(path: str) -> str | None:
    language = language_of(path)
    return language.family if language else None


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


def value_key(literal: str) -> str:
    """One spelling for `30`, `30.0` and `30L`, for `1,000` and `1_000`, and for any letter case."""
    text = literal.lower()
    number = re.fullmatch(r"(\d[\d_,]*(?:\.\d+)?)(?:[ulfdmn]{1,3}|_?[iuf](?:\d+|size))?", text)
    return re.sub(r"[_,]|\.0+$", "", number[1]) if number else text


def with_inner_numbers(literals: list[str]) -> list[str]:
    """The literals, and the numbers inside them: a memory says 15 of `postgres:15`."""
    numbers = [number for text in literals for number in re.findall(r"\d[\d_]*(?:\.\d+)*", text)]
    return list(dict.fromkeys([*literals, *numbers]))


_MAX_ANCHORS = 20
_MAX_NAMESAKES = 3  # a plain word that is defined more often than this means none of them
_MAX_VALUES = 5
_PLAIN_VALUE = r"(?i)[\d_.]{1,7}|true|false"  # such as a token's lifetime, which is no secret
_FEW_LITERALS = 8
_DATA_KINDS = ("value", "key", "local")
_CODE_SHAPED = re.compile(r"[^\W_][_:/-][^\W_]|^[_@]|[a-z\d][A-Z]|[A-Z]{2}|[a-z]\d")
_QUOTED = re.compile(r"`[^`\n]{1,200}`|\"[^\"\n]{1,200}\"|(?<!\w)'[^'\n]{1,200}'")
_NUMBER = re.compile(r"(?<![\w.])v?(\d{1,3}(?:,\d{3})+|\d[\d_]*(?:\.\d+)*)")


class _Mention(NamedTuple):
    definition: Definition
    spelling: str
    is_written_as_code: bool
    sentence: str  # those that name it


def anchors_in(path: str, definitions: list[Definition], prose: str) -> list[Anchor]:
    language = language_of(path)
    ignores_case = bool(language and language.ignores_case)
    searched = prose.lower() if ignores_case else prose
    named = [each for each in definitions if each.kind != "mention" and each.name in searched]
    mentions = _mentions([each for each in named if each.kind != "local"], prose, ignores_case)
    if not mentions:  # a local variable is the subject only where nothing else is
        mentions = [m for m in _mentions(named, prose, ignores_case) if m.is_written_as_code]
    # Beside a name that is written as code, a plain word is only a word, unless it has its value.
    if any(mention.is_written_as_code for mention in mentions):
        mentions = [m for m in mentions if m.is_written_as_code or _stated_values(m, prose)]
    # `Cart` only says where `total` is, so a change in the rest of the class is no news.
    scopes = [f"{mention.definition.scope}." for mention in mentions]
    anchors: list[Anchor] = []
    for mention in mentions:
        own = f"{mention.definition.scope}.{mention.definition.name}.".lstrip(".")
        if len(anchors) < _MAX_ANCHORS and not any(scope.startswith(own) for scope in scopes):
            anchors.append(_anchor(mention, prose))
    return anchors


def _mentions(definitions: list[Definition], prose: str, ignores_case: bool) -> list[_Mention]:
    found = []
    for name in dict.fromkeys(each.name for each in definitions):
        pattern = rf"(?:(\w+)(?:\.|::|#|->))?(?<!\w)(?<!\w-)({re.escape(name)})(?!\w|-\w)"
        places = list(re.finditer(pattern, prose, re.IGNORECASE if ignores_case else 0))[:20]
        if not places or not re.search(r"[^\W\d]", name):
            continue
        as_code = [place for place in places if _is_written_as_code(prose, place)]
        place = (as_code or places)[0]
        namesakes = [each for each in definitions if each.name == name]
        if prose.startswith("(", place.end()):  # a call, and not a type or field of the same name
            callables = [each for each in namesakes if each.kind in ("function", "declaration")]
            namesakes = callables or namesakes
        meant = _in_named_scope(namesakes, place[1] or "", prose)
        is_common_word = len(name) < 3 or name.lower() in STOP_WORDS or len(meant) > _MAX_NAMESAKES
        if as_code or not is_common_word:
            around = " ".join(_sentence_around(prose, each) for each in places)
            found += [_Mention(each, place[2], bool(as_code), around) for each in meant]
    return found


def _is_written_as_code(prose: str, place: re.Match[str]) -> bool:
    start, end = place.span(2)
    if place[1] or _CODE_SHAPED.search(place[2]) or re.match(r"\(|\.\w|::| ?=", prose[end:]):
        return True
    if any(quoted.start() < start < quoted.end() for quoted in _QUOTED.finditer(prose)):
        return True
    # A capital letter inside a sentence, as in "the Router".
    return place[2][0].isupper() and bool(re.search(r"[\w,] \Z", prose[:start][-2:]))


def _in_named_scope(namesakes: list[Definition], qualifier: str, prose: str) -> list[Definition]:
    """Of several definitions with one name, those whose class or parent key the text names."""
    words = set(re.findall(r"\w[\w-]*", prose))
    parents = [(each, each.scope.rpartition(".")[2]) for each in namesakes]
    return (
        [each for each, parent in parents if qualifier and parent == qualifier]
        or [each for each, parent in parents if parent in words]
        or [each for each in namesakes if not each.scope]
        or [each for each in namesakes if each.kind not in _DATA_KINDS and not each.is_stand_in]
        or namesakes
    )


def _sentence_around(prose: str, place: re.Match[str]) -> str:
    between = rf"{STOP}|;\s|\n"
    before = re.split(between, prose[: place.start()])[-1]
    after = re.split(between, prose[place.start() :], maxsplit=1)[0]
    return before + after


def _stated_values(mention: _Mention, prose: str) -> list[str]:
    """The definition's literals that the text repeats, as the text spells them."""
    definition = mention.definition
    is_setting = definition.kind in _DATA_KINDS and len(definition.literals) <= _FEW_LITERALS
    if is_setting:
        text, literals = prose, with_inner_numbers(definition.literals)
    else:  # a body holds many literals, and the text may share one by chance
        text = mention.sentence
        literals = [each for each in definition.literals if each not in ("0", "1")]
    keys = set(map(value_key, literals))
    stated = [number for number in _NUMBER.findall(text) if value_key(number) in keys]
    if not is_setting:
        text = " ".join(_QUOTED.findall(text))
    for literal in literals:
        is_word = len(literal) > 1 and not literal[0].isdigit() and re.search(r"\w", literal)
        if is_word and literal.lower() not in STOP_WORDS and literal != definition.name:
            stated += re.findall(rf"(?<!\w){re.escape(literal)}(?!\w)", text, re.IGNORECASE)[:1]
    return list(dict.fromkeys(stated))[:_MAX_VALUES]


def _anchor(mention: _Mention, prose: str) -> Anchor:
    definition = mention.definition
    scope, hash = short_hash(definition.scope), "" if _holds_secret(definition) else definition.hash
    anchor = Anchor(name=mention.spelling, scope=scope, kind=definition.kind, hash=hash)
    values = _stated_values(mention, prose)
    return {**anchor, "values": values} if values else anchor


def _holds_secret(definition: Definition) -> bool:
    if definition.kind not in _DATA_KINDS or len(definition.literals) > _FEW_LITERALS:
        return False
    from pm_memory.redact.scrub import redact  # slow to load, and hooks need none

    texts = [each for each in definition.literals if not re.fullmatch(_PLAIN_VALUE, each)]
    lines = [f'{definition.name} = "{text}"' for text in texts]
    return bool(redact("\n".join(lines), block=False).kinds)
