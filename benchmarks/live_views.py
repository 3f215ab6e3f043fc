"""Frames a second that the live views paint in JupyterLab, and the control loop's timing with and without them.

Needs Chromium, and a machine with nothing else to do.
"""

import json
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "browser"))
from workbench import find_chromium, run_cell, running_lab

SECONDS = 12
SET_UP = """
import dataclasses, json
from taskprog.views import Cockpit
cockpit = Cockpit(method="{method}", learning=False)
cell = Cockpit(method="{method}", learning=False).cell
"""
ALONE = f"with cell:\n    cell.run({SECONDS})\n    print(json.dumps(dataclasses.asdict(cell.snapshot.timing)))"
WATCHED = "print(json.dumps({**dataclasses.asdict(cell.snapshot.timing), 'state': cell.snapshot.state}))"
COUNT = """async (canvas, seconds) => {
    const [before, start] = [canvas.dataset.painted, performance.now()];
    await new Promise((done) => setTimeout(done, 1000 * seconds));
    return (1000 * (canvas.dataset.painted - before)) / (performance.now() - start);
}"""


def printed(page, index):
    run_cell(page, index)
    return json.loads(page.locator(".jp-Cell").nth(index).locator(".jp-RenderedText", has_text="}").inner_text())


def describe(timing):
    work = f"{1000 * timing['mean']:.2f} ms a tick, p99 {1000 * timing['p99']:.1f} ms"
    return f"{timing['rate']:.1f} Hz, {work}, {timing['overruns']} of {timing['ticks']} ticks late"


def cockpit(lab, method):
    cells = SET_UP.format(method=method) + ALONE, "cell = cockpit.cell\ncockpit", WATCHED
    lab.write(f"{method}.ipynb", *cells)
    page = lab.open(f"{method}.ipynb", height=1300)
    alone = printed(page, 0)
    run_cell(page, 1)
    for name in ("Connect", "Enable", "Start"):
        page.locator(".tp-view").get_by_role("button", name=name, exact=True).click()
    page.locator(".tp-figure", has_text="%").wait_for()  # Until the first cycle nothing moves, so nothing is painted.
    frames = page.get_by_role("img", name="The cell").evaluate(COUNT, SECONDS)
    watched = printed(page, 2)
    print(f"cockpit, {method}: {frames:.1f} frames a second; the cell is {watched['state']}")
    print(f"  loop alone:   {describe(alone)}\n  loop watched: {describe(watched)}")
    print(f"  rate watched / alone: {watched['rate'] / alone['rate']:.3f}")
    lab.reset()


def recorder(lab):
    lab.write("recorder.ipynb", "from taskprog.views import Recorder\nRecorder()")
    page = lab.open("recorder.ipynb")
    run_cell(page, 0)
    page.get_by_role("button", name="Start recording").click()
    page.get_by_text("Recording, 1 s").wait_for()
    print(f"recorder: {page.get_by_role('img', name='Live').evaluate(COUNT, SECONDS):.1f} frames a second")
    lab.reset()


if __name__ == "__main__":
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as home:
        chromium = find_chromium(playwright) or sys.exit("This benchmark needs Chromium.")
        with running_lab(playwright.chromium.launch(executable_path=chromium), home) as lab:
            cockpit(lab, "bayes")
            cockpit(lab, "rpknn")
            recorder(lab)
