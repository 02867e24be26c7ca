"""What a tool is. The server, the generator and the CLI all read these definitions."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from pm_memory.errors import PmError, invalid, required
from pm_memory.model import MAX_ITEMS
from pm_memory.redact.safe_text import safe_repr
from pm_memory.text.visible import without_invisible

Arguments = dict[str, Any]
Kind = Literal["string", "integer", "boolean", "strings", "object", "objects"]

_CODE = r"(?s)```.*?```|`[^`\n]*`"
# The start of an argument or the end of a call, with the end tag before it if there is one.
_ARGUMENT_TAG = r"""(?x)(?:</(?P<closed>[\w:]{1,40})["']?>\s{0,40})?
    <(?:(?:\w{1,10}:)?parameter(?:\ name)?=\\?["']?(?P<named>\w{1,40})
      | (?P<bare>\w{1,40})> | /(?:\w{1,10}:)?(?P<end>invoke|function_calls)>)"""


class Param(NamedTuple):
    name: str
    kind: Kind = "string"
    about: str = ""
    required: bool = False
    choices: tuple[str, ...] = ()
    bounds: tuple[int, int] | None = None
    items: Mapping[str, Any] | None = None  # for `objects`: the JSON Schema of one
    full_only: bool = False  # offered in the `full` profile alone
    is_rare: bool = False  # accepted, but left out of a brief list of tools
    flags: str = ""  # its spellings as a command's option, unless that is just `--its-name`
    help: str = ""  # for a person at the command line. `about` is for an agent, and costs tokens.

    def schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = {"type": self.kind}
        if self.kind in ("strings", "objects"):
            schema = {"type": "array", "items": self.items or {"type": self.kind[:-1]}}
        if self.choices:
            schema["enum"] = list(self.choices)
        if self.bounds:
            schema["minimum"], schema["maximum"] = self.bounds
        if self.about:
            schema["description"] = self.about
        return schema


class Reply(NamedTuple):
    content: Any  # the data, or a function that makes it: most callers want only the text
    text: str | None = None  # Markdown; None where the reply is always JSON
    structured: bool = False  # also send `data` as structuredContent

    @property
    def data(self) -> Any:
        """What `format: "json"` and `--json` give."""
        return self.content() if callable(self.content) else self.content

    def as_json(self) -> str:
        return without_invisible(json.dumps(self.data, ensure_ascii=False, separators=(",", ":")))


class Tool(NamedTuple):
    name: str
    when: str  # one sentence on when to call it: the generated instructions quote this
    details: str  # the rest of the description
    params: tuple[Param, ...]
    run: Callable[[Any, Arguments], Reply]  # takes the Workspace
    read_only: bool = False
    ladder_step: int = 0  # its place in the order in which an agent should look things up
    destructive: bool = False
    output_schema: Mapping[str, Any] | None = None

    @property
    def description(self) -> str:
        return f"{self.when} {self.details}".strip()

    def input_schema(self, *, brief: bool = False) -> dict[str, Any]:
        listed = [param for param in self.params if not (brief and param.is_rare)]
        schema: dict[str, Any] = {
            "type": "object",
            "properties": {param.name: param.schema() for param in listed},
        }
        names = [param.name for param in self.params if param.required]
        if names:
            schema["required"] = names
        return schema


LIMIT = Param("limit", "integer", bounds=(1, 50), is_rare=True, flags="--limit -n")


def parse_arguments(tool: Tool, given: Mapping[str, Any]) -> Arguments:
    """Check a call's arguments, accepting the loose spellings that agents send."""
    params = {_spelling(param.name): param for param in tool.params}
    arguments: Arguments = {}
    for name, value in given.items():
        _refuse_swallowed_arguments(tool, given, name)
        param = params.get(_spelling(name))
        if param is None:
            known = ", ".join(param.name for param in tool.params)
            raise invalid(f"{tool.name} has no argument {safe_repr(name)}. It takes: {known}.")
        takes_any_text = param.kind == "string" and not param.choices
        is_left_out = value is None or (value == "" and not takes_any_text)
        if not is_left_out:
            arguments[param.name] = _coerce(param, value)
    for param in tool.params:
        if param.required and param.name not in arguments:
            raise required(param.name)
    return arguments


def _refuse_swallowed_arguments(tool: Tool, given: Mapping[str, Any], name: str) -> None:
    """When a model closes an argument wrongly, the later ones arrive as markup inside its text."""
    texts = given[name] if isinstance(given[name], list) else [given[name]]
    text = "\n".join(text for text in texts if isinstance(text, str) and "<" in text)
    if not text:
        return
    text = re.sub(_CODE, "", text)
    known = {_spelling(param.name) for param in tool.params}
    absent = known - {_spelling(other) for other in given}
    elements = set(re.findall(r"<([\w:]{1,40})", text))
    for tag in re.finditer(_ARGUMENT_TAG, text):
        opened = _spelling(tag["named"] or tag["bare"] or "")
        follows_stray_end = tag["closed"] and tag["closed"] not in elements
        is_call_markup = opened in known or tag["end"]
        if (follows_stray_end and is_call_markup) or (tag["named"] and opened in absent):
            raise invalid(
                f"nothing was done: {safe_repr(name)} was not closed properly, and holds the "
                f"markup of the arguments after it. Call {tool.name} again with each argument, "
                "such as `visibility`, as a parameter of its own. Markup that is really part of "
                "the text goes in backticks."
            )


def _spelling(name: str) -> str:
    return name.replace("_", "").lower()


def _coerce(param: Param, value: Any) -> Any:
    if isinstance(value, str) and param.kind != "string":
        value = _unquote(param.kind, value)
    match param.kind, value:
        case "string", str() | int() | float() if not isinstance(value, bool):
            return str(value)
        case "boolean", bool():
            return value
        case "integer", int() | float() if not isinstance(value, bool) and value % 1 == 0:
            return _bounded(param, int(value))
        case "strings", list() if all(isinstance(item, str) for item in value):
            return _short(param, value)
        case "objects", list() if all(isinstance(item, dict) for item in value):
            return value
        case "objects", dict():
            return [value]
        case "object", dict():
            return value
    wanted = {"strings": "list of strings", "objects": "list of objects"}
    raise invalid(f"`{param.name}` must be of type {wanted.get(param.kind, param.kind)}.")


def _unquote(kind: str, text: str) -> Any:
    # `[id].tsx` is a path, not a JSON list.
    if kind == "strings" and not re.match(r'\s*\[\s*["\]]', text):
        return [text]
    try:
        return json.loads(text.lower() if kind == "boolean" else text)
    except (ValueError, RecursionError):
        return text


def _short(param: Param, values: list[str]) -> list[str]:
    if len(values) > MAX_ITEMS:
        raise PmError("TOO_LARGE", f"`{param.name}` holds more than {MAX_ITEMS} items. Send fewer.")
    return values


def _bounded(param: Param, value: int) -> int:
    low, high = param.bounds or (-(2**53), 2**53)
    if not low <= value <= high:
        raise invalid(f"`{param.name}` must be between {low} and {high}.")
    return value


def to_snake(name: str) -> str:
    return re.sub("[A-Z]", r"_\g<0>", name).lower()
