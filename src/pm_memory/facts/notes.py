"""`capture`: a longer note, kept as a Markdown file that git shares and the index reads."""

import os
import re
import sqlite3
import unicodedata
from contextlib import ExitStack, suppress
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import yaml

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
from pm_memory.text import front_matter, markdown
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
    preset: str
    tags: tuple[str, ...]
    source: str | None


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
    from pm_memory.base import templating  # Jinja is slow to load

    # The content's own front matter would read as a heading below the note's, so they are joined.
    content, lines = note.content, note.content.split("\n")
    matter = front_matter.find(lines)
    own = matter.values()
    if own:
        content = "\n".join(lines[matter.length :]).lstrip("\n")
    typed = _FIELD_START.split(dedent(matter.text) + "\n") if own and matter.is_yaml else []
    tags = own.pop("tags") if isinstance(own.get("tags"), list) else []
    tags = [*note.tags, *(tag for tag in tags if tag not in note.tags)]
    fields = {"title": note.title, "preset": note.preset, "tags": tags, "source": note.source}
    given = {name: value for name, value in {**fields, **provenance}.items() if value}
    clashing = {name: own[name] for name in own if given.get(name, own[name]) != own[name]}
    # YAML does not survive a round trip: `1.10` would come back as 1.1, and `no` as false.
    kept = [field for field in typed if field.partition(":")[0].strip(" '\"") not in given]
    if not typed:  # TOML, which has to be written anew
        given |= {name: value for name, value in own.items() if name not in given}
    if clashing:
        given["original"] = clashing
    header = yaml.safe_dump(given, allow_unicode=True, sort_keys=False, width=10**6)
    return templating.render(
        f"notes/{note.preset}.md.j2",
        front_matter=header + "".join(kept),
        title=note.title,
        content=content,
        written=[block.text.lower() for block in markdown.blocks(content) if block.level],
    )


def capture(ws: Workspace, args: Arguments) -> Reply:
    require_writable(ws)
    policy = parse_choice("collisionPolicy", args.get("collisionPolicy", "refuse"), POLICIES)
    clean = Cleaner()
    note = _note(args, clean)
    request = Request.of(args.get("requestId"), "capture", note, policy)
    # A file cannot join a transaction. This mark lets a retry recognise one that was left by a
    # process that died before its commit.
    mark = digest(request)[:16] if request else None
    who = {"author": git.author(ws.project.root), "via": ws.caller.client or ws.caller.kind}
    provenance = {"capturedAt": timestamp(), **who, **git.head(ws.project)._asdict()}
    text = clean(render(note, {**clean(provenance), "request": mark}))
    with ExitStack() as on_failure:
        with writing(ws, ws.store, clean) as writer:
            first_result = request and request.replay(ws)
            if first_result:
                return Reply(first_result)
            path, outcome = _place(ws.project.root, slug(note.title), policy, mark)
            if outcome != "existing" and not _has_mark(path, mark):
                on_failure.callback(_undo, path, path.read_bytes() if path.exists() else None)
                for abandoned in path.parent.glob(f".{path.name}.*.tmp"):
                    abandoned.unlink(missing_ok=True)  # under the lock, so none is in use
                write_atomic(path, text.encode())
            name = f"{NOTES}/{path.name}"
            result = {"outcome": outcome, "uri": cite.uri(name), "path": name, **redactions(clean)}
            if request:
                request.record(writer.db, result)
        on_failure.pop_all()
    with suppress(sqlite3.Error, OSError):  # it is saved, and any search will try again
        index.refresh(ws)
    return Reply(result)


def _note(args: Arguments, clean: Cleaner) -> Note:
    """Checked and redacted."""
    check_limits({field: args.get(field) for field in Note._fields})
    tags = (" ".join(tag.split()) for tag in clean(args.get("tags", ())))
    texts = clean({"title": args["title"], "content": args["content"]})
    preset = re.sub(r"[\s_]+", "-", args.get("preset", "").strip().lower()).removesuffix("-note")
    note = Note(
        " ".join(texts["title"].split()),
        unix_lines(texts["content"]).rstrip().lstrip("\n"),
        parse_choice("preset", preset or "blank", PRESETS),
        tuple(dict.fromkeys(filter(None, tags))),
        clean(args.get("source")),
    )
    if not (note.title and note.content):
        raise required("content" if note.title else "title")
    return note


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


def _undo(path: Path, before: bytes | None) -> None:
    with suppress(OSError):
        if before is None:
            path.unlink(missing_ok=True)
        else:
            write_atomic(path, before)
