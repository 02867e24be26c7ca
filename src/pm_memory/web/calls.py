"""What one of the page's calls is: its arguments, its answer, and its ways of being refused."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pm_memory.errors import PmError
from pm_memory.model import Json
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Param, Reply, Tool, parse_arguments
from pm_memory.web import markup

ID = Param("id", required=True)
SEEN = Param("seen")  # the fingerprint of what the person was looking at
PAGE = Param("page", "integer")
QUERY = Param("q")


class Call(NamedTuple):
    run: Callable[[Workspace, Arguments], Json]
    params: tuple[Param, ...] = ()

    def checked(self, name: str, given: Json) -> Arguments:
        """The arguments, checked as those of a tool are."""
        tool = Tool(name, "", "", self.params, lambda ws, args: Reply(self.run(ws, args)))
        return parse_arguments(tool, given)


class Explained(PmError):
    """A refusal, with a piece of the page that shows what stood in the way."""

    def __init__(self, error: PmError, template: str, /, **values: Any) -> None:
        super().__init__(error.code, error.message)
        self.html = markup.render(template, **values)


def piece(template: str, /, **values: Any) -> Json:
    """An answer that is a piece of the page."""
    return {"html": markup.render(template, **values)}
