"""Commands for facts and notes: remember, recall, capture and request-status."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from pm_memory.cli.common import JsonOption, call_tool, example, print_json, say, warn
from pm_memory.errors import PmError, invalid
from pm_memory.redact.safe_text import safe_repr
from pm_memory.redact.spans import describe_redactions

commands = typer.Typer()

_MOST_BYTES = 4_000_000  # the longest pack, in the widest encoding

Scopes = Annotated[
    list[str] | None,
    typer.Option("--scope", "--scopes", "-s", help="A scope, such as project. Repeatable."),
]
Source = Annotated[str | None, typer.Option(help="Where it comes from.")]
SemanticOnly = Annotated[bool, typer.Option("--semantic-only", help="By meaning alone.")]
RequestId = Annotated[str | None, typer.Option(help="Any unique text. It makes a retry safe.")]


@commands.command(
    epilog=example(
        'pm remember "Staging runs Postgres 15" --scope infra --add',
        'pm remember "Staging runs Postgres 16" --scope infra --supersede k3v9 --hash 9f2c…',
    )
)
def remember(
    text: Annotated[list[str], typer.Argument(help="One fact.")],
    scopes: Scopes = None,
    add: Annotated[bool, typer.Option("--add", help="Store it as a new fact.")] = False,
    supersede: Annotated[
        str | None, typer.Option(metavar="ID", help="Store it in place of this fact.")
    ] = None,
    hash: Annotated[
        str | None,
        typer.Option("--hash", "--predecessor-hash", help="That fact's hash, as you read it."),
    ] = None,
    receipt: Annotated[str | None, typer.Option(help="The receipt of a recall, as JSON.")] = None,
    derived_from: Annotated[
        list[str] | None, typer.Option(help="An origin outside pm. Repeatable.")
    ] = None,
    source: Source = None,
    request_id: RequestId = None,
    as_json: JsonOption = False,
) -> None:
    """Store a fact. With neither --add nor --supersede, only list facts like it."""
    if not scopes:
        raise PmError(
            "MEMORY_SCOPES_REQUIRED",
            "`pm remember` keeps facts by scope, so give `--scope`. "
            'To save an ordinary memory, use `pm add fact "TEXT"`.',
        )
    if add and supersede:
        raise invalid("give either --add or --supersede.")
    decision = None
    if add:
        decision = "add"
    elif supersede:
        decision = "supersede"
    result = call_tool(
        "remember",
        text=" ".join(text),
        scopes=scopes,
        decision=decision,
        predecessorUri=supersede,
        predecessorHash=hash,
        receipt=receipt,
        derivedFrom=derived_from,
        source=source,
        requestId=request_id,
    ).data
    if as_json:
        print_json(result)
    elif result["outcome"] == "candidates":
        _print_facts(result["candidates"])
        say("Nothing was written. Run it again with --add, or with --supersede ID --hash HASH.")
    else:
        subject = result.get("memory", {}).get("id", "")
        if "predecessorUri" in result:
            subject = f"{result['predecessorUri'].rpartition('/')[2]} by {subject}"
        _report(result, subject)


@commands.command(epilog=example('pm recall "which Postgres does staging run?" --scope infra'))
def recall(
    query: Annotated[list[str], typer.Argument(help="Words or a question.")],
    scopes: Scopes = None,
    max_facts: Annotated[int | None, typer.Option(help="Default 8.")] = None,
    max_tokens: Annotated[int | None, typer.Option(help="Default 512.")] = None,
    filter: Annotated[str | None, typer.Option(help="As for `pm search`.")] = None,
    semantic_only: SemanticOnly = False,
    as_json: JsonOption = False,
) -> None:
    """Find the current facts of some scopes."""
    options = {"maxFacts": max_facts, "maxTokens": max_tokens, "semanticOnly": semantic_only}
    found = call_tool("recall", query=" ".join(query), scopes=scopes, filter=filter, **options).data
    if as_json:
        print_json(found)
        return
    _print_facts(found["facts"])
    if "hint" in found:
        warn(found["hint"])


@commands.command(
    epilog=example(
        'pm capture "Queue options" --preset research --file findings.md',
        'pm capture "Retry policy" "Three tries, then the dead letter queue." --tag jobs',
    )
)
def capture(
    title: Annotated[str, typer.Argument(help="It also names the file.")],
    content: Annotated[
        str | None, typer.Argument(help="The note. Default: standard input.")
    ] = None,
    file: Annotated[Path | None, typer.Option(help="Read the note from this file.")] = None,
    preset: Annotated[
        str | None,
        typer.Option(
            help="blank, decision, research, meeting, project, source-summary, prompt-pattern, "
            "idea, person or company."
        ),
    ] = None,
    tags: Annotated[list[str] | None, typer.Option("--tag", help="Repeatable.")] = None,
    source: Source = None,
    collision_policy: Annotated[
        str | None,
        typer.Option(help="If the note exists: open_existing, create_with_suffix or overwrite."),
    ] = None,
    request_id: RequestId = None,
    as_json: JsonOption = False,
) -> None:
    """Write a longer note under .memory/notes/."""
    if content in (None, "-"):
        content = read_text(file)
    elif file:
        raise invalid("give the note either as an argument or with --file.")
    options = {"preset": preset, "collisionPolicy": collision_policy, "requestId": request_id}
    result = call_tool("capture", title=title, content=content, tags=tags, source=source, **options)
    if as_json:
        print_json(result.data)
    else:
        _report(result.data, result.data["path"])


@commands.command(epilog=example("pm request-status deploy-note-1"))
def request_status(
    request_id: Annotated[str, typer.Argument(help="The id that the write was given.")],
    as_json: JsonOption = False,
) -> None:
    """Say whether a write with a request id landed."""
    status = call_tool("request_status", requestId=request_id).data
    if as_json:
        print_json(status)
    else:
        say(status["status"])


def read_text(file: Path | None) -> str:
    """A file, or standard input unless that is a terminal, in any common encoding."""
    from pm_memory.base.files import decode

    data = b""
    if file and str(file) != "-":
        try:
            with file.open("rb") as opened:
                data = opened.read(_MOST_BYTES + 1)
        except (FileNotFoundError, IsADirectoryError):
            raise PmError("NOT_FOUND", f"there is no file {safe_repr(file)}.") from None
    elif not sys.stdin.isatty():
        data = sys.stdin.buffer.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise PmError("TOO_LARGE", "the input is over 4 MB. A note holds 16 KiB, and a pack 1 MB.")
    text = decode(data)
    if text is None:
        raise invalid("the input is not text.")
    return text


def _report(result: dict[str, Any], subject: str) -> None:
    notes = [f"{result['outcome']} {subject}".strip()]
    if result.get("replayed"):
        notes.append("an earlier request did this")
    if "redactions" in result:
        notes.append(describe_redactions(result["redactions"]))
    say("; ".join(notes) + ".")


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
