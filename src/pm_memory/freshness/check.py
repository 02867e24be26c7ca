"""Whether a memory still matches the caller's checkout.

Hooks run this for every memory that they show, and most memories need only their files' hashes.
So the finer checks are imported when a memory first needs them.
"""

from collections.abc import Iterable
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from pm_memory import git
from pm_memory.freshness import tree
from pm_memory.freshness.findings import Finding, combined, unchecked, with_remarks
from pm_memory.model import FileAnchor, Freshness, Record, source_path
from pm_memory.store.workspace import Workspace

if TYPE_CHECKING:
    from pm_memory.freshness.code import CodeChecker
    from pm_memory.freshness.history import History


def annotate(ws: Workspace, records: Iterable[Record]) -> list[Record]:
    checker = FreshnessChecker(ws)
    return [checker.annotate(record) for record in records]


class FreshnessChecker:
    """Assesses memories against one moment of the working tree."""

    def __init__(self, ws: Workspace) -> None:
        self.ws, self.root = ws, ws.project.root
        self._branch = git.head(ws.project).branch
        self._read = cache(partial(tree.contents, self.root))

    @cached_property
    def history(self) -> "History":
        from pm_memory.freshness.history import History

        return History(self.ws)

    @cached_property
    def code(self) -> "CodeChecker":
        from pm_memory.freshness.code import CodeChecker

        return CodeChecker(self.history, self._read)

    def annotate(self, record: Record) -> Record:
        if record.freshness:
            return record
        worded, remarks = self.as_worded_here(record)
        freshness = self._assess(worded, remarks)
        if worded is not record:
            freshness = freshness._replace(stored_hash=record.hash)
        return worded._replace(freshness=freshness)

    def _assess(self, record: Record, remarks: list[str]) -> Freshness:
        about_code = self._of_files(record)
        earlier = self._earlier_revision(record, about_code)
        if earlier and earlier.summary == record.summary:
            # It says what it said before, so it is judged by what it saw then.
            record, earlier = earlier, None
            about_code = self._of_files(record)
        findings = about_code
        if record.content.get("exitCode") or record.anchors.get("scripts"):
            from pm_memory.freshness.code import command_findings

            findings = command_findings(self.history, record) + about_code
        is_dropped = record.status == "current" and self._is_dropped(record)
        if is_dropped and self.is_behind_its_file(record):
            findings.insert(0, Finding("stale", f"{record.source['path']} no longer says this"))
        elif is_dropped:
            findings.append(unchecked(record.source["path"])._replace(is_news=False))
        freshness = with_remarks(combined(findings), remarks)
        is_outdated = is_dropped or bool(freshness.note)
        saved_on = record.source.get("branch")
        is_the_trunks = saved_on in ("main", "master") and not is_outdated
        if record.endings or not (saved_on in (None, self._branch) or is_the_trunks):
            from pm_memory.freshness.branches import labelled

            freshness = labelled(self.history, record, freshness, is_outdated)
        # A person who rewords a memory with no change of code means it for every branch.
        if earlier and (is_outdated or record.source.get("kind") == "agent"):
            return with_remarks(freshness, [f"here it said: {earlier.summary}"])
        return freshness

    def current_files(self, record: Record) -> list[str]:
        """A memory's files under the names that they have now, in the same order."""
        now = {place.anchor["path"]: place.home for place in self.code.places(record)}
        return [now.get(file, file) for file in record.files]

    def is_behind_its_file(self, record: Record) -> bool:
        """Whether an import would have to change or retire a rule to agree with this checkout."""
        from pm_memory.freshness.branches import has_not_arrived

        worded, _ = self.as_worded_here(record)
        return self._is_dropped(worded) and not has_not_arrived(self.history, worded)

    def as_worded_here(self, record: Record) -> tuple[Record, list[str]]:
        """A rule that another branch has reworded keeps the words of this checkout's file."""
        branch = record.source.get("branch")
        if branch and branch != self._branch and self._is_dropped(record):
            from pm_memory.freshness.branches import earlier_wording

            earlier = earlier_wording(self.history, record)
            if earlier:
                return earlier, [f"reworded on branch {branch}"]
        return record, []

    def without_unmerged_revisions(self, record: Record) -> Record:
        """The memory as it was before another branch revised it, until that work is here."""
        return self._earlier_revision(record, self._of_files(record)) or record

    def _earlier_revision(self, record: Record, about_code: list[Finding]) -> Record | None:
        is_outdated = bool(combined(about_code).note)
        was_edited = record.source != record.origin
        is_from_elsewhere = record.source.get("branch") not in (None, self._branch)
        if record.conflicts or record.source.get("kind") == "import":
            return None
        if not is_outdated and not (was_edited and is_from_elsewhere):
            return None
        from pm_memory.freshness import branches

        return branches.before_unmerged_revisions(self.history, record, is_outdated)

    def _is_dropped(self, record: Record) -> bool:
        if not source_path(record.source):
            return False
        from pm_memory.freshness.branches import is_dropped

        return is_dropped(self.history, record)

    def _of_files(self, record: Record) -> list[Finding]:
        if not record.files:
            return []
        if all(map(self._is_untouched, record.anchors.get("files", ()))):
            return [Finding("fresh")]
        return self.code.findings(record)

    def _is_untouched(self, anchor: FileAnchor) -> bool:
        now = self._read(anchor["path"])
        if "hash" in anchor:
            return bool(now.hash == anchor["hash"])
        # A large folder has no hash. Without definitions, it only has to be there.
        return "sample" in anchor and bool(now.files) and not anchor.get("definitions")
