"""A ref of its own on a git remote.

The work is done in a private bare repository. So the user's repository gains no objects, refs or
reflog entries, its hooks do not run, and a purge can delete all that was fetched.
"""

import os
import re
import sys
import time
from collections.abc import Collection, Iterator, Sequence

from pm_memory import git
from pm_memory.base import sync_lock
from pm_memory.base.project import Project
from pm_memory.model import digest
from pm_memory.sync import segments
from pm_memory.sync.git_config import GitConfig
from pm_memory.sync.remote import Fetched, Raced, Remote, failed, without_credentials
from pm_memory.sync.segments import Segment

REF = "refs/pm/memory"
_FETCHED, _NEXT = "refs/pm/memory", "refs/pm/next"  # in the private repository
_REMOTE = "pm-sync"
_MESSAGE = "Sync project memory"
# Git gives these causes in words alone. pm runs it in the C locale.
_LOCKED = re.compile(r"cannot lock ref|failed to (lock|update ref)|stale info|fetch first")
_BROKEN = re.compile(r"corrupt|bad object|is empty|did not send all|not a git repository: ")
_UNATTENDED_SECONDS = 300
_LOCAL_SECONDS = 600  # enough to import a whole log
_ADVICE = "Check that `git fetch` and `git push` work with that remote. Nothing was lost."


class GitRef:
    kind = "git"

    def __init__(
        self, project: Project, config: GitConfig, label: str, url: str, ref: str = REF
    ) -> None:
        self.label = label
        self.identity = _identity(url, ref)
        self.address = _identity(config.rewritten(url), ref)
        self.leftovers = "The server's unreferenced objects, its forks and its backups"
        self.sources: Sequence[Remote] = ()
        self._root = project.root
        self._config = config
        self._ref = ref
        self._dir = sync_lock.fetched_dir(project) / f"{digest(self.identity)[:16]}.git"
        self._is_attended = sys.stdin is not None and sys.stdin.isatty()
        self._env = self._environment(url)
        self._tip = self._tree = ""

    def names(self) -> set[str]:
        self._fetch()
        if not self._tip:
            return set()
        listing = self._local("ls-tree", "-r", "-z", "--name-only", self._tip)
        paths = listing.decode("ascii", "replace").split("\0")[:-1]
        names = {path[3:] for path in paths if path == _path(path[3:])}
        if self._ref != REF:
            self._require_own_branch(len(paths), names)
        return names

    def _require_own_branch(self, file_count: int, names: set[str]) -> None:
        """A purge replaces the branch's history, which must not be anyone's work."""
        only_segments = file_count == len(names) and all(map(segments.NAME.fullmatch, names))
        message = self._local("cat-file", "commit", self._tip).partition(b"\n\n")[2]
        if not only_segments or message.strip() != _MESSAGE.encode():
            raise failed(
                self.label,
                f"{self._ref} holds something other than pm's memory, and was left alone",
                "Choose another branch with `pm sync --branch pm/NAME`.",
            )

    def read(self, names: Sequence[str]) -> Iterator[Fetched]:
        wanted = "".join(f"{self._tip}:{_path(name)}\n" for name in names).encode()
        blobs: dict[str, tuple[bytes, int]] = {}
        lines = self._local("cat-file", "--batch-check", feed=wanted).splitlines()
        for name, line in zip(names, lines, strict=True):
            id, type, *size = line.split()
            if type == b"blob" and int(size[0]) <= segments.MAX_BYTES:
                blobs[name] = id, int(size[0])
            elif type == b"missing":
                yield name, None
            else:
                yield name, segments.unreadable()
        ids = b"".join(id + b"\n" for id, _ in blobs.values())
        contents = self._local("cat-file", "--batch", feed=ids)
        end = 0
        for name, (_, length) in blobs.items():  # each is a line of header, the bytes and a newline
            start = contents.index(b"\n", end) + 1
            end = start + length + 1
            yield name, contents[start : end - 1]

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
        self._local("fast-import", "--quiet", "--force", feed=self._commit(added, removed, afresh))
        options = ["--no-follow-tags", "--recurse-submodules=no"]
        if afresh:
            options.append(f"--force-with-lease={self._ref}:{self._tip}")
        done = self._networked("push", "--quiet", *options, _REMOTE, f"{_NEXT}:{self._ref}")
        if done.status == 0:
            return None
        before = self._tip
        self._fetch()
        if self._tip != before or _LOCKED.search(done.err):
            raise Raced(done.err)
        return done.err

    def _commit(self, added: Sequence[Segment], removed: Collection[str], afresh: bool) -> bytes:
        """The next commit, as input for `git fast-import`."""
        # It has no e-mail address, even where that is the person's name.
        name = re.sub(r"[<>\n]|@.*", "", self._config.get("user.name", "pm"))
        head = f"commit {_NEXT}\ncommitter {name} <> {max(int(time.time()), 0)} +0000\n"
        head += f"data <<END\n{_MESSAGE}\nEND\n"
        if self._tip and afresh:
            head += f'M 040000 {self._tree} ""\n'  # the same files, and no parent
        elif self._tip:
            head += f"from {self._tip}\n"
        parts = [os.fsencode(head), *(f"D {_path(name)}\n".encode() for name in removed)]
        for segment in added:
            data = segment.data
            parts += [f"M 100644 inline {_path(segment.name)}\ndata {len(data)}\n".encode(), data]
        return b"".join(parts)

    def _fetch(self) -> None:
        is_new = self._prepare()
        options = ["--no-tags", "--no-recurse-submodules"]
        if is_new:
            options.append("--depth=1")
        done = self._networked("fetch", "--quiet", *options, _REMOTE, f"+{self._ref}:{_FETCHED}")
        if done.status == 0:
            ids = self._local("rev-parse", _FETCHED, f"{_FETCHED}^{{tree}}")
            self._tip, self._tree = ids.decode().split()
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
        hashing = self._config.get("extensions.objectformat", "sha1")
        self._local("init", "--quiet", "--bare", "--template=", f"--object-format={hashing}")
        return True

    def _local(self, *args: str, feed: bytes = b"") -> bytes:
        done = self._run(args, feed, _LOCAL_SECONDS)
        if done.status != 0:
            sync_lock.remove_tree(self._dir)  # it is only a cache, and the next sync makes another
            raise failed(self.label, done.err, "Run `pm sync` again.")
        return done.out

    def _networked(self, *args: str) -> git.Output:
        if self._is_attended:
            return self._run(args, b"", git.NETWORK_SECONDS)
        return self._run(args, b"", _UNATTENDED_SECONDS)

    def _run(self, args: tuple[str, ...], feed: bytes, timeout: float) -> git.Output:
        place = f"--git-dir={self._dir}"
        return git.run(self._root, place, *args, stdin=feed, env=self._env, timeout=timeout)

    def _environment(self, url: str) -> dict[str, str]:
        """The address travels as configuration: it is never an option, nor in a process list."""
        config = [
            *self._config.access(),
            (f"remote.{_REMOTE}.url", url),
            (f"remote.{_REMOTE}.pushurl", url),  # or `pushInsteadOf` could push somewhere else
            ("core.hooksPath", os.devnull),
            ("gc.autoDetach", "false"),
            ("maintenance.autoDetach", "false"),
        ]
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        env = {"GIT_CONFIG_COUNT": str(first + len(config))}
        for number, (key, value) in enumerate(config, first):
            env[f"GIT_CONFIG_KEY_{number}"] = key
            env[f"GIT_CONFIG_VALUE_{number}"] = value
        if not self._is_attended:
            env |= self._no_prompts()
        return env

    def _no_prompts(self) -> dict[str, str]:
        env = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "GCM_INTERACTIVE": "never"}
        env["SSH_ASKPASS_REQUIRE"] = "never"
        own_ssh = os.environ.keys() & {"GIT_SSH", "GIT_SSH_COMMAND"}
        if not own_ssh and not self._config.get("core.sshcommand"):
            env["GIT_SSH_COMMAND"] = "ssh -o BatchMode=yes"
        return env


def _identity(url: str, ref: str) -> str:
    if ref == REF:
        return f"git {without_credentials(url)}"
    return f"git {without_credentials(url)} {ref}"


def _path(name: str) -> str:
    # In subfolders, so that a commit rewrites one small tree.
    return f"{name[:2]}/{name}"
