"""Finding what a repository already knows, and what the person said in earlier conversations."""

import os
import re
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pm_memory import git
from pm_memory.base.project import Project
from pm_memory.capture import recognise, spoken
from pm_memory.capture.inbox import is_restated, stated
from pm_memory.clients import instruction_files
from pm_memory.clients.base import Transcript
from pm_memory.clients.events import Message
from pm_memory.clients.transcripts import Reading, Repository
from pm_memory.errors import PmError, from_os_error
from pm_memory.importers import notes, sources
from pm_memory.importers.bulk import Report
from pm_memory.importers.entries import Place, Source
from pm_memory.model import counted, normalise
from pm_memory.store import memories
from pm_memory.store.inbox import Candidate
from pm_memory.store.workspace import Workspace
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
    ".claude/*memory*/**/*.md",
    ".serena/memories/**/*.md",
    "memory-bank/**/*.md",
    "tasks/lessons.md",
)
_MAX_BUILD_DEPTH = 3
_MAX_BYTES = 2_000_000
_MAX_WALKED = 100_000
_MOST_COMMANDS = 12
# Beside what tests, lints and builds, these are run every day.
_EVERYDAY = re.compile(r".* (?:dev|start|run|serve|format|fmt|fix|generate|migrate)")
KINDS = ("adrs", "rules", "notes", "commands", "history")
_KIND_OF_FORMAT = {"adr": "adrs", "rules": "rules", "auto-memory": "notes", "notes": "notes"}
_NOUNS = {"adrs": "ADR", "rules": "rule", "notes": "note", "commands": "command"}
MOST_OFFERED = 20
MAX_TRANSCRIPTS = 500  # the newest
_SAMPLED_TRANSCRIPTS = 20
_SHORTEST = 20  # bytes. Less than this meant something only in its conversation.
_COMPARED_MEMORIES = 500


def find(
    project: Project, report: Report, kinds: Container[str] = KINDS, known: Container[Place] = ()
) -> list[Source]:
    """Every source of these kinds, less the `known` files. What cannot be read is reported."""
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
        if format and kind_of(format) in kinds and ("", name) not in known:
            report.path = name
            found += _load(project, project.root / name, format, report, shared)
    for file in _auto_memory(project) if "notes" in kinds else ():
        report.path = file.name
        found += _load(project, file, "auto-memory", report, shared)
    return _with_everyday_commands(found)


def kind_of(format: str) -> str:
    return _KIND_OF_FORMAT.get(format, "commands")


def _with_everyday_commands(found: list[Source]) -> list[Source]:
    """Wanted are those nearest the top, and of those the plainest: `test` before `test:e2e`."""
    ranks = {}
    for source in found:
        for entry in source.entries:
            command = entry.content.get("command", "")
            line = recognise.read(command)
            if _EVERYDAY.fullmatch(command) or (line and line.steps[0].purpose):
                parts = len(re.findall(r"\w+", command.rpartition(" ")[2]))
                ranks[source.path, command] = source.path.count("/"), parts
    chosen = sorted(ranks, key=lambda key: ranks[key])[:_MOST_COMMANDS]
    for source in found:
        for at, entry in enumerate(source.entries):
            if "command" in entry.content and (source.path, entry.content["command"]) not in chosen:
                source.entries[at] = entry._replace(is_wanted=False)
    return found


def _load(
    project: Project, file: Path, format: str, report: Report, shared: set[str]
) -> list[Source]:
    """The file as a source, or nothing and a warning that says why."""
    try:
        located = sources.locate(project, file)
        if not file.is_file():
            return []
        if format == "adr" and not sources.is_prose(file.name):
            report.warn(0, f"skipped: {sources.UNREAD_FORMAT}")
            return []
        if format == "notes" and notes.PASSING.fullmatch(file.name):
            report.warn(0, "skipped: it tracks work under way. Name it to import it all the same.")
            return []
        if file.stat().st_size > _MAX_BYTES:
            report.warn(0, "skipped: it is over 2 MB. Name it to import it all the same.")
            return []
        source = sources.load(project, located, format, shared)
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
            counts[_NOUNS[kind_of(source.format)]] += sum(each.is_wanted for each in source.entries)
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
    if not project.git_dir:
        return set(_walk(project.root))
    return set(git.Repo(project).visible())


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
    # Claude Code gives one folder to all paths that differ only in signs or in other scripts.
    places = [
        message.cwd
        for path in islice(folder.parent.glob("*.jsonl"), _SAMPLED_TRANSCRIPTS)
        for message in islice(Reading(Transcript(instruction_files.CLAUDE, path)), 1)
    ]
    if any(places) and not any(map(Repository(project).owns, places)):
        return []
    return sorted(file for file in folder.glob("*.md") if not file.is_symlink())


def past_statements(ws: Workspace) -> list[Candidate]:
    """What was said most often, then what was said outright to be for later, then the newest."""
    newest: dict[str, tuple[str, Message]] = {}
    times: Counter[str] = Counter()
    for message in sorted(_messages_with_a_cue(ws), key=lambda message: message.at):
        for text in spoken.redacted_statements(message.text):
            if len(text.encode()) >= _SHORTEST:
                newest[normalise(text)] = text, message
                times[normalise(text)] += 1

    def rank(key: str) -> tuple[int, bool, str]:
        text, message = newest[key]
        return times[key], spoken.is_outright(text), message.at

    best = [newest[key] for key in sorted(newest, key=rank, reverse=True)[: 2 * MOST_OFFERED]]
    found = [stated(ws, "transcript", text) for text, _ in best]
    saved = memories.saved_since(ws.store, "", _COMPARED_MEMORIES)
    return [each for each in found if not any(is_restated(each, r) for r in saved)][:MOST_OFFERED]


def _messages_with_a_cue(ws: Workspace) -> list[Message]:
    repository = Repository(ws.project)
    transcripts = sorted(repository.transcripts(), key=lambda each: each.path.stat().st_mtime)
    found = {}  # by id, since a resumed conversation repeats earlier rows in a new file
    for transcript in transcripts[-MAX_TRANSCRIPTS:]:
        with suppress(OSError):
            for message in Reading(transcript, quick=True):
                is_own = message.speaker == "person" and repository.owns(message.cwd)
                if is_own and spoken.lasting_statements(message.text):
                    found[message.uuid, message.text] = message
    return list(found.values())
