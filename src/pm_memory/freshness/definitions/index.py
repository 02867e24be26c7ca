"""`definitions.db`: what each version of a file defines, so that it is parsed only once.

It holds hashes and line numbers, and none of the code's text.
"""

import json
import sqlite3
from contextlib import suppress
from typing import NamedTuple

from pm_memory.freshness import tree
from pm_memory.freshness.definitions import model
from pm_memory.freshness.definitions.model import Definition, Kind, language_of, short_hash
from pm_memory.store.db import Database
from pm_memory.store.workspace import Workspace

_VERSION = 3
_SCHEMA = """
CREATE TABLE blobs (id INTEGER PRIMARY KEY AUTOINCREMENT, hash TEXT NOT NULL UNIQUE);
CREATE TABLE definitions (
    blob INTEGER, name TEXT, entries TEXT NOT NULL, PRIMARY KEY (blob, name)
) WITHOUT ROWID;
"""
_MAX_BLOBS = 5000
_MAX_VALUES = 200
MAX_BYTES_IN_A_HOOK = 200_000


class Entry(NamedTuple):
    """A definition without its text."""

    scope: str  # a hash
    kind: Kind
    hash: str
    first_line: int
    last_line: int
    values: list[str] | None  # from `value_hash`; None if there are too many to keep
    is_stand_in: bool


def database(ws: Workspace) -> Database:
    return ws.disposable("definitions", _SCHEMA, _VERSION)


def named(ws: Workspace, path: str, source: bytes, name: str) -> list[Entry] | None:
    """The definitions of one name in this version of a file. None if it cannot be parsed."""
    language = language_of(path)
    if not language:
        return None
    blob = f"{tree.blob_hash(source)} {language.grammar}"
    key = short_hash(name.lower() if language.ignores_case else name)
    with suppress(sqlite3.Error, OSError):
        query = (
            "SELECT entries FROM blobs LEFT JOIN definitions ON blob = id AND name = ? "
            "WHERE hash = ?"
        )
        for (entries,) in database(ws).execute(query, (key, blob)).fetchall():
            return [Entry(*fields) for fields in json.loads(entries or "[]")]
    found = parsed(ws, path, source)
    if found is None:
        return None
    by_name: dict[str, list[Entry]] = {}
    for definition in found:
        by_name.setdefault(short_hash(definition.name), []).append(_entry(definition))
    with suppress(sqlite3.Error, OSError):
        _store(database(ws), blob, by_name)
    return by_name.get(key, [])


def parsed(ws: Workspace, path: str, source: bytes) -> list[Definition] | None:
    """All that a file defines, from its parser. None for another language or too large a file."""
    limit = model.MAX_SOURCE_BYTES if ws.caller.allow_slow_work else MAX_BYTES_IN_A_HOOK
    if not language_of(path) or len(source) > limit:
        return None
    from pm_memory.freshness.definitions import parse

    return parse.definitions(path, source)


def value_hash(literal: str) -> str:
    """Its first letter tells a number from other text."""
    key = model.value_key(literal)
    return ("n" if key[:1].isdigit() else "t") + short_hash(key)[:7]


def _entry(definition: Definition) -> Entry:
    literals = [*definition.literals, *definition.used_literals]
    values = None
    if len(literals) <= _MAX_VALUES:
        values = sorted({value_hash(value) for value in model.with_inner_numbers(literals)})
    return Entry(
        scope=short_hash(definition.scope),
        kind=definition.kind,
        hash=definition.hash,
        first_line=definition.first_line,
        last_line=definition.last_line,
        values=values,
        is_stand_in=definition.is_stand_in,
    )


def _store(db: Database, blob: str, by_name: dict[str, list[Entry]]) -> None:
    with db.transaction():
        id = db.execute("INSERT INTO blobs (hash) VALUES (?)", (blob,)).lastrowid or 0
        rows = [(id, name, json.dumps(entries)) for name, entries in by_name.items()]
        db.executemany("INSERT INTO definitions VALUES (?, ?, ?)", rows)
        db.execute("DELETE FROM definitions WHERE blob <= ?", (id - _MAX_BLOBS,))
        db.execute("DELETE FROM blobs WHERE id <= ?", (id - _MAX_BLOBS,))
