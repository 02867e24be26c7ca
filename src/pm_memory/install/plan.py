"""Plan, then apply. Planning only reads, so a file that is refused leaves every file as it was."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from rapidfuzz.distance import Levenshtein

from pm_memory.base.files import write_atomic
from pm_memory.base.project import Project, home
from pm_memory.clients.base import read_settings
from pm_memory.clients.config_text import Edit, Unusable, decode, encode, leaves, real_path
from pm_memory.errors import PmError, from_os_error, invalid
from pm_memory.install.presence import RECEIPT

_USUAL_DIFFERENCE = 64  # characters. Expecting few keeps the comparison of long files quick.


class Receipt:
    """What an install has to remember so that an uninstall gives the original bytes back.

    Taking pm's entries out nearly always does that. This covers the rest: whether a file or folder
    existed, an empty `"hooks": {}` that was already there, an entry that `--force` replaced. It
    keeps those differences, never a copy of a file, since settings files hold other tools' keys.
    """

    def __init__(self, path: Path, anchor: Path) -> None:
        self.path, self._anchor = path, anchor
        saved = _load(path)
        self.files: dict[str, Any] = saved.get("files", {})
        self.folders: dict[str, bool] = saved.get("folders", {})  # those that pm created
        self.targets: dict[str, dict[str, Any]] = saved.get("targets", {})  # client -> choices

    @classmethod
    def of(cls, project: Project, scope: str = "project") -> Self:
        if scope == "user":
            return cls(home() / "user-install.json", Path.home())
        return cls(project.private_dir / RECEIPT, project.main)

    def key(self, path: Path) -> str:
        """Relative where it can be, so that the receipt survives a move of the repository."""
        if path.is_relative_to(self._anchor):
            path = path.relative_to(self._anchor)
        return path.as_posix()

    def knows(self, path: Path) -> bool:
        return self.key(path) in self.files

    def record(self, path: Path, stripped: str, original: str | None) -> None:
        """`stripped` is the installed file without pm's part; `original` is None for no file."""
        new = original or ""
        steps = Levenshtein.opcodes(stripped, new, score_hint=_USUAL_DIFFERENCE).as_list()
        self.files[self.key(path)] = {
            "existed": original is not None,
            "stripped": _digest(stripped),
            "patch": [[start, end, new[a:b]] for tag, start, end, a, b in steps if tag != "equal"],
        }
        self.folders |= {self.key(folder): True for folder in path.parents if not folder.exists()}

    def restore(self, path: Path, stripped: str) -> str | None:
        """What to leave once pm's part is out of a file. None means no file."""
        entry = self.files.get(self.key(path), {})
        if entry.get("stripped") == _digest(stripped):
            for start, end, text in reversed(entry["patch"]):
                stripped = stripped[:start] + text + stripped[end:]
        is_empty = stripped.strip() in ("", "{}")
        return None if is_empty and not entry.get("existed") else stripped

    def save(self) -> None:
        data = {"files": self.files, "folders": self.folders, "targets": self.targets}
        if not self.files and not self.targets:
            self.path.unlink(missing_ok=True)
        elif data != _load(self.path):
            write_atomic(self.path, json.dumps(data, indent=1).encode(), 0o600)


def _load(path: Path) -> dict[str, Any]:
    saved = read_settings(path, None, "json")
    return saved if all(isinstance(part, dict) for part in saved.values()) else {}


def _digest(text: str) -> str:
    return hashlib.sha256(encode(text)).hexdigest()


class Change(NamedTuple):
    edit: Edit
    real: Path  # links are written through, never replaced
    before: bytes | None
    after: bytes | None

    @property
    def action(self) -> Literal["unchanged", "create", "delete", "update"]:
        if self.before == self.after:
            return "unchanged"
        if self.before is None:
            return "create"
        if self.after is None:
            return "delete"
        return "update"


@dataclass
class Plan:
    receipt: Receipt
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def pending(self) -> list[Change]:
        return [change for change in self.changes if change.action != "unchanged"]


def plan_install(edits: Iterable[Edit], receipt: Receipt) -> Plan:
    plan = Plan(receipt)
    for edit in _one_per_file(edits):
        try:
            change = _removing(edit, receipt) if edit.only_removes else _installing(edit, receipt)
            if edit.only_removes and change.action == "unchanged":
                continue
            for earlier in plan.changes:
                if earlier.real == change.real:
                    raise Unusable(f"and {earlier.edit.name} are one file. Unlink them.")
        except Unusable as error:
            raise invalid(f"{edit.name} {error} No file was changed.") from None
        except OSError as error:
            raise from_os_error(error) from None
        plan.changes.append(change)
    return plan


def _installing(edit: Edit, receipt: Receipt) -> Change:
    real, before = _read(edit)
    after = edit.add(decode(before or b""))
    change = Change(edit, real, before, encode(after))
    if change.action != "unchanged":
        receipt.record(real, edit.remove(after), _original(change, receipt))
    return change


def _original(change: Change, receipt: Receipt) -> str | None:
    """The file as it was before pm first touched it."""
    if change.before is None:
        return None
    edit, text = change.edit, decode(change.before)
    stripped = edit.remove(text)
    was_installed = receipt.knows(change.real) or edit.installed is None or edit.installed(text)
    if was_installed and stripped != text:
        return receipt.restore(change.real, stripped)
    return text


def plan_removal(edits: Iterable[Edit], receipt: Receipt) -> Plan:
    return plan_install([edit.undone() for edit in _one_per_file(edits)], receipt)


def _removing(edit: Edit, receipt: Receipt) -> Change:
    if leaves(edit.path, edit.within):  # pm never wrote there
        return Change(edit, edit.path, None, None)
    real, before = _read(edit)
    text = decode(before or b"")
    stripped = edit.remove(text)
    if stripped == text:
        return Change(edit, real, before, before)
    left = receipt.restore(real, stripped)
    if left is None and edit.path.is_symlink() and not receipt.knows(real):
        left = stripped  # deleting it would leave the user's link dangling
    return Change(edit, real, before, None if left is None else encode(left))


def _one_per_file(edits: Iterable[Edit]) -> list[Edit]:
    by_path: dict[Path, Edit] = {}
    for edit in edits:
        by_path[edit.path] = by_path[edit.path].then(edit) if edit.path in by_path else edit
    return list(by_path.values())


def _read(edit: Edit) -> tuple[Path, bytes | None]:
    if leaves(edit.path, edit.within):
        raise Unusable("is behind a link that leaves the working tree. Remove the link.")
    real = real_path(edit.path)
    if not os.path.lexists(real):
        nearest = next(folder for folder in real.parents if os.path.lexists(folder))
        if not nearest.is_dir():
            raise Unusable("needs a folder where there is a file. Move that file away.")
        return real, None
    if not real.is_file():
        raise Unusable("is not a regular file. Move it away.")
    return real, real.read_bytes()


def apply(plan: Plan) -> None:
    """Make every change, or none."""
    done: list[Change] = []
    try:
        for change in plan.pending:
            # A running client rewrites its own settings at any time.
            if change.before != (change.real.read_bytes() if change.real.exists() else None):
                name = change.edit.name
                raise PmError("IO_ERROR", f"{name} changed while pm was editing it. Try again.")
            _write(change, change.after)
            done.append(change)
        plan.receipt.save()
    except BaseException as error:
        for change in reversed(done):
            with suppress(OSError):
                _write(change, change.before)
                _prune(change, plan.receipt, known=True)
        if isinstance(error, OSError):
            raise from_os_error(error) from None
        raise
    for change in plan.changes:
        if change.edit.only_removes:
            _prune(change, plan.receipt, known=plan.receipt.knows(change.real))
            plan.receipt.files.pop(plan.receipt.key(change.real), None)
    plan.receipt.save()


def _write(change: Change, data: bytes | None) -> None:
    if data is None:
        change.real.unlink()
    else:
        private = change.edit.within is None and change.before is None
        write_atomic(change.real, data, 0o600 if private else None)


def _prune(change: Change, receipt: Receipt, *, known: bool) -> None:
    """Remove the emptied folders that pm made. With no receipt, any inside the working tree."""
    within = change.edit.within
    for folder in change.real.parents:
        guessed = not known and within is not None and within in folder.parents
        if not (guessed or receipt.key(folder) in receipt.folders):
            return
        try:
            folder.rmdir()
        except OSError:
            return
        receipt.folders.pop(receipt.key(folder), None)
