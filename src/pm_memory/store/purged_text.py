"""Recognising what purged memories said, in other text: word for word, or in other words.

Words are compared by checksum. So a purge can leave a fingerprint for other projects to apply,
which holds none of the text.
"""

import math
import re
from binascii import crc32
from collections.abc import Callable, Iterable

from pm_memory.memory_types import TASK_SUMMARY
from pm_memory.model import Json, normalise
from pm_memory.text.prose import STOP
from pm_memory.text.words import GENERIC_WORDS, common_english, content_words

MARK = "[purged]"
_SHORTEST_PROSE = 20  # characters. A shorter title stands in other text by chance.
_FEWEST_SHARED = 3  # words. Fewer are shared by chance.
_SHARED_WORDS = 0.4  # of the shorter of two texts, for them to be on one subject
# What stands between sentences, and between the parts of an automatic summary.
_BETWEEN = rf"(?m)(^(?:Asked|Done|Left): |\n| → |(?<=;) +|{STOP})"
_PROSE = ("title", "summary", "reasoning", "when", "command", "outcome", "task")
_STRING = r"\w+(?:[.@+-]\w+)*…?"  # a word, key, host or address, perhaps cut short
_SHORTEST_RARE, _SHORTEST_KEY = 5, 16  # characters. A key has a digit too.
_START = 12  # characters by which a string that was cut short is still recognised
# A fingerprint keeps so little of each word's checksum that it fits dozens of words.
_WHOLE, _FEW_BITS = 0xFFFFFFFF, 0xFFF


class PurgedText:
    def __init__(self, contents: list[Json], rare: Iterable[str] = ()) -> None:
        commands = {content["command"] for content in contents if "command" in content}
        self._bits = _WHOLE
        self._quotation = _pattern(commands, contents)
        self._said = [
            " ".join(str(content.get(field, "")) for field in ("title", "summary", "command"))
            for content in contents
        ]
        self._subjects = [self._words(text) for text in self._said]
        # A command's words are those of many other commands, so only a quotation of it counts.
        self._statements = [
            self._words(sentence)
            for content in contents
            if "command" not in content
            for field in ("title", "summary")
            for sentence in _sentences(str(content.get(field, "")))
        ]
        # A conversation that carries on another repeats its requests, however short they are.
        self._requests = {sentence for content in contents for sentence in _requests_of(content)}
        starts = [f"{string[:_START]}…" for string in rare if len(string) > _START]
        self._strings = set(map(_checksum, [*rare, *starts, *commands]))

    def fingerprint(self) -> Json:
        def shortened(word_sets: list[set[int]]) -> list[list[int]]:
            return [sorted({word & _FEW_BITS for word in words}) for words in word_sets]

        return {
            "subjects": shortened(self._subjects),
            "statements": shortened(self._statements),
            "strings": sorted(self._strings),
        }

    @classmethod
    def from_fingerprints(cls, fingerprints: list[Json]) -> "PurgedText":
        purged = cls([])
        purged._bits = _FEW_BITS
        for fingerprint in fingerprints:
            purged._subjects += map(set, fingerprint["subjects"])
            purged._statements += map(set, fingerprint["statements"])
            purged._strings.update(fingerprint["strings"])
        return purged

    def is_in(self, text: str) -> bool:
        """Whether the text is a purged command, or holds a quotation or a rare string."""
        if _checksum(text) in self._strings or (self._quotation and self._quotation.search(text)):
            return True
        return any(map(self._is_rare, re.findall(_STRING, text)))

    def may_be_in(self, text: str, terms: Iterable[str]) -> bool:
        """A quick look at a text whose index terms are known."""
        return self.is_in(text) or bool(self._restated_by(self._checksums(terms)))

    def is_on_the_subject(self, text: str) -> bool:
        """Whether a short text may say the same. A purge had better erase one too many."""
        if self.is_in(text) or any(normalise(text) in normalise(said) for said in self._said):
            return True
        words = self._words(text)
        # A few words in common are chance, and the longer the text, the more of them are.
        least = max(min(math.ceil(len(words) / 2), 2) + len(words) // 10, 1)
        return any(
            len(words & subject) >= max(least, _SHARED_WORDS * min(len(words), len(subject)))
            for subject in self._subjects
        )

    def subject_of(self, texts: Iterable[str]) -> set[int]:
        """The words of each purged statement that a sentence of these texts says again."""
        found: set[int] = set()
        for text in texts:
            for sentence in _sentences(text):
                found |= self._restated_by(self._words(sentence))
        return found

    def erased_from(self, text: str, subject: set[int]) -> str:
        """Without quotations, rare strings, restatements, and sentences on the `subject`."""
        parts = re.split(_BETWEEN, text)
        for at in range(0, len(parts), 2):
            words = self._words(parts[at])
            if words & subject or self._restated_by(words) or self._is_a_request(parts[at]):
                parts[at] = MARK
        text = "".join(parts)
        if self._quotation:
            text = self._quotation.sub(MARK, text)
        return re.sub(_STRING, lambda found: MARK if self._is_rare(found[0]) else found[0], text)

    def _is_rare(self, string: str) -> bool:
        spellings = _with_parts(string.removesuffix("…"))
        if string.endswith("…"):
            spellings.append(f"{string[:_START]}…")
        return not self._strings.isdisjoint(map(_checksum, spellings))

    def _is_a_request(self, sentence: str) -> bool:
        start = sentence.removesuffix("…")
        if start and start != sentence:  # it was cut to size
            return any(request.startswith(start) for request in self._requests)
        return sentence in self._requests

    def _restated_by(self, words: set[int]) -> set[int]:
        found: set[int] = set()
        for statement in self._statements:
            if len(words & statement) >= max(_FEWEST_SHARED, len(statement) / 2):
                found |= statement
        return found

    def _words(self, text: str) -> set[int]:
        left_out = GENERIC_WORDS | {"remember"}
        return self._checksums(w.term for w in content_words(text) if w.text not in left_out)

    def _checksums(self, terms: Iterable[str]) -> set[int]:
        return {_checksum(term) & self._bits for term in terms}


def rare_strings(contents: list[Json], in_use: Callable[[set[str]], set[str]]) -> set[str]:
    """Their keys, and the names and un-English strings that `in_use` finds nowhere else."""
    prose = "\n".join(str(content.get(field, "")) for content in contents for field in _PROSE)
    prose = re.sub(r"\[REDACTED:\w+\]", " ", prose).replace("…", " ")
    names = re.findall(r"(?<=[a-z,] )[A-Z]\w{3,}", prose)  # capitalised within a sentence
    keys, unusual = set(), {name.lower() for name in names}
    english = {pair for word in common_english() if len(word) > 3 for pair in _pairs(word)}
    for found in re.findall(_STRING, prose.lower()):
        for string in _with_parts(found):
            if len(string) >= _SHORTEST_KEY and any(map(str.isdigit, string)):
                keys.add(string)
            elif len(string) >= _SHORTEST_RARE and not _pairs(string) <= english:
                unusual.add(string)
    unusual -= common_english()
    return keys | (unusual - in_use(unusual))


def _pairs(string: str) -> set[str]:
    return {part[at : at + 2] for part in string.split("-") for at in range(len(part) - 1)}


def _with_parts(string: str) -> list[str]:
    return [string, *re.split(r"[\W_]", string), *string.split("@")]


def _checksum(text: str) -> int:
    return crc32(text.lower().encode(errors="replace"))


def _sentences(text: str) -> list[str]:
    return re.split(_BETWEEN, text)[::2]


def _requests_of(content: Json) -> list[str]:
    """The sentences in which a conversation's summary says what was asked."""
    if content.get("type") != TASK_SUMMARY.name:
        return []
    asked = re.findall(r"\AAsked: .*", str(content.get("summary", "")))
    sentences = _sentences("\n".join([str(content.get("title", "")), *asked]))
    return [sentence for sentence in sentences if sentence]


def _pattern(commands: set[str], contents: list[Json]) -> re.Pattern[str] | None:
    texts = set(commands)
    for command in commands:
        texts.update(word for word in command.split() if "=" in word)
    for content in contents:
        prose = [str(content.get(field, "")).rstrip(".") for field in ("title", "summary")]
        texts.update(text for text in prose if len(text) >= _SHORTEST_PROSE)
    if not texts:
        return None
    longest_first = sorted(texts, key=len, reverse=True)
    spellings = [r"\s+".join(map(re.escape, text.split())) for text in longest_first]
    return re.compile(rf"(?<!\w)(?:{'|'.join(spellings)})(?!\w)", re.IGNORECASE)
