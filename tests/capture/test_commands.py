"""Commands that hooks see pass or fail."""

import pytest

from pm_memory.capture import commands as command_output
from pm_memory.memories import save
from pm_memory.memories.draft import Draft
from tests.made_up_secrets import samples
from tests.support import call, commit, files_holding, git, listed, opened, pm

TOKEN = next(sample for sample in samples(1) if sample.kind == "github_token").secret


def commands(ws, group="results"):
    return [memory["command"] for memory in call(ws, "get_verified_commands").data[group]]


def log_size(ws):
    return ws.store.value("SELECT count(*) FROM ops")


def test_passes_are_counted_and_only_the_first_is_logged(ws, talk):
    for _ in range(3):
        talk.run("make test")
    [passing] = call(ws, "get_verified_commands").data["results"]
    assert passing["runs"]["count"] == 3
    assert passing["runs"]["commit"] == passing["source"]["commit"]
    assert log_size(ws) == 1


def test_red_and_green_write_nothing_to_the_log(ws, talk):
    talk.run("pytest")
    talk.run("pytest", 1)
    assert (commands(ws), commands(ws, "failing")) == ([], ["pytest"])
    pm("check", "--strict")
    talk.run("pytest")
    assert (commands(ws), commands(ws, "failing"), log_size(ws)) == (["pytest"], [], 1)


def test_only_the_worktree_where_a_command_failed_hears_of_it(repo, talk, new_talk, tmp_path):
    git(repo, "worktree", "add", "-q", tmp_path / "other")
    talk.run("pytest")
    talk.run("pytest", 1)
    assert "Failed when last run in this worktree: `pytest`" in new_talk("two").start()
    assert "Failed" not in new_talk("three", tmp_path / "other").start()
    with opened(tmp_path / "other") as other:
        assert commands(other) == ["pytest"]


def test_a_pass_corrects_a_command_that_was_saved_as_failing(ws, talk):
    call(ws, "save_verified_command", command="pytest", exitCode=1)
    talk.run("pytest")
    assert commands(ws) == ["pytest"]


@pytest.mark.parametrize(
    ("exit_code", "output"),
    [
        *((code, "") for code in (124, 126, 127, 130, 137, 143)),
        (None, ""),
        (1, "Exit code 1\n/bin/bash: line 1: cd: web: No such file or directory"),
        (1, "(eval):cd:1: no such file or directory: web"),
        (1, "bash: line 1: logs/test.txt: No such file or directory"),
        (2, "sh: 1: cd: can't cd to web"),
        (1, "Set-Location: Cannot find path 'C:\\shop\\web\\web' because it does not exist."),
    ],
)
def test_a_command_that_never_ran_to_its_end_is_not_blamed(ws, repo, talk, exit_code, output):
    (repo / "web").mkdir()
    talk.run("cd web && npm test")
    talk.run("cd web && npm test", exit_code, output, cwd=str(repo / "web"))
    assert commands(ws) == ["npm test"]


@pytest.mark.parametrize(
    "output",
    [
        "no tests ran in 0.01s",
        "==== 4 skipped in 0.02s ====",
        'No projects matched the filters in "/shop"',
        'None of the selected packages has a "test" script',
        "No tests found, exiting with code 0",
        "Ran 0 tests in 0.000s\n\nOK",
        "\x1b[32m  0 passing\x1b[0m (1ms)",
        "running 0 tests\n\ntest result: ok. 0 passed; 0 failed; 12 filtered out",
        "?   \tshop/cmd\t[no test files]\nok  \tshop/api\t0.01s [no tests to run]",
        "[INFO] Tests are skipped.",
        "ℹ tests 0\nℹ pass 0",
    ],
)
def test_a_run_that_tested_nothing_is_not_verified(ws, talk, output):
    talk.run("make test", output=output)
    assert commands(ws) == []


@pytest.mark.parametrize(
    "output",
    [
        "10 passed, 4 skipped in 0.2s",
        "running 3 tests\ntest result: ok. 3 passed\nDoc-tests\nrunning 0 tests",
        "?   \tshop/cmd\t[no test files]\nok  \tshop/api\t0.01s",
        "Ran 20 tests in 1.0s",
    ],
)
def test_a_run_in_which_some_part_had_tests_is_verified(ws, talk, output):
    talk.run("make test", output=output)
    assert commands(ws) == ["make test"]


@pytest.mark.parametrize(
    "printed",
    [
        "running 2 tests\ntest result: ok. 0 passed; 0 failed; 2 ignored",
        "Ran 0 tests in 0.0s\n\nOK\n",
        "Ran 3 tests in 0.0s\n\nOK (skipped=3)",
        "Tests run: 3, Failures: 0, Errors: 0, Skipped: 3",
        "3 examples, 0 failures, 3 pending",
        "Test Suites: 2 skipped, 0 of 2 total\nTests:       5 skipped, 5 total",
        "Passed!  - Failed: 0, Passed: 0, Skipped: 4, Total: 4",
        "ok | 0 passed | 0 failed (0ms)",
        "> Task :app:testDebugUnitTest NO-SOURCE",
        "make: 'test' is up to date.",
    ],
)
def test_a_run_that_left_every_test_out_tested_nothing(printed):
    assert command_output.tested_nothing(printed)


@pytest.mark.parametrize(
    "printed",
    [
        "OK (3 tests, 5 assertions)\nNo tests executed!",
        "100% tests passed, 0 tests failed out of 12",
        "Ran 3 tests in 0.0s\n\nOK (skipped=2)",
        "12 tests, 0 failures\nThere are no tests to run",
        "> Task :buildSrc:test NO-SOURCE\n> Task :app:test\nBUILD SUCCESSFUL",
    ],
)
def test_a_zero_beside_tests_that_ran_does_not_hide_them(printed):
    assert not command_output.tested_nothing(printed)


def test_what_was_not_seen_to_pass_is_not_kept(ws, talk):
    talk.run("make lint", 1)
    talk.run("cd / && make test")
    assert listed(ws) == []


def test_neither_a_secret_nor_any_output_is_kept(ws, talk, repo):
    talk.run(f"GH_TOKEN=ghp_{TOKEN} make test")
    talk.run("make lint", output="zebrafish")
    assert commands(ws) == ["make lint"]
    assert files_holding(TOKEN, repo) == files_holding("zebrafish", repo) == []


@pytest.mark.parametrize(
    ("line", "visibility"),
    [
        ("bazel test //app/...:all", "team"),
        ("eslint 'src/**/*.ts'", "team"),
        ("/opt/python/bin/pytest", "private"),
        ("pytest --basetemp=~/scratch", "private"),
    ],
)
def test_a_command_that_names_this_machines_paths_is_private(ws, talk, line, visibility):
    commit(ws.project.root, {"app/BUILD": "x", "src/ui/main.ts": "x"})
    talk.run(line)
    assert [record.visibility for record in listed(ws)] == [visibility]


def test_the_folder_is_part_of_a_command(ws, talk, repo):
    (repo / "web").mkdir()
    talk.run("cd web && npm test", cwd=str(repo / "web"))
    talk.run("npm test", cwd=str(repo / "web"))
    talk.run(r"Set-Location .\web; npm test")
    talk.run("npm test")
    assert [getattr(record, "folder", None) for record in listed(ws)] == [None, "web"]


@pytest.mark.parametrize("by_an_earlier_version", [False, True])
def test_a_claimed_command_and_the_observed_one_are_one(ws, talk, repo, by_an_earlier_version):
    (repo / "web").mkdir()
    line = "cd web && npm test"
    if by_an_earlier_version:
        save.save(ws, Draft({"type": "command", "command": line, "exitCode": 0}))
    else:
        call(ws, "save_verified_command", command=line)
    talk.run(line)
    call(ws, "save_verified_command", command=line)
    [record] = listed(ws)
    assert (record.folder, record.evidence) == ("web", "observed")


def test_variations_of_a_command_do_not_flood_the_store(ws, talk):
    for number in range(5):
        talk.run(f"pytest tests/test_{number}.py::test_it")
        talk.run(f"pytest -n {number}")
    talk.run("pytest")
    assert len(commands(ws)) == 4


def test_an_observed_command_ranks_above_a_claimed_one(ws, talk):
    talk.run("pytest")
    call(ws, "save_verified_command", command="./claimed")
    assert commands(ws) == ["pytest", "./claimed"]


def test_a_retired_command_stays_retired(ws, talk):
    talk.run("make test")
    call(ws, "update_memory", id=listed(ws)[0].id, action="retire")
    talk.run("make test", 1)
    talk.run("make test")
    assert listed(ws) == []


@pytest.mark.parametrize(
    "line", ["rtk pytest -q", "rtk proxy pytest -q", "cd web && rtk pytest -q"]
)
def test_a_command_that_another_hook_wrapped_is_kept_as_the_agent_typed_it(ws, repo, talk, line):
    (repo / "web").mkdir()
    talk.run(line)
    assert commands(ws) == ["pytest -q"]
