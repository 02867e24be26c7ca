"""Claude Desktop has no hooks and no working folder, so its entry names one project."""

from pathlib import Path

from pm_memory.clients.base import Client, application_data


class ClaudeDesktop(Client):
    name = "claude-desktop"
    title = "Claude Desktop"
    next_step = "Quit and reopen it to load the server."
    user_file = "claude_desktop_config.json"

    def user_folder(self) -> Path:
        return application_data() / "Claude"


CLIENT = ClaudeDesktop()
