"""What the commands share. Command modules import the core inside functions, to start fast."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pm_memory.errors import PmError, invalid
from pm_memory.redact.safe_text import safe_repr
from pm_memory.text.visible import without_invisible

if TYPE_CHECKING:
    from pm_memory.model import Record
    from pm_memory.store.workspace import Workspace
    from pm_memory.tool import Reply

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Report, and save nothing.")]
IdArgument = Annotated[str, typer.Argument(metavar="ID", help="A memory's id, or its start.")]
TypesOption = Annotated[
    list[str] | None, typer.Option("--type", "-t", help="Keep this type only. Repeatable.")
]
FilesOption = Annotated[
    list[str] | None, typer.Option("--file", "-f", help="A path or glob. Repeatable.")
]

_MOST_BYTES = 4_000_000  # the longest pack, in the widest encoding
ENDINGS = """Ways to end a memory. `pm edit ID --restore` undoes all but the last:
  Wrong or outdated  pm forget ID               retires it
  Replaced           pm add … --supersedes ID   supersedes it
  Done (todo, bug)   pm edit ID --resolve       resolves it
  Not for the team   pm edit ID --visibility …  retires it, and saves a copy
  A secret           pm forget ID --purge       deletes it from every file"""
_IN_A_TERMINAL = {"red": "red", "blue": "blue", "green": "green", "violet": "magenta"}


def example(*lines: str) -> str:
    return "\b\nExample:\n" + "\n".join(f"  {line}" for line in lines)


def say(text: str = "") -> None:
    typer.echo(without_invisible(text))


def warn(text: str) -> None:
    typer.echo(text, err=True)


def print_json(data: Any) -> None:
    say(json.dumps(data, ensure_ascii=False, indent=2))


def interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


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
    if "\0" in text[:4096]:
        raise invalid("the input is not text.")
    return text


def workspace(*, quiet: bool = False) -> "Workspace":
    from pm_memory.store.workspace import Workspace

    ws = Workspace.open(source="cli")
    if not quiet:
        for problem in ws.settings.problems:
            warn(f"Warning: {problem}.")
    return ws


def call_tool(name: str, **arguments: Any) -> "Reply":
    from pm_memory import operations

    with workspace() as ws:
        return operations.call(ws, operations.find(name), arguments)


def print_result(as_json: bool, data: Any, *lines: str) -> None:
    if as_json:
        print_json(data)
    else:
        say("\n".join(lines))


def print_reply(reply: "Reply", as_json: bool) -> None:
    if as_json or reply.text is None:
        print_json(reply.data)
    else:
        say(reply.text)


def print_record(record: "Record", *notes: str, body: bool = True) -> None:
    """A memory for a person: a headline, then its summary and any warnings."""
    from pm_memory.memories import render
    from pm_memory.model import clip

    kind = typer.style(
        f"{render.label(record):<15}", fg=_IN_A_TERMINAL.get(record.traits.colour, "cyan")
    )
    marks = []
    if record.pinned:
        marks.append("pinned")
    if record.visibility != "team":
        marks.append(record.visibility)
    if record.content.get("folder"):
        marks.append(f"in {record.content['folder']}/")
    marks = [typer.style(f"({mark})", dim=True) for mark in [*marks, *notes]]
    title = typer.style(clip(record.title, 100), bold=True)
    say(" ".join([typer.style(record.id, fg="yellow"), kind, title, *marks]))
    details = []
    if body:
        details = [record.content.get("command", ""), record.summary]
    for detail in (clip(text, 240) for text in details if text and text != record.title):
        say(f"    {detail}")
    is_in_doubt = record.status != "current" or record.conflicts or record.is_stale
    colour = "red" if is_in_doubt else None
    for warning in render.warnings(record):
        say("    " + typer.style(render.unquoted(warning), fg=colour, dim=not colour))


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """A function that takes a label, how much is done and the total, and shows it on stderr."""
    if not sys.stderr.isatty():
        yield _progress_lines()
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bars:
        tasks: dict[str, Any] = {}

        def show(label: str, done: int, total: int) -> None:
            if label not in tasks:
                tasks[label] = bars.add_task(label)
            bars.update(tasks[label], completed=done, total=total)

        yield show


def _progress_lines() -> Callable[[str, int, int], None]:
    tenths: dict[str, int] = {}

    def show(label: str, done: int, total: int) -> None:
        if total >= 500 and tenths.get(label) != done * 10 // total:
            tenths[label] = done * 10 // total
            warn(f"{label}: {done}/{total}")

    return show
