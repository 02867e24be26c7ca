"""JSON objects with their line numbers: one a line, in an array, or spread over lines."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from pm_memory.errors import PmError, invalid
from pm_memory.importers.reading import read_lines, read_text
from pm_memory.model import Json
from pm_memory.redact.safe_text import safe_repr

Row = tuple[int, Json | PmError]

# Not strict: a raw tab or line break inside a string has only one meaning.
_DECODER = json.JSONDecoder(strict=False)
_ASIDE = re.compile(r"\s*(?:```|//|#).*")  # a Markdown fence or a comment, between records
_BETWEEN = re.compile(rf"(?:[\s,\[\]]++|{_ASIDE.pattern})*+")
_ARRAY = re.compile(rf"(?:{_ASIDE.pattern})*+\s*\[\s*[{{\]]")
# Each fault in a whole document costs a pass over it, to find the line.
_MAX_FAULTS = 50
_PEEKED_LINES = 500


def rows(path: Path) -> Iterator[Row]:
    values = _document(read_text(path)) if _is_document(path) else _lines(path)
    for line, value in values:
        for item in _unwrapped(value):
            if not isinstance(item, dict | PmError):
                yield line, invalid("this is not a JSON object. Write one record a line.")
            elif item != {}:
                yield line, item


def spelling(key: str) -> str:
    """A key without the differences that tools make: `entity_type` is `entityType`."""
    return key.strip().replace("_", "").lower()


def _is_document(path: Path) -> bool:
    filled = (line for line in read_lines(path) if line.strip() and not _ASIDE.match(line))
    first = next(filled, "").strip()
    if first.startswith("{") and not isinstance(_parse(first), PmError):
        return False
    head = "\n".join([first, *islice(filled, _PEEKED_LINES)])
    if _ARRAY.match(head):
        return True
    if first and "{" not in head:
        raise invalid(
            f"{safe_repr(path.name)} holds no JSON records. Write each as "
            '{"type": "fact", "summary": "…"}, one a line, or name another format with `--as`.'
        )
    try:
        return "\n" in head[: _DECODER.raw_decode(head)[1]]
    except json.JSONDecodeError as error:
        return first == "{" or (first.startswith("{") and error.pos == len(head) > len(first))
    except (ValueError, RecursionError):
        return False


def _lines(path: Path) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(read_lines(path), 1):
        text = line.strip().removesuffix(",")
        if text and not _ASIDE.match(text):
            yield number, _parse(text)


def _parse(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        return _fault(error)


def _fault(error: Exception) -> PmError:
    if isinstance(error, json.JSONDecodeError):
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        if error.doc[: error.pos].rstrip().endswith(",") and error.doc[error.pos :][:1] in "]}":
            cause = "Nothing follows the comma"
        return invalid(f"this is not valid JSON ({cause} at column {error.colno}).")
    return invalid("this is not usable JSON: it is nested too deeply, or a number is too long.")


def _document(text: str) -> Iterator[tuple[int, Any]]:
    """Values one at a time, so that an array is never held whole and one fault spares the rest."""
    start = end = faults = 0
    line = 1
    while True:
        gap = _BETWEEN.match(text, end)
        if not gap or gap.end() == len(text):
            break
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            yield getattr(error, "lineno", line), _fault(error)
            faults += 1
            end = _next_sibling(text, start)
            if end < 0 or faults == _MAX_FAULTS:
                yield line, invalid("nothing from here on was read. Fix the JSON and run again.")
                return
        else:
            yield line, value
    if _ARRAY.match(text) and "]" not in text[end:]:
        yield line, invalid("the array has no closing `]`. The file may have been cut short.")


def _next_sibling(text: str, start: int) -> int:
    indent = text[text.rfind("\n", 0, start) + 1 : start]
    return text.find(f"\n{indent}{{", start)


def _unwrapped(value: Any) -> list[Any]:
    """The records in a list, or in an envelope such as the `results` of `pm list --json`."""
    if isinstance(value, dict) and not set(map(spelling, value)) & {"type", "clock"}:
        lists = [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        if "entities" in value and isinstance(value["entities"], list):
            return _graph_rows(value)
        if len(lists) == 1:
            return lists[0]
    if isinstance(value, list):
        return value
    return [value]


def _graph_rows(graph: Json) -> list[Any]:
    """A whole graph in one object, as `read_graph` gives it."""
    found = []
    for name, kind in (("entities", "entity"), ("relations", "relation")):
        listed = graph.get(name)
        for row in listed if isinstance(listed, list) else ():
            found.append({"type": kind, **row} if isinstance(row, dict) else row)
    return found
