"""What the HTTP server and the local page share: listening on a port, and reading a request."""

import ipaddress
import json
import socket
from contextlib import suppress

import uvicorn
from starlette.requests import Request
from starlette.types import ASGIApp

from pm_memory.errors import PmError, invalid
from pm_memory.model import Json
from pm_memory.redact.safe_text import safe_repr

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
STATUS = {
    "NOT_FOUND": 404,
    "WRITES_DISABLED": 403,
    "APPROVAL_REQUIRED": 403,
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


def address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """Names are not looked up: what one resolves to can change after it was checked."""
    if host.lower() == "localhost":
        return ipaddress.IPv4Address("127.0.0.1")
    try:
        return ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        raise invalid(
            f"`--host` must be an IP address or localhost, not {safe_repr(host)}."
        ) from None


def bind(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise invalid("`--port` must be between 0 and 65535. 0 takes any free one.")
    ip = address(host)
    try:
        family = socket.AF_INET6 if ip.version == 6 else socket.AF_INET
        listener = socket.create_server((str(ip), port), family=family)
    except OSError as error:
        cause = (error.strerror or "failed").partition(" (")[0]
        raise PmError(
            "IO_ERROR", f"cannot listen on {ip} port {port} ({cause}). Choose another `--port`."
        ) from None
    # asyncio sets this only on sockets of its own making. Without it each reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def authority(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Serve until interrupted. Requests are not logged: a query could hold a secret."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=2,
    )
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


async def read_arguments(request: Request, max_bytes: int) -> Json:
    """The request's body, which must be empty or a JSON object."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > max_bytes:
            raise PmError("TOO_LARGE", f"the request is over {max_bytes:,} bytes. Send less.")
    try:
        # The round trip replaces lone surrogates, which SQLite cannot take.
        text = json.dumps(json.loads(body or "{}"), ensure_ascii=False)
        arguments = json.loads(text.encode(errors="replace"))
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise invalid("the body must be a JSON object of the arguments.")
    return arguments
