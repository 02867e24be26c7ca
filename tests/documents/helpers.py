"""Asking for documents as a caller does."""

from tests.support import call, write


def docs(ws, query, **arguments):
    return call(ws, "search_memory", query=query, **{"types": ["doc"], **arguments}).data["docs"]


def found(ws, query, **arguments):
    """The paths that a search of the documents gives, in order."""
    return [doc["path"] for doc in docs(ws, query, **arguments)]


def cited(ws, query, **arguments):
    return [doc["uri"].removeprefix("pm://doc/") for doc in docs(ws, query, **arguments)]


def opened(ws, uri, **arguments):
    [result] = call(ws, "get_memory", ids=[uri], **arguments).data["results"]
    return result


def skipped(ws):
    return {doc["path"]: doc["reason"] for doc in call(ws, "status").data["skippedDocuments"]}


def configure(repo, settings):
    write(repo, {".memory/config.toml": f"[documents]\n{settings}\n"})
