"""Whether the script or target that a command runs is still defined."""

import json
import posixpath
import re
from pathlib import Path

from pm_memory.core.freshness import tree

_RECIPE_FILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
}
_INTERPRETERS = ("bash", "sh", "zsh", "python", "python3", "node", "ruby")


def defined(root: Path, folder: str, command: str) -> list[str]:
    """What `command` runs that is defined now, each as `file` or `file#name`."""
    steps = (step.split() for step in re.split(r"&&|;", command))
    options = (option for words in steps for option in _options(words))
    found = (posixpath.normpath(posixpath.join(folder, option)) for option in options)
    return [script for script in found if exists(root, script)]


def _options(words: list[str]) -> list[str]:
    program, *rest = [word for word in words if not re.match(r"-|\w+=", word)] or [""]
    if program in ("npm", "pnpm", "yarn", "bun"):
        return [f"package.json#{name}" for name in rest if name not in ("run", "run-script")][:1]
    if program in _RECIPE_FILES:
        return [f"{file}#{name}" for file in _RECIPE_FILES[program] for name in rest]
    if program in _INTERPRETERS:
        return rest[:1]
    return [program] if "/" in program and not re.search("venv|node_modules", program) else []


def exists(root: Path, script: str) -> bool:
    file, _, name = script.partition("#")
    data = tree.read(root, file)
    if data is None or not name:
        return data is not None
    if not file.endswith("package.json"):
        rule = rf"^(?!\.PHONY)(?:[^\s:#=][^:#=\n]* )?@?{re.escape(name)}(?: [^:\n]*)?:(?!=)"
        return re.search(rule, data.decode("utf-8-sig", "replace"), re.M) is not None
    try:
        return name in json.loads(data)["scripts"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return False
