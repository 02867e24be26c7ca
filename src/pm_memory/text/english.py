"""The English that checking a claim needs: what may be reworded, and what never may."""

# Rewritten before a text is read, so that one thing has one spelling.
PHRASES = (
    (r"\bcan(?:not|['’]?t)\b", "can not"),
    (r"\bwon['’]t\b", "will not"),
    (r"n['’]t\b|\b(?<=do)nt\b", " not"),
    (r"['’](?:s|re|ve|ll)\b", ""),
    (r"\b(?:rather than|instead of|in place of|as opposed to)\b", "instead"),
    (r"\b((?:chose|choose|prefer|pick|select|favou?r)\w* (?:\S+ ){1,4}?)over\b", r"\1instead"),
    (r"\bwith no\b", "without"),
    (r"\bun(?=(?:supported|used|needed|allowed)\b)", "not "),
    (r"\bno longer\b(?! than)", "not"),
    (r"\b(?:no|not) (?:more|longer|larger) than\b|\bat most\b|\bup to(?= \d)", "maximum"),
    (r"\b(?:no|not) (?:less|fewer) than\b|\bat least\b", "minimum"),
    (r"\b(?:more|larger|greater|bigger|longer|higher|older) than\b", "above"),
    (r"\b(?:less|fewer|smaller|shorter|lower|younger) than\b", "below"),
    (r"\bover(?= \d)", "above"),
    (r"\bunder(?= \d)", "below"),
    (r"\b(?:time[sd]?|timing) out\b", "expires"),
    (r"\b(?:ask(?:s|ed)?) for\b", "request"),
    (
        r"\b(?:turn|switch)(?:e?s|ed)? on\b|\b(?:(?<=\bis )|(?<=\bare ))on(?= by\b|[.,]|$)",
        "enabled",
    ),
    (r"\b(?:turn|switch)(?:e?s|ed)? off\b|\b(?:(?<=\bis )|(?<=\bare ))off\b", "disabled"),
    (r"\b(?:each|every) time\b", "when"),
    (r"\b(?:close to|next to)\b", "near"),
    (r"\bprior to\b", "before"),
    (r"\b(?:due to|because of)\b", "because"),
    (r"\b(?:we|they|it) used to\b", "formerly"),
    (r"\bby default\b", "default"),
    (r"\bby hand\b", "manually"),
    (r"\bdaily\b", "every day"),
    (r"\b(night|hour|week|month|year|quarter)ly\b", r"every \1"),
    (r"\btwice\b", "2 times"),
    (r"(?<=\d) ?%", " percent"),
    (r"(?<=\d),(?=\d{3}\b)", ""),
    (r"\b(\d+(?:\.\d+)?)-?(ms|s|[kmgt]i?b|[a-z]{3,})\b", r"\1 \2"),
)

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBERS = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# A clause with one of these does not say that the thing is so.
HEDGES = _words(
    "tried considered considering proposed previously formerly originally might maybe perhaps "
    "whether hope someday evaluated evaluating would replaced"
)
# What may be so, or often is, does not show that it must be so, or always is.
STRONG = _words("must always all every each need needs required requires mandatory")
WEAK = _words("may can some most usually sometimes often optionally optional")
# Verbs that say no more than "is" or "must" does, and so need no counterpart.
LIGHT_VERBS = ("store", "need", "contain", "work")
PREPOSITIONS = _words("in on at for with from to into by of as per via through inside")
# What follows one of these must be the same in the claim and in the evidence.
DIRECTIONS = _words("before after during from to into behind than until")
CONJUNCTIONS = r"because|since|so that|so|but|whereas|while|although|which|therefore"
PRONOUNS = _words("it they them this these that which its their")
AUXILIARIES = _words("is are was were be been being get gets got")

# A paraphrase adds and drops these freely.
FILLER = (
    PREPOSITIONS
    | PRONOUNS
    | AUXILIARIES
    | _words(
        "a an the and or we our us you your i there here those do does did done has have had "
        "having will shall should must can may able always all any every each both also just "
        "then when whenever if where who whose use uses used using make makes made go goes "
        "come comes happen happens stay stays remain remains appear appears out currently still "
        "now ever please own such currently project team set take takes put"
    )
)

# Words of one line say the same thing of software.
SYNONYMS = """
store keep hold live save persist retain reside kept held
need require necessary mandatory
allow permit let accept
delete remove erase purge
clear invalidate flush reset
show display render shown
check verify validate
send deliver dispatch emit transmit sent
receive arrive
start begin launch began begun
end finish stop
expire lapse
fail break crash broke broken
pass succeed
run execute ran
call invoke trigger
write written wrote
read load fetch retrieve
build compile built
create generate produce
choose pick select adopt prefer chose chosen
change modify edit alter update
limit cap maximum max restrict
minimum min
above exceed higher later newer
below under lower earlier older
contain include
handle process manage
own owner maintain maintainer responsible
lose lost
fast quick
error exception
admin administrator
database db
repository repo
configuration config setting
directory folder
documentation doc
application app
production prod
environment env
authentication auth
customer client
second sec s
minute min
millisecond ms
valid last
unavailable unreachable
retry reattempt
"""

# Words of one line exclude each other.
CONTRASTS = """
before after during within
above below
maximum minimum
up down
first last
oldest newest
next previous
enable disable
allow deny block
pass fail
create delete read write change
start end
send receive
include exclude
increase decrease
need optional skip
public private internal
online offline
synchronous asynchronous
manually automatically
local remote
production staging development
millisecond second minute hour day night week month year
kb mb gb tb
morning afternoon evening night
monday tuesday wednesday thursday friday saturday sunday
"""
