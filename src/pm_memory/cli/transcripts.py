"""Commands for past conversations."""

from pathlib import Path
from typing import Annotated

import typer

from pm_memory.base import config
from pm_memory.cli.common import (
    DryRunOption,
    JsonOption,
    example,
    print_result,
    progress,
    warn,
    workspace,
)
from pm_memory.errors import PmError, invalid
from pm_memory.model import counted
from pm_memory.search import indexing
from pm_memory.transcripts import ingest, passages

commands = typer.Typer()
transcripts = typer.Typer(
    help="Make past conversations with agents searchable.",
    epilog=example("pm transcripts import", 'pm search "flaky upload" --type transcript'),
    no_args_is_help=True,
)
commands.add_typer(transcripts, name="transcripts")


@transcripts.command(
    "import", epilog=example("pm transcripts import --dry-run", "pm transcripts import codex")
)
def import_transcripts(
    source: Annotated[
        str | None, typer.Argument(help="A client, or a registered source's id. Default: all.")
    ] = None,
    auto: Annotated[
        bool | None,
        typer.Option("--auto/--no-auto", help="Only set whether each new one is imported."),
    ] = None,
    dry_run: DryRunOption = False,
    background: Annotated[bool, typer.Option("--background", hidden=True)] = False,
    as_json: JsonOption = False,
) -> None:
    """Take in what was said in this repository since the last import. It stays private."""
    if auto is not None:
        if source or dry_run:
            raise invalid("`--auto` and `--no-auto` change a setting, and take no other option.")
        with workspace() as ws:
            config.set_personal(ws.project, "transcripts.auto", auto)
        when = "as each ends, in this clone" if auto else "only when you ask"
        print_result(as_json, {"auto": auto}, f"From now on conversations are imported {when}.")
        return
    with workspace() as ws, progress() as show:
        chosen = ingest.everything(ws)
        if source:
            chosen = [ingest.require(source, chosen)]
        outcome = ingest.import_transcripts(
            ws, chosen, dry_run=dry_run, only_begun=background, progress=show
        )
        if not dry_run:
            indexing.embed_transcripts(ws, show)
    if outcome.problems and not as_json:
        warn("\n".join(outcome.problems))
    lines = outcome.describe()
    if outcome.messages and not dry_run:
        lines.append("Search them with `pm search QUERY --type transcript`.")
    print_result(as_json, outcome.as_json(), *lines)


@transcripts.command("status", epilog=example("pm transcripts status --json"))
def transcripts_status(as_json: JsonOption = False) -> None:
    """Show what has been imported, and what is waiting."""
    with workspace() as ws:
        data = ingest.status(ws, ingest.everything(ws))
    lines = ingest.describe_status(data)
    if data["waiting"]["messages"]:
        lines.append("Run `pm transcripts import`.")
    print_result(as_json, data, *lines)


@transcripts.command(
    "add", epilog=example("pm transcripts add codex", "pm transcripts add claude-code ~/old-logs")
)
def add_source(
    client: Annotated[str, typer.Argument(help="claude-code, codex, copilot or gemini.")],
    folder: Annotated[
        Path | None, typer.Argument(help="Default: where that client keeps its conversations.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Register a source, so that an agent's tools may import from it."""
    with workspace() as ws:
        source = ingest.register(ws, client, folder)
    said = f"Registered {source.id}. Import it with `pm transcripts import {source.id}`."
    print_result(as_json, {"id": source.id, "client": source.client}, said)


@transcripts.command("remove", epilog=example("pm transcripts remove codex"))
def remove_source(
    id: Annotated[str, typer.Argument(metavar="ID", help="From `pm transcripts status`.")],
    as_json: JsonOption = False,
) -> None:
    """Take a source's registration back. What was imported from it stays."""
    with workspace() as ws:
        source = ingest.unregister(ws, id)
    said = f"Removed {source.id}. `pm transcripts delete` erases what was imported."
    print_result(as_json, {"removed": source.id}, said)


@transcripts.command("delete", epilog=example("pm transcripts delete"))
def delete_transcripts(
    session: Annotated[
        str | None, typer.Option(help="Only this conversation. Later imports leave it out.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Erase pm's copy of the conversations. The clients' own files are not touched."""
    with workspace() as ws:
        deleted = passages.delete(ws, session)
    if session is not None and not deleted:
        raise PmError("NOT_FOUND", "no imported conversation has that id. See `source.session`.")
    print_result(as_json, {"deleted": deleted}, f"Deleted {counted(deleted, 'passage')}.")
