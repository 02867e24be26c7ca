"""Commands that keep running: the MCP server and the local page."""

from pathlib import Path
from typing import Annotated

import typer

from pm_memory.cli.common import example, interactive, say, warn, workspace
from pm_memory.errors import invalid
from pm_memory.model import parse_choice
from pm_memory.server.service import Service

commands = typer.Typer()

_HTTP_PORT = 8765


@commands.command(
    epilog=example("pm serve --profile full --read-only", "pm serve --http --port 8765")
)
def serve(
    profile: Annotated[str, typer.Option(help="Which tools: core, full or graph.")] = "core",
    read_only: Annotated[bool, typer.Option("--read-only", help="Offer no write tools.")] = False,
    project: Annotated[
        Path | None, typer.Option(help="The project's folder. Default: the working folder.")
    ] = None,
    http: Annotated[
        bool, typer.Option("--http", help="Serve Streamable HTTP at /mcp, read-only.")
    ] = False,
    enable_write: Annotated[
        bool, typer.Option("--enable-write", help="Offer the write tools over HTTP.")
    ] = False,
    share: Annotated[
        str | None,
        typer.Option(help="team: serve only what the team may see. all (default): yours too."),
    ] = None,
    host: Annotated[
        str | None, typer.Option(help="The address to listen on. Default: 127.0.0.1.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(help=f"Default: {_HTTP_PORT}. 0 takes any free one.")
    ] = None,
    token_file: Annotated[
        Path | None, typer.Option(help="A file that holds the bearer token to require.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(help="A Host header to accept. Repeatable.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, typer.Option(help="An Origin header to accept. Repeatable.")
    ] = None,
) -> None:
    """Run the MCP server. Clients start this themselves, unless it serves HTTP."""
    start = (project or Path()).absolute()
    if read_only and enable_write:
        raise invalid("`--read-only` and `--enable-write` contradict each other. Drop one.")
    team_only = parse_choice("--share", share or "all", ("team", "all")) == "team"
    if not http:
        from pm_memory.server.app import serve_stdio

        if any((enable_write, host, port is not None, token_file, allow_host, allow_origin)):
            raise invalid("addresses, tokens and `--enable-write` go with `--http`. Add it.")
        serve_stdio(Service(start, profile, read_only=read_only, team_only=team_only))
        return
    from pm_memory.server.http import RemoteService, check_access, serve_http
    from pm_memory.server.listen import address

    host = "127.0.0.1" if host is None else host
    access = check_access(host, token_file, allow_host or (), allow_origin or ())
    mode = "read and write" if enable_write else "read-only"
    if team_only:
        mode += ", team material only"
    elif not address(host).is_loopback:
        warn(
            "Warning: callers on other machines can read your private and global memories, "
            "transcripts and collections. Add `--share team` to serve team material only."
        )
    serve_http(
        RemoteService(start, profile, read_only=not enable_write, team_only=team_only),
        host,
        _HTTP_PORT if port is None else port,
        access,
        lambda url: warn(f"Serving {url} ({mode}). Ctrl+C stops it."),
    )


@commands.command(epilog=example("pm ui", "pm ui --no-open --port 8766"))
def ui(
    port: Annotated[int, typer.Option(help="Default: any free one.", show_default=False)] = 0,
    no_open: Annotated[
        bool, typer.Option("--no-open", help="Print the address, and start no browser.")
    ] = False,
) -> None:
    """Browse, search and edit memories on a local page."""
    from pm_memory.web.app import serve_page

    def announce(url: str) -> None:
        say(url)
        warn("Only this address opens the page, until pm ui stops. Ctrl+C stops it.")

    with workspace() as ws:
        serve_page(ws, port, announce, browse=interactive() and not no_open)
