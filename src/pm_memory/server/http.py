"""The server over HTTP: who may reach it, what they may see, and plain routes for scripts.

Callers on a network must not learn where things lie on this machine.
"""

import hmac
import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import anyio
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from pm_memory import __version__, health
from pm_memory.base import config
from pm_memory.base.files import decode
from pm_memory.base.project import Project, cache_dir, find_project, home
from pm_memory.clients.instruction_files import claude_home
from pm_memory.documents import collections
from pm_memory.errors import PmError, invalid
from pm_memory.operations import PROJECT_PATH
from pm_memory.ranking import loader
from pm_memory.redact.safe_text import safe_repr
from pm_memory.server import listen
from pm_memory.server.app import build
from pm_memory.server.service import Service, safe_to_send
from pm_memory.store.workspace import Workspace
from pm_memory.text.visible import without_invisible

_MASK = "…"
# In JSON text, the letter of an escape such as `\n` runs into the path after it.
_PATH_START = r"(?:(?<=file://)|(?<=\\[nrt])|(?<![\w./…-]))"
# The file that an error of the system names can lie anywhere.
_FILE_AT_FAULT = re.compile(r"\((?:/|[A-Za-z]:\\).*\)")
_TOKEN = re.compile(r"[\x21-\x7e]{16,4096}")
_HOST = r"(?:[\w.-]+|\[[0-9a-f:.]+\])(?::(?:\d{1,5}|\*))?"
MAX_BODY_BYTES = 4 * 1024 * 1024  # as at /mcp
_CALLER = "http"


class RemoteService(Service):
    """Its callers are on a network: they cannot choose or see this machine's paths."""

    def __init__(
        self, start: Path, profile: str, *, read_only: bool, team_only: bool = False
    ) -> None:
        super().__init__(start, profile, read_only=read_only, team_only=team_only)
        self.has_greeted = True
        self.tools = [
            tool._replace(params=tuple(each for each in tool.params if each is not PROJECT_PATH))
            for tool in self.tools
        ]
        project = find_project(start)
        project.require_initialised()
        # Found now, since an error must be masked even after the folder has gone.
        names = sorted(_places(project, start), key=len, reverse=True)
        self._places = re.compile(rf"{_PATH_START}(?:{'|'.join(map(re.escape, names))})(?![\w-])")

    @contextmanager
    def workspace(self, path: str = "", *, to_write: bool = False) -> Iterator[Workspace]:
        if path:
            raise invalid("`projectPath` cannot be used over HTTP.")
        try:
            with super().workspace(path, to_write=to_write) as ws:
                yield ws
        except PmError as error:
            raise PmError(error.code, _FILE_AT_FAULT.sub(f"({_MASK})", error.message)) from None

    def public(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.public(name): self.public(item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.public(item) for item in value]
        if isinstance(value, str):
            return self._places.sub(_MASK, value)
        return value


def _places(project: Project, start: Path) -> set[str]:
    settings = config.load(project)
    model = loader.configured(settings)
    folders = [project.root, project.main, project.git_dir, project.common_dir]
    folders += [start, home(), cache_dir(), claude_home(), Path.home()]
    folders += [collection.folder for collection in collections.configured(settings)]
    if model:
        folders.append(model.folder)
    if sys.prefix != sys.base_prefix:  # a virtual environment
        folders.append(Path(sys.prefix))
    paths = {path for folder in folders if folder for path in (folder, folder.resolve())}
    names = {name for path in paths if path.name for name in (str(path), path.as_posix())}
    return names | {json.dumps(name, ensure_ascii=False)[1:-1] for name in names}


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
    app.routes.extend(_script_routes(service))
    announce(f"http://{listen.authority(listener)}/mcp")
    try:
        listen.run(_AuthMiddleware(app, access.token, rules), listener)
    finally:
        service.close()


def _script_routes(service: RemoteService) -> list[Route]:
    """The server's status, and each tool with its arguments as JSON."""

    async def status(request: Request) -> Response:
        return await anyio.to_thread.run_sync(_answer, service, None, {})

    async def tool(request: Request) -> Response:
        name = request.path_params["name"]
        # Another site's form cannot send this type without the browser asking first.
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        has_body = request.headers.get("content-length", "0") != "0"
        is_chunked = "transfer-encoding" in request.headers
        if (has_body or is_chunked) and media_type != "application/json":
            return _error(service, invalid("send `Content-Type: application/json`."), 415)
        try:
            arguments = await listen.read_arguments(request, MAX_BODY_BYTES)
        except PmError as error:
            return _error(service, error)
        return await anyio.to_thread.run_sync(_answer, service, name, arguments)

    return [Route("/api/status", status), Route("/api/tools/{name}", tool, methods=["POST"])]


def _answer(service: RemoteService, name: str | None, arguments: dict[str, Any]) -> Response:
    """A tool's reply, or with no `name` the status."""
    try:
        if name is None:
            return _json(service, _status(service))
        if name not in service.known:
            raise PmError("NOT_FOUND", "there is no such tool. GET /api/status lists them.")
        reply, text = service.call(name, arguments, _CALLER, default_format="json")
    except Exception as error:
        return _error(service, safe_to_send(error))
    is_markdown = str(arguments.get("format")).strip().lower() == "markdown" and reply.text
    return _response(service, text, "text/markdown" if is_markdown else "application/json")


def _status(service: RemoteService) -> dict[str, Any]:
    """Only fields that are chosen here, none of which is a path, an address or stored text."""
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
    return _json(service, body, status or listen.STATUS.get(error.code, 400))


def _json(service: RemoteService, data: Any, status: int = 200) -> Response:
    return _response(service, json.dumps(data, ensure_ascii=False), "application/json", status)


def _response(service: RemoteService, text: str, media_type: str, status: int = 200) -> Response:
    body = without_invisible(service.public(text)).encode(errors="replace")
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return Response(body, status, headers, media_type)
