"""The full profile's tools for checked answers and durable citations: `ask` and `section`."""

from pm_memory.documents import cite
from pm_memory.evidence import ask, sections
from pm_memory.memories import render
from pm_memory.model import Record
from pm_memory.store.workspace import Workspace
from pm_memory.text.visible import printable
from pm_memory.tools.spec import Arguments, Param, Reply, Tool

_NO_LINES = {
    "ambiguous": "several sections now have its text. Read the document, and cite one anew.",
    "stale": "its heading is still there, but no longer says the same. Read it again.",
    "missing": "neither its heading nor its text is left.",
}


def _ask(ws: Workspace, args: Arguments) -> Reply:
    answer = ask.ask(ws, args["question"], args.get("claims", []))
    lines = [_cited(sentence) for sentence in answer.evidence]
    if not lines:
        lines.append("Abstained: no memory or document answers this.")
    for checked in answer.claims:
        lines.append(f"{checked.verdict}: {render.inline(printable(checked.claim), ask.MAX_CHARS)}")
        lines += [f"  {_cited(sentence)}" for sentence in checked.evidence]
    text = render.framed(lines)
    if answer.claims:
        text += "\nThis checks the evidence, not the truth."
    return Reply(answer.as_json, text)


def _cited(sentence: ask.Sentence) -> str:
    source = sentence.source
    tag = render.tag(source) if isinstance(source, Record) else f"[doc {source.uri}]"
    text = render.inline(printable(sentence.text), ask.MAX_CHARS)
    notes = sentence.warnings
    if source.visibility != "team":
        notes.append(source.visibility)
    return " ".join(["-", tag, text, *(f"[{note}]" for note in notes)])


def _section(ws: Workspace, args: Arguments) -> Reply:
    is_new = not sections.is_reference(args["target"])
    if is_new:
        found = sections.make(ws, args["target"], args.get("heading", ""))
    else:
        found = sections.resolve(ws, args["target"])
    section = found.section
    if not section:
        return Reply(found.as_json(), f"{found.state}: {_NO_LINES[found.state]}")
    place = cite.uri(section.path, section.first, section.last)
    lines = [f"{found.state}: [doc {place}] {render.inline(printable(section.title))}".rstrip()]
    if is_new or found.state == "recovered":
        lines.append(f"Reference: {section.reference}")
    return Reply(found.as_json(), "\n".join(lines))


TOOLS = (
    Tool(
        "ask",
        "Call before you state something as this project's rule or fact.",
        "Gives the sentences that answer, with citations, or abstains. Each of `claims` comes back "
        "supported, contradicted or not_found. It checks the evidence, not the truth.",
        (
            Param("question", required=True),
            Param("claims", "strings", "Short statements that you mean to make"),
        ),
        _ask,
        read_only=True,
    ),
    Tool(
        "section",
        "Call to cite a document's section in a way that outlasts edits, or to find it again.",
        "A reference is exact or recovered, with lines, or ambiguous, stale or missing.",
        (
            Param(
                "target",
                about="path#heading, path:line or a pm://doc URI; or a pm://section reference",
                required=True,
            ),
            Param("heading", about="With a plain path"),
        ),
        _section,
        read_only=True,
    ),
)
