"""Timing side by side, confidence intervals, and tables."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

_RESAMPLES = 2000


class Setup(NamedTuple):
    work: Path
    peers: Path
    locomo: Path | None
    histories: tuple[tuple[Path, str], ...]


def seconds(action: Callable, *args) -> float:
    started = time.perf_counter()
    action(*args)
    return time.perf_counter() - started


@dataclass
class Cost:
    seconds: float = 0
    cpu_seconds: float = 0  # of the processes that were started and ended meanwhile


@contextmanager
def cost() -> Iterator[Cost]:
    spent, before, started = Cost(), os.times(), time.perf_counter()
    yield spent
    after = os.times()
    spent.seconds = time.perf_counter() - started
    spent.cpu_seconds = sum(after[2:4]) - sum(before[2:4])


def in_turns(
    actions: dict[str, Callable], inputs: Sequence, turn: int = 10, servers: Sequence = ()
) -> dict[str, list]:
    """Each action's time on each input. They take turns, so that a slow minute hits all alike."""
    times = {name: [] for name in actions}
    for start in range(0, len(inputs), turn):
        for name, action in actions.items():
            times[name] += [seconds(action, each) for each in inputs[start : start + turn]]
            for server in servers:  # what a server put off must not land on the next one
                server.wait_until_quiet()
    return times


def _resampled(values: Sequence[float], statistic: Callable, seed: int = 0) -> np.ndarray:
    drawn = np.random.default_rng(seed).choice(values, (_RESAMPLES, len(values)))
    return statistic(drawn, axis=1)


def mean(values: Sequence[float], sign: str = "") -> str:
    """The mean with its 95% bootstrap interval."""
    low, high = np.percentile(_resampled(values, np.mean), [2.5, 97.5])
    return f"{np.mean(values):{sign}.3f} ({low:{sign}.3f} to {high:{sign}.3f})"


def milliseconds(times: Sequence[float]) -> str:
    return f"{np.median(times) * 1000:.1f} ms"


def compared(name: str, ours: Sequence[float], theirs: Sequence[float]) -> list[str]:
    """A row: two medians, and their ratio with its 95% interval."""
    ratio = np.median(ours) / np.median(theirs)
    ratios = _resampled(ours, np.median) / _resampled(theirs, np.median, 1)
    low, high = np.percentile(ratios, [2.5, 97.5])
    shown = f"{ratio:.2f} ({low:.2f} to {high:.2f})"
    return [name, milliseconds(ours), milliseconds(theirs), shown]


def table(header: Sequence[str], rows: Sequence[Sequence]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
