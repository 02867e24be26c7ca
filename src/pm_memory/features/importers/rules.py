"""Instruction files such as CLAUDE.md: one memory for each list item or paragraph."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from pm_memory.base.memory import Json
from pm_memory.clients import block as own_block
from pm_memory.clients.config_text import Unusable
from pm_memory.errors import invalid
from pm_memory.features.importers import markdown
from pm_memory.features.importers.entries import Entry, fitted
from pm_memory.features.importers.markdown import Block

_BINDING = re.compile(r"\b(?:must|never|always|do not|don['’]t|required|forbidden)\b", re.I)
_ADVICE = re.compile(
    r"\b(?:should|prefer\w*|avoid|please)\b|^\W*(?:use|run|keep|write|add|put|follow|make)\b", re.I
)
_NEGATIVE = re.compile(
    r"\b(?:never|not|don['’]?ts?|avoid|forbidden|prohibited|anti-?patterns?|mistakes|bad)\b", re.I
)
# `@AGENTS.md` and a bare link only point at another file.
_POINTER = re.compile(r"(?:@\S+\s*)+|!?\[[^\[\]]*\]\([^()]*\)")
_BOILERPLATE = "this file provides guidance to"
_GLOB = re.compile(r"(?:\{[^{}]*\}|[^,\n])+")
_FEW_WORDS = 4


class Passage(NamedTuple):
    line: int
    text: str
    heading: str
    is_item: bool


def read(text: str, folder: str = "") -> list[Entry]:
    """`folder` is the part of the repository that the file speaks for."""
    fields, body = markdown.front_matter(text)
    files = _globs(fields, folder)
    return [
        Entry(
            passage.line,
            {
                "type": _type(passage),
                "summary": fitted(passage.text),
                "topic": passage.heading,
                "files": files,
            },
        )
        for passage in _passages(markdown.blocks(_without_own_block(body)))
    ]


def _without_own_block(text: str) -> str:
    try:
        found = own_block.find(text)
    except Unusable as error:
        raise invalid(f"the file {error}") from None
    return markdown.blanked(text, found.start, found.end) if found else text


def _globs(fields: Json, folder: str) -> list[str]:
    given = fields.get("paths") or fields.get("globs") or fields.get("applyto") or []
    if markdown.field(fields, "alwaysapply").lower() == "true":
        given = []
    if isinstance(given, str):
        bracketed = given.startswith("[") and given.endswith("]")
        given = _GLOB.findall(given[1:-1] if bracketed else given)
    globs = [glob.strip().strip("\"'").lstrip("/") for glob in given if isinstance(glob, str)]
    # A memory cannot exclude paths, so a negated glob leaves the rule wider rather than inverted.
    globs = [glob for glob in globs if glob and not glob.startswith("!")]
    if not globs or {"**", "**/*"} & set(globs):
        return [f"{folder}/**"] if folder else []
    return [posixpath.join(folder, "**" if folder and "/" not in g else "", g) for g in globs]


def _passages(blocks: list[Block]) -> Iterator[Passage]:
    """Each rule with as much of its surroundings as it needs to mean the same alone."""
    heading = lead = ""
    for group, following in _with_code(blocks):
        first = group[0]
        text = "\n".join(block.text for block in group)
        if first.kind == "heading":
            heading, lead = markdown.plain(first.text).rstrip(":"), ""
            continue
        if first.kind != "item":
            introduces = following == "item" and text.rstrip("*_").endswith(":")
            lead = markdown.plain(text) if introduces and len(group) == 1 else ""
            if lead:
                continue
        if _POINTER.fullmatch(text) or text.lower().startswith(_BOILERPLATE):
            continue
        if re.search(r"\w", re.sub(r"</?\w+[^<>]*>", "", text)):
            words = [_heading_for(heading, first, lead), lead, text]
            gap = "\n" if first.kind == "code" else " "
            yield Passage(first.line, gap.join(filter(None, words)), heading, first.kind == "item")


def _heading_for(heading: str, block: Block, lead: str) -> str:
    # Under "Don't", the item "Commit to main" says the opposite of its own words.
    inverts = _NEGATIVE.search(heading) and not _NEGATIVE.search(lead or block.text[:20])
    is_fragment = not lead and block.text.isascii() and len(block.text.split()) < _FEW_WORDS
    return f"{heading}:" if heading and (inverts or is_fragment or block.kind == "code") else ""


def _with_code(blocks: list[Block]) -> list[tuple[list[Block], str]]:
    """Each block with the code and tables below it, and the kind of block that comes next."""
    groups: list[list[Block]] = []
    for block in blocks:
        above = groups[-1][0].kind if groups else "heading"
        table_after_list = above == "item" and block.text.startswith("|")
        if block.kind == "code" and above != "heading" and not table_after_list:
            groups[-1].append(block)
        else:
            groups.append([block])
    return list(zip(groups, [*(group[0].kind for group in groups[1:]), ""], strict=False))


def _type(passage: Passage) -> str:
    if _BINDING.search(passage.text):
        return "constraint"
    return "preference" if passage.is_item or _ADVICE.search(passage.text) else "fact"
