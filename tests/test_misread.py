"""Layouts that were once misread: the published ones in ../shared, and their kinds on synthetic data."""

import json

import numpy as np
import pandas as pd
import pytest
from recorders import TRUTH, snake, wide
from test_tables import assert_is_truth, read  # noqa: F401
from typer.testing import CliRunner

import taskprog as tp
from taskprog.cli.main import app
from taskprog.motion.joints import ZED_ORDERS

PUBLISHED = {  # rate to give, joints, frames, seconds, and one joint's first position
    "vr_euler_columns.csv": (None, 3, 5, 0.16, "Headset", (0.1, 1.6, 0.2)),
    "freemocap_body_prefix.csv": (30, 13, 5, 0.133, "Nose", (0, 0.1, -2.9)),
    "freemocap_by_frame.csv": (30, 13, 5, 0.133, "Nose", (0, 1.6, 0.1)),
    "freemocap_two_trajectories.csv": (30, 13, 3, 0.067, "Nose", (0, 1.6, 0.1)),
    "deeplabcut_3d.csv": (30, 13, 5, 0.133, "Nose", (0, 1.6, 0.1)),
    "names_above_axes_sec_nsec.csv": (None, 13, 5, 0.16, "Nose", (0, 0.4, 2.1)),
    "captury.csv": (50, 8, 5, 0.08, "ShoulderRight", (-0.18, 1.4, 0)),
    "azure_p0_posx.csv": (None, 32, 5, 0.16, "Head", (0, 1.52, 1)),
    "zed_bodies.json": (None, 18, 5, 0.4, "Nose", (0, 0.4, -1.9)),
    "xsens.mvnx": (None, 23, 5, 0.067, "Head", (0, 1.58, 0)),
    "anipose_3d.csv": (30, 13, 5, 0.133, "Nose", (0, 1.6, 0.1)),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_layout_is_read(shared, name):
    rate, joints, frames, seconds, joint, position = PUBLISHED[name]
    recording = tp.read_recording(shared / "samples/misread" / name, rate=rate)
    assert recording.positions.shape == (frames, joints, 3) and not recording.signals
    assert recording.duration == pytest.approx(seconds, abs=1e-3)
    np.testing.assert_allclose(recording.positions[0, recording.joints.index(joint)], position, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "rate", "cause"),
    [
        ("pixels_labelled_m.trc", None, "m tall.*pixels.*--units"),
        ("anipose_close_points.csv", 30, "--units"),
        ("freemocap_by_frame.csv", None, "--rate"),
        ("openpose_000000000000_keypoints.json", None, "one frame of flat points"),
    ],
)
def test_a_published_layout_is_refused_for_its_true_cause(shared, name, rate, cause):
    with pytest.raises(tp.TaskprogError, match=cause):
        tp.read_recording(shared / "samples/misread" / name, rate=rate)


def test_the_most_telling_column_names_the_tasks(tmp_path):
    TRUTH.save(tmp_path / "take.npz")
    (tmp_path / "marks.csv").write_text("name,actions,operation,start,end\nAnna,a;b,pick,0,1\nAnna,c,pack,1,2\n")
    assert tp.read_recording(tmp_path / "take.npz", marks=tmp_path / "marks.csv").labels == ("pick", "pack")


@pytest.mark.parametrize(("unit", "scale"), [("m", 400), ("mm", 1), ("cm", 1000)])
def test_a_stated_unit_is_held_against_the_bones(read, unit, scale):  # noqa: F811
    table = wide(lambda joint, axis: f"{joint}_{axis} ({unit})", scale * TRUTH.positions)
    with pytest.raises(tp.TaskprogError, match="m tall"):
        read(table)
    assert_is_truth(read(table, units=1 / scale))


def test_a_prefix_hides_no_name(read):  # noqa: F811
    assert_is_truth(read(wide(lambda joint, axis: f"my_tracker.{snake(joint)}_{axis}")))
    two = [wide(lambda joint, axis, who=who: f"{who}_{joint}_{axis}") for who in ("a", "b")]
    with pytest.raises(tp.TaskprogError, match="several people"):
        read(two[0].join(two[1].drop(columns="time")))


def test_names_may_stand_above_the_axes(read):  # noqa: F811
    rows = wide().to_csv(index=False, header=False)
    assert_is_truth(read("," + ",,,".join(TRUTH.joints) + "\ntime" + ",X,Y,Z" * 25 + "\n" + rows))


def test_flat_points_in_pixels_stand_upright_at_a_person_s_size(read):  # noqa: F811
    recording = read(wide(positions=TRUTH.positions * (400, -400, 0) + 500).filter(regex="time|_[XY]"))
    rise = recording.positions[0, 3] - recording.positions[0, 0]
    assert 0.5 < rise[1] < 0.9 and not recording.positions[..., 2].any()


def test_a_zed_s_json_and_an_unknown_one(tmp_path):
    pose = [TRUTH.positions[0, TRUTH.joints.index(j) if j in TRUTH.joints else 3].tolist() for j in ZED_ORDERS[1]]
    frames = {str(n): {"timestamp": n * 10**8, "body_list": [{"id": 0, "keypoint": pose}] * (n != 1)} for n in range(4)}
    (file := tmp_path / "bodies.json").write_text(json.dumps(frames))
    recording = tp.read_recording(file)
    assert recording.positions[0].tolist() == pose and np.isnan(recording.positions[1]).all()
    file.write_text('{"name": "settings"}')
    with pytest.raises(tp.TaskprogError, match="neither an Azure Kinect's nor a ZED's"):
        tp.read_recording(file)


WAVE, ROWS = np.sin(5 * TRUTH.times), np.arange(len(TRUTH))
TOOLS = {"acc_x": WAVE, "acc_y": -WAVE, "acc_z": 9.8 + WAVE, "screw_ok": np.isin(ROWS, [30, 31, 60]), "items": 3}


@pytest.mark.parametrize("joints", [True, False])
def test_columns_bring_signals_and_events(read, joints, tmp_path):  # noqa: F811
    table = (wide() if joints else wide()[["time"]]).assign(**TOOLS, counter=ROWS, remark="fine")
    recording = read(table.assign(event=np.where(ROWS == 9, "scan;beep", "")))
    assert len(recording.joints) == 25 * joints and list(recording.signals) == ["acc", "items"]
    np.testing.assert_allclose(recording.signals["acc"][:, 0], WAVE)
    assert [(name, round(30 * time)) for name, time in recording.events] == [
        *(("scan", 9), ("beep", 9), ("screw_ok", 30), ("screw_ok", 60))
    ]
    said = CliRunner().invoke(app, ["info", str(tmp_path / "table.csv")]).stdout
    assert all(column in said for column in (*TOOLS, "counter", "remark"))


def test_a_second_table_is_joined_at_its_own_rate(tmp_path):
    TRUTH.replace(times=TRUTH.times + 1000).save(tmp_path / "take.npz")
    fast = np.arange(0, 5, 1 / 300)
    tool = pd.DataFrame({"time": 1e6 + 1e3 * fast, "torque": np.sin(5 * fast), "event": np.where(fast == 2, "ok", "")})
    tool.to_csv(tmp_path / "tool.csv", sep=";", decimal=",", index=False)
    recording = tp.read_recording(tmp_path / "take.npz", signals=tmp_path / "tool.csv")
    np.testing.assert_allclose(recording.signals["torque"][1:-1, 0], WAVE[1:-1], atol=0.02)
    assert recording.events == (("ok", 1002.0),)
    tool.assign(time=fast).to_csv(tmp_path / "tool.csv", index=False)
    with pytest.raises(tp.TaskprogError, match="one clock"):
        tp.read_recording(tmp_path / "take.npz", signals=tmp_path / "tool.csv")


@pytest.mark.parametrize("joints", [True, False])
def test_a_saved_table_keeps_signals_events_and_skipped_steps(tmp_path, joints):
    signals = {"time x": np.c_[WAVE, ROWS], "=on": ROWS == 5, "Head": np.nan * WAVE}
    recording = tp.Recording(
        *((TRUTH.positions, TRUTH.times, TRUTH.joints) if joints else (None, TRUTH.times, ())),
        spans=[(0, 90)],
        signals=signals,
        events=[("a;b", 0.51), ("c", 0.511)],
        skipped=[("cover", 1.0)],
    )
    recording.save(tmp_path / "take.csv")
    back = tp.read_recording(tmp_path / "take.csv")
    assert list(back.signals) == list(signals) and back.skipped == recording.skipped
    assert [(name, round(time, 6)) for name, time in back.events] == list(recording.events)
    for name in signals:
        np.testing.assert_allclose(back.signals[name], recording.signals[name])
