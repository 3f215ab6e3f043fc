import gc
import logging
import subprocess
import sys
import threading
import time
from contextlib import suppress

import numpy as np
import pytest
from cells import (
    Worker,
    assert_stays_at_rest,
    in_first_cycle,
    letters,
    make_cell,
    started,
    step_for,
    step_until,
    taught,
)
from firmware import STANDINS, Firmware
from rigs import RealTimeRig, assert_within_limits, wait_for

from taskprog import TaskprogError
from taskprog.live import Cell
from taskprog.pacing import Pull, ReadyPose
from taskprog.robot import KinovaArm, Path, SimulatedArm
from taskprog.sensors import Clock, SimulatedClock


@pytest.fixture
def moving():
    """A cell whose arm is on its way to collect, at speed."""
    with in_first_cycle(taught(), rate=20) as cell:
        assert np.abs(step_for(cell, 0.8)[-1].velocities).max() > 0.3
        yield cell


def assert_resumes_only_when_told(cell, words):
    assert_stays_at_rest(cell)
    assert cell.snapshot.state == "stopped" and words in cell.snapshot.message
    with pytest.raises(TaskprogError, match="Enable the arm first"):
        cell.start()
    cell.enable()
    assert_stays_at_rest(cell)
    lesson = cell.snapshot.lesson
    (handover,) = cell.run(60, handovers=1)
    assert handover.interrupted and cell.snapshot.lesson is lesson


def loops():
    return [thread for thread in threading.enumerate() if thread.name in ("taskprog-cell", "taskprog-learner_0")]


def test_the_arm_moves_only_after_enable_and_start_and_slowly_by_default():
    with Cell(Worker(), SimulatedArm(), Path.example(), clock=SimulatedClock()) as cell:
        assert_stays_at_rest(cell)
        with pytest.raises(TaskprogError, match="Enable"):
            cell.start()
        cell.enable()
        assert_stays_at_rest(cell)
        cell.start()
        fastest = max(np.abs(state.velocities / cell.arm.model.speed).max() for state in step_for(cell, 5))
        assert 0 < fastest <= 0.25


def test_a_real_arm_refuses_a_clock_that_is_not_real():
    with pytest.raises(TaskprogError, match="needs real time"):
        Cell(Worker(), KinovaArm("127.0.0.1"), Path.example(), clock=Clock(speed=4))


def test_stop(moving):
    before = [moving.arm.state]
    moving.stop()
    states = before + step_for(moving, 2)
    assert_within_limits(moving.arm.model, [state.velocities for state in states], 0.05)
    assert_resumes_only_when_told(moving, "Stop was pressed")


def test_pause_needs_only_start(moving):
    moving.pause()
    assert_stays_at_rest(moving)
    assert moving.run(60, handovers=1)[0].interrupted


@pytest.mark.parametrize(("error", "words"), [(KeyboardInterrupt(), "Ctrl-C"), (ZeroDivisionError("oops"), "oops")])
def test_ctrl_c_or_an_exception(moving, error, words):
    def fail(pose, time):
        raise error

    moving.on_frame = fail
    with pytest.raises(type(error)):
        moving.run()
    assert moving.arm.state.at_rest and not moving.arm.state.enabled
    moving.on_frame = None
    assert_resumes_only_when_told(moving, words)


def test_a_hung_loop(moving):
    moving.clock.sleep(2)
    assert_resumes_only_when_told(moving, "fell silent")


@pytest.mark.parametrize(("failure", "words"), [("link", "link to the arm is lost"), ("feedback", "stale")])
def test_a_lost_link_or_stale_feedback(moving, failure, words):
    moving.arm.fail(failure)
    step_for(moving, 2)
    with pytest.raises(TaskprogError, match=words):
        moving.enable()
    moving.arm.fail(None)
    assert_resumes_only_when_told(moving, words)


def test_controls_that_stop_answering(moving):
    moving.heartbeat(600)
    step_for(moving, 0.2)
    assert moving.snapshot.state == "running"
    moving.heartbeat(0.01)
    time.sleep(0.05)
    moving.step()
    moving.heartbeat(None)
    assert_resumes_only_when_told(moving, "stopped answering")


@pytest.mark.parametrize(("fault", "words"), [("hidden", "out of view"), ("unplugged", "no frames")])
def test_a_long_loss_of_tracking(moving, fault, words):
    setattr(moving.source, fault, True)
    step_for(moving, 4)
    setattr(moving.source, fault, False)
    assert_resumes_only_when_told(moving, words)


def test_a_sensor_that_keeps_freezing_rests_the_arm_and_resumes_without_a_jump(moving):
    progress, moving.speed = [], 0.05
    for _ in range(2):
        for unplugged, ticks in ((True, 40), (False, 10)):
            moving.source.unplugged = unplugged
            for _ in range(ticks):
                moving.step()
                progress.append(moving.snapshot.estimate.progress)
            assert moving.snapshot.state == "running"
            assert moving.arm.state.at_rest == unplugged
    assert np.abs(np.diff(progress)).max() < 0.05
    assert not moving.run(60, handovers=1)[0].interrupted


def test_hiding_the_person_at_the_handover_is_no_fault_and_the_arm_leaves_only_when_it_sees_them():
    with in_first_cycle(policy="proactive") as cell:
        step_until(cell, lambda: cell.arm.state.at_handover)
        cell.source.hidden = True
        step_until(cell, lambda: cell.snapshot.handovers)
        assert_stays_at_rest(cell, 5)
        cell.source.hidden = False
        assert not step_for(cell, 1)[-1].at_rest
        assert cell.snapshot.state == "running" and not cell.snapshot.handovers[0].interrupted


def test_a_person_who_stays_away_with_the_object_does_not_find_the_arm_setting_off():
    with in_first_cycle(policy="linear") as cell:
        cell.source.hidden = True
        step_for(cell, 25)
        assert cell.snapshot.state == "running"
        step_for(cell, 10)
        assert cell.snapshot.state == "stopped"


def test_interrupting_any_notebook_cell_stops_the_arm():
    script = """
from IPython import InteractiveShell
from taskprog.live import simulated_cell
shell = InteractiveShell.instance()
with simulated_cell() as cell:
    cell.enable()
    shell.run_cell("raise KeyboardInterrupt")
    assert cell.snapshot.message == "Interrupted with Ctrl-C." and not cell.arm.state.enabled
assert not any(hook.__name__ == "after_cell" for hook in shell.events.callbacks["post_run_cell"])
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


@pytest.mark.parametrize("triggers", [[], [ReadyPose.teach(letters())]], ids=["waiting", "posing"])
def test_a_kinova_needs_enabling_and_keeps_its_object_from_a_replayed_person(monkeypatch, triggers):
    def offering():
        if any(words in cell.snapshot.message for words in RealTimeRig.HICCUPS):  # a busy test machine
            with suppress(TaskprogError):
                cell.enable()
                cell.start()
        return cell.arm.state.at_handover or cell.arm.state.handovers

    monkeypatch.syspath_prepend(STANDINS)
    with Firmware() as firmware:
        with make_cell(arm=KinovaArm("127.0.0.1", port=firmware.port), clock=Clock(), triggers=triggers) as cell:
            with pytest.raises(TaskprogError, match="Enable the arm first"):
                cell.run()
            cell.enable()
            cell.start()
            wait_for(offering, 120)
            ticks = cell.snapshot.timing.ticks
            wait_for(lambda: cell.snapshot.timing.ticks > ticks + 10)
            assert cell.snapshot.ready and cell.snapshot.holding and not cell.arm.state.handovers
        assert firmware.calls("Stop")
    for name in [name for name in sys.modules if name.startswith("kortex_api")]:
        del sys.modules[name]


def test_a_dead_sensor_is_a_fault_even_at_the_handover():
    with in_first_cycle(policy="proactive") as cell:
        step_until(cell, lambda: cell.arm.state.at_handover)
        cell.source.unplugged = True
        step_for(cell, 4)
        assert cell.snapshot.state == "stopped"


def test_an_empty_grasp_pauses_the_cell_and_start_tries_again(moving):
    moving.arm.objects = 0
    assert moving.run(60) == ()
    assert_stays_at_rest(moving)
    assert moving.snapshot.state == "paused" and "empty" in moving.snapshot.message
    moving.arm.objects = 1
    assert len(moving.run(60, handovers=1)) == 1


def test_a_stop_in_the_middle_of_a_release_loses_no_handover():
    with in_first_cycle() as cell:
        step_until(cell, lambda: cell.arm.state.phase == "releasing")
        cell.stop()
        step_for(cell, 1)
        cell.enable()
        cell.run(60, handovers=1)
        assert [handover.number for handover in cell.snapshot.handovers] == [1, 2]


@pytest.mark.parametrize("shared", ["arm", "source"])
def test_a_second_cell_on_the_same_device_ends_the_first(shared):
    before, first = loops(), started(clock=Clock())
    with started(clock=Clock(), **{shared: getattr(first, shared)}) as second:
        assert first.snapshot.state == "disconnected" and len(loops()) == len(before) + 1
        first.close()
        assert second.arm.connected and second.source.is_open
    assert loops() == before


def test_running_a_notebook_cell_again_leaves_no_second_loop():
    before, cell = loops(), started(clock=Clock())
    arm = cell.arm
    cell = started(clock=Clock())
    gc.collect()
    assert not arm.connected and arm.state.at_rest and len(loops()) == len(before) + 1
    cell.close()


def test_stop_does_not_wait_for_a_hung_loop():
    entered, unstuck = threading.Event(), threading.Event()
    with started(clock=Clock()) as cell:
        cell.on_frame = lambda pose, time: (entered.set(), unstuck.wait(60))
        assert entered.wait(30)
        cell.stop()
        assert cell.snapshot.state == "stopped" and not cell.arm.state.enabled
        unstuck.set()


def test_an_exception_on_the_loops_thread_stops_the_arm_and_the_loop_lives_on():
    with started(clock=Clock()) as cell:
        cell.on_frame = lambda pose, time: 1 / 0
        wait_for(lambda: cell.snapshot.state == "stopped" and cell.arm.state.at_rest)
        cell.on_frame, ticks = None, cell.snapshot.timing.ticks
        wait_for(lambda: cell.snapshot.timing.ticks > ticks + 2)
        assert cell.snapshot.state == "stopped"


def test_run_raises_what_failed_on_the_loops_thread_however_long_the_logging_takes(monkeypatch):
    returned = threading.Event()
    monkeypatch.setattr(logging.getLogger("taskprog"), "exception", lambda message: returned.wait(60))
    with make_cell(clock=Clock()) as cell:
        cell.on_frame = lambda pose, time: cell.snapshot.state == "running" and 1 / 0
        try:
            with pytest.raises(ZeroDivisionError):
                cell.run()
        finally:
            returned.set()
        cell.on_frame = None
        cell.enable()
        assert cell.run(0.1) == ()


def test_a_failed_connect_leaves_nothing_open_and_can_be_repeated(tmp_path):
    log = tmp_path / "shift.jsonl"
    log.write_text("yesterday", encoding="utf-8")
    cell = make_cell(log=log)
    with pytest.raises(TaskprogError, match="exists"):
        cell.connect()
    assert log.read_text(encoding="utf-8") == "yesterday" and not cell.arm.connected and not cell.source.is_open
    log.unlink()
    with cell:
        assert cell.run(handovers=1)


@pytest.mark.parametrize("ticks", [0, 3])
def test_a_stop_after_an_empty_grasp_needs_enabling(moving, ticks):
    moving.arm.objects = 0
    moving.run(60)
    moving.arm.objects = 1
    moving.arm.stop()
    step_for(moving, ticks / 20)
    with pytest.raises(TaskprogError, match="Enable the arm first"):
        moving.start()
    assert_resumes_only_when_told(moving, "Stop was pressed")


def test_a_stop_that_comes_while_the_arm_is_being_enabled_wins(moving, monkeypatch):
    moving.stop()
    enable = moving.arm.enable
    monkeypatch.setattr(moving.arm, "enable", lambda: (moving.stop(), enable()))
    moving.enable()
    assert moving.snapshot.state == "stopped" and not moving.arm.state.enabled


def test_a_request_does_not_outlast_a_stop_that_no_tick_saw():
    with in_first_cycle(triggers=[Pull()]) as cell:
        cell.next_object()
        cell.stop()
        cell.enable()
        cell.start()
        state = step_for(cell, 12)[-1]
        assert state.at_handover and state.holding


def test_a_fault_after_a_stop_is_what_the_cell_reports(moving):
    moving.stop()
    moving.arm.fail("link")
    moving.step()
    assert "link to the arm is lost" in moving.snapshot.message
    moving.arm.fail(None)
