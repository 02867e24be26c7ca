"""A stdio server's link to its worker: a child process that ends when no call has come for a while.

A server stays open as long as its conversation, and most of that time it has nothing to do. Python
cannot unload the model's runtime or any other library, so ending a process is the one way to give
their memory back. The next call starts another worker.
"""

import json
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import count

import anyio
from anyio.abc import Process, TaskGroup
from anyio.streams.buffered import BufferedByteReceiveStream

from pm_memory.base import processes
from pm_memory.server import worker
from pm_memory.server.service import Call, Outcome, Service

IDLE_SECONDS = 120.0
_EXIT_SECONDS = 3  # for a worker to close its databases, before it is killed
_MAX_REPLY_BYTES = 2**30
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
            if self._link is None or self._link.has_ended:
                try:
                    self._link = await self._start()
                except OSError:
                    return None
            return self._link

    async def _start(self) -> _Link:
        service = self._service
        options = worker.Options(
            start=str(service.start),
            profile=service.profile,
            read_only=service.read_only,
            team_only=service.team_only,
            session=service.session,
            is_successor=self._has_answered,
        )
        process = await anyio.open_process(
            processes.command(worker.__name__, json.dumps(options)),
            env=processes.environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None,
            creationflags=processes.NO_WINDOW,
        )
        link = _Link(process)
        self._tasks.start_soon(link.read_replies)
        self._tasks.start_soon(self._dismiss_when_idle, link)
        return link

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


@asynccontextmanager
async def supervising(service: Service) -> AsyncIterator[Supervisor]:
    async with anyio.create_task_group() as tasks:
        yield Supervisor(service, tasks)
        tasks.cancel_scope.cancel()
