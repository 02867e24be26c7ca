"""The scripts and targets that a saved command runs, and whether they are as when it passed."""

import json
import posixpath
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

from pm_memory.freshness import tree
from pm_memory.freshness.findings import Finding, unchecked
from pm_memory.freshness.history import UNCOMMITTED, History, SinceSave, where
from pm_memory.git import GitError
from pm_memory.model import Record, digest
from pm_memory.store.workspace import Workspace
from pm_memory.text import recipes, shell

_RECIPE_FILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
}
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_INTERPRETERS = ("bash", "sh", "zsh", "python", "python3", "node", "ruby")


def findings(history: History, record: Record) -> list[Finding]:
    exit_code = record.content.get("exitCode")
    if exit_code:
        return [Finding("stale", f"it failed when last run (exit code {exit_code})")]
    since = SinceSave(history, record, lambda anchors: anchors.get("recipes"))
    found = []
    for position, script in enumerate(record.anchors.get("scripts", ())):
        file, _, name = script.partition("#")
        now = current_hash(history.root, script)
        then = _hash_when_verified(history, record, position) if exit_code == 0 else None
        if now and then in (None, now):
            continue
        left_out = history.why_left_out(file) if now is None else ""
        if left_out or not since.had([script, now], [file], partial(_was_other, script, now)):
            found.append(unchecked(file, left_out))
        elif now is None:
            reason = f"{file} no longer has `{name}`" if name else f"{file} is gone"
            found.append(Finding("stale", reason))
        else:
            subject = f"`{name}` in {file}" if name else file
            cause = _cause(since, script, now)
            found.append(Finding("changed", f"{subject} changed{cause} after this last passed"))
    return found


def _was_other(script: str, now: str | None, data: bytes) -> bool:
    return bool(data) and hash_in(data, script) not in (None, now)


def has_new_recipe(ws: Workspace, record: Record) -> bool:
    """Whether a pass now would be of another recipe than the one that it was verified with."""
    history = History(ws)
    for position, script in enumerate(record.anchors.get("scripts", ())):
        now = current_hash(history.root, script)
        if now and _hash_when_verified(history, record, position) not in (None, now):
            return True
    return False


def _hash_when_verified(history: History, record: Record, position: int) -> str | None:
    recipes = history.anchors_of(record).get("recipes")
    if isinstance(recipes, list) and position < len(recipes):
        return str(recipes[position]) or None
    return None


def _cause(since: SinceSave, script: str, now: str) -> str:
    history = since.history
    file = script.partition("#")[0]

    def find() -> str | None:
        committed = history.files_at("HEAD", [file]).get(file, b"")
        if hash_in(committed, script) != now:
            return UNCOMMITTED
        edits = history.edits(file, since.commit)
        blobs = history.blobs(edit.old_blob for edit in edits)
        for edit in edits:
            if hash_in(blobs.get(edit.old_blob, b""), script) != now:
                return history.describe(edit.commit)
        return None

    cause = None
    with suppress(GitError):
        if history.head.commit:
            cause = history.remembered(["recipe changed", script, now, since.key], find)
    return where(cause)


def run_by(root: Path, folder: str, command: str) -> dict[str, str]:
    """What `command` runs that is defined now, each as `file` or `file#name`, with its hash."""
    found = {}
    for step in shell.commands(command):
        for candidate in _candidates(step.words):
            script = posixpath.normpath(posixpath.join(folder, step.folder, candidate))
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
