"""The headings and links of a document, found by the parser of its format."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_WIKI = re.compile(r"\[\[([^\[\]|\n]{1,200})(?:\|[^\[\]\n]{0,200})?\]\]")
_DOC_ROLE = re.compile(r":doc:`(?:[^`<\n]{0,200}<)?([^`<>\n]{1,200})>?`")
_URI = re.compile(r"pm://(?:memory/[a-z0-9]+|doc/[^\s<>()`\"']*[^\s<>()`\"'.,;:])")
# A path in running text: it has a folder, or it is in backticks and has a suffix.
_MENTION = re.compile(
    r"(?<![\w./:@<-])(?<!\]\()((?:[\w.-]{1,80}/){1,12}[\w.-]{0,80}\.[a-z]\w{0,4})(?![\w/])"
    r"|`([\w.-]{1,80}(?:\.[a-z]\w{0,4}|/[\w./-]{0,200}))`"
)
_TAG = re.compile(r"\s*</?[A-Za-z][^<>]*>\s*")
_ELSEWHERE = re.compile(r"[A-Za-z][\w+.-]*:|//|#|$")
# docutils would start a new line at each of these.
_SEPARATORS = re.compile(r"[\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")


class Heading(NamedTuple):
    line: int  # counted from 0, as are all lines here
    length: int  # in lines: an underline and an overline count
    level: int
    text: str


class Link(NamedTuple):
    line: int
    kind: str  # link, wiki (by a document's name), uri (pm://) or mention (a path in the text)
    target: str


class Outline(NamedTuple):
    headings: list[Heading]
    links: list[Link]


def outline(path: str, lines: list[str]) -> Outline:
    suffix = path.rpartition(".")[2].lower()
    if suffix in ("md", "markdown"):
        found = _markdown(lines, html=True)
    elif suffix == "mdx":
        # A component's tag would start a paragraph, which swallows an indented heading.
        found = _markdown(["" if _TAG.fullmatch(line) else line for line in lines], html=False)
    elif suffix == "rst":
        found = _restructured(lines)
    else:
        found = Outline([], [])
    for number, line in enumerate(lines):
        if "/" in line or "`" in line:
            found.links.extend(Link(number, "uri", uri) for uri in _URI.findall(line))
            named = (a or b for a, b in _MENTION.findall(line))
            found.links.extend(Link(number, "mention", name) for name in named if name.strip("./"))
    return found


@cache
def _parsers(html: bool) -> tuple["MarkdownIt", "MarkdownIt"]:
    """One for blocks alone, since few paragraphs hold a link; one for the inside of those."""
    from markdown_it import MarkdownIt

    # MDX has neither HTML blocks nor indented code: a component may wrap or indent a heading.
    blocks = MarkdownIt("commonmark", {"html": html}).disable("inline")
    if not html:
        blocks.disable("code")
    return blocks, MarkdownIt("commonmark")


def _markdown(lines: list[str], *, html: bool) -> Outline:
    blocks, inlines = _parsers(html)
    found, references = Outline([], []), dict[str, Any]()
    tokens = blocks.parse("\n".join(lines), references)
    for opening, token in pairwise(tokens):
        if token.type != "inline" or not opening.map:
            continue
        start, end = opening.map
        if opening.type == "heading_open" and not opening.level:
            text = _without_markup(inlines, token.content, references)
            found.headings.append(Heading(start, end - start, int(opening.tag[1]), text))
        if "[" in token.content:
            found.links.extend(_links(inlines, token.content, start, references))
    return found


def _without_markup(parser: "MarkdownIt", text: str, references: dict[str, Any]) -> str:
    if not re.search(r"[\[*<\\&]", text):
        return text
    shown = ""
    for part in parser.parseInline(text, references)[0].children or ():
        if part.type in ("text", "code_inline"):
            shown += part.content
        elif part.type == "softbreak":
            shown += " "
    return shown


def _links(
    parser: "MarkdownIt", text: str, line: int, references: dict[str, Any]
) -> Iterator[Link]:
    for token in parser.parseInline(text[:20_000], references)[0].children or ():
        if token.type in ("softbreak", "hardbreak"):
            line += 1
        elif token.type == "text":
            yield from (Link(line, "wiki", name.strip()) for name in _WIKI.findall(token.content))
        elif token.type == "link_open" and not _ELSEWHERE.match(str(token.attrs["href"])):
            yield Link(line, "link", unquote(str(token.attrs["href"])))


def _restructured(lines: list[str]) -> Outline:
    from docutils import nodes

    found = Outline([], [])
    try:
        document = _parse_restructured([_SEPARATORS.sub(" ", line[:2000]) for line in lines])
    except Exception:  # docutils fails in many ways on odd input, which still reads as plain text
        return found
    for section in document.findall(nodes.section):
        underline, level, parent = section[0].line - 1, 1, section.parent
        while parent is not document:
            level, parent = level + 1, parent.parent
        overlined = underline > 1 and lines[underline - 2].rstrip() == lines[underline].rstrip()
        length = 3 if overlined else 2
        text = lines[underline - 1].strip()
        found.headings.append(Heading(underline + 1 - length, length, level, text))
    for node in document.findall(lambda node: isinstance(node, nodes.reference | nodes.target)):
        target = node.get("refuri", "")
        if not _ELSEWHERE.match(target):
            found.links.append(Link((node.line or node.parent.line or 1) - 1, "link", target))
    for number, line in enumerate(lines):
        found.links.extend(Link(number, "link", f"{name}.rst") for name in _DOC_ROLE.findall(line))
    return found


def _parse_restructured(lines: list[str]) -> Any:
    from docutils import frontend, utils
    from docutils.parsers.rst import Parser

    settings = frontend.get_default_settings(Parser)
    # A directive must not read a file or fetch an address, and Sphinx's own are no error here.
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.report_level = settings.halt_level = 5
    settings.syntax_highlight = "none"
    document = utils.new_document("document", settings)
    Parser().parse("\n".join(lines), document)
    return document
