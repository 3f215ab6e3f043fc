import os

import pytest
from playwright.sync_api import expect, sync_playwright
from workbench import PATIENCE, find_chromium, running_lab

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with sync_playwright() as playwright:
        chromium = find_chromium(playwright)
        if chromium is None:
            give_up = pytest.fail if os.environ.get("TASKPROG_REQUIRE_BROWSER") else pytest.skip
            give_up("no Chromium: install it, or run `playwright install chromium`")
        with running_lab(playwright.chromium.launch(executable_path=chromium), tmp_path_factory.mktemp("lab")) as lab:
            yield lab


@pytest.fixture
def lab(server):
    yield server
    server.reset()
    assert [url for url in server.requests if url.startswith("http") and not url.startswith(server.url)] == []
