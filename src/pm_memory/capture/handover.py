"""The few lines that tell the next conversation what was asked, what was done and what is left."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pm_memory.model import clip
from pm_memory.text import markdown, prose
from pm_memory.text.markdown import Block

# Sizes in bytes, which follow tokens in any script. Together they come to about 190 tokens.
_ASKED, _DONE, _LEFT = 240, 170, 250
_MOST_REQUESTS = 4
_BETWEEN_REQUESTS = " → "
_LEFT_NAME = (
    r"(?:what(?:['’]s| is)? |still |work |known |suggested |recommended |possible )?"
    r"(?:remaining|remains|left|next(?: up)?|up next|to[- ]?dos?|open|outstanding|pending|missing"
    r"|not (?:yet )?(?:done|started|implemented|finished)(?: yet)?|unfinished|incomplete"
    r"|in progress|follow[- ]?ups?|blocked|blockers"
    r"|(?:noch )?(?:offene?|ausstehend|zu tun)|nächste|verbleibende?"
    r"|(?:ce qui |il )?reste(?: à faire)?|à faire|prochaines?|pendientes?|(?:lo que |o que )?falta"
    r"|próximos?|siguientes?|pendentes?|da fare|prossimi|nog te doen|volgende|do zrobienia"
    r"|(?:что )?осталось(?: сделать)?|следующие|не сделано"
    r"|剩余|待办|未完成|下一步|后续|残り|残作業|未対応|次のステップ|남은|다음)"
    r"(?: ?(?:work|tasks?|items?|steps?|questions|issues|points|to do|punkte|schritte|aufgaben"
    r"|étapes?|pasos?|passos?|passi|stappen|шаги|工作|事项|步骤|の作業|작업|단계))?"
)
# That name as a label, perhaps with an aside: "Remaining work (not started):", "Left for you:".
_LEFT_LABEL = (
    rf"(?i)[\W_]*{_LEFT_NAME}(?: (?:(?:for|before|after) |[&/(\[—–-])[^:：.]{{0,40}})?"
    r"(?:[^\w:：.!?]*(?:[:：]|$)|\]\s|\s[—–]\s)"
)
# A heading is dropped whole, so there the name may stand among other words.
_LEFT_HEADING = (
    r"(?i)(?!.*\b(?:fixed|resolved|completed|finished the|added)\b).*\b(?:remaining|outstanding"
    r"|still|left to|to do|not (?:yet|done)|next steps?|follow-ups?|open questions|known issues)\b"
)
_DONE_LABEL = r"(?i)^[\W_]*(?:summary|done|completed|what I did|erledigt|fait|hecho|сделано) ?[:：]"
_SAYS_UNFINISHED = (
    r"(?i)\bstill (?:needs?|to|fail|missing|open|pending|ha(?:s|ve) to)|\bleft to do\b"
    r"|(?:\bnot|n['’]t)\b[^,;]{0,80}\byet\b|\byet to\b|\bnext step\b"
    r"|\b(?:is|are) (?:left|remaining|next|failing)\b|\bremains? (?:to|open)"
    r"|\b(?:did|have|has|could)(?: not|n['’]t) (?:get|finish|run|been|test|start|implement)"
    r"|(?:\bnot|n['’]t) (?:done|started|finished|implemented|migrated|tested)\b"
    r"|^next,? (?:I|we)(?:['’]ll| will)\b|\b(?:I|we)(?:['’]ll| will)\b[^,;]{0,80}\bnext\W*$"
    r"|\byou(?:['’]ll| will) need to\b"
    r"|\bnoch (?:nicht|offen|aus)\b|\bfehl(?:t|en) noch\b|\bpas encore\b|\breste à\b|\bil reste\b"
    r"|\b(?:todavía|aún) (?:no|falta)|\bqueda pendiente|^faltan?\b|\bainda (?:não|falta)"
    r"|\bnon (?:\w+ )?ancora\b|\bnog niet\b|\bjeszcze nie\b|\b(?:ещ[её]|пока) не\b|\bосталось\b"
    r"|还没|还需要|尚未|まだ.{0,30}(?:ません|ない)|아직"
)
_NOTHING = r"(?i)(?:nothing|none|nichts|rien|nada|ничего)(?:\W*$| (?:else |more )?(?:is|remains)\b)"
_OFFER = (
    r"(?i)(?:just |please )?let me know|(?:do you )?want me to|would you like|shall I|should I"
    r"|if you(?:['’]d| would)? (?:like|want),? I|(?:I['’]m )?happy to|feel free|say the word"
    r"|sag(?:t|en Sie)? (?:mir )?bescheid|soll ich|dis-moi|avísame|дай(?:те)? знать|如果需要"
)
_TICKED, _UNTICKED = r"\[[xX]\]|[✅✔✓☑]\ufe0f?", r"\[ \]|[☐⬜🔲⏳🚧❌]\ufe0f?"
_BOLD_LEVEL = 7  # a line in bold is a heading below all others


class Progress(NamedTuple):
    done: str
    left: str


UNFINISHED = Progress("", "the latest request, whose turn was cut off or is still running.")


def read_progress(message: str) -> Progress:
    """An agent's closing words, with those about unfinished work set apart."""
    done: list[str] = []
    left: list[str] = []
    headings: list[str] = []
    left_level = 0  # of the heading that what is left stands under
    in_list = awaits_text = False
    for line in _lines(message):
        if line.level:
            in_list = awaits_text = False
            if not left_level or line.level <= left_level:
                left_level = line.level if _heads_what_is_left(line.text) else 0
            if not left_level:
                headings.append(line.text)
            continue
        # A label with nothing after it also takes the paragraph below.
        in_list = awaits_text or (in_list and line.kind == "item")
        awaits_text = False
        box = re.match(f"({_TICKED})|{_UNTICKED}", line.text)
        if box and not re.match(_LEFT_LABEL, line.text):
            part = done if box[1] else left
            part.append(re.sub(_DONE_LABEL, "", line.text[box.end() :]))
            continue
        for sentence in _sentences(line):
            left_label = re.match(_LEFT_LABEL, sentence)
            label = left_label or re.match(_DONE_LABEL, sentence)
            if label:
                in_list = left_label is not None
                sentence = sentence[label.end() :].strip()
                awaits_text = in_list and not sentence
            if re.match(_NOTHING, sentence):
                continue
            if in_list or left_level or _says_unfinished(sentence):
                left.append(sentence)
                in_list = in_list or sentence.endswith((":", "："))
            elif not sentence.endswith(("?", "？")):
                done.append(sentence)
    return Progress(_joined(done) or _joined(headings), _joined(left))


def _heads_what_is_left(heading: str) -> bool:
    return bool(re.fullmatch(_LEFT_LABEL, heading) or re.match(_LEFT_HEADING, heading))


def _says_unfinished(sentence: str) -> bool:
    """A condition, as in "it warns when a user has not paid yet", says nothing of the work."""
    stated = re.sub(r"\b(?:when|if|unless)\b[^,;]*", "", sentence)
    return re.search(_SAYS_UNFINISHED, stated) is not None


def _lines(message: str) -> Iterator[Block]:
    """Headings, list items and lines of paragraphs, without code, tables and marks of emphasis."""
    for block in markdown.paragraphs(re.sub(r"(?m)^(\s*)• ", r"\1- ", message)):
        # An agent starts a new line for a new statement. One in lower case is only wrapped.
        for raw in re.sub(r"\n\s*(?=[a-z])", " ", block.text).split("\n"):
            line = block._replace(text=f"{block.box} {raw.replace('**', '')}".strip())
            is_bold = re.fullmatch(r"\W*\*\*[^*.!]{1,50}\*\*:?\s*", raw)
            # As a label of what is left, it takes only the list or paragraph below it.
            if block.kind == "paragraph" and is_bold and not re.fullmatch(_LEFT_LABEL, line.text):
                line = line._replace(level=_BOLD_LEVEL)
            if block.kind != "code" and re.search(r"\w", raw):
                yield line


def _sentences(line: Block) -> list[str]:
    """Less the offers with which agents close."""
    sentences = prose.sentences(line.text)
    return [text for text in sentences if line.kind == "item" or not re.match(_OFFER, text)]


def _joined(parts: list[str]) -> str:
    """On one line, with a semicolon after each part that has no mark of its own."""
    texts = filter(None, map(str.strip, parts))
    ended = [text if text[-1] in ".!?:;,…。！？：；" else f"{text};" for text in texts]
    return " ".join(ended).strip(" ;")


def requests_in(summary: str) -> list[str]:
    """The requests that `lines` put into a summary."""
    first_line = summary.partition("\n")[0]
    if not first_line.startswith("Asked: "):
        return []
    return first_line.removeprefix("Asked: ").split(_BETWEEN_REQUESTS)


def lines(requests: list[str], progress: Progress) -> list[str]:
    parts = {
        "Asked": _asked(requests),
        "Done": shortened(progress.done, _DONE),
        "Left": shortened(progress.left, _LEFT),
    }
    return [f"{label}: {text}" for label, text in parts.items() if text]


def _asked(requests: list[str]) -> str:
    """The first request and the latest ones. A short one leaves its room to the others."""
    chosen = [*requests[:1], *requests[1:][1 - _MOST_REQUESTS :]]
    room, fitted = _ASKED, {}
    for number, text in enumerate(sorted(chosen, key=len)):
        fitted[text] = shortened(text, room // (len(chosen) - number))
        room -= len(fitted[text].encode())
    return _BETWEEN_REQUESTS.join(fitted[text] for text in chosen)


def shortened(text: str, size: int) -> str:
    """`text` on one line, in about `size` bytes."""
    line = " ".join(text.split())
    length = len(line.encode(errors="replace")[:size].decode(errors="ignore"))
    return clip(line, length)
