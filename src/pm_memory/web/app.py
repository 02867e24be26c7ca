"""`pm ui`: one page, and the calls that its script makes."""

import json
import logging
import mimetypes
import threading
import webbrowser
from collections.abc import Callable
from contextlib import closing

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from pm_memory.base import templating
from pm_memory.errors import PmError, describe_fault, invalid, trace_if_debugging
from pm_memory.model import Json
from pm_memory.server import listen
from pm_memory.store.workspace import Workspace
from pm_memory.web import markup
from pm_memory.web.auth import AuthMiddleware
from pm_memory.web.calls import Explained
from pm_memory.web.service import PageService

log = logging.getLogger(__name__)

_MAX_BODY = 1_000_000
_STATUS = {"NOT_FOUND": 404, "TOO_LARGE": 413, "STORE_BUSY": 503, "INTERNAL_ERROR": 500}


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
        return HTMLResponse(markup.render("page", project=project).encode(errors="replace"))

    async def call(request: Request) -> Response:
        try:
            arguments = await _arguments(request)
            name = request.path_params["name"]
            return _json(await run_in_threadpool(service.call, name, arguments))
        except PmError as error:
            trace_if_debugging(error)
            return _failure(error)
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception as error:  # a traceback could quote a secret that was being saved
            trace_if_debugging(error)
            fault = describe_fault(error)
            log.error("the page's call failed: %s", fault)
            return _failure(PmError("INTERNAL_ERROR", f"pm failed ({fault}). Run `pm doctor`."))

    # Windows' registry can name another type, and browsers then refuse to run the script.
    mimetypes.add_type("text/javascript", ".js")
    return Starlette(
        routes=[
            Route("/", page),
            Route("/api/{name}", call, methods=["POST"]),
            Mount("/static", StaticFiles(directory=templating.FOLDER / "web" / "static")),
        ]
    )


async def _arguments(request: Request) -> Json:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_BODY:
            raise PmError("TOO_LARGE", "that is too much text for one memory. Shorten it.")
    try:
        # The round trip replaces lone surrogates, which SQLite cannot take.
        text = json.dumps(json.loads(body or "{}"), ensure_ascii=False)
        arguments = json.loads(text.encode(errors="replace"))
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise invalid("the request must be a JSON object.")
    return arguments


def _failure(error: PmError) -> Response:
    data = {"code": error.code, "message": error.message}
    if isinstance(error, Explained):
        data["html"] = error.html
    return _json(data, _STATUS.get(error.code, 400))


def _json(data: Json, status: int = 200) -> Response:
    return Response(json.dumps(data), status, media_type="application/json")
