"""The one way into the log. Whatever passes through here is redacted first."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import permutations
from typing import Any, TypeVar

from pm_memory.base import git
from pm_memory.base.memory import Json
from pm_memory.base.redact.scrub import redact, redact_under
from pm_memory.base.text import storable
from pm_memory.errors import PmError, invalid
from pm_memory.store import guards, memories, mirror, oplog, quotations, remnants, state
from pm_memory.store.db import LIST, Database, listed
from pm_memory.store.log import ops
from pm_memory.store.log.ops import Clock, Op
from pm_memory.store.payloads import check_payload
from pm_memory.store.workspace import Workspace

T = TypeVar("T")
# The fields in which people write freely, of a memory or a note.
_PROSE_FIELDS = ("title", "task", "topic", "when", "summary", "reasoning", "outcome", "content")


class Cleaner:
    """Redacts every string in a value, and remembers what it found."""

    def __init__(self, *, bulk: bool = False) -> None:
        self.bulk = bulk  # redact what a single save would refuse
        self.kinds: list[str] = []
        self._clean: set[str] = set()

    def __call__(self, value: T) -> T:
        result: Any = value
        if isinstance(value, str):
            result = self._text(value)
        elif isinstance(value, list | tuple):
            result = [self(item) for item in value]
        elif isinstance(value, dict):
            result = {self(name): self(item) for name, item in value.items()}
            self._across_fields(result)
        return result  # type: ignore[no-any-return]

    def under(self, title: str, text: str) -> str:
        """`text` without a secret that `title` gives away. Both have been cleaned already."""
        redacted = redact_under(title, text)
        self.kinds += redacted.kinds
        return redacted.text

    def _across_fields(self, fields: Json) -> None:
        """Any short field may say that another holds a secret."""
        names = [name for name in _PROSE_FIELDS if isinstance(fields.get(name), str)]
        for label, name in permutations(names, 2):
            fields[name] = self.under(fields[label], fields[name])

    def _text(self, text: str) -> str:
        if text in self._clean:
            return text
        redacted = redact(storable(text), block=not self.bulk)
        self.kinds += redacted.kinds
        if len(self._clean) > 20_000:
            self._clean.clear()
        self._clean.add(redacted.text)
        return redacted.text


class Writer:
    """Appends operations inside one transaction. Get one from `writing`."""

    def __init__(self, db: Database, clean: Cleaner, author: str = "", source: Json | None = None):
        self.db = db
        self.clean = clean
        self.added: list[Op] = []
        self.differing: list[str] = []  # items of which an operation arrived with other text
        self.purged: list[Json] = []  # the content that its purges have erased
        self._author = author
        self._source = source or {}

    def append(
        self,
        kind: str,
        ids: Sequence[str],
        visibility: str,
        action: str,
        registers: Json,
        source: Json | None = None,
    ) -> str:
        """Change the item that `ids` names, or make one if it is empty. Returns the item's id.

        `registers` holds any of `content` (with its `key`), `status` (with `by`), `pinned` and
        `anchors`. Several ids make their items one.
        """
        targets = tuple(dict.fromkeys([*ids, *state.known_as(self.db, ids)] or [ops.new_item_id()]))
        if ids and self._source.get("kind") == "agent":
            self._require_guard_kept(ids[0], registers)
        parents, clock = self._follow(targets)
        payload = {"action": action, "at": ops.timestamp(), **registers}
        payload["source"] = {k: v for k, v in {**self._source, **(source or {})}.items() if v}
        envelope = (self.db.meta("node"), self.clean(self._author), clock, parents, targets)
        op = Op(ops.new_op_id(), ops.VERSION, kind, *envelope, visibility, self.clean(payload), {})
        ops.check_size(op.as_json())
        check_payload(op)
        self._add(op)
        state.refresh(self.db, targets)
        return str(
            self.db.value("SELECT id FROM aliases WHERE alias = ?", targets[0]) or targets[0]
        )

    def receive(self, op: Op) -> bool:
        """Add an operation made elsewhere, unless it is known. Raises PmError if it is unsound.

        Call `state.refresh` on the targets afterwards: `ingest` does.
        """
        if oplog.is_whole(self.db, op.id):
            if oplog.differs(self.db, op):
                self.differing += op.targets[:1]
            return False
        cleaned = op._replace(**{f: self.clean(getattr(op, f)) for f in ("author", "extra")})
        cleaned = cleaned._replace(payload=self.clean(op.payload))
        check_payload(cleaned)
        other = self.db.value(
            "SELECT visibility FROM op_targets t JOIN ops USING (seq) "
            f"WHERE t.target IN {LIST} AND visibility != ?",
            listed(op.targets),
            op.visibility,
        )
        if other:
            raise invalid(f"a {op.visibility} operation cannot change a {other} memory.")
        return self._add(cleaned._replace(altered=op.altered or cleaned != op))

    def _require_guard_kept(self, id: str, registers: Json) -> None:
        """A guard would be worth little if the agent that it stops could take its rule away."""
        if id in guards.modes(self.db) and (old := memories.get(self.db, id)):
            files = registers.get("content", old.content).get("files", ())
            if registers.get("status", "current") != "current" or set(old.files) - set(files):
                raise invalid(
                    f"the user has guarded {id}, so only they can end it or narrow its files. "
                    f"Ask them to run `pm edit {id} --guard off`."
                )

    def _add(self, op: Op) -> bool:
        if op.kind == ops.PURGE:
            self.purged += quotations.revisions_of(self.db, op.targets)
        if stored := oplog.add(self.db, op):
            self.added.append(stored)
        return stored is not None

    def _follow(self, targets: Sequence[str]) -> tuple[tuple[str, ...], Clock]:
        query = f"SELECT heads, clock FROM items WHERE id IN {LIST}"
        rows = [[json.loads(v) for v in row] for row in self.db.execute(query, (listed(targets),))]
        newest = max((tuple(clock) for _, clock in rows), default=(0, 0))
        clock = ops.next_clock(tuple(json.loads(self.db.meta("clock") or "[0, 0]")), newest)
        self.db.set_meta("clock", json.dumps(clock))
        return tuple(head for heads, _ in rows for head in heads), clock


@contextmanager
def writing(ws: Workspace, db: Database, clean: Cleaner | None = None) -> Iterator[Writer]:
    """One durable transaction on a store, on behalf of the workspace's caller."""
    from pm_memory.store.recovery import reconcile

    require_writable(ws)
    source: Json = {"kind": ws.source, "caller": ws.caller, "session": ws.session}
    if db is ws.store:  # a global memory belongs to no branch
        source |= git.head(ws.project)._asdict()
    writer = Writer(db, clean or Cleaner(), git.author(ws.project.root), source)
    try:
        with db.transaction():
            reconcile(db)
            yield writer
            if writer.purged:
                quotations.erase(ws, db, writer.purged)
            if writer.added:
                mirror.append(db, writer.added)
    except BaseException:
        if writer.added:  # a refused write must not come back with a later restore
            with suppress(Exception), db.transaction():
                mirror.drop_uncommitted(db)
        raise
    if any(op.kind == ops.PURGE for op in writer.added) and db.meta("traces"):
        remnants.remove(db)


def require_writable(ws: Workspace) -> None:
    if ws.read_only:
        raise PmError("WRITES_DISABLED", "this server is read-only. Restart it with writes on.")
