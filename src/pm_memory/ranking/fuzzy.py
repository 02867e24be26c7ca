"""Correcting typos from the words that an index has seen."""

from rapidfuzz import process
from rapidfuzz.distance import OSA

from pm_memory.store.db import Database


def spellings(db: Database, word: str) -> list[tuple[int, str]]:
    """Indexed words within a slip or two of `word`, each after its distance."""
    if len(word) < 5:
        return []
    slips = 1 if len(word) < 9 else 2
    return [
        (distance, option)
        for length in range(len(word) - slips, len(word) + slips + 1)
        for option, distance, _ in process.extract(
            word, _of_length(db, length), scorer=OSA.distance, score_cutoff=slips, limit=3
        )
    ]


def _of_length(db: Database, length: int) -> list[str]:
    held: tuple[int, list[str]] = db.cache.get(f"words {length}", (0, []))
    last, words = held
    query = "SELECT max(n), group_concat(word, ' ') FROM words WHERE length(word) = ? AND n > ?"
    newest, added = db.execute(query, (length, last)).fetchone()
    if added:
        words = words + added.split()
        db.cache[f"words {length}"] = newest, words
    return words
