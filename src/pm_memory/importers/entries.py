"""An imported file as text, and what the readers of each kind of file make of it."""

from pathlib import Path
from typing import NamedTuple

from pm_memory.base.files import decode, unix_lines
from pm_memory.errors import PmError, invalid
from pm_memory.model import MAX_TEXT_BYTES, Fields, Json, Record
from pm_memory.redact.safe_text import safe_repr
from pm_memory.text import prose
from pm_memory.text.visible import without_colour

Place = tuple[str, str]  # a source's origin and path

# How the origin of a file outside the repository starts. A hash of its folder follows.
OUTSIDE = "outside"
_CUT = "\n… (cut: see the source)"
MAX_BYTES = 200_000_000
# Byte-order marks of joined files, and the end-of-file mark of DOS tools.
_STRAY = {0xFEFF: None, 0x1A: None}


class Entry(NamedTuple):
    line: int
    content: Json
    status: str = "current"
    # Other ADRs, each by its file name or number.
    supersedes: tuple[str, ...] = ()
    superseded_by: tuple[str, ...] = ()
    end_line: int = 0  # the last line of its text, where that can be several
    is_wanted: bool = True  # if not, it is only kept up to date where it was imported before
    on_request: bool = False  # its client loads it only when it is asked for, or fits the task


class Source(NamedTuple):
    path: str  # repository-relative; for another origin, a name that is no host path
    origin: str  # "" for the repository, "claude-code" for that client's folder, else see OUTSIDE
    format: str
    entries: list[Entry]
    private: bool = False

    @property
    def place(self) -> Place:
        return self.origin, self.path

    @property
    def is_outside(self) -> bool:
        return self.origin.startswith(OUTSIDE)

    @property
    def label(self) -> str:
        if self.origin == "claude-code":
            return f"{self.path} (Claude Code)"
        return self.path


def place_of(record: Record) -> Place | None:
    """The file that a memory's present text came from. None once a person has edited it."""
    source = record.source
    if source.get("kind") != "import" or "path" not in source:
        return None
    return source.get("origin", ""), source["path"]


def fitted(text: str) -> str:
    """Long prose is cut rather than refused: the whole of it stays in its file."""
    if len(text.encode(errors="replace")) <= MAX_TEXT_BYTES:
        return text
    kept = text.encode(errors="replace")[: MAX_TEXT_BYTES - 100].decode(errors="ignore")
    # At a line or a word, since half a secret would no longer be recognised as one.
    end = max(kept.rfind("\n"), kept.rfind(" "))
    if end > 0:
        kept = kept[:end]
    return kept + _CUT


def check_readable(path: Path) -> None:
    if not path.exists():
        raise PmError(
            "NOT_FOUND", f"there is no file {safe_repr(path.name)} there. Check the path."
        )
    if not path.is_file():
        raise invalid(f"{safe_repr(path.name)} is not a regular file. Save it as one first.")
    if path.stat().st_size > MAX_BYTES:
        raise PmError("TOO_LARGE", f"{safe_repr(path.name)} is over 200 MB. Split it first.")


def read_text(path: Path) -> str:
    check_readable(path)
    text = decode(path.read_bytes())
    if "\0" in text[:4096]:
        raise invalid(f"{safe_repr(path.name)} is binary. Unpack it, or save it as text.")
    return without_colour(unix_lines(text).translate(_STRAY))


def own_words(content: Fields) -> str:
    """A rule without the heading that it stood under, unless that turns it into its opposite."""
    summary, heading = str(content.get("summary", "")), str(content.get("topic", ""))
    if prose.forbids(heading):
        return summary
    return summary.removeprefix(f"{heading}:").strip()


def spelling(key: str) -> str:
    """A key without the differences that tools make: `entity_type` is `entityType`."""
    return key.strip().replace("_", "").lower()
