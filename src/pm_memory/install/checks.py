"""Whether a project's set-up works, for the end of `pm init` and for `pm doctor`."""

import os
import shlex
from pathlib import Path

from pm_memory.base.check import Check
from pm_memory.base.files import is_inside
from pm_memory.base.project import Project
from pm_memory.clients.launch import on_path, own_script, pinned_program
from pm_memory.errors import PmError
from pm_memory.install import planning
from pm_memory.install.plan import Change, apply, label
from pm_memory.install.registrations import Registration, registered


def check_setup(project: Project) -> list[Check]:
    places = planning.expected_registrations(project)
    checks = [check for place in places for check in _check_files(place)]
    checks += _check_pinned_commands(project)
    return [*dict.fromkeys(checks), check_path(project), check_server(places[0])]


def repair(project: Project) -> list[str]:
    """Bring pm's files up to date, keeping every choice made at install. Names those it changed."""
    changed = []
    for place in [*planning.expected_registrations(project), *_broken_pins(project)]:
        plan = planning.for_install(place, planning.Options())
        apply(plan)
        changed += [label(change.edit.path, project.root) for change in plan.pending]
    return changed


def _check_files(place: Registration) -> list[Check]:
    try:
        plan = planning.for_install(place, planning.Options())
    except PmError as error:
        detail = error.message.removesuffix(" No file was changed.")
        return [Check(place.client.name, False, detail, "Then run `pm doctor --fix`.")]
    checks = [_check_file(change, place.project.root) for change in plan.changes]
    return checks + [Check("personal settings", False, note) for note in plan.notes]


def _check_file(change: Change, root: Path) -> Check:
    name, path = change.edit.what, label(change.edit.path, root)
    if change.action == "unchanged":
        return Check(name, True, path)
    state = "is missing" if change.action == "create" else "is out of date"
    return Check(name, False, f"{path} {state}", "Run `pm doctor --fix`.")


def _broken_pins(project: Project) -> list[Registration]:
    """User-level entries whose `pm` has gone, as it does when its environment is rebuilt."""
    places = (place for place, _ in registered(project) if place.scope == "user")
    return [place for place in places if _is_gone(place) and place.client.project_file]


def _is_gone(place: Registration) -> bool:
    program = place.command()[0]
    return os.path.isabs(program) and not os.path.exists(program)


def _check_pinned_commands(project: Project) -> list[Check]:
    return [
        Check(
            place.client.name,
            False,
            f"{place.path} starts a pm that no longer exists",
            f"Run `pm install --target {place.client.name} --scope user`.",
        )
        for place, _ in registered(project)
        if place.scope == "user" and _is_gone(place)
    ]


def check_path(project: Project) -> Check:
    if found := _runnable(project):
        return Check("PATH", True, f"pm is {found}")
    if stranger := on_path():
        detail = f"the `pm` on PATH is a file of this repository, and was not run: {stranger}"
    else:
        detail = "`pm` is not on PATH, so clients cannot start the server or the hooks"
    return Check("PATH", False, detail, _path_advice())


def _runnable(project: Project) -> Path | None:
    """The `pm` on PATH, unless a commit could have put it there. Our own `.venv` is fine."""
    found = on_path()
    if found is None or _is_own(found):
        return found
    return None if is_inside(project.root, found) or is_inside(project.main, found) else found


def _is_own(program: Path) -> bool:
    return (script := own_script()) is not None and script.samefile(program)


def _path_advice() -> str:
    if (script := own_script()) is None:
        return "Install pm with `pipx install` or `uv tool install`, which put it on PATH."
    if os.name == "nt":
        return f"Add {script.parent} to PATH, then restart your client."
    link = f"mkdir -p ~/.local/bin && ln -s {shlex.quote(str(script))} ~/.local/bin/pm"
    return f"Put {script.parent} first on PATH, or link pm into a folder that is on it: {link}"


def check_server(place: Registration) -> Check:
    """Only the options are taken from the committed entry: never its program or environment."""
    from pm_memory.install.probe import call_server

    if (launch := place.current()) is None:
        detail = f"not tried: {label(place.path, place.within)} has no plain `pm serve` entry"
        return Check("live call", False, detail, "Run `pm init`.")
    found = _runnable(place.project)
    ok, detail = call_server(
        [str(found)] if found else pinned_program(), launch, place.project.root
    )
    if ok:
        return Check("live call", True, f"`pm {' '.join(launch.args)}` {detail}")
    if found and not _is_own(found):
        return Check("live call", False, f"{found} is another program: {detail}", _path_advice())
    return Check("live call", False, detail, "Run `pm serve` here to see the whole error.")
