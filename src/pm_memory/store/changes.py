"""What some operations did to each memory: who did it, how much it weighs, before and after."""

from collections.abc import Collection, Iterable
from os.path import commonprefix
from typing import NamedTuple

from pm_memory.base.times import local_time
from pm_memory.model import Content, Fields, Json, Record, as_text, clip, main_texts
from pm_memory.store import memories, oplog, state
from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.graph_tables import readable
from pm_memory.store.log import PURGE, Item, Op, fold, payload
from pm_memory.store.memory_rows import record_of
from pm_memory.store.state import KINDS

_SHOWN_CHARS = 600  # of one field
_LEADING_CHARS = 80  # before the first difference in a longer one
_PAST_TENSE = {"settle": "settled", "pin": "pinned", "unpin": "unpinned", "undo": "undone"}


class Change(NamedTuple):
    before: Record | None  # None if the change made it
    after: Record
    ops: list[Op]  # oldest first
    successor: Record | None = None  # if the change superseded it

    @property
    def steps(self) -> list[str]:
        """Such as "edited" and "retired", oldest first."""
        steps = (_PAST_TENSE.get(op.action, f"{op.action.removesuffix('e')}ed") for op in self.ops)
        return list(dict.fromkeys(steps))

    @property
    def at(self) -> str:
        return self.ops[-1].at

    @property
    def who(self) -> str:
        """As in "ann" or "ann's agent"."""
        names = (clip(op.author, 60) + ("'s agent" if _by_agent(op) else "") for op in self.ops)
        return ", ".join(dict.fromkeys(names))

    @property
    def session(self) -> str | None:
        """The last conversation that had a part in it."""
        return next(filter(None, map(session_of, reversed(self.ops))), None)

    @property
    def ends_it(self) -> bool:
        if self.before is None or self.before.status != "current":
            return False
        return self.after.status != "current" or len(self.after.endings) > len(self.before.endings)

    @property
    def needs_approval(self) -> bool:
        """Whether it pins a team memory, or rewrites or ends one that the team relies on."""
        before, after = self.before, self.after
        if after.visibility != "team":
            return False
        if _is_pinned(after) != _is_pinned(before):
            return True
        if before is None or before.status != "current" or not relied_on_as(before):
            return False
        return self.ends_it or before.hash != after.hash

    @property
    def is_weighty(self) -> bool:
        """Whether teammates are told of it unasked. A new severe or checked rule is weighty too."""
        return self.needs_approval or (_binds(self.after) and not _binds(self.before))

    @property
    def order(self) -> tuple[bool, ...]:
        """Sorts the weightiest first."""
        is_rewritten = self.before is not None and self.before.hash != self.after.hash
        is_rule = self.after.traits.nature == "rule"
        weights = (self.needs_approval, self.is_weighty, self.ends_it or is_rewritten, is_rule)
        return (*(not weight for weight in weights), not self.after.traits.is_lasting)

    def headline(self) -> str:
        record = self.before or self.after
        marks = ", ".join(relied_on_as(record) or relied_on_as(self.after))
        kind = f"{marks} {record.type}".strip()
        return f'{record.id} {kind} "{clip(record.title, 80)}"'

    def line(self) -> str:
        line = f"{self.headline()}: {', '.join(self.steps)} by {self.who}"
        if self.steps[-1] in ("reverted", "undone"):  # which does not say what became of it
            line += f", and now {self.after.status}"
        return line

    def lines(self) -> list[str]:
        """The line, with the time, the conversation and the texts."""
        where = f", in conversation {clip(self.session, 80)}" if self.session else ""
        head = f"- {self.line()} ({local_time(self.at)}{where})"
        return [head, *(f"    {line}" for line in self.texts())]

    def texts(self) -> list[str]:
        """The text before and after, in lines for a person."""
        before, after = self.before, self.after
        if before is None:
            return [f"text: {_text(after)}"]
        if self.successor:
            return [f"before: {_text(before)}", f"after:  {_text(self.successor)}"]
        old: Fields = before.content
        new: Fields = after.content
        lines = []
        for field in dict.fromkeys([*old, *new]):
            if old.get(field) != new.get(field):
                was, now = _from_first_difference(as_text(old.get(field)), as_text(new.get(field)))
                lines += [f"{field} before: {was}", f"{field} after:  {now}"]
        return lines or [f"text: {_text(before)}"]

    def as_json(self) -> Json:
        known = self.after.as_json()
        named = ("id", "uri", "type", "title", "status", "revision", "visibility")
        return {
            **{name: known[name] for name in named},
            "changes": self.steps,
            "at": self.at,
            "author": self.ops[-1].author,
            "byAgent": any(map(_by_agent, self.ops)),
            "conversation": self.session,
            "weighty": self.is_weighty,
            "operations": len(self.ops),
            "before": self.before and _state(self.before),
            "after": _state(self.after),
        }


def relied_on_as(record: Record) -> list[str]:
    """Why an agent may not rewrite or end it unasked, if it may not."""
    # An imported command only says that a build file names it, until somebody runs it.
    is_imported = record.origin.get("kind") == "import" and record.traits.nature != "event"
    reasons = {
        "pinned": record.pinned,
        "high-severity": record.is_severe,
        "checked": bool(record.check),
        "imported": is_imported,
    }
    return [reason for reason, holds in reasons.items() if holds]


def session_of(op: Op) -> str | None:
    session = op.source.get("session")
    return session if isinstance(session, str) else None


def made_by(db: Database, ops: Iterable[Op]) -> list[Change]:
    """One for each item, the weightiest and then the latest first. `ops` need not be stored yet."""
    given = {op.id: op for op in ops if op.targets}
    targets = {target for op in given.values() for target in op.targets}
    aliases = listed(state.known_as(db, targets))
    main_ids = dict(db.execute(f"SELECT alias, id FROM aliases WHERE alias IN {LIST}", (aliases,)))
    everything = {**given, **{op.id: op for op in oplog.about(db, targets | main_ids.keys())}}
    histories: dict[str, list[Op]] = {}
    for op in sorted(everything.values(), key=lambda op: op.order):
        histories.setdefault(main_ids.get(op.targets[0], op.targets[0]), []).append(op)
    entities = (op for op in given.values() if op.kind == "entity" and "content" in payload(op))
    names = {op.targets[0]: payload(op)["content"].get("name") for op in entities}
    found = {id: _change(db, history, given, names) for id, history in histories.items()}
    changes = []
    for change in filter(None, found.values()):
        id = change.after.superseded_by
        if id and change.ends_it:
            arriving = found.get(id)
            change = change._replace(successor=arriving.after if arriving else memories.get(db, id))
        changes.append(change)
    changes.sort(key=lambda change: change.at, reverse=True)
    return sorted(changes, key=lambda change: change.order)


def without(history: list[Op], left_out: Collection[str]) -> Item | None:
    """An item as it would be if those of its operations, given oldest first, had not been made."""
    stand_ins: dict[str, list[str]] = {}  # for each that is left out, its parents
    kept = []
    for op in history:
        parents = [id for parent in op.parents for id in stand_ins.get(parent, [parent])]
        if op.id in left_out or op.payload is None:
            stand_ins[op.id] = list(dict.fromkeys(parents))
        else:
            kept.append(op._replace(parents=tuple(parents)))
    return fold(kept, KINDS) if kept else None


def _change(db: Database, history: list[Op], given: Collection[str], names: Json) -> Change | None:
    own = [op for op in history if op.id in given]
    if not own:
        return None
    purges = [op for op in history if op.kind == PURGE]
    if purges:
        op, content = purges[0], Content(type="memory", title="(erased)")
        gone = Record(op.targets[0], content, "retired", False, "team", op.id, "", "", {}, {})
        is_news = op.id in given and len(own) < len(history)
        return Change(gone._replace(status="current"), gone, [op]) if is_news else None
    until_then = history[: history.index(own[-1]) + 1]
    before, after = without(until_then, given), without(until_then, ())
    if after is None:
        return None
    return Change(before and _record(db, before, names), _record(db, after, names), own)


def _record(db: Database, item: Item, names: Json) -> Record:
    if item.kind != "memory":
        content = readable(db, item.kind, item.content, names)
        item = item._replace(content={**content, "type": item.kind})
    return record_of(item)


def _is_pinned(record: Record | None) -> bool:
    return record is not None and record.pinned and record.status == "current"


def _state(record: Record) -> Json:
    return {**record.content, "status": record.status, "pinned": record.pinned}


def _binds(record: Record | None) -> bool:
    return bool(record and record.status == "current" and (record.is_severe or record.check))


def _from_first_difference(old: str, new: str) -> tuple[str, str]:
    start = len(commonprefix([old, new])) - _LEADING_CHARS  # noqa: RUF071 (not paths)
    if start > 0 and max(len(old), len(new)) > _SHOWN_CHARS:
        old, new = f"…{old[start:]}", f"…{new[start:]}"
    return clip(old, _SHOWN_CHARS), clip(new, _SHOWN_CHARS)


def _by_agent(op: Op) -> bool:
    return op.source.get("kind") in ("agent", "hook")


def _text(record: Record) -> str:
    return clip(": ".join(main_texts(record.content)), _SHOWN_CHARS)
