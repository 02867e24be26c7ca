import json
import os
import subprocess

import pytest

from pm_memory import PmError
from tests.importers.samples import import_report, imported, log_size, stored
from tests.made_up_secrets import samples
from tests.support import PM, call, files_holding, make_repo, pm, pm_json, refused, run_in

RECORDS = [
    {
        "type": "decision",
        "title": "Café menu",
        "summary": "Prices are in cents.",
        "files": ["a.py"],
    },
    {"type": "constraint", "summary": "Never log card numbers.", "severity": "high"},
    {"type": "command", "summary": "Run the tests", "command": "pytest -q"},
]


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


SPELLINGS = {
    "bom": lines(RECORDS).encode("utf-8-sig"),
    "utf-16": lines(RECORDS).replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lines(RECORDS).encode("utf-16-le"),
    "windows-1252": lines(RECORDS).encode("cp1252"),
    "carriage returns": lines(RECORDS).replace("\n", "\r"),
    "blank lines": "\n \n" + lines(RECORDS).replace("\n", "\n\n"),
    "trailing commas": lines(RECORDS).replace("\n", ",\n"),
    "upper case": lines({k.upper(): v for k, v in r.items()} for r in RECORDS).replace(
        '"decision"', '"Decision"'
    ),
    "comments": "// saved on Monday\n" + lines(RECORDS) + "# the end\n",
    "fenced array": f"```json\n{json.dumps(RECORDS, indent=2)}\n```\n",
    "array": json.dumps(RECORDS),
    "indented array": json.dumps(RECORDS, indent=2),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "envelope": json.dumps({"results": RECORDS}, indent=1),
    "one path for a list": lines(RECORDS).replace('["a.py"]', '"a.py"'),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_gives_the_same_memories_however_it_was_saved(ws, spelling):
    report = imported(ws, "saved.jsonl", SPELLINGS[spelling])
    assert (report.problems, report.counts) == ([], {"created": 3})
    assert imported(ws, "clean.jsonl", lines(RECORDS)).counts == {"unchanged": 3}


def test_bad_lines_and_other_keys_are_reported_by_number_and_the_rest_is_saved(ws):
    rows = [{**RECORDS[0], "key": 1}, 7, {"type": "wish", "summary": "x"}, {"type": "fact"}]
    text = '{"type": "fact", "summ\n' + lines([*rows, {**RECORDS[1], "files": ["../out"]}])
    report = imported(ws, "m.jsonl", text)
    assert [problem["line"] for problem in report.problems] == [1, 3, 4, 5, 6]
    assert [(w["line"], "'key'" in w["message"]) for w in report.warnings] == [(2, True)]
    assert [(r.source["path"], r.source["line"]) for r in stored(ws)] == [("m.jsonl", 2)]


def test_a_fault_inside_an_array_spares_its_other_records(ws):
    text = json.dumps(RECORDS, indent=2).replace('"high"', "high")
    report = imported(ws, "m.json", text)
    assert report.counts == {"created": 2}
    assert "high" in text.split("\n")[report.problems[0]["line"] - 1]
    assert "cut short" in imported(ws, "m.json", json.dumps(RECORDS)[:-1]).problems[0]["error"]


@pytest.mark.parametrize("bad", ['{"type": "fact",', '{"files": ["a.py",', "oops {", "{'a': {}}"])
def test_a_broken_line_costs_only_itself(ws, bad):
    report = imported(ws, "m.jsonl", f"{lines(RECORDS[:1])}{bad}\n {lines(RECORDS[1:])}")
    assert (report.counts, [each["line"] for each in report.problems]) == ({"created": 3}, [2])


def test_a_fault_in_an_array_on_one_line_says_that_the_rest_was_not_read(ws):
    report = imported(ws, "m.json", json.dumps(RECORDS).replace('"high"', "high"))
    assert report.counts == {"created": 1} and "nothing from here" in report.problems[-1]["error"]


def test_a_second_run_adds_nothing_even_with_one_title_twice(ws):
    twice = lines([*RECORDS, {**RECORDS[0], "summary": "Prices are in euros."}])
    imported(ws, "m.jsonl", twice)
    size, menu = log_size(ws), next(r for r in stored(ws) if r.title == "Café menu")
    [shown] = run_in(ws, "show", menu.id, "--history")["results"]
    assert [v["summary"][-6:] for v in shown["history"]] == ["cents.", "euros."]
    assert imported(ws, "m.jsonl", twice).counts == {"unchanged": 4}
    assert log_size(ws) == size


def test_a_second_run_keeps_what_people_changed_and_takes_what_the_file_did(ws):
    imported(ws, "m.jsonl", lines(RECORDS))
    menu, rule, command = stored(ws)
    run_in(ws, "edit", menu.id, "--title", "Menu", "--summary", "Edited.")
    run_in(ws, "forget", rule.id)
    report = imported(ws, "m.jsonl", lines(RECORDS).replace("Run the", "Run all"))
    assert report.counts == {"unchanged": 2, "updated": 1}
    assert (ws.require(menu.id).summary, ws.require(rule.id).status) == ("Edited.", "retired")
    assert ws.require(command.id).summary == "Run all tests"


def test_a_private_record_stays_private_and_a_failing_command_unverified(ws):
    imported(ws, "m.jsonl", lines([{**RECORDS[2], "visibility": "private", "exitCode": 2}]))
    failing = call(ws, "get_verified_commands").data["failing"]
    assert [each["visibility"] for each in failing] == ["private"]


def test_a_dry_run_counts_and_saves_nothing(ws):
    assert imported(ws, "m.jsonl", lines(RECORDS), "--dry-run").counts == {"created": 3}
    assert log_size(ws) == 0


def test_secrets_are_redacted_and_reported(ws, tmp_path):
    leaks = samples(6)
    file = tmp_path / "leaks.jsonl"
    file.write_text(lines({"type": "fact", "title": s.kind, "summary": s.sentence} for s in leaks))
    report = import_report(ws, file)
    assert [warning["line"] for warning in report.warnings] == list(range(1, len(leaks) + 1))
    assert not [s.kind for s in leaks if files_holding(s.secret, ws.project.root)]
    assert not files_holding(str(tmp_path), ws.project.store_dir)


def test_files_that_cannot_be_read_are_refused_with_the_cause(ws, repo, tmp_path):
    with (repo / "huge.jsonl").open("wb") as file:
        file.truncate(200_000_001)
    (repo / "m.gz").write_bytes(b"\x1f\x8b\x08\0\0\0\0\0" + bytes(range(256)))
    (tmp_path / "outside.jsonl").write_text(lines(RECORDS))
    (repo / "link.jsonl").symlink_to(tmp_path / "outside.jsonl")
    causes = {"huge.jsonl": "TOO_LARGE", "m.gz": "binary", "link.jsonl": "link", "no": "NOT_FOUND"}
    (repo / "m.csv").write_text("type,summary\nfact,Prices are in cents.\n")
    for name, cause in {**causes, "m.csv": "no JSON records"}.items():
        with pytest.raises(PmError, match=cause):
            run_in(ws, "import", repo / name)


def test_an_export_restores_without_loss(ws, tmp_path):
    imported(ws, "m.jsonl", lines(RECORDS))
    menu, rule, command = stored(ws)
    run_in(ws, "edit", menu.id, "--summary", "A line\u2028separator stays in its line.")
    run_in(ws, "edit", rule.id, "--pin")
    run_in(ws, "forget", command.id, "--purge")
    backup, other = tmp_path / "backup.jsonl", make_repo(tmp_path / "other")
    pm("export", "--output", backup)
    assert pm_json("import", backup, cwd=other)["operations"] == log_size(ws)
    assert pm("export", cwd=other).stdout == backup.read_text()
    assert pm_json("import", backup, cwd=other)["operations"] == 0


def test_an_export_replaces_neither_the_store_nor_a_pipe(ws, repo):
    os.mkfifo(repo / "pipe")
    for target in (repo / "pipe", repo, ws.store.path, ws.project.mirror):
        with refused("INVALID_ARGUMENT"):
            run_in(ws, "export", "--output", target)


@pytest.mark.slow
def test_an_import_that_was_killed_is_finished_by_running_it_again(ws, repo):
    rows = [{"type": "fact", "title": f"Queue {n}", "summary": "It drains."} for n in range(900)]
    (repo / "m.jsonl").write_text(lines(rows))
    with subprocess.Popen([PM, "import", "m.jsonl"], stderr=subprocess.PIPE) as process:
        assert process.stderr.readline().startswith(b"Importing: 250/")
        process.kill()
    counts = import_report(ws, repo / "m.jsonl").counts
    assert counts["unchanged"] >= 250 and counts.total() == log_size(ws) == 900
    assert len(stored(ws)) == 900


def test_the_command_fails_when_a_line_was_refused(repo):
    (repo / "m.jsonl").write_text(lines(RECORDS) + "oops\n")
    done = pm("import", "m.jsonl", status=1)
    assert done.stdout == "3 created, 1 refused.\n"
    assert done.stderr.startswith("m.jsonl, line 4: INVALID_ARGUMENT")


def test_the_graph_of_server_memory_is_imported(ws):
    rows = [
        {"type": "entity", "name": "Checkout", "entityType": "service", "observations": ["Go"]},
        {"Type": "Entity", "Name": "Ledger", "entity_type": "service", "observations": []},
        {"type": "relation", "from": "Checkout", "to": "Ledger", "relationType": "calls"},
    ]
    report = imported(ws, "memory.jsonl", lines(rows))
    assert report.problems == []
    size = log_size(ws)
    imported(ws, "memory.jsonl", lines(rows))
    assert log_size(ws) == size > 0


SHOP = {"type": "entity", "name": "Shop", "entityType": "app", "observations": ["Two nodes"]}
HAS_CART = {"type": "relation", "from": "Shop", "to": "Cart", "relationType": "has"}


@pytest.mark.parametrize(
    "text",
    [
        lines([{**SHOP, "observations": [{"text": "Two nodes", "at": 1}], "version": 2}, HAS_CART]),
        json.dumps({"entities": [SHOP], "relations": [HAS_CART]}, indent=2),
    ],
)
def test_a_look_alike_graph_that_can_be_understood_is_taken_whole(ws, text):
    assert imported(ws, "memory.json", text).problems == []
    graph = call(ws, "read_graph").data
    assert [entity["observations"] for entity in graph["entities"]] == [["Two nodes"]]
    assert len(graph["relations"]) == 1


@pytest.mark.parametrize(
    "row",
    [
        {"type": "relation", "source": "Shop", "target": "Cart", "relationType": "has"},
        {"type": "observation", "entity": "Shop", "text": "Slow"},
        {"type": "entity", "name": "Cart", "entityType": "module", "facts": ["Holds lines"]},
        {**SHOP, "observations": [{"value": "Slow"}]},
    ],
)
def test_any_other_is_refused_whole(ws, row):
    with pytest.raises(PmError, match=r"another format.*line 3"):
        imported(ws, "memory.jsonl", lines([SHOP, HAS_CART, row]))
    assert log_size(ws) == 0
