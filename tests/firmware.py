"""The arm's side of the stand-in `kortex_api`: a loopback server with the reported habits of Kortex firmware."""

import json
import socket
import socketserver
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from taskprog.robot import arm_model
from taskprog.robot.drives.simulated import SimulatedDrive

STANDINS = Path(__file__).parent / "standins"


class Refused(Exception):
    pass


class Connection(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.connections.append(self)
        with suppress(OSError):
            for line in self.rfile:
                if reply := self.server.answer(self, json.loads(line)):
                    data = json.dumps(reply).encode() + b"\n"
                    if json.loads(line)["name"] == self.server.cuts_off:
                        self.wfile.write(data[:10])
                        return
                    self.wfile.write(data)


class Firmware(socketserver.ThreadingTCPServer):
    """A simulated arm behind a socket. It ignores `duration`, and its connection timeout is off unless asked for."""

    daemon_threads = True

    def __init__(self, model="gen3_7dof", joints=None, clock=time.monotonic):
        super().__init__(("127.0.0.1", 0), Connection)
        self.port, self.clock, self.lock = self.server_address[1], clock, threading.RLock()
        self.drive = SimulatedDrive(arm_model(model), joints)
        self.time = self.heard = clock()
        self.drive.read(self.time)
        self.requests, self.connections, self.sessions, self.timeout = [], [], set(), None
        self.honours_timeout = self.signed_angles = self.gripper_locked = False
        self.unanswered, self.refusals, self.cuts_off = set(), {}, None
        self.soft_accelerations, self.speeds, self.commanded = [], np.zeros(self.drive.model.dof), self.time
        self.servoing_mode, self.active_state, self.soft_limit, self.has_gripper = 2, 7, 50.0, True
        self.gripped = -np.inf

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.hang_up()
        self.server_close()

    def hang_up(self):
        for connection in self.connections:
            with suppress(OSError):
                connection.request.shutdown(socket.SHUT_RDWR)

    def calls(self, name):
        return [request["payload"] for request in self.requests if request["name"] == name]

    def truth(self):
        """What the arm is really doing, whether or not anybody can ask it."""
        with self.lock:
            now = self.clock()
            while self.time < now:
                self.time = min(self.time + 0.01, now)
                self.drive.read(self.time)
                if self.honours_timeout and self.timeout and self.time - self.heard > self.timeout:
                    self.drive.halt()
            return self.drive.read(now)

    def answer(self, connection, request):
        with self.lock:
            self.truth()
            self.requests.append(request)
            self.heard, name = self.time, request["name"]
            if name in self.unanswered:
                return None
            try:
                if name == "CreateSession":
                    self.log_in(connection, **request["payload"])
                elif connection not in self.sessions:
                    raise Refused(54)
                elif name == "CloseSession":
                    self.sessions.remove(connection)
                if name in self.refusals:
                    raise Refused(self.refusals[name])
                payload = getattr(self, name)(**request["payload"] or {})
            except Refused as refusal:
                return {"number": request["number"], "sub_code": refusal.args[0]}
            return {"number": request["number"], "sub_code": 0, "payload": payload}

    def log_in(self, connection, username, password, **_):
        if (username, password) != ("admin", "admin"):
            raise Refused(15 if username == "admin" else 16)
        self.sessions.add(connection)

    def CreateSession(self, connection_inactivity_timeout, **_):
        self.timeout = connection_inactivity_timeout / 1000

    def CloseSession(self):
        pass

    def GetActuatorCount(self):
        return {"count": self.drive.model.dof}

    def GetArmState(self):
        return {"active_state": self.active_state}

    def GetKinematicSoftLimits(self, control_mode):
        return {
            "joint_speed_limits": [self.soft_limit] * self.drive.model.dof,
            "joint_acceleration_limits": np.degrees(self.soft_accelerations).tolist(),
        }

    def SetServoingMode(self, servoing_mode):
        self.servoing_mode, self.active_state = servoing_mode, 7

    def Stop(self):
        self.speeds = 0 * self.speeds
        self.drive.halt()

    def SendJointSpeedsCommand(self, joint_speeds):
        if self.servoing_mode != 2 or self.active_state == 4:
            raise Refused(22 if self.active_state == 4 else 75)
        if [entry["joint_identifier"] for entry in joint_speeds] != list(range(self.drive.model.dof)):
            raise Refused(3)
        speeds = np.radians([entry["value"] for entry in joint_speeds])
        if self.soft_accelerations:  # the arm follows as fast as its own limits let it
            most = np.multiply(self.soft_accelerations, min(self.time - self.commanded, 0.1))
            speeds = np.clip(speeds, self.speeds - most, self.speeds + most)
        self.speeds, self.commanded = speeds, self.time
        self.drive.move(speeds)

    def SendGripperCommand(self, mode, gripper, duration):
        (finger,) = gripper["finger"]
        if mode != 3 or finger["finger_identifier"] != 1 or not 0 <= finger["value"] <= 1:
            raise Refused(3)
        self.gripper_locked |= self.time - self.gripped < 1 / 15
        self.gripped = self.time
        if not self.gripper_locked:
            self.drive.grip(finger["value"])

    def RefreshFeedback(self):
        _, joints, velocities, gripper, force, _ = self.truth()
        angles = (np.degrees(joints) + 180) % 360 - 180 if self.signed_angles else np.degrees(joints) % 360
        return {
            "base": {
                "active_state": self.active_state,
                "fault_bank_a": 0x40 * (self.active_state == 4),
                "fault_bank_b": 0,
                **{f"tool_external_wrench_force_{axis}": value for axis, value in zip("xyz", force)},
            },
            "actuators": [{"position": q, "velocity": v} for q, v in zip(angles, np.degrees(velocities))],
            "interconnect": {"gripper_feedback": {"motor": [{"position": 100 * gripper}] * self.has_gripper}},
        }
