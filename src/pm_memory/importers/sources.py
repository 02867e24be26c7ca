"""Telling what a file is and where it lies, and reading it with the right reader."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from pm_memory import git
from pm_memory.base import paths
from pm_memory.base.files import is_inside
from pm_memory.base.project import Project, find_project
from pm_memory.capture.inbox import named_files
from pm_memory.clients import instruction_files
from pm_memory.clients.base import all_clients
from pm_memory.clients.instruction_files import AUTO_MEMORY, auto_memory_folder
from pm_memory.errors import invalid
from pm_memory.importers import commands, rules
from pm_memory.importers.entries import OUTSIDE, Entry, Source, fitted, read_text
from pm_memory.memory_types import DECISION, described
from pm_memory.model import MAX_TITLE, clip, digest
from pm_memory.redact.safe_text import safe_repr
from pm_memory.redact.spans import cut, private_spans
from pm_memory.text import adr, markdown
from pm_memory.text.compiled import is_compiled

FORMATS = ("records", "adr", "rules", "auto-memory", "notes", "package", "make", "just", "tox")
BUILD_FORMATS = FORMATS[5:]
NO_DECISION = "it is a template or an index, or has no `Decision` section"
UNREAD_FORMAT = "ADRs are read from Markdown, reStructuredText and AsciiDoc only"
_OTHER_DOCUMENTS = (".txt", ".org", ".textile", ".wiki", ".tex", ".html", ".pdf", ".docx", ".odt")
_BY_NAME = {
    "package.json": "package",
    **dict.fromkeys(("makefile", "gnumakefile"), "make"),
    **dict.fromkeys(("justfile", ".justfile"), "just"),
    **dict.fromkeys(("tox.ini", "tox.toml", "setup.cfg", "pyproject.toml"), "tox"),
}
_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
_RULE_FILES = (".mdc", ".instructions.md", "copilot-instructions.md")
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
    filed = adr.filed_as(given.as_posix())
    return Located(given, filed.name, f"{OUTSIDE}-{digest(str(filed.parent))[:8]}")


def is_personal(project: Project, located: Located, shared: Container[str] = ()) -> bool:
    """Whether a file was never meant for the team, under its own name or through a link.

    `shared` holds paths that git is known not to ignore.
    """
    if located.origin == instruction_files.CLAUDE:
        return True
    for file in {located.file, Path(os.path.realpath(located.file))}:
        path = paths.within(project, str(file))
        if paths.covers(paths.PERSONAL_FILES, (path or file.name).lower()):
            return True
        if path is None and _is_personal_elsewhere(file):
            return True
        if path and path not in shared and git.may_be_ignored(project, path):
            return True
    return False


def _is_personal_elsewhere(file: Path) -> bool:
    """Among a person's own settings for any program, or ignored by the repository that has it."""
    if file.is_relative_to(Path.home()):
        top = file.relative_to(Path.home()).parts[0]
        if top.startswith(".") or top in ("Library", "AppData") or instruction_files.readers(top):
            return True
    if any(file.is_relative_to(client.user_folder()) for client in all_clients()):
        return True
    other = find_project(file.parent)
    return git.may_be_ignored(other, paths.within(other, str(file)) or file.name)


def is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown", ".mdx"))


def is_prose(path: str) -> bool:
    return path.lower().endswith(markdown.SUFFIXES)


def is_document(path: str) -> bool:
    """Whether a person could have written a decision in it, whether or not pm can read it."""
    return is_prose(path) or path.lower().endswith(_OTHER_DOCUMENTS)


def format_by_name(path: str) -> str | None:
    name = path.rpartition("/")[2].lower()
    if instruction_files.readers(path) or name.endswith(_RULE_FILES):
        return "rules"
    if rules.NOTES.search(path):
        return "notes"
    return _BY_NAME.get(name)


def format_of(located: Located) -> str | None:
    """None for Markdown of no known kind."""
    file, path, origin = located
    if origin == instruction_files.CLAUDE and is_markdown(path):
        return "auto-memory" if path.startswith("memory/") else "rules"
    known = format_by_name(file.as_posix() if origin else path)
    if known:
        return known
    if not is_prose(path):
        return "records"
    text = read_text(file)
    if is_compiled(text):
        return "rules"  # of which `load` takes none: they are memories already
    if file.name.lower() == "memory.md" or rules.is_fact_file(text):
        return "auto-memory"
    return "adr" if adr.is_adr(text, path) else None


def load(project: Project, located: Located, format: str, shared: Container[str] = ()) -> Source:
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
        scope = _CLIENT_FOLDER.sub("", folder) if instruction_files.readers(path) else ""
        entries = rules.read(text, scope, path)
    elif format == "auto-memory":
        entries = rules.read_auto_memory(text)
    elif format == "notes":
        found = list(map(_decision, adr.read_log(text, path))) or rules.read_notes(text, path)
        entries = [_with_named_files(project, entry) for entry in found]
    else:
        found = _commands(project, located, format, text)
        entries = [e._replace(content={**e.content, "folder": folder}) for e in found]
    is_about_the_person = format == "notes" and rules.note_type(text) == "user"
    private = (
        format == "auto-memory" or is_about_the_person or is_personal(project, located, shared)
    )
    return Source(path, origin, format, _with_distinct_titles(entries), private)


def _with_named_files(project: Project, entry: Entry) -> Entry:
    if described(entry.content["type"]).nature == "rule":
        return entry  # "Update the README" applies when other files change
    text = f"{entry.content.get('title', '')} {entry.content['summary']}"
    return entry._replace(content={**entry.content, "files": named_files(project, text)})


def _with_distinct_titles(entries: list[Entry]) -> list[Entry]:
    """A title names one memory, so a second entry with the same one would replace the first."""
    counts: Counter[str] = Counter()
    for entry in entries:
        title = entry.content.get("title", "")
        counts[title] += 1
        if title and counts[title] > 1:
            entry.content["title"] = f"{clip(title, MAX_TITLE - 8)} ({counts[title]})"
    return entries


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
