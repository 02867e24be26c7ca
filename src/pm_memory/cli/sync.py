"""Commands for a team: sync, conflicts and resolve."""

from typing import Annotated

import typer

from pm_memory.base import config
from pm_memory.base.times import local_time
from pm_memory.cli.common import (
    IdArgument,
    JsonOption,
    example,
    print_json,
    print_result,
    progress,
    say,
    warn,
    workspace,
)
from pm_memory.errors import PmError, invalid
from pm_memory.memories import conflicts
from pm_memory.model import clip, counted
from pm_memory.store.changes import Change
from pm_memory.sync import exchange
from pm_memory.sync.auto import clear_fault
from pm_memory.sync.transfer import Report, in_all

commands = typer.Typer()
_MOST_NAMED = 10


@commands.command(
    epilog=example("pm sync --dry-run", "pm sync", "pm sync ./team-memory", "pm sync s3://team/api")
)
def sync(
    remote: Annotated[
        str | None,
        typer.Argument(
            metavar="REMOTE",
            help="A git remote's name or URL, a folder, or s3://bucket/prefix. "
            "By default the one last used, else origin.",
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would be sent and received.")
    ] = False,
    auto: Annotated[
        bool | None,
        typer.Option("--auto/--no-auto", help="Also sync in the background while an agent works."),
    ] = None,
    repair: Annotated[
        bool, typer.Option("--repair", help="Check the remote's files, and replace damaged ones.")
    ] = False,
    compact: Annotated[
        bool, typer.Option("--compact", help="Merge the remote's small files.")
    ] = False,
    branch: Annotated[
        str | None,
        typer.Option(
            help="From now on use this pm/… branch, where a host accepts only branches. "
            "'' goes back to refs/pm/memory."
        ),
    ] = None,
    background: Annotated[bool, typer.Option("--background", hidden=True)] = False,
    as_json: JsonOption = False,
) -> None:
    """Exchange team memories with a remote."""
    if background:
        exchange.in_background()
        return
    if dry_run and auto is not None:
        raise invalid("a dry run changes no setting. Leave out `--auto` or `--no-auto`.")
    with workspace() as ws, progress() as show:
        if auto is False:
            config.set_personal(ws.project, "sync.auto", False)
            if remote is None and branch is None and not repair and not compact:
                print_result(as_json, {"auto": False}, _about_auto(False))
                return
        announce = warn if as_json else say
        options = exchange.Options(
            dry_run, repair, announce=announce, progress=show, compact=compact, branch=branch
        )
        report = exchange.sync(ws, remote, options)
        if auto:
            config.set_personal(ws.project, "sync.auto", True)
        if not dry_run and not report.damaged:
            clear_fault(ws)
        is_on = ws.settings.get("sync.auto")
    if as_json:
        print_json({**report.as_json(), "auto": is_on})
    else:
        _print_report(report)
        if auto is not None:
            say(_about_auto(auto))
    for name, reason in report.damaged.items():
        warn(f"{name}: {reason}")
    if report.damaged:
        raise PmError(
            "SEGMENT_DAMAGED",
            "all else was read. If a copy is under way, sync again later. "
            "Otherwise run `pm sync --repair`.",
        )


def _about_auto(is_on: bool) -> str:
    return f"Automatic sync is {'on' if is_on else 'off'} for this clone."


def _print_changes(heading: str, changes: list[Change], most: int, for_more: str) -> None:
    if changes:
        say(f"{heading}:")
    for change in changes[:most]:
        say("  " + typer.style(change.line(), bold=change.is_weighty))
    if changes[most:]:
        say(f"  and {len(changes) - most} more{for_more}")


def _print_report(report: Report) -> None:
    sent, received = in_all(report.outgoing), in_all(report.incoming)
    if report.dry_run:
        _print_changes("To send", report.outgoing, len(report.outgoing), "")
        _print_changes("To receive", report.incoming, len(report.incoming), "")
        say(f"Would send {sent} to {report.remote} and receive {received}. Nothing was changed.")
    elif report.sent or report.received:
        _print_changes("Sent", report.outgoing, _MOST_NAMED, "")
        _print_changes("Received", report.incoming, _MOST_NAMED, ": see `pm changes`")
        say(f"Synced with {report.remote}: sent {sent}, received {received}.")
    elif not report.damaged:
        say(f"Up to date with {report.remote}.")
    if report.compacted:
        before, after = report.compacted.values()
        say(f"The remote had {counted(before, 'segment')}, and has {after}.")
    if report.redacted:
        say(f"Redacted {counted(report.redacted, 'incoming operation')}. The remote is unchanged.")
    if report.removed:
        removed = counted(len(report.removed), "damaged segment")
        say(f"Removed {removed}. Whoever has the content sends it again at their next sync.")
    if report.note:
        say(report.note)
    if report.warning:
        warn(report.warning)
    if report.conflicts:
        say(f"{counted(report.conflicts, 'conflict')}: see `pm conflicts`.")


@commands.command("conflicts", epilog=example("pm conflicts"))
def list_conflicts(as_json: JsonOption = False) -> None:
    """List what was changed in two places at once."""
    with workspace() as ws:
        found = conflicts.listing(ws)
    if as_json:
        print_json({"conflicts": found})
        return
    for conflict in found:
        id = typer.style(conflict["id"], fg="yellow")
        why = "rival successors" if conflict["kind"] == "successors" else "changed concurrently"
        say(f"{id} {typer.style(clip(conflict['title'], 100), bold=True)} ({why})")
        for number, version in enumerate(conflict["versions"], 1):
            in_use = " (in use)" if number == 1 else ""
            say(f"  {number}. {clip(version['author'], 80)}, {local_time(version['at'])}{in_use}")
            say(f"     {clip(conflicts.describe(conflict, version), 1000)}")
    say("Choose with `pm resolve ID --keep NUMBER`." if found else "No conflicts.")


@commands.command(epilog=example("pm resolve k3v9 --keep 2"))
def resolve(
    id: IdArgument,
    keep: Annotated[
        str | None,
        typer.Option(help="A version's number or revision. By default, the one in use."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """End a conflict by choosing a version. To combine versions, use `pm edit`.

    To mark a todo, question or bug as done, use `pm edit ID --resolve`.
    """
    with workspace() as ws:
        conflict, kept, _ = conflicts.keep_version(ws, id, keep)
    done = {"outcome": "resolved", "id": conflict.id, "kept": kept.as_json()}
    said = f"resolved {conflict.id} with the version by {clip(kept.author, 80)}."
    print_result(as_json, done, f"{said} `pm sync` tells the team.")
