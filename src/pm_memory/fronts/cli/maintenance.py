"""Commands that look after the store: index, status and doctor."""

from typing import Annotated

import typer

from pm_memory.fronts.cli.common import JsonOption, example, print_json, progress, say, workspace

commands = typer.Typer()


@commands.command(epilog=example("pm demo"))
def demo() -> None:
    """Watch a save, a redaction and a later recall, in a temporary repository."""
    from pm_memory.fronts.demo import steps

    for kind, text in steps():
        if kind == "heading":
            say(typer.style(f"\n{text}", bold=True))
        else:
            lines = "\n".join(f"  {line}" for line in text.splitlines())
            say(typer.style(lines, fg="cyan" if kind == "call" else None))


@commands.command(epilog=example("pm index"))
def index(
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="First work out every memory again from the log.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Bring every index and vector up to date."""
    from pm_memory.core.ranking import loader
    from pm_memory.core.search import indexing

    with workspace() as ws, progress() as show:
        if rebuild:
            indexing.rebuild(ws)
        done = indexing.update_all(ws, show)
        reason = loader.load(ws).reason
    if as_json:
        return print_json({**done, "mode": "lexical" if reason else "hybrid", "reason": reason})
    for note in done.get("notes", ()):
        say(note)
    return say(
        f"Up to date, by keyword only: {reason}."
        if reason
        else f"Up to date. Embedded {done['embedded']}."
    )


@commands.command(epilog=example("pm status"))
def status(as_json: JsonOption = False) -> None:
    """Show counts, the model, the last sync and where pm is registered."""
    from pm_memory.features import health
    from pm_memory.install.checks import list_registrations

    with workspace() as ws:
        data = {**health.status(ws), "store": str(ws.store_path)}
        data["registrations"] = list_registrations(ws.project)
    if as_json:
        return print_json(data)
    counts = ", ".join(f"{count} {type}" for type, count in data["counts"].items())
    backlog = f", {data['embeddingBacklog']} to embed" if data["embeddingBacklog"] else ""
    clients = [f"{entry['target']} ({entry['scope']})" for entry in data["registrations"]]
    rows = {
        "Store": data["store"],
        "Memories": f"{data['memories']} ({counts})" if counts else "none yet",
        "Documents": data.get("documents"),
        "Conflicts": data["conflicts"] and f"{data['conflicts']}: see `pm conflicts`",
        "Search": f"hybrid, {data['model']['name']}{backlog}"
        if data["model"]["ready"]
        else "by keyword only",
        "Last sync": data["lastSync"] or "never",
        "Clients": ", ".join(clients) or "none: run `pm init`",
    }
    return say("\n".join(f"{name:<10} {value}" for name, value in rows.items() if value))


@commands.command(epilog=example("pm doctor --fix"))
def doctor(
    fix: Annotated[bool, typer.Option("--fix", help="Mend what can be mended.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Check the store, the model, the set-up and the server."""
    from pm_memory.features import health
    from pm_memory.install import checks as setup

    with workspace(quiet=True) as ws:
        fixed = list(health.repair(ws, progress=not as_json)) if fix else []
        if fix:
            setup.repair(ws.project)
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
