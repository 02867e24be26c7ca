"""What hooks save: commands that were seen to pass, and one summary a conversation."""

import json

import pytest

from pm_memory.core.capture import shell
from pm_memory.core.memories import listings, update
from tests.made_up_secrets import samples
from tests.support import call, files_holding, pm, write

TOKEN = next(sample for sample in samples(1) if sample.kind == "github_token").secret


@pytest.fixture
def bash(hook):
    def run(command, exit_code=0, response=None, **payload):
        given = {"tool_name": "Bash", "tool_input": {"command": command}, **payload}
        if exit_code:
            return hook("post-tool-use-failure", error=f"Exit code {exit_code}\nOUTPUT", **given)
        return hook(
            "post-tool-use", tool_response={"stdout": "OUTPUT", **(response or {})}, **given
        )

    return run


def commands(ws, group="results"):
    return [memory["command"] for memory in call(ws, "get_verified_commands").data[group]]


def recognised(line):
    read = shell.read(line)
    return [step.command for step in read.steps if step.purpose] if read else []


@pytest.mark.parametrize(
    "line",
    [
        "pytest -q",
        "uv run --extra dev pytest -m 'not slow'",
        "python3 -m unittest",
        ".venv/bin/mypy src",
        "CI=1 npm run test:unit",
        "pnpm --filter web typecheck",
        "yarn tsc --noEmit",
        "cargo clippy --all-targets -- -D warnings",
        "go test ./...",
        "make -j 4 lint test",
        "make",
        "make all",
        "npm run web:test",
        "./gradlew :app:testDebugUnitTest",
        "./gradlew clean build",
        "ruff format --check .",
        "bash scripts/run-tests.sh",
        "timeout 60 tox -e py311",
        "source .venv/bin/activate && pytest",
        "pytest tests/test_delete.py",
    ],
)
def test_checks_are_recognised(line):
    assert recognised(line) == recognised(f"cd 'a b' && {line} >/dev/null 2>&1") == [line]


@pytest.mark.parametrize(
    "line",
    [
        "pytest | tail",
        "make || true",
        "pytest; echo done",
        "pytest\necho done",
        "npm test &",
        "! pytest",
        "(pytest)",
        "echo $(pytest)",
        "echo pytest",
        "pytest --version",
        "make -n test",
        "flake8 --exit-zero",
        "rm -rf build && make build",
        "npm run build:deploy",
        "make clean",
        "./scripts/remove_test_data.sh",
        "python scripts/make_test_users.py",
        "make test-db-teardown",
        "npm run db:seed:test",
        "make stop-all",
        "npm run generate-types",
        "cargo test --no-run",
        "jest -u",
        "npm ci",
        "npm install",
        "pip install pytest",
        "ruff format .",
        "go run ./cmd/test",
        "git commit -m test",
        "test -f x",
        "pytest 'unclosed",
        "",
    ],
)
def test_masked_destructive_and_other_lines_are_not(line):
    assert recognised(line) == []


def test_only_a_change_of_state_is_logged_and_runs_are_counted(ws, bash, repo):
    for _ in range(3):
        bash("make test")
    [passing] = call(ws, "get_verified_commands").data["results"]
    assert (
        passing["runs"]["count"] == 3 and passing["runs"]["commit"] == passing["source"]["commit"]
    )
    bash("make test", 127)
    assert commands(ws) == ["make test"]
    bash("make test", 2), bash("make test", 1)
    assert (commands(ws), commands(ws, "failing")) == ([], ["make test"])
    bash("make test")
    assert commands(ws) == ["make test"] and ws.store.value("SELECT count(*) FROM ops") == 3
    assert files_holding("OUTPUT", repo / ".memory") == []


def test_what_was_not_seen_to_pass_is_not_kept(ws, bash, repo):
    bash("make lint", 1)
    bash("make test", response={"backgroundTaskId": "b1"})
    bash("make test", response={"interrupted": True})
    bash(f"GH_TOKEN=ghp_{TOKEN} make test")
    bash("make test", cwd=str(repo), tool_input={"command": "make test", "run_in_background": True})
    bash("cd / && make test")
    assert listings.everything(ws) == [] and files_holding(TOKEN, repo) == []


def test_the_folder_is_part_of_a_command(ws, bash, repo):
    (repo / "web").mkdir()
    bash("cd web && npm test", cwd=str(repo / "web"))
    bash("npm test", cwd=str(repo / "web"))
    bash("npm test")
    bash("cd web && npm test", 1)
    groups = call(ws, "get_verified_commands").data
    assert [memory.get("folder") for memory in groups["results"] + groups["failing"]] == [
        None,
        "web",
    ]


def test_variations_do_not_flood_and_observed_ranks_above_claimed(ws, bash):
    for n in range(12):
        (
            bash(f"pytest tests/test_{n}.py::test_it"),
            bash(f"pytest -k case{n}"),
            bash(f"pytest -n {n}"),
        )
    bash("pytest")
    call(ws, "save_verified_command", command="./claimed")
    call(ws, "save_verified_command", command="pytest", purpose="All tests")
    assert len(commands(ws)) == 5 and commands(ws)[-1] == "./claimed"


def test_a_retired_command_stays_retired(ws, bash):
    bash("make test")
    call(ws, "update_memory", id=listings.everything(ws)[0].id, action="retire")
    bash("make test", 1), bash("make test")
    assert listings.everything(ws) == []


@pytest.fixture
def turn(hook, repo, tmp_path):
    rows = [
        {"type": "user", "isMeta": True, "message": {"content": "a caveat from the client"}},
        {"type": "user", "message": {"content": f"Add refunds, using ghp_{TOKEN} for CI"}},
    ]
    write(tmp_path, {"t.jsonl": "not json\n" + "".join(json.dumps(row) + "\n" for row in rows)})

    def run(*files, event="stop", said="Done."):
        for file in files:
            hook("post-tool-use", tool_name="Write", tool_input={"file_path": str(repo / file)})
        assert (
            hook(event, transcript_path=str(tmp_path / "t.jsonl"), last_assistant_message=said)
            == {}
        )

    return run


def test_a_conversation_keeps_one_private_redacted_summary(ws, bash, turn, repo):
    turn()
    assert listings.everything(ws) == []
    bash("make test")
    turn("a.py")
    turn("b.py", said="Refunds work.")
    turn(said="You are welcome.")
    [summary] = listings.everything(ws, ["task_summary"])
    assert summary.title.startswith("Add refunds") and summary.visibility == "private"
    assert summary.files == ["a.py", "b.py"] and summary.content["commandsRun"] == ["make test"]
    assert summary.content["outcome"] == "Refunds work." and files_holding(TOKEN, repo) == []


def test_compaction_keeps_a_summary_and_so_does_an_edit_through_the_shell(
    ws, hook, bash, turn, repo
):
    turn(event="pre-compact")
    assert listings.everything(ws)[0].files == []
    hook("user-prompt-submit", prompt="go on")
    bash("sed -i s/a/b/ app.py")
    write(repo, {"app.py": "changed"})
    turn()
    assert [summary.files for summary in listings.everything(ws)] == [["app.py"]]


def test_the_agents_own_summary_replaces_the_automatic_one(ws, turn):
    turn("a.py")
    ws.session = "one"
    call(ws, "save_task_summary", task="Refunds", summary="By the agent.")
    turn("b.py")
    assert [summary.summary for summary in listings.everything(ws)] == ["By the agent."]


def test_a_purged_summary_does_not_come_back(ws, turn, repo):
    turn("a.py")
    update.purge(ws, listings.everything(ws)[0].id)
    turn("b.py")
    assert listings.everything(ws) == [] and files_holding("Add refunds", repo) == []


def test_a_summary_is_titled_by_what_was_typed_and_never_needs_review(ws, turn, repo, tmp_path):
    typed = (
        "<ide_opened_file>The user opened a file.</ide_opened_file>"
        "<command-name>/fix-issue</command-name>\n<command-args>login is broken</command-args>"
    )
    write(tmp_path, {"t.jsonl": json.dumps({"type": "user", "message": {"content": typed}})})
    turn("app.py")
    assert listings.everything(ws)[0].title == "/fix-issue login is broken"
    (repo / "app.py").unlink()
    assert pm("check", "--strict").stdout.startswith("0 of 1")


def test_each_capture_can_be_switched_off(ws, bash, turn, repo):
    write(repo, {".memory/config.toml": "[hooks]\ncommands = false\nsummary = false\n"})
    bash("make test"), turn("a.py"), turn(event="pre-compact")
    assert listings.everything(ws) == []
