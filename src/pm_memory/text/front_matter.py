"""The YAML or TOML front matter of a document, a rule file or a note.

Every search imports this module, so the parsers load when they are needed.
"""

import datetime
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pm_memory.model import Json

_CLOSING_FENCES = {"---": ("---", "..."), "+++": ("+++",)}  # of YAML, and of TOML
_MAX_LINES, _MAX_VALUES = 300, 2000
_ANY_FIELD = re.compile(r"""^\s*["']?[\w -]+["']?\s*[:=]""", re.M)
_LOOSE_FIELD = re.compile(r"\s*([\w-]+)\s*:(.*)")
# The fast loader has no limit on nesting, and a longer text could overflow its stack.
_MAX_FAST_CHARS = 1000


class FrontMatter(NamedTuple):
    length: int = 0  # in lines from the top of the file, with both fences; 0 if there is none
    text: str = ""  # what stands between the fences
    is_yaml: bool = True

    def values(self) -> Json:
        """The fields as JSON, with numbers and booleans as such. Empty if they are invalid."""
        import tomllib

        import yaml

        fast = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        loader = fast if len(self.text) < _MAX_FAST_CHARS else yaml.SafeLoader
        try:
            loaded = yaml.load(self.text, loader) if self.is_yaml else tomllib.loads(self.text)
            fields = _as_json(loaded, iter(range(_MAX_VALUES)))
        except Exception:  # besides their own errors, the loaders raise those of any value's type
            return {}
        return fields if isinstance(fields, dict) else {}


def find(lines: list[str]) -> FrontMatter:
    head = lines[:_MAX_LINES]
    start = next((number for number, line in enumerate(head) if line.strip()), None)
    if start is None or head[start].strip() not in _CLOSING_FENCES:
        return FrontMatter()
    fence = head[start].strip()
    for end in range(start + 1, len(head)):
        if head[end].rstrip() in _CLOSING_FENCES[fence]:
            text = "\n".join(head[start + 1 : end])
            if not _ANY_FIELD.search(text):
                break  # prose between two horizontal rules
            return FrontMatter(end + 1, text, is_yaml=fence == "---")
    return FrontMatter()


def split(text: str) -> tuple[Json, str]:
    """The fields as typed, by lower-case name, and the text with blank lines in their place."""
    import yaml

    lines = text.split("\n")
    found = find(lines)
    try:
        given = yaml.load(found.text, yaml.BaseLoader) if found.is_yaml else found.values()
    except (yaml.YAMLError, RecursionError):
        given = _loose_fields(found.text)
    if not given or not isinstance(given, dict):
        return {}, text
    fields = {str(name).lower(): value for name, value in given.items()}
    return fields, "\n" * found.length + "\n".join(lines[found.length :])


def field(fields: Json, name: str) -> str:
    value = fields.get(name)
    return value.strip() if isinstance(value, str) else ""


def _loose_fields(text: str) -> Json:
    """Cursor writes `globs: *.ts`, and people put colons in descriptions. YAML allows neither."""
    fields: Json = {}
    name = ""
    for line in text.split("\n"):
        field = _LOOSE_FIELD.match(line)
        if name and line.strip().startswith("- "):
            if not isinstance(fields[name], list):
                fields[name] = []
            fields[name].append(_unquoted(line.strip().removeprefix("- ")))
        elif field:
            name = field[1]
            fields[name] = _unquoted(field[2])
    return fields


def _unquoted(value: str) -> str:
    return value.strip().strip("\"'")


def _as_json(value: Any, budget: Iterator[int]) -> Any:
    if next(budget, None) is None:  # YAML's aliases can repeat a value without end
        raise ValueError("too many values")
    if isinstance(value, dict):
        return {str(name): _as_json(item, budget) for name, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [_as_json(item, budget) for item in value]
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, bytes) or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return value
