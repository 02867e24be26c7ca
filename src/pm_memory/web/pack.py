"""The Pack preview: what an agent gets for a task."""

from typing import NamedTuple

from pm_memory.base import paths
from pm_memory.delivery import task as task_pack
from pm_memory.delivery.pack import MAX_TOKENS, MIN_TOKENS, Pack
from pm_memory.errors import invalid
from pm_memory.model import Json, Record
from pm_memory.ranking import loader
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Param
from pm_memory.web.calls import Call, piece


class Line(NamedTuple):
    text: str
    tag: str = ""  # the start of the text, if that names a memory
    memory: Record | None = None


def form(ws: Workspace, args: Arguments) -> Json:
    return piece("pack", budget=ws.settings.get("pack.max_tokens"), most=MAX_TOKENS)


def preview(ws: Workspace, args: Arguments) -> Json:
    task = args.get("task", "").strip()
    files = [paths.relative(ws.project, ws.cwd, file) for file in args.get("files", ()) if file]
    budget = _budget(args.get("maxTokens") or str(ws.settings.get("pack.max_tokens")))
    built = task_pack.build(ws, task_pack.Request(task, files, max_tokens=budget), dry_run=True)
    return piece(
        "preview",
        pack=built,
        lines=[_line(line, built) for line in built.text.split("\n")],
        has_task=bool(task or files),
        budget=budget,
        reason=loader.load(ws).reason if task else None,
    )


def _budget(typed: str) -> int:
    if not (typed.isdecimal() and len(typed) < 10 and MIN_TOKENS <= int(typed) <= MAX_TOKENS):
        raise invalid(f"the budget must be a whole number from {MIN_TOKENS} to {MAX_TOKENS:,}.")
    return int(typed)


def _line(text: str, built: Pack) -> Line:
    if text.startswith("- ["):
        tag = text[: text.find("]") + 1]
        for record in built.memories:
            if record.id in tag:
                return Line(text, tag, record)
    return Line(text)


CALLS = {
    "pack": Call(form),
    "preview": Call(preview, (Param("task"), Param("files", "strings"), Param("maxTokens"))),
}
