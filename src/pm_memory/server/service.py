"""Answering tool calls for a connection, whatever carries them."""

import json
import logging
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

from pm_memory.capture import work_log
from pm_memory.delivery import context
from pm_memory.errors import PmError, describe_fault, invalid, trace_if_debugging
from pm_memory.install.presence import is_set_up
from pm_memory.model import Caller, parse_choice
from pm_memory.operations import FORMAT, PROJECT_PATH, tools_for
from pm_memory.ranking import loader
from pm_memory.redact.safe_text import safe_repr
from pm_memory.server.background import Background
from pm_memory.store.db import coded_errors
from pm_memory.store.folder import located
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import require_writable
from pm_memory.text.visible import without_invisible
from pm_memory.tool import Reply, parse_arguments

log = logging.getLogger(__name__)

_MAX_PROJECTS = 8
_UNFINISHED = "Tell the user: running `pm init` once finishes pm's set-up (hooks and the model)."
MAX_CALLS = 8  # at once. Each has its own connections, and its own copy of the vectors.
_MAX_IDLE = 2


class Pool:
    """One project's workspaces, each lent to one call at a time."""

    def __init__(self, first: Workspace) -> None:
        self.project = first.project
        self.background = Background(first)
        self._first = first
        self._idle = [first]
        self._closed = False
        self._lock = threading.Lock()
        self._places = threading.Semaphore(MAX_CALLS)
        # Writes queue here rather than in SQLite, where each would hold a place while it waits.
        self._one_writer = threading.Lock()

    @contextmanager
    def lend(self, *, to_write: bool) -> Iterator[Workspace]:
        with self._one_writer if to_write else nullcontext(), self._places:
            with self._lock:  # the one that was used last, since its caches are warm
                idle = self._idle.pop() if self._idle else None
            ws = idle or Workspace(self.project, self._first.caller, self._first.cwd)
            try:
                yield ws
            finally:
                with self._lock:
                    if self._closed or len(self._idle) >= _MAX_IDLE:
                        ws.close()
                    else:
                        self._idle.append(ws)

    def close(self) -> None:
        """A workspace that is in use is closed when its call ends."""
        self.background.stop()
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().close()


class Service:
    def __init__(
        self,
        start: Path,
        profile: str = "core",
        *,
        read_only: bool = False,
        team_only: bool = False,
    ) -> None:
        self.start, self.profile, self.read_only = start, profile, read_only
        self.team_only = team_only
        self.session: str | None = None
        self.known = {tool.name: tool for tool in tools_for(profile)}
        self.tools = tools_for(profile, read_only=read_only, team_only=team_only)
        self._pools: dict[str, Pool] = {}  # by `projectPath`
        self._lock = threading.Lock()
        self.has_greeted = False
        self._closed = False

    def warm_up(self) -> None:
        """Start loading the model. A fault is left for the first call to report."""
        with self._lock, suppress(PmError, OSError):
            if not self._closed:
                self._pool("").background.wake()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._pools:
                self._pools.popitem()[1].close()

    def call(
        self,
        name: str,
        given: Mapping[str, Any],
        caller: str | None,
        default_format: str = "markdown",
    ) -> tuple[Reply, str]:
        """The reply, and its text in the format that was asked for."""
        tool = self.known.get(name)
        if not tool:
            raise invalid(f"there is no tool {safe_repr(name)} in this profile.")
        if self.team_only and tool not in tools_for(self.profile, team_only=True):
            raise PmError("NOT_SHARED", f"{name} is personal, and this server is the team's.")
        args = parse_arguments(tool, given)
        path = args.pop(PROJECT_PATH.name, "")
        format = parse_choice("format", args.pop("format", default_format), FORMAT.choices)
        with self.workspace(path, to_write=not tool.read_only) as pooled:
            session = self.session and work_log.present_session(pooled, self.session)
            ws = pooled.lent_to(pooled.caller._replace(client=caller, session=session))
            if not tool.read_only:
                require_writable(ws)
            reply = tool.run(ws, args)
            if format == "json" or reply.text is None:
                return reply, reply.as_json()
            text = without_invisible(reply.text)
            if reply.structured:
                return reply._replace(content=json.loads(reply.as_json())), text
            context.note_reply(ws, text)
            if not (self.has_greeted or is_set_up(ws.project)):
                text += f"\n{_UNFINISHED}"
            self.has_greeted = True
            return reply, text

    @contextmanager
    def workspace(self, path: str = "", *, to_write: bool = False) -> Iterator[Workspace]:
        with coded_errors():
            with self._lock:
                pool = self._pool(path)
            with pool.lend(to_write=to_write) as ws:
                yield ws
            with self._lock:
                if self._pools.get(path) is pool:
                    pool.background.wake()

    def load_model_for(self, name: str) -> None:
        """A save does not wait for the model, and without it names fewer similar memories."""
        if name in self.known and not self.known[name].read_only:
            with suppress(PmError), self.workspace() as ws:
                loader.load(ws)

    def wait_for_indexing(self) -> None:
        with self._lock:
            pools = list(self._pools.values())
        for pool in pools:
            pool.background.wait_until_done()

    def public(self, value: Any) -> Any:
        """Text or data as this connection may see it."""
        return value

    def _pool(self, path: str) -> Pool:
        # Opening a database again would re-create what has been moved or stashed.
        held = self._pools[path].project if path in self._pools else None
        if held and (not held.root.is_dir() or located(held) != held):
            self._pools.pop(path).close()
        if path not in self._pools:
            caller = Caller(
                "agent", read_only=self.read_only, team_only=self.team_only, long_lived=True
            )
            ws = Workspace.open(self.start / Path(path).expanduser(), caller)
            if len(self._pools) >= _MAX_PROJECTS:
                oldest = next(name for name in self._pools if name)
                self._pools.pop(oldest).close()
            self._pools[path] = Pool(ws)
        return self._pools[path]


class Call(NamedTuple):
    tool: str
    arguments: Mapping[str, Any]
    caller: str | None


class Outcome(NamedTuple):
    text: str
    is_error: bool = False
    structured: Any = None  # for a tool that has an output schema


def answer(service: Service, call: Call) -> Outcome:
    try:
        reply, text = service.call(call.tool, call.arguments, call.caller)
        structured = service.public(reply.data) if reply.structured else None
        return Outcome(service.public(text), structured=structured)
    except Exception as error:
        return Outcome(service.public(str(safe_to_send(error))), is_error=True)


def safe_to_send(error: Exception) -> PmError:
    """An unexpected error's text could quote a secret, so only its kind leaves."""
    trace_if_debugging(error)
    if isinstance(error, PmError):
        return error
    log.error("a call failed: %s", describe_fault(error))
    return PmError("INTERNAL_ERROR", f"{type(error).__name__}. Run `pm doctor`.")
