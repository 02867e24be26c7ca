"""Rendering the page's templates, which escape every value."""

import re
from datetime import UTC, datetime
from functools import cache
from typing import Any
from urllib.parse import urlencode

import jinja2

from pm_memory import memory_types, model
from pm_memory.base import templating
from pm_memory.base.times import local_date
from pm_memory.freshness.states import STATES
from pm_memory.memories.seen import fingerprint

_UNITS = (("d", 86400), ("h", 3600), ("m", 60))
_RECENT_DAYS = 30


def render(template: str, /, **values: Any) -> str:
    return _environment().get_template(f"web/{template}.html.j2").render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = templating.environment().overlay(autoescape=True)
    environment.filters = {
        **environment.filters,
        "ago": _ago,
        "clip": model.clip,
        "counted": _counted,
        "fingerprint": fingerprint,
        "label": _label,
        "number": "{:,}".format,
        "type_label": _type_label,
    }
    environment.globals = {
        **environment.globals,
        "link": link,
        "model": model,
        "memory_types": memory_types,
        "STATES": STATES,
    }
    return environment


def _label(name: str) -> str:
    """`bug_note` as "Bug note", and `appliesTo` as "Applies to"."""
    return re.sub(r"_|(?=[A-Z])", " ", name).capitalize()


def _type_label(name: str) -> str:
    return _label(memory_types.described(name).short_name or name)


def _counted(number: int, noun: str) -> str:
    noun_form = model.counted(number, noun).partition(" ")[2]
    return f"{number:,} {noun_form}"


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
