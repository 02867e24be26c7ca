"""Which files each of `pm init`, `install`, `uninstall` and `generate` edits."""

from pathlib import Path
from typing import NamedTuple

from pm_memory.base.profiles import PROFILES
from pm_memory.base.project import Project
from pm_memory.clients.catalog import CLAUDE_CODE, CLIENTS
from pm_memory.clients.config_files import real_path
from pm_memory.clients.launch import Launch
from pm_memory.errors import invalid
from pm_memory.install import claude_settings, memory_folder
from pm_memory.install.instructions import block_edit, skill_edit
from pm_memory.install.plan import Edit, Plan, plan_install, plan_removal
from pm_memory.install.plugin import is_plugin_source, plugin_edits
from pm_memory.install.receipt import Receipt
from pm_memory.install.registrations import Registration


class Options(NamedTuple):
    """None keeps what is installed, so a plain second run never undoes an earlier choice."""

    profile: str | None = None
    read_only: bool | None = None
    hooks: bool | None = None
    auto_memory: bool = True  # false turns Claude Code's own memory off
    force: bool = False


def init_registration(project: Project) -> Registration:
    return Registration(project, CLAUDE_CODE, "project")


def project_registrations(project: Project) -> list[Registration]:
    places = (Registration(project, c, "project") for c in CLIENTS if c.project_file)
    return [place for place in places if place.current()]


def for_install(place: Registration, options: Options) -> Plan:
    project, launch = place.project, _launch(place, options)
    receipt = Receipt.of(project, place.scope)
    choices = receipt.targets.setdefault(place.client.name, {})
    if place.scope == "user":
        if place.client.project_file is None:  # its entry names this project
            project.require_initialised()
        return plan_install([place.edit(launch, force=options.force)], receipt)
    _require_sound(project)
    edits = [memory_folder.config_edit(project), memory_folder.ignore_edit(project)]
    edits += memory_folder.placeholder_edits(project)
    edits += committed_edits(place, launch, force=options.force)
    if place.client is not CLAUDE_CODE:
        return plan_install(edits, receipt)
    if options.hooks is not None:
        choices["hooks"] = options.hooks
    if not options.auto_memory:
        claude_settings.choose_auto_memory_off(project, choices)
    edits += claude_settings.settings_edits(project, choices, auto_memory=options.auto_memory)
    plan = plan_install(edits + claude_settings.exclude_edits(project), receipt)
    plan.notes += claude_settings.settings_notes(project)
    return plan


def _launch(place: Registration, options: Options) -> Launch:
    current = place.current() or Launch()
    if (profile := options.profile or current.profile) not in PROFILES:
        raise invalid(f"`--profile` must be one of: {', '.join(PROFILES)}.")
    return Launch(profile, current.read_only if options.read_only is None else options.read_only)


def _require_sound(project: Project) -> None:
    project.require_contained()
    if project.git_dir is None and project.root == Path.home().resolve():
        # Its CLAUDE.md, .mcp.json and store would be picked up by every folder below it.
        raise invalid("your home folder is not a project. Run this in a project's folder.")


def committed_edits(place: Registration, launch: Launch, *, force: bool = False) -> list[Edit]:
    """What a client needs in the repository: the server, the block and perhaps the skill."""
    root = place.project.root
    edits = [place.edit(launch, force=force)]
    if instructions := place.client.instructions(root):
        edits.append(block_edit(root, instructions, _taught(place, launch)))
    if place.client is CLAUDE_CODE:
        edits.append(skill_edit(root, launch, force=force))
    return edits


def _fellow_readers(place: Registration) -> list[Registration]:
    """The other registered clients that read the same instructions file, or a link to it."""

    def file_of(reader: Registration) -> Path | None:
        path = reader.client.instructions(place.project.root)
        return real_path(path) if path else None

    others = (other for other in project_registrations(place.project) if other != place)
    return [other for other in others if file_of(other) == file_of(place)]


def _taught(place: Registration, launch: Launch) -> Launch:
    """A block that clients share teaches the most that any of them can do."""
    launches = [launch, *(other.current() or launch for other in _fellow_readers(place))]
    profile = "graph" if all(each.profile == "graph" for each in launches) else "core"
    return Launch(profile, all(each.read_only for each in launches))


def for_uninstall(place: Registration) -> Plan:
    project, receipt = place.project, Receipt.of(place.project, place.scope)
    choices = receipt.targets.pop(place.client.name, {})
    if place.scope == "user":
        return plan_removal([place.edit(Launch())], receipt)
    edits = committed_edits(place, Launch())
    if _fellow_readers(place):
        edits = [edit for edit in edits if edit.what != "instructions"]
    if place.client is CLAUDE_CODE:
        edits += claude_settings.settings_edits(project, choices, auto_memory=True)
        edits += claude_settings.exclude_edits(project, always=True)
    others = [other.client.name for other in project_registrations(project) if other != place]
    if not others:
        edits.append(memory_folder.config_edit(project))
    plan = plan_removal(edits, receipt)
    if others:
        plan.notes.append(f"pm is still registered here for: {', '.join(others)}.")
    return plan


def for_generate(project: Project) -> Plan:
    """Only files that belong in git, so that the check gives the same answer in CI."""
    _require_sound(project)
    source = is_plugin_source(project.root)
    if not source:
        project.require_initialised()
    edits = [memory_folder.config_edit(project, refresh=source), memory_folder.ignore_edit(project)]
    for place in expected_registrations(project):
        for edit in committed_edits(place, place.current() or Launch()):
            shared = [e for e in edits if e.what == edit.what == "instructions"]
            if real_path(edit.path) not in (real_path(other.path) for other in shared):
                edits.append(edit)
    return plan_install(edits + (plugin_edits(project.root) if source else []), Receipt.of(project))


def expected_registrations(project: Project) -> list[Registration]:
    """The clients that this project is set up for, even if an entry has since gone missing."""
    installed = Receipt.of(project).targets
    places = [Registration(project, c, "project") for c in CLIENTS if c.project_file]
    expected = [place for place in places if place.current() or place.client.name in installed]
    return expected or [init_registration(project)]
