"""reStructuredText and AsciiDoc as Markdown, line for line, and any document's outline."""

import re
from typing import Any

from pm_memory.text import markdown
from pm_memory.text.markdown import ELSEWHERE, Heading, Link, Outline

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


def outline(path: str, lines: list[str]) -> Outline:
    suffix = path.rpartition(".")[2].lower()
    if suffix in ("md", "markdown", "mdx"):
        return markdown.outline(lines, is_mdx=suffix == "mdx")
    if suffix == "rst":
        return _restructured(lines)
    return Outline([], [])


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
    from docutils import nodes

    found = Outline([], [])
    # docutils drops a section whose underline skips a level, as many real ones do. So it is given
    # one kind of underline, and the levels are taken from the kinds that the author used.
    styles: list[tuple[str, bool]] = []
    uniform = [
        "=" * len(line.rstrip()) if _RULE.fullmatch(line.rstrip()) else line for line in lines
    ]
    try:
        document = _parse_restructured([_SEPARATORS.sub(" ", line[:2000]) for line in uniform])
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


def _from_asciidoc(lines: list[str]) -> list[str]:
    converted = []
    in_listing = False
    for line in lines:
        if re.fullmatch(r"-{4,}|\.{4,}", line):
            in_listing = not in_listing
            line = "```"
        elif not in_listing:
            line = _asciidoc_line(line)
        converted.append(line)
    return converted


def _asciidoc_line(line: str) -> str:
    if _ASCIIDOC_HIDDEN.fullmatch(line):
        return ""
    line = re.sub(r"^=+(?= )", lambda marks: "#" * len(marks[0]), line)
    line = re.sub(r"^\.+ ", "1. ", line)
    line = re.sub(r"^\*{2,} ", "  - ", line)
    return re.sub(r"(?:link|xref):([^\s\[]+)\[([^\]]*)\]", r"[\2](\1)", line)
