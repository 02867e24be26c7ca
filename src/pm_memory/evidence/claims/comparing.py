"""Whether one clause of the evidence says what one clause of a claim says.

Every word of the claim must be accounted for, with the same negation and in the same role.
"""

from collections.abc import Callable
from itertools import combinations, pairwise
from typing import Literal, NamedTuple

from pm_memory.evidence.claims.reading import Clause, Token, are_opposed, key_of
from pm_memory.evidence.claims.vocabulary import DIRECTIONS, LIGHT_VERBS

Verdict = Literal["supported", "contradicted", "not_found"]
AreAlike = Callable[[str, str], bool]  # whether two verbs mean nearly the same
_SAME_SUBJECT = 0.5  # the share of a claim's words that evidence needs in order to contradict it


class Comparison(NamedTuple):
    verdict: Verdict
    share: float = 0.0  # of the claim's words that the evidence has, with its context
    matched: int = 0  # how many it has by itself


def compare(claim: Clause, evidence: Clause, context: list[Token], alike: AreAlike) -> Comparison:
    """`context` holds words that the evidence may leave unsaid, such as those of its title."""
    pairs = _pairs(claim, evidence)
    if not pairs:
        return Comparison("not_found")
    spare = [token for token in evidence.tokens if all(token.key != own.key for own, _ in pairs)]
    unmatched = [token for token in claim.tokens if all(token is not own for own, _ in pairs)]
    understood = {token.key for token in context if not token.is_negated}
    missing = [
        token
        for token in unmatched
        if token.key not in understood
        or any(_displaces(token, other) or _has_its_place(token, other, pairs) for other in spare)
    ]
    share = 1 - len(missing) / len(claim.tokens)
    if len(missing) == 1 and len(pairs) >= 2 and _is_reworded(missing[0], spare, pairs, alike):
        missing = []
    is_limited = evidence.is_weak or any(token.text == "only" for token in spare)
    overstates = claim.is_strong and is_limited and not evidence.is_strong
    if evidence.hedges - claim.hedges or (overstates and not evidence.negations):
        return Comparison("not_found", share, len(pairs))
    if missing:
        differs = all(any(_displaces(token, other) for other in spare) for token in missing)
        is_contradicted = (
            differs and share >= _SAME_SUBJECT and _same_negation(claim, evidence, pairs)
        )
        return Comparison("contradicted" if is_contradicted else "not_found", share, len(pairs))
    if not _same_negation(claim, evidence, pairs) or _roles_differ(claim, evidence, pairs):
        return Comparison("contradicted", share, len(pairs))
    if _mixes_statements(claim, evidence, pairs):
        return Comparison("not_found", share, len(pairs))
    return Comparison("supported", share, len(pairs))


def _mixes_statements(claim: Clause, evidence: Clause, pairs: list[tuple[Token, Token]]) -> bool:
    """ "It is read at night and written by day" does not say that it is written at night.

    A claim about a later part may take only the start of the first part, which is their subject.
    """
    used = {other for _, other in pairs}
    last = max(token.part for token in used)
    if min(token.part for token in used) == last:
        return False
    if claim.tokens[-1].part:  # it has an "and" of its own, so its parts must be the evidence's
        return len({(own.part, other.part) for own, other in pairs}) > len({t.part for t in used})
    own_words = [token for token in evidence.tokens if token.part == last]
    first_part = [token in used for token in evidence.tokens if token.part == 0]
    skips_ahead = any(later and not earlier for earlier, later in pairwise(first_part))
    return own_words[0] not in used or skips_ahead


def _pairs(claim: Clause, evidence: Clause) -> list[tuple[Token, Token]]:
    """Each word of the claim with the same word of the evidence."""
    pairs: list[tuple[Token, Token]] = []
    for position, token in enumerate(claim.tokens):
        # One word cannot stand for two of its synonyms at once.
        taken = [other for own, other in pairs if own.text.rstrip("s") != token.text.rstrip("s")]
        places = [
            place
            for place, other in enumerate(evidence.tokens)
            if _is_same(token, other) and other not in taken
        ]
        if token.is_number:
            places = [n for n in places if _counts_the_same(claim, position, evidence, n)]
        places.sort(key=lambda n: evidence.tokens[n].is_negated != token.is_negated)
        if places:
            pairs.append((token, evidence.tokens[places[0]]))
    return pairs


def _is_same(one: Token, other: Token) -> bool:
    if one.is_exact and other.is_exact:
        is_plural = one.text.isalpha() and one.text.rstrip("s") == other.text.rstrip("s")
        return one.text == other.text or is_plural
    return one.key == other.key


def _counts_the_same(claim: Clause, position: int, evidence: Clause, place: int) -> bool:
    """In "3 retries and 5 workers", the 3 does not count workers."""
    if sum(token.is_number for token in evidence.tokens) < 2:
        return True
    mine, theirs = claim.tokens[position + 1 : position + 2], evidence.tokens[place + 1 : place + 2]
    if mine and theirs:
        return mine[0].key == theirs[0].key
    return (
        position > 0
        and place > 0
        and claim.tokens[position - 1].key == evidence.tokens[place - 1].key
    )


def _displaces(token: Token, other: Token) -> bool:
    """Whether the claim has `token` where the evidence has something that excludes it."""
    if token.is_number or other.is_number:
        return token.is_number and other.is_number
    return (token.is_exact and other.is_exact) or are_opposed(token.key, other.key)


def _has_its_place(token: Token, other: Token, pairs: list[tuple[Token, Token]]) -> bool:
    """Whether both stand right beside the same word, as in "device signs" and "device checks"."""
    if other.text in DIRECTIONS or other.text == "within":
        return False
    return any(
        token.position - own.position == other.position - theirs.position in (-1, 1)
        for own, theirs in pairs
    )


def _is_reworded(
    token: Token, spare: list[Token], pairs: list[tuple[Token, Token]], alike: AreAlike
) -> bool:
    if token.is_exact or any(_displaces(token, other) for other in spare):
        return False
    has_own_verb = any(other.may_be_verb or _has_its_place(token, other, pairs) for other in spare)
    if token.key in map(key_of, LIGHT_VERBS) and not has_own_verb:
        return True
    return token.may_be_verb and any(
        alike(token.text, other.text) for other in spare if not other.is_exact
    )


def _same_negation(claim: Clause, evidence: Clause, pairs: list[tuple[Token, Token]]) -> bool:
    denied_there = any(theirs.is_negated for _, theirs in pairs)
    if not claim.negations or not denied_there:
        return not claim.negations and not denied_there
    denied_in_both = any(own.is_negated and theirs.is_negated for own, theirs in pairs)
    return denied_in_both and claim.negations <= evidence.negations


def _roles_differ(claim: Clause, evidence: Clause, pairs: list[tuple[Token, Token]]) -> bool:
    """The same words can say the opposite: from A to B, or A calls B."""
    # Without a "from" beside it, "to" is mostly part of a verb.
    has_origin = any(token.after == "from" for token in evidence.tokens)
    for direction in DIRECTIONS if has_origin else DIRECTIONS - {"to"}:
        mine = {token.key for token in claim.tokens if token.after == direction}
        theirs = {other.key for _, other in pairs if other.after == direction}
        if mine and theirs and mine.isdisjoint(theirs):
            return True
    order = [other.position for _, other in pairs]
    if claim.is_passive != evidence.is_passive:
        return _agent_is_object(claim, pairs)
    return any(
        order[first] > order[middle] > order[last] and pairs[first][0].after == pairs[last][1].after
        for first, middle, last in combinations(range(len(pairs)), 3)
    )


def _agent_is_object(claim: Clause, pairs: list[tuple[Token, Token]]) -> bool:
    """Whoever follows "by" in the passive must come first in the active."""
    pairs = [pair for pair in pairs if pair[0].text != "only"] or pairs
    if not claim.is_passive:
        agents = [other.after == "by" for _, other in pairs]
        return any(agents) and not agents[0] and not pairs[0][0].after
    in_active_order = sorted(pairs, key=lambda pair: pair[1].position)
    agents = [own.after == "by" for own, _ in in_active_order]
    return any(agents) and not agents[0] and not in_active_order[0][1].after
