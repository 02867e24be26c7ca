"""Commands made from tools' definitions, so that a command and its tool cannot differ."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

from pm_memory import operations
from pm_memory.cli.common import JsonOption, call_tool, example, print_reply
from pm_memory.tool import Param, to_snake

_TYPES: dict[str, Any] = {"integer": int, "boolean": bool, "strings": list[str]}


def command(
    group: typer.Typer,
    tool: str,
    *examples: str,
    name: str | None = None,
    arguments: tuple[str, ...] = (),
    without: tuple[str, ...] = (),
) -> Callable[[Callable[..., None]], None]:
    """Add a function to `group`, with the tool's parameters as options beside its own.

    The function gets those that were given as its first argument. `arguments` names the ones that
    go by position, and one that ends in `...` may be several words.
    """
    params = {param.name: param for param in operations.find(tool).params}
    added = {}
    for argument in arguments:
        param = params.pop(argument.removesuffix("..."))
        added[param.name] = _argument(param, has_words=argument != param.name)
    added |= {name: _option(param) for name, param in params.items() if name not in without}

    def register(function: Callable[..., None]) -> None:
        def run(**values: Any) -> None:
            given = {name: values.pop(parameter.name) for name, parameter in added.items()}
            for name in given:
                if f"{name}..." in arguments:
                    given[name] = " ".join(given[name])
            function({name: value for name, value in given.items() if value is not None}, **values)

        _, *own = signature(function).parameters.values()
        own = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in own]
        run.__signature__ = Signature([*added.values(), *own])  # type: ignore[attr-defined]
        called = name or function.__name__.replace("_", "-")
        group.command(called, help=function.__doc__, epilog=example(*examples))(run)

    return register


def plain(group: typer.Typer, tool: str, about: str, *examples: str, **options: Any) -> None:
    """Add a command that only calls a tool and prints its reply."""

    def run(given: dict[str, Any], as_json: JsonOption = False) -> None:
        print_reply(call_tool(tool, **given), as_json)

    run.__name__, run.__doc__ = tool, about
    command(group, tool, *examples, **options)(run)


def _argument(param: Param, *, has_words: bool) -> Parameter:
    metavar, type = to_snake(param.name).upper(), _TYPES.get(param.kind, str)
    if has_words:
        metavar, type = f"{metavar}...", list[str]
    annotation = Annotated[type, typer.Argument(metavar=metavar, help=_help(param))]  # type: ignore[valid-type]
    return Parameter(f"{param.name}_", Parameter.KEYWORD_ONLY, annotation=annotation)


def _option(param: Param) -> Parameter:
    flags = param.flags or f"--{to_snake(param.name).replace('_', '-')}"
    option = typer.Option(*flags.split(), help=_help(param), show_default=False)
    annotation = Annotated[_TYPES.get(param.kind, str) | None, option]  # type: ignore[valid-type]
    return Parameter(f"{param.name}_", Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _help(param: Param) -> str:
    sentences = [param.help or param.about, ", ".join(param.choices)]
    if param.bounds:
        sentences.append("From {:,} to {:,}".format(*param.bounds))
    if param.kind == "strings":
        sentences.append("Repeatable")
    return " ".join(f"{sentence}." for sentence in sentences if sentence)
