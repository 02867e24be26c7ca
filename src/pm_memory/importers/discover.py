"""Finding what a project already knows: in its files, its history and earlier conversations."""

import os
import re
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pm_memory import git
from pm_memory.base.project import Project
from pm_memory.capture import recognise, spoken
from pm_memory.capture.inbox import is_restated, new_candidate, stated
from pm_memory.clients import instruction_files
from pm_memory.clients.base import Transcript
from pm_memory.clients.events import Message
from pm_memory.clients.transcripts import Reading, Repository
from pm_memory.errors import PmError, from_os_error, invalid
from pm_memory.git import commits, refs
from pm_memory.importers import rules, sources
from pm_memory.importers.entries import Place, Report, Source
from pm_memory.memory_types import FACT, FAILED_ATTEMPT
from pm_memory.model import clip, counted, normalise
from pm_memory.store import memories
from pm_memory.store.inbox import Candidate
from pm_memory.store.workspace import Workspace
from pm_memory.text import adr, commit_messages
from pm_memory.text.words import content_words

# Other people's code, and samples that only look like the project's own files.
_FOREIGN = re.compile(
    r"(?:^|/)(?:node_modules|vendor|third[-_]party|site-packages|\.?venv|\.tox|\.git|\.memory"
    r"|_*fixtures_*|testdata|examples?|templates?|\.claude/worktrees)/",
    re.I,
)
_ADR_PATH = re.compile(rf"(?:^|/)(?:(?:{adr.COLLECTION})/|adr[-_]?\d|architecture/\d)", re.I)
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
        shared = set(git.Repo(project).visible() if project.git_dir else _walk(project.root))
        names = shared
    except git.GitError as error:
        report.warn(0, f"everything is imported as private: {error.message}")
        names, shared = set(_walk(project.root)), set()
    personal = {file for pattern in _PERSONAL for file in project.root.glob(pattern)}
    names = names | {file.relative_to(project.root).as_posix() for file in personal}
    found = []
    for name in sorted(names, key=lambda name: (name.count("/"), name)):
        format = sources.format_by_name(name)
        if not format and sources.is_document(name) and _ADR_PATH.search(name):
            format = "adr"
        if not format or kind_of(format) not in kinds or ("", name) in known:
            continue
        too_deep = format in sources.BUILD_FORMATS and name.count("/") > _MAX_BUILD_DEPTH
        if not too_deep and not _FOREIGN.search(name):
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
            raise invalid(sources.UNREAD_FORMAT)
        if format == "notes" and rules.PASSING_NOTES.fullmatch(file.name):
            raise invalid("it tracks work under way. Name it to import it all the same.")
        if file.stat().st_size > _MAX_BYTES:
            raise invalid("it is over 2 MB. Name it to import it all the same.")
        source = sources.load(project, located, format, shared)
    except (PmError, OSError) as error:
        cause = from_os_error(error) if isinstance(error, OSError) else error
        report.warn(0, f"skipped: {cause.message}")
        return []
    if format == "adr" and not source.entries:
        report.warn(0, f"skipped: {sources.NO_DECISION}")
    return [source]


def summary(project: Project, imported: Container[Place] = ()) -> str | None:
    """One line on what could be imported. None once the person has imported any of it."""
    counts: Counter[str] = Counter()
    for source in find(project, Report()):
        if source.place in imported:
            return None
        counts[_NOUNS[kind_of(source.format)]] += sum(each.is_wanted for each in source.entries)
    parts = [counted(count, noun) for noun, count in counts.items() if count]
    listed = " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
    return f"Found {listed} to import: run `pm import --discover`." if parts else None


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
    ranks: dict[str, tuple[int, bool, str]] = {}
    wordings: dict[str, str] = {}  # the newest of each
    for message in sorted(_messages_with_a_cue(ws), key=lambda message: message.at):
        for text in spoken.redacted_statements(message.text):
            if len(text.encode()) >= _SHORTEST:
                key = normalise(text)
                times = ranks[key][0] + 1 if key in ranks else 1
                ranks[key], wordings[key] = (times, spoken.is_outright(text), message.at), text
    best = sorted(ranks, key=lambda key: ranks[key], reverse=True)[: 2 * MOST_OFFERED]
    found = [stated(ws, "transcript", wordings[key]) for key in best]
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


MAX_COMMITS = 20_000
_SHORTLIST = 150  # commits whose files are looked up
_MOST_PER_FILE = 2
_MAX_FILES, _SWEEPING = 4, 25  # files that are named; files past which a commit is not one lesson
_MAX_TITLE = 140
_FEWEST_WORDS_OF_A_REVERT, _FEWEST_WORDS_OF_A_FIX = 4, 10
_REVERT_BONUS = 3.0
_NEWEST_BONUS = 3.0  # falls to nothing over the history: old lessons are more often outdated
_LEAST_SCORE = 2

_REVERT = re.compile(
    r"(?:\[[^\]]*\] ?|[\w./()-]+: )?(?:revert|back ?out|roll ?back|undo)\w*\b(?! to )", re.I
)
_FIX = re.compile(
    r"\b(?:(?:hot|bug)?fix\w*|avoid|prevent|don['’]?t|do not|never|always|stop|work ?around|guard|"
    r"handle|correct|ensure|pin|disable|keep|must|revert|behebe?\w*|corrig\w+|исправ\w+)\b|修复|修正",
    re.I,
)
_FIX_PREFIX = r"(?i)^(?:hot|bug)?fix(?:e[sd])?(?:\([^()]*\))?!?:? +"
_PULL_NUMBERS = r"(?: ?\(#\d+\))+(?=\"?$|\" )"
# What was true for a week is no lesson.
_PASSING = re.compile(
    r"\btemporar|\bfor now\b|\bno longer (?:needed|necessary)|\bcan now\b|\baccident|\bby mistake|"
    r"\bre-?(?:land|appl)|\buntil\b|\brevert.{0,12}revert|\bflak[ey]|\btypos?\b|\bnext release|"
    r"\bgrammar\b|\binvestigate\b|\bbenign\b",
    re.I,
)
_NOT_A_SUBJECT = re.compile(
    r"(?:^|/)(?:\.changeset/|change(?:log|s)\b|[\w.-]*\.(?:lock|snap|sum)$|[\w-]*-lock\.\w+$)", re.I
)
_SUPPORTING = re.compile(r"(?:^|[/_.-])(?:tests?|specs?|e2e|fixtures?|testdata|github)[/_.-]", re.I)


class _Lesson(NamedTuple):
    score: float
    commit: str
    subject: str
    reason: str
    is_revert: bool


def past_lessons(project: Project) -> list[Candidate]:
    """The best reverts and fixes of the checked-out history, best first."""
    if not git.head(project).commit:
        return []
    shortlist = sorted(_lessons(project), reverse=True)[:_SHORTLIST]
    files = commits.files_of(project, [lesson.commit for lesson in shortlist])
    chosen: list[Candidate] = []
    per_file: Counter[str] = Counter()
    for lesson in shortlist:
        named = _subject_files(project, lesson, files.get(lesson.commit, []))
        is_repeat = any(lesson.reason[:80] in candidate.text for candidate in chosen)
        if named and not is_repeat and per_file[named[0]] < _MOST_PER_FILE:
            per_file[named[0]] += 1
            chosen.append(_candidate(lesson, named))
        if len(chosen) == MOST_OFFERED:
            break
    return chosen


def _lessons(project: Project) -> Iterator[_Lesson]:
    log = commits.log(project, MAX_COMMITS)
    for age, commit in enumerate(log):
        is_revert = bool(_REVERT.match(commit.subject))
        if not commit.body.strip() or not (is_revert or _FIX.search(commit.subject)):
            continue
        reason = commit_messages.reason(commit.body)
        score = commit_messages.weight(reason) + (_REVERT_BONUS if is_revert else 0)
        if _PASSING.search(f"{commit.subject} {reason}"):
            score /= 2
        fewest = _FEWEST_WORDS_OF_A_REVERT if is_revert else _FEWEST_WORDS_OF_A_FIX
        explains = score >= _LEAST_SCORE and commit_messages.has_words(reason, fewest)
        if explains and not commit_messages.is_by_a_bot(commit.author):
            score += _NEWEST_BONUS * (1 - age / len(log))
            subject = re.sub(_PULL_NUMBERS, "", commit.subject)
            yield _Lesson(score, commit.id, subject, reason, is_revert)


def _subject_files(project: Project, lesson: _Lesson, changed: list[str]) -> list[str]:
    """What the lesson is about, with code before tests. Nothing, if that code is gone."""
    if len(changed) > _SWEEPING:
        return []
    subjects = [path for path in changed if not _NOT_A_SUBJECT.search(path)] or changed
    subjects = [path for path in subjects if not _SUPPORTING.search(path)] or subjects
    present = [path for path in subjects if os.path.lexists(project.root / path)]
    if lesson.is_revert and not present:  # it may have taken out all that was tried
        present = [path for path in subjects if (project.root / path).parent.is_dir()] or subjects
    if len(present) < 2:
        return present
    # A file that the commit only tidied shares few words with its message.
    told = _terms(f"{lesson.subject} {lesson.reason}")
    shared, lacks_old_contents = {}, refs.is_partial(project)
    for path in present[: 2 * _MAX_FILES]:
        lines = "" if lacks_old_contents else commits.changed_lines(project, lesson.commit, path)
        shared[path] = len(told & _terms(f"{path} {lines}"))
    best = sorted(shared, key=lambda path: -shared[path])
    return [path for path in best if 2 * shared[path] >= shared[best[0]]][:_MAX_FILES]


def _terms(text: str) -> set[str]:
    return {word.term for word in content_words(text[:20_000], is_code=True)}


def _candidate(lesson: _Lesson, files: list[str]) -> Candidate:
    type, subject = FAILED_ATTEMPT.name, lesson.subject
    if not lesson.is_revert:  # as a bug note, what was fixed long ago would read as broken now
        type, subject = FACT.name, f"Fixed: {re.sub(_FIX_PREFIX, '', subject)}"
    text = f"{subject}\n{lesson.reason}"
    whole = new_candidate("commit", text, type, files=files, commit=lesson.commit)
    # Cut to size only now that it is redacted: half of a secret would not be recognised.
    subject, _, reason = whole.text.partition("\n")
    title = clip(subject, _MAX_TITLE)
    return whole._replace(title=title, text=f"{title}\n{clip(reason, commit_messages.MAX_REASON)}")
