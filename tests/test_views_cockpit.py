import threading
import time

import numpy as np
import pytest
from screen import Screen, parts, wait_for

import taskprog as tp
from taskprog.datasets import kitchen
from taskprog.live import simulated_cell
from taskprog.robot import KinovaArm, Path
from taskprog.sensors import SimulatedClock
from taskprog.views import Cockpit
from taskprog.views.teacher import Jog


class Bench(Screen):
    """A cockpit on an open page. Its cell is on a simulated clock, and moves only in `advance`."""

    def __init__(self, patience=10):
        shift = kitchen(tasks=["counter_handover"], repeats=2)
        self.cell = simulated_cell(tp.TaskLibrary(), shift, clock=SimulatedClock(), rate=10)
        super().__init__(Cockpit(self.cell, patience=patience))
        self.open_page().click("Connect")

    def advance(self, seconds):
        for _ in range(round(10 * seconds)):
            self.cell.step()

    def set_moving(self):
        self.click("Enable", "Start")
        wait_for(lambda: self.advance(0.1) or np.abs(self.cell.arm.state.velocities).max() > 0.3)

    def assert_stopped(self):
        wait_for(lambda: self.cell.snapshot.state == "stopped")
        self.advance(2)
        assert self.cell.arm.state.at_rest
        assert not self.cell.arm.state.enabled

    @property
    def jog(self):
        return next(part for part in parts(self.view.widget) if isinstance(part, Jog))


@pytest.fixture
def bench():
    bench = Bench()
    with bench.view:
        yield bench


def test_a_run_shows_its_handovers_and_what_it_learned(bench):
    bench.click("Enable", "Start")
    while len(bench.cell.snapshot.handovers) < 2:
        bench.advance(1)
    bench.see("Handover 2: the person waited")
    bench.see("task 1")
    assert [mark["label"] for mark in bench["Waiting"].scene["marks"]] == ["person", "robot"] * 2


def test_the_settings_reach_the_cell(bench):
    bench["Policy"].value, bench["Speed"].value, bench["Learning"].value = "reactive", 0.5, False
    assert (bench.cell.policy.name, bench.cell.speed, bench.cell.learning) == ("reactive", 0.5, False)


def test_next_object_calls_the_arm_and_pause_holds_it(bench):
    bench.click("Enable", "Start")
    while bench.cell.snapshot.estimate is None:
        bench.advance(0.1)
    bench.click("Next object")
    assert bench.cell.snapshot.ready
    bench.advance(0.5)
    bench.click("Pause")
    bench.advance(2)
    bench.see("paused")
    assert bench.cell.arm.state.at_rest


@pytest.mark.parametrize(
    "how", [lambda bench: bench.click("Stop"), lambda bench: bench.event("key", key="escape"), Bench.close_page]
)
def test_the_arm_stops(bench, how):
    bench.set_moving()
    how(bench)
    bench.assert_stopped()


def test_stop_does_not_wait_for_slow_work(bench):
    bench.set_moving()
    done = threading.Event()
    bench.view._ui.later(done.wait)
    try:
        bench.click("Stop")
        bench.assert_stopped()
    finally:
        done.set()


def test_silent_controls_stop_the_arm_and_their_late_clicks_are_refused():
    bench = Bench(patience=2)
    with bench.view:
        bench.set_moving()
        bench.answers, pinged = False, time.monotonic() - 1
        bench.assert_stopped()
        bench.see("The controls stopped answering.")
        bench.event("echo", ping=pinged)
        bench.click("Enable")
        bench.see("That click came late")
        assert bench.cell.snapshot.state == "stopped"
        bench.open_page().set_moving()


def test_closing_frees_the_threads_and_the_devices():
    before = set(threading.enumerate())
    with Cockpit(tp.TaskLibrary()) as cockpit:
        screen = Screen(cockpit).open_page()
        screen.click("Connect")
        screen.see("tracking")
    assert not cockpit.cell.arm.connected
    assert not cockpit.cell.source.is_open
    assert set(threading.enumerate()) <= before


def test_a_path_is_taught_by_hand_and_by_jogging_then_previewed_and_saved(bench, tmp_path):
    bench.tab("Teach a path")
    bench.see("Drag the sliders")
    bench.click("Clear", "Remove all", "Capture handover", "Use this path")
    bench.see("Mark one collect, one stage and one handover")
    bench.send(bench.jog, joint=0, degrees=60)
    bench.click("Capture collect", "Enable")
    for _ in range(10):
        bench.send(bench.jog, joint=0, direction=-1)
        bench.advance(0.1)
    bench.advance(1)
    bench.click("Capture stage", "Use this path", "Preview")
    assert np.degrees([bench.cell.path.pose(s)[0] for s in (0.5, 0.75, 1)]) == pytest.approx([60, 48, 0], abs=3)
    bench["File"].value = str(tmp_path / "path.toml")
    bench.click("Save")
    bench.see("Saved")
    assert Path.load(tmp_path / "path.toml") == bench.cell.path
    assert bench["Gripper speed"].scene["marks"]


def test_the_gripper_asks_before_it_drops_an_object(bench):
    bench.click("Enable", "Start")
    wait_for(lambda: bench.advance(0.1) or bench.cell.snapshot.position > 0.55)
    bench.click("Pause")
    bench.advance(2)
    bench.click("Open gripper")
    bench.advance(1)
    assert bench.cell.snapshot.holding
    bench.click("Let go")
    bench.advance(1)
    assert not bench.cell.snapshot.holding


def test_letting_go_of_a_jog_button_ends_the_jog_before_it_lapses(bench):
    def turn(*directions):
        before = bench.cell.arm.state.joints[0]
        for direction in directions:
            bench.send(bench.jog, joint=0, direction=direction)
            bench.advance(0.1)
        bench.advance(2)
        return bench.cell.arm.state.joints[0] - before

    bench.click("Enable")
    bench.advance(0.5)
    assert 0 < turn(1, 1, 1, 1, 0) < 0.9 * turn(1, 1, 1, 1)


def test_a_jog_after_an_empty_grasp_says_which_buttons_to_press(bench):
    bench.cell.arm.objects = 0
    bench.click("Enable", "Start")
    wait_for(lambda: bench.advance(0.5) or bench.cell.snapshot.state == "paused")
    bench.send(bench.jog, joint=0, direction=1)
    bench.see("Press Stop, then Enable")


def test_a_running_arm_cannot_be_jogged(bench):
    bench.set_moving()
    bench.send(bench.jog, joint=0, direction=1)
    bench.see("only while it is enabled and not running")


def test_a_real_arm_is_not_started_on_the_example_path():
    with Cockpit(tp.TaskLibrary(), arm=KinovaArm("127.0.0.1")) as cockpit:
        screen = Screen(cockpit).open_page()
        screen["Start"].click()
        screen.see("no path of its own")
        assert cockpit.cell.speed == 0.25
