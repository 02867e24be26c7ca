"""The only part of pm that knows git.

`refs` reads git's files, `Repo` asks what a hook may need to know, `commits` reads history and
diffs with GitPython, and `remote` reaches remotes. The last two load only where they are used.
"""

from pm_memory.git.refs import Head, author, head, is_large, worktree_name
from pm_memory.git.repo import Commit, Patch, Repo, init, may_be_ignored, problem, require_working
from pm_memory.git.runner import GitError, time_limit

__all__ = [
    "Commit",
    "GitError",
    "Head",
    "Patch",
    "Repo",
    "author",
    "head",
    "init",
    "is_large",
    "may_be_ignored",
    "problem",
    "require_working",
    "time_limit",
    "worktree_name",
]
