"""Finding what a repository already knows."""

import os
import re
from collections import Counter
from collections.abc import Container, Iterator
from pathlib import Path

from pm_memory import git
from pm_memory.base.project import Project
from pm_memory.clients import instruction_files
from pm_memory.errors import PmError, from_os_error
from pm_memory.importers import sources
from pm_memory.importers.bulk import Report
from pm_memory.importers.entries import Source
from pm_memory.model import counted
from pm_memory.text import adr

# Other people's code, and samples that only look like the project's own files.
_FOREIGN = re.compile(
    r"(?:^|/)(?:node_modules|vendor|third[-_]party|site-packages|\.?venv|\.tox|\.git|\.memory"
    r"|_*fixtures_*|testdata|examples?|templates?|\.claude/worktrees)/",
    re.I,
)
_ADR_PATH = re.compile(
    rf"(?:^|/)(?:{adr.COLLECTION})/|(?:^|/)adr[-_]?\d"
    r"|(?:^|/)architecture/\d",
    re.I,
)
# Often ignored by git, and loaded by their clients all the same.
_PERSONAL = (
    "CLAUDE*.md",
    "AGENTS.md",
    ".claude/CLAUDE.md",
    ".claude/rules/**/*",
    ".cursor/rules/**/*",
)
_MAX_BUILD_DEPTH = 3
_MAX_BYTES = 2_000_000
_MAX_WALKED = 100_000
_NOUNS = {"adr": "ADR", "rules": "rule", "auto-memory": "auto memory note"}


def find(project: Project, report: Report) -> list[Source]:
    """Every source that could be read. The others are reported."""
    try:
        names = shared = _shared_files(project)
    except git.GitError as error:
        report.warn(0, f"everything is imported as private: {error.message}")
        names, shared = set(_walk(project.root)), set()
    personal = {file for pattern in _PERSONAL for file in project.root.glob(pattern)}
    names = names | {file.relative_to(project.root).as_posix() for file in personal}
    found = []
    for name in sorted(names, key=lambda name: (name.count("/"), name)):
        format = _format(name)
        if format:
            report.path = name
            found += _load(project, project.root / name, format, report, ignored=name not in shared)
    for file in _auto_memory(project):
        report.path = file.name
        found += _load(project, file, "auto-memory", report, ignored=True)
    return found


def _load(
    project: Project, file: Path, format: str, report: Report, *, ignored: bool
) -> list[Source]:
    """The file as a source, or nothing and a warning that says why."""
    try:
        located = sources.locate(project, file)
        if not file.is_file():
            return []
        if format == "adr" and not sources.is_prose(file.name):
            report.warn(0, f"skipped: {sources.UNREAD_FORMAT}")
            return []
        if file.stat().st_size > _MAX_BYTES:
            report.warn(0, "skipped: it is over 2 MB. Name it to import it all the same.")
            return []
        source = sources.load(project, located, format, ignored=ignored)
    except PmError as error:
        report.warn(0, f"skipped: {error.message}")
        return []
    except OSError as error:
        report.warn(0, f"skipped: {from_os_error(error).message}")
        return []
    if format == "adr" and not source.entries:
        report.warn(0, f"skipped: {sources.NO_DECISION}")
    return [source]


def summary(project: Project, imported: Container[tuple[str, str]] = ()) -> str | None:
    """One line on what could be imported, apart from the places that have been."""
    counts: Counter[str] = Counter()
    for source in find(project, Report()):
        if source.place not in imported:
            counts[_NOUNS.get(source.format, "command")] += len(source.entries)
    parts = [counted(count, noun) for noun, count in counts.items() if count]
    if not parts:
        return None
    listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    return f"Found {listed} to import: run `pm import --discover`."


def _format(name: str) -> str | None:
    format = sources.format_by_name(name)
    if not format and sources.is_document(name) and _ADR_PATH.search(name):
        format = "adr"
    too_deep = format in sources.BUILD_FORMATS and name.count("/") > _MAX_BUILD_DEPTH
    if too_deep or (format and _FOREIGN.search(name)):
        return None
    return format


def _shared_files(project: Project) -> set[str]:
    arguments = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if not project.git_dir:
        return set(_walk(project.root))
    return set(filter(None, git.read(project.root, *arguments).split("\0")))


def _walk(root: Path) -> Iterator[str]:
    seen = 0
    for folder, children, files in os.walk(root):
        here = Path(folder).relative_to(root)
        children[:] = [name for name in children if not _FOREIGN.search(f"{name}/")]
        yield from ((here / name).as_posix() for name in files)
        seen += len(files) + 1
        if seen > _MAX_WALKED:
            return


def _auto_memory(project: Project) -> list[Path]:
    folder = instruction_files.auto_memory_folder(project)
    return sorted(file for file in folder.glob("*.md") if not file.is_symlink())
