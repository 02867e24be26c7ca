"""The form that adds or edits a memory, what it can do, and its drafts."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pm_memory.base import paths
from pm_memory.capture import inbox
from pm_memory.checks import repository, rules
from pm_memory.errors import PmError, invalid
from pm_memory.memories import adding, update
from pm_memory.memories.draft import new_draft
from pm_memory.memories.save import Outdated, Saved, TitleInUse, fingerprint
from pm_memory.memory_types import TYPES
from pm_memory.model import CHECK_FIELDS, CONTENT_FIELDS, Check, Json
from pm_memory.store import memories
from pm_memory.store.inbox import Candidate
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Kind, Param
from pm_memory.web import changes
from pm_memory.web.calls import ID, SEEN, Call, Explained, notice_of_save, piece, step_back

MAX_DRAFTS = 50
# The fields that only some types have, and then all that the form has.
_OWN_FIELDS = tuple(dict.fromkeys(field for type in TYPES.values() for field in type.fields))
_FIELDS = tuple(dict.fromkeys(("title", "summary", "reasoning", "when", "files", *_OWN_FIELDS)))
_PARAM_KINDS: dict[type, Kind] = {str: "string", list: "strings", int: "integer"}
_LEFT_THE_INBOX = "Its candidate had been saved or dismissed elsewhere, so look for a duplicate"


class Drafts:
    """What was typed into a form and not saved. Each browser tab has its own of each form.

    A draft is not redacted yet, so it stays in this process and reaches no file or browser storage.
    So do the candidates that have just left the inbox, for Undo.
    """

    def __init__(self, ws: Workspace) -> None:
        self._ws = ws
        self._set_aside: dict[str, tuple[Candidate, int]] = {}  # with the purges up to then
        self._lock = threading.Lock()
        self._drafts: dict[tuple[str, str], Json] = {}  # by form and tab, the latest last

    def call(self, arguments: Json) -> Json:
        """Answers with `tab`'s draft of `form`, and whether another tab has one.

        First it stores `draft` if given, where null deletes it. With `take`, the latest draft of
        another tab becomes this one's.
        """
        form, tab, draft = arguments.get("form"), arguments.get("tab"), arguments.get("draft")
        if not (isinstance(form, str) and isinstance(tab, str) and isinstance(draft, dict | None)):
            raise invalid("`form` and `tab` must be strings, and `draft` an object or null.")
        key = form, tab
        with self._lock:
            others = [each for each in self._drafts if each[0] == form and each != key]
            if arguments.get("take") and others:
                self._put(key, self._drafts.pop(others.pop()))
            elif "draft" in arguments:
                self._put(key, draft)
            return {"draft": self._drafts.get(key), "isInAnotherTab": bool(others)}

    def drop_purged(self) -> None:
        """A draft holds whole fields, so it has text of the `memory` that it started from."""
        with self._lock:
            for key, draft in list(self._drafts.items()):
                if draft.get("memory") and not self._ws.find(str(draft["memory"])):
                    del self._drafts[key]

    def candidates(self) -> set[str]:
        """The ids of those that have a draft, in any tab."""
        with self._lock:
            return {str(each["candidate"]) for each in self._drafts.values() if "candidate" in each}

    def set_aside(self, candidate: Candidate) -> Json:
        """Returns the step that brings it back."""
        self._set_aside[candidate.id] = candidate, self._purges()
        return {"name": candidate.title or candidate.text, "candidate": candidate.id}

    def get_back(self, id: str) -> Candidate:
        candidate, purges = self._set_aside.get(id, (None, 0))
        if candidate is None or purges != self._purges():  # it may hold what was purged
            raise PmError("NOT_FOUND", "that candidate is gone, since a memory was purged.")
        return candidate

    def _purges(self) -> int:
        return sum(db.value("SELECT count(*) FROM purged") for db in self._ws.stores())

    def _put(self, key: tuple[str, str], draft: Json | None) -> None:
        self._drafts.pop(key, None)
        if draft is not None:
            self._drafts[key] = draft
        if len(self._drafts) > MAX_DRAFTS:
            oldest = next(iter(self._drafts))
            del self._drafts[oldest]


def form(ws: Workspace, args: Arguments) -> Json:
    """For the memory `id`, for one that `supersedes` another, for a `candidate`, or empty."""
    record = candidate = None
    content: Json = {}
    if "id" in args:
        record = ws.require_memory(args["id"])
        purpose, content = "edit", dict(record.content)
    elif "supersedes" in args:
        record = ws.require_memory(args["supersedes"])
        purpose, content = "supersede", {**record.content, "title": ""}
    elif "candidate" in args:
        purpose, candidate = "accept", _waiting(ws, args["candidate"])
        if candidate:
            content = {"type": candidate.type, "title": candidate.title, "summary": candidate.body}
            content["files"] = candidate.files
    else:
        purpose = "add"
    return piece(
        "editor",
        purpose=purpose,
        record=record,
        candidate=candidate,
        content=content,
        own_fields=_OWN_FIELDS,
        check=dict(zip(CHECK_FIELDS, Check.from_json(content.get("check")), strict=True)),
        counts=rules.counts(ws, record.id) if record and record.check else None,
        guard=memories.guard_modes(ws.store).get(record.id, "off") if record else "off",
    )


def matches(ws: Workspace, args: Arguments) -> Json:
    """How today's code stands to the check that is being typed."""
    files = [paths.relative(ws.project, ws.cwd, file) for file in args.get("files", ())]
    return piece("check", remarks=repository.matches(ws, files, Check.from_json(args)))


def add(ws: Workspace, args: Arguments) -> Json:
    fields, seen = _content(args), _rewritten(args)
    supersedes = []
    if "supersedes" in args:
        supersedes = [ws.require_memory(args["supersedes"]).id]
        seen[supersedes[0]] = args.get("seen", "")
    visibility, step = args.get("visibility"), None
    with _explaining_refusals(ws, args):
        if _waiting(ws, args.get("candidate")):
            saved, step = accept(ws, args["candidate"], fields, seen, args["type"], visibility)
        else:
            filled = {field: value for field, value in fields.items() if value}
            draft = new_draft(
                ws, args["type"], filled, visibility=visibility, supersedes=supersedes, seen=seen
            )
            saved = adding.add(ws, draft)
    if "candidate" in args and not step:
        saved = saved._replace(notes=(*saved.notes, _LEFT_THE_INBOX))
    done = "Added" if saved.outcome == "created" else "Updated the existing"
    return notice_of_save(saved, done, step)


def accept(
    ws: Workspace,
    id: str,
    fields: Json,
    seen: dict[str, str],
    type: str | None = None,
    visibility: str | None = None,
) -> tuple[Saved, Json]:
    """Make a memory of a candidate. Also returns the step that takes that back."""
    candidate = inbox.require(ws, id)
    try:
        saved = inbox.accept(ws, id, fields, type=type, visibility=visibility, seen=seen)
    except TitleInUse as error:
        old = error.current
        if old.status != "retired" or "candidate" not in old.origin:
            raise
        seen = {old.id: fingerprint(old)}  # it was accepted before, and that was undone
        saved = inbox.accept(ws, id, fields, type=type, visibility=visibility, seen=seen)
    step = step_back(saved) or {}
    if saved.outcome == "created":
        step = {"retire": saved.record.id, "seen": saved.record.revision}
    return saved, step | ws.cached(Drafts).set_aside(candidate)


def _waiting(ws: Workspace, id: str | None) -> Candidate | None:
    return next((each for each in inbox.waiting(ws) if each.id == id), None) if id else None


def edit(ws: Workspace, args: Arguments) -> Json:
    """The form sends only the fields that were changed."""
    wanted = update.Edit(
        _content(args), args.get("visibility"), args.get("guard"), args.get("restore", False)
    )
    if "guardSeen" in args:  # a guard is the person's own, and no part of the memory's revision
        now = memories.guard_modes(ws.store).get(ws.require_memory(args["id"]).id, "off")
        if now not in (args["guardSeen"], args.get("guard")):
            raise invalid(f"its guard became `{now}` after you opened it. Open it again.")
    with _explaining_refusals(ws, args):
        saved = update.edit(
            ws, args["id"], wanted, seen=args.get("seen"), others_seen=_rewritten(args)
        )
    return notice_of_save(saved, "Saved")


def purge(ws: Workspace, args: Arguments) -> Json:
    with _explaining_refusals(ws, args, may_overwrite=False):
        record = update.purge(ws, ws.require_memory(args["id"]).id, seen=args["seen"])
    return piece("notices/purged", id=record.id, note=update.after_purge(ws, record))


def _content(args: Arguments) -> Json:
    content = {field: args[field] for field in _FIELDS if field in args}
    check = {field: args[field] for field in CHECK_FIELDS if field in args}
    if any(check.values()) or (check and "id" in args):  # in an edit, an empty list clears one
        content["check"] = check
    return content


def _rewritten(args: Arguments) -> dict[str, str]:
    """The memory with the same title, once the person has agreed to rewrite it."""
    return {args["rewrite"]: args.get("rewriteSeen", "")} if "rewrite" in args else {}


@contextmanager
def _explaining_refusals(
    ws: Workspace, args: Arguments, *, may_overwrite: bool = True
) -> Iterator[None]:
    try:
        yield
    except TitleInUse as error:
        raise _title_in_use(error, error.proposed, args) from error
    except Outdated as error:
        if error.current.id == args.get("rewrite"):
            raise _title_in_use(error, _content(args), args) from error
        replacement = update.replacement(ws, error.current)
        stored = (replacement or error.current).content
        typed = _content(args)
        if "check" in typed:
            typed["check"] = {**stored.get("check", {}), **typed["check"]}
        raise Explained(
            error,
            "refusals/outdated_form",
            record=error.current,
            replacement=replacement,
            unseen=changes.since(ws, error.current, args.get("seen", "")),
            sides=changes.side_by_side([dict(stored), {**stored, **typed}]) if typed else None,
            is_edit="id" in args,
            may_overwrite=may_overwrite,
        ) from error


def _title_in_use(error: TitleInUse | Outdated, proposed: Json, args: Arguments) -> Explained:
    sides = changes.side_by_side([dict(error.current.content), proposed])
    values = {"record": error.current, "sides": sides, "seen": args.get("seen")}
    return Explained(error, "refusals/title_in_use", **values)


_CHECK = tuple(Param(field, "strings") for field in CHECK_FIELDS)
_SAVE = (
    *_CHECK,
    *(Param(field, _PARAM_KINDS[CONTENT_FIELDS[field]]) for field in _FIELDS),
    *map(Param, ("visibility", "rewrite", "rewriteSeen")),
    SEEN,
)
CALLS = {
    "editor": Call(form, tuple(map(Param, ("id", "supersedes", "candidate")))),
    "matches": Call(matches, (*_CHECK, Param("files", "strings"))),
    "add": Call(
        add, (Param("type", required=True), Param("supersedes"), Param("candidate"), *_SAVE)
    ),
    "edit": Call(
        edit, (ID, *map(Param, ("guard", "guardSeen")), Param("restore", "boolean"), *_SAVE)
    ),
    "purge": Call(purge, (ID, Param("seen", required=True))),
}
