"""Which clients load a file by themselves. Hooks import this, so it stays light."""

import os
import re
from functools import cache
from pathlib import Path
from typing import Any

from pm_memory.base.files import is_inside
from pm_memory.base.project import Project
from pm_memory.clients.base import (
    Client,
    all_clients,
    client_calling_itself,
    client_named,
    read_settings,
)
from pm_memory.clients.config_text import BOM, peek
from pm_memory.model import Record

CLAUDE = "claude-code"
AUTO_MEMORY = "memory/"  # how the source path of an auto memory note begins, wherever it lies
_INDEX_LINES = 200  # how much of auto memory's index Claude Code loads
_CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")  # each hides AGENTS.md
_IMPORTS_AGENTS = r"(?<!\S)@(\.{1,2}/)?AGENTS\.md\b"


def claude_home() -> Path:
    return client_named(CLAUDE).user_folder()


def slug(folder: Path) -> str:
    """The name under which Claude Code keeps what belongs to a folder."""
    return re.sub(r"[^A-Za-z0-9]", "-", str(folder))


def auto_memory_folder(project: Project) -> Path:
    """Where Claude Code keeps its own notes on a project. The team's settings have no say."""
    files = [root / ".claude/settings.local.json" for root in (project.root, project.main)]
    chosen = _claude_setting([*files, claude_home() / "settings.json"], "autoMemoryDirectory")
    if isinstance(chosen, str) and "\0" not in chosen:
        folder = os.path.expanduser(chosen)
        if os.path.isabs(folder):
            return Path(os.path.abspath(folder))
    return claude_home() / "projects" / slug(project.main) / "memory"


def readers(path: str) -> str:
    """The clients that a file of this name is written for, separated by spaces."""
    if not _any_clients_file().search(path.lower()):
        return ""
    return " ".join(sorted(client.name for client in all_clients() if _loads(client, path)))


@cache
def _any_clients_file() -> re.Pattern[str]:
    """One test for the many files of a repository that no client loads."""
    patterns = [client.loads_files for client in all_clients() if client.loads_files]
    return re.compile(rf"(^|/)({'|'.join(patterns)})$")


def _loads(client: Client, path: str) -> bool:
    return bool(client.loads_files and re.search(rf"(^|/)({client.loads_files})$", path.lower()))


def loaded_by(project: Project, origin: str, path: str, line: int) -> str:
    if origin == CLAUDE:
        is_in_index = path == f"{AUTO_MEMORY}MEMORY.md" and line <= _INDEX_LINES
        if is_in_index or not path.startswith(AUTO_MEMORY):
            return CLAUDE
        return ""
    if origin:
        return ""
    if _is_agents(path) and _claude_loads_agents(project, path):
        return f"{CLAUDE} {readers(path)}"
    return readers(path)


def loads_itself(
    project: Project, caller: str | None, record: Record, launched_in: str = ""
) -> bool:
    """Whether the calling client already has this memory, from the file it was imported from."""
    source = record.source
    client = client_calling_itself(caller or "")
    if client is None or not isinstance(source.get("loadedBy"), str):
        return False
    path = source.get("path", "")
    is_listed = client.name in source["loadedBy"].split()
    if source.get("origin") == CLAUDE:
        return is_listed and (not path.startswith(AUTO_MEMORY) or _has_auto_memory(project))
    if "\0" in path or not is_inside(project.root, project.root / path):
        return False
    if not os.path.isfile(project.root / path):
        return False  # deleted, or not on this branch: now only pm can deliver it
    if client.name == CLAUDE and launched_in and _is_out_of_reach(project, path, launched_in):
        return False
    if client.name == CLAUDE and _is_agents(path):
        # Adding or editing a CLAUDE.md changes the answer, with no import in between.
        return _claude_loads_agents(project, path) or (is_listed and "copied" in source)
    if is_listed or source.get("origin"):
        return is_listed
    # An older pm may have imported it before it knew this client.
    return _loads(client, path) or client.falls_back_on(project.root, path)


def is_written_for(caller: str | None, path: str) -> bool:
    client = client_calling_itself(caller or "")
    return client is not None and _loads(client, path)


def _is_out_of_reach(project: Project, path: str, launched_in: str) -> bool:
    """Claude Code follows a link or an import only to a file under its launch folder."""
    file = project.root / path
    is_its_own = _loads(client_named(CLAUDE), path)
    if _is_agents(path):
        is_its_own = not file.with_name("CLAUDE.md").exists()
    if is_its_own and os.path.realpath(file) == str(file):
        return False
    return is_inside(project.root, Path(launched_in)) and not is_inside(Path(launched_in), file)


def _is_agents(path: str) -> bool:
    return path.rpartition("/")[2].lower() == "agents.md"


def _claude_loads_agents(project: Project, path: str) -> bool:
    """Only where there is no CLAUDE.md, or one that imports it or links to it."""
    agents = project.root / path
    beside = [agents.parent / name for name in _CLAUDE_FILES if (agents.parent / name).is_file()]
    if not beside:
        return not any((project.root / name).is_file() for name in _CLAUDE_FILES)
    return any(
        file.samefile(agents) or re.search(_IMPORTS_AGENTS, peek(file, None).removeprefix(BOM))
        for file in beside
        if is_inside(project.root, file)
    )


def _has_auto_memory(project: Project) -> bool:
    if os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") == "1":
        return False
    own = [project.root / ".claude" / name for name in ("settings.local.json", "settings.json")]
    files = [file for file in own if is_inside(project.root, file)]
    return (
        _claude_setting([*files, claude_home() / "settings.json"], "autoMemoryEnabled") is not False
    )


def _claude_setting(files: list[Path], name: str) -> Any:
    """From the first file that has it. Claude Code skips one that is not valid JSON."""
    loaded = (read_settings(file, None, "json") for file in files)
    return next((settings[name] for settings in loaded if name in settings), None)
