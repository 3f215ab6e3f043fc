"""C3D and BVH files."""

import struct
import sys

import numpy as np
import pytest
from recorders import STANDING, UPRIGHT, bvh, write_c3d

import taskprog as tp

pytestmark = pytest.mark.filterwarnings("ignore:No analog data")
MARKERS = np.random.default_rng(0).uniform(100, 1500, (20, 4, 3))


def test_c3d_is_in_metres_with_y_up_and_gaps_unseen(tmp_path):
    markers = MARKERS.copy()
    markers[5:8, 1] = np.nan
    write_c3d(tmp_path / "trial.c3d", ["STRN", "RSHO", "RHAN", "LHAN"], markers)
    recording = tp.read_recording(tmp_path / "trial.c3d")
    assert recording.joints == ("STRN", "RSHO", "RHAN", "LHAN")
    np.testing.assert_allclose(recording.positions, markers[..., [0, 2, 1]] * (1e-3, 1e-3, -1e-3), rtol=1e-6)
    np.testing.assert_allclose(recording.times, np.arange(20) / 100)


def test_c3d_subjects_are_bodies(tmp_path):
    write_c3d(tmp_path / "trial.c3d", ["A:STRN", "A:RHAN", "B:STRN", "B:RHAN"], MARKERS)
    with pytest.raises(tp.TaskprogError, match="--body"):
        tp.read_recording(tmp_path / "trial.c3d")
    recording = tp.read_recording(tmp_path / "trial.c3d", body="B")
    assert recording.joints == ("STRN", "RHAN")
    np.testing.assert_allclose(recording.positions[..., 0], MARKERS[:, 2:, 0] / 1000, rtol=1e-6)


@pytest.mark.parametrize(("size", "translating"), [(1, False), (1, True), (0.01, False), (10, False), (0.3937, False)])
def test_bvh_follows_the_tree(tmp_path, size, translating):
    (tmp_path / "wave.bvh").write_text(bvh(size=size, translating=translating), encoding="utf-8")
    recording = tp.read_recording(tmp_path / "wave.bvh")
    assert recording.joints == ("SpineBase", "ClavicleLeft", "ShoulderLeft", "ElbowLeft", "HandLeft")
    np.testing.assert_allclose(recording.positions[[0, 3], -1], [(0.74, 1.4, 0), (0.18, 1.96, 0)], atol=1e-4)
    np.testing.assert_allclose(recording.times, np.arange(4) / 120)


def test_bvh_in_a_unit_of_its_own_asks_for_it(tmp_path):
    (tmp_path / "wave.bvh").write_text(bvh(size=0.2), encoding="utf-8")
    with pytest.raises(tp.TaskprogError, match=r"--units.*0\.05\d? would"):
        tp.read_recording(tmp_path / "wave.bvh")
    assert tp.read_recording(tmp_path / "wave.bvh", units=0.05).positions[0, 0, 1] == pytest.approx(0.9)


@pytest.mark.parametrize(("name", "library"), [("trial.c3d", "c3d"), ("wave.bvh", "bvhio")])
def test_without_the_extra_the_message_names_it(tmp_path, monkeypatch, name, library):
    monkeypatch.setitem(sys.modules, library, None)
    (tmp_path / name).touch()
    with pytest.raises(tp.TaskprogError, match=r"taskprog\[mocap\]"):
        tp.read_recording(tmp_path / name)


@pytest.mark.parametrize(("screen", "advice"), [("-Z", "upside down"), ("+Y", "set up (--up) to z"), ("+Z", None)])
def test_a_c3ds_screen_axis_is_held_against_its_markers(tmp_path, caplog, screen, advice):
    write_c3d(tmp_path / "trial.c3d", list("ABCD"), np.nan_to_num(STANDING), screen)
    positions = tp.read_recording(tmp_path / "trial.c3d").positions
    assert advice in caplog.text if advice else not caplog.records
    np.testing.assert_allclose(positions, STANDING / 1000 if screen == "+Y" else UPRIGHT, atol=1e-6)


def bare_c3d(frames, first, last, count, trial=None, markers=1):
    """A file padded to whole blocks, with these numbers in its header, in POINT:FRAMES and in 2 by 1 TRIAL fields."""

    def entry(group, name, body):
        return struct.pack("bb", len(name), group) + name + struct.pack("<h", len(body) + 3) + body + b"\0"

    parameters = entry(-1, b"POINT", b"") + entry(-2, b"TRIAL", b"")
    for name, number in (b"USED", markers), (b"FRAMES", count):
        parameters += entry(1, name, struct.pack("<bbH", 2, 0, number))
    for name, number in (b"SCALE", -1), (b"RATE", 100):
        parameters += entry(1, name, struct.pack("<bbf", 4, 0, number))
    for name, number in zip((b"ACTUAL_START_FIELD", b"ACTUAL_END_FIELD"), trial or ()):
        parameters += entry(2, name, struct.pack("<bbbbI", 2, 2, 2, 1, number))
    header = struct.pack("<BBHHHHHfHHf", 2, 80, markers, 0, first, last, 0, -1, 3, 0, 100)
    points = np.tile(np.array([0.1, 0.2, 1.7, 0], "<f4"), frames * markers).tobytes()
    blocks = header, b"\1\x50\1\x54" + parameters, points
    return b"".join(block + bytes(-len(block) % 512) for block in blocks)


@pytest.mark.parametrize(
    ("frames", "numbers"),
    [
        (5, (0, 4, 5)),
        (5, (101, 105, 5)),
        (5, (1, 5, 5, (1, 5))),
        (5, (65_535, 65_535, 5, (70_001, 70_005))),
        (65_601, (1, 65_535, 65_535)),
    ],
)
def test_c3d_frames_are_counted_in_every_makers_way(tmp_path, frames, numbers):
    (tmp_path / "trial.c3d").write_bytes(bare_c3d(frames, *numbers))
    positions = tp.read_recording(tmp_path / "trial.c3d").positions
    np.testing.assert_allclose(positions, np.tile([0.1, 1.7, -0.2], (frames, 1, 1)), atol=1e-6)


def test_a_c3d_without_markers_says_so(tmp_path):
    (tmp_path / "plate.c3d").write_bytes(bare_c3d(5, 1, 5, 5, markers=0))
    with pytest.raises(tp.TaskprogError, match="holds no markers"):
        tp.read_recording(tmp_path / "plate.c3d")
