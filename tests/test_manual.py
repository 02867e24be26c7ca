"""The manual keeps up with the product."""

import re

import pytest

from pm_memory.base.config import SETTINGS
from pm_memory.tools.catalog import tools_for
from tests.support import ROOT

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
