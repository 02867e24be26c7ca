"""`pm trace`: recent searches and deliveries, and measuring pm by your own labels."""

import json
from pathlib import Path
from typing import Annotated

import typer

from pm_memory.cli.common import (
    JsonOption,
    call_tool,
    example,
    print_json,
    print_reply,
    say,
    workspace,
)
from pm_memory.errors import invalid

commands = typer.Typer()
trace = typer.Typer(no_args_is_help=True)
commands.add_typer(trace, name="trace", help="See, label and replay searches and deliveries.")

TraceId = Annotated[int, typer.Argument(metavar="TRACE", help="Its number in `pm trace list`.")]


@trace.command("list", epilog=example("pm trace list -n 50"))
def list_traces(
    limit: Annotated[int, typer.Option("--limit", "-n", help="1 to 200.")] = 20,
    as_json: JsonOption = False,
) -> None:
    """List recent searches and deliveries, newest first."""
    print_reply(call_tool("traces", limit=limit), as_json)


@trace.command(epilog=example("pm trace show 12"))
def show(id: TraceId, as_json: JsonOption = False) -> None:
    """Show one trace, with the signals behind each memory."""
    print_reply(call_tool("traces", id=id), as_json)


@trace.command(epilog=example("pm trace label 12 k3v9 irrelevant"))
def label(
    id: TraceId,
    memory: Annotated[str, typer.Argument(help="A memory's id, or its start.")],
    verdict: Annotated[str, typer.Argument(help="relevant, irrelevant or missing.")],
    as_json: JsonOption = False,
) -> None:
    """Say whether a memory belonged in a trace."""
    print_reply(call_tool("label_trace", trace=id, memory=memory, verdict=verdict), as_json)


@trace.command(epilog=example("pm trace replay"))
def replay(as_json: JsonOption = False) -> None:
    """Run the labelled traces again, and score what arrives now."""
    from pm_memory.traces.replay import replay

    with workspace() as ws:
        scores = replay(ws)
    if as_json:
        print_json(scores)
        return
    if not scores["traces"]:
        say("No trace has a label yet. Add some with `pm trace label`.")
        return
    for result in scores["results"]:
        kinds = [name for name in ("found", "missed", "noise", "avoided") if result[name]]
        say(f"{result['trace']}: " + "; ".join(f"{n} {', '.join(result[n])}" for n in kinds))
    for name in ("recall", "precision"):
        if scores[name] is not None:
            say(f"{name}: {scores[name]:.2f}")


@trace.command(epilog=example("pm trace export --output traces.jsonl"))
def export(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file. Default: standard output.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One object, not JSON Lines.")] = False,
) -> None:
    """Write out every trace with its labels, as JSON Lines."""
    from pm_memory import export
    from pm_memory.traces import reading

    with workspace() as ws:
        found = list(reading.everything(ws))
        rows = [{"results": found}] if as_json else found
        lines = [json.dumps(row, ensure_ascii=False) + "\n" for row in rows]
        if output:
            export.save(ws, lines, output)
        else:
            typer.echo("".join(lines), nl=False)


@trace.command(epilog=example("pm trace delete 12", "pm trace delete --all"))
def delete(
    ids: Annotated[list[int] | None, typer.Argument(metavar="[TRACE]...")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every trace.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Erase traces, with their labels."""
    from pm_memory.model import counted
    from pm_memory.traces import reading

    if bool(ids) == everything:
        raise invalid("give the numbers of some traces, or `--all`.")
    with workspace() as ws:
        count = reading.delete(ws, ids or None)
    if as_json:
        print_json({"deleted": count})
    else:
        say(f"Deleted {counted(count, 'trace')}.")
