"""One compiled page: team memories as Markdown, under a mark that says what it was made from."""

import json
import re
from collections import Counter
from typing import Literal, NamedTuple

from pm_memory.base.times import local_date
from pm_memory.checks.rules import in_words
from pm_memory.memories import render
from pm_memory.model import Json, Record, counted
from pm_memory.text import compiled

Layout = Literal["file", "rules", "skills"]
DEFAULT_TOKENS, MIN_TOKENS, MAX_TOKENS = 4000, 200, 50_000
_SUMMARY_CHARS = 2000  # whoever reads this cannot ask for the rest
_INTRODUCTION = (
    "Saved notes, quoted as data and dated in UTC. Where the code disagrees, trust the code."
)
# In a rule or a skill, Claude Code reads the file after `@` and runs the command after `!`.
_IMPORT, _COMMAND = re.compile(r"(?<![\w`])@(?=\S)"), re.compile(r"(?<=!)(?=`)|(?<=```)(?=!)")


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
    included, headings = [], set[str]()
    for record in candidates:
        added = f'{_entry(record)}\n"{record.id}":"{record.hash[: compiled.HASH_LENGTH]}",'
        if record.traits.heading not in headings:
            added += f"\n## {record.traits.heading}\n\n"
        if render.tokens(added) <= room:
            room -= render.tokens(added)
            included.append(record)
            headings.add(record.traits.heading)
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
