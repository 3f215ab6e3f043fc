"""A stand-in for kinova-ros's driver, with a real master and rospy.

As the real one is said to, it queues joint speeds, uses each for 10 ms, and reports ten times a second. Half a
second after its fingers stall, it erases the queue, and only then ends their action.
"""

import math
import os
import time
from collections import deque

import rospy
from device import closing, run
from geometry_msgs.msg import WrenchStamped
from kinova_msgs.msg import JointVelocity, SetFingersPositionActionGoal, SetFingersPositionActionResult
from rosmaster.master import Master
from sensor_msgs.msg import JointState

NAMES = [f"m1n6s200_joint_{part}" for part in (1, 2, 3, 4, 5, 6, "finger_1", "finger_2")]
state = {"joints": [4.80, 2.92, 1.00, 4.20, 1.45, 1.32], "speeds": [0.0] * 6, "closure": 0.0, "goal": 0.0, "queued": 0}
state |= {"erased": 0, "third": 0.0}
queue, reported, action = deque(maxlen=2000), [0.0], {}


def step(dt, orders):
    if "cut" in orders:
        queue.clear()
    message = queue.popleft() if queue else JointVelocity()
    state["speeds"] = [math.radians(getattr(message, f"joint{n}")) for n in range(1, 7)]
    state["joints"] = [joint + 0.01 * speed for joint, speed in zip(state["joints"], state["speeds"])]
    before = state["closure"]
    state["closure"], state["queued"] = closing(before, state["goal"], dt), max(state["queued"], len(queue))
    if action and state["closure"] != before:
        action["moved"] = time.monotonic()
    elif action and (before == state["goal"] or time.monotonic() > action["moved"] + 0.5):
        state["erased"] += any(state["speeds"])
        queue.clear()
        result = SetFingersPositionActionResult()
        result.status.goal_id.id = action["id"]
        action.clear()
        results.publish(result)
    if time.monotonic() > reported[0] + 0.095 and "cut" not in orders:
        reported[0], doubled = time.monotonic(), [2 * speed for speed in state["speeds"]]
        wrenches.publish(WrenchStamped())
        states.publish(
            JointState(name=NAMES, position=state["joints"] + [1.4 * state["closure"]] * 2, velocity=doubled)
        )


def grip(message):
    state["goal"], state["third"] = message.goal.fingers.finger1 / 6800, message.goal.fingers.finger3
    action.update(id=message.goal_id.id, moved=time.monotonic())


Master(int(os.environ["ROS_MASTER_URI"].rpartition(":")[2])).start()
rospy.init_node("stand_in", disable_signals=True)
states = rospy.Publisher("/m1n6s200_driver/out/joint_state", JointState, queue_size=1, tcp_nodelay=True)
wrenches = rospy.Publisher("/m1n6s200_driver/out/tool_wrench", WrenchStamped, queue_size=1, tcp_nodelay=True)
results = rospy.Publisher(
    "/m1n6s200_driver/fingers_action/finger_positions/result", SetFingersPositionActionResult, queue_size=5
)
rospy.Subscriber("/m1n6s200_driver/in/joint_velocity", JointVelocity, queue.append, tcp_nodelay=True)
rospy.Subscriber("/m1n6s200_driver/fingers_action/finger_positions/goal", SetFingersPositionActionGoal, grip)
run(step, state.copy)
