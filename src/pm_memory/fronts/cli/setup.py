"""`pm init`, `install`, `uninstall` and `generate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pm_memory.fronts.cli.common import JsonOption, example, print_json, say

commands = typer.Typer()

_TARGETS = "claude-code, claude-desktop, cursor, codex, opencode, gemini or vscode"
_DONE = {"create": "created", "update": "updated", "delete": "deleted"}

DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the plan and change nothing.")]
Force = Annotated[
    bool, typer.Option("--force", help="Replace another server or skill that has pm's name.")
]
Profile = Annotated[
    str | None,
    typer.Option(help="The server's tools: core, full or graph. Default: as before, else core."),
]
Scope = Annotated[
    str | None,
    typer.Option(help="project (the default) or user. Claude Desktop has only user."),
]


@commands.command(epilog=example("pm init --dry-run"))
def init(
    path: Annotated[Path | None, typer.Argument(help="A folder of the project.")] = None,
    dry_run: DryRun = False,
    no_model: Annotated[
        bool, typer.Option("--no-model", help="Do not download the search model.")
    ] = False,
    profile: Profile = None,
    hooks: Annotated[
        bool | None,
        typer.Option("--hooks/--no-hooks", help="Install the hooks. Default: as before, else yes."),
    ] = None,
    no_auto_memory: Annotated[
        bool,
        typer.Option("--no-auto-memory", help="Turn Claude Code's own auto memory off here."),
    ] = False,
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Set this project up for Claude Code: store, server, instructions, skill and hooks."""
    from pm_memory.base.project import find_project
    from pm_memory.install import operations
    from pm_memory.install.planning import Options

    project = find_project(path)
    options = Options(profile, hooks=hooks, auto_memory=not no_auto_memory, force=force)
    report = operations.init(project, options, dry_run=dry_run)
    if not as_json:
        _show_files(report)
    if not dry_run:
        fetching = {"download": not no_model, "progress": not as_json}
        report["model"] = operations.prepare_model(project, **fetching)
        report["checks"] = [check._asdict() for check in operations.closing_checks(project)]
    checks = report.get("checks", [])
    report["ok"] = all(check["ok"] for check in checks)
    if as_json:
        print_json(report)
    else:
        _show_outcome(report)
    # PATH may well be right in the shell that starts the client, so it alone does not fail init.
    if any(not check["ok"] and check["name"] != "PATH" for check in checks):
        raise typer.Exit(1)


@commands.command(epilog=example("pm install --target cursor"))
def install(
    target: Annotated[str, typer.Option(help=f"The client: {_TARGETS}.")],
    scope: Scope = None,
    profile: Profile = None,
    read_only: Annotated[
        bool | None,
        typer.Option(
            "--read-only/--writable",
            help="Offer only the tools that read. Default: as before, else writable.",
        ),
    ] = None,
    dry_run: DryRun = False,
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Register pm's server with an MCP client, keeping the client's other settings."""
    from pm_memory.base.project import find_project
    from pm_memory.clients.catalog import client_named
    from pm_memory.install import operations
    from pm_memory.install.checks import check_path
    from pm_memory.install.planning import Options
    from pm_memory.install.registrations import registration

    place = registration(find_project(), client_named(target), scope)
    report = operations.install(place, Options(profile, read_only, force=force), dry_run=dry_run)
    if place.scope == "project" and not (found := check_path(place.project)).ok:
        report["notes"].append(f"{found.detail}. {found.fix}")
    if report["changed"] and not dry_run:
        report["notes"].append(f"{place.client.title} is set up. {place.client.next_step}")
    _show(report, as_json)


@commands.command(epilog=example("pm uninstall --target cursor"))
def uninstall(
    target: Annotated[str, typer.Option(help=f"The client: {_TARGETS}.")] = "claude-code",
    scope: Scope = None,
    dry_run: DryRun = False,
    as_json: JsonOption = False,
) -> None:
    """Take back what `pm init` or `pm install` added. The memories stay."""
    from pm_memory.base.project import find_project
    from pm_memory.clients.catalog import client_named
    from pm_memory.install import operations
    from pm_memory.install.registrations import registration

    place = registration(find_project(), client_named(target), scope)
    _show(operations.uninstall(place, dry_run=dry_run), as_json)


@commands.command(epilog=example("pm generate --check"))
def generate(
    check: Annotated[
        bool, typer.Option("--check", help="Change nothing; exit 1 if a file is out of date.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Rewrite the committed instructions, skill and server entries for this version of pm."""
    from pm_memory.base.project import find_project
    from pm_memory.install import operations

    report = operations.generate(find_project(), check=check)
    drifted = check and report["changed"]
    if drifted:
        report["notes"].append("Generated files are out of date. Run `pm generate`.")
    _show(report, as_json)
    if drifted:
        raise typer.Exit(1)


def _show(report: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(report)
        return
    _show_files(report)
    for note in report["notes"]:
        say(note)


def _show_files(report: dict[str, Any]) -> None:
    files = [file for file in report["files"] if file["action"] != "unchanged"]
    width = max((len(file["path"]) for file in files), default=0)
    for file in files:
        verb = f"would {file['action']}" if report["dryRun"] else _DONE[file["action"]]
        say(f"  {verb}  {file['path']:<{width}}  {file['what']}")
    say("" if files else "No file needs changing.")


def _show_outcome(report: dict[str, Any]) -> None:
    if not report["dryRun"]:
        say(f"  {'ok' if report['model']['ready'] else '--':<7}  {report['model']['detail']}")
        for check in report["checks"]:
            say(f"  {'ok' if check['ok'] else 'problem':<7}  {check['detail']}")
            if check["fix"]:
                say(f"{'':11}{check['fix']}")
        say("")
    for note in report["notes"]:
        say(note)
    if report["ok"] and not report["dryRun"]:
        say(f"pm is ready. Start Claude Code in {report['project']}.")
