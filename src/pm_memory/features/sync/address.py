"""From what a person types, or last typed, to a remote."""

import os
import re
from pathlib import Path

from pm_memory.base.files import is_inside
from pm_memory.base.project import Project
from pm_memory.base.safe_text import safe_repr
from pm_memory.errors import PmError, invalid
from pm_memory.features.sync.folder import Folder
from pm_memory.features.sync.git_ref import GitRef, Settings
from pm_memory.features.sync.remote import Remote, without_credentials
from pm_memory.features.sync.s3 import Bucket
from pm_memory.store.workspace import Workspace

_GIT_URL = re.compile(r"(https?|ssh|git|git\+ssh|file)://.|[\w.@\[\]-]{2,}:(?!:|//)", re.I)
_S3_URL = re.compile(r"s3://([\w.-]+)(?:/(.*))?", re.I)
_PATH = re.compile(r"[/\\~]|\.\.?([/\\]|$)|[A-Za-z]:[/\\]")
_CHOICES = "Give a git remote's name or URL, a folder such as ./team-memory, or s3://bucket/prefix."


def locate(ws: Workspace, given: str | None) -> tuple[Remote, str]:
    """The remote, and how to name it next time, from any folder."""
    project = ws.project
    address = given if given is not None else ws.settings.get("sync.remote") or "origin"
    if not address.strip() or not address.isprintable():
        raise invalid(f"that is no remote. {_CHOICES}")
    if bucket := _S3_URL.fullmatch(address):
        return Bucket(bucket[1], (bucket[2] or "").strip("/")), address
    if not _PATH.match(address):
        if remote := _by_name_or_url(project, address):
            return remote, address
        if given is None:
            raise PmError(
                "NOT_FOUND", f"there is no git remote named {safe_repr(address)}. {_CHOICES}"
            )
        if "://" in address or "::" in address or address.startswith("-"):
            raise invalid(
                f"pm cannot sync with {safe_repr(without_credentials(address))}. {_CHOICES}"
            )
    base = project.root if given is None else ws.cwd
    path = Path(os.path.abspath(base / os.path.expanduser(address)))
    return _by_path(project, path, address, typed=given is not None)


def _by_name_or_url(project: Project, address: str) -> Remote | None:
    settings = Settings(project)
    if urls := settings.all(f"remote.{address}.url"):
        push_urls = settings.all(f"remote.{address}.pushurl")
        url, push_url = (_anchored(project, each[0]) for each in (urls, push_urls or urls))
        return GitRef(project, settings, address, url, push_url)
    if _GIT_URL.match(address):
        return GitRef(project, settings, without_credentials(address), address)
    return None


def _anchored(project: Project, url: str) -> str:
    return os.path.abspath(project.main / url) if re.match(r"\.\.?(/|$)", url) else url


def _by_path(project: Project, path: Path, address: str, *, typed: bool) -> tuple[Remote, str]:
    tracked = path.is_relative_to(project.root)
    if tracked and not is_inside(project.root, path):
        raise invalid(
            f"{safe_repr(address)} is a link that leaves the repository. Give its target."
        )
    # A commit can hold what looks like a bare repository, hooks and all. It cannot hold a `.git`.
    bare = (path / "HEAD").is_file() and (path / "objects").is_dir()
    if (path / ".git").exists() or (bare and (not tracked or path == project.common_dir)):
        return GitRef(project, Settings(project), str(path), str(path)), str(path)
    if bare:
        raise invalid(f"{safe_repr(address)} is a git repository inside this one. Move it outside.")
    if not path.is_dir():
        _require_creatable(path, address, asked=typed or tracked)
    setting = f"./{path.relative_to(project.root).as_posix()}" if tracked else str(path)
    return Folder(path, setting), setting


def _require_creatable(path: Path, address: str, *, asked: bool) -> None:
    """A mistyped name, or a share that is not mounted, must not pass for an empty folder."""
    if path.exists():
        raise invalid(f"{safe_repr(address)} is a file. {_CHOICES}")
    if not re.search(r"[/\\]", address) or path.suffix == ".git" or not path.parent.is_dir():
        raise PmError(
            "NOT_FOUND", f"{safe_repr(address)} is no git remote and no folder. {_CHOICES}"
        )
    if not asked:
        raise PmError("NOT_FOUND", f"{path} is gone. Mount it, or name it again to make it anew.")
