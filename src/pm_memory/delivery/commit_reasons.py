"""Why the code is so: the commits of some files that explain something and bear on a task."""

import math
import re
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from pm_memory import git
from pm_memory.base import paths
from pm_memory.base.times import local_date
from pm_memory.memories import render
from pm_memory.model import Json, clip
from pm_memory.ranking.lexical import Corpus
from pm_memory.ranking.rank import Question, rank
from pm_memory.redact.scrub import redact
from pm_memory.store import keywords
from pm_memory.store.db import empty_database
from pm_memory.store.log import timestamp
from pm_memory.store.workspace import Workspace
from pm_memory.text import commit_messages
from pm_memory.text.visible import printable

MOST_SHOWN = 3
_SECONDS = 0.4  # for reading the history
_MOST_READ, _MOST_RANKED = 500, 150
_FEWEST_WORDS = 6
_SWEEPING = 15  # files past which a commit is about none of them
# In words that only one commit has. Among 3 commits one shared word is a sign, and among 150 it
# takes more than two, so what is needed grows with the logarithm of their number.
_EVIDENCE, _EVIDENCE_GROWTH = 0.2, 0.45
_WITHOUT_A_CUE = 1.5  # times as much, for a message that may only say what was done
_NEAR_THE_BEST = 0.7
_SUBJECT_CHARS, _REASON_CHARS = 100, 360
_ROUTINE = re.compile(
    r"(?i)^(?:chore|docs?|style|tests?|release|bump|merge|wip|v?\d+\.\d+)\b"
    r"|\b(?:typos?|lint\w*|(?:re)?format(?:ting)?|whitespace|spelling|copyright|changelog)\b"
)


class Reason(NamedTuple):
    commit: str
    date: str
    subject: str
    text: str

    def as_json(self) -> Json:
        return {
            "commit": self.commit,
            "date": self.date,
            "subject": self.subject,
            "reason": self.text,
        }

    def entry(self) -> str:
        said = ": ".join(filter(None, [self.subject, self.text]))
        return f"- [commit {self.commit[:8]} {self.date}] {render.inline(said, len(said))}"


class _Candidate(NamedTuple):
    commit: git.Commit
    reason: str
    weight: float


def find(ws: Workspace, files: Sequence[str], task: str = "") -> list[Reason]:
    """Without a task, those that explain most. A commit that is not pushed is nobody else's."""
    repo = git.Repo(ws.project)
    under = list(dict.fromkeys(filter(None, map(paths.fixed_prefix, files))))
    if not under or not repo.head.commit or ws.caller.team_only:
        return []
    reasons: list[Reason] = []
    with suppress(git.GitError):
        candidates = list(
            filter(None, map(_candidate, repo.commits_of(under, _MOST_READ, _SECONDS)))
        )
        candidates.sort(key=lambda each: -each.weight)
        best = _bearing_on(task, under, candidates[:_MOST_RANKED]) if task else candidates
        for each in best[: 2 * MOST_SHOWN]:
            if (task or each.weight) and repo.count_files(each.commit.id) <= _SWEEPING:
                reasons.append(_redacted(each.commit))
            if len(reasons) == MOST_SHOWN:
                break
    return reasons


def _candidate(commit: git.Commit) -> _Candidate | None:
    if commit_messages.is_by_a_bot(commit.author):
        return None
    reason = commit_messages.reason(commit.body)
    has_reason = commit_messages.has_words(reason, _FEWEST_WORDS)
    weight = commit_messages.weight(reason if has_reason else commit.subject)
    if _ROUTINE.search(commit.subject) and weight < 2:
        return None
    if not weight and len(re.findall(r"(?m)^\s*[-*] ", commit.body)) > 1:
        return None  # a list of what was changed
    if not has_reason and not re.search(r"(?i)\b(?:because|since|so that)\b", commit.subject):
        return None
    return _Candidate(commit, reason, weight)


def _bearing_on(task: str, files: list[str], candidates: list[_Candidate]) -> list[_Candidate]:
    """They are ranked by their words, in an index that lasts for this call."""
    names = " ".join(files)  # in every entry, so that sharing a word of these says little
    with closing(empty_database(Path(), keywords.schema())) as db:
        with db.transaction():
            entries = {
                keywords.add(db, each.commit.subject, f"{each.reason} {names}", ""): each
                for each in candidates
            }
        corpus = Corpus(db, "(SELECT n AS entry FROM entries)", "TRUE")
        hits = rank([corpus], Question(task, typos=False), MOST_SHOWN).hits
    needed = _EVIDENCE + _EVIDENCE_GROWTH * math.log(len(candidates) or 1)
    bearing = []
    for hit in hits:
        factor = 1 if entries[hit.entry].weight else _WITHOUT_A_CUE
        if hit.keyword.evidence >= factor * needed:
            bearing.append(hit)
    return [entries[hit.entry] for hit in bearing if hit.score >= _NEAR_THE_BEST * bearing[0].score]


def _redacted(commit: git.Commit) -> Reason:
    """Before anything is cut out of it: half of a secret would not be recognised."""
    message = f"{commit.subject}\n{commit.body}"[: 2 * commit_messages.MAX_MESSAGE]
    subject, _, body = redact(message, block=False).text.partition("\n")
    reason = printable(clip(commit_messages.reason(body), _REASON_CHARS))
    date = local_date(timestamp(commit.time))
    return Reason(commit.id, date, printable(clip(subject, _SUBJECT_CHARS)), reason)
