"""The ways in which the recorder once lost work, each tried as a user would."""

import re

import pytest
from playwright.sync_api import expect
from workbench import click, open_notebook, run_cell, until, view

import taskprog as tp
from taskprog.datasets import kitchen

pytestmark = pytest.mark.browser

SHIFT = kitchen(tasks=["towel_wipe", "phone_call"])


def enter(recorder, label, words):
    recorder.get_by_label(label, exact=True).fill(words)
    recorder.get_by_label(label, exact=True).press("Tab")


def place(recorder, seconds, y=50):
    """Where a moment lies on the timeline."""
    return {"x": 50 + (timeline(recorder).bounding_box()["width"] - 62) * seconds / SHIFT.duration, "y": y}


def timeline(recorder):
    return recorder.get_by_role("img", name="Timeline")


def test_a_file_that_is_saved_over_reopens_as_it_was_last_seen(lab):
    SHIFT.save(file := lab.folder / "over.npz")
    page = open_notebook(lab, "over.ipynb", "Recorder('over.npz', folder='over')", height=1300)
    recorder = view(page, "Recorder")
    first = recorder.locator("tr[data-row='0']")

    def reopen():
        old = recorder.element_handle()
        run_cell(page, 0)
        page.wait_for_function("old => !old.isConnected", arg=old)

    for word in ("WRONG", "پیچ\u200cها 👩\u200d🔧"):
        enter(recorder, "Name", word)
        expect(first).to_contain_text(word)
        enter(recorder, "Save as", "over.npz")
        click(recorder, "Save", "Overwrite")
        until(lambda word=word: tp.read_recording(file).labels[0] == word)
        expect(recorder).to_contain_text("Saved over.npz")
        reopen()
        expect(first).to_contain_text(word)
        expect(recorder).not_to_contain_text("last edited")
    enter(recorder, "Name", "after saving")
    expect(recorder).to_contain_text("Saved in over/edit-")
    reopen()
    expect(first).to_contain_text("after saving")
    expect(recorder.locator(".tp-hint", has_text=re.compile("^over.npz$"))).to_be_visible()


def test_the_library_on_the_screen_is_taught_and_neither_it_nor_a_recording_loses_anything(lab):
    SHIFT.replace(spans=SHIFT.spans).save(lab.folder / "raw.csv")
    page = open_notebook(lab, "keep.ipynb", "Recorder('raw.csv', 'first.taskprog', folder='keep')", height=1300)
    recorder = view(page, "Recorder")
    enter(recorder, "Library", "second.taskprog")
    click(recorder, "Teach the library")
    expect(recorder).to_contain_text("Cycles learned: 2")
    assert not (lab.folder / "first.taskprog").exists()

    (lab.folder / "raw.csv").rename(copy := lab.folder / "monday.csv")
    enter(recorder, "Recording", "monday.csv")
    click(recorder, "Open")
    expect(recorder).to_contain_text("Opened monday.csv")
    click(recorder, "Teach the library")
    expect(recorder).to_contain_text("has them all already")
    assert len(tp.TaskLibrary.load(lab.folder / "second.taskprog").tasks) == 2

    before = copy.read_bytes()
    enter(recorder, "Library", "monday.csv")
    click(recorder, "Save library")
    expect(recorder).to_contain_text("is not a library")
    assert copy.read_bytes() == before


def test_milestones_and_a_name_survive_marking_dragging_and_playback(lab):
    SHIFT.save(lab.folder / "marks.npz")
    page = open_notebook(lab, "marks.ipynb", "Recorder('marks.npz', folder='marks')", height=1300)
    recorder = view(page, "Recorder")
    first, (start, end) = recorder.locator("tr[data-row='0']"), SHIFT.times[SHIFT.spans[0]]

    def go_to(seconds):
        timeline(recorder).click(position=place(recorder, seconds))
        until(lambda: abs(float(recorder.locator(".tp-clock").inner_text().split()[0]) - seconds) < 0.3)

    enter(recorder, "Milestone", "screws")
    for count in (1, 2):
        go_to(start + 2 * count)
        click(recorder, "Mark milestone")
        expect(first).to_contain_text(", ".join(["screws"] * count))
    timeline(recorder).drag_to(
        timeline(recorder), source_position=place(recorder, start, 95), target_position=place(recorder, start + 3, 95)
    )
    expect(recorder).to_contain_text("stops at the milestone “screws”")
    expect(first).to_contain_text("screws, screws")

    go_to(end - 2)
    click(recorder, "Play")
    recorder.get_by_label("Name", exact=True).fill("typed while it plays")
    page.wait_for_timeout(4000)  # in which playback would have left the cycle
    page.keyboard.press("Enter")
    expect(first).to_contain_text("typed while it plays")


def test_cycles_are_found_with_none_marked(lab):
    source = "Recorder(kitchen(tasks=['towel_wipe'], repeats=3).replace(spans=None), folder='none')"
    recorder = view(open_notebook(lab, "none.ipynb", source, height=1300), "Recorder")
    click(recorder, "Find cycles")
    expect(recorder.locator("tr:has(td)")).to_have_count(3)
