"""Every command's place in `pm --help`. To add a command, add its line here.

A command's module is imported only when that command runs, so start-up does not grow with them.
"""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any, NamedTuple

import typer
from typer.core import TyperGroup


class Entry(NamedTuple):
    name: str
    module: str  # in this folder; its `commands` has the command
    summary: str


SECTIONS = {
    "Everyday": [
        Entry("init", "setup", "Set this project up."),
        Entry("add", "memories", "Save a memory."),
        Entry("search", "search", "Search memories and documents."),
        Entry("list", "memories", "List memories, newest first."),
        Entry("show", "memories", "Show whole memories."),
        Entry("edit", "memories", "Change, pin or resolve a memory."),
        Entry("forget", "memories", "Retire memories, or erase them."),
        Entry("why", "freshness", "Show what memory says about a file."),
        Entry("inbox", "inbox", "Go through what may be worth remembering."),
        Entry("sync", "sync", "Exchange team memories with a remote."),
        Entry("changes", "evidence", "Show what others changed since you last looked."),
        Entry("ui", "serve", "Browse and edit memories on a local page."),
    ],
    "Keep memory true": [
        Entry("check", "freshness", "List the memories that the code has moved away from."),
        Entry("review", "freshness", "Confirm, edit or retire each of those."),
        Entry("conflicts", "sync", "List what was changed in two places at once."),
        Entry("resolve", "sync", "Choose a version in such a conflict."),
        Entry("diff", "evidence", "Compare two revisions of a memory."),
        Entry("impact", "evidence", "Print the rules and decisions that a change touches."),
    ],
    "See what agents get": [
        Entry("context", "search", "Print the memories that an agent would get: a pack."),
        Entry("log", "memories", "Show what was saved and delivered, and why."),
        Entry("trace", "traces", "Label and replay searches and deliveries."),
        Entry("ask", "evidence", "Answer from memory with citations, and check claims."),
        Entry("section", "evidence", "Cite a document's section in a way that outlasts edits."),
        Entry("diagnose", "search", "Explain why a search does or does not find something."),
        Entry("verify", "evidence", "Check whether a saved pack still holds."),
        Entry("related", "graph", "List a memory's or document's links, and similar ones."),
        Entry("graph", "graph", "See how memories, documents and files are linked."),
    ],
    "Bring in and take out": [
        Entry("import", "transfer", "Import a file, or what the repository already knows."),
        Entry("export", "transfer", "Write out the whole log."),
        Entry("compile", "compiled", "Write team memory for agents that cannot run pm."),
        Entry("collection", "collections", "Search folders outside the repository too."),
        Entry("transcripts", "transcripts", "Make past conversations searchable."),
    ],
    "Scoped facts and notes": [
        Entry("remember", "facts", "Store a fact in a scope. To save a memory, use `add`."),
        Entry("recall", "facts", "Find the facts of some scopes."),
        Entry("capture", "facts", "Write a longer note as a Markdown file."),
        Entry("request-status", "facts", "Say whether a write with a request id landed."),
    ],
    "Set up and maintain": [
        Entry("status", "maintenance", "Show counts, the model and the last sync."),
        Entry("doctor", "maintenance", "Check the store and the set-up, and fix them."),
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

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, ENTRIES))
        for title, entries in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(entry.name.ljust(width), entry.summary) for entry in entries])
