"""Commands for the inbox: list, accept and dismiss."""

from typing import Annotated

import typer

from pm_memory.capture import inbox
from pm_memory.cli.common import (
    FilesOption,
    JsonOption,
    example,
    interactive,
    print_json,
    print_result,
    say,
    warn,
    workspace,
)
from pm_memory.cli.memories import Reasoning, Summary, Title, Visibility, When, edit_text
from pm_memory.errors import PmError, invalid
from pm_memory.memories.save import Saved
from pm_memory.store.inbox import Candidate
from pm_memory.store.workspace import Workspace

commands = typer.Typer()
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
