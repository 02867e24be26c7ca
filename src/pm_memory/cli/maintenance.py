"""Commands that look after the store: index, status and doctor."""

import textwrap
from typing import Annotated

import typer

from pm_memory import health
from pm_memory.cli.common import JsonOption, example, print_json, progress, say, workspace
from pm_memory.install import checks as setup
from pm_memory.ranking import loader
from pm_memory.search import indexing

commands = typer.Typer()


@commands.command(epilog=example("pm demo"))
def demo() -> None:
    """Watch a save, a redaction and a later recall, in a temporary repository."""
    from pm_memory.demo import steps  # it loads the server

    for kind, text in steps():
        if kind == "heading":
            say(typer.style(f"\n{text}", bold=True))
        elif kind == "note":
            say(text)
        else:
            say(typer.style(textwrap.indent(text, "  "), fg="cyan" if kind == "call" else None))


@commands.command(epilog=example("pm index"))
def index(
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="First work out every memory again from the log.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Bring every index and vector up to date."""
    with workspace() as ws, progress() as show:
        if rebuild:
            indexing.rebuild(ws)
        done = indexing.update_all(ws, show)
        reason = loader.load(ws).reason
    if as_json:
        print_json({**done, "mode": "lexical" if reason else "hybrid", "reason": reason})
        return
    for note in done["notes"]:
        say(note)
    if reason:
        say(f"Up to date, by keyword only: {reason}.")
    else:
        say(f"Up to date. Embedded {done['embedded']}.")


@commands.command(epilog=example("pm status"))
def status(as_json: JsonOption = False) -> None:
    """Show counts, the model, the last sync and where pm is registered."""
    with workspace() as ws:
        data = {**health.status(ws), "store": str(ws.store_path)}
        data["registrations"] = setup.list_registrations(ws.project)
        is_off = ws.project.off_switch.exists()
    if as_json:
        print_json(data)
        return
    clients = [f"{entry['target']} ({entry['scope']})" for entry in data["registrations"]]
    rows = [("Store", data["store"]), *health.in_words(data)]
    rows.append(("Clients", ", ".join(clients) or "none, so no hooks either: run `pm init`"))
    unhooked = [entry["target"] for entry in data["registrations"] if entry["hooksMissing"]]
    if is_off:
        rows.append(("Off", "no agent gets or saves memory in this clone. `pm init` turns pm on"))
    if unhooked:
        effect = "no memory arrives unasked, and no guard applies. Run `pm doctor --fix`"
        rows.append(("Hooks", f"missing for {', '.join(unhooked)}: {effect}"))
    for name, value in rows:
        say(f"{name:<10} {value}")


@commands.command(epilog=example("pm doctor --fix"))
def doctor(
    fix: Annotated[bool, typer.Option("--fix", help="Fix what can be fixed.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Check the store, the model, the set-up and the server."""
    with workspace(quiet=True) as ws:
        fixed = []
        if fix:
            fixed = list(health.repair(ws, progress=not as_json))
            fixed += [f"Rewrote {path}." for path in setup.repair(ws.project)]
        checks = [*health.check(ws), *setup.check_setup(ws.project)]
    healthy = all(check.ok for check in checks)
    if as_json:
        print_json({"ok": healthy, "checks": [check._asdict() for check in checks], "fixed": fixed})
    else:
        for line in fixed:
            say(line)
        for check in checks:
            mark = typer.style("ok  ", fg="green") if check.ok else typer.style("FAIL", fg="red")
            say(f"{mark} {check.name}: {check.detail}")
            if check.fix and not check.ok:
                say(f"     {check.fix}")
    raise typer.Exit(0 if healthy else 1)
