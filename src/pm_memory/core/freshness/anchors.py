"""What a save notes about the code, so that a later reader can tell whether it moved on."""

import re

from pm_memory.base import git
from pm_memory.base.filler import STOP_WORDS
from pm_memory.base.memory import Json
from pm_memory.base.project import Project
from pm_memory.core.freshness import scripts, tree

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{2,79}")
_CODE_SHAPED = re.compile(r"[A-Za-z0-9]_[A-Za-z0-9]|^_|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}")
_MARKED = re.compile(r"`[^`\n]{1,200}`|(?<![\w.])[\w.]{1,200}\(")
_MAX_IDENTIFIERS = 20


def take(project: Project, content: Json) -> Json:
    anchors: Json = {}
    if commit := git.head(project).commit:
        anchors["commit"] = commit
    prose = "\n".join(content.get(field, "") for field in ("title", "summary", "reasoning"))
    if files := content.get("files"):
        for path in files:  # a file's own name is no identifier inside it
            name = path.rpartition("/")[2]
            prose = prose.replace(path, " ").replace(name, " ") if "." in name else prose
        anchors["files"] = [_anchor(project, pattern, prose) for pattern in files]
    if command := content.get("command"):
        anchors["scripts"] = list(scripts.run_by(project.root, content.get("folder", ""), command))
    return anchors


def _anchor(project: Project, pattern: str, prose: str) -> Json:
    found = tree.contents(project.root, pattern)
    anchor: Json = {"path": pattern}
    if found.files and found.files != [pattern]:
        anchor["sample"] = found.files[0]
    if found.hash:
        anchor["hash"] = found.hash
        defined = {name for text in found.texts(project.root) for name in tree.defined(text)}
        present = [name for name in _identifiers(prose, defined) if found.names(project.root, name)]
        anchor["identifiers"] = present[:_MAX_IDENTIFIERS]
        if own := [name for name in anchor["identifiers"] if name in defined]:
            anchor["defined"] = own
    return anchor


def _identifiers(prose: str, defined: set[str]) -> list[str]:
    """Words that look like code, are written as code, or name something the files define."""
    marked = set(_NAME.findall(" ".join(_MARKED.findall(prose))))
    return [
        name
        for name in dict.fromkeys(_NAME.findall(prose))
        if name.lower() not in STOP_WORDS
        and (name in marked or name in defined or _CODE_SHAPED.search(name))
    ][:100]
