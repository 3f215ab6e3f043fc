"""The layouts that a maker's own reader knows, and workbooks."""

import gzip
from datetime import datetime, timedelta

import numpy as np
import pytest
from recorders import MARKERS, TRUTH, UPRIGHT, azure, motive, qualisys, trc, vicon, wide, write_xlsx

import taskprog as tp


@pytest.fixture
def read(tmp_path):
    def read(text, name="trial.txt", **options):
        (tmp_path / name).write_bytes(text.encode())
        return tp.read_recording(tmp_path / name, **options)

    return read


def assert_stands(recording):
    assert recording.joints == MARKERS
    np.testing.assert_allclose(recording.positions, UPRIGHT, atol=1e-6)
    np.testing.assert_allclose(recording.times - recording.times[0], np.arange(20) / 100, atol=1e-9)


DEVICES = "Devices\n1000\n,,Plate - Force,,\nFrame,Sub Frame,Fx,Fy,Fz\n,,N,N,N\n" + "1,0,0.5,0.5,700\n" * 500 + "\n"
LAYOUTS = {
    "trc": trc(),
    "vicon": vicon(),
    "vicon among other sections": DEVICES + vicon() + DEVICES.replace("Devices", "Segments"),
    "motive": motive(),
    "qualisys": qualisys(),
    "qualisys with kinds": qualisys(kinds=True),
    "qualisys without times": qualisys(times=False),
    "qualisys without column names": qualisys(header=False),
    "qualisys with only numbers and kinds": qualisys(header=False, times=False, kinds=True),
}


def as_a_spreadsheet_saves(text):
    """With a title, semicolons, decimal commas, rows of one width, a byte-order mark and Windows' line ends."""
    rows = [line.split("\t" if "\t" in text else ",") for line in ["Monday", "", *text.splitlines()]]
    width = max(map(len, rows))
    return "\ufeff" + "".join(";".join(row + [""] * (width - len(row))).replace(".", ",") + "\r\n" for row in rows)


@pytest.mark.parametrize("saved", [str, as_a_spreadsheet_saves])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_makers_table_is_known_by_its_top(read, caplog, layout, saved):
    assert_stands(read(saved(LAYOUTS[layout])))
    assert not caplog.records


def test_a_step_column_added_to_a_makers_table_is_read(read):
    lines = vicon().splitlines()
    added = ["", "", "", "Step", "", "REACH", *["reach"] * 9, *["grip"] * 10]
    recording = read("".join(f"{line},{cell}\n" for line, cell in zip(lines, added)))
    assert recording.milestones == (("reach", 0.01), ("grip", 0.11))


def test_a_trc_row_may_end_at_its_last_seen_marker(read):
    lines = trc().splitlines()
    lines[-3] = "\t".join(lines[-3].split("\t")[:11])
    unseen = np.isnan(read("\n".join(lines) + "\n", "trial.trc").positions[..., 0])
    assert np.argwhere(unseen).tolist() == [[2, 2], [3, 2], [17, 3]]


def test_a_trc_with_z_up_is_announced(read, caplog):
    read(trc(z_up=True))
    assert "set up (--up) to z" in caplog.text
    assert_stands(read(trc(z_up=True), up="z"))


def test_subjects_that_share_marker_names_are_bodies(read):
    text = vicon(["Anna:CROWN", "Anna:SOLE", "Ben:CROWN", "Ben:SOLE"])
    with pytest.raises(tp.TaskprogError, match=r"--body.*Anna.*Ben"):
        read(text)
    recording = read(text, body="Ben")
    assert recording.joints == ("CROWN", "SOLE")
    np.testing.assert_allclose(recording.positions, UPRIGHT[:, 2:], atol=1e-6)


def test_motives_bones_are_joints(read):
    text = motive("Bone", ["Anna 2:Head", "Anna 2:LUArm", "Anna 2:LFArm", "Anna 2:LFoot"])
    assert read(text).joints == ("Head", "ShoulderLeft", "ElbowLeft", "FootLeft")
    with pytest.raises(tp.TaskprogError, match="global coordinates"):
        read(text.replace("Meters", "Meters,Coordinate Space,Local"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (DEVICES, "no markers"),
        (trc().replace("Frame#", "Row"), "column names are missing"),
        (trc().replace("\tmm", "\tfeet"), "'feet'.*--units"),
        (trc().replace("100.250000", "oops", 1), "Line 9 has 'oops' in column 'CROWN X'"),
        (vicon().replace("\n100\n", "\n\n"), "--rate"),
        (qualisys(header=False).replace("\tSOLE", ""), "does not fit 3 markers"),
    ],
    ids=lambda value: value[:25],
)
def test_a_fault_in_a_makers_table_is_named(read, text, cause):
    with pytest.raises(tp.TaskprogError, match=cause):
        read(text)


def test_caliscopes_points_and_frames(read):
    rows = [(frame, point) for frame in (4, 5, 7) for point in range(3)]
    text = "".join(f"{row},{f},{p},0.{p + 1},0.2,1.{f}\n" for row, (f, p) in enumerate(rows))
    recording = read(",sync_index,point_id,x_coord,y_coord,z_coord\n" + text, rate=10)
    assert (recording.joints, recording.times.tolist()) == (("0", "1", "2"), [0.4, 0.5, 0.7])
    assert recording.positions[2, 1].tolist() == [0.2, 1.7, -0.2]
    assert len(read(",frame,marker_id,x_coord,y_coord,z_coord\n" + text, rate=10)) == 3
    with pytest.raises(tp.TaskprogError, match=r"'led_id'.*call it joint"):
        read(",shot,led_id,x_coord,y_coord,z_coord\n" + text, rate=10)


def test_numbered_landmarks_of_a_person_who_leans(read, caplog):
    landmarks = np.tile([0.5, 0.3, -0.45, 0.9], (3, 33, 1))
    landmarks[:, 23:, 1:3] = 0.5, 0
    landmarks[:, 1::2, 0] += 0.1
    landmarks[1, 16, 3] = 0.1
    header = ",".join(f"{field}{number}" for number in range(1, 34) for field in "xyzv")
    recording = read("\n".join([header, *(",".join(map(str, row.ravel())) for row in landmarks), ""]), rate=30)
    assert recording.positions[0, 0].tolist() == [-0.5, -0.3, -0.45] and "image coordinates" in caplog.text
    assert np.argwhere(np.isnan(recording.positions[..., 0])).tolist() == [[1, recording.joints.index("WristRight")]]


def test_azures_json(read):
    recording = read(azure(1), "take.json")
    assert (recording.joints, recording.duration) == (("SpineBase", "Head"), pytest.approx(0.1, abs=1e-5))
    np.testing.assert_allclose(recording.positions[:2, 0], [(-0.01, -0.1, 2), [np.nan] * 3])
    assert read(azure(1, 2), "take.json", body=2).positions[0, 0, 0] == pytest.approx(-0.02)
    faults = {
        azure(1, 2): "--body",
        azure(): "No frame holds a body",
        azure(1).replace(', "HEAD"]', "]"): "2 joints, not 1",
        azure(1).replace("33333", "1" + "0" * 400): "frames.1.timestamp_usec",
        '{"frames": ' + "[" * 100_000: "not a whole file",
        '{"people": []}': "neither an Azure Kinect's nor a ZED's",
    }
    for text, cause in faults.items():
        with pytest.raises(tp.TaskprogError, match=cause):
            read(text, "take.json")


@pytest.mark.parametrize("start", [0.0, datetime(2024, 3, 4, 10), timedelta(minutes=59, seconds=59)], ids=str)
def test_a_workbook_holds_a_recording_and_its_marks(tmp_path, start):
    times = TRUTH.times if start == 0 else [start + timedelta(seconds=time) for time in TRUTH.times]
    table = wide(positions=TRUTH.positions[:, 8:12], joints=TRUTH.joints[8:12], time=times)
    marks = [["Monday"], [], ["Start", "Stop", "Task"], [0.5, 1.5, "stamp"], [1, None, "ink"]]
    write_xlsx(path := tmp_path / "study.xlsx", notes=[["Anna, at her desk"]], joints=table, marks=marks)
    recording = tp.read_recording(path, marks=path)
    np.testing.assert_allclose(recording.positions, TRUTH.positions[:, 8:12])
    np.testing.assert_allclose(recording.times - recording.times[0], TRUTH.times, atol=1e-3)
    assert (recording.spans.tolist(), recording.milestones) == ([[15, 45]], (("ink", recording.times[30]),))


def test_a_workbook_that_leaves_the_answer_open_is_refused(tmp_path):
    table = wide().iloc[:5, :4]
    write_xlsx(tmp_path / "two.xlsx", Monday=table, Tuesday=table)
    write_xlsx(tmp_path / "empty.xlsx", Monday=[])
    write_xlsx(tmp_path / "wide.xlsx", Monday=[[None] * 16_000 + [1], *[[1]] * 700])
    (tmp_path / "old.xls").touch()
    faults = {"two.xlsx": "Monday.*Tuesday", "empty.xlsx": "is empty", "wide.xlsx": "limit", "old.xls": r"\.xlsx"}
    for name, cause in faults.items():
        with pytest.raises(tp.TaskprogError, match=cause):
            tp.read_recording(tmp_path / name)


HEAD = (0.1, 1.7, -0.2)
REPORTED = {  # file: options, frames, rate, a joint, its first position, and how many positions are unseen
    "c3d_screen_minus_z.c3d": ({}, 5, 100, "TOPHEAD", HEAD, 0),
    "c3d_first_frame_zero.c3d": ({}, 5, 100, "TOPHEAD", HEAD, 0),
    "c3d_trial_fields_2x1.c3d": ({}, 5, 100, "TOPHEAD", HEAD, 0),
    "c3d_over_65535_frames.c3d.gz": ({}, 66_000, 100, "TOPHEAD", HEAD, 0),
    "mediapipe_numbered_leaning.csv": ({"rate": 30}, 5, 30, "Nose", (-0.5, -0.2, -0.45), 1),
    "long_point_id_x_coord.csv": ({"rate": 30}, 5, 30, "0", (0.3, 1.6, -0.1), 0),
    "holistic_zeros_for_lost_hand.csv": ({}, 6, 30, "right_hand_0", (-0.34, -0.7, 0.001), 6),
    "holistic_hand_visibility_zero.csv": ({}, 6, 30, "right_hand_0", (-0.34, -0.7, 0.001), 0),
    "qualisys_zero_gap.tsv": ({}, 6, 200, "TOPHEAD", HEAD, 2),
    "qualisys_no_column_header.tsv": ({}, 6, 200, "TOPHEAD", HEAD, 0),
    "markers_metres_z_up.csv": ({"up": "z"}, 5, 100, "TOPHEAD", HEAD, 0),
    "opensim.trc": ({}, 5, 60, "WristRight", (0.4, 1.1, -0.3), 0),
    "opensim_trc_renamed.txt": ({}, 5, 60, "Head", HEAD, 0),
    "vicon_nexus.csv": ({}, 5, 100, "TOPHEAD", HEAD, 0),
    "motive.csv": ({}, 5, 120, "Tool", (0.5, 0.9, -0.3), 0),
    "freemocap_hand_mm.csv": ({"rate": 30}, 5, 30, "right_hand_wrist", (-0.04, 0.64, 0.07), 0),
    "azure_offline.json": ({}, 3, 30, "SpineBase", (-0.01, -0.1, 2), 0),
    "table.xlsx": ({}, 5, 30, "Head", HEAD, 0),
}


@pytest.mark.parametrize("name", REPORTED)
def test_reported_samples(shared, tmp_path, name):
    options, frames, rate, joint, position, unseen = REPORTED[name]
    content = (shared / "samples" / "reported" / name).read_bytes()
    (path := tmp_path / name.removesuffix(".gz")).write_bytes(gzip.decompress(content) if ".gz" in name else content)
    recording = tp.read_recording(path, **options)
    assert (len(recording), np.isnan(recording.positions[..., 0]).sum()) == (frames, unseen)
    assert (frames - 1) / recording.duration == pytest.approx(rate, rel=1e-3)
    assert recording.positions[0, recording.joints.index(joint)] == pytest.approx(position)
