"""`pm ui`: one page, who may reach it, and the calls that its script makes, one at a time."""

import hmac
import json
import mimetypes
import secrets
import threading
import webbrowser
from collections.abc import Callable
from contextlib import closing

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pm_memory.base import templating
from pm_memory.base.project import Project
from pm_memory.capture import inbox
from pm_memory.errors import PmError
from pm_memory.freshness.review import FreshnessCache
from pm_memory.memories import conflicts, team
from pm_memory.model import Caller, Json
from pm_memory.redact.safe_text import safe_repr
from pm_memory.server import listen
from pm_memory.server.background import Background
from pm_memory.server.service import safe_to_send
from pm_memory.store import memories
from pm_memory.store.db import coded_errors
from pm_memory.store.workspace import Workspace
from pm_memory.web import actions, editor, graphs, views
from pm_memory.web.calls import Explained, render
from pm_memory.web.editor import Drafts

_CALLS = views.CALLS | editor.CALLS | actions.CALLS | graphs.CALLS
_REPLIES_KEPT = 20
_MAX_BODY = 1_000_000
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class AuthMiddleware:
    """Checks every request, whatever its path or method, before any route sees it.

    There is no cookie, since a browser would send it to every other port of 127.0.0.1 too. The
    token is in the page's address, and the page's script sends it as a header.
    """

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app = app
        suffix = "" if port == 80 else f":{port}"
        self._hosts = (f"127.0.0.1{suffix}", f"localhost{suffix}")
        self._token = secrets.token_urlsafe(24)
        self._ticket = secrets.token_urlsafe(24)

    @property
    def url(self) -> str:
        return f"http://{self._hosts[0]}/?token={self._token}"

    @property
    def launch_url(self) -> str:
        """Works once: other users of the machine can read a browser's command line."""
        return f"http://{self._hosts[0]}/?ticket={self._ticket}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] == "http":
            app = self._intercept(Request(scope)) or app
        await app(scope, receive, send_with_policy)

    def _intercept(self, request: Request) -> Response | None:
        """A refusal or a redirect, or None for a request that may pass."""
        host, path = request.headers.get("host", "").lower(), request.scope["path"]
        if host not in self._hosts:
            return PlainTextResponse("FORBIDDEN: open the address that `pm ui` printed.", 421)
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("FORBIDDEN: other sites cannot use this page.", 403)
        if path.startswith("/static/"):  # the same files for every project
            return None
        if path != "/":
            if _same(request.headers.get("authorization", ""), f"Bearer {self._token}"):
                return None
            return PlainTextResponse("UNAUTHORISED: open the address that `pm ui` printed.", 401)
        if _same(request.query_params.get("token", ""), self._token):
            return None
        if _same(request.query_params.get("ticket", ""), self._ticket):
            self._ticket = secrets.token_urlsafe(24)
            return RedirectResponse(f"/?token={self._token}", 303)
        return HTMLResponse(render("locked"), 401)


def _same(offered: str, wanted: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), wanted.encode())


class PageService:
    def __init__(self, project: Project) -> None:
        # At the root: the page shows no working folder.
        self._ws = Workspace(project, Caller("ui", long_lived=True))
        with coded_errors():
            self._ws.stores()  # a damaged store is reported before any address is
        self._lock = threading.Lock()
        self._drafts = self._ws.cached(Drafts)
        self._replies: dict[str, Json] = {}  # to the latest changes, by their request ids
        self._freshness = FreshnessCache.of(self._ws)
        self._background = Background(self._ws)
        self._background.wake()

    def call(self, name: str, arguments: Json, request_id: str = "") -> Json:
        """A change that is repeated under its `request_id` is made once."""
        if name == "draft":
            return self._drafts.call(arguments)
        if not self._ws.project.root.is_dir():  # never re-create a moved repository
            raise PmError("NOT_FOUND", "the project's folder is gone. Start `pm ui` in it again.")
        if name == "counts":
            return self._counts(recheck=arguments.get("recheck") is True)
        if name not in _CALLS:
            raise PmError("NOT_FOUND", f"there is no call {safe_repr(name)}. Reload the page.")
        call = _CALLS[name]
        with self._lock, coded_errors():
            if request_id in self._replies:
                return self._replies[request_id]
            reply = call.run(self._ws, call.checked(name, arguments))
            if request_id:
                self._replies = dict([*self._replies.items(), (request_id, reply)][-_REPLIES_KEPT:])
            return reply

    def close(self) -> None:
        self._background.stop()
        self._freshness.close()
        with self._lock:
            self._ws.close()

    def _counts(self, *, recheck: bool) -> Json:
        self._background.wake()
        with coded_errors():
            if recheck:
                self._freshness.forget()
            stale = self._freshness.count_current("stale")  # unlocked, so that searching goes on
            with self._lock:
                self._drafts.drop_purged()
                stores = self._ws.stores()
                return {
                    "memories": sum(sum(memories.counts(db).values()) for db in stores),
                    "stale": stale,
                    "conflicts": sum(conflicts.count(db) for db in stores),
                    "team": team.count_unseen(self._ws.store),
                    "inbox": len(inbox.waiting(self._ws)),
                }


def serve_page(
    ws: Workspace, port: int, announce: Callable[[str], None], *, browse: bool = False
) -> None:
    with closing(PageService(ws.project)) as service:
        listener = listen.bind("127.0.0.1", port)
        app = AuthMiddleware(_routes(service, ws.project.main.name), listener.getsockname()[1])
        announce(app.url)
        if browse:  # in a thread, since opening some browsers waits until they close
            threading.Thread(target=webbrowser.open, args=(app.launch_url,), daemon=True).start()
        listen.run(app, listener)


def _routes(service: PageService, project: str) -> Starlette:
    async def page(request: Request) -> Response:
        return HTMLResponse(render("page", project=project).encode(errors="replace"))

    async def call(request: Request) -> Response:
        try:
            arguments = await listen.read_arguments(request, _MAX_BODY)
            name, id = request.path_params["name"], request.headers.get("request-id", "")
            reply, status = await run_in_threadpool(service.call, name, arguments, id), 200
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception as fault:
            error = safe_to_send(fault)
            reply = {"code": error.code, "message": error.message}
            status = listen.STATUS.get(error.code, 400)
            if isinstance(error, Explained):
                reply["html"] = error.html
        return Response(json.dumps(reply), status, media_type="application/json")

    # Windows' registry can name another type, and browsers then refuse to run the script.
    mimetypes.add_type("text/javascript", ".js")
    return Starlette(
        routes=[
            Route("/", page),
            Route("/api/{name}", call, methods=["POST"]),
            Mount("/static", StaticFiles(directory=templating.FOLDER / "web" / "static")),
        ]
    )
