"""Commands that were seen to pass or fail. A first pass reaches the log; the output never does.

Nobody chose to share such a command, so it is the team's only if it tells them nothing new.
"""

import os
import posixpath
import re
import sqlite3
from contextlib import suppress

from pm_memory import git
from pm_memory.base import paths
from pm_memory.capture import recognise, work_log
from pm_memory.capture.recognise import Step
from pm_memory.capture.work_log import save_from_hook
from pm_memory.clients.events import Event
from pm_memory.memories import listings, team
from pm_memory.memory_types import COMMAND
from pm_memory.model import PROJECT_SCOPE, Json, Record, identity
from pm_memory.store import memories, oplog, state
from pm_memory.store.local import local
from pm_memory.store.log import payload, timestamp
from pm_memory.store.workspace import Workspace
from pm_memory.text import shell
from pm_memory.text.visible import without_colour

_VARIATIONS = 3  # of one command in one folder
# A timeout, a signal or a program that this machine lacks says nothing about the command.
_NO_VERDICT = (124, 126, 127, 130, 137, 143)
_READ = 20_000  # characters, from each end
# How test runners, linters and workspace tools say that they found nothing to do.
_NOTHING_RAN = (
    r"\bno (?:tests?|specs?|examples|test (?:files|suites|cases|targets)|python files)\b"
    r"|\bno (?:projects?|packages?|workspaces?|tasks?) (?:were |was )?"
    r"(?:matched|found|run|executed)"
    r"|none of the selected packages|no test (?:is available|matches)"
    r"|(?<![\w.])0 (?:tests?|specs?|examples|scenarios|passing|passed|runs|pass|successful)\b"
    r"(?! (?:failed|skipped|pending))"
    r"|(?:collected|executed|checked) 0\b|^0 files inspected|^1\.\.0\b|passed: +0\b"
    r"|tests (?:run|executed): 0\b|^\W*(?:total )?tests:? +0\b|tests are skipped"
    r"|:\w*test (?:no-source|skipped)"
    r"|^\W*\d+ (?:skipped|deselected)(?:, \d+ (?:skipped|deselected|warnings?))* in "
    r"|nothing to be done for .(?:test|check)|.(?:tests?|check). is up to date"
)
# One part of a run may have no tests while another has.
_SOMETHING_PASSED = (
    r"(?<![\w.])[1-9]\d* (?:tests? )?(?:passed|passing|pass)\b|passed: +[1-9]|^\W*pass [1-9]"
    r"|^ok[ \t](?![|(]|.*no tests to run)|^--- pass|:\w*test(?: up-to-date| from-cache)?\r?$"
)
# Some runners say only how many tests there were, and how many of those they left out.
_TOTAL = (
    r"(?<![\w.])(\d{1,9}) (?:tests?|examples?|specs?|runs|scenarios?)\b"
    r"|(?:^\W*tests:?|tests run:|executed) +(\d{1,9})\b(?! tests?)"
)
_LEFT_OUT = (
    r"(?<![\w.])(\d{1,9}) (?:tests? )?(?:skip(?:ped|s)?|ignored|pending|excluded)\b(?![:=])"
    r"|skipped[:= ] *(\d{1,9})\b"
)
# The shell itself complains: it could not change the folder, or open a file to read or to write.
_NOT_STARTED = (
    r"^(?:(?:\S*/)?(?:ba|da|z|k)?sh|\(eval\)):(?! warning| no job control| cannot set terminal)"
    r"|^\S*sh(?::| *\[).*\b(?:cd|source|activate)\b|^(?:cd|source|set-location) ?:"
)
# In the source of a capture that was found to be the team's when it was made.
SHOWN = "shownByRepository"
# An option's name, a small number, a truth value or an operator.
_TELLS_NOTHING = r"--[a-zA-Z][a-zA-Z-]*|-[a-zA-Z]{1,5}|(?:-[a-zA-Z])?\d{1,3}[ms]?|true|false|\W*"
# An absolute path, an address or a comment. `//app:test` is a label, and `/p:Name=1` an option.
_OUTSIDE = r"""(?:^|[\s='":,]|\s-[A-Za-z])(?:/(?!/|\w+:)|~/|[A-Za-z]:[\\/]|\\\\)|://|\s#"""


def observe(ws: Workspace, event: Event) -> None:
    exit_code, output = event.tool.exit_code, event.tool.output
    line = recognise.read(event.tool.command)
    if exit_code is None or exit_code in _NO_VERDICT or not line:
        return
    folder = _folder(ws, event, line.folder)
    if folder is None:
        return
    here = os.path.join(ws.project.root / folder, "")
    for step in _judged_steps(line.steps, passed=exit_code == 0):
        command, family = (text.replace(here, "./") for text in (step.command, step.family))
        step = step._replace(command=command, family=family)
        known = _known(ws, step.command, folder)
        if known and known.status != "current":
            continue  # somebody retired it on purpose
        if exit_code == 0 and (known or step.purpose) and not tested_nothing(output):
            record = _passed(ws, step, folder, known)
            if record:
                _note_pass(ws, event.session, record)
        elif exit_code and known:
            first_lines = "\n".join(_readable(output).splitlines()[:3])
            if not re.search(_NOT_STARTED, first_lines, re.M):
                listings.note_failure(ws, known, exit_code)
                work_log.note(ws, event.session, "ran", known.id)


def _judged_steps(steps: list[Step], *, passed: bool) -> list[Step]:
    """A chain that passes speaks for each step. One that fails does not say which step did."""
    judged = []
    if len(steps) > 1 and all(step.command for step in steps):
        judged.append(Step(" && ".join(step.command for step in steps)))
    if passed or len(steps) == 1:
        judged += [step for step in steps if step.command]
    return judged


def _folder(ws: Workspace, event: Event, changed_to: str) -> str | None:
    """Where the command ran, relative to the repository ("" for its root)."""
    cwd = event.cwd or str(ws.project.root)
    target = os.path.normpath(paths.native(changed_to) or ".")
    # The payload's folder may be the one before the line or the one after it.
    name = re.sub(r"^(?:\.\.[/\\]?)+", "", target)
    if not name:
        return None  # `cd ..` leaves no way to tell which
    place = cwd if cwd.endswith(os.sep + name) else os.path.join(cwd, target)
    if not os.path.isdir(place):
        return None
    folder = paths.within(ws.project, place)
    return "" if folder == "." else folder


def _known(ws: Workspace, command: str, folder: str) -> Record | None:
    content: Json = {"type": COMMAND.name, "command": command, "folder": folder}
    content["scopes"] = [PROJECT_SCOPE]
    ids = (state.owner(ws.store, "memory", v, identity(content, v)) for v in ("team", "private"))
    found = filter(None, (memories.get(ws.store, id) for id in ids if id))
    # One that was shared or made private has left a retired copy.
    return min(found, key=lambda record: record.status != "current", default=None)


def _passed(ws: Workspace, step: Step, folder: str, known: Record | None) -> Record | None:
    """The command's memory, saved now unless it was already seen to pass."""
    if known and _was_seen_to_pass(ws, known):
        return known
    fields: Json = {"command": step.command, "folder": folder}
    source: Json = {"why": "seen to pass"}
    visibility = known.visibility if known else "private"
    if not known:
        most = 1 if step.narrow else _VARIATIONS  # a run of one test is kept only as an example
        is_variation = step.command != step.family
        if is_variation and memories.commands_starting_with(ws.store, step.family, folder) >= most:
            return None
        fields["summary"] = step.purpose
        if repository_shows(ws, step.command, folder):
            visibility, source[SHOWN] = "team", True
    return save_from_hook(
        ws, COMMAND.name, fields, visibility, source, revises=known, unless_secret=True
    )


def _note_pass(ws: Workspace, session: str, record: Record) -> None:
    listings.note_pass(ws, record)
    work_log.note(ws, session, "ran", record.id)
    with suppress(sqlite3.Error, OSError):
        local(ws).execute(
            "INSERT INTO runs VALUES (?, 1, ?, ?) ON CONFLICT DO UPDATE "
            'SET count = count + 1, at = excluded.at, "commit" = excluded."commit"',
            (record.id, timestamp(), git.head(ws.project).commit),
        )


def _was_seen_to_pass(ws: Workspace, known: Record) -> bool:
    """With the recipe that it has now."""
    if known.content.get("exitCode") or known.content.get("evidence") != "observed":
        return False
    if not known.anchors.get("scripts"):
        return True
    from pm_memory.freshness.code import has_new_recipe

    return not has_new_recipe(ws, known)


def tested_nothing(output: str) -> bool:
    text = _readable(output)
    if not text or re.search(_SOMETHING_PASSED, text, re.M):
        return False
    total = _sum(_TOTAL, text)
    if total:
        return _sum(_LEFT_OUT, text) >= total
    return re.search(_NOTHING_RAN, text, re.M) is not None


def _readable(output: str) -> str:
    if len(output) > 2 * _READ:
        output = f"{output[:_READ]}\n{output[-_READ:]}"
    # Node starts its totals with a sign that counts as a letter.
    return without_colour(output).lower().replace("ℹ", "#")


def _sum(pattern: str, text: str) -> int:
    return sum(int(found[1] or found[2]) for found in re.finditer(pattern, text, re.M))


def repository_shows(ws: Workspace, command: str, folder: str, *, must_know: bool = False) -> bool:
    """Whether the last commit has the folder, and each path, name and value of the command."""
    if re.search(_OUTSIDE, command):
        return False
    repo = git.Repo(ws.project)
    words = []
    for each in shell.commands(command):
        words += [*each.words, *(name for _, name in each.redirections)]
    try:
        if folder and not repo.is_committed(folder):
            return False
        parts = (part for word in words for part in re.split("[=:]", word))
        return all(_shows(repo, part, folder) for part in parts)
    except git.GitError:
        if must_know:
            raise
        return False


def _shows(repo: git.Repo, part: str, folder: str) -> bool:
    if re.fullmatch(_TELLS_NOTHING, part) or recognise.is_own_word(part):
        return True
    path = posixpath.normpath(posixpath.join(folder, part.removesuffix("/...").lstrip("/")))
    if os.path.exists(repo.root / path):  # a line of `.gitignore` does not make it the team's
        return repo.is_committed(path)
    if "*" in part and any(paths.covers(path, file) for file in repo.tree("HEAD")):
        return True
    return bool(repo.committed_with_word(part, ["."], any_case=False))


def unchecked_and_unsent(ws: Workspace) -> list[Record]:
    """The captures that were saved for the team unchecked, should be private, and still can be."""
    return _unchecked(ws, were_sent=False)


def make_unchecked_private(ws: Workspace) -> None:
    from pm_memory.memories import update  # a hook that only observes a command needs none of it

    for record in unchecked_and_unsent(ws):
        update.share(ws.lent_to(ws.caller._replace(kind="hook")), record.id, "private")


def warn_once_of_sent(ws: Workspace) -> str | None:
    """Of those for which it is too late."""
    if ws.store.meta(team.WARNED_OF_CAPTURES):
        return None
    try:
        ids = " ".join(record.id for record in _unchecked(ws, were_sent=True))
    except git.GitError:  # it is tried again next time
        return None
    ws.store.set_meta(team.WARNED_OF_CAPTURES, 1)
    if not ids:
        return None
    return (
        "An earlier pm had sent the team commands that hold something the repository does not "
        f"show. Read them with `pm show {ids}`, erase them with `pm forget ID --purge`, and "
        "change any secret in them."
    )


def _unchecked(ws: Workspace, *, were_sent: bool) -> list[Record]:
    found = []
    author = git.author(ws.project.root)
    clause = f"WHERE m.type = '{COMMAND.name}' AND {memories.AUTHOR} = ?"
    for record in memories.select(ws.store, clause, author):
        if record.visibility != "team" or record.origin.get("kind") != "hook":
            continue
        history = oplog.about(ws.store, state.known_as(ws.store, [record.id]))
        sources = [payload(op).get("source", {}) for op in history if "content" in payload(op)]
        was_chosen = any(source.get("kind") != "hook" or SHOWN in source for source in sources)
        if was_chosen or oplog.any_was_sent(ws.store, history) != were_sent:
            continue
        content = record.content
        if (were_sent or record.status != "retired") and not repository_shows(
            ws, content["command"], content.get("folder", ""), must_know=were_sent
        ):
            found.append(record)
    return found
