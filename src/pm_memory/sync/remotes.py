"""The kinds of remote: a git ref, a folder and an S3 bucket, and which one an address means."""

import hashlib
import os
import re
import stat
import time
from base64 import b64encode
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from pm_memory.base.files import is_inside, write_atomic
from pm_memory.base.project import Project
from pm_memory.errors import PmError, invalid
from pm_memory.git.remote import Config, PrivateClone, Raced
from pm_memory.model import digest
from pm_memory.redact.safe_text import safe_repr
from pm_memory.store.workspace import Workspace
from pm_memory.sync import segments
from pm_memory.sync.segments import (
    UNREADABLE,
    Fetched,
    Remote,
    Segment,
    failed,
    without_credentials,
)

REF = "refs/pm/memory"
_MESSAGE = "Sync project memory"
GIT_ADVICE = "Check that `git fetch` and `git push` work with that remote. Nothing was lost."


class GitRef(Remote):
    """A ref of its own on a git remote."""

    kind = "git"
    leftovers = "The server's unreferenced objects, its forks and its backups"

    def __init__(
        self, project: Project, config: Config, label: str, url: str, ref: str = REF
    ) -> None:
        self.label = label
        which = "" if ref == REF else f" {ref}"
        self.identity = f"git {without_credentials(url)}{which}"
        self.address = f"git {without_credentials(config.rewritten(url))}{which}"
        self._ref = ref
        folder = project.fetched_dir / f"{digest(self.identity)[:16]}.git"
        self._clone = PrivateClone(project, config, folder, url, ref)

    def names(self) -> set[str]:
        paths = self._clone.fetch()
        names = {path[3:] for path in paths if path == _path(path[3:])}
        if self._ref == REF or not self._clone.tip:
            return names
        # A purge replaces the branch's history, which must not be anyone's work.
        only_segments = len(paths) == len(names) and all(map(segments.NAME.fullmatch, names))
        if not only_segments or self._clone.last_message() != _MESSAGE:
            reason = f"{self._ref} holds something other than pm's memory, and was left alone"
            advice = "Choose another branch with `pm sync --branch pm/NAME`."
            raise failed(self.label, reason, advice)
        return names

    def read(self, names: Sequence[str]) -> Iterable[Fetched]:
        files = self._clone.read([_path(name) for name in names], segments.MAX_BYTES)
        found = {path[3:]: UNREADABLE if data is None else data for path, data in files.items()}
        return map(found.get, names)

    def publish(self, added: Sequence[Segment], removed: Collection[str], erase: bool) -> None:
        if not (added or removed):
            return
        files = {_path(segment.name): segment.data for segment in added}
        gone = list(map(_path, removed))
        # A removed segment would live on in earlier commits, so the history starts afresh.
        must_erase = bool(removed) and erase
        if must_erase and self._clone.push(_MESSAGE, files, gone, afresh=True) is None:
            return
        refusal = self._clone.push(_MESSAGE, files, gone, afresh=False)
        if refusal is not None:
            other_way = " If it accepts only branches, run `pm sync --branch pm/memory`."
            raise failed(self.label, refusal, GIT_ADVICE + (other_way if self._ref == REF else ""))
        if must_erase:
            self.leftovers = (
                f"The server refused a forced push, so the history of {self._ref}, and backups"
            )


def _path(name: str) -> str:
    # In subfolders, so that a commit rewrites one small tree.
    return f"{name[:2]}/{name}"


_UNFINISHED = re.compile(rf"\.{segments.NAME.pattern}\.[0-9a-f]{{8}}\.tmp$")
_ABANDONED_SECONDS = 3600  # if its writer is alive after all, it writes the file again
_HASH = re.compile(r"[0-9a-f]{64}")


class Folder(Remote):
    """Whatever copies it about may be slow, and may leave copies of its own."""

    kind = "folder"
    leftovers = "Backups of the folder, its sync tool's old versions and, if tracked, git's history"

    def __init__(self, path: Path, label: str, place: str) -> None:
        self.path = path
        self.label = label
        self.identity = f"folder {path}"
        self.address = f"folder {place}"
        self._unfinished: list[str] = []

    def names(self) -> set[str]:
        if not self.path.exists():
            return set()
        names = os.listdir(self.path)
        self._unfinished = [name for name in names if name[0] == "." and _UNFINISHED.match(name)]
        return set(names)

    def read(self, names: Sequence[str]) -> Iterable[Fetched]:
        return (_read(self.path / name) for name in names)

    def publish(self, added: Sequence[Segment], removed: Collection[str], erase: bool) -> None:
        self.path.mkdir(exist_ok=True)
        try:
            for segment in added:
                write_atomic(self.path / segment.name, segment.data)
        except FileNotFoundError:
            raise Raced("a file vanished while it was written") from None
        if removed:
            self._remove_with_copies(removed, erase)
        for name in self._unfinished:
            with suppress(OSError):
                if abs(time.time() - (self.path / name).lstat().st_mtime) > _ABANDONED_SECONDS:
                    (self.path / name).unlink()

    def _remove_with_copies(self, removed: Collection[str], erase: bool) -> None:
        """A conflict copy, or what a killed sync left, can hold the same text."""
        for name in self.names():
            hashed = _HASH.search(name)
            is_copy = hashed is not None and f"{hashed[0]}.jsonl" in removed
            if not (is_copy or (erase and _UNFINISHED.fullmatch(name))):
                continue
            path = self.path / name
            if path.is_dir() and not path.is_symlink():
                path.rmdir()  # only if it is empty: what is in it is not pm's
            else:
                path.unlink(missing_ok=True)


def _read(path: Path) -> Fetched:
    try:
        status = path.lstat()  # a committed link must not be followed out of the repository
        if not stat.S_ISREG(status.st_mode) or status.st_size > segments.MAX_BYTES:
            return UNREADABLE
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        return f"it cannot be read ({error.strerror})."


_AT_ONCE = 8
_S3_ADVICE = "Check the bucket, your AWS credentials and, for other providers, AWS_ENDPOINT_URL."


class Bucket(Remote):
    """A prefix in an S3-compatible bucket, set up as for any other AWS tool."""

    kind = "s3"
    leftovers = "The bucket's old object versions, replicas and backups"

    def __init__(self, bucket: str, prefix: str) -> None:
        try:
            import boto3
            from botocore.config import Config
        except ImportError:
            raise PmError(
                "S3_MISSING", "S3 needs boto3. Install pm again with its `s3` extra."
            ) from None
        self.label = self.identity = f"s3://{bucket}/{prefix}".rstrip("/")
        self._bucket = bucket
        self._prefix = f"{prefix}/".lstrip("/")
        # Many compatible servers refuse the checksums that boto3 adds.
        config = Config(
            connect_timeout=10,
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        with self._coded():
            self._client = boto3.session.Session().client("s3", config=config)
        self._client.meta.events.register("before-parse.s3.ListObjectsV2", self._require_listing)
        # The same bucket name at another provider is another place.
        self.address = f"{self.identity} at {self._client.meta.endpoint_url}"

    def names(self) -> set[str]:
        with self._coded():
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=self._prefix, Delimiter="/"
            )
            keys = (entry["Key"] for page in pages for entry in page.get("Contents", ()))
            return {key.removeprefix(self._prefix) for key in keys}

    def _require_listing(self, response_dict: dict[str, Any], **_: Any) -> None:
        """boto3 would read a web page as an empty listing, or as an internal error."""
        body = response_dict["body"]
        is_gateway_error = response_dict["status_code"] > 500  # which boto3 tries again
        if not (b"ListBucketResult" in body or b"<Error" in body or is_gateway_error):
            raise self._not_s3()

    def read(self, names: Sequence[str]) -> Iterable[Fetched]:
        with self._coded(), ThreadPoolExecutor(_AT_ONCE) as pool:
            return list(pool.map(self._get, names))

    def publish(self, added: Sequence[Segment], removed: Collection[str], erase: bool) -> None:
        with self._coded(), ThreadPoolExecutor(_AT_ONCE) as pool:
            list(pool.map(self._put, added))
            for name in removed:
                self._client.delete_object(Bucket=self._bucket, Key=self._prefix + name)

    def _get(self, name: str) -> Fetched:
        try:
            found = self._client.get_object(Bucket=self._bucket, Key=self._prefix + name)
        except self._client.exceptions.NoSuchKey:
            return None
        with closing(found["Body"]) as body:
            if found["ContentLength"] > segments.MAX_BYTES:
                return UNREADABLE
            return bytes(body.read())

    def _put(self, segment: Segment) -> None:
        key = self._prefix + segment.name
        data = segment.data
        # A bucket with Object Lock needs a checksum, and this is the one that every server knows.
        md5 = b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        reply = self._client.put_object(Bucket=self._bucket, Key=key, Body=data, ContentMD5=md5)
        if "ETag" not in reply:
            raise self._not_s3()

    def _not_s3(self) -> PmError:
        reason = "the server does not answer as S3 does. It may be a web console or a login page"
        return failed(self.label, reason, _S3_ADVICE)

    @contextmanager
    def _coded(self) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError
        from botocore.parsers import ResponseParserError

        try:
            yield
        except ResponseParserError:
            raise self._not_s3() from None
        except ClientError as error:  # the server's own message can quote the access key
            code = error.response.get("Error", {}).get("Code", "an error")
            raise failed(self.label, f"the server answered {code}", _S3_ADVICE) from None
        except (BotoCoreError, ValueError) as error:  # ValueError: a malformed endpoint
            raise failed(self.label, str(error), _S3_ADVICE) from None


_GIT_URL = re.compile(r"(https?|ssh|git|git\+ssh|file)://.|[\w.@\[\]-]{2,}:(?!:|//)", re.I)
_S3_URL = re.compile(r"s3://([\w.-]+)(?:/(.*))?", re.I)
_PATH = re.compile(r"[/\\~]|\.\.?([/\\]|$)|[A-Za-z]:[/\\]")
_BRANCH = re.compile(r"pm(/\w[\w-]*(\.\w[\w-]*)*(?<!\.lock))+", re.ASCII)
_MAX_BRANCH = 100
_CHOICES = "Give a git remote's name or URL, a folder such as ./team-memory, or s3://bucket/prefix."


def locate(ws: Workspace, given: str | None, branch: str | None = None) -> tuple[Remote, str]:
    """The remote, and how to name it next time, from any folder. None means the setting."""
    address = (ws.settings.get("sync.remote") or "origin") if given is None else given
    if not address.strip() or not address.isprintable():
        raise invalid(f"that is no remote. {_CHOICES}")
    name = ws.settings.get("sync.branch") if branch is None else branch
    if name and (len(name) > _MAX_BRANCH or not _BRANCH.fullmatch(name)):
        raise invalid(
            "`sync.branch` must be a name under `pm/`, such as `pm/memory`, of at most "
            f"{_MAX_BRANCH} letters, digits and `._-/`: a purge replaces that branch's history."
        )
    ref = f"refs/heads/{name}" if name else REF
    remote, setting = _locate(ws, address, ref, is_typed=given is not None)
    if branch and remote.kind != "git":
        raise invalid("`--branch` goes with a git remote only.")
    return remote, setting


def _locate(ws: Workspace, address: str, ref: str, *, is_typed: bool) -> tuple[Remote, str]:
    bucket = _S3_URL.fullmatch(address)
    if bucket:
        return Bucket(bucket[1], (bucket[2] or "").strip("/")), address
    if not _PATH.match(address):
        config = Config(ws.project)
        if config.all(f"remote.{address}.url") or _GIT_URL.match(address):
            return _git(ws.project, config, address, ref), address
        shown = safe_repr(without_credentials(address))
        if not is_typed:
            raise PmError("NOT_FOUND", f"there is no git remote named {shown}. {_CHOICES}")
        if "://" in address or "::" in address or address.startswith("-"):
            raise invalid(f"pm cannot sync with {shown}. {_CHOICES}")
    base = ws.cwd if is_typed else ws.project.root
    path = Path(os.path.abspath(base / os.path.expanduser(address)))
    if _is_repository(ws.project, path, address):
        return _git(ws.project, Config(ws.project), str(path), ref), str(path)
    return _folder(ws.project, path, address, is_typed=is_typed)


def _git(project: Project, config: Config, address: str, ref: str) -> GitRef:
    """The place that takes our pushes, with the other places where the team's memory may be.

    A fork's remote fetches from one repository and pushes to another. And teammates who can push
    to any ref keep their memory in the usual one.
    """
    url = _first_url(project, config, f"remote.{address}.url") or address
    push_url = _first_url(project, config, f"remote.{address}.pushurl")
    push_url = push_url or config.rewritten(url, "pushinsteadof")
    remote = GitRef(project, config, without_credentials(address), push_url, ref)
    sources: dict[str, Remote] = {}
    for source_ref in (REF, ref):
        source_label = f"{source_ref} on {without_credentials(url)}"
        source = GitRef(project, config, source_label, url, source_ref)
        if source.address != remote.address:
            sources[source.address] = source
    remote.sources = list(sources.values())
    return remote


def _first_url(project: Project, config: Config, key: str) -> str:
    """A relative path is as git means it: from the repository's top."""
    url = next(iter(config.all(key)), "")
    return os.path.abspath(project.main / url) if re.match(r"\.\.?(/|$)", url) else url


def _is_repository(project: Project, path: Path, address: str) -> bool:
    is_in_checkout, shown = path.is_relative_to(project.root), safe_repr(address)
    if is_in_checkout and not is_inside(project.root, path):
        raise invalid(f"{shown} is a link that leaves the repository. Give its target.")
    if (path / ".git").exists():
        return True
    is_bare = (path / "HEAD").is_file() and (path / "objects").is_dir()
    # A commit can hold what looks like a bare repository, hooks and all. It cannot hold a `.git`.
    if is_bare and is_in_checkout and path != project.common_dir:
        raise invalid(f"{shown} is a git repository inside this one. Move it outside.")
    return is_bare


def _folder(project: Project, path: Path, address: str, *, is_typed: bool) -> tuple[Remote, str]:
    is_in_checkout = path.is_relative_to(project.root)
    if not path.is_dir():
        # A mistyped name, or a share that is not mounted, must not pass for an empty folder.
        shown = safe_repr(address)
        if path.exists():
            raise invalid(f"{shown} is a file. {_CHOICES}")
        if not re.search(r"[/\\]", address) or path.suffix == ".git" or not path.parent.is_dir():
            raise PmError("NOT_FOUND", f"{shown} is no git remote and no folder. {_CHOICES}")
        if not (is_typed or is_in_checkout):
            advice = "Mount it, or name it again to make it anew."
            raise PmError("NOT_FOUND", f"{path} is gone. {advice}")
    if is_in_checkout:  # named so that each worktree uses its own copy
        setting = f"./{path.relative_to(project.root).as_posix()}"
        return Folder(path, setting, place=setting), setting
    return Folder(path, str(path), place=os.path.realpath(path)), str(path)
