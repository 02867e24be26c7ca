"""What an ADR is called. One that has a folder to itself goes by the folder's name."""

import re
from pathlib import PurePosixPath

COLLECTION = r"m?adrs?|[\w-]*decisions?(?:[-_](?:records?|logs?))?"  # a folder of ADRs
_MAIN_FILES = ("readme", "index", "adr", "decision")


def filed_as(path: str) -> PurePosixPath:
    """`adr/0013-queues.md` for `adr/0013-queues/README.md`. Any other path stays as it is."""
    file = PurePosixPath(path)
    folder = file.parent
    is_numbered = re.match(r"(?:adr[-_ ]?)?\d", folder.name, re.I)
    is_in_collection = re.fullmatch(COLLECTION, folder.parent.name, re.I)
    if is_main_file(file) and (is_numbered or is_in_collection):
        return folder.with_name(folder.name + file.suffix)
    return file


def is_main_file(file: PurePosixPath) -> bool:
    """Whether it is named as the one document of its folder would be."""
    return file.stem.lower() in (*_MAIN_FILES, file.parent.name.lower())


def number(path: str) -> str | None:
    found = re.match(r"(?:adr[-_ ]?)?(\d+)(?!-\d\d-\d\d|\d)", filed_as(path).name, re.I)
    if not found:
        return None
    return found[1].lstrip("0") or "0"


def reference(link: str) -> str:
    """The name by which a link refers to an ADR."""
    file = PurePosixPath(link.lower())
    if is_main_file(file) and file.parent.name not in ("", ".."):
        return file.parent.name
    return file.name


def is_named(path: str, name: str) -> bool:
    """By its number, or by what `reference` gives."""
    file = filed_as(path.lower())
    return name in (file.name, file.stem, number(path))


def are_filed_together(one: str, other: str) -> bool:
    return filed_as(one).parent == filed_as(other).parent
