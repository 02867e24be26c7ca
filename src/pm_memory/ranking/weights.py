"""Every number that decides a search's order, with its reason. See docs/design.md.

What hooks deliver unasked is judged by other signals, in `delivery/weights.py`.
"""

# Candidates
CANDIDATES = 32  # from the vector scan; half as many come by keyword
# FTS5 ranks every row that matches. Past this many, commoner words only score what rarer ones find.
MAX_MATCHES = 1200
MAX_TERMS = 64  # a long query is scored by its rarest terms

# Keywords
BM25_K1 = 1.2  # the usual value
BM25_B = 0.6  # below the usual 0.75: a longer memory says more, and is seldom just wordier
TITLE = 2  # a title is the memory's claim, so its words count twice
CORRECTED_TYPO = 0.8  # the correction may be wrong
GENERIC_WORD = 0.4  # "fix" and "file" are in every request, however rare they are in the store
NAME = 1.5  # an identifier or a capitalised name is seldom shared by chance
SMALL_STORE = 10  # entries added to the store's size: among a few memories no word is common yet

# Meaning. The three shares are 10 to 5 to 1. Scores are added, since adding ranks did worse than
# the cosine alone on paraphrases.
LATE_INTERACTION = 0.625
COSINE = 0.3125
KEYWORD = 0.0625
NO_VECTOR_YET = 0.6  # about what a memory with all of the words gets from the three together
CENTRING = 0.6  # about the length of a mean token vector, beside a unit one
FILLER_TOKEN = 0.3  # filler still shapes a question's meaning a little
UNSEEN_TOKEN = 0.7  # a word that no memory has may be the point, or may be noise

# Confidence: whether a result is worth an agent's tokens
EVIDENCE = 1.6  # two rare words, or one name that the memory is about
EVIDENCE_AGAINST_MEANING = 2.5  # where the model sees little likeness, words must say more
COVERAGE = 0.6  # most of a short query
LIKENESS = 0.32  # between what related and unrelated texts get from the default model
UNRELATED = 0.15  # not worth listing even as a weak result
HELP_FROM_WORDS = 0.05  # of likeness, for each word of evidence after the first
COSINE_IN_LIKENESS = 0.6  # the rest is late interaction, which varies more with a text's length

# Boosts: factors that decide near ties, and never make a result confident. A type's own boost is
# in `memory_types.py`.
NAMED_FILE = 1.1  # the caller is working on one of its files
PINNED = 1.05  # a person has vouched for it
OBSERVED = 1.03  # a hook saw the command pass
RECENT = 0.02  # added for a memory saved today
RECENT_HALF_LIFE_DAYS = 90
STALE = 0.85  # still shown, with its warning
LABELLED_IRRELEVANT = 0.5  # the person said so of a search like this one
NOT_CURRENT = 0.8  # a reversed decision must rank below its replacement
AUTOMATIC_SUMMARY = 0.8  # it repeats a request, and matches similar ones for that reason alone

# Look-alikes, named in a save's reply
SHARED_WORDS = 0.45  # of the new memory's words, by weight
GIST_COSINE = 0.5
