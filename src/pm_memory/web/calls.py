"""What one of the page's calls is: its arguments, and the HTML, notice or refusal that it gives."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import urlencode

import jinja2

from pm_memory import memory_types, model
from pm_memory.base import templating
from pm_memory.base.times import local_date
from pm_memory.errors import PmError
from pm_memory.freshness.review import STATES
from pm_memory.memories.save import Saved, fingerprint
from pm_memory.model import Json
from pm_memory.redact.spans import PRIVATE, UNCLOSED_NOTICE, UNCLOSED_PRIVATE
from pm_memory.store.db import coded_errors
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Param, Reply, Tool, parse_arguments

ID = Param("id", required=True)
SEEN = Param("seen")  # the fingerprint of what the person was looking at
PAGE = Param("page", "integer")
QUERY = Param("q")
_UNITS = (("d", 86400), ("h", 3600), ("m", 60))
_RECENT_DAYS = 30


class Call(NamedTuple):
    run: Callable[[Workspace, Arguments], Json]
    params: tuple[Param, ...] = ()

    def checked(self, name: str, given: Json) -> Arguments:
        """The arguments, checked as those of a tool are."""
        tool = Tool(name, "", "", self.params, lambda ws, args: Reply(self.run(ws, args)))
        return parse_arguments(tool, given)


class Explained(PmError):
    """A refusal, with a piece of the page that shows what stood in the way."""

    def __init__(self, error: PmError, template: str, /, **values: Any) -> None:
        super().__init__(error.code, error.message)
        self.html = render(template, **values)


def piece(template: str, /, **values: Any) -> Json:
    """An answer that is a piece of the page."""
    return {"html": render(template, **values)}


def render(template: str, /, **values: Any) -> str:
    """The page's templates escape every value."""
    return _environment().get_template(f"web/{template}.html.j2").render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = templating.environment().overlay(autoescape=True)
    environment.filters = environment.filters | {
        "ago": _ago,
        "clip": model.clip,
        "counted": _counted,
        "fingerprint": fingerprint,
        "label": _label,
        "number": "{:,}".format,
        "type_label": _type_label,
    }
    names = {"link": link, "model": model, "memory_types": memory_types, "STATES": STATES}
    environment.globals = {**environment.globals, **names}
    return environment


def _label(name: str) -> str:
    """`bug_note` as "Bug note", and `appliesTo` as "Applies to"."""
    return re.sub(r"_|(?=[A-Z])", " ", name).capitalize()


def _type_label(name: str) -> str:
    return _label(memory_types.described(name).short_name or name)


def _counted(number: int, noun: str) -> str:
    return model.counted(number, noun).replace(str(number), f"{number:,}", 1)


def link(view: str, **params: Any) -> str:
    query = urlencode({name: value for name, value in params.items() if value})
    return f"#{view}?{query}" if query else f"#{view}"


def _ago(timestamp: str) -> str:
    """An age such as "3h ago" or, for what is not recent, the date."""
    date = local_date(timestamp)
    try:
        age = datetime.now(UTC) - datetime.fromisoformat(timestamp)
    except (ValueError, TypeError):
        return date
    if not -1 <= age.days < _RECENT_DAYS:
        return date
    seconds = int(age.total_seconds())
    for unit, size in _UNITS:
        if seconds >= size:
            return f"{seconds // size}{unit} ago"
    return "now"


def notice_of_save(result: Saved, done: str, undo: Json | None = None) -> Json:
    """`undo` is the step that takes it back: see `actions.take_back`."""
    values = {"saved": result, "done": done, "remarks": _remarks(result)}
    html = piece("notices/saved", **values, undo=[undo] if undo else [])
    return {"id": result.record.id, **html}


def for_each(
    names: dict[str, str], change: Callable[[str], Json | None], done: str, noun: str = "memory"
) -> Json:
    """Make a change for each key in `names`. One that is refused does not stop the others.

    A change returns the step that takes it back, {} if there is none, or None if it did nothing.
    """
    steps, refused = [], []
    for key, name in names.items():
        try:
            with coded_errors():
                steps.append(change(key))
        except PmError as error:
            refused.append((name, error.message))
    counts = {"count": len(steps) - steps.count(None), "unchanged": steps.count(None)}
    undo = list(filter(None, steps))
    return piece("notices/many", done=done, noun=noun, refused=refused, undo=undo, **counts)


def step_back(result: Saved) -> Json | None:
    if result.outcome == "unchanged":
        return None
    return {"name": result.record.title, "revisions": [result.record.revision]}


def _remarks(result: Saved) -> list[str]:
    """What the command line would say too, with redactions in more words."""
    remarks, kinds = [], result.redactions
    secrets = [kind.replace("_", " ") for kind in kinds if kind not in (PRIVATE, UNCLOSED_PRIVATE)]
    if secrets:
        remarks.append(
            f"A secret was redacted ({', '.join(secrets)}). Only a marker is stored in its place"
        )
    if UNCLOSED_PRIVATE in kinds:
        remarks.append(UNCLOSED_NOTICE)
    elif PRIVATE in kinds:
        remarks.append("Text marked as private was left out")
    if result.was:
        remarks.append(f"It was {result.was}, and is now current")
    return remarks + result._replace(redactions=()).remarks()
