"""What is kept of the person's words, and what the agent is asked to save.

Redaction takes as long to load as the whole prompt hook. So where the client keeps a transcript,
a request leaves only a checksum, and its words are read from there once a summary needs them.
"""

import re
import sqlite3
import time
import zlib
from contextlib import suppress
from pathlib import Path

from pm_memory.capture import spoken, work_log
from pm_memory.clients.base import Transcript
from pm_memory.clients.events import Event
from pm_memory.model import clip
from pm_memory.redact.spans import without_private
from pm_memory.store import memories
from pm_memory.store.cleaner import Cleaner
from pm_memory.store.local import local
from pm_memory.store.log import timestamp
from pm_memory.store.workspace import Workspace
from pm_memory.text.prose import asks_to_resume, only_says_to_go_on
from pm_memory.text.words import content_words

ASK_TO_SAVE = (
    "pm: if the user just stated a rule, preference or fact that outlasts this task, save it now "
    "(save_constraint, save_preference or save_note). If not, ignore this."
)
REMINDER = (
    "pm: this conversation has changed files and saved nothing. If it reached a decision or met "
    "a pitfall that the code does not show, save that (save_decision or save_note)."
)
# A conversation is long once it has had this many prompts, or this many edits and commands.
_MANY_PROMPTS, _MANY_TOOL_CALLS = 6, 20
_MAX_REQUEST_CHARS = 300
_FIRST, _LATEST = 4, 8  # how many of a transcript's prompts are kept
_ASSENT = frozenset(
    "go going ahead keep continue proceed sure good great fine nice perfect cool yeah yep lgtm "
    "looks sounds works morning".split()
)
_PLACEHOLDER = r"\[(?:Image|Pasted text|Attachment)(?: #?\d|:)[^\]\n]*\]|</?image\b[^<>]*>"
_WRAPPER = r"</?[a-z]+(?:[-_][a-z]+)+\b[^<>]*>|</?task>"


def on_prompt(ws: Workspace, event: Event) -> list[str]:
    """Returns the lines that ask something of the agent, to go with this prompt."""
    if not event.prompt or event.agent:
        return []
    lines = []
    # What other people or a lead agent say is no rule of the owner's.
    is_the_owners = not (event.team_only or event.from_an_agent)
    statements = is_the_owners and spoken.lasting_statements(event.prompt)
    is_wanted = ws.settings.get("hooks.prompt") and ws.settings.get("hooks.remember")
    # A locked or damaged file must not cost the prompt its memories.
    with suppress(sqlite3.Error, OSError):
        if is_wanted and event.takes_context and not event.team_only:
            if statements:
                lines.append(ASK_TO_SAVE)
            elif _reminder_is_due(ws, event.session):
                work_log.note(ws, event.session, "reminded")
                lines.append(REMINDER)
        if statements and ws.settings.get("inbox.enabled"):
            from pm_memory.capture import inbox

            inbox.offer(ws, inbox.stated_in(ws, event.prompt, event.session))
    work_log.note(ws, event.session, "prompted")
    if event.session and ws.settings.get("hooks.summary"):
        with suppress(sqlite3.Error, OSError):
            _note_request(ws, event.session, event.prompt, with_text=not event.prompt_is_kept)
        work_log.note_working(ws, event)
    return lines


def hear_asides(ws: Workspace, event: Event) -> None:
    """Take from the transcript the rules that came with a refusal, which no hook is told of."""
    if event.team_only or not ws.settings.get("inbox.enabled"):
        return
    from pm_memory.clients.transcripts import Reading

    start = max(map(int, work_log.subjects(ws, event.session, "heard up to", 1)), default=0)
    reading = Reading(Transcript(event.client, Path(event.transcript)), start, quick=True)
    with suppress(sqlite3.Error, OSError):
        for message in reading if event.transcript.endswith(".jsonl") else ():
            if message.is_aside and spoken.lasting_statements(message.text):
                from pm_memory.capture import inbox

                stated = inbox.stated_in(ws, message.text, event.session)
                inbox.offer(ws, inbox.not_offered_yet(ws, stated))
        work_log.forget(ws, event.session, "heard up to")
        work_log.note(ws, event.session, "heard up to", str(reading.end))


def _reminder_is_due(ws: Workspace, session: str) -> bool:
    done = work_log.tallies(ws, session)
    if not session or "edited" not in done or "reminded" in done:
        return False
    prompts = done.get("prompted", work_log.Tally()).times
    tool_calls = done["edited"].times + done.get("used the shell", work_log.Tally()).times
    if prompts < _MANY_PROMPTS and tool_calls < _MANY_TOOL_CALLS:
        return False
    began = timestamp(work_log.began_at(done))
    return not any(memories.saved_since(db, began, 1) for db in ws.stores())


def _note_request(ws: Workspace, session: str, prompt: str, *, with_text: bool = True) -> None:
    row = (session, _checksum(prompt), _redacted(prompt) if with_text else None, time.time())
    local(ws).execute("INSERT INTO requests VALUES (?, ?, ?, ?)", row)


def catch_up(ws: Workspace, event: Event) -> None:
    """Take the words that are still missing from the transcript."""
    db = local(ws)
    query = "SELECT rowid, checksum, text FROM requests WHERE session = ? ORDER BY rowid"
    rows = db.execute(query, (event.session,)).fetchall()
    missing = {rowid: checksum for rowid, checksum, text in rows if text is None}
    if rows and not missing:
        return
    from pm_memory.clients.transcripts import conversation

    typed = [message.text for message in conversation(event) if message.speaker == "person"]
    if not rows:  # no hook saw a prompt of this conversation
        for prompt in [*typed[:_FIRST], *typed[_FIRST:][-_LATEST:]]:
            _note_request(ws, event.session, prompt)
    # A fork's transcript starts with its parent's prompts, which have no checksum here.
    by_checksum = {_checksum(prompt): prompt for prompt in typed}
    for rowid, checksum in missing.items():
        if checksum in by_checksum:
            update = "UPDATE requests SET text = ? WHERE rowid = ? AND text IS NULL"
            db.execute(update, (_redacted(by_checksum[checksum]), rowid))


def requests_of(ws: Workspace, session: str, since: float = 0) -> list[str]:
    """In order, without greetings and replies like "yes, go on" unless there is nothing else."""
    texts = _texts(ws, session, since)
    real = [text for text in texts if asks_for_something(text)]
    return real if real or since else texts[:1]


def opens_by_resuming(ws: Workspace, session: str) -> bool:
    """Whether the person asked to go on with earlier work before they asked for anything else."""
    for text in _texts(ws, session):
        if asks_to_resume(text) or only_says_to_go_on(text):
            return True
        if asks_for_something(text):
            return False
    return False


def _texts(ws: Workspace, session: str, since: float = 0) -> list[str]:
    query = "SELECT text FROM requests WHERE session = ? AND text != '' AND at > ? ORDER BY rowid"
    return list(dict.fromkeys(local(ws).column(query, session, since)))


def asks_for_something(text: str) -> bool:
    if only_says_to_go_on(text) or (asks_to_resume(text) and len(text.split()) < 10):
        return False
    if len(text.split()) < 2 and text.isascii():
        return False
    return any(word.text not in _ASSENT for word in content_words(text))


def _checksum(prompt: str) -> int:
    """Enough to tell a conversation's prompts apart, and too little to give a word away."""
    start = "".join(re.sub(_PLACEHOLDER, "", prompt[:2000]).split())[:200]
    return zlib.crc32(start.encode(errors="replace")) & 0xFFFF


def _redacted(prompt: str) -> str:
    prompt = re.sub(f"{_PLACEHOLDER}|{_WRAPPER}", " ", without_private(prompt))
    # Redacted before it is cut to size: half of a secret would no longer be recognised.
    text = Cleaner(bulk=True)(spoken.own_words(prompt) or spoken.ends(prompt))
    return clip(text, _MAX_REQUEST_CHARS)
