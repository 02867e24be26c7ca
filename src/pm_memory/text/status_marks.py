"""A decision record's status, where it is shown as a badge or by ticking one of several boxes."""

import re
from urllib.parse import unquote

BOX = r"\[[ xX✓✔]?\](?![(\[])|[☐☑☒]"
_EMPTY_BOXES = ("[]", "[ ]", "☐")
_IMAGE = r"\[?!\[[^\[\]]*\]\([^()]*\)(?:\]\([^()]*\))?|<img\b[^<>]*>"
# By the address, as shields.io and badgen spell it, or else by the text that stands for the image.
_STATUS_IN_IMAGE = (
    r"(?i)/badge/(?:adr[ _]?)?(?:status|state)[-/]((?:--|[^-/?)\"'])+)",
    r"(?i)label=(?:status|state)&(?:amp;)?message=([^&)\"']+)",
    r"(?i)(?:!\[|alt=[\"'])(?:status|state)\W+(?!badge)(?<=[ :-])(\w[^\]\"']*)",
)


def with_badges_in_words(text: str) -> str:
    """Each status badge becomes a line such as `Status: rejected`."""
    return re.sub(_IMAGE, _in_words, text)


def _in_words(image: re.Match[str]) -> str:
    for pattern in _STATUS_IN_IMAGE:
        found = re.search(pattern, unquote(image[0]))
        if found:
            return f"\nStatus: {re.sub(r'--|[_+]', ' ', found[1])}\n"
    return image[0]


def without_unticked(line: str) -> str:
    """A line without its boxes, and without the words after each that is empty."""
    start, *rest = re.split(f"({BOX})", line)
    options = zip(rest[::2], rest[1::2], strict=True)
    return start + "".join(words for box, words in options if box not in _EMPTY_BOXES)
