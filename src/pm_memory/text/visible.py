"""Taking out of a text what its reader cannot see: colour codes, controls, invisible characters.

Hooks import this, so each pattern is compiled only when a text needs it.
"""

import re

_COLOUR = r"\x1b\[[0-9;]{0,40}[mK]"
# Tabs and line breaks are not among these. Lone surrogates are, since they cannot be stored.
_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]"
# Unicode's default ignorable code points, and the marks for annotations between lines.
_INVISIBLE_RUN = (
    r"[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    r"\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb"
    r"\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]+"
)

_RIGHT_TO_LEFT = r"[\u0590-\u061b\u061d-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
# Hebrew, Arabic, the scripts of India, Tibetan, Myanmar, Khmer and Mongolian.
_JOINING_SCRIPT = r"[\u0590-\u0dff\u0f00-\u109f\u1780-\u18af\ufb1d-\ufdff\ufe70-\ufefc]"
# Thai, Lao, Tibetan, Myanmar and Khmer put no space between words.
_UNSPACED_SCRIPT = r"[\u0e00-\u109f\u1780-\u17ff]"
_SYMBOL = r"[©®\u203c-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]"
_IDEOGRAPH = r"[\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]"
_ZERO_WIDTH_SPACE, _NON_JOINER, _JOINER = "\u200b", "\u200c", "\u200d"
_SEPARATORS = (_ZERO_WIDTH_SPACE, _NON_JOINER, _JOINER)
_DIRECTION_MARKS = ("\u200e", "\u200f", "\u061c")
_STYLE_SELECTORS = ("\ufe0e", "\ufe0f")  # show the symbol before as text, or as an emoji
_KEYCAP, _BLACK_FLAG = "\u20e3", "\U0001f3f4"
# The flags of England, Scotland and Wales are spelled in invisible copies of ASCII letters.
_FLAG_SPELLINGS = [
    "".join(chr(0xE0000 + ord(letter)) for letter in f"{region}\x7f")
    for region in ("gbeng", "gbsct", "gbwls")
]
_MARK_REACH = 40  # characters between a direction mark and the script that needs it


def without_colour(text: str) -> str:
    """Pasted terminal output as plain text. A code glued to a word hides it from redaction."""
    return re.sub(_COLOUR, "", text) if "\x1b" in text else text


def without_invisible(text: str) -> str:
    """`text` without what hides or reorders words. What scripts and emoji need is kept."""
    return text if text.isascii() else re.sub(_INVISIBLE_RUN, _needed_part, text)


def storable(text: str) -> str:
    """`text` with nothing that could drive a terminal or say more than it shows."""
    if text.isascii() and text.isprintable():
        return text
    return without_invisible(re.sub(_CONTROL, "", without_colour(text)))


def printable(text: str) -> str:
    """Like `storable`, for showing a file's lines: a control character leaves a space."""
    return without_invisible(re.sub(rf"{_CONTROL}|\r", " ", without_colour(text)))


def _needed_part(run: re.Match[str]) -> str:
    """The few characters of an invisible run that have a job beside their visible neighbours."""
    text, start, end = run.string, run.start(), run.end()
    before, after = text[max(start - 1, 0) : start], text[end : end + 1]
    if before == _BLACK_FLAG and run[0][:6] in _FLAG_SPELLINGS:
        return run[0][:6]
    kept = run[0][0] if _selects_variant(run[0][0], before, after) else ""
    separator = next((char for char in run[0] if char in _SEPARATORS), "")
    if separator and _shapes_neighbours(separator, before, after):
        kept += separator
    mark = next((char for char in run[0] if char in _DIRECTION_MARKS), "")
    if mark and re.search(_RIGHT_TO_LEFT, text[max(start - _MARK_REACH, 0) : end + _MARK_REACH]):
        kept += mark
    return kept


def _selects_variant(char: str, before: str, after: str) -> bool:
    if char in _STYLE_SELECTORS:
        return after == _KEYCAP or bool(re.match(_SYMBOL, before))
    if "\u180b" <= char <= "\u180f":
        return "\u1820" <= before <= "\u18aa"  # Mongolian
    if "\ufe00" <= char <= "\ufe02" or "\U000e0100" <= char <= "\U000e011f":
        return bool(re.match(_IDEOGRAPH, before))
    return False


def _shapes_neighbours(char: str, before: str, after: str) -> bool:
    if char == _ZERO_WIDTH_SPACE:
        return bool(re.search(_UNSPACED_SCRIPT, before + after))
    if char == _JOINER and re.fullmatch(_SYMBOL * 2, before + after):
        return True
    return bool(re.search(_JOINING_SCRIPT, before + after))
