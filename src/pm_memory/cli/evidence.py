"""Commands that check what pm says: ask, section, diff, changes, impact, verify and trace."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from pm_memory import export, git
from pm_memory.base import paths
from pm_memory.checks.repository import STAGED
from pm_memory.cli.common import (
    JsonOption,
    call_tool,
    command,
    example,
    plain,
    print_reply,
    print_result,
    read_text,
    workspace,
)
from pm_memory.errors import invalid
from pm_memory.memories import team
from pm_memory.model import counted
from pm_memory.store import traces
from pm_memory.text.compiled import is_compiled
from pm_memory.text.visible import printable
from pm_memory.tool import Arguments, Reply
from pm_memory.traces import reading
from pm_memory.traces.labels import replay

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
        where = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        problem = f"is not valid JSON{where}" if text.strip() else "is empty"
    raise invalid(f"that file {problem}. Save a pack with `pm context --output`.")


trace = typer.Typer(no_args_is_help=True)
commands.add_typer(trace, name="trace", help="See, label and replay searches and deliveries.")

plain(
    trace,
    "traces",
    "List recent searches and deliveries, newest first.",
    "pm trace list -n 50",
    name="list",
    without=("id",),
)
plain(
    trace,
    "traces",
    "Show one trace, with the signals behind each memory.",
    "pm trace show 12",
    name="show",
    arguments=("id",),
    without=("limit",),
)
plain(
    trace,
    "label_trace",
    "Say whether a memory belonged in a trace.",
    "pm trace label 12 k3v9 irrelevant",
    name="label",
    arguments=("trace", "memory", "verdict"),
)


@trace.command("replay", epilog=example("pm trace replay"))
def run_replay(as_json: JsonOption = False) -> None:
    """Run the labelled traces again, and score what arrives now."""
    with workspace() as ws:
        scores = replay(ws)
    lines = []
    for result in scores["results"]:
        kinds = [name for name in ("found", "missed", "noise", "avoided") if result[name]]
        found = "; ".join(f"{kind} {', '.join(result[kind])}" for kind in kinds)
        lines.append(f"{result['trace']}: {found}")
    shares = [name for name in ("recall", "precision") if scores[name] is not None]
    lines += [f"{name}: {scores[name]:.2f}" for name in shares]
    nothing = "No trace has a label yet. Add some with `pm trace label`."
    print_result(as_json, scores, *lines or [nothing])


@trace.command("export", epilog=example("pm trace export --output traces.jsonl"))
def export_traces(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file. Default: standard output.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One object, not JSON Lines.")] = False,
) -> None:
    """Write out every trace with its labels, as JSON Lines."""
    with workspace() as ws:
        stored = traces.recent(traces.deliveries(ws), traces.MAX_TRACES + traces.MAX_LABELS)[::-1]
        pairs = zip(stored, reading.described(ws, stored), strict=True)
        found = [{**described, "situation": each.situation} for each, described in pairs]
        rows = [{"results": found}] if as_json else found
        lines = [json.dumps(row, ensure_ascii=False) + "\n" for row in rows]
        if output:
            export.save(ws, lines, output)
        else:
            typer.echo("".join(lines), nl=False)


@trace.command(epilog=example("pm trace delete 12", "pm trace delete --all"))
def delete(
    ids: Annotated[list[int] | None, typer.Argument(metavar="[TRACE]...")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every trace.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Erase traces, with their labels."""
    if bool(ids) == everything:
        raise invalid("give the numbers of some traces, or `--all`.")
    with workspace() as ws:
        known = [reading.require(ws, id).id for id in ids or ()]
        count = traces.delete(traces.deliveries(ws), known or None)
    print_result(as_json, {"deleted": count}, f"Deleted {counted(count, 'trace')}.")
