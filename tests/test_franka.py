"""The driver that guide 9 writes, as it stands in the guide, against franky-sim.

The simulator falls behind on a busy machine, so the arm goes slowly and only positions are judged.
"""

import importlib.util
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from devices import need
from rigs import RealTimeRig, wait_for
from test_drivers import LOOP

from taskprog.robot import StopCause

pytestmark = pytest.mark.isolated
GUIDE = json.loads((Path(__file__).parents[1] / "nbs/guides/09_your_own_arm.ipynb").read_bytes())
SOURCE = next(text for cell in GUIDE["cells"] if "class Franka" in (text := "".join(cell["source"])))
SOURCE += """
from functools import partial
from importlib.resources import files
from taskprog.robot import *

def simulated(model):
    import franky
    franky.Gripper("127.0.0.1").move(0.08, 0.2)  # it begins half shut
    return Franka(model, "127.0.0.1", realtime_config=franky.RealtimeConfig.Ignore)

model = ArmModel.from_urdf(files("franky_sim") / "assets/fr3.urdf", speed=0.3, home=HOME)
arm = RealArm(model, partial(simulated, model))
""".replace("HOME", "[0, 0, 0, -1.57, 0, 1.57, 0.785]")
READ = """
import franky, time
robot = franky.Robot("127.0.0.1", realtime_config=franky.RealtimeConfig.Ignore)
time.sleep(1)
before = robot.state.q[0]
time.sleep(1)
print(before, robot.state.q[0])
"""


@pytest.fixture
def simulator():
    need(importlib.util.find_spec("franky_sim"), "franky-sim")
    line = [Path(sys.executable).with_name("franky-sim"), "--simulator", "mujoco", "--hostname", "127.0.0.1"]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: ":053A 00000000:0000 0A" in Path("/proc/net/tcp").read_text(), 90)  # port 1338 listens
            yield process
        finally:
            process.kill()


@pytest.fixture
def rig(simulator):
    exec(SOURCE, names := {"__name__": "__main__"})
    rig = RealTimeRig(names["arm"])
    with rig.arm:
        yield rig.start(0.5)


def under_way(state):
    return state.joints[0] > 0.03 and state.velocities[0] > 0.03


def test_it_goes_to_a_pose_and_works_the_hand(rig):
    goal = rig.arm.state.joints + 0.1 * (np.arange(7) < 6)  # the simulator's last joint sticks at low speeds
    rig.arm.move_to(goal)
    rig.until(lambda state: state.at_rest and np.allclose(state.joints, goal, atol=0.01))
    for closed in (False, True):
        rig.run(1.5)
        rig.arm.grip(closed)
        rig.until(lambda state, closed=closed: abs(state.gripper - closed) < 0.1)
    rig.check_limits()


@pytest.mark.parametrize("failure", ["stop", "hung loop"])
def test_it_comes_to_rest(rig, failure):
    rig.until(under_way, 1.0)
    rig.forgiving = False
    rig.arm.stop() if failure == "stop" else rig.hang()
    stopped = rig.until(lambda state: state.stopped and state.at_rest, 1.0)
    assert stopped.joints[0] < 0.5 and np.allclose(rig.run(1, 1.0).joints, stopped.joints, atol=0.005)


def test_a_lost_link_is_a_fault(rig, simulator):
    rig.until(under_way, 1.0)
    rig.forgiving = False
    simulator.kill()
    assert rig.until(lambda state: state.stopped, 1.0).cause == StopCause.FAULT


@pytest.mark.parametrize("killed", ["parent", "everything"])
def test_it_comes_to_rest_when_the_program_is_killed(simulator, killed):
    """With the servo killed too, the arm hears nothing more, as when its cable is cut."""
    loop = LOOP.replace(
        "time.sleep(0.02)", "time.sleep(0.02); arm.state.joints[0] > 0.05 and print(arm._child.process.pid, flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", SOURCE + loop], stdout=subprocess.PIPE) as parent:
        servo = int(parent.stdout.readline())
        parent.kill()
        if killed == "everything":
            os.kill(servo, signal.SIGKILL)
    time.sleep(3)
    before, after = map(float, subprocess.check_output([sys.executable, "-c", READ]).split())
    assert 0.04 < after < 0.5 and after == pytest.approx(before, abs=0.005)
