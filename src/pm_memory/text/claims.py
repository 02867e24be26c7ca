"""Whether one text says what another says.

A sentence is read as clauses of words. Every word of a claim must then be accounted for in the
evidence, with the same negation and in the same role.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import combinations, pairwise
from operator import eq
from typing import Literal, NamedTuple

from pm_memory.text import prose
from pm_memory.text.words import runs, term

# Rewritten before a text is read, so that one thing has one spelling.
PHRASES = (
    (r"\bcan(?:not|['’]?t)\b", "can not"),
    (r"\bwon['’]t\b", "will not"),
    (r"n['’]t\b|\b(?<=do)nt\b", " not"),
    (r"['’](?:s|re|ve|ll)\b", ""),
    (r"\b(?:rather than|instead of|in place of|as opposed to)\b", "instead"),
    (r"\b((?:chose|choose|prefer|pick|select|favou?r)\w* (?:\S+ ){1,4}?)over\b", r"\1instead"),
    (r"\bwith no\b", "without"),
    (r"\bun(?=(?:supported|used|needed|allowed)\b)", "not "),
    (r"\bno longer\b(?! than)", "not"),
    (r"\b(?:no|not) (?:more|longer|larger) than\b|\bat most\b|\bup to(?= \d)", "maximum"),
    (r"\b(?:no|not) (?:less|fewer) than\b|\bat least\b", "minimum"),
    (r"\b(?:more|larger|greater|bigger|longer|higher|older) than\b", "above"),
    (r"\b(?:less|fewer|smaller|shorter|lower|younger) than\b", "below"),
    (r"\bover(?= \d)", "above"),
    (r"\bunder(?= \d)", "below"),
    (r"\b(?:time[sd]?|timing) out\b", "expires"),
    (r"\b(?:ask(?:s|ed)?) for\b", "request"),
    (
        r"\b(?:turn|switch)(?:e?s|ed)? on\b|\b(?:(?<=\bis )|(?<=\bare ))on(?= by\b|[.,]|$)",
        "enabled",
    ),
    (r"\b(?:turn|switch)(?:e?s|ed)? off\b|\b(?:(?<=\bis )|(?<=\bare ))off\b", "disabled"),
    (r"\b(?:each|every) time\b", "when"),
    (r"\b(?:close to|next to)\b", "near"),
    (r"\bprior to\b", "before"),
    (r"\b(?:due to|because of)\b", "because"),
    (r"\b(?:we|they|it) used to\b", "formerly"),
    (r"\bby default\b", "default"),
    (r"\bby hand\b", "manually"),
    (r"\bdaily\b", "every day"),
    (r"\b(night|hour|week|month|year|quarter)ly\b", r"every \1"),
    (r"\btwice\b", "2 times"),
    (r"(?<=\d) ?%", " percent"),
    (r"(?<=\d),(?=\d{3}\b)", ""),
    (r"\b(\d+(?:\.\d+)?)-?(ms|s|[kmgt]i?b|[a-z]{3,})\b", r"\1 \2"),
)

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBERS = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
_NUMBER_WORDS = r"(?i)\b(?:(?:{})[- ](?:{})|{})\b".format(
    "|".join(_TENS.split()), "|".join(_SMALL.split()[1:10]), "|".join(NUMBERS)
)


def _set_of(text: str) -> frozenset[str]:
    return frozenset(text.split())


# A clause with one of these does not say that the thing is so.
HEDGES = _set_of(
    "tried considered considering proposed previously formerly originally might maybe perhaps "
    "whether hope someday evaluated evaluating would replaced"
)
# What may be so, or often is, does not show that it must be so, or always is.
STRONG = _set_of("must always all every each need needs required requires mandatory")
WEAK = _set_of("may can some most usually sometimes often optionally optional")
# Verbs that say no more than "is" or "must" does, and so need no counterpart.
LIGHT_VERBS = ("store", "need", "contain", "work")
PREPOSITIONS = _set_of("in on at for with from to into by of as per via through inside")
# What follows one of these must be the same in the claim and in the evidence.
DIRECTIONS = _set_of("before after during from to into behind than until")
CONJUNCTIONS = r"because|since|so that|so|but|whereas|while|although|which|therefore"
PRONOUNS = _set_of("it they them this these that which its their")
AUXILIARIES = _set_of("is are was were be been being get gets got")

# A paraphrase adds and drops these freely.
FILLER = (
    PREPOSITIONS
    | PRONOUNS
    | AUXILIARIES
    | _set_of(
        "a an the and or we our us you your i there here those do does did done has have had "
        "having will shall should must can may able always all any every each both also just "
        "then when whenever if where who whose use uses used using make makes made go goes "
        "come comes happen happens stay stays remain remains appear appears out currently still "
        "now ever please own such currently project team set take takes put"
    )
)

# Words of one line say the same thing of software.
SYNONYMS = """
store keep hold live save persist retain reside kept held
need require necessary mandatory
allow permit let accept
delete remove erase purge
clear invalidate flush reset
show display render shown
check verify validate
send deliver dispatch emit transmit sent
receive arrive
start begin launch began begun
end finish stop
expire lapse
fail break crash broke broken
pass succeed
run execute ran
call invoke trigger
write written wrote
read load fetch retrieve
build compile built
create generate produce
choose pick select adopt prefer chose chosen
change modify edit alter update
limit cap maximum max restrict
minimum min
above exceed higher later newer
below under lower earlier older
contain include
handle process manage
own owner maintain maintainer responsible
lose lost
fast quick
error exception
admin administrator
database db
repository repo
configuration config setting
directory folder
documentation doc
application app
production prod
environment env
authentication auth
customer client
second sec s
minute min
millisecond ms
valid last
unavailable unreachable
retry reattempt
"""

# Words of one line exclude each other.
CONTRASTS = """
before after during within
above below
maximum minimum
up down
first last
oldest newest
next previous
enable disable
allow deny block
pass fail
create delete read write change
start end
send receive
include exclude
increase decrease
need optional skip
public private internal
online offline
synchronous asynchronous
manually automatically
local remote
production staging development
millisecond second minute hour day night week month year
kb mb gb tb
morning afternoon evening night
monday tuesday wednesday thursday friday saturday sunday
"""


_TOKEN = r"[-+]?\d+(?:[.:]\d+)*(?!\w)|--?\w[\w-]*|\w+(?:[./@]\w+|-\w*\d\w*)*[+#]*|[,<>≤≥]=?"
_CLAUSE_END = rf"(?i)(;|: |\s[—–-]\s|[()]|,? \b(?:{CONJUNCTIONS})\b|, and\b)"
Verdict = Literal["supported", "contradicted", "not_found"]
AreAlike = Callable[[str, str], bool]  # whether two verbs mean nearly the same
_SAME_SUBJECT = 0.5  # the share of a claim's words that evidence needs in order to contradict it
_MOST_OF_IT = 0.8
_GRAMMAR = FILLER | prose.NEGATORS | prose.EXCLUDERS | prose.PROHIBITIONS | {"¬"}
_BEFORE_A_VERB = AUXILIARIES | set("we must should can may not never will".split())


class Token(NamedTuple):
    position: int
    text: str
    key: str  # the same for a word's forms and its synonyms
    is_exact: bool  # a name or a number, for which nothing else may stand
    is_negated: bool
    after: str  # the preposition whose phrase it is in
    may_be_verb: bool
    part: int  # how many times "and" stands before it in its clause

    @property
    def is_number(self) -> bool:
        return self.key.lstrip("-+")[:1].isdigit()


class Clause(NamedTuple):
    tokens: list[Token]
    negations: int
    is_passive: bool
    hedges: frozenset[str]
    is_strong: bool  # it says "must" or "always"
    is_weak: bool  # it says "may" or "sometimes"
    is_relative: bool  # it is about the words just before it
    refers_back: bool  # it leaves its subject or object to the clause before


class Comparison(NamedTuple):
    verdict: Verdict
    share: float = 0.0  # of the claim's words that the evidence has, with its context
    matched: int = 0  # how many it has by itself


def says(text: str, statement: str, *, loosely: bool = False) -> bool:
    """Whether `text` bears out each clause of `statement`, and contradicts none.

    `loosely` asks only for most of the statement's words, each negated as it is there.
    """
    stated, own = _clauses_of(statement), _clauses_of(text)
    verdicts = [{compare(claim, clause, [], eq).verdict for clause in own} for claim in stated]
    if any("contradicted" in each for each in verdicts):
        return False
    wanted = {(token.key, token.is_negated) for claim in stated for token in claim.tokens}
    if len(wanted) < 2:  # one word turns up by chance
        start = statement.rstrip(".!。").casefold()
        return any(each.casefold().startswith(start) for each in prose.sentences(text))
    shared = wanted & {(token.key, token.is_negated) for clause in own for token in clause.tokens}
    if loosely and len(shared) >= max(2, _MOST_OF_IT * len(wanted)):
        return True
    return all("supported" in each for each in verdicts)


@lru_cache(maxsize=256)  # one statement is compared with many texts
def _clauses_of(text: str) -> list[Clause]:
    return [clause for sentence in prose.sentences(text) for clause in clauses(sentence)]


def clauses(sentence: str) -> list[Clause]:
    sentence = re.sub(_NUMBER_WORDS, _as_digits, sentence)
    for pattern, replacement in PHRASES:
        sentence = re.sub(pattern, replacement, sentence, flags=re.IGNORECASE)
    parts = ["", *re.split(_CLAUSE_END, sentence)]
    found = (_clause(text, link) for link, text in zip(parts[::2], parts[1::2], strict=True))
    return [clause for clause in found if clause.tokens]


def outer_phrases(clause: Clause) -> tuple[list[Token], list[Token]]:
    """Its first and its last words that stand side by side: what a pronoun after it may mean."""
    phrases: list[list[Token]] = []
    for token in clause.tokens:
        if phrases and phrases[-1][-1].position == token.position - 1:
            phrases[-1].append(token)
        else:
            phrases.append([token])
    return phrases[0], phrases[-1]


def _key_of(word: str) -> str:
    stem = term(word)
    return _synonyms().get(stem, stem)


def _are_opposed(one: str, other: str) -> bool:
    """Whether two keys exclude each other, as `before` and `after` or `safe` and `unsafe` do."""
    shorter, longer = sorted((one, other), key=len)
    if longer in (prefix + shorter for prefix in ("un", "in", "im", "non", "dis", "de", "a")):
        return True
    return one != other and any({one, other} <= group for group in _contrasts())


def _clause(text: str, link: str) -> Clause:
    """`link` is what joins it to the clause before, if there is one."""
    words = _words(text)
    plain = [word.lower() for word in words]
    is_prohibited = not prose.PROHIBITIONS.isdisjoint(plain[1:])
    negations = int(is_prohibited)
    tokens: list[Token] = []
    negated_from: int | None = None  # the position in `tokens` at which a negation began
    is_short_negation = False
    after = ""
    for position, (word, lower) in enumerate(zip(words, plain, strict=True)):
        before = plain[position - 1] if position else ""
        has_content = negated_from is not None and len(tokens) > negated_from
        if lower in prose.NEGATORS or lower in prose.EXCLUDERS or lower == "¬":
            negations += 1
            negated_from = len(tokens)
            is_short_negation = lower in prose.EXCLUDERS or before == ","
        elif has_content and is_short_negation and (lower == "," or lower in PREPOSITIONS):
            negated_from = None
        elif has_content and lower == "," and "or" not in plain[position:]:
            negated_from = None  # but not inside a list, as in "never a, b or c"
        if lower in (",", "and"):
            after = ""
        elif lower not in _GRAMMAR or word in ("US", "IT"):
            has_capital = word[0].isupper() and bool(link or position)
            is_name = has_capital or bool(re.search(r"[\d_./@+#<>-]|.[A-Z]", word))
            is_exact = is_name or lower.lstrip("-+")[:1].isdigit()
            token = Token(
                position=position,
                text=lower,
                key=lower if is_exact and not lower.isalpha() else _key_of(lower),
                is_exact=is_exact,
                is_negated=is_prohibited or negated_from is not None,
                after=after,
                part=plain[:position].count("and"),
                may_be_verb=bool(re.search(r"\w{3}(?:ed|ing)$", lower)) or before in _BEFORE_A_VERB,
            )
            tokens.append(token)
        if lower in PREPOSITIONS or lower in DIRECTIONS:
            after = lower
    is_passive = any(
        word in AUXILIARIES and re.search(r"(?:ed|en|t|un|ld)\b", " ".join(plain[n + 1 : n + 3]))
        for n, word in enumerate(plain)
    )
    lacks_subject = bool(link and plain) and plain[0] in AUXILIARIES
    return Clause(
        tokens=tokens,
        negations=negations,
        is_passive=is_passive,
        hedges=HEDGES.intersection(plain),
        is_strong=not STRONG.isdisjoint(plain),
        is_weak=not WEAK.isdisjoint(plain),
        is_relative=link.endswith(("which", "(", ": ")),
        refers_back=lacks_subject or not PRONOUNS.isdisjoint(plain),
    )


def _words(text: str) -> list[str]:
    """In scripts without spaces each character is a word, and `¬` stands for a negation."""
    words: list[str] = []
    for index, run in enumerate(runs(text)):
        if index % 2:
            words[:0] = ["¬" for _ in re.findall(prose.UNSPACED_NEGATORS, run)]
            words += re.sub(prose.UNSPACED_NEGATORS, "", run)
        else:
            words += re.findall(_TOKEN, re.sub(r"(?<=[^\W\d])-(?=[^\W\d]+\b)", " ", run))
    return words


def _as_digits(number: re.Match[str]) -> str:
    return str(sum(NUMBERS[word] for word in re.split("[- ]", number[0].lower())))


@cache
def _synonyms() -> dict[str, str]:
    lines = [[term(word) for word in line.split()] for line in SYNONYMS.splitlines()]
    return {stem: stems[0] for stems in lines for stem in stems}


@cache
def _contrasts() -> list[frozenset[str]]:
    return [frozenset(map(_key_of, line.split())) for line in CONTRASTS.splitlines()]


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
        is_denied = differs and share >= _SAME_SUBJECT and _same_negation(claim, evidence, pairs)
        return Comparison("contradicted" if is_denied else "not_found", share, len(pairs))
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
        free = ((n, other) for n, other in enumerate(evidence.tokens) if other not in taken)
        places = [n for n, other in free if _is_same(token, other)]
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
    is_first = position == 0 or place == 0
    return not is_first and claim.tokens[position - 1].key == evidence.tokens[place - 1].key


def _displaces(token: Token, other: Token) -> bool:
    """Whether the claim has `token` where the evidence has something that excludes it."""
    if token.is_number or other.is_number:
        return token.is_number and other.is_number
    return (token.is_exact and other.is_exact) or _are_opposed(token.key, other.key)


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
    if token.key in map(_key_of, LIGHT_VERBS) and not has_own_verb:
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
    if claim.is_passive != evidence.is_passive:
        # Whoever follows "by" in the passive must come first in the active.
        pairs = [pair for pair in pairs if pair[0].text != "only"] or pairs
        if claim.is_passive:
            pairs = sorted(((other, own) for own, other in pairs), key=lambda p: p[0].position)
        agents = [passive.after == "by" for _, passive in pairs]
        return any(agents) and not agents[0] and not pairs[0][0].after
    order = [other.position for _, other in pairs]
    return any(
        order[first] > order[middle] > order[last] and pairs[first][0].after == pairs[last][1].after
        for first, middle, last in combinations(range(len(pairs)), 3)
    )
