"""The shapes and limits that every payload must meet, whoever wrote it."""

import re
from typing import Any

from pm_memory.errors import PmError
from pm_memory.model import MAX_ITEMS, MAX_TEXT_BYTES, MAX_TITLE, STATUSES, Json
from pm_memory.store.kinds import KINDS
from pm_memory.store.log.ops import VERSION, Op, is_name, require_sound

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,6})?Z", re.ASCII)
# Redaction can lengthen text that was within its limit, here or on another machine.
_SLACK = 4
_SOURCE_TEXTS = ("kind", "caller", "session", "branch", "commit", "task", "path")


def check_payload(op: Op) -> None:
    """Refuse what could not be folded. Payloads of other kinds and versions are only carried."""
    if op.payload is None or op.kind not in KINDS or op.version != VERSION:
        return
    payload = op.payload
    at = payload.get("at")
    require_sound(
        targets=bool(op.targets),
        action=is_name(payload.get("action")),
        at=isinstance(at, str) and _TIME.fullmatch(at) is not None,
        source=_is_source(payload.get("source", {})),
        content=isinstance(payload.get("content", {}), dict),
        key="content" not in payload or is_name(payload.get("key")),
        status=payload.get("status", "current") in STATUSES,
        by="by" not in payload or is_name(payload["by"]),
        absorbs="absorbs" not in payload or _are_strings(payload["absorbs"]),
        pinned=isinstance(payload.get("pinned", False), bool),
        anchors="anchors" not in payload or _are_anchors(payload["anchors"]),
    )
    if "content" in payload:
        check_limits(payload["content"], _SLACK)
        KINDS[op.kind].check(payload["content"])


def check_limits(fields: Json, slack: int = 1) -> None:
    for field, value in fields.items():
        if isinstance(value, str):
            _check_length(field, value, slack)
        elif isinstance(value, list):
            _check_list(field, value, slack)


def _check_list(field: str, items: list[Any], slack: int) -> None:
    if len(items) > MAX_ITEMS:
        raise PmError("TOO_LARGE", f"`{field}` holds more than {MAX_ITEMS} items. Send fewer.")
    for item in items:
        if isinstance(item, str):
            _check_length(field, item, slack)


def _check_length(field: str, text: str, slack: int) -> None:
    if field == "title" and len(text) > MAX_TITLE * slack:
        raise PmError("TOO_LARGE", f"`title` is over {MAX_TITLE} characters. Shorten it.")
    if len(text.encode("utf-8", "replace")) > MAX_TEXT_BYTES * slack:
        raise PmError("TOO_LARGE", f"`{field}` is over 16 KiB. Keep the point and name the file.")


def _is_source(source: Any) -> bool:
    if not isinstance(source, dict):
        return False
    return _are_strings([value for name, value in source.items() if name in _SOURCE_TEXTS])


def _are_anchors(anchors: Any) -> bool:
    if not isinstance(anchors, dict):
        return False
    files = anchors.get("files", [])
    return (
        isinstance(anchors.get("commit", ""), str)
        and _are_strings(anchors.get("scripts", []))
        and isinstance(files, list)
        and all(map(_is_file_anchor, files))
    )


def _is_file_anchor(file: Any) -> bool:
    return (
        isinstance(file, dict)
        and _are_strings([file.get("path"), file.get("hash", ""), file.get("sample", "")])
        and _are_strings(file.get("identifiers", []))
        and _are_strings(file.get("defined", []))
    )


def _are_strings(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)
