"""Starting and ending the worker of a stdio server.

Over stdio the work is done by a worker: a child process that ends when no call has come for a
while. A server stays open as long as its conversation, and most of that time it has nothing to do.
Python cannot unload the model's runtime or any other library, so ending a process is the one way
to give their memory back. The next call starts another worker.
"""

import json
from contextlib import suppress
from itertools import count

import anyio
from anyio.abc import Process, TaskGroup
from anyio.streams.buffered import BufferedByteReceiveStream

from pm_memory.base import processes
from pm_memory.clients.hook_command import SERVED_TOOL
from pm_memory.hooks.entry import respond_in_server
from pm_memory.server import worker
from pm_memory.server.service import Call, Outcome, Service

IDLE_SECONDS = 120.0
_EXIT_SECONDS = 3  # for a worker to close its databases, before it is killed
_MAX_REPLY_BYTES = 2**30
_SHARED_WITH_WORKER = ("profile", "read_only", "team_only", "session")
_ENDED = (anyio.IncompleteRead, anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)
_LOST = Outcome(
    "INTERNAL_ERROR: pm's worker process stopped before it answered. Try again, but look first "
    "whether a save has landed. If this lasts, run `pm doctor`.",
    is_error=True,
)


class _Awaited:
    def __init__(self) -> None:
        self.outcome = _LOST
        self.is_over = anyio.Event()


class _Link:
    """One worker, and the calls that it has yet to answer."""

    def __init__(self, process: Process) -> None:
        self.has_ended = False
        self.awaited: dict[int, _Awaited] = {}
        self._process = process
        self._numbers = count()
        self._sending = anyio.Lock(fast_acquire=True)

    async def ask(self, call: Call) -> Outcome:
        number = next(self._numbers)
        awaited = self.awaited[number] = _Awaited()
        await self.send([number, call])
        await awaited.is_over.wait()
        return awaited.outcome

    async def send(self, message: object) -> None:
        assert self._process.stdin
        # Not cancelled with its call, which would leave half a line in the pipe.
        with anyio.CancelScope(shield=True), suppress(*_ENDED):
            async with self._sending:
                await self._process.stdin.send(json.dumps(message).encode() + b"\n")

    async def read_replies(self) -> None:
        """Until the worker ends, or the server does."""
        assert self._process.stdout
        replies = BufferedByteReceiveStream(self._process.stdout)
        try:
            with suppress(*_ENDED):
                while True:
                    line = await replies.receive_until(b"\n", _MAX_REPLY_BYTES)
                    number, outcome = json.loads(line)
                    awaited = self.awaited.pop(number)
                    awaited.outcome = Outcome(*outcome)
                    awaited.is_over.set()
        finally:
            self.has_ended = True
            for awaited in self.awaited.values():
                awaited.is_over.set()
            with anyio.move_on_after(_EXIT_SECONDS, shield=True):
                await self._process.aclose()  # ends its input, and kills it if that takes too long


class Supervisor:
    def __init__(self, service: Service, tasks: TaskGroup) -> None:
        self._service = service
        self._tasks = tasks
        self._link: _Link | None = None
        self._starting = anyio.Lock(fast_acquire=True)
        self._last_use = 0.0
        self._has_answered = False

    def warm_up(self) -> None:
        """Start a worker, which loads the model. A fault is left for the first call to report."""
        self._tasks.start_soon(self._running_link)

    async def answer(self, call: Call) -> Outcome:
        if call.tool == SERVED_TOOL and not self._service.team_only:
            # A hook needs no model, so it neither wakes the worker nor waits for it.
            given = dict(call.arguments), self._service.read_only
            return Outcome(await anyio.to_thread.run_sync(respond_in_server, *given))
        link = await self._running_link()
        if link is None:
            return _LOST
        outcome = await link.ask(call)
        self._last_use = anyio.current_time()
        self._has_answered = True
        return outcome

    async def _running_link(self) -> _Link | None:
        async with self._starting:
            self._last_use = anyio.current_time()
            if self._link and not self._link.has_ended:
                return self._link
            options = {name: getattr(self._service, name) for name in _SHARED_WITH_WORKER}
            options |= {"start": str(self._service.start), "is_successor": self._has_answered}
            try:
                process = await anyio.open_process(
                    processes.command(worker.__name__, json.dumps(options)),
                    env=processes.environment(),
                    stderr=None,
                    creationflags=processes.NO_WINDOW,
                )
            except OSError:
                return None
            self._link = _Link(process)
            self._tasks.start_soon(self._link.read_replies)
            self._tasks.start_soon(self._dismiss_when_idle, self._link)
            return self._link

    async def _dismiss_when_idle(self, link: _Link) -> None:
        while not link.has_ended:
            if link.awaited:
                self._last_use = anyio.current_time()
            remaining = self._last_use + IDLE_SECONDS - anyio.current_time()
            if remaining <= 0:
                self._link = None
                await link.send(worker.FINISH)  # it completes any indexing first
                return
            await anyio.sleep(remaining)
