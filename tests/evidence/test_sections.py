"""A reference to a section finds it again after edits, or says why it cannot."""

import pytest

from tests.support import call, commit, git, pm_json, refused, write

INSTALL = "## Install\n\nRun the installer. Restart your shell. Check the version.\n"
GUIDE = f"# Guide\n\nWelcome.\n\n{INSTALL}\n## Upgrade\n\nBack up first.\n"


@pytest.fixture
def reference(ws, repo):
    commit(repo, {"docs/guide.md": GUIDE})
    return call(ws, "section", target="docs/guide.md#install").data["reference"]


@pytest.mark.parametrize(
    "target", [["docs/guide.md", "Install"], ["docs/guide.md:7"], ["pm://doc/docs/guide.md#L5-L7"]]
)
def test_a_section_is_named_by_heading_line_or_uri(reference, target):
    assert pm_json("section", *target)["reference"] == reference


@pytest.mark.parametrize(
    ("text", "state", "lines"),
    [
        (GUIDE, "exact", (5, 7)),
        (GUIDE.replace("Welcome.", "Welcome.\n\nRead on."), "exact", (7, 9)),
        (GUIDE.replace("\n", "\r\n").encode("utf-16"), "exact", (5, 7)),
        (GUIDE.replace("## Install", "## Setting up"), "recovered", (5, 7)),
        (GUIDE.replace("Check the version.", "\nThat is all."), "recovered", (5, 8)),
        (f"{GUIDE}\n{INSTALL}", "ambiguous", None),
        (GUIDE.replace(INSTALL, "## Install\n\nUse the container.\n"), "stale", None),
        (GUIDE.replace(INSTALL, ""), "missing", None),
    ],
)
def test_only_an_exact_or_recovered_section_has_lines(ws, repo, reference, text, state, lines):
    write(repo, {"docs/guide.md": text})
    found = call(ws, "section", target=reference).data
    assert found["state"] == state
    assert (found.get("lineStart"), found.get("lineEnd")) == (lines or (None, None))


def test_a_reference_opens_like_an_id(ws, repo, reference):
    write(repo, {"docs/guide.md": GUIDE.replace("Welcome.", "Welcome.\n\nRead on.")})
    [opened] = pm_json("show", reference)["results"]
    assert opened["text"].strip() == INSTALL.strip()


def test_a_section_is_recovered_from_a_renamed_file(ws, repo, reference):
    git(repo, "mv", "docs/guide.md", "docs/manual.md")
    commit(repo)
    found = call(ws, "section", target=reference).data
    assert (found["state"], found["path"]) == ("recovered", "docs/manual.md")


def test_a_deleted_document_is_missing(ws, repo, reference):
    (repo / "docs/guide.md").unlink()
    assert call(ws, "section", target=reference).data["state"] == "missing"


@pytest.mark.parametrize(
    "target", ["pm://section/docs/guide.md#install", "pm://section/../x.md#a@12345678", "../x.md#a"]
)
def test_a_malformed_reference_or_an_outside_path_is_refused(ws, reference, target):
    with refused("INVALID_ARGUMENT"):
        call(ws, "section", target=target)


def test_a_reference_to_a_name_that_no_file_can_have_is_missing(ws):
    target = f"pm://section/{'x' * 300}#a@12345678"
    assert call(ws, "section", target=target).data["state"] == "missing"
