"""The recipes of docs/arms.md against a UR5 and a Franka as their launch files set them up, on a simulated clock.

The servo and the drive are the real ones. The bridge to ROS is replaced, since control_msgs cannot be installed.
"""

import re
import sys
from dataclasses import replace
from pathlib import Path as File

import numpy as np
import pytest
from devices import need
from standins.controller import Controller
from standins.device import closing

from taskprog import TaskprogError
from taskprog.cli.arm import NamedArm
from taskprog.robot import ArmModel, Path, Waypoint, real_arm
from taskprog.robot.drives import ros, ros2
from taskprog.robot.planner import Demand
from taskprog.robot.state import Reason

DT = 0.005
RECIPES = re.findall(r"^taskprog run \S+ (.*)", (File(__file__).parents[1] / "docs/arms.md").read_text(), re.M)


class Ros:
    """Stands for the bridge, for all that lies beyond it, and for the clock."""

    def __init__(self, monkeypatch, recipe):
        need(File(sys.prefix, "arms", self.urdf).exists(), "the makers' URDFs")
        self.model = ArmModel.from_urdf(File(sys.prefix, "arms", self.urdf), acceleration=6.0)
        self.arm = Controller(self.model.joint_names, self.model.home.tolist(), self.lag, from_desired=True)
        self.now, self.ticks, self.cut, self.silent = 100.0, 0, False, set()
        self.closure = self.wanted = 0.0
        self.hearers, self.listeners, self.grasp, self.speeds = {}, {}, None, []
        words = recipe.split()
        self.options = {key[2:].replace("-", "_"): value for key, value in zip(words[::2], words[1::2])}
        for module in (ros, ros2, real_arm):
            monkeypatch.setattr(module, "time", self)
        monkeypatch.setattr(ros2, "Bridge", lambda *_: self)

    def connect(self, speed=1.0):
        self.servo, self.speed = NamedArm(**self.options).arm(self.model)._open_servo(), speed
        self.servo.tick(self.now)
        home, far = self.model.home, np.eye(self.model.dof)[0]
        stops = [Waypoint(home - 2.5 * far, "collect"), Waypoint(home + 2 * far, "stage"), Waypoint(home, "handover")]
        self.route = Path(self.model, stops).route(self.model)
        self.servo.follow(self.route)
        self.servo.enable()
        return self

    def run(self, seconds, until=lambda: False, loop=True, servo=True):
        for _ in range(round(seconds / 0.025)):
            self.sleep(0.025)
            if loop:
                self.servo.demand(self.now, Demand(1.0, speed=self.speed))
            if servo:
                self.servo.tick(self.now)
            if until():
                return True

    def at_speed(self):
        assert self.run(60, lambda: self.state.holding and self.speeds[-1] > 0.8 * self.speed * self.model.speed[0])
        return self

    @property
    def state(self):
        return self.servo.report()[0]

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        for _ in range(round(seconds / DT)):
            self.now, self.ticks, before = self.now + DT, self.ticks + 1, self.arm.joints
            self.arm.step(DT)
            self.speeds.append(np.abs(np.subtract(self.arm.joints, before)).max() / DT)
            before, self.closure = self.closure, closing(self.closure, self.wanted, DT)
            if self.grasp and self.closure == before:
                self.hearers[self.action_name + "/result"]({"number": self.grasp})
                self.grasp = None
            for topic, message in self.messages():
                if topic in self.hearers and topic not in self.silent and not self.cut:
                    self.hearers[topic](message)

    def messages(self):
        if self.arm.active and self.ticks % 4 == 0:
            yield f"{self.controller}/controller_state", {}

    def topics(self):
        feedback = {"type": f"control_msgs/action/{self.action_type}_FeedbackMessage"}
        return {f"{self.controller}/joint_trajectory": {}, f"{self.action_name}/_action/feedback": feedback}

    def subscribe(self, topic, kind, hear, every=0.0):
        self.hearers[topic] = hear

    def advertise(self, topic, kind):
        self.listeners[topic] = int(topic in self.topics())

    def action(self, action, kind, hear):
        assert kind == f"control_msgs/action/{self.action_type}"
        self.listeners[action], self.hearers[action + "/result"] = int(action == self.action_name), hear

    def publish(self, topic, message):
        assert topic == f"{self.controller}/joint_trajectory"
        times = [
            point["time_from_start"]["sec"] + 1e-9 * point["time_from_start"]["nanosec"] for point in message["points"]
        ]
        points = [(t, point["positions"], point["velocities"]) for t, point in zip(times, message["points"])]
        if not self.cut:
            self.arm.take(message["joint_names"], points)

    def cancel(self, action):
        self.wanted = self.closure

    def check(self): ...

    def close(self): ...


class Ur(Ros):
    """With a Robotiq 2F-85, under Jazzy."""

    urdf, lag, controller = "ur5_robot.urdf", 0.034, "/scaled_joint_trajectory_controller"
    action_name, action_type = "/robotiq_gripper_controller/gripper_cmd", "ParallelGripperCommand"
    scaling, force = "/speed_scaling_state_broadcaster/speed_scaling", "/force_torque_sensor_broadcaster/wrench"

    def topics(self):
        return super().topics() | {"/joint_states": {"publishers": ["/joint_state_broadcaster"]}, self.scaling: {}}

    def parameters(self, node):
        return {"interpolate_from_desired_state": self.arm.from_desired, "open_loop_control": False}

    def messages(self):
        yield from super().messages()
        names, values = [*self.arm.names, "robotiq_85_left_knuckle_joint"], [*self.arm.joints, 0.79 * self.closure]
        yield "/joint_states", {"name": names, "position": values}
        yield self.scaling, {"data": 100 * self.arm.scaling}
        yield self.force, {"wrench": {"force": dict.fromkeys("xyz", 1.0)}}

    def goal(self, action, number, goal):
        assert goal["command"]["name"] == ["robotiq_85_left_knuckle_joint"]
        self.grasp, self.wanted = number, goal["command"]["position"][0] / 0.79


class Franka(Ros):
    """Under Humble. /joint_states is a relay, and the hand reports at 15 Hz."""

    urdf, lag, controller = "panda.urdf", 0.022, "/fr3_arm_controller"
    action_name, action_type = "/franka_gripper/gripper_action", "GripperCommand"
    sources, relayed = ("franka/joint_states", "franka_gripper/joint_states"), None

    def topics(self):
        return super().topics() | {"/joint_states": {"publishers": ["/joint_state_publisher"]}}

    def parameters(self, node):
        return (
            {"open_loop_control": self.arm.from_desired} if node == self.controller else {"source_list": self.sources}
        )

    def messages(self):
        yield from super().messages()
        if "/franka/joint_states" not in self.silent:
            self.relayed = {"name": [*self.arm.names, "fr3_finger_joint1"], "position": [*self.arm.joints, 0.04]}
        if self.ticks % 7 == 0:
            yield "/joint_states", self.relayed
            yield "/franka/joint_states", {"name": self.arm.names, "position": self.arm.joints}
        if self.ticks % 13 == 0:
            yield (
                "/franka_gripper/joint_states",
                {"name": ["fr3_finger_joint1"], "position": [0.04 * (1 - self.closure)]},
            )

    def goal(self, action, number, goal):
        assert goal["command"]["max_effort"] > 0
        self.grasp, self.wanted = number, 1 - goal["command"]["position"] / 0.04


@pytest.fixture(params=[0, 1], ids=["ur", "franka"])
def maker(request, monkeypatch):
    return (Ur, Franka)[request.param](monkeypatch, RECIPES[request.param])


@pytest.fixture
def ur(monkeypatch):
    return Ur(monkeypatch, RECIPES[0])


@pytest.mark.parametrize("speed", [0.25, 1.0])
def test_a_lap_with_a_grasp_keeps_to_the_planned_speed(maker, speed):
    maker.connect(speed)
    assert maker.run(60, lambda: maker.state.holding) and maker.closure == pytest.approx(0.6)
    assert maker.run(60, lambda: maker.state.position == 1 and maker.state.at_rest), maker.state.stopped
    assert max(maker.speeds) == pytest.approx(0.85 * speed * maker.model.speed[0], rel=0.1)
    assert maker.servo.release() and maker.run(3, lambda: maker.state.handovers == 1)
    assert not maker.arm.refused


@pytest.mark.parametrize("gentle", [False, True])
@pytest.mark.parametrize("failure", ["stop", "hung loop", "killed", "lost link"])
def test_it_rests_within_half_a_second_from_full_speed(maker, failure, gentle):
    if gentle:
        maker.model = replace(maker.model, acceleration=2.0)
    maker.connect().at_speed()
    if failure == "stop":
        maker.servo.stop(Reason("Stop"))
    maker.cut = failure == "lost link"
    maker.run(3, loop=failure != "hung loop", servo=failure != "killed")
    assert max(maker.speeds[-round(2.5 / DT) :]) < 0.01
    assert failure == "killed" or maker.state.stopped


def test_a_loop_that_stumbles_is_braked_for_and_goes_on(maker):
    maker.connect().at_speed().run(0.3, loop=False)
    assert maker.run(60, lambda: maker.state.position == 1 and maker.state.at_rest) and not maker.state.stopped


def test_the_stock_setting_would_oscillate_and_is_refused(ur):
    ur.connect(0.25).arm.from_desired = False
    ur.run(10)
    assert ur.state.stopped or max(ur.speeds) > 1.5 * 0.25 * ur.model.speed[0]
    with pytest.raises(TaskprogError, match="interpolate_from_desired_state: true"):
        ur.connect()


def test_humble_is_told_its_own_name_for_that_setting(monkeypatch):
    franka = Franka(monkeypatch, RECIPES[1])
    franka.arm.from_desired = False
    with pytest.raises(TaskprogError, match="open_loop_control: true"):
        franka.connect()


@pytest.mark.parametrize(("setting", "value"), [("active", False), ("scaling", 0.5), ("scaling", 0.0)])
def test_a_controller_that_falls_behind_stops_the_arm_and_no_lunge_follows(ur, setting, value):
    ur.connect(0.25).at_speed()
    usual, start, words = getattr(ur.arm, setting), len(ur.speeds), "not active" if setting == "active" else "slider"
    setattr(ur.arm, setting, value)
    ur.run(0.5)
    assert words in ur.state.stopped
    with pytest.raises(TaskprogError, match=words):
        ur.servo.enable()
    rested = ur.arm.joints
    setattr(ur.arm, setting, usual)
    ur.run(2)
    assert np.allclose(ur.arm.joints, rested, atol=0.02) and sum(ur.speeds[start:]) * DT < 0.12
    setattr(ur.arm, setting, value)
    with pytest.raises(TaskprogError, match=words):
        ur.connect()


def test_a_silent_force_topic_is_noticed(ur):
    ur.connect().silent.add(ur.force)
    ur.run(0.5)
    assert "No force comes" in ur.state.stopped
    with pytest.raises(TaskprogError, match="No force comes"):
        ur.connect()


def test_a_dead_driver_is_noticed_behind_a_relay_at_rest(monkeypatch):
    franka = Franka(monkeypatch, RECIPES[1]).connect()
    franka.silent.add("/franka/joint_states")
    franka.run(0.5, loop=False)
    assert "No joint states come" in franka.state.stopped
    franka.sources = None
    with pytest.raises(TaskprogError, match="makes up the joints"):
        franka.connect()


def test_a_wrong_controller_s_name_lists_the_right_one(ur):
    ur.options["ros2"] = "joint_trajectory_controller"
    with pytest.raises(TaskprogError, match="Name one of /scaled_joint"):
        ur.connect()
