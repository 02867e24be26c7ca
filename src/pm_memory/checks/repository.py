"""Checking the repository: the rules that a change breaks, and what today's code matches."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property

from pm_memory import git
from pm_memory.base import paths
from pm_memory.checks import rules
from pm_memory.checks.rules import Breach, Rules
from pm_memory.errors import invalid
from pm_memory.freshness import tree
from pm_memory.git import commits
from pm_memory.model import Check, clip, counted
from pm_memory.redact.safe_text import safe_repr
from pm_memory.redact.scrub import redact
from pm_memory.store.workspace import Workspace
from pm_memory.text import shell

STAGED = "--staged"  # as a range, which no branch can be called
_BATCH = 200  # files that are read from git at once
_EXAMPLE_CHARS = 100


class Change:
    """What `A..B` changes, as a pull request shows it: from where B left A.

    A lone `A` runs to the working tree, so it includes what is not committed yet.
    """

    def __init__(self, ws: Workspace, range: str) -> None:
        if not ws.project.git_dir:
            raise invalid("this project has no git history. Name the files instead.")
        self.ws = ws
        self.repo = repo = git.Repo(ws.project)
        self.is_staged = range == STAGED
        self.base: str | None = None  # before the first commit, every file is new
        self.tip: str | None = None
        if self.is_staged or range == "HEAD":
            self.base = repo.head.commit
            return
        start, dots, end = range.partition("..." if "..." in range else "..")
        base, tip = (repo.resolve(name or "HEAD") for name in (start, end))
        if not base or not tip:
            named = safe_repr(range)
            raise invalid(f"{named} is no commit or range here. Write it as `main..HEAD`.")
        self.base, self.tip = repo.merge_base(base, tip) or base, tip if dots else None

    @cached_property
    def _differences(self) -> list[commits.Difference]:
        if self.is_staged:
            return commits.differences(self.ws.project, staged=True)
        if self.base:
            found = commits.differences(self.ws.project, *filter(None, (self.base, self.tip)))
        else:
            found = [commits.Difference(None, path) for path in self.repo.tracked()]
        deleted = {each.old_blob: each for each in found if not each.new}
        for path in () if self.tip else self.repo.untracked():
            if self.ws.caller.team_only and paths.covers(paths.PERSONAL_FILES, path):
                continue
            # Git does not pair a moved file with its old name until it has been added.
            origin = deleted and deleted.get(tree.blob_hash(tree.read(self.repo.root, path) or b""))
            found.append(origin._replace(new=path) if origin else commits.Difference(None, path))
        return found

    @property
    def files(self) -> list[str]:
        """A renamed file counts under both of its names, since memories may know either."""
        names = (name for each in self._differences for name in (each.old, each.new))
        return list(dict.fromkeys(filter(None, names)))

    def broken(self, only: list[str] | None = None) -> list[Breach]:
        """`only` holds the files, folders or globs to look at."""
        texts, companions = Rules(self.ws, "forbidText"), Rules(self.ws, "alsoChange")
        if not texts and not companions:
            return []
        files = [file for file in self.files if not only or _is_among(only, file)]
        breaches = []
        for path, before, after in self._versions(list(filter(texts.ids_about, files))):
            breaches += rules.added_text(texts, path, before, after)
        for breach in rules.left_unchanged(companions, files, self.files):
            breaches.append(self._placed(breach, files))
        return [breach for breach in breaches if not breach.is_excused]

    def _placed(self, breach: Breach, files: list[str]) -> Breach:
        """At the first changed line. A new line of the rule's files that names it excuses it."""
        own = [file for file in files if file == breach.path or _is_among(breach.rule.files, file)]
        for path, before, after in self._versions(own if breach.rule.files else files):
            old, new = before.split("\n"), after.split("\n")
            if any(rules.names(breach.rule, line) for line in set(new).difference(old)):
                return breach._replace(is_excused=True)
            if path == breach.path:
                pairs = enumerate(zip(old, new, strict=False), 1)
                line = next((n for n, (a, b) in pairs if a != b), min(len(old), len(new)))
                breach = breach._replace(line=line)
        return breach

    def _versions(self, files: list[str]) -> Iterator[tuple[str, str, str]]:
        """Each text file that is still there, with what it held before and holds after."""
        wanted = set(files)
        edited = [each for each in self._differences if each.new in wanted]
        for start in range(0, len(edited), _BATCH):
            batch = edited[start : start + _BATCH]
            blobs = self.repo.blobs(id for each in batch for id in (each.old_blob, each.new_blob))
            for each in batch:
                path = str(each.new)
                after = blobs.get(each.new_blob)
                is_in_working_tree = not (each.new_blob or self.tip or self.is_staged)
                if is_in_working_tree and not os.path.islink(self.repo.root / path):
                    after = tree.read(self.repo.root, path)
                yield path, tree.text(blobs.get(each.old_blob)), tree.text(after)


def matches(ws: Workspace, files: list[str], check: Check) -> list[str]:
    """For each pattern, how today's code stands to it, so that a bad one shows at once."""
    repo = git.Repo(ws.project)

    def lines(text: str, is_match: Callable[[str], object], among: list[str]) -> str:
        found = [
            (path, number, line)
            for path, number, line in repo.lines_holding(text)
            if (not among or _is_among(among, path))
            and not paths.covers(paths.PERSONAL_FILES, path)
            and is_match(line)
        ]
        if not found:
            return "no line of today's code"
        path, number, line = found[0]
        example = clip(redact(line[:2000], block=False).text, _EXAMPLE_CHARS)
        return f"{counted(len(found), 'line')} of today's code, such as {path}:{number}: {example}"

    def of_text(pattern: str) -> str:
        return lines(rules.longest_part(pattern), lambda x: rules.occurrences(pattern, x), files)

    def of_command(pattern: str) -> str:
        if pattern.lstrip().startswith("-") or not shell.parse(pattern):
            return "no command, ever: start it with the name of a program"
        word = max(pattern.replace("*", " ").split(), key=len)
        return lines(word, lambda line: rules.runs(pattern, shell.commands(line)), [])

    def of_glob(glob: str) -> str:
        found = [file for file in repo.visible() if paths.covers(glob, file)]
        return f"{counted(len(found), 'file')}, such as {found[0]}" if found else "no file"

    remarks = []
    with suppress(git.GitError):
        for patterns, describe in zip(check, (of_text, of_command, of_glob), strict=True):
            remarks += [f"`{pattern}` matches {describe(pattern)}" for pattern in patterns]
    return remarks


def _is_among(patterns: list[str], path: str) -> bool:
    return any(paths.covers(pattern, path) for pattern in patterns)
