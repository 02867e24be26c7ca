"""What programs may rely on, as a set of lines. A release may add lines and never lose one."""

import inspect
import re
from pathlib import Path

import pm_memory
from pm_memory.base.config import PROFILES, SETTINGS
from pm_memory.clients.base import all_clients
from pm_memory.operations import tools_for
from tests.support import ROOT, all_commands

SNAPSHOT = Path(__file__).with_name("surface.txt")


def surface():
    return {
        *_tools(),
        *_commands(),
        *_python(),
        *(f"setting {name}" for name in SETTINGS),
        *_hooks(),
    }


def documented(lines):
    """Only what the manual shows is promised. Tools' schemas are their own manual."""
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    shown = set(re.findall(r"[\w-]+", "".join(page.read_text() for page in pages)))
    for line in lines:
        option = re.search(r"^pm .* (--?[a-z][\w-]*)", line)
        member = re.search(r"^python \w+\.(\w+)", line)
        name = option or member
        if not name or name[1] in shown:
            yield line


def _hooks():
    for client in all_clients():
        prefix = "hook" if client.name == "claude-code" else f"hook {client.name}"
        yield from (f"{prefix} {name}" for name in client.hooks)


def _tools():
    for profile in PROFILES:
        for tool in tools_for(profile):
            yield from _schema(f"tool {profile} {tool.name}", tool.input_schema())


def _schema(name, schema):
    # What is required shares a line with its owner, so requiring more loses that line.
    needs = f" needs {','.join(sorted(schema['required']))}" if "required" in schema else ""
    bounds = f" {schema['minimum']}..{schema['maximum']}" if "maximum" in schema else ""
    yield f"{name}: {schema.get('type', 'any')}{bounds}{needs}"
    yield from (f"{name} = {choice}" for choice in schema.get("enum", ()))
    if "items" in schema:
        yield from _schema(f"{name}[]", schema["items"])
    for key, child in schema.get("properties", {}).items():
        yield from _schema(f"{name}.{key}", child)


def _commands():
    for name, command in all_commands():
        yield f"pm {name}: needs {sum(param.required for param in command.params)}"
        arguments = [param for param in command.params if param.param_type_name == "argument"]
        yield from (f"pm {name} <{place}>" for place in range(1, len(arguments) + 1))
        for option in (param for param in command.params if param not in arguments):
            value = "" if option.is_flag else " VALUE"
            yield from (f"pm {name} {flag}{value}" for flag in option.opts + option.secondary_opts)


def _python():
    for name in pm_memory.__all__:
        owner = getattr(pm_memory, name)
        yield f"python {name}"
        for member in {*vars(owner), *inspect.get_annotations(owner)}:
            if not member.startswith("_"):
                yield f"python {name}.{member}"
                if callable(method := getattr(owner, member, None)):
                    yield from _parameters(f"python {name}.{member}", method)


def _parameters(name, method):
    for place, param in enumerate(inspect.signature(method).parameters.values()):
        position = "" if param.kind is param.KEYWORD_ONLY else f" at {place}"
        yield f"{name}({param.name}{'' if param.default is param.empty else '?'}{position})"
