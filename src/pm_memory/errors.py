"""The one error type that front ends translate."""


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
    where = f" ({error.filename})" if error.filename else ""
    return PmError(
        "IO_ERROR",
        f"{error.strerror or type(error).__name__}{where}. "
        "Check free space and permissions, then try again.",
    )


def describe_fault(error: BaseException) -> str:
    """An unexpected error by its kind and place. Its text is left out: it could hold a secret."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    place = f" in {trace.tb_frame.f_globals['__name__']}:{trace.tb_lineno}" if trace else ""
    return type(error).__name__ + place
