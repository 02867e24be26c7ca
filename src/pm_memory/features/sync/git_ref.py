"""A ref of its own on a git remote.

The work is done in a private bare repository. So the user's repository gains no objects, refs or
reflog entries, its hooks do not run, and a purge can delete all that was fetched.
"""

import os
import re
import sys
import tempfile
import time
from collections.abc import Collection, Iterator, Sequence

from pm_memory.base import git, sync_lock
from pm_memory.base.memory import digest
from pm_memory.base.project import Project
from pm_memory.features.sync import segments
from pm_memory.features.sync.remote import Fetched, Raced, failed, without_credentials
from pm_memory.features.sync.segments import Segment

REF = "refs/pm/memory"
_NEXT = "refs/pm/next"
_REMOTE = "pm-sync"
# How this clone reaches its remotes, which the private repository has to be told.
_ACCESS = re.compile(r"(credential|http|url|ssh|protocol)\.|core\.(sshcommand|askpass|gitproxy)$")
_LOCKED = re.compile(r"cannot lock ref|failed to (lock|update ref)|stale info|fetch first")
_BROKEN = re.compile(r"corrupt|bad object|is empty|did not send all|not a git repository: ")
_UNATTENDED_SECONDS = 300
_ADVICE = "Check that `git fetch` and `git push` work with that remote. Nothing was lost."


class Settings:
    """Git's configuration as this clone sees it."""

    def __init__(self, project: Project) -> None:
        listing = git.run(project.root, "config", "-z", "--list", "--show-scope").out
        fields = os.fsdecode(listing).split("\0")
        self._entries = [
            (scope, *entry.partition("\n")[::2]) if "\n" in entry else (scope, entry, "true")
            for scope, entry in zip(fields[0::2], fields[1::2], strict=False)
        ]

    def all(self, key: str) -> list[str]:
        return [value for _, name, value in self._entries if name == key]

    def get(self, key: str, default: str = "") -> str:
        return [default, *self.all(key)][-1]

    def access(self) -> list[tuple[str, str]]:
        own = (entry[1:] for entry in self._entries if entry[0] in ("local", "worktree"))
        return [(name, value) for name, value in own if _ACCESS.match(name)]


class GitRef:
    kind = "git"

    def __init__(
        self, project: Project, settings: Settings, label: str, url: str, push_url: str = ""
    ) -> None:
        self.label, self.identity = label, f"git {without_credentials(url)}"
        self.leftovers = "The server's unreferenced objects, its forks and its backups"
        self._root, self._settings = project.root, settings
        self._dir = sync_lock.fetched_dir(project) / f"{digest(self.identity)[:16]}.git"
        self._attended = sys.stdin is not None and sys.stdin.isatty()
        self._env = self._environment(url, push_url or url)
        self._tip = self._tree = ""

    def names(self) -> set[str]:
        self._fetch()
        if not self._tip:
            return set()
        listing = self._local("ls-tree", "-r", "-z", "--name-only", self._tip)
        paths = listing.decode("ascii", "replace").split("\0")
        return {path[3:] for path in paths if path[:3] == f"{path[3:5]}/"}

    def read(self, names: Sequence[str]) -> Iterator[Fetched]:
        wanted = "".join(f"{self._tip}:{_path(name)}\n" for name in names).encode()
        blobs: dict[str, tuple[bytes, int]] = {}
        lines = self._local("cat-file", "--batch-check", feed=wanted).splitlines()
        for name, line in zip(names, lines, strict=True):
            id, type, *size = line.split()
            if type == b"blob" and int(size[0]) <= segments.MAX_BYTES:
                blobs[name] = id, int(size[0])
            else:
                yield name, segments.unreadable()
        ids = b"".join(id + b"\n" for id, _ in blobs.values())
        contents, end = self._local("cat-file", "--batch", feed=ids), 0
        for name, (_, length) in blobs.items():
            start = contents.index(b"\n", end) + 1
            end = start + length + 1
            yield name, contents[start : end - 1]

    def publish(self, added: Sequence[Segment], removed: Collection[str]) -> None:
        if not (added or removed):
            return
        # A removed segment would live on in earlier commits, so the history starts afresh.
        if removed and self._push(added, removed, afresh=True) is None:
            return
        if (refusal := self._push(added, removed, afresh=False)) is not None:
            raise failed(self.label, refusal, _ADVICE)
        if removed:
            self.leftovers = (
                f"The server refused a forced push, so the history of {REF}, and backups"
            )

    def _push(self, added: Sequence[Segment], removed: Collection[str], afresh: bool) -> str | None:
        """Returns git's words if the remote refuses for a reason other than a race."""
        self._local("fast-import", "--quiet", "--force", feed=self._commit(added, removed, afresh))
        options = ["--no-follow-tags", "--recurse-submodules=no"]
        options += [f"--force-with-lease={REF}:{self._tip}"] * afresh
        done = self._run("push", "--quiet", *options, _REMOTE, f"{_NEXT}:{REF}")
        if done.status == 0:
            return None
        before = self._tip
        self._fetch()
        if self._tip != before or _LOCKED.search(done.err):
            raise Raced(done.err)
        return done.err

    def _commit(self, added: Sequence[Segment], removed: Collection[str], afresh: bool) -> bytes:
        """The next commit, as input for `git fast-import`."""
        name, email = (
            re.sub(r"[<>\n]", "", self._settings.get(key, default))
            for key, default in (("user.name", "pm"), ("user.email", "pm@localhost"))
        )
        head = f"commit {_NEXT}\ncommitter {name} <{email}> {max(int(time.time()), 0)} +0000\n"
        head += "data <<END\nSync project memory\nEND\n"
        if self._tip:
            head += f'M 040000 {self._tree} ""\n' if afresh else f"from {self._tip}\n"
        parts = [os.fsencode(head), *(f"D {_path(name)}\n".encode() for name in removed)]
        for segment in added:
            data = segment.data
            parts += [f"M 100644 inline {_path(segment.name)}\ndata {len(data)}\n".encode(), data]
        return b"".join(parts)

    def _fetch(self) -> None:
        is_new = self._prepare()
        options = ["--no-tags", "--no-recurse-submodules", *["--depth=1"] * is_new]
        done = self._run("fetch", "--quiet", *options, _REMOTE, f"+{REF}:{REF}")
        if done.status == 0:
            self._tip, self._tree = (
                self._local("rev-parse", REF, f"{REF}^{{tree}}").decode().split()
            )
        elif "couldn't find remote ref" in done.err:
            self._tip = self._tree = ""
        elif not is_new and _BROKEN.search(done.err):
            sync_lock.remove_tree(self._dir)
            self._fetch()
        elif "not our ref" in done.err:  # its history was replaced during the fetch
            raise Raced(done.err)
        else:
            raise failed(self.label, done.err or "git stopped", _ADVICE)

    def _prepare(self) -> bool:
        """Make the private repository ready. Returns whether it is new."""
        if (self._dir / "HEAD").is_file():
            # The sync lock is held, so these can only be what a killed git left.
            for stale in (*self._dir.glob("*.lock"), *self._dir.glob("refs/pm/*.lock")):
                stale.unlink(missing_ok=True)
            return False
        sync_lock.remove_tree(self._dir)
        self._dir.mkdir(mode=0o700, parents=True)
        hashing = self._settings.get("extensions.objectformat", "sha1")
        self._local("init", "--quiet", "--bare", "--template=", f"--object-format={hashing}")
        return True

    def _local(self, *args: str, feed: bytes = b"") -> bytes:
        done = self._run(*args, feed=feed)
        if done.status != 0:
            sync_lock.remove_tree(self._dir)  # it is only a cache, and the next sync makes another
            raise failed(self.label, done.err, "Run `pm sync` again.")
        return done.out

    def _run(self, *args: str, feed: bytes = b"") -> git.Output:
        networked = args[0] in ("fetch", "push")
        timeout = _UNATTENDED_SECONDS if networked and not self._attended else None
        with tempfile.TemporaryFile(dir=self._dir.parent) as stdin:
            stdin.write(feed)
            stdin.seek(0)
            place = f"--git-dir={self._dir}"
            return git.run(self._root, place, *args, stdin=stdin, env=self._env, timeout=timeout)

    def _environment(self, url: str, push_url: str) -> dict[str, str]:
        """The address travels as configuration: it is never an option, nor in a process list."""
        config = [
            *self._settings.access(),
            (f"remote.{_REMOTE}.url", url),
            *[(f"remote.{_REMOTE}.pushurl", push_url)] * (push_url != url),
            ("core.hooksPath", os.devnull),
            ("gc.autoDetach", "false"),
            ("maintenance.autoDetach", "false"),
        ]
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        env = {"GIT_CONFIG_COUNT": str(first + len(config))}
        for number, (key, value) in enumerate(config, first):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return env if self._attended else env | self._no_prompts()

    def _no_prompts(self) -> dict[str, str]:
        env = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "GCM_INTERACTIVE": "never"}
        env["SSH_ASKPASS_REQUIRE"] = "never"
        own_ssh = os.environ.keys() & {"GIT_SSH", "GIT_SSH_COMMAND"}
        if not own_ssh and not self._settings.get("core.sshcommand"):
            env["GIT_SSH_COMMAND"] = "ssh -o BatchMode=yes"
        return env


def _path(name: str) -> str:
    # In subfolders, so that a commit rewrites one small tree.
    return f"{name[:2]}/{name}"
