"""The JSON that a filter may be. Only a call that has a filter imports this, and pydantic."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StrictBool, TypeAdapter
from pydantic.functional_validators import AfterValidator

from pm_memory.model import MAX_ITEMS


def _plain(value: Any) -> Any:
    """Only what SQLite can compare."""
    if isinstance(value, str) and not any(c == "\0" or "\ud800" <= c <= "\udfff" for c in value):
        return value
    if isinstance(value, int | float) and abs(value) < 2**63:
        return value
    raise ValueError("should be a string, a number or a boolean")


def _ordered(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a string or a number")
    return value


Plain = Annotated[Any, AfterValidator(_plain)]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
    op: str


class Logic(Part):
    filters: Annotated[list[Any], Field(min_length=1)]


class OnField(Part):
    key: Annotated[str, Field(pattern=r"^\w[\w -]{0,63}(?:\.\w[\w -]{0,63}){0,5}\Z")]
    model_config = ConfigDict(regex_engine="python-re")


class Equality(OnField):
    value: Plain


class Order(OnField):
    value: Annotated[Plain, AfterValidator(_ordered)]


class Membership(OnField):
    value: Annotated[list[Plain], Field(max_length=MAX_ITEMS)]


class Existence(OnField):
    value: StrictBool = True


_MODELS: dict[type[Part], tuple[str, ...]] = {
    Equality: ("eq", "ne"),
    Order: ("gt", "gte", "lt", "lte"),
    Membership: ("in",),
    Existence: ("exists",),
    Logic: ("and", "or", "not"),
}
BY_OP: dict[str, TypeAdapter[Any]] = {
    op: TypeAdapter(model) for model, ops in _MODELS.items() for op in ops
}
