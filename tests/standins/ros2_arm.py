"""A stand-in for ros2_control's trajectory controller and a gripper, on real rclpy. It also shows a skeleton."""

import math
import threading
import time

import rclpy
from device import closing, run
from geometry_msgs.msg import Pose, PoseArray
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory

NAMES = ["shoulder_pan", "shoulder_lift", "elbow", "wrist_pitch", "wrist_yaw", "wrist_roll"]
state = {"joints": [0.0] * 6, "speeds": [0.0] * 6, "closure": 0.0, "goal": 0.0, "refused": 0, "heard": "", "cut": False}
knots = []  # times, positions and velocities, which cubics join


def take(message):
    if state["cut"]:
        return
    if sorted(message.joint_names) != sorted(NAMES) or any(message.points[-1].velocities):
        state["refused"] += 1
        return
    now, order = time.monotonic(), [message.joint_names.index(name) for name in NAMES]
    new = [(now, *sample(now))]
    for point in message.points:
        when = now + point.time_from_start.sec + 1e-9 * point.time_from_start.nanosec
        new.append((when, [point.positions[i] for i in order], [point.velocities[i] for i in order]))
    knots[:] = new


def sample(now):
    known = list(knots)
    for (t0, q0, v0), (t1, q1, v1) in zip(known, known[1:]):  # noqa: RUF007
        if now < t1:
            span, joints, speeds = t1 - t0, [], []
            u = max(now - t0, 0) / span
            for a, b, va, vb in zip(q0, q1, v0, v1):
                c2, c3 = 3 * (b - a) - span * (2 * va + vb), span * (va + vb) - 2 * (b - a)
                joints.append(a + span * va * u + c2 * u**2 + c3 * u**3)
                speeds.append(va + (2 * c2 * u + 3 * c3 * u**2) / span)
            return joints, speeds
    return known[-1][1] if known else state["joints"], [0.0] * 6


def step(dt, orders):
    state["joints"], state["speeds"] = sample(time.monotonic())
    state["closure"], state["cut"] = closing(state["closure"], state["goal"], dt), "cut" in orders
    if not state["cut"]:
        states.publish(JointState(name=NAMES[::-1], position=state["joints"][::-1]))
        states.publish(JointState(name=["finger"], position=[0.04 * (1 - state["closure"])]))
    if "skeleton" in orders:
        poses = [Pose(), Pose()]
        poses[0].position.z, poses[1].position.z, poses[1].position.x = 1.7, 1.0, 0.3 + math.sin(time.time()) / 9
        skeleton.publish(PoseArray(poses=poses))


rclpy.init()
node = rclpy.create_node("stand_in")
states, skeleton = node.create_publisher(JointState, "/joint_states", 10), node.create_publisher(PoseArray, "/body", 1)
node.create_subscription(JointTrajectory, "/arm/joint_trajectory", take, 10)
node.create_subscription(Float64MultiArray, "/hand/commands", lambda m: state.update(goal=1 - m.data[0] / 0.04), 10)
node.create_subscription(String, "/forecasts", lambda message: state.update(heard=message.data), 10)
threading.Thread(target=rclpy.spin, args=[node], daemon=True).start()
run(step, state.copy, period=0.02)
