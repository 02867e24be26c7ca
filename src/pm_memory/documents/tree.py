"""One worktree's documents: which paths are documents, what role each has, and reading one."""

import hashlib
import os
import re
import stat
from pathlib import Path
from typing import Literal, NamedTuple

from pm_memory.base import paths
from pm_memory.base.config import SETTINGS, Settings
from pm_memory.base.files import decode, is_inside, unix_lines
from pm_memory.base.project import FOLDER
from pm_memory.documents.collections import Collection
from pm_memory.redact.scrub import redact
from pm_memory.store.db import Database
from pm_memory.store.workspace import Workspace
from pm_memory.text.compiled import is_compiled
from pm_memory.text.visible import without_colour, without_invisible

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
OWN = "written by pm"
# In a skill it follows the front matter, however long that is.
_OWN_MARK = re.compile(r"^<!-- Written by `pm generate`,", re.M)
# A line about the file itself. "Do not edit generated files" is a rule, and worth finding.
_GENERATED = re.compile(
    r"""^[^\w\n]*(?:(?:warning|note|notice|attention|caution)[^\w\n]+)?(?:
        @generated\b
      | (?:(?:code|file|docs?)\ )?generated\ (?:by|from|with|file\b|code\b)(?:[^\n.;]|\.\S){0,200}
        [^\w\n]+do\ not\ (?:edit|modify)\b(?!\ them)
      | do\ not\ (?:edit|modify)(?:\ this\b|\ by\ hand|\ manually|\ ?[^\w\s]).{0,200}generated
      | this\ (?:file|document|page)\ (?:is|was|has\ been)\ (?:auto\w*[-\ ]?)?generated
      | auto(?:matically)?[-\ ]?generated(?:\ (?:by|from|file)\b|[^\w\n]+do\ not\b)
    )""",
    re.I | re.M | re.X,
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
# A memory's or a document's, in running text.
URI = re.compile(r"pm://(?:memory/[a-z0-9]+|doc/[^\s<>()`\"']*[^\s<>()`\"'.,;:])")


class Rules:
    def __init__(self, settings: Settings, collection: Path | None = None) -> None:
        self._is_collection = collection is not None
        include, self._exclude = (
            [glob.removeprefix("./").strip("/") for glob in settings.get(name)]
            for name in ("documents.include", "documents.exclude")
        )
        self.max_bytes: int = settings.get("documents.max_bytes")
        self.key = repr((include, self._exclude, self.max_bytes, collection))
        # Most globs are a bare suffix, which is far cheaper to test on every file of a repository.
        suffixes = filter(None, map(_SUFFIX.fullmatch, include))
        self._suffixes = tuple(suffix[1].lower() for suffix in suffixes)
        self._globs = [glob for glob in include if not _SUFFIX.fullmatch(glob)]
        self._named = {name for g in self._globs for name in paths.prefixes(paths.fixed_prefix(g))}

    @staticmethod
    def for_collection(folder: Path) -> "Rules":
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


def is_note(path: str) -> bool:
    return path.startswith(f"{NOTES}/")


def role_of(path: str) -> Role:
    roles = (role for role in _BY_PATH if re.search(_BY_PATH[role], f"/{path}", re.I | re.X))
    return next(roles, "guide")


def name_of(target: str) -> str:
    """What every way of linking to a path has in common: its last part, less every suffix."""
    last = target.partition("#")[0].partition("?")[0].rstrip("/").rpartition("/")[2]
    return last.lstrip(".").partition(".")[0].casefold()


def is_personal(path: str) -> bool:
    return paths.covers(paths.PERSONAL_FILES, path)


def exists_for(ws: Workspace, path: str) -> bool:
    """Whether the repository has this path, as far as the caller may know."""
    if ws.caller.team_only and is_personal(path):
        return False
    return os.path.exists(ws.project.root / path)


class Tree(NamedTuple):
    db: Database
    id: int
    rules: Rules
    collections: tuple[Collection, ...]  # the repository first
    team_only: bool = False
    waiting: int = 0  # new or changed documents that have not been read yet

    def collection_of(self, path: str) -> Collection:
        outside = (each for each in self.collections[1:] if f"{path}/".startswith(each.prefix))
        return next(outside, self.collections[0])

    def locate(self, path: str) -> tuple[Path, str]:
        """The folder that a path of the index lies in, and the path inside that folder."""
        collection = self.collection_of(path)
        return collection.folder, path[len(collection.prefix) :]

    def full_path(self, path: str) -> str:
        folder, inside = self.locate(path)
        return f"{folder}/{inside}"

    def exists(self, path: str) -> bool:
        if self.team_only and is_personal(path):
            return False
        folder, inside = self.locate(path)
        return os.path.exists(folder / inside) and is_inside(folder, folder / inside)

    def modified(self, path: str) -> float:
        try:
            return os.lstat(self.full_path(path)).st_mtime
        except OSError:
            return 0

    def read(self, path: str) -> bytes:
        """Raises `Skipped` for what is no document."""
        root, _ = self.locate(path)
        full, max_bytes = os.path.normpath(self.full_path(path)), self.rules.max_bytes
        if os.path.realpath(full) != full:
            # What a link points at may be ignored or secret. A document is read under its own name.
            inside = is_inside(root, Path(full))
            raise Skipped("a link" if inside else "a link that leaves the repository")
        try:
            info = os.stat(full)
            if not stat.S_ISREG(info.st_mode):
                raise Skipped("not a file")
            if info.st_size > max_bytes:
                raise Skipped(f"too large ({info.st_size:,} bytes, over documents.max_bytes)")
            with open(full, "rb") as file:
                return file.read(max_bytes)
        except OSError:
            raise Skipped("unreadable") from None

    def visibility(self, path: str) -> str:
        """Where a document's text may go. Git shares the repository's with the team."""
        return "private" if self.collection_of(path).prefix or is_personal(path) else "team"


class Skipped(Exception):
    """A file that the index does not hold. Its text says why."""


def content_key(path: str, data: bytes) -> str:
    """What a document's chunks are stored under. Its name picks the parser and is searchable."""
    name = path.rpartition("/")[2]
    if is_note(path):  # a note is never skipped as generated
        name += "/note"
    return hashlib.sha256(name.encode() + b"\0" + data).hexdigest()[:32]


def lines_of(path: str, data: bytes) -> tuple[list[str], tuple[str, ...]]:
    """The redacted lines, numbered as an editor numbers them, and the kinds of secret removed."""
    text = decode(data)
    if "\0" in text or len(_CONTROL.findall(text[:4096])) > 40:
        raise Skipped("binary")
    text = without_invisible(without_colour(unix_lines(text)))
    head = "" if is_note(path) else text[:2000]
    if _OWN_MARK.search(head) or is_compiled(text):
        raise Skipped(OWN)
    if _GENERATED.search("\n".join(head.split("\n")[:6])):
        raise Skipped("generated")
    redacted = redact(text.removesuffix("\n"), block=False, keep_lines=True)
    return redacted.text.split("\n"), redacted.kinds


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
