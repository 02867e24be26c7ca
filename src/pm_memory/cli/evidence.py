"""Commands that check what pm says: changes, diff, impact, related, verify and diagnose."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from pm_memory.cli.common import (
    CollectionsOption,
    FilesOption,
    IdArgument,
    JsonOption,
    TypesOption,
    call_tool,
    example,
    print_reply,
    workspace,
)
from pm_memory.cli.facts import SemanticOnly, read_text
from pm_memory.cli.search import FastOption, FilterOption, GraphOption, HistoryOption
from pm_memory.errors import invalid

commands = typer.Typer()

Limit = Annotated[int | None, typer.Option("--limit", "-n", help="The most to list.")]
_TARGET = "A memory's id, a pm:// URI or a path."


@commands.command(epilog=example("pm changes v1.4.0", "pm changes --since 12h"))
def changes(
    start: Annotated[
        str | None,
        typer.Argument(metavar="[SINCE]", help="A commit, a date or an age. Default 7d."),
    ] = None,
    since: Annotated[str | None, typer.Option(help="The same, as an option.")] = None,
    limit: Limit = None,
    as_json: JsonOption = False,
) -> None:
    """List the memories and documents that have changed."""
    print_reply(call_tool("changes", since=since or start, limit=limit), as_json)


@commands.command(epilog=example("pm diff k3v9", "pm diff k3v9 --from 1 --to 3"))
def diff(
    id: IdArgument,
    start: Annotated[
        str | None, typer.Option("--from", help="A revision's number or id, or another memory.")
    ] = None,
    end: Annotated[str | None, typer.Option("--to", help="Default: the latest.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Compare two revisions of a memory."""
    print_reply(call_tool("diff", **{"id": id, "from": start, "to": end}), as_json)


@commands.command(epilog=example("pm impact main..HEAD", "pm impact src/payments/refunds.py"))
def impact(
    subjects: Annotated[
        list[str] | None,
        typer.Argument(metavar="[RANGE | PATH...]", help="Default: the uncommitted changes."),
    ] = None,
    files: FilesOption = None,
    limit: Limit = None,
    collections: CollectionsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print the rules and decisions that a change touches, as Markdown for a pull request."""
    named = list(subjects or ())
    range = named.pop(0) if named and _is_range(named[0]) else None
    print_reply(
        call_tool(
            "impact", range=range, files=named + (files or []), limit=limit, collections=collections
        ),
        as_json,
    )


def _is_range(subject: str) -> bool:
    """A mistyped branch must fail, and not pass for a file that nothing bears on."""
    from pm_memory.base import paths
    from pm_memory.evidence import commits

    if Path(subject).exists() or ".." in subject.replace("\\", "/").split("/"):
        return False
    with workspace() as ws:
        is_path = ".." not in subject and paths.looks_like_path(ws.project.root, subject)
        return not is_path or commits.resolve(ws.project, subject) is not None


@commands.command(
    epilog=example("pm related docs/adr/0007-queue.md", "pm related k3v9 --to README.md")
)
def related(
    target: Annotated[str, typer.Argument(help=_TARGET)],
    to: Annotated[str | None, typer.Option(help="Show the chain of links to this.")] = None,
    limit: Limit = None,
    as_json: JsonOption = False,
) -> None:
    """List the links, backlinks and look-alikes of a memory or document."""
    print_reply(call_tool("related", target=target, to=to, limit=limit), as_json)


@commands.command(
    epilog=example('pm context "add refunds" --output pack.json', "pm verify pack.json")
)
def verify(
    file: Annotated[Path, typer.Argument(help="A pack as JSON, or - for standard input.")],
    strict: Annotated[
        bool, typer.Option("--strict", help="Also exit 1 if other memories would be chosen now.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Check a saved pack, or a file from `pm compile`. Exits 1 unless every entry is current."""
    from pm_memory.text.compiled import is_compiled

    text = read_text(file)
    if is_compiled(text):
        reply = call_tool("compile_context", check=text)
    else:
        reply = call_tool("verify_context", pack=_parse_pack(text))
    print_reply(reply, as_json)
    drift = reply.data.get("drift", {})
    if not reply.data["ok"] or (strict and (drift.get("added") or drift.get("dropped"))):
        raise typer.Exit(1)


def _parse_pack(text: str) -> dict[str, Any]:
    # A pack that was copied from a conversation comes in a code fence.
    fenced = re.fullmatch(r"\s*```\w*(.*)```\s*", text, re.S)
    try:
        pack = json.loads(fenced[1] if fenced else text)
        if isinstance(pack, dict):
            return pack
        problem = "holds no JSON object"
    except (ValueError, RecursionError) as error:
        problem = "is not valid JSON"
        if not text.strip():
            problem = "is empty"
        elif isinstance(error, json.JSONDecodeError):
            problem += f" at line {error.lineno}"
    raise invalid(f"that file {problem}. Save a pack with `pm context --output`.")


@commands.command(epilog=example('pm diagnose "why did we drop Celery?" --target k3v9'))
def diagnose(
    query: Annotated[list[str], typer.Argument(help="The search.")],
    target: Annotated[str | None, typer.Option(help=f"{_TARGET} Default: the last word.")] = None,
    types: TypesOption = None,
    limit: Limit = None,
    fast: FastOption = False,
    history: HistoryOption = False,
    filter: FilterOption = None,
    graph: GraphOption = True,
    semantic_only: SemanticOnly = False,
    as_json: JsonOption = False,
) -> None:
    """Explain why a search does or does not return a memory or document."""
    if not target and len(query) > 1:
        target = query.pop()
    options: dict[str, Any] = {"types": types, "limit": limit, "fast": fast, "history": history}
    options |= {"graph": graph, "semanticOnly": semantic_only}
    reply = call_tool("diagnose", query=" ".join(query), target=target, filter=filter, **options)
    print_reply(reply, as_json)
