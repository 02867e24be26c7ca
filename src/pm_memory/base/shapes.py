"""Checking the shape of JSON with pydantic, which is slow to import: hooks must not load this."""

from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from pm_memory.errors import PmError, invalid
from pm_memory.redact.safe_text import safe_repr

T = TypeVar("T")


def checked(shape: TypeAdapter[T], given: Any, what: str) -> T:
    """`given` as `shape`. An error names the field at fault, and never quotes its value."""
    try:
        return shape.validate_python(given)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
    names = [step for step in fault["loc"] if isinstance(step, str)]
    if fault["type"] == "missing":
        raise PmError("FIELD_REQUIRED", f"`{names[-1]}` is required in {what}.")
    if fault["type"] == "extra_forbidden":
        raise invalid(f"there is no field {safe_repr(names[-1])} in {what}.")
    place = f"`{names[-1]}` in {what}" if names else what
    _, should, expectation = fault["msg"].partition("should")
    raise invalid(f"{place} {should + expectation or 'is not valid'}.")
