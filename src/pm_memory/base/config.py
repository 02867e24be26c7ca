"""Settings, in three layers: the team's file, this person's, and this person's for this clone."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from pm_memory.base.files import decode, is_inside, unix_lines, write_atomic
from pm_memory.base.project import FOLDER, Project, home
from pm_memory.errors import invalid

PROFILES = ("core", "full", "graph")  # the sets of tools that a server can offer


class Setting(NamedTuple):
    default: Any
    team: bool  # false for whatever runs a command, names an address or reads outside the project


SETTINGS = {
    "model.name": Setting("Xenova/all-MiniLM-L6-v2", team=False),
    "model.file": Setting("onnx/model_quantized.onnx", team=False),
    "model.enabled": Setting(True, team=False),
    "pack.max_tokens": Setting(2500, team=True),
    "hooks.session_start": Setting(True, team=True),
    "hooks.subagent_start": Setting(True, team=True),
    "hooks.prompt": Setting(True, team=True),
    "hooks.files": Setting(True, team=True),
    "hooks.guard": Setting(True, team=True),
    "hooks.notice": Setting(True, team=True),
    "hooks.commands": Setting(True, team=True),
    "hooks.summary": Setting(True, team=True),
    "hooks.remember": Setting(True, team=True),
    "inbox.enabled": Setting(True, team=True),
    "documents.enabled": Setting(True, team=True),
    "documents.include": Setting(["*.md", "*.markdown", "*.mdx", "*.rst", "*.txt"], team=True),
    "documents.exclude": Setting([], team=True),
    "documents.max_bytes": Setting(1_000_000, team=True),
    "transcripts.sources": Setting([], team=False),
    "transcripts.auto": Setting(False, team=False),
    "collections": Setting({}, team=False),  # a table of folders by name
    "sync.remote": Setting("", team=False),
    "sync.auto": Setting(False, team=False),
    "sync.branch": Setting("", team=False),
}


class Settings(NamedTuple):
    values: dict[str, Any]
    problems: list[str]  # a bad setting is skipped and reported, so memory keeps working

    def get(self, name: str) -> Any:
        return self.values[name]


def team_file(project: Project) -> Path:
    own = project.root / FOLDER / "config.toml"
    return own if own.is_file() else project.store_dir / "config.toml"


def layers(project: Project) -> tuple[Path, Path, Path]:
    return team_file(project), home() / "config.toml", project.private_dir / "config.toml"


def load(project: Project) -> Settings:
    settings = Settings({name: setting.default for name, setting in SETTINGS.items()}, [])
    team, *personal = layers(project)
    if is_inside(project.root, team) or is_inside(project.main, team):
        _read(team, settings, team=True)
    else:
        settings.problems.append(f"{FOLDER}/config.toml is a link that leaves the repository")
    for path in personal:
        _read(path, settings, team=False)
    if os.environ.get("PM_EMBEDDINGS", "").lower() in ("0", "false", "off", "no"):
        settings.values["model.enabled"] = False
    return settings


def _text(path: Path) -> str:
    """TOML is UTF-8. Hooks load the slow decoder only for a file that was saved otherwise."""
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        return decode(path.read_bytes())


def _read(path: Path, settings: Settings, *, team: bool) -> None:
    try:
        text = _text(path)
    except OSError:
        return
    if all(line.lstrip()[:1] in ("", "#") for line in text.splitlines()):
        return  # the file that init writes is all comments: hooks skip the parser's import
    import tomllib

    try:
        tables = tomllib.loads(unix_lines(text))
    except tomllib.TOMLDecodeError as error:
        settings.problems.append(f"{path} is not valid TOML and was ignored: {error}")
        return
    if "collections" in tables and not team:
        table = tables.pop("collections")
        if isinstance(table, dict) and all(map(_is_full_path, table.values())):
            settings.values["collections"] = {**settings.values["collections"], **table}
        else:
            settings.problems.append(f"{path}: `collections` must name full paths and was ignored")
    for name, value in _by_dotted_name(tables).items():
        if isinstance(value, str) and name in ("documents.include", "documents.exclude"):
            value = [value]
        problem = _problem(name, value, team=team)
        if problem:
            settings.problems.append(f"{path}: `{name}` {problem} and was ignored")
        else:
            settings.values[name] = value


def _by_dotted_name(tables: dict[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for section, table in tables.items():
        if isinstance(table, dict):
            values |= {f"{section}.{key}": value for key, value in table.items()}
        else:
            values[section] = table
    return {name.lower().replace("-", "_"): value for name, value in values.items()}


def _is_full_path(value: Any) -> bool:
    return isinstance(value, str) and "\0" not in value and os.path.isabs(os.path.expanduser(value))


def _problem(name: str, value: Any, *, team: bool) -> str | None:
    if name.startswith("collections."):
        name = "collections"
    if name not in SETTINGS:
        return "is not a setting"
    default, allowed = SETTINGS[name]
    if team and not allowed:
        return "is a personal setting"
    if type(value) is not type(default):
        return f"must be of type {type(default).__name__}"
    if isinstance(value, list) and not all(isinstance(item, str) for item in value):
        return "must be a list of strings"
    if isinstance(value, list) and any(item.startswith("!") for item in value):
        return "cannot hold a glob that starts with `!`"
    if type(value) is int and value < 1:
        return "must be positive"
    return None


def set_personal(project: Project, name: str, value: Any) -> None:
    """Change one of this clone's settings, keeping the file's comments. None removes it."""
    import tomlkit
    from tomlkit.exceptions import ParseError

    path = layers(project)[-1]
    try:
        document = tomlkit.parse(_text(path) if path.exists() else "")
    except ParseError as error:
        raise invalid(f"{path} is not valid TOML ({error}). Fix or delete it.") from None
    section, key = name.split(".")
    if value is None:
        document.get(section, {}).pop(key, None)
    else:
        document.setdefault(section, {})[key] = value
    write_atomic(path, tomlkit.dumps(document).encode(), 0o600)
