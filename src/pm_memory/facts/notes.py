"""`capture`: a longer note, kept as a Markdown file that git shares and the index reads."""

import os
import re
import sqlite3
import unicodedata
from contextlib import suppress
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from pm_memory import git
from pm_memory.base.files import unix_lines, write_atomic
from pm_memory.documents import cite, index
from pm_memory.documents.tree import NOTES
from pm_memory.errors import invalid, required
from pm_memory.facts.requests import Request, redactions
from pm_memory.model import Json, digest, normalise, parse_choice
from pm_memory.store.log import timestamp
from pm_memory.store.log_writer import check_limits
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner, require_writable, writing
from pm_memory.text import front_matter
from pm_memory.tool import Arguments, Reply

PRESETS = (
    "blank",
    "decision",
    "research",
    "meeting",
    "project",
    "source-summary",
    "prompt-pattern",
    "idea",
    "person",
    "company",
)
_MAX_SLUG = 50  # four bytes a character still fit a file's name
_FIELD_START = re.compile(r"^(?=[^\s\]}-])", re.M)
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d")
POLICIES = ("refuse", "open_existing", "create_with_suffix", "overwrite")


class Note(NamedTuple):
    title: str
    content: str
    preset: str = "blank"
    tags: tuple[str, ...] = ()
    source: str | None = None


def slug(title: str) -> str:
    """A file name for any system. It holds letters, digits and dashes, so it is never a path."""
    spelled = re.sub(r"(?<=[^\W\d])#", "sharp", re.sub(r"(?<=\w)\+\+", "pp", normalise(title)))
    kept = (c if unicodedata.category(c)[0] in "LMN" else " " for c in spelled)
    name = "-".join("".join(kept).split())
    if not name or len(name) > _MAX_SLUG:  # titles that differ late must not share a file
        return f"{name[:_MAX_SLUG].strip('-') or 'note'}-{digest(name or title)[:8]}"
    if _WINDOWS_DEVICE.fullmatch(name):
        return f"{name}-note"
    return name


def render(note: Note, provenance: Json) -> str:
    import yaml

    from pm_memory.base import templating  # Jinja, like YAML, is slow to load

    own, typed, content = _split(note.content)
    tags = own.pop("tags") if isinstance(own.get("tags"), list) else []
    tags = [*note.tags, *(tag for tag in tags if tag not in note.tags)]
    fields = {"title": note.title, "preset": note.preset, "tags": tags, "source": note.source}
    given = {name: value for name, value in {**fields, **provenance}.items() if value}
    clashing = {name: own[name] for name in own if given.get(name, own[name]) != own[name]}
    # YAML does not survive a round trip: `1.10` would come back as 1.1, and `no` as false.
    kept = [lines for name, lines in typed if name not in given]
    if not typed:  # TOML, which has to be written anew
        given |= {name: value for name, value in own.items() if name not in given}
    if clashing:
        given["original"] = clashing
    front_matter = yaml.safe_dump(given, allow_unicode=True, sort_keys=False, width=10**6)
    headings = re.findall(r"^#{1,6} +(.+)$", content, re.M)
    return templating.render(
        f"notes/{note.preset}.md.j2",
        front_matter=front_matter + "".join(kept),
        title=note.title,
        content=content,
        written=[heading.strip().lower() for heading in headings],
    )


def _split(content: str) -> tuple[Json, list[tuple[str, str]], str]:
    """The content's own front matter, which would read as a heading below the note's.

    Returns its fields, each YAML field's name with its lines as typed, and the rest of the content.
    """
    lines = content.split("\n")
    matter = front_matter.find(lines)
    fields = matter.values()
    if not fields:
        return {}, [], content
    typed = []
    if matter.is_yaml:
        pieces = _FIELD_START.split(dedent(matter.text) + "\n")
        typed = [(piece.partition(":")[0].strip(" '\""), piece) for piece in pieces if piece]
    return fields, typed, "\n".join(lines[matter.length :]).lstrip("\n")


def capture(ws: Workspace, args: Arguments) -> Reply:
    require_writable(ws)
    policy = parse_choice("collisionPolicy", args.get("collisionPolicy", "refuse"), POLICIES)
    preset, tags, clean = args.get("preset", "blank"), tuple(args.get("tags", ())), Cleaner()
    note = _prepared(Note(args["title"], args["content"], preset, tags, args.get("source")), clean)
    request = Request.of(args.get("requestId"), "capture", note, policy)
    # A file cannot join a transaction. This mark lets a retry recognise one that was left by a
    # process that died before its commit.
    mark = digest(request)[:16] if request else None
    text = clean(render(note, {**clean(_provenance(ws)), "request": mark}))
    written: tuple[Path, bytes | None] | None = None
    try:
        with writing(ws, ws.store, clean) as writer:
            first_result = request and request.replay(ws)
            if first_result:
                return Reply(first_result)
            path, outcome = _place(ws.project.root, slug(note.title), policy, mark)
            if outcome != "existing" and not _has_mark(path, mark):
                written = path, path.read_bytes() if path.exists() else None
                _write(path, text.encode())
            name = f"{NOTES}/{path.name}"
            result = {"outcome": outcome, "uri": cite.uri(name), "path": name, **redactions(clean)}
            if request:
                request.record(writer.db, result)
    except BaseException:
        if written:
            _undo(*written)
        raise
    with suppress(sqlite3.Error, OSError):  # it is saved, and any search will try again
        index.refresh(ws)
    return Reply(result)


def _prepared(note: Note, clean: Cleaner) -> Note:
    check_limits({**note._asdict(), "tags": list(note.tags)})
    tags = (" ".join(tag.split()) for tag in clean(note.tags))
    texts = clean({"title": note.title, "content": note.content})
    preset = re.sub(r"[\s_]+", "-", note.preset.strip().lower()).removesuffix("-note")
    note = Note(
        " ".join(texts["title"].split()),
        unix_lines(texts["content"]).rstrip().lstrip("\n"),
        parse_choice("preset", preset or "blank", PRESETS),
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
    return path, "overwritten" if policy == "overwrite" else "existing"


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
