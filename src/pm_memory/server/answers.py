"""A tool call's outcome as plain data, with every failure turned into text that is safe to send."""

import logging
from collections.abc import Mapping
from typing import Any, NamedTuple

from pm_memory.errors import PmError, describe_fault, trace_if_debugging
from pm_memory.server.service import Service

log = logging.getLogger(__name__)


class Call(NamedTuple):
    tool: str
    arguments: Mapping[str, Any]
    caller: str | None


class Outcome(NamedTuple):
    text: str
    is_error: bool = False
    structured: Any = None  # for a tool that has an output schema


def answer(service: Service, call: Call) -> Outcome:
    try:
        reply, text = service.call(call.tool, call.arguments, call.caller)
        if reply.structured:
            return Outcome(service.public(text), structured=reply.data)
        return Outcome(service.public(text))
    except PmError as error:
        trace_if_debugging(error)
        return Outcome(service.public(str(error)), is_error=True)
    except Exception as error:  # an exception's text could quote a secret, so only its kind leaves
        trace_if_debugging(error)
        log.error("%s failed: %s", call.tool, describe_fault(error))
        return Outcome(f"INTERNAL_ERROR: {type(error).__name__}. Run `pm doctor`.", is_error=True)
