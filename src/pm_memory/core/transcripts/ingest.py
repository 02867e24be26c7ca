"""Taking in what was said since the last import."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

from pm_memory.base.memory import Json, digest
from pm_memory.clients.base import Transcript
from pm_memory.clients.events import Message
from pm_memory.clients.transcripts import Reading, Repository
from pm_memory.core.documents.index import Progress
from pm_memory.core.ranking import loader
from pm_memory.core.transcripts import store
from pm_memory.store import keywords, vectors
from pm_memory.store.batches import batches
from pm_memory.store.db import Database
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner, require_writable

_TAIL = 256
_MAX_PASSAGES = 40  # of one message. Beyond that it is a pasted log, not something said.
_BREAKS = (r"\n\s*\n", r"\n", r"[.!?。]\s", r"\s")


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


def import_transcripts(
    ws: Workspace, *, dry_run: bool = False, progress: Progress | None = None
) -> Outcome:
    require_writable(ws)
    run = _Run(ws, Outcome(dry_run))
    files = run.repository.transcripts("claude-code")
    for done, file in enumerate(files, 1):
        try:
            run.take(file)
        except (FileNotFoundError, PermissionError) as error:
            run.outcome.problems.append(f"{file.path.name}: {error.strerror}")
        if progress:
            progress("Reading conversations", done, len(files))
    if run.db and not dry_run:
        _embed(ws, run.db, progress)
    return run.outcome


def _embed(ws: Workspace, db: Database, progress: Progress | None) -> None:
    if not (embedder := loader.load(ws).embedder):
        return
    from pm_memory.core.ranking.semantic import embed_entries

    entries, done = vectors.missing(db, embedder.identity), 0
    for batch in batches(entries):
        embed_entries(db, embedder, batch)
        done += len(batch)
        if progress:
            progress("Embedding", done, len(entries))


class _Run:
    def __init__(self, ws: Workspace, outcome: Outcome) -> None:
        self.ws, self.outcome, self.repository = ws, outcome, Repository(ws.project)
        self.clean = Cleaner(bulk=True)
        self.db = store.existing(ws)  # made only once there is something to keep
        self.forgotten = set(self.db.column("SELECT session FROM forgotten") if self.db else ())
        self.seen: set[str] = set()

    def take(self, transcript: Transcript) -> None:
        file = transcript.path
        name = digest(str(file))[:24]  # a folder's name is a host path
        with file.open("rb") as stream:
            start = self._resume(stream, name)
            reading = Reading(transcript, start)
            for batch in batches(each for each in reading if self.repository.owns(each.cwd)):
                self._keep(batch)
            if self.db and not self.outcome.dry_run and reading.end != start:
                row = (name, reading.end, _tail(stream, reading.end))
                self.db.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", row)
        if reading.damaged:
            problem = f"{file.name}: skipped lines that are not JSON: {reading.damaged}"
            self.outcome.problems.append(problem)

    def _resume(self, stream: IO[bytes], name: str) -> int:
        query = "SELECT offset, tail FROM files WHERE name = ?"
        row = self.db.execute(query, (name,)).fetchone() if self.db else None
        return stream.seek(row[0] if row and _tail(stream, row[0]) == row[1] else 0)

    def _keep(self, batch: list[Message]) -> None:
        rows = [row for message in batch for row in self._passages(message)]
        if rows and not self.outcome.dry_run:
            self.db = store.opened(self.ws)
            with self.db.transaction():
                for row in rows:
                    _insert(self.db, *row)

    def _passages(self, message: Message) -> list[tuple[str, Message]]:
        # A resumed conversation repeats earlier rows in a new file, under the same uuids.
        first = _id(message, 0)
        if first in self.seen or message.session in self.forgotten or _is_known(self.db, first):
            return []
        self.seen.add(first)
        self.clean.kinds.clear()
        # Redacted whole: a secret cut in two would be recognised in neither half.
        cleaned = Message._make(self.clean(list(message._replace(cwd=""))))
        pieces = list(_split(cleaned.text.strip()))
        self.outcome.redactions.update(self.clean.kinds)
        self.outcome.sessions |= {cleaned.session} if pieces else set()
        self.outcome.messages += bool(pieces)
        self.outcome.passages += len(pieces)
        return [(_id(message, n), cleaned._replace(text=text)) for n, text in enumerate(pieces)]


def _tail(stream: IO[bytes], offset: int) -> str:
    stream.seek(max(offset - _TAIL, 0))
    return hashlib.sha256(stream.read(min(offset, _TAIL))).hexdigest()[:16]


def _id(message: Message, part: int) -> str:
    # Longer than a memory's id, so that the two never meet.
    return "t" + digest([message.uuid, message.speaker, message.text[:200], part])[:13]


def _is_known(db: Database | None, id: str) -> bool:
    return bool(db and db.value("SELECT 1 FROM passages WHERE id = ?", id))


def _insert(db: Database, id: str, passage: Message) -> None:
    if not _is_known(db, id):  # another import may be running
        entry = keywords.add(db, "", passage.text, passage.text)
        row = (id, entry, passage.session, passage.speaker, passage.at, passage.branch)
        db.execute("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?)", (*row, passage.text))


def _split(text: str) -> Iterator[str]:
    """Pieces that the model can read whole, cut at the largest break that is near."""
    size = keywords.EMBEDDED_CHARS
    for _ in range(_MAX_PASSAGES):
        if not text:
            return
        ends = (found.end() for b in _BREAKS for found in [*re.finditer(b, text[:size])][-1:])
        end = next((end for end in ends if end > size // 2), size) if len(text) > size else size
        yield text[:end].rstrip()
        text = text[end:].lstrip()
