"""Whether a result is confident: worth an agent's tokens. See docs/design.md."""

from pm_memory.ranking import weights
from pm_memory.ranking.lexical import Match, Query


def by_words(query: Query, match: Match, evidence: float = weights.EVIDENCE) -> bool:
    """Enough rare words are shared, or most of a short query is there."""
    if match.evidence >= evidence:
        return True
    if query.coverage(match) < weights.COVERAGE:
        return False
    specific = any(term.specificity >= 1 and term.text in match.terms for term in query.known)
    return specific or match.evidence >= 0.5


def by_meaning(query: Query, match: Match, cosine: float, late: float) -> bool:
    """The model sees a likeness, with help from shared words; or the words alone are plain."""
    helped = _likeness(cosine, late) + weights.HELP_FROM_WORDS * max(match.evidence - 1, 0)
    return helped >= weights.LIKENESS or by_words(query, match, weights.EVIDENCE_AGAINST_MEANING)


def unrelated(match: Match, cosine: float, late: float) -> bool:
    """Not worth listing even as a weak result."""
    return not match.terms and _likeness(cosine, late) < weights.UNRELATED


def _likeness(cosine: float, late: float) -> float:
    return weights.COSINE_IN_LIKENESS * cosine + (1 - weights.COSINE_IN_LIKENESS) * late
