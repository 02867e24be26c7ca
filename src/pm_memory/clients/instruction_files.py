"""Which clients load a file by themselves. Hooks import this, so it stays light."""

import os
import re
from pathlib import Path

from pm_memory.base.files import is_inside
from pm_memory.base.memory import Record
from pm_memory.base.project import Project

CLAUDE = "claude-code"
_INDEX_LINES = 200  # how much of auto memory's index Claude Code loads
_LOADERS = (
    (r"claude(\.local)?\.md|\.claude/rules/.+\.md", CLAUDE),
    (r"agents\.md", "codex cursor opencode vscode"),
    (r"\.cursor/rules/.+\.mdc?|\.cursorrules", "cursor"),
    (r"\.github/(copilot-instructions|instructions/.+\.instructions)\.md", "vscode"),
    (r"gemini\.md", "gemini"),
)
# A word of the name that a client gives on connecting. Cursor's has "vscode" in it too.
_CLIENTS = (
    ("claude-code", CLAUDE),
    ("cursor", "cursor"),
    ("codex", "codex"),
    ("opencode", "opencode"),
    ("gemini", "gemini"),
    ("visual-studio-code", "vscode"),
    ("vscode", "vscode"),
)
_SHADOWING = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")


def claude_home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser().absolute()


def slug(folder: Path) -> str:
    """The name under which Claude Code keeps what belongs to a folder."""
    return re.sub(r"[^A-Za-z0-9]", "-", str(folder))


def readers(path: str) -> str:
    """The clients that a file of this name is written for, separated by spaces."""
    found = (names for name, names in _LOADERS if re.search(rf"(^|/)({name})$", path.lower()))
    return next(found, "")


def loaded_by(project: Project, origin: str, path: str, line: int) -> str:
    if origin == CLAUDE:
        is_index = path == "memory/MEMORY.md" and line <= _INDEX_LINES
        return CLAUDE if is_index or not path.startswith("memory/") else ""
    if origin:
        return ""
    also = _is_agents(path) and _claude_loads_agents(project, path)
    return f"{CLAUDE} {readers(path)}" if also else readers(path)


def loads_itself(project: Project, client: str | None, record: Record) -> bool:
    """Whether `client` already has this memory, from the file that it was imported from."""
    source = record.source
    if not client or not isinstance(source.get("loadedBy"), str):
        return False
    name = _named(client)
    path, listed = source.get("path", ""), name in source["loadedBy"].split()
    if source.get("origin") == CLAUDE:
        return listed and (not path.startswith("memory/") or _has_auto_memory(project))
    if "\0" in path or not is_inside(project.root, project.root / path):
        return False
    if not os.path.isfile(project.root / path):
        return False  # deleted, or not on this branch: now only pm can deliver it
    if name == CLAUDE and _is_agents(path):
        # Adding or editing a CLAUDE.md changes the answer, with no import in between.
        return _claude_loads_agents(project, path) or (listed and "copied" in source)
    return listed


def is_written_for(client: str | None, path: str) -> bool:
    return _named(client or "") in readers(path).split()


def _named(client: str) -> str | None:
    spelled = "-".join(client.lower().split())
    return next((name for word, name in _CLIENTS if word in spelled), None)


def _is_agents(path: str) -> bool:
    return path.rpartition("/")[2].lower() == "agents.md"


def _claude_loads_agents(project: Project, path: str) -> bool:
    """Only where there is no CLAUDE.md, or one that imports it or links to it."""
    agents = project.root / path
    own = [agents.parent / name for name in _SHADOWING if (agents.parent / name).is_file()]
    if not own:
        return not any((project.root / name).is_file() for name in _SHADOWING)
    return any(
        file.samefile(agents) or re.search(r"(?<!\S)@(\.{1,2}/)?AGENTS\.md\b", _text(file))
        for file in own
        if is_inside(project.root, file)
    )


def _has_auto_memory(project: Project) -> bool:
    if os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") == "1":
        return False
    own = [project.root / ".claude" / name for name in ("settings.local.json", "settings.json")]
    for file in (*(f for f in own if is_inside(project.root, f)), claude_home() / "settings.json"):
        if found := re.search(r'"autoMemoryEnabled"\s*:\s*(\w+)', _text(file)):
            return found[1] != "false"
    return True


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", "replace")  # as Claude Code reads it
    except OSError:
        return ""
