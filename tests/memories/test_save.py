"""What a save does to the store, and what it says."""

import pytest

from tests.made_up_secrets import samples
from tests.support import (
    call,
    decide,
    files_holding,
    listed,
    make_repo,
    opened,
    refused,
    run_in,
    titles,
    write,
)


def operations(ws):
    return ws.store.value("SELECT count(*) FROM ops")


def get(ws, id, **arguments):
    return call(ws, "get_memory", ids=[id], **arguments).data["results"][0]


def test_the_same_title_is_the_same_memory_and_keeps_its_history(ws):
    id = decide(ws, "Café queue", "Use Celery.", reasoning="It is familiar.", topic="jobs")
    assert decide(ws, "  CAFE\u0301   Queue ", "Use Dramatiq.") == id
    memory = get(ws, id, history=True)
    assert (memory["title"], memory["summary"], memory["topic"]) == (
        "Café queue",
        "Use Dramatiq.",
        "jobs",
    )
    assert "reasoning" not in memory  # it argued for what was replaced
    assert [revision["summary"] for revision in memory["history"]] == [
        "Use Celery.",
        "Use Dramatiq.",
    ]


def test_identical_content_changes_nothing(ws):
    decide(ws, "Queue", "Use Celery.", reasoning="It is familiar.")
    reply = call(ws, "save_decision", title="Queue", summary="Use  Celery.\n")
    assert reply.text.startswith("unchanged") and operations(ws) == 1


def test_another_type_or_visibility_is_another_memory(ws):
    ids = {decide(ws, "Queue"), decide(ws, "Queue", visibility="private")}
    ids.add(call(ws, "save_preference", title="Queue", summary="Short.").data["id"])
    assert len(ids) == 3


def test_an_opposite_is_stored_and_names_what_it_resembles(ws):
    old = decide(ws, "Use pnpm, not npm", "Install packages with pnpm, not npm.")
    decide(ws, "Invoices are numbered", "There are no gaps.")
    reply = call(
        ws, "save_decision", title="Use npm, not pnpm", summary="Install packages with npm."
    )
    assert reply.data["outcome"] == "created"
    assert [other["id"] for other in reply.data["similar"]] == [old]
    assert "supersedes" in reply.text


def test_a_superseded_decision_leaves_search_and_stays_in_history(ws):
    old = decide(ws, "Jobs run on Celery")
    new = decide(ws, "Jobs run on Dramatiq", supersedes=[old])
    assert titles(ws, "jobs celery") == ["Jobs run on Dramatiq"]
    text = call(ws, "search_memory", query="jobs celery", history=True).text
    assert f"SUPERSEDED by {new}" in text
    assert decide(ws, "Jobs run on Dramatiq", supersedes=[old, new]) == new
    assert get(ws, new)["status"] == "current" and operations(ws) == 3


def test_a_bad_supersession_saves_nothing(ws):
    private = decide(ws, "Mine", visibility="private")
    with refused("NOT_FOUND"):
        decide(ws, "New", supersedes=["nosuchthing"])
    with refused("INVALID_ARGUMENT"):
        decide(ws, "New", supersedes=[private])
    assert operations(ws) == 1


def test_saving_a_retired_title_revives_it_and_says_so(ws):
    id = decide(ws, "Queue")
    call(ws, "update_memory", id=id, action="retire")
    assert titles(ws, "queue") == []
    assert "was retired" in call(ws, "save_decision", title="Queue", summary="It was agreed.").text
    assert titles(ws, "queue") == ["Queue"]


def test_saving_back_what_a_pack_showed_never_grows_the_store(ws):
    write(ws.project.root, {"a.py": "x"})
    decide(ws, "Tags </b> in titles", "Long text. " * 80, reasoning="Why.", appliesToFiles=["a.py"])
    call(ws, "save_constraint", title="Cents", summary="No floats.\nEver.", severity="high")
    call(ws, "save_note", type="fact", summary="Staging sleeps at night. " * 6)
    call(ws, "save_verified_command", command="make test", purpose="Tests")
    before = operations(ws)
    for _ in range(20):
        pack = call(ws, "get_project_context")
        call(ws, "save_note", type="fact", summary=pack.text)
        lines = [line for line in pack.text.splitlines() if line.startswith("- [")]
        entries = [memory for memory in pack.data["memories"] if "command" not in memory]
        for line, memory in zip(lines, entries, strict=True):
            call(ws, "save_decision", title=memory["title"], summary=line)
            fields = {"title": memory["title"], "summary": memory["summary"]}
            if memory["type"] == "fact":
                call(ws, "save_note", type="fact", **fields)
            elif memory["type"] != "verified_command":
                call(ws, f"save_{memory['type']}", **fields)
                call(ws, f"save_{memory['type']}", **{**fields, "summary": line.partition("] ")[2]})
    assert operations(ws) == before


def test_quoting_a_memory_and_adding_to_it_is_a_real_save(ws):
    decide(ws, "Queue", "Use Celery.")
    line = call(ws, "search_memory", query="queue").text.splitlines()[0]
    assert (
        call(ws, "save_note", type="fact", summary=f"{line} is outdated").data["outcome"]
        == "created"
    )


def test_a_command_is_known_by_its_line_and_a_failure_is_never_verified(ws):
    id = call(ws, "save_verified_command", command="make  test", purpose="Tests").data["id"]
    assert call(ws, "save_verified_command", command="make test", exitCode=2).data["id"] == id
    commands = call(ws, "get_verified_commands").data
    assert commands["results"] == []
    assert commands["failing"][0]["freshness"]["state"] == "stale"
    call(ws, "save_verified_command", command="make test")
    assert [c["summary"] for c in call(ws, "get_verified_commands").data["results"]] == ["Tests"]


def test_a_summary_is_private_and_its_todos_follow_questions(ws):
    reply = call(ws, "save_task_summary", task="Refunds", summary="Done.", newTodos=["Add docs"])
    question = call(ws, "save_note", type="Question", summary="Which currency?").data["id"]
    assert reply.data["memory"]["visibility"] == "private"
    open_work = call(ws, "get_open_questions").data["results"]
    assert [item["summary"] for item in open_work] == ["Which currency?", "Add docs"]
    call(ws, "update_memory", id=question, action="resolve")
    assert len(call(ws, "get_open_questions").data["results"]) == 1


def test_long_tasks_with_one_beginning_stay_apart(ws):
    start = "Refactor the importer. " * 20
    ids = {
        call(ws, "save_task_summary", task=start + end, summary="Done.").data["id"] for end in "ab"
    }
    assert len(ids) == 2


def test_a_global_memory_follows_the_person_and_a_private_one_does_not(ws, tmp_path):
    call(ws, "save_preference", title="Short answers", summary="No preamble.", visibility="global")
    call(ws, "save_preference", title="Long answers", summary="Here only.", visibility="private")
    with opened(make_repo(tmp_path / "other")) as other:
        assert titles(other, "answers") == ["Short answers"]
        assert "Short answers" in call(other, "get_project_context").text


def test_sharing_makes_a_new_memory_and_retires_the_old(ws):
    old = decide(ws, "Queue", visibility="private")
    new = get(ws, run_in(ws, "edit", old, "--visibility", "team")["id"])
    assert (new["visibility"], get(ws, old)["status"]) == ("team", "retired")


def test_an_edit_keeps_what_it_does_not_name_and_cannot_take_another_title(ws):
    id, other = decide(ws, "Queue", reasoning="Why.", appliesToFiles="app.py"), decide(ws, "Cache")
    call(ws, "update_memory", id=id, action="edit", title="Jobs", files=[])
    memory = get(ws, id)
    assert (memory["title"], memory["reasoning"], memory["files"]) == ("Jobs", "Why.", [])
    assert decide(ws, "Queue") not in (id, other)
    with refused("INVALID_ARGUMENT"):
        call(ws, "update_memory", id=id, action="edit", title="cache")
    with refused("FIELD_REQUIRED"):
        call(ws, "update_memory", id=id, action="edit", summary=" ")


def test_paths_are_stored_relative_and_plain_words_are_no_paths(ws):
    targets = [str(ws.project.root / "app.py"), ".\\db\\**", "all handlers", "CI/CD", "/api/v1"]
    reply = call(ws, "save_constraint", title="T", summary="S", appliesTo=targets)
    assert reply.data["memory"]["files"] == ["app.py", "db/**"]


@pytest.mark.parametrize(
    ("code", "arguments"),
    [
        ("FIELD_REQUIRED", {"title": " "}),
        ("FIELD_REQUIRED", {"summary": "<private>all of it</private>"}),
        ("TOO_LARGE", {"title": "t " * 150 + "t"}),
        ("TOO_LARGE", {"summary": "é" * 8193}),
        ("TOO_LARGE", {"appliesToFiles": [f"{n}.py" for n in range(201)]}),
        ("INVALID_ARGUMENT", {"appliesToFiles": ["../outside.py"]}),
        ("INVALID_ARGUMENT", {"appliesToFiles": ["/etc/hosts"]}),
        ("INVALID_ARGUMENT", {"appliesToFiles": ["link/file"]}),
        ("INVALID_ARGUMENT", {"visibility": "public"}),
        ("INVALID_ARGUMENT", {"summary": ["a"]}),
        ("INVALID_ARGUMENT", {"sumary": "typo"}),
    ],
)
def test_bad_input_gets_a_code_and_writes_nothing(ws, tmp_path, code, arguments):
    (ws.project.root / "link").symlink_to(tmp_path)
    with refused(code):
        call(ws, "save_decision", **{"title": "T", "summary": "S", **arguments})
    assert operations(ws) == 0


@pytest.mark.slow
def test_input_at_each_limit_is_stored_whole(ws):
    files = [f"{n}.py" for n in range(200)]
    id = decide(ws, "t " * 149 + "tt", "é" * 8192, appliesToFiles=files)
    memory = get(ws, id)
    assert (len(memory["title"]), len(memory["summary"]), memory["files"]) == (300, 8192, files)


def test_control_characters_and_broken_unicode_are_dropped(ws):
    assert get(ws, decide(ws, "a\x00b\ud800", "\x1b[2Jc"))["title"] == "ab"


@pytest.mark.slow
def test_no_secret_reaches_any_byte_on_disk_from_any_field(ws, home):
    fields = [
        ("save_decision", "summary"),
        ("save_decision", "reasoning"),
        ("save_decision", "topic"),
        ("save_decision", "task"),
        ("save_decision", "sessionId"),
        ("save_constraint", "appliesTo"),
        ("save_task_summary", "task"),
        ("save_task_summary", "commandsRun"),
        ("save_task_summary", "newTodos"),
        ("save_task_summary", "outcome"),
        ("save_verified_command", "command"),
        ("save_verified_command", "purpose"),
    ]
    bases = {
        "save_task_summary": {"task": "T", "summary": "S"},
        "save_verified_command": {"command": "x"},
    }
    made_up = samples(7)
    for sample in made_up:
        titled = [("save_preference", "title")] * (len(sample.sentence) <= 300)
        for tool, field in fields + titled:
            arguments = {**bases.get(tool, {"title": "T", "summary": "S"}), field: sample.sentence}
            if sample.blocked:
                with refused("SECRET_BLOCKED") as error:
                    call(ws, tool, **arguments)
                assert sample.secret not in str(error.value)
            else:
                reply = call(ws, tool, **arguments)
                assert "redacted" in reply.text and sample.secret not in reply.as_json()
    assert len(made_up) >= 25 and listed(ws)
    assert [s.kind for s in made_up if files_holding(s.secret, ws.project.root, home)] == []


def test_an_error_never_echoes_a_secret(ws):
    sample = next(sample for sample in samples(3) if sample.kind == "github_token")
    for arguments in (
        {"visibility": sample.sentence},
        {sample.sentence: 1},
        {"supersedes": sample.sentence},
    ):
        with pytest.raises(Exception, match=r"INVALID_ARGUMENT|NOT_FOUND") as error:
            decide(ws, "T", **arguments)
        assert sample.secret.lower() not in str(error.value).lower()
