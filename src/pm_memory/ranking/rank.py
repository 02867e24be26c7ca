"""Ranking the entries of any corpus. See docs/design.md."""

from typing import TYPE_CHECKING, NamedTuple

from pm_memory.ranking import weights
from pm_memory.ranking.lexical import Corpus, Match, Query
from pm_memory.text import words

if TYPE_CHECKING:
    from concurrent.futures import Future

    from pm_memory.ranking.semantic import Embedder, Embedding


class Hit(NamedTuple):
    corpus: Corpus
    entry: int
    score: float
    confident: bool  # worth an agent's tokens
    keyword: Match
    cosine: float | None = None
    late: float | None = None


class Ranking(NamedTuple):
    hits: list[Hit]  # every candidate, best first
    query: Query
    backlog: int = 0  # entries that could be found by keyword only, having no vector yet


class Question:
    """What is asked, embedded at most once however many corpora it is put to."""

    def __init__(
        self,
        asked: str,
        embedder: "Embedder | None" = None,
        *,
        typos: bool = True,
        keywords: bool = True,
        heeds_labels: bool = False,
    ) -> None:
        self.text = asked[: words.MAX_QUERY].encode(errors="replace").decode().replace("\0", " ")
        self.embedder, self.typos, self.keywords = embedder, typos, keywords
        self.heeds_labels = heeds_labels  # whether the person's verdicts on traces apply
        self._embeddings: dict[str, Future[Embedding]] = {}

    @property
    def terms(self) -> list[str]:
        return [word.term for word in words.query_words(self.text)]

    def is_word(self, word: str) -> bool:
        return self.embedder is not None and self.embedder.knows(word)

    def embedding(self, corrected: dict[str, str]) -> "Future[Embedding]":
        assert self.embedder is not None
        asked = " ".join(corrected.get(word.lower(), word) for word in self.text.split())
        if asked not in self._embeddings:
            self._embeddings[asked] = self.embedder.begin(asked)
        return self._embeddings[asked]


def rank(corpora: list[Corpus], question: Question, limit: int) -> Ranking:
    indexes = list(dict.fromkeys(corpus.db for corpus in corpora))
    query = Query(question.text, indexes, question.is_word if question.typos else None)
    limit = max(limit, weights.CANDIDATES)
    if not query.vocabulary.size:
        return Ranking([], query)
    if question.embedder:
        hits, backlog = _hybrid(corpora, question, query, limit)
    else:
        hits, backlog = [], 0
        for corpus in corpora:
            matches = query.matches(corpus.db, query.candidates(corpus, limit))
            hits += [_by_keyword(corpus, query, entry, match) for entry, match in matches.items()]
    return Ranking(sorted(hits, key=lambda hit: (-hit.score, -hit.entry)), query, backlog)


def _by_keyword(corpus: Corpus, query: Query, entry: int, match: Match) -> Hit:
    return Hit(corpus, entry, match.score, _confident_by_words(query, match), match)


def _hybrid(
    corpora: list[Corpus], question: Question, query: Query, limit: int
) -> tuple[list[Hit], int]:
    from pm_memory.ranking.semantic import VectorIndex  # it loads numpy

    assert question.embedder is not None
    pending = question.embedding(query.corrected)
    spaces = {corpus.db: VectorIndex.of(corpus.db, question.embedder) for corpus in corpora}
    for space in spaces.values():
        space.catch_up()
    by_words = [
        query.matches(corpus.db, query.candidates(corpus, limit // 2) if question.keywords else [])
        for corpus in corpora
    ]
    embedding = pending.result()
    probe = spaces[corpora[0].db].probe(embedding, query.weigh(embedding.words))
    hits = []
    for corpus, matches in zip(corpora, by_words, strict=True):
        nearest = spaces[corpus.db].nearest(corpus, probe.vector, limit)
        matches |= query.matches(corpus.db, nearest.keys() - matches.keys())
        compared = spaces[corpus.db].compare(matches, probe)
        for entry, match in matches.items():
            alike = compared.get(entry)
            if alike is None:  # it has no vector yet
                hit = _by_keyword(corpus, query, entry, match)
                hits.append(hit._replace(score=weights.NO_VECTOR_YET * min(match.score, 1.0)))
                continue
            share = weights.COSINE_IN_LIKENESS
            likeness = share * alike.cosine + (1 - share) * alike.late
            if not match.terms and likeness < weights.UNRELATED:
                continue  # not worth listing even as a weak result
            score = weights.LATE_INTERACTION * alike.late + weights.COSINE * alike.focused
            if question.keywords:
                score += weights.KEYWORD * match.score
            # The model sees a likeness, with help from shared words; or the words alone are plain.
            helped = likeness + weights.HELP_FROM_WORDS * max(match.evidence - 1, 0)
            is_plain = _confident_by_words(query, match, weights.EVIDENCE_AGAINST_MEANING)
            is_chance = not match.terms and embedding.is_gibberish
            confident = (helped >= weights.LIKENESS or is_plain) and not is_chance
            hits.append(Hit(corpus, entry, score, confident, match, alike.cosine, alike.late))
    return hits, sum(len(space.waiting) for space in spaces.values())


def _confident_by_words(query: Query, match: Match, evidence: float = weights.EVIDENCE) -> bool:
    """Enough rare words are shared, or most of a short query is there."""
    if match.evidence >= evidence:
        return True
    if query.coverage(match) < weights.COVERAGE:
        return False
    specific = any(term.specificity >= 1 and term.text in match.terms for term in query.known)
    return specific or match.evidence >= 0.5
