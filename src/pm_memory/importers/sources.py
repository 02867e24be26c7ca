"""Telling what a file is and where it lies, and reading it with the right reader.

The commands of package.json, Makefiles, justfiles and tox are read here too. None is ever run.
"""

import configparser
import json
import os
import posixpath
import re
import shlex
import tomllib
from collections import Counter
from collections.abc import Container, Iterator
from itertools import islice, product
from pathlib import Path
from typing import Any, NamedTuple

from pm_memory import git
from pm_memory.base import paths
from pm_memory.base.files import is_inside
from pm_memory.base.project import Project, find_project
from pm_memory.capture.inbox import named_files
from pm_memory.clients import instruction_files
from pm_memory.clients.base import all_clients
from pm_memory.clients.instruction_files import AUTO_MEMORY, auto_memory_folder
from pm_memory.errors import invalid
from pm_memory.importers import rules
from pm_memory.importers.entries import OUTSIDE, Entry, Source, fitted, read_text
from pm_memory.memory_types import COMMAND, DECISION, described
from pm_memory.model import MAX_TITLE, clip, digest
from pm_memory.redact.safe_text import safe_repr
from pm_memory.redact.spans import cut, private_spans
from pm_memory.text import adr, markdown, recipes
from pm_memory.text.compiled import is_compiled

FORMATS = ("records", "adr", "rules", "auto-memory", "notes", "package", "make", "just", "tox")
BUILD_FORMATS = FORMATS[5:]
NO_DECISION = "it is a template or an index, or has no `Decision` section"
UNREAD_FORMAT = "ADRs are read from Markdown, reStructuredText and AsciiDoc only"
_OTHER_DOCUMENTS = (".txt", ".org", ".textile", ".wiki", ".tex", ".html", ".pdf", ".docx", ".odt")
_BY_NAME = {
    "package.json": "package",
    **dict.fromkeys(("makefile", "gnumakefile"), "make"),
    **dict.fromkeys(("justfile", ".justfile"), "just"),
    **dict.fromkeys(("tox.ini", "tox.toml", "setup.cfg", "pyproject.toml"), "tox"),
}
_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
_RULE_FILES = (".mdc", ".instructions.md", "copilot-instructions.md")
_CLIENT_FOLDER = re.compile(r"(?:^|/)\.(?:claude|cursor|github)(?:/.*)?$", re.I)


class Located(NamedTuple):
    file: Path
    path: str
    origin: str


def locate(project: Project, file: Path) -> Located:
    """Where a file lies, by a name that gives away nothing about this machine."""
    given = Path(os.path.abspath(file))
    is_auto_memory = is_markdown(given.name) and given.parent == auto_memory_folder(project)
    if is_auto_memory and given.parent != project.root:
        return Located(given, AUTO_MEMORY + given.name, instruction_files.CLAUDE)
    path = paths.within(project, str(given))
    if path is not None:
        if not (is_inside(project.root, given) or is_inside(project.main, given)):
            raise invalid(f"{safe_repr(path)} is a link that leaves the repository.")
        return Located(given, path, "")
    home = instruction_files.claude_home()
    if given.is_relative_to(home):
        parts = given.relative_to(home).parts
        if parts[:1] == ("projects",):
            parts = parts[2:]  # the project's folder is named after a host path
        return Located(given, "/".join(parts), instruction_files.CLAUDE)
    filed = adr.filed_as(given.as_posix())
    return Located(given, filed.name, f"{OUTSIDE}-{digest(str(filed.parent))[:8]}")


def is_personal(project: Project, located: Located, shared: Container[str] = ()) -> bool:
    """Whether a file was never meant for the team, under its own name or through a link.

    `shared` holds paths that git is known not to ignore.
    """
    if located.origin == instruction_files.CLAUDE:
        return True
    for file in {located.file, Path(os.path.realpath(located.file))}:
        path = paths.within(project, str(file))
        if paths.covers(paths.PERSONAL_FILES, (path or file.name).lower()):
            return True
        if path is None and _is_personal_elsewhere(file):
            return True
        if path and path not in shared and git.may_be_ignored(project, path):
            return True
    return False


def _is_personal_elsewhere(file: Path) -> bool:
    """Among a person's own settings for any program, or ignored by the repository that has it."""
    other = find_project(file.parent)
    if file.is_relative_to(Path.home()):
        if is_markdown(file.name) and not other.git_dir:  # some clients keep rules in `Documents`
            return True
        top = file.relative_to(Path.home()).parts[0]
        if top.startswith(".") or top in ("Library", "AppData") or instruction_files.readers(top):
            return True
    if any(file.is_relative_to(client.user_folder()) for client in all_clients()):
        return True
    return git.may_be_ignored(other, paths.within(other, str(file)) or file.name)


def is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown", ".mdx"))


def is_prose(path: str) -> bool:
    return path.lower().endswith(markdown.SUFFIXES)


def is_document(path: str) -> bool:
    """Whether a person could have written a decision in it, whether or not pm can read it."""
    return is_prose(path) or path.lower().endswith(_OTHER_DOCUMENTS)


def format_by_name(path: str) -> str | None:
    name = path.rpartition("/")[2].lower()
    if instruction_files.readers(path) or name.endswith(_RULE_FILES):
        return "rules"
    if rules.NOTES.search(path):
        return "notes"
    return _BY_NAME.get(name)


def format_of(located: Located) -> str | None:
    """None for Markdown of no known kind."""
    file, path, origin = located
    if origin == instruction_files.CLAUDE and is_markdown(path):
        return "auto-memory" if path.startswith("memory/") else "rules"
    known = format_by_name(file.as_posix() if origin else path)
    if known or not is_prose(path):
        return known or "records"
    text = read_text(file)
    if is_compiled(text):
        return "rules"  # of which `load` takes none: they are memories already
    if file.name.lower() == "memory.md" or rules.is_fact_file(text):
        return "auto-memory"
    return "adr" if adr.is_adr(text, path) else None


def load(project: Project, located: Located, format: str, shared: Container[str] = ()) -> Source:
    file, path, origin = located
    text = read_text(file)
    if format not in BUILD_FORMATS:
        # A private span can cover several blocks, and no block alone would show that it is private.
        text = cut(text, list(private_spans(text)), keep_lines=True)
    folder = "" if origin else posixpath.dirname(path)
    if is_compiled(text):
        entries = []
    elif format == "adr":
        entries = list(map(_decision, adr.read(text, path)))
    elif format == "rules":
        scope = _CLIENT_FOLDER.sub("", folder) if instruction_files.readers(path) else ""
        entries = rules.read(text, scope, path)
    elif format == "auto-memory":
        entries = rules.read_auto_memory(text)
    elif format == "notes":
        found = list(map(_decision, adr.read_log(text, path))) or rules.read_notes(text, path)
        entries = [_with_named_files(project, entry) for entry in found]
    elif format == "package":
        entries = _package_scripts(project, located, text)
    elif format == "tox":
        entries = _tox_environments(text, path)
    elif format == "make":
        entries = _make_targets(text)
    else:
        entries = [_recipe_entry("just", r) for r in recipes.of_justfile(text) if not r.is_private]
    if format in BUILD_FORMATS:
        entries = [entry._replace(content={**entry.content, "folder": folder}) for entry in entries]
    is_users_note = format == "notes" and rules.note_type(text) == "user"
    private = format == "auto-memory" or is_users_note or is_personal(project, located, shared)
    return Source(path, origin, format, _with_distinct_titles(entries), private)


def _with_named_files(project: Project, entry: Entry) -> Entry:
    if described(entry.content["type"]).nature == "rule":
        return entry  # "Update the README" applies when other files change
    text = f"{entry.content.get('title', '')} {entry.content['summary']}"
    return entry._replace(content={**entry.content, "files": named_files(project, text)})


def _with_distinct_titles(entries: list[Entry]) -> list[Entry]:
    """A title names one memory, so a second entry with the same one would replace the first."""
    counts: Counter[str] = Counter()
    for entry in entries:
        title = entry.content.get("title", "")
        counts[title] += 1
        if title and counts[title] > 1:
            entry.content["title"] = f"{clip(title, MAX_TITLE - 8)} ({counts[title]})"
    return entries


def _decision(found: adr.Decision) -> Entry:
    content = {
        "type": DECISION.name,
        "title": clip(found.title, MAX_TITLE),
        "summary": fitted(found.status.preface + found.text),
        "reasoning": fitted(found.reasoning),
    }
    relations = found.supersedes, found.superseded_by
    return Entry(found.line, content, found.status.state, *relations, found.end_line)


def _locked_by(project: Project, located: Located) -> str:
    """The package manager whose lock file is nearest."""
    above = [] if located.origin else paths.prefixes(posixpath.dirname(located.path))
    for folder in (located.file.parent, *(project.root / name for name in reversed(above))):
        for lock, manager in _LOCKS.items():
            if os.path.lexists(folder / lock):
                return manager
    return "npm"


# npm runs these by itself.
_LIFECYCLE = re.compile(r"(?:pre|post)?(?:install|pack|publish|prepare|version)|prepublishOnly")
_TARGET = re.compile(r"[^\W_][\w./+-]*")
_RECIPE_LINES = 4
_MAX_ENVIRONMENTS = 64


def _command(line: int, words: list[str], about: str, steps: list[str]) -> Entry:
    runs = f"Runs: {'; '.join(steps[:_RECIPE_LINES])}" if steps else ""
    if len(steps) > _RECIPE_LINES:
        runs += " …"
    summary = fitted(about.replace("\xa0", " ") or runs)
    content = {"type": COMMAND.name, "command": shlex.join(words), "summary": summary}
    return Entry(line, {**content, "evidence": "declared"})


def _line_of(text: str, pattern: str, start: int = 0) -> int:
    found = re.compile(pattern, re.M | re.I).search(text, start)
    return text.count("\n", 0, found.start()) + 1 if found else 1


def _package_scripts(project: Project, located: Located, text: str) -> list[Entry]:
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
        manager = _locked_by(project, located)
    entries, start = [], max(text.find('"scripts"'), 0)
    for name, script in scripts.items():
        is_hook = name.startswith(("pre", "post")) and re.sub("^pre|^post", "", name) in scripts
        if is_hook or _LIFECYCLE.fullmatch(name) or name[:1] in "/-" or not isinstance(script, str):
            continue
        # Spelled as people type it, so that a hook which sees it pass knows it for the same.
        # `bun test` would start bun's own test runner.
        has_shorthand = name in ("test", "start") and manager != "bun"
        words = [manager, name] if has_shorthand else [manager, "run", name]
        line = _line_of(text, rf'"{re.escape(name)}"\s*:', start)
        entries.append(_command(line, words, "", [script.strip()]))
    return entries


def _make_targets(text: str) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for recipe in recipes.of_makefile(text):
        name = recipe.name
        looks_like_a_file = re.search(r"[./]", name) or name.isupper()
        if _TARGET.fullmatch(name) and (recipe.is_phony or not looks_like_a_file):
            entries.setdefault(name, _recipe_entry("make", recipe))
    return list(entries.values())


def _recipe_entry(program: str, recipe: recipes.Recipe) -> Entry:
    steps = recipe.steps
    if not steps and recipe.needs:
        steps = [f"{program} {recipe.needs}"]
    entry = _command(recipe.line, [program, recipe.name], recipe.about, steps)
    if recipe.parameters:
        entry.content["summary"] += f" (takes {recipe.parameters})"
    return entry


def _tox_environments(text: str, path: str) -> list[Entry]:
    names, sections = _tox_toml(text) if path.lower().endswith(".toml") else _tox_ini(text)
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
        entries.append(_command(_line_of(text, header), ["tox", "-e", name], about.strip(), steps))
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
