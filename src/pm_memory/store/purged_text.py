"""Recognising what purged memories said, in other text: word for word, or in other words."""

import re
from collections.abc import Iterable

from pm_memory.memory_types import TASK_SUMMARY
from pm_memory.model import Json
from pm_memory.store.inbox import subject_words

MARK = "[purged]"
_SHORTEST_PROSE = 20  # characters. A shorter title stands in other text by chance.
_FEWEST_SHARED = 3  # words. Fewer are shared by chance.
# What stands between sentences, and between the parts of an automatic summary.
_BETWEEN = r"(?m)(^(?:Asked|Done|Left): |\n| → |(?<=[.!?;])[ \t]+|(?<=[。！？]))"


class PurgedText:
    def __init__(self, contents: list[Json]) -> None:
        self.commands = {content["command"] for content in contents if "command" in content}
        self._quotation = _pattern(self.commands, contents)
        # A conversation that carries on another repeats its requests, however short they are.
        self._requests = {sentence for content in contents for sentence in _requests_of(content)}
        # A command's words are those of many other commands, so only a quotation of it counts.
        self._statements = [
            subject_words(sentence)
            for content in contents
            if "command" not in content
            for field in ("title", "summary")
            for sentence in _sentences(str(content.get(field, "")))
        ]

    def may_be_in(self, text: str, terms: set[str]) -> bool:
        """A quick look at a text whose index terms are known."""
        is_quoted = self._quotation is not None and self._quotation.search(text) is not None
        return is_quoted or bool(self._restated_by(terms))

    def subject_of(self, texts: Iterable[str]) -> set[str]:
        """The words of each purged statement that a sentence of these texts says again."""
        found: set[str] = set()
        for text in texts:
            for sentence in _sentences(text):
                found |= self._restated_by(subject_words(sentence))
        return found

    def erased_from(self, text: str, subject: set[str]) -> str:
        """Without quotations, restatements, and sentences that have any word of `subject`."""
        parts = re.split(_BETWEEN, text)
        for at in range(0, len(parts), 2):
            words = subject_words(parts[at])
            if words & subject or self._restated_by(words) or self._is_a_request(parts[at]):
                parts[at] = MARK
        text = "".join(parts)
        if self._quotation:
            return self._quotation.sub(MARK, text)
        return text

    def _is_a_request(self, sentence: str) -> bool:
        start = sentence.removesuffix("…")
        if start and start != sentence:  # it was cut to size
            return any(request.startswith(start) for request in self._requests)
        return sentence in self._requests

    def _restated_by(self, words: set[str]) -> set[str]:
        found: set[str] = set()
        for statement in self._statements:
            if len(words & statement) >= max(_FEWEST_SHARED, len(statement) / 2):
                found |= statement
        return found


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
