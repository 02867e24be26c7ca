"""Checking compiled pages against memory as it is now, and bringing their files up to date."""

from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from pm_memory.base.files import contained, decode, unix_lines, write_atomic
from pm_memory.compiled import pages
from pm_memory.compiled.pages import Layout, Page, Recipe
from pm_memory.errors import PmError, invalid
from pm_memory.model import Json
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store import memories
from pm_memory.store.oplog import is_purged
from pm_memory.store.workspace import Workspace
from pm_memory.text import compiled
from pm_memory.tool import Arguments, Param, Reply, Tool

State = Literal["current", "stale", "conflict"]
MAX_BYTES = 1_000_000
_NAMED_IDS = 5
_AHEAD = "holds memories that this clone lacks: run `pm sync` first"


class Verdict(NamedTuple):
    state: State
    reasons: tuple[str, ...] = ()

    def as_json(self) -> Json:
        return {"ok": self.state == "current", "state": self.state, "reasons": list(self.reasons)}


class Output(NamedTuple):
    """A file as it is, and as it should be."""

    path: Path
    found: str | None  # None if there is no such file
    wanted: Page | None  # None if there should be none
    is_ahead: bool  # it holds memories that have not reached this store
    verdict: Verdict


class Request(NamedTuple):
    """What is None is taken from the files that are there."""

    layout: Layout
    output: Path | None = None  # the file, or the folder of the rules or skills
    task: str | None = None
    max_tokens: int | None = None


def check_text(ws: Workspace, text: str) -> Verdict:
    """The verdict on a page that someone holds, by the recipe in its own mark."""
    if len(text) > MAX_BYTES:
        raise PmError("TOO_LARGE", "a compiled page is under 1 MB. Pass it unchanged.")
    if not compiled.is_compiled(text):
        raise invalid("that text was not written by `pm compile`. Pass it whole, with its mark.")
    recorded = pages.recipe_of(text)
    if recorded.layout not in get_args(Layout):
        raise invalid("that page's mark names no layout that this pm knows. Compile it again.")
    recipe = _recipe(Request(recorded.layout), [text])
    if recipe.layout == "file":
        return _verdict(text, pages.one_page(ws, recipe))
    by_path = pages.pages_by_area(ws, recipe).values()
    same = (page for page in by_path if pages.title_line(page.text) == pages.title_line(text))
    return _verdict(text, next(same, None))


def plan(ws: Workspace, request: Request) -> list[Output]:
    if request.layout == "file":
        assert request.output
        found = _read(request.output)
        return [_output(ws, request.output, pages.one_page(ws, _recipe(request, [found])))]
    folder = request.output or contained(ws.project.root, pages.FOLDERS[request.layout])
    if folder.is_file():
        raise invalid(f"{safe_repr(folder.name)} is a file. Name a folder for {request.layout}.")
    texts = {path: _read(path) for path in folder.glob(pages.FILE_PATTERNS[request.layout])}
    ours = {
        path: text
        for path, text in sorted(texts.items())
        if text and compiled.is_compiled(text) and pages.recipe_of(text).layout == request.layout
    }
    by_path = pages.pages_by_area(ws, _recipe(request, list(ours.values())))
    wanted = {contained(folder.resolve(), name): fitted for name, fitted in by_path.items()}
    paths = sorted({*wanted, *(path.resolve() for path in ours)})
    return [_output(ws, path, wanted.get(path)) for path in paths]


def _output(ws: Workspace, path: Path, wanted: Page | None) -> Output:
    found = _read(path)
    ids = compiled.read_mark(found or "").get("memories", {})
    is_ahead = any(not memories.get(ws.store, id) and not is_purged(ws.store, id) for id in ids)
    verdict = _verdict(found, wanted)
    if is_ahead and verdict.state == "stale":
        verdict = Verdict("stale", (_AHEAD,))
    return Output(path, found, wanted, is_ahead, verdict)


def write(outputs: list[Output], *, force: bool) -> list[Output]:
    """Write all of them or none. Returns those whose files changed."""
    edited = [output for output in outputs if output.verdict.state == "conflict"]
    if edited and not force:
        raise PmError(
            "COMPILE_CONFLICT",
            f"conflict: {safe_repr(edited[0].path.name)} {edited[0].verdict.reasons[0]}. Nothing "
            "was written. Save what it says as a memory, then add `--force` to overwrite it.",
        )
    ahead = [output for output in outputs if output.is_ahead]
    if ahead and not force:
        raise PmError(
            "COMPILE_CONFLICT",
            f"{safe_repr(ahead[0].path.name)} {_AHEAD}, or add `--force` to drop them. "
            "Nothing was written.",
        )
    changed = []
    for output in outputs:
        if output.wanted is None:
            output.path.unlink(missing_ok=True)
            if output.path.name == "SKILL.md":
                with suppress(OSError):  # it may hold someone's other files
                    output.path.parent.rmdir()
        elif (output.found or "").split() != output.wanted.text.split():
            write_atomic(output.path, output.wanted.text.encode())
        else:
            continue
        changed.append(output)
    return changed


def _read(path: Path) -> str | None:
    if not path.exists():
        return None
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise invalid(f"{safe_repr(path.name)} is a folder or over 1 MB. Name another file.")
    text = decode(path.read_bytes())
    if "\0" in text[:4096]:
        raise invalid(f"{safe_repr(path.name)} is a binary file. Name another.")
    return unix_lines(text) or None


def _recipe(request: Request, texts: list[str | None]) -> Recipe:
    earlier = pages.recipe_of(next(filter(None, texts), ""))
    task = earlier.task if request.task is None else request.task
    max_tokens = earlier.max_tokens if request.max_tokens is None else request.max_tokens
    recipe = pages.recipe_for(request.layout, task, max_tokens)
    return recipe._replace(by_meaning=earlier.by_meaning) if recipe.task == earlier.task else recipe


def _verdict(found: str | None, wanted: Page | None) -> Verdict:
    if found is None:
        return Verdict("stale", ("has not been written yet",))
    if not compiled.is_compiled(found):
        return Verdict("conflict", ("was not written by `pm compile`",))
    if not compiled.is_untouched(found):
        return Verdict("conflict", ("was edited by hand",))
    if wanted is None:
        return Verdict("stale", ("has no memories any more",))
    before, now = compiled.read_mark(found)["memories"], pages.hashes(wanted.included)
    changes = {
        "changed": [id for id in before if id in now and before[id] != now[id]],
        "no longer included": [id for id in before if id not in now],
        "would now be included": [id for id in now if id not in before],
    }
    reasons = [f"{_some(ids)} {change}" for change, ids in changes.items() if ids]
    lost_model = pages.recipe_of(found).by_meaning and not pages.recipe_of(wanted.text).by_meaning
    if reasons and lost_model:
        reasons.append("it was ranked with the embedding model, which this machine lacks")
    if not reasons and _scope(found) != _scope(wanted.text):
        reasons.append("its task, paths or description changed")
    return Verdict("stale" if reasons else "current", tuple(reasons))


def _scope(text: str) -> tuple[list[str], str]:
    return text.lstrip("\ufeff").partition(compiled.MARK)[0].split(), pages.recipe_of(text).task


def _some(ids: list[str]) -> str:
    named = ", ".join(safe_repr(id).strip("'") for id in ids[:_NAMED_IDS])
    if len(ids) > _NAMED_IDS:
        named += f" and {len(ids) - _NAMED_IDS} more"
    return named


def _compile_context(ws: Workspace, args: Arguments) -> Reply:
    if args.get("check"):
        verdict = check_text(ws, args["check"])
        return Reply(verdict.as_json(), ": ".join([verdict.state, *verdict.reasons]) + ".")
    budget = args.get("maxTokens", pages.DEFAULT_TOKENS)
    fitted = pages.one_page(ws, pages.recipe_for("file", args.get("task", ""), budget))
    return Reply({"markdown": fitted.text, **fitted.as_json()}, fitted.text)


TOOLS = (
    Tool(
        "compile_context",
        "Call to hand team memory to an agent or a reviewer that cannot run pm.",
        "Returns Markdown with no private memory, and writes no file.",
        (
            Param("task", about="Keep what bears on this"),
            Param("maxTokens", "integer", f"Default {pages.DEFAULT_TOKENS}", bounds=pages.BUDGETS),
            Param("check", about="Earlier output: says if it is current, stale or in conflict"),
        ),
        _compile_context,
        read_only=True,
    ),
)
