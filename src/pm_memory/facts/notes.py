"""A note's file: its name, and its text from a preset."""

import re
import unicodedata
from textwrap import dedent
from typing import NamedTuple

from pm_memory.model import Json, digest, normalise, parse_choice

PRESETS = (
    "blank",
    "decision",
    "research",
    "meeting",
    "project",
    "source-summary",
    "prompt-pattern",
    "idea",
    "person",
    "company",
)
_MAX_SLUG = 50  # four bytes a character still fit a file's name
_FIELD_START = re.compile(r"^(?=[^\s\]}-])", re.M)
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d")


class Note(NamedTuple):
    title: str
    content: str
    preset: str = "blank"
    tags: tuple[str, ...] = ()
    source: str | None = None


def parse_preset(name: str) -> str:
    spelled = re.sub(r"[\s_]+", "-", name.strip().lower()).removesuffix("-note")
    return parse_choice("preset", spelled or "blank", PRESETS)


def slug(title: str) -> str:
    """A file name for any system. It holds letters, digits and dashes, so it is never a path."""
    spelled = re.sub(r"(?<=[^\W\d])#", "sharp", re.sub(r"(?<=\w)\+\+", "pp", normalise(title)))
    kept = (c if unicodedata.category(c)[0] in "LMN" else " " for c in spelled)
    name = "-".join("".join(kept).split())
    if not name or len(name) > _MAX_SLUG:  # titles that differ late must not share a file
        return f"{name[:_MAX_SLUG].strip('-') or 'note'}-{digest(name or title)[:8]}"
    if _WINDOWS_DEVICE.fullmatch(name):
        return f"{name}-note"
    return name


def render(note: Note, provenance: Json) -> str:
    import yaml

    from pm_memory.base import templating

    own, typed, content = _split(note.content)
    tags = []
    if isinstance(own.get("tags"), list):
        tags = own.pop("tags")
    tags = [*note.tags, *(tag for tag in tags if tag not in note.tags)]
    fields = {"title": note.title, "preset": note.preset, "tags": tags, "source": note.source}
    given = {name: value for name, value in {**fields, **provenance}.items() if value}
    clashing = {name: own[name] for name in own if given.get(name, own[name]) != own[name]}
    # YAML does not survive a round trip: `1.10` would come back as 1.1, and `no` as false.
    kept = [lines for name, lines in typed if name not in given]
    if not typed:  # TOML, which has to be written anew
        given |= {name: value for name, value in own.items() if name not in given}
    if clashing:
        given["original"] = clashing
    front_matter = yaml.safe_dump(given, allow_unicode=True, sort_keys=False, width=10**6)
    headings = re.findall(r"^#{1,6} +(.+)$", content, re.M)
    return templating.render(
        f"notes/{note.preset}.md.j2",
        front_matter=front_matter + "".join(kept),
        title=note.title,
        content=content,
        written=[heading.strip().lower() for heading in headings],
    )


def _split(content: str) -> tuple[Json, list[tuple[str, str]], str]:
    """The content's own front matter, which would read as a heading below the note's.

    Returns its fields, each YAML field's name with its lines as typed, and the rest of the content.
    """
    from pm_memory.text import front_matter

    lines = content.split("\n")
    matter = front_matter.find(lines)
    fields = matter.values()
    if not fields:
        return {}, [], content
    typed = []
    if matter.is_yaml:
        pieces = _FIELD_START.split(dedent(matter.text) + "\n")
        typed = [(piece.partition(":")[0].strip(" '\""), piece) for piece in pieces if piece]
    return fields, typed, "\n".join(lines[matter.length :]).lstrip("\n")
