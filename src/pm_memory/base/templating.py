"""The jinja2 templates: inside the package when installed, at the top of a source checkout."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2

_PACKAGED = Path(__file__).parents[1] / "templates"
FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3] / "templates"


@cache
def environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        autoescape=jinja2.select_autoescape(["html", "html.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(template: str, /, **values: Any) -> str:
    return environment().get_template(template).render(values)
