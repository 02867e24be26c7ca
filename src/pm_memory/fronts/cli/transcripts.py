"""Commands for past conversations."""

from typing import Annotated, Any

import typer

from pm_memory.fronts.cli.common import (
    DryRunOption,
    JsonOption,
    example,
    print_json,
    progress,
    say,
    warn,
    workspace,
)

commands = typer.Typer()
transcripts = typer.Typer(
    help="Make past Claude Code conversations searchable.",
    epilog=example("pm transcripts import", 'pm search "flaky upload" --type transcript'),
    no_args_is_help=True,
)
commands.add_typer(transcripts, name="transcripts")


@transcripts.command("import", epilog=example("pm transcripts import --dry-run"))
def import_transcripts(dry_run: DryRunOption = False, as_json: JsonOption = False) -> None:
    """Take in what was said in this repository since the last import. It stays private."""
    from pm_memory.core.transcripts import ingest

    with workspace() as ws, progress() as show:
        data = ingest.import_transcripts(ws, dry_run=dry_run, progress=show).as_json()
    if as_json:
        print_json(data)
        return
    for problem in data["problems"]:
        warn(problem)
    verb = "Would import" if dry_run else "Imported"
    say(f"{verb} {_amount(data, 'message')}." if data["messages"] else "No new messages.")
    if data["redactions"]:
        say(f"Redacted: {', '.join(data['redactions'])}.")
    if data["messages"] and not dry_run:
        say("Search them with `pm search QUERY --type transcript`.")


@transcripts.command("status", epilog=example("pm transcripts status --json"))
def transcripts_status(as_json: JsonOption = False) -> None:
    """Show what has been imported, and what is waiting."""
    from pm_memory.core.transcripts import ingest, store

    with workspace() as ws:
        held, waiting = store.counts(ws), ingest.import_transcripts(ws, dry_run=True).as_json()
    if as_json:
        print_json({**held, "waiting": {n: waiting[n] for n in ("conversations", "messages")}})
        return
    if held["passages"]:
        say(
            f"Imported: {_amount(held, 'passage')}, {held['oldest'][:10]} to {held['newest'][:10]}."
        )
    else:
        say("Imported: nothing.")
    advice = f"{_amount(waiting, 'message')}. Run `pm transcripts import`"
    say(f"Waiting: {advice if waiting['messages'] else 'nothing'}.")


@transcripts.command("delete", epilog=example("pm transcripts delete"))
def delete_transcripts(
    session: Annotated[
        str | None, typer.Option(help="Only this conversation. Later imports leave it out.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Erase pm's copy of the conversations. Claude Code's own files are not touched."""
    from pm_memory.base.memory import counted
    from pm_memory.core.transcripts import store
    from pm_memory.errors import PmError

    with workspace() as ws:
        deleted = store.delete(ws, session)
    if session is not None and not deleted:
        raise PmError("NOT_FOUND", "no imported conversation has that id. See `source.session`.")
    if as_json:
        print_json({"deleted": deleted})
    else:
        say(f"Deleted {counted(deleted, 'passage')}.")


def _amount(data: dict[str, Any], noun: str) -> str:
    from pm_memory.base.memory import counted

    return " of ".join(counted(data[f"{name}s"], name) for name in (noun, "conversation"))
