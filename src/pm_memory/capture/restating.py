"""Whether a memory says what a candidate says. In doubt it does not, so the candidate stays.

Texts are compared clause by clause. Shared words are not enough: "Use Redis for sessions" has all
those of "Never use Redis for sessions".
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from pm_memory.capture.spoken import without_preamble
from pm_memory.memory_types import FAILED_ATTEMPT
from pm_memory.model import Record
from pm_memory.store.inbox import Candidate
from pm_memory.store.log.ops import timestamp
from pm_memory.text import filler
from pm_memory.text.words import without_accents, words

_NEGATIONS = frozenset(
    without_accents(
        """never not no none nor dont doesnt cant cannot wont isnt arent mustnt shouldnt avoid stop
        forbidden banned prohibited instead rather over nicht nie niemals kein keine keinen
        vermeide verboten ne pas jamais évite interdit nunca jamás evita prohibido não evite non
        mai niet nooit geen nigdy asla не никогда нельзя запрещено ніколи नहीं मत لا không đừng
        jangan tidak"""
    ).split()
)
_UNSPACED_NEGATIONS = tuple("不 别 別 勿 禁 ない ません 금지 않 지마 말 ไม่ ห้าม".split())
# These say that something is a rule, and not what the rule is.
_FRAMING = (
    r"(?i)\b(?:always|use[sd]?|using|prefer|remember|make sure|keep in mind|going forward|btw"
    r"|in (?:the )?future|as a rule|immer|ab jetzt|toujours|désormais|siempre|sempre|всегда)\b"
)
# These are filler in a search, but a rule turns on them.
_DECISIVE = frozenset("before after only above below".split())
# Punctuation, a reason, or the rejected half of a choice, as in "pnpm instead of yarn".
_BETWEEN_CLAUSES = (
    r"(?i)[,.;:!?](?:\s|$)|[\n—，。；：！？]| (?:but|because|since|so) "
    r"| (?=instead of |rather than |over |and (?:never|not|don))"
    r"|(?<!\bdo)(?<!does)(?<!must)(?<!should)(?<!\bmay)(?<!\bis)(?<!\bare) (?=not )"
)
_FEW_WORDS = 3
_ANSWER_SECONDS = 600
_MOST_OF_IT = 0.6


class _Clause(NamedTuple):
    is_negative: bool
    subject: frozenset[str]  # the terms that matter
    terms: frozenset[str]  # all of them, since what counts as filler depends on the whole text


def restated(candidates: list[Candidate], records: Iterable[Record]) -> set[str]:
    """The ids of the candidates that one of these memories says too."""
    stated = {each.id: _clauses(without_preamble(each.text)) for each in candidates}
    found: set[str] = set()
    for record in records:
        text = "\n".join(record.content.get(name, "") for name in ("title", "summary", "command"))
        for candidate in candidates:
            if not _can_replace(record, candidate):
                continue
            is_enough = _says_most_of if _was_asked_for(record, candidate) else _says_the_same
            if is_enough(_clauses(text), stated[candidate.id]):
                found.add(candidate.id)
    return found


def _was_asked_for(record: Record, candidate: Candidate) -> bool:
    """Whether an agent saved it just after the prompt hook asked for this statement."""
    is_soon_after = record.updated_at <= timestamp(candidate.at + _ANSWER_SECONDS)
    return candidate.origin == "prompt" and record.source.get("kind") == "agent" and is_soon_after


def _says_most_of(saved: list[_Clause], stated: list[_Clause]) -> bool:
    """An agent words a rule in its own way, so the clauses need not line up."""
    subject = {term for clause in stated for term in clause.subject}
    shared = subject & {term for clause in saved for term in clause.terms}
    forbids = any(clause.is_negative for clause in stated)
    keeps_the_sense = not forbids or any(clause.is_negative for clause in saved)
    is_most = len(shared) >= max(2, _MOST_OF_IT * len(subject))
    return (is_most and keeps_the_sense) or _says_the_same(saved, stated)


def _can_replace(record: Record, candidate: Candidate) -> bool:
    """A summary, a question or a dead end may have a rule's words without making it a rule."""
    if record.status != "current" or not record.traits.is_lasting:
        return False
    return record.type != FAILED_ATTEMPT.name or candidate.type == FAILED_ATTEMPT.name


def _says_the_same(saved: list[_Clause], stated: list[_Clause]) -> bool:
    # A clause of filler alone, such as "from now on", counts only when there is no other.
    clauses = [clause for clause in stated if clause.subject]
    if not clauses:
        clauses = [clause._replace(subject=clause.terms) for clause in stated]
    if clauses and all(any(_covers(own, clause) for own in saved) for clause in clauses):
        return True
    return _makes_the_same_choice(saved, clauses)


def _covers(saved: _Clause, stated: _Clause) -> bool:
    if saved.is_negative != stated.is_negative or not stated.subject <= saved.terms:
        return False
    # A word or two turn up by chance in a clause about something else.
    return len(stated.subject) >= _FEW_WORDS or len(saved.subject) <= 2 * len(stated.subject)


def _makes_the_same_choice(saved: list[_Clause], stated: list[_Clause]) -> bool:
    """Whether both reject the same thing in favour of the same other, as in "pnpm, not yarn"."""
    if [clause.is_negative for clause in stated] not in ([False, True], [True, False]):
        return False
    chosen, rejected = sorted(stated, key=lambda clause: clause.is_negative)
    if len(rejected.subject) > 1 or len(chosen.subject) > _FEW_WORDS:
        return False
    for pair in pairwise(saved):
        own_chosen, own_rejected = sorted(pair, key=lambda clause: clause.is_negative)
        is_a_choice = own_rejected.is_negative and not own_chosen.is_negative
        # With more than one word of its own, it may choose for another purpose.
        is_alike = own_chosen.subject & chosen.subject and len(own_chosen.subject) <= 2
        if is_a_choice and is_alike and own_rejected.subject == rejected.subject:
            return True
    return False


@lru_cache(maxsize=256)  # each candidate is compared with many memories
def _clauses(text: str) -> list[_Clause]:
    clauses = map(_clause, re.split(_BETWEEN_CLAUSES, text))
    return [clause for clause in clauses if clause.terms]


def _clause(text: str) -> _Clause:
    found = words(text, query=True)
    is_negative = any(word.text in _NEGATIONS and not word.part_of for word in found)
    if any(negation in text for negation in _UNSPACED_NEGATIONS):
        is_negative = True
    mattering = filler.content_words(re.sub(_FRAMING, "it", text))
    mattering += [word for word in found if word.text in _DECISIVE]
    subject = {word.term for word in mattering if word.text not in _NEGATIONS}
    return _Clause(is_negative, frozenset(subject), frozenset(word.term for word in found))
