"""What the readers of ADRs, rules, notes and build files hand over."""

from typing import NamedTuple

from pm_memory.model import MAX_TEXT_BYTES, Json, Record

Place = tuple[str, str]  # a source's origin and path

_CUT = "\n… (cut: see the source)"


class Entry(NamedTuple):
    line: int
    content: Json
    status: str = "current"
    # Other ADRs, each by its file name or number.
    supersedes: tuple[str, ...] = ()
    superseded_by: tuple[str, ...] = ()
    end_line: int = 0  # the last line of its text, where that can be several


class Source(NamedTuple):
    path: str  # repository-relative; for another origin, a name that is no host path
    origin: str  # "" for the repository, "claude-code" for that client's folder, else "outside"
    format: str
    entries: list[Entry]
    private: bool = False

    @property
    def place(self) -> Place:
        return self.origin, self.path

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
