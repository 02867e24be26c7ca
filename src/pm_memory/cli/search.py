"""Commands that retrieve: search, context, diagnose, the graph, and collections to search too."""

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
    example,
    plain,
    print_json,
    print_record,
    print_reply,
    print_result,
    progress,
    say,
    warn,
    workspace,
)
from pm_memory.documents import collections, index
from pm_memory.documents.cite import Passage
from pm_memory.documents.listing import of_folder
from pm_memory.documents.tree import Rules
from pm_memory.errors import invalid
from pm_memory.model import Json, clip, counted
from pm_memory.search import ladder
from pm_memory.search.tools import search_options
from pm_memory.store.workspace import Workspace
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


@command(
    commands,
    "diagnose",
    'pm diagnose "why did we drop Celery?" --target k3v9',
    without=("query",),
)
def diagnose(
    given: Arguments,
    query: Annotated[list[str], typer.Argument(help="The search. With no --target, then that.")],
    as_json: JsonOption = False,
) -> None:
    """Explain why a search does or does not return a memory or document."""
    if "target" not in given and len(query) > 1:
        given["target"] = query.pop()
    print_reply(call_tool("diagnose", query=" ".join(query), **given), as_json)


graph = typer.Typer(
    help="See how memories, documents, files and entities are linked.", no_args_is_help=True
)
commands.add_typer(graph, name="graph")

plain(
    commands,
    "related",
    "List the links, backlinks and look-alikes of a memory or document.",
    "pm related docs/adr/0007-queue.md",
    "pm related k3v9 --to README.md",
    arguments=("target",),
)
plain(
    graph,
    "graph_report",
    "Show counts, hubs, communities and orphans.",
    "pm graph report",
    name="report",
)
plain(
    graph,
    "graph_query",
    "Follow typed edges from one node.",
    "pm graph query src/billing --depth 2 --relation applies_to",
    name="query",
    arguments=("start",),
)


collection = typer.Typer(help="Search folders outside the repository too.", no_args_is_help=True)
commands.add_typer(collection, name="collection")


@collection.command(epilog=example("pm collection add notes ~/vault", "pm collection add ../api"))
def add(
    words: Annotated[list[str], typer.Argument(metavar="[NAME] FOLDER")],
    name: Annotated[str | None, typer.Option(help="Default: the folder's own name.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Search a folder's documents with the project's. Only you see them."""
    if len(words) == 2 and not name:
        name = words.pop(0)
    if len(words) != 1:
        raise invalid("give one folder, and at most one name. Quote a path that has spaces.")
    with workspace() as ws, progress() as show:
        new = collections.planned(ws.project, ws.settings, Path(words[0]), name)
        _, found = of_folder(new.folder, Rules.for_collection(new.folder))
        collections.save(ws.project, new, len(found))
        [added] = [each for each in _collections(ws, show) if each["name"] == new.name]
    count = counted(added["documents"], "document")
    print_result(as_json, added, f"Added {new.name}: {count}, cited as pm://doc/{new.prefix}….")


@collection.command("list", epilog=example("pm collection list"))
def list_collections(as_json: JsonOption = False) -> None:
    """List this clone's collections."""
    with workspace() as ws:
        found = _collections(ws)
    lines = [] if found else ["No collections. Add one with `pm collection add FOLDER`."]
    for each in found:
        state = counted(each["documents"], "document") if each["exists"] else "the folder is gone"
        lines.append(f"{each['name']}  {each['path']}  ({state})")
    print_result(as_json, {"results": found}, *lines)


@collection.command(epilog=example("pm collection remove notes"))
def remove(
    name: Annotated[str, typer.Argument(help="The collection's name.")], as_json: JsonOption = False
) -> None:
    """Stop searching a folder, and erase its text from the index. Its files stay."""
    with workspace() as ws:
        removed = collections.remove(ws.project, ws.settings, name)
        index.erase_collections(ws)
    print_result(as_json, {"outcome": "removed", "name": removed}, f"Removed {removed}.")


def _collections(ws: Workspace, progress: index.Progress | None = None) -> list[Json]:
    tree = index.refresh(ws, progress)
    paths = index.titles(tree) if tree else {}
    return [
        {
            "name": each.name,
            "path": str(each.folder),
            "exists": each.folder.is_dir(),
            "documents": sum(path.startswith(each.prefix) for path in paths),
            "visibility": "private",
        }
        for each in collections.configured(ws.settings)
    ]
