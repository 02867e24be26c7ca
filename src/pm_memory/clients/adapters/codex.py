"""Codex. It reads files through its shell, and tells hooks nothing of how a command ended."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pm_memory.base.project import Project
from pm_memory.clients import hook_command, settings_files
from pm_memory.clients.base import (
    Client,
    Hook,
    Scope,
    Setup,
    Transcript,
    TranscriptReader,
    folder_from,
    read_settings,
)
from pm_memory.clients.block import own_text, shared_instructions
from pm_memory.clients.config_text import Edit
from pm_memory.clients.events import Message, Speaker
from pm_memory.clients.payloads import Payload, field, items, own_words, text

_HOOKS = ".codex/hooks.json"
# Codex starts a server with almost no variables but those that its entry lists.
_VARIABLES = "PM_HOME PM_CACHE_DIR PM_EMBEDDINGS PM_DEBUG XDG_DATA_HOME XDG_CACHE_HOME".split()
_FALLBACK_NAMES = "project_doc_fallback_filenames"
_MAX_BYTES = "project_doc_max_bytes"
_DEFAULT_MAX_BYTES = 32 * 1024
_BLOCK_BYTES = 2048  # more than pm's block ever takes
_SPEAKERS: dict[str, Speaker] = {"user": "person", "assistant": "assistant"}


class _Reader(TranscriptReader):
    def may_hold_words(self, line: bytes) -> bool:
        return b'"role"' in line or b'"session_meta"' in line

    def messages(self, row: Payload) -> Iterator[Message]:
        item = row.get("payload")
        if row.get("type") == "session_meta" and self.header is None:
            self.header = item
        speaker = _SPEAKERS.get(text(item, "role"))
        is_subagents = field(self.header, "source", "subagent") is not None
        if row.get("type") != "response_item" or speaker is None or is_subagents:
            return
        # Codex sends its own instructions as parts of a user's message.
        parts = [own_words(text(part, "text")) for part in items(item, "content")]
        yield Message(
            uuid=text(item, "id"),
            session=text(self.header, "id"),
            speaker=speaker,
            at=text(row, "timestamp"),
            branch=text(self.header, "git", "branch"),
            text="\n\n".join(filter(None, parts)),
            cwd=text(self.header, "cwd"),
        )


class Codex(Client):
    name = "codex"
    title = "Codex"
    program = "codex"
    project_file = ".codex/config.toml"
    user_file = "config.toml"
    syntax = "toml"
    servers_key = "mcp_servers"
    server_fields = {"env_vars": _VARIABLES}
    hooks_file = _HOOKS
    user_hooks_file = "hooks.json"
    edit_tools = ("apply_patch",)
    shell_tools = ("Bash",)
    can_ask = False  # it takes `ask` for a failed hook, and makes the edit
    reads_first_of = ("AGENTS.override.md", "AGENTS.md")
    transcript_reader = _Reader
    loads_files = r"agents\.md"
    hooks = {
        "SessionStart": Hook("start"),
        "SubagentStart": Hook("subagent_start"),
        "UserPromptSubmit": Hook("prompt"),  # also brings a subagent's task
        "PreToolUse": Hook("before_tool", ("apply_patch", "Bash")),
        "PostToolUse": Hook("after_tool", ("apply_patch", "Bash")),
        "PreCompact": Hook("before_compaction", takes_context=False),
        "Stop": Hook("stop", takes_context=False),
    }

    def user_folder(self) -> Path:
        return folder_from("CODEX_HOME", "~/.codex")

    def project_hooks(self, project: Project, launch_folder: Path) -> list[Path]:
        """In a linked worktree it runs the main checkout's hooks, with their approvals."""
        main = project.main / _HOOKS
        return [main if main.is_file() else project.root / _HOOKS]

    def instructions(self, root: Path) -> Path:
        return shared_instructions(root, self._fallback_names(root))

    def falls_back_on(self, root: Path, path: str) -> bool:
        if "/" in path or any((root / name).is_file() for name in self.reads_first_of):
            return False
        existing = (name for name in self._fallback_names(root) if (root / name).is_file())
        return path == next(existing, None)

    def other_edits(self, setup: Setup) -> list[Edit]:
        """Makes Codex read the file with pm's block, to its end."""
        if setup.scope == "user":
            return []
        instructions = self.instructions(setup.root)
        wanted: dict[str, Any] = {}
        if instructions.name != "AGENTS.md":
            names = [*self._fallback_names(setup.root), instructions.name]
            wanted[_FALLBACK_NAMES] = list(dict.fromkeys(names))
        size = len(own_text(instructions, setup.root).encode(errors="replace")) + _BLOCK_BYTES
        if size > _DEFAULT_MAX_BYTES:
            wanted[_MAX_BYTES] = (size // _DEFAULT_MAX_BYTES + 1) * _DEFAULT_MAX_BYTES
        return [settings_files.defaults_edit(self.project_config(setup.root), setup.root, wanted)]

    def _fallback_names(self, root: Path) -> list[str]:
        """The files that it reads where there is no AGENTS.md."""
        names = items(self._project_settings(root), _FALLBACK_NAMES)
        names = names or items(self._user_settings(), _FALLBACK_NAMES)
        return [name for name in names if isinstance(name, str) and Path(name).name == name]

    def _project_settings(self, root: Path) -> dict[str, Any]:
        return read_settings(self.project_config(root), root, "toml")

    def _user_settings(self) -> dict[str, Any]:
        return read_settings(self.user_config(), None, "toml")

    def steps_left(self, project: Project, scope: Scope) -> list[str]:
        settings = self._user_settings()
        steps = []
        if scope == "project":
            folders = (project.root, project.main)
            levels = [field(settings, "projects", str(path), "trust_level") for path in folders]
            if "trusted" not in levels:
                steps.append("Start Codex here and trust the folder, or it ignores `.codex/`.")
            steps += self._unread_instructions(project.root)
        approvals = field(settings, "hooks", "state")
        if not isinstance(approvals, dict):
            approvals = {}
        file = (
            self.user_hooks() if scope == "user" else self.project_hooks(project, project.root)[0]
        )
        if not all(_is_approved(approvals, key, digest) for key, digest in _our_hooks(file)):
            steps.append("Approve pm's hooks with `/hooks` in Codex, which skips them until then.")
        if field(settings, "features", "hooks") is False:
            steps.append(f"Remove `features.hooks = false` from {self.user_config()}.")
        return steps

    def _unread_instructions(self, root: Path) -> list[str]:
        """pm never changes a value that the project has set for itself."""
        settings, file = self._project_settings(root), self.instructions(root)
        steps = []
        if (root / "AGENTS.override.md").exists():
            steps.append(f"Codex reads AGENTS.override.md: copy pm's block there from {file.name}.")
        if file.name not in ("AGENTS.md", *settings.get(_FALLBACK_NAMES, [file.name])):
            steps.append(f"Add {file.name} to `{_FALLBACK_NAMES}` in {self.project_file}.")
        limit = settings.get(_MAX_BYTES)
        if isinstance(limit, int) and file.is_file() and file.stat().st_size > limit:
            steps.append(f"Raise `{_MAX_BYTES}` in {self.project_file}: Codex cuts {file.name}.")
        return steps

    def transcripts(self, roots: Iterable[Path]) -> list[Transcript]:
        files = self.user_folder().glob("*sessions/**/rollout-*.jsonl")  # archived ones too
        return self._held_in(roots, files, "payload", "cwd")


def _our_hooks(file: Path) -> Iterator[tuple[str, str]]:
    """For each of pm's hooks, the key and the hash under which Codex records its approval."""
    import hashlib

    settings = read_settings(file, None, "json")
    for listed in hook_command.listed_in(settings):
        if len(listed.keys) == 3:
            continue  # Codex takes hooks only in groups
        _, event, group_index, _, index = listed.keys
        group = settings["hooks"][event][group_index]
        name = hook_command.kebab(listed.event).replace("-", "_")
        hashed = {**group, "event_name": name, "hooks": [{"async": False, **group["hooks"][index]}]}
        data = json.dumps(hashed, sort_keys=True, separators=(",", ":"))
        digest = hashlib.sha256(data.encode()).hexdigest()
        yield f"{file}:{name}:{group_index}:{index}", f"sha256:{digest}"


def _is_approved(approvals: dict[str, Any], key: str, digest: str) -> bool:
    approval = approvals.get(key)
    return field(approval, "trusted_hash") == digest and field(approval, "enabled") is not False


CLIENT = Codex()
