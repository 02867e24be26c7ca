"""Request ids, which make a retried write land once. Only digests of ids and arguments are kept."""

import json
from typing import NamedTuple

from pm_memory.errors import PmError, invalid, required
from pm_memory.model import Json, digest
from pm_memory.store.db import Database
from pm_memory.store.log import dumps
from pm_memory.store.workspace import Workspace
from pm_memory.store.writer import Cleaner
from pm_memory.tool import Arguments, Reply

_MAX_ID = 256
_PURGED = '{"outcome": "purged"}'


class Request(NamedTuple):
    id: str
    arguments: str

    @classmethod
    def of(cls, request_id: str | None, *redacted_arguments: object) -> "Request | None":
        """The arguments are hashed after redaction: a digest of a weak password can be guessed."""
        return cls(_key(request_id), digest(redacted_arguments)) if request_id else None

    def replay(self, ws: Workspace) -> Json | None:
        """The first outcome, if there was one. Call it under the write lock."""
        row = _find(ws, self.id)
        if not row:
            return None
        if row[0] != self.arguments:
            message = "that `requestId` belongs to a different write. Use a new id for a new write."
            raise PmError("REQUEST_ID_CONFLICT", message)
        return {**row[1], "replayed": True}

    def record(self, db: Database, result: Json, item: str | None = None) -> None:
        """Call it inside the write's own transaction. A purge of `item` erases the result."""
        db.execute("INSERT INTO requests VALUES (?, ?, ?, ?)", (*self, item, dumps(result)))


def status(ws: Workspace, args: Arguments) -> Reply:
    first = _find(ws, _key(args["requestId"]))
    return Reply({"status": "committed", "result": first[1]} if first else {"status": "not_found"})


def _key(request_id: str) -> str:
    if not request_id.strip():
        raise required("requestId")
    if len(request_id) > _MAX_ID:
        raise invalid(f"`requestId` holds at most {_MAX_ID} characters.")
    return digest(request_id)


def _find(ws: Workspace, key: str) -> tuple[str, Json] | None:
    """The digest of its arguments, and its result."""
    query = "SELECT hash, result FROM requests WHERE id = ?"
    rows = [row for db in ws.stores() for row in db.execute(query, (key,))]
    return (rows[0][0], json.loads(rows[0][1] or _PURGED)) if rows else None


def redactions(clean: Cleaner) -> Json:
    """The field of a reply that names the kinds of secret that were removed, if any were."""
    return {"redactions": list(dict.fromkeys(clean.kinds))} if clean.kinds else {}
