"""Commands that explain: why a search answered so, and how things are linked."""

from typing import Annotated

import typer

from pm_memory.cli.common import (
    JsonOption,
    call_tool,
    command,
    plain,
    print_reply,
)
from pm_memory.tool import Arguments

commands = typer.Typer()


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
