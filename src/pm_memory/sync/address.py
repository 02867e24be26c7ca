"""From what a person types, or last typed, to a remote."""

import os
import re
from pathlib import Path

from pm_memory.base.files import is_inside
from pm_memory.base.project import Project
from pm_memory.errors import PmError, invalid
from pm_memory.git.remote import Config
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store.workspace import Workspace
from pm_memory.sync.folder import Folder
from pm_memory.sync.git_ref import REF, GitRef
from pm_memory.sync.s3 import Bucket
from pm_memory.sync.segments import Remote, without_credentials

_GIT_URL = re.compile(r"(https?|ssh|git|git\+ssh|file)://.|[\w.@\[\]-]{2,}:(?!:|//)", re.I)
_S3_URL = re.compile(r"s3://([\w.-]+)(?:/(.*))?", re.I)
_PATH = re.compile(r"[/\\~]|\.\.?([/\\]|$)|[A-Za-z]:[/\\]")
_BRANCH = re.compile(r"pm(/\w[\w-]*(\.\w[\w-]*)*(?<!\.lock))+", re.ASCII)
_MAX_BRANCH = 100
_CHOICES = "Give a git remote's name or URL, a folder such as ./team-memory, or s3://bucket/prefix."


def locate(ws: Workspace, given: str | None, branch: str | None = None) -> tuple[Remote, str]:
    """The remote, and how to name it next time, from any folder. None means the setting."""
    address = given
    if address is None:
        address = ws.settings.get("sync.remote") or "origin"
    if not address.strip() or not address.isprintable():
        raise invalid(f"that is no remote. {_CHOICES}")
    ref = _ref(ws.settings.get("sync.branch") if branch is None else branch)
    remote, setting = _locate(ws, address, ref, is_typed=given is not None)
    if branch and remote.kind != "git":
        raise invalid("`--branch` goes with a git remote only.")
    return remote, setting


def _ref(branch: str) -> str:
    if not branch:
        return REF
    if len(branch) > _MAX_BRANCH or not _BRANCH.fullmatch(branch):
        raise invalid(
            "`sync.branch` must be a name under `pm/`, such as `pm/memory`, of at most "
            f"{_MAX_BRANCH} letters, digits and `._-/`: a purge replaces that branch's history."
        )
    return f"refs/heads/{branch}"


def _locate(ws: Workspace, address: str, ref: str, *, is_typed: bool) -> tuple[Remote, str]:
    bucket = _S3_URL.fullmatch(address)
    if bucket:
        return Bucket(bucket[1], (bucket[2] or "").strip("/")), address
    if not _PATH.match(address):
        remote = _by_name_or_url(ws.project, address, ref)
        if remote:
            return remote, address
        shown = safe_repr(without_credentials(address))
        if not is_typed:
            raise PmError("NOT_FOUND", f"there is no git remote named {shown}. {_CHOICES}")
        if "://" in address or "::" in address or address.startswith("-"):
            raise invalid(f"pm cannot sync with {shown}. {_CHOICES}")
    base = ws.cwd if is_typed else ws.project.root
    path = Path(os.path.abspath(base / os.path.expanduser(address)))
    if _is_repository(ws.project, path, address):
        url = str(path)
        return _git(ws.project, Config(ws.project), url, url, ref), url
    return _folder(ws.project, path, address, is_typed=is_typed)


def _by_name_or_url(project: Project, address: str, ref: str) -> Remote | None:
    config = Config(project)
    urls = [_anchored(project, url) for url in config.all(f"remote.{address}.url")]
    push_urls = [_anchored(project, url) for url in config.all(f"remote.{address}.pushurl")]
    if urls:
        return _git(project, config, address, urls[0], ref, next(iter(push_urls), None))
    if _GIT_URL.match(address):
        return _git(project, config, without_credentials(address), address, ref)
    return None


def _git(
    project: Project, config: Config, label: str, url: str, ref: str, push_url: str | None = None
) -> GitRef:
    """The place that takes our pushes, with the other places where the team's memory may be.

    A fork's remote fetches from one repository and pushes to another. And teammates who can push
    to any ref keep their memory in the usual one.
    """
    push_url = push_url or config.rewritten(url, "pushinsteadof")
    remote = GitRef(project, config, label, push_url, ref)
    sources: dict[str, Remote] = {}
    for source_ref in (REF, ref):
        source_label = f"{source_ref} on {without_credentials(url)}"
        source = GitRef(project, config, source_label, url, source_ref)
        if source.address != remote.address:
            sources[source.address] = source
    remote.sources = list(sources.values())
    return remote


def _anchored(project: Project, url: str) -> str:
    """A relative path as git means it: from the repository's top."""
    if re.match(r"\.\.?(/|$)", url):
        return os.path.abspath(project.main / url)
    return url


def _is_repository(project: Project, path: Path, address: str) -> bool:
    is_in_checkout = path.is_relative_to(project.root)
    if is_in_checkout and not is_inside(project.root, path):
        raise invalid(
            f"{safe_repr(address)} is a link that leaves the repository. Give its target."
        )
    if (path / ".git").exists():
        return True
    is_bare = (path / "HEAD").is_file() and (path / "objects").is_dir()
    # A commit can hold what looks like a bare repository, hooks and all. It cannot hold a `.git`.
    if is_bare and is_in_checkout and path != project.common_dir:
        raise invalid(f"{safe_repr(address)} is a git repository inside this one. Move it outside.")
    return is_bare


def _folder(project: Project, path: Path, address: str, *, is_typed: bool) -> tuple[Remote, str]:
    is_in_checkout = path.is_relative_to(project.root)
    if not path.is_dir():
        _require_creatable(path, address, asked=is_typed or is_in_checkout)
    if is_in_checkout:  # named so that each worktree uses its own copy
        setting = f"./{path.relative_to(project.root).as_posix()}"
        return Folder(path, setting, place=setting), setting
    return Folder(path, str(path), place=os.path.realpath(path)), str(path)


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
