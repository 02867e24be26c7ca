"""A separate process that makes tool calls, one a line, and answers each with a line of JSON.

Given `MODULE FUNCTION`, it dies by SIGKILL as soon as that function has first returned in a call.
"""

import json
import os
import signal
import sys
from importlib import import_module

from pm_memory.errors import PmError
from pm_memory.store.workspace import Workspace
from tests.support import call


def die_after(module, path):
    *owners, name = path.split(".")
    owner = import_module(f"pm_memory.{module}")
    for step in owners:
        owner = getattr(owner, step)
    real = getattr(owner, name)

    def dying(*args, **options):
        real(*args, **options)
        os.kill(os.getpid(), signal.SIGKILL)

    setattr(owner, name, dying)


def main(repo, *fatal):
    with Workspace.open(repo, source="cli") as ws:
        if fatal:
            die_after(*fatal)
        for line in sys.stdin:
            tool, arguments = json.loads(line)
            try:
                reply = call(ws, tool, **arguments).data
            except PmError as error:
                reply = {"outcome": error.code}
            print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
