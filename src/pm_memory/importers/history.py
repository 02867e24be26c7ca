"""Finding, in git's history, the commits whose messages explain something that is worth knowing."""

import os
import re
from collections import Counter
from typing import NamedTuple

from pm_memory import git
from pm_memory.base.project import Project
from pm_memory.capture.inbox import new_candidate
from pm_memory.git import commits, refs
from pm_memory.memory_types import FACT, FAILED_ATTEMPT
from pm_memory.model import clip
from pm_memory.store.inbox import Candidate
from pm_memory.text import commit_messages
from pm_memory.text.words import content_words

MAX_COMMITS = 20_000
MOST_OFFERED = 20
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


def candidates(project: Project) -> list[Candidate]:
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


def _lessons(project: Project) -> list[_Lesson]:
    entries = commits.log(project, MAX_COMMITS)
    lessons = []
    for age, commit in enumerate(entries):
        lesson = _lesson(commit.id, commit.subject, commit.body)
        if lesson and not commit_messages.is_by_a_bot(commit.author):
            bonus = _NEWEST_BONUS * (1 - age / len(entries))
            lessons.append(lesson._replace(score=lesson.score + bonus))
    return lessons


def _lesson(commit: str, subject: str, body: str) -> _Lesson | None:
    is_revert = bool(_REVERT.match(subject))
    if not body.strip() or not (is_revert or _FIX.search(subject)):
        return None
    reason = commit_messages.reason(body)
    fewest = _FEWEST_WORDS_OF_A_FIX
    if is_revert:
        fewest = _FEWEST_WORDS_OF_A_REVERT
    if not commit_messages.has_words(reason, fewest):
        return None
    score = commit_messages.weight(reason)
    if is_revert:
        score += _REVERT_BONUS
    if _PASSING.search(f"{subject} {reason}"):
        score /= 2
    if score < _LEAST_SCORE:
        return None
    return _Lesson(
        score, commit, re.sub(r"(?: ?\(#\d+\))+(?=\"?$|\" )", "", subject), reason, is_revert
    )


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
    shared = {}
    for path in present[: 2 * _MAX_FILES]:
        lines = ""
        if not refs.is_partial(project):  # such a clone lacks old contents
            lines = commits.changed_lines(project, lesson.commit, path)
        shared[path] = len(told & _terms(f"{path} {lines}"))
    best = sorted(shared, key=lambda path: -shared[path])
    return [path for path in best if 2 * shared[path] >= shared[best[0]]][:_MAX_FILES]


def _terms(text: str) -> set[str]:
    return {word.term for word in content_words(text[:20_000], is_code=True)}


def _candidate(lesson: _Lesson, files: list[str]) -> Candidate:
    type, subject = FAILED_ATTEMPT.name, lesson.subject
    if not lesson.is_revert:  # as a bug note, what was fixed long ago would read as broken now
        type, subject = FACT.name, f"Fixed: {re.sub(_FIX_PREFIX, '', subject)}"
    whole = new_candidate(
        "commit",
        f"{subject}\n{lesson.reason}",
        type,
        files=files,
        commit=lesson.commit,
    )
    # Cut to size only now that it is redacted: half of a secret would not be recognised.
    subject, _, reason = whole.text.partition("\n")
    title = clip(subject, _MAX_TITLE)
    return whole._replace(title=title, text=f"{title}\n{clip(reason, commit_messages.MAX_REASON)}")
