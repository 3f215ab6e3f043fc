"""Each driver against its stand-in, judged by what the device itself does."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest
from cells import letters, taught
from devices import DRIVERS, ROS2, device
from rigs import RealTimeRig, wait_for
from typer.testing import CliRunner

from taskprog import TaskprogError
from taskprog.cli.main import app
from taskprog.live import Cell, RosTopic
from taskprog.robot import (
    EXAMPLE_URDF,
    ArmModel,
    Drive,
    Feedback,
    MicoArm,
    Path,
    PlanningArm,
    RealArm,
    Ros2Arm,
    StopCause,
)
from taskprog.sensors import Replay, RosSource

LOOP = """
import time
with arm:
    arm.follow(Path.example(arm.model))
    arm.speed = 0.5
    while True:
        arm.enable()
        arm.step(time.monotonic(), 1.0)
        time.sleep(0.02)
"""


@pytest.fixture
def start(monkeypatch, tmp_path):
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(device(name, monkeypatch, tmp_path))


def assert_comes_to_rest_on_the_way(other):
    """It rests before a move could have ended by itself, and stays at rest."""
    wait_for(lambda: not other.moving, 10)
    time.sleep(0.5)
    before = other.facts.get("joints")
    time.sleep(0.7)
    assert not other.moving and other.facts.get("joints") == before
    assert before is None or abs(before[0] - other.home) < 0.6
    assert not other.facts.get("refused") and other.facts.get("queued", 0) < 50


def prepared(other):
    other.order("slow")
    other.home = other.facts.get("joints", [0])[0]
    return other


@pytest.mark.parametrize("name", DRIVERS)
@pytest.mark.parametrize("failure", ["stop", "hung loop", "lost link", "killed servo"])
def test_the_device_comes_to_rest(start, name, failure):
    other = prepared(start(name))
    rig = RealTimeRig(other.arm()).start(0.5)
    with rig.arm as arm:
        rig.until(lambda _: other.moving, 1.0)
        rig.forgiving = False
        failures = {"stop": arm.stop, "hung loop": rig.hang, "killed servo": arm._child.process.kill}
        failures.get(failure, lambda: other.order("cut"))()
        state = rig.until(lambda state: state.stopped, 1.0)
        assert state.cause == (StopCause.REQUESTED if failure == "stop" else StopCause.FAULT)
        assert_comes_to_rest_on_the_way(other)
        if failure == "lost link":
            with pytest.raises(TaskprogError, match="No joint states|hung up"):  # noqa: RUF043
                arm.enable()


@pytest.mark.parametrize("name", DRIVERS)
def test_the_device_comes_to_rest_when_the_parent_is_killed(start, name):
    other = prepared(start(name))
    with subprocess.Popen([sys.executable, "-c", other.source + LOOP]) as parent:
        try:
            wait_for(lambda: other.moving, 90)
        finally:
            parent.kill()
    assert_comes_to_rest_on_the_way(other)


@pytest.mark.parametrize("name", DRIVERS)
def test_doctor_and_run_take_the_driver(start, name, tmp_path):
    other = start(name)
    (tmp_path / "arm.py").write_text(other.source)
    Path.example(other.arm().model).save(tmp_path / "path.toml")
    options = {
        "plc": ["--driver", str(tmp_path / "arm.py")],
        "ros2": ["--ros2", "arm", "--gripper", "hand,finger,0.04,0", "--ros-python", ROS2],
        "mico": ["--mico", "m1n6s200", "--ros-python", "/usr/bin/python3"],
    }[name]
    result = CliRunner().invoke(app, ["doctor", "--json", "--model", str(tmp_path / "path.toml"), *options])
    assert json.loads(result.stdout)[-1]["ready"], result.stdout
    assert not other.moving
    command = [sys.executable, "-c", "from taskprog.cli.main import main; main()", "run", str(tmp_path / "path.toml")]
    with subprocess.Popen([*command, *options, "--enable", "--seconds", "3"], stdin=subprocess.DEVNULL) as run:
        wait_for(lambda: other.moving or run.poll() is not None, 120)
        assert other.moving
    assert not other.moving


def test_a_planning_robot_is_timed_called_on_time_and_paused(start):
    other, person = start("plc"), Replay(letters(), wait=True)
    with Cell(person, other.arm(), Path.example(), taught(), learning=False) as cell:
        cell.enable()
        cell.start()
        cell.next_object()
        wait_for(lambda: other.facts["calls"].count("stage") == 2 and not other.moving)
        assert np.all(np.array(cell.arm.seconds) >= [0.8, 0.5, 0.6]) and cell.arm.seconds != (3, 2, 2)
        assert other.facts["calls"].count("approach") == 1 and not person.waiting
        other.order("slow")
        wait_for(lambda: other.facts["calls"].count("approach") == 2)
        assert cell.snapshot.estimate.progress > 0.7
        cell.pause()
        wait_for(lambda: not other.moving, 10)
        cell.start()
        wait_for(lambda: other.facts["calls"][-2:] == ["stop", "approach"])


def test_a_planning_robot_reports_an_empty_bin_and_a_move_that_never_ends(start):
    other = start("plc")
    other.order("empty")
    rig = RealTimeRig(other.arm()).start()
    with rig.arm:
        assert rig.until(lambda state: state.cause == StopCause.EMPTY_GRASP, 1.0).position == 0
    other.order("slow")
    other.source = other.source.rstrip(")\n") + "), seconds=(0.5, 0.5, 0.5), timeout=1)"
    rig = RealTimeRig(other.arm()).start()
    with rig.arm:
        assert "took over 1 s" in rig.until(lambda state: state.stopped and state.at_rest, 1.0).stopped


def test_a_drive_of_ones_own_keeps_its_period_and_any_error_stops_it():
    model = ArmModel.from_urdf(EXAMPLE_URDF)

    class Brittle(Drive):
        period, latency = 0.05, 0.0

        def __init__(self):
            self.model, self.joints, self.speeds = model, model.home, np.zeros(6)

        def read(self, now):
            self.joints = self.joints + self.speeds * self.period
            return Feedback(now, self.joints, self.speeds, 0.0, np.zeros(3))

        def move(self, speeds):
            self.speeds = speeds
            if self.joints[0] > 0.05:
                raise OSError("the fuse blew")

        def grip(self, closure): ...

        def halt(self):
            self.speeds = np.zeros(6)

    rig = RealTimeRig(RealArm(model, Brittle)).start()
    with rig.arm:
        assert "OSError: the fuse blew" in rig.until(lambda state: state.stopped and state.at_rest, 1.0).stopped
    assert np.median(np.diff(np.unique([state.time for state in rig.states]))) > 0.04
    for arm, words in (
        (RealArm("gen3_6dof", Brittle), "Give both the same"),
        (PlanningArm(Brittle), "no function fetch"),
    ):
        with pytest.raises(TaskprogError, match=words):
            arm.connect()
        assert not arm.connected


def test_a_python_without_ros_is_named():
    arm = Ros2Arm(
        ArmModel.from_urdf(EXAMPLE_URDF), "arm", gripper="hand", gripper_joint="f", gripper_range=(0, 1), python="none"
    )
    with pytest.raises(TaskprogError, match="Source ROS 2's setup file"):
        arm.connect()


@pytest.mark.isolated
def test_skeletons_come_from_a_topic_and_forecasts_go_to_one(start):
    other = start("ros2")
    other.order("skeleton")
    with RosSource("/body", ["Head", "HandRight"], python=ROS2) as source:
        frame = next(source.frames(30))
    assert frame.pose[:, 1].tolist() == [1.7, 1.0] and frame.pose[1, 2] > 0.1
    with RosTopic("/forecasts", python=ROS2) as outlet:
        wait_for(lambda: outlet({"type": "estimate", "progress": 0.5}) or other.facts["heard"])
    assert json.loads(other.facts["heard"])["progress"] == 0.5


def test_a_jaco_is_not_taken_for_a_mico():
    with pytest.raises(TaskprogError, match="That is a Jaco"):
        MicoArm("j2n6s300")


@pytest.mark.isolated
def test_the_mico_waits_for_its_fingers_and_commands_only_those_that_it_has(start):
    other = start("mico")
    rig = RealTimeRig(other.arm()).start(0.5)
    with rig.arm:
        rig.until(lambda state: state.holding and other.moving, 1.0)
        assert other.facts["closure"] == pytest.approx(0.6)
        rig.run(1, 1.0)
    assert not other.facts["erased"] and not other.facts["third"]


@pytest.mark.isolated
@pytest.mark.parametrize(
    ("order", "remedy"), [("stock", "interpolate_from_desired_state: true"), ("inactive", "active")]
)
def test_doctor_finds_a_wrong_setting_of_the_controller(start, order, remedy):
    start("ros2").order(order)
    options = ["--ros2", "arm", "--gripper", "hand,finger,0.04,0", "--ros-python", ROS2]
    result = CliRunner().invoke(app, ["doctor", "--json", "--model", str(EXAMPLE_URDF), *options])
    assert result.exit_code == 1 and remedy in json.loads(result.stdout)[-1]["detail"]
