import random

import pytest
import yaml

from tests.documents.helpers import found
from tests.made_up_secrets import ALNUM, chars, private_key
from tests.support import call, files_holding, git, opened, refused

PRESETS = ["blank", "decision", "research", "meeting", "project", "source-summary"]
PRESETS += ["prompt-pattern", "idea", "person", "company"]
PATH = ".memory/notes/queue-options.md"


def capture(ws, **arguments):
    return call(
        ws, "capture", **{"title": "Queue options", "content": "A walrus.", **arguments}
    ).data


def parts(path):
    _, matter, body = path.read_text("utf-8").split("---\n", 2)
    return yaml.safe_load(matter), body


def names(repo):
    return sorted(path.name for path in repo.glob(".memory/notes/*"))


def test_a_note_has_provenance_is_seen_by_git_and_is_searchable_on_return(ws, repo):
    reply = capture(ws, tags=["jobs"], source="a call: with #ops")
    assert reply == {"outcome": "created", "uri": f"pm://doc/{PATH}", "path": PATH}
    fields, body = parts(repo / PATH)
    assert body == "\n# Queue options\n\nA walrus.\n"
    expected = {"source": "a call: with #ops", "author": "tester", "branch": "main", "via": "cli"}
    assert fields.items() >= {**expected, "commit": git(repo, "rev-parse", "HEAD")}.items()
    assert PATH in git(repo, "status", "--porcelain", "-uall")
    assert found(ws, "walrus", filter={"op": "eq", "key": "tags", "value": "jobs"}) == [PATH]


def test_a_section_counts_as_written_by_its_heading_and_not_by_a_comment_in_code(ws, repo):
    content = "Findings\n--------\n\nA walrus.\n\n```sh\n# Evidence\nls\n```"
    capture(ws, content=content, preset="research")
    _, body = parts(repo / PATH)
    assert body.count("Findings") == 1 and "\n## Evidence" in body


def test_each_preset_has_its_own_sections(ws, repo):
    outlines = set()
    for preset in PRESETS:
        path = capture(ws, title=preset, preset=preset.replace("-", " "))["path"]
        fields, body = parts(repo / path)
        assert fields["preset"] == preset and body.count("A walrus.") == 1
        outlines.add(tuple(line for line in body.splitlines() if line.startswith("## ")))
    assert len(outlines) == 10


def test_content_is_no_template_and_keeps_its_own_sections(ws, repo):
    capture(ws, preset="decision", content="## Context\n\n{{ 6 * 7 }} {% x %}")
    body = parts(repo / PATH)[1]
    assert body.count("## Context") == 1 and "{{ 6 * 7 }} {% x %}" in body


def test_the_content_s_own_front_matter_joins_the_note_s(ws, repo):
    own = "---\nstatus: draft\nauthor: the platform team\ntags: [jobs, redis]\n---\n\nA walrus."
    capture(ws, content=own, tags=["jobs"])
    fields, body = parts(repo / PATH)
    assert body == "\n# Queue options\n\nA walrus.\n"
    assert (fields["status"], fields["tags"]) == ("draft", ["jobs", "redis"])
    assert (fields["author"], fields["original"]) == ("tester", {"author": "the platform team"})


def test_a_collision_follows_the_policy(ws, repo):
    capture(ws)
    with refused("INVALID_ARGUMENT"):
        capture(ws, content="A beluga.")
    assert (
        capture(ws, content="A beluga.", collisionPolicy="open_existing")["outcome"] == "existing"
    )
    assert (found(ws, "walrus"), found(ws, "beluga")) == ([PATH], [])
    assert capture(ws, content="A beluga.", collisionPolicy="overwrite")["outcome"] == "overwritten"
    assert (found(ws, "walrus"), found(ws, "beluga")) == ([], [PATH])
    capture(ws, collisionPolicy="create_with_suffix")
    assert names(repo) == ["queue-options-2.md", "queue-options.md"]


def test_different_titles_do_not_overwrite_each_other(ws, repo):
    long = "Minutes of the weekly meeting on the billing migration, 2026-01-"
    titles = [f"{long}05", f"{long}12", "C style", "C++ style", "C# style", "🙂", "🙃", "部" * 300]
    outcomes = {capture(ws, title=t, collisionPolicy="overwrite")["outcome"] for t in titles}
    assert outcomes == {"created"} and len(names(repo)) == len(titles)


def test_a_title_is_never_a_path(ws, repo):
    for title in ("../../up", "/etc/x", "a\\b", "CON"):
        capture(ws, title=title)
    assert names(repo) == ["a-b.md", "con-note.md", "etc-x.md", "up.md"]


@pytest.mark.parametrize("link", [".memory/notes", PATH])
def test_a_note_is_not_written_through_a_link(ws, repo, tmp_path, link):
    (outside := tmp_path / "outside").mkdir()
    (repo / link).parent.mkdir(exist_ok=True)
    (repo / link).symlink_to(outside / "x.md" if link == PATH else outside)
    with refused("INVALID_ARGUMENT"):
        capture(ws, collisionPolicy="overwrite")
    assert not list(outside.iterdir())


def test_a_bad_note_writes_nothing(ws, repo):
    for code, change in [
        ("FIELD_REQUIRED", {"title": " "}),
        ("FIELD_REQUIRED", {"content": "<private>x</private>"}),
        ("TOO_LARGE", {"content": "word " * 4000}),
        ("INVALID_ARGUMENT", {"preset": "../agent/block"}),
        ("INVALID_ARGUMENT", {"collisionPolicy": "merge"}),
        ("SECRET_BLOCKED", {"content": "\n".join(private_key(random.Random(4)))}),
    ]:
        with refused(code):
            capture(ws, **change)
    ws = ws.lent_to(ws.caller._replace(read_only=True))
    with refused("WRITES_DISABLED"):
        capture(ws)
    assert names(repo) == []


def test_every_field_and_the_file_s_name_are_redacted(ws, repo):
    secret = chars(random.Random(4), ALNUM, 36)
    reply = capture(
        ws, **dict.fromkeys(["title", "content", "tags", "source"], f"Use ghp_{secret}")
    )
    assert reply["redactions"] and secret.lower() not in reply["path"]
    assert not files_holding(secret, repo)


def test_a_note_lands_in_the_caller_s_worktree(ws, repo, tmp_path):
    git(repo, "worktree", "add", "-q", tmp_path / "other")
    with opened(tmp_path / "other") as other:
        capture(other)
        assert found(other, "walrus") == [PATH]
    assert (tmp_path / "other" / PATH).exists() and names(repo) == found(ws, "walrus") == []


def test_a_retry_writes_no_second_note(ws, repo):
    arguments = {"collisionPolicy": "create_with_suffix", "requestId": "one"}
    first = capture(ws, **arguments)
    assert capture(ws, **arguments) == {**first, "replayed": True}
    assert names(repo) == ["queue-options.md"]


def test_the_contents_front_matter_is_kept_as_it_was_typed(ws, repo):
    typed = "# Why\nversion: 1.10\nzip: 01234\nowners:\n- a\n- b\ncountry: no\n"
    capture(ws, content=f"---\ntitle: Mine\n{typed}---\nA walrus.")
    assert typed in (repo / PATH).read_text()
    matter, _ = parts(repo / PATH)
    assert (matter["title"], matter["original"]) == ("Queue options", {"title": "Mine"})
