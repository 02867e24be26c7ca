"""Other people's files as text that encodes back to the very same bytes."""

import codecs

BOM = "\ufeff"


class Unusable(Exception):
    """A file that pm will not edit. The message follows the file's name and ends with the fix."""


def decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data:
        raise Unusable("is UTF-16 or binary, and clients read UTF-8. Save it as UTF-8.")
    # Bytes of a legacy code page pass through untouched; all that pm adds is ASCII.
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def newline(text: str) -> str:
    """The line ending that most of the text uses."""
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def in_style_of(text: str, addition: str) -> str:
    return addition.replace("\n", newline(text))


def is_blank(text: str) -> bool:
    return not text.removeprefix(BOM).strip()


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def append_section(text: str, section: str) -> str:
    """Add lines after a blank one. A file with no final newline stays so, for `cut_section`."""
    if not text.removeprefix(BOM):
        return text + section + "\n"
    return text + in_style_of(text, f"\n{section}\n" if text.endswith("\n") else f"\n\n{section}")


def cut_section(text: str, start: int, end: int) -> str:
    """The inverse of `append_section`, for a section that may since have moved."""
    before, after = text[:start], text[end:]
    trimmed = _chomp(before)
    if not after:
        return _chomp(trimmed)
    after = after.removeprefix("\r").removeprefix("\n")
    still_apart = not after or after.startswith(("\r", "\n"))
    return (trimmed if trimmed.endswith("\n") and still_apart else before) + after


def _chomp(text: str) -> str:
    return text[:-1].removesuffix("\r") if text.endswith("\n") else text
