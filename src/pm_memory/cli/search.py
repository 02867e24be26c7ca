"""Commands that retrieve: search and context."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pm_memory.cli.common import (
    CollectionsOption,
    FilesOption,
    JsonOption,
    TypesOption,
    call_tool,
    example,
    print_json,
    print_record,
    print_reply,
    progress,
    say,
    warn,
    workspace,
)
from pm_memory.errors import invalid

if TYPE_CHECKING:
    from pm_memory.documents.cite import Passage

commands = typer.Typer()

FilterOption = Annotated[
    str | None,
    typer.Option("--filter", help='As JSON: {"op": "eq", "key": "severity", "value": "high"}.'),
]
FastOption = Annotated[bool, typer.Option("--fast", help="By keyword, with no model.")]
HistoryOption = Annotated[
    bool, typer.Option("--history", help="Include superseded, resolved and retired memories.")
]
GraphOption = Annotated[
    bool, typer.Option("--graph/--no-graph", help="Add documents that the results link to.")
]


@commands.command(
    epilog=example('pm search "why did we drop Celery?"', "pm search --fast getUserById")
)
def search(
    query: Annotated[list[str], typer.Argument(help="Words or a question.")],
    types: TypesOption = None,
    limit: Annotated[int, typer.Option("--limit", "-n", help="1 to 50.")] = 8,
    fast: FastOption = False,
    history: HistoryOption = False,
    filter: FilterOption = None,
    graph: GraphOption = True,
    semantic_only: Annotated[
        bool, typer.Option("--semantic-only", help="By meaning alone.")
    ] = False,
    collections: CollectionsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Search memories and documents, or past conversations with `--type transcript`."""
    from pm_memory.ranking import filters
    from pm_memory.search import ladder

    try:
        wanted = filters.parse(json.loads(filter or "null"))
    except (ValueError, RecursionError):
        raise invalid("`filter` must be JSON. See `pm search --help`.") from None
    with workspace() as ws, ExitStack() as stack:
        found = ladder.search(
            ws,
            " ".join(query),
            types=types,
            limit=limit,
            fast=fast,
            history=history,
            filter=wanted,
            graph=graph,
            semantic_only=semantic_only,
            collections=collections,
            progress=_when_needed(stack),
        )
    if as_json:
        print_json(found.as_json())
        return
    if not found.confident:
        say("No confident match. Try again without --fast." if fast else "No confident match.")
    for result in found.results:
        if result.confident:
            print_record(result.record)
        else:
            print_record(result.record, "weak", body=False)
    for passage in found.docs:
        _print_passage(passage)
    if found.reason:
        warn(f"Note: {found.reason}.")


def _when_needed(stack: ExitStack) -> Callable[[str, int, int], None]:
    """Progress that starts with the first long job, since a bar takes longer than a search."""
    started: list[Callable[[str, int, int], None]] = []

    def show(label: str, done: int, total: int) -> None:
        if not started and done < total:
            started.append(stack.enter_context(progress()))
        for bar in started:
            bar(label, done, total)

    return show


def _print_passage(passage: "Passage") -> None:
    from pm_memory.documents.cite import printable
    from pm_memory.model import clip

    parts = [typer.style(passage.uri, fg="yellow")]
    if passage.heading:
        parts.append(typer.style(clip(printable(passage.heading), 100), bold=True))
    if passage.lapsed:
        parts.append(typer.style(passage.lapsed.upper(), fg="red"))
    if passage.visibility != "team":
        parts.append(typer.style(f"({passage.visibility})", dim=True))
    if passage.via:
        parts.append(typer.style("(linked)", dim=True))
    elif not passage.confident:
        parts.append(typer.style("(weak)", dim=True))
    say(" ".join(parts))
    if passage.confident:
        say(f"    {clip(printable(passage.snippet), 240)}")


@commands.command(epilog=example('pm context "add a refund endpoint" -f payments/refunds.py'))
def context(
    words: Annotated[list[str] | None, typer.Argument(metavar="[TASK]", help="The task.")] = None,
    task: Annotated[str | None, typer.Option(help="The task, as an option.")] = None,
    files: FilesOption = None,
    limit: Annotated[int | None, typer.Option("--limit", "-n", help="1 to 50.")] = None,
    max_tokens: Annotated[int | None, typer.Option(help="The budget. Default 1500.")] = None,
    max_bytes: Annotated[int | None, typer.Option(help="A limit on the size.")] = None,
    filter: FilterOption = None,
    graph: GraphOption = True,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save it as JSON, for `pm verify`.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Print the memories that an agent would get: a pack."""
    task = task or " ".join(words or ())
    arguments = {"task": task, "files": files, "limit": limit, "maxTokens": max_tokens}
    reply = call_tool(
        "get_project_context", **arguments, maxBytes=max_bytes, filter=filter, graph=graph
    )
    if output:
        output.write_text(json.dumps(reply.data, ensure_ascii=False, indent=2) + "\n", "utf-8")
        warn(f"Saved to {output}. Check it later with `pm verify`.")
    print_reply(reply, as_json)
