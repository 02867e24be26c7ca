"""Reading Markdown, through markdown-it: its blocks with their lines, its headings and links.

reStructuredText, through docutils, and AsciiDoc are turned into Markdown line for line.
"""

import re
import textwrap
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, NamedTuple
from urllib.parse import unquote

if TYPE_CHECKING:
    from markdown_it import MarkdownIt


Kind = Literal["heading", "paragraph", "item", "code"]

ELSEWHERE = re.compile(r"[A-Za-z][\w+.-]*:|//|#|$")  # a link's target that is no file
_WIKI = re.compile(r"\[\[([^\[\]|\n]{1,200})(?:\|[^\[\]\n]{0,200})?\]\]")
_TAG = re.compile(r"\s*</?[A-Za-z][^<>]*>\s*")
_COMMENT = re.compile(r"(`[^`\n]*`)|<!--.*?(?:-->|\Z)", re.S)
_BULLET = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])(?:\s+(\[[ xX]\]))?[ \t]*")
_KINDS: dict[str, Kind] = {
    "heading_open": "heading",
    "paragraph_open": "paragraph",
    "blockquote_open": "paragraph",
    "html_block": "paragraph",
    "list_item_open": "item",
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


@cache
def _parser(*disabled: str) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table").disable(disabled)


def blocks(text: str) -> list[Block]:
    """The blocks at the top level. A list gives one for each item, with all that is inside it."""
    text = text.replace("\xa0", " ")
    lines = [line.rstrip() for line in text.split("\n")]
    tokens = _parser("inline").parse(text)
    found = []
    for index, token in enumerate(tokens):
        kind = _KINDS.get(token.type)
        if not kind or not token.map or token.level != (1 if kind == "item" else 0):
            continue
        start, end = token.map
        body = "\n".join(lines[start:end]).rstrip()
        block = Block(kind, start + 1, start + 1 + body.count("\n"), body)
        if kind == "heading":
            block = block._replace(text=tokens[index + 1].content, level=int(token.tag[1]))
        elif kind == "item":
            first, _, rest = body.partition("\n")
            bullet = _BULLET.match(first)
            body = f"{_BULLET.sub('', first, count=1)}\n{textwrap.dedent(rest)}"
            block = block._replace(text=body, number=token.info, box=(bullet and bullet[1]) or "")
        if kind != "code":
            block = block._replace(text=_COMMENT.sub(lambda found: found[1] or "", block.text))
        if block.text.strip():
            found.append(block._replace(text=block.text.strip()))
    return found


def paragraphs(text: str) -> Iterator[Block]:
    """Each heading, paragraph, table row and line of code, however deep it lies."""
    text = re.sub(r"(?s)<!--.*?(?:-->|\Z)", lambda found: "\n" * found[0].count("\n"), text)
    lines = text.split("\n")
    # What is indented, or stands in a tag such as `<details>`, is most often prose.
    tokens = _parser("inline", "html_block", "code").parse(text)
    for at, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.type in ("fence", "tr_open"):
            rows = token.content.split("\n") if token.type == "fence" else lines[start:end]
            yield from (Block("code", start + 1, end, row.lstrip("> \t")) for row in rows)
        elif token.type == "heading_open":
            yield Block("heading", start + 1, end, tokens[at + 1].content, int(token.tag[1]))
        elif token.type == "paragraph_open":
            is_item = token.level > lines[start].count(">")
            content = tokens[at + 1].content
            box = content[:3] if re.match(r"\[[ xX]\]\s", content) else ""
            kind: Kind = "item" if is_item else "paragraph"
            yield Block(kind, start + 1, end, content.removeprefix(box).strip(), box=box)


def is_markup(line: str) -> bool:
    """Whether a line by itself is blank, a heading, or only a rule or a fence."""
    return re.fullmatch(r"\s*(?:#{1,6}\s.*|(\W)\1{2,}\s*|)", line) is not None


def plain(text: str) -> str:
    """A heading or label without its emphasis and links."""
    text = re.sub(r"\[([^\[\]]*)\]\([^()]*\)", r"\1", text)
    return " ".join(re.sub(r"\*\*|(?<!\w)__|__(?!\w)", "", text).split())


def joined(parts: list[Block], gap: str = "\n\n") -> str:
    """Blocks as one text again, with `gap` before each that is not an item."""
    text = ""
    for block in parts:
        if block.kind == "item":
            bullet = f"{block.number}." if block.number else "-"
            text += f"\n{bullet} " + block.text.replace("\n", "\n  ")
        elif block.kind == "heading":
            text += f"{gap}{block.text.rstrip(':')}:"
        else:
            text += gap + block.text
    return text.strip()


def outline(path: str, lines: list[str]) -> Outline:
    suffix = path.rpartition(".")[2].lower()
    if suffix not in ("md", "markdown", "mdx"):
        return _restructured(lines) if suffix == "rst" else Outline([], [])
    parser = _parser("inline", "table")  # few paragraphs hold a link, so only those are parsed
    if suffix == "mdx":
        # MDX has neither HTML blocks nor indented code: a component may wrap or indent a heading.
        parser = _parser("inline", "table", "html_block", "code")
        lines = ["" if _TAG.fullmatch(line) else line for line in lines]
    found, references = Outline([], []), dict[str, Any]()
    tokens = parser.parse("\n".join(lines), references)
    for opening, token in pairwise(tokens):
        if token.type != "inline" or not opening.map:
            continue
        start, end = opening.map
        if opening.type == "heading_open" and not opening.level:
            text = _without_markup(token.content, references)
            found.headings.append(Heading(start, end - start, int(opening.tag[1]), text))
        if "[" in token.content:
            found.links.extend(_links(token.content, start, references))
    return found


def _without_markup(text: str, references: dict[str, Any]) -> str:
    if not re.search(r"[\[*<\\&]", text):
        return text
    parts = _parser().parseInline(text, references)[0].children or ()
    shown = (part for part in parts if part.type in ("text", "code_inline", "softbreak"))
    return "".join(" " if part.type == "softbreak" else part.content for part in shown)


def _links(text: str, line: int, references: dict[str, Any]) -> Iterator[Link]:
    for token in _parser().parseInline(text[:20_000], references)[0].children or ():
        if token.type in ("softbreak", "hardbreak"):
            line += 1
        elif token.type == "text":
            yield from (Link(line, "wiki", name.strip()) for name in _WIKI.findall(token.content))
        elif token.type == "link_open" and not ELSEWHERE.match(str(token.attrs["href"])):
            yield Link(line, "link", unquote(str(token.attrs["href"])))


SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc")

_RULE = re.compile(r"([-=~^*#+\"'`:._])\1{2,}")
_DOC_ROLE = re.compile(r":doc:`(?:[^`<\n]{0,200}<)?([^`<>\n]{1,200})>?`")
# docutils would start a new line at each of these.
_SEPARATORS = re.compile(r"[\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")
_ASCIIDOC_HIDDEN = re.compile(
    r"//.*|\[[^\[\]]*\]|\[\[.*\]\]|\|===|\+|toc::.*|([=*_])\1{3,}|image::.*"
)


def as_markdown(text: str, path: str) -> str:
    lines = [line.rstrip() for line in text.split("\n")]
    if path.lower().endswith(".rst"):
        return "\n".join(_from_restructured(lines))
    if path.lower().endswith((".adoc", ".asciidoc")):
        return "\n".join(_from_asciidoc(lines))
    return text


def _from_restructured(lines: list[str]) -> list[str]:
    converted = []
    for line in lines:
        if _RULE.fullmatch(line) or re.match(r"\.\. (?:_|\||code|image|figure|contents|toc)", line):
            line = ""
        line = re.sub(r"`([^`<>]+?) <([^`<>]+)>`__?", r"[\1](\2)", line)
        converted.append(re.sub(r"^(\s*)#\. ", r"\g<1>1. ", line).replace("``", "`"))
    for heading in _restructured(lines).headings:
        converted[heading.line + heading.length - 2] = f"{'#' * heading.level} {heading.text}"
    return converted


def _restructured(lines: list[str]) -> Outline:
    from docutils import frontend, nodes, utils
    from docutils.parsers.rst import Parser

    settings = frontend.get_default_settings(Parser)
    # A directive must not read a file or fetch an address, and Sphinx's own are no error here.
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.report_level = settings.halt_level = 5
    settings.syntax_highlight = "none"
    document: Any = utils.new_document("document", settings)
    found = Outline([], [])
    # docutils drops a section whose underline skips a level, as many real ones do. So it is given
    # one kind of underline, and the levels are taken from the kinds that the author used.
    styles: list[tuple[str, bool]] = []
    uniform = ["=" * len(row.rstrip()) if _RULE.fullmatch(row.rstrip()) else row for row in lines]
    try:
        Parser().parse("\n".join(_SEPARATORS.sub(" ", row[:2000]) for row in uniform), document)
    except Exception:  # docutils fails in many ways on odd input, which still reads as plain text
        return found
    for section in document.findall(nodes.section):
        underline = section[0].line - 1
        overlined = underline > 1 and lines[underline - 2].rstrip() == lines[underline].rstrip()
        style = lines[underline][:1], overlined
        if style not in styles:
            styles.append(style)
        length, level = 3 if overlined else 2, min(styles.index(style) + 1, 6)
        text = lines[underline - 1].strip()
        found.headings.append(Heading(underline + 1 - length, length, level, text))
    for node in document.findall(lambda node: isinstance(node, nodes.reference | nodes.target)):
        target = node.get("refuri", "")
        if not ELSEWHERE.match(target):
            found.links.append(Link((node.line or node.parent.line or 1) - 1, "link", target))
    for number, line in enumerate(lines):
        found.links.extend(Link(number, "link", f"{name}.rst") for name in _DOC_ROLE.findall(line))
    return found


def _from_asciidoc(lines: list[str]) -> Iterator[str]:
    in_listing = False
    for line in lines:
        if re.fullmatch(r"-{4,}|\.{4,}", line):
            in_listing, line = not in_listing, "```"
        elif not in_listing:
            line = "" if _ASCIIDOC_HIDDEN.fullmatch(line) else line
            line = re.sub(r"^=+(?= )", lambda marks: "#" * len(marks[0]), line)
            line = re.sub(r"^\.+ ", "1. ", line)
            line = re.sub(r"^\*{2,} ", "  - ", line)
            line = re.sub(r"(?:link|xref):([^\s\[]+)\[([^\]]*)\]", r"[\2](\1)", line)
        yield line
