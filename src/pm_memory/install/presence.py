"""Whether `pm init` has run here. The server asks as it starts, so this module imports little."""

import json

from pm_memory.base.project import Project
from pm_memory.clients.adapters.claude_code import CLIENT, LOCAL_SETTINGS, shared_settings_folder
from pm_memory.clients.callers import hooks_in
from pm_memory.clients.payloads import field

RECEIPT = "install.json"


def is_set_up(project: Project) -> bool:
    """False in a fresh clone, where only the committed files are present."""
    try:
        if field(json.loads((project.private_dir / RECEIPT).read_bytes()), "targets"):
            return True
    except (OSError, ValueError, RecursionError):
        pass
    folder = shared_settings_folder(project) or project.root
    return any(hooks_in(CLIENT, folder / LOCAL_SETTINGS))
