"""Each real client: pointing it at the mock, approving as its user would, and its tools' names."""

import json
import os

import pytest

from tests import claude_harness
from tests.clients.real import mock_api
from tests.clients.real.mock_api import KEY, URL, Result, tool
from tests.install.helpers import install, program
from tests.support import PM, TOOLS, write

_NPM = TOOLS / "clients/node_modules/.bin"


class Agent:
    name = ""
    to_resume = ("--continue",)

    def __init__(self, repo, home):
        if not os.path.exists(self.program):
            pytest.skip(f"{self.name} is not installed: `.ci/real-clients` installs it")
        self.repo, self.home = repo, home
        self.pm = home / "bin/pm"
        self.hook_log = home / f"{self.name}-hooks.log"
        # pm, with a record of each hook's arguments and payload.
        program(
            self.pm,
            f'[ "$1" = hook ] || exec "{PM}" "$@"\npayload=$(cat)\n'
            f'printf "%s\\t%s\\n" "$*" "$payload" >> "$HOME/{self.name}-hooks.log"\n'
            f'printf %s "$payload" | "{PM}" "$@"',
        )
        self.env = {name: os.environ[name] for name in ("PM_HOME", "PM_CACHE_DIR", "PM_EMBEDDINGS")}
        self.env["PATH"] = f"{self.pm.parent}:{TOOLS}/node/bin:/usr/bin:/bin"
        self.configure()

    @property
    def program(self):
        return _NPM / self.name

    def configure(self):
        pass

    def approve(self):
        pass

    def set_up(self, scope=None, **options):
        report = install(self.repo, self.name, scope, **options)
        self.approve()
        return report

    def run(self, prompt="hello", turns=(), args=()):
        return self.command([*self.arguments(prompt), *args], turns)

    def resume(self, prompt):
        return self.run(prompt, args=self.to_resume)

    def command(self, args, turns=()):
        return mock_api.run([self.program, *args], self.repo, self.home, self.env, turns)

    def write_json(self, name, data):
        write(self.home, {name: json.dumps(data, indent=2)})


class ClaudeCode(Agent):
    name = "claude-code"
    program = claude_harness.CLAUDE

    def run(self, prompt="hello", turns=(), args=()):
        turns = [self._block(turn) for turn in turns]
        args = ["--allowedTools", "Bash", "Edit", *args]
        done = claude_harness.run(self.repo, turns, prompt, home=self.home, args=args, env=self.env)
        return Result(done.returncode, done.stdout, done.stderr, done.main)

    def _block(self, turn):
        if isinstance(turn, str):
            return turn
        return claude_harness.tool(turn["name"], **turn["arguments"])

    def read(self, path):
        return tool("Read", file_path=str(self.repo / path))

    def create(self, path, text):
        return tool("Edit", file_path=str(self.repo / path), old_string="", new_string=text)

    def shell(self, command):
        return tool("Bash", command=command)

    def save(self, **arguments):
        return [tool("mcp__pm__save_decision", **arguments)]


class Codex(Agent):
    name = "codex"

    def configure(self):
        self.env["MOCK_KEY"] = KEY
        provider = f'name = "mock"\nbase_url = "{URL}/v1"\nenv_key = "MOCK_KEY"\n'
        settings = 'model = "gpt-5.5"\nmodel_provider = "mock"\n[model_providers.mock]\n'
        write(self.home, {".codex/config.toml": f'{settings}{provider}wire_api = "responses"\n'})

    def _append(self, text):
        with (self.home / ".codex/config.toml").open("a") as file:
            file.write(text)

    def approve(self):
        """Leaves what trusting the folder and approving in `/hooks` leave."""
        self._append(f'\n[projects."{self.repo}"]\ntrust_level = "trusted"\n')
        calls = [
            {
                "id": 1,
                "method": "initialize",
                "params": {"clientInfo": {"name": "t", "version": "1"}},
            },
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.repo)]}},
        ]
        # Its input has to stay open until it has answered.
        script = (
            '(cat; until grep -qs \'"id":2,\' "$HOME/reply"; do sleep 0.1; done)'
            ' | "$0" app-server > "$HOME/reply"'
        )
        stdin = "".join(json.dumps(call) + "\n" for call in calls)
        mock_api.run(["sh", "-c", script, self.program], self.repo, self.home, self.env, (), stdin)
        replies = map(json.loads, (self.home / "reply").read_text().splitlines())
        [listing] = [reply["result"]["data"][0] for reply in replies if reply.get("id") == 2]
        for hook in listing["hooks"]:
            self._append(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')

    def arguments(self, prompt):
        return ["exec", "-s", "danger-full-access", prompt]

    def resume(self, prompt):
        return self.command(["exec", "resume", "--last", prompt])

    def read(self, path):
        return self.shell(f"cat {path}")

    def create(self, path, text):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n"
        return {"type": "custom_tool_call", "name": "apply_patch", "input": patch}

    def shell(self, command):
        return tool("exec_command", cmd=command)

    def save(self, **arguments):
        search = {"type": "tool_search_call", "execution": "client"}
        return [
            self.shell("sleep 5"),  # it does not wait for a server to start
            search | {"arguments": {"query": "save_decision"}},
            tool("save_decision", **arguments) | {"namespace": "mcp__pm"},
        ]


class Gemini(Agent):
    name = "gemini"
    to_resume = ("--resume", "latest")

    def configure(self):
        self.env |= {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": URL}
        settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
        settings["privacy"] = {"usageStatisticsEnabled": False}
        self.write_json(".gemini/settings.json", settings)

    def approve(self):
        self.write_json(".gemini/trustedFolders.json", {str(self.repo): "TRUST_FOLDER"})

    def arguments(self, prompt):
        return ["-m", "gemini-2.5-flash", "--approval-mode", "yolo", "-p", prompt]

    def read(self, path):
        return tool("read_file", file_path=path)

    def create(self, path, text):
        return tool("write_file", file_path=path, content=text)

    def shell(self, command):
        return tool("run_shell_command", command=command)

    def save(self, **arguments):
        return [tool("mcp_pm_save_decision", **arguments)]


class Copilot(Agent):
    name = "copilot"

    def configure(self):
        self.env |= {"COPILOT_OFFLINE": "true", "COPILOT_MODEL": "mock"}
        self.env |= {"COPILOT_PROVIDER_BASE_URL": f"{URL}/v1", "COPILOT_PROVIDER_API_KEY": KEY}

    def approve(self):
        self.write_json(".copilot/config.json", {"trustedFolders": [str(self.repo)]})

    def arguments(self, prompt):
        return ["--allow-all-tools", "-p", prompt]

    def read(self, path):
        return tool("view", path=str(self.repo / path))

    def create(self, path, text):
        return tool("create", path=str(self.repo / path), file_text=text)

    def shell(self, command):
        return tool("bash", command=command, description="Run it")

    def save(self, **arguments):
        return [tool("pm-save_decision", **arguments)]


class OpenCode(Agent):
    name = "opencode"

    def configure(self):
        self.env |= {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"}
        self.env["npm_config_offline"] = "true"
        provider = {"npm": "@ai-sdk/openai-compatible", "models": {"m": {"name": "m"}}}
        provider["options"] = {"baseURL": f"{URL}/v1", "apiKey": KEY}
        settings = {"model": "mock/m", "provider": {"mock": provider}}
        self.write_json(".config/opencode/opencode.json", settings)

    def arguments(self, prompt):
        return ["run", prompt]

    def read(self, path):
        return tool("read", filePath=str(self.repo / path))

    def create(self, path, text):
        return tool("write", filePath=str(self.repo / path), content=text)

    def shell(self, command):
        return tool("bash", command=command)

    def save(self, **arguments):
        return [tool("pm_save_decision", **arguments)]


class Hermes(Agent):
    name = "hermes"
    program = TOOLS / "hermes/bin/hermes"

    def configure(self):
        model = f"provider: custom\n  default: mock\n  base_url: {URL}/v1\n  api_key: {KEY}"
        write(self.home, {".hermes/config.yaml": f"model:\n  {model}\n  context_length: 128000\n"})

    def arguments(self, prompt):
        return ["chat", "-q", prompt]

    def save(self, **arguments):
        return [tool("pm_remember", type="decision", **arguments)]


class OpenClaw(Agent):
    name = "openclaw"
    to_resume = ()

    def configure(self):
        provider = {"baseUrl": f"{URL}/v1", "apiKey": KEY, "api": "openai-completions"}
        provider["models"] = [{"id": "m", "name": "m"}]
        defaults = {"model": {"primary": "mock/m"}, "workspace": str(self.home / "workspace")}
        settings = {"models": {"providers": {"mock": provider}}, "agents": {"defaults": defaults}}
        self.write_json(".openclaw/openclaw.json", settings)

    def arguments(self, prompt):
        return ["agent", "--local", "--agent", "main", "--message", prompt]


CODING_AGENTS = (ClaudeCode, Codex, Gemini, Copilot, OpenCode)
ASSISTANTS = (Hermes, OpenClaw)
