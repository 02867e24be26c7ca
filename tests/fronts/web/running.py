"""Starting a command that listens on loopback, and asking it something."""

import http.client
import re
import subprocess
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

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


def fetch(url, headers=None, body=None):
    """The status, headers and text of the reply."""
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.hostname, parts.port, timeout=30)) as connection:
        target = f"{parts.path}?{parts.query}"
        connection.request("GET" if body is None else "POST", target, body, headers or {})
        reply = connection.getresponse()
        return reply.status, reply.headers, reply.read().decode()
