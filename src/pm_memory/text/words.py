"""Turning text into index terms, the same way for what is stored and what is asked."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from py_rust_stemmers import SnowballStemmer

MAX_QUERY = 2000
_MAX_WORD = 64
# Scripts written without spaces: Thai, kana, Han and Hangul.
_UNSPACED = r"([\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af]+)"
_KATAKANA = r"[\u30a1-\u30ff]{3,}"
# The vowel signs of Indic scripts, Lao, Tibetan, Burmese and Khmer are parts of words, but `\w`
# leaves them out. The gap in the first range is the Devanagari full stop.
_LETTER = r"(?:[^\W_]|[\u0900-\u0963\u0966-\u0dff\u0e80-\u109f\u1780-\u17d3])"
# Accents, Hebrew and Arabic vowel points, and joiners. The breve of й makes another letter.
_OPTIONAL_MARKS = (
    r"[\u0300-\u0305\u0307-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u064b-\u065f\u200c\u200d]"
    r"|(?<![иИ])\u0306"
)
# A word or a joined name: pre-commit, config.py, get_user_by_id, don't, C++, N+1.
_CHUNK = r"{0}+(?:(?:[-_.']{{1,2}}|\+){0}+)*(?:\+\+|#)?"
_ASCII_CHUNK = re.compile(_CHUNK.format("[A-Za-z0-9]"))
_BOUNDARY = re.compile(r"[-_.+#]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ELIDED = frozenset("c d j l m n s t qu".split())  # as in l'erreur
_MAX_EXTENSION = 4
# A word's script tells its language well enough for these. Latin letters get the English stemmer.
_SCRIPTS = (
    ("\u0370", "\u03ff", "greek"),
    ("\u0400", "\u04ff", "russian"),
    ("\u0600", "\u06ff", "arabic"),
    ("\u0b80", "\u0bff", "tamil"),
)


class Word(NamedTuple):
    text: str  # as written, in lower case
    term: str  # as indexed
    joined: bool = False  # a whole identifier, listed beside its parts
    part_of: str = ""  # the term of the identifier, or the katakana word, that it is a piece of
    is_extension: bool = False  # the `py` of `config.py`


def words(text: str, *, query: bool = False) -> list[Word]:
    if text.isascii():
        return _spaced(_ASCII_CHUNK.findall(text))
    found: list[Word] = []
    for index, run in enumerate(runs(text)):
        if index % 2:
            found += _pairs(run, with_single_characters=not query)
        else:
            found += _spaced(re.findall(_CHUNK.format(_LETTER), without_accents(run)))
    return found


def runs(text: str) -> list[str]:
    """Stretches of text, by turns in scripts with spaces and in scripts without."""
    return re.split(_UNSPACED, _normalised("NFKC", text).replace("’", "'"))


def names(query: str) -> set[str]:
    """The terms that a query writes as names: identifiers, codes and capitals in a sentence."""
    capitals = re.findall(r"(?<=[a-z,] )[A-Z]\w+|\b[A-Z]{3,}\b|\b\w*\d\w\w+", query)
    joined = (word for word in words(query, query=True) if word.joined)
    return {word.term for word in (*joined, *words(" ".join(capitals)))}


def term(word: str) -> str:
    language = "english"
    if not word.isascii():
        language = next((name for low, high, name in _SCRIPTS if low <= word[-1] <= high), language)
    return _stemmer(language)(word) or word


def without_accents(text: str) -> str:
    return _normalised("NFC", re.sub(_OPTIONAL_MARKS, "", _normalised("NFD", text)))


@cache
def _stemmer(language: str) -> Callable[[str], str]:
    stem: Callable[[str], str] = SnowballStemmer(language).stem_word
    return stem


def _spaced(chunks: list[str]) -> list[Word]:
    return [word for chunk in chunks for word in _split(chunk[: 4 * _MAX_WORD])]


@lru_cache(maxsize=8192)
def _split(chunk: str) -> tuple[Word, ...]:
    """A plain word, or the parts of a joined name and then the whole of it."""
    if chunk.isalpha() and chunk[1:].islower():
        plain = chunk.casefold()[:_MAX_WORD]
        return (Word(plain, term(plain)),)
    article, apostrophe, rest = chunk.partition("'")
    if apostrophe and article.lower() in _ELIDED and len(rest) > 1:
        chunk = rest.lstrip("-_.'") or chunk
    chunk = chunk.removesuffix("'s").replace("'", "")
    parts = [part.casefold()[:_MAX_WORD] for part in _BOUNDARY.split(chunk) if part]
    text = re.sub(r"[-_.]", "", chunk).casefold()[:_MAX_WORD]
    whole = Word(text, term(text), joined=[text] != parts[:1])
    if not whole.joined:
        return (whole,)
    pieces = [Word(part, term(part), part_of=whole.term) for part in parts]
    if pieces and len(parts[-1]) <= _MAX_EXTENSION and chunk.lower().endswith("." + parts[-1]):
        pieces[-1] = pieces[-1]._replace(is_extension=True)
    return (*pieces, whole)


def _pairs(run: str, *, with_single_characters: bool) -> list[Word]:
    """Pairs of characters. Single ones are indexed too, for a query of one character."""
    loanwords: dict[int, str] = {}
    for found in re.finditer(_KATAKANA, run):
        loanwords |= dict.fromkeys(range(found.start(), found.end() - 1), found[0])
    pairs = [run[start : start + 2] for start in range(len(run) - 1)]
    grams = [Word(pair, pair, part_of=loanwords.get(at, "")) for at, pair in enumerate(pairs)]
    if with_single_characters or not pairs:
        grams += [Word(character, character) for character in run]
    return grams


def _normalised(form: Literal["NFKC", "NFC", "NFD"], text: str) -> str:
    # In slices, since a run of combining marks takes time that grows with its square.
    slices = (text[start : start + 2000] for start in range(0, len(text), 2000))
    return "".join(unicodedata.normalize(form, each) for each in slices)
