"""The command line: every command's place in `pm --help`, and how errors become messages.

A command's module is imported only when that command runs, so start-up does not grow with them.
"""

import io
import os
import re
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperGroup

from pm_memory import __version__
from pm_memory.errors import PmError
from pm_memory.store.db import coded_errors


class Entry(NamedTuple):
    name: str
    module: str  # in this folder; its `commands` has the command
    summary: str


SECTIONS = {
    "Everyday": [
        Entry("init", "setup", "Set this project up."),
        Entry("import", "transfer", "Import a file, or what the repository already knows."),
        Entry("add", "memories", "Save a memory."),
        Entry("search", "search", "Search memories and documents."),
        Entry("list", "memories", "List memories, newest first."),
        Entry("show", "memories", "Show whole memories."),
        Entry("edit", "memories", "Change, pin or revert a memory, or mark a todo done."),
        Entry("forget", "memories", "Retire memories, or erase them."),
        Entry("why", "review", "Show what memory says about a file."),
        Entry("inbox", "review", "Go through what may be worth remembering."),
        Entry("review", "review", "Confirm, edit or retire stale memories."),
        Entry("sync", "sync", "Exchange team memories with a remote."),
        Entry("changes", "evidence", "Show what others changed since you last looked."),
        Entry("ui", "serve", "Browse and edit memories on a local page."),
        Entry("status", "maintenance", "Show counts, the model and the last sync."),
        Entry("doctor", "maintenance", "Check the store and the set-up, and fix them."),
    ],
    "Keep memory true": [
        Entry("check", "review", "List the memories that the code has moved away from."),
        Entry("conflicts", "sync", "List what was changed in two places at once."),
        Entry("resolve", "sync", "Choose a version there. For a todo: `edit --resolve`."),
        Entry("diff", "evidence", "Compare two revisions of a memory."),
        Entry("impact", "evidence", "Print the rules and decisions that a change touches."),
    ],
    "See what agents get": [
        Entry("context", "search", "Print the memories that an agent would get: a pack."),
        Entry("log", "memories", "Show what was saved and delivered, and why."),
        Entry("trace", "evidence", "Label and replay searches and deliveries."),
        Entry("ask", "evidence", "Answer from memory with citations, and check claims."),
        Entry("section", "evidence", "Cite a document's section in a way that outlasts edits."),
        Entry("diagnose", "graph", "Explain why a search does or does not find something."),
        Entry("verify", "evidence", "Check whether a saved pack still holds."),
        Entry("related", "graph", "List a memory's or document's links, and similar ones."),
        Entry("graph", "graph", "See how memories, documents and files are linked."),
    ],
    "Bring in and take out": [
        Entry("export", "transfer", "Write out the whole log."),
        Entry("compile", "compiled", "Write team memory for agents that cannot run pm."),
        Entry("collection", "collections", "Search folders outside the repository too."),
        Entry("transcripts", "transfer", "Make past conversations searchable."),
    ],
    "Scoped facts and notes": [
        Entry("remember", "facts", "Store a fact in a scope. /pm-remember is like `add`."),
        Entry("recall", "facts", "Find the facts of some scopes."),
        Entry("capture", "facts", "Write a longer note as a Markdown file."),
        Entry("request-status", "facts", "Say whether a write with a request id landed."),
    ],
    "Set up and maintain": [
        Entry("demo", "maintenance", "Watch pm work in a temporary repository."),
        Entry("install", "setup", "Add pm to another coding agent."),
        Entry("uninstall", "setup", "Take pm out again. The memories stay."),
        Entry("generate", "setup", "Rewrite the instructions and skills for this version."),
        Entry("index", "maintenance", "Bring every index and vector up to date."),
        Entry("serve", "serve", "Run the MCP server. Clients start it themselves."),
        Entry("hook", "setup", "Answer a client's hook."),
    ],
}
ENTRIES = {entry.name: entry for entries in SECTIONS.values() for entry in entries}
ENDINGS = """Ways to end a memory. `pm edit ID --restore` undoes all but the last:
  Wrong or outdated  pm forget ID               retires it
  Replaced           pm add … --supersedes ID   supersedes it
  Done (todo, bug)   pm edit ID --resolve       resolves it
  Not for the team   pm edit ID --visibility …  retires it, and saves a copy
  A secret           pm forget ID --purge       deletes it from every file"""


class _Commands(Mapping[str, Any]):
    """The commands by name. Each is built when it is asked for."""

    def __iter__(self) -> Iterator[str]:
        return iter(ENTRIES)

    def __len__(self) -> int:
        return len(ENTRIES)

    def __getitem__(self, name: str) -> Any:
        module = import_module(f"{__package__}.{ENTRIES[name].module}")
        parent = typer.Typer(rich_markup_mode=None)
        parent.add_typer(module.commands)
        return typer.main.get_group(parent).commands[name]


class Menu(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**{**options, "commands": _Commands()})

    def format_help(self, ctx: Any, formatter: Any) -> None:
        """It fits a screen of 24 lines, unless all commands are asked for."""
        formatter.write(f"Usage: pm COMMAND [ARGS]...\n\n{self.help}\n")
        width = max(map(len, ENTRIES))
        for title in SECTIONS if ctx.meta.get("all") else ["Everyday"]:
            with formatter.section(title):
                formatter.write_dl([(e.name.ljust(width), e.summary) for e in SECTIONS[title]])
        formatter.write(
            "\n`pm --help-all` lists every command, and `pm COMMAND --help` explains one.\n"
        )


app = typer.Typer(
    name="pm",
    cls=Menu,
    help="Project memory for Claude Code and other coding agents.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # rich would double the time that `--help` takes
    pretty_exceptions_enable=False,  # it prints local variables, which may be secrets
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@app.callback(invoke_without_command=True)
def _options(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version")] = False,
    help_all: Annotated[bool, typer.Option("--help-all")] = False,
) -> None:
    if version:
        typer.echo(f"pm {__version__}")
    elif help_all:
        context.meta["all"] = True
        typer.echo(context.get_help() + "\n`pm --version` prints the version.")
    elif context.invoked_subcommand:
        return
    else:
        context.fail("Missing command.")
    raise typer.Exit


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        with coded_errors():
            status = app(standalone_mode=False)
        sys.exit(status if isinstance(status, int) else 0)
    except typer.Abort:
        sys.exit(1)
    except typer.TyperException as error:
        typer.echo(_usage_error(error), err=True)
        sys.exit(2)
    except PmError as error:
        typer.echo(str(error), err=True)
        sys.exit(1)
    except BrokenPipeError:  # as in `pm list | head`
        os._exit(0)


def _usage_error(error: Any) -> str:
    from pm_memory.redact.scrub import redact

    message: str = error.format_message()
    kind = type(error).__name__  # typer does not export these classes
    if kind == "NoArgsIsHelpError":  # a group that was given no command shows its help
        return message
    command = error.ctx.command_path if getattr(error, "ctx", None) else "pm"
    code = "FIELD_REQUIRED" if kind == "MissingParameter" else "INVALID_ARGUMENT"
    message = redact(message[:1000], block=False).text
    unknown = re.match(r"No such (?:command '|option: --)/?(?:pm[-:])?([\w-]{4,})", message)
    if unknown and unknown[1] in ENTRIES and "pm-" in unknown[0]:
        return f"{code}: {message} Type /pm-{unknown[1]} in Claude Code, not in a shell."
    if unknown and unknown[1] in ENDINGS:  # as in `pm retire` and `pm forget --resolve`
        return f"{code}: {message}\n{ENDINGS}"
    return f"{code}: {message} See `{command} {'--help-all' if command == 'pm' else '--help'}`."
