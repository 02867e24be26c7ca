"""A memory that someone wants saved, and the checks that it is fit to store, and is news."""

import os
import re
import unicodedata
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

from pm_memory import model
from pm_memory.base import paths
from pm_memory.errors import PmError, invalid, required
from pm_memory.freshness.check import annotate
from pm_memory.memories import listings, render
from pm_memory.memory_types import COMMAND, CONSTRAINT, TASK_SUMMARY, TYPES
from pm_memory.model import Json, Record, clip, normalise, parse_choice, parse_type
from pm_memory.redact.safe_text import safe_repr
from pm_memory.redact.spans import UNCLOSED_NOTICE, UNCLOSED_PRIVATE
from pm_memory.store import memory_rows
from pm_memory.store.log_writer import check_limits
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner

MAX_SCOPES = 8
_WHOLE = 10**6  # characters: more than any text has
# How a command is known: a hook saw it run, a caller says so, or a build file only names it.
Evidence = Literal["observed", "claimed", "declared"]


class Draft(NamedTuple):
    content: Json  # any of model.CONTENT_FIELDS; None and "" mean "not given"
    visibility: str | None = None
    supersedes: tuple[str, ...] = ()
    source: Json | None = None  # added to what the connection says: task, path, line, …
    revises: str | None = None  # the memory that this rewrites, even under a new title
    revives: bool = True  # false leaves a retired or superseded memory as it is
    notes: tuple[str, ...] = ()  # what was left out of it, for the reply
    # The fingerprints, by id, of the memories that its author saw. If this is given, the save
    # rewrites no other memory, and none of these that has changed since.
    seen: dict[str, str] | None = None
    supersedes_everywhere: bool = False  # even where this branch's work has not arrived
    copy_of: Record | None = None  # the memory whose view of the code this one takes over


def new_draft(
    ws: Workspace,
    type: str,
    fields: Json,
    *,
    visibility: str | None = None,
    supersedes: Sequence[str] = (),
    source: Json | None = None,
    evidence: Evidence = "claimed",
    seen: dict[str, str] | None = None,
) -> Draft:
    """`fields` are those of `CONTENT_FIELDS`. One that is None or "" counts as not given."""
    content: Json = {**fields, "type": parse_type(type)}
    if content["type"] == COMMAND.name:
        content["evidence"] = evidence
        if evidence != "declared":  # it passes, unless the caller gives an exit code
            content["exitCode"] = fields.get("exitCode") or 0
        content.setdefault("folder", paths.within(ws.project, str(ws.cwd)))
        content.update(_without_leading_cd(ws, content))
    notes = []
    if content["type"] == TASK_SUMMARY.name and isinstance(content.get("files"), list):
        given = content["files"]  # a task may touch any file
        content["files"] = [file for file in given if not _is_outside(ws, file)]
        outside = len(given) - len(content["files"])
        if outside:
            notes.append(f"dropped {model.counted(outside, 'path')} outside the repository")
    return Draft(content, visibility, tuple(supersedes), source, notes=tuple(notes), seen=seen)


def _without_leading_cd(ws: Workspace, content: Json) -> Json:
    """`cd web && npm test` is the command `npm test` of the folder `web`, as hooks see it."""
    found = re.fullmatch(model.LEADING_CD, str(content.get("command", "")), re.DOTALL)
    if not found:
        return {}
    for start in (ws.project.root / str(content["folder"] or ""), ws.project.root):
        target = os.path.join(start, found["folder"].strip("'\""))
        folder = os.path.isdir(target) and paths.within(ws.project, target)
        if folder:
            return {"command": found["command"], "folder": folder}
    return {}


def _is_outside(ws: Workspace, file: object) -> bool:
    """What is no text at all is left for `prepare` to refuse."""
    try:
        if isinstance(file, str):
            paths.relative(ws.project, ws.cwd, file)
    except PmError:
        return True
    return False


def prepare(ws: Workspace, draft: Draft, clean: Cleaner) -> Draft:
    """The draft validated, redacted and in its stored form. Needs no lock."""
    content = {field: value for field, value in draft.content.items() if value not in (None, "")}
    unknown = [field for field in content if field not in model.CONTENT_FIELDS]
    if unknown:
        raise invalid(f"a memory has no field {safe_repr(unknown[0])}.")
    if "type" not in content:
        raise required("type")
    memory_rows.check_types(content)
    check_limits({**content, "supersedes": list(draft.supersedes), **(draft.source or {})})
    if len(content.get("when", "")) > model.MAX_WHEN:
        raise PmError(
            "TOO_LARGE", f"`when` is over {model.MAX_WHEN} characters. Use about 25 words."
        )
    content = {field: _tidy(value) for field, value in clean(content).items()}
    content = {field: value for field, value in content.items() if value != ""}
    if UNCLOSED_PRIVATE in clean.kinds and content.keys().isdisjoint(("summary", "command")):
        raise PmError("FIELD_REQUIRED", f"nothing is left of `summary`: {UNCLOSED_NOTICE}.")
    content["type"] = parse_type(content["type"])
    content["scopes"] = parse_scopes(content.get("scopes", [model.PROJECT_SCOPE]))
    if "severity" in content:
        content["severity"] = parse_choice("severity", content["severity"], model.SEVERITIES)
    _check_and_name(content)
    _make_paths_relative(ws, content)
    if "check" in content:
        content["check"] = _parse_check(ws, content["type"], content["check"])
    default = TYPES[content["type"]].visibility
    visibility = parse_choice("visibility", draft.visibility or default, model.VISIBILITIES)
    return draft._replace(content=content, visibility=visibility, source=clean(draft.source))


def parse_scopes(scopes: list[str]) -> list[str]:
    names = sorted({unicodedata.normalize("NFC", scope).strip().lower() for scope in scopes})
    if not names:
        raise PmError("MEMORY_SCOPES_REQUIRED", "give 1 to 8 `scopes`, such as `project`.")
    if len(names) > MAX_SCOPES:
        raise invalid(f"give at most {MAX_SCOPES} `scopes`.")
    for name in names:
        plain = all(char.isalnum() or char in "._:/@-" for char in name)
        if not (name[:1].isalnum() and plain and len(name) <= 64 and ".." not in name):
            raise invalid(
                f"{safe_repr(name)} is no scope. Use up to 64 letters, digits and `._:/@-`, "
                "starting with a letter or digit."
            )
    return names


def _parse_check(ws: Workspace, type: str, given: Json) -> Json:
    """Without its empty lists. Spaces count in a forbidden text, as in ` print(`."""
    check = {}
    for name, patterns in given.items():
        if name not in model.CHECK_FIELDS:
            raise invalid(
                f"a check has no {safe_repr(name)}. Use: {', '.join(model.CHECK_FIELDS)}."
            )
        if not isinstance(patterns, list):
            patterns = [patterns]
        patterns = [pattern for pattern in patterns if pattern not in (None, "")]
        if len(patterns) > model.MAX_PATTERNS or not all(map(model.is_pattern, patterns)):
            raise invalid(
                f"`{name}` takes up to {model.MAX_PATTERNS} patterns. Each is one line of at most "
                f"{model.MAX_PATTERN} characters, with more in it than `*`."
            )
        if name == "alsoChange":
            patterns = [paths.relative(ws.project, ws.cwd, pattern) for pattern in patterns]
        if patterns:
            check[name] = list(dict.fromkeys(patterns))
    if check and type != CONSTRAINT.name:
        raise invalid("only a constraint can have a check.")
    return check


def _tidy(value: Any) -> Any:
    if isinstance(value, list):
        return list(dict.fromkeys(filter(None, map(_tidy, value))))
    if isinstance(value, str):
        return value.replace("\r\n", "\n").strip()
    return value


def _check_and_name(content: Json) -> None:
    needed = TYPES[content["type"]].needs
    if needed not in content:
        raise required(needed)
    task = content.pop("task", None)
    if task:
        content["title"] = clip(task, model.MAX_TITLE)
        if len(task) > model.MAX_TITLE:
            content["task"] = task
    if "title" in content:
        content["title"] = " ".join(content["title"].split())
        # The title that an untitled memory is shown with does not make it another memory.
        if content["title"] == model.short_title(content.get("command") or content["summary"]):
            del content["title"]


def _make_paths_relative(ws: Workspace, content: Json) -> None:
    stored = partial(paths.relative, ws.project, ws.cwd)
    for field in content.keys() & {"files", "appliesTo"}:
        content[field] = paths.separated(ws.project.root, content[field])
    files = [stored(path) for path in content.get("files", ())]
    for index, target in enumerate(content.get("appliesTo", ())):
        route = target.startswith("/") and not paths.within(ws.project, target)
        if not route and paths.looks_like_path(ws.project.root, target):
            content["appliesTo"][index] = stored(target)
            files.append(stored(target))
    if files or "files" in content:
        content["files"] = list(dict.fromkeys(files))
    if "folder" in content:
        content["folder"] = stored(content["folder"])
        if content["folder"] == "**":  # the repository's root
            del content["folder"]


# The words of pm's own labels, warnings and footers.
_FRAME = (
    f"{render.OPEN} high failing unverified command stale conflict another version exists see pm "
    "conflicts files edited since weak match more not shown call search_memory get_memory "
    "may apply for these files come with their or by opens a title changed you were told "
    f"bug note failed attempt from {' '.join(entry.heading for entry in TYPES.values())}"
)


def quoted_memory(ws: Workspace, content: Json) -> Record | None:
    """The memory that this save quotes from a pack, by tag or title, if it adds no word to it."""
    fields = ("title", "summary", "reasoning", "command")
    text = " ".join(content.get(field, "") for field in fields)
    ids = [*render.TAG.findall(text), *re.findall(r"- \[(\w{10})\] ", text)]
    found = [ws.find(id) for id in ids[: model.MAX_ITEMS]]
    if render.OPEN_TAG in text:  # a pack may name a memory by title or command alone
        titles = re.findall(r"^- ([^[\n]+)", text, re.M)
        found += [listings.with_title(ws, title) for title in titles[: model.MAX_ITEMS]]
    quoted = [record for record in found if record]
    if not quoted:
        return None
    lines = [render.entry(record, length=_WHOLE) for record in annotate(ws, quoted)]
    known = _words_of(" ".join([_FRAME, *lines, *map(render.whole, quoted)]))
    body = content.get("summary", "")
    said = _words_of(body if render.TAG.search(body) or render.OPEN_TAG in body else text)
    return quoted[0] if all(word in known or word.isdigit() for word in said) else None


def repeats(record: Record, text: str) -> bool:
    """Whether `text` is the record's own summary, bare or as a pack shows it, at any length."""
    said = _plain(text)
    if not record.summary or said == _plain(record.summary):
        return said == _plain(record.summary)
    summary = _plain(render.inline(record.summary, _WHOLE))
    line = _plain(render.entry(record, length=_WHOLE).removeprefix(f"- {render.tag(record)} "))
    lead, _, files_and_notes = line.rpartition(summary)
    said = said.removeprefix(lead or f"{_plain(record.title)}: ").removesuffix(files_and_notes)
    was_cut = said.endswith("…") and len(said) > render.SUMMARY_CHARS // 2
    return summary.startswith(said[:-1]) if was_cut else said == summary


def fact_hash(text: str) -> str:
    """The same for a fact however it is cased, spaced, quoted or listed."""
    return model.digest(_plain(normalise(_plain(render.TAG.sub("", text)))).strip("\"'“”`. "))


def _plain(text: str) -> str:
    """`text` on one line, without the escapes, bullets and quote marks that pm adds to show it."""
    return " ".join(re.sub(r"(?m)^(?:> ?|[-*] )+", "", render.unquoted(text)).split())


def _words_of(text: str) -> set[str]:
    return set(re.findall(r"\w+", normalise(render.unquoted(text))))
