"""`pm trace`: recent searches and deliveries, and measuring pm by your own labels."""

import json
from pathlib import Path
from typing import Annotated

import typer

from pm_memory import export
from pm_memory.cli.common import JsonOption, example, plain, print_result, workspace
from pm_memory.errors import invalid
from pm_memory.model import counted
from pm_memory.store import traces
from pm_memory.traces import reading
from pm_memory.traces.labels import replay

commands = typer.Typer()
trace = typer.Typer(no_args_is_help=True)
commands.add_typer(trace, name="trace", help="See, label and replay searches and deliveries.")

plain(
    trace,
    "traces",
    "List recent searches and deliveries, newest first.",
    "pm trace list -n 50",
    name="list",
    without=("id",),
)
plain(
    trace,
    "traces",
    "Show one trace, with the signals behind each memory.",
    "pm trace show 12",
    name="show",
    arguments=("id",),
    without=("limit",),
)
plain(
    trace,
    "label_trace",
    "Say whether a memory belonged in a trace.",
    "pm trace label 12 k3v9 irrelevant",
    name="label",
    arguments=("trace", "memory", "verdict"),
)


@trace.command("replay", epilog=example("pm trace replay"))
def run_replay(as_json: JsonOption = False) -> None:
    """Run the labelled traces again, and score what arrives now."""
    with workspace() as ws:
        scores = replay(ws)
    lines = []
    for result in scores["results"]:
        kinds = [name for name in ("found", "missed", "noise", "avoided") if result[name]]
        found = "; ".join(f"{kind} {', '.join(result[kind])}" for kind in kinds)
        lines.append(f"{result['trace']}: {found}")
    shares = [name for name in ("recall", "precision") if scores[name] is not None]
    lines += [f"{name}: {scores[name]:.2f}" for name in shares]
    nothing = "No trace has a label yet. Add some with `pm trace label`."
    print_result(as_json, scores, *lines or [nothing])


@trace.command("export", epilog=example("pm trace export --output traces.jsonl"))
def export_traces(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file. Default: standard output.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One object, not JSON Lines.")] = False,
) -> None:
    """Write out every trace with its labels, as JSON Lines."""
    with workspace() as ws:
        stored = traces.recent(traces.deliveries(ws), traces.MAX_TRACES + traces.MAX_LABELS)[::-1]
        pairs = zip(stored, reading.described(ws, stored), strict=True)
        found = [{**described, "situation": each.situation} for each, described in pairs]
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
    if bool(ids) == everything:
        raise invalid("give the numbers of some traces, or `--all`.")
    with workspace() as ws:
        known = [reading.require(ws, id).id for id in ids or ()]
        count = traces.delete(traces.deliveries(ws), known or None)
    print_result(as_json, {"deleted": count}, f"Deleted {counted(count, 'trace')}.")
