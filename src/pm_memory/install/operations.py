"""`pm init`, `install`, `uninstall` and `generate`, each reporting what it did as plain data."""

from typing import Any

from pm_memory.base import git
from pm_memory.base.check import Check
from pm_memory.base.project import Project
from pm_memory.errors import PmError
from pm_memory.install import planning
from pm_memory.install.checks import check_path, check_server
from pm_memory.install.plan import Plan, apply, apply_removal, label
from pm_memory.install.planning import Options
from pm_memory.install.presence import shared_settings_folder
from pm_memory.install.registrations import Registration, scopes_of
from pm_memory.store.workspace import Workspace

Report = dict[str, Any]


def install(place: Registration, options: Options, *, dry_run: bool = False) -> Report:
    plan = planning.for_install(place, options)
    if not dry_run:
        apply(plan)
    if place.scope == "project":
        plan.notes += _worktree_notes(place)
        if not dry_run:
            _create_store(place.project)
    elif place.client.project_file:
        plan.notes.append("It serves any project where `pm init` or `pm install` has run.")
    named = {"target": place.client.name, "scope": place.scope}
    return named | _report(place.project, plan, dry_run)


def init(project: Project, options: Options, *, dry_run: bool = False) -> Report:
    from pm_memory.features.importers import discover

    report = install(planning.init_registration(project), options, dry_run=dry_run)
    if found := discover.summary(project, _imported_places(project)):
        report["notes"].append(found)
    return report


def _imported_places(project: Project) -> set[tuple[str, str]]:
    from pm_memory.features.importers import ledger

    if not (project.store_dir / "memory.db").exists():
        return set()
    with Workspace.open(project.root, source="cli") as workspace:
        return {row.place for row in ledger.imported(workspace.store)}


def _create_store(project: Project) -> None:
    with Workspace.open(project.root, source="cli") as workspace:
        _ = workspace.store


def _worktree_notes(place: Registration) -> list[str]:
    project = place.project
    if place != planning.init_registration(project):
        return []
    if project.common_dir is None:
        return ["Without git, Claude Code runs the hooks only when started in this very folder."]
    notes = []
    if shared_settings_folder(project) is None:
        notes.append(
            "In a bare clone, Claude Code runs the hooks only when started at the top of a "
            "worktree. Run `pm init` in each new one."
        )
    if git.ask(project.root, "cat-file", "-e", "HEAD:.mcp.json") is None:
        notes.append("Commit the new files: teammates and other worktrees get the tools from them.")
    return notes


def prepare_model(project: Project, *, download: bool, progress: bool) -> Report:
    """Search works by keyword without the model, so failing to fetch it does not fail init."""
    from pm_memory.base import config
    from pm_memory.core.ranking import model_files

    if (model := model_files.configured(config.load(project))) is None:
        return {"ready": False, "detail": "the model is switched off, so search is by keyword"}
    if not model_files.is_ready(model):
        later = "Search is by keyword until `pm init` fetches the model."
        if not download:
            return {"ready": False, "detail": f"not downloaded. {later}"}
        try:
            model_files.fetch(model, progress=progress)
        except PmError as error:
            return {"ready": False, "detail": f"{error.message} {later}"}
    return {"ready": True, "detail": "search by meaning is ready"}


def closing_checks(project: Project) -> list[Check]:
    return [check_path(project), check_server(planning.init_registration(project))]


def uninstall(place: Registration, *, dry_run: bool = False) -> Report:
    plan = planning.for_uninstall(place)
    if not dry_run:
        apply_removal(plan)
    for scope in scopes_of(place.client):
        if scope != place.scope and place._replace(scope=scope).current():
            command = f"pm uninstall --target {place.client.name} --scope {scope}"
            plan.notes.append(f"It is also registered at {scope} scope: `{command}`.")
    if place.scope == "project" and place.project.store_dir.is_dir():
        store = label(place.project.store_dir, place.project.root)
        plan.notes.append(f"The memories stay in {store}.")
    named = {"target": place.client.name, "scope": place.scope}
    return named | _report(place.project, plan, dry_run)


def generate(project: Project, *, check: bool = False) -> Report:
    plan = planning.for_generate(project)
    if not check and plan.pending:
        apply(plan)
    return _report(project, plan, check)


def _report(project: Project, plan: Plan, dry_run: bool) -> Report:
    files = [
        {"path": label(c.edit.path, project.root), "action": c.action, "what": c.edit.what}
        for c in plan.changes
    ]
    return {
        "project": str(project.root),
        "dryRun": dry_run,
        "changed": bool(plan.pending),
        "files": files,
        "notes": plan.notes,
    }
