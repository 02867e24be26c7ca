"""Starting a command that listens on loopback, and asking it something."""

import http.client
import re
import subprocess
import threading
from contextlib import closing, contextmanager
from queue import Queue
from unittest.mock import patch
from urllib.parse import urlsplit

import uvicorn

from pm_memory.web.app import serve_page
from tests.support import PM


@contextmanager
def listening(*args):
    """The address that the command announces."""
    command = [PM, *map(str, args), "--port", "0"]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **streams) as process:
        try:
            line = process.stdout.readline()
            found = re.search(r"http://127\.0\.0\.1:\S+", line)
            assert found, line
            yield found[0]
        finally:
            process.terminate()


@contextmanager
def page_in_thread(ws, **options):
    """The address of a page that this process serves, which is quicker than `pm ui`."""
    servers, announced = Queue(), []
    make_server = uvicorn.Server

    def noting_the_server(config):
        server = make_server(config)
        servers.put(server)
        return server

    thread = threading.Thread(target=serve_page, args=(ws, 0, announced.append), kwargs=options)
    with patch.object(uvicorn, "Server", noting_the_server):
        thread.start()
        server = servers.get(timeout=30)
    try:
        yield announced[0]
    finally:
        server.should_exit = True
        thread.join()


def fetch(url, headers=None, body=None):
    """The status, headers and text of the reply."""
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.hostname, parts.port, timeout=30)) as connection:
        target = f"{parts.path}?{parts.query}"
        connection.request("GET" if body is None else "POST", target, body, headers or {})
        reply = connection.getresponse()
        return reply.status, reply.headers, reply.read().decode()
