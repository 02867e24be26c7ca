import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "real_clients: starts other vendors' agents")


def pytest_runtest_setup(item):
    if "real_clients" not in item.config.getoption("markexpr"):
        pytest.skip("`.ci/real-clients` runs these")
