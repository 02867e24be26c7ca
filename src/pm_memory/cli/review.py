"""Commands for what waits for a person: check, review and the inbox. Also why."""

import os
from typing import Annotated

import typer

from pm_memory.base import paths
from pm_memory.capture import inbox
from pm_memory.cli.common import (
    FilesOption,
    JsonOption,
    example,
    interactive,
    print_json,
    print_record,
    print_result,
    say,
    warn,
    warn_if_unfetched,
    workspace,
)
from pm_memory.cli.memories import Reasoning, Summary, Title, Visibility, When, edit_text
from pm_memory.delivery import commit_reasons
from pm_memory.errors import PmError, invalid
from pm_memory.freshness.check import annotate
from pm_memory.freshness.findings import CANNOT_BE_CHECKED
from pm_memory.freshness.review import changed_definitions, queue
from pm_memory.freshness.tied import notice_moves, tied_to
from pm_memory.memories import listings, team, update
from pm_memory.memories.save import Saved
from pm_memory.memories.tools import reply
from pm_memory.model import Json, Record
from pm_memory.store.inbox import Candidate
from pm_memory.store.workspace import Workspace
from pm_memory.text.visible import printable

commands = typer.Typer()

_DIFF_LINES = 20
_DIFF_COLOURS = {"+": "green", "-": "red"}


def _assessed(ws: Workspace) -> list[Record]:
    return sorted(annotate(ws, listings.everything(ws)), key=lambda record: not record.is_stale)


@commands.command(epilog=example("pm check --strict"))
def check(
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit 1 if any is stale, or not fetched.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """List the memories that the code has moved away from."""
    with workspace() as ws:
        records, is_unfetched = _assessed(ws), team.is_unfetched(ws)
    stale = [record for record in records if record.needs_review]
    if as_json:
        print_json({"results": [record.as_json() for record in records]})
    else:
        for record in stale:
            print_record(record, body=False)
        say(_totals(records, stale))
    if is_unfetched:
        (warn if as_json else say)(team.UNFETCHED)
    if strict and (stale or is_unfetched):
        raise typer.Exit(1)


def _totals(records: list[Record], stale: list[Record]) -> str:
    waiting = len(queue(records))
    text = f"{len(stale)} of {len(records)} memories are stale."
    if waiting > len(stale):
        text += f" The code or branch of {waiting - len(stale)} more has changed."
    if waiting:
        text += " Run `pm review`."
    details = (record.freshness.detail for record in records if record.freshness)
    unchecked = sum(CANNOT_BE_CHECKED in detail for detail in details)
    if unchecked:
        text += f" {unchecked} {CANNOT_BE_CHECKED}: `pm show ID` says why."
    return text


@commands.command(epilog=example("pm review"))
def review(as_json: JsonOption = False) -> None:
    """Go through stale memories, then changed ones: confirm, edit or retire each."""
    with workspace() as ws:
        waiting = queue(_assessed(ws))
        if as_json:
            return print_json({"results": [record.as_json() for record in waiting]})
        for number, record in enumerate(waiting, 1):
            print_record(record, f"{number} of {len(waiting)}")
            if record.freshness and not record.is_stale and not record.freshness.note:
                say(f"    {printable(record.freshness.detail)}")  # too slight for a warning
            if interactive() and not _ask_about(ws, record):
                return None
    if not waiting:
        return say("Nothing is stale.")
    if interactive():
        return say("Done.")
    say("Answer each with `pm edit ID --confirm`, `pm edit ID --summary …` or `pm forget ID`.")
    if any(map(_is_branch_question, waiting)):
        say("For a branch's change: `pm edit ID --everywhere` applies it, `--restore` cancels it.")
    return None


def _is_branch_question(record: Record) -> bool:
    return record.freshness is not None and record.freshness.needs_decision


def _ask_about(ws: Workspace, record: Record) -> bool:
    """Ask about one memory and act on the answer. False means quit."""
    choices = "[c]onfirm, [e]dit, [r]etire, [s]kip, [q]uit"
    if _is_branch_question(record):
        choices = f"[a]pply the branch's change everywhere, [k]eep this in force, {choices}"
    for definition in changed_definitions(ws, record)[:3]:
        for line in definition.diff[:_DIFF_LINES]:
            say(typer.style(f"    {printable(line)}", fg=_DIFF_COLOURS.get(line[:1])))
    while True:
        answer = typer.prompt(choices, "s").lower()[:1]
        if answer in ("s", "q"):
            return bool(answer == "s")
        try:
            saved = _act(ws, record, answer)
        except PmError as error:
            say(str(error))
            continue
        if saved:
            say(f"{reply(saved).text}\n")
            return True


def _act(ws: Workspace, record: Record, answer: str) -> Saved | None:
    """None if the answer is not one of those that were offered."""
    if answer == "e":
        changes: Json = {"summary": edit_text(record.summary)}
        typed = typer.prompt("Files, by commas (- for none)", ", ".join(record.files) or "-")
        files = [file.strip() for file in typed.split(",") if file.strip() not in ("", "-")]
        if files != record.files:
            changes["files"] = files
        return update.update(ws, record.id, "edit", changes, seen=record.revision)
    if answer in ("a", "k") and not _is_branch_question(record):
        return None
    if answer == "a":
        return update.end_everywhere(ws, record.id)
    action = {"c": "confirm", "r": "retire", "k": "restore"}.get(answer)
    return update.update(ws, record.id, action) if action else None


@commands.command(epilog=example("pm why src/payments/refunds.py"))
def why(
    path: Annotated[str, typer.Argument(help="A file or folder.")], as_json: JsonOption = False
) -> None:
    """Show what memory says about a file, and the commits that explain it."""
    with workspace() as ws:
        notice_moves(ws)
        if os.path.exists(ws.cwd / path):
            path = str(ws.cwd / path)
        file = paths.relative(ws.project, ws.cwd, path)
        records = annotate(ws, tied_to(ws, [file]))
        reasons = commit_reasons.find(ws, [file])
        warn_if_unfetched(ws)
    if as_json:
        commits = [reason.as_json() for reason in reasons]
        return print_json({"results": [record.as_json() for record in records], "commits": commits})
    for record in records:
        print_record(record)
    if not records:
        say(f"No memory names {file}.")
    for reason in reasons:
        head = f"commit {reason.commit[:8]} {reason.date} {reason.subject}"
        say(f"{head}\n    {reason.text}".rstrip())
    return None


group = typer.Typer(
    help="Go through what may be worth remembering.",
    epilog=example("pm inbox", "pm inbox accept c41f", "pm inbox dismiss c41f c9a2"),
)
commands.add_typer(group, name="inbox")

Ids = Annotated[
    list[str], typer.Argument(metavar="ID...", help="Candidates' ids, or their starts.")
]
_SOURCES = {"prompt": "you said", "transcript": "you said in an earlier conversation"}


@group.callback(invoke_without_command=True)
def list_candidates(context: typer.Context, as_json: JsonOption = False) -> None:
    if context.invoked_subcommand:
        return
    with workspace() as ws:
        candidates = inbox.waiting(ws)
        if as_json:
            print_json({"results": [candidate.as_json() for candidate in candidates]})
        elif not inbox.is_enabled(ws):
            say("The inbox is turned off by the setting `inbox.enabled`.")
        elif not candidates:
            say("The inbox is empty.")
        elif interactive():
            _walk_through(ws, candidates)
        else:
            for candidate in candidates:
                print_candidate(candidate)
            say("Next: `pm inbox accept ID…` or `pm inbox dismiss ID…`.")


def print_candidate(candidate: Candidate) -> None:
    source = _SOURCES.get(candidate.origin, f"commit {candidate.commit[:9]}")
    about = typer.style(f"({source})", dim=True)
    say(f"{typer.style(candidate.id, fg='yellow')} {candidate.type} {about}")
    if candidate.title:
        say("    " + typer.style(candidate.title, bold=True))
    for line in candidate.body.splitlines():
        say(f"    {line}".rstrip())
    if candidate.files:
        say("    " + typer.style(", ".join(candidate.files), dim=True))


def _walk_through(ws: Workspace, candidates: list[Candidate]) -> None:
    question = "[a]ccept for the team, keep [p]rivate, [e]dit, [d]ismiss, [s]kip, [q]uit"
    for number, candidate in enumerate(candidates, 1):
        say(f"\n{number} of {len(candidates)}")
        print_candidate(candidate)
        choice = ""
        while choice not in ("a", "p", "e", "d", "s", "q"):
            choice = typer.prompt(question, default="s").strip().lower()[:1]
        if choice == "q":
            return
        try:
            _carry_out(ws, candidate, choice)
        except PmError as error:  # it stays in the inbox, and the others still get their turn
            warn(str(error))


def _carry_out(ws: Workspace, candidate: Candidate, choice: str) -> None:
    if choice == "a":
        _print_saved(inbox.accept(ws, candidate.id))
    elif choice == "p":
        _print_saved(inbox.accept(ws, candidate.id, visibility="private"))
    elif choice == "e":
        edits = {"summary": edit_text(candidate.body)}
        edits["title"] = typer.prompt("Title", default=candidate.title)
        _print_saved(inbox.accept(ws, candidate.id, edits))
    elif choice == "d":
        inbox.dismiss(ws, [candidate.id])


def _print_saved(saved: Saved) -> None:
    record = saved.record
    outcome = f"{saved.outcome} {record.visibility} {record.type} {record.id}"
    say("; ".join([outcome, *saved.remarks()]) + ".")


@group.command(
    epilog=example(
        "pm inbox accept c41f c9a2",
        'pm inbox accept c41f --type constraint --title "Use pnpm" -f package.json',
    )
)
def accept(
    ids: Ids,
    type: Annotated[str | None, typer.Option("--type", "-t", help="The memory's type.")] = None,
    title: Title = None,
    summary: Summary = None,
    reasoning: Reasoning = None,
    when: When = None,
    files: FilesOption = None,
    visibility: Visibility = None,
    as_json: JsonOption = False,
) -> None:
    """Save candidates as memories, for the team unless you say otherwise."""
    if len(ids) > 1 and (title or summary):
        raise invalid("`--title` and `--summary` go with one id. Accept these one at a time.")
    edits = {"title": title, "summary": summary, "reasoning": reasoning, "when": when}
    results = []
    with workspace() as ws:
        for id in dict.fromkeys([inbox.require(ws, id).id for id in ids]):
            fields = {**edits, "files": files or None}
            saved = inbox.accept(ws, id, fields, type=type, visibility=visibility)
            results.append(saved.as_json())
            if not as_json:
                _print_saved(saved)
    if as_json:
        print_json({"results": results})


@group.command(epilog=example("pm inbox dismiss c41f c9a2"))
def dismiss(ids: Ids, as_json: JsonOption = False) -> None:
    """Remove candidates. An import does not offer them again."""
    with workspace() as ws:
        dismissed = inbox.dismiss(ws, ids)
    print_result(as_json, {"dismissed": dismissed}, f"dismissed {', '.join(dismissed)}.")
