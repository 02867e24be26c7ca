"""`pm init`, `install`, `uninstall` and `generate`, each reporting what it did as plain data."""

from typing import Any

from pm_memory.base.faults import Check
from pm_memory.base.project import Project
from pm_memory.errors import PmError
from pm_memory.install import advice, claude_settings, planning, presence
from pm_memory.install.checks import check_launch
from pm_memory.install.plan import Plan, apply, label
from pm_memory.install.planning import Options
from pm_memory.install.registrations import Registration, registered, scopes_of
from pm_memory.store.db import require_sqlite_features
from pm_memory.store.workspace import Workspace

Report = dict[str, Any]


def install(place: Registration, options: Options, *, dry_run: bool = False) -> Report:
    require_sqlite_features()
    plan = planning.for_install(place, options)
    if place.scope == "project":
        plan.notes += advice.restore_notes(place.project)
    if not dry_run:
        apply(plan)
        presence.switch(place.project, on=True)
        if place.scope == "project":
            _create_store(place.project)
        plan.notes += place.client.steps_left(place.project, place.scope)
    plan.notes += advice.install_notes(place)
    named = {"target": place.client.name, "scope": place.scope}
    return named | _report(place.project, plan, dry_run)


def init(project: Project, options: Options, *, dry_run: bool = False) -> Report:
    report = install(planning.init_registration(project), options, dry_run=dry_run)
    report["notes"] += advice.next_steps(project)
    return report


def _create_store(project: Project) -> None:
    with Workspace.open(project.root, source="cli") as workspace:
        _ = workspace.store


def prepare_model(project: Project, *, download: bool, progress: bool) -> Report:
    """Search works by keyword without the model, so failing to fetch it does not fail init."""
    from pm_memory.base import config
    from pm_memory.ranking import loader

    model = loader.configured(config.load(project))
    if model is None:
        return {"ready": False, "detail": "the model is switched off, so search is by keyword"}
    if not loader.is_ready(model):
        later = "Search is by keyword until `pm init` fetches the model."
        if not download:
            return {"ready": False, "detail": f"not downloaded. {later}"}
        try:
            loader.fetch(model, progress=progress)
        except PmError as error:
            return {"ready": False, "detail": f"{error.message} {later}"}
    return {"ready": True, "detail": "search by meaning is ready"}


def closing_checks(project: Project) -> list[Check]:
    return check_launch(planning.init_registration(project))


def uninstall(place: Registration, *, dry_run: bool = False) -> Report:
    plan = planning.for_uninstall(place)
    if not dry_run:
        apply(plan)
    for scope in scopes_of(place.client):
        if scope != place.scope and place._replace(scope=scope).current():
            command = f"pm uninstall --target {place.client.name} --scope {scope}"
            plan.notes.append(f"It is also registered at {scope} scope: `{command}`.")
    if place.scope == "project":
        plan.notes += _hand_over(place, dry_run)
    if place.scope == "project" and place.project.store_dir.is_dir():
        store = label(place.project.store_dir, place.project.root)
        plan.notes.append(f"The memories stay in {store}.")
    named = {"target": place.client.name, "scope": place.scope}
    return named | _report(place.project, plan, dry_run)


def _hand_over(place: Registration, dry_run: bool) -> list[str]:
    """The plugin serves any project that has a store, and the store stays."""
    project = place.project
    is_last = not any(other != place for other in registered(project))
    if is_last and project.has_folder and not dry_run:
        presence.switch(project, on=False)
    if place != planning.init_registration(project) or not claude_settings.has_plugin():
        return []
    if is_last:
        return ["pm's plugin does nothing here either, until `pm init` or `/pm:setup`."]
    command = f"claude plugin disable pm@{claude_settings.MARKETPLACE} --scope local"
    return [f"pm's plugin now serves this project in Claude Code. To stop that: `{command}`."]


def leave(project: Project, *, dry_run: bool = False) -> Report:
    """One person opts out, in every client. The team's files stay."""
    project.require_initialised()
    plan = planning.for_leaving(project)
    if not dry_run:
        apply(plan)
        presence.switch(project, on=False)
    plan.notes.append("pm is off for you in this clone, in every agent. `pm init` turns it on.")
    return _report(project, plan, dry_run)


def generate(project: Project, *, check: bool = False) -> Report:
    plan = planning.for_generate(project)
    if not check and plan.pending:
        apply(plan)
    return _report(project, plan, check)


def _report(project: Project, plan: Plan, dry_run: bool) -> Report:
    files = []
    for change in plan.changes:
        path = label(change.edit.path, project.root)
        files.append({"path": path, "action": change.action, "what": change.edit.what})
    return {
        "project": str(project.root),
        "dryRun": dry_run,
        "changed": bool(plan.pending),
        "files": files,
        "notes": plan.notes,
    }
