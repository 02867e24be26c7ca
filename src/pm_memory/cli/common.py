"""What the commands share: reading, printing, and making a command from a tool's definition."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from pm_memory import operations
from pm_memory.base.files import decode
from pm_memory.errors import PmError, invalid
from pm_memory.memories import render, team
from pm_memory.model import Record, clip
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store.workspace import Workspace
from pm_memory.text.visible import without_invisible
from pm_memory.tool import Param, Reply, to_snake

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


def workspace(*, quiet: bool = False) -> Workspace:

    ws = Workspace.open(source="cli")
    if not quiet:
        for problem in ws.settings.problems:
            warn(f"Warning: {problem}.")
    return ws


def warn_if_unfetched(ws: Workspace) -> None:
    if team.is_unfetched(ws):
        warn(team.UNFETCHED)


def call_tool(name: str, **arguments: Any) -> Reply:

    with workspace() as ws:
        return operations.call(ws, operations.find(name), arguments)


def print_result(as_json: bool, data: Any, *lines: str) -> None:
    if as_json:
        print_json(data)
    else:
        say("\n".join(lines))


def print_reply(reply: Reply, as_json: bool) -> None:
    if as_json or reply.text is None:
        print_json(reply.data)
    else:
        say(reply.text)


def print_record(record: Record, *notes: str, body: bool = True) -> None:
    """A memory for a person: a headline, then its summary and any warnings."""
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
    details = [record.content.get("command", ""), record.summary] if body else []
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


_TYPES: dict[str, Any] = {"integer": int, "boolean": bool, "strings": list[str]}


def command(
    group: typer.Typer,
    tool: str,
    *examples: str,
    name: str | None = None,
    arguments: tuple[str, ...] = (),
    without: tuple[str, ...] = (),
) -> Callable[[Callable[..., None]], None]:
    """Add a function to `group`, with the tool's parameters as options beside its own.

    The function gets those that were given as its first argument. `arguments` names the ones that
    go by position, and one that ends in `...` may be several words.
    """
    params = {param.name: param for param in operations.find(tool).params}
    added = {}
    for argument in arguments:
        param = params.pop(argument.removesuffix("..."))
        added[param.name] = _argument(param, has_words=argument != param.name)
    added |= {name: _option(param) for name, param in params.items() if name not in without}

    def register(function: Callable[..., None]) -> None:
        def run(**values: Any) -> None:
            given = {name: values.pop(parameter.name) for name, parameter in added.items()}
            for name in given:
                if f"{name}..." in arguments:
                    given[name] = " ".join(given[name])
            function({name: value for name, value in given.items() if value is not None}, **values)

        _, *own = signature(function).parameters.values()
        own = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in own]
        run.__signature__ = Signature([*added.values(), *own])  # type: ignore[attr-defined]
        called = name or function.__name__.replace("_", "-")
        group.command(called, help=function.__doc__, epilog=example(*examples))(run)

    return register


def plain(group: typer.Typer, tool: str, about: str, *examples: str, **options: Any) -> None:
    """Add a command that only calls a tool and prints its reply."""

    def run(given: dict[str, Any], as_json: JsonOption = False) -> None:
        print_reply(call_tool(tool, **given), as_json)

    run.__name__, run.__doc__ = tool, about
    command(group, tool, *examples, **options)(run)


def _argument(param: Param, *, has_words: bool) -> Parameter:
    metavar, type = to_snake(param.name).upper(), _TYPES.get(param.kind, str)
    if has_words:
        metavar, type = f"{metavar}...", list[str]
    annotation = Annotated[type, typer.Argument(metavar=metavar, help=_help(param))]  # type: ignore[valid-type]
    return Parameter(f"{param.name}_", Parameter.KEYWORD_ONLY, annotation=annotation)


def _option(param: Param) -> Parameter:
    flags = param.flags or f"--{to_snake(param.name).replace('_', '-')}"
    option = typer.Option(*flags.split(), help=_help(param), show_default=False)
    annotation = Annotated[_TYPES.get(param.kind, str) | None, option]  # type: ignore[valid-type]
    return Parameter(f"{param.name}_", Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _help(param: Param) -> str:
    sentences = [param.help or param.about, ", ".join(param.choices)]
    if param.bounds:
        sentences.append("From {:,} to {:,}".format(*param.bounds))
    if param.kind == "strings":
        sentences.append("Repeatable")
    return " ".join(f"{sentence}." for sentence in sentences if sentence)
