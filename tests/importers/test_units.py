"""An instruction file is cut into units that make sense alone."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pm_memory.importers import rules
from pm_memory.importers.entries import Entry, Report, Source
from pm_memory.importers.reconcile import import_sources
from pm_memory.text import markdown
from tests.importers.samples import imported, stored
from tests.support import run_in

STEPS = "1. Bump the version\n2. Tag it\n3. Push the tag"
WIDGETS = "\n".join(f"- **Widget{n}**: shows a required field" for n in range(10))


def read(text):
    return [(entry.content["type"], entry.content["summary"]) for entry in rules.read(text)]


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        (
            "## Never do this\n\n### Git\n\n- Force push to a shared branch",
            ("constraint", "Never do this: Git: Force push to a shared branch"),
        ),
        (
            "# Never do this\n\n- Force push to a shared branch",
            ("constraint", "Never do this: Force push to a shared branch"),
        ),
        (
            "**Avoid**\n- Force pushing to a shared branch",
            ("preference", "Avoid: Force pushing to a shared branch"),
        ),
        ("## 禁止事项\n\n- 直接修改生产数据库", ("constraint", "禁止事项: 直接修改生产数据库")),
        (f"To release:\n\n{STEPS}", ("preference", f"To release:\n{STEPS}")),
        (
            "## Release\n\n### Step 1\n\nTag it.\n\n### Step 2\n\nPush it.",
            ("preference", "Release:\nStep 1:\nTag it.\nStep 2:\nPush it."),
        ),
        (f"The kit has:\n\n{WIDGETS}", ("fact", f"The kit has:\n{WIDGETS}")),
        (
            "Before a release:\n\n```\nmake smoke\n```\n\nThis must pass twice.",
            ("constraint", "Before a release:\n```\nmake smoke\n```\nThis must pass twice."),
        ),
        (
            "You are an expert in Go. You love clean code. Always wrap errors.",
            ("constraint", "Always wrap errors."),
        ),
    ],
)
def test_what_belongs_together_is_one_unit(text, unit):
    assert read(text) == [unit]


def test_numbered_rules_that_have_no_order_stay_apart():
    assert len(read("## Rules\n\n1. Keep functions short.\n2. Use type hints everywhere.")) == 2


@pytest.mark.parametrize(
    "text",
    [
        "You are a senior Rust engineer with deep knowledge of async systems.",
        "Further reading:\n\n- [Handbook](https://a.example) - a guide\n- API: https://b.example",
        "## Contents\n\n1. [Setup](#setup)\n2. [Tests](#tests)",
    ],
)
def test_personas_and_lists_of_links_are_skipped(text):
    assert read(text) == []


@pytest.mark.parametrize(
    ("text", "type"),
    [
        ('The banner shows a notice:\n\n```\n<Banner text="You must sign in" />\n```', "fact"),
        ("The restart policy of the database is `always`.", "fact"),
        ("Geheimnisse dürfen nicht in das Log geschrieben werden.", "constraint"),
        ("Никогда не логируйте номера карт в открытом виде.", "constraint"),
        ("- 本番データベースを直接変更してはいけません。", "constraint"),
    ],
)
def test_a_cue_counts_in_any_language_but_not_in_code(text, type):
    assert [unit[0] for unit in read(text)] == [type]


PIECES = ["", "", "# Title", "## Never", "### Step 1", "Intro:", "**Label**", "- Use tabs here."]
PIECES += [
    "- `x`: a thing",
    "1. First",
    "  - inner",
    "```",
    "This must hold.",
    "You are an expert.",
]


@given(st.lists(st.sampled_from(PIECES), max_size=14))
def test_a_units_lines_hold_the_end_of_its_text(lines):
    for entry in rules.read("\n".join(lines)):
        last_word = markdown.plain(entry.content["summary"]).split()[-1].strip(":")
        assert 1 <= entry.line <= entry.end_line <= len(lines)
        assert last_word in lines[entry.end_line - 1]


def import_fragments(ws, *fragments):
    """As earlier versions cut a file: one memory for each item, without its heading."""
    entries = [Entry(line, {"type": "preference", "summary": text}) for line, text in fragments]
    import_sources(ws, [Source("AGENTS.md", "", "rules", entries)], Report())
    return stored(ws)


def test_importing_again_replaces_the_old_fragments(ws):
    import_fragments(ws, (3, "Bump the version"), (4, "Tag it"), (5, "Push the tag"))
    imported(ws, "AGENTS.md", f"## Release\n\n{STEPS}")
    current = [record.summary for record in stored(ws) if record.status == "current"]
    assert current == [f"Release:\n{STEPS}"]


def test_a_new_heading_does_not_undo_what_a_person_did_to_a_fragment(ws):
    tabs, quotes = import_fragments(ws, (3, "Use tabs."), (4, "Use single quotes."))
    run_in(ws, "forget", tabs.id)
    run_in(ws, "edit", quotes.id, "--summary", "Use double quotes.")
    imported(ws, "AGENTS.md", "## Formatting of JavaScript\n\n- Use tabs.\n- Use single quotes.")
    assert [r.summary for r in stored(ws) if r.status == "current"] == ["Use double quotes."]


THINGS = "- feature worklogs\n- plans that may change quickly\n- notes from examples or prototypes"


@pytest.mark.parametrize(
    "text",
    [
        f"## What belongs here\n\n{THINGS}",
        f"## What does not belong here\n\n{THINGS}",
        f"This folder is for:\n\n{THINGS}",
        f"The archive contains:\n\n{THINGS.title()}",
        "## Deploy\n\nFirst build the image.\n\nThen push it.\n\nFinally restart the pods.",
        "To deploy, first build it.\n\nNext, push it.\n\nOnce it is there, restart the pods.",
        "## Deploy\n\n- First build the whole image.\n- Then push it to the registry.",
        "Zuerst das Image bauen.\n\nDanach alles hochladen.\n\nZuletzt die Pods neu starten.",
    ],
)
def test_an_inventory_or_a_procedure_in_words_stays_whole(text):
    [(_, summary)] = read(text)
    assert summary.endswith(text.splitlines()[-1])


@pytest.mark.parametrize(
    "text",
    [
        "## Things to avoid\n\n- global state in request handlers\n- mocks of the real database",
        "## Style\n\n- use type hints in all modules\n- keep every function under a page",
        "Handlers live in one folder.\n\nFinally, never commit a secret.",
        "First install the packages.\n\nNext.js serves the pages.",
    ],
)
def test_separate_rules_in_like_words_stay_apart(text):
    assert len(read(text)) == 2
