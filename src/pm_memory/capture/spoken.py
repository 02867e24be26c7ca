"""Finding the sentences of a prompt that seem to state something lasting."""

import re
from collections.abc import Iterable

from pm_memory.capture import cues
from pm_memory.memory_types import CONSTRAINT, DECISION, FACT, PREFERENCE
from pm_memory.model import clip
from pm_memory.redact.spans import without_private
from pm_memory.text import prose
from pm_memory.text.words import GENERIC_WORDS, STOP_WORDS

MAX_STATEMENTS = 3  # of one prompt
MAX_STATEMENT_CHARS = 400
# Of a longer prompt only the two ends are read. What lies between them was pasted.
_END_CHARS = 1000
_MAX_TITLE = 160
_LONGEST_CUE = 5  # words
_PLAN = "Implement the following plan:"  # how Claude Code hands an approved plan back
_LIMITING = frozenset("for in on at with if when once before after never not dont do code".split())
_FEW_WORDS = 4
_SHORTEST_KEPT = 12  # bytes. "Yes, always" means something to the agent, and nothing in a list.
_CLAUSE_ENDS = dict.fromkeys(map(ord, ",.;:!?()[]—–¿¡…\n،।"), " ^ ")
_PUNCTUATION = {**_CLAUSE_ENDS, **dict.fromkeys(map(ord, "'’*_"))}
_PASTED_STARTS = (">", "$ ", "//", "/*", "#", "<", "{", "}", "|", "+", 'File "', "❯", "⎿")
_CODE_SIGNS = frozenset("{}[]<>=|\\;_/$")
# A time, a level or an error's name, as lines of a log begin; or a place in a file.
_LOG_LINE = (
    r"\W{0,3}(?:\d+[-:/]\d+[-:/]\d|(?:DEBUG|INFO|WARN\w*|ERROR|FATAL|FAIL\w*|E )\b"
    r"|(?:\w*(?:Error|Exception|Warning)|error|warning|fatal|hint|panic|npm \w+)(?:\[\w+\])?[:!] "
    r"|\S+:\d+[: ]|\d+:\d+ |at \S+ ?\()"
)


def lasting_statements(prompt: str) -> list[str]:
    """Each such sentence, with a neighbour where it would say too little alone."""
    if not _may_hold_a_cue(ends(prompt)):
        return []
    # Private text goes first, since its tags may stand in lines that count as pasted.
    return _statements_in(own_words(without_private(prompt)))


def redacted_statements(prompt: str) -> list[str]:
    """The same, fit to keep. They are redacted in their context, and only then cut out of it."""
    from pm_memory.store.cleaner import Cleaner

    text = Cleaner(bulk=True)(own_words(without_private(prompt)))
    statements = [clip(statement, MAX_STATEMENT_CHARS) for statement in _statements_in(text)]
    return [statement for statement in statements if len(statement.encode()) >= _SHORTEST_KEPT]


def _statements_in(text: str) -> list[str]:
    parts = prose.sentences(text)
    found = [at for at, sentence in enumerate(parts) if _is_lasting(sentence)]
    statements: list[str] = []
    for at in found:
        if not any(parts[at] in statement for statement in statements):
            statements.append(_with_neighbours(parts, at))
    return statements[:MAX_STATEMENTS]


def is_outright(sentence: str) -> bool:
    """Whether it says in so many words that it is for later too."""
    return _has(_normalised(sentence), cues.OUTRIGHT) or _has(sentence, cues.UNSPACED_OUTRIGHT)


def rule_in(statement: str) -> str:
    """The statement without an opening such as "Also, from now on,", which only asks to keep it."""
    rest = re.sub(cues.PREAMBLE, "", statement)
    words = rest.split(" ")
    for length in range(min(_LONGEST_CUE, len(words) - 1), 0, -1):
        opening, after = " ".join(words[:length]), " ".join(words[length:])
        # "Next time you deploy, …" needs its opening, and so does "Never again: …".
        is_a_condition = opening[-1:].isalpha() and re.match(r"(?i)(?:you|we|i) [^.]*,", after)
        is_a_cue = _only_asks_to_keep(opening) and not prose.forbids(opening)
        if (is_a_cue and not is_a_condition) or _is_small_talk(opening):
            rest = re.sub(r"^(?:that|to) |^[-–—] ", "", after)
            break
    if len(rest.encode()) < _SHORTEST_KEPT:
        return statement
    if rest != statement:
        return rule_in(rest)
    # A name, such as `pnpm`, keeps its case.
    is_a_word = words[0] in STOP_WORDS or prose.is_instruction(" ".join(words[:2]))
    return rest[0].upper() + rest[1:] if is_a_word else rest


def _is_small_talk(opening: str) -> bool:
    """Such as "By the way," or "One more thing:". "For new code," limits the rule, and is none."""
    words = opening.lower().rstrip(",:").split()
    is_plain = set(words) <= STOP_WORDS | GENERIC_WORDS | {"one"}
    return opening.endswith((",", ":")) and is_plain and _LIMITING.isdisjoint(words)


def title_of(statement: str) -> str:
    rule = re.sub(r"(?i)^we(?:['’]ve)? (?:decided|agreed) (?:to|that) ", "", rule_in(statement))
    sentences = [each for each in prose.sentences(rule_in(rule)) if not _only_asks_to_keep(each)]
    return clip(" ".join(sentences).rstrip(".!。") or rule, _MAX_TITLE)


def type_of(statement: str) -> str:
    rule = rule_in(statement)
    if _has(_normalised(rule), cues.DECIDED):
        return DECISION.name
    is_a_wish = rule.lower().startswith(("i ", "i'", "my "))
    if (prose.is_binding(rule) or _asks_to_stop_a_habit(_normalised(rule))) and not is_a_wish:
        return CONSTRAINT.name
    if re.search(cues.PREAMBLE, statement) and not (is_a_wish or prose.is_instruction(rule)):
        return FACT.name
    return PREFERENCE.name


def _only_asks_to_keep(text: str) -> bool:
    said = " ".join(_normalised(text).replace("^", "").split())
    said = re.sub(" (?:that|this)$", "", said)
    return not said or any(said == cue.strip(" ^") for cue in cues.OUTRIGHT)


def own_words(prompt: str) -> str:
    """The prompt without the code, logs, quotations and plans that were pasted into it."""
    if prompt.startswith(_PLAN):  # the agent wrote it
        prompt = prompt.partition("User feedback on this plan:")[2]
    outside_fences = "\n".join(prompt.split("```")[::2])
    lines = ends(outside_fences).splitlines()
    if len(lines) == 1:  # Claude Code has taught people to start a note for memory with `#`
        lines = [lines[0].removeprefix("#")]
    return "\n".join(line.strip() for line in lines if line.strip() and not _is_pasted(line))


def ends(text: str) -> str:
    """A short text whole, or the start and the end of a long one."""
    if len(text) <= 2 * _END_CHARS:
        return text
    # Cut between words and lines: a part of a secret would not be recognised as one.
    start = re.sub(r"[!-~]+$", "", text[:_END_CHARS])
    end = re.split(r"\n|[.。] ?(?=\s|[^!-~])", text[-_END_CHARS:], maxsplit=1)[1:]
    return "\n".join([start, *end])


def _is_pasted(line: str) -> bool:
    text = line.strip()
    is_item = text.startswith(("- ", "* ")) or text[:1].isdigit()
    if line.startswith(("    ", "\t")) and not is_item:
        return True
    if text.startswith(_PASTED_STARTS):
        return True
    prose = " ".join(text.split("`")[::2])
    signs = sum(char in _CODE_SIGNS for char in prose)
    if prose.endswith(("{", ");", "};")) or signs > max(3, len(prose) // 10):
        return True
    return re.match(_LOG_LINE, text) is not None


def _may_hold_a_cue(text: str) -> bool:
    """A quick look, so that most prompts cost no more than this."""
    words = _normalised(text)
    if _has(words, cues.OUTRIGHT) or _has(words, cues.GENERAL) or " stop " in words:
        return True
    return _is_about_every_case(words) or not text.isascii()


def _is_lasting(sentence: str) -> bool:
    said = re.sub(r'`[^`]*`|"[^"]*"|“[^”]*”|\S+[-_/.=]\w\S*[-_/.=]\S+|--\S+', "it", sentence)
    words = _without_fault_reports(_without_look_alikes(_normalised(said)))
    if _has(words, cues.OUTRIGHT) or _has(said, cues.UNSPACED_OUTRIGHT):
        return True
    if _is_question(said, words) or _has(words, cues.ONLY_FOR_NOW):
        return False
    if _has(words, cues.GENERAL) or _has_unspaced_rule(said):
        return True
    return _asks_to_stop_a_habit(words) or _is_about_every_case(words)


def _normalised(text: str) -> str:
    """Lower-case words between single spaces, with `^` at the start of each clause."""
    words = ["^"]
    for word in text.lower().translate(_PUNCTUATION).split():
        opens_clause = word in cues.OPENERS and (words[-1] == "^" or word in ("please", "but"))
        words.append("^" if opens_clause else word)
    return f" {' '.join(words)} ^ "


def _without_look_alikes(words: str) -> str:
    for phrase in cues.LOOK_ALIKES:
        words = words.replace(phrase, " ")
    kept = words.split()
    for at, word in enumerate(kept[:-1]):
        is_an_order = kept[at - 1] in ("^", "should", "must", "to", "we")
        verb = kept[at + 1]
        is_inflected = verb.endswith(("s", "ed")) and not verb.endswith(("ss", "eed", "embed"))
        describes = word == "never" and is_inflected and kept[at - 1] != "are"
        is_symptom = word in ("always", "never") and verb in cues.SYMPTOMS
        if (describes or is_symptom) and not is_an_order:
            kept[at] = "it"
    return f" {' '.join(kept)} "


def _without_fault_reports(words: str) -> str:
    """Without the "always" of "the test always fails", in languages other than English."""
    kept = words.split()
    clause_start = 0
    for at, word in enumerate(kept):
        if word == "^":
            clause_start = at
        elif word in cues.HOW_OFTEN:
            # The verb stands before it, or just after. A later one is in a clause of its own.
            near = kept[clause_start : at + 3]
            if not cues.FAULTS.isdisjoint(near):
                kept[at] = "it"
    return f" {' '.join(kept)} "


def _has_unspaced_rule(sentence: str) -> bool:
    for cue in cues.UNSPACED_GENERAL:
        _, found, rest = sentence.partition(cue)
        if found and not rest.lstrip().startswith(cues.UNSPACED_FAULTS):
            return True
    return False


def _is_question(sentence: str, words: str) -> bool:
    """A request such as "can you always …?" is none."""
    if _has(words, (" can you ", " could you ", " would you ", " can we ", " could we ")):
        return False
    first = words.replace("^", "").split()[:2]
    if f" {' '.join(first)} ".startswith(cues.WHY) or sentence.startswith(cues.UNSPACED_WHY):
        return True
    asks = bool(first) and first[0] in cues.QUESTION_WORDS and first != ["do", "not"]
    if sentence.endswith(("?", "？", "؟")):
        return asks or "," not in sentence or sentence.startswith("¿")
    return asks and first[0] not in ("when", "where", "do")


def _asks_to_stop_a_habit(words: str) -> bool:
    return re.search(r"(?:\^|you|to) stop \w+ing ", words) is not None


def _is_about_every_case(words: str) -> bool:
    rests = (words.partition(phrase)[2] for phrase in cues.EVERY if phrase in words)
    return any(_has(f" {rest.partition('^')[0]}", cues.MODALS) for rest in rests)


def _has(text: str, phrases: Iterable[str]) -> bool:
    return any(phrase in text for phrase in phrases)


def _with_neighbours(parts: list[str], at: int) -> str:
    sentence = parts[at]
    if sentence.endswith((":", "：")):  # it introduces what follows
        return " ".join(parts[at:])
    is_short = len(sentence.split()) <= _FEW_WORDS and len(sentence.encode()) < 25
    if not is_short:
        return sentence
    if at > 0:  # as in "We deploy from main. Remember that."
        return f"{parts[at - 1]} {sentence}"
    return " ".join(parts[: at + 2])
