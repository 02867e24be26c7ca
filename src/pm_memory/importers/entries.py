"""An imported file as text, what the readers make of it, and the report on an import."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pm_memory.base.files import decode, unix_lines
from pm_memory.errors import PmError, invalid
from pm_memory.model import MAX_TEXT_BYTES, Fields, Json, Record
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store.inbox import Candidate
from pm_memory.store.writer import Cleaner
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
        return f"{self.path} (Claude Code)" if self.origin == "claude-code" else self.path


@dataclass
class Report:
    dry_run: bool = False
    counts: Counter[str] = field(default_factory=Counter)
    problems: list[Json] = field(default_factory=list)  # what was not imported, by line
    warnings: list[Json] = field(default_factory=list)
    items: list[Json] = field(default_factory=list)  # each entry of a source other than JSON Lines
    candidates: list[Candidate] = field(default_factory=list)  # for the inbox
    path: str = ""  # the file being read
    run: str = ""  # tells this import from others, for an undo
    clean: Cleaner = field(default_factory=lambda: Cleaner(bulk=True))

    def refuse(self, line: int, error: PmError) -> None:
        self.problems.append({"path": self.path, "line": line, "error": str(error)})

    def warn(self, line: int, message: str) -> None:
        self.warnings.append({"path": self.path, "line": line, "message": message})

    @contextmanager
    def on_line(self, line: int) -> Iterator[None]:
        """Report a refusal of this line, or what was redacted in it. The import goes on."""
        self.clean.kinds.clear()
        try:
            yield
        except PmError as error:
            self.refuse(line, error)
        else:
            if self.clean.kinds:
                self.warn(line, f"redacted: {', '.join(dict.fromkeys(self.clean.kinds))}")

    def as_json(self) -> Json:
        return {
            "dryRun": self.dry_run,
            **dict.fromkeys(("created", "updated", "unchanged", "retired", "operations"), 0),
            **self.counts,
            "items": self.items,
            "candidates": [candidate.as_json() for candidate in self.candidates],
            "problems": sorted(self.problems, key=lambda entry: (entry["path"], entry["line"])),
            "warnings": self.warnings,
        }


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
