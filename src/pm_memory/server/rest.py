"""Plain HTTP for scripts: the server's status, and each tool with its arguments as JSON."""

import json
import logging
from typing import Any

import anyio
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pm_memory import __version__
from pm_memory.errors import PmError, describe_fault, invalid, trace_if_debugging
from pm_memory.server.remote import RemoteService
from pm_memory.text.visible import without_invisible

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 4 * 1024 * 1024  # as at /mcp
_CALLER = "http"
_HTTP_STATUS = {
    "NOT_FOUND": 404,
    "WRITES_DISABLED": 403,
    "NOT_SHARED": 403,
    "TOO_LARGE": 413,
    "REQUEST_ID_CONFLICT": 409,
    "MEMORY_SUPERSEDE_CONFLICT": 409,
    "MEMORY_PREDECESSOR_HASH_MISMATCH": 409,
    "STORE_BUSY": 503,
    "STORE_DAMAGED": 500,
    "IO_ERROR": 500,
    "INTERNAL_ERROR": 500,
}


def routes(service: RemoteService) -> list[Route]:
    async def status(request: Request) -> Response:
        return await anyio.to_thread.run_sync(_answer, service, None, {})

    async def tool(request: Request) -> Response:
        name = request.path_params["name"]
        # Another site's form cannot send this type without the browser asking first.
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        try:
            body = await _body(request)
            if body and media_type != "application/json":
                return _error(service, invalid("send `Content-Type: application/json`."), 415)
            arguments = _arguments(body)
        except PmError as error:
            return _error(service, error)
        return await anyio.to_thread.run_sync(_answer, service, name, arguments)

    return [Route("/api/status", status), Route("/api/tools/{name}", tool, methods=["POST"])]


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise PmError("TOO_LARGE", "the request is over 4 MiB. Send less.")
    return bytes(body)


def _arguments(body: bytes) -> dict[str, Any]:
    try:
        arguments = json.loads(body or "{}")
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise invalid("the body must be a JSON object of the tool's arguments.")
    return arguments


def _answer(service: RemoteService, name: str | None, arguments: dict[str, Any]) -> Response:
    """A tool's reply, or with no `name` the status."""
    try:
        if name is None:
            return _json(service, _status(service))
        if not service.knows(name):
            raise PmError("NOT_FOUND", "there is no such tool. GET /api/status lists them.")
        reply, text = service.call(name, arguments, _CALLER, default_format="json")
    except PmError as error:
        trace_if_debugging(error)
        return _error(service, error)
    except Exception as error:  # an exception's text could quote a secret, so only its kind leaves
        trace_if_debugging(error)
        log.error("%s failed: %s", name, describe_fault(error))
        return _error(service, PmError("INTERNAL_ERROR", f"{type(error).__name__}."))
    is_markdown = str(arguments.get("format")).strip().lower() == "markdown" and reply.text
    return _response(service, text, "text/markdown" if is_markdown else "application/json")


def _status(service: RemoteService) -> dict[str, Any]:
    """Only fields that are chosen here, none of which is a path, an address or stored text."""
    from pm_memory import health

    with service.workspace() as ws:
        status = health.status(ws)
    counts = ("memories", "counts", "documents", "documentBacklog", "embeddingBacklog", "conflicts")
    return {
        "ok": True,
        "version": __version__,
        "profile": service.profile,
        "share": "team" if service.team_only else "all",
        "readOnly": service.read_only,
        "mode": "hybrid" if status["model"]["ready"] else "lexical",
        **{name: status[name] for name in counts},
        "tools": [tool.name for tool in service.tools],
    }


def _error(service: RemoteService, error: PmError, status: int | None = None) -> Response:
    body = {"error": {"code": error.code, "message": error.message}}
    return _json(service, body, status or _HTTP_STATUS.get(error.code, 400))


def _json(service: RemoteService, data: Any, status: int = 200) -> Response:
    return _response(service, json.dumps(data, ensure_ascii=False), "application/json", status)


def _response(service: RemoteService, text: str, media_type: str, status: int = 200) -> Response:
    body = without_invisible(service.public(text)).encode(errors="replace")
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return Response(body, status, headers, media_type)
