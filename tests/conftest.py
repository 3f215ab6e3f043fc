import socket
from pathlib import Path

import pytest


def pytest_runtest_setup(item):
    if item.get_closest_marker("isolated") and [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.skip("needs a network with nothing but loopback: sh tests/isolated pytest -m isolated")


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings and sample files beside the checkout. Tests that use it skip without it."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("no ../shared folder with real recordings")
    return folder
