"""Every number that decides what hooks deliver, with its reason. See docs/design.md.

The points were fitted on replayed commits of real repositories, and rounded.
"""

from typing import Literal

Signal = Literal["prompt", "output", "edit", "edited_path", "read_path", "edited_file", "read_file"]
Strengths = dict[Signal, float]
Evidence = dict[str, Strengths]  # by memory id: the strongest match so far, for each signal

# A memory's score is the sum of each signal's strength times its points. A strength is 1 for a file
# that the memory names, and about 1 for three rare words shared with a short text.
POINTS: dict[Signal, float] = {
    "prompt": 5.0,  # or a subagent's task
    "output": 5.0,  # of a failing command: a symptom, like a prompt
    "edit": 6.0,  # a prompt names a symptom, but an edit shows what kind of change this is
    "edited_path": 2.0,  # the words of the path
    "read_path": 1.0,  # agents read many files that do not matter
    "edited_file": 2.0,  # the memory names the file
    "read_file": 0.8,
}
RULE = 0.4  # a rule costs more to miss than a fact does

STRONG = 3.4  # arrives whole: about half of these were needed or useful
TEXTS: tuple[Signal, ...] = ("prompt", "output", "edit")
SPELLED_OUT = 1.0  # of those points from a text, for one that has come by title already
LIKELY = 2.2  # arrives by title: about one in six of these was
SMALL_STORE = 25  # memories. Among so few, naming an opened file is a strong match.
MOST_WHOLE = 3  # for one event
MOST_TITLES = 3  # for one event, beside all that name its files
WHOLES_A_REQUEST = 4  # a whole entry costs five titles, and a title is enough to keep a rule
MOST_PASSAGES = 1  # of documents, in a pack for a conversation that hooks also serve
# Where the start had no room for every memory without files
POSSIBLE = 0.5  # one that it left out arrives by title
SPARE_TITLES = 15  # for one event
SPARE_TITLES_A_REQUEST = 45
FADING = 0.5  # what is left of earlier evidence after each new request

# Shared words
GENERIC_WORD = 0.5  # "fix" and "file" are in every request
PART_OF_NAME = 0.8  # `window` in `refund_window`
UNCHANGED_WORD = 0.4  # in both the old and the new text of an edit
CHANCE = 0.5  # taken off the sum, since any two texts share a word or so
SHORT_TEXT = 6  # words added to a text's length, so that one word of a short text is not decisive
USUAL_LENGTH = 35  # words in a memory. A longer one matches more by chance.
LENGTH_POWER = 0.3
SHORT_MEMORY = 1.25  # the most that a memory gains by being short
# A text in the project's everyday words matches many memories a little, and points to none of them.
BACKGROUND_PLACE = 8  # the match in this place shows how much
BACKGROUND_SHARE = 0.5  # of it is taken off each, since many may truly bear on one subject
CROWDING_POWER = 0.3  # a pattern that many memories name says less about each
