"""Redaction of whole values, as the write path does it."""

from itertools import permutations
from typing import Any, TypeVar

from pm_memory.model import Json
from pm_memory.redact.scrub import redact, redact_under
from pm_memory.text.visible import storable

T = TypeVar("T")
# The fields in which people write freely, of a memory or a note.
_PROSE_FIELDS = ("title", "task", "topic", "when", "summary", "reasoning", "outcome", "content")


class Cleaner:
    """Redacts every string in a value, and remembers what it found."""

    def __init__(self, *, bulk: bool = False) -> None:
        self.bulk = bulk  # redact what a single save would refuse
        self.kinds: list[str] = []
        self._clean: set[str] = set()

    def __call__(self, value: T) -> T:
        result: Any = value
        if isinstance(value, str):
            result = self._text(value)
        elif isinstance(value, dict):
            result = self._fields(value)
        elif isinstance(value, (list, tuple)):
            result = [self(item) for item in value]
        return result  # type: ignore[no-any-return]

    def under(self, title: str, text: str) -> str:
        """`text` without a secret that `title` gives away. Both have been cleaned already."""
        redacted = redact_under(title, text)
        self.kinds += redacted.kinds
        return redacted.text

    def _fields(self, fields: Json) -> Json:
        # Most names and many values recur, and a first sync brings millions of them.
        known_clean = self._clean
        result = {}
        for name, value in fields.items():
            if name not in known_clean:
                name = self(name)
            if type(value) is not str or value not in known_clean:
                value = self(value)
            result[name] = value
        if not result.keys().isdisjoint(_PROSE_FIELDS):
            prose = [name for name in _PROSE_FIELDS if isinstance(result.get(name), str)]
            for label, name in permutations(prose, 2):  # any may say that another holds a secret
                result[name] = self.under(result[label], result[name])
        return result

    def _text(self, text: str) -> str:
        if text in self._clean:
            return text
        redacted = redact(storable(text), block=not self.bulk)
        self.kinds += redacted.kinds
        if len(self._clean) > 20_000:
            self._clean.clear()
        self._clean.add(redacted.text)
        return redacted.text
