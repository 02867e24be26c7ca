"""What a conversation does, as evidence for memories. No text is kept, only terms of the index."""

import math
import os
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from pm_memory.base import paths
from pm_memory.clients.events import ToolCall
from pm_memory.delivery import observing, weights
from pm_memory.delivery.offer import Clues
from pm_memory.delivery.weights import Evidence, Signal
from pm_memory.freshness.tied import ids_tied_to
from pm_memory.memory_types import COMMAND, LASTING, TYPES
from pm_memory.ranking import lexical
from pm_memory.ranking.lexical import GENERIC_TERMS, Corpus, Entry, Term, Vocabulary
from pm_memory.ranking.weights import BM25_K1
from pm_memory.redact.spans import without_private
from pm_memory.store import memories
from pm_memory.store.db import LIST, listed
from pm_memory.store.workspace import Workspace
from pm_memory.text import shell
from pm_memory.text.words import Word, content_words

MAX_TEXT = 6000  # characters that are read of a prompt, an edit or an output
_MAX_TERMS = 96  # the rarest
_CANDIDATES = 24
_MAX_TIED = 200  # of one file: as many titles as a hook has room for
_MAX_UNDER_FOLDER = 12  # its files bring the others
_MAX_PATHS = 16  # of one prompt or tool call
_REQUEST_WORDS = 3  # a prompt with fewer, such as "yes, go on", continues the last request


class Cue(NamedTuple):
    term: str
    weight: float
    word: str  # the same for all cues of one written word, which counts once


class Observation(NamedTuple):
    """One thing that the agent was asked, did or saw."""

    signal: Signal
    cues: list[Cue]  # only terms that some memory has
    length: float = 0  # of the whole text, in weighted words
    path: str = ""


class Match(NamedTuple):
    strength: float
    cues: list[str]  # the terms, or the path, that the memory shares with the observation


class Matcher:
    """Turns texts and paths into observations, and finds the memories that they point to."""

    def __init__(self, ws: Workspace) -> None:
        self._ws = ws
        self._vocabulary = Vocabulary(ws.stores())

    def text(self, signal: Signal, text: str, *, before: str = "", path: str = "") -> Observation:
        """`before` is the text that an edit replaces."""
        is_code = signal != "prompt"
        old, new = _words(before, is_code), _words(text, is_code)
        unchanged = {word.term for word in old} & {word.term for word in new}
        cues: dict[str, Cue] = {}
        for word in [*new, *old]:
            cue = Cue(word.term, _weight(word, unchanged), word.part_of or word.term)
            if cue.term not in cues or cue.weight > cues[cue.term].weight:
                cues[cue.term] = cue
        length = _sum_by_word((cue.word, cue.weight**2) for cue in cues.values())
        counts = self._vocabulary.counts(cues)
        known = sorted(counts, key=lambda term: (counts[term], term))[:_MAX_TERMS]
        return Observation(signal, _without_spellings(cues[term] for term in known), length, path)

    def read(self, path: str) -> list[Observation]:
        return [Observation("read_file", [], path=path), self.text("read_path", path, path=path)]

    def edited(self, path: str) -> list[Observation]:
        named = Observation("edited_file", [], path=path)
        return [*self.read(path), named, self.text("edited_path", path, path=path)]

    def clues(self, observations: list[Observation]) -> Clues:
        evidence: Evidence = {}
        cues: dict[str, set[str]] = {}
        for observation in observations:
            for id, match in self.matches(observation).items():
                strengths = evidence.setdefault(id, {})
                earlier = strengths.get(observation.signal, 0)
                strengths[observation.signal] = max(match.strength, earlier)
                cues.setdefault(id, set()).update(match.cues)
        named = list(dict.fromkeys(each.path for each in observations if each.path))
        known = dict.fromkeys(cue.term for each in observations for cue in each.cues)
        situation = {"cues": [*known, *named], "paths": named, "observations": observations}
        return Clues(evidence, cues, situation)

    def matches(self, observation: Observation) -> dict[str, Match]:
        """The memories that an observation points to, by id."""
        if observation.signal in ("read_file", "edited_file"):
            return self._naming(observation.path)
        counts = self._vocabulary.counts(cue.term for cue in observation.cues)
        cues = [cue for cue in observation.cues if cue.term in counts]
        rarest_first = [Term(cue.term, counts[cue.term], cue.weight) for cue in cues]
        weighed = [
            cue._replace(weight=cue.weight * self._vocabulary.rarity(counts[cue.term]))
            for cue in cues
        ]
        found = {}
        for db in self._vocabulary.indexes:
            corpus = Corpus(db, "memories m", *_condition(observation.signal))
            entries = lexical.read_entries(
                db, lexical.candidates(corpus, rarest_first, _CANDIDATES)
            )
            for number, id in memories.ids_by_entry(db, entries).items():
                found[id] = _shared_words(entries[number], weighed, observation.length)
        found = {id: match for id, match in found.items() if match.strength > 0}
        if observation.signal in ("read_path", "edited_path"):
            return found  # the memories of one folder all share its words, and rightly so
        return _above_background(found)

    def _naming(self, path: str) -> dict[str, Match]:
        patterns = ids_tied_to(self._ws, path)
        ids = memories.active_among(self._ws.store, patterns, LASTING)
        # A memory about the whole repository is about no file in particular.
        ids = [id for id in ids if patterns[id] != "**"]
        is_folder = os.path.isdir(self._ws.project.root / path)
        crowd = Counter(patterns[id] for id in ids)
        ids.sort(key=lambda id: crowd[patterns[id]])
        return {
            id: Match(crowd[patterns[id]] ** -weights.CROWDING_POWER, [path])
            for id in ids[: _MAX_UNDER_FOLDER if is_folder else _MAX_TIED]
        }


def of_request(ws: Workspace, cwd: str, text: str) -> Clues:
    """A prompt, or a subagent's task."""
    matcher, text = Matcher(ws), without_private(text)
    named = _inside(ws, cwd, observing.mentioned(text, (cwd, str(ws.project.root))))
    words = matcher.text("prompt", text)
    clues = matcher.clues([words, *(each for path in named for each in matcher.read(path))])
    return clues._replace(is_request=words.length >= _REQUEST_WORDS)


def of_tool_call(ws: Workspace, cwd: str, call: ToolCall) -> Clues:
    """The files that it read or wrote, the text of an edit, and what a failing command printed."""
    matcher = Matcher(ws)
    read = call.paths if call.kind == "read" else shell.files_read(call.command, cwd)
    written = call.paths if call.kind == "edit" else shell.files_written(call.command, cwd)
    observations = [each for path in _inside(ws, cwd, written) for each in matcher.edited(path)]
    if observations and call.kind == "edit":
        observations.append(matcher.text("edit", call.new_text, before=call.old_text))
    observations += [each for path in _inside(ws, cwd, read) for each in matcher.read(path)]
    if observing.has_failed(call):
        printed = observing.errors(call.output)
        observations.append(matcher.text("output", f"{call.command}\n{printed}"))
    return matcher.clues(observations)


def _inside(ws: Workspace, cwd: str, given: Iterable[str]) -> list[str]:
    inside = dict.fromkeys(paths.all_within(ws.project, cwd, given))
    return [path for path in inside if path != "."][:_MAX_PATHS]


def _above_background(found: dict[str, Match]) -> dict[str, Match]:
    strengths = sorted((match.strength for match in found.values()), reverse=True)
    if len(strengths) < weights.BACKGROUND_PLACE:
        return found
    background = weights.BACKGROUND_SHARE * strengths[weights.BACKGROUND_PLACE - 1]
    return {
        id: Match(match.strength - background, match.cues)
        for id, match in found.items()
        if match.strength > background
    }


def _without_spellings(cues: Iterable[Cue]) -> list[Cue]:
    """Name each written word by its first cue. Cues are kept, and the word may be a password."""
    first_terms: dict[str, str] = {}
    return [cue._replace(word=first_terms.setdefault(cue.word, cue.term)) for cue in cues]


def _condition(signal: Signal) -> tuple[str, tuple[str]]:
    """Which memories a signal can bring. Open work and summaries answer only a request."""
    types = tuple(TYPES) if signal == "prompt" else (*LASTING, COMMAND.name)
    where = f"{memories.ACTIVE} AND m.type IN {LIST} AND {memories.NOT_AUTOMATIC}"
    return where, (listed(types),)


def _words(text: str, is_code: bool) -> list[Word]:
    if len(text) > MAX_TEXT:  # a request or an error is at one end of a long paste
        text = f"{text[: MAX_TEXT // 2]}\n{text[-MAX_TEXT // 2 :]}"
    return [word for word in content_words(text, is_code=is_code) if _counts(word)]


def _counts(word: Word) -> bool:
    is_letter = len(word.text) == 1 and word.text.isascii()
    return not (word.is_extension or is_letter or word.text.removeprefix("v").isdigit())


def _weight(word: Word, unchanged: set[str]) -> float:
    weight = 1.0
    if word.term in GENERIC_TERMS:
        weight *= weights.GENERIC_WORD
    if word.part_of:
        weight *= weights.PART_OF_NAME
    if word.term in unchanged:
        weight *= weights.UNCHANGED_WORD
    return weight


def _shared_words(entry: Entry, cues: list[Cue], text_length: float) -> Match:
    """BM25, divided by the root of the text's length: chance matches grow about that fast."""
    present = set(entry.title.split()) | set(entry.body.split())
    shared = [cue for cue in cues if cue.term in present]
    gains = []
    for cue in shared:
        count = entry.count(cue.term)
        gains.append((cue.word, cue.weight * count * (BM25_K1 + 1) / (count + BM25_K1)))
    brevity = (weights.USUAL_LENGTH / max(entry.length, 1)) ** weights.LENGTH_POWER
    evidence = (_sum_by_word(gains) - weights.CHANCE) * min(brevity, weights.SHORT_MEMORY)
    strength = evidence / math.sqrt(weights.SHORT_TEXT + text_length)
    return Match(strength, [cue.term for cue in shared])


def _sum_by_word(values: Iterable[tuple[str, float]]) -> float:
    """The sum of each written word's best value, so that `GitHub` is not three words."""
    best: dict[str, float] = {}
    for word, value in values:
        best[word] = max(best.get(word, 0), value)
    return sum(best.values())
