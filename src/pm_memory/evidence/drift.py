"""Whether the request that made a saved pack would get the same memories now."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, TypeAdapter

from pm_memory.base import paths
from pm_memory.base.shapes import checked
from pm_memory.delivery import task
from pm_memory.delivery.pack import MAX_TOKENS
from pm_memory.model import MAX_ITEMS, Json
from pm_memory.ranking import filters
from pm_memory.search import ladder
from pm_memory.store.workspace import Workspace


class PackRequest(BaseModel):
    task: str = ""
    files: Annotated[list[str], Field(max_length=MAX_ITEMS)] = []
    limit: Annotated[int, Field(ge=1, le=ladder.MAX_RESULTS)] | None = None
    max_tokens: Annotated[int | None, Field(alias="maxTokens", ge=1, le=MAX_TOKENS)] = None
    filter: Any = None


def of_pack(ws: Workspace, saved: Json) -> Json:
    """What a pack made now has that the saved one lacks, and the other way round."""
    request = checked(TypeAdapter(PackRequest), saved["request"], "the pack's `request`")
    asked = task.Request(
        request.task,
        [paths.relative(ws.project, ws.project.root, file) for file in request.files],
        limit=request.limit,
        max_tokens=request.max_tokens,
        filter=filters.parse(request.filter),
    )
    now = task.build(ws, asked, traced=False)
    before = [entry["id"] for entry in saved.get("memories", ()) if entry.get("id")]
    after = [record.id for record in now.memories]
    return {
        "added": [
            {"id": record.id, "title": record.title, "visibility": record.visibility}
            for record in now.memories
            if record.id not in before
        ],
        "dropped": [id for id in before if id not in after],
        "reordered": [id for id in before if id in after] != [id for id in after if id in before],
    }
