"""A team of real clones, and a real remote of each kind."""

import os
import socket
import subprocess
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support import TOOLS, git, make_repo, opened

WEED = TOOLS / "seaweedfs/bin/weed"
_KEY, _SECRET = "made-up-key", "made-up-secret"


@pytest.fixture
def origin(tmp_path):
    seed = make_repo(tmp_path / "seed", memory=False)
    git(tmp_path, "clone", "-q", "--bare", "--template=", seed, "origin.git")
    return (tmp_path / "origin.git").resolve()


@pytest.fixture
def clone(tmp_path, origin, monkeypatch):
    """Makes a clone of `origin` whose author is `clone-<letter>`, and opens it."""
    monkeypatch.delenv("GIT_AUTHOR_NAME", raising=False)
    with ExitStack() as stack:

        def make(letter):
            name = f"clone-{letter}"
            git(tmp_path, "clone", "-q", "--template=", "-c", f"user.name={name}", origin, name)
            (tmp_path / name / ".memory").mkdir(exist_ok=True)
            return stack.enter_context(opened(tmp_path / name))

        yield make


@pytest.fixture
def a(clone):
    return clone("a")


@pytest.fixture
def b(clone):
    return clone("b")


@pytest.fixture
def share(tmp_path):
    (tmp_path / "share").mkdir()
    return tmp_path / "share"


@pytest.fixture
def stored_on(remote, origin, request):
    """Reads all that the remote holds, with git's history, by means other than pm's."""

    def read():
        if remote == "origin":
            return git(origin, "log", "--all", "--patch")
        if not remote.startswith("s3://"):
            return "".join(path.read_text() for path in Path(remote).iterdir())
        s3, prefix = request.getfixturevalue("s3"), remote.removeprefix("s3://team/")
        keys = [
            each["Key"] for each in s3.list_objects_v2(Bucket="team", Prefix=prefix)["Contents"]
        ]
        return "".join(s3.get_object(Bucket="team", Key=k)["Body"].read().decode() for k in keys)

    return read


@pytest.fixture(params=["git", "folder", pytest.param("s3", marks=pytest.mark.slow)])
def remote(request):
    if request.param == "git":
        return "origin"
    return str(request.getfixturevalue("share" if request.param == "folder" else "bucket"))


@pytest.fixture
def s3(s3_endpoint, monkeypatch):
    """A client, and an environment in which boto3 knows the loopback server and nothing else."""
    boto3 = pytest.importorskip("boto3")
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_endpoint)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", _KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", _SECRET)
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(name, "127.0.0.1")
    return boto3.session.Session().client("s3")


@pytest.fixture
def bucket(s3):
    if not s3.list_buckets()["Buckets"]:
        s3.create_bucket(Bucket="team")
    return f"s3://team/{uuid.uuid4().hex[:8]}/memory"


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory):
    if not WEED.is_file():
        pytest.skip("seaweedfs is not installed: `.ci/run` installs it")
    folder = tmp_path_factory.mktemp("seaweedfs")
    names = [f"{part}.port{grpc}" for part in _PARTS for grpc in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    options = [*_OPTIONS, f"-dir={folder}", *(f"-{name}={port}" for name, port in ports.items())]
    options += [f"-{part}.localSocket={part}.sock" for part in ("filer", "s3")]
    keys = {"AWS_ACCESS_KEY_ID": _KEY, "AWS_SECRET_ACCESS_KEY": _SECRET}
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), **keys}
    env["WEED_MASTER_VOLUME_GROWTH_COPY_1"] = "1"  # or the first write waits for seven volumes
    env["AWS_EC2_METADATA_DISABLED"] = "true"
    log = folder / "log.txt"
    with log.open("wb") as output:
        server = subprocess.Popen(
            [WEED, "server", *options], cwd=folder, env=env, stdout=output, stderr=output
        )
    try:
        _wait_for(ports["s3.port"], server, log)
        yield f"http://127.0.0.1:{ports['s3.port']}"
    finally:
        server.kill()
        server.wait()
        for part in _PARTS:  # it has no option to put these elsewhere
            Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock").unlink(True)


_PARTS = ("master", "volume", "filer", "s3")
_OPTIONS = (
    *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none"),
    *("-filer", "-s3", "-s3.port.iceberg=0"),
    *("-master.volumeSizeLimitMB=16", "-volume.max=32", "-volume.minFreeSpace=1MiB"),
)


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


def _wait_for(port, server, log):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    pytest.fail(f"seaweedfs did not start:\n{log.read_text()[-2000:]}")
