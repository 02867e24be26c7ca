"""Whether a saved pack still says what the store and the documents say."""

from typing import Any, Literal

from pm_memory.base.times import local_date
from pm_memory.documents import cite, index
from pm_memory.documents.search import SectionQuery
from pm_memory.documents.tree import text_hash
from pm_memory.errors import invalid
from pm_memory.freshness.check import annotate
from pm_memory.model import URI_PREFIX, Json
from pm_memory.store.log import is_name
from pm_memory.store.workspace import Workspace

State = Literal["current", "changed", "superseded", "missing"]
_LISTS = ("memories", "results", "facts", "docs")  # of a pack, a search and a recall
_MAX_ENTRIES = 500


def verify(ws: Workspace, saved: Json) -> Json:
    entries = _entries(saved)
    tree = index.refresh(ws) if any(cite.is_uri(uri) for uri, _ in entries) else None
    results = []
    for uri, entry in entries:
        if cite.is_uri(uri):
            state, detail = _document(tree, uri, entry["hash"])
            results.append({"uri": cite.uri(*cite.parse(uri)), "state": state, "detail": detail})
        else:
            id = uri.removeprefix(URI_PREFIX)
            state, detail = _memory(ws, id, entry)
            results.append({"id": id, "uri": URI_PREFIX + id, "state": state, "detail": detail})
    checked = {"ok": all(result["state"] == "current" for result in results), "results": results}
    if "request" in saved:
        from pm_memory.evidence import drift

        checked["drift"] = drift.of_pack(ws, saved)
    return checked


def _entries(saved: Json) -> list[tuple[str, Json]]:
    lists = [saved[name] for name in _LISTS if name in saved]
    if not lists or not all(isinstance(entries, list) for entries in lists):
        raise invalid("that is no pack. Save one with `pm context --output`, or as format json.")
    if sum(map(len, lists)) > _MAX_ENTRIES:
        raise invalid(f"a pack holds at most {_MAX_ENTRIES} entries.")
    return [(_reference(entry), entry) for entries in lists for entry in entries]


def _reference(entry: Any) -> str:
    if isinstance(entry, dict) and isinstance(entry.get("hash"), str):
        uri = entry.get("uri") or entry.get("id")
        if isinstance(uri, str) and (cite.is_uri(uri) or is_name(uri.removeprefix(URI_PREFIX))):
            return uri
    raise invalid("each entry of a pack needs its `uri` and its `hash`. Pass the pack unchanged.")


def _memory(ws: Workspace, id: str, entry: Json) -> tuple[State, str]:
    found = ws.find(id)
    if not found:
        return "missing", "not in this store"
    [record] = annotate(ws, [found])
    if record.status == "superseded":
        return "superseded", f"by {record.superseded_by}" if record.superseded_by else ""
    if record.status == "retired":
        return "missing", record.status
    if record.status != "current":
        return "changed", record.status
    if record.hash != entry["hash"]:
        return "changed", f"edited on {local_date(record.updated_at)}"
    before = entry.get("freshness")
    was_stale = isinstance(before, dict) and before.get("state") == "stale"
    if record.freshness and record.is_stale and not was_stale:
        return "changed", f"now stale: {record.freshness.detail}"
    return "current", ""


def _document(tree: index.Tree | None, uri: str, hash: str) -> tuple[State, str]:
    place = cite.parse(uri)
    excerpt = tree and cite.open_lines(tree, *place)
    if not tree or not excerpt:
        return "missing", "no such document here"
    if text_hash("\n".join(excerpt.lines)) == hash:
        return "current", ""
    for section in SectionQuery.of(tree).sections(excerpt.path):
        if text_hash(section.text) == hash:
            return "changed", f"the same text is now at {section.uri}"
    return "changed", "those lines differ"
