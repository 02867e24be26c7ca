"""Turning text into index terms, the same way for what is stored and what is asked."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple

from py_rust_stemmers import SnowballStemmer

MAX_QUERY = 2000
_MAX_WORD = 64
# Scripts written without spaces: Thai, kana, Han and Hangul.
_UNSPACED = r"([\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af]+)"
# A word or a joined name: pre-commit, config.py, get_user_by_id, don't, C++, N+1.
_CHUNK = re.compile(r"[^\W_]+(?:(?:[-_.']{1,2}|\+)[^\W_]+)*(?:\+\+|#)?")
_BOUNDARY = re.compile(r"[-_.+#]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_stem = SnowballStemmer("english").stem_word

STOP_WORDS = frozenset(
    """a about above after again all also am an and any anything are as at be because been before
    being below between both but by can cant could did didnt do does doesnt doing done dont down
    during each else even ever few for from further get gets got had has have having he her here
    hers him his how i id if ill im in into is isnt it its itself ive just let lets like may me
    might more most much must my no nor not now of off ok okay on once only or other our ours out
    over own please really same she should so some something still such than that thats the their
    them then there these they theyre this those through to too under until up us very want was
    we were weve what whats when where whether which while who whom why will with wont would yes
    yet you your youre youve hey hi hello thanks thank alright hmm""".split()
)
# Words that any request to a coding agent may hold, whatever the project is about.
GENERIC_WORDS = frozenset(
    """add actually already always another answer ask back bad best better big bit bug call change
    check code continue correct create current day different easy end error everything example
    explain fail file find fine first fix function give go going good great help idea instead
    issue keep kind know last later leave line little long look lot make many maybe mean method
    need never new next nothing old open part people problem project put question quick read real
    remove right run say second see seem set short show side simple small someone start step stop
    sure take tell thing think time today try turn two update use version wait way well work
    write wrong""".split()
)


class Word(NamedTuple):
    text: str  # as written, in lower case
    term: str  # as indexed
    joined: bool = False  # a whole identifier, listed beside its parts
    part_of: str = ""  # that identifier's term


def words(text: str, *, query: bool = False) -> list[Word]:
    if text.isascii():
        return _spaced(text)
    found: list[Word] = []
    text = _normalised("NFKC", text).replace("’", "'")
    for index, run in enumerate(re.split(_UNSPACED, text)):
        found += _grams(run, query) if index % 2 else _spaced(_without_accents(run))
    return found


def query_words(query: str) -> list[Word]:
    """A query's distinct words, less stop words unless it has nothing else."""
    found = words(query, query=True)
    distinct: dict[str, Word] = {}
    for word in list(filter(is_content, found)) or found:
        if word.term not in distinct or not word.part_of:
            distinct[word.term] = word
    return list(distinct.values())


def names(query: str) -> set[str]:
    """The terms that a query writes as names: identifiers, codes and capitals in a sentence."""
    capitals = re.findall(r"(?<=[a-z,] )[A-Z]\w+|\b[A-Z]{3,}\b|\b\w*\d\w\w+", query)
    joined = (word for word in words(query, query=True) if word.joined)
    return {word.term for word in (*joined, *words(" ".join(capitals)))}


def is_content(word: Word) -> bool:
    return word.text not in STOP_WORDS


def term(word: str) -> str:
    return str(_stem(word))


def _spaced(text: str) -> list[Word]:
    return [word for chunk in _CHUNK.findall(text) for word in _split(chunk[: 4 * _MAX_WORD])]


@lru_cache(maxsize=8192)
def _split(chunk: str) -> tuple[Word, ...]:
    chunk = chunk.removesuffix("'s").replace("'", "")
    parts = [part.casefold()[:_MAX_WORD] for part in _BOUNDARY.split(chunk) if part]
    whole = re.sub(r"[-_.]", "", chunk).casefold()[:_MAX_WORD]
    joined = Word(whole, term(whole), joined=whole != parts[0])
    pieces = (Word(part, term(part), part_of=joined.term) for part in parts if joined.joined)
    return (*pieces, joined)


def _grams(run: str, query: bool) -> list[Word]:
    """Pairs of characters. Single ones are indexed too, for a query of one character."""
    pairs = [run[start : start + 2] for start in range(len(run) - 1)]
    return [Word(gram, gram) for gram in (pairs or [run] if query else [*pairs, *run])]


def _without_accents(text: str) -> str:
    decomposed = _normalised("NFD", text)
    return "".join(char for char in decomposed if not unicodedata.combining(char))


def _normalised(form: Literal["NFKC", "NFD"], text: str) -> str:
    # In slices, since a run of combining marks takes time that grows with its square.
    slices = (text[start : start + 2000] for start in range(0, len(text), 2000))
    return "".join(unicodedata.normalize(form, each) for each in slices)
