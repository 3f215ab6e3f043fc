from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings and sample files beside the checkout. Tests that use it skip without it."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("no ../shared folder with real recordings")
    return folder
