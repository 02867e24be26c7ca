"""Search by words. FTS5 finds candidates; scoring them here lets any entry have a score."""

import math
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from pm_memory.ranking import weights
from pm_memory.store.db import LIST, Database, listed
from pm_memory.text import words

GENERIC_TERMS = frozenset(map(words.term, words.GENERIC_WORDS))
_MATCHING = "SELECT entries_fts.rowid FROM entries_fts WHERE entries_fts MATCH ?"
_RANKED = f"ORDER BY bm25(entries_fts, {weights.TITLE}, 1) LIMIT ?"
_COMMON_TERMS_USED = 4
_MAX_CORRECTIONS = 8


class Corpus(NamedTuple):
    db: Database  # has the tables of `store.keywords.schema()`
    table: str  # the rows that own entries, such as "memories m". Its `entry` needs an index.
    where: str
    params: tuple[Any, ...] = ()

    def allows(self, entry: str) -> str:
        """SQL that is true when the entry in the column `entry` may be returned."""
        return f"EXISTS (SELECT 1 FROM {self.table} WHERE entry = {entry} AND {self.where})"

    def allowed(self, entries: Iterable[int]) -> list[int]:
        query = f"SELECT j.value FROM json_each(?) j WHERE {self.allows('j.value')} ORDER BY j.key"
        return self.db.column(query, listed(entries), *self.params)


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
        # As many of the first terms as match at most `most` entries together, and at least one.
        taken = max(bisect(list(accumulate(term.entries for term in terms)), most), 1)
        rare, terms = _any(terms[:taken]), terms[taken:]
        common = terms[:_COMMON_TERMS_USED]
        best = _ranked(corpus, f"{rare} AND {_any(common)}", limit) if common else []
        if len(best) < limit:
            best += _ranked(corpus, rare, limit)
        found |= dict.fromkeys(best)
    return list(found)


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


class Match(NamedTuple):
    score: float  # BM25 over the query's total weight: near 1 when every word is there once
    evidence: float  # BM25 by how specific the words are. One ordinary word that no other has is 1.
    terms: tuple[str, ...]


class Query:
    """A query's terms, weighed against all of the given indexes."""

    def __init__(
        self, query: str, indexes: list[Database], is_word: Callable[[str], bool] | None
    ) -> None:
        """`is_word` tells real words from typos. None leaves typos alone."""
        self.vocabulary = Vocabulary(indexes)
        self.corrected: dict[str, str] = {}
        self.terms: list[Term] = []
        asked, names = words.query_words(query), words.names(query)
        counts = self.vocabulary.counts(word.term for word in asked)
        for word in asked:
            term, trust = word.term, 1.0
            if term not in counts and is_word and self._correct(word, is_word):
                term, trust = words.term(self.corrected[word.text]), weights.CORRECTED_TYPO
                counts |= self.vocabulary.counts([term])
            entries = counts.get(term, 0)
            if word.joined and not entries:
                continue  # an unknown identifier still has its parts
            specificity = 1.0
            # Where the whole identifier is known, a match on one of its parts says little.
            if term in GENERIC_TERMS or word.part_of in counts:
                specificity = weights.GENERIC_WORD
            elif term in names:
                specificity = weights.NAME
            weight = trust * self.vocabulary.rarity(entries)
            self.terms.append(Term(term, entries, weight, specificity))
        known = sorted((term for term in self.terms if term.entries), key=lambda t: t.entries)
        self.known = known[: weights.MAX_TERMS]
        self._total = sum(term.weight for term in self.terms) or 1.0

    def weigh(self, spellings: list[str]) -> list[float]:
        """How much each word of the query matters to its meaning."""
        counts = self.vocabulary.counts(map(words.term, spellings))

        def weight(spelling: str) -> float:
            if spelling in words.STOP_WORDS:
                return weights.FILLER_TOKEN
            entries = counts.get(words.term(spelling))
            return self.vocabulary.rarity(entries) if entries else weights.UNSEEN_TOKEN

        return [weight(spelling) for spelling in spellings]

    def candidates(self, corpus: Corpus, limit: int, most: int = weights.MAX_MATCHES) -> list[int]:
        return candidates(corpus, self.known, limit, most)

    def matches(self, db: Database, entries: Iterable[int]) -> dict[int, Match]:
        k1, b, matches = weights.BM25_K1, weights.BM25_B, {}
        for number, entry in read_entries(db, entries).items():
            damping = k1 * (1 - b + b * entry.length / self.vocabulary.mean_length)
            weight, evidence, found = 0.0, 0.0, []
            for term in self.known:
                count = entry.count(term.text)
                if count:
                    gain = term.weight * count * (k1 + 1) / (count + damping)
                    weight += gain
                    evidence += gain * term.specificity
                    found.append(term.text)
            matches[number] = Match(weight / self._total, evidence, tuple(found))
        return matches

    def coverage(self, match: Match) -> float:
        """The share of the query's weight that the entry has at all."""
        return sum(term.weight for term in self.known if term.text in match.terms) / self._total

    def _correct(self, word: words.Word, is_word: Callable[[str], bool]) -> bool:
        """If the word is a typo, note the closest indexed spelling, the commonest among equals."""
        if word.joined or not word.text.isalpha() or len(self.corrected) >= _MAX_CORRECTIONS:
            return False
        if len(word.text) < 5 or is_word(word.text):
            return False
        options = [option for db in self.vocabulary.indexes for option in _spellings(db, word.text)]
        counts = self.vocabulary.counts(words.term(spelling) for _, spelling in options)
        ranked = [
            (distance, -counts[words.term(spelling)], spelling)
            for distance, spelling in options
            if words.term(spelling) in counts
        ]
        if ranked:
            _, _, self.corrected[word.text] = min(ranked)
        return bool(ranked)


def _spellings(db: Database, word: str) -> Iterator[tuple[int, str]]:
    """Indexed words within a slip or two of `word`, each after its distance."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    slips = 1 if len(word) < 9 else 2
    query = "SELECT max(n), group_concat(word, ' ') FROM words WHERE length(word) = ? AND n > ?"
    for length in range(len(word) - slips, len(word) + slips + 1):
        last, known = db.cache.get((_spellings, length), (0, []))
        newest, added = db.execute(query, (length, last)).fetchone()
        if added:
            known = known + added.split()
            db.cache[_spellings, length] = newest, known
        close = process.extract(word, known, scorer=OSA.distance, score_cutoff=slips, limit=3)
        yield from ((distance, option) for option, distance, _ in close)
