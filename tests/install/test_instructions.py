import re

import pytest
import yaml

from pm_memory.base.config import PROFILES
from pm_memory.base.templating import render
from pm_memory.clients import block
from pm_memory.install.instructions import render_block, render_skill, vocabulary
from pm_memory.install.registrations import Launch
from pm_memory.operations import tools_for
from tests.install.helpers import SETTINGS, SKILL, init, install, snapshot
from tests.support import ROOT, commit, git, pm, pm_json, write

LAUNCHES = [Launch(profile, read_only) for profile in PROFILES for read_only in (False, True)]


def tools_named_in(text):
    return set(re.findall(r"`(\w+)`", text)) & {tool.name for tool in tools_for("full")}


@pytest.mark.parametrize("launch", LAUNCHES, ids=str)
def test_the_instructions_teach_exactly_the_tools_that_the_server_offers(launch):
    offered = {tool.name for tool in tools_for(launch.profile, read_only=launch.read_only)}
    whole_block = block.put("", render_block(launch, imports_agents=True))
    skill = render_skill("project-memory", launch)
    assert len(whole_block) < 1500
    assert tools_named_in(whole_block) <= offered
    assert tools_named_in(skill) == offered
    assert yaml.safe_load(skill.split("---\n")[1]).keys() == {"name", "description"}


@pytest.mark.parametrize(
    ("template", "change"),
    [
        ("block", {"name": "other"}),
        ("skills/project-memory", {"name": "other"}),
        ("skills/project-memory", {"params": ()}),
    ],
)
def test_a_renamed_tool_or_argument_fails_the_render(template, change):
    renamed = ("get_project_context", "save_decision")
    tools = [t._replace(**change) if t.name in renamed else t for t in tools_for()]
    with pytest.raises(KeyError):
        render(f"agent/{template}.md.j2", imports_agents=False, **vocabulary(tools))


def test_this_repositorys_generated_files_are_current():
    report = pm_json("generate", "--check", cwd=ROOT)
    assert "hooks/hooks.json" in [file["path"] for file in report["files"]]
    assert [file for file in report["files"] if file["action"] != "unchanged"] == []


def test_generate_finds_and_mends_drift_in_a_fresh_clone(fresh, tmp_path):
    init(fresh, profile="full")
    install(fresh, "cursor")
    install(fresh, "codex", read_only=True)
    commit(fresh)
    git(tmp_path, "clone", "-q", fresh, clone := tmp_path / "clone")
    assert not pm_json("generate", "--check", cwd=clone)["changed"]
    for name in ("CLAUDE.md", "AGENTS.md", SKILL):
        write(clone, {name: (clone / name).read_text().replace("get_project_context", "find")})
    drifted = snapshot(clone)
    files = pm_json("generate", "--check", cwd=clone, status=1)["files"]
    assert {f["path"] for f in files if f["action"] == "update"} == {
        "CLAUDE.md",
        "AGENTS.md",
        SKILL,
    }
    assert snapshot(clone) == drifted
    pm("generate", cwd=clone)
    assert git(clone, "status", "--porcelain") == ""
    assert not (clone / SETTINGS).exists()


def test_generate_needs_an_initialised_project(fresh):
    assert "NOT_INITIALISED" in pm("generate", cwd=fresh, status=1).stderr
