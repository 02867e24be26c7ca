"""What a hook is told and what it answers, in the same form for every client."""

from typing import Any, Literal, NamedTuple

Moment = Literal[
    "start",
    "subagent_start",
    "prompt",
    "before_tool",
    "after_tool",
    "after_batch",
    "before_compaction",
    "stop",
    "end",
]
# A `reader` is a subagent that cannot edit, and loads no instruction files. A `fork` is one that
# starts with the whole conversation.
Role = Literal["worker", "reader", "fork"]
StartCause = Literal["startup", "resume", "clear", "compact"]
# `delegate` hands a task to a subagent, and `memory` is one of pm's own tools.
ToolKind = Literal["read", "edit", "shell", "delegate", "memory", "other"]
Decision = Literal["deny", "ask"]
Speaker = Literal["person", "assistant"]


class Replacement(NamedTuple):
    """One part of an edit."""

    path: str
    old: str
    new: str
    is_whole_file: bool = False


class ToolCall(NamedTuple):
    kind: ToolKind
    paths: tuple[str, ...] = ()  # read or edited: absolute, or relative to the event's folder
    replacements: tuple[Replacement, ...] = ()  # of an edit
    task: str = ""  # what a subagent is asked to do
    command: str = ""
    output: str = ""  # what the command printed
    exit_code: int | None = None  # None unless the payload proves how the command ended
    name: str = ""  # of one of pm's own tools, such as `save_decision`
    arguments: dict[str, Any] | None = None  # of such a tool

    @property
    def old_text(self) -> str:
        return "\n".join(part.old for part in self.replacements if part.old)

    @property
    def new_text(self) -> str:
        return "\n".join(part.new for part in self.replacements if part.new)


class Event(NamedTuple):
    moment: Moment
    client: str  # such as `claude-code`
    name: str  # the client's own name for the event
    session: str = ""
    agent: str = ""  # set inside a subagent, which has a context of its own
    role: Role = "worker"
    turn: str = ""  # the client's id for the prompt that is being answered
    batch_ends: bool = False  # whether `after_batch` is sure to follow this tool call
    launch_folder: str = ""
    cwd: str = ""
    cause: StartCause = "startup"
    prompt: str = ""  # the person's own words, without anything that the client added
    from_an_agent: bool = False  # the prompt is a lead agent's, and so nobody's rule
    is_scripted: bool = False  # no person takes part, as under `claude -p`
    tool: ToolCall = ToolCall("other")
    transcript: str = ""  # the path of the client's record of the conversation
    # Whether `transcripts.conversation` will have this prompt when the turn ends.
    prompt_is_kept: bool = False
    requests: tuple[str, ...] = ()  # the person's prompts so far, where there is no transcript
    last_message: str = ""  # the agent's closing words
    takes_context: bool = True  # whether the agent will read `Answer.context` at this event
    captures: bool = True  # false where the hooks were installed to deliver only
    team_only: bool = False  # true where the agent may be answering other people


class Answer(NamedTuple):
    context: str = ""  # for the agent
    notice: str = ""  # for the person
    decision: Decision | None = None  # about the tool call that is about to run
    reason: str = ""  # for the decision
    arguments: dict[str, Any] | None = None  # to replace those of one of pm's own tools

    def adding(self, *lines: str) -> "Answer":
        return self._replace(context="\n".join(filter(None, [self.context, *lines])))


class Message(NamedTuple):
    """What one side said in a conversation, without anything that the client or a tool added."""

    uuid: str
    session: str
    speaker: Speaker
    at: str  # in UTC, as in 2026-01-31T09:30:00Z
    branch: str
    text: str
    cwd: str = ""
    is_aside: bool = False  # said during a turn, such as with a refusal, where no hook hears it
