"""Checking an agent's edit or command before it runs."""

import os
import sqlite3
import time
from contextlib import suppress
from typing import NamedTuple

from pm_memory import git
from pm_memory.base import paths
from pm_memory.base.files import write_atomic
from pm_memory.checks import rules
from pm_memory.checks.rules import Breach, Counts, Rules
from pm_memory.clients.events import Decision, Event, Replacement
from pm_memory.freshness import tree
from pm_memory.store import answers, memories
from pm_memory.store.local import local
from pm_memory.store.workspace import Workspace
from pm_memory.text import shell

_REPEAT_SECONDS = 600  # after that, the same act is no answer to the refusal
# Of the usual ways to write a file. Any other brings the file's rules once it has run.
_WRITING = ("> ", "sed -i", "perl -", "tee ", "cp ", "mv ", "rm ")
_STOPS_EDITS = (
    "SELECT 1 FROM guards UNION ALL "
    "SELECT 1 FROM memories m JOIN memory_files USING (id) WHERE m.standing LIMIT 1"
)
_COUNT = """INSERT INTO checks VALUES (?1, ?2, ?3)
ON CONFLICT (id) DO UPDATE SET stopped = stopped + ?2, overridden = overridden + ?3"""
_MAX_GROWTH = 10_000_000  # characters, where a short text is replaced everywhere
_NO_WORD = "no rule checks a command"  # some greps take an empty list to match everything


class Verdict(NamedTuple):
    breaches: list[Breach]
    decision: Decision | None = None  # None if the agent overrides them
    is_guarded: bool = False


def judge(ws: Workspace, event: Event, guards: dict[str, str]) -> Verdict:
    """A breach is refused once, and passes when it is repeated. Under a guard it never does."""
    if event.tool.kind == "edit":
        breaches = _of_edit(ws, event)
    else:
        commands = shell.commands(event.tool.command)
        breaches = rules.commands_run(Rules(ws, "forbidCommands"), event.tool.command, commands)
        if rules.runs("git commit", commands):
            with suppress(git.GitError):
                breaches += _of_commit(ws, event, commands)
    verdict = _verdict(ws, event, breaches, guards)
    more = Counts(stopped=1) if verdict.decision else Counts(overridden=1)
    for id in {breach.rule.id for breach in verdict.breaches}:
        with suppress(sqlite3.Error, OSError):
            local(ws).execute(_COUNT, (id, *more))
    return verdict


def _verdict(
    ws: Workspace, event: Event, breaches: list[Breach], guards: dict[str, str]
) -> Verdict:
    denied = [breach for breach in breaches if guards.get(breach.rule.id) == "deny"]
    if denied:
        return Verdict(denied, "deny", is_guarded=True)
    asked = [breach for breach in breaches if breach.rule.id in guards]
    open_ones = [breach for breach in breaches if breach not in asked and not breach.is_excused]
    now = time.time()
    refusals = [
        ["refused", event.session, event.agent, each.rule.id, each.path, each.text.split()]
        for each in open_ones
    ]
    is_repeat = all(now - (answers.recall(ws, each) or 0) < _REPEAT_SECONDS for each in refusals)
    for refusal in refusals:
        answers.keep(ws, refusal, 0 if is_repeat else now)
    if not is_repeat:
        return Verdict(open_ones, "deny")
    if asked:
        return Verdict(breaches, "ask", is_guarded=True)
    return Verdict(breaches)


def _of_edit(ws: Workspace, event: Event) -> list[Breach]:
    texts = Rules(ws, "forbidText")
    by_file: dict[str, list[Replacement]] = {}
    for replacement in event.tool.replacements if texts else ():
        for path in paths.all_within(ws.project, event.cwd, [replacement.path]):
            by_file.setdefault(path, []).append(replacement)
    breaches = []
    for path, replacements in by_file.items():
        before = tree.text(tree.read(ws.project.root, path))
        breaches += rules.added_text(texts, path, *_before_and_after(before, replacements))
    return breaches


def _before_and_after(text: str, replacements: list[Replacement]) -> tuple[str, str]:
    """The whole file, so that a line which an edit only completes is seen too."""
    before = after = text
    for replacement in replacements:
        old, new = (part.replace("\r\n", "\n") for part in (replacement.old, replacement.new))
        if replacement.is_whole_file:
            after = new
        elif old and 0 < after.count(old) * (len(new) + 1) < _MAX_GROWTH:
            after = after.replace(old, new)
        else:  # where it goes is not known
            before, after = f"{before}\n{old}", f"{after}\n{new}"
    return before, after


def _of_commit(ws: Workspace, event: Event, commands: list[shell.Command]) -> list[Breach]:
    companions = Rules(ws, "alsoChange")
    if not companions:
        return []
    repo = git.Repo(ws.project)
    cwd = event.cwd or str(repo.root)
    files = _to_be_committed(repo, commands, cwd)
    # The line may write the companion first, or amend a commit that has it.
    others = paths.all_within(ws.project, cwd, shell.files_written(event.tool.command, cwd))
    if rules.runs("git commit --amend", commands) and repo.resolve("HEAD^"):
        others += repo.changed("HEAD^", "HEAD")

    def is_excused(breach: Breach) -> bool:
        lines = repo.changed_lines(breach.path, "HEAD") if repo.head.commit else []
        return any(line[0] == "+" and rules.names(breach.rule, line) for line in lines)

    breaches = rules.left_unchanged(companions, files, files + others)
    return [breach._replace(is_excused=is_excused(breach)) for breach in breaches]


def _to_be_committed(repo: git.Repo, commands: list[shell.Command], cwd: str) -> list[str]:
    """What is staged, and what the line stages first. Where it names no file, any may be meant."""
    files, changed = repo.staged(), repo.uncommitted()
    for command in commands:
        if rules.runs("git add", [command]):
            named = paths.all_within(repo.project, cwd, shell.given_to_git(command, "add", cwd))
            for name in named or ["."]:
                files += [file for file in changed if name == "." or paths.covers(name, file)]
        elif any(rules.runs(f"git commit {option}", [command]) for option in ("-a", "--all")):
            files += repo.changed()
    return files or changed


def still_to_change(ws: Workspace, event: Event) -> list[Breach]:
    """What must change along with the edited files. A context is told of each once."""
    edited = paths.all_within(ws.project, event.cwd, event.tool.paths)
    found = []
    for breach in rules.left_unchanged(Rules(ws, "alsoChange"), edited, edited):
        told = ["told to change", event.session, event.agent, breach.rule.id, breach.pattern]
        if not answers.recall(ws, told):
            answers.keep(ws, told, True)
            found.append(breach)
    return found


def note_command_words(ws: Workspace) -> None:
    """Write one word that each checked command has. A line with none of them needs no hook."""
    words = {_NO_WORD}
    for db in ws.stores():
        for _, pattern, _ in memories.check_patterns(db, "forbidCommands", on_any_branch=True):
            words.add(max(rules.words_of(pattern), key=len, default='"'))
        if memories.check_patterns(db, "alsoChange", on_any_branch=True):
            words.add("commit")
    if ws.store.value(_STOPS_EDITS):
        words.update(_WRITING)
    file, data = ws.project.command_words, "".join(f"{word}\n" for word in sorted(words)).encode()
    with suppress(OSError):
        if not os.path.isfile(file) or file.read_bytes() != data:
            write_atomic(file, data, 0o600)
