"""The embedding model, run in a child process that ends when it has been idle for a while.

A server is left running for every open conversation. Python cannot unload onnxruntime, so this is
how an idle server gives that memory back. The two exchange pickles, one request at a time.
"""

import atexit
import os
import pickle
import sys
import threading
from contextlib import suppress
from typing import IO, TYPE_CHECKING, Any, Literal, NamedTuple

from pm_memory.base import children
from pm_memory.base.idle import IdleTimer
from pm_memory.core.ranking.embedding import Embedding
from pm_memory.core.ranking.model_files import Model
from pm_memory.errors import PmError

if TYPE_CHECKING:
    from subprocess import Popen

_ENDED = (EOFError, OSError, pickle.UnpicklingError)


class _Request(NamedTuple):
    method: Literal["embed", "knows"]
    text: str


class _Call:
    """A request that was sent. Its reply is read when it is needed, or before the next is sent."""

    def __init__(self, process: "ModelProcess", request: _Request) -> None:
        self.request = request
        self.reply: Any = None
        self._process = process

    def result(self) -> Any:
        if self.reply is None:
            self._process.finish(self)
        return self.reply


class ModelProcess:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._lock = threading.RLock()
        self._child: Popen[bytes] | None = None
        self._unanswered: _Call | None = None
        self._idle = IdleTimer(self.stop)
        atexit.register(self.stop)

    def make_ready(self) -> None:
        self._idle.touch()
        if self._child is None:
            with self._lock:
                self._start()

    def begin(self, text: str) -> _Call:
        return self._send(_Request("embed", text))

    def embed(self, text: str) -> Embedding:
        embedding: Embedding = self.begin(text).result()
        return embedding

    def knows(self, word: str) -> bool:
        return bool(self._send(_Request("knows", word)).result())

    def stop(self) -> None:
        with self._lock:
            if self._child is not None:
                children.stop(self._child)
            self._child = None
            self._unanswered = None

    def finish(self, call: _Call) -> None:
        """Fill in the call's reply. If the child has ended meanwhile, a new one is asked, once."""
        with self._lock:
            self._read_reply()
            if call.reply is None:
                repeated = self._send(call.request)
                self._read_reply()
                call.reply = repeated.reply
        if call.reply is None:
            raise _stopped("its process ended")

    def _send(self, request: _Request) -> _Call:
        with self._lock:
            self._read_reply()
            self.make_ready()
            assert self._child and self._child.stdin
            with suppress(OSError):  # reading the reply finds that it has ended
                _write(self._child.stdin, tuple(request))
            call = self._unanswered = _Call(self, request)
            return call

    def _read_reply(self) -> None:
        call, self._unanswered = self._unanswered, None
        if call is None:
            return
        assert self._child and self._child.stdout
        try:
            call.reply = pickle.load(self._child.stdout)
        except _ENDED:
            self.stop()

    def _start(self) -> None:
        if self._child is not None:
            return
        child = children.start(__name__, *self._model)
        assert child.stdout
        try:
            failure = pickle.load(child.stdout)
        except _ENDED:
            failure = "its process ended"
        if failure:
            children.stop(child)
            raise _stopped(failure)
        self._child = child


def _stopped(cause: str) -> PmError:
    message = f"the embedding model failed to load ({cause}): run `pm doctor --fix`"
    return PmError("MODEL_UNAVAILABLE", message)


def _write(pipe: IO[bytes], value: object) -> None:
    pipe.write(pickle.dumps(value))
    pipe.flush()


def _serve(model: Model) -> None:
    """The child: it says whether the model loaded, then answers until its input ends."""
    from pm_memory.core.ranking.onnx_model import OnnxModel

    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing that a library prints gets among the replies
    try:
        loaded = OnnxModel(model)
    except Exception as error:  # onnxruntime and tokenizers raise bare exceptions
        _write(replies, type(error).__name__)
        return
    _write(replies, "")
    methods = {"embed": loaded.embed, "knows": loaded.knows}
    with suppress(*_ENDED):
        while True:
            method, text = pickle.load(sys.stdin.buffer)
            _write(replies, methods[method](text))


if __name__ == "__main__":
    _serve(Model(*sys.argv[1:]))
    os._exit(0)  # there is nothing to save, and unloading the libraries takes a while
