"""The block and the skills, rendered from the server's own tool definitions.

Templates name tools, arguments and actions only through `tool()`, `arg()` and `action()`, which
fail on a name that the server does not have. So the instructions cannot drift from the server.
"""

from pathlib import Path
from typing import Any

from pm_memory.base.files import unix_lines
from pm_memory.base.templating import render
from pm_memory.clients import block
from pm_memory.clients.config_files import peek, real_path
from pm_memory.clients.config_text import BOM, Unusable, in_style_of, is_blank
from pm_memory.clients.launch import Launch
from pm_memory.install.plan import Edit
from pm_memory.tools.catalog import tools_for
from pm_memory.tools.spec import Param, Tool

SKILL = ".claude/skills/project-memory/SKILL.md"
_STAMP = "<!-- Written by `pm generate`, which overwrites edits. -->"
_IMPORT = "@AGENTS.md"


def vocabulary(tools: list[Tool], *, read_only: bool = False) -> dict[str, Any]:
    """What the templates may say about a server that offers `tools`."""
    by_name = {tool.name: tool for tool in tools}
    core_names = {tool.name for tool in tools_for("core")}
    core = [tool for tool in tools if tool.name in core_names]

    def param(tool: str, name: str) -> Param:
        return {param.name: param for param in by_name[tool].params}[name]

    def action(name: str) -> str:
        return {choice: choice for choice in param("update_memory", "action").choices}[name]

    return {
        "tool": lambda name: by_name[name].name,
        "arg": lambda tool, name: param(tool, name).name,
        "action": action,
        "has_core": bool(core),
        "writes": not read_only,
        "ladder": sorted((tool for tool in core if tool.rung), key=lambda tool: tool.rung or 0),
        "readers": [tool for tool in core if tool.read_only and not tool.rung],
        "writers": [tool for tool in core if not tool.read_only],
        "added": [tool for tool in tools if tool.name not in core_names],
        "stamp": _STAMP,
    }


def _vocabulary_of(launch: Launch) -> dict[str, Any]:
    tools = tools_for(launch.profile, read_only=launch.read_only)
    return vocabulary(tools, read_only=launch.read_only)


def render_block(launch: Launch, *, imports_agents: bool = False) -> str:
    return render("agent/block.md.j2", imports_agents=imports_agents, **_vocabulary_of(launch))


def render_skill(name: str, launch: Launch) -> str:
    return render(f"agent/skills/{name}.md.j2", **_vocabulary_of(launch))


def block_edit(root: Path, path: Path, launch: Launch) -> Edit:
    def add(text: str) -> str:
        imports = path.name == "CLAUDE.md" and _must_import_agents(root, text)
        return block.put(text, render_block(launch, imports_agents=imports))

    return Edit(path, root, "instructions", add, block.remove)


def _must_import_agents(root: Path, claude_md: str) -> bool:
    """Claude Code reads AGENTS.md only while there is no CLAUDE.md, so ours has to import it."""
    agents = root / "AGENTS.md"
    try:
        if is_blank(block.remove(peek(agents, root))):
            return False
    except Unusable:
        pass  # a broken marker in there is no reason to drop the user's instructions
    own = block.remove(claude_md)
    if real_path(agents) == real_path(root / "CLAUDE.md") or _IMPORT in own:
        return False
    shadowed_already = not is_blank(own) or (root / ".claude/CLAUDE.md").exists()
    return _IMPORT in block.inside(claude_md) or not shadowed_already


def skill_edit(root: Path, launch: Launch, *, force: bool = False) -> Edit:
    content = render_skill("project-memory", launch)
    # A newer pm wrote the skill along with its block.
    newer = _has_newer_block(peek(root / "CLAUDE.md", root))

    def add(text: str) -> str:
        if _STAMP not in text and not is_blank(text) and not force:
            raise Unusable("is a skill of your own. Rename it, or pass --force to replace it.")
        return text if newer and _STAMP in text else same_or(text, content)

    return Edit(root / SKILL, root, "skill", add, lambda text: "" if _STAMP in text else text)


def _has_newer_block(text: str) -> bool:
    try:
        return block.is_newer(text)
    except Unusable:
        return False


def same_or(text: str, content: str) -> str:
    """A whole generated file. Git's CRLF conversion does not count as drift."""
    return text if unix_lines(text.removeprefix(BOM)) == content else in_style_of(text, content)
