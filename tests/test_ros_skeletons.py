"""Skeletons in the messages of the Azure Kinect's driver and of the ZED's wrapper."""

import time

import numpy as np
import pytest

from taskprog.sensors import RosSource


def header(frame, age=0.0):
    seconds = time.time() - age
    return {"frame_id": frame, "stamp": {"sec": int(seconds), "nanosec": int(seconds % 1 * 1e9)}}


def markers(bodies, age=0.0):
    def marker(body, joint, depth):
        position = {"x": 0.1, "y": -0.6 if joint == 26 else 0.0, "z": depth}
        return {"header": header("depth_camera_link", age), "id": 100 * body + joint, "pose": {"position": position}}

    return {"markers": [marker(body, joint, depth) for body, depth in bodies.items() for joint in range(32)]}


def head(source):
    return source._poll()[-1].pose[source.joints.index("Head")]


def test_an_azure_kinect_s_nearest_body_stands_upright_and_is_kept():
    source = RosSource("/body_tracking_data")
    source._hear(markers({1: 3.0, 2: 2.0}, age=0.08))
    assert head(source).tolist() == [-0.1, 0.6, 2.0] and 0.08 <= source.delay < 1
    source._hear(markers({1: 1.0, 2: 2.1}))
    assert head(source)[2] == 2.1
    source._hear(markers({}))
    assert np.isnan(head(source)).all()


@pytest.mark.parametrize(("body_format", "wrist"), [(0, 4), (1, 14), (2, 17)])
def test_a_zed_s_joints_are_named_by_its_body_format(body_format, wrist):
    points = [{"kp": [2.0, 0.1, 1.1 if number == wrist else 0.5]} for number in range(70)]
    body = {"label_id": 3, "skeleton_available": True, "body_format": body_format, "skeleton_3d": {"keypoints": points}}
    source = RosSource("/zed/zed_node/body_trk/skeletons")
    source._hear({"header": header("zed_left_camera_frame", age=3600), "objects": [body]})
    assert source._poll()[0].pose[source.joints.index("WristRight")].tolist() == [0.1, 1.1, 2.0]
    assert source.delay == 0  # that is another computer's clock
