"""Reaching a remote."""

from pm_memory.base.project import Project
from pm_memory.git import runner

_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}


def refs_of_origin(project: Project, names: list[str], seconds: float) -> list[str]:
    """The full names of those of these refs that it has. Nobody is asked for a password."""
    done = runner.run(project.root, "ls-remote", "origin", *names, env=_NO_PROMPTS, timeout=seconds)
    return done.text.split()[1::2]
