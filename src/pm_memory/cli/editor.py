"""Changing a memory's summary in the person's own editor."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from pm_memory.cli.common import interactive, warn
from pm_memory.errors import PmError
from pm_memory.memories import update
from pm_memory.memories.save import Saved
from pm_memory.memories.seen import fingerprint
from pm_memory.model import Record
from pm_memory.store.workspace import Workspace


def edit_in_editor(ws: Workspace, opened: Record) -> Saved:
    """Never overwrites what someone else changed while the editor was open."""
    typed = edit_text(opened.summary)
    current = ws.require(opened.id)
    if typed.split() == opened.summary.split():
        return Saved(current, "unchanged")
    # A change to another field does not clash with a new summary.
    clashes = (current.summary, current.status) != (opened.summary, opened.status)
    seen = fingerprint(opened if clashes else current)
    try:
        return update.update(ws, opened.id, "edit", {"summary": typed}, seen=seen)
    except PmError:
        warn(f"Not saved. Your text was:\n\n{typed.strip()}\n")
        raise


def edit_text(text: str) -> str:
    if not interactive():
        raise PmError("FIELD_REQUIRED", "say what to change, such as `--summary TEXT` or `--pin`.")
    default = "notepad" if os.name == "nt" else "vi"
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or default
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "summary.md"
        path.write_text(text + "\n", "utf-8")
        failed = subprocess.run([*shlex.split(editor, posix=os.name != "nt"), path]).returncode
        return text if failed else path.read_text("utf-8-sig", "replace")
