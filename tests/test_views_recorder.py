"""The recorder's first tab: from a sensor to a take on disk."""

import re
import shutil
import threading
from contextlib import closing

import numpy as np
import pytest
from screen import Screen, wait_for

import taskprog as tp
from taskprog.datasets import kitchen, mailroom
from taskprog.live import simulated_cell
from taskprog.sensors import Clock, PushSource, Replay, SimulatedClock
from taskprog.views import Recorder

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
        count = len(recorder._capture.buffer.frames)
        source.push(pose)
        wait_for(lambda count=count: len(recorder._capture.buffer.frames) > count)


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


def test_a_take_goes_on_without_its_page_and_the_next_recorder_shows_it(tmp_path):
    source = PushSource(SHIFT.joints)
    with Recorder(source) as first:
        screen = start(first, by_pose=False)
        push(first, source, 5)
        screen.close_page()
        push(first, source, 5)
        with Recorder(PushSource(SHIFT.joints)) as second:
            Screen(second).open_page()
            wait_for(lambda: second.recording.spans.tolist() == [[0, 10]])
        assert [file.suffix for file in tmp_path.glob("takes/take-*")] == [".npz"]
        assert not source.is_open


def test_a_take_whose_kernel_dies_is_picked_up_with_its_finished_cycles(tmp_path):
    source = PushSource(SHIFT.joints)
    with Recorder(source) as recorder:
        screen = start(recorder, by_pose=False)
        push(recorder, source, 5)
        screen.event("key", key="m")
        push(recorder, source, 3)
        wait_for(lambda: len(tp.read_recording(next(tmp_path.glob("takes/*.jsonl")))) == 8)
        shutil.copytree("takes", "as the kernel left it")
    again = Recorder(PushSource(SHIFT.joints), folder="as the kernel left it")
    assert (len(again.recording), again.recording.spans.tolist()) == (8, [[0, 5]])
    assert "was never stopped" in Screen(again).words


def test_the_next_take_keeps_the_marks_and_names_of_the_last(tmp_path):
    source = PushSource(SHIFT.joints)
    with Recorder(source) as recorder:
        for name in ("first", "second"):
            screen = start(recorder, by_pose=False)
            push(recorder, source, 6)
            screen.click("Stop recording")
            wait_for(lambda: recorder.recording is not None and not recorder.recording.labels and not source.is_open)
            screen["Name"].value = name
            wait_for(lambda name=name: recorder.recording.labels == (name,))
            screen.tab("Record")
    assert sorted(tp.read_recording(file).labels for file in tmp_path.glob("takes/*.npz")) == [("first",), ("second",)]


def test_a_take_is_recorded_on_a_disk_that_refuses_and_is_saved_once_it_can_be(tmp_path):
    source = PushSource(SHIFT.joints)
    (tmp_path / "takes").write_text("a file, where the folder should be")
    with Recorder(source) as recorder:
        screen = start(recorder, by_pose=False)
        push(recorder, source, 6)
        screen.see("The take is in memory only")
        screen.click("Stop recording")
        screen.see("Take: Not saved")
        (tmp_path / "takes").unlink()
        screen.click("Try again")
        screen.see("Take: Saved")
        assert len(Recorder(PushSource(SHIFT.joints)).recording) == 6


@pytest.mark.parametrize("loss", ["nobody in view", "no sensor"])
def test_a_person_who_is_lost_in_mid_take_leaves_a_gap_that_is_shown_and_not_taught(loss):
    clock, cycle = SimulatedClock(), SHIFT.cycles()[0]
    source = PushSource(SHIFT.joints).open(clock)

    def play(poses):
        for pose in poses:
            clock.sleep(1 / 30)
            source.push(pose)
        wait_for(lambda: recorder._capture.buffer.frames and recorder._capture.buffer.frames[-1].time == clock())

    with Recorder(source) as recorder:
        screen = start(recorder, by_pose=False)
        play(cycle.positions[:30])
        play([None] * 600) if loss == "nobody in view" else clock.sleep(20)
        screen.see("The take goes on, with a gap")
        screen.see(loss)
        assert not np.isfinite(np.frombuffer(screen["Live"].scene["marks"][1]["points"], "<f4")).any()
        play(cycle.positions[30:])
        screen.event("key", key="m")
        screen.event("key", key="m")
        play(cycle.positions)
        screen.click("Stop recording")
        screen.see("Nobody was seen for 20.0 s of this take")
        screen.click("Teach the library")
        screen.see("Cycles learned: 1. Refused: 1")
        assert "tp-notice tp-warn" in screen.markup
        assert [task.duration for task in recorder.library.tasks.values()] == [pytest.approx(cycle.duration, abs=0.2)]


def test_a_cycle_that_is_ended_while_the_sensor_is_silent_is_pointed_out():
    clock = SimulatedClock()
    source = PushSource(SHIFT.joints).open(clock)
    with Recorder(source) as recorder:
        screen = start(recorder, by_pose=False)
        for pose in SHIFT.positions[:10]:
            clock.sleep(1 / 30)
            source.push(pose)
        wait_for(lambda: len(recorder._capture.buffer.frames) == 10)
        clock.sleep(5)
        screen.see("Recording, 5 s")
        screen.click("Stop recording")
        screen.see("silent when cycle 1 ended")


def test_a_silent_sensor_is_reported():
    with Recorder(PushSource(SHIFT.joints)) as recorder:
        screen = start(recorder, by_pose=True)
        screen.see("no sensor")
        screen.click("Stop recording")
        screen.see("The sensor sent no frames")


@pytest.mark.parametrize("error", [tp.TaskprogError, OSError])
def test_a_sensor_that_fails_in_mid_take_loses_no_frame_and_marks_no_cut_off_cycle(monkeypatch, error):
    source = PushSource(SHIFT.joints)

    def unplugged():
        raise error("The sensor was unplugged.")

    with Recorder(source) as recorder:
        screen = start(recorder, by_pose=False)
        push(recorder, source, 6)
        monkeypatch.setattr(source, "read", unplugged)
        screen.see("The sensor was unplugged.")
        wait_for(lambda: recorder.recording is not None)
        assert (len(recorder.recording), len(recorder.recording.spans)) == (6, 0)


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


def test_a_connected_cell_keeps_its_frames_and_its_sensor():
    with closing(simulated_cell(recording=SHIFT)) as cell:
        cell.connect()
        with Recorder(cell.source) as recorder:
            screen = Screen(recorder).open_page()
            screen.see("A connected cell is using this device")
            screen.click("Start recording")
            wait_for(lambda: "tp-notice tp-bad" in screen.markup)
            assert not recorder._capture.is_open
        assert cell.source.is_open


def test_the_status_keeps_up_over_a_slow_line():
    with Recorder(Replay(SHIFT, loop=True)) as recorder:
        screen = Screen(recorder)
        recorder._page.send = lambda message: threading.Timer(0.7, screen.event, ["echo"], message).start()
        screen.event("shown")
        screen["Countdown (s)"].value = 1
        screen.click("Start recording")
        wait_for(lambda: re.search(r"Recording, [1-9]", screen.words))
