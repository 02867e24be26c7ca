"""Telling what a file is and where it lies, and reading it with the right reader."""

import os
import posixpath
import re
from pathlib import Path
from typing import NamedTuple

from pm_memory.base import paths
from pm_memory.base.files import is_inside
from pm_memory.base.project import Project
from pm_memory.clients import instruction_files
from pm_memory.clients.instruction_files import AUTO_MEMORY, auto_memory_folder
from pm_memory.errors import invalid
from pm_memory.importers import auto_memory, commands, rules
from pm_memory.importers.entries import Entry, Source, fitted
from pm_memory.importers.reading import read_text
from pm_memory.memory_types import DECISION
from pm_memory.model import MAX_TITLE, clip
from pm_memory.redact.private import private_spans
from pm_memory.redact.safe_text import safe_repr
from pm_memory.redact.spans import cut
from pm_memory.text import adr, markup
from pm_memory.text.compiled import is_compiled

FORMATS = ("records", "adr", "rules", "auto-memory", "package", "make", "just", "tox")
BUILD_FORMATS = FORMATS[4:]
NO_DECISION = "it is a template or an index, or has no `Decision` section"
UNREAD_FORMAT = "ADRs are read from Markdown, reStructuredText and AsciiDoc only"
_OTHER_DOCUMENTS = (".txt", ".org", ".textile", ".wiki", ".tex", ".html", ".pdf", ".docx", ".odt")
_BY_NAME = {
    "package.json": "package",
    "makefile": "make",
    "gnumakefile": "make",
    "justfile": "just",
    ".justfile": "just",
    "tox.ini": "tox",
    "tox.toml": "tox",
    "setup.cfg": "tox",
    "pyproject.toml": "tox",
}
_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
_CLIENT_FOLDER = re.compile(r"(?:^|/)\.(?:claude|cursor|github)(?:/.*)?$", re.I)


class Located(NamedTuple):
    file: Path
    path: str
    origin: str


def locate(project: Project, file: Path) -> Located:
    """Where a file lies, by a name that gives away nothing about this machine."""
    given = Path(os.path.abspath(file))
    is_auto_memory = is_markdown(given.name) and given.parent == auto_memory_folder(project)
    if is_auto_memory and given.parent != project.root:
        return Located(given, AUTO_MEMORY + given.name, instruction_files.CLAUDE)
    path = paths.within(project, str(given))
    if path is not None:
        if not (is_inside(project.root, given) or is_inside(project.main, given)):
            raise invalid(f"{safe_repr(path)} is a link that leaves the repository.")
        return Located(given, path, "")
    home = instruction_files.claude_home()
    if given.is_relative_to(home):
        parts = given.relative_to(home).parts
        if parts[:1] == ("projects",):
            parts = parts[2:]  # the project's folder is named after a host path
        return Located(given, "/".join(parts), instruction_files.CLAUDE)
    return Located(given, given.name, "outside")


def is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown", ".mdx"))


def is_prose(path: str) -> bool:
    return path.lower().endswith(markup.SUFFIXES)


def is_document(path: str) -> bool:
    """Whether a person could have written a decision in it, whether or not pm can read it."""
    return is_prose(path) or path.lower().endswith(_OTHER_DOCUMENTS)


def format_by_name(path: str) -> str | None:
    if instruction_files.readers(path) or path.lower().endswith((".mdc", ".instructions.md")):
        return "rules"
    name = path.rpartition("/")[2].lower()
    if name == "copilot-instructions.md":
        return "rules"
    return _BY_NAME.get(name)


def format_of(located: Located) -> str | None:
    """None for Markdown of no known kind."""
    file, path, origin = located
    if origin == instruction_files.CLAUDE and is_markdown(path):
        if path.startswith("memory/"):
            return "auto-memory"
        return "rules"
    known = format_by_name(file.as_posix() if origin else path)
    if known:
        return known
    if not is_prose(path):
        return "records"
    text = read_text(file)
    if is_compiled(text):
        return "rules"  # of which `load` takes none: they are memories already
    if file.name.lower() == "memory.md" or auto_memory.is_fact_file(text):
        return "auto-memory"
    if not adr.is_adr(text, path):
        return None
    return "adr"


def load(project: Project, located: Located, format: str, *, ignored: bool = False) -> Source:
    """What git ignores was never the team's, so it is imported as private."""
    file, path, origin = located
    text = read_text(file)
    if format not in BUILD_FORMATS:
        # A private span can cover several blocks, and no block alone would show that it is private.
        text = cut(text, list(private_spans(text)), keep_lines=True)
    folder = "" if origin else posixpath.dirname(path)
    if is_compiled(text):
        entries = []
    elif format == "adr":
        entries = list(map(_decision, adr.read(text, path)))
    elif format == "rules":
        scope = ""
        if instruction_files.readers(path):
            scope = _CLIENT_FOLDER.sub("", folder)
        entries = rules.read(text, scope)
    elif format == "auto-memory":
        entries = auto_memory.read(text)
    else:
        found = _commands(project, located, format, text)
        entries = [e._replace(content={**e.content, "folder": folder}) for e in found]
    personal = (
        format == "auto-memory"
        or origin == instruction_files.CLAUDE
        or ".local." in file.name.lower()
    )
    return Source(path, origin, format, entries, ignored or personal)


def _decision(found: adr.Decision) -> Entry:
    content = {
        "type": DECISION.name,
        "title": clip(found.title, MAX_TITLE),
        "summary": fitted(found.status.preface + found.text),
        "reasoning": fitted(found.reasoning),
    }
    relations = found.supersedes, found.superseded_by
    return Entry(found.line, content, found.status.state, *relations, found.end_line)


def _commands(project: Project, located: Located, format: str, text: str) -> list[Entry]:
    if format == "package":
        return commands.package_scripts(text, _locked_by(project, located))
    if format == "tox":
        return commands.tox_environments(text, toml=located.path.lower().endswith(".toml"))
    if format == "make":
        return commands.make_targets(text)
    return commands.just_recipes(text)


def _locked_by(project: Project, located: Located) -> str | None:
    above = [] if located.origin else paths.prefixes(posixpath.dirname(located.path))
    for folder in (located.file.parent, *(project.root / name for name in reversed(above))):
        for lock, manager in _LOCKS.items():
            if os.path.lexists(folder / lock):
                return manager
    return None
