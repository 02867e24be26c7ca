"""The set-up commands, and what they leave on disk."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

from pm_memory.base.project import find_project
from pm_memory.clients.base import client_named
from pm_memory.install.registrations import registration
from pm_memory.store.folder import PRIVATE_COMMENT, PRIVATE_PATTERNS
from tests.support import run_in

SETTINGS = ".claude/settings.local.json"
SKILL = ".claude/skills/project-memory/SKILL.md"


def place(folder, target="claude-code", scope=None):
    return registration(find_project(folder), client_named(target), scope)


def install(folder, target, scope=None, **options):
    return _run("install", folder, target=target, scope=scope, **options)


def init(folder, **options):
    """All of `pm init` but its advice and its call to a server."""
    return install(folder, "claude-code", **options)


def uninstall(folder, target="claude-code", scope=None, **options):
    return _run("uninstall", folder, target=target, scope=scope, **options)


def _run(command, folder, **options):
    """The command's JSON. A refusal is raised."""
    words = []
    for name, value in options.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(
                f"--{flag}" if value else f"--no-{flag}".replace("no-read-only", "writable")
            )
        elif value:
            words += [f"--{flag}", value]
    return run_in(SimpleNamespace(cwd=folder), command, *words)


def load(path):
    return json.loads(Path(path).read_bytes())


def snapshot(folder, *, skip=(".git", ".memory")):
    """Every file's bytes, link's target and folder under `folder`, and git's exclude file."""
    paths = [p for p in folder.rglob("*") if p.relative_to(folder).parts[0] not in skip]
    paths += folder.glob(".git/info/exclude")
    return {path.relative_to(folder).as_posix(): _content(path) for path in paths}


def _content(path):
    if path.is_symlink():
        return os.readlink(path)
    if path.name == "exclude":  # the store outlives an uninstall, and so do its lines here
        lines = "\n".join(["", PRIVATE_COMMENT, *PRIVATE_PATTERNS, ""])
        return path.read_bytes().replace(lines.encode(), b"")
    return path.read_bytes() if path.is_file() else None


def keeps_in_order(original, edited):
    """Whether `edited` is `original` with bytes added and none changed."""
    remaining = iter(edited)
    return all(byte in remaining for byte in original)


def program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
