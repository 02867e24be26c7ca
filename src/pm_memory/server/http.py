"""The MCP server over Streamable HTTP, and who may reach it."""

import hmac
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from pm_memory.base.files import decode
from pm_memory.errors import PmError, invalid
from pm_memory.redact.safe_text import safe_repr
from pm_memory.server import listen, rest
from pm_memory.server.app import build
from pm_memory.server.remote import RemoteService

_TOKEN = re.compile(r"[\x21-\x7e]{16,4096}")
_HOST = r"(?:[\w.-]+|\[[0-9a-f:.]+\])(?::(?:\d{1,5}|\*))?"


class Access(NamedTuple):
    token: str | None
    hosts: list[str]
    origins: list[str]


def check_access(
    host: str, token_file: Path | None, hosts: Sequence[str], origins: Sequence[str]
) -> Access:
    """The rules for a server on `host`. Beyond loopback, none of them has a default."""
    given = {"--token-file": token_file, "--allow-host": hosts, "--allow-origin": origins}
    missing = [f"`{option}`" for option, value in given.items() if not value]
    if missing and not listen.address(host).is_loopback:
        raise invalid(f"other machines could reach that address, so add {' and '.join(missing)}.")
    return Access(
        _read_token(token_file) if token_file else None,
        _listed("--allow-host", hosts, _HOST, "pm.example.test:8765"),
        _listed("--allow-origin", origins, rf"[a-z][\w+.-]*://{_HOST}", "https://pm.example.test"),
    )


def _listed(option: str, values: Sequence[str], pattern: str, sample: str) -> list[str]:
    names = [name.strip().lower().rstrip("/") for value in values for name in value.split(",")]
    for name in names:
        if not re.fullmatch(pattern, name, re.ASCII):
            raise invalid(f"`{option}` cannot be {safe_repr(name)}. Name each one, as in {sample}.")
    return names


def _read_token(path: Path) -> str:
    try:
        with path.open("rb") as file:
            token = (decode(file.read(65536)) or "").strip()
    except OSError as error:
        raise PmError("NOT_FOUND", f"the token file cannot be read ({error.strerror}).") from None
    if not _TOKEN.fullmatch(token):
        raise invalid(
            "the token file must hold one token of 16 or more ASCII characters, without spaces. "
            "`openssl rand -hex 32` makes one."
        )
    return token


class _AuthMiddleware:
    """Checks every request, whatever its path or method, before the protocol sees it."""

    def __init__(self, app: ASGIApp, token: str | None, rules: TransportSecuritySettings) -> None:
        self._app, self._token, self._headers = app, token, TransportSecurityMiddleware(rules)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http":
            refusal = await self._refusal(Request(scope))
        await (refusal or self._app)(scope, receive, send)

    async def _refusal(self, request: Request) -> Response | None:
        refusal = await self._headers.validate_request(request)
        if refusal:
            return refusal
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        if self._token is None or (
            scheme.lower() == "bearer"
            and hmac.compare_digest(offered.strip().encode(), self._token.encode())
        ):
            return None
        return PlainTextResponse(
            "UNAUTHORISED: send the server's token as `Authorization: Bearer …`.",
            401,
            {"WWW-Authenticate": "Bearer"},
        )


def serve_http(
    service: RemoteService, host: str, port: int, access: Access, announce: Callable[[str], None]
) -> None:
    listener = listen.bind(host, port)
    hosts, origins = list(access.hosts), list(access.origins)
    if listen.address(host).is_loopback:
        names = {*listen.LOOPBACK_NAMES, listen.authority(listener).rpartition(":")[0]}
        # Any port in Host, for tunnels. Not in Origin: another local port is another site.
        hosts += [pattern for name in names for pattern in (name, f"{name}:*")]
        origins += [f"http://{name}:{listener.getsockname()[1]}" for name in names]
    rules = TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins)
    app = build(service).streamable_http_app(json_response=True, transport_security=rules)
    app.routes.extend(rest.routes(service))
    announce(f"http://{listen.authority(listener)}/mcp")
    try:
        listen.run(_AuthMiddleware(app, access.token, rules), listener)
    finally:
        service.close()
