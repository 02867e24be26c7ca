"""A minimal MCP client, so that what is timed is the server and its pipes."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil


class Session:
    def __init__(self, command: list, cwd: Path, env: dict[str, str]) -> None:
        started = time.perf_counter()
        self._process = subprocess.Popen(
            [str(part) for part in command],
            cwd=cwd,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._count = 0
        client = {"name": "benchmark", "version": "1"}
        self.request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        self._send({"method": "notifications/initialized"})
        self.tools = self.request("tools/list")["tools"]
        self.start_seconds = time.perf_counter() - started

    def __enter__(self):
        return self

    def __exit__(self, *_: object) -> None:
        self._of_each_process(psutil.Process.kill)
        self._process.communicate()

    def request(self, method: str, **params) -> dict:
        self._count += 1
        self._send({"id": self._count, "method": method, "params": params})
        for line in self._process.stdout:
            if line.startswith(b"{") and (reply := json.loads(line)).get("id") == self._count:
                if "error" in reply:
                    raise RuntimeError(reply["error"])
                return reply["result"]
        raise RuntimeError(f"{self._process.args[0]} stopped before it answered {method}")

    def call(self, tool: str, **arguments) -> str:
        result = self.request("tools/call", name=tool, arguments=arguments)
        text = "".join(part["text"] for part in result["content"])
        if result.get("isError"):
            raise RuntimeError(text)
        return text

    def children(self) -> list[psutil.Process]:
        return psutil.Process(self._process.pid).children(recursive=True)

    def megabytes(self) -> float:
        return sum(self._of_each_process(lambda process: process.memory_info().rss)) / 1e6

    def cpu_seconds(self) -> float:
        return sum(self._of_each_process(lambda process: sum(process.cpu_times()[:4])))

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Stop the server and its children for a moment, so that they take no processor."""
        self._of_each_process(psutil.Process.suspend)
        try:
            yield
        finally:
            self._of_each_process(psutil.Process.resume)

    def _of_each_process(self, ask: Callable) -> list:
        answers = []
        for process in (psutil.Process(self._process.pid), *self.children()):
            with suppress(psutil.NoSuchProcess):
                answers.append(ask(process))
        return answers

    def wait_until_quiet(self) -> None:
        """Wait until the server has finished whatever it does in the background."""
        before = -1.0
        while (now := self.cpu_seconds()) - before > 0.015:
            before = now
            time.sleep(0.2)

    def _send(self, message: dict) -> None:
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()
