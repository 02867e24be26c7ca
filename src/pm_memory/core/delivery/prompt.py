"""On each prompt: the few memories that clearly bear on it, and usually nothing."""

import re

from pm_memory.base import paths
from pm_memory.base.memory import Record
from pm_memory.clients.events import Answer, Event
from pm_memory.core.delivery.conversation import Conversation
from pm_memory.core.memories.find import PROJECT, Result, find_memories
from pm_memory.core.ranking.rank import Question
from pm_memory.store.workspace import Workspace

_MOST, _CONSIDERED = 3, 8
_BAR = 1.8  # above the relevance floor: nobody asked for these
_SEVERE = 1.25
_NEAR_THE_BEST = 0.6  # a runner-up far behind the best match is seldom relevant


def on_prompt(ws: Workspace, event: Event) -> Answer:
    conversation, prompt = Conversation(ws, event), event.prompt
    if not ws.settings.get("hooks.prompt") or not prompt:
        return Answer()
    # No model, and no mending of typos: either takes longer to load than the whole hook.
    records = relevant(conversation, Question(prompt, typos=False))
    return conversation.deliver(records, "it matches the prompt", _MOST)


def relevant(conversation: Conversation, question: Question) -> list[Record]:
    ws = conversation.ws
    # An automatic summary repeats an old prompt, which would match it for that reason alone.
    condition = PROJECT.also("(m.type != 'task_summary' OR m.weight > 0)")
    files = _named_files(ws, question.text)
    found = find_memories(ws, question, _CONSIDERED, condition, files=files, confident_only=True)
    allowed = [result for result in found.results if conversation.may_show(result.record)]
    ranked = sorted(allowed, key=_worth, reverse=True)[:_MOST]
    bar = max(_BAR, _NEAR_THE_BEST * _worth(ranked[0])) if ranked else _BAR
    return [result.record for result in ranked if _worth(result) >= bar]


def _worth(result: Result) -> float:
    """The evidence for a memory, by what it would cost the agent to go without it."""
    record, hit = result.record, result.hit
    stakes = _SEVERE if record.is_severe else 1
    return hit.keyword.evidence * stakes * result.score / hit.score


def _named_files(ws: Workspace, prompt: str) -> list[str]:
    names = [name.rstrip(".") for name in re.findall(r"[\w./-]+", prompt) if "/" in name][:10]
    return [paths.within(ws.project, name) or name if name[:1] == "/" else name for name in names]
