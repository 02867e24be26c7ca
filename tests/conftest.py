"""Every test runs in scratch folders, with a scratch HOME and, unless it asks, no model."""

import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.claude_harness import why_unavailable
from tests.support import TOOLS, make_repo

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

_SLOW_FIXTURES = {"browser", "claude_code", "model", "release", "s3"}


def pytest_configure():
    """Keep scratch folders in memory if there is room: waiting for the disk doubles the time."""
    if not os.access("/dev/shm", os.W_OK):
        return
    memory = os.statvfs("/dev/shm")
    if memory.f_bavail * memory.f_frsize > 4e9 and not memory.f_flag & os.ST_NOEXEC:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", "/dev/shm")


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses
def pytest_collection_modifyitems(items):
    for item in items:
        if _SLOW_FIXTURES & set(item.fixturenames) or item.get_closest_marker("real_clients"):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(("PM_", "XDG_", "CLAUDE", "AWS_")) or name in ("GIT_DIR", "HF_HOME"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PM_HOME", str(home / "pm"))
    monkeypatch.setenv("PM_CACHE_DIR", str(home / "cache"))
    monkeypatch.setenv("PM_EMBEDDINGS", "0")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    (home / ".gitconfig").write_text(
        "[user]\nname = tester\nemail = tester@example.test\n[init]\ndefaultBranch = main\n"
    )
    monkeypatch.chdir(home)
    return home


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """A git repository with one commit and an empty `.memory/`, as the working folder."""
    path = make_repo(tmp_path / "repo")
    monkeypatch.chdir(path)
    return path


@pytest.fixture
def ws(repo):
    from pm_memory.store.workspace import Workspace

    with Workspace.open(repo, source="cli") as workspace:
        yield workspace


@pytest.fixture
def model(monkeypatch):
    """The real embedding model, downloaded once into the checkout's ignored `.tools/`."""
    from pm_memory.base.config import SETTINGS
    from pm_memory.ranking.loader import Model, fetch

    monkeypatch.setenv("PM_CACHE_DIR", str(TOOLS / "cache"))
    monkeypatch.delenv("PM_EMBEDDINGS")
    default = Model(SETTINGS["model.name"].default, SETTINGS["model.file"].default)
    fetch(default)
    return default


@pytest.fixture(scope="session")
def claude_code():
    reason = why_unavailable()
    if reason:
        pytest.skip(reason)
