"""Keeping a keyword index current. The caller holds the transaction."""

import hashlib
import sys
from collections.abc import Iterable

from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.migrations import steps
from pm_memory.text.words import Word, term, words

TERMS_VERSION = 2  # raised when `words` gives other terms for the same text
EMBEDDED_CHARS = 1200  # about what the model reads of one text


def schema() -> str:
    """The index's tables, for a database other than the store."""
    return steps()[2].read_text("utf-8")


def add(db: Database, title: str, body: str, text: str, *, replacing: int | None = None) -> int:
    """Index `title` and `body` by word, and queue `text` for embedding. Returns the entry.

    The entry `replacing` is kept if it says the same, and removed otherwise.
    """
    heading, rest = words(title), words(body)
    text = text[:EMBEDDED_CHARS]
    row = (hashlib.sha256(text.encode()).hexdigest()[:24], _terms(heading), _terms(rest))
    if replacing is not None:
        query = "SELECT digest, title, body FROM entries WHERE n = ?"
        if db.execute(query, (replacing,)).fetchone() == row:
            return replacing
        remove(db, replacing)
    n = db.execute("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?)", (*row, text)).lastrowid
    db.execute("INSERT INTO entries_fts (rowid, title, body) VALUES (?, ?, ?)", (n, *row[1:]))
    _count(db, row[1] + row[2], 1)
    spellings = {w.text for w in (*heading, *rest) if 3 < len(w.text) < 32 and w.text.isalpha()}
    new = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT word FROM words)"
    db.execute(f"INSERT INTO words (word) {new}", (listed(spellings),))
    return int(n or 0)


def remove(db: Database, n: int) -> None:
    query = "DELETE FROM entries WHERE n = ? RETURNING title, body"
    for title, body in db.execute(query, (n,)).fetchall():
        sql = "INSERT INTO entries_fts (entries_fts, rowid, title, body) VALUES ('delete', ?, ?, ?)"
        db.execute(sql, (n, title, body))
        terms = _count(db, title + body, -1)
        db.execute(f"DELETE FROM terms WHERE entries = 0 AND term IN {LIST}", (terms,))


def clear(db: Database) -> None:
    db.script(
        """DELETE FROM entries;
        INSERT INTO entries_fts (entries_fts) VALUES ('delete-all');
        DELETE FROM terms;
        DELETE FROM words;
        UPDATE entry_totals SET entries = 0, length = 0;"""
    )


def forget_deleted(db: Database, live_texts: Iterable[str]) -> None:
    """A deleted word outlives `secure_delete` and VACUUM in FTS5 and in the list of spellings."""
    db.execute("INSERT INTO entries_fts (entries_fts) VALUES ('rebuild')")
    live = {word.text for text in live_texts for word in words(text)}
    dead = [word for word in db.column("SELECT word FROM words") if word not in live]
    db.execute(f"DELETE FROM words WHERE word IN {LIST}", (listed(dead),))


def spelling(db: Database, stem: str) -> str:
    """The shortest indexed word with this term, for a person to read: "celery" for `celeri`."""
    start = stem[:-1]  # a stemmer may change the last letter
    query = "SELECT word FROM words WHERE word >= ? AND word < ? ORDER BY length(word), word"
    similar = db.column(query, start, start + chr(sys.maxunicode)) if len(start) > 2 else []
    return next((word for word in similar if term(word) == stem), stem)


def _terms(found: list[Word]) -> str:
    # Spaces on both sides let a scorer count a term with `str.count`.
    return "".join(f" {word.term} " for word in found)


def _count(db: Database, indexed: str, change: int) -> str:
    terms = indexed.split()
    distinct = listed(set(terms))
    db.execute(
        "INSERT INTO terms SELECT value, ? FROM json_each(?) WHERE true "
        "ON CONFLICT DO UPDATE SET entries = entries + excluded.entries",
        (change, distinct),
    )
    update = "UPDATE entry_totals SET entries = entries + ?, length = length + ?"
    db.execute(update, (change, change * len(terms)))
    return distinct
