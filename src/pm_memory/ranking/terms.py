"""What the keyword indexes know about terms: how rare each is, and which entries hold it."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pm_memory.ranking import weights
from pm_memory.ranking.corpus import Corpus
from pm_memory.store.db import LIST, Database, listed
from pm_memory.text import words

GENERIC_TERMS = frozenset(map(words.term, words.GENERIC_WORDS))
_MATCHING = "SELECT entries_fts.rowid FROM entries_fts WHERE entries_fts MATCH ?"
_RANKED = f"ORDER BY bm25(entries_fts, {weights.TITLE}, 1) LIMIT ?"
_COMMON_TERMS_USED = 4


class Term(NamedTuple):
    text: str
    entries: int  # how many hold it
    weight: float  # its rarity, from 0 to about 1 whatever the size of the store
    specificity: float = 1.0  # how much more or less a match on it says than its rarity suggests


class Entry(NamedTuple):
    """An entry's terms, each with a space on both sides."""

    title: str
    body: str

    @property
    def length(self) -> float:
        return (self.title.count(" ") + self.body.count(" ")) / 2

    def count(self, term: str) -> int:
        padded = f" {term} "
        return weights.TITLE * self.title.count(padded) + self.body.count(padded)


class Vocabulary:
    """The terms of several indexes, taken together."""

    def __init__(self, indexes: list[Database]) -> None:
        self.indexes = indexes
        self.size = sum(db.value("SELECT entries FROM entry_totals") for db in indexes)
        length = sum(db.value("SELECT length FROM entry_totals") for db in indexes)
        self.mean_length = max(length, 1) / max(self.size, 1)

    def counts(self, terms: Iterable[str]) -> dict[str, int]:
        """How many entries hold each term. One that none holds is left out."""
        wanted = listed(terms)
        counts: dict[str, int] = {}
        for db in self.indexes:
            for term, entries in db.execute(f"SELECT * FROM terms WHERE term IN {LIST}", (wanted,)):
                counts[term] = counts.get(term, 0) + entries
        return counts

    def rarity(self, entries: int) -> float:
        size = self.size + weights.SMALL_STORE
        return math.log((size + 1) / (max(entries, 1) + 0.5)) / math.log((size + 1) / 1.5)


def read_entries(db: Database, numbers: Iterable[int]) -> dict[int, Entry]:
    rows = db.execute(f"SELECT n, title, body FROM entries WHERE n IN {LIST}", (listed(numbers),))
    return {number: Entry(title, body) for number, title, body in rows}


def candidates(
    corpus: Corpus, terms: Sequence[Term], limit: int, most: int = weights.MAX_MATCHES
) -> list[int]:
    """About `limit` entries that hold some of `terms`, which are ordered rarest first."""
    found: dict[int, None] = {}
    while terms and len(found) < limit:
        taken = _affordable(terms, most)
        found |= dict.fromkeys(_best(corpus, terms[:taken], terms[taken:], limit))
        terms = terms[taken:]
    return list(found)


def _affordable(terms: Sequence[Term], most: int) -> int:
    """How many of the first terms match at most `most` entries together. At least one."""
    matches = 0
    for taken, term in enumerate(terms):
        matches += term.entries
        if matches > most:
            return max(taken, 1)
    return len(terms)


def _best(corpus: Corpus, rare: Sequence[Term], common: Sequence[Term], limit: int) -> list[int]:
    found = []
    if common:
        found = _ranked(corpus, f"{_any(rare)} AND {_any(common[:_COMMON_TERMS_USED])}", limit)
    if len(found) < limit:
        found += _ranked(corpus, _any(rare), limit)
    return found


def _ranked(corpus: Corpus, expression: str, limit: int) -> list[int]:
    # Most conditions allow most entries, so testing only the best few is usually enough.
    best = corpus.db.column(f"{_MATCHING} {_RANKED}", expression, 2 * limit)
    allowed = corpus.allowed(best)
    if len(allowed) >= limit or len(best) < 2 * limit:
        return allowed[:limit]
    query = f"{_MATCHING} AND {corpus.allows('entries_fts.rowid')} {_RANKED}"
    return corpus.db.column(query, expression, *corpus.params, limit)


def _any(terms: Sequence[Term]) -> str:
    # Terms hold only letters, digits, + and #, so quoting makes each a plain string to FTS5.
    return "(" + " OR ".join(f'"{term.text}"' for term in terms) + ")"
