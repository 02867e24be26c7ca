"""Commands about memory and the code: check, review, why, and the hooks' entry."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from pm_memory.fronts.cli.common import (
    JsonOption,
    example,
    interactive,
    print_json,
    print_record,
    say,
    workspace,
)

if TYPE_CHECKING:
    from pm_memory.base.memory import Record
    from pm_memory.store.workspace import Workspace

commands = typer.Typer()


def _assessed(ws: "Workspace") -> list["Record"]:
    from pm_memory.core.freshness.check import annotate
    from pm_memory.core.memories import listings

    return sorted(annotate(ws, listings.everything(ws)), key=lambda record: not record.is_stale)


@commands.command(epilog=example("pm check --strict"))
def check(
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 if any is stale.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List the memories that the code has moved away from."""
    with workspace() as ws:
        records = _assessed(ws)
    stale = [record for record in records if record.needs_review]
    if as_json:
        print_json({"results": [record.as_json() for record in records]})
    else:
        for record in stale:
            print_record(record, body=False)
        say(
            f"{len(stale)} of {len(records)} memories are stale."
            + " Run `pm review`." * bool(stale)
        )
    raise typer.Exit(1 if strict and stale else 0)


@commands.command(epilog=example("pm review"))
def review(as_json: JsonOption = False) -> None:
    """Go through stale memories: confirm, edit or retire each."""
    with workspace() as ws:
        stale = [record for record in _assessed(ws) if record.needs_review]
        if as_json:
            return print_json({"results": [record.as_json() for record in stale]})
        for number, record in enumerate(stale, 1):
            print_record(record, f"{number} of {len(stale)}")
            if interactive() and not _settle(ws, record):
                return None
    if stale and not interactive():
        return say(
            "Settle each with `pm edit ID --confirm`, `pm edit ID --summary …` or `pm forget ID`."
        )
    return say("Done." if stale else "Nothing is stale.")


def _settle(ws: "Workspace", record: "Record") -> bool:
    """Ask about one memory and act on the answer. False means quit."""
    from pm_memory.core.memories.update import update
    from pm_memory.errors import PmError
    from pm_memory.fronts.cli.editor import edit_text
    from pm_memory.tools.save import reply

    while True:
        answer = typer.prompt("[c]onfirm, [e]dit, [r]etire, [s]kip, [q]uit", "s").lower()[:1]
        if answer in ("s", "q"):
            return bool(answer == "s")
        try:
            if answer == "e":
                summary = edit_text(record.summary)
                files = typer.prompt(
                    "Files, by commas (- for none)", ", ".join(record.files) or "-"
                )
                named = [file for file in files.split(",") if file.strip() not in ("", "-")]
                changes = {"files": named} if [f.strip() for f in named] != record.files else {}
                saved = update(
                    ws, record.id, "edit", {"summary": summary, **changes}, seen=record.revision
                )
            elif answer in ("c", "r"):
                saved = update(ws, record.id, "confirm" if answer == "c" else "retire")
            else:
                continue
        except PmError as error:
            say(str(error))
            continue
        say(f"{reply(saved).text}\n")
        return True


@commands.command(epilog=example("pm why src/payments/refunds.py"))
def why(
    path: Annotated[str, typer.Argument(help="A file or folder.")], as_json: JsonOption = False
) -> None:
    """Show what memory says about a file."""
    from pm_memory.base import paths
    from pm_memory.core.freshness.check import annotate
    from pm_memory.core.freshness.tied import notice_moves, tied_to

    with workspace() as ws:
        notice_moves(ws)
        here = ws.cwd / path
        file = paths.relative(ws.project, ws.cwd, str(here) if os.path.exists(here) else path)
        records = annotate(ws, tied_to(ws, [file]))
    if as_json:
        return print_json({"results": [record.as_json() for record in records]})
    for record in records:
        print_record(record)
    return None if records else say(f"No memory names {file}.")
