"""Commands for single memories: add, list, show, edit, forget and log."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer

from pm_memory.base.times import local_time
from pm_memory.cli.app import ENDINGS
from pm_memory.cli.common import (
    FilesOption,
    JsonOption,
    TypesOption,
    call_tool,
    example,
    interactive,
    print_json,
    print_record,
    print_reply,
    print_result,
    say,
    warn,
    warn_if_unfetched,
    workspace,
)
from pm_memory.errors import PmError, invalid
from pm_memory.freshness.check import annotate
from pm_memory.memories import adding, history, listings, update
from pm_memory.memories.draft import new_draft
from pm_memory.memories.save import Saved, fingerprint
from pm_memory.memories.tools import reply
from pm_memory.memory_types import COMMAND
from pm_memory.model import CHECK_FIELDS, VISIBILITIES, Record, parse_choice, parse_type
from pm_memory.store import memories
from pm_memory.store.memories import GUARD_MODES
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Reply

commands = typer.Typer()

Title = Annotated[str | None, typer.Option("--title", help="A short name.")]
Summary = Annotated[str | None, typer.Option("--summary", help="What to remember.")]
Reasoning = Annotated[str | None, typer.Option("--reasoning", help="Why.")]
When = Annotated[
    str | None, typer.Option("--when", help="The tasks, symptoms or changes in which it matters.")
]
Severity = Annotated[str | None, typer.Option(help="Of a constraint: low, medium or high.")]
ForbidText = Annotated[
    list[str] | None, typer.Option(help="Of a constraint: text that no edit may add, with *.")
]
ForbidCommand = Annotated[
    list[str] | None, typer.Option(help="Of a constraint: a command that may not run, with *.")
]
AlsoChange = Annotated[
    list[str] | None, typer.Option(help="Of a constraint: a glob that must change with its files.")
]
Visibility = Annotated[str | None, typer.Option(help="team, private or global.")]


@commands.command(
    epilog=example(
        'pm add decision "Use Dramatiq for jobs" "Celery lost tasks on restart." -f jobs.py',
        'pm add command "make test" "Runs the unit tests"',
    )
)
def add(
    type: Annotated[
        str, typer.Argument(metavar="TYPE", help="decision, constraint, fact, todo, …")
    ],
    text: Annotated[
        list[str] | None,
        typer.Argument(help="A summary; or a title and a summary; or a command and its purpose."),
    ] = None,
    title: Title = None,
    summary: Summary = None,
    reasoning: Reasoning = None,
    when: When = None,
    files: FilesOption = None,
    severity: Severity = None,
    forbid_text: ForbidText = None,
    forbid_command: ForbidCommand = None,
    also_change: AlsoChange = None,
    topic: Annotated[str | None, typer.Option(help="A subject, to help search.")] = None,
    command: Annotated[str | None, typer.Option(help="A command's line.")] = None,
    visibility: Visibility = None,
    supersedes: Annotated[list[str] | None, typer.Option(help="An id that this replaces.")] = None,
    everywhere: Annotated[
        bool, typer.Option("--everywhere", help="Supersede on all branches now, merged or not.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Save a memory. In Claude Code, /pm-remember has the agent do this."""
    named = {"title": title, "summary": summary, "command": command, "when": when}
    named |= _positional(text or [], named, is_command=parse_type(type) == COMMAND.name)
    details = {"reasoning": reasoning, "files": files or None, "severity": severity, "topic": topic}
    details |= _check(forbid_text, forbid_command, also_change)
    with workspace() as ws:
        draft = new_draft(ws, type, {**named, **details}, visibility=visibility)
        draft = draft._replace(supersedes=tuple(supersedes or ()), supersedes_everywhere=everywhere)
        print_reply(reply(adding.add(ws, draft), "--supersedes ID"), as_json)


def _check(*lists: list[str] | None) -> dict[str, Any]:
    """The `check` field, with the lists whose options were given."""
    check = {name: given for name, given in zip(CHECK_FIELDS, lists, strict=True) if given}
    return {"check": check} if check else {}


def _positional(text: list[str], named: dict[str, str | None], is_command: bool) -> dict[str, str]:
    """Which fields the plain arguments fill. A single one is the summary, or a command's line."""
    order = ("command", "summary") if is_command else ("title", "summary")
    free = [field for field in order if named[field] is None]
    if len(text) > len(free):
        raise invalid("too many arguments. Put quotes around the title and around the summary.")
    if not is_command:
        free = free[len(free) - len(text) :]
    return dict(zip(free, text, strict=False))


@commands.command("list", epilog=example("pm list --type decision"))
def list_memories(
    types: TypesOption = None,
    with_ended: Annotated[
        bool, typer.Option("--all", help="Include superseded, resolved and retired memories.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """List memories, newest first."""
    with workspace() as ws:
        records = annotate(ws, listings.everything(ws, types, history=with_ended))
        warn_if_unfetched(ws)
        guarded = memories.guard_modes(ws.store)
    if as_json:
        print_json({"results": [record.as_json() for record in records]})
        return
    for record in records:
        notes = [f"guard: {guarded[record.id]}"] if record.id in guarded else []
        print_record(record, *notes, body=False)
    if not records:
        say("No memories. Save one with `pm add`.")


@commands.command(epilog=example("pm show k3v9 --history"))
def show(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Ids, their starts, or URIs.")],
    revisions: Annotated[bool, typer.Option("--history", help="Include every revision.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show whole memories."""
    reply = call_tool("get_memory", ids=ids, history=revisions)
    if reply.data["results"] or as_json:
        print_reply(reply, as_json)
    missing = reply.data["missing"]
    if missing:
        raise PmError("NOT_FOUND", f"no memory has the id {', '.join(missing)}. Try `pm search`.")


@commands.command(
    epilog=f"\b\n{ENDINGS}\n\n"
    + example('pm edit k3v9 --summary "Jobs run on Dramatiq."', "pm edit k3v9 --revert")
)
def edit(
    id: Annotated[str, typer.Argument(metavar="ID", help="A memory's id, or its start.")] = "",
    revision: Annotated[
        str | None, typer.Argument(help="With --revert: the revision to go back to, or its number.")
    ] = None,
    title: Title = None,
    summary: Summary = None,
    reasoning: Reasoning = None,
    when: When = None,
    files: FilesOption = None,
    severity: Severity = None,
    forbid_text: ForbidText = None,
    forbid_command: ForbidCommand = None,
    also_change: AlsoChange = None,
    pin: Annotated[
        bool | None, typer.Option("--pin/--unpin", help="Give it to every conversation.")
    ] = None,
    confirm: Annotated[bool, typer.Option("--confirm", help="It holds for today's code.")] = False,
    resolve: Annotated[
        bool,
        typer.Option(
            "--resolve", help="Mark a todo, question or bug as done. Conflicts: `pm resolve`."
        ),
    ] = False,
    restore: Annotated[bool, typer.Option("--restore", help="Make it current again.")] = False,
    revert: Annotated[
        bool, typer.Option("--revert", help="Undo its last change, or go back to REVISION.")
    ] = False,
    revert_conversation: Annotated[
        str | None, typer.Option(metavar="CONVERSATION", help="Undo all that one did. Give no ID.")
    ] = None,
    everywhere: Annotated[
        bool, typer.Option("--everywhere", help="End it on all branches, as one branch has.")
    ] = False,
    guard: Annotated[
        str | None, typer.Option(help="For your agent's edits of its files: ask, deny or off.")
    ] = None,
    visibility: Annotated[
        str | None, typer.Option(help="Save it anew as team, private or global; retire this one.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Change a memory. With no option, open its summary in your editor."""
    given = {"title": title, "summary": summary, "reasoning": reasoning, "severity": severity}
    fields = {**given, "files": files or None, "when": when}
    changes = {field: value for field, value in fields.items() if value is not None}
    changes |= _check(forbid_text, forbid_command, also_change)
    flags = {"restore": restore, "resolve": resolve, "confirm": confirm, "pin": pin}
    actions = [name for name, on in {**flags, "unpin": pin is False}.items() if on]
    guard = guard and parse_choice("guard", guard, GUARD_MODES)
    visibility = visibility and parse_choice("visibility", visibility, VISIBILITIES)
    is_asked_more = bool(changes or actions or everywhere or guard or visibility)
    if bool(id) == (revert_conversation is not None):
        raise invalid("give a memory's ID, or else `--revert-conversation`.")
    if revision and not revert:
        raise invalid("a second argument is a revision, and goes with `--revert`.")
    if revert or revert_conversation is not None:
        if is_asked_more:
            raise invalid("a revert goes with no other change. Make that afterwards.")
        _revert(id, revision, revert_conversation, as_json)
        return
    with workspace() as ws:
        saved = []
        if not is_asked_more:
            saved.append(edit_in_editor(ws, ws.require_memory(id)))
        if changes or visibility:  # together, so that new text goes to the new copy alone
            saved.append(update.edit(ws, id, update.Edit(changes, visibility)))
            id = saved[-1].record.id
        saved += [update.update(ws, id, action) for action in actions]
        if everywhere:
            saved.append(update.end_everywhere(ws, id))
        if guard:
            saved.append(update.edit(ws, id, update.Edit({}, guard=guard)))
    changed = [each for each in saved if each.outcome != "unchanged"] or saved
    notes = tuple(note for each in saved for note in each.notes)
    print_reply(reply(changed[-1]._replace(redactions=saved[0].redactions, notes=notes)), as_json)


def _revert(id: str, revision: str | None, conversation: str | None, as_json: bool) -> None:
    with workspace() as ws:
        if conversation is None:
            made = history.revert(ws, id, revision)
        else:
            made = history.revert_conversation(ws, conversation)
    lines = []
    for change in made:
        lines.append(f"reverted {change.headline()}, which is now {change.after.status}")
        lines += [f"    {line}" for line in change.texts()]
    data = {"results": [change.as_json() for change in made]}
    print_result(as_json, data, *lines or ["Nothing to revert: it is as it was."])


@commands.command(epilog=f"\b\n{ENDINGS}\n\n" + example("pm forget k3v9 m2x7"))
def forget(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Ids, or their starts.")],
    purge: Annotated[
        bool, typer.Option("--purge", help="Erase them and their history for good.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Retire memories, or erase them."""
    replies = []
    with workspace() as ws:
        require = ws.require if purge else ws.require_memory
        # All are looked up first, so that one wrong id changes nothing.
        for id in dict.fromkeys([require(id).id for id in ids]):
            if not purge:
                replies.append(reply(update.update(ws, id, "retire")))
                continue
            note = update.after_purge(ws, update.purge(ws, id))
            data = {"outcome": "purged", "id": id, "note": note}
            replies.append(Reply(data, f"purged {id}. {note}"))
    results = [each.data for each in replies]
    whole = {"results": results} if len(ids) > 1 else results[0]
    print_result(as_json, whole, *(str(each.text) for each in replies))


@commands.command(epilog=example("pm log --limit 50"))
def log(
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="How many entries.")] = 30,
    as_json: JsonOption = False,
) -> None:
    """Show what was saved and what hooks injected, and why."""
    with workspace() as ws:
        entries = history.recent(ws, limit)
    lines = []
    for entry in entries:
        when = typer.style(local_time(entry["at"]), dim=True)
        id, why = typer.style(entry["id"], fg="yellow"), typer.style(f"({entry['why']})", dim=True)
        lines.append(f"{when} {entry['action']:<9} {id} {entry['title']} {why}")
    print_result(as_json, {"results": entries}, *lines or ["Nothing yet."])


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
