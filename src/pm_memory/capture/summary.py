"""One private summary for each conversation that changed files or was compacted.

Its few lines hand over to the next conversation what was asked, what was done and what is left.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pm_memory import git
from pm_memory.base.files import is_inside
from pm_memory.capture import prompts, work_log
from pm_memory.capture.work_log import Action, Tally, require_free, save_from_hook
from pm_memory.clients.base import Transcript
from pm_memory.clients.events import Event
from pm_memory.memories import listings
from pm_memory.memory_types import TASK_SUMMARY
from pm_memory.model import PROJECT_SCOPE, Record, clip, identity
from pm_memory.store import memories, oplog, state
from pm_memory.store.cleaner import Cleaner
from pm_memory.store.log import timestamp
from pm_memory.store.workspace import Workspace
from pm_memory.text import markdown, prose
from pm_memory.text.markdown import Block

# Sizes in bytes, which follow tokens in any script. Together they come to about 190 tokens.
_ASKED, _DONE, _LEFT = 240, 170, 250
_MOST_REQUESTS = 4
_BETWEEN_REQUESTS = " → "
_LEFT_NAME = (
    r"(?:what(?:['’]s| is)? |still |work |known |suggested |recommended |possible )?"
    r"(?:remaining|remains|left|next(?: up)?|up next|to[- ]?dos?|open|outstanding|pending|missing"
    r"|not (?:yet )?(?:done|started|implemented|finished)(?: yet)?|unfinished|incomplete"
    r"|in progress|follow[- ]?ups?|blocked|blockers"
    r"|(?:noch )?(?:offene?|ausstehend|zu tun)|nächste|verbleibende?"
    r"|(?:ce qui |il )?reste(?: à faire)?|à faire|prochaines?|pendientes?|(?:lo que |o que )?falta"
    r"|próximos?|siguientes?|pendentes?|da fare|prossimi|nog te doen|volgende|do zrobienia"
    r"|(?:что )?осталось(?: сделать)?|следующие|не сделано"
    r"|剩余|待办|未完成|下一步|后续|残り|残作業|未対応|次のステップ|남은|다음)"
    r"(?: ?(?:work|tasks?|items?|steps?|questions|issues|points|to do|punkte|schritte|aufgaben"
    r"|étapes?|pasos?|passos?|passi|stappen|шаги|工作|事项|步骤|の作業|작업|단계))?"
)
# That name as a label, perhaps with an aside: "Remaining work (not started):", "Left for you:".
_LEFT_LABEL = (
    rf"(?i)[\W_]*{_LEFT_NAME}(?: (?:(?:for|before|after) |[&/(\[—–-])[^:：.]{{0,40}})?"
    r"(?:[^\w:：.!?]*(?:[:：]|$)|\]\s|\s[—–]\s)"
)
# A heading is dropped whole, so there the name may stand among other words.
_LEFT_HEADING = (
    r"(?i)(?!.*\b(?:fixed|resolved|completed|finished the|added)\b).*\b(?:remaining|outstanding"
    r"|still|left to|to do|not (?:yet|done)|next steps?|follow-ups?|open questions|known issues)\b"
)
_DONE_LABEL = r"(?i)^[\W_]*(?:summary|done|completed|what I did|erledigt|fait|hecho|сделано) ?[:：]"
_SAYS_UNFINISHED = (
    r"(?i)\bstill (?:needs?|to|fail|missing|open|pending|ha(?:s|ve) to)|\bleft to do\b"
    r"|(?:\bnot|n['’]t)\b[^,;]{0,80}\byet\b|\byet to\b|\bnext step\b"
    r"|\b(?:is|are) (?:left|remaining|next|failing)\b|\bremains? (?:to|open)"
    r"|\b(?:did|have|has|could)(?: not|n['’]t) (?:get|finish|run|been|test|start|implement)"
    r"|(?:\bnot|n['’]t) (?:done|started|finished|implemented|migrated|tested)\b"
    r"|^next,? (?:I|we)(?:['’]ll| will)\b|\b(?:I|we)(?:['’]ll| will)\b[^,;]{0,80}\bnext\W*$"
    r"|\byou(?:['’]ll| will) need to\b"
    r"|\bnoch (?:nicht|offen|aus)\b|\bfehl(?:t|en) noch\b|\bpas encore\b|\breste à\b|\bil reste\b"
    r"|\b(?:todavía|aún) (?:no|falta)|\bqueda pendiente|^faltan?\b|\bainda (?:não|falta)"
    r"|\bnon (?:\w+ )?ancora\b|\bnog niet\b|\bjeszcze nie\b|\b(?:ещ[её]|пока) не\b|\bосталось\b"
    r"|还没|还需要|尚未|まだ.{0,30}(?:ません|ない)|아직"
)
_NOTHING = r"(?i)(?:nothing|none|nichts|rien|nada|ничего)(?:\W*$| (?:else |more )?(?:is|remains)\b)"
_OFFER = (
    r"(?i)(?:just |please )?let me know|(?:do you )?want me to|would you like|shall I|should I"
    r"|if you(?:['’]d| would)? (?:like|want),? I|(?:I['’]m )?happy to|feel free|say the word"
    r"|sag(?:t|en Sie)? (?:mir )?bescheid|soll ich|dis-moi|avísame|дай(?:те)? знать|如果需要"
)
_TICKED, _UNTICKED = r"\[[xX]\]|[✅✔✓☑]\ufe0f?", r"\[ \]|[☐⬜🔲⏳🚧❌]\ufe0f?"
_BOLD_LEVEL = 7  # a line in bold is a heading below all others


class Progress(NamedTuple):
    done: str
    left: str


UNFINISHED = Progress("", "the latest request, whose turn was cut off or is still running.")


def read_progress(message: str) -> Progress:
    """An agent's closing words, with those about unfinished work set apart."""
    done: list[str] = []
    left: list[str] = []
    headings: list[str] = []
    left_level = 0  # of the heading that what is left stands under
    in_list = awaits_text = False
    for line in _statements(message):
        if line.level:
            in_list = awaits_text = False
            if not left_level or line.level <= left_level:
                is_left = re.fullmatch(_LEFT_LABEL, line.text) or re.match(_LEFT_HEADING, line.text)
                left_level = line.level if is_left else 0
            if not left_level:
                headings.append(line.text)
            continue
        # A label with nothing after it also takes the paragraph below.
        in_list = awaits_text or (in_list and line.kind == "item")
        awaits_text = False
        box = re.match(f"({_TICKED})|{_UNTICKED}", line.text)
        if box and not re.match(_LEFT_LABEL, line.text):
            part = done if box[1] else left
            part.append(re.sub(_DONE_LABEL, "", line.text[box.end() :]))
            continue
        for sentence in prose.sentences(line.text):
            if line.kind != "item" and re.match(_OFFER, sentence):
                continue  # agents close with such offers
            left_label = re.match(_LEFT_LABEL, sentence)
            label = left_label or re.match(_DONE_LABEL, sentence)
            if label:
                in_list = left_label is not None
                sentence = sentence[label.end() :].strip()
                awaits_text = in_list and not sentence
            if re.match(_NOTHING, sentence):
                continue
            if in_list or left_level or _says_unfinished(sentence):
                left.append(sentence)
                in_list = in_list or sentence.endswith((":", "："))
            elif not sentence.endswith(("?", "？")):
                done.append(sentence)
    return Progress(_joined(done) or _joined(headings), _joined(left))


def _says_unfinished(sentence: str) -> bool:
    """A condition, as in "it warns when a user has not paid yet", says nothing of the work."""
    stated = re.sub(r"\b(?:when|if|unless)\b[^,;]*", "", sentence)
    return re.search(_SAYS_UNFINISHED, stated) is not None


def _statements(message: str) -> Iterator[Block]:
    """Headings, list items and lines of paragraphs, without code, tables and marks of emphasis."""
    for block in markdown.paragraphs(re.sub(r"(?m)^(\s*)• ", r"\1- ", message)):
        # An agent starts a new line for a new statement. One in lower case is only wrapped.
        for raw in re.sub(r"\n\s*(?=[a-z])", " ", block.text).split("\n"):
            line = block._replace(text=f"{block.box} {raw.replace('**', '')}".strip())
            is_bold = re.fullmatch(r"\W*\*\*[^*.!]{1,50}\*\*:?\s*", raw)
            # As a label of what is left, it takes only the list or paragraph below it.
            if block.kind == "paragraph" and is_bold and not re.fullmatch(_LEFT_LABEL, line.text):
                line = line._replace(level=_BOLD_LEVEL)
            if block.kind != "code" and re.search(r"\w", raw):
                yield line


def _joined(parts: list[str]) -> str:
    """On one line, with a semicolon after each part that has no mark of its own."""
    texts = filter(None, map(str.strip, parts))
    ended = [text if text[-1] in ".!?:;,…。！？：；" else f"{text};" for text in texts]
    return " ".join(ended).strip(" ;")


def handover(requests: list[str], progress: Progress) -> list[str]:
    # The first request and the latest ones. A short one leaves its room to the others.
    chosen = [*requests[:1], *requests[1:][1 - _MOST_REQUESTS :]]
    room, fitted = _ASKED, {}
    for number, text in enumerate(sorted(chosen, key=len)):
        fitted[text] = shortened(text, room // (len(chosen) - number))
        room -= len(fitted[text].encode())
    parts = {
        "Asked": _BETWEEN_REQUESTS.join(fitted[text] for text in chosen),
        "Done": shortened(progress.done, _DONE),
        "Left": shortened(progress.left, _LEFT),
    }
    return [f"{label}: {text}" for label, text in parts.items() if text]


def shortened(text: str, size: int) -> str:
    """`text` on one line, in about `size` bytes."""
    line = " ".join(text.split())
    length = len(line.encode(errors="replace")[:size].decode(errors="ignore"))
    return clip(line, length)


_MAX_FILES, _MAX_COMMANDS, _MAX_CHANGED = 50, 10, 1000
_MAX_TITLE, _MAX_OUTCOME = 120, 500
_MAX_READ = 20_000  # characters from each end of the agent's last message
_RECENT_SAVES = 50
_CUT_OFF = "a turn did not finish"

Done = dict[Action, Tally]


def stop(ws: Workspace, event: Event) -> None:
    prompts.hear_asides(ws, event)
    if event.session and ws.settings.get("hooks.summary"):
        _end_turn(ws, event)
        work_log.forget(ws, event.session, "cut off")
    # No client reliably says when a conversation ends, so each turn is imported as it ends.
    if ws.settings.get("transcripts.auto") and os.path.isfile(event.transcript):
        from pm_memory.transcripts.ingest import import_one

        import_one(ws, Transcript(event.client, Path(event.transcript), event.cwd))


def end_unfinished_turns(ws: Workspace) -> None:
    """A usage limit, an error or a closed terminal ends a turn, and no hook is told."""
    for event in work_log.unfinished_turns(ws, time.time() - listings.KEPT_DAYS * 86400):
        theirs = ws.lent_to(ws.caller._replace(client=event.client, session=event.session))
        prompts.hear_asides(theirs, event)
        _end_turn(theirs, event, is_cut_off=True)


def _end_turn(ws: Workspace, event: Event, *, is_cut_off: bool = False) -> None:
    _notice_shell_edits(ws, event)
    done = work_log.tallies(ws, event.session)
    has_edited = done.get("edited", Tally()).is_unsummarised
    if has_edited or "summarised as" in done:
        why = _CUT_OFF if is_cut_off else "a turn ended"
        _summarise(ws, event, done, why, only_if_news=not has_edited and "cut off" not in done)
    else:
        prompts.catch_up(ws, event)  # the page shows what was asked, and learns from its words
    if is_cut_off:
        work_log.note(ws, event.session, "cut off")
    work_log.forget(ws, event.session, "working")


def before_compaction(ws: Workspace, event: Event) -> None:
    if event.session and ws.settings.get("hooks.summary"):
        _summarise(ws, event, work_log.tallies(ws, event.session), "before compaction")


def _notice_shell_edits(ws: Workspace, event: Event) -> None:
    """Files that a shell command changed in this turn fire no hook, so git is asked."""
    done = work_log.tallies(ws, event.session)
    # In a large repository asking takes long, so it waits for a command that plainly writes.
    sign: Action = "wrote through the shell" if git.is_large(ws.project) else "used the shell"
    if not ws.project.git_dir or "prompted" not in done or sign not in done:
        return
    turn_began = done["prompted"].last_at
    if done[sign].last_at < turn_began:
        return
    with suppress(git.GitError):
        for path in git.Repo(ws.project).uncommitted()[:_MAX_CHANGED]:
            with suppress(OSError):
                is_recent = os.stat(ws.project.root / path).st_mtime > turn_began
                if is_recent and not re.match(r"\.memory/|(.*/)?__pycache__/", path):
                    work_log.note(ws, event.session, "edited", path)


def _summarise(
    ws: Workspace, event: Event, done: Done, why: str, *, only_if_news: bool = False
) -> None:
    content = {"type": TASK_SUMMARY.name, "conversation": event.session, "scopes": [PROJECT_SCOPE]}
    id = state.owner(ws.store, "memory", "private", identity(content, "private"))
    earlier = memories.get(ws.store, id) if id else None
    ids = work_log.subjects(ws, event.session, "summarised as", _RECENT_SAVES)
    if not earlier and any(oplog.is_purged(ws.store, id) for id in ids):
        return  # a new one would quote the same request
    prompts.catch_up(ws, event)
    summary = _agents_own_summary(ws, event, done)
    if summary and earlier and earlier.status == "current":
        require_free(ws)
        from pm_memory.memories.update import update

        update(ws, earlier.id, "retire")
    elif not summary and (not only_if_news or _has_news(ws, event, done)):
        summary = _save(ws, event, done, earlier, why)
    if summary:
        work_log.note(ws, event.session, "summarised as", summary.id)
    work_log.mark_summarised(ws, event.session)


def _has_news(ws: Workspace, event: Event, done: Done) -> bool:
    """Whether a turn that changed no file asked for something, or said what is left."""
    asked = prompts.requests_of(ws, event.session, since=done["summarised as"].last_at)
    return bool(asked or read_progress(event.last_message[-_MAX_READ:]).left)


def _agents_own_summary(ws: Workspace, event: Event, done: Done) -> Record | None:
    """A server may not know the conversation's id, or may still have the one before `/clear`."""
    summaries = memories.of_type(ws.store, TASK_SUMMARY.name, _RECENT_SAVES)
    began = timestamp(work_log.began_at(done))
    branch = git.head(ws.project).branch
    for record in (each for each in summaries if not each.is_automatic):
        sessions = {record.source.get("session"), record.source.get("claimedSession")} - {None}
        if event.session in sessions:
            return record
        is_from_here = record.source.get("branch") == branch
        if record.updated_at >= began and record.source.get("kind") == "agent" and is_from_here:
            owner = work_log.session_summarised_as(ws, record.id)
            is_free = owner in (None, event.session)
            if is_free and (not sessions or _transcript_shows_a_save(event)):
                return record
    return None


def _transcript_shows_a_save(event: Event) -> bool:
    call = re.compile(rb'"name": ?"\w*save_task_summary", ?"(?:input|arguments)"')
    with suppress(OSError, ValueError), open(event.transcript, "rb") as file:
        return any(call.search(line) for line in file)
    return False


def _save(
    ws: Workspace, event: Event, done: Done, earlier: Record | None, why: str
) -> Record | None:
    root = ws.project.root
    edited = work_log.subjects(ws, event.session, "edited", _MAX_FILES)
    files = sorted(file for file in edited if is_inside(root, root / file))
    asked = prompts.requests_of(ws, event.session)
    if not (files or asked):
        return None
    require_free(ws)
    if prompts.opens_by_resuming(ws, event.session):
        own = filter(prompts.asks_for_something, asked)  # "Continue" itself is no request
        asked = list(dict.fromkeys([*_resumed_requests(ws, event.session, earlier), *own])) or asked
    ran = map(ws.find, work_log.subjects(ws, event.session, "ran", _MAX_COMMANDS))
    progress = UNFINISHED if why == _CUT_OFF else _progress(event.last_message, earlier, done)
    left = f"\nLeft: {clip(progress.left, _MAX_OUTCOME)}" if progress.left else ""
    changed = f"Changed {clip(', '.join(files), 200)}." if files else "No files were changed."
    fallback_title = earlier.title if earlier else changed
    fields = {
        "conversation": event.session,
        "files": files,
        "commandsRun": sorted(record.content["command"] for record in ran if record),
        "title": clip(asked[0], _MAX_TITLE) if asked else fallback_title,
        "summary": "\n".join(handover(asked, progress)) or changed,
        "outcome": clip(progress.done, _MAX_OUTCOME) + left,
    }
    source = {"why": why, "worktree": git.worktree_name(ws.project)}
    return save_from_hook(ws, TASK_SUMMARY.name, fields, "private", source)


def _resumed_requests(ws: Workspace, session: str, earlier: Record | None) -> list[str]:
    """What was asked in the conversation that this one carries on. Nothing, if that was purged."""
    told = work_log.subjects(ws, session, "resumed", _RECENT_SAVES)
    if earlier and earlier.id in told:  # after a compaction it is told its own summary
        told.remove(earlier.id)
    record = None
    if told:
        record = memories.get(ws.store, told[0])
    elif not earlier and not listings.is_merged(ws):
        record = listings.last_summary(ws)
    if not record:
        return []
    work_log.note(ws, session, "resumed", record.id)
    first_line = record.summary.partition("\n")[0]
    if not first_line.startswith("Asked: "):  # then an automatic one's title only names files
        return [] if record.is_automatic else [record.title]
    later = first_line.split(_BETWEEN_REQUESTS)[1:]
    return [record.title, *(text for text in later if text not in record.title)]


def _progress(said: str, earlier: Record | None, done: Done) -> Progress:
    # Redacted before it is cut to size: half of a secret would no longer be recognised.
    said = Cleaner(bulk=True)(said[: 2 * _MAX_READ])
    progress, has_edited = read_progress(said), done.get("edited", Tally()).is_unsummarised
    if earlier and earlier.source.get("why") != _CUT_OFF and not (has_edited and said):
        before = read_progress(earlier.content.get("outcome", ""))
        progress = Progress(before.done or progress.done, progress.left or before.left)
    return progress
