"""A ref of its own on a git remote."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from pm_memory.base import sync_lock
from pm_memory.base.project import Project
from pm_memory.git.remote import Config, PrivateClone, RemoteError
from pm_memory.model import digest
from pm_memory.sync import segments
from pm_memory.sync.segments import Fetched, Raced, Remote, Segment, failed, without_credentials

REF = "refs/pm/memory"
_MESSAGE = "Sync project memory"
_ADVICE = "Check that `git fetch` and `git push` work with that remote. Nothing was lost."


class GitRef:
    kind = "git"

    def __init__(
        self, project: Project, config: Config, label: str, url: str, ref: str = REF
    ) -> None:
        self.label = label
        self.identity = _identity(url, ref)
        self.address = _identity(config.rewritten(url), ref)
        self.leftovers = "The server's unreferenced objects, its forks and its backups"
        self.sources: Sequence[Remote] = ()
        self._ref = ref
        folder = sync_lock.fetched_dir(project) / f"{digest(self.identity)[:16]}.git"
        self._clone = PrivateClone(project, config, folder, url, ref)

    def names(self) -> set[str]:
        with self._as_sync_errors():
            paths = self._clone.fetch()
        names = {path[3:] for path in paths if path == _path(path[3:])}
        if self._ref != REF and self._clone.tip:
            self._require_own_branch(len(paths), names)
        return names

    def _require_own_branch(self, file_count: int, names: set[str]) -> None:
        """A purge replaces the branch's history, which must not be anyone's work."""
        only_segments = file_count == len(names) and all(map(segments.NAME.fullmatch, names))
        with self._as_sync_errors():
            message = self._clone.last_message()
        if not only_segments or message != _MESSAGE:
            raise failed(
                self.label,
                f"{self._ref} holds something other than pm's memory, and was left alone",
                "Choose another branch with `pm sync --branch pm/NAME`.",
            )

    def read(self, names: Sequence[str]) -> Iterator[Fetched]:
        with self._as_sync_errors():
            files = self._clone.read([_path(name) for name in names], segments.MAX_BYTES)
        for name in names:
            if _path(name) not in files:
                yield name, None
            else:
                data = files[_path(name)]
                yield name, segments.unreadable() if data is None else data

    def publish(
        self, added: Sequence[Segment], removed: Collection[str], *, erase: bool = True
    ) -> None:
        if not (added or removed):
            return
        # A removed segment would live on in earlier commits, so the history starts afresh.
        must_erase = bool(removed) and erase
        if must_erase and self._push(added, removed, afresh=True) is None:
            return
        refusal = self._push(added, removed, afresh=False)
        if refusal is not None:
            raise failed(self.label, refusal, self._push_advice())
        if must_erase:
            self.leftovers = (
                f"The server refused a forced push, so the history of {self._ref}, and backups"
            )

    def _push_advice(self) -> str:
        if self._ref != REF:
            return _ADVICE
        return f"{_ADVICE} If it accepts only branches, run `pm sync --branch pm/memory`."

    def _push(self, added: Sequence[Segment], removed: Collection[str], afresh: bool) -> str | None:
        """Returns git's words if the remote refuses for a reason other than a race."""
        files = {_path(segment.name): segment.data for segment in added}
        with self._as_sync_errors():
            return self._clone.push(_MESSAGE, files, list(map(_path, removed)), afresh=afresh)

    @contextmanager
    def _as_sync_errors(self) -> Iterator[None]:
        try:
            yield
        except RemoteError as error:
            if error.cause == "race":
                raise Raced(error.words) from None
            advice = "Run `pm sync` again." if error.cause == "local" else _ADVICE
            raise failed(self.label, error.words, advice) from None


def _identity(url: str, ref: str) -> str:
    if ref == REF:
        return f"git {without_credentials(url)}"
    return f"git {without_credentials(url)} {ref}"


def _path(name: str) -> str:
    # In subfolders, so that a commit rewrites one small tree.
    return f"{name[:2]}/{name}"
