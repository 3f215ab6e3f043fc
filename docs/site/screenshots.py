"""Takes the pictures of the widgets that the guides and the cockpit's page show. It needs Chromium."""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests" / "browser"))

from workbench import PATIENCE, click, find_chromium, open_notebook, running_lab, view  # noqa: E402

TAUGHT = (
    "library = tp.TaskLibrary()\nfor c in tp.datasets.mailroom(repeats=2).cycles(): library.learn(c, c.labels[0])\n"
)
PLAN = """from taskprog.live import Condition, StudyPlan
conditions = {'ours': Condition(), 'paper': Condition('linear', 'rpknn'), 'on call': Condition('reactive')}
Cockpit(library, plan=StudyPlan(conditions, participants=6, handovers=3, logs='logs'))"""
# The file, the cell, the buttons to press, and the words to wait for.
SHOTS = [
    ("nbs/guides/recorder.png", "Recorder()", ["Start recording"], "Cycles marked: 1, and one"),
    ("nbs/guides/marking.png", "Recorder(tp.datasets.mailroom())", ["Teach the library"], "Cycles learned: 3"),
    ("nbs/guides/inspector.png", "Inspector(library)", [], "state 1"),
    ("nbs/guides/cockpit.png", "Cockpit(patience=10)", ["Connect", "Enable", "Start"], "Handover 1:"),
    ("nbs/guides/cockpit_study.png", PLAN, ["Next run"], "0 of 3 handovers"),
]

expect.set_options(timeout=PATIENCE * 1000)
with (
    sync_playwright() as playwright,
    tempfile.TemporaryDirectory() as home,
    running_lab(playwright.chromium.launch(executable_path=find_chromium(playwright)), home) as lab,
):
    for file, cell, buttons, words in SHOTS:
        page = open_notebook(lab, f"{Path(file).stem}.ipynb", TAUGHT + cell, height=2200)
        panel = view(page, "")
        click(panel, *buttons)
        expect(panel).to_contain_text(words)
        page.wait_for_timeout(3000)
        picture = Image.open(io.BytesIO(panel.screenshot())).convert("RGB")
        picture = picture.crop((0, 0, picture.width, 330)) if "study" in file else picture
        picture.quantize(256, Image.Quantize.FASTOCTREE).save(ROOT / file, optimize=True)
        lab.reset()
