"""Who may reach the page, and what a browser lets it do.

There is no cookie, since a browser would send it to every other port of 127.0.0.1 too. The token
is in the page's address, and the page's script sends it as a header.
"""

import hmac
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pm_memory.base import templating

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
    """Checks every request, whatever its path or method, before any route sees it."""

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
        return HTMLResponse(templating.render("web/locked.html.j2"), 401)


def _same(offered: str, wanted: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), wanted.encode())
