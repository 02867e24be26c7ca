"""What has been imported of past conversations, and what is waiting."""

from pm_memory.base.times import local_date
from pm_memory.model import Json, counted
from pm_memory.store import transcripts as stored
from pm_memory.store.workspace import Workspace
from pm_memory.transcripts import ingest, sources
from pm_memory.transcripts.sources import Source


def status(ws: Workspace, among: list[Source]) -> Json:
    """It names no folder, since a tool's caller may be on another machine."""
    registered = sources.registered(ws)
    listed = []
    total = {"conversations": 0, "messages": 0}
    for source in among:
        outcome = ingest.count_waiting(ws, source).as_json()
        waiting = {name: outcome[name] for name in total}
        total = {name: total[name] + waiting[name] for name in total}
        about = {"id": source.id, "client": source.client, "registered": source in registered}
        listed.append({**about, "waiting": waiting})
    automatic = ws.settings.get("transcripts.auto")
    return {**stored.counts(ws), "waiting": total, "sources": listed, "auto": automatic}


def describe(data: Json) -> list[str]:
    lines = ["Imported: nothing."]
    if data["passages"]:
        period = f"{local_date(data['oldest'])} to {local_date(data['newest'])}"
        lines = [f"Imported: {amount(data, 'passage')}, {period}."]
    if data["waiting"]["messages"]:
        lines.append(f"Waiting: {amount(data['waiting'], 'message')}.")
    else:
        lines.append("Waiting: nothing.")
    for source in data["sources"]:
        if source["registered"] or source["waiting"]["messages"]:
            state = "not registered"
            if source["registered"]:
                state = "registered"
            waiting = counted(source["waiting"]["messages"], "message")
            lines.append(f"- {source['id']} ({state}): {waiting} waiting")
    if data["auto"]:
        lines.append("Each conversation is imported as it ends.")
    return lines


def amount(data: Json, noun: str) -> str:
    """As in "12 messages of 3 conversations"."""
    return f"{counted(data[f'{noun}s'], noun)} of {counted(data['conversations'], 'conversation')}"
