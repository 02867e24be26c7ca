"""The sentences that answer a question, and whether they bear out the caller's claims.

This checks the evidence and not the truth: it can only say what memories and documents say.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from pm_memory.documents.cite import Passage
from pm_memory.errors import PmError, required
from pm_memory.memories import render
from pm_memory.memory_types import FAILED_ATTEMPT
from pm_memory.model import Json, Record, clip
from pm_memory.ranking import loader
from pm_memory.redact.scrub import redact
from pm_memory.search import ladder
from pm_memory.store.workspace import Workspace
from pm_memory.text import markdown, prose
from pm_memory.text.claims import (
    AreAlike,
    Clause,
    Comparison,
    Token,
    Verdict,
    clauses,
    compare,
    outer_phrases,
)
from pm_memory.text.visible import printable
from pm_memory.text.words import query_words, words
from pm_memory.tool import Arguments, Reply

MAX_CLAIMS = 20
MAX_CHARS = 500  # of a claim, and of a sentence of the evidence
MAX_QUESTION_CHARS = 2000
_SOURCES = 5  # results of each search that are read
_SENTENCES = 4
_SENTENCES_OF_A_SOURCE = 2
_ALIKE = 0.6  # the cosine at which two verbs count as one

Source = Record | Passage


class Sentence(NamedTuple):
    text: str
    source: Source
    heading: str

    @property
    def is_stale(self) -> bool:
        source = self.source
        return bool(source.lapsed) if isinstance(source, Passage) else source.is_stale

    @property
    def is_doubtful(self) -> bool:
        """Whether it is out of date, disputed, only proposed, or about another branch's code."""
        source = self.source
        if isinstance(source, Passage):
            return self.is_stale
        is_open = bool(source.conflicts) or render.is_undecided(source)
        return source.is_stale or source.is_unmerged or is_open

    @property
    def asserts(self) -> bool:
        """A question, a todo and the name of a failed attempt say nothing of how things are."""
        if isinstance(self.source, Record):
            was_given_up = self.source.type == FAILED_ATTEMPT.name and self.text == self.heading
            if was_given_up or self.source.traits.nature == "work":
                return False
        return not self.text.endswith("?") and len(self.text) <= MAX_CHARS

    @property
    def warnings(self) -> list[str]:
        if isinstance(self.source, Record):
            return render.warnings(self.source)
        return [self.source.lapsed.upper()] if self.source.lapsed else []

    def line(self) -> str:
        source, notes = self.source, self.warnings
        tag = render.tag(source) if isinstance(source, Record) else f"[doc {source.uri}]"
        if source.visibility != "team":
            notes.append(source.visibility)
        text = render.inline(printable(self.text), MAX_CHARS)
        return " ".join(["-", tag, text, *(f"[{note}]" for note in notes)])

    def as_json(self) -> Json:
        known = self.source.as_json()
        kept = ("id", "uri", "type", "title", "path", "heading", "visibility", "lineage", "hash")
        cited = {name: known[name] for name in kept if name in known}
        state = {"stale": self.is_stale, "notes": self.warnings}
        return {"text": clip(self.text, MAX_CHARS), "type": "doc", **cited, **state}


Reading = tuple[Sentence, Clause, list[Token]]  # with the words that the clause may leave unsaid


def ask(ws: Workspace, args: Arguments) -> Reply:
    question, claims = args["question"], args.get("claims", [])
    if not question.strip():
        raise required("question")
    if len(question) > MAX_QUESTION_CHARS:
        raise PmError("TOO_LARGE", f"`question` is over {MAX_QUESTION_CHARS} characters.")
    if len(claims) > MAX_CLAIMS or any(len(claim) > MAX_CHARS for claim in claims):
        message = f"`claims` takes {MAX_CLAIMS} claims of {MAX_CHARS} characters. Send fewer."
        raise PmError("TOO_LARGE", message)
    sources = _sources(ws, question, is_claim=False)
    evidence, alike, checked = _answering(question, sources), _likeness(ws), []
    lines = [each.line() for each in evidence] or ["Abstained: no memory or document answers this."]
    for claim in (redact(claim, block=False).text for claim in claims):
        found = _sources(ws, claim, is_claim=True) if claim.strip() else []
        distinct = {source.uri: source for source in [*found, *sources]}
        verdict, sentences = _check(claim, list(distinct.values()), alike)
        cited = [sentence.as_json() for sentence in sentences]
        checked.append({"claim": claim, "verdict": verdict, "evidence": cited})
        lines.append(f"{verdict}: {render.inline(printable(claim), MAX_CHARS)}")
        lines += [f"  {sentence.line()}" for sentence in sentences]
    text = render.framed(lines)
    if claims:
        text += "\nThis checks the evidence, not the truth."
    cited = [sentence.as_json() for sentence in evidence]
    return Reply({"abstained": not evidence, "evidence": cited, "claims": checked}, text)


def _sources(ws: Workspace, query: str, *, is_claim: bool) -> list[Source]:
    """A claim is checked against weak matches too, and is no search of the person's own."""
    found = ladder.search(ws, query, limit=_SOURCES, graph=False, traced=not is_claim)
    ranked: list[tuple[float, Source]] = [
        (result.score, result.record) for result in found.results if result.confident or is_claim
    ]
    ranked += [(passage.score, passage) for passage in found.docs if passage.confident]
    return [source for _, source in sorted(ranked, key=lambda pair: -pair[0])]


def _sentences(source: Source) -> Iterator[Sentence]:
    if isinstance(source, Passage):
        heading = source.heading
        lines = [line for line in source.text.split("\n") if line.strip("# ") != heading]
        texts = ["\n".join(lines)]
    else:
        heading = source.content.get("title", "")
        fields = ("summary", "reasoning", "command", "outcome", "title")
        texts = source.texts(*fields)
    for text in dict.fromkeys(texts):
        for sentence in _split(text)[:200]:
            yield Sentence(sentence, source, heading)


def _split(text: str) -> list[str]:
    paragraphs = (" ".join(block.text.split()) for block in markdown.paragraphs(text))
    found = (each for paragraph in paragraphs for each in prose.sentences(paragraph))
    return [sentence for sentence in found if any(map(str.isalnum, sentence))]


def _answering(question: str, sources: list[Source]) -> list[Sentence]:
    """From each source that the search is sure of, the sentences with most of the question."""
    wanted = {word.term for word in query_words(question)}

    def shared(sentence: Sentence) -> int:
        return len(wanted.intersection(word.term for word in words(sentence.text)))

    chosen: list[Sentence] = []
    for source in sources:
        everything = list(_sentences(source))
        body = [each for each in everything if each.text != each.heading] or everything
        best = sorted(body, key=shared, reverse=True)[:_SENTENCES_OF_A_SOURCE]
        # A short memory is one statement. In a document, only what matches belongs to the answer.
        if isinstance(source, Passage):
            best = [each for each in best if shared(each)] or best[:1]
        chosen += [each for each in body if each in best]
    return chosen[:_SENTENCES]


def _check(claim: str, sources: list[Source], alike: AreAlike) -> tuple[Verdict, list[Sentence]]:
    """A claim of several clauses is supported only if one source supports each of them."""
    parts = [part for sentence in _split(claim) for part in clauses(sentence)]
    if sum(len(part.tokens) for part in parts) < 2:
        return "not_found", []
    support: list[Sentence] = []
    weak_support: list[Sentence] = []
    against: list[tuple[float, Sentence]] = []
    for source in sources:
        readings = list(_readings(source))
        best = [_best(part, readings, alike) for part in parts]
        sentences = list({each.text: each for _, each in best if each}.values())
        if all(comparison.verdict == "supported" for comparison, _ in best):
            (weak_support if sentences[0].is_doubtful else support).extend(sentences)
        for comparison, sentence in best:
            if comparison.verdict == "contradicted" and sentence and not sentence.is_doubtful:
                against.append((comparison.share, sentence))
    against.sort(key=lambda pair: -pair[0])
    # Another source with all of the claim's words and the opposite sense outweighs support.
    if against and (not support or against[0][0] == 1):
        return "contradicted", [against[0][1], *support[:1]]
    if support:
        return "supported", support[:_SENTENCES]
    return "not_found", weak_support[:1]


def _readings(source: Source) -> Iterator[Reading]:
    """One for each clause of a source."""
    previous: Clause | None = None
    for sentence in _sentences(source):
        if not sentence.asserts:
            continue
        title = [token for each in clauses(sentence.heading) for token in each.tokens]
        for clause in clauses(sentence.text):
            first, last = outer_phrases(previous) if previous else ([], [])
            referred_to = [*first, *last] if clause.refers_back else []
            yield sentence, clause, [*title, *(last if clause.is_relative else referred_to)]
            previous = clause


def _best(
    part: Clause, readings: list[Reading], alike: AreAlike
) -> tuple[Comparison, Sentence | None]:
    """The clause that itself has most of the claim's words decides, whichever way."""

    def rank(found: Comparison) -> tuple[bool, int, bool, float]:
        is_decided = found.verdict != "not_found"
        return is_decided, found.matched, found.verdict == "supported", found.share

    compared = [(compare(part, clause, context, alike), each) for each, clause, context in readings]
    return max([(Comparison("not_found"), None), *compared], key=lambda pair: rank(pair[0]))


def _likeness(ws: Workspace) -> AreAlike:
    embedder = loader.load(ws).embedder

    @cache
    def alike(one: str, other: str) -> bool:
        if not embedder or not embedder.knows(one) or not embedder.knows(other):
            return False
        return float(embedder.embed(one).vector @ embedder.embed(other).vector) >= _ALIKE

    return alike
