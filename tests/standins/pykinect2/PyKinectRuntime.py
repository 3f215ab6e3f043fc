import time
from contextlib import suppress
from types import SimpleNamespace

import comtypes
import numpy

from pykinect2.PyKinectV2 import FrameSourceTypes_Body


class Pointer:
    """Like a ctypes pointer it has no length, and reading past its end is a crash."""

    def __init__(self, items):
        self.items = items

    def __getitem__(self, index):
        if index >= len(self.items):
            raise SystemExit("segmentation fault")
        return self.items[index]


def body(person):
    if person is None:
        return SimpleNamespace(is_tracked=False, tracking_id=-1)
    tracking_id, joints = person
    joints = [
        SimpleNamespace(Position=SimpleNamespace(x=x, y=y, z=z), TrackingState=state) for x, y, z, state in joints
    ]
    return SimpleNamespace(is_tracked=True, tracking_id=tracking_id, joints=Pointer(joints))


class PyKinectRuntime:
    def __init__(self, sources):
        assert sources == FrameSourceTypes_Body
        self.started, self.bodies, self.room = time.clock(), None, comtypes.room
        self._sensor = SimpleNamespace(IsAvailable=self.room.plugged_in)
        self.room.open += 1

    def has_new_body_frame(self):
        return self.bodies is not None

    def get_last_body_frame(self):
        with suppress(Exception):  # as its reader thread does
            slots, _ = self.room.take()
            bodies = numpy.ndarray(6, dtype=numpy.object)  # noqa: NPY001
            bodies[:] = [body(person) for person in slots]
            self.bodies = bodies
        return None if self.bodies is None else SimpleNamespace(bodies=numpy.copy(self.bodies))

    def close(self):
        self.room.open -= 1
