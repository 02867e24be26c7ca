"""Which of a file's definitions a memory's text is about, and which values it states of them."""

import re
from typing import NamedTuple

from pm_memory.freshness.definitions import model
from pm_memory.freshness.definitions.model import Anchor, Definition, language_of, short_hash
from pm_memory.text.prose import STOP
from pm_memory.text.words import STOP_WORDS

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
    mentions = _all_mentions([each for each in named if each.kind != "local"], prose, ignores_case)
    if not mentions:  # a local variable is the subject only where nothing else is
        mentions = [m for m in _all_mentions(named, prose, ignores_case) if m.is_written_as_code]
    # Beside a name that is written as code, a plain word is only a word, unless it has its value.
    if any(mention.is_written_as_code for mention in mentions):
        mentions = [m for m in mentions if m.is_written_as_code or _stated_values(m, prose)]
    innermost = [mention for mention in mentions if not _only_qualifies(mention, mentions)]
    return [_anchor(mention, prose) for mention in innermost[:_MAX_ANCHORS]]


def _all_mentions(definitions: list[Definition], prose: str, ignores_case: bool) -> list[_Mention]:
    by_name: dict[str, list[Definition]] = {}
    for definition in definitions:
        by_name.setdefault(definition.name, []).append(definition)
    return [
        mention
        for namesakes in by_name.values()
        for mention in _mentions(namesakes, prose, ignores_case=ignores_case)
    ]


def _mentions(namesakes: list[Definition], prose: str, *, ignores_case: bool) -> list[_Mention]:
    name = namesakes[0].name
    pattern = rf"(?:(\w+)(?:\.|::|#|->))?(?<!\w)(?<!\w-)({re.escape(name)})(?!\w|-\w)"
    places = list(re.finditer(pattern, prose, re.IGNORECASE if ignores_case else 0))[:20]
    as_code = [place for place in places if _is_written_as_code(prose, place)]
    if not places or not re.search(r"[^\W\d]", name):
        return []
    place = (as_code or places)[0]
    if prose.startswith("(", place.end()):  # a call, and not a type or field of the same name
        callables = [each for each in namesakes if each.kind in ("function", "declaration")]
        namesakes = callables or namesakes
    meant = _in_named_scope(namesakes, place[1] or "", prose)
    is_common_word = len(name) < 3 or name.lower() in STOP_WORDS or len(meant) > _MAX_NAMESAKES
    if is_common_word and not as_code:
        return []
    around = [_sentence_around(prose, each) for each in places]
    return [_Mention(each, place[2], bool(as_code), " ".join(around)) for each in meant]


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

    def parent(definition: Definition) -> str:
        return definition.scope.rpartition(".")[2]

    words = set(re.findall(r"\w[\w-]*", prose))
    for chosen in (
        [each for each in namesakes if qualifier and parent(each) == qualifier],
        [each for each in namesakes if parent(each) in words],
        [each for each in namesakes if not each.scope],
        [each for each in namesakes if each.kind not in _DATA_KINDS and not each.is_stand_in],
    ):
        if chosen:
            return chosen
    return namesakes


def _only_qualifies(mention: _Mention, mentions: list[_Mention]) -> bool:
    """`Cart` only says where `total` is, so a change in the rest of the class is no news."""
    own = f"{mention.definition.scope}.{mention.definition.name}.".lstrip(".")
    return any(f"{other.definition.scope}.".startswith(own) for other in mentions)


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
        text, literals = prose, model.with_inner_numbers(definition.literals)
    else:  # a body holds many literals, and the text may share one by chance
        text = mention.sentence
        literals = [each for each in definition.literals if each not in ("0", "1")]
    keys = set(map(model.value_key, literals))
    stated = [number for number in _NUMBER.findall(text) if model.value_key(number) in keys]
    if not is_setting:
        text = " ".join(_QUOTED.findall(text))
    for literal in literals:
        is_word = len(literal) > 1 and not literal[0].isdigit() and re.search(r"\w", literal)
        if is_word and literal.lower() not in STOP_WORDS and literal != definition.name:
            stated += re.findall(rf"(?<!\w){re.escape(literal)}(?!\w)", text, re.IGNORECASE)[:1]
    return list(dict.fromkeys(stated))[:_MAX_VALUES]


def _anchor(mention: _Mention, prose: str) -> Anchor:
    definition = mention.definition
    anchor = Anchor(
        name=mention.spelling,
        scope=short_hash(definition.scope),
        kind=definition.kind,
        hash="" if _holds_secret(definition) else definition.hash,
    )
    values = _stated_values(mention, prose)
    if values:
        anchor["values"] = values
    return anchor


def _holds_secret(definition: Definition) -> bool:
    if definition.kind not in _DATA_KINDS or len(definition.literals) > _FEW_LITERALS:
        return False
    from pm_memory.redact.scrub import redact

    texts = [each for each in definition.literals if not re.fullmatch(_PLAIN_VALUE, each)]
    lines = [f'{definition.name} = "{text}"' for text in texts]
    return bool(redact("\n".join(lines), block=False).kinds)
