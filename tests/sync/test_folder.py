"""A folder as a remote, and all that can be wrong with the segments in it."""

import codecs
import copy
import json
import os
import random
import shutil

import pytest

from pm_memory.store import state
from tests.made_up_secrets import ALNUM, chars
from tests.support import commit, files_holding, git, pm, refused, run_in
from tests.sync.helpers import (
    call,
    damage_found,
    decide,
    deliver,
    log_of,
    snapshot,
    sync_all,
    titles,
    write_segment,
)


def sent(ws, share, title):
    """Save and sync. Returns the new segment."""
    before = set(share.iterdir())
    decide(ws, title, "Café “menu”.")
    run_in(ws, "sync", share)
    (path,) = set(share.iterdir()) - before
    return path


def test_a_damaged_segment_is_named_the_rest_load_and_the_status_says_so(a, b, share):
    sent(a, share, "Sound")
    half = sent(a, share, "Half copied")
    whole = half.read_bytes()
    half.write_bytes(whole[:90])
    done = pm("sync", share, cwd=b.project.root, status=1)
    assert half.name in done.stderr and "SEGMENT_DAMAGED" in done.stderr
    assert titles(b) == ["Sound"]
    half.write_bytes(whole)
    assert not run_in(b, "sync")["damaged"] and titles(b) == ["Half copied", "Sound"]


@pytest.mark.parametrize("harm", ["empty", "zeros", "markers", "edited", "link", "folder"])
def test_a_repair_replaces_a_damaged_segment(a, b, share, harm, tmp_path):
    path = sent(a, share, "Queue")
    data = path.read_bytes()
    path.rename(tmp_path / "elsewhere")
    if harm == "link":
        path.symlink_to(tmp_path / "elsewhere")
    elif harm == "folder":
        path.mkdir()
    else:
        harmed = {"empty": b"", "zeros": bytes(len(data)), "markers": b"<<<<<<< HEAD\n" + data}
        path.write_bytes(harmed.get(harm, data.replace(b"Queue", b"Other")))
    assert list(damage_found(b, share)) == [path.name] and titles(b) == []
    assert run_in(b, "sync", "--repair")["removed"] == [path.name]
    sync_all(share, a, b)
    assert titles(b) == ["Queue"] and (tmp_path / "elsewhere").read_bytes() == data


RESAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "cp1252": lambda text: text.encode("cp1252"),
    "no final newline": lambda text: text.rstrip().encode(),
    "blank lines": lambda text: f"\n{text} \n".encode(),
}


def test_a_segment_that_an_editor_saved_again_is_no_damage(a, b, share):
    for name, resave in RESAVED.items():
        path = sent(a, share, name)
        path.write_bytes(resave(path.read_text("utf-8")))
    report = run_in(b, "sync", share)
    assert (report["received"], report["sent"], report["damaged"]) == (len(RESAVED), 0, [])
    assert snapshot(a) == snapshot(b)


def test_a_tracked_folder_works_through_merges_and_crlf_checkouts(a, b, origin):
    git(b.project.root, "config", "core.autocrlf", "true")
    for ws, title in ((a, "From a"), (b, "From b")):
        decide(ws, title)
        assert "warning" not in run_in(ws, "sync", "./team-memory")
        git(ws.project.root, "add", "team-memory")
        git(ws.project.root, "commit", "-qm", "Share memory")
    for ws in (a, b, a):
        git(ws.project.root, "pull", "-q", "--no-rebase", "--no-edit")
        git(ws.project.root, "push", "-q")
        assert run_in(ws, "sync")["sent"] == 0
    assert any(b"\r\n" in path.read_bytes() for path in b.project.root.glob("team-memory/*"))
    assert titles(a) == titles(b) == ["From a", "From b"]


def test_a_folder_that_git_ignores_is_pointed_out(a):
    commit(a.project.root, {".gitignore": "*.jsonl\n"})
    assert "Git ignores" in run_in(a, "sync", "./team-memory")["warning"]


def test_conflict_copies_and_unfinished_files_are_harmless_and_a_purge_removes_them(a, b, share):
    path = sent(a, share, "Quokka")
    copies = (
        f"{path.stem} (laptop's conflicted copy 2026-01-05).jsonl",
        f"{path.stem}.sync-conflict-20260105-101500-ABCDEFG.jsonl",
        f".syncthing.{path.name}.tmp",
        f".{path.name}.0badf00d.tmp",
    )
    for name in copies:
        (share / name).write_bytes(path.read_bytes()[:-20])
    (share / "desktop.ini").write_text("[ViewState]")
    assert not run_in(b, "sync", share)["damaged"] and titles(b) == ["Quokka"]
    run_in(b, "forget", log_of(b)[0]["targets"][0], "--purge")
    run_in(b, "sync")
    assert files_holding("quokka", share) == [] and (share / "desktop.ini").exists()


def test_an_abandoned_unfinished_file_is_cleared_away(a, share):
    old, new = (share / f".{'a' * 64}.jsonl.{tag * 8}.tmp" for tag in "01")
    old.touch()
    new.touch()
    os.utime(old, (0, 0))
    run_in(a, "sync", share)
    assert list(share.iterdir()) == [new]


def test_absence_is_no_deletion_and_an_old_segment_undoes_none(a, b, share, tmp_path):
    retired, purged = decide(a, "Retired"), decide(a, "Quokka")
    decide(a, "Kept")
    sync_all(share, a, b)
    backup = shutil.copytree(share, tmp_path / "backup")
    run_in(a, "forget", retired.id)
    run_in(a, "forget", purged.id, "--purge")
    sync_all(share, a, b)
    shutil.rmtree(share)
    backup.rename(share)
    sync_all(share, b, a)
    assert titles(a) == titles(b) == ["Kept"]
    assert files_holding("quokka", share, a.project.root, b.project.root) == []


def test_a_share_that_is_not_mounted_is_not_taken_for_an_empty_one(a, share):
    sent(a, share, "Queue")
    shutil.rmtree(share)
    with refused("NOT_FOUND"):
        run_in(a, "sync")
    assert not share.exists()


def test_bad_lines_are_refused_one_by_one(a, b, share):
    decide(a, "Sound")
    (op,) = log_of(a)
    huge = {**op["payload"], "content": {**op["payload"]["content"], "summary": "x " * 40_000}}
    bad = [
        {**op, "id": "private", "visibility": "private"},
        {**op, "id": "huge", "payload": huge},
        {**op, "id": "oversized", "kind": "later", "payload": {"text": "x " * 600_000}},
        {**op, "id": "infinite", "payload": {**op["payload"], "weight": float("inf")}},
        {**op, "id": "deep", "payload": {**op["payload"], "x": json.loads("[" * 20 + "]" * 20)}},
        "[" * 5000,
    ]
    path = write_segment(share, "not JSON", op, *bad)
    assert "line 1" in damage_found(b, share)[path.name]
    assert "6 later lines" in damage_found(b)[path.name]
    assert log_of(b) == [op]


def test_a_teammate_cannot_change_a_private_memory(a, b, share):
    mine = decide(b, "Mine", visibility="private")
    run_in(a, "forget", decide(a, "Other").id, "--purge")
    write_segment(share, {**log_of(a)[-1], "targets": [mine.id]})
    assert damage_found(b, share) and titles(b) == ["Mine"]


def test_an_incoming_secret_is_redacted_and_the_altered_operation_is_not_passed_on(
    a, b, share, tmp_path
):
    token = "ghp_" + chars(random.Random(5), ALNUM, 36)
    record = decide(a, "Deploy")
    (op,) = log_of(a)
    op["payload"]["content"]["summary"] = f"Use {token} to deploy."
    write_segment(share, op)
    assert run_in(b, "sync", share)["redacted"] == 1
    arrived = b.require(record.id)
    assert "[REDACTED:" in arrived.summary and arrived.source["author"] == "clone-a"
    assert files_holding(token, b.project.root) == []
    assert run_in(b, "sync", tmp_path / "second")["sent"] == 0
    git(b.project.root, "clean", "-xfd")
    assert run_in(b, "sync")["sent"] == 0 and titles(b) == ["Deploy"]


def test_operations_of_a_later_version_are_kept_and_passed_on(a, b, share, tmp_path):
    decide(a, "Queue")
    (op,) = log_of(a)
    later = [
        {**op, "id": "kind", "kind": "vote", "parents": [op["id"]], "payload": {"for": 1}},
        {**op, "id": "version", "v": 2, "signature": "abc", "payload": {"content": 7}},
    ]
    write_segment(share, op, *later)
    assert not run_in(b, "sync", share)["damaged"] and titles(b) == ["Queue"]
    sync_all(tmp_path / "second", b, a)
    assert log_of(a) == [op, *later]


ODD = (None, True, -1, 2**70, 1.5, "", "x", "entity", "\ud800", "../..", [], ["x"], [[]], {})
ODD += ("9999-99-99T99:99:99Z", "0000-01-01T00:00:00Z", [2**53 - 1] * 2, {"a": 1}, "memory")


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize("seed", range(2))
def test_no_malformed_operation_breaks_the_store_or_its_readers(a, b, share, seed):
    rng = random.Random(seed)
    first = call(a, "save_decision", title="Queue", summary="Jobs", appliesToFiles=["app.py"])
    decide(a, "Queue again", supersedes=[first["id"]])
    call(a, "save_verified_command", command="make queue", exitCode=0)
    call(a, "save_constraint", title="Queue rule", summary="Jobs", severity="high")
    entities = [{"name": name, "entityType": "queue", "observations": ["o"]} for name in "pq"]
    call(a, "create_entities", entities=entities)
    call(a, "create_relations", relations=[{"from": "p", "to": "z", "relationType": "r"}])
    call(a, "merge_entities", sourceNames=["q"], targetName="p")
    sound, mutants = log_of(a), []
    for number in range(400):
        op = {**copy.deepcopy(rng.choice(sound)), "id": f"mutant{number}"}
        if number % 4:  # an item of its own, so that it is in sight
            op["targets"], op["parents"], op["payload"]["key"] = [f"i{number}"], [], f"k{number}"
        holder, key = rng.choice(list(places(op)))
        holder[key] = rng.choice(ODD)
        mutants.append(op)
    write_segment(share, *sound, *mutants)
    assert damage_found(b, share)

    assert call(b, "search_memory", query="queue jobs", limit=50, history=True)["results"]
    assert call(b, "get_project_context", task="queue jobs", files=["app.py"])["memories"]
    call(b, "get_verified_commands")
    assert call(b, "open_nodes", names=["p", "q", "z"], history=True)["history"]
    for id in b.store.column("SELECT id FROM memories"):
        assert call(b, "get_memory", ids=[id], history=True)["results"]
    before = snapshot(b)
    with b.store.transaction():
        state.rebuild(b.store)
    assert snapshot(b) == before
    call(b, "read_conflicts")
    for conflict in before["conflicts"]:
        run_in(b, "resolve", conflict["id"])
    assert not run_in(b, "sync", share.with_name("second"))["damaged"]


def test_a_sync_warns_of_one_operation_with_two_texts_and_of_one_that_it_withholds(a, b, share):
    changed, withheld = decide(a, "Customer", "Acme pays late.").id, decide(a, "Other").id
    first, second = log_of(a)
    write_segment(share, first)
    first["payload"]["content"]["summary"] = "A customer pays late."
    second["payload"]["content"]["summary"] = f"Use ghp_{chars(random.Random(1), ALNUM, 36)}"
    deliver(b, [first, second])
    warning = run_in(b, "sync", share)["warning"]
    assert f"{changed} has other text" in warning and f"{withheld} was redacted" in warning


def test_a_dry_run_does_not_offer_what_a_teammate_has_purged(a, b, share):
    id = decide(a, "Pangolin").id
    sync_all(share, a, b)
    run_in(a, "forget", id, "--purge")
    run_in(a, "sync")
    assert run_in(b, "sync", "--dry-run")["outgoing"] == []
