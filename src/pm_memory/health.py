"""The state of a project's memory: figures for `pm status`, and checks for `pm doctor`."""

from collections import Counter
from collections.abc import Iterator

from pm_memory import __version__, git
from pm_memory.base import config, faults
from pm_memory.base.faults import Check
from pm_memory.delivery import start
from pm_memory.documents import index as documents
from pm_memory.errors import PmError
from pm_memory.importers.run import check_imports, new_adrs, repair_imports
from pm_memory.memories import conflicts, team
from pm_memory.memory_types import COMMAND
from pm_memory.model import Json
from pm_memory.ranking import loader
from pm_memory.search import indexing
from pm_memory.search.tools import bullet
from pm_memory.store import db as database
from pm_memory.store import memories, migrations, mirror, recovery
from pm_memory.store.db import coded_errors
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Reply, Tool

_FIX = "Run `pm doctor --fix`."
_NEVER_RUN = f"{memories.CURRENT} AND {memories.field('evidence')} = 'declared'"


def status(ws: Workspace) -> Json:
    counts: Counter[str] = Counter()
    for db in ws.stores():
        counts.update(memories.counts(db))
        declared = db.value(f"SELECT count(*) FROM memories m WHERE {_NEVER_RUN}")
        counts += Counter({COMMAND.name: -declared, "unverified_command": declared})
    model = loader.configured(ws.settings)
    ready = model if model and loader.is_ready(model) else None
    return {
        "version": __version__,
        "memories": counts.total(),
        "counts": dict(counts),
        **documents.status(ws),
        "leftOutAtStart": start.count_left_out(ws),
        "newAdrs": new_adrs(ws),
        "operations": ws.store.value("SELECT count(*) FROM ops"),
        "conflicts": conflicts.count(ws.store),
        "mode": "hybrid" if ready else "lexical",
        "model": {"name": model and model.name, "ready": ready is not None},
        "embeddingBacklog": indexing.backlog(ws, ready.identity) if ready else None,
        "lastSync": ws.store.meta("last_sync"),
        "unsent": team.unsent(ws.store).memories,
        "sync": team.sync_state(ws),
    }


def check(ws: Workspace) -> Iterator[Check]:
    for visibility in ws.store_files():
        name = "global store" if visibility == "global" else "store"
        damage = _store_fault(ws, visibility)
        if damage:
            yield Check(name, False, str(damage))
            continue
        count = sum(memories.counts(ws.store_for(visibility)).values())
        yield Check(name, True, f"sound; current memories: {count}")
        if visibility == "team":
            yield Check("last sync", True, team.sync_state(ws))
    yield _mirror_check(ws)
    if ws.project.git_dir or ws.project.lacks_git_folder:
        yield _git_check(ws)
    caches = ", ".join(_damaged_caches(ws))
    yield Check("caches", not caches, f"damaged: {caches}" if caches else "sound", _FIX)
    yield from check_imports(ws)
    problems = ws.settings.problems
    where = f"Edit {config.team_file(ws.project)} or your personal settings."
    yield Check("settings", not problems, "; ".join(problems) or "valid", where)
    yield _model_check(ws)
    fault = faults.last(ws.project)
    yield Check("hook runs", not fault, fault or "no faults", f"Remove the cause. {_FIX}")


def repair(ws: Workspace, *, progress: bool) -> Iterator[str]:
    """Fix what can be fixed, saying what was done."""
    for visibility, (path, copy) in ws.store_files().items():
        fault = _store_fault(ws, visibility)
        if fault is None:
            db = ws.store_for(visibility)
            with db.transaction():
                recovery.rebuild(db)
        elif fault.code == "STORE_DAMAGED":
            ws.close()
            kept = recovery.replace_damaged(path, copy, ws.caller.wait)
            yield f"Rebuilt {path.name} from the copy of the log. The damaged file is {kept}."
    for name in _damaged_caches(ws):
        ws.close()
        database.remove(ws.project.store_dir / name)
        yield f"Removed the damaged cache {name}."
    yield from repair_imports(ws)
    faults.clear(ws.project)
    model = loader.configured(ws.settings)
    if model and not loader.is_ready(model, thorough=True):
        try:
            loader.fetch(model, progress)
            yield f"Fetched {model.name}."
        except PmError as error:
            yield str(error)


def _git_check(ws: Workspace) -> Check:
    try:
        ws.project.require_git_folder()
        git.require_working(ws.project)
    except git.GitError as error:
        effect = "Until then pm cannot follow moved code or branches, and imports are private."
        return Check("git", False, str(error), effect)
    except PmError as error:
        advice = "Run `pm export` here, and `pm import` in the repository, to keep what was saved."
        return Check("git", False, str(error), advice)
    return Check("git", True, "reads this repository")


def _mirror_check(ws: Workspace) -> Check:
    name = "copy of the log"
    kept = recovery.unread_lines(ws.store_path)
    if kept.exists():
        advice = f"Read them in {kept}, save again what is missing, then delete that file."
        return Check(name, False, "a restore could not read some of its lines", advice)
    damaged = mirror.damage(ws.project.mirror)
    if damaged:
        return Check(name, False, f"damaged lines: {len(damaged)}", _FIX)
    return Check(name, True, "sound")


def _store_fault(ws: Workspace, visibility: str) -> PmError | None:
    path = ws.store_files()[visibility][0]
    try:
        with coded_errors():
            # Opening it fully reads tables that may be the ones that are lost.
            damage = migrations.store_damage(path, ws.caller.wait)
            if damage:
                return PmError("STORE_DAMAGED", f"{damage}. {_FIX}")
            memories.counts(ws.store_for(visibility))
    except PmError as error:
        return error
    return None


def _damaged_caches(ws: Workspace) -> list[str]:
    caches = sorted(set(ws.project.store_dir.glob("*.db")) - {ws.store_path})
    return [path.name for path in caches if migrations.is_damaged(path, ws.caller.wait)]


def _model_check(ws: Workspace) -> Check:
    model = loader.configured(ws.settings)
    if model is None:
        return Check("model", True, "switched off: search is by keyword")
    if not model.folder.exists() and not model.is_local:
        return Check("model", True, "not downloaded: search is by keyword until `pm doctor --fix`")
    if not loader.is_ready(model, thorough=True):
        return Check("model", False, f"{model.name} is incomplete or damaged", _FIX)
    reason = loader.load(ws).reason
    return Check("model", not reason, reason or f"{model.name} loads")


def in_words(data: Json) -> Iterator[tuple[str, str]]:
    """What `status` found, under headings, without those that have nothing to say."""
    counts = ", ".join(f"{count} {type}" for type, count in data["counts"].items())
    yield "Memories", f"{data['memories']} ({counts})" if counts else "none yet"
    if data["leftOutAtStart"]:
        left_out = f"no room for {data['leftOutAtStart']} titles without files"
        yield "Start pack", f"{left_out}: they come when they match. `/pm-review` helps"
    if data["documents"] or data["documentBacklog"]:
        unread = f", and {data['documentBacklog']} to read" if data["documentBacklog"] else ""
        yield "Documents", f"{data['documents']}{unread}"
    for document in data["skippedDocuments"][:5]:
        yield "Skipped", f"{document['path']}: {document['reason']}"
    if data["newAdrs"]:
        yield "New ADRs", f"{len(data['newAdrs'])}: run `pm import --discover --only adrs`"
    if data["conflicts"]:
        yield "Conflicts", f"{data['conflicts']}: see `pm conflicts`"
    search = f"hybrid, {data['model']['name']}" if data["model"]["ready"] else "by keyword only"
    if data["embeddingBacklog"]:
        search += f", {data['embeddingBacklog']} to embed"
    yield "Search", search
    yield "Last sync", data["sync"]


def _status_tool(ws: Workspace, args: Arguments) -> Reply:
    data = status(ws)
    return Reply(data, "\n".join(bullet(f"{name}:", text) for name, text in in_words(data)))


TOOLS = (
    Tool(
        "status",
        "Call when results look incomplete, to see counts, backlogs, the model and the last sync.",
        "",
        (),
        _status_tool,
        read_only=True,
    ),
)
