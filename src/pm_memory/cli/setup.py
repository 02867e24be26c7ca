"""`pm init`, `install`, `uninstall` and `generate`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from pm_memory.base.project import find_project
from pm_memory.cli.common import JsonOption, example, print_json, say
from pm_memory.clients.base import NAMES, client_named
from pm_memory.hooks.entry import main
from pm_memory.install import operations
from pm_memory.install.checks import check_launch, check_path
from pm_memory.install.planning import Options
from pm_memory.install.registrations import init_registration, registration

commands = typer.Typer()

_TARGETS = ", ".join(NAMES)
_DONE = {"create": "created", "update": "updated", "delete": "deleted"}

DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the plan and change nothing.")]
Force = Annotated[
    bool, typer.Option("--force", help="Replace a server, skill or memory provider in the way.")
]
Hooks = Annotated[
    bool | None,
    typer.Option("--hooks/--no-hooks", help="Install the hooks. Default: as before, else yes."),
]
Profile = Annotated[
    str | None,
    typer.Option(help="The server's tools: core, full or graph. Default: as before, else core."),
]
Scope = Annotated[
    str | None,
    typer.Option(help="project (the default) or user. Claude Desktop, Hermes and OpenClaw: user."),
]


@commands.command(epilog=example("pm init --dry-run"))
def init(
    path: Annotated[Path | None, typer.Argument(help="A folder of the project.")] = None,
    dry_run: DryRun = False,
    no_model: Annotated[
        bool, typer.Option("--no-model", help="Do not download the search model.")
    ] = False,
    profile: Profile = None,
    hooks: Hooks = None,
    no_auto_memory: Annotated[
        bool,
        typer.Option("--no-auto-memory", help="Turn Claude Code's own auto memory off here."),
    ] = False,
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Set this project up for Claude Code: store, server, instructions, skills and hooks."""
    project = find_project(path)
    options = Options(profile, hooks=hooks, auto_memory=not no_auto_memory, force=force)
    options = options._replace(plugin="PM_PLUGIN" in os.environ)  # the plugin's launcher sets it
    report = operations.init(project, options, dry_run=dry_run)
    if not as_json:
        _show_files(report)
    if not dry_run:
        model = operations.prepare_model(project, download=not no_model, progress=not as_json)
        report["model"] = model
        report["checks"] = [check._asdict() for check in check_launch(init_registration(project))]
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
            help="Deliver memory, and save none. Default: as before, else writable.",
        ),
    ] = None,
    hooks: Hooks = None,
    share: Annotated[
        str | None,
        typer.Option(
            help="What Hermes or OpenClaw gets: team, or all with your private and global "
            "memories. Default: as before, else team."
        ),
    ] = None,
    dry_run: DryRun = False,
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Give another agent pm's server and hooks, keeping its other settings."""
    place = registration(find_project(), client_named(target), scope)
    options = Options(profile, read_only, hooks, force=force, share=share)
    report = operations.install(place, options, dry_run=dry_run)
    path_check = check_path(place.project)
    if place.scope == "project" and not path_check.ok:
        report["notes"].append(f"{path_check.detail}. {path_check.fix}")
    if report["changed"] and not dry_run:
        report["notes"].append(f"{place.client.title} is set up. {place.client.next_step}")
    _show(report, as_json)


@commands.command(epilog=example("pm uninstall --target cursor", "pm uninstall --only-me"))
def uninstall(
    target: Annotated[str, typer.Option(help=f"The client: {_TARGETS}.")] = "claude-code",
    scope: Scope = None,
    only_me: Annotated[
        bool, typer.Option("--only-me", help="Switch pm off in this clone. Keep the team's files.")
    ] = False,
    dry_run: DryRun = False,
    as_json: JsonOption = False,
) -> None:
    """Take back what `pm init` or `pm install` added. The memories stay."""
    if only_me:
        _show(operations.leave(find_project(), dry_run=dry_run), as_json)
        return
    place = registration(find_project(), client_named(target), scope)
    _show(operations.uninstall(place, dry_run=dry_run), as_json)


@commands.command(epilog=example("pm generate --check"))
def generate(
    check: Annotated[
        bool, typer.Option("--check", help="Change nothing; exit 1 if a file is out of date.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Rewrite the committed instructions, skills, servers and hooks for this version of pm."""
    report = operations.generate(find_project(), check=check)
    drifted = check and report["changed"]
    if drifted:
        report["notes"].append("Generated files are out of date. Run `pm generate`.")
    _show(report, as_json)
    if drifted:
        raise typer.Exit(1)


@commands.command(
    epilog=example("pm hook session-start < payload.json", "pm hook codex stop < payload.json")
)
def hook(
    event: Annotated[
        list[str],
        typer.Argument(
            metavar="[CLIENT] EVENT",
            help="The event in kebab case. The default client is Claude Code.",
        ),
    ],
    plugin: Annotated[
        bool, typer.Option("--plugin", help="Do nothing where `pm init`'s hooks run.")
    ] = False,
    user: Annotated[
        bool, typer.Option("--user", help="Do nothing where the project's own hooks run.")
    ] = False,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Deliver memory, and capture nothing.")
    ] = False,
    project: Annotated[
        str | None, typer.Option(help="The project, for a client that has no working folder.")
    ] = None,
    share: Annotated[str, typer.Option(help="What Hermes or OpenClaw gets: team or all.")] = "team",
) -> None:
    """Answer a client's hook. It reads the payload on standard input and always exits 0."""
    # Declared for the help. `pm hook` itself goes straight to `main`, without loading typer.
    flags = {"--plugin": plugin, "--user": user, "--read-only": read_only}
    chosen = [flag for flag, is_set in flags.items() if is_set]
    main([*event, *chosen, "--share", share, "--project", project or ""])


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
        _show_row("ok" if report["model"]["ready"] else "--", report["model"]["detail"])
        for check in report["checks"]:
            _show_row("ok" if check["ok"] else "problem", check["detail"])
            if check["fix"]:
                _show_row("", check["fix"])
        say("")
    for note in report["notes"]:
        say(note)
    if report["ok"] and not report["dryRun"]:
        say(f"pm is ready. Start Claude Code in {report['project']}.")


def _show_row(state: str, detail: str) -> None:
    say(f"  {state:<7}  {detail}")
