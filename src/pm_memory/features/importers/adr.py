"""Architecture decision records, in Nygard's form and in MADR's."""

import re
from pathlib import PurePosixPath
from urllib.parse import unquote

from pm_memory.base.memory import MAX_TITLE, clip
from pm_memory.errors import invalid
from pm_memory.features.importers import markdown
from pm_memory.features.importers.entries import Entry, fitted
from pm_memory.features.importers.markdown import Block

_NUMBERED = re.compile(r"^(?:ADR[-_ #]*\d+\s*[-–—:.)]?|\d+\s*[–—:.)]|\d+\s+-|0\d+)\s+", re.I)
_TEMPLATE_NAME = re.compile(r"(?:(?:adr|madr|\d+|x+|n+)[-_ .]*)*template(?:-minimal|-bare)*", re.I)
_PLACEHOLDER = re.compile(
    r"[{\[<].*[}\]>]|(?:(?:NUMBER|N+|X+)\. |ADR-[NX]+: )?(?:short )?title"
    r"|(?:ADR|architectur\w+ decision record) template",
    re.I,
)
_LABEL = re.compile(
    r"[\s>|*_-]*(status|super[sc]ed(?:es|ed[ -]by))[\s*_]*(?:[:|]|(?=\[))[\s*_]*(.*)", re.I
)
_RELATION = re.compile(r"\b(?:(super[sc]eded|replaced)[ -]by|super[sc]edes|replaces)\b", re.I)
_REFERENCE = re.compile(
    r"\[[^\[\]]*\]\(<?([^()#>]+)[^()]*\)|([\w.-]+\.md)\b"
    r"|(?:ADR[-_ #]*|^\W*|, *|and )(\d+)\b(?!-\d)",
    re.I,
)
_DECISION = re.compile(r"(?:the |proposed )?decisions?(?: outcome| made)?|outcome|chosen \w+")
_NOT_REASONS = ("title", "status", "date", "links", "deciders")
# The status that a memory gets, and what its summary must then say first.
_STANDING = {
    "superseded": ("superseded", ""),
    "superceded": ("superseded", ""),
    "replaced": ("superseded", ""),
    "deprecated": ("retired", ""),
    "obsolete": ("retired", ""),
    "rejected": ("retired", "Rejected: "),
    "withdrawn": ("retired", "Withdrawn: "),
    "accepted": ("current", ""),
    "proposed": ("current", "Proposed, not yet accepted: "),
    "draft": ("current", "Proposed, not yet accepted: "),
}


def is_adr(text: str) -> bool:
    return bool(_decision(_sections(markdown.blocks(markdown.front_matter(text)[1]))))


def read(text: str, name: str) -> list[Entry]:
    """The one decision in a file. None for a template, or a page without a decision."""
    fields, body = markdown.front_matter(text)
    blocks = markdown.blocks(body)
    sections, stem = _sections(blocks), PurePosixPath(name).stem
    top = next((block for block in blocks if block.kind == "heading"), None)
    headed = top.text if top and _is_title(top) else ""
    heading = (
        headed or markdown.field(fields, "title") or markdown.joined(sections.get("title", []))
    )
    title = _NUMBERED.sub("", markdown.plain(heading or re.sub("[-_]", " ", stem)))
    decision = _decision(sections)
    if not decision or _TEMPLATE_NAME.fullmatch(stem) or _PLACEHOLDER.fullmatch(title):
        return []
    if (count := sum(b.kind == "heading" and _label(b) == "decision" for b in blocks)) > 1:
        raise invalid(f"the file holds {count} decisions. Give each a file of its own.")
    notes = _status_lines(fields, sections)
    supersedes, superseded_by = _relations(notes)
    status, preface = ("superseded", "") if superseded_by else _standing(notes)
    content = {
        "type": "decision",
        "title": clip(title, MAX_TITLE),
        "summary": fitted(preface + markdown.joined(sections[decision])),
        "reasoning": fitted(_reasoning(sections, decision)),
    }
    # A proposal replaces nothing until it is accepted.
    return [
        Entry(top.line if top else 1, content, status, () if preface else supersedes, superseded_by)
    ]


def number(path: str) -> str | None:
    found = re.match(r"(?:adr[-_ ]?)?(\d+)(?!-\d\d-\d\d|\d)", PurePosixPath(path).name, re.I)
    return found[1].lstrip("0") or "0" if found else None


def is_named(path: str, reference: str) -> bool:
    return reference in (PurePosixPath(path).name.lower(), number(path))


def _sections(blocks: list[Block]) -> dict[str, list[Block]]:
    """Blocks by lower-case heading. Those before the first section are under ""."""
    sections: dict[str, list[Block]] = {"": []}
    name = ""
    for index, block in enumerate(blocks):
        if block.kind != "heading":
            sections[name].append(block)
            continue
        label = _label(block)
        if label.startswith("status:"):
            sections[""].append(block._replace(kind="paragraph"))
        elif index and name and sections[name] == [] and block.level > 2 and name != "status":
            sections[name].append(block)  # a section that opens with a subheading
        elif index or not _is_title(block):
            name = label
            sections.setdefault(name, [])
    return sections


def _label(heading: Block) -> str:
    return re.sub(r"^[\W\d]+|\W+$", "", markdown.plain(heading.text)).lower()


def _is_title(first: Block) -> bool:
    """Whether a file's first heading names the decision, rather than opening a section."""
    is_section = _label(first) in (*_NOT_REASONS, "context")
    return not is_section and (first.level == 1 or first.text.upper().startswith("ADR"))


def _decision(sections: dict[str, list[Block]]) -> str | None:
    return next((name for name, own in sections.items() if own and _DECISION.fullmatch(name)), None)


def _reasoning(sections: dict[str, list[Block]], decision: str) -> str:
    return "\n\n".join(
        f"{name.capitalize()}:\n{markdown.joined(own)}"
        for name, own in sections.items()
        if own and name not in ("", decision, *_NOT_REASONS)
    )


def _status_lines(fields: dict[str, object], sections: dict[str, list[Block]]) -> list[str]:
    def lines(name: str) -> list[str]:
        return [line for block in sections.get(name, ()) for line in block.text.split("\n")]

    notes = [markdown.field(fields, "status"), *lines("status")]
    for name, value in fields.items():
        if _RELATION.fullmatch(label := name.replace("_", "-")):
            values = value if isinstance(value, list) else [value]
            notes += [f"{label} {item}" for item in values if isinstance(item, str) and item]
    for found in filter(None, map(_LABEL.match, lines("") + lines("title") + lines("status"))):
        notes.append(found[2] if found[1].lower() == "status" else f"{found[1]} {found[2]}")
    linked = lines("links") + lines("more information")
    return [note for note in notes + [n for n in linked if _RELATION.match(n)] if note]


def _standing(notes: list[str]) -> tuple[str, str]:
    """By the last status word that opens a line: some teams keep the earlier ones above it."""
    words = [word.lower() for note in notes for word in re.findall(r"[^\W\d_]+", note)[:1]]
    # "Superseded by: none" is a template's empty field, while "Superseded" alone is a status.
    empty = re.compile(r"\W*super[sc]eded[ -]by\W*(?:none|n/?a|null)?\W*", re.I)
    unsaid = any(map(empty.fullmatch, notes))
    known = [w for w in words if w in _STANDING and not (unsaid and w.startswith("super"))]
    return _STANDING[known[-1] if known else "accepted"]


def _relations(notes: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    older: list[str] = []
    newer: list[str] = []
    for note in notes:
        _, *parts = _RELATION.split(note)
        for passive, rest in zip(parts[::2], parts[1::2], strict=True):
            for link, file, digits in _REFERENCE.findall(rest):
                name = PurePosixPath(unquote(link or file)).name.lower()
                (newer if passive else older).append(name or digits.lstrip("0") or "0")
    return tuple(dict.fromkeys(older)), tuple(dict.fromkeys(newer))
