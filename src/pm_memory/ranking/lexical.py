"""Search by words. FTS5 finds candidates; scoring them here lets any entry have a score."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from pm_memory.ranking import terms, weights
from pm_memory.ranking.corpus import Corpus
from pm_memory.ranking.terms import GENERIC_TERMS, Entry, Term, Vocabulary
from pm_memory.store.db import Database
from pm_memory.text import words

_MAX_CORRECTIONS = 8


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
        return terms.candidates(corpus, self.known, limit, most)

    def matches(self, db: Database, entries: Iterable[int]) -> dict[int, Match]:
        return {n: self._match(entry) for n, entry in terms.read_entries(db, entries).items()}

    def coverage(self, match: Match) -> float:
        """The share of the query's weight that the entry has at all."""
        return sum(term.weight for term in self.known if term.text in match.terms) / self._total

    def _match(self, entry: Entry) -> Match:
        k1, b = weights.BM25_K1, weights.BM25_B
        damping = k1 * (1 - b + b * entry.length / self.vocabulary.mean_length)
        weight, evidence, found = 0.0, 0.0, []
        for term in self.known:
            count = entry.count(term.text)
            if count:
                gain = term.weight * count * (k1 + 1) / (count + damping)
                weight += gain
                evidence += gain * term.specificity
                found.append(term.text)
        return Match(weight / self._total, evidence, tuple(found))

    def _correct(self, word: words.Word, is_word: Callable[[str], bool]) -> bool:
        """If the word is a typo, note the closest indexed spelling, the commonest among equals."""
        if word.joined or not word.text.isalpha() or len(self.corrected) >= _MAX_CORRECTIONS:
            return False
        if is_word(word.text):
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


def _spellings(db: Database, word: str) -> list[tuple[int, str]]:
    """Indexed words within a slip or two of `word`, each after its distance."""
    if len(word) < 5:
        return []
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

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
