from tests.support import all_commands, call, decide, pm, titles, write


def first_failure(ws, target, query="walrus", **options):
    data = call(ws, "diagnose", query=query, target=target, **options).data
    failed = [f"{s['stage']}: {s['detail']}" for s in data["stages"] if s["ok"] is False]
    assert not data["returned"]
    return failed[0]


def test_it_names_the_stage_at_which_a_memory_is_lost(ws):
    old = decide(ws, "Old walrus")
    id = decide(ws, "New", "Among many other words there is a walrus.", supersedes=[old])
    decide(ws, "Walrus", "Walrus.")
    assert first_failure(ws, "zzzzzzzzzz").startswith("exists: ")
    assert first_failure(ws, old).startswith(f"status: superseded by {id}")
    assert first_failure(ws, id, types=["todo"]) == "filter: `types` rules it out"
    assert first_failure(ws, id, filter={"op": "exists", "key": "x"}).startswith("filter: `filter`")
    assert first_failure(ws, id, "banana") == "keyword: lacks banana"
    assert first_failure(ws, id, limit=1) == "rank: it comes at 2: raise `limit`"
    assert call(ws, "diagnose", query="walrus", target=old, history=True).data["returned"]


def test_it_says_why_a_file_is_not_indexed(ws, repo):
    write(repo, dict.fromkeys(["local.md", "vendor/a.md"], "A walrus.\n"))
    write(repo, {".gitignore": "local.md\n", "binary.txt": bytes(range(256)), "empty.md": ""})
    for path, reason in {
        "local.md": "git ignores it",
        "vendor/a.md": "it lies in a vendored",
        "binary.txt": "skipped: binary",
        "empty.md": "it has no text",
        "app.py": "documents.include does not take it",
    }.items():
        assert first_failure(ws, path).startswith(f"indexed: {reason}")


def test_with_the_model_it_agrees_with_the_search(model, ws, repo):
    saved = {"Jobs run on Dramatiq": "Celery lost tasks.", "Workers restart nightly": "They leak."}
    ids = {title: decide(ws, title, summary) for title, summary in saved.items()}
    write(repo, {"a.md": "# Queue\n\nBackground jobs go to a queue of workers.\n"})
    query = "which workers run background jobs?"
    order = titles(ws, query)
    for title, id in ids.items():
        data = call(ws, "diagnose", query=query, target=id).data
        assert (data["mode"], data["rank"]) == ("hybrid", order.index(title) + 1)
    data = call(ws, "diagnose", query=query, target="pm://doc/a.md#L1-L3").data
    assert [stage["stage"] for stage in data["stages"] if stage["ok"]] == [
        *["exists", "indexed", "filter", "keyword", "meaning", "floor", "rank"]
    ]


def test_an_unrelated_memory_is_not_said_to_lack_a_vector(model, ws):
    id = decide(ws, "Invoices are numbered", "There are no gaps.")
    stages = call(ws, "diagnose", query="walrus", target=id).data["stages"]
    [meaning] = [stage["detail"] for stage in stages if stage["stage"] == "meaning"]
    assert meaning == "it is too unlike the query to be a result"


def test_the_command_takes_every_option_of_a_search(ws, tmp_path):
    id = decide(ws, "Queue")
    write(tmp_path, {"wiki/queue.md": "The queue."})
    pm("collection", "add", "wiki", tmp_path / "wiki")
    said = pm("diagnose", "queue", id, "--collection", "wiki").stdout
    assert "FAIL filter: `collections` rules it out" in said
    options = {
        name: {flag for p in command.params for flag in p.opts} for name, command in all_commands()
    }
    assert {flag for flag in options["search"] - options["diagnose"] if flag[0] == "-"} == set()
