"""The command line: its entry, and the one place where errors become messages. See `menu`."""

import io
import os
import sys
from typing import Annotated, Any

import typer

from pm_memory import __version__
from pm_memory.cli.common import example, say, warn
from pm_memory.cli.menu import Menu
from pm_memory.errors import PmError

app = typer.Typer(
    name="pm",
    cls=Menu,
    help="Project memory for Claude Code and other coding agents.",
    epilog=example("pm init", 'pm search "why did we drop Celery?"'),
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # rich would double the time that `--help` takes
    pretty_exceptions_enable=False,  # it prints local variables, which may be secrets
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"pm {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    from pm_memory.store.db import coded_errors

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        with coded_errors():
            status = app(standalone_mode=False)
        sys.exit(status if isinstance(status, int) else 0)
    except typer.Abort:
        sys.exit(1)
    except typer.TyperException as error:
        warn(_usage_error(error))
        sys.exit(2)
    except PmError as error:
        warn(str(error))
        sys.exit(1)
    except BrokenPipeError:  # as in `pm list | head`
        os._exit(0)


def _usage_error(error: Any) -> str:

    from pm_memory.redact.scrub import redact

    message: str = error.format_message()
    kind = type(error).__name__  # typer does not export these classes
    if kind == "NoArgsIsHelpError":  # a group that was given no command shows its help
        return message
    command = "pm"
    if getattr(error, "ctx", None):
        command = error.ctx.command_path
    code = "FIELD_REQUIRED" if kind == "MissingParameter" else "INVALID_ARGUMENT"
    return f"{code}: {redact(message[:1000], block=False).text} See `{command} --help`."
