"""Starts `taskprog lab` on loopback, and drives it with headless Chromium."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import nbformat

PATIENCE = 120  # seconds; a slow machine is no failure
IMPORTS = """
import pathlib, time
import taskprog as tp
from taskprog.datasets import kitchen
from taskprog.live import simulated_cell
from taskprog.sensors import Clock, Replay
from taskprog.views import Cockpit, Inspector, Recorder
"""


def until(condition):
    """Wait for a condition to give something true, and return it."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.05)
    return result


def find_chromium(playwright):
    names = ("chromium", "chromium-browser", "google-chrome", playwright.chromium.executable_path)
    return next(filter(None, map(shutil.which, names)), None)


class Lab:
    """A running JupyterLab whose notebooks are in `folder`."""

    def __init__(self, browser, folder, url, token):
        self.browser, self.folder, self.url, self.token = browser, folder, url, token
        self.requests = []

    def write(self, name, *cells):
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, self.folder / name)

    def open(self, name, *, height=900):
        """A new tab, of a laptop's width, that shows the notebook with its kernel ready."""
        page = self.browser.new_page(viewport={"width": 1366, "height": height})
        page.set_default_timeout(PATIENCE * 1000)
        page.on("request", lambda request: self.requests.append(request.url))
        page.goto(f"{self.url}lab/workspaces/{secrets.token_hex(4)}/tree/{name}?token={self.token}")
        page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'")
        return page

    def call(self, method, path, body=None):
        data, headers = body and json.dumps(body).encode(), {"Authorization": f"token {self.token}"}
        request = urllib.request.Request(f"{self.url}{path}", data, headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=PATIENCE) as reply:
            return json.loads(reply.read() or "null")

    def set(self, plugin, **settings):
        """Replace the user's settings for one of JupyterLab's plug-ins."""
        self.call("PUT", f"lab/api/settings/@jupyterlab/{plugin}", {"raw": json.dumps(settings)})

    def reset(self):
        """Close every tab and kernel."""
        for context in self.browser.contexts:
            context.close()
        for session in self.call("GET", "api/sessions"):
            self.call("DELETE", f"api/sessions/{session['id']}")


def command(page, name, **arguments):
    """Start one of JupyterLab's commands, without waiting for it to end."""
    page.evaluate("([name, args]) => { jupyterapp.commands.execute(name, args) }", [name, arguments])


def run_cell(page, index):
    """Run a cell without scrolling to it."""
    page.evaluate(
        """index => {
            const panel = jupyterapp.shell.currentWidget, cell = panel.content.widgets[index];
            cell.constructor.execute(cell, panel.sessionContext);
        }""",
        index,
    )


def save(page):
    page.evaluate("jupyterapp.commands.execute('docmanager:save')")


def open_notebook(lab, name, *cells, **size):
    """A new notebook of these cells, with the first one started."""
    lab.write(name, IMPORTS + cells[0], *cells[1:])
    page = lab.open(name, **size)
    run_cell(page, 0)
    return page


def view(page, title):
    return page.locator(".tp-view", has=page.locator(".tp-name", has_text=title))


def click(panel, *names):
    for name in names:
        panel.get_by_role("button", name=name, exact=True).click()


@contextmanager
def running_lab(browser, home):
    """`taskprog lab`, with all of Jupyter's files kept under `home`."""
    token, folder = secrets.token_hex(16), Path(home, "workbench")
    places = {f"JUPYTER_{kind}_DIR": str(Path(home, kind.lower())) for kind in ("CONFIG", "DATA", "RUNTIME")}
    environment = os.environ | places | {"IPYTHONDIR": str(Path(home, "ipython")), "JUPYTER_TOKEN": token}
    options = ["--no-browser", "--ip=127.0.0.1", "--port=0", "--allow-root", "--LabApp.expose_app_in_browser=True"]
    program = [sys.executable, "-c", "from taskprog.cli.main import main; main()", "lab", "--folder", folder]
    with (
        Path(home, "lab.log").open("wb") as log,
        subprocess.Popen([*program, *options], env=environment, stdout=log, stderr=log) as server,
    ):

        def address():
            assert server.poll() is None, Path(log.name).read_text(encoding="utf-8")
            texts = [file.read_text(encoding="utf-8") for file in Path(home, "runtime").glob("jpserver-*.json")]
            return next((json.loads(text)["url"] for text in texts if text.endswith("}")), None)

        try:
            yield Lab(browser, folder, until(address), token)
        finally:
            server.terminate()
            with suppress(subprocess.TimeoutExpired):
                server.wait(20)
            server.kill()  # Jupyter's server sometimes waits for ever on an idle thread as it exits
