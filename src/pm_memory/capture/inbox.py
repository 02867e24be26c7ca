"""The inbox: candidates wait here until a person makes memories of them, or dismisses them."""

import os
import re
import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from pm_memory.base import paths
from pm_memory.base.files import is_inside
from pm_memory.base.project import Project
from pm_memory.capture import spoken
from pm_memory.errors import PmError
from pm_memory.memory_types import FAILED_ATTEMPT
from pm_memory.model import Json, Record, digest, normalise
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store import inbox, memories
from pm_memory.store.cleaner import Cleaner
from pm_memory.store.inbox import Candidate, Origin
from pm_memory.store.log import timestamp
from pm_memory.store.workspace import Workspace
from pm_memory.text import claims

if TYPE_CHECKING:
    from pm_memory.memories.save import Saved

_SHORTEST_ID = 4
_MAX_FILES = 4
_LIKE_A_PATH = r"(?:\*\*/)?\*\.\w+$|[\w.][\w.-]*(?:/|\.\w|file$)|\.\w"
_ANSWER_SECONDS = 600
_RECENT_SAVES = 100  # how many are compared with the candidates


def is_enabled(ws: Workspace) -> bool:
    return bool(ws.settings.get("inbox.enabled"))


def new_candidate(
    origin: Origin,
    text: str,
    type: str,
    *,
    title: str = "",
    files: Sequence[str] = (),
    commit: str = "",
    session: str = "",
) -> Candidate:
    """A redacted candidate. The same statement or commit always gets the same id."""
    clean = Cleaner(bulk=True)
    text = clean(text)
    id = "c" + digest(commit or normalise(text))[:7]
    names = tuple(clean(list(files)))
    return Candidate(id, origin, text, type, time.time(), clean(title), names, commit, session)


def stated(ws: Workspace, origin: Origin, text: str, session: str = "") -> Candidate:
    """The candidate for something that the person said, as the memory that it would be."""
    type, title, files = spoken.type_of(text), spoken.title_of(text), named_files(ws.project, text)
    return new_candidate(origin, text, type, title=title, files=files, session=session)


def stated_in(ws: Workspace, prompt: str, session: str) -> list[Candidate]:
    return [stated(ws, "prompt", text, session) for text in spoken.redacted_statements(prompt)]


def named_files(project: Project, text: str) -> list[str]:
    """The first few files, folders and globs of the repository that a text names."""
    found = []
    for word in re.findall(r"[\w./*-]+", re.sub(r"(?<!/)\*\*(?!/)", " ", text)):
        path = word.rstrip(".").removeprefix("./")
        # A plain word, such as "tests", is seldom meant as the folder of that name.
        if ".." in path or not re.match(_LIKE_A_PATH, path):
            continue
        fixed = project.root / paths.fixed_prefix(path)
        if os.path.exists(fixed) and is_inside(project.root, fixed):
            found.append(path.rstrip("/"))
    return list(dict.fromkeys(found))[:_MAX_FILES]


def offer(ws: Workspace, candidates: list[Candidate]) -> None:
    """Put candidates from `new_candidate` in the inbox. They are listed in the order given."""
    if candidates and is_enabled(ws):
        now = time.time()
        inbox.read(ws)  # deletes those that have expired
        inbox.put(ws, [candidate._replace(at=now) for candidate in candidates])


def not_offered_yet(ws: Workspace, candidates: Iterable[Candidate]) -> list[Candidate]:
    known = inbox.known_ids(ws)
    return list({c.id: c for c in candidates if c.id not in known}.values())


def waiting(ws: Workspace) -> list[Candidate]:
    """The candidates, newest first, less those that have been saved as memories since."""
    candidates = inbox.read(ws)
    if not candidates or not is_enabled(ws):
        return []
    saved: set[str] = set()
    for db in ws.stores():
        for record in memories.saved_since(db, candidates[-1].created_at, _RECENT_SAVES):
            # A memory that was made of one candidate says nothing about the others.
            if "candidate" not in record.source:
                earlier = [c for c in candidates if c.created_at <= record.updated_at]
                saved.update(c.id for c in earlier if is_restated(c, record))
    inbox.close(ws, sorted(saved))
    return [candidate for candidate in candidates if candidate.id not in saved]


def is_restated(candidate: Candidate, record: Record) -> bool:
    """Whether a memory says what a candidate says. In doubt it does not, so the candidate stays."""
    # A summary, a question or a dead end may have a rule's words without making it a rule.
    is_a_dead_end = record.type == FAILED_ATTEMPT.name != candidate.type
    if record.status != "current" or not record.traits.is_lasting or is_a_dead_end:
        return False
    # The prompt hook has just asked the agent to save this, and an agent uses its own words.
    is_soon_after = record.updated_at <= timestamp(candidate.at + _ANSWER_SECONDS)
    was_asked_for = candidate.origin == "prompt" and record.source.get("kind") == "agent"
    text = "\n".join([record.content.get("title", ""), record.summary[:2000]])
    statement = spoken.rule_in(candidate.body)
    return claims.says(text, statement, loosely=was_asked_for and is_soon_after)


def require(ws: Workspace, reference: str) -> Candidate:
    """A candidate by its id, or by the start of it."""
    start = reference.strip().lower()
    found = [candidate for candidate in waiting(ws) if candidate.id.startswith(start)]
    if len(found) != 1 or len(start) < _SHORTEST_ID:
        raise PmError(
            "NOT_FOUND", f"no candidate has the id {safe_repr(reference)}. See `pm inbox`."
        )
    return found[0]


def accept(
    ws: Workspace,
    reference: str,
    edits: Json | None = None,
    *,
    type: str | None = None,
    visibility: str | None = None,
    seen: dict[str, str] | None = None,
) -> "Saved":
    """Save a candidate as a memory. `edits` holds content fields that replace its own."""
    from pm_memory.memories import adding
    from pm_memory.memories.draft import new_draft

    candidate = require(ws, reference)
    fields: Json = {
        "title": candidate.title,
        "summary": candidate.body,
        "files": list(candidate.files),
    }
    fields.update({field: value for field, value in (edits or {}).items() if value is not None})
    if fields["summary"] == candidate.body and candidate.origin != "commit":
        fields["summary"] = spoken.rule_in(candidate.body)
    elif fields["title"] == candidate.title and candidate.origin != "commit":
        fields["title"] = spoken.title_of(fields["summary"])  # of the new words
    source = {"candidate": candidate.origin, "fromCommit": candidate.commit}
    draft = new_draft(
        ws, type or candidate.type, fields, visibility=visibility, source=source, seen=seen
    )
    saved = adding.add(ws, draft)
    inbox.close(ws, [candidate.id])
    return saved


def dismiss(ws: Workspace, references: Sequence[str]) -> list[str]:
    """Remove all of these, or none if one is unknown. Returns their ids."""
    ids = list(dict.fromkeys(require(ws, reference).id for reference in references))
    inbox.close(ws, ids)
    return ids
