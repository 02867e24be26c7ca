"""A definition, and the hashes by which it is compared without keeping its text."""

import hashlib
import re
from typing import NamedTuple, NotRequired, TypedDict

from pm_memory.freshness.definitions.languages import Kind

MAX_SOURCE_BYTES = 1_000_000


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
