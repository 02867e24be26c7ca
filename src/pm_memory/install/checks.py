"""Whether a project's set-up works, for the end of `pm init`, `pm doctor` and `pm status`."""

import os
import shlex
import tempfile
from pathlib import Path
from typing import Any

from pm_memory.base.faults import Check
from pm_memory.base.files import is_inside
from pm_memory.base.project import Project
from pm_memory.clients.config_text import label
from pm_memory.errors import PmError
from pm_memory.install import memory_folder, planning, presence
from pm_memory.install.hooks import has_hooks
from pm_memory.install.plan import Receipt, apply
from pm_memory.install.registrations import (
    Launch,
    Registration,
    is_on_this_machine,
    on_path,
    own_script,
    pinned_program,
    registered,
)

_TIMEOUT = 30  # seconds: as long as Claude Code waits
_MAX_DETAIL = 300


def check_setup(project: Project) -> list[Check]:
    if project.off_switch.exists():
        return [Check("set-up", True, "pm is off in this clone. `pm init` turns it on")]
    places = planning.expected_registrations(project)
    checks = [check for place in places for check in _check_files(place)]
    checks += memory_folder.check_git(project)
    for place in filter(_what_is_broken, registered(project, "user")):
        fix = f"Run `pm install --target {place.client.name} --scope user`."
        detail = f"{place.path} {_what_is_broken(place)}"
        checks.append(Check(place.client.name, False, detail, fix))
    for place in registered(project):
        checks += _check_steps_left(place)
    return [*dict.fromkeys(checks), *check_launch(places[0])]


def check_launch(place: Registration) -> list[Check]:
    """Whether the client can start pm."""
    if not presence.uses_plugin(place.project):
        return [check_path(place.project), check_server(place)]
    ok, detail = _call_server(pinned_program(), Launch(), place.project.root)
    return [Check("live call", ok, f"the plugin's server: {detail}")]


def repair(project: Project) -> list[str]:
    """Bring pm's files up to date, keeping every choice made at install. Names those it changed."""
    if project.off_switch.exists():
        return []
    # An entry that names one project would be moved to this one, so it is left to `pm install`.
    personal = [place for place in registered(project, "user") if place.client.project_file]
    changed = []
    for place in [*planning.expected_registrations(project), *filter(_what_is_broken, personal)]:
        plan = planning.for_repair(place)
        apply(plan)
        changed += [label(change.edit.path, project.root) for change in plan.pending]
    return changed


def list_registrations(project: Project) -> list[dict[str, Any]]:
    """Every client that has pm in this project's settings or this person's."""
    listed = []
    for place in registered(project):
        launch, is_hooked = place.current() or Launch(), has_hooks(place)
        is_missing = _wants_hooks(place) and not is_hooked and not project.off_switch.exists()
        listed.append(
            {
                "target": place.client.name,
                "scope": place.scope,
                "path": label(place.path, place.within),
                "profile": launch.profile,
                "readOnly": launch.read_only,
                "command": place.command(),
                "hooks": is_hooked,
                "hooksMissing": is_missing,
            }
        )
    return listed


def _wants_hooks(place: Registration) -> bool:
    choices = Receipt.of(place.project, place.scope).targets.get(place.client.name, {})
    return bool(place.client.hooks) and planning.wants_hooks(place, choices)


def _check_files(place: Registration) -> list[Check]:
    name = place.client.name
    try:
        plan = planning.for_repair(place)
    except PmError as error:
        detail = error.message.removesuffix(" No file was changed.")
        return [Check(name, False, detail, "Then run `pm doctor --fix`.")]
    checks = []
    for change in plan.changes:
        what, path = change.edit.what, label(change.edit.path, place.project.root)
        if change.action == "unchanged":
            checks.append(Check(what, True, path))
        else:
            state = "is missing" if change.action == "create" else "is out of date"
            checks.append(Check(what, False, f"{path} {state}", "Run `pm doctor --fix`."))
    checks += [Check("personal settings", False, note) for note in plan.notes]
    if not _wants_hooks(place) and not presence.uses_plugin(place.project):
        detail = f"has no hooks. `pm install --target {name} --hooks` adds them"
        checks.append(Check(name, True, detail))
    return checks


def _what_is_broken(place: Registration) -> str:
    """A person's own entry may well start another installation of pm, as long as that exists."""
    program, launch = place.command()[0], place.current() or Launch()
    if os.path.isabs(program) and not os.path.exists(program):
        return "starts a pm that no longer exists"
    names_a_variable = (launch.project or "").startswith("${")
    if names_a_variable and place.client.project_variable(place.scope) is None:
        return "names a variable that is not resolved there"
    if _wants_hooks(place) and not has_hooks(place):
        return "has lost its hooks"
    return ""


def _check_steps_left(place: Registration) -> list[Check]:
    """A teammate's client, which this person does not use, needs no approval here."""
    name = place.client.name
    is_in_use = name in Receipt.of(place.project, place.scope).targets
    if not is_in_use and not is_on_this_machine(place.client):
        return []
    steps = place.client.steps_left(place.project, place.scope)
    return [Check(name, False, "a step is left to you", step) for step in steps]


def check_path(project: Project) -> Check:
    found, stranger = _runnable(project), on_path()
    if found:
        return Check("PATH", True, f"pm is {found}")
    if stranger:
        detail = f"the `pm` on PATH is a file of this repository, and was not run: {stranger}"
    else:
        detail = "`pm` is not on PATH, so clients cannot start the server or the hooks"
    return Check("PATH", False, detail, _path_advice())


def _runnable(project: Project) -> Path | None:
    """The `pm` on PATH, unless a commit could have put it there. Our own `.venv` is fine."""
    found = on_path()
    if found is None or _is_own(found):
        return found
    if is_inside(project.root, found) or is_inside(project.main, found):
        return None
    return found


def _is_own(program: Path) -> bool:
    script = own_script()
    return script is not None and script.samefile(program)


def _path_advice() -> str:
    script = own_script()
    if script is None:
        return "Install pm with `pipx install` or `uv tool install`, which put it on PATH."
    if os.name == "nt":
        return f"Add {script.parent} to PATH, then restart your client."
    link = f"mkdir -p ~/.local/bin && ln -s {shlex.quote(str(script))} ~/.local/bin/pm"
    return f"Put {script.parent} first on PATH, or link pm into a folder that is on it: {link}"


def check_server(place: Registration) -> Check:
    """Only the options are taken from the committed entry: never its program or environment."""
    launch = place.current()
    if launch is None:
        detail = f"not tried: {label(place.path, place.within)} has no plain `pm serve` entry"
        return Check("live call", False, detail, "Run `pm init`.")
    found = _runnable(place.project)
    program = [str(found)] if found else pinned_program()
    ok, detail = _call_server(program, launch, place.project.root)
    if ok:
        return Check("live call", True, f"`pm {' '.join(launch.args)}` {detail}")
    if found and not _is_own(found):
        return Check("live call", False, f"{found} is another program: {detail}", _path_advice())
    return Check("live call", False, detail, "Run `pm serve` here to see the whole error.")


def _call_server(program: list[str], launch: Launch, folder: Path) -> tuple[bool, str]:
    """Start a server as a client would and make one call: whether it worked, and what happened."""
    import anyio
    from mcp import Client, StdioServerParameters, stdio_client

    args = [*program[1:], *launch._replace(project=None).args]
    server = StdioServerParameters(command=program[0], args=args, cwd=folder, env=dict(os.environ))
    tool = "read_graph" if launch.profile == "graph" else "get_project_context"

    async def call(errors: Any) -> tuple[bool, str]:
        with anyio.fail_after(_TIMEOUT):
            async with Client(stdio_client(server, errlog=errors)) as client:
                count = len((await client.list_tools()).tools)
                result = await client.call_tool(tool, {})
        if result.is_error:
            texts = [part.text for part in result.content if part.type == "text"]
            return False, " ".join(texts)[:_MAX_DETAIL]
        return True, f"started with {count} tools and answered {tool}"

    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
        try:
            return anyio.run(call, errors)
        except TimeoutError:
            return False, f"no answer within {_TIMEOUT} seconds"
        except Exception as error:  # the client wraps every way to fail in exception groups
            errors.seek(0)
            last_line = errors.read().strip().rpartition("\n")[2]
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            return False, (last_line or str(error) or type(error).__name__)[:_MAX_DETAIL]
