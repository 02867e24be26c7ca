"""A second clone, for other authors and for conflicts."""

from contextlib import contextmanager

from pm_memory.store import oplog
from pm_memory.store.log_writer import ingest
from pm_memory.store.writer import Cleaner, writing
from tests.support import git, opened


@contextmanager
def teammate(ws, name="teammate"):
    """A clone that knows all that `ws` knows now."""
    root = ws.project.root
    folder = f"clone-{len(list(root.parent.iterdir()))}"
    git(root.parent, "clone", "-q", "-c", f"user.name={name}", root, folder)
    (root.parent / folder / ".memory").mkdir(exist_ok=True)
    with opened(root.parent / folder) as other:
        share(ws, other)
        yield other


def share(source, target):
    with writing(target, target.store, Cleaner(bulk=True)) as writer:
        assert ingest(writer, [op.as_json() for op in oplog.select(source.store)]).refused == []
