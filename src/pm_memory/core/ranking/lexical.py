"""Search by words. FTS5 finds candidates; scoring them here lets any entry have a score."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from pm_memory.base import words as text
from pm_memory.core.ranking.corpus import Corpus
from pm_memory.store.db import LIST, Database, listed

_K1, _B = 1.2, 0.6
_TITLE_WEIGHT = 2
_MENDED_WEIGHT = 0.8
_STOP_WEIGHT, _UNSEEN_WEIGHT = 0.3, 0.7
_GENERIC, _NAME = 0.4, 1.5
_GENERIC_TERMS = frozenset(map(text.term, text.GENERIC_WORDS))
_MAX_TERMS = 64
# FTS5 ranks every row that matches. Past this many, commoner words only score what rarer ones find.
_MAX_MATCHES = 1200
_MATCHING = "SELECT entries_fts.rowid FROM entries_fts WHERE entries_fts MATCH ?"
_RANKED = f"ORDER BY bm25(entries_fts, {_TITLE_WEIGHT}, 1) LIMIT ?"


class Term(NamedTuple):
    text: str
    entries: int  # how many hold it
    weight: float  # its rarity, from 0 to about 1 whatever the size of the store
    telling: float  # how much more or less a match on it says than its rarity suggests


class Match(NamedTuple):
    score: float  # BM25 over the query's total weight: near 1 when every word is there once
    evidence: float  # BM25 by how telling the words are. One ordinary word that no other has is 1.
    terms: tuple[str, ...]


class Query:
    """A query's terms, weighed against all of the given indexes."""

    def __init__(
        self, query: str, indexes: list[Database], is_word: Callable[[str], bool] | None
    ) -> None:
        """`is_word` tells real words from typos. None leaves typos alone."""
        self._indexes = indexes
        totals = [
            db.execute("SELECT entries, length FROM entry_totals").fetchone() for db in indexes
        ]
        self.size = sum(entries for entries, _ in totals)
        self._mean_length = max(sum(length for _, length in totals), 1) / max(self.size, 1)
        self.mended: dict[str, str] = {}
        words, names = text.query_words(query), text.names(query)
        counts = self.counts(word.term for word in words)
        self.terms: list[Term] = []
        for word in words:
            term, trust = word.term, 1.0
            if term not in counts and is_word and (spelling := self._mend(word, is_word)):
                term, trust = text.term(spelling), _MENDED_WEIGHT
                counts |= self.counts([term])
            entries = counts.get(term, 0)
            if entries or not word.joined:  # an unknown identifier still has its parts
                # Where the whole identifier is known, a match on one of its parts says little.
                faint = term in _GENERIC_TERMS or word.part_of in counts
                telling = _GENERIC if faint else _NAME if term in names else 1
                self.terms.append(Term(term, entries, trust * self.rarity(entries), telling))
        known = sorted((term for term in self.terms if term.entries), key=lambda t: t.entries)
        self.known = known[:_MAX_TERMS]
        self._total = sum(term.weight for term in self.terms) or 1.0

    def counts(self, terms: Iterable[str]) -> dict[str, int]:
        wanted, counts = listed(terms), dict[str, int]()
        for db in self._indexes:
            for term, entries in db.execute(f"SELECT * FROM terms WHERE term IN {LIST}", (wanted,)):
                counts[term] = counts.get(term, 0) + entries
        return counts

    def rarity(self, entries: int) -> float:
        # In a store of a few memories no word is common yet, so it counts as a larger one.
        size = self.size + 10
        return math.log((size + 1) / (max(entries, 1) + 0.5)) / math.log((size + 1) / 1.5)

    def weigh(self, words: list[str]) -> list[float]:
        """How much each word of the query matters to its meaning."""
        terms = [text.term(word) for word in words]
        rarities = {term: self.rarity(entries) for term, entries in self.counts(terms).items()}
        return [
            _STOP_WEIGHT if word in text.STOP_WORDS else rarities.get(term, _UNSEEN_WEIGHT)
            for word, term in zip(words, terms, strict=True)
        ]

    def _mend(self, word: text.Word, is_word: Callable[[str], bool]) -> str | None:
        if word.joined or not word.text.isalpha() or len(self.mended) >= 8 or is_word(word.text):
            return None
        from pm_memory.core.ranking.fuzzy import spellings

        options = [option for db in self._indexes for option in spellings(db, word.text)]
        counts = self.counts(text.term(option) for _, option in options)
        ranked = [(distance, -counts.get(text.term(o), 0), o) for distance, o in options]
        best = min((option for option in ranked if option[1]), default=None)
        if best:
            self.mended[word.text] = best[2]
        return best[2] if best else None

    def candidates(self, corpus: Corpus, limit: int, most: int = _MAX_MATCHES) -> list[int]:
        found: dict[int, None] = {}
        rest = self.known
        while rest and len(found) < limit:
            taken, matches = 1, rest[0].entries
            while taken < len(rest) and (matches := matches + rest[taken].entries) <= most:
                taken += 1
            found |= dict.fromkeys(self._best(corpus, rest[:taken], rest[taken:], limit))
            rest = rest[taken:]
        return list(found)

    def _best(self, corpus: Corpus, rare: list[Term], common: list[Term], limit: int) -> list[int]:
        def run(expression: str) -> list[int]:
            # Most conditions allow most entries, so testing only the best few is usually enough.
            best = corpus.db.column(f"{_MATCHING} {_RANKED}", expression, 2 * limit)
            allowed = corpus.allowed(best)
            if len(allowed) >= limit or len(best) < 2 * limit:
                return allowed[:limit]
            query = f"{_MATCHING} AND {corpus.allows('entries_fts.rowid')} {_RANKED}"
            return corpus.db.column(query, expression, *corpus.params, limit)

        both = run(f"{_any(rare)} AND {_any(common[:4])}") if common else []
        return both if len(both) >= limit else both + run(_any(rare))

    def matches(self, db: Database, entries: Iterable[int]) -> dict[int, Match]:
        rows = db.execute(
            f"SELECT n, title, body FROM entries WHERE n IN {LIST}", (listed(entries),)
        )
        return {n: self._match(title, body) for n, title, body in rows}

    def _match(self, title: str, body: str) -> Match:
        length = (title.count(" ") + body.count(" ")) / 2
        damping = _K1 * (1 - _B + _B * length / self._mean_length)
        weight, evidence, found = 0.0, 0.0, []
        for term in self.known:
            padded = f" {term.text} "
            if count := _TITLE_WEIGHT * title.count(padded) + body.count(padded):
                gain = term.weight * count * (_K1 + 1) / (count + damping)
                weight, evidence = weight + gain, evidence + gain * term.telling
                found.append(term.text)
        return Match(weight / self._total, evidence, tuple(found))

    def coverage(self, match: Match) -> float:
        """The share of the query's weight that the entry has at all."""
        return sum(term.weight for term in self.known if term.text in match.terms) / self._total


def _any(terms: list[Term]) -> str:
    # Terms hold only letters, digits, + and #, so quoting makes each a plain string to FTS5.
    return "(" + " OR ".join(f'"{term.text}"' for term in terms) + ")"
