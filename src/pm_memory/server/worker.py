"""The process that does a stdio server's work. `supervisor.py` starts it, and says why.

It reads one JSON message a line: a numbered call, or the word to finish. It answers each call with
its number and its outcome, in whatever order they end.
"""

import gc
import json
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from pm_memory.base import processes
from pm_memory.server.service import MAX_CALLS, Call, Service, answer

FINISH = "finish"


class _Worker:
    def __init__(self, start: str, session: str, is_successor: bool, **options: Any) -> None:
        """`is_successor` says that an earlier worker has answered this connection."""
        self._service = Service(Path(start), **options)
        self._service.session = session
        self._service.has_greeted = self._is_successor = is_successor
        self._replies = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # so that nothing that a library prints gets among the replies
        self._sending = threading.Lock()

    def run(self) -> None:
        self._service.warm_up()
        with ThreadPoolExecutor(2 * MAX_CALLS, "pm-call") as calls:
            for line in sys.stdin.buffer:
                if not line.endswith(b"\n"):
                    break  # the server was killed while it wrote
                message = json.loads(line)
                if message == FINISH:
                    calls.submit(self._finish)
                else:
                    number, call = message
                    calls.submit(self._answer, number, Call(*call))
            self._exit()

    def _answer(self, number: int, call: Call) -> None:
        if self._is_successor:  # so that the pause changes no reply
            self._service.load_model_for(call.tool)
        line = json.dumps([number, answer(self._service, call)]).encode() + b"\n"
        with self._sending:
            self._replies.write(line)
            self._replies.flush()

    def _finish(self) -> None:
        self._service.wait_for_indexing()
        self._exit()

    def _exit(self) -> None:
        """A write that is under way is lost whole, and nobody is left to be told of it."""
        try:
            self._service.close()
        finally:
            os._exit(0)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C ends the server, and that ends this
    gc.set_threshold(50_000)
    processes.prepare()
    processes.share_among_threads()
    _Worker(**json.loads(sys.argv[1])).run()
