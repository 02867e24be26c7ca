"""Commands for checked answers and durable citations: ask and section."""

from typing import Annotated

import typer

from pm_memory.cli.common import JsonOption, call_tool, example, print_reply

commands = typer.Typer()


@commands.command(
    epilog=example('pm ask "how long is the refund window?" --claim "Refunds take 30 days"')
)
def ask(
    question: Annotated[list[str], typer.Argument(help="What you want to know.")],
    claims: Annotated[
        list[str] | None, typer.Option("--claim", help="A statement to check. Repeat it for more.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Print the sentences that answer a question. It checks evidence, not truth."""
    print_reply(call_tool("ask", question=" ".join(question), claims=claims), as_json)


@commands.command(epilog=example("pm section docs/setup.md#install", "pm section REFERENCE"))
def section(
    target: Annotated[
        str, typer.Argument(help="PATH#HEADING or PATH:LINE, or a reference to find again.")
    ],
    heading: Annotated[str | None, typer.Argument(help="With a plain path: the heading.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Make a durable reference to a document's section, or find one again after edits."""
    print_reply(call_tool("section", target=target, heading=heading), as_json)
