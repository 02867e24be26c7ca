"""Architecture decision records, in Nygard's form, in MADR's and in their common variants."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise, takewhile
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from pm_memory.model import Json
from pm_memory.text import front_matter, markdown, prose, statuses
from pm_memory.text.markdown import Block
from pm_memory.text.statuses import Status

Sections = dict[str, list[Block]]  # by lower-case heading. What precedes the first is under "".

COLLECTION = r"m?adrs?|[\w-]*decisions?(?:[-_](?:records?|logs?))?"  # a folder of ADRs
LOG_NAME = r"decisions|decisions?[-_ ]?log|adrs"  # a file, or a title, over many decisions
_MAIN_FILES = ("readme", "index", "adr", "decision")
_REFERENCE = re.compile(
    r"\[[^\[\]]*\]\(<?([^()#>]+)[^()]*\)|([\w.-]+\.(?:md|rst|adoc))\b"
    r"|(?:ADR[-_ #]*|^\W*|, *|and )(\d+)\b(?!-\d)",
    re.I,
)
_IN_PART = re.compile(r"\b(?:partly|partially|in part)\b", re.I)
_NUMBERED = re.compile(r"^(?:ADR[-_ #]*\d+\s*[-–—:.)]?|\d+\s*[–—:.)]|\d+\s+-|0\d+)\s+", re.I)
_DATE = r"(?:\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4})(?:[ T][\d:]+)?"
_DATED = re.compile(rf"(?i)^\W*(?:{_DATE}|(?:lesson|decision) #?\d+)[\]\s:.)|–—-]*")
_TEMPLATE_NAME = re.compile(
    r"(?:(?:[a-z]*-?adr|\d+|x+|n+)[-_ .]*)*template(?:-minimal|-bare)*|readme|index", re.I
)
_PLACEHOLDER = re.compile(
    r"[{\[<].*[}\]>]|(?:(?:NUMBER|N+|X+)\. |ADR-[NX]+: )?(?:short )?title"
    r"|(?:ADR|architectur\w+ decision record) template",
    re.I,
)
_STATUS_FIELD = re.compile(
    r"[\s>|*_:-]*(status|state|super[sc]ed(?:es|ed[ -]by))[\s*_]*(?:[:|]|(?=\[))[\s*_|:]*(.*)", re.I
)
_DECISION = re.compile(
    r"(?:the |our |proposed |final |architectur\w+ )?decisions?"
    r"(?: (?:outcomes?|made|summary|statement|and .*|& .*|\(.*))?|outcome|chosen \w+"
    r"|entscheidung|décision|decisione|decisión|decisão|решение|决策|决定|決定"
)
# Where a record has no such section, the first of these holds its decision.
_STAND_INS = ("proposal", "proposed solution", "solution", "resolution", "conclusion", "what")
# These open a section of their own, whatever their level.
_OTHER_SECTION = re.compile(
    r"status|context(?: and .*)?|(?:positive |negative )?consequences|confirmation|references"
    r"|(?:considered |rejected )?(?:options|alternatives)(?: considered)?|more information|links"
)
_NOT_REASONS = ("title", "status", "date", "links", "deciders", "reviews", "authors")
_BOLD_LABEL = re.compile(r"\*\*([\w ]{3,30}):?\*\*:?\s*(.*)", re.S)
_BEFORE_LABEL = re.compile(r"\n(?=\*\*[\w ]+:?\*\*)")
_OPTION = re.compile(rf"[\s*+-]*(?:{statuses.BOX})")
_IMAGE = re.compile(r"(?:!\[[^\]]*\]\([^()]*\)\s*)+")


class Decision(NamedTuple):
    title: str
    text: str
    reasoning: str
    status: Status
    # Other records, each by its file name or number.
    supersedes: tuple[str, ...]
    superseded_by: tuple[str, ...]
    line: int
    end_line: int


def is_adr(text: str, name: str) -> bool:
    fields, blocks = _parse(text, name)
    return bool(_decision(fields, _sections(blocks)))


def read(text: str, name: str) -> list[Decision]:
    """The one decision of a record, or each of a log. A template or an index has none."""
    fields, blocks = _parse(text, name)
    stem = filed_as(name).stem
    if _TEMPLATE_NAME.fullmatch(stem):
        return []
    if _is_log(fields, blocks, name):
        return _read_log(blocks)
    top = next((block for block in blocks if block.kind == "heading"), None)
    sections = _sections(blocks)
    title = front_matter.field(fields, "title") or markdown.joined(sections.get("title", []))
    if top and _is_title(top):
        title = top.text
    title = without_number(title or re.sub("[-_]", " ", stem))
    return _decided(title, fields, sections, blocks, top)


def read_log(text: str, name: str) -> list[Decision]:
    """The decisions of a file that holds several. Nothing for any other file."""
    fields, blocks = _parse(text, name)
    return _read_log(blocks) if _is_log(fields, blocks, name) else []


def ended_as(text: str, name: str) -> str:
    """The word, such as "superseded", by which a document says that it is out of force. Or none."""
    if not re.search("(?i)stat[eu]|super[sc]ed|replaced|overridden", text):
        return ""
    fields, blocks = _parse(text, name)
    status, _, _ = _standing(_status_lines(fields, _sections(blocks)))
    return "" if status.state == "current" or _is_log(fields, blocks, name) else status.word


def without_number(title: str) -> str:
    """Without the number or the date by which it is filed."""
    return _NUMBERED.sub("", _DATED.sub("", markdown.plain(title)))


def _decided(
    title: str, fields: Json, sections: Sections, blocks: list[Block], top: Block | None
) -> list[Decision]:
    decision = _decision(fields, sections)
    if not decision or all(block.kind == "heading" for block in sections[decision]):
        return []
    text = markdown.joined(sections[decision])
    opening = re.split(r"\n\W*\w+:", sections[decision][0].text)[0]  # up to "Rationale:"
    title = title or "".join(prose.sentences(without_number(opening))[:1])
    if _PLACEHOLDER.fullmatch(title) or prose.is_placeholder(text):
        return []
    reasoning = "\n\n".join(
        f"{name.capitalize()}:\n{markdown.joined(section)}"
        for name, section in sections.items()
        if section and name not in ("", decision, *_NOT_REASONS)
    )
    lines = (top or blocks[0]).line, blocks[-1].end_line
    return [Decision(title, text, reasoning, *_standing(_status_lines(fields, sections)), *lines)]


def _is_log(fields: Json, blocks: list[Block], name: str) -> bool:
    labels = _labels(blocks)
    if any(re.fullmatch(LOG_NAME, each, re.I) for each in [filed_as(name).stem, *labels[:1]]):
        return True
    if labels.count("decision") < 2:
        return False
    # With one status, they are the parts of one record.
    return labels.count("status") > 1 or not _status_lines(fields, _sections(blocks))


def _read_log(blocks: list[Block]) -> list[Decision]:
    is_title = [block.level == 1 or _label(block.text) == "decisions" for block in blocks]
    if is_title[:1] == [True] and is_title.count(True) == 1:
        blocks = blocks[1:]
    blocks = [part for block in blocks for part in _with_rows_as_entries(block)]
    headings = {at: block.text for at, block in enumerate(blocks) if block.kind == "heading"}
    counts = Counter(headings.values())
    labels = {at: _label(text) for at, text in headings.items()}
    parts = [at for at in headings if counts[headings[at]] > 1 or _opens_section(labels[at])]
    marks = [at for at in parts if _DECISION.fullmatch(labels[at])]
    if not marks:
        return []
    titles = {at: blocks[at].level for at in sorted(headings.keys() - parts)}
    # Entries have titles if headings of one level stand between all their decisions.
    for level in range(1, 7):
        if all(level in map(titles.get, range(*gap)) for gap in pairwise([0, *marks])):
            starts = [at for at in titles if titles[at] <= level]
            break
    else:
        marked = _with_dates_as_entries(blocks, marks)
        if len(marked) > len(blocks):
            return _read_log(marked)
        starts = [at for at in parts if headings[at] == headings[parts[0]]]
    found = []
    for start, end in pairwise([*starts, len(blocks)]):
        entry, title = blocks[start:end], ""
        sections = _sections(entry)
        if start in titles:
            title, sections = without_number(entry[0].text), _sections(entry[1:])
        found += _decided(title, {}, sections, entry, None)
    return found


def _with_rows_as_entries(block: Block) -> Iterator[Block]:
    """A table that has a column of decisions, with each cell under its column's name."""
    names, *rows = (row.strip("| ").split("|") for row in block.text.split("\n"))
    if not block.text.startswith("|") or not any(_DECISION.fullmatch(_label(n)) for n in names):
        yield block
        return
    for line, row in enumerate(rows[1:], block.line + 2):
        for name, cell in zip(map(str.strip, names), map(str.strip, row), strict=False):
            parts = Block("heading", line, line, name, 2), Block("paragraph", line, line, cell)
            yield from (part for part in parts if part.text)


def _with_dates_as_entries(blocks: list[Block], marks: list[int]) -> list[Block]:
    """Agents go on with a log by adding paragraphs that start with the date, under no heading."""
    first, marked = marks[0], []
    for at, block in enumerate(blocks):
        is_dated = block.kind == "paragraph" and _DATED.match(block.text)
        if is_dated and at > first and {at - 1, at + 1}.isdisjoint(marks):
            marked.append(blocks[first]._replace(line=block.line, end_line=block.line))
        marked.append(block)
    return marked


def _parse(text: str, name: str) -> tuple[Json, list[Block]]:
    fields, body = front_matter.split(text)
    blocks: list[Block] = []
    for block in _with_badges_in_words(markdown.blocks(markdown.as_markdown(body, name))):
        if not _IMAGE.fullmatch(block.text):
            blocks.append(block)
        elif _labels(blocks[-1:]) == ["status"]:  # else the record would read as having none
            blocks.append(block._replace(text=markdown.plain(block.text).lstrip("!") or block.text))
    labels = _labels(blocks)
    if labels[:1] == ["decisions"]:  # the title of a log
        del labels[0]
    if not any(map(_DECISION.fullmatch, labels)):
        blocks = list(_with_labels_as_headings(blocks))
    return fields, blocks


def _with_badges_in_words(blocks: list[Block]) -> Iterator[Block]:
    for block in blocks:
        text = statuses.with_badges_in_words(block.text).strip()
        if text == block.text or block.text.startswith(("```", "~~~")):
            yield block
        elif block.kind == "heading":
            heading, _, badges = text.partition("\n")
            yield block._replace(text=heading.strip())
            yield block._replace(kind="paragraph", text=badges)
        else:
            yield block._replace(text=text)


def _with_labels_as_headings(blocks: list[Block]) -> Iterator[Block]:
    """Some records have `**Decision:** …` where others have a heading."""
    parts = []
    for block in blocks:
        texts = _BEFORE_LABEL.split(block.text) if block.kind == "paragraph" else [block.text]
        parts += [(block._replace(text=text), _BOLD_LABEL.fullmatch(text)) for text in texts]
    counts = Counter(found[1] for _, found in parts if found)
    for block, found in parts:
        is_text = block.kind in ("paragraph", "item")
        if found and is_text and (_opens_section(_label(found[1])) or counts[found[1]] > 1):
            yield block._replace(kind="heading", text=found[1], level=2)
            if found[2]:
                yield block._replace(kind="paragraph", text=found[2])
        else:
            yield block


def _sections(blocks: list[Block]) -> Sections:
    """A subheading stays inside its section, unless it is one that every ADR may have."""
    sections: Sections = {"": []}
    top = next((block for block in blocks if block.kind == "heading"), None)
    enclosing: list[tuple[int, str]] = []  # the level and name of each open section
    name = ""
    for block in blocks:
        label = _label(block.text) if block.kind == "heading" else ""
        if block.kind != "heading":
            sections[name].append(block)
        elif label.startswith("status:"):
            sections[""].append(block._replace(kind="paragraph"))
        elif block is not top or not _is_title(block):
            # A heading straight after "Decision" is part of it, whatever its level.
            is_still_empty = _DECISION.fullmatch(name) and not sections[name]
            if not is_still_empty or _opens_section(label):
                enclosing = [entry for entry in enclosing if entry[0] < block.level]
            if enclosing and enclosing[-1][1] != "status" and not _opens_section(label):
                name = enclosing[-1][1]
                sections[name].append(block)
            else:
                name = label
                enclosing.append((block.level, name))
                sections.setdefault(name, [])
    return sections


def _opens_section(label: str) -> bool:
    return bool(_DECISION.fullmatch(label) or _OTHER_SECTION.fullmatch(label))


def _label(heading: str) -> str:
    return re.sub(r"^[\W\d]+|\W+$", "", markdown.plain(heading)).lower()


def _labels(blocks: list[Block]) -> list[str]:
    return [_label(block.text) for block in blocks if block.kind == "heading"]


def _is_title(first: Block) -> bool:
    """Whether a file's first heading names the decision, rather than opening a section."""
    if _label(first.text) in _NOT_REASONS or _opens_section(_label(first.text)):
        return False
    return first.level == 1 or first.text.upper().startswith("ADR")


def _decision(fields: Json, sections: Sections) -> str | None:
    filled = [name for name, blocks in sections.items() if blocks]
    named = [name for name in filled if _DECISION.fullmatch(name)]
    if not named and _status_lines(fields, sections):
        named = [name for name in _STAND_INS if name in filled]
    return next(iter(named), None)


def _status_lines(fields: Json, sections: Sections) -> list[str]:
    """Whatever the front matter, the head of the file and its sections say of its standing."""

    def lines(name: str) -> list[str]:
        texts = [f"{block.box} {block.text}".strip() for block in sections.get(name, ())]
        return [line for text in texts for line in text.split("\n")]

    found = [front_matter.field(fields, "status")]
    for name, value in fields.items():
        label = name.replace("_", "-")
        if statuses.RELATION.fullmatch(label):
            values = value if isinstance(value, list) else [value]
            found += [f"{label} {item}" for item in values if isinstance(item, str) and item]
    head = _columns_as_fields([*lines(""), *lines("title")])
    for at, line in enumerate(head):
        field = _STATUS_FIELD.match(line)
        if field and field[1].lower() in ("status", "state"):
            found += [field[2], *takewhile(_OPTION.match, head[at + 1 :])]
        elif field:
            found.append(f"{field[1]} {field[2]}")
    found += lines("status")
    found += filter(statuses.RELATION.match, lines("links") + lines("more information"))
    return statuses.ticked([line for line in found if line.strip()])


def _columns_as_fields(lines: list[str]) -> list[str]:
    """A table may have `Status` as a column's heading, or as the first cell of a row."""
    rows = [[cell.strip(" *_") for cell in line.strip(" |").split("|")] for line in lines]
    for at, (heading, rule, values) in enumerate(zip(rows, rows[1:], rows[2:], strict=False)):
        names = [name.lower() for name in heading]
        is_table = "|" in lines[at + 1] and not "".join(rule).strip("-:")
        if not is_table or "status" not in names or len(values) != len(names):
            continue
        status = values[names.index("status")]
        beside = heading[1:] if names[0] == "status" else []
        if statuses.is_known(status) or not any(map(statuses.is_known, beside)):
            return [*lines[:at], f"Status: {status}", *lines[at + 3 :]]
    return lines


def _standing(lines: list[str]) -> tuple[Status, tuple[str, ...], tuple[str, ...]]:
    """Its status, the ADRs that it replaces, and those that replace it, by file name or number."""
    older: list[str] = []
    newer: list[str] = []
    for line in lines:
        if _IN_PART.search(line):
            continue
        _, *parts = statuses.RELATION.split(line)
        for passive, rest in zip(parts[::2], parts[1::2], strict=True):
            related = newer if passive else older
            for link, file, digits in _REFERENCE.findall(rest):
                path = PurePosixPath(unquote(link or file).lower())
                has_own_folder = _is_main_file(path) and path.parent.name not in ("", "..")
                name = path.parent.name if has_own_folder else path.name
                related.append(name or digits.lstrip("0") or "0")
    status = Status("superseded", word="superseded") if newer else statuses.read(lines)
    if not status.is_decided or status.state == "retired":
        older = []  # a proposal replaces nothing until it is accepted
    return status, tuple(dict.fromkeys(older)), tuple(dict.fromkeys(newer))


def filed_as(path: str) -> PurePosixPath:
    """`adr/0013-queues.md` for `adr/0013-queues/README.md`. Any other path stays as it is."""
    file = PurePosixPath(path)
    folder = file.parent
    is_numbered = re.match(r"(?:adr[-_ ]?)?\d", folder.name, re.I)
    is_in_collection = re.fullmatch(COLLECTION, folder.parent.name, re.I)
    if _is_main_file(file) and (is_numbered or is_in_collection):
        return folder.with_name(folder.name + file.suffix)
    return file


def _is_main_file(file: PurePosixPath) -> bool:
    """Whether it is named as the one document of its folder would be."""
    return file.stem.lower() in (*_MAIN_FILES, file.parent.name.lower())


def number(path: str) -> str | None:
    found = re.match(r"(?:adr[-_ ]?)?(\d+)(?!-\d\d-\d\d|\d)", filed_as(path).name, re.I)
    return (found[1].lstrip("0") or "0") if found else None


def is_named(path: str, name: str) -> bool:
    """By its number, or by the name of its file or its own folder."""
    file = filed_as(path.lower())
    return name in (file.name, file.stem, number(path))


def are_filed_together(one: str, other: str) -> bool:
    return filed_as(one).parent == filed_as(other).parent
