"""The shapes and limits that every payload must meet, whoever wrote it."""

import re
from typing import Any

from pm_memory.base.memory import MAX_ITEMS, MAX_TEXT_BYTES, MAX_TITLE, STATUSES, Json
from pm_memory.errors import PmError, invalid
from pm_memory.store.kinds import KINDS
from pm_memory.store.log.ops import VERSION, Op, is_name

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,6})?Z", re.ASCII)
# Redaction can lengthen text that was within its limit, here or on another machine.
_SLACK = 4


def check_payload(op: Op) -> None:
    """Refuse what could not be folded. Payloads of other kinds and versions are only carried."""
    if op.payload is None or op.kind not in KINDS or op.version != VERSION:
        return
    payload = op.payload
    sound = {
        "targets": bool(op.targets),
        "action": is_name(payload.get("action")),
        "at": isinstance(payload.get("at"), str) and _TIME.fullmatch(payload["at"]),
        "source": _is_source(payload.get("source", {})),
        "content": isinstance(payload.get("content", {}), dict),
        "key": "content" not in payload or is_name(payload.get("key")),
        "status": payload.get("status", "current") in STATUSES,
        "by": is_name(payload.get("by", "none")),
        "absorbs": _are_strings(payload.get("absorbs", [])),
        "pinned": isinstance(payload.get("pinned", False), bool),
        "anchors": _are_anchors(payload.get("anchors", {})),
    }
    if faulty := [name for name, ok in sound.items() if not ok]:
        raise invalid(f"an operation has a missing or malformed `{faulty[0]}`.")
    if "content" in payload:
        check_limits(payload["content"], _SLACK)
        KINDS[op.kind].check(payload["content"])


def check_limits(fields: Json, slack: int = 1) -> None:
    for field, value in fields.items():
        if isinstance(value, list) and len(value) > MAX_ITEMS:
            raise PmError("TOO_LARGE", f"`{field}` holds more than {MAX_ITEMS} items. Send fewer.")
        for text in value if isinstance(value, list) else [value]:
            if isinstance(text, str):
                _check_length(field, text, slack)


def _check_length(field: str, text: str, slack: int) -> None:
    if field == "title" and len(text) > MAX_TITLE * slack:
        raise PmError("TOO_LARGE", f"`title` is over {MAX_TITLE} characters. Shorten it.")
    if len(text.encode("utf-8", "replace")) > MAX_TEXT_BYTES * slack:
        raise PmError("TOO_LARGE", f"`{field}` is over 16 KiB. Keep the point and name the file.")


def _is_source(source: Any) -> bool:
    named = ("kind", "caller", "session", "branch", "commit", "task", "path")
    return isinstance(source, dict) and _are_strings([source.get(name, "") for name in named])


def _are_anchors(anchors: Any) -> bool:
    if not isinstance(anchors, dict) or not isinstance(files := anchors.get("files", []), list):
        return False
    commit, scripts = anchors.get("commit", ""), anchors.get("scripts", [])
    return (
        isinstance(commit, str)
        and _are_strings(scripts)
        and all(
            isinstance(file, dict)
            and _are_strings([file.get("path"), file.get("hash", ""), file.get("sample", "")])
            and all(_are_strings(file.get(name, [])) for name in ("identifiers", "defined"))
            for file in files
        )
    )


def _are_strings(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)
