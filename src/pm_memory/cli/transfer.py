"""Commands that move memories in and out: import, export and transcripts."""

import sys
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

import typer

from pm_memory.base import config
from pm_memory.cli.common import (
    DryRunOption,
    JsonOption,
    example,
    interactive,
    print_json,
    print_result,
    progress,
    say,
    warn,
    workspace,
)
from pm_memory.clients.transcripts import Repository
from pm_memory.errors import PmError, invalid
from pm_memory.export import json_lines, keep_out_of_git, markdown, save
from pm_memory.importers.discover import KINDS, kind_of
from pm_memory.importers.entries import MAX_BYTES, Report
from pm_memory.importers.ledger import undo_last_import
from pm_memory.importers.run import import_discovered, import_path
from pm_memory.model import clip, counted, parse_choice
from pm_memory.search import indexing
from pm_memory.text.visible import printable
from pm_memory.transcripts import ingest, passages

commands = typer.Typer()

_SHOWN_PER_FILE, _SHOWN_FAULTS = 8, 50
_SIGNS = {"created": "+", "updated": "~", "retired": "-"}


@commands.command(
    "import",
    epilog=example(
        "pm import --discover",
        "pm import docs/adr",
        "pm import backup.jsonl --dry-run",
        "pm import --undo",
    ),
)
def import_file(
    file: Annotated[
        Path | None,
        typer.Argument(
            help="An export, plain records, an ADR, a rules or build file, or a folder."
        ),
    ] = None,
    discover: Annotated[
        bool, typer.Option("--discover", help="Find ADRs, rules, scripts and lessons in history.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Import what is found, unasked.")
    ] = False,
    transcripts: Annotated[
        bool,
        typer.Option("--transcripts", help="With --discover: read your past conversations too."),
    ] = False,
    only: Annotated[
        list[str] | None,
        typer.Option(help="With --discover: adrs, rules, notes, commands or history. Repeatable."),
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take the last import back.")] = False,
    format: Annotated[
        str | None,
        typer.Option(
            "--as",
            help="Its format: records, adr, rules, notes, auto-memory, package, make, just, tox.",
        ),
    ] = None,
    dry_run: DryRunOption = False,
    as_json: JsonOption = False,
) -> None:
    """Import memories from a file, or from what the repository already knows."""
    if discover and (file or format):
        raise invalid("`--discover` looks at the whole repository, and takes no file or `--as`.")
    if (transcripts or only) and not discover:
        raise invalid("`--transcripts` and `--only` go with `--discover`.")
    if undo:
        if file or discover or format or dry_run:
            raise invalid("`--undo` takes the last import back, and takes no other option.")
        _undo(as_json)
        return
    if discover:
        report = _discover(only or [], yes, transcripts, dry_run, as_json)
    elif file is None:
        raise PmError("FIELD_REQUIRED", "name a file to import, or use `--discover`.")
    else:
        with workspace() as ws, progress() as show:
            report = import_path(ws, file, format=format, dry_run=dry_run, progress=show)
        _print_report(report, as_json)
    raise typer.Exit(bool(report.problems))


def _discover(
    only: list[str], yes: bool, transcripts: bool, dry_run: bool, as_json: bool
) -> Report:
    may_ask = interactive() and not (yes or dry_run or as_json)
    with workspace() as ws:
        if may_ask and not transcripts and Repository(ws.project).transcripts():
            question = "Also look for rules that you stated in past conversations with agents?"
            transcripts = typer.confirm(question, default=False)
        report = import_discovered(
            ws, kinds=only or KINDS, dry_run=dry_run or not yes, with_transcripts=transcripts
        )
        _print_report(report, as_json)
        has_news = report.counts.total() > report.counts["unchanged"] or report.candidates
        if yes or dry_run or as_json or not has_news:
            return report
        if not may_ask:
            more = "".join(f" --only {kind}" for kind in only)
            if transcripts:
                more += " --transcripts"
            say(f"To import these, run `pm import --discover{more} --yes`.")
            return report
        changes = [item for item in report.items if item["outcome"] != "unchanged"]
        counts = Counter(kind_of(item["format"]) for item in changes)
        counts.update("history" for each in report.candidates if each.commit)
        kinds = [
            kind
            for kind, count in counts.items()
            if typer.confirm(f"Import the {kind} ({count})?", default=True)
        ]
        if kinds or transcripts:
            report = import_discovered(ws, kinds=kinds, with_transcripts=transcripts)
            say(_totals(report))
    return report


def _undo(as_json: bool) -> None:
    with workspace() as ws:
        undone = undo_last_import(ws)
    counts = {
        "retired": undone.retired,
        "put back as they were": undone.reverted,
        "taken out of the inbox": undone.candidates,
        "kept, since they have been changed after the import": undone.kept,
    }
    parts = [f"{count} {what}" for what, count in counts.items() if count]
    said = f"Undid the last import: {', '.join(parts) or 'nothing was left of it'}."
    print_result(as_json, undone._asdict(), said)


def _print_report(report: Report, as_json: bool) -> None:
    data = report.as_json()
    _print_faults(data["problems"], "error")
    if as_json:
        print_json(data)
        return
    _print_faults(data["warnings"], "message")
    changes = (item for item in report.items if item["outcome"] != "unchanged")
    for path, group in groupby(changes, lambda item: item["path"]):
        _print_some(printable(path), list(map(_item, group)), " (--json lists them all)")
    offered = [f"  ? {c.type:<16} {clip(c.title or c.text, 80)}" for c in report.candidates]
    if offered:
        _print_some("For the inbox", offered)
    say(_totals(report))


def _print_some(heading: str, lines: list[str], advice: str = "") -> None:
    say("\n".join([typer.style(heading, bold=True), *lines[:_SHOWN_PER_FILE]]))
    if len(lines) > _SHOWN_PER_FILE:
        say(f"  … and {len(lines) - _SHOWN_PER_FILE} more{advice}")


def _item(item: dict[str, Any]) -> str:
    marks = [m for m in (item["status"], item["visibility"]) if m not in ("current", "team")]
    type = item["type"].removeprefix("verified_")
    note = typer.style(f" ({', '.join(marks)})", dim=True) if marks else ""
    return f"  {_SIGNS[item['outcome']]} {item['line']:>4}  {type:<11}{item['title']}{note}"


def _print_faults(faults: list[dict[str, Any]], field: str) -> None:
    for fault in faults[:_SHOWN_FAULTS]:
        line = f", line {fault['line']}" if fault["line"] else ""
        warn(f"{printable(fault['path'])}{line}: {fault[field]}")
    if len(faults) > _SHOWN_FAULTS:
        warn(f"… and {len(faults) - _SHOWN_FAULTS} more (--json lists them all)")


def _totals(report: Report) -> str:
    counts = {**report.counts, "refused": len(report.problems)}
    names = {"operations": "operations restored"}
    parts = [f"{count} {names.get(name, name)}" for name, count in counts.items() if count]
    if report.candidates:
        parts.append(f"{len(report.candidates)} for the inbox")
    if not parts:
        return "Nothing to import."
    if report.dry_run:
        return f"{', '.join(parts)} (a preview: nothing was saved)."
    if report.candidates:
        return f"{', '.join(parts)}. Next: `pm inbox`."
    return f"{', '.join(parts)}."


@commands.command(epilog=example("pm export --output backup.jsonl", "pm export --format markdown"))
def export(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write to this file.")
    ] = None,
    format: Annotated[str, typer.Option(help="jsonl, or markdown for reading.")] = "jsonl",
    with_global: Annotated[
        bool, typer.Option("--global", help="Add your global memories.")
    ] = False,
    share: Annotated[
        str, typer.Option(help="all, or team for Markdown with nothing private.")
    ] = "all",
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format jsonl.")] = False,
) -> None:
    """Write out the whole log, private memories and history included."""
    readable = parse_choice("format", format, ("jsonl", "markdown")) == "markdown" and not as_json
    team_only = parse_choice("--share", share, ("team", "all")) == "team"
    if team_only and (with_global or not readable):
        raise invalid("`--share team` goes with `--format markdown`, and without `--global`.")
    with workspace() as own, own.reopened(team_only=team_only) as ws:
        write_lines = markdown if readable else json_lines
        lines = write_lines(ws, with_global=with_global)
        if output and str(output) != "-":
            if keep_out_of_git(ws, output, with_global=with_global):
                warn("It has private memories, so .git/info/exclude now keeps it out of git.")
            if save(ws, lines, output) > MAX_BYTES and not readable:
                warn("This is over 200 MB. To import it, split it by lines, as `split -C` does.")
        else:
            sys.stdout.writelines(lines)


conversations = typer.Typer(
    help="Make past conversations with agents searchable.",
    epilog=example("pm transcripts import", 'pm search "flaky upload" --type transcript'),
    no_args_is_help=True,
)
commands.add_typer(conversations, name="transcripts")


@conversations.command(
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


@conversations.command("status", epilog=example("pm transcripts status --json"))
def transcripts_status(as_json: JsonOption = False) -> None:
    """Show what has been imported, and what is waiting."""
    with workspace() as ws:
        data = ingest.status(ws, ingest.everything(ws))
    lines = ingest.describe_status(data)
    if data["waiting"]["messages"]:
        lines.append("Run `pm transcripts import`.")
    print_result(as_json, data, *lines)


@conversations.command(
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


@conversations.command("remove", epilog=example("pm transcripts remove codex"))
def remove_source(
    id: Annotated[str, typer.Argument(metavar="ID", help="From `pm transcripts status`.")],
    as_json: JsonOption = False,
) -> None:
    """Take a source's registration back. What was imported from it stays."""
    with workspace() as ws:
        source = ingest.unregister(ws, id)
    said = f"Removed {source.id}. `pm transcripts delete` erases what was imported."
    print_result(as_json, {"removed": source.id}, said)


@conversations.command("delete", epilog=example("pm transcripts delete"))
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
