"""Markdown as the importers need it: front matter, and top-level blocks with their lines."""

import re
import textwrap
from functools import cache
from typing import Any, NamedTuple

import yaml
from markdown_it import MarkdownIt

from pm_memory.base.memory import Json
from pm_memory.base.redact.private import private_spans
from pm_memory.base.redact.spans import cut

_FRONT = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.S | re.M)
_FIELD = re.compile(r"\s*([\w-]+)\s*:(.*)")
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
    if not (found := _FRONT.match(text)):
        return {}, text
    try:
        # The base loader keeps every value as the text that was typed.
        fields: Any = yaml.load(found[1], yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        fields = _loose_fields(found[1])
    if not isinstance(fields, dict | None):
        return {}, text  # prose between two horizontal rules
    named = {str(name).lower(): value for name, value in (fields or {}).items()}
    return named, blanked(text, 0, found.end())


def _loose_fields(text: str) -> Json:
    """Cursor writes `globs: *.ts`, and people put colons in descriptions. YAML allows neither."""
    fields: Json = {}
    name = ""
    for line in text.split("\n"):
        if line.strip().startswith("- ") and name:
            earlier = fields[name] if isinstance(fields[name], list) else []
            fields[name] = [*earlier, line.strip()[2:].strip().strip("\"'")]
        elif found := _FIELD.match(line):
            name = found[1]
            fields[name] = found[2].strip().strip("\"'")
    return fields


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
