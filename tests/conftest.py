import socket
import sys
from pathlib import Path

import pytest


def pytest_runtest_setup(item):
    if item.get_closest_marker("isolated") and [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.skip("needs a network with nothing but loopback: sh tests/isolated pytest -m isolated")


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder, and returns its status, output and errors."""
    from taskprog.cli.main import main

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["taskprog", *map(str, words)])
        with pytest.raises(SystemExit) as exit:
            main()
        out, err = capsys.readouterr()
        code = exit.value.code
        return (1, out, code) if isinstance(code, str) else (code or 0, out, err.strip())

    monkeypatch.chdir(tmp_path)
    return run


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings and sample files beside the checkout. Tests that use it skip without it."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("no ../shared folder with real recordings")
    return folder
