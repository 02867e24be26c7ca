"""The types of memory. A new type is one more entry in `TYPES`."""

from typing import Literal, NamedTuple

Visibility = Literal["team", "private", "global"]
# `rule`: to be followed. `knowledge`: true until something changes. `work`: open until resolved.
# `event`: what was run or done, which a similar memory does not contradict.
Nature = Literal["rule", "knowledge", "work", "event"]
Colour = Literal["grey", "blue", "red", "violet", "green", "teal", "orange", "pink", "amber"]


class MemoryType(NamedTuple):
    name: str
    heading: str  # for a group of them, in a pack or a report
    nature: Nature = "knowledge"
    needs: Literal["summary", "command"] = "summary"  # the field that a save must give
    fields: tuple[str, ...] = ()  # what its form asks for beyond the fields that all types have
    visibility: Visibility = "team"  # unless the save says otherwise
    needs_label: bool = False  # its title alone could be mistaken for advice
    boost: float = 1.0  # a factor on its score in a search: small, to decide near ties
    resolvable: bool = False
    is_note: bool = True  # saved with `save_note`, having no tool of its own
    short_name: str = ""  # accepted in place of the name
    colour: Colour = "grey"  # in the page

    @property
    def is_lasting(self) -> bool:
        """Whether hooks offer it while the agent works."""
        return self.nature in ("rule", "knowledge")


DECISION = MemoryType("decision", "Decisions", colour="blue", boost=1.02, is_note=False)
CONSTRAINT = MemoryType(
    "constraint",
    "Rules",
    "rule",
    colour="red",
    fields=("severity",),
    boost=1.02,
    is_note=False,
)
PREFERENCE = MemoryType("preference", "Preferences", "rule", colour="violet", is_note=False)
COMMAND = MemoryType(
    "verified_command",
    "Commands",
    "event",
    needs="command",
    fields=("command",),
    is_note=False,
    short_name="command",
    colour="green",
)
TASK_SUMMARY = MemoryType(
    "task_summary",
    "Earlier work",
    "event",
    visibility="private",
    boost=0.98,
    is_note=False,
)
FACT = MemoryType("fact", "Facts", colour="teal")
FAILED_ATTEMPT = MemoryType("failed_attempt", "Failed attempts", colour="pink", needs_label=True)
TODO = MemoryType("todo", "To do", "work", colour="amber", resolvable=True, needs_label=True)

TYPES: dict[str, MemoryType] = {
    entry.name: entry
    for entry in (
        DECISION,
        CONSTRAINT,
        PREFERENCE,
        COMMAND,
        TASK_SUMMARY,
        FACT,
        MemoryType("bug_note", "Known bugs", colour="orange", needs_label=True, resolvable=True),
        FAILED_ATTEMPT,
        TODO,
        MemoryType(
            "open_question",
            "Open questions",
            "work",
            colour="amber",
            resolvable=True,
            short_name="question",
            needs_label=True,
        ),
    )
}
NOTE_TYPES = tuple(name for name, entry in TYPES.items() if entry.is_note)
LASTING = tuple(name for name, entry in TYPES.items() if entry.is_lasting)


def described(name: str) -> MemoryType:
    """The entry for a name. The graph's entities and a later version's types get the defaults."""
    return TYPES.get(name) or MemoryType(name, name)


def of_nature(nature: Nature) -> tuple[str, ...]:
    return tuple(name for name, entry in TYPES.items() if entry.nature == nature)
