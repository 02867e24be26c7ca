"""Where pm's block goes for the clients that read AGENTS.md.

Several of them read other files only while there is no AGENTS.md, so creating one could hide a
person's instructions. In that case the block joins those instructions instead.
"""

from collections.abc import Iterable
from pathlib import Path

from pm_memory.clients import block
from pm_memory.clients.config_files import peek
from pm_memory.clients.config_text import Unusable, is_blank

AGENTS = "AGENTS.md"


def shared_instructions(root: Path, fallback_names: Iterable[str] = ()) -> Path:
    if (root / AGENTS).is_symlink():
        return root / AGENTS
    for name in (AGENTS, *fallback_names, "CLAUDE.md"):
        if has_own_text(root / name, root):
            return root / name
    return root / AGENTS


def hidden_by_pm(root: Path, reads_first_of: tuple[str, ...]) -> str | None:
    """The file that a client would read if there were none that holds only pm's block."""
    is_behind_ours = False
    for name in reads_first_of:
        is_ours = name in (AGENTS, "CLAUDE.md")  # pm's block joins these, and never hides them
        if has_own_text(root / name, root):
            if is_behind_ours and not is_ours:
                return name
            return None
        is_behind_ours = is_behind_ours or is_ours
    return None


def has_own_text(path: Path, root: Path) -> bool:
    return not is_blank(own_text(path, root))


def own_text(path: Path, root: Path) -> str:
    """An instructions file without pm's block."""
    text = peek(path, root)
    try:
        return block.remove(text)
    except Unusable:
        return text  # a broken marker is no reason to drop the person's instructions
