"""Commands for facts and notes: remember, recall, capture and request-status."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pm_memory.cli.common import (
    JsonOption,
    call_tool,
    command,
    print_json,
    print_result,
    read_text,
    say,
    warn,
)
from pm_memory.errors import PmError, invalid
from pm_memory.redact.spans import describe_redactions
from pm_memory.tool import Arguments

commands = typer.Typer()


@command(
    commands,
    "remember",
    'pm remember "Staging runs Postgres 15" --scope infra --add',
    'pm remember "Staging runs Postgres 16" --scope infra --supersede k3v9 --hash 9f2c…',
    arguments=("text...",),
    without=("decision", "predecessorUri"),
)
def remember(
    given: Arguments,
    add: Annotated[bool, typer.Option("--add", help="Store it as a new fact.")] = False,
    supersede: Annotated[
        str | None, typer.Option(metavar="ID", help="Store it in place of this fact.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Store a fact in a scope. With neither --add nor --supersede, only list facts like it.

    This is not /pm-remember. That is typed in Claude Code, and saves a memory as `pm add` does.
    """
    _require_scopes(given, "remember", 'To save an ordinary memory, use `pm add fact "TEXT"`')
    if add and supersede:
        raise invalid("give either --add or --supersede.")
    if add:
        given["decision"] = "add"
    elif supersede:
        given |= {"decision": "supersede", "predecessorUri": supersede}
    result = call_tool("remember", **given).data
    subject = result.get("memory", {}).get("id", "")
    if "predecessorUri" in result:
        subject = f"{result['predecessorUri'].rpartition('/')[2]} by {subject}"
    if result["outcome"] == "candidates" and not as_json:
        _print_facts(result["candidates"])
        say("Nothing was written. Run it again with --add, or with --supersede ID --hash HASH.")
    else:
        print_result(as_json, result, _report(result, subject))


@command(
    commands,
    "recall",
    'pm recall "which Postgres does staging run?" --scope infra',
    arguments=("query...",),
)
def recall(given: Arguments, as_json: JsonOption = False) -> None:
    """Find the current facts of some scopes. `pm search` and /pm-recall search all memories."""
    _require_scopes(given, "recall", "To search all memories, use `pm search`")
    found = call_tool("recall", **given).data
    if as_json:
        print_json(found)
        return
    _print_facts(found["facts"])
    if "hint" in found:
        warn(found["hint"])


@command(
    commands,
    "capture",
    'pm capture "Queue options" --preset research --file findings.md',
    'pm capture "Retry policy" "Three tries, then the dead letter queue." --tag jobs',
    arguments=("title",),
    without=("content",),
)
def capture(
    given: Arguments,
    content: Annotated[
        str | None, typer.Argument(help="The note. Default: standard input.")
    ] = None,
    file: Annotated[Path | None, typer.Option(help="Read the note from this file.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Write a longer note under .memory/notes/."""
    if content in (None, "-"):
        content = read_text(file)
    elif file:
        raise invalid("give the note either as an argument or with --file.")
    result = call_tool("capture", content=content, **given).data
    print_result(as_json, result, _report(result, result["path"]))


@command(commands, "request_status", "pm request-status deploy-note-1", arguments=("requestId",))
def request_status(given: Arguments, as_json: JsonOption = False) -> None:
    """Say whether a write with a request id landed."""
    status = call_tool("request_status", **given).data
    print_result(as_json, status, status["status"])


def _require_scopes(given: Arguments, name: str, instead: str) -> None:
    if not given.get("scopes"):
        message = f"`pm {name}` keeps facts by scope, so give `--scope`. {instead}"
        raise PmError("MEMORY_SCOPES_REQUIRED", f"{message}, or type /pm-{name} in Claude Code.")


def _report(result: dict[str, Any], subject: str) -> str:
    notes = [f"{result['outcome']} {subject}".strip()]
    if result.get("replayed"):
        notes.append("an earlier request did this")
    if "redactions" in result:
        notes.append(describe_redactions(result["redactions"]))
    return "; ".join(notes) + "."


def _print_facts(facts: list[dict[str, Any]]) -> None:
    for fact in facts:
        marks = []
        if not fact["confident"]:
            marks.append("(weak)")
        if "freshness" in fact:
            marks.append("(stale)")
        text = ": ".join(fact[field] for field in ("title", "summary") if field in fact)
        say(" ".join([typer.style(fact["id"], fg="yellow"), *text.split(), *marks]))
        say(typer.style(f"    {', '.join(fact['scopes'])}; hash {fact['hash']}", dim=True))
