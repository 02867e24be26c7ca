"""Taking in what was said since the last import, from the places that the owner has allowed.

Those are a personal setting, which no commit and no tool can write. Tools name them by id.
"""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

from pm_memory.base import config
from pm_memory.base.times import local_date
from pm_memory.clients.base import Transcript
from pm_memory.clients.events import Message
from pm_memory.clients.transcripts import Reading, Repository, clients_with_transcripts
from pm_memory.errors import PmError
from pm_memory.model import Json, counted, digest, parse_choice
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store import keywords
from pm_memory.store.db import batches
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner, require_writable
from pm_memory.text import prose
from pm_memory.tool import Arguments, Param, Reply, Tool
from pm_memory.transcripts import passages as stored

MAX_FILES = 10_000  # in one registered folder
_SETTING = "transcripts.sources"  # each is `CLIENT` or `CLIENT:FOLDER`
_NONE_REGISTERED = "no source is registered. The user can run `pm transcripts add CLIENT`."
_TAIL = 256
_MAX_PASSAGES = 40  # of one message. Beyond that it is a pasted log, not something said.
_BREAKS = (r"\n\s*\n", r"\n", prose.STOP, r"\s")
Progress = Callable[[str, int, int], None]  # takes a label, how much is done and the total


class Source(NamedTuple):
    client: str
    folder: str = ""  # empty for the place where the client itself keeps them

    @property
    def id(self) -> str:
        return f"{self.client}-{digest(self.folder)[:6]}" if self.folder else self.client

    def transcripts(self, repository: Repository) -> list[Transcript]:
        if not self.folder:
            return repository.transcripts(self.client)
        files = []
        for file in Path(self.folder).rglob("*.json*"):
            if file.suffix in (".json", ".jsonl") and file.is_file() and not file.is_symlink():
                files.append(file)
            if len(files) > MAX_FILES:
                raise PmError(
                    "TOO_LARGE",
                    f"{self.id} holds over {MAX_FILES} files. Register a smaller folder.",
                )
        # Where a file does not say whose it is, the owner has said so by registering it.
        return [Transcript(self.client, file, str(repository.root)) for file in sorted(files)]


def registered(ws: Workspace) -> list[Source]:
    entries = (entry.partition(":") for entry in ws.settings.get(_SETTING))
    known = clients_with_transcripts()
    return [Source(client, folder) for client, _, folder in entries if client in known]


def everything(ws: Workspace) -> list[Source]:
    """What the owner's own command reads: each client's folder, and those that they registered."""
    return list(dict.fromkeys([*map(Source, clients_with_transcripts()), *registered(ws)]))


def require(id: str, among: list[Source]) -> Source:
    for source in among:
        if source.id == id.strip().lower():
            return source
    known = ", ".join(source.id for source in among) or "none"
    raise PmError(
        "NOT_FOUND",
        f"no source has the id {safe_repr(id)}. There are: {known}. A source is never a path: "
        "the owner registers one with `pm transcripts add`.",
    )


def register(ws: Workspace, client: str, folder: Path | None = None) -> Source:
    source = Source(parse_choice("client", client, tuple(clients_with_transcripts())))
    if folder:
        real = os.path.realpath(os.path.expanduser(folder))
        if not os.path.isdir(real):
            raise PmError("NOT_FOUND", f"there is no folder {safe_repr(folder.name)} there.")
        source = source._replace(folder=real)
    _save(ws, [*registered(ws), source])
    return source


def unregister(ws: Workspace, id: str) -> Source:
    source = require(id, registered(ws))
    _save(ws, [other for other in registered(ws) if other != source])
    return source


def _save(ws: Workspace, sources: list[Source]) -> None:
    entries = [":".join(filter(None, source)) for source in dict.fromkeys(sources)]
    config.set_personal(ws.project, _SETTING, entries)


@dataclass
class Outcome:
    dry_run: bool
    sessions: set[str] = field(default_factory=set)
    messages: int = 0
    passages: int = 0
    redactions: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)

    def as_json(self) -> Json:
        return {
            "dryRun": self.dry_run,
            "conversations": len(self.sessions),
            "messages": self.messages,
            "passages": self.passages,
            "redactions": dict(self.redactions),
            "problems": self.problems,
        }

    def describe(self) -> list[str]:
        if not self.messages:
            return ["No new messages."]
        verb = "Would import" if self.dry_run else "Imported"
        conversations = counted(len(self.sessions), "conversation")
        lines = [f"{verb} {counted(self.messages, 'message')} of {conversations}."]
        if self.redactions:
            lines.append(f"Redacted: {', '.join(self.redactions)}.")
        return lines


def import_transcripts(
    ws: Workspace,
    chosen: list[Source],
    *,
    dry_run: bool = False,
    only_begun: bool = False,
    progress: Progress | None = None,
) -> Outcome:
    """`only_begun` leaves out files of which pm has nothing."""
    if not dry_run:
        require_writable(ws)
    run = _Run(ws, Outcome(dry_run))
    gone = (each for each in chosen if each.folder and not os.path.isdir(each.folder))
    run.outcome.problems += [f"{each.id}: its folder is gone" for each in gone]
    files = [file for source in chosen for file in source.transcripts(run.repository)]
    for done, file in enumerate(files, 1):
        if not only_begun or run.position(file):
            run.take(file)
        if progress:
            progress("Reading conversations", done, len(files))
    return run.outcome


def import_one(ws: Workspace, transcript: Transcript) -> None:
    """For a hook: what is new in its own conversation, without the model."""
    _Run(ws, Outcome(dry_run=False)).take(transcript)


class _Run:
    def __init__(self, ws: Workspace, outcome: Outcome) -> None:
        self.ws, self.outcome, self.repository = ws, outcome, Repository(ws.project)
        self.clean = Cleaner(bulk=True)
        self.db = stored.existing(ws)  # made only once there is something to keep
        self.forgotten = set(self.db.column("SELECT session FROM forgotten") if self.db else ())
        self.seen: set[str] = set()

    def take(self, transcript: Transcript) -> None:
        name, is_for_real = transcript.path.name, not self.outcome.dry_run
        try:
            with transcript.path.open("rb") as stream:
                start, tail = self.position(transcript) or (0, "")
                if _tail(stream, start) != tail:  # the file was rewritten
                    start = 0
                reading = Reading(transcript, start)
                for batch in batches(each for each in reading if self.repository.owns(each.cwd)):
                    passages = dict(row for message in batch for row in self._passages(message))
                    if passages and is_for_real:
                        self.db = stored.opened(self.ws)
                        stored.add(self.db, passages, transcript.client)
                if self.db and is_for_real and reading.end != start:
                    row = (_file_key(transcript), reading.end, _tail(stream, reading.end))
                    self.db.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", row)
        except (FileNotFoundError, PermissionError) as error:
            self.outcome.problems.append(f"{name}: {error.strerror}")
            return
        if reading.damaged:
            problem = f"{name}: skipped lines that are not JSON: {reading.damaged}"
            self.outcome.problems.append(problem)

    def position(self, transcript: Transcript) -> tuple[int, str] | None:
        query = "SELECT offset, tail FROM files WHERE name = ?"
        return self.db.execute(query, (_file_key(transcript),)).fetchone() if self.db else None

    def _passages(self, message: Message) -> list[tuple[str, Message]]:
        # A resumed conversation repeats earlier rows in a new file, under the same uuids.
        first = _id(message, 0)
        if first in self.seen or message.session in self.forgotten or stored.has(self.db, first):
            return []
        self.seen.add(first)
        self.clean.kinds.clear()
        # Redacted whole: a secret cut in two would be recognised in neither half.
        cleaned = Message._make(self.clean(list(message._replace(cwd=""))))
        pieces = _split(cleaned.text.strip())
        self.outcome.redactions.update(self.clean.kinds)
        if pieces:
            self.outcome.sessions.add(cleaned.session)
            self.outcome.messages += 1
            self.outcome.passages += len(pieces)
        return [(_id(message, n), cleaned._replace(text=text)) for n, text in enumerate(pieces)]


def _file_key(transcript: Transcript) -> str:
    return digest(str(transcript.path))[:24]  # the path itself would name the host's folders


def _tail(stream: IO[bytes], offset: int) -> str:
    stream.seek(max(offset - _TAIL, 0))
    return hashlib.sha256(stream.read(min(offset, _TAIL))).hexdigest()[:16]


def _id(message: Message, part: int) -> str:
    # Longer than a memory's id, so that the two never meet.
    return "t" + digest([message.uuid, message.speaker, message.text[:200], part])[:13]


def _split(text: str) -> list[str]:
    """Pieces that the model can read whole, cut at the largest break in their second half."""
    size, pieces = keywords.EMBEDDED_CHARS, list[str]()
    while text and len(pieces) < _MAX_PASSAGES:
        breaks = (re.finditer(pattern, text[:size]) for pattern in _BREAKS if len(text) > size)
        ends = (max((found.end() for found in each), default=0) for each in breaks)
        end = next((end for end in ends if end > size // 2), size)
        pieces.append(text[:end].rstrip())
        text = text[end:].lstrip()
    return pieces


def status(ws: Workspace, among: list[Source]) -> Json:
    """It names no folder, since a tool's caller may be on another machine."""
    allowed = registered(ws)
    listed, total = [], Counter(conversations=0, messages=0)
    for source in among:
        outcome = import_transcripts(ws, [source], dry_run=True).as_json()
        waiting = {name: outcome[name] for name in total}
        total.update(waiting)
        about = {"id": source.id, "client": source.client, "registered": source in allowed}
        listed.append({**about, "waiting": waiting})
    db, automatic = stored.existing(ws), ws.settings.get("transcripts.auto")
    query = "SELECT count(DISTINCT session), count(*), min(at), max(at) FROM passages"
    row = db.execute(query).fetchone() if db else (0, 0, None, None)
    imported = dict(zip(("conversations", "passages", "oldest", "newest"), row, strict=True))
    return {**imported, "waiting": dict(total), "sources": listed, "auto": automatic}


def describe_status(data: Json) -> list[str]:
    lines = ["Imported: nothing."]
    if data["passages"]:
        period = f"{local_date(data['oldest'])} to {local_date(data['newest'])}"
        lines = [f"Imported: {_amount(data, 'passage')}, {period}."]
    waiting = _amount(data["waiting"], "message") if data["waiting"]["messages"] else "nothing"
    lines.append(f"Waiting: {waiting}.")
    for source in data["sources"]:
        if source["registered"] or source["waiting"]["messages"]:
            state = "registered" if source["registered"] else "not registered"
            waiting = counted(source["waiting"]["messages"], "message")
            lines.append(f"- {source['id']} ({state}): {waiting} waiting")
    if data["auto"]:
        lines.append("Each conversation is imported as it ends.")
    return lines


def _amount(data: Json, noun: str) -> str:
    """As in "12 messages of 3 conversations"."""
    return f"{counted(data[f'{noun}s'], noun)} of {counted(data['conversations'], 'conversation')}"


def _status(ws: Workspace, args: Arguments) -> Reply:
    data = status(ws, registered(ws))
    lines = describe_status(data)
    if not data["sources"]:
        lines.append(f"Note: {_NONE_REGISTERED}")
    return Reply(data, "\n".join(lines))


def _import(ws: Workspace, args: Arguments) -> Reply:
    chosen = registered(ws)
    if args.get("source"):
        chosen = [require(args["source"], chosen)]
    if not chosen:
        raise PmError("NOT_FOUND", _NONE_REGISTERED)
    outcome = import_transcripts(ws, chosen, dry_run=args.get("dryRun", False))
    return Reply(outcome.as_json(), "\n".join([*outcome.describe(), *outcome.problems]))


TOOLS = (
    Tool(
        "transcripts_status",
        "Call to see which past conversations can be searched, and which are waiting.",
        "Lists the sources that the user has registered, by id.",
        (),
        _status,
        read_only=True,
    ),
    Tool(
        "import_transcripts",
        "Call when the user asks to make past conversations searchable.",
        "Takes what is new, redacted and private. Then search with `types: [transcript]`.",
        (
            Param("source", about="An id from transcripts_status, never a path. Default: all"),
            Param("dryRun", "boolean"),
        ),
        _import,
    ),
)
