"""Secrets that the layout ties to their label: a title, a column's header or a record's name."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pm_memory.redact import labels, prose, values
from pm_memory.redact.labels import Label
from pm_memory.redact.spans import Span, end_of, fold, may_name_secret

_MAX_HEADING = 120  # characters
_REACH = 400  # characters under a title in which its secret is looked for
_FEW_WORDS = 4  # of a text under a title that only mentions a secret
_MAX_LINE, _MAX_LINES_BACK, _MAX_COLUMNS = 2000, 12, 40

_LINE = re.compile(r"[^\r\n]+")
_ONLY_MARKUP = re.compile(r"\s*(?:```\w*|[\W_]*)\s*|\s+# .*")
_LEADING_MARKUP = re.compile(r"\s*(?:[-*>] )?")
_ASSIGNMENT = re.compile(r"""\s*(?:- )?["']?[\w.-]+["']?\s?[:=]\s*(?:[|>]-?\s*)?""")
_NEXT_FIELD = re.compile(r"""[\s"'-]*[\w.-]{1,80}["']?(?::(?!\S)|=[^=]|(?<=[A-Z])=$)""")

_SEPARATORS = ("|", "│", "\t", ",", ";", "  ")
_HTML_TABLE_TAG = re.compile(r"</?t[rdh]\b[^<>\n]{0,80}>", re.IGNORECASE)
_HEADER_CELL = re.compile(r"""[\s"'`*]*(?:[^\W\d][\w ./()-]{0,40}|#)?[\s"'`*]*""")
_ACCOUNT_COLUMN = re.compile(r"user|login|account|mail", re.IGNORECASE)
_INSERT = re.compile(r"\(([^()]{1,400})\)\s{0,40}values\s{0,40}(?=\()", re.IGNORECASE)
_TUPLE = re.compile(r"\(((?:'[^'\n]{0,400}+'|\(\)|[^()']){1,400}+)\)[,\s]{0,40}")

_VALUE_FIELD = re.compile(
    r"""(?<![a-z])(?:(?:parameter|string|default|secret)[_-]?)?(?:value|default)
        (?:["']?[ ]{0,40}[:=](?![:=])[ ]{0,40}|>|(?<=--value)[ ])""",
    re.VERBOSE,
)
_NAME = r"[\w./-]{1,80}+"
_NAME_FIELD = re.compile(
    rf"""(?:name|key|id)["']?(?:[ ]{{0,40}}[:=>][ ]{{0,40}}|[ ])["']?({_NAME})""", re.IGNORECASE
)
_NAME_AFTER = re.compile(rf"""["']?,?[ ]["']?{_NAME_FIELD.pattern}""", re.IGNORECASE)
# As in `variable "db_password" {`, `DBPassword:` and `password = Field(`.
_OPENER = re.compile(rf"""(?<![\w./-])({_NAME})["']?(?:[ ]?[:=,][ \w.=]{{0,24}}|[ ])(?:[({{]|$)""")
_MARKED_SECRET = re.compile(r"""(?:sensitive|noecho)["']? *[:=] *["']?true""", re.IGNORECASE)
_INDENT = re.compile(r"[ \t]*(?:- )?")


class Piece(NamedTuple):
    """A line or a cell, and where it starts in the whole text."""

    start: int
    text: str


def in_layouts(text: str, lower: str) -> Iterator[Span]:
    if "value" in lower or "default" in lower:
        yield from _in_records(text, lower)
        yield from _in_inserts(text)
    if "\n" not in text:
        return
    if "</t" in lower:
        text = _HTML_TABLE_TAG.sub(_as_markdown, text)
    lines = [Piece(line.start(), line[0]) for line in _LINE.finditer(text)]
    table_end = 0
    for number, line in enumerate(lines):
        if len(line.text) > _MAX_LINE or not may_name_secret(fold(line.text)):
            continue
        table = _table_at(lines, number) if number >= table_end else []
        if len(table) > 1:
            table_end = number + len(table)
            yield from _in_columns(*table)
        else:
            yield from _on_next_line(line.text, lines[number + 1 : number + 4])
        yield from _in_row(line)


def _as_markdown(tag: re.Match[str]) -> str:
    """An HTML table's tag as a column's border or as nothing, at the same length."""
    border = "|" if tag[0].lower() in ("</td>", "</th>") else ""
    return border.ljust(len(tag[0]))


def under_title(title: str, body: str) -> Iterator[Span]:
    """The secrets in `body` that `title` gives away, as "Database password" does."""
    if len(title) > _MAX_HEADING:
        return
    label = labels.subject_of(title)
    if label:
        if len(body) <= _MAX_LINE:
            yield from _alone(label, Piece(0, body), plain_words=True)
        yield from _alone(label, Piece(0, body.partition("\n")[0]))
        lead = f"{fold(title).strip('.!? ')}: "  # the title and the body read as one sentence
        for start, end, kind in prose.hex_about_a_key(lead + fold(body[:_REACH])):
            if start >= len(lead):
                yield Span(start - len(lead), end - len(lead), kind)
    elif len(body) <= _MAX_HEADING and len(body.split()) <= _FEW_WORDS:
        label = labels.mentioned_in(title)
    if label is None or label.strength == "key":
        return
    for value in values.words_between(body, 0, _REACH):
        is_stated = body.endswith((" is ", " is now "), 0, value.start)
        is_hex_key = label.kind != "password" and re.fullmatch(r"[0-9a-f]{32}", value.text)
        fits = is_stated and labels.fits(body, label, value, plain_words=False)
        if is_hex_key or fits or values.is_password_like(value.text):
            yield values.span_of(body, value, label.kind)


def _alone(label: Label, piece: Piece, *, plain_words: bool = False) -> Iterator[Span]:
    """The piece's one value, if nothing else is in it and it is fit to be the label's secret."""
    value = values.read_value(piece.text, end_of(_LEADING_MARKUP, piece.text))
    end = values.span_of(piece.text, value, label.kind).end
    is_alone = not piece.text[end:].strip(" \t\r\n\"'`*”’,;.")
    if is_alone and labels.fits(piece.text, label, value, plain_words=plain_words):
        yield Span(piece.start + value.start, piece.start + end, label.kind)


def _on_next_line(line: str, following: list[Piece]) -> Iterator[Span]:
    label = labels.subject_of(line) if len(line) <= _MAX_HEADING else None
    if label is None:
        return
    for piece in following:
        if _NEXT_FIELD.match(piece.text):
            return
        if not _ONLY_MARKUP.fullmatch(piece.text[:_MAX_HEADING]):
            yield from _alone(label, piece, plain_words=bool(_ASSIGNMENT.fullmatch(line)))
            return


def _table_at(lines: list[Piece], number: int) -> list[list[Piece]]:
    """The rows of the table of which this line is the header, if a cell of it names a secret."""
    separator = next((each for each in _SEPARATORS if each in lines[number].text.strip()), "")
    header = _cells(lines[number], separator) if separator else []
    names = [cell.text.strip() for cell in header]
    # A row such as `| password | hunter2 |` is no header.
    if not all(_HEADER_CELL.fullmatch(name[:80]) and not values.is_made_up(name) for name in names):
        return []
    if not any(labels.subject_of(cell.text) for cell in header):
        return []
    rows = [header]
    for following in range(number + 1, len(lines)):
        line = lines[following]
        if separator in line.text:
            rows.append(_cells(line, separator))
        elif not _ONLY_MARKUP.fullmatch(line.text[:_MAX_HEADING]):
            break
    return rows


def _cells(line: Piece, separator: str) -> list[Piece]:
    text = line.text[:_MAX_LINE]
    if separator == "  ":  # columns that are lined up with spaces
        pattern = r"(\S+(?: \S+)*)"
    else:
        pattern = rf"""( *+"[^"]*+" *+| *+'[^']*+' *+|[^{separator}]*+)(?:[{separator}]|$)"""
    cells = [Piece(line.start + cell.start(), cell[1]) for cell in re.finditer(pattern, text)]
    return cells[:_MAX_COLUMNS]


def _in_columns(header: list[Piece], *rows: list[Piece]) -> Iterator[Span]:
    lists_accounts = any(_ACCOUNT_COLUMN.search(cell.text) for cell in header)
    for column, heading in enumerate(header):
        label = labels.subject_of(heading.text)
        for row in rows:
            if label and column < len(row):
                is_whole_row = len(row) == len(header)
                yield from _alone(label, row[column], plain_words=lists_accounts and is_whole_row)


def _in_row(line: Piece) -> Iterator[Span]:
    """A table may have its labels down the side: `| password | for dev | for production |`."""
    if not line.text.startswith("|"):
        return
    _, heading, *cells = _cells(line, "|")
    label = labels.subject_of(heading.text[:_MAX_HEADING])
    for cell in cells:
        if label and values.is_unmistakable(cell.text.strip(" `")[: values.HEAD]):
            yield from _alone(label, cell)


def _in_inserts(text: str) -> Iterator[Span]:
    """SQL's `(user, password) VALUES (…), (…)` is a table too."""
    for insert in _INSERT.finditer(text):
        table = [_cells(Piece(insert.start(1), insert[1]), ",")]
        row = _TUPLE.match(text, insert.end())
        while row:
            table.append(_cells(Piece(row.start(1), row[1]), ","))
            row = _TUPLE.match(text, row.end())
        yield from _in_columns(*table)


def _in_records(text: str, lower: str) -> Iterator[Span]:
    """A field called `value` or `default` is judged by the name of the record that it is in."""
    previous_end = 0
    for field in _VALUE_FIELD.finditer(lower):
        before = text[max(previous_end, field.start() - 2 * _REACH) : field.start()]
        previous_end = field.end()
        value = values.read_value(text, field.end())
        after = _NAME_AFTER.match(text, value.end)
        names = [after[1]] if after else []
        if may_name_secret(fold(before)):
            names += _record_names(before)
        if _is_marked_below(before, text[value.end : value.end + _REACH]):
            names.append("password")
        for name in names:
            label = labels.named_by(name)
            if label and labels.fits(text, label, value, plain_words=True):
                yield values.span_of(text, value, label.kind)
                break


def _is_marked_below(before: str, after: str) -> bool:
    """Whether a later field of the same record marks it as secret."""
    if not _MARKED_SECRET.search(after):
        return False
    own_indent, _ = _indent(before.rpartition("\n")[2])
    for line in after.split("\n")[1:]:
        if _indent(line) != (own_indent, False) or "}" in line:
            break
        if _MARKED_SECRET.search(line):
            return True
    return False


def _record_names(before: str) -> Iterator[str]:
    """What a record is called, by the text up to one of its fields: a name field, or its opener."""
    *earlier, own_line = before.split("\n")
    yield from _NAME_FIELD.findall(own_line)[-1:]
    yield from _OPENER.findall(own_line)[-1:]
    own_indent, starts_item = _indent(own_line)
    inner_blocks = 0  # such as Terraform's `validation { … }`
    for line in reversed(earlier[-_MAX_LINES_BACK:]):
        if starts_item:
            return
        if inner_blocks or line.rstrip(", \r") == " " * own_indent + "}":
            inner_blocks += line.count("}") - line.count("{")
            continue
        indent, is_item = _indent(line)
        if indent == own_indent:
            yield from _NAME_FIELD.findall(line)[:1]
            if _MARKED_SECRET.search(line):
                yield "password"
            starts_item = is_item
        if line.strip() and (indent < own_indent or line.rstrip().endswith("{")):
            yield from _NAME_FIELD.findall(line)[-1:]
            yield from _OPENER.findall(line.rstrip())[-1:]
            return


def _indent(line: str) -> tuple[int, bool]:
    """Where a line's text starts, and whether the dash of a YAML list stands before it."""
    end = end_of(_INDENT, line)
    return end, line.endswith("- ", 0, end)
