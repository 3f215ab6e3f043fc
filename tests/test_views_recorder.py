import threading
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from screen import Screen, wait_for

import taskprog as tp
from taskprog.datasets import kitchen, mailroom
from taskprog.live import simulated_cell
from taskprog.sensors import Clock, PushSource, Replay
from taskprog.views import Recorder
from taskprog.views.take import Take

SHIFT = kitchen(tasks=["towel_wipe"], repeats=3)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def start(recorder, by_pose):
    screen = Screen(recorder).open_page()
    screen["Countdown (s)"].value, screen["Mark cycles by the ready pose"].value = 0, by_pose
    screen.click("Start recording")
    screen.see("Recording, ")
    return screen


def push(recorder, source, frames):
    """Push frames one by one, and wait until the recorder has each."""
    for pose in SHIFT.positions[:frames]:
        count = len(recorder._capture._frames)
        source.push(pose)
        wait_for(lambda count=count: len(recorder._capture._frames) > count)


def test_the_first_guides_take_gives_three_new_tasks():
    shift = mailroom()
    with Recorder(Replay(shift).open(Clock(speed=30))) as recorder:
        screen = Screen(recorder).open_page()
        screen.click("Start recording")
        wait_for(lambda: recorder.recording is not None)
        assert np.abs(recorder.recording.spans - shift.spans).max() < 15
        screen.click("Teach the library")
        screen.see("Cycles learned: 3")
        assert len(recorder.library) == screen.words.count("new: ") == 3


def test_cycles_are_marked_by_button_and_key():
    source = PushSource(SHIFT.joints)
    with Recorder(source) as recorder:
        screen = start(recorder, by_pose=False)
        push(recorder, source, 5)
        screen.event("key", key="m")
        push(recorder, source, 3)
        screen.see("Cycles marked: 1")
        wait_for(lambda: recorder._mark_button.description == "Begin cycle")
        screen.click("Begin cycle")
        push(recorder, source, 4)
        screen.click("Stop recording")
        wait_for(lambda: recorder.recording is not None and not source.is_open)
        assert recorder.recording.spans.tolist() == [[0, 5], [8, 12]]


def test_a_take_goes_on_without_its_page_and_the_next_recorder_keeps_it(tmp_path):
    source = PushSource(SHIFT.joints)
    with Recorder(source) as first, Recorder(PushSource(SHIFT.joints)) as second:
        screen = start(first, by_pose=False)
        push(first, source, 5)
        screen.close_page()
        wait_for(lambda: list(tmp_path.glob("takes/*.npz")))
        push(first, source, 5)
        again = Screen(second).open_page()
        wait_for(lambda: again["Recording"].options)
        assert len(tp.read_recording(again["Recording"].options[0])) == 10
        assert not source.is_open


def test_a_silent_sensor_is_reported():
    with Recorder(PushSource(SHIFT.joints)) as recorder:
        screen = start(recorder, by_pose=True)
        screen.see("no sensor")
        screen.click("Stop recording")
        screen.see("The sensor sent no frames")


def test_a_sensor_that_fails_in_mid_take_loses_nothing(monkeypatch):
    source = PushSource(SHIFT.joints)

    def unplugged():
        raise tp.TaskprogError("The sensor was unplugged.")

    with Recorder(source) as recorder:
        screen = start(recorder, by_pose=False)
        push(recorder, source, 6)
        monkeypatch.setattr(source, "read", unplugged)
        screen.see("The sensor was unplugged.")
        wait_for(lambda: recorder.recording is not None)
        assert len(recorder.recording) == 6


def test_closing_frees_the_threads_and_the_sensor():
    before, source = set(threading.enumerate()), Replay(SHIFT)
    with Recorder(source) as recorder:
        Screen(recorder).open_page().see("tracking")
    assert not source.is_open
    assert set(threading.enumerate()) <= before


def test_the_sensor_is_given_up_to_a_cell():
    with closing(simulated_cell(recording=SHIFT)) as cell:
        with Recorder(cell.source) as recorder:
            screen = Screen(recorder).open_page()
            screen.see("tracking")
            cell.connect()
            wait_for(lambda: not recorder._capture.is_open)
            screen.event("shown")
        assert cell.source.is_open


def test_marks_are_moved_deleted_found_named_and_undone():
    recorder = Recorder(tp.Recording(SHIFT.positions, SHIFT.times, SHIFT.joints, SHIFT.spans))
    screen = Screen(recorder)
    for start, stop in SHIFT.spans[1:]:
        screen.send(screen["Timeline"], x=SHIFT.times[(start + stop) // 2])
        screen.click("Delete cycle")
    screen.send(screen["Timeline"], x=1.0)
    screen["Name"].value = " wipe "
    screen.click("Find the others")
    assert recorder.recording.labels == ("wipe",) * 3
    screen.send(screen["Timeline"], x=0.5, handle=0)
    assert SHIFT.times[recorder.recording.spans[0, 0]] == pytest.approx(0.5, abs=0.1)
    screen.click(*["Undo"] * 5)
    assert recorder.recording.spans.tolist() == SHIFT.spans.tolist()
    assert screen["Undo"].disabled


def test_a_zoomed_timeline_follows_the_cursor():
    screen = Screen(Recorder(mailroom()))
    screen["Show"].value = 15
    assert screen["Timeline"].scene["x"] == (0, 15)
    screen.send(screen["Timeline"], x=40.0)
    assert screen["Timeline"].scene["x"] == (32.5, 47.5)


@pytest.mark.parametrize("frames", [2, 30])
def test_a_recording_of_nobody_opens_and_cannot_be_taught(frames):
    nobody = tp.Recording(np.full((frames, 2, 3), np.nan), np.arange(frames) / 30, ["a", "b"], [[0, frames]])
    screen = Screen(Recorder(nobody))
    screen.click("Teach the library")
    assert "Cycles learned: 0" in screen.words


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(-50, 2000))))
def test_no_drag_can_spoil_the_marks(drags):
    take = Take(SHIFT)
    take.mark(20)
    for border, frame in drags:
        take.move(border % len(take.borders), frame)
    assert [len(cycle) >= 2 for cycle in take.recording().cycles()] == [True] * 4


def test_teaching_saves_the_library_once_and_reports_a_bad_cycle():
    spans = [[0, 2], *SHIFT.spans[1:]]
    screen = Screen(Recorder(tp.Recording(SHIFT.positions, SHIFT.times, SHIFT.joints, spans), "cell.taskprog"))
    screen.click("Teach the library")
    assert "Cycles learned: 2" in screen.words
    assert "tp-key tp-bad" in screen.markup
    assert "% of the threshold" in screen.words
    screen.click("Teach the library")
    assert sum(task.count for task in tp.TaskLibrary.load("cell.taskprog").tasks.values()) == 2


def test_saving_asks_before_it_overwrites(tmp_path):
    screen, file = Screen(Recorder(SHIFT)), tmp_path / "shift.npz"
    file.write_bytes(b"precious")
    screen["Recording"].value = "shift.npz"
    screen.click("Save", "Cancel")
    assert file.read_bytes() == b"precious"
    screen.click("Save", "Overwrite")
    assert tp.read_recording(file).labels == SHIFT.labels


def test_a_bad_file_is_reported_as_text_and_the_take_stays():
    recorder = Recorder(SHIFT)
    screen = Screen(recorder)
    screen["Recording"].value = "<b>missing.npz"
    screen.click("Open")
    assert "<b>missing.npz" in screen.words
    assert "<b>" not in screen.markup
    assert len(recorder.recording) == len(SHIFT)


@pytest.mark.parametrize("arguments", [(3,), (None, 3), ("missing.csv",)])
def test_wrong_arguments_are_refused_in_words(arguments):
    with pytest.raises(tp.TaskprogError):
        Recorder(*arguments)
