"""The manual keeps up with the product."""

import re

import pytest

from pm_memory.base.config import SETTINGS
from pm_memory.operations import tools_for
from tests.support import ROOT, all_commands

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    return re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    plain = (re.sub(r"\]\(.*?\)", "", heading).lower() for heading in headings)
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in plain}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)
    assert page.name == "README.md" or f"]({page.relative_to(ROOT)})" in PAGES[0].read_text()


def test_every_tool_setting_and_error_code_is_described():
    manual = "".join(page.read_text() for page in PAGES)
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    codes = re.findall(r'PmError\(\s*"([A-Z_]+)"', source)
    names = {*codes, *SETTINGS, *(tool.name for tool in tools_for("full"))}
    assert codes and {name for name in names if f"`{name}" not in manual} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_options_that_it_shows_exist(page):
    commands = dict(all_commands())
    for line in re.findall(r"(?m)(?:^|`|\$ )pm ([^`\n#&]*)", page.read_text()):
        names = [name for name in commands if line.startswith(f"{name} ")]
        for name in names:
            known = {flag for p in commands[name].params for flag in (*p.opts, *p.secondary_opts)}
            assert set(re.findall(r" (--?[a-z][a-z-]*)", line)) <= {*known, "--help"}, line


def test_the_source_files_that_it_names_exist():
    text = "".join((ROOT / "docs" / name).read_text() for name in ("architecture.md", "design.md"))
    named = set(re.findall(r"`([\w/]+\.py)`", text))
    package = ROOT / "src" / "pm_memory"
    assert named and {name for name in named if not any(package.rglob(name))} == set()
