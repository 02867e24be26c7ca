"""Commands that retrieve: search and context."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from pm_memory import operations
from pm_memory.cli.common import (
    JsonOption,
    call_tool,
    command,
    print_json,
    print_record,
    print_reply,
    progress,
    say,
    warn,
    warn_if_unfetched,
    workspace,
)
from pm_memory.documents.cite import Passage
from pm_memory.model import clip
from pm_memory.search import ladder
from pm_memory.search.tools import search_options
from pm_memory.text.visible import printable
from pm_memory.tool import Arguments, parse_arguments

commands = typer.Typer()


@command(
    commands,
    "search_memory",
    'pm search "why did we drop Celery?"',
    "pm search --fast getUserById",
    arguments=("query...",),
    without=("maxBytes",),
)
def search(given: Arguments, as_json: JsonOption = False) -> None:
    """Search memories and documents, or past conversations with `--type transcript`."""
    options = search_options(parse_arguments(operations.find("search_memory"), given))
    with workspace() as ws, ExitStack() as stack:
        found = ladder.search(ws, **options, progress=_when_needed(stack))
        warn_if_unfetched(ws)
    if as_json:
        print_json(found.as_json())
        return
    if not found.confident:
        say("No confident match." + (" Try again without --fast." if "fast" in given else ""))
    for result in found.results:
        if result.confident:
            print_record(result.shown)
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


def _print_passage(passage: Passage) -> None:
    parts = [typer.style(passage.uri, fg="yellow")]
    if passage.heading:
        parts.append(typer.style(clip(printable(passage.heading), 100), bold=True))
    if passage.lapsed:
        parts.append(typer.style(passage.lapsed.upper(), fg="red"))
    if passage.visibility != "team":
        parts.append(typer.style(f"({passage.visibility})", dim=True))
    if passage.via or not passage.confident:
        parts.append(typer.style("(linked)" if passage.via else "(weak)", dim=True))
    say(" ".join(parts))
    if passage.confident:
        say(f"    {clip(printable(passage.snippet), 240)}")


@command(
    commands, "get_project_context", 'pm context "add a refund endpoint" -f payments/refunds.py'
)
def context(
    given: Arguments,
    words: Annotated[list[str] | None, typer.Argument(metavar="[TASK]", help="The task.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save it as JSON, for `pm verify`.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Print the memories that an agent would get: a pack."""
    reply = call_tool("get_project_context", **{"task": " ".join(words or ()), **given})
    if output:
        output.write_text(json.dumps(reply.data, ensure_ascii=False, indent=2) + "\n", "utf-8")
        warn(f"Saved to {output}. Check it later with `pm verify`.")
    print_reply(reply, as_json)
