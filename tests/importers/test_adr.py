import pytest

from pm_memory.model import UNDECIDED
from pm_memory.text import adr
from tests.importers.samples import (
    MADR,
    MADR_TEMPLATE,
    NYGARD_NEW,
    NYGARD_OLD,
    imported,
    log_size,
    stored,
)
from tests.support import run_in, write

OLD, NEW = "docs/adr/0002-use-celery.md", "docs/adr/0005-use-dramatiq.md"


def test_a_madr_becomes_a_decision_with_its_reasons(ws):
    imported(ws, "docs/decisions/0001-cents.md", MADR)
    (record,) = stored(ws)
    assert (record.type, record.title) == ("decision", "Store money as integer cents")
    assert record.summary.startswith('Chosen option: "Integer cents"')
    assert "Floats round" in record.content["reasoning"]
    assert "- Good, because sums are exact" in record.content["reasoning"]
    assert (record.source["path"], record.source["line"]) == ("docs/decisions/0001-cents.md", 5)


@pytest.mark.parametrize("order", [(OLD, NEW), (NEW, OLD)])
@pytest.mark.parametrize("silent", [None, OLD, NEW])
def test_supersession_is_found_whichever_says_it_and_whichever_comes_first(ws, order, silent):
    texts = {OLD: NYGARD_OLD, NEW: NYGARD_NEW}
    if silent:
        texts[silent] = texts[silent].replace("Superce", "Accepted. Relate")
    for name in order:
        imported(ws, name, texts[name])
    old, new = stored(ws)
    assert (old.status, old.superseded_by, new.status) == ("superseded", new.id, "current")
    size = log_size(ws)
    for name in order:
        imported(ws, name, texts[name])
    assert log_size(ws) == size


@pytest.mark.parametrize(
    ("header", "status", "successor"),
    [
        ("* Status: superseded by [ADR-0007](0007-x.md)", "superseded", ("0007-x.md",)),
        ("**Status:** Superseded by ADR-007 on 2024-01-02", "superseded", ("7",)),
        ("## Status\n\nAccepted\n\nDeprecated", "retired", ()),
        ("## STATUS: Rejected", "retired", ()),
        ("| Status | Deprecated |\n|---|---|", "retired", ()),
        ("- Status: Accepted\n- Superseded by: none", "current", ()),
        ("", "current", ()),
    ],
)
def test_statuses_are_read_as_teams_write_them(header, status, successor):
    (entry,) = adr.read(f"# ADR-003: Use gRPC\n\n{header}\n\n## Decision\n\nUse it.\n", "3.md")
    assert (entry.status.state, entry.superseded_by) == (status, successor)
    assert entry.title == "Use gRPC"


def test_a_proposal_says_so_and_replaces_nothing_until_it_is_accepted(ws):
    imported(ws, OLD, NYGARD_OLD.replace("Superceded by", "Accepted. See"))
    imported(ws, NEW, NYGARD_NEW.replace("Accepted", "Proposed"))
    old, new = stored(ws)
    assert old.status == "current" and new.summary.startswith("Proposed, not yet accepted")
    imported(ws, NEW, NYGARD_NEW)
    assert ws.require(old.id).superseded_by == new.id


def test_templates_are_skipped_but_not_decisions_about_templates():
    assert adr.read(MADR_TEMPLATE, "0000-x.md") == adr.read(MADR, "0000-template.md") == []
    assert len(adr.read(MADR, "0009-choose-a-template.md")) == 1


def test_a_retitled_or_deprecated_adr_updates_its_memory(ws):
    imported(ws, NEW, NYGARD_NEW)
    (before,) = stored(ws)
    imported(
        ws, NEW, NYGARD_NEW.replace("Use Dramatiq for", "Run").replace("Accepted", "Deprecated")
    )
    assert [(r.id, r.title, r.status) for r in stored(ws)] == [
        (before.id, "Run background jobs", "retired")
    ]


def test_a_decision_that_a_person_retired_stays_retired(ws):
    imported(ws, NEW, NYGARD_NEW)
    run_in(ws, "forget", stored(ws)[0].id)
    imported(ws, NEW, NYGARD_NEW.replace("every job", "all jobs"))
    assert [record.status for record in stored(ws)] == ["retired"]


def test_two_adrs_with_one_title_stay_two_memories(ws):
    for _ in range(2):
        imported(ws, OLD, NYGARD_OLD)
        report = imported(ws, NEW, NYGARD_NEW.replace("Use Dramatiq", "Use Celery"))
    old, new = stored(ws)
    assert (old.superseded_by, new.title) == (new.id, "Use Celery for background jobs (ADR 5)")
    assert report.counts == {"unchanged": 1}


@pytest.mark.parametrize(
    "head",
    [
        "## ADR-003: Use gRPC\n\n**Status**: Deprecated",
        "## Title\n\nUse gRPC\n\n## Status\n\nStatus: Deprecated",
        "---\ntitle: Use gRPC\n---\n# STATUS\nDeprecated",
    ],
)
def test_the_title_is_found_wherever_a_team_puts_it(head):
    (entry,) = adr.read(f"{head}\n\n## Decision\n\nUse it.\n", "3.md")
    assert (entry.title, entry.status.state) == ("Use gRPC", "retired")


def record(status="Accepted", decision="Use it."):
    return f"# Use gRPC\n\n## Status\n\n{status}\n\n## Decision\n\n{decision}\n"


@pytest.mark.parametrize(
    ("said", "status", "preface"),
    [
        ("Approved (March 2024)", "current", ""),
        ("Pending", "current", "Pending, not yet accepted: "),
        ("**On hold** until Q3", "current", "On hold, not yet accepted: "),
        ("Under review", "current", "In review, not yet accepted: "),
        ("Trial", "current", "Status “Trial”: "),
        ("Proposed\n\nAmends [2](0002-x.md)", "current", "Proposed, not yet accepted: "),
        ("Partly superseded by [7](0007-x.md)", "current", "Partly superseded: "),
        ("Reverted by discussion 12", "retired", "Reverted: "),
        ("~~Accepted~~ Rejected", "retired", "Rejected: "),
    ],
)
def test_only_an_accepted_decision_reads_as_one(said, status, preface):
    (entry,) = adr.read(record(said), "3.md")
    assert (entry.status.state, entry.status.preface + entry.text) == (status, f"{preface}Use it.")


def test_a_decision_includes_its_subsections_but_not_its_consequences():
    parts = "![map](net.png)\n\nTwo parts.\n\n### Subnets\n\nPrivate.\n\n### Consequences\n\nWork."
    (entry,) = adr.read(record(decision=parts), "3.md")
    assert entry.status.preface + entry.text == "Two parts.\n\nSubnets:\n\nPrivate."
    assert entry.reasoning == "Consequences:\nWork."


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "3.rst",
            ".. _grpc:\n\n========\nUse gRPC\n========\n\nStatus\n======\n\n"
            "Superseded by `ADR 7 <0007-x.rst>`_\n\nDecisions\n=========\n\nUse ``it``.\n",
        ),
        (
            "3.adoc",
            "= 3. Use gRPC\n:toc:\n\n== Status\n\nSuperseded by link:0007-x.adoc[ADR 7]\n\n"
            "== Decision\n\n// to be polished\nUse `it`.\n",
        ),
        ("3.md", "# Use gRPC\n\n- **Status:** Superseded by ADR-7\n- **Decision:** Use `it`.\n"),
        ("3.md", "# Use gRPC\n\nStatus: superseded by 7\n\n## Proposal\n\nUse `it`.\n"),
    ],
)
def test_other_markup_and_layouts_give_the_same_decision(name, text):
    (entry,) = adr.read(text, name)
    assert (entry.title, entry.status.preface + entry.text) == ("Use gRPC", "Use `it`.")
    assert (entry.status.state, len(entry.superseded_by)) == ("superseded", 1)


@pytest.mark.parametrize(
    "table",
    [
        "| Status | Date |\n|---|---|\n| Rejected | 2024 |",
        "| Date | **Status** |\n|:--|:--|\n| 2024 | Rejected |",
        "| Status | Rejected |\n|---|---|\n| Date | 2024 |",
    ],
)
def test_a_status_is_read_from_a_table_either_way_round(table):
    [entry] = adr.read(f"# Use gRPC\n\n{table}\n\n## Decision\n\nUse it.\n", "0001-grpc.md")
    assert entry.status.state == "retired"


def record_with(header, title="Use gRPC"):
    return f"# {title}\n\n{header}\n\n## Decision\n\nUse it.\n"


BADGE = "https://img.shields.io/badge"
ACCEPTED, REJECTED = ("current", "Use it."), ("retired", "Rejected: Use it.")


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("## Status\n\n- [ ] Proposed\n- [x] Accepted\n- [ ] Rejected", ACCEPTED),
        ("## Status\n\n- [ ] Rejected\n- [X] Accepted\n- [ ] Superseded by ADR-7", ACCEPTED),
        ("## Status\n\n- [ ] Accepted\n- [x] Rejected\n- [ ] Superseded", REJECTED),
        ("Status: [ ] Proposed [x] Rejected [ ] Accepted", REJECTED),
        ("**Status:** ☐ Rejected ☑ Accepted", ACCEPTED),
        ("- Status:\n  - [ ] Accepted\n  - [x] Rejected\n- Date: 2024-01-02", REJECTED),
        (f"![status]({BADGE}/status-rejected-red)", REJECTED),
        (f"![ci]({BADGE}/ci-ok-green) [![s]({BADGE}/Status-Rejected-red.svg)](a.md)", REJECTED),
        (f'<img src="{BADGE}/status-rejected-red">', REJECTED),
        ("![Status: Rejected](no.svg)", REJECTED),
        (f"## Status\n\n![status]({BADGE}/status-accepted-green)", ACCEPTED),
        (f"![build]({BADGE}/build-rejected-red)", ACCEPTED),
    ],
)
def test_a_status_may_be_ticked_or_shown_as_a_badge(header, expected):
    text = record_with(header)
    (entry,) = adr.read(text, "3.md")
    assert (entry.status.state, entry.status.preface + entry.text) == expected
    assert bool(adr.ended_as(text, "3.md")) == (expected == REJECTED)


@pytest.mark.parametrize(
    "header",
    [
        "## Status\n\n- [ ] Accepted\n- [ ] Rejected",
        "## Status\n\n![Proposed](yellow.svg)",
        f"![status]({BADGE}/status-on%20hold-yellow)",
    ],
)
def test_empty_boxes_or_an_undecided_badge_are_not_accepted(header):
    (entry,) = adr.read(record_with(header), "3.md")
    assert UNDECIDED in entry.status.preface + entry.text


def test_a_badge_beside_the_title_is_no_part_of_it():
    (entry,) = adr.read(record_with("", f"Use gRPC ![s]({BADGE}/status-rejected-red)"), "3.md")
    assert (entry.title, entry.status.state) == ("Use gRPC", "retired")


@pytest.mark.parametrize("is_discovered", [True, False])
@pytest.mark.parametrize("older", ["[it](../0001-rest/README.md)", "[it](../0001-rest/)", "ADR-1"])
def test_each_adr_may_have_a_folder_of_its_own(ws, repo, older, is_discovered):
    files = {
        "README.md": record_with("", "How we write these"),
        "0000-template/README.md": record_with("", "Name it"),
        "0001-rest/README.md": record_with("Status: Accepted", "Use REST"),
        "0002-grpc/index.md": record_with(f"## Status\n\nAccepted\n\nSupersedes {older}"),
    }
    write(repo / "docs/adr", files)
    if is_discovered:
        run_in(ws, "import", "--discover", "--yes")
    else:
        run_in(ws, "import", repo / "docs/adr")
    found = {record.title: record.status for record in stored(ws)}
    assert found == {"Use REST": "superseded", "Use gRPC": "current"}
