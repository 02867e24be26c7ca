"""The relevance floor: whether a result is worth an agent's tokens. See docs/design/ranking.md."""

from pm_memory.core.ranking.lexical import Match, Query

_EVIDENCE = 1.6  # two telling words, or one name that the memory is about
_EVIDENCE_AGAINST_MEANING = 2.5  # where the model sees little likeness, words must say more
_COVERAGE = 0.6
_LIKENESS, _UNRELATED = 0.32, 0.15
_HELP = 0.05  # of likeness, for each word of evidence after the first


def by_words(query: Query, match: Match, evidence: float = _EVIDENCE) -> bool:
    """Enough rare words are shared, or most of a short query is there."""
    if match.evidence >= evidence:
        return True
    telling = any(term.telling >= 1 and term.text in match.terms for term in query.known)
    return query.coverage(match) >= _COVERAGE and (telling or match.evidence >= 0.5)


def by_meaning(query: Query, match: Match, cosine: float, late: float) -> bool:
    """The model sees a likeness, with help from shared words; or the words alone are plain."""
    helped = _likeness(cosine, late) + _HELP * max(match.evidence - 1, 0)
    return helped >= _LIKENESS or by_words(query, match, _EVIDENCE_AGAINST_MEANING)


def unrelated(match: Match, cosine: float, late: float) -> bool:
    """Not worth listing even as a weak result."""
    return not match.terms and _likeness(cosine, late) < _UNRELATED


def _likeness(cosine: float, late: float) -> float:
    return 0.6 * cosine + 0.4 * late
