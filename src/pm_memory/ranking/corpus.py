"""What a search runs over: one keyword index, and the condition that its entries must meet."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from pm_memory.store.db import Database, listed


class Corpus(NamedTuple):
    db: Database  # has the tables of `store.keywords.schema()`
    table: str  # the rows that own entries, such as "memories m". Its `entry` needs an index.
    where: str
    params: tuple[Any, ...] = ()

    def allows(self, entry: str) -> str:
        """SQL that is true when the entry in the column `entry` may be returned."""
        return f"EXISTS (SELECT 1 FROM {self.table} WHERE entry = {entry} AND {self.where})"

    def allowed(self, entries: Iterable[int]) -> list[int]:
        query = f"SELECT j.value FROM json_each(?) j WHERE {self.allows('j.value')} ORDER BY j.key"
        return self.db.column(query, listed(entries), *self.params)

    def everything(self) -> list[int]:
        return self.db.column(f"SELECT entry FROM {self.table} WHERE {self.where}", *self.params)
