"""A video stands in for the webcam, in the recorder."""

import re
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect
from workbench import click, open_notebook, until, view

import taskprog as tp

pytestmark = [pytest.mark.browser, pytest.mark.isolated]
FILES = Path(sys.prefix, "camera")


@pytest.mark.skipif(not (FILES / "pose.task").exists(), reason="needs the test model of .ci/tools/pose_model")
def test_the_recorder_shows_the_picture_and_records_the_person(lab):
    camera = f"Camera({str(FILES / 'people.mp4')!r}, loop=True, pose_model={str(FILES / 'pose.task')!r})"
    setting = "import os\nos.environ['TASKPROG_DATA'] = 'cache'\nfrom taskprog.sensors import Camera\n"
    recorder = view(open_notebook(lab, "camera.ipynb", f"{setting}Recorder({camera}, folder='filmed')"), "Recorder")
    until(lambda: recorder.locator("img.tp-picture").evaluate("image => image.naturalWidth") == 320)
    recorder.get_by_label("Mark cycles by the ready pose").uncheck()
    click(recorder, "Start recording")
    expect(recorder).to_contain_text(re.compile(r"Recording, [4-9]"))
    click(recorder, "Stop recording")
    expect(recorder).to_contain_text("Take: Saved")
    (take,) = (lab.folder / "filmed").glob("*.npz")
    recording = tp.read_recording(take)
    assert len(recording.joints) == 33 and (recording.positions == recording.positions).any()
    assert not [file for file in (lab.folder / "filmed").rglob("*") if file.suffix in (".jpg", ".mp4")]
