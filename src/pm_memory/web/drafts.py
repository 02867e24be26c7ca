"""What was typed into a form and not saved, so that closing it or reloading loses nothing.

A draft is not redacted yet. So it stays in this process, and reaches no file or browser storage.
"""

import threading
from typing import NamedTuple

from pm_memory.errors import invalid
from pm_memory.model import Json
from pm_memory.store.workspace import Workspace

MAX_DRAFTS = 50


class _Key(NamedTuple):
    form: str
    tab: str


class Drafts:
    """Each browser tab has its own draft of each form."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._drafts: dict[_Key, Json] = {}  # the latest last

    def call(self, arguments: Json) -> Json:
        """Answers with `tab`'s draft of `form`, and whether another tab has one.

        First it stores `draft` if given, where null deletes it. With `take`, the latest draft of
        another tab becomes this one's.
        """
        form, tab, draft = arguments.get("form"), arguments.get("tab"), arguments.get("draft")
        if not (isinstance(form, str) and isinstance(tab, str) and isinstance(draft, dict | None)):
            raise invalid("`form` and `tab` must be strings, and `draft` an object or null.")
        key = _Key(form, tab)
        with self._lock:
            others = [each for each in self._drafts if each.form == form and each != key]
            if arguments.get("take") and others:
                self._put(key, self._drafts.pop(others.pop()))
            elif "draft" in arguments:
                self._put(key, draft)
            return {"draft": self._drafts.get(key), "isInAnotherTab": bool(others)}

    def drop_purged(self, ws: Workspace) -> None:
        """A draft holds whole fields, so it has text of the `memory` that it started from."""
        with self._lock:
            for key, draft in list(self._drafts.items()):
                if draft.get("memory") and not ws.find(str(draft["memory"])):
                    del self._drafts[key]

    def _put(self, key: _Key, draft: Json | None) -> None:
        self._drafts.pop(key, None)
        if draft is not None:
            self._drafts[key] = draft
        if len(self._drafts) > MAX_DRAFTS:
            oldest = next(iter(self._drafts))
            del self._drafts[oldest]
