"""A sentence as clauses of words, each word with what a comparison needs to know of it."""

import re
from functools import cache
from typing import NamedTuple

from pm_memory.evidence.claims import vocabulary as english
from pm_memory.text.words import runs, term

_TOKEN = r"[-+]?\d+(?:[.:]\d+)*(?!\w)|--?\w[\w-]*|\w+(?:[./@]\w+|-\w*\d\w*)*[+#]*|[,<>≤≥]=?"
_CLAUSE_END = rf"(?i);|: |\s[—–-]\s|[()]|,? \b(?:{english.CONJUNCTIONS})\b|, and\b"


class Token(NamedTuple):
    position: int
    text: str
    key: str  # the same for a word's forms and its synonyms
    is_exact: bool  # a name or a number, for which nothing else may stand
    is_negated: bool
    after: str  # the preposition whose phrase it is in
    may_be_verb: bool
    part: int  # how many times "and" stands before it in its clause

    @property
    def is_number(self) -> bool:
        return self.key.lstrip("-+")[:1].isdigit()


class Clause(NamedTuple):
    tokens: list[Token]
    negations: int
    is_passive: bool
    hedges: frozenset[str]
    is_strong: bool  # it says "must" or "always"
    is_weak: bool  # it says "may" or "sometimes"
    is_relative: bool  # it is about the words just before it
    refers_back: bool  # it leaves its subject or object to the clause before


def sentences(text: str) -> list[str]:
    """Each on one line, with a list's items and a table's rows apart."""
    blocks = re.split(r"\n\s*\n|\n(?=\s*(?:[-*+|#]|\d+[.)] ))", text)
    found = []
    for block in blocks:
        line = re.sub(r"^(?:[-*+]|\d+[.)]) ", "", " ".join(block.split()))
        found += re.split(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<=[.!?])\s+|(?<=[。！？])", line)
    return [sentence for sentence in found if re.search(r"\w", sentence)]


def clauses(sentence: str) -> list[Clause]:
    sentence = _with_digits(sentence)
    for pattern, replacement in english.PHRASES:
        sentence = re.sub(pattern, replacement, sentence, flags=re.IGNORECASE)
    found = []
    start = 0
    for end in [*re.finditer(_CLAUSE_END, sentence), None]:
        text = sentence[start : end.start() if end else None]
        is_relative = sentence[:start].endswith(("which", "(", ": "))
        clause = _clause(text, is_first=start == 0, is_relative=is_relative)
        if clause.tokens:
            found.append(clause)
        start = end.end() if end else 0
    return found


def outer_phrases(clause: Clause) -> tuple[list[Token], list[Token]]:
    """Its first and its last words that stand side by side: what a pronoun after it may mean."""
    phrases: list[list[Token]] = []
    for token in clause.tokens:
        if phrases and phrases[-1][-1].position == token.position - 1:
            phrases[-1].append(token)
        else:
            phrases.append([token])
    return phrases[0], phrases[-1]


def key_of(word: str) -> str:
    stem = term(word)
    return _synonyms().get(stem, stem)


def are_opposed(one: str, other: str) -> bool:
    """Whether two keys exclude each other, as `before` and `after` or `safe` and `unsafe` do."""
    if one == other:
        return False
    shorter, longer = sorted((one, other), key=len)
    if longer in (prefix + shorter for prefix in ("un", "in", "im", "non", "dis", "de", "a")):
        return True
    return any(one in group and other in group for group in _contrasts())


def _clause(text: str, *, is_first: bool, is_relative: bool) -> Clause:
    words = _words(text)
    plain = [word.lower() for word in words]
    is_prohibited = not english.PROHIBITIONS.isdisjoint(plain[1:])
    negations = int(is_prohibited)
    tokens: list[Token] = []
    negated_from: int | None = None  # the position in `tokens` at which a negation began
    is_short_negation = False
    after = ""
    for position, (word, lower) in enumerate(zip(words, plain, strict=True)):
        before = plain[position - 1] if position else ""
        has_content = negated_from is not None and len(tokens) > negated_from
        if lower in english.NEGATORS or lower in english.EXCLUDERS or lower == "¬":
            negations += 1
            negated_from = len(tokens)
            is_short_negation = lower in english.EXCLUDERS or before == ","
        elif has_content and _ends_negation(plain[position:], is_short=is_short_negation):
            negated_from = None
        if lower in (",", "and"):
            after = ""
        elif lower not in _GRAMMAR or word in ("US", "IT"):
            is_name = _is_name(word, starts_sentence=is_first and position == 0)
            is_exact = is_name or lower.lstrip("-+")[:1].isdigit()
            token = Token(
                position=position,
                text=lower,
                key=lower if is_exact and not lower.isalpha() else key_of(lower),
                is_exact=is_exact,
                is_negated=is_prohibited or negated_from is not None,
                after=after,
                part=plain[:position].count("and"),
                may_be_verb=bool(re.search(r"\w{3}(?:ed|ing)$", lower)) or before in _BEFORE_A_VERB,
            )
            tokens.append(token)
        if lower in english.PREPOSITIONS or lower in english.DIRECTIONS:
            after = lower
    is_passive = any(
        word in english.AUXILIARIES
        and re.search(r"(?:ed|en|t|un|ld)\b", " ".join(plain[n + 1 : n + 3]))
        for n, word in enumerate(plain)
    )
    refers_back = not english.PRONOUNS.isdisjoint(plain)
    refers_back = refers_back or (not is_first and bool(plain) and plain[0] in english.AUXILIARIES)
    return Clause(
        tokens=tokens,
        negations=negations,
        is_passive=is_passive,
        hedges=english.HEDGES.intersection(plain),
        is_strong=not english.STRONG.isdisjoint(plain),
        is_weak=not english.WEAK.isdisjoint(plain),
        is_relative=is_relative,
        refers_back=refers_back,
    )


def _ends_negation(rest: list[str], *, is_short: bool) -> bool:
    """A comma ends it, unless it is inside a list as in "never a, b or c"."""
    if is_short:
        return rest[0] == "," or rest[0] in english.PREPOSITIONS
    return rest[0] == "," and "or" not in rest


_GRAMMAR = english.FILLER | english.NEGATORS | english.EXCLUDERS | english.PROHIBITIONS | {"¬"}
_BEFORE_A_VERB = english.AUXILIARIES | {
    "we",
    "must",
    "should",
    "can",
    "may",
    "not",
    "never",
    "will",
}


def _words(text: str) -> list[str]:
    """In scripts without spaces each character is a word, and `¬` stands for a negation."""
    words: list[str] = []
    for index, run in enumerate(runs(text)):
        if index % 2:
            words[:0] = ["¬" for _ in english.UNSPACED_NEGATORS.findall(run)]
            words += english.UNSPACED_NEGATORS.sub("", run)
        else:
            words += re.findall(_TOKEN, re.sub(r"(?<=[^\W\d])-(?=[^\W\d]+\b)", " ", run))
    return words


def _is_name(word: str, *, starts_sentence: bool) -> bool:
    if re.search(r"[\d_./@+#<>-]|.[A-Z]", word):
        return True
    return word[0].isupper() and not starts_sentence


def _with_digits(text: str) -> str:
    def digits(found: re.Match[str]) -> str:
        words = re.split("[- ]", found[0].lower())
        return str(sum(english.NUMBERS[word] for word in words))

    return _number_words().sub(digits, text)


@cache
def _number_words() -> re.Pattern[str]:
    tens = "|".join(word for word, value in english.NUMBERS.items() if value >= 20)
    ones = "|".join(word for word, value in english.NUMBERS.items() if 0 < value < 10)
    return re.compile(rf"\b(?:(?:{tens})[- ](?:{ones})|{'|'.join(english.NUMBERS)})\b", re.I)


@cache
def _synonyms() -> dict[str, str]:
    lines = [[term(word) for word in line.split()] for line in english.SYNONYMS.splitlines()]
    return {stem: stems[0] for stems in lines for stem in stems}


@cache
def _contrasts() -> list[frozenset[str]]:
    return [frozenset(map(key_of, line.split())) for line in english.CONTRASTS.splitlines()]
