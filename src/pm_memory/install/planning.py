"""Which files each of `pm init`, `install`, `uninstall` and `generate` edits."""

from pathlib import Path
from typing import Any, NamedTuple

from pm_memory.base.config import PROFILES
from pm_memory.base.project import Project
from pm_memory.clients.base import Setup, all_clients
from pm_memory.clients.block import AGENTS, has_own_text
from pm_memory.clients.config_text import Edit, real_path
from pm_memory.errors import invalid
from pm_memory.install import claude_code, memory_folder
from pm_memory.install.claude_code import is_plugin_source, plugin_edits
from pm_memory.install.hooks import has_hooks, hook_edits
from pm_memory.install.instructions import INSTRUCTIONS, block_edit, has_only_the_block, skill_edits
from pm_memory.install.plan import Plan, Receipt, plan_install, plan_removal
from pm_memory.install.registrations import Launch, Registration, init_registration, registered

Choices = dict[str, Any]


class Options(NamedTuple):
    """None keeps what is installed, so a plain second run never undoes an earlier choice."""

    profile: str | None = None
    read_only: bool | None = None
    hooks: bool | None = None
    auto_memory: bool = True  # false turns Claude Code's own memory off
    force: bool = False
    share: str | None = None  # `team` or `all`
    plugin: bool = False  # Claude Code's server, hooks and skills come from pm's plugin


def expected_registrations(project: Project) -> list[Registration]:
    """The clients that this project is set up for, even if an entry has since gone missing."""
    installed = Receipt.of(project).targets
    places = [Registration(project, each, "project") for each in all_clients() if each.project_file]
    expected = [place for place in places if place.current() or place.client.name in installed]
    return expected or [init_registration(project)]


def for_install(place: Registration, options: Options) -> Plan:
    if place.scope == "project":
        _require_sound(place.project)
    elif place.client.project_file is None:  # its entry names this project
        place.project.require_initialised()
    receipt = Receipt.of(place.project, place.scope)
    choices = receipt.targets.setdefault(place.client.name, {})
    if options.hooks is False and not place.client.has_server:
        raise invalid(f"{place.client.title} reaches pm only through hooks. Drop `--no-hooks`.")
    choices["hooks"] = choices.get("hooks", True) if options.hooks is None else options.hooks
    if place.is_init:
        choices["plugin"] = options.plugin
        if options.plugin and (options.profile or options.read_only or options.hooks is False):
            raise invalid("the plugin has no options. For those, install pm and run it yourself.")
    other = _other_project_served(place)
    plan = _plan(place, options, receipt, choices)
    if other:
        plan.notes.append(f"{place.client.title} serves one project: this one in place of {other}.")
    return plan


def _other_project_served(place: Registration) -> str | None:
    """A client with no working folder has one entry, which names the project that it serves."""
    launch = place.current()
    if place.client.project_file or not launch or not launch.project:
        return None
    served = Path(launch.project)
    if served in (place.project.root, place.project.main) or not served.is_dir():
        return None
    return launch.project


def for_repair(place: Registration) -> Plan:
    """Brings what is there up to date. It makes no choice that the person has not made."""
    _require_sound(place.project)
    receipt = Receipt.of(place.project, place.scope)
    choices = receipt.targets.get(place.client.name, {})
    if place.is_init:
        receipt.targets[place.client.name] = choices
    return _plan(place, Options(), receipt, choices)


def wants_hooks(place: Registration, choices: Choices) -> bool:
    """Without a choice in the receipt, `pm init` always wanted hooks, and others keep theirs."""
    if "hooks" in choices:
        return bool(choices["hooks"]) and not choices.get("plugin")
    return place.is_init or has_hooks(place)


def _plan(place: Registration, options: Options, receipt: Receipt, choices: Choices) -> Plan:
    project, launch = place.project, _launch(place, options)
    edits = []
    if place.scope == "project":
        edits += [memory_folder.config_edit(project), memory_folder.ignore_edit(project)]
        edits += memory_folder.placeholder_edits(project) + memory_folder.ignore_edits(project)
    edits += _client_edits(place, launch, choices, force=options.force)
    hooks = hook_edits(place, launch, force=options.force)
    if not wants_hooks(place, choices):
        hooks = [edit.undone() for edit in hooks]
    edits += hooks
    if not place.is_init:
        return plan_install(edits, receipt)
    if not options.auto_memory:
        claude_code.choose_auto_memory_off(project, choices)
    edits += claude_code.settings_edits(project, choices, auto_memory=options.auto_memory)
    plan = plan_install(edits + claude_code.exclude_edits(project), receipt)
    plan.notes += claude_code.settings_notes(project, choices)
    return plan


def _launch(place: Registration, options: Options) -> Launch:
    current = place.current() or Launch()
    launch = current._replace(profile=options.profile or current.profile, project=None)
    if launch.profile not in PROFILES:
        raise invalid(f"`--profile` must be one of: {', '.join(PROFILES)}.")
    if options.profile and not place.client.has_server:
        raise invalid(f"{place.client.title} gets a plugin and no server, so it has no profile.")
    if options.read_only is not None:
        launch = launch._replace(read_only=options.read_only)
    if options.share is None:
        # Leave to share everything was given for one project, and does not move to another.
        is_same_project = current.project == str(place.project.root)
        return launch._replace(share_all=current.share_all and is_same_project)
    if options.share not in ("team", "all"):
        raise invalid("`--share` must be team or all.")
    if not place.client.may_answer_others:
        raise invalid(f"{place.client.title} answers only you, so `--share` does not apply to it.")
    return launch._replace(share_all=options.share == "all")


def _require_sound(project: Project) -> None:
    project.require_contained()
    if project.git_dir is None and project.root == Path.home().resolve():
        # Its CLAUDE.md, .mcp.json and store would be picked up by every folder below it.
        raise invalid("your home folder is not a project. Run this in a project's folder.")


def _client_edits(
    place: Registration, launch: Launch, choices: Choices, *, force: bool = False
) -> list[Edit]:
    """All but the hooks: the server, other settings and, in a project, the block and skills."""
    root = place.project.root
    if place.is_init and not place.current():
        leaves_it_to_plugin = choices.get("plugin") if choices else has_only_the_block(root)
        if leaves_it_to_plugin:
            return [block_edit(root, place.client.instructions(root), launch)]
    edits = [place.edit(launch, force=force)]
    edits += place.client.other_edits(Setup(root, place.scope, choices, force))
    if place.scope == "user":
        return edits
    instructions = place.client.instructions(root)
    edits.append(block_edit(root, instructions, _options_to_teach(place, launch)))
    if _hides_instructions(root, instructions):
        edits.append(block_edit(root, root / AGENTS, launch).undone())
    if place.is_init:
        edits += skill_edits(root, launch, force=force)
    return edits


def _hides_instructions(root: Path, instructions: Path) -> bool:
    """Whether an AGENTS.md with nothing but pm's block keeps clients from the person's own file."""
    agents = root / AGENTS
    is_only_ours = agents.is_file() and not agents.is_symlink() and not has_own_text(agents, root)
    return is_only_ours and instructions.name != "GEMINI.md" and has_own_text(instructions, root)


def _other_readers(place: Registration) -> list[Registration]:
    """The other registered clients that read the same instructions file, or a link to it."""
    root = place.project.root
    file = real_path(place.client.instructions(root))
    others = [other for other in registered(place.project, "project") if other != place]
    return [other for other in others if real_path(other.client.instructions(root)) == file]


def _options_to_teach(place: Registration, launch: Launch) -> Launch:
    """A block that clients share teaches the most that any of them can do."""
    launches = [launch, *(other.current() or launch for other in _other_readers(place))]
    profile = "graph" if all(each.profile == "graph" for each in launches) else "core"
    return Launch(profile, all(each.read_only for each in launches))


def for_uninstall(place: Registration) -> Plan:
    project, receipt = place.project, Receipt.of(place.project, place.scope)
    served = _other_project_served(place)
    if served:
        note = f"{place.client.title} serves {served}. Run this there to remove it."
        return Plan(receipt, notes=[note])
    choices = receipt.targets.pop(place.client.name, {})
    choices["plugin"] = False  # the team's files go too
    edits = _client_edits(place, Launch(), choices) + hook_edits(place, Launch())
    if place.scope == "user":
        return plan_removal(edits, receipt)
    if _other_readers(place):
        edits = [edit for edit in edits if edit.what != INSTRUCTIONS]
    if place.is_init:
        edits += claude_code.settings_edits(project, choices, auto_memory=True)
        edits += claude_code.exclude_edits(project, always=True)
    notes = []
    others = [other.client.name for other in registered(project, "project") if other != place]
    if others:
        notes.append(f"pm is still registered here for: {', '.join(others)}.")
    elif memory_folder.are_still_needed(project):
        edits.append(memory_folder.config_edit(project))
        notes.append("The lines that keep the store out of git, packages and images stay.")
    else:
        edits += [memory_folder.config_edit(project), *memory_folder.ignore_edits(project)]
    plan = plan_removal(edits, receipt)
    plan.notes += notes
    return plan


def for_leaving(project: Project) -> Plan:
    """Only this person's settings change. The team's server stays listed, and is declined."""
    place, receipt = init_registration(project), Receipt.of(project)
    choices = receipt.targets.pop(place.client.name, {})
    own = hook_edits(place, Launch())
    own += claude_code.settings_edits(project, choices, auto_memory=True)
    edits = [*map(Edit.undone, own), *claude_code.declining_edits(project)]
    return plan_install(edits + claude_code.exclude_edits(project), receipt)


def for_generate(project: Project) -> Plan:
    """Only files that belong in git, so that the check gives the same answer in CI."""
    _require_sound(project)
    is_source = is_plugin_source(project.root)
    if not is_source:
        project.require_initialised()
    receipt = Receipt.of(project)
    edits = [memory_folder.config_edit(project, refresh=is_source)]
    edits.append(memory_folder.ignore_edit(project))
    files_with_a_block = set()
    for place in expected_registrations(project):
        launch = place.current() or Launch()
        if has_hooks(place) and not place.client.hooks_are_personal:
            edits += hook_edits(place, launch)
        for edit in _client_edits(place, launch, receipt.targets.get(place.client.name, {})):
            if edit.what == INSTRUCTIONS:
                if real_path(edit.path) in files_with_a_block:
                    continue
                files_with_a_block.add(real_path(edit.path))
            edits.append(edit)
    if is_source:
        edits += plugin_edits(project.root)
    return plan_install(edits, receipt)
