"""Which paths are documents, and which of those only tell of the past or are test data."""

import re
from pathlib import Path
from typing import Literal

from pm_memory.base import paths
from pm_memory.base.config import SETTINGS, Settings
from pm_memory.base.project import FOLDER

NOTES = f"{FOLDER}/notes"
_VENDORED = frozenset(
    """node_modules bower_components vendor vendored _vendor third_party third-party thirdparty
    site-packages Pods venv .venv .tox .nox .yarn __pycache__ .pytest_cache dist _build""".split()
)
# Deeper down, as in docs/build/, these are as likely to be a subject.
_OUTPUT_AT_THE_TOP = ("build", "target")
_DATA = re.compile(r"(?:.*[-_.])?requirements[-_.\w]*\.txt|(?:CMakeLists|constraints|robots)\.txt")
_SUFFIX = re.compile(r"(?:\*\*/)?\*(\.\w+)")
_UNNAMEABLE = re.compile(r"[\x00-\x1f\x7f\\\ud800-\udfff]")
# A plan is finished unless someone has touched it lately, which only git can tell.
Role = Literal["guide", "changelog", "fixture", "finished", "plan"]

_BY_PATH: dict[Role, str] = {
    "changelog": r"""/(?:change[-_]?logs?|changes|history|news|releases|release[-_]?notes
        |whats[-_]?new)(?:[-_.][\w.-]*)?\.\w+$
        | /(?:change[-_]?logs?(?:\.d)?|\.changes(?:et)?|releases|release[-_]?notes
        |news(?:fragments|\.d)?)/(?!readme)""",
    "fixture": r"""/_*(?:fixtures?|test[-_]?(?:data|fixtures|files|cases)|snapshots|golden)_*/
        | /_*tests?_*/.+/(?!readme|contributing)[^/]+$ | /(?:src|resources)/.*\.txt$""",
    "finished": r"/_?(?:archived?|completed?|done|finished)[/-]",
    # Outside a tool's hidden folder, `tasks/` and `specs/` are as likely to be living documents.
    "plan": r"""/(?:(?:exec-)?plans|planning|epics|sprints|milestones)/ | [/_-]plan\.\w+$
        | /\.[^/]+/(?:tasks|specs|stories)/ | /specs/\d""",
}
_PATTERNS = {role: re.compile(path, re.IGNORECASE | re.VERBOSE) for role, path in _BY_PATH.items()}
_DONE = re.compile(
    r"^[^\w\n]{0,6}(?:status|state)\W{1,40}(?:done|completed?|finished|shipped|closed)\b",
    re.IGNORECASE | re.MULTILINE,
)
_BOX = re.compile(r"^\s*[-*+] \[([ xX])\]", re.MULTILINE)
_STATUS_LINES = 30
_MIN_BOXES = 3


class Rules:
    def __init__(self, settings: Settings, collection: Path | None = None) -> None:
        self._is_collection = collection is not None
        include = _globs(settings, "documents.include")
        self._exclude = _globs(settings, "documents.exclude")
        self.max_bytes: int = settings.get("documents.max_bytes")
        self.key = repr((include, self._exclude, self.max_bytes, collection))
        # Most globs are a bare suffix, which is far cheaper to test on every file of a repository.
        suffixes = filter(None, map(_SUFFIX.fullmatch, include))
        self._suffixes = tuple(suffix[1].lower() for suffix in suffixes)
        self._globs = [glob for glob in include if not _SUFFIX.fullmatch(glob)]
        self._named = {name for g in self._globs for name in paths.prefixes(paths.fixed_prefix(g))}

    def for_collection(self, folder: Path) -> "Rules":
        """The default globs: the team's file must not choose what is read outside the project."""
        defaults = {name: setting.default for name, setting in SETTINGS.items()}
        return Rules(Settings(defaults, []), folder)

    def wants(self, path: str) -> bool:
        """Whether the globs take this file. Its folders are judged by `enters`."""
        if is_note(path) and path.endswith(".md"):
            taken = True
        elif path.lower().endswith(self._suffixes):
            taken = not _DATA.fullmatch(path.rpartition("/")[2]) or path in self._named
        else:
            taken = any(paths.covers(glob, path) for glob in self._globs)
        return taken and not self._excluded(path) and not _UNNAMEABLE.search(path)

    def enters(self, folder: str) -> bool:
        """Vendored and built folders are left out, unless an `include` glob spells them out."""
        name = folder.rpartition("/")[2]
        if name in (".git", FOLDER) or self._excluded(folder):
            return False
        if self._is_collection and name.startswith("."):  # such as .obsidian and .trash
            return False
        foreign = name in _VENDORED or name.endswith(".egg-info") or folder in _OUTPUT_AT_THE_TOP
        return not foreign or folder in self._named or is_note(folder)

    def admits(self, path: str) -> bool:
        """Whether the file and every folder above it pass."""
        return self.wants(path) and (
            is_note(path) or all(map(self.enters, paths.prefixes(path)[1:-1]))
        )

    def _excluded(self, path: str) -> bool:
        return any(paths.covers(glob, path) for glob in self._exclude)


def _globs(settings: Settings, name: str) -> list[str]:
    return [glob.removeprefix("./").strip("/") for glob in settings.get(name)]


def is_note(path: str) -> bool:
    return path.startswith(f"{NOTES}/")


def role_of(path: str) -> Role:
    for role, pattern in _PATTERNS.items():
        if pattern.search(f"/{path}"):
            return role
    return "guide"


def says_it_is_finished(lines: list[str]) -> bool:
    """Whether its status is "done", or it is mostly a checklist with every box ticked."""
    if _DONE.search("\n".join(lines[:_STATUS_LINES])):
        return True
    boxes = _BOX.findall("\n".join(lines))
    is_checklist = len(boxes) >= max(_MIN_BOXES, sum(map(bool, lines)) / 5)
    return is_checklist and " " not in boxes
