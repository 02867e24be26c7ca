"""Whether redaction and query parsing take time in proportion to their input, at their worst."""

import random
import time
from functools import partial
from timeit import timeit

from benchmarks.measure import Setup, table
from pm_memory.redact.scrub import redact, warm_up
from pm_memory.text import words

_SHORT, _TIMES, _TRIED, _RETRIED = 4000, 16, 600, 12
# Pieces that open, close or nearly match what the patterns look for.
_PIECES = [
    *" \n\t\"'`=:;,.-_/\\@#$%&*()[]{}<>+|?",
    *"a A 1 aB é 备 password secret token key Bearer Basic is the -p -u --password eyJ".split(),
    *"sk- ghp_ AKIA xoxb- :// http postgres mysql curl <private> </private> ${ export".split(),
    "\u0301\u0316",
    "-----BEGIN ",
    "PRIVATE KEY-----",
]
_WORK = {
    "Redaction": lambda sample: redact(sample, block=False),
    "Splitting text into words": words.words,
    "Parsing a query": lambda sample: (words.query_words(sample), words.names(sample)),
}


def _time(work, unit: str, length: int, runs: int) -> float:
    samples = (f"{run} {(unit * (length // len(unit) + 1))[:length]}" for run in range(runs))
    return min(
        timeit(partial(work, sample), timer=time.process_time, number=1) for sample in samples
    )


def report(setup: Setup) -> str:
    warm_up()
    chance, rows = random.Random(7), []
    units = [
        *_PIECES,
        *("".join(chance.choices(_PIECES, k=chance.randint(2, 5))) for _ in range(_TRIED)),
    ]
    for name, work in _WORK.items():
        long = {unit: _time(work, unit, _SHORT * 4, 1) for unit in units}
        slowest = sorted(long, key=long.get)[-_RETRIED:]
        times = [[_time(work, u, n, 3) for n in (_SHORT, _SHORT * _TIMES)] for u in slowest]
        growth = max(large / small for small, large in times)
        rows.append([name, f"{max(large for _, large in times) * 1000:.0f} ms", f"{growth:.0f} ×"])
    header = [f"Worst of {len(units)} patterns", "Time for 64 KB", f"Time for {_TIMES} × the input"]
    return table(header, rows)
