"""`pm init`, `install`, `uninstall` and `generate`: what each did, and what to do next."""

from contextlib import suppress
from pathlib import PurePosixPath
from shlex import quote
from typing import Any

from pm_memory import git
from pm_memory.base import config
from pm_memory.base.project import Project
from pm_memory.clients.adapters.claude_code import shared_settings_folder
from pm_memory.clients.base import all_clients, client_named
from pm_memory.clients.block import hidden_by_pm
from pm_memory.clients.config_text import label
from pm_memory.errors import PmError
from pm_memory.git.remote import refs_of_origin
from pm_memory.importers import discover, ledger
from pm_memory.install import claude_code, planning, presence
from pm_memory.install.instructions import READABLE
from pm_memory.install.plan import Plan, apply
from pm_memory.install.planning import Options
from pm_memory.install.presence import uses_plugin
from pm_memory.install.registrations import (
    Registration,
    init_registration,
    is_on_this_machine,
    on_path,
    own_script,
    registered,
    scopes_of,
)
from pm_memory.memories import team
from pm_memory.ranking import loader
from pm_memory.store.db import require_sqlite_features
from pm_memory.store.folder import located
from pm_memory.store.workspace import Workspace
from pm_memory.sync import segments
from pm_memory.sync.remotes import REF

_SYNC_BRANCH = "pm/memory"  # the name that the manual suggests
_REMOTE_SECONDS = 5  # a slow or absent network only costs the hint

Report = dict[str, Any]


def install(place: Registration, options: Options, *, dry_run: bool = False) -> Report:
    require_sqlite_features()
    plan = planning.for_install(place, options)
    if place.scope == "project":
        plan.notes += _restore_notes(place.project)
    if not dry_run:
        apply(plan)
        presence.switch(place.project, on=True)
        if place.scope == "project":
            with Workspace.open(place.project.root, source="cli") as workspace:
                _ = workspace.store  # creates it
        plan.notes += place.client.steps_left(place.project, place.scope)
    if place.scope == "user":
        plan.notes += _user_notes(place)
    else:
        plan.notes += _hidden_instructions(place.project) + _outranked_server(place)
        plan.notes += _sharing_notes(place)
    if place.is_init:
        plan.notes += _launch_folder_notes(place.project)
    return _report(place.project, plan, dry_run, target=place.client.name, scope=place.scope)


def init(project: Project, options: Options, *, dry_run: bool = False) -> Report:
    report = install(init_registration(project), options, dry_run=dry_run)
    report["notes"] += next_steps(project)
    return report


def prepare_model(project: Project, *, download: bool, progress: bool) -> Report:
    """Search works by keyword without the model, so failing to fetch it does not fail init."""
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
    return _report(place.project, plan, dry_run, target=place.client.name, scope=place.scope)


def _hand_over(place: Registration, dry_run: bool) -> list[str]:
    """The plugin serves any project that has a store, and the store stays."""
    project = place.project
    is_last = not any(other != place for other in registered(project))
    if is_last and project.has_folder and not dry_run:
        presence.switch(project, on=False)
    if not place.is_init or not claude_code.has_plugin():
        return []
    if is_last:
        return ["pm's plugin does nothing here either, until `pm init` or `/pm:setup`."]
    command = f"claude plugin disable pm@{claude_code.MARKETPLACE} --scope local"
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


def _report(project: Project, plan: Plan, dry_run: bool, **named: str) -> Report:
    files = []
    for change in plan.changes:
        path = label(change.edit.path, project.root)
        files.append({"path": path, "action": change.action, "what": change.edit.what})
    return named | {
        "project": str(project.root),
        "dryRun": dry_run,
        "changed": bool(plan.pending),
        "files": files,
        "notes": plan.notes,
    }


def _restore_notes(project: Project) -> list[str]:
    """Someone who deleted `.memory/` may have meant to start afresh."""
    has_log = project.mirror.is_file() and project.mirror.stat().st_size > 0
    has_store = (project.store_dir / "memory.db").exists() or located(project).store_is_stashed
    if has_store or not has_log:
        return []
    folders = dict.fromkeys([project.store_dir, project.mirror.parent])
    copy = label(project.mirror, project.root)
    named = " and ".join(label(folder, project.root) for folder in folders)
    return [
        f"The store was missing, so the memories are restored from {copy}. "
        f"To start afresh, delete {named}, and run `pm init` again."
    ]


def _user_notes(place: Registration) -> list[str]:
    if place.client.project_file:
        return ["It serves any project where `pm init` or `pm install` has run."]
    launch = place.current()
    if place.client.may_answer_others and not (launch and launch.share_all):
        return [
            "It may answer other people, so it gets this project's team memories only. "
            "`--share all` adds your private and global ones."
        ]
    return []


def _hidden_instructions(project: Project) -> list[str]:
    """Claude Code needs a CLAUDE.md, and some clients then stop reading an older kind of file."""
    notes = []
    for client in all_clients():
        hidden = hidden_by_pm(project.root, client.reads_first_of)
        if not hidden or not is_on_this_machine(client):
            continue
        if not client.has_server:
            notes.append(f"{client.title} no longer reads {hidden}. Move its text to AGENTS.md.")
        elif not Registration(project, client, "project").current():
            command = f"pm install --target {client.name}"
            notes.append(f"{client.title} no longer reads {hidden}. `{command}` restores that.")
    return notes


def _outranked_server(place: Registration) -> list[str]:
    if not place.client.prefers_server_of:
        return []
    other = place._replace(client=client_named(place.client.prefers_server_of))
    if other.current() in (None, place.current()):
        return []
    return [
        f"{place.client.title} starts the server in {other.client.project_file} instead of its "
        "own, and gets that one's tools. `--read-only` and `--profile` do not change them."
    ]


def _sharing_notes(place: Registration) -> list[str]:
    project, name = place.project, label(place.path, place.within)
    if project.common_dir is None or uses_plugin(project):
        return []
    repo = git.Repo(project)
    try:
        git.require_working(project)
        is_ignored = repo.ignored([name])
        is_committed = repo.head.commit and repo.tree("HEAD", [name])
    except git.GitError as problem:
        return [f"pm cannot ask git about this repository: {problem.message}"]
    if is_ignored:
        return [
            f"Git ignores {name}, so teammates and other worktrees get pm's instructions and no "
            f"tools. Run `git add -f {name}`, or have each person run "
            f"`pm install --target {place.client.name} --scope user`."
        ]
    if not is_committed:
        return ["Commit the new files: teammates and other worktrees get the tools from them."]
    return []


def _launch_folder_notes(project: Project) -> list[str]:
    if project.common_dir is None:
        return ["Without git, Claude Code runs the hooks only when started in this very folder."]
    if shared_settings_folder(project) is None:
        return [
            "In a bare clone, Claude Code runs the hooks only when started at the top of a "
            "worktree. Run `pm init` in each new one."
        ]
    return []


def next_steps(project: Project) -> list[str]:
    """What `pm init` offers, each with its command."""
    offers = _memory_offers(project)
    if project.common_dir and not (project.root / READABLE).exists():
        offers.append(f"For agents without pm, commit what `pm compile -o {READABLE}` writes.")
    if uses_plugin(project) and not on_path():
        link = f"ln -s {quote(str(own_script()))} ~/.local/bin/pm"
        return [*offers, f"Claude Code can run pm's commands. For your own terminal: `{link}`."]
    return offers + _client_offers(project)


def _memory_offers(project: Project) -> list[str]:

    has_synced, imported = False, set()
    if (project.store_dir / "memory.db").exists():
        with Workspace.open(project.root, source="cli") as workspace:
            has_synced = bool(workspace.store.meta("last_sync"))
            imported = {row.place for row in ledger.imported(workspace.store)}
    remotes = []
    with suppress(git.GitError):
        remotes = git.Repo(project).remotes()
    waiting = not has_synced and _command_for_team_memory(project, remotes)
    if waiting:  # the team has most likely imported already
        if (project.store_dir / "memory.db").exists():
            with Workspace.open(project.root) as workspace:
                workspace.store.set_meta(team.WAITING, 1)
        return [f"Your team's memory is waiting: run `{waiting}`."]
    offers = []
    found = discover.summary(project, imported)
    if found:
        offers.append(found)
    elif project.common_dir and not imported and not has_synced:
        offers.append("To look for lessons in git's history, run `pm import --discover`.")
    if "origin" in remotes and not has_synced:
        offers.append(
            "To share memories with whoever can read `origin`, run `pm sync`. "
            "`--dry-run` shows what would go."
        )
    return offers


def _command_for_team_memory(project: Project, remotes: list[str]) -> str | None:
    """The `pm sync` that would bring it, from a committed folder or from `origin`."""
    if project.common_dir is None:
        return None
    with suppress(git.GitError):
        for path in map(PurePosixPath, git.Repo(project).tracked_matching(["*.jsonl"])):
            if segments.NAME.fullmatch(path.name) and str(path).isprintable():
                return f"pm sync {quote(f'./{path.parent}')}"
        if "origin" in remotes:
            refs = refs_of_origin(project, [REF, _SYNC_BRANCH], _REMOTE_SECONDS)
            if f"refs/heads/{_SYNC_BRANCH}" in refs:
                return f"pm sync --branch {_SYNC_BRANCH}"
            if REF in refs:
                return "pm sync"
    return None


def _client_offers(project: Project) -> list[str]:
    set_up = {place.client.name for place in registered(project)}
    set_up.add(init_registration(project).client.name)
    offers = []
    for client in all_clients():
        is_used_here = client.project_file and client.project_config(project.root).is_file()
        own_files = [name for name in client.own_files if (project.root / name).exists()]
        if client.name in set_up:
            continue
        offer = f"`pm install --target {client.name}` gives it the same memory."
        if is_used_here or is_on_this_machine(client):
            offers.append(f"Found {client.title}: {offer}")
        elif own_files:
            offers.append(f"Found {own_files[0]}, which {client.title} reads: {offer}")
    return offers
