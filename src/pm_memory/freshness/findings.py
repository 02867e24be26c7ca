"""What a check finds about a memory, and how several findings become its freshness."""

from typing import NamedTuple

from pm_memory.model import Freshness, FreshnessState

_WORST_LAST: tuple[FreshnessState, ...] = ("fresh", "unanchored", "changed", "stale")
_MAX_REASONS = 3
CANNOT_BE_CHECKED = "cannot be checked here"


class Finding(NamedTuple):
    state: FreshnessState
    text: str = ""
    is_news: bool = True  # whether it is worth an agent's tokens


def unchecked(path: str, reason: str = "") -> Finding:
    """Without a reason, the checkout is behind or elsewhere, which an agent should know."""
    why = reason or "this checkout lacks the version that the memory saw"
    return Finding("unanchored", f"{path} {CANNOT_BE_CHECKED}: {why}", is_news=not reason)


def combined(findings: list[Finding]) -> Freshness:
    if not findings:
        return Freshness("unanchored")
    state = max((finding.state for finding in findings), key=_WORST_LAST.index)
    if state == "stale":
        findings = [finding for finding in findings if finding.state == "stale"]
    news = [finding for finding in findings if finding.is_news]
    return Freshness(state, detail=_sentence(news) or _sentence(findings), note=_sentence(news))


def with_remarks(freshness: Freshness, remarks: list[str]) -> Freshness:
    """The same state, with something more to say."""
    return freshness._replace(
        detail="; ".join(filter(None, [freshness.detail, *remarks])),
        note="; ".join(filter(None, [freshness.note, *remarks])),
    )


def _sentence(findings: list[Finding]) -> str:
    texts = dict.fromkeys(finding.text for finding in findings if finding.text)
    return "; ".join(list(texts)[:_MAX_REASONS])
