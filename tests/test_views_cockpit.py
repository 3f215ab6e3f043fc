"""The cockpit's controls, and what it says about the arm."""

import threading
import time

import numpy as np
import pytest
from cockpits import Bench, devices, taught
from screen import Screen, wait_for

import taskprog as tp
from taskprog.live import Cell, Delivery
from taskprog.robot import KinovaArm, Path
from taskprog.views import Cockpit


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def bench():
    with Bench(tp.TaskLibrary()) as bench:
        yield bench


def test_a_run_shows_its_handovers_and_what_it_learned(bench):
    bench.click("Enable", "Start")
    while len(bench.cell.snapshot.handovers) < 2:
        bench.advance(1)
    bench.see("Handover 2: the person waited")
    bench.see("task 1")
    assert [mark["label"] for mark in bench["Waiting"].scene["marks"]] == ["person", "robot"] * 2


def test_the_settings_reach_the_cell(bench):
    bench["Policy"].value, bench["Speed (%)"].value, bench["Learning"].value = "reactive", 50, False
    assert (bench.cell.policy.name, bench.cell.speed, bench.cell.learning) == ("reactive", 0.5, False)


def test_settings_made_in_code_reach_the_screen_and_stay_as_they_were_made(bench):
    bench.cell.policy, bench.cell.speed = "linear", 0.333
    wait_for(lambda: (bench["Policy"].value, bench["Speed (%)"].value) == ("linear", 33))
    assert (bench.cell.policy.name, bench.cell.speed) == ("linear", 0.333)


def test_it_says_what_the_arm_does_and_when_the_person_is_ready():
    with Bench(taught(), policy="reactive") as bench:
        bench.set_moving()
        bench.see("The arm is fetching.")
        bench.until(lambda now: now.activity == "waiting clear")
        bench.see("The arm is waiting clear. The person is ready in about")
        bench.until(lambda now: now.activity == "approaching")
        bench.see("The arm is approaching. The person is ready.")
        stops = [mark["label"] for mark in bench["The path in use"].scene["marks"]]
        assert stops == ["gripper", "", "collect", "stage", "handover"]


def test_it_counts_down_to_the_next_milestone():
    with Bench(taught(milestones={"turn round": 4.0})) as bench:
        bench.set_moving()
        bench.until(lambda now: now.estimate is not None)
        bench.see(f"Next milestone {bench.cell.snapshot.estimate.until('turn round'):.1f} s turn round")


def test_the_method_is_chosen_while_disconnected_and_the_settings_stay():
    with Bench(taught(), policy="linear") as bench:
        bench["Speed (%)"].value = 40
        bench["Method"].value = "rpknn"
        bench.see("Press Disconnect first")
        assert bench["Method"].value == "bayes"
        bench.click("Disconnect")
        bench.see("Nothing is connected.")
        bench["Method"].value = "rpknn"
        bench.click("Connect")
        bench.set_moving()
        bench.until(lambda now: now.traces)
        assert (bench.cell.policy.name, bench.cell.speed) == ("linear", 0.4)
        bench.click("Stop")
        bench.assert_stopped()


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
def test_the_arm_stops(how):
    with Bench(Cell(path=Path.example(), **devices())) as bench:
        bench.set_moving()
        how(bench)
        bench.assert_stopped()


def test_a_closed_page_lets_go_of_the_devices_that_the_cockpit_opened(bench):
    bench.set_moving()
    bench.close_page()
    bench.see("So the arm was stopped, and the devices were let go.")
    assert not bench.cell.arm.connected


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
    with Bench(patience=2) as bench:
        bench.set_moving()
        bench.answers, pinged = False, time.monotonic() - 1
        bench.assert_stopped()
        bench.see("The controls stopped answering.")
        bench.event("echo", ping=pinged)
        bench.click("Enable")
        bench.see("That click came late")
        assert bench.cell.snapshot.state == "stopped"
        bench.open_page().set_moving()


def test_a_line_too_long_for_the_patience_is_named_as_the_cause():
    with Cockpit(tp.TaskLibrary(), patience=0.75) as cockpit:
        screen = Screen(cockpit)
        screen.event("echo", ping=time.monotonic() - 1)
        screen["Enable"].click()
        screen.see("to this page and back, too long for a patience of 0.75 s")


def test_closing_a_second_tab_leaves_the_first_in_charge(bench):
    bench.set_moving()
    bench.event("echo", page="second", ping=time.monotonic())
    bench.event("gone", page="second")
    bench.hand_over()
    bench.see("Handover 1")
    assert bench.cell.snapshot.state == "running"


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
    bench.click("Clear", "Capture handover", "Use this path")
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


def test_a_saved_path_is_not_taken_for_the_one_in_use(bench):
    bench.see("path: the example")
    bench.capture_collect(60)
    bench.click("Save")
    bench.see("They are saved in path.toml.")
    bench.see("path: the example, not the list")
    bench.click("Enable", "Start")
    bench.see("The arm would not follow the waypoints in the list. Its path is: the example.")
    assert bench.cell.snapshot.state == "enabled"
    bench.click("Start on the old path", "Pause", "Start")
    assert (bench.cell.snapshot.state, bench.cell.path) == ("running", Path.example())
    bench.click("Pause", "Use this path")
    bench.see("path: path.toml")
    bench.see("The arm follows these waypoints.")
    assert bench.cell.path == Path.load("path.toml")


def test_a_path_whose_file_was_saved_over_no_longer_goes_by_its_name():
    Path.example().save("path.toml")
    with Bench(path="path.toml") as bench:
        bench.capture_collect(60)
        bench.click("Save", "Overwrite")
        bench.see("path: an earlier path.toml, not the list")


def test_use_this_path_changes_the_chosen_part_and_names_those_that_it_leaves():
    example = Path.example()
    parts = [Delivery("housing"), Delivery("gear", "gear", example), Delivery("cover", "cover", example)]
    with Bench(taught(milestones={"gear": 2.0, "cover": 4.0}), deliveries=parts) as bench:
        bench.capture_collect(60)
        bench.click("Use this path")
        bench.see("The arm now follows this path for “housing”, which")
        bench.see("Nothing changes for “gear”, “cover”.")
        assert bench.cell.path != example and [part.path for part in bench.cell.deliveries] == [None, example, example]
        bench["Path for"].value = "gear"
        bench.see("The arm follows these waypoints for “gear”.")
        bench.capture_collect(50)
        bench.click("Enable", "Start")
        bench.see("The arm would not follow the waypoints in the list for “gear”.")
        bench.click("Use this path")
        bench.see("Nothing changes for “housing”, “cover”.")
        _, gear, cover = (part.path for part in bench.cell.deliveries)
        assert (np.degrees(gear.pose(0.5)[0]), cover) == (pytest.approx(50), example)
