"""Cameras and videos. The tests marked `isolated` run MediaPipe's real model on a clip of real people."""

import hashlib
import http.server
import importlib.util
import io
import json
import shutil
import struct
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from devices import need
from filming import bench, film

import taskprog as tp
from taskprog.devices.camera import model
from taskprog.devices.camera.bodies import Body
from taskprog.devices.camera.following import Follower
from taskprog.devices.camera.hands import Hand, Sides
from taskprog.sensors import Camera

FILES = Path(sys.prefix, "camera")


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("TASKPROG_DATA", str(tmp_path / "cache"))


@pytest.fixture
def models(monkeypatch):
    need((FILES / "hands.task").exists() and importlib.util.find_spec("mediapipe"), "MediaPipe and its test models")
    monkeypatch.setenv("TASKPROG_POSE_MODEL", str(FILES / "pose.task"))
    monkeypatch.setenv("TASKPROG_HAND_MODEL", str(FILES / "hands.task"))


@pytest.fixture
def pictures(models):
    """The clip's first 60 pictures, cut down to a man who does star jumps."""
    import cv2

    clip = cv2.VideoCapture(str(FILES / "people.mp4"))
    return [clip.read()[1][:520, 320:960].copy() for _ in range(60)]


def height(recording):
    head, ankle = (recording.positions[:, recording.joints.index(name), 1] for name in ("Nose", "AnkleLeft"))
    return np.nanmedian(head - ankle)


@pytest.fixture
def server(tmp_path):
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as served:
        threading.Thread(target=served.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{served.server_port}"
        served.shutdown()


def test_the_model_is_fetched_once_and_kept_only_if_its_checksum_is_right(monkeypatch, tmp_path, server):
    monkeypatch.delenv("TASKPROG_POSE_MODEL", raising=False)
    monkeypatch.setitem(
        model._MODELS, "body", ("pose", f"{server}/pose.task", hashlib.sha256(b"the model").hexdigest())
    )
    with pytest.raises(tp.TaskprogError, match="Cannot fetch"):
        model.model_file("body")
    (tmp_path / "pose.task").write_text("<html>Sign in</html>")
    with pytest.raises(tp.TaskprogError, match="not kept"):
        model.model_file("body")
    assert not list((tmp_path / "cache").iterdir())
    (tmp_path / "pose.task").write_text("the model")
    assert model.model_file("body").read_text() == "the model"
    (tmp_path / "pose.task").unlink()
    assert model.model_file("body").read_text() == "the model"


def test_a_release_of_mediapipe_that_reports_to_google_is_refused_before_it_is_loaded(monkeypatch):
    monkeypatch.setattr(model, "find_spec", bool)
    monkeypatch.setattr(model.metadata, "version", lambda name: "1.5.0")
    with pytest.raises(tp.TaskprogError, match=r"1\.5\.0 is not used.*mediapipe==0\.10\.32"):
        Camera(0).open()
    model.check_extra("picture")


@pytest.mark.isolated
def test_finding_poses_opens_no_socket(pictures, tmp_path):
    need(shutil.which("strace"), "strace")
    clip, calls = film(tmp_path / "clip.mp4", pictures[:5]), tmp_path / "calls"
    hands = film(tmp_path / "hands.mp4", [bench((180, 350), (460, 330))] * 5)
    program = f"""
import socket, taskprog as tp
from taskprog.sensors import Camera
tp.read_recording({str(clip)!r})
tp.read_recording({str(hands)!r}, see="hands")
with Camera({str(clip)!r}, see="picture") as camera:
    list(camera.frames(60))
socket.socket(socket.AF_UNIX)  # one that the trace must show
"""
    trace = ["strace", "-f", "-qq", "--seccomp-bpf", "-e", "trace=socket", "-e", "signal=none", "-o", calls]
    subprocess.run([*trace, sys.executable, "-c", program], check=True)
    (call,) = [line for line in calls.read_text().splitlines() if "socket(" in line]  # it also notes threads that end
    assert "AF_UNIX" in call
    libraries = list(Path(importlib.util.find_spec("mediapipe").origin).parent.rglob("*.so"))
    assert libraries and not any(b"play.googleapis.com" in library.read_bytes() for library in libraries)


def standing(x, size=150.0):
    world = np.random.default_rng(0).normal(0, (0.2, 0.4, 0.1), (33, 3))
    return Body(size * world[:, :2] + (x, 240), world, np.ones(33, bool))


def test_a_passer_by_is_not_taken_for_the_worker():
    follower, worker = Follower(), standing(300)
    assert follower.choose([standing(520, size=90), worker], 0.0) is worker
    assert all(follower.continues(worker, time) for time in np.arange(0.1, 8, 0.1))
    assert not any(follower.choose([standing(200 * step)], 9 + step) for step in np.arange(0, 3, 0.1))
    assert [follower.choose([standing(600), worker], time) for time in np.arange(13, 14.5, 0.1)][-1] is worker


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        (["nowhere.mp4"], {}, "no camera or video"),
        ([0], {"latency": 30}, "from 0 to 1"),
        ([0], {"save_video": "a.gif"}, ".mp4"),
        ([0], {"see": "feet"}, "body, hands, picture"),
        ([0], {"region": (100, 100, 400, 300)}, "shares of the picture"),
        ([0], {"region": "0.5,0,0.2,1"}, "shares of the picture"),
        ([0], {"region": 1}, "shares of the picture"),
    ],
)
def test_a_mistake_is_named_before_anything_starts(arguments, options, words):
    with pytest.raises(tp.TaskprogError, match=words):
        Camera(*arguments, **options)


@pytest.mark.isolated
def test_a_clip_of_a_real_person_goes_through_convert_learn_and_track(pictures, command, tmp_path):
    film("clip.mp4", pictures)
    assert command("convert", "clip.mp4", "-o", "clip.npz")[0] == 0
    recording = tp.read_recording("clip.npz")
    assert len(recording) == 60 and 0.8 < height(recording) < 1.8
    assert np.isfinite(recording.positions[:, recording.joints.index("HipLeft")]).mean() > 0.8
    assert command("learn", "clip.mp4", "-o", "cell.taskprog")[0] == 0
    progress = pd.read_csv(io.StringIO(command("track", "cell.taskprog", "clip.npz")[1])).progress
    assert np.abs(progress - np.linspace(0, 1, 60)).mean() < 0.1
    assert {file.suffix for file in tmp_path.rglob("*.*")} == {".mp4", ".npz", ".taskprog"}


@pytest.mark.isolated
def test_a_phones_rotation_and_uneven_times_are_read(pictures, tmp_path):
    data = bytearray(film(tmp_path / "phone.mp4", [np.rot90(picture).copy() for picture in pictures[:12]]).read_bytes())
    struct.pack_into(">9i", data, data.rindex(b"tkhd") + 44, 0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30)
    table = data.rindex(b"stts")
    (step,) = struct.unpack_from(">I", data, table + 16)
    data[table + 8 : table + 20] = struct.pack(">5I", 2, 6, step // 2, 6, step * 3 // 2)
    for box in (b"stts", b"stbl", b"minf", b"mdia", b"trak", b"moov"):
        at = data.rindex(box) - 4
        struct.pack_into(">I", data, at, struct.unpack_from(">I", data, at)[0] + 8)
    (tmp_path / "phone.mp4").write_bytes(data)
    recording = tp.read_recording(tmp_path / "phone.mp4")
    assert np.diff(recording.times)[[0, -1]] == pytest.approx([1 / 60, 1 / 20], abs=1e-3) and height(recording) > 0.8


@pytest.mark.isolated
def test_joints_out_of_the_picture_are_unseen_and_bad_videos_are_named(pictures, tmp_path):
    recording = tp.read_recording(film(tmp_path / "top.mp4", [picture[:330].copy() for picture in pictures[:10]]))
    seen = dict(zip(recording.joints, np.isfinite(recording.positions[..., 0]).mean(axis=0)))
    assert seen["FootLeft"] == 0 < seen["ShoulderLeft"]
    (tmp_path / "cut.mp4").write_bytes((tmp_path / "top.mp4").read_bytes()[:2000])
    for file, words in (
        (tmp_path / "cut.mp4", "not a whole video"),
        (film(tmp_path / "dark.mp4", [0 * pictures[0]] * 9), "Nobody"),
    ):
        with pytest.raises(tp.TaskprogError, match=words):
            tp.read_recording(file)


@pytest.mark.isolated
@pytest.mark.parametrize("stream", [False, True])
def test_a_camera_drops_pictures_rather_than_lagging(pictures, tmp_path, server, stream):
    file = film(tmp_path / "quick.mkv", pictures * 8, rate=120)
    with Camera(f"{server}/quick.mkv" if stream else file, latency=0.1, save_video=tmp_path / "kept.mp4") as camera:
        frames = list(camera.frames(60))
    assert camera.finished and not camera.live and 2 < len(frames) < 450 and any(frame.seen for frame in frames)
    assert frames[-1].time - frames[0].time == pytest.approx(4, abs=0.5) and camera.delay > 0.1
    assert (tmp_path / "kept.mp4").stat().st_size


@pytest.mark.isolated
def test_record_watch_run_and_doctor_take_a_camera(pictures, command):
    film("clip.mp4", pictures + pictures[::-1], rate=15)
    assert command("record", "take.npz", "--camera", "clip.mp4", "--seconds", 5)[0] == 0
    assert command("learn", "take.npz", "--whole", "-o", "cell.taskprog")[0] == 0
    assert any(
        json.loads(line)["seen"]
        for line in command("watch", "cell.taskprog", "--camera", "clip.mp4", "--seconds", 2)[1].splitlines()
        if "seen" in line
    )
    assert "clip.mp4" in command("run", "--camera", "clip.mp4", "--seconds", 1)[2]
    assert json.loads(command("doctor", "--camera", "clip.mp4", "--json")[1])[-1]["ready"]
    status, out, _ = command("doctor", "--camera", "99")
    assert status == 1 and "Cannot open camera 99" in out


@pytest.mark.isolated
def test_a_realsenses_depth_places_the_person_in_the_room(pictures, tmp_path):
    need(importlib.util.find_spec("pyrealsense2"), "pyrealsense2")
    import pyrealsense2 as rs

    lens, device, (rows, columns, _) = rs.intrinsics(), rs.software_device(), pictures[0].shape
    lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy = columns, rows, 400, 400, columns / 2, rows / 2
    streams = []
    for number, (kind, form, size) in enumerate(
        [(rs.stream.depth, rs.format.z16, 2), (rs.stream.color, rs.format.rgb8, 3)]
    ):
        stream, sensor = rs.video_stream(), device.add_sensor(kind.name)
        stream.type, stream.uid, stream.fmt, stream.bpp, stream.fps = kind, number, form, size, 30
        stream.width, stream.height, stream.intrinsics = columns, rows, lens
        streams.append((sensor, sensor.add_video_stream(stream), size))
    streams[0][0].add_read_only_option(rs.option.depth_units, 0.001)
    same = rs.extrinsics()
    same.rotation, same.translation = np.eye(3).ravel().tolist(), [0, 0, 0]
    streams[0][1].register_extrinsics_to(streams[1][1], same)
    recorder = rs.recorder(str(tmp_path / "room.db3"), device)
    for sensor, profile, _ in streams:
        sensor.open(profile)
        sensor.start(lambda frame: None)
    for number, picture in enumerate(pictures[:10]):
        for (sensor, profile, size), pixels in zip(
            streams, (np.full((rows, columns), 3000, np.uint16), picture[..., ::-1].copy())
        ):
            frame = rs.software_video_frame()
            frame.bpp, frame.stride, frame.pixels, frame.depth_units = size, size * columns, pixels, 0.001
            frame.timestamp, frame.domain, frame.frame_number = (
                33.3 * number,
                rs.timestamp_domain.hardware_clock,
                number,
            )
            frame.profile = profile.as_video_stream_profile()
            sensor.on_video_frame(frame)
        time.sleep(0.035)
    for sensor, _, _ in streams:
        sensor.stop()
        sensor.close()
    del recorder
    recording = tp.read_recording(tmp_path / "room.db3")
    assert np.nanmedian(recording.positions[:, recording.joints.index("HipLeft"), 2]) == pytest.approx(3.07, abs=0.2)
    assert Camera(tmp_path / "room.db3").located and height(recording) > 0.5


def test_a_ros_bag_is_not_taken_for_a_cameras(tmp_path):
    (tmp_path / "cell.bag").write_bytes(b"#ROSBAG V2.0\n topic=/joint_states")
    with pytest.raises(tp.TaskprogError, match="If it is a ROS bag"):
        tp.read_recording(tmp_path / "cell.bag")


@pytest.mark.isolated
def test_hands_are_found_with_no_body_and_keep_their_sides_when_one_leaves(models, command):
    lefts = [(200 - 40 * min(step, 24 - step), 360) for step in range(25)]  # out of the picture, and back
    film("bench.mp4", [bench(left, (400 + 4 * step, 340)) for step, left in enumerate(lefts)], rate=10)
    assert command("convert", "bench.mp4", "--see", "hands", "-o", "bench.npz")[0] == 0
    recording = tp.read_recording("bench.npz")
    joint = dict(zip(recording.joints, recording.positions.swapaxes(0, 1)))
    left, right = (recording.signals[f"{side} in picture"] for side in ("left", "right"))
    assert np.isnan(left[8:17]).all() and np.isnan(joint["WristLeft"][8:17]).all()
    assert left[[0, -1], 0] == pytest.approx(200 / 640, abs=0.03)
    assert right[:, 0] == pytest.approx((400 + 4 * np.arange(25)) / 640, abs=0.03)
    assert (joint["MiddleTipRight"] - joint["WristRight"])[:, 1] == pytest.approx(0.18, abs=0.04)
    assert (joint["WristLeft"] - joint["WristRight"])[0, 0] == pytest.approx(0.22, abs=0.05)
    assert joint["ThumbTipRight"][0, 0] > joint["PinkyTipRight"][0, 0]
    with pytest.raises(tp.TaskprogError, match="No hand was found"):
        tp.read_recording("bench.mp4", see="hands", region=(0, 0, 1, 0.2))


@pytest.mark.isolated
def test_a_real_left_hand_is_left_and_its_mirror_image_right(models, tmp_path):
    import cv2

    clip = cv2.VideoCapture(str(FILES / "people.mp4"))
    hand = [clip.read()[1][665:785, 135:255].copy() for _ in range(171)][-1]
    hand = cv2.resize(hand, (480, 480), interpolation=cv2.INTER_CUBIC)
    sides = film(tmp_path / "hand.mp4", [hand, 0 * hand, hand[:, ::-1].copy()], rate=1)
    recording = tp.read_recording(sides, see="hands")
    wrists = recording.positions[:, [recording.joints.index(f"Wrist{side}") for side in ("Left", "Right")], 0]
    assert np.isfinite(wrists).tolist() == [[True, False], [False, False], [False, True]]


def test_a_hand_keeps_its_side_through_wrong_votes_and_a_wrong_start_is_corrected():
    def hand(x, votes, time):
        return Hand(np.random.default_rng(0).normal(0, 30, (21, 3)) + np.array([x, 0, 0]), votes, time)

    sides = Sides()
    for now in np.arange(0, 1, 0.1):  # both look like left hands, and at first the wrong one more so
        one, other = hand(100, 0.9 if now else 0.1, now), hand(500, 0.3, now)
        assert sides.sort([other, one], now) == [one, other] or not now
    for now in (1.0, 1.1, 1.2):
        assert sides.sort([alone := hand(500, 0.3, now)], now) == [None, alone]
