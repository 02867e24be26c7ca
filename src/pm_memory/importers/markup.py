"""reStructuredText and AsciiDoc as Markdown, line for line, as far as an ADR needs it."""

import re

SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc")

_RULE = re.compile(r"([-=~^*#+\"'`:._])\1{2,}")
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
    """docutils drops a section whose underline skips a level, as many real ADRs' do."""
    converted = list(lines)
    styles: list[tuple[str, bool]] = []  # a style's level is its place in this list
    for number, line in enumerate(lines):
        if _RULE.fullmatch(line):
            converted[number] = ""
            title = ""
            if number:
                title = lines[number - 1].strip()
            if title and not _RULE.fullmatch(title):
                style = (line[0], number > 1 and lines[number - 2] == line)
                if style not in styles:
                    styles.append(style)
                converted[number - 1] = f"{'#' * min(styles.index(style) + 1, 6)} {title}"
        elif re.match(r"\.\. (?:_|\||code|image|figure|contents|toctree)", line):
            converted[number] = ""
        else:
            line = re.sub(r"`([^`<>]+?) <([^`<>]+)>`__?", r"[\1](\2)", line)
            converted[number] = re.sub(r"^(\s*)#\. ", r"\g<1>1. ", line).replace("``", "`")
    return converted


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
