"""Which paths are documents, by their names alone."""

import re
from pathlib import Path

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
