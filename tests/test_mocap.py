"""C3D and BVH files."""

import sys

import numpy as np
import pytest
from recorders import bvh, write_c3d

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
