"""The Kinect source, against kinect-next's real data classes and a stand-in pykinect2, and `taskprog doctor`."""

import importlib
import json
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from firmware import STANDINS, Firmware
from typer.testing import CliRunner

from taskprog import TaskprogError
from taskprog.cli.main import app
from taskprog.live.checkup import check_source
from taskprog.sensors import Kinect, SimulatedClock

WORKER = 2**63 + 1  # and WORKER + 1 is the same float


class Room:
    """What the sensor sees. It keeps only the newest frame, as the libraries do."""

    def __init__(self):
        self.clock, self.plugged_in, self.open, self.sensor_time = SimulatedClock(), True, 0, 5000.0
        self.show()

    def show(self, *slots, seconds=1 / 30):
        self.clock.sleep(seconds)
        self.sensor_time += 1 / 30
        self.frame = [*slots, *[None] * (6 - len(slots))], self.sensor_time

    def take(self):
        frame, self.frame = self.frame, None
        if frame is None:
            raise LookupError
        return frame


def person(tracking_id, x, z=2.0):
    """Joint 0 is not tracked and joint 1 is inferred."""
    return tracking_id, [(x, joint / 25, z, min(joint, 2)) for joint in range(25)]


def install_pykinect2(room, monkeypatch):
    def check_version(version):
        raise ImportError("Wrong version")

    monkeypatch.syspath_prepend(STANDINS)
    monkeypatch.setitem(sys.modules, "comtypes", SimpleNamespace(_check_version=check_version, room=room))


def install_kinect_next(room, monkeypatch):
    library = pytest.importorskip("kinect_next")

    def body(slot):
        tracking_id, joints = slot or (0, [(0, 0, 0, 0)] * 25)
        joints = {
            kind: library.Joint(kind, library.Vector3(*joint[:3]), library.TrackingState(joint[3]), None)
            for kind, joint in zip(library.JointType, joints)
        }
        return library.Body(tracking_id, bool(slot), False, library.JointCollection(joints), *[None] * 5)

    class KinectSensor:
        def __init__(self, streams):
            assert streams == library.StreamType.BODY
            self.is_available = room.plugged_in
            room.open += 1

        def wait_for_frames(self, timeout_ms=5000):
            assert timeout_ms == 0
            if room.frame is None:
                raise library.KinectTimeoutError
            slots, seconds = room.take()
            return library.FrameSet(bodies=[body(slot) for slot in slots], relative_time_ns=round(seconds * 1e9))

        def close(self):
            room.open -= 1

    monkeypatch.setattr(library, "KinectSensor", KinectSensor)


@pytest.fixture(autouse=True)
def forget_standins():
    yield
    for name in [name for name in sys.modules if name.startswith(("pykinect2", "kortex_api"))]:
        del sys.modules[name]


@pytest.fixture(params=["kinect_next", "pykinect2"])
def room(request, monkeypatch):
    room = Room()
    {"kinect_next": install_kinect_next, "pykinect2": install_pykinect2}[request.param](room, monkeypatch)
    room.kinect = Kinect(request.param, timeout=0.05)
    yield room
    room.kinect.close()


def followed(room, *slots):
    """The x of the person whom the source follows in one more frame."""
    room.show(*slots)
    (frame,) = room.kinect.read()
    return frame.pose[2, 0] if frame.seen else None


def test_pykinect2_is_mended_in_memory_only(monkeypatch):
    install_pykinect2(Room(), monkeypatch)
    with pytest.raises(ImportError, match="Wrong version"):
        sys.modules["comtypes"]._check_version("")
    source = (STANDINS / "pykinect2" / "PyKinectV2.py").read_bytes()
    with Kinect("pykinect2") as kinect:
        assert kinect.is_open
    assert (STANDINS / "pykinect2" / "PyKinectV2.py").read_bytes() == source
    assert not hasattr(time, "clock") and "object" not in vars(np) and "numpy.distutils" not in sys.modules


def test_bodies_arrive_once_each(room):
    kinect = room.kinect.open(room.clock)
    room.show(person(WORKER, 0.5))
    (frame,) = kinect.read()
    assert np.isnan(frame.pose[0]).all() and frame.pose[1:] == pytest.approx(np.array(person(0, 0.5)[1])[1:, :3])
    room.clock.sleep(0.01)
    assert kinect.read() == []


def test_it_follows_one_person_through_slots_and_ignores_bystanders(room):
    room.kinect.open(room.clock)
    assert followed(room, person(5, 1.0, 3.0), person(WORKER, 0.0)) == 0.0
    assert followed(room, person(WORKER + 1, 0.3, 1.5), None, None, person(WORKER, 0.1)) == 0.1
    assert followed(room, person(WORKER + 1, 0.1)) is None
    assert followed(room, person(WORKER + 1, 0.1), person(8, 2.0)) is None
    assert followed(room, person(WORKER + 1, 0.1), person(9, 0.4)) == 0.4
    room.kinect.follow_nearest()
    assert followed(room, person(WORKER + 1, 0.1), person(9, 0.4)) == 0.1


def test_a_worker_who_walks_off_is_found_again_at_their_place(room):
    room.kinect.open(room.clock)
    for x in np.linspace(0, 2, 60):
        followed(room, person(WORKER, x))
    assert followed(room) is None and followed(room, person(6, -2.0)) is None
    assert followed(room, person(6, -0.2)) == -0.2


@pytest.mark.parametrize(("plugged_in", "words"), [(False, "power adapter"), (True, "Kinect Studio")])
def test_it_is_open_only_once_a_frame_has_come(room, plugged_in, words):
    room.frame, room.plugged_in = None, plugged_in
    with pytest.raises(TaskprogError, match=f"no frame.*{words}"):
        room.kinect.open()
    assert not room.kinect.is_open and room.open == 0


def test_a_sensor_that_cuts_out_is_told_from_an_empty_room(room):
    kinect = room.kinect.open(room.clock)
    assert followed(room) is None and kinect.state == "nobody in view"
    assert followed(room, person(WORKER, 0.0)) == 0.0 and kinect.state == "tracking"
    for sensor_time in (room.sensor_time, 0.0):  # its clock stood still, or began again
        room.clock.sleep(3)
        assert kinect.read() == [] and kinect.state == "no sensor"
        room.sensor_time = sensor_time
        assert followed(room, person(11, 0.0)) == 0.0 and kinect.state == "tracking"


def test_late_polls_add_no_jitter(monkeypatch):
    install_kinect_next(room := Room(), monkeypatch)
    with Kinect().open(room.clock) as kinect:
        times = []
        for seconds in [1 / 30, 1 / 30 + 0.02, 1 / 30 - 0.02] * 3:
            room.show(seconds=seconds)
            times += [frame.time for frame in kinect.read()]
    assert np.diff(times) == pytest.approx([1 / 30] * 8)


def test_running_a_cell_again_leaves_one_reader(room):
    room.kinect.open()
    room.show()
    with Kinect(room.kinect.library):
        assert room.open == 1 and not room.kinect.is_open
    assert room.open == 0


def test_what_is_missing_is_named(monkeypatch):
    with pytest.raises(TaskprogError, match="no Kinect library 'freenect'"):
        Kinect("freenect")
    monkeypatch.syspath_prepend(STANDINS)
    monkeypatch.setitem(sys.modules, "comtypes", None)
    with pytest.raises(TaskprogError, match=r"SDK 2\.0"):
        Kinect("pykinect2").open()
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "pip install kinect-next" in check_source("Kinect", Kinect()).detail


@pytest.fixture
def doctor(monkeypatch):
    monkeypatch.setattr("taskprog.sensors.kinect_libraries.KINECT_LIBRARIES", ())
    monkeypatch.syspath_prepend(STANDINS)
    return lambda *options: CliRunner().invoke(app, ["doctor", *options])


def test_doctor_contacts_no_arm_unless_given_one(doctor, monkeypatch):
    monkeypatch.delattr("socket.socket")
    result = doctor()
    assert result.exit_code == 0 and "pip install kinect-next" in result.output and "not tried" in result.output


def test_doctor_only_reads_the_arm(doctor):
    with Firmware() as firmware:
        options = "--kinova", "127.0.0.1", "--port", str(firmware.port), "--json"
        arm = json.loads(doctor(*options).stdout)[-1]
        assert arm["ready"] and "(0.58, 0.00, 0.43)" in arm["detail"]
        names = {request["name"] for request in firmware.requests}
        assert all(name.startswith(("Get", "Refresh")) or name.endswith("Session") for name in names)
        firmware.has_gripper = False
        result = doctor(*options)
        assert result.exit_code == 1 and "no gripper" in result.stdout
