"""The manual's recipe for a checkout in CI or the cloud, as it is written there."""

import re
import subprocess

from tests import claude_harness as claude
from tests.claude_harness import needs_claude, tool
from tests.support import ROOT, commit, git, pm

pytestmark = needs_claude


def test_an_agent_in_a_throwaway_checkout_gets_and_gives_team_memory(fresh, home, tmp_path):
    pm("install", "--target", "claude-code")
    commit(fresh)
    git(tmp_path, "clone", "-q", "--bare", fresh, origin := tmp_path / "origin.git")
    git(fresh, "remote", "add", "origin", origin)
    pm("add", "constraint", "Invoices are stored in whole cents")
    pm("sync")
    git(tmp_path, "clone", "-q", "--depth=1", origin.as_uri(), job := tmp_path / "job")
    section = (ROOT / "docs/clients.md").read_text().partition("## In CI or the cloud")[2]
    before, after, *_ = re.findall(r"(?s)```sh\n(.*?)```", section)

    subprocess.run(["sh", "-ec", before], cwd=job, check=True)
    save = tool("mcp__pm__save_decision", title="Use one queue", summary="Agreed.")
    assert "whole cents" in claude.run(job, [save, "done"], home=home).text(0)
    subprocess.run(["sh", "-ec", after], cwd=job, check=True)

    pm("sync")
    assert "Use one queue" in pm("list").stdout and git(job, "status", "--short") == ""
    git(fresh, "push", "-q", "origin", "--delete", "refs/pm/memory")
    assert "refs/pm" not in git(origin, "for-each-ref")
