"""Answering tool calls for a connection, whatever carries them."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pm_memory.base.idle import IdleTimer
from pm_memory.base.memory import parse_choice
from pm_memory.base.safe_text import safe_repr
from pm_memory.errors import PmError, invalid
from pm_memory.fronts.server.background import Background
from pm_memory.store.db import coded_errors
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import require_writable
from pm_memory.tools.catalog import FORMAT, PROJECT_PATH, tools_for
from pm_memory.tools.spec import Reply, parse_arguments

_MAX_PROJECTS = 8
_UNFINISHED = "Tell the user: running `pm init` once finishes pm's set-up (hooks and the model)."


class Service:
    def __init__(
        self, start: Path, profile: str = "core", *, read_only: bool = False, remote: bool = False
    ) -> None:
        """With `remote`, callers are on a network: they cannot choose or see host paths."""
        self.start, self.read_only, self.remote = start, read_only, remote
        self.session: str | None = None
        self._known = {tool.name: tool for tool in tools_for(profile)}
        self.tools = [
            tool._replace(
                params=tuple(p for p in tool.params if not (remote and p is PROJECT_PATH))
            )
            for tool in tools_for(profile, read_only=read_only)
        ]
        self._open: dict[str, tuple[Workspace, Background]] = {}
        self._lock = threading.Lock()
        self._idle = IdleTimer(self._close_databases)
        self._greeted, self._closed = remote, False

    def warm_up(self) -> None:
        """Start loading the model. A fault is left for the first call to report."""
        with self._lock, suppress(PmError, OSError):
            if not self._closed:
                self._workspace(None)[1].wake()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._open:
                self._close(next(iter(self._open)))

    def call(self, name: str, given: Mapping[str, Any], caller: str | None) -> tuple[Reply, str]:
        """The reply, and its text in the format that was asked for."""
        if not (tool := self._known.get(name)):
            raise invalid(f"there is no tool {safe_repr(name)} in this profile.")
        args = parse_arguments(tool, given)
        path = args.pop(PROJECT_PATH.name, None)
        if path and self.remote:
            raise invalid("`projectPath` cannot be used over HTTP.")
        as_json = parse_choice("format", args.pop("format", "markdown"), FORMAT.choices) == "json"
        with self._lock, coded_errors():
            ws, background = self._workspace(path)
            ws.caller, ws.session = caller, self.session
            if not tool.read_only:
                require_writable(ws)
            reply = tool.run(ws, args)
            background.wake()
            self._idle.touch()
            if as_json or reply.text is None:
                return reply, reply.as_json()
            return reply, reply.text + ("" if reply.structured else self._greeting(ws))

    def _close_databases(self) -> None:
        """Their caches and vectors go with them. The next call opens what it needs."""
        with self._lock:
            for ws, _ in self._open.values():
                ws.close()

    def public(self, text: str) -> str:
        """`text` as this connection may see it."""
        return text

    def _greeting(self, ws: Workspace) -> str:
        from pm_memory.install.presence import is_set_up

        if self._greeted:
            return ""
        self._greeted = True
        return "" if is_set_up(ws.project) else f"\n{_UNFINISHED}"

    def _workspace(self, path: str | None) -> tuple[Workspace, Background]:
        key = path or ""
        if key not in self._open:
            ws = Workspace.open(self.start / Path(key).expanduser(), source="agent")
            ws.read_only, ws.long_lived = self.read_only, True
            if len(self._open) >= _MAX_PROJECTS:
                self._close(next(name for name in self._open if name))
            self._open[key] = ws, Background(ws)
        elif not self._open[key][0].project.root.is_dir():  # never re-create a moved repository
            self._close(key)
            return self._workspace(path)
        return self._open[key]

    def _close(self, key: str) -> None:
        ws, background = self._open.pop(key)
        background.stop()
        ws.close()
