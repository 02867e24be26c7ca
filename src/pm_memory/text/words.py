"""Turning text into index terms, alike for what is stored and asked, and leaving out filler."""

import json
import os
import re
import unicodedata
from functools import cache, lru_cache
from importlib.machinery import PathFinder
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
_stemmer = cache(SnowballStemmer)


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
    return re.split(_UNSPACED, normalised("NFKC", text).replace("’", "'"))


def names(query: str) -> set[str]:
    """The terms that a query writes as names: identifiers, codes and capitals in a sentence."""
    capitals = re.findall(r"(?<=[a-z,] )[A-Z]\w+|\b[A-Z]{3,}\b|\b\w*\d\w\w+", query)
    joined = (word for word in words(query, query=True) if word.joined)
    return {word.term for word in (*joined, *words(" ".join(capitals)))}


def term(word: str) -> str:
    language = "english"
    if not word.isascii():
        language = next((name for low, high, name in _SCRIPTS if low <= word[-1] <= high), language)
    return _stemmer(language).stem_word(word) or word


def without_accents(text: str) -> str:
    return normalised("NFC", re.sub(_OPTIONAL_MARKS, "", normalised("NFD", text)))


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


def normalised(form: Literal["NFKC", "NFC", "NFD"], text: str) -> str:
    # In slices, since a run of combining marks takes time that grows with its square.
    slices = (text[start : start + 2000] for start in range(0, len(text), 2000))
    return "".join(unicodedata.normalize(form, each) for each in slices)


# Published lists for English hold words such as "test", "index" and "run", so this one is ours.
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
# One language's filler is another's subject ("die", "force", "final"), so of the lists that share
# the Latin script only the one for the text's own language applies.
_LATIN_LANGUAGES = ("de", "es", "fr", "it", "nl", "pl", "pt", "sv", "tr")
_OTHER_LANGUAGES = ("ar", "el", "he", "hi", "ru", "uk")
_UNSPACED_LANGUAGES = ("ja", "ko", "th", "zh")
# The published lists come from written prose, and lack some of the words in which people ask.
_ASKING = {
    "de": "bitte danke gerne gern mal könntest würdest sollten brauche brauchen",
    "es": "favor gracias puedes podrías podamos quiero quisiera necesito necesitamos haz",
    "fr": "pouvons pouvez pourrais pourriez faire veux voudrais faut plaît stp svp",
    "ru": "можешь можете могли давай сделай хочу",
    "zh": "请帮 帮我 需要 麻烦 谢谢",
}
_PLAINLY_ENGLISH = 0.3  # the share of English filler above which no other list is read
_ENOUGH_FILLER = 0.2  # the share of a list's words at which a text counts as in that language
_LONGEST_UNSPACED = 4  # characters of a listed word that are looked for


def content_words(text: str, *, is_code: bool = False) -> list[Word]:
    """The words of a text without its filler. Code in ASCII is taken to be English."""
    found = words(text, query=True)
    content = [word for word in found if word.text not in STOP_WORDS]
    is_english = is_code or len(found) - len(content) >= _PLAINLY_ENGLISH * len(found)
    if text.isascii() and is_english:
        return content
    filler = _latin_filler([word.text for word in content if not word.joined])
    if not text.isascii():
        filler |= _listed(*_OTHER_LANGUAGES) | _unspaced_filler(text)
    if not filler:
        return content
    kept = [word for word in content if word.text not in filler]
    # A name whose parts are all filler, such as est-ce, is filler too.
    with_parts = {word.part_of for word in kept}
    return [word for word in kept if not word.joined or word.term in with_parts]


def query_words(query: str) -> list[Word]:
    """A query's distinct words, less filler unless it has nothing else."""
    distinct: dict[str, Word] = {}
    for word in content_words(query) or words(query, query=True):
        if word.term not in distinct or not word.part_of:
            distinct[word.term] = word
    return list(distinct.values())


def common_english() -> frozenset[str]:
    return _listed("en") | STOP_WORDS | GENERIC_WORDS


def _latin_filler(spellings: list[str]) -> frozenset[str]:
    if len(spellings) < 2:
        return frozenset()
    found = max((_listed(code).intersection(spellings) for code in _LATIN_LANGUAGES), key=len)
    uses = sum(spelling in found for spelling in spellings)
    # Prose around a pasted log is a small share of the text, but has many different fillers.
    is_enough = uses >= _ENOUGH_FILLER * len(spellings) or len(found) >= 8
    return found if is_enough and len(found) >= 2 else frozenset()


def _unspaced_filler(text: str) -> set[str]:
    """The pairs of characters that belong to grammar, in scripts without spaces."""
    filler = set()
    for run in runs(text)[1::2]:
        listed = _listed(*_UNSPACED_LANGUAGES)
        # A listed single character is often half of a real word, so it only counts beside another.
        grammar = {at for at, character in enumerate(run) if "\u3041" <= character <= "\u309f"}
        for start in range(len(run) - 1):
            for end in range(start + 2, min(start + _LONGEST_UNSPACED, len(run)) + 1):
                if run[start:end] in listed:
                    grammar.update(range(start, end))
        for at in range(max(len(run) - 1, 1)):
            pair = run[at : at + 2]
            if grammar & {at, at + 1} or listed.issuperset(pair):
                filler.add(pair)
    return filler


@cache
def _listed(*languages: str) -> frozenset[str]:
    """The filler of these languages, spelled as `words` spells it."""
    text = " ".join(word for code in languages for word in _published_lists()[code])
    text += "".join(f" {_ASKING[code]}" for code in languages if code in _ASKING)
    return frozenset(re.split(r"[ ']", without_accents(text).casefold()))


@cache
def _published_lists() -> dict[str, list[str]]:
    # Importing the stopwordsiso package takes longer than a whole hook, so only its data is read.
    package = PathFinder.find_spec("stopwordsiso")
    assert package and package.origin
    with open(os.path.join(os.path.dirname(package.origin), "stopwords-iso.json"), "rb") as file:
        lists: dict[str, list[str]] = json.load(file)
    return lists
