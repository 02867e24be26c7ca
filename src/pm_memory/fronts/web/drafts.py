"""What was typed into a form and not saved, so that closing it or reloading loses nothing.

A draft is not redacted yet. So it stays in this process, and reaches no file or browser storage.
"""

import threading

from pm_memory.base.memory import Json
from pm_memory.errors import invalid

MAX_DRAFTS = 50


class Drafts:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_form: dict[str, Json] = {}

    def call(self, arguments: Json) -> Json:
        """Answers with the draft of `form`, after storing `draft` if given. Null deletes it."""
        form, draft = arguments.get("form"), arguments.get("draft")
        if not isinstance(form, str) or not isinstance(draft, dict | None):
            raise invalid("`form` must be a string, and `draft` an object or null.")
        with self._lock:
            if "draft" in arguments:
                self._by_form.pop(form, None)
            if draft is not None:
                self._by_form[form] = draft
            if len(self._by_form) > MAX_DRAFTS:
                oldest = next(iter(self._by_form))
                del self._by_form[oldest]
            return {"draft": self._by_form.get(form)}
