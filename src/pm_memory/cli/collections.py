"""Commands for the folders outside the repository that are searched too."""

from pathlib import Path
from typing import Annotated

import typer

from pm_memory.cli.common import (
    JsonOption,
    example,
    print_result,
    progress,
    workspace,
)
from pm_memory.documents import collections, index
from pm_memory.documents.listing import of_folder
from pm_memory.documents.tree import Rules
from pm_memory.errors import invalid
from pm_memory.model import Json, counted
from pm_memory.store.workspace import Workspace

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
    if len(words) == 2 and not name:
        name = words.pop(0)
    if len(words) != 1:
        raise invalid("give one folder, and at most one name. Quote a path that has spaces.")
    with workspace() as ws, progress() as show:
        new = collections.planned(ws.project, ws.settings, Path(words[0]), name)
        _, found = of_folder(new.folder, Rules.for_collection(new.folder))
        collections.save(ws.project, new, len(found))
        [added] = [each for each in _collections(ws, show) if each["name"] == new.name]
    count = counted(added["documents"], "document")
    print_result(as_json, added, f"Added {new.name}: {count}, cited as pm://doc/{new.prefix}….")


@collection.command("list", epilog=example("pm collection list"))
def list_collections(as_json: JsonOption = False) -> None:
    """List this clone's collections."""
    with workspace() as ws:
        found = _collections(ws)
    lines = [] if found else ["No collections. Add one with `pm collection add FOLDER`."]
    for each in found:
        state = counted(each["documents"], "document") if each["exists"] else "the folder is gone"
        lines.append(f"{each['name']}  {each['path']}  ({state})")
    print_result(as_json, {"results": found}, *lines)


@collection.command(epilog=example("pm collection remove notes"))
def remove(
    name: Annotated[str, typer.Argument(help="The collection's name.")], as_json: JsonOption = False
) -> None:
    """Stop searching a folder, and erase its text from the index. Its files stay."""
    with workspace() as ws:
        removed = collections.remove(ws.project, ws.settings, name)
        index.erase_collections(ws)
    print_result(as_json, {"outcome": "removed", "name": removed}, f"Removed {removed}.")


def _collections(ws: Workspace, progress: index.Progress | None = None) -> list[Json]:
    tree = index.refresh(ws, progress)
    paths = index.titles(tree) if tree else {}
    return [
        {
            "name": each.name,
            "path": str(each.folder),
            "exists": each.folder.is_dir(),
            "documents": sum(path.startswith(each.prefix) for path in paths),
            "visibility": "private",
        }
        for each in collections.configured(ws.settings)
    ]
