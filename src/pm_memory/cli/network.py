"""Commands for the graph of memories, documents, files and entities."""

from typing import Annotated

import typer

from pm_memory.cli.common import JsonOption, call_tool, example, print_reply

commands = typer.Typer()
graph = typer.Typer(
    help="See how memories, documents, files and entities are linked.", no_args_is_help=True
)
commands.add_typer(graph, name="graph")


@graph.command(epilog=example("pm graph report"))
def report(
    limit: Annotated[int, typer.Option("--limit", "-n", help="Of each list.")] = 10,
    as_json: JsonOption = False,
) -> None:
    """Show counts, hubs, communities and orphans."""
    print_reply(call_tool("graph_report", limit=limit), as_json)


@graph.command(epilog=example("pm graph query src/billing --depth 2 --relation applies_to"))
def query(
    start: Annotated[str, typer.Argument(help="An id, a URI, a path or an entity's name.")],
    depth: Annotated[int, typer.Option(help="1 to 6.")] = 1,
    direction: Annotated[str, typer.Option(help="both, out or in.")] = "both",
    relations: Annotated[
        list[str] | None, typer.Option("--relation", help="Follow only this. Repeatable.")
    ] = None,
    explicit_only: Annotated[
        bool, typer.Option("--explicit-only", help="Follow no inferred edge.")
    ] = False,
    limit: Annotated[int, typer.Option("--limit", "-n", help="At most this many nodes.")] = 50,
    as_json: JsonOption = False,
) -> None:
    """Follow typed edges from one node."""
    reply = call_tool(
        "graph_query",
        start=start,
        depth=depth,
        direction=direction,
        relationTypes=relations,
        explicitOnly=explicit_only,
        limit=limit,
    )
    print_reply(reply, as_json)
