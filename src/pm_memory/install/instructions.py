"""The block and the skills, rendered from the server's own tool definitions.

Templates name tools, arguments and actions only through `tool()`, `arg()` and `action()`, which
fail on a name that the server does not have. So the instructions cannot drift from the server.
"""

import re
from pathlib import Path
from typing import Any

from pm_memory.base.templating import FOLDER, render
from pm_memory.clients import block
from pm_memory.clients.block import AGENTS, has_own_text
from pm_memory.clients.config_text import Edit, Unusable, in_style_of, is_blank, peek, real_path
from pm_memory.install.registrations import Launch
from pm_memory.operations import tools_for
from pm_memory.tool import Param, Tool

INSTRUCTIONS = "instructions"  # what the edit of a block is called

READABLE = ".memory/notes/team.md"  # where the block sends an agent that has no pm

_MAIN_SKILL = "project-memory"
_STAMP = "<!-- Written by `pm generate`, which overwrites edits. -->"
_ANY_STAMP = re.compile("Written by `pm (?:generate|install)`, which overwrites edits")
_IMPORT = "@AGENTS.md"
# What formatters add, drop or swap in Markdown, JSON and JavaScript.
_LAYOUT = re.compile(r"""[\s\ufeff,;'"()\\*_-]""")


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
        "ladder": sorted(
            (tool for tool in core if tool.ladder_step), key=lambda tool: tool.ladder_step
        ),
        "readers": [tool for tool in core if tool.read_only and not tool.ladder_step],
        "writers": [tool for tool in core if not tool.read_only],
        "added": [tool for tool in tools if tool.name not in core_names],
        "stamp": _STAMP,
        "readable": READABLE,
    }


def _vocabulary_of(launch: Launch) -> dict[str, Any]:
    tools = tools_for(launch.profile, read_only=launch.read_only)
    return vocabulary(tools, read_only=launch.read_only)


def render_block(launch: Launch, *, imports_agents: bool = False) -> str:
    return render("agent/block.md.j2", imports_agents=imports_agents, **_vocabulary_of(launch))


def render_skill(name: str, launch: Launch) -> str:
    skill = render(f"agent/skills/{name}.md.j2", **_vocabulary_of(launch))
    return skill.replace(f"---\n{_STAMP}", f"---\n\n{_STAMP}")  # as Prettier wants it


def block_edit(root: Path, path: Path, launch: Launch) -> Edit:
    def add(text: str) -> str:
        imports = path.name == "CLAUDE.md" and _must_import_agents(root, text)
        wanted = block.put(text, render_block(launch, imports_agents=imports))
        if _LAYOUT.sub("", block.inside(text)) == _LAYOUT.sub("", block.inside(wanted)):
            return text
        return wanted

    return Edit(path, root, INSTRUCTIONS, add, block.remove)


def _must_import_agents(root: Path, claude_md: str) -> bool:
    """Claude Code reads AGENTS.md only while there is no CLAUDE.md, so ours has to import it."""
    agents = root / AGENTS
    if not has_own_text(agents, root):
        return False
    own = block.remove(claude_md)
    if real_path(agents) == real_path(root / "CLAUDE.md") or _IMPORT in own:
        return False
    was_hidden_before_pm = not is_blank(own) or (root / ".claude/CLAUDE.md").exists()
    return _IMPORT in block.inside(claude_md) or not was_hidden_before_pm


def skill_names() -> list[str]:
    """One for each template, the main skill first."""
    names = (path.name.removesuffix(".md.j2") for path in FOLDER.glob("agent/skills/*.md.j2"))
    return [_MAIN_SKILL, *sorted(set(names) - {_MAIN_SKILL})]


def skill_edits(root: Path, launch: Launch, *, force: bool = False) -> list[Edit]:
    edits = [_skill_edit(root, _MAIN_SKILL, render_skill(_MAIN_SKILL, launch), force)]
    for name in skill_names()[1:]:
        # The prefix keeps `review` from replacing Claude Code's own `/review`.
        command = f"pm-{name}"
        try:
            content = render_skill(name, launch).replace(f"name: {name}", f"name: {command}", 1)
        except KeyError:  # it needs a tool that this server does not offer
            edits.append(_skill_edit(root, command, "", force).undone())
        else:
            edits.append(_skill_edit(root, command, content, force))
    return edits


def has_only_the_block(root: Path) -> bool:
    """As a project has that was set up through the plugin, which brings the skills itself."""
    has_skill = (root / ".claude/skills" / _MAIN_SKILL).exists()
    return "<!-- pm:begin" in peek(root / "CLAUDE.md", root) and not has_skill


def _skill_edit(root: Path, name: str, content: str, force: bool) -> Edit:
    path = root / ".claude/skills" / name / "SKILL.md"
    if _STAMP in peek(path, root) and block.is_newer(peek(root / "CLAUDE.md", root)):
        content = peek(path, root)  # a newer pm wrote the skills along with its block
    return whole_file(path, root, "skill", content, force=force)


def whole_file(path: Path, within: Path | None, what: str, content: str, *, force: bool) -> Edit:
    """A file that is pm's alone. It knows its own by the stamp in them."""

    def add(text: str) -> str:
        if not _ANY_STAMP.search(text) and not is_blank(text) and not force:
            kind = "skill" if what == "skill" else "plugin"
            raise Unusable(f"is a {kind} of your own. Rename it, or pass --force to replace it.")
        return regenerated(text, content)

    def remove(text: str) -> str:
        return "" if _ANY_STAMP.search(text) else text

    return Edit(path, within, what, add, remove)


def regenerated(text: str, content: str) -> str:
    """A whole generated file. What git or a formatter has done to it does not count as a change."""
    if _LAYOUT.sub("", text) == _LAYOUT.sub("", content):
        return text
    return in_style_of(text, content)
