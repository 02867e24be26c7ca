"""Commands that check what pm says: ask, section, diff, changes, impact and verify."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from pm_memory import git
from pm_memory.base import paths
from pm_memory.checks.repository import STAGED
from pm_memory.cli.common import (
    JsonOption,
    call_tool,
    command,
    example,
    plain,
    print_reply,
    read_text,
    workspace,
)
from pm_memory.errors import invalid
from pm_memory.memories import team
from pm_memory.text.compiled import is_compiled
from pm_memory.text.visible import printable
from pm_memory.tool import Arguments, Reply

commands = typer.Typer()


plain(
    commands,
    "ask",
    "Print the sentences that answer a question. It checks evidence, not truth.",
    'pm ask "how long is the refund window?" --claim "Refunds take 30 days"',
    arguments=("question...",),
)
plain(
    commands,
    "diff",
    "Compare two revisions of a memory.",
    "pm diff k3v9",
    "pm diff k3v9 --from 1 --to 3",
    arguments=("id",),
)


@command(
    commands,
    "section",
    "pm section docs/setup.md#install",
    "pm section REFERENCE",
    arguments=("target",),
    without=("heading",),
)
def section(
    given: Arguments,
    heading: Annotated[str | None, typer.Argument(help="With a plain path: the heading.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Make a durable reference to a document's section, or find one again after edits."""
    print_reply(call_tool("section", heading=heading, **given), as_json)


@command(commands, "changes", "pm changes", "pm changes v1.4.0", "pm changes --since 12h")
def changes(
    given: Arguments,
    since: Annotated[str | None, typer.Argument(help="The same as --since.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show what others have changed since you last looked, with the text before and after.

    With --since, show all that has changed since then, documents too.
    """
    if since or "since" in given:
        print_reply(call_tool("changes", **{"since": since, **given}), as_json)
        return
    with workspace() as ws:
        unseen = team.unseen(ws)
        shown = unseen[: given.get("limit", 50)]
        omitted = len(unseen) - len(shown)
        lines = [line for change in shown for line in change.lines()]
        if omitted:
            lines.append(f"{omitted} lighter changes are not shown: see `pm changes 30d`.")
        if unseen:
            lines.append("Take one back with `pm edit ID --revert`, or all of a conversation's")
            lines.append("with `pm edit --revert-conversation CONVERSATION`.")
        else:
            lines.append(f"Nothing new from others. Last sync: {team.sync_state(ws)}")
        listed = [change.as_json() for change in shown]
        data = {"since": team.last_looked(ws), "memories": listed, "docs": [], "omitted": omitted}
        print_reply(Reply(data, "\n".join(lines)), as_json)
        team.mark_seen(ws)


@command(
    commands,
    "impact",
    "pm impact main..HEAD",
    "pm impact src/payments/refunds.py",
    without=("range",),
)
def impact(
    given: Arguments,
    subjects: Annotated[
        list[str] | None,
        typer.Argument(metavar="[RANGE | PATH...]", help="Default: the uncommitted changes."),
    ] = None,
    staged: Annotated[bool, typer.Option("--staged", help="What git would commit now.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 if a rule is broken.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Print the rules and decisions that a change touches, as Markdown for a pull request."""
    named = list(subjects or ())
    if staged:
        given["range"] = STAGED
    elif named and _is_range(named[0]):
        given["range"] = named.pop(0)
    given["files"] = named + given.get("files", [])
    reply = call_tool("impact", **given)
    print_reply(reply, as_json)
    for each in reply.data["broken"]:
        if each["visibility"] != "team" and not as_json:  # the report leaves it out
            line = f"{each['path']}:{each['line']} breaks your rule {each['id']}: {each['title']}"
            typer.echo(printable(line), err=True)
    if strict and reply.data["broken"]:
        raise typer.Exit(1)


def _is_range(subject: str) -> bool:
    """A mistyped branch must fail, and not pass for a file that nothing bears on."""
    if Path(subject).exists() or ".." in subject.replace("\\", "/").split("/"):
        return False
    with workspace() as ws:
        is_path = ".." not in subject and paths.looks_like_path(ws.project.root, subject)
        return not is_path or git.Repo(ws.project).resolve(subject) is not None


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
