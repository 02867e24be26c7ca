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
from pm_memory.text.words import query_words, words

MAX_CLAIMS = 20
MAX_CHARS = 500  # of a claim, and of a sentence of the evidence
MAX_QUESTION_CHARS = 2000
_SOURCES = 5  # results of each search that are read
_SENTENCES = 4
_SENTENCES_OF_A_SOURCE = 2
_ALIKE = 0.6  # the cosine at which two verbs count as one


class Sentence(NamedTuple):
    text: str
    source: Record | Passage
    heading: str

    @property
    def is_stale(self) -> bool:
        if isinstance(self.source, Passage):
            return bool(self.source.lapsed)
        return self.source.is_stale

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

    def as_json(self) -> Json:
        known = self.source.as_json()
        kept = ("id", "uri", "type", "title", "path", "heading", "visibility", "lineage", "hash")
        cited = {name: known[name] for name in kept if name in known}
        state = {"stale": self.is_stale, "notes": self.warnings}
        return {"text": clip(self.text, MAX_CHARS), "type": "doc", **cited, **state}


class Checked(NamedTuple):
    claim: str
    verdict: Verdict
    evidence: list[Sentence]

    def as_json(self) -> Json:
        evidence = [sentence.as_json() for sentence in self.evidence]
        return {"claim": self.claim, "verdict": self.verdict, "evidence": evidence}


class Answer(NamedTuple):
    evidence: list[Sentence]
    claims: list[Checked]

    def as_json(self) -> Json:
        return {
            "abstained": not self.evidence,
            "evidence": [sentence.as_json() for sentence in self.evidence],
            "claims": [claim.as_json() for claim in self.claims],
        }


def ask(ws: Workspace, question: str, claims: list[str]) -> Answer:
    if not question.strip():
        raise required("question")
    if len(question) > MAX_QUESTION_CHARS:
        raise PmError("TOO_LARGE", f"`question` is over {MAX_QUESTION_CHARS} characters.")
    if len(claims) > MAX_CLAIMS or any(len(claim) > MAX_CHARS for claim in claims):
        message = f"`claims` takes {MAX_CLAIMS} claims of {MAX_CHARS} characters. Send fewer."
        raise PmError("TOO_LARGE", message)
    sources = _sources(ws, question, is_claim=False)
    alike = _likeness(ws)
    checked = []
    for claim in claims:
        safe = redact(claim, block=False).text
        found = _sources(ws, safe, is_claim=True) if safe.strip() else []
        distinct = {source.uri: source for source in [*found, *sources]}
        checked.append(_check(safe, list(distinct.values()), alike))
    return Answer(_answering(question, sources), checked)


def _sources(ws: Workspace, query: str, *, is_claim: bool) -> list[Record | Passage]:
    """A claim is checked against weak matches too, and is no search of the person's own."""
    found = ladder.search(ws, query, limit=_SOURCES, graph=False, traced=not is_claim)
    ranked: list[tuple[float, Record | Passage]] = [
        (result.score, result.record) for result in found.results if result.confident or is_claim
    ]
    ranked += [(passage.score, passage) for passage in found.docs if passage.confident]
    return [source for _, source in sorted(ranked, key=lambda pair: -pair[0])]


def _sentences(source: Record | Passage) -> Iterator[Sentence]:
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


def _answering(question: str, sources: list[Record | Passage]) -> list[Sentence]:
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


def _check(claim: str, sources: list[Record | Passage], alike: AreAlike) -> Checked:
    """A claim of several clauses is supported only if one source supports each of them."""
    parts = [part for sentence in _split(claim) for part in clauses(sentence)]
    if sum(len(part.tokens) for part in parts) < 2:
        return Checked(claim, "not_found", [])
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
        return Checked(claim, "contradicted", [against[0][1], *support[:1]])
    if support:
        return Checked(claim, "supported", support[:_SENTENCES])
    return Checked(claim, "not_found", weak_support[:1])


def _readings(source: Record | Passage) -> Iterator[tuple[Sentence, Clause, list[Token]]]:
    """Each clause of a source, with the words that it may leave unsaid."""
    previous: Clause | None = None
    for sentence in _sentences(source):
        if not sentence.asserts:
            continue
        title = [token for each in clauses(sentence.heading) for token in each.tokens]
        for clause in clauses(sentence.text):
            yield sentence, clause, [*title, *_referred_to(clause, previous)]
            previous = clause


def _referred_to(clause: Clause, previous: Clause | None) -> list[Token]:
    if not previous:
        return []
    first, last = outer_phrases(previous)
    if clause.is_relative:
        return last
    return [*first, *last] if clause.refers_back else []


def _best(
    part: Clause, readings: list[tuple[Sentence, Clause, list[Token]]], alike: AreAlike
) -> tuple[Comparison, Sentence | None]:
    compared = [(compare(part, clause, context, alike), each) for each, clause, context in readings]
    return max([(Comparison("not_found"), None), *compared], key=lambda pair: _rank(pair[0]))


def _rank(comparison: Comparison) -> tuple[bool, int, bool, float]:
    """The clause that itself has most of the claim's words decides, whichever way."""
    is_decided = comparison.verdict != "not_found"
    return is_decided, comparison.matched, comparison.verdict == "supported", comparison.share


def _likeness(ws: Workspace) -> AreAlike:
    embedder = loader.load(ws).embedder

    @cache
    def alike(one: str, other: str) -> bool:
        if not embedder or not embedder.knows(one) or not embedder.knows(other):
            return False
        return float(embedder.embed(one).vector @ embedder.embed(other).vector) >= _ALIKE

    return alike
