"""Scripts and targets: package.json, Makefiles, justfiles and tox. None of them is ever run."""

import configparser
import json
import re
import shlex
import tomllib
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

from pm_memory.errors import invalid
from pm_memory.importers.entries import Entry, fitted
from pm_memory.memory_types import COMMAND
from pm_memory.text import recipes

# npm runs these by itself.
_LIFECYCLE = re.compile(r"(?:pre|post)?(?:install|pack|publish|prepare|version)|prepublishOnly")
_TARGET = re.compile(r"[^\W_][\w./+-]*")
_RECIPE_LINES = 4
_MAX_ENVIRONMENTS = 64


def _entry(line: int, words: list[str], about: str, steps: list[str]) -> Entry:
    runs = f"Runs: {'; '.join(steps[:_RECIPE_LINES])}" if steps else ""
    if len(steps) > _RECIPE_LINES:
        runs += " …"
    content = {
        "type": COMMAND.name,
        "command": shlex.join(words),
        "summary": fitted(about.replace("\xa0", " ") or runs),
        "evidence": "declared",
    }
    return Entry(line, content)


def _line_of(text: str, pattern: str, start: int = 0) -> int:
    found = re.compile(pattern, re.M | re.I).search(text, start)
    return text.count("\n", 0, found.start()) + 1 if found else 1


def package_scripts(text: str, locked_by: str | None) -> list[Entry]:
    """`locked_by` is the package manager whose lock file is nearest."""
    try:
        package: Any = json.loads(text)
    except json.JSONDecodeError as error:
        raise invalid(f"line {error.lineno} is not valid JSON ({error.msg}).") from None
    except (ValueError, RecursionError):
        package = None
    scripts = (package.get("scripts") or {}) if isinstance(package, dict) else None
    if not isinstance(scripts, dict):
        raise invalid("this is not a package.json: `scripts` must be an object in an object.")
    manager = str(package.get("packageManager")).partition("@")[0]
    if manager not in ("npm", "pnpm", "yarn", "bun"):
        manager = locked_by or "npm"
    entries, start = [], max(text.find('"scripts"'), 0)
    for name, script in scripts.items():
        is_hook = name.startswith(("pre", "post")) and re.sub("^pre|^post", "", name) in scripts
        if is_hook or _LIFECYCLE.fullmatch(name) or name[:1] in "/-" or not isinstance(script, str):
            continue
        # Spelled as people type it, so that a hook which sees it pass knows it for the same.
        # `bun test` would start bun's own test runner.
        words = [manager, "run", name]
        if name in ("test", "start") and manager != "bun":
            words = [manager, name]
        line = _line_of(text, rf'"{re.escape(name)}"\s*:', start)
        entries.append(_entry(line, words, "", [script.strip()]))
    return entries


def make_targets(text: str) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for recipe in recipes.of_makefile(text):
        name = recipe.name
        looks_like_a_file = re.search(r"[./]", name) or name.isupper()
        if _TARGET.fullmatch(name) and (recipe.is_phony or not looks_like_a_file):
            entries.setdefault(name, _recipe_entry("make", recipe))
    return list(entries.values())


def just_recipes(text: str) -> list[Entry]:
    public = (recipe for recipe in recipes.of_justfile(text) if not recipe.is_private)
    return [_recipe_entry("just", recipe) for recipe in public]


def _recipe_entry(program: str, recipe: recipes.Recipe) -> Entry:
    steps = recipe.steps
    if not steps and recipe.needs:
        steps = [f"{program} {recipe.needs}"]
    entry = _entry(recipe.line, [program, recipe.name], recipe.about, steps)
    if recipe.parameters:
        entry.content["summary"] += f" (takes {recipe.parameters})"
    return entry


def tox_environments(text: str, *, toml: bool) -> list[Entry]:
    names, sections = _tox_toml(text) if toml else _tox_ini(text)
    entries = []
    for name in dict.fromkeys([*names, *sections]):
        if not _TARGET.fullmatch(name):
            continue
        own = sections.get(name, {})
        settings = own if "commands" in own else {**sections.get("", {}), **own}
        header = r"^[ \t]*env_?list\b"
        if own:
            header = rf"^[ \t]*\[.*[:.]\W?{re.escape(name)}\W?\]"
        about, steps = str(settings.get("description", "")), _steps(settings.get("commands"))
        entries.append(_entry(_line_of(text, header), ["tox", "-e", name], about.strip(), steps))
    return entries


def _steps(commands: Any) -> list[str]:
    if isinstance(commands, list):
        lists = (command for command in commands if isinstance(command, list))
        return [" ".join(word for word in words if isinstance(word, str)) for words in lists]
    return list(filter(None, map(str.strip, str(commands or "").split("\n"))))


_Tox = tuple[list[str], dict[str, dict[str, Any]]]  # the listed names, and settings ("" for all)


def _tox_ini(text: str) -> _Tox:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    try:
        parser.read_string(text)
    except (configparser.Error, AttributeError) as error:
        line = getattr(error, "lineno", None) or getattr(error, "errors", [(1,)])[0][0]
        raise invalid(f"line {line} is not valid in an INI file.") from None
    names: list[str] = []
    sections: dict[str, dict[str, Any]] = {}
    for section in parser.sections():
        kind, _, name = map(str.strip, section.partition(":"))
        settings = {key: value or "" for key, value in parser[section].items()}
        if kind.lower() == "tox":
            listed = re.sub(r"#.*", "", settings.get("envlist") or settings.get("env_list", ""))
            names += _expanded(listed)
        elif kind.lower() == "testenv":
            sections |= dict.fromkeys(_expanded(name) if name else [""], settings)
    return names, sections


def _expanded(listed: str) -> Iterator[str]:
    """`py{311,312}-django, lint` as three names."""
    for name in re.findall(r"(?:\{[^{}]*\}|[^,\s])+", listed):
        parts = [re.sub(r"\s", "", part).split(",") for part in re.split(r"[{}]", name)]
        yield from map("".join, islice(product(*parts), _MAX_ENVIRONMENTS))


def _tox_toml(text: str) -> _Tox:
    try:
        document = tomllib.loads(text)
        tox = document.get("tool", {}).get("tox", {}) if "tool" in document else document
        if "legacy_tox_ini" in tox:
            return _tox_ini(str(tox["legacy_tox_ini"]))
        sections = {"": tox.get("env_run_base", {}), **tox.get("env", {})}
        names = [name for name in tox.get("env_list", ()) if isinstance(name, str)]
        return names, {name: dict(settings) for name, settings in sections.items()}
    except tomllib.TOMLDecodeError as error:
        raise invalid(f"this is not valid TOML ({error}).") from None
    except (AttributeError, TypeError, ValueError, RecursionError):
        raise invalid("the tox settings are not tables of the shape that tox reads.") from None
