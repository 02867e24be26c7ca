"""Commands for collections: folders outside the repository that are searched with it."""

from pathlib import Path
from typing import Annotated

import typer

from pm_memory.cli.common import JsonOption, example, print_json, progress, say, workspace
from pm_memory.errors import invalid

commands = typer.Typer()
collection = typer.Typer(help="Search folders outside the repository too.", no_args_is_help=True)
commands.add_typer(collection, name="collection")


@collection.command(epilog=example("pm collection add notes ~/vault", "pm collection add ../api"))
def add(
    words: Annotated[list[str], typer.Argument(metavar="[NAME] FOLDER")],
    name: Annotated[str | None, typer.Option(help="Default: the folder's own name.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Search a folder's documents with the project's. Only you see them."""
    from pm_memory.documents import manage
    from pm_memory.model import counted

    if len(words) == 2 and not name:
        name = words.pop(0)
    if len(words) != 1:
        raise invalid("give one folder, and at most one name. Quote a path that has spaces.")
    with workspace() as ws, progress() as show:
        added = manage.add(ws, Path(words[0]), name, show)
    if as_json:
        print_json(added)
    else:
        count = counted(added["documents"], "document")
        say(f"Added {added['name']}: {count}, cited as pm://doc/@{added['name']}/….")


@collection.command("list", epilog=example("pm collection list"))
def list_collections(as_json: JsonOption = False) -> None:
    """List this clone's collections."""
    from pm_memory.documents import manage
    from pm_memory.model import counted

    with workspace() as ws:
        found = manage.listing(ws)
    if as_json:
        print_json({"results": found})
        return
    for each in found:
        state = counted(each["documents"], "document") if each["exists"] else "the folder is gone"
        say(f"{each['name']}  {each['path']}  ({state})")
    if not found:
        say("No collections. Add one with `pm collection add FOLDER`.")


@collection.command(epilog=example("pm collection remove notes"))
def remove(
    name: Annotated[str, typer.Argument(help="The collection's name.")], as_json: JsonOption = False
) -> None:
    """Stop searching a folder, and erase its text from the index. Its files stay."""
    from pm_memory.documents import manage

    with workspace() as ws:
        removed = manage.remove(ws, name)
    if as_json:
        print_json({"outcome": "removed", "name": removed})
    else:
        say(f"Removed {removed}.")
