"""The few lines that tell the next conversation what was asked, what was done and what is left."""

import re
from typing import NamedTuple

from pm_memory.base.memory import clip

# Sizes in bytes, which follow tokens in any script. Together they come to about 190 tokens.
_ASKED, _DONE, _LEFT = 240, 170, 250
_MOST_REQUESTS = 4
# A label such as "Remaining:", or a heading of that name, opens a list of what is left.
_LEFT_LABEL = (
    r"(?:what(?:'s| is) |still |work |known |suggested )?(?:remaining|remains|left(?: to do)?|"
    r"next(?: steps?| up)?|to[- ]?dos?|not (?:yet )?done(?: yet)?"
    r"|open(?: items| questions| issues)?"
    r"|outstanding|pending|unfinished|follow[- ]?ups?|blocked|offen|noch zu tun|reste(?: à faire)?"
    r"|pendientes?|pendente|falta|осталось|剩余|待办|下一步|残り|残作業)(?: work| tasks?| items)?"
)
_OPENS_LIST = rf"(?i){_LEFT_LABEL}\s*(?:[:：]|$)"
_SAYS_UNFINISHED = (
    r"(?i)\bstill (?:needs?|to|fail|missing|open|ha(?:s|ve) to)|\bnot yet\b|\bleft to do\b|"
    r"\b(?:is|are) (?:left|remaining|next)\b|\bremains? (?:to|open)|\bnext step\b|"
    r"\b(?:did|have|has|could)(?: not|n['’]t) (?:yet|get|finish|run|been|test)"
)


class Progress(NamedTuple):
    done: str
    left: str


def read_progress(message: str) -> Progress:
    """An agent's closing words, with those about unfinished work set apart."""
    done: list[str] = []
    left: list[str] = []
    in_list = False
    for line in "\n".join(message.split("```")[::2]).splitlines():
        text = re.sub(r"^\s*(?:#+|[-*+•]|\d+[.)])\s+|\*\*", "", line).strip()
        if not text or text.startswith("|"):
            continue
        is_item = re.match(r"\s*(?:[-*+•]|\d+[.)])\s", line) is not None
        # A label with nothing after it also takes the paragraph below.
        in_list = in_list and (is_item or not left[-1])
        if is_item and text[-1].isalnum():
            text += ";"
        for sentence in re.split(r"(?<=[.!?])\s+|(?<=。)", text):
            label = re.match(_OPENS_LIST, sentence)
            if label:
                in_list = True
                left.append(sentence[label.end() :].strip())
            elif in_list or re.search(_SAYS_UNFINISHED, sentence):
                left.append(sentence)
            else:
                done.append(sentence)
    return Progress(" ".join(done).strip(" ;"), " ".join(left).strip(" ;"))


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
    return " → ".join(fitted[text] for text in chosen)


def shortened(text: str, size: int) -> str:
    """`text` on one line, in about `size` bytes."""
    line = " ".join(text.split())
    length = len(line.encode(errors="replace")[:size].decode(errors="ignore"))
    return clip(line, length)
