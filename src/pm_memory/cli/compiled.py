"""The command that writes team memory out for agents that cannot run pm."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, get_args

import typer

from pm_memory.capture.commands import make_unchecked_private
from pm_memory.cli.common import (
    JsonOption,
    call_tool,
    example,
    print_reply,
    print_result,
    warn,
    workspace,
)
from pm_memory.compiled import outputs
from pm_memory.compiled.outputs import Output, Request
from pm_memory.errors import PmError, invalid
from pm_memory.model import counted
from pm_memory.store.db import coded_errors
from pm_memory.store.workspace import Workspace

commands = typer.Typer()

_WATCH_SECONDS = 1.0
_MAX_BUSY_SHARE = 0.05  # of its time that `--watch` spends compiling


@commands.command(
    "compile",
    epilog=example(
        'pm compile --output docs/memory.md "review a change to billing"',
        "pm compile --rules",
        "pm compile --output docs/memory.md --check",
    ),
)
def compile_context(
    task: Annotated[
        list[str] | None, typer.Argument(metavar="[TASK]", help="Keep what bears on this.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The file, or the folder for rules or skills."),
    ] = None,
    rules: Annotated[
        bool, typer.Option("--rules", help="Write path-scoped rule files, in .claude/rules.")
    ] = False,
    skills: Annotated[
        bool, typer.Option("--skills", help="Write a skill for each area, in .claude/skills.")
    ] = False,
    max_tokens: Annotated[
        int | None, typer.Option("--max-tokens", help="Of each file. Default 4000.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing. Exit 1 if stale or edited by hand.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Overwrite edits made by hand.")] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Keep it current until Ctrl+C.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Write current team memory as Markdown, for agents and bots that cannot run pm.

    The task and the budget are remembered in the file, for the next run and for --check.
    """
    if rules and skills:
        raise invalid("give either --rules or --skills.")
    if check and (watch or force):
        raise invalid("--check writes nothing, so it does not go with --watch or --force.")
    if output and output.exists() and not output.is_file() and not output.is_dir():
        raise invalid("`--output` must name a regular file. Leave it out for standard output.")
    words = None if task is None else " ".join(task)
    request = Request("file", output and output.resolve(), words, max_tokens)
    if rules or skills:
        request = request._replace(layout="rules" if rules else "skills")
    elif not output:
        if check or watch:
            raise PmError("FIELD_REQUIRED", "name what to keep: --output, --rules or --skills.")
        print_reply(call_tool("compile_context", task=words, maxTokens=max_tokens), as_json)
        return
    with workspace() as ws:
        make_unchecked_private(ws)
        planned = outputs.plan(ws, request)
        if check:
            raise typer.Exit(0 if _report_check(planned, as_json) else 1)
        _report_writes(planned, outputs.write(planned, force=force), as_json)
        if watch:
            with suppress(KeyboardInterrupt):
                _watch(ws, request, as_json)


def _watch(ws: Workspace, request: Request, as_json: bool) -> None:
    """The code can make a memory stale too, so this compiles again rather than watch the store."""
    warn("Watching. Ctrl+C stops it.")
    last_fault, pause = "", _WATCH_SECONDS
    while True:
        time.sleep(pause)
        started = time.process_time()
        try:
            with coded_errors():
                planned = outputs.plan(ws, request)
                changed = outputs.write(planned, force=False)
            if changed:
                _report_writes(planned, changed, as_json)
            last_fault = ""
        except PmError as error:
            if str(error) != last_fault:
                warn(str(error))
            last_fault = str(error)
        pause = max(_WATCH_SECONDS, (time.process_time() - started) / _MAX_BUSY_SHARE)


def _shown(output: Output) -> str:
    with suppress(ValueError):  # on another drive
        return Path(os.path.relpath(output.path)).as_posix()
    return str(output.path)


def _report_check(planned: list[Output], as_json: bool) -> bool:
    states = ["current", *(output.verdict.state for output in planned)]
    state = max(states, key=get_args(outputs.State).index)
    files = [{"path": _shown(output), **output.verdict.as_json()} for output in planned]
    lines = [f"{f['state']}: {f['path']}: {'; '.join(f['reasons'])}." for f in files if not f["ok"]]
    data = {"ok": state == "current", "state": state, "files": files}
    print_result(as_json, data, *(lines or ["current."]))
    return state == "current"


def _report_writes(planned: list[Output], changed: list[Output], as_json: bool) -> None:
    files, lines = [], []
    for output in planned:
        page, path, outcome, contents = output.wanted, _shown(output), "removed", ""
        if page:
            outcome = "written" if output in changed else "unchanged"
            contents = f": {counted(len(page.included), 'memory')}, {len(page.left_out)} left out"
        files.append({"path": path, "outcome": outcome, **(page.as_json() if page else {})})
        lines.append(f"{outcome} {path}{contents}.")
    print_result(as_json, {"files": files}, *(lines or ["There is no team memory to compile."]))
