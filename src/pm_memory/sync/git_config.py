"""Git's configuration as this clone sees it, and the addresses that it gives a remote."""

import os
import re
from typing import NamedTuple

from pm_memory import git
from pm_memory.base.project import Project
from pm_memory.errors import PmError

_OLDEST_GIT = (2, 31)  # the first that takes configuration from the environment
# How this clone reaches its remotes, which the private repository has to be told.
_ACCESS = re.compile(r"(credential|http|url|ssh|protocol)\.|core\.(sshcommand|askpass|gitproxy)$")


class _Entry(NamedTuple):
    scope: str
    name: str
    value: str


class GitConfig:
    def __init__(self, project: Project) -> None:
        _require_recent_git(project)
        git.require_working(project)  # or the repository's own settings are silently left out
        listing = git.read_bytes(project.root, "config", "-z", "--list", "--show-scope")
        fields = os.fsdecode(listing).split("\0")
        self._entries = []
        for scope, entry in zip(fields[0::2], fields[1::2], strict=False):
            name, has_value, value = entry.partition("\n")
            if not has_value:
                value = "true"
            self._entries.append(_Entry(scope, name, value))

    def all(self, key: str) -> list[str]:
        return [entry.value for entry in self._entries if entry.name == key]

    def get(self, key: str, default: str = "") -> str:
        """The last value wins, as in git."""
        return [default, *self.all(key)][-1]

    def access(self) -> list[tuple[str, str]]:
        return [
            (entry.name, entry.value)
            for entry in self._entries
            if entry.scope in ("local", "worktree") and _ACCESS.match(entry.name)
        ]

    def rewritten(self, url: str, rule: str = "insteadof") -> str:
        """`url` after the `url.<base>.insteadOf` or `pushInsteadOf` with the longest match."""
        result, longest = url, -1
        for entry in self._entries:
            base = re.fullmatch(rf"url\.(.*)\.{rule}", entry.name)
            if base and url.startswith(entry.value) and len(entry.value) > longest:
                result = base[1] + url.removeprefix(entry.value)
                longest = len(entry.value)
        return result


def _require_recent_git(project: Project) -> None:
    version = re.search(r"(\d+)\.(\d+)", git.read(project.root, "version"))
    if version and (int(version[1]), int(version[2])) < _OLDEST_GIT:
        raise PmError(
            "GIT_TOO_OLD",
            f"sync through git needs git 2.31 or later, and this is {version[0]}. "
            "Upgrade git, or sync with a folder such as ./team-memory.",
        )
