"""Whose a captured command is. Nobody chose to share it, so it may tell the team nothing new."""

import os
import posixpath
import re
import shlex

from pm_memory import git
from pm_memory.base import paths
from pm_memory.capture import recognise
from pm_memory.memories import team
from pm_memory.memory_types import COMMAND
from pm_memory.model import Record
from pm_memory.store import memories, oplog, state
from pm_memory.store.log.fold import payload
from pm_memory.store.workspace import Workspace

# In the source of a capture that was found to be the team's when it was made.
SHOWN = "shownByRepository"
# An option's name, a small number, a truth value or an operator.
_TELLS_NOTHING = r"--[a-zA-Z][a-zA-Z-]*|-[a-zA-Z]{1,5}|(?:-[a-zA-Z])?\d{1,3}[ms]?|true|false|\W*"
# An absolute path or an address. `//app:test` is a build label, and `/p:Name=1` an MSBuild option.
_OUTSIDE = r"""(?:^|[\s='":,]|\s-[A-Za-z])(?:/(?!/|\w+:)|~/|[A-Za-z]:[\\/]|\\\\)|://"""


def repository_shows(ws: Workspace, command: str, folder: str, *, must_know: bool = False) -> bool:
    """Whether the last commit has the folder, and each path, name and value of the command."""
    if re.search(_OUTSIDE, command):
        return False
    repo = git.Repo(ws.project)
    try:
        if folder and not repo.is_committed(folder):
            return False
        parts = (part for word in shlex.split(command) for part in re.split("[=:]", word))
        return all(_shows(repo, part, folder) for part in parts)
    except (git.GitError, ValueError) as error:
        if must_know and isinstance(error, git.GitError):
            raise
        return False


def _shows(repo: git.Repo, part: str, folder: str) -> bool:
    if re.fullmatch(_TELLS_NOTHING, part) or recognise.is_own_word(part):
        return True
    path = posixpath.normpath(posixpath.join(folder, part.removesuffix("/...").lstrip("/")))
    if os.path.exists(repo.root / path):  # a line of `.gitignore` does not make it the team's
        return repo.is_committed(path)
    if "*" in part and any(paths.covers(path, file) for file in repo.tree("HEAD")):
        return True
    return bool(repo.committed_with_word(part, ["."], any_case=False))


def unchecked_and_unsent(ws: Workspace) -> list[Record]:
    """The captures that were saved for the team unchecked, should be private, and still can be."""
    return _unchecked(ws, were_sent=False)


def make_unchecked_private(ws: Workspace) -> None:
    from pm_memory.memories import update  # a hook that only observes a command needs none of it

    for record in unchecked_and_unsent(ws):
        update.share(ws.lent_to(ws.caller._replace(kind="hook")), record.id, "private")


def warn_once_of_sent(ws: Workspace) -> str | None:
    """Of those for which it is too late."""
    if ws.store.meta(team.WARNED_OF_CAPTURES):
        return None
    try:
        ids = " ".join(record.id for record in _unchecked(ws, were_sent=True))
    except git.GitError:  # it is tried again next time
        return None
    ws.store.set_meta(team.WARNED_OF_CAPTURES, 1)
    if not ids:
        return None
    return (
        "An earlier pm had sent the team commands that hold something the repository does not "
        f"show. Read them with `pm show {ids}`, erase them with `pm forget ID --purge`, and "
        "change any secret in them."
    )


def _unchecked(ws: Workspace, *, were_sent: bool) -> list[Record]:
    found = []
    author = git.author(ws.project.root)
    clause = f"WHERE m.type = '{COMMAND.name}' AND {memories.AUTHOR} = ?"
    for record in memories.select(ws.store, clause, author):
        if record.visibility != "team" or record.origin.get("kind") != "hook":
            continue
        history = oplog.about(ws.store, state.known_as(ws.store, [record.id]))
        sources = [payload(op).get("source", {}) for op in history if "content" in payload(op)]
        was_chosen = any(source.get("kind") != "hook" or SHOWN in source for source in sources)
        if was_chosen or oplog.any_was_sent(ws.store, history) != were_sent:
            continue
        content = record.content
        if (were_sent or record.status != "retired") and not repository_shows(
            ws, content["command"], content.get("folder", ""), must_know=were_sent
        ):
            found.append(record)
    return found
