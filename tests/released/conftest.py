import pytest

from tests.released.release import COMMIT, unpack


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    unpacked = unpack(tmp_path_factory.mktemp("release"))
    if unpacked is None:
        pytest.skip(f"this checkout's history does not reach the release, {COMMIT}")
    return unpacked
