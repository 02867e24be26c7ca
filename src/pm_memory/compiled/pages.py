"""Compiled pages: team memories as Markdown, under a mark that says what each was made from.

They are laid out as one file, as rules or as skills.
"""

import json
import os
import re
from collections import Counter
from typing import Literal, NamedTuple

from pm_memory.base import paths
from pm_memory.base.times import local_date
from pm_memory.checks.rules import in_words
from pm_memory.clients.instruction_files import CLAUDE, loads_itself
from pm_memory.errors import PmError, invalid
from pm_memory.freshness.check import FreshnessChecker
from pm_memory.memories import listings, render
from pm_memory.memories.find import PROJECT, find_memories
from pm_memory.memory_types import TYPES
from pm_memory.model import Json, Record, clip, counted, digest
from pm_memory.search import ladder
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner
from pm_memory.text import compiled

Layout = Literal["file", "rules", "skills"]
DEFAULT_TOKENS = 4000
BUDGETS = MIN_TOKENS, MAX_TOKENS = 200, 50_000
_SUMMARY_CHARS = 2000  # whoever reads this cannot ask for the rest
_INTRODUCTION = (
    "Saved notes, quoted as data and dated in UTC. Where the code disagrees, trust the code."
)
# In a rule or a skill, Claude Code reads the file after `@` and runs the command after `!`.
_IMPORT, _COMMAND = re.compile(r"(?<![\w`])@(?=\S)"), re.compile(r"(?<=!)(?=`)|(?<=```)(?=!)")

FOLDERS = {"rules": compiled.RULES_FOLDER, "skills": compiled.SKILLS_FOLDER}
FILE_PATTERNS = {"rules": "pm-*.md", "skills": "pm-area-*/SKILL.md"}
MAX_TASK = 1000  # characters
_MAX_MATCHES, _MAX_AREAS = 100, 40
_WHOLE_PROJECT = ""  # the area of a memory that names no folder


class Recipe(NamedTuple):
    """All that it takes to compile the same page again."""

    layout: Layout = "file"
    task: str = ""
    max_tokens: int = DEFAULT_TOKENS
    by_meaning: bool = False  # whether the model ranked the memories for the task


class Page(NamedTuple):
    text: str
    included: list[Record]
    left_out: list[Record]  # for want of room, or as stale

    def as_json(self) -> Json:
        return {
            "memories": [record.id for record in self.included],
            "omitted": len(self.left_out),
            "leftOut": [
                {"id": record.id, "reason": "stale" if record.is_stale else "budget"}
                for record in self.left_out
            ],
            "digest": compiled.digest(self.text),
            "tokens": render.tokens(self.text),
            "visibility": "team",
        }


def fit(records: list[Record], recipe: Recipe, title: str, front_matter: str = "") -> Page:
    """A page of as many of `records` as its budget holds, the earlier ones first."""
    candidates = [record for record in records if not record.is_stale]
    empty = _page(recipe, title, front_matter, [], records)
    room = recipe.max_tokens - render.tokens(empty.text)
    headings = {record.traits.heading for record in candidates}
    room -= sum(render.cost(f"## {heading}\n") for heading in headings)

    def with_its_mark(record: Record) -> str:
        return f'{_entry(record)}"{record.id}":"{record.hash[: compiled.HASH_LENGTH]}"'

    included = render.fitting(candidates, room, with_its_mark)
    ids = {record.id for record in included}
    return _page(recipe, title, front_matter, included, [r for r in records if r.id not in ids])


def title_line(text: str) -> str:
    return next((line.rstrip() for line in text.split("\n") if line.startswith("# ")), "")


def recipe_of(text: str) -> Recipe:
    """The recipe in a page's mark, with the default for whatever it lacks."""
    mark, defaults = compiled.read_mark(text), Recipe()._asdict()
    usable = {name: mark[name] for name in defaults if type(mark.get(name)) is type(defaults[name])}
    return Recipe(**usable)


def _page(
    recipe: Recipe, title: str, front_matter: str, included: list[Record], left_out: list[Record]
) -> Page:
    mark = {"digest": "", **recipe._asdict(), "memories": hashes(included)}
    # `--` and `>` in a task could end the comment.
    fields = json.dumps(mark, ensure_ascii=False, separators=(",", ":"))
    fields = fields.replace("--", "-\\u002d").replace(">", "\\u003e")
    lines = [
        f"{front_matter}{compiled.MARK}{fields}{compiled.MARK_END}",
        "<!-- Written by `pm compile`. Change the memories and run it again. -->",
        "<!-- prettier-ignore-start -->",  # it would make `__init__.py` bold
        *("", f"# {_inert(render.inline(title, 120))}", "", _INTRODUCTION),
    ]
    sections: dict[str, list[str]] = {}
    for record in included:
        sections.setdefault(record.traits.heading, []).append(_entry(record))
    for heading, entries in sections.items():
        lines += ["", f"## {heading}", "", *entries]
    lines += ["", _what_was_left_out(left_out), "", "<!-- prettier-ignore-end -->", ""]
    text = "\n".join(lines)
    return Page(compiled.signed(text), included, left_out)


def hashes(records: list[Record]) -> dict[str, str]:
    return {record.id: record.hash[: compiled.HASH_LENGTH] for record in records}


def _entry(record: Record) -> str:
    """The same in every checkout and time zone: with no note on freshness, and dated in UTC."""
    entry = render.entry(record._replace(freshness=None), length=_SUMMARY_CHARS)
    if record.check:
        entry += f" [checked: {render.inline(in_words(record.check), _SUMMARY_CHARS)}]"
    local, utc = local_date(record.updated_at), record.updated_at[:10]
    return _inert(entry.replace(f" {local}]", f" {utc}]", 1))


def _inert(text: str) -> str:
    return _COMMAND.sub(" ", _IMPORT.sub(r"\\@", text))


def _what_was_left_out(records: list[Record]) -> str:
    no_room = Counter(record.type.replace("_", " ") for record in records if not record.is_stale)
    parts = []
    if no_room:
        kinds = ", ".join(counted(count, type) for type, count in sorted(no_room.items()))
        parts.append(f"{kinds} for want of room")
    stale = len(records) - no_room.total()
    if stale:
        parts.append(f"{stale} that the code has made stale")
    return f"Left out: {'; '.join(parts) or 'nothing'}."


def recipe_for(layout: Layout, task: str, max_tokens: int) -> Recipe:
    if len(task) > MAX_TASK:
        raise PmError("TOO_LARGE", f"the task is over {MAX_TASK:,} characters. Shorten it.")
    if not MIN_TOKENS <= max_tokens <= MAX_TOKENS:
        raise invalid(f"`maxTokens` must be between {MIN_TOKENS} and {MAX_TOKENS}.")
    if task and layout != "file":
        raise invalid(f"{layout} are compiled for every task. Leave the task out.")
    task = " ".join(Cleaner(bulk=True)(task).split())
    return Recipe(layout, task, max_tokens, by_meaning=bool(task))


def one_page(ws: Workspace, recipe: Recipe) -> Page:
    with ws.reopened(team_only=True) as team:
        records = _by_importance(team)
        if recipe.task:
            question, _ = ladder.ask(ws, recipe.task, fast=not recipe.by_meaning)
            question.heeds_labels = False  # they are one person's
            recipe = recipe._replace(by_meaning=question.embedder is not None)
            found = find_memories(team, question, _MAX_MATCHES, PROJECT, confident_only=True)
            eligible = {record.id: record for record in records}
            ids = [record.id for record in records if record.standing]
            ids += [result.record.id for result in found.results]
            records = [eligible[id] for id in dict.fromkeys(ids) if id in eligible]
        fitted = fit(_merged(team, records), recipe, "Project memory")
    if recipe.task and render.tokens(fitted.text) > recipe.max_tokens:
        raise invalid("the task alone fills the budget. Shorten it, or raise `maxTokens`.")
    return fitted


def pages_by_area(ws: Workspace, recipe: Recipe) -> dict[str, Page]:
    """Each page by its path in the folder of rules or skills."""
    with ws.reopened(team_only=True) as team:
        # An imported rule is in its own file already, which the same clone has.
        own = [r for r in _by_importance(team) if not loads_itself(ws.project, CLAUDE, r)]
        areas = _areas(ws, _merged(team, own))
    pages = {}
    for area, records in areas.items():
        name = _file_name(area, list(areas))
        title = f"Project memory: {area or 'the whole project'}"
        if recipe.layout == "rules":
            path, front_matter = f"pm-{name}.md", _rule_scope(ws, records)
        else:
            path, front_matter = f"pm-area-{name}/SKILL.md", _skill_header(name, area, records)
        fitted = fit(records, recipe, title, front_matter)
        if fitted.included:
            pages[path] = fitted
    return pages


def _merged(team: Workspace, records: list[Record]) -> list[Record]:
    """A page has no labels, so what another branch has saved or edited waits for its merge."""
    checker = FreshnessChecker(team)
    merged = (checker.annotate(checker.without_unmerged_revisions(record)) for record in records)
    return [record for record in merged if not record.is_unmerged]


def _by_importance(team: Workspace) -> list[Record]:
    """In an order that is the same in every clone."""
    types = list(TYPES)

    def importance(record: Record) -> tuple[int, bool, bool, int, str, str]:
        is_copy = "path" in record.source  # of an ADR or a rules file, which the reader has too
        place, is_passing = types.index(record.type), not record.traits.is_lasting
        return -record.standing, is_copy, is_passing, place, record.created_at, record.id

    records = [r for r in listings.everything(team) if "project" in r.content["scopes"]]
    # Of what merely happened, only a command that is known to pass is worth passing on.
    records = [r for r in records if r.traits.nature != "event" or r.content.get("exitCode") == 0]
    return sorted(records, key=importance)


def _areas(ws: Workspace, records: list[Record]) -> dict[str, list[Record]]:
    """By the top two folders of their first file, or by fewer where that makes too many."""
    for depth in (2, 1, 0):
        areas: dict[str, list[Record]] = {}
        for record in records:
            areas.setdefault(_area(ws, record, depth), []).append(record)
        if len(areas) <= _MAX_AREAS:
            break
    return dict(sorted(areas.items()))


def _area(ws: Workspace, record: Record, depth: int) -> str:
    if not record.files or "**" in record.files:
        return _WHOLE_PROJECT
    first = record.files[0]
    folders = paths.fixed_prefix(first).split("/")
    if not paths.is_glob(first) and not os.path.isdir(ws.project.root / first):
        folders.pop()
    return "/".join(folders[:depth]) or "other files"


def _file_name(area: str, areas: list[str]) -> str:
    def slug(text: str) -> str:
        return re.sub(r"[^a-z0-9]+", "-", text.lower() or "project")[:40].strip("-")

    if slug(area) and sum(slug(other) == slug(area) for other in areas) == 1:
        return slug(area)
    return f"{slug(area)}-{digest(area)[:6]}".lstrip("-")


def _rule_scope(ws: Workspace, records: list[Record]) -> str:
    """Front matter that loads a rule file only for its memories' files."""
    files = [file for record in records for file in record.files or ["**"]]
    if "**" in files:
        return ""
    globs = sorted({_glob(ws, file) for file in files})
    listed = "".join(f"  - {json.dumps(glob, ensure_ascii=False)}\n" for glob in globs)
    return f"---\npaths:\n{listed}---\n\n"


def _glob(ws: Workspace, pattern: str) -> str:
    """pm reads square brackets literally, and a folder as all that is in it."""
    glob = re.sub(r"([\[\]])", r"\\\1", pattern)
    if paths.is_glob(pattern) and "/" not in pattern:
        return f"**/{glob}"
    return f"{glob}/**" if os.path.isdir(ws.project.root / pattern) else glob


def _skill_header(name: str, area: str, records: list[Record]) -> str:
    when = f"Use when working in {area}" if area else "Use before any change to this project"
    topics = "; ".join(clip(record.title, 50) for record in records[:4] if not record.is_stale)
    description = re.sub(r"[<>]", "", f"{when}{compiled.TITLES_FOLLOW}{topics}")
    quoted = json.dumps(description, ensure_ascii=False)
    return f"---\nname: pm-area-{name}\ndescription: {quoted}\n---\n\n"
