"""`capture`: a longer note, kept as a Markdown file that git shares and the index reads."""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from pm_memory import git
from pm_memory.base.files import unix_lines, write_atomic
from pm_memory.documents import cite, index
from pm_memory.documents.rules import NOTES
from pm_memory.errors import invalid, required
from pm_memory.facts import notes
from pm_memory.facts.notes import Note
from pm_memory.facts.requests import Request
from pm_memory.model import Json, digest, parse_choice
from pm_memory.store.log.ops import timestamp
from pm_memory.store.payloads import check_limits
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner, require_writable, writing

POLICIES = ("refuse", "open_existing", "create_with_suffix", "overwrite")


def capture(
    ws: Workspace, note: Note, policy: str = "refuse", request_id: str | None = None
) -> Json:
    require_writable(ws)
    clean, policy = Cleaner(), parse_choice("collisionPolicy", policy, POLICIES)
    note = _prepared(note, clean)
    request = Request.of(request_id, "capture", note, policy)
    # A file cannot join a transaction. This mark lets a retry recognise one that was left by a
    # process that died before its commit.
    mark = digest(request)[:16] if request else None
    text = clean(notes.render(note, {**clean(_provenance(ws)), "request": mark}))
    written: tuple[Path, bytes | None] | None = None
    try:
        with writing(ws, ws.store, clean) as writer:
            first_result = request and request.replay(ws)
            if first_result:
                return first_result
            path, outcome = _place(ws.project.root, notes.slug(note.title), policy, mark)
            if outcome != "existing" and not _has_mark(path, mark):
                written = path, path.read_bytes() if path.exists() else None
                _write(path, text.encode())
            result = _result(f"{NOTES}/{path.name}", outcome, clean)
            if request:
                request.record(writer.db, result)
    except BaseException:
        if written:
            _undo(*written)
        raise
    with suppress(sqlite3.Error, OSError):  # it is saved, and any search will try again
        index.refresh(ws)
    return result


def _prepared(note: Note, clean: Cleaner) -> Note:
    check_limits({**note._asdict(), "tags": list(note.tags)})
    tags = (" ".join(tag.split()) for tag in clean(note.tags))
    texts = clean({"title": note.title, "content": note.content})
    note = Note(
        " ".join(texts["title"].split()),
        unix_lines(texts["content"]).rstrip().lstrip("\n"),
        notes.parse_preset(note.preset),
        tuple(dict.fromkeys(filter(None, tags))),
        clean(note.source),
    )
    for field in ("title", "content"):
        if not getattr(note, field):
            raise required(field)
    return note


def _provenance(ws: Workspace) -> Json:
    who = {"author": git.author(ws.project.root), "via": ws.caller.client or ws.caller.kind}
    return {"capturedAt": timestamp(), **who, **git.head(ws.project)._asdict()}


def _place(root: Path, slug: str, policy: str, mark: str | None) -> tuple[Path, str]:
    """Where the note goes, and the outcome of putting it there."""
    path, number = _unlinked(root, f"{slug}.md"), 1
    while policy == "create_with_suffix" and path.exists() and not _has_mark(path, mark):
        number += 1
        path = _unlinked(root, f"{slug}-{number}.md")
    if not path.exists() or (policy != "overwrite" and _has_mark(path, mark)):
        return path, "created"
    if policy == "refuse":
        raise invalid(
            f"{NOTES}/{path.name} exists. Choose another title, or set `collisionPolicy` to "
            "open_existing, create_with_suffix or overwrite."
        )
    if policy == "overwrite":
        return path, "overwritten"
    return path, "existing"


def _unlinked(root: Path, name: str) -> Path:
    path = root / NOTES / name
    if os.path.realpath(path) != str(path):
        raise invalid(f"{NOTES}/{name} is a link or lies behind one. Remove the link.")
    return path


def _has_mark(path: Path, mark: str | None) -> bool:
    return bool(mark and path.is_file() and mark.encode() in path.read_bytes())


def _write(path: Path, data: bytes) -> None:
    for abandoned in path.parent.glob(f".{path.name}.*.tmp"):  # under the lock, so none is in use
        abandoned.unlink(missing_ok=True)
    write_atomic(path, data)


def _undo(path: Path, before: bytes | None) -> None:
    with suppress(OSError):
        if before is None:
            path.unlink(missing_ok=True)
        else:
            write_atomic(path, before)


def _result(path: str, outcome: str, clean: Cleaner) -> Json:
    result: Json = {"outcome": outcome, "uri": cite.uri(path), "path": path}
    if clean.kinds:
        result["redactions"] = list(dict.fromkeys(clean.kinds))
    return result
