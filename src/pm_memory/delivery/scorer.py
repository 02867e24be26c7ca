"""The one scorer of all hooks: from evidence to what arrives, and in which form."""

from collections.abc import Callable
from typing import NamedTuple

from pm_memory.delivery import weights
from pm_memory.delivery.signals import Matcher, Observation
from pm_memory.delivery.weights import Signal
from pm_memory.model import Record
from pm_memory.store.traces import Form

Strengths = dict[Signal, float]
Evidence = dict[str, Strengths]  # by memory id: the strongest match so far, for each signal

_REMEMBERED = 150  # memories whose evidence a conversation keeps
_FAINT = 0.02
_MOST_READ = 60  # records that one event may load


class Sighting(NamedTuple):
    """What one event says about one memory."""

    strengths: Strengths
    cues: set[str]

    @property
    def names_file(self) -> bool:
        return "read_file" in self.strengths


class Choice(NamedTuple):
    record: Record
    form: Form
    strengths: Strengths


def sight(matcher: Matcher, observations: list[Observation]) -> dict[str, Sighting]:
    sightings: dict[str, Sighting] = {}
    for observation in observations:
        for id, match in matcher.matches(observation).items():
            strengths, cues = sightings.setdefault(id, Sighting({}, set()))
            strengths[observation.signal] = max(
                match.strength, strengths.get(observation.signal, 0)
            )
            cues.update(match.cues)
    return sightings


def combined(earlier: Evidence, sightings: dict[str, Sighting]) -> Evidence:
    """Each signal keeps its strongest match, so evidence does not grow with a long conversation."""
    evidence = {id: dict(strengths) for id, strengths in earlier.items()}
    for id, sighting in sightings.items():
        strengths = evidence.setdefault(id, {})
        for signal, strength in sighting.strengths.items():
            strengths[signal] = round(max(strength, strengths.get(signal, 0)), 3)
    best = sorted(evidence, key=lambda id: -points(evidence[id]))[:_REMEMBERED]
    return {id: evidence[id] for id in {*best, *sightings}}


def faded(evidence: Evidence) -> Evidence:
    weaker = {
        id: {signal: round(strength * weights.FADING, 3) for signal, strength in strengths.items()}
        for id, strengths in evidence.items()
    }
    return {id: strengths for id, strengths in weaker.items() if max(strengths.values()) > _FAINT}


def points(strengths: Strengths) -> float:
    return sum(weights.POINTS[signal] * strength for signal, strength in strengths.items())


def choose(
    sightings: dict[str, Sighting],
    evidence: Evidence,
    *,
    load: Callable[[str], Record | None],
    unwanted: dict[str, set[str]],
    store_size: int,
) -> list[Choice]:
    """The best of the memories that this event points to, whether or not they were shown before.

    `load` gives None for a memory that may not be shown. `unwanted` holds the cues of situations
    in which the person called a memory irrelevant.
    """
    least = weights.LIKELY - weights.RULE - weights.SEVERE
    strong = weights.NAMED_FILE if store_size <= weights.SMALL_STORE else weights.STRONG
    candidates = [
        id
        for id, sighting in sightings.items()
        if sighting.names_file or points(evidence[id]) >= least
    ]
    candidates.sort(key=lambda id: -points(evidence[id]))
    scored = []
    for record in filter(None, map(load, candidates[:_MOST_READ])):
        sighting = sightings[record.id]
        score = _score(record, evidence[record.id], sighting)
        rejected = sighting.cues & unwanted.get(record.id, set())
        scored.append((score * (1 - len(rejected) / len(sighting.cues)), record))
    scored.sort(key=lambda pair: -pair[0])
    whole = [record for score, record in scored if score >= strong][: weights.MOST_WHOLE]
    titles = [record for score, record in scored[len(whole) :] if score >= weights.LIKELY]
    return [
        *(Choice(record, "whole", evidence[record.id]) for record in whole),
        *(Choice(record, "title", evidence[record.id]) for record in titles[: weights.MOST_TITLES]),
    ]


def _score(record: Record, strengths: Strengths, sighting: Sighting) -> float:
    score = points(strengths)
    if record.traits.nature == "rule":
        score += weights.RULE
    if record.standing:
        score += weights.SEVERE
    if sighting.names_file:
        # What must hold in every conversation is never only hinted at beside its own file.
        score = max(score, weights.STRONG if record.standing else weights.NAMED_FILE)
    return score
