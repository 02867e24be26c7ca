"""Commands for the graph of memories, documents, files and entities."""

import typer

from pm_memory.cli.from_tools import plain

commands = typer.Typer()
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
