"""The scripts and targets that a command runs: whether they exist, and what they hold."""

import json
import posixpath
import re
from pathlib import Path

from pm_memory.freshness import tree
from pm_memory.model import digest

_RECIPE_FILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
}
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_INTERPRETERS = ("bash", "sh", "zsh", "python", "python3", "node", "ruby")


def run_by(root: Path, folder: str, command: str) -> dict[str, str]:
    """What `command` runs that is defined now, each as `file` or `file#name`, with its hash."""
    found = {}
    for step in re.split(r"&&|;", command):
        for candidate in _candidates(step.split()):
            script = posixpath.normpath(posixpath.join(folder, candidate))
            hash = current_hash(root, script)
            if hash:
                found[script] = hash
    return found


def _candidates(words: list[str]) -> list[str]:
    plain_words = [word for word in words if not re.match(r"-|\w+=", word)]
    if not plain_words:
        return []
    program, *rest = plain_words
    if program in _PACKAGE_MANAGERS:
        return [f"package.json#{name}" for name in rest if name not in ("run", "run-script")][:1]
    if program in _RECIPE_FILES:
        return [f"{file}#{name}" for file in _RECIPE_FILES[program] for name in rest]
    if program in _INTERPRETERS:
        return rest[:1]
    if "/" in program and not re.search("venv|node_modules", program):
        return [program]
    return []


def current_hash(root: Path, script: str) -> str | None:
    """None if the script is not defined."""
    data = tree.read(root, script.partition("#")[0])
    return None if data is None else hash_in(data, script)


def hash_in(data: bytes, script: str) -> str | None:
    """A hash of what the script does, with the others of its file that it runs."""
    file, _, name = script.partition("#")
    if not name:
        return tree.blob_hash(data)[:12]
    bodies = _bodies(posixpath.basename(file), data)
    if name not in bodies:
        return None
    reached = [name, *(hook for hook in (f"pre{name}", f"post{name}") if hook in bodies)]
    for each in reached:
        called = [other for other in bodies[each][0] if other in bodies]
        reached += [other for other in dict.fromkeys(called) if other not in reached]
    return digest([bodies[each][1] for each in reached])[:12]


def _bodies(file_name: str, data: bytes) -> dict[str, tuple[list[str], list[str]]]:
    """For each script in a file: the names that it may call, and its words."""
    if file_name == "package.json":
        return {
            name: (re.findall(r"\b(?:run|yarn|pnpm) +([\w:.-]+)", line), line.split())
            for name, line in _package_scripts(data).items()
        }
    from pm_memory.text import recipes

    is_makefile = file_name in _RECIPE_FILES["make"]
    parse = recipes.of_makefile if is_makefile else recipes.of_justfile
    bodies: dict[str, tuple[list[str], list[str]]] = {}
    for recipe in parse(data.decode("utf-8-sig", "replace")):
        calls, words = bodies.setdefault(recipe.name, ([], []))
        calls += recipe.needs.split()
        words += " ".join([recipe.parameters, recipe.needs, *recipe.steps]).split()
    return bodies


def _package_scripts(data: bytes) -> dict[str, str]:
    try:
        return {name: str(line) for name, line in json.loads(data)["scripts"].items()}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return {}
