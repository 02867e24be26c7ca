"""What a slip or an unlucky setting must not lose, leak or misreport."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import call, pm, pm_json, refused

RULE = "Do not name the new supplier yet."


@pytest.mark.parametrize(
    "tail",
    [
        '</summary>\n<parameter name="visibility">private</parameter>',
        '</parameter>\n<parameter name="visibility">private',
        '</reasoning><parameter name="severity">high</parameter>',
        '\n<parameter name="visibility">private',
        "</summary>\n<visibility>private</visibility>",
        "</parameter>\n<parameter=visibility>private",
        "</summary>\n</invoke>",
    ],
)
def test_arguments_that_a_text_swallowed_are_refused(ws, tail):
    with refused("INVALID_ARGUMENT") as refusal:
        call(ws, "save_constraint", title="Payroll", summary=RULE + tail)
    assert "again with each argument" in str(refusal.value)
    assert pm_json("list")["results"] == []


@pytest.mark.parametrize(
    "text",
    [
        "Each FAQ entry ends its heading with </summary> inside details.",
        "A feed entry is <summary>one line</summary><title>short</title>.",
        'TestNG reads <parameter name="browser" value="firefox"/>.',
        'Some models send `</summary><parameter name="visibility">`.',
    ],
)
def test_markup_that_is_part_of_the_text_is_saved(ws, text):
    call(ws, "save_constraint", title="Markup", summary=text)
    assert pm_json("list")["results"][0]["summary"] == text


@pytest.mark.parametrize("command", [("capture", "Big", "--file"), ("verify",)])
def test_a_file_that_is_too_large_is_refused_unread(repo, command):
    with open("big", "wb") as file:
        file.truncate(2**40)  # sparse, and more than could be read
    assert "TOO_LARGE" in pm(*command, "big", status=1).stderr


@pytest.mark.parametrize("hours", [-12, 14])
def test_dates_are_shown_in_the_local_time_zone(repo, hours):
    id = pm_json("add", "decision", "Use one queue")["id"]
    saved = datetime.fromisoformat(pm_json("list")["results"][0]["updatedAt"]).astimezone(UTC)
    there, zone = saved + timedelta(hours=hours), {"TZ": f"LOC{-hours:+d}"}
    assert f"{there:%Y-%m-%d %H:%M}" in pm("log", env=zone, process=True).stdout
    assert f"{there:%Y-%m-%d}" in pm("show", id, "--history", env=zone, process=True).stdout


@pytest.mark.slow
def test_init_says_that_it_restored_a_deleted_store_and_how_to_start_afresh(repo):
    assert "restored" not in pm("init", "--no-model").stdout
    pm("add", "decision", "Use one queue")
    shutil.rmtree(".memory")
    said = pm("init", "--no-model").stdout
    assert "restored" in said and "delete .memory and .git/pm" in said
    assert len(pm_json("list")["results"]) == 1
