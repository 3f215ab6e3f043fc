"""A stand-in for ros2_control's trajectory controller and a gripper, on real rclpy. It also shows a skeleton.

It has the one setting that the docs ask for. The orders "stock" and "inactive" take that away, and deactivate it.
"""

import math
import threading
import time

import rclpy
from controller import Controller
from device import closing, run
from geometry_msgs.msg import Pose, PoseArray
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty, Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory

NAMES = ["shoulder_pan", "shoulder_lift", "elbow", "wrist_pitch", "wrist_yaw", "wrist_roll"]
SETTING = "interpolate_from_desired_state"
arm, state = Controller(NAMES, [0.0] * 6, from_desired=True), {"closure": 0.0, "goal": 0.0, "heard": "", "cut": False}


def take(message):
    if not state["cut"]:
        times = [point.time_from_start.sec + 1e-9 * point.time_from_start.nanosec for point in message.points]
        arm.take(list(message.joint_names), [(t, p.positions, p.velocities) for t, p in zip(times, message.points)])


def step(dt, orders):
    if "stock" in orders and arm.from_desired:
        node.set_parameters([Parameter(SETTING, value=False)])
        arm.from_desired = False
    arm.active = "inactive" not in orders
    arm.step(dt)
    state["closure"], state["cut"] = closing(state["closure"], state["goal"], dt), "cut" in orders
    if not state["cut"]:
        if arm.active:
            controller_state.publish(Empty())  # control_msgs, which has its true type, has no wheel
        states.publish(JointState(name=NAMES[::-1], position=arm.joints[::-1]))
        states.publish(JointState(name=["finger"], position=[0.04 * (1 - state["closure"])]))
    if "skeleton" in orders:
        poses = [Pose(), Pose()]
        poses[0].position.z, poses[1].position.z, poses[1].position.x = 1.7, 1.0, 0.3 + math.sin(time.time()) / 9
        skeleton.publish(PoseArray(poses=poses))


def facts():
    return state | {"joints": arm.joints, "speeds": arm.speeds, "refused": arm.refused, "stock": not arm.from_desired}


rclpy.init()
node = rclpy.create_node("arm")
node.declare_parameter(SETTING, True)
states, skeleton = node.create_publisher(JointState, "/joint_states", 10), node.create_publisher(PoseArray, "/body", 1)
controller_state = node.create_publisher(Empty, "/arm/controller_state", 1)
node.create_subscription(JointTrajectory, "/arm/joint_trajectory", take, 10)
node.create_subscription(Float64MultiArray, "/hand/commands", lambda m: state.update(goal=1 - m.data[0] / 0.04), 10)
node.create_subscription(String, "/forecasts", lambda message: state.update(heard=message.data), 10)
threading.Thread(target=rclpy.spin, args=[node], daemon=True).start()
run(step, facts, period=0.02)
