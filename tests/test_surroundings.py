"""pm on a machine that is new, offline, behind a proxy, or set up for another program."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from pm_memory.base.config import SETTINGS
from pm_memory.hooks import handlers
from pm_memory.hooks.run import respond
from pm_memory.ranking import loader
from pm_memory.server.service import Call, Service, answer
from pm_memory.store.local import local
from tests.support import ROOT, commit, decide, git, pm, refused, run_in, write

DEFAULT_MODEL = loader.Model(SETTINGS["model.name"].default, SETTINGS["model.file"].default)


@pytest.mark.slow
def test_the_demo_without_a_network_says_so_calmly(monkeypatch):
    monkeypatch.delenv("PM_EMBEDDINGS")
    done = pm("demo", env={"HF_HUB_OFFLINE": "1"}, process=True)
    assert "offline" in done.stdout and "Dramatiq" in done.stdout.partition("2. ")[2]
    assert "missing" not in done.stdout + done.stderr and "doctor" not in done.stdout


def test_a_download_with_another_checksum_is_not_kept(monkeypatch):
    def download(model, name, folder, progress):
        write(folder, {name: "something else"})
        return Path(folder, name)

    monkeypatch.setattr(loader, "_download", download)
    with refused("MODEL_UNAVAILABLE"):
        loader.fetch(DEFAULT_MODEL)
    assert not DEFAULT_MODEL.folder.exists()


@pytest.mark.slow
def test_the_download_goes_through_a_socks_proxy_and_a_failure_names_it(repo, monkeypatch):
    greetings = []

    def refuse_everyone():
        with contextlib.suppress(OSError):
            while True:
                with proxy.accept()[0] as connection:
                    greetings.append(connection.recv(1))

    monkeypatch.delenv("PM_EMBEDDINGS")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        threading.Thread(target=refuse_everyone, daemon=True).start()
        place = f"127.0.0.1:{proxy.getsockname()[1]}"
        env = {"ALL_PROXY": f"socks5://{place}", "HF_ENDPOINT": f"http://{place}"}
        fetch = "from tests.test_surroundings import *; loader.fetch(DEFAULT_MODEL)"
        done = subprocess.run(
            [sys.executable, "-c", fetch], cwd=ROOT, env=os.environ | env, capture_output=True
        )
    assert greetings[0] == b"\x05" and b"the proxy in ALL_PROXY" in done.stderr


@pytest.mark.slow
def test_a_projects_own_packages_on_pythonpath_do_not_replace_pms(repo):
    write(repo, {f"{name}/__init__.py": "raise ImportError" for name in ("mcp", "typer", "json")})
    assert pm("serve", env={"PYTHONPATH": "."}, process=True).stderr == ""


def test_status_says_when_git_clean_took_the_hooks(ws, repo):
    pm("install", "--target", "claude-code")
    commit(repo)
    assert "Hooks" not in pm("status").stdout
    git(repo, "clean", "-xfd")
    assert "missing for claude-code" in pm("status").stdout


def test_init_refuses_an_old_sqlite_before_it_changes_a_file(ws, repo, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 31, 1))
    with refused("SQLITE_TOO_OLD"):
        run_in(ws, "init", "--no-model")
    assert not (repo / ".mcp.json").exists()


def prompt(repo):
    text = "why do background jobs run on Dramatiq workers?"
    return respond("user-prompt-submit", {"session_id": "one", "cwd": str(repo), "prompt": text})


def test_a_damaged_local_db_costs_the_prompt_nothing_and_is_told(ws, repo):
    decide(ws, "Dramatiq for background jobs", "Workers run on Dramatiq, as Celery lost jobs.")
    path = local(ws).path
    roots = local(ws).column("SELECT rootpage FROM sqlite_master WHERE rootpage")
    ws.close()
    with path.open("r+b") as file:
        for page in roots:
            file.seek((page - 1) * 4096)
            file.write(b"\xff" * 4096)
    reply = json.dumps(prompt(repo))
    assert "Dramatiq" in reply and "local.db was damaged" in reply


@pytest.mark.parametrize("debug", ["", "1"])
def test_pm_debug_shows_where_a_hook_failed_and_no_text(repo, monkeypatch, capsys, debug):
    def failing_handler(ws, event):
        try:
            {}[event.prompt]
        except KeyError as error:
            raise ValueError(event.prompt) from error

    monkeypatch.setenv("PM_DEBUG", debug)
    monkeypatch.setattr(handlers, "handle", failing_handler)
    assert prompt(repo) == {}
    printed = capsys.readouterr().err
    assert ("failing_handler" in printed and "KeyError" in printed) == bool(debug)
    assert "Dramatiq" not in printed


def test_pm_debug_shows_where_the_server_failed_and_no_text(repo, monkeypatch, capsys):
    monkeypatch.setenv("PM_DEBUG", "1")
    monkeypatch.setattr(Service, "call", lambda self, name, given, caller: {}[given["query"]])
    asked = Call("search_memory", {"query": "zanzibar"}, None)
    assert answer(Service(repo), asked).is_error
    printed = capsys.readouterr().err
    assert "Traceback" in printed and "zanzibar" not in printed
