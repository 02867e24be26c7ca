"""The files and folders that a request points at."""

import os
import re
from collections.abc import Sequence

_READ = 6000  # characters
# `@billing/tax.py`, `@"my notes.md"`, `@my\ notes.md`, or a path written without the sign.
_MENTION = re.compile(r'@"([^"\n]+)"|(@?)((?:\\ |[\w./\\\[\]-])*[\w\]/])')


def mentioned(text: str, folders: Sequence[str]) -> list[str]:
    """Each in the first of `folders` that has it. A path in a pasted log is not meant so."""
    prose = re.sub(r"```.*?(?:```|\Z)", "", text[:_READ], flags=re.S)
    found = []
    for quoted, sign, name in _MENTION.findall(prose):
        if quoted or sign or "/" in name or "." in name:
            path = quoted or name.replace("\\ ", " ")
            places = (os.path.join(folder, path) for folder in folders)
            found += [place for place in places if os.path.exists(place)][:1]
    return list(dict.fromkeys(found))
