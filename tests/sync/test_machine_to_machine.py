"""Two machines with no server between them: a peer's checkout over git, and a Syncthing pair."""

import subprocess
import time
from contextlib import ExitStack
from xml.etree import ElementTree

import pytest

from tests.support import TOOLS, files_holding, git, run_in, write
from tests.sync.conftest import free_ports
from tests.sync.helpers import decide, snapshot, titles

pytestmark = pytest.mark.slow

SYNCTHING = TOOLS / "syncthing/bin/syncthing"
# It listens on loopback alone, and every way in which it could reach another host is off.
_CONFIG = """<configuration version="{version}">
  <folder id="memory" path="{folder}" rescanIntervalS="1" fsWatcherEnabled="false">
    <device id="{ids[0]}"/><device id="{ids[1]}"/><pullerDelayS>0</pullerDelayS>
    <minDiskFree unit="%">0</minDiskFree>
  </folder>
  <device id="{ids[0]}"><address>tcp://127.0.0.1:{ports[0]}</address></device>
  <device id="{ids[1]}"><address>tcp://127.0.0.1:{ports[1]}</address></device>
  <gui enabled="false"/>
  <options>
    <listenAddress>tcp://127.0.0.1:{port}</listenAddress>
    <globalAnnounceEnabled>false</globalAnnounceEnabled>
    <localAnnounceEnabled>false</localAnnounceEnabled>
    <relaysEnabled>false</relaysEnabled>
    <natEnabled>false</natEnabled>
    <stunKeepaliveStartS>0</stunKeepaliveStartS>
    <urAccepted>-1</urAccepted>
    <crashReportingEnabled>false</crashReportingEnabled>
    <autoUpgradeIntervalH>0</autoUpgradeIntervalH>
    <reconnectionIntervalS>5</reconnectionIntervalS>
    <setLowPriority>false</setLowPriority>
    <minHomeDiskFree unit="%">0</minHomeDiskFree>
  </options>
</configuration>
"""


def test_a_peers_checkout_carries_memory_both_ways_over_gits_ssh_transport(
    a, b, tmp_path, monkeypatch
):
    # In place of ssh, this runs git's command on this machine.
    write(tmp_path, {"ssh": '#!/bin/sh\nfor last; do :; done\nexec sh -c "$last"\n'})
    (tmp_path / "ssh").chmod(0o755)
    monkeypatch.setenv("GIT_SSH_COMMAND", str(tmp_path / "ssh"))
    laptop = b.project.root
    before = git(laptop, "for-each-ref", "refs/heads"), git(laptop, "status", "--short", "-uno")
    purged = decide(a, "Zanzibar").id
    decide(a, "From the desktop")
    decide(b, "From the laptop")
    run_in(a, "sync", f"laptop:{laptop}")
    run_in(b, "sync", ".")
    run_in(b, "forget", purged, "--purge")
    run_in(b, "sync")
    run_in(a, "sync")
    assert titles(a) == ["From the desktop", "From the laptop"] and snapshot(a) == snapshot(b)
    assert "Zanzibar" not in git(laptop, "log", "--all", "--patch")
    after = git(laptop, "for-each-ref", "refs/heads"), git(laptop, "status", "--short", "-uno")
    assert after == before


@pytest.fixture
def shared_folders(tmp_path):
    """Two folders that a real pair of Syncthing processes keeps alike."""
    if not SYNCTHING.is_file():
        pytest.skip("syncthing is not installed: `.ci/run` installs it")
    homes = [tmp_path / f"syncthing-{number}" for number in (0, 1)]
    folders = [tmp_path / f"Sync-{number}" for number in (0, 1)]
    ports, ids = free_ports(2), []
    for home in homes:
        command = [SYNCTHING, "generate", "--home", home, "--no-port-probing"]
        subprocess.run(command, env={"HOME": str(home)}, check=True, capture_output=True)
        generated = ElementTree.parse(home / "config.xml").getroot()
        ids.append(generated.find("device").get("id"))
    with ExitStack() as stack:
        for home, folder, port in zip(homes, folders, ports, strict=True):
            folder.mkdir()
            values = {"folder": folder, "port": port, "ids": ids, "ports": ports}
            config = _CONFIG.format(version=generated.get("version"), **values)
            (home / "config.xml").write_text(config)
            flags = ["--no-browser", "--no-restart", "--no-upgrade", "--no-port-probing"]
            server = subprocess.Popen(
                [SYNCTHING, "serve", "--home", home, *flags],
                env={"HOME": str(home)},
                stdout=subprocess.DEVNULL,
            )
            stack.enter_context(server)
            stack.callback(server.terminate)
        yield folders


def wait_until_alike(folders):
    deadline = time.monotonic() + 120
    while len({frozenset(path.name for path in f.glob("*.jsonl")) for f in folders}) > 1:
        assert time.monotonic() < deadline, "Syncthing did not bring the folders together"
        time.sleep(0.1)


def test_a_syncthing_pair_carries_saves_a_purge_and_a_compaction(a, b, shared_folders):
    here, there = map(str, shared_folders)
    purged = decide(a, "Zanzibar").id
    run_in(a, "sync", here)
    decide(a, "From the desktop")
    run_in(a, "sync")
    decide(b, "From the laptop")
    run_in(b, "sync", there)
    wait_until_alike(shared_folders)
    run_in(b, "sync")
    assert titles(b) == ["From the desktop", "From the laptop", "Zanzibar"]

    run_in(a, "forget", purged, "--purge")
    assert run_in(a, "sync", "--compact")["compacted"]["after"] == 1
    decide(b, "Meanwhile")
    run_in(b, "sync")
    for _ in range(2):  # a clone that saw half of the changes may have sent something again
        wait_until_alike(shared_folders)
        run_in(a, "sync")
        run_in(b, "sync")
    wait_until_alike(shared_folders)
    assert titles(a) == ["From the desktop", "From the laptop", "Meanwhile"]
    assert snapshot(a) == snapshot(b)
    assert files_holding("zanzibar", *shared_folders, b.project.root) == []
