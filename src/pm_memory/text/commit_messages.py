"""What a commit's message explains, without its trailers and forms."""

import re

MAX_MESSAGE, MAX_REASON = 4000, 520
# Each kind of phrase counts once, by how surely it marks a lesson.
_LESSON_WORDS = {
    r"\bmust(?: not)?\b|\bha(?:s|ve) to\b|\bneeds? to\b|\brequires?\b|\bmuss\b|必须": 1.5,
    r"\botherwise\b|\bor else\b|\bwithout (?:this|it|that)\b|\bsonst\b|否则": 2,
    r"\bsilently\b|\bquietly\b|\bsubtle|\bsurprising|\bunexpected|\bcounter-?intuitive": 2,
    r"\bturns? out\b|\bturned out\b|\bbeware\b|\bgotcha\b|\bpitfall\b|\bcareful\b|\bnote that\b": 2,
    r"\bnever\b|\balways\b|(?:^|\. )(?:do not|don['’]t)\b": 1,
    r"\brace\b|\bdeadlock|\bcorrupt|\bleak|\bdata loss\b|\bhang(?:s|ing)?\b|\bcrash|\bpanic": 1.5,
    r"\bbecause\b|\bsince\b|\bdue to\b|\bcaus(?:es?|ed|ing)\b|\b(?:weil|porque)\b|因为|导致": 1,
    r"\bdoes(?: not|n['’]t)\b|\bcan(?:not|['’]t)\b|\bis not\b|\bunsupported\b|\bignores\b": 1,
    r"\bbr(?:eaks?|oke|oken|eaking)\b|\bfail(?:s|ed|ing|ures?)?\b|\bregress|\bwrong|\btwice\b": 1,
    r"\bassum(?:es?|ed|ption)|\bwork ?around\b|\bquirk|\bonly (?:works|when|if)\b": 1,
}
# Trailers, the forms of pull requests, and what git and its hosts write by themselves.
_NOT_PROSE = re.compile(
    r"\s*(?:(?:[\w-]+-(?:by|id|to|on|url)|cc|refs?|fixes|closes|resolves|see|link|bug|pr)\b:? *"
    r"(?:\S+[,.]?\s*$|.*<.*@|https?:)|#+ |[-*] \[[ x]\]|[-=_*]{3,}\s*$|\||>|\(cherry picked|"
    r"https?://\S+\s*$|🤖|generated with)",
    re.I,
)
_NAMES_THE_REVERTED = re.compile(
    r"(?:this )?reverts? (?:commit )?(?:[0-9a-f]{7,40}|[\w/.-]*#\d+|https?://\S+)"
    r"(?:\s+\([^()]*\)|\s+from https?://\S+|, reversing\s+changes made to [0-9a-f]+)?[.,]?",
    re.I | re.M,
)
_AFTER_THE_REASON = re.compile(r"^(?:#+ *|\*\*)?(?:test(?:ing| plan|s)|checklist)\W*$", re.I | re.M)


def reason(body: str) -> str:
    """The paragraph of the message that explains most, and those after it that fit."""
    body = re.sub(r"(?s)<!--.*?(?:-->|\Z)|```.*?(?:```|\Z)|<details>.*", "", body[:MAX_MESSAGE])
    body = _NAMES_THE_REVERTED.sub("", _AFTER_THE_REASON.split(body)[0])
    paragraphs = []
    for paragraph in re.split(r"\n\s*\n", body):
        lines = [line for line in paragraph.splitlines() if not _NOT_PROSE.match(line)]
        text = " ".join(" ".join(lines).split())
        # A squashed branch lists its commits' subjects with stars.
        if text and not (text.startswith("* ") and len(lines) == 1):
            paragraphs.append(text)
    if len(" ".join(paragraphs)) <= MAX_REASON:
        return " ".join(paragraphs)
    best = max(paragraphs, key=lambda text: weight(text[:MAX_REASON]))
    chosen, *following = paragraphs[paragraphs.index(best) :]
    for paragraph in following:
        if len(chosen) + len(paragraph) > MAX_REASON:
            break
        chosen += f" {paragraph}"
    return chosen


def weight(text: str) -> float:
    """How surely it explains something, where 1 is a single "because"."""
    start = text[:MAX_REASON].lower()
    return sum(weight for words, weight in _LESSON_WORDS.items() if re.search(words, start))


def has_words(text: str, fewest: int) -> bool:
    # Scripts without spaces take about three bytes for each character.
    return len(text.split()) >= fewest or len(text.encode()) - len(text) >= 4 * fewest


def is_by_a_bot(author: str) -> bool:
    return author.startswith(("dependabot", "renovate"))
