"""The one error type that front ends translate."""

import os
import sys


class PmError(Exception):
    """A fault that the user can act on. It reads `CODE: what is wrong and what to do`.

    Messages reach terminals and agents, so they name arguments and never quote free text.
    """

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


def invalid(message: str) -> PmError:
    return PmError("INVALID_ARGUMENT", message)


def required(field: str) -> PmError:
    return PmError("FIELD_REQUIRED", f"`{field}` is required and cannot be empty.")


def from_os_error(error: OSError) -> PmError:
    cause = error.strerror or type(error).__name__
    if error.filename:
        cause += f" ({error.filename})"
    return PmError("IO_ERROR", f"{cause}. Check free space and permissions, then try again.")


def describe_fault(error: BaseException) -> str:
    """An unexpected error by its kind and place. Its text is left out: it could hold a secret."""
    trace = error.__traceback__
    if trace is None:
        return type(error).__name__
    while trace.tb_next:
        trace = trace.tb_next
    return f"{type(error).__name__} in {trace.tb_frame.f_globals['__name__']}:{trace.tb_lineno}"


def trace_if_debugging(error: BaseException) -> None:
    """With `PM_DEBUG=1`, print where an error came from: code alone, with no message or value."""
    if os.environ.get("PM_DEBUG", "") in ("", "0"):
        return
    import traceback

    chain: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in chain:
        chain.append(cause)
        cause = cause.__cause__ or cause.__context__
    lines = []
    for each in reversed(chain):
        lines += ["Traceback (most recent call last):\n", *traceback.format_tb(each.__traceback__)]
        name = type(each).__name__
        if isinstance(each, PmError):
            name += f" {each.code}"
        lines.append(f"{name}\n")
    print("".join(lines), end="", file=sys.stderr, flush=True)
