"""Leaving out what the caller has already."""

from collections.abc import Callable, Iterable

from pm_memory.clients.events import Event
from pm_memory.clients.instruction_files import loads_itself
from pm_memory.freshness.check import annotate
from pm_memory.model import Record
from pm_memory.store.workspace import Workspace
from pm_memory.text import compiled

_WIDER = (1, 8, 64)  # how many times the wanted number to fetch, round by round


class Loaded:
    """Knows the imported and compiled rules that the client reads from files.

    It serves one pack or delivery, since the files can change.
    """

    def __init__(
        self,
        ws: Workspace,
        keep: Callable[[Record], bool] = lambda record: True,
        event: Event | None = None,
    ) -> None:
        self._ws, self._keep = ws, keep
        self._by_source: dict[str, bool] = {}
        is_reader = event is not None and event.role == "reader"
        self._client = None if is_reader else ws.caller.client
        self._launched_in = event.launch_folder if event else ""
        self._compiled = compiled.loaded_by(self._client, ws.project.root)
        self.ids: set[str] = set()  # of those met so far that the client has

    def has(self, record: Record) -> bool:
        if self._is_compiled_as_it_is(record, self._compiled.always):
            self.ids.add(record.id)
            return True
        if not self._client or "loadedBy" not in record.source:
            return False
        key = repr([record.source.get(name) for name in ("origin", "path", "loadedBy", "copied")])
        if key not in self._by_source:
            self._by_source[key] = loads_itself(
                self._ws.project, self._client, record, self._launched_in
            )
        if self._by_source[key]:
            self.ids.add(record.id)
        return self._by_source[key]

    def with_their_files(self, ids: Iterable[str]) -> list[Record]:
        """Those of `ids` that the client loads when the agent reads one of their files."""
        hashes = self._compiled.with_their_files
        records = filter(None, map(self._ws.find, hashes.keys() & set(ids)))
        return [record for record in records if self._is_compiled_as_it_is(record, hashes)]

    def _is_compiled_as_it_is(self, record: Record, hashes: dict[str, str]) -> bool:
        """A rule file cannot say that a memory has since been edited, or has gone stale."""
        if record.id not in hashes:
            return False
        is_same = record.hash[: compiled.HASH_LENGTH] == hashes[record.id]
        return is_same and not annotate(self._ws, [record])[0].is_stale

    def lacks(self, record: Record) -> bool:
        return not self.has(record) and self._keep(record)

    def others(self, fetch: Callable[[int], list[Record]], count: int) -> list[Record]:
        """The first `count` that the caller lacks, so that a long CLAUDE.md hides nothing else."""
        for times in _WIDER:
            found = fetch(count * times)
            kept = list(filter(self.lacks, found))
            if len(kept) >= count or len(found) < count * times:
                break
        return kept[:count]
