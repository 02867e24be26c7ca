import json

from tests.support import call, commit, decide, pm, refused, write


def states(ws, pack):
    return {r["uri"]: r["state"] for r in call(ws, "verify_context", pack=pack).data["results"]}


def test_each_memory_is_current_changed_superseded_or_missing(ws, repo):
    commit(repo, {"pay.py": "def refund(): ...\n"})
    ids = {name: decide(ws, name) for name in ("kept", "edited", "replaced", "retired")}
    ids["stale"] = decide(ws, "stale", appliesToFiles=["pay.py"])
    pack = call(ws, "get_project_context").data
    assert list(states(ws, pack).values()) == ["current"] * 5
    call(ws, "update_memory", id=ids["kept"], action="pin")
    decide(ws, "edited", "Something else.")
    decide(ws, "successor", supersedes=[ids["replaced"]])
    call(ws, "update_memory", id=ids["retired"], action="retire")
    (repo / "pay.py").unlink()
    pack["memories"].append({"id": "zzzzzzzzzz", "hash": "0"})
    now = states(ws, json.dumps(pack))
    assert [now[f"pm://memory/{id}"] for id in [*ids.values(), "zzzzzzzzzz"]] == [
        *["current", "changed", "superseded", "missing", "changed", "missing"]
    ]


def test_a_passage_is_checked_by_its_own_lines(ws, repo):
    page = "# Page\n\nA walrus.\n"
    write(repo, {f"{name}.md": page for name in ("kept", "edited", "moved", "gone")})
    saved = call(ws, "search_memory", query="walrus", types=["doc"]).data
    write(repo, {"kept.md": page.replace("\n", "\r\n") + "\r\n# More\r\n"})
    write(repo, {"edited.md": "# Page\n\nA beluga.\n", "moved.md": f"Intro.\n\n{page}"})
    (repo / "gone.md").unlink()
    assert sorted(call(ws, "verify_context", pack=saved).text.splitlines()) == [
        "- changed: pm://doc/edited.md#L1-L3 (those lines differ)",
        "- changed: pm://doc/moved.md#L1-L3 (the same text is now at pm://doc/moved.md#L3-L5)",
        "- current: pm://doc/kept.md#L1-L3",
        "- missing: pm://doc/gone.md#L1-L3 (no such document here)",
        "1 of 4 are current.",
    ]


def test_what_is_no_pack_gets_a_coded_error(ws):
    uris = ["pm://doc/../x.md", "pm://doc//etc/hosts", "pm://doc/a.md#L0", "file:///x", 7]
    for pack in [
        *[{}, {"memories": "x"}, {"memories": [1]}, {"memories": [{"id": "abcdefghij"}]}],
        *({"docs": [{"uri": uri, "hash": "0"}]} for uri in uris),
    ]:
        with refused("INVALID_ARGUMENT"):
            states(ws, pack)


def test_the_command_checks_what_context_wrote(ws, repo, tmp_path):
    write(repo, {"a.md": "# Refunds\n\nRefunds use the ledger.\n"})
    decide(ws, "Refunds use the ledger")
    pm("context", "refunds ledger", "--output", saved := tmp_path / "pack.json")
    assert pm("verify", saved).stdout.startswith("2 of 2 are current.")
    decide(ws, "Refunds use the ledger", "No longer.")
    saved.write_bytes(f"```json\r\n{saved.read_text()}```\r\n".encode("utf-16"))
    assert pm("verify", saved, status=1).stdout.startswith("1 of 2 are current.")
    assert "not valid JSON at line 2" in pm("verify", "-", stdin="{\n,}", status=1).stderr
    assert pm("verify", "nothing.json", status=1).stderr.startswith("NOT_FOUND: ")


def test_a_pack_records_only_as_much_of_a_long_task_as_was_used(ws):
    pack = call(ws, "get_project_context", task="refund " * 5000).data
    assert len(pack["request"]["task"]) == 2000
