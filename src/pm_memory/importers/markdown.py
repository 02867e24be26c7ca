"""Markdown as the importers need it: front matter, and top-level blocks with their lines."""

import re
import textwrap
from functools import cache
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from pm_memory.model import Json
from pm_memory.redact.private import private_spans
from pm_memory.redact.spans import cut
from pm_memory.text.front_matter import find as find_front_matter

Kind = Literal["heading", "paragraph", "item", "code"]

_COMMENT = re.compile(r"(`[^`\n]*`)|<!--.*?(?:-->|\Z)", re.S)
_BULLET = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])(?:\s+(\[[ xX]\]))?[ \t]*")
_KINDS: dict[str, Kind] = {
    "heading_open": "heading",
    "paragraph_open": "paragraph",
    "blockquote_open": "paragraph",
    "html_block": "paragraph",
    "fence": "code",
    "code_block": "code",
    "table_open": "code",
}


class Block(NamedTuple):
    kind: Kind
    line: int
    end_line: int
    text: str  # without a heading's marks or an item's bullet
    level: int = 0  # of a heading
    number: str = ""  # of an item in a numbered list
    box: str = ""  # of an item in a task list: `[ ]` or `[x]`


def front_matter(text: str) -> tuple[Json, str]:
    """The fields, by lower-case name, and the text with blank lines in their place."""
    lines = text.split("\n")
    found = find_front_matter(lines)
    fields = found.as_typed()
    if not fields:
        return {}, text
    return fields, "\n" * found.length + "\n".join(lines[found.length :])


def field(fields: Json, name: str) -> str:
    value = fields.get(name)
    if not isinstance(value, str):
        return ""
    return value.strip()


def blanked(text: str, start: int, end: int) -> str:
    return text[:start] + "\n" * text.count("\n", start, end) + text[end:]


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark").enable("table").disable("inline")


def blocks(text: str) -> list[Block]:
    # A private span can cover several blocks, and no block alone would show that it is private.
    text = cut(text, list(private_spans(text)), keep_lines=True).replace("\xa0", " ")
    lines = [line.rstrip() for line in text.split("\n")]
    tokens = _parser().parse(text)
    found = []
    for index, token in enumerate(tokens):
        kind = _kind(token)
        if not kind or not token.map:
            continue
        start, end = token.map
        body = "\n".join(lines[start:end]).rstrip()
        block = Block(kind, start + 1, start + 1 + body.count("\n"), body)
        if kind == "heading":
            block = block._replace(text=tokens[index + 1].content, level=int(token.tag[1]))
        elif kind == "item":
            block = block._replace(text=_without_bullet(body), number=token.info, box=_box(body))
        if kind != "code":
            block = block._replace(text=_COMMENT.sub(lambda found: found[1] or "", block.text))
        if block.text.strip():
            found.append(block._replace(text=block.text.strip()))
    return found


def _kind(token: Token) -> Kind | None:
    """None for whatever does not open a top-level block."""
    if token.type == "list_item_open" and token.level == 1:
        return "item"
    if token.level == 0:
        return _KINDS.get(token.type)
    return None


def _box(item: str) -> str:
    bullet = _BULLET.match(item)
    if bullet and bullet[1]:
        return bullet[1]
    return ""


def _without_bullet(item: str) -> str:
    first, _, rest = item.partition("\n")
    return f"{_BULLET.sub('', first, count=1)}\n{textwrap.dedent(rest)}"


def plain(text: str) -> str:
    """A heading or label without its emphasis and links."""
    text = re.sub(r"\[([^\[\]]*)\]\([^()]*\)", r"\1", text)
    return " ".join(re.sub(r"\*\*|(?<!\w)__|__(?!\w)", "", text).split())


def joined(parts: list[Block], gap: str = "\n\n") -> str:
    """Blocks as one text again, with `gap` before each that is not an item."""
    text = ""
    for block in parts:
        if block.kind == "item":
            bullet = "-"
            if block.number:
                bullet = f"{block.number}."
            text += f"\n{bullet} " + block.text.replace("\n", "\n  ")
        elif block.kind == "heading":
            text += f"{gap}{block.text.rstrip(':')}:"
        else:
            text += gap + block.text
    return text.strip()
