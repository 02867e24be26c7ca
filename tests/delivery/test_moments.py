"""Memory arrives wherever the agent works, and never twice."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from pm_memory.freshness.check import FreshnessChecker
from tests.delivery.talking import Talk, fill
from tests.support import call, commit, decide, files_holding, make_repo, opened, write

ERROR = "asyncpg.DuplicatePreparedStatementError: prepared statement already exists"


@pytest.fixture
def tied(ws, repo):
    commit(repo, {"api/wire.py": "x = 1\n"})
    return decide(ws, "Frozen", "Other teams parse it.", appliesToFiles="api/wire.py")


@pytest.fixture
def pitfall(ws):
    summary = "Behind PgBouncer, asyncpg's prepared statements collide. Turn its cache off."
    return call(ws, "save_note", type="bug_note", summary=summary).data["id"]


@pytest.mark.parametrize(
    "line",
    [
        "cat api/wire.py",
        "sed -n '1,40p' api/wire.py",
        'cd api && head -20 "wire.py" | nl',
        "grep -n x api/wire.py 2>&1",
        "ls api&&LC_ALL=C /bin/cat api/wire.py",
        "time head api/*.py",
        "cat app.py > api/wire.py",
    ],
)
def test_a_file_read_or_written_through_the_shell_brings_its_memories(talk, tied, line):
    assert tied in talk.run(line)


@pytest.mark.parametrize("line", ["git add api/wire.py", "echo api/wire.py", "grep x api/*.py"])
def test_a_command_that_only_names_a_file_brings_nothing(talk, tied, line):
    assert talk.run(line) == ""


@pytest.mark.parametrize("prompt", ["review @api/wire.py", "look at api/wire.py.", "tidy @api/"])
def test_a_file_that_the_prompt_mentions_brings_its_memories(talk, tied, prompt):
    assert tied in talk.prompt(prompt)


def test_a_failing_commands_output_brings_the_pitfall(talk, pitfall):
    noise = "".join(f"tests/test_part{n}.py::test_case_{n} PASSED\n" for n in range(300))
    assert pitfall in talk.fail("python report.py", f"{noise}{ERROR}\n{noise}")


def test_a_failure_behind_a_pipe_counts(talk, pitfall):
    assert pitfall in talk.run(
        "python report.py | tail", f"Traceback (most recent call last)\n{ERROR}"
    )


def test_a_file_that_quotes_an_error_is_no_failure(talk, pitfall):
    assert talk.run("git show HEAD | head", f"fatal: {ERROR}") == ""


@pytest.fixture
def large(ws):
    """Too many for the start to have them whole."""
    fill(
        ws,
        [
            {"type": "fact", "summary": f"Part {n} is old. " * 9, "files": ["old"]}
            for n in range(99)
        ],
    )


def test_a_subagent_gets_what_bears_on_its_own_task(talk, pitfall, tied, large):
    given = talk.delegate("Find out why asyncpg's prepared statements collide", "first")
    assert pitfall in given and "Frozen" not in given
    assert pitfall not in talk.send("subagent-start", agent_id="second")


def test_subagents_that_start_together_each_get_their_own(talk, repo, pitfall, tied, large):
    tasks = {"a": "Why do asyncpg's prepared statements collide?", "b": "Review api/wire.py"}
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda agent: Talk(repo).delegate(tasks[agent], agent), tasks)
    assert (pitfall in first, "Frozen" in first) == (True, False)
    assert (pitfall in second, "Frozen" in second) == (False, True)


@pytest.mark.parametrize("moment", ["read", "subagent", "refusal"])
def test_a_hook_that_is_checking_freshness_does_not_silence_a_parallel_one(
    ws, talk, repo, tied, pitfall, moment, monkeypatch
):
    rule = {"title": "Generated", "summary": "Run make.", "severity": "high", "appliesTo": "gen/**"}
    severe = call(ws, "save_constraint", **rule).data["id"]
    annotate, given_meanwhile = FreshnessChecker.annotate, []

    def annotate_after_another_hook(checker, record):
        monkeypatch.setattr(FreshnessChecker, "annotate", annotate)
        given_meanwhile.append(Talk(repo).fail("python report.py", ERROR))
        return annotate(checker, record)

    monkeypatch.setattr(FreshnessChecker, "annotate", annotate_after_another_hook)
    if moment == "read":
        assert tied in talk.read("api/wire.py")
    elif moment == "subagent":
        assert tied in talk.delegate("Review api/wire.py", "first")
    else:
        assert severe in talk.edit("gen/api.py")
    assert pitfall in given_meanwhile[0]


def test_a_resume_gets_only_what_is_new(ws, talk):
    old = decide(ws, "Queue")
    assert old in talk.start()
    assert talk.start("resume") == ""
    new = decide(ws, "Cache")
    given = talk.start("resume")
    assert new in given and "Queue" not in given


def test_a_resume_is_told_once_of_a_memory_that_was_retired_since(ws, talk):
    id = decide(ws, "Queue")
    talk.start()
    call(ws, "update_memory", id=id, action="retire")
    assert f"No longer in force: Queue [{id}]" in talk.start("resume")
    assert talk.start("resume") == ""


def test_more_endings_than_one_hook_has_room_for_are_all_told_once(ws, talk):
    titles = [f"Service {number} reads its settings from the shared table" for number in range(45)]
    ids = fill(ws, [{"type": "decision", "title": title, "summary": "So."} for title in titles])
    talk.start()
    for id in ids:
        call(ws, "update_memory", id=id, action="retire")
    given = [talk.run("make") for _ in range(4)]
    assert given[1] and not given[3]
    assert all("".join(given).count(f"No longer in force: {title}") == 1 for title in titles)


def test_a_resume_is_not_told_of_the_end_of_a_memory_that_it_never_had(ws, talk):
    decide(ws, "Cache")
    talk.start()
    call(ws, "update_memory", id=decide(ws, "Queue"), action="retire")
    assert talk.start("resume") == ""


def test_a_resume_does_not_go_on_with_the_titles_that_did_not_fit(ws, talk):
    fill(ws, [{"type": "fact", "summary": f"Service number {n} has a queue"} for n in range(300)])
    assert "more" in talk.start()
    assert talk.start("resume") == ""


def test_a_woken_subagent_gets_only_what_is_new(ws, talk):
    call(ws, "save_constraint", title="Ledger", summary="Never rewrite rows.")
    assert "Ledger" in talk.send("subagent-start", agent_id="a")
    call(ws, "save_constraint", title="Logs", summary="No emails.")
    given = talk.send("subagent-start", agent_id="a")
    assert "Logs" in given and "Ledger" not in given


@pytest.mark.parametrize(
    "notice",
    [
        "[SYSTEM NOTIFICATION - NOT USER INPUT]\n{}",
        "<cross-session-message>{}</cross-session-message>",
        '<teammate-message teammate_id="a" summary="s">{{"status": "{}"}}</teammate-message>',
    ],
)
def test_a_machines_message_is_no_prompt(talk, pitfall, notice):
    assert talk.prompt(notice.format(ERROR)) == ""


def test_a_teammates_prose_is_a_task(talk, pitfall):
    assert pitfall in talk.prompt(
        f'<teammate-message teammate_id="a">Fix {ERROR}</teammate-message>'
    )


def test_nothing_comes_twice_across_hooks_and_the_context_tool(ws, talk, tied, large):
    decide(ws, "Versioned", "Add a field, never rename one.", appliesToFiles="api/**")
    decide(ws, "Sorted", appliesToFiles="db/**")
    said = talk.start() + talk.read("api/wire.py")
    said += talk.call("get_project_context", files=["api/wire.py", "db/a.sql"])
    said += talk.edit("api/wire.py") + talk.edit("db/a.sql")
    assert [said.count(title) for title in ("Frozen", "Versioned", "Sorted")] == [1, 1, 1], said
    assert "never rename one" in talk.edit("api/wire.py", "rename_field(versioned)")


def test_the_context_tool_leaves_nothing_out_that_a_subagent_may_lack(talk, tied, large):
    talk.start()
    talk.read("api/wire.py")
    talk.send("subagent-start", agent_id="a")
    assert "Frozen" in talk.call("get_project_context", files="api/wire.py")


def test_a_change_of_code_is_said_once_and_not_for_a_rule(ws, talk, repo):
    commit(repo, {"pay.py": "def charge_card():\n    return 1\n"})
    for title in ("Cards first", "Cards are retried"):
        decide(ws, title, "See `charge_card`.", appliesToFiles="pay.py")
    rule = {"title": "Log charges", "summary": "As `charge_card` does.", "appliesTo": "pay.py"}
    id = call(ws, "save_constraint", **rule).data["id"]
    write(repo, {"pay.py": "def charge_card():\n    return 2\n"})
    request = talk.edit("pay.py", "return 2", "return 1").rpartition("pm: your edit")[2]
    assert "Cards first" in request and id not in request
    commit(repo)
    assert Talk(repo, "two").start().count("changed in") == 1


@pytest.mark.parametrize("tool", ["get_memory", "search_memory"])
def test_what_a_tool_spelled_out_does_not_come_again_with_its_file(ws, talk, tool):
    fill(ws, [{"type": "fact", "summary": f"Part {n}. " + "Filler. " * 40} for n in range(40)])
    id = decide(ws, "Frozen", "Other teams\nparse it.", appliesToFiles="api/wire.py")
    assert "Frozen" not in talk.start()
    asked = {"ids": [id]} if tool == "get_memory" else {"query": "frozen", "fast": True}
    assert "parse it" in talk.call(tool, **asked)
    assert talk.read("api/wire.py") == ""


@pytest.mark.parametrize("is_resumed_without_it", [False, True])
def test_an_edits_memories_are_left_to_a_server_that_answers(
    talk, tied, large, is_resumed_without_it
):
    edit = {"tool_name": "Edit", "tool_input": {"file_path": "api/wire.py", "new_string": "y"}}
    talk.start()
    talk.send("post-tool-batch", hook_arguments="post-tool-batch")
    if is_resumed_without_it:
        talk.start("resume")
    given = ["Frozen" in talk.send(event, **edit) for event in ("pre-tool-use", "post-tool-use")]
    assert given == [is_resumed_without_it, not is_resumed_without_it]


def test_a_server_follows_its_conversation_through_clear_and_back(ws, talk, repo, tied):
    def saved(title):
        talk.call("save_decision", title=title, summary=f"{title} it is.")
        return talk.call("get_memory", ids=[title], format="json")

    talk.start()
    talk.send("session-end", reason="clear")
    assert "Other teams" in Talk(repo, "two").start("clear")
    assert "Other teams" not in talk.call("get_project_context", files="api/wire.py")
    assert '"session":"two"' in saved("Queue")
    talk.start("resume")
    assert '"session":"one"' in saved("Cache")


def test_after_an_unfollowed_clear_the_context_tool_gives_everything(ws, talk, repo, tied):
    ws = ws.lent_to(ws.caller._replace(session="one"))
    talk.start()
    Talk(repo, "two").start("clear")
    assert "Other teams" in call(ws, "get_project_context", files="api/wire.py").text


@pytest.mark.parametrize("moment", ["prompt", "edit", "output"])
def test_a_word_that_is_known_only_in_part_is_not_kept(talk, repo, pitfall, moment):
    text = "asyncpg prepared statements collide, with the password cache-Otter-42xq"
    if moment == "prompt":
        given = talk.prompt(text)
    elif moment == "edit":
        given = talk.edit("app.py", text)
    else:
        given = talk.fail("python report.py", f"Error: {text}")
    assert pitfall in given
    assert files_holding("otter42", repo) == []


def test_private_text_of_a_prompt_is_no_evidence(talk, pitfall):
    assert talk.prompt(f"Tidy the footer of the page <private>{ERROR}</private>") == ""


def test_a_failure_on_the_error_stream_counts(talk, pitfall):
    run = {"tool_name": "Bash", "tool_input": {"command": "python report.py | tail"}}
    response = {"stdout": "", "stderr": ERROR}
    assert pitfall in talk.send("post-tool-use", **run, tool_response=response)


@pytest.fixture
def in_child(ws, repo):
    child = make_repo(repo / "child")
    commit(child, {"my lib/x.py": "x = 1\n"})
    with opened(child) as theirs:
        return decide(theirs, "Generated", appliesToFiles="my lib/x.py")


def test_a_child_repositorys_file_counts_however_it_is_shown(repo, in_child):
    assert in_child in Talk(repo, "a").run(r"cat child/my\ lib/x.py")
    assert in_child in Talk(repo, "b").prompt(r"explain @child/my\ lib/x.py")


def test_a_child_repositorys_memory_comes_again_after_compaction(talk, in_child):
    talk.start()
    assert in_child in talk.read("child/my lib/x.py")
    assert talk.read("child/my lib/x.py") == ""
    talk.start("compact")
    assert in_child in talk.read("child/my lib/x.py")


def test_a_proposal_is_no_decision_in_an_index_of_titles(ws, talk):
    fill(ws, [{"type": "fact", "summary": f"Service number {n} has a queue"} for n in range(100)])
    fill(ws, [{"type": "fact", "summary": f"{n} " * 99, "files": ["a"]} for n in range(30)])
    decide(ws, "Use Kafka", "On hold, not yet accepted: we use Kafka.")
    assert "- Use Kafka [not yet accepted]" in talk.start()


def test_the_words_in_which_people_ask_are_filler(ws, talk):
    decide(ws, "Factures la nuit", "Parce que nous ne pouvons pas le faire avec les autres.")
    assert talk.prompt("Est-ce que nous pouvons le faire avec les autres ?") == ""


def test_severe_rules_from_the_start_leave_room_for_a_files_other_memories(ws, talk, repo):
    commit(repo, {"api/wire.py": "x = 1\n"})
    rule = {"type": "constraint", "severity": "high", "files": ["api/wire.py"]}
    fill(ws, [{**rule, "title": f"Rule {n}", "summary": f"Keep field {n}."} for n in range(6)])
    talk.start()
    assert decide(ws, "Frozen", appliesToFiles="api/wire.py") in talk.read("api/wire.py")
