"""Rendering the page's templates, which escape every value."""

from datetime import UTC, datetime
from functools import cache
from typing import Any
from urllib.parse import urlencode

import jinja2

from pm_memory.base import memory, memory_types, templating
from pm_memory.fronts.web.survey import STATES

_NAMES = {
    "verified_command": "Command",
    "open_question": "Question",
    "appliesTo": "Applies to",
    "commandsRun": "Commands run",
    "exitCode": "Exit code",
}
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
        "clip": memory.clip,
        "label": _label,
        "number": "{:,}".format,
    }
    environment.globals = {
        **environment.globals,
        "link": _link,
        "model": memory,
        "memory_types": memory_types,
        "STATES": STATES,
    }
    return environment


def _label(name: str) -> str:
    return _NAMES.get(name) or name.replace("_", " ").capitalize()


def _link(view: str, **params: Any) -> str:
    query = urlencode({name: value for name, value in params.items() if value})
    return f"#{view}?{query}" if query else f"#{view}"


def _ago(timestamp: str) -> str:
    try:
        age = datetime.now(UTC) - datetime.fromisoformat(timestamp)
    except (ValueError, TypeError):
        return timestamp[:10]
    if not -1 <= age.days < _RECENT_DAYS:
        return timestamp[:10]
    seconds = int(age.total_seconds())
    return next((f"{seconds // size}{unit} ago" for unit, size in _UNITS if seconds >= size), "now")
