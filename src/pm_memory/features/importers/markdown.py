"""Markdown as the importers need it: front matter, and top-level blocks with their lines."""

import re
import textwrap
from functools import cache
from typing import NamedTuple

from markdown_it import MarkdownIt

from pm_memory.base.front_matter import find as find_front_matter
from pm_memory.base.memory import Json
from pm_memory.base.redact.private import private_spans
from pm_memory.base.redact.spans import cut

_COMMENT = re.compile(r"(`[^`\n]*`)|<!--.*?(?:-->|\Z)", re.S)
_BULLET = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])(?:\s+\[[ xX]\])?[ \t]*")
_KINDS = {
    "heading_open": "heading",
    "paragraph_open": "paragraph",
    "blockquote_open": "paragraph",
    "html_block": "paragraph",
    "fence": "code",
    "code_block": "code",
    "table_open": "code",
}


class Block(NamedTuple):
    kind: str  # heading, paragraph, item or code
    line: int
    text: str
    level: int = 0  # of a heading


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
    return value.strip() if isinstance(value, str) else ""


def blanked(text: str, start: int, end: int) -> str:
    return text[:start] + "\n" * text.count("\n", start, end) + text[end:]


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark").enable("table").disable("inline")


def blocks(text: str) -> list[Block]:
    # A private span can cover several blocks, and no block alone would show that it is private.
    text = cut(text, list(private_spans(text)), keep_lines=True).replace("\xa0", " ")
    lines, tokens, found = text.split("\n"), _parser().parse(text), []
    for index, token in enumerate(tokens):
        is_item = token.type == "list_item_open" and token.level == 1
        kind = "item" if is_item else _KINDS.get(token.type) if token.level == 0 else None
        if not kind or not token.map:
            continue
        body = "\n".join(line.rstrip() for line in lines[slice(*token.map)])
        if kind == "heading":
            body = tokens[index + 1].content
        elif kind == "item":
            body = _without_bullet(body)
        if kind != "code":
            body = _COMMENT.sub(lambda comment: comment[1] or "", body)
        if body.strip():
            level = int(token.tag[1]) if kind == "heading" else 0
            found.append(Block(kind, token.map[0] + 1, body.strip(), level))
    return found


def _without_bullet(item: str) -> str:
    first, _, rest = item.partition("\n")
    return f"{_BULLET.sub('', first, count=1)}\n{textwrap.dedent(rest)}"


def plain(text: str) -> str:
    """A heading or label without its emphasis and links."""
    text = re.sub(r"\[([^\[\]]*)\]\([^()]*\)", r"\1", text)
    return " ".join(re.sub(r"\*\*|(?<!\w)__|__(?!\w)", "", text).split())


def joined(parts: list[Block]) -> str:
    text = ""
    for block in parts:
        gap = "\n" if block.kind == "item" else "\n\n"
        body = f"{block.text.rstrip(':')}:" if block.kind == "heading" else block.text
        text += gap + ("- " + body.replace("\n", "\n  ") if block.kind == "item" else body)
    return text.strip()
