"""Claude Code's transcripts: which files may be this repository's, and who said what in them."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from pm_memory.base.memory import Json
from pm_memory.base.project import Project, find_project, read_git_file
from pm_memory.clients.instruction_files import claude_home, slug
from pm_memory.errors import PmError

# What the client, hooks and tools put into a message. Nobody said it.
_INJECTED = re.compile(
    r"<(system-reminder|project-memory|(?:local-)?command-[\w-]+|bash-(?:input|stdout|stderr)"
    r"|[\w-]+-hook|task-notification|ide_\w+|persisted-output)\b[^<>]*>.*?(?:</\1>|\Z)",
    re.S,
)
_SLASH_COMMAND = re.compile(
    r"<command-name>([^<]+)</command-name>\s*<command-args>([^<]+)</command-args>"
)
_NOTICES = ("[Request interrupted", "Caveat: The messages below", "No response requested.")
_NOT_SPOKEN = (
    "isMeta",
    "isCompactSummary",
    "isSidechain",  # a subagent's "user" is the assistant
    "isApiErrorMessage",
    "toolUseResult",
)
_SPEAKERS = {"user": "person", "assistant": "assistant"}
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", re.ASCII)
_SLUG_KEPT = 200  # the client cuts a longer name and adds a hash


class Message(NamedTuple):
    uuid: str
    session: str
    speaker: str
    at: str
    branch: str
    text: str


class Repository:
    """All of a repository's working trees."""

    def __init__(self, project: Project) -> None:
        self._project = project
        links = (project.common_dir / "worktrees").glob("*/gitdir") if project.common_dir else ()
        linked = (link.parent / text for link in links if (text := read_git_file(link)))
        self._roots = {project.root, project.main, *(path.resolve().parent for path in linked)}
        self._owned: dict[str, bool] = {}

    def files(self) -> list[Path]:
        """A superset: the name of `shop-admin`'s folder starts like that of `shop/admin`."""
        starts = tuple(slug(root)[:_SLUG_KEPT] for root in self._roots)
        folders = (claude_home() / "projects").glob("*")
        named = (folder for folder in folders if folder.name.startswith(starts))
        found = (file for folder in named for file in folder.glob("*.jsonl"))
        return sorted(file for file in found if file.is_file() and not file.is_symlink())

    def owns(self, cwd: Any) -> bool:
        if not isinstance(cwd, str) or "\0" in cwd or not os.path.isabs(cwd):
            return False
        if cwd not in self._owned:
            self._owned[cwd] = self._holds(Path(os.path.realpath(cwd)))
        return self._owned[cwd]

    def _holds(self, folder: Path) -> bool:
        if not any(folder.is_relative_to(root) for root in self._roots):
            return False
        # A repository nested in this one is another project. The folder itself may be gone.
        nearest = next(path for path in (folder, *folder.parents) if os.path.isdir(path))
        try:
            return find_project(nearest).main == self._project.main or folder in self._roots
        except PmError:
            return False


def message(row: Json, file: Path) -> Message | None:
    """The words in a row, if it holds any of the person's or the assistant's own."""
    if not (speaker := _SPEAKERS.get(str(row.get("type")))) or not (text := words(row)):
        return None
    stamp = _TIME.match(str(row.get("timestamp")))
    at = f"{stamp[0]}Z" if stamp else "1970-01-01T00:00:00Z"
    session, branch = str(row.get("sessionId") or file.stem), str(row.get("gitBranch") or "")
    return Message(str(row.get("uuid") or f"{session} {at}"), session, speaker, at, branch, text)


def words(row: Json) -> str:
    body = row.get("message")
    if not isinstance(body, dict) or any(row.get(name) for name in _NOT_SPOKEN):
        return ""
    return "" if body.get("model") == "<synthetic>" else spoken(_text(body.get("content")))


def spoken(text: str) -> str:
    """A message without what the client added. A slash command counts if it has arguments."""
    text = _INJECTED.sub("", _SLASH_COMMAND.sub(r"\1 \2", text)).strip()
    return "" if text.startswith(_NOTICES) else text


def _text(content: Any) -> str:
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    blocks = (block for block in content if isinstance(block, dict) and block.get("type") == "text")
    return "\n\n".join(block["text"] for block in blocks if isinstance(block.get("text"), str))
