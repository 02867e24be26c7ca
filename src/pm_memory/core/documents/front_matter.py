"""A document's YAML or TOML front matter, as plain JSON."""

import datetime
import math
import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from pm_memory.base.memory import Json
from pm_memory.store.writer import Cleaner

_CLOSERS = {"---": ("---", "..."), "+++": ("+++",)}
_MAX_LINES, _MAX_VALUES = 300, 2000
_FIELD = re.compile(r"""^["']?[\w -]+["']?\s*[:=]""", re.M)
_FAST_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class FrontMatter(NamedTuple):
    fields: Json  # empty if it cannot be read
    length: int  # in lines, with both fences


def parse(lines: list[str]) -> FrontMatter:
    fence = lines[0].rstrip()
    closers = _CLOSERS.get(fence, ())
    ends = (n for n, line in enumerate(lines[:_MAX_LINES]) if n and line.rstrip() in closers)
    end = next(ends, 0) if closers else 0
    text = "\n".join(lines[1:end])
    if not end or not _FIELD.search(text):
        return FrontMatter({}, 0)
    try:
        fields = _plain(_load(fence, text), iter(range(_MAX_VALUES)))
    except Exception:  # besides their own errors, the loaders let those of any value's type out
        fields = None
    # An escape in a quoted value can spell a secret that the lines did not show.
    fields = Cleaner(bulk=True)(fields) if "\\" in text else fields
    return FrontMatter(fields if isinstance(fields, dict) else {}, end + 1)


def _load(fence: str, text: str) -> Any:
    if fence == "+++":
        return tomllib.loads(text)
    # The C loader has no limit on nesting, and a long text could overflow its stack.
    return yaml.load(text, _FAST_LOADER if len(text) < 1000 else yaml.SafeLoader)


def _plain(value: Any, room: Iterator[int]) -> Any:
    if next(room, None) is None:  # YAML's aliases can repeat a value without end
        raise ValueError("too many values")
    if isinstance(value, dict):
        return {str(name): _plain(item, room) for name, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [_plain(item, room) for item in value]
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, bytes) or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return value
