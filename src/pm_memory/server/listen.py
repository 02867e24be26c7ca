"""Listening on a port, for the HTTP server and the local page."""

import ipaddress
import socket
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp

from pm_memory.errors import PmError, invalid
from pm_memory.redact.safe_text import safe_repr

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")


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
    if ":" in host:
        return f"[{host}]:{port}"
    return f"{host}:{port}"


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
