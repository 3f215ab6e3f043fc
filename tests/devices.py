"""The other side of each driver, in a process of its own, and the line of Python that makes an arm for it."""

import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from firmware import STANDINS
from rigs import wait_for

ROS1, ROS2 = "/usr/bin/python3", str(Path(sys.prefix, "ros2", "bin", "python"))
PREAMBLE = "from functools import partial\nfrom taskprog.robot import *\n"
DRIVERS = ["plc", *(pytest.param(name, marks=pytest.mark.isolated) for name in ("ros2", "mico"))]


def need(found, what):
    """Skip a test whose counterpart is not installed, except in CI."""
    if not found:
        (pytest.fail if os.environ.get("TASKPROG_REQUIRE_COUNTERPARTS") else pytest.skip)(
            f"needs {what}; see .ci/tools"
        )


class Device:
    """`facts` are what it last said of itself, and `source` defines `arm`."""

    def __init__(self, process):
        self.process, self.facts, self.source = process, {}, ""
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        for line in self.process.stdout:
            if line.startswith("facts "):
                self.facts = json.loads(line[6:])

    @property
    def moving(self):
        return max(map(abs, self.facts["speeds"])) > 0.02

    def order(self, words):
        print(words, file=self.process.stdin, flush=True)

    def arm(self):
        exec(self.source, names := {})
        return names["arm"]


@contextmanager
def device(name, monkeypatch, tmp_path):
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
    settings = {
        "ROS_DOMAIN_ID": worker + 1,
        "ROS_MASTER_URI": f"http://127.0.0.1:{11311 + worker}",
        "ROS_IP": "127.0.0.1",
    }
    for key, value in (settings | {"ROS_HOME": tmp_path, "PYTHONPATH": STANDINS}).items():
        monkeypatch.setenv(key, str(value))
    monkeypatch.syspath_prepend(STANDINS)
    python, script = {"plc": (sys.executable, "plc"), "ros2": (ROS2, "ros2_arm"), "mico": (ROS1, "mico")}[name]
    need(Path(python).exists() and (name != "mico" or Path("/usr/lib/python3/dist-packages/rospy").exists()), "ROS")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([python, Path(STANDINS, f"{script}.py")], **pipes) as process:
        try:
            other = Device(process)
            wait_for(lambda: other.facts or process.poll() is not None, 60)
            assert process.poll() is None
            arms = {
                "plc": f"PlanningArm(partial(__import__('plc').Robot, {other.facts.get('port')}))",
                "ros2": "Ros2Arm(ArmModel.from_urdf(EXAMPLE_URDF), 'arm', gripper='hand', gripper_joint='finger', "
                f"gripper_range=(0.04, 0.0), python={python!r})",
                "mico": f"MicoArm('m1n6s200', python={python!r})",
            }
            other.source = f"{PREAMBLE}arm = {arms[name]}\n"
            yield other
        finally:
            process.kill()
