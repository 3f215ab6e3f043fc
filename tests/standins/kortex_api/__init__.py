"""A strict stand-in for Kinova's client, which no registry has. It talks JSON lines to `firmware.Firmware`.

It has the real module paths, signatures and errors, and rejects what the real client rejects.
"""

import json
import socket
import sys
import threading
import time
from types import ModuleType, SimpleNamespace
from typing import ClassVar


class KException(Exception):
    pass


class KClientException(KException):
    """Unlike the server's exception, this one has no getters."""


class KServerException(KException):
    def get_error_code(self):
        return 3

    def get_error_sub_code(self):
        return self.args[0]


class Message:
    """As in protobuf: keywords only, known fields only, typed scalars, and no assignment to composite fields."""

    fields: ClassVar[dict] = {}

    def __init__(self, **values):
        vars(self).update({name: make() for name, make in self.fields.items()})
        for name, value in values.items():
            if name not in self.fields:
                raise ValueError(f"Protocol message {type(self).__name__} has no {name!r} field.")
            setattr(self, name, value)

    def __setattr__(self, name, value):
        kind = self.fields.get(name)
        if kind not in (int, float, str):
            raise AttributeError(f"Assignment not allowed to field {name!r}")
        if not isinstance(value, (int, float) if kind is float else kind):
            raise TypeError(f"{value!r} has type {type(value)}, but expected {kind}")
        vars(self)[name] = value


def message(name, **fields):
    return type(name, (Message,), {"fields": fields})


def repeated(kind):
    class Repeated(list):
        def add(self):
            self.append(kind())
            return self[-1]

    return Repeated


JointSpeeds = message(
    "JointSpeeds", joint_speeds=repeated(message("JointSpeed", joint_identifier=int, value=float, duration=int))
)
Gripper = message("Gripper", finger=repeated(message("Finger", finger_identifier=int, value=float)))
GripperCommand = message("GripperCommand", mode=int, gripper=Gripper, duration=int)
ServoingModeInformation = message("ServoingModeInformation", servoing_mode=int)
ControlModeInformation = message("ControlModeInformation", control_mode=int)
CreateSessionInfo = message(
    "CreateSessionInfo", username=str, password=str, session_inactivity_timeout=int, connection_inactivity_timeout=int
)


class TCPTransport:
    def __init__(self):
        self.sock, self.connected, self.used, self.unread = socket.socket(), False, False, b""
        self.spinner = None

    def connect(self, host, port):
        assert host == "127.0.0.1", "tests stay on loopback"
        if self.used:
            raise OSError("A transport is single-use")
        self.used, self.daemon = True, threading.current_thread().daemon  # which its thread would inherit
        try:
            self.sock.connect((host, port))
        except OSError:
            self.sock.close()
            raise
        self.connected = True

    def spin(self):
        """The real receiving thread waits for the rest of a reply for as long as its socket is open."""
        while self.sock.fileno() >= 0:
            time.sleep(0.01)

    def disconnect(self):
        if self.spinner:
            self.spinner.join()
        connected, self.connected = self.connected, False
        self.sock.close()
        if not connected:
            raise OSError("Transport endpoint is not connected")

    def exchange(self, request, seconds):
        deadline = time.monotonic() + seconds
        self.sock.sendall(json.dumps(request, default=vars).encode() + b"\n")
        while True:
            while b"\n" not in self.unread:
                self.sock.settimeout(max(deadline - time.monotonic(), 0.001))
                received = self.sock.recv(65536)
                if not received and self.unread:
                    if not self.spinner:
                        self.spinner = threading.Thread(target=self.spin, daemon=self.daemon)
                        self.spinner.start()
                    raise TimeoutError
                if not received:
                    self.connected = False
                    raise ConnectionResetError
                self.unread += received
            line, self.unread = self.unread.split(b"\n", 1)
            reply = json.loads(line, object_hook=lambda values: SimpleNamespace(**values))
            if reply.number == request["number"]:
                return reply


class RouterClientSendOptions:
    __slots__ = "andForget", "delay_ms", "timeout_ms"

    def __init__(self):
        self.andForget, self.delay_ms, self.timeout_ms = False, 0, 10_000


DEFAULT = RouterClientSendOptions()


class RouterClient:
    def __init__(self, transport, errorCallback):
        errorCallback(KClientException())  # it must take one argument
        self.transport, self.sent = transport, 0

    def send(self, name, payload, deviceId, options):
        if not isinstance(deviceId, int):
            raise TypeError(f"deviceId is {deviceId!r}")
        self.sent += 1
        request = {"number": self.sent, "name": name, "payload": payload, "timeout_ms": options.timeout_ms}
        try:
            reply = self.transport.exchange(request, options.timeout_ms / 1000)
        except TimeoutError:
            raise TimeoutError from None
        if reply.sub_code:
            raise KServerException(reply.sub_code)
        return reply.payload


def client(name, **calls):
    """A client stub whose methods take the given kind of message, or none."""

    def method(call, kind):
        def without_message(self, deviceId=0, options=DEFAULT):
            return self.router.send(call, None, deviceId, options)

        def with_message(self, payload, deviceId=0, options=DEFAULT):
            assert isinstance(payload, kind)
            return self.router.send(call, payload, deviceId, options)

        return with_message if kind else without_message

    methods = {call: method(call, kind) for call, kind in calls.items()}
    return type(name, (), {"__init__": lambda self, router: setattr(self, "router", router), **methods})


MODULES = {
    "TCPTransport": {"TCPTransport": TCPTransport},
    "RouterClient": {"RouterClient": RouterClient, "RouterClientSendOptions": RouterClientSendOptions},
    "Exceptions.KException": {"KException": KException},
    "Exceptions.KClientException": {"KClientException": KClientException},
    "Exceptions.KServerException": {"KServerException": KServerException},
    "autogen.client_stubs.BaseClientRpc": {
        "BaseClient": client(
            "BaseClient",
            GetActuatorCount=None,
            GetArmState=None,
            Stop=None,
            ClearFaults=None,
            SetServoingMode=ServoingModeInformation,
            SendJointSpeedsCommand=JointSpeeds,
            SendGripperCommand=GripperCommand,
        )
    },
    "autogen.client_stubs.BaseCyclicClientRpc": {"BaseCyclicClient": client("BaseCyclicClient", RefreshFeedback=None)},
    "autogen.client_stubs.ControlConfigClientRpc": {
        "ControlConfigClient": client("ControlConfigClient", GetKinematicSoftLimits=ControlModeInformation)
    },
    "autogen.client_stubs.SessionClientRpc": {
        "SessionClient": client("SessionClient", CreateSession=CreateSessionInfo, CloseSession=None)
    },
    "autogen.messages.Base_pb2": {
        "GRIPPER_POSITION": 3,
        "SINGLE_LEVEL_SERVOING": 2,
        "GripperCommand": GripperCommand,
        "JointSpeeds": JointSpeeds,
        "ServoingModeInformation": ServoingModeInformation,
    },
    "autogen.messages.ControlConfig_pb2": {"ANGULAR_JOYSTICK": 1, "ControlModeInformation": ControlModeInformation},
    "autogen.messages.Session_pb2": {"CreateSessionInfo": CreateSessionInfo},
}
for path, names in MODULES.items():
    module = sys.modules[f"{__name__}.{path}"] = ModuleType(f"{__name__}.{path}")
    vars(module).update(names)
