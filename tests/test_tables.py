"""Tables from other recorders, and as spreadsheets save them."""

import csv

import numpy as np
import pandas as pd
import pytest
from recorders import MARKERS, STANDING, TRUTH, headerless, long, snake, wide

import taskprog as tp
from taskprog.motion.joints import SDK_ORDERS

FRAMES = np.arange(len(TRUTH))
AZURE_AXES = np.array([-1000, -1000, 1000])


@pytest.fixture
def read(tmp_path):
    def read(table, **options):
        text = table if isinstance(table, str) else table.to_csv(index=False, lineterminator="\n")
        (tmp_path / "table.csv").write_bytes(text.encode())
        return tp.read_recording(tmp_path / "table.csv", **options)

    return read


def assert_is_truth(recording, lag=1e-3, positions=TRUTH.positions):
    assert sorted(recording.joints) == sorted(TRUTH.joints)
    order = [recording.joints.index(joint) for joint in TRUTH.joints]
    np.testing.assert_allclose(recording.positions[:, order], positions, atol=1e-6)
    np.testing.assert_allclose(recording.times - recording.times[0], TRUTH.times, atol=lag)


def dates(spelling, start="2024-03-04 23:59:58.4"):
    return (pd.Timestamp(start) + pd.to_timedelta(TRUTH.times, unit="s")).strftime(spelling)


@pytest.mark.parametrize(
    "spell",
    [
        lambda joint, axis: f"{joint}_{axis}",
        lambda joint, axis: f"{joint}.{axis}",
        lambda joint, axis: f"{joint}{axis}",
        lambda joint, axis: f"{joint}{axis}".lower(),
        lambda joint, axis: f"{joint} {axis} (m)",
        lambda joint, axis: f"{joint}.Position.{axis}",
        lambda joint, axis: f"{snake(joint)}_{axis.lower()}",
        lambda joint, axis: f"{axis}_{snake(joint).upper()}",
        lambda joint, axis: f"JointType_{joint}_pos_{axis}",
        lambda joint, axis: f"{axis.lower()}{TRUTH.joints.index(joint)}",
    ],
)
def test_column_spellings(read, spell):
    assert_is_truth(read(wide(spell)))


def test_extra_columns_are_ignored(read):
    extra = {"note": "fine, thanks", "HandLeftState": 0, "HandRightState": 0, "gaze_x": 1, "gaze_y": 2}
    extra |= {f"Head_Orientation_{axis}": 0.5 for axis in "XYZ"} | {f"Floor.{axis}": 0.5 for axis in "XYZW"}
    assert_is_truth(read(wide().assign(**extra)))


@pytest.mark.parametrize(
    ("field", "seen", "lost"),
    [
        ("State", 1, 0),
        ("Conf", 0.5, 0),
        ("TrackingState", "Inferred", "NotTracked"),
        ("confidence_level", "K4ABT_JOINT_CONFIDENCE_LOW", "K4ABT_JOINT_CONFIDENCE_NONE"),
        ("visibility", 0.9, 0.01),
        ("tracked", True, False),
    ],
)
def test_tracking_states(read, field, seen, lost):
    states = pd.DataFrame({f"{joint}_{field}": [seen] * len(TRUTH) for joint in TRUTH.joints})
    states.loc[10:19, f"Head_{field}"] = lost
    expected = TRUTH.positions.copy()
    expected[10:20, 3] = np.nan
    assert_is_truth(read(wide().join(states)), positions=expected)


def test_zeros_are_unseen_before_a_camera_but_not_in_a_body_centred_table(read):
    written = TRUTH.positions.copy()
    written[5], written[:, 15] = 0, 0
    assert_is_truth(read(wide(positions=written)), positions=np.where(written == 0, np.nan, written))
    centred = TRUTH.positions - TRUTH.positions[:, :1]
    assert_is_truth(read(wide(positions=centred)), positions=centred)


def test_a_row_with_only_a_time_is_a_frame_with_nobody(read):
    lines = wide().to_csv(index=False).splitlines()
    lines[4] = lines[4].partition(",")[0]
    assert np.isnan(read("\n".join(lines) + "\n").positions).all(axis=(1, 2)).nonzero()[0].tolist() == [3]


@pytest.mark.parametrize("states", [True, False])
def test_kinect_tables_without_a_header(read, states):
    assert_is_truth(read(headerless(states=states)))
    assert_is_truth(read(headerless(lead=False, states=states), rate=30))


def test_other_tables_without_a_header_are_refused(read):
    mediapipe = np.random.default_rng(0).random((40, 100))
    with pytest.raises(tp.TaskprogError, match="Add a header"):
        read(pd.DataFrame(mediapipe).to_csv(index=False, header=False))
    with pytest.raises(tp.TaskprogError, match="No header with joint columns"):
        read(",".join(f"sensor{n}" for n in range(101)) + "\n" + headerless())


def test_azure_kinect(read):
    azure = {"SpineBase": "PELVIS", "SpineMid": "SPINE_NAVEL", "SpineShoulder": "SPINE_CHEST"}
    names = [azure.get(joint, snake(joint).upper()) for joint in TRUTH.joints]
    for layout in (wide, long):
        table = layout(positions=TRUTH.positions * AZURE_AXES, joints=names, timestamp=(1e6 * TRUTH.times).round())
        assert_is_truth(read(table))


def test_a_library_from_a_kinect_tracks_mediapipe(read, caplog):
    shared = [joint for joint in SDK_ORDERS["MediaPipe"] if joint in TRUTH.joints and "Tip" not in joint]
    names = ["_".join(snake(joint).split("_")[::-1]).upper() for joint in shared]
    positions = TRUTH.positions[:, [TRUTH.joints.index(joint) for joint in shared]]
    recording = read(wide(lambda joint, axis: f"{axis}_{joint}", positions * (-1, -1, 1), names))
    assert recording.joints == tuple(shared)
    np.testing.assert_allclose(recording.positions, positions)
    assert not caplog.records

    library = tp.TaskLibrary()
    library.learn(TRUTH)
    tracker = tp.Tracker(library, joints=recording.joints)
    estimates = [tracker.update(pose, time) for pose, time in zip(recording.positions, recording.times)]
    assert estimates[-1].progress > 0.85


@pytest.mark.parametrize(
    "table",
    [
        long(),
        long(joints=range(25)),
        long().sort_values("joint", kind="stable"),
        long().sample(frac=1, random_state=0).sort_values("time", kind="stable"),
        long().assign(time=lambda table: table.time + 1e-5 * (table.index % 25)),
        long(frame=FRAMES, time=TRUTH.times).set_axis(
            ["Frame", "Time", "JointType", "Position.X", "Position.Y", "Position.Z"], axis=1
        ),
    ],
)
def test_long_tables(read, table):
    assert_is_truth(read(table))


def test_long_table_with_missing_rows_or_coarse_stamps(read):
    expected = TRUTH.positions.copy()
    expected[1, 0] = expected[2, 3] = np.nan
    assert_is_truth(read(long().drop([25, 53])), positions=expected)
    assert_is_truth(read(long(time=np.floor(TRUTH.times + 0.4))), lag=0.04)


def two_bodies(layout):
    first, second = 72057594037928001, 72057594037928002  # as floats, these are equal
    worker = layout(time=TRUTH.times, TrackingId=[first] * len(TRUTH))
    bystander = layout(positions=TRUTH.positions + 1, time=TRUTH.times, TrackingId=[second] * len(TRUTH))
    return pd.concat([bystander[bystander.time > 1], worker]).sort_values("time", kind="stable"), first, second


@pytest.mark.parametrize("layout", [wide, long])
def test_several_bodies(read, layout):
    table, first, second = two_bodies(layout)
    with pytest.raises(tp.TaskprogError, match=f"2 bodies.*--body.*{first}.*{second}"):
        read(table)
    with pytest.raises(tp.TaskprogError, match="no body '5'"):
        read(table, body=5)
    with pytest.raises(tp.TaskprogError, match="body column"):
        read(table.drop(columns="TrackingId"))
    assert_is_truth(read(table, body=first))


def test_bodies_side_by_side(read):
    table = wide(lambda joint, axis: f"Body1_{joint}_{axis}")
    other = wide(lambda joint, axis: f"Body2_{joint}_{axis}", TRUTH.positions + 1).drop(columns="time")
    with pytest.raises(tp.TaskprogError, match="--body"):
        read(table.join(other))
    assert_is_truth(read(table.join(other), body=1))
    assert_is_truth(read(table.join(0 * other)))


def test_empty_slots_and_a_changed_id_are_one_person(read, caplog):
    worker = wide(time=TRUTH.times, body=np.where(FRAMES < 50, 3, 8))
    slot = wide(positions=0 * TRUTH.positions, time=TRUTH.times, body=0 * FRAMES)
    assert_is_truth(read(pd.concat([slot, worker]).sort_values("time", kind="stable")))
    assert "read as one person" in caplog.text


def test_frames_polled_twice_are_read_once(read):
    assert_is_truth(read(wide().loc[FRAMES.repeat(1 + FRAMES % 3)]))


@pytest.mark.parametrize(
    ("name", "stamps"),
    [
        ("t", 1.7e9 + TRUTH.times),
        ("Timestamp", (1.7e12 + 1e3 * TRUTH.times).round().astype(int)),
        ("time", 1e3 * TRUTH.times),
        ("timestamps", 1e3 * TRUTH.times),
        ("time", (1e6 * TRUTH.times).round()),
        ("RelativeTime", (1e7 * TRUTH.times).astype(int) + 638_000_000_000_000_000),
        ("stamp", (1e9 * TRUTH.times).astype(int) + 1_700_000_000_000_000_000),
        ("time", 45355.5 + TRUTH.times / 86400),
        ("Time (ms)", 1e3 * TRUTH.times),
        ("Milliseconds", 1e3 * TRUTH.times),
        ("time", dates("%Y-%m-%dT%H:%M:%S.%f+01:00")),
        ("Date", dates("%d/%m/%Y %H:%M:%S.%f")),
        ("Date", dates("%m/%d/%Y %I:%M:%S.%f %p")),
        ("Date", dates("%d.%m.%Y %H:%M:%S,%f")),
        ("Date", dates("%d %b %Y %H:%M:%S.%f")),
        ("time", dates("%H:%M:%S.%f")),
        ("time", dates("%H:%M:%S:%f").str[:-3]),
        ("time", dates("%M:%S.%f")),
    ],
)
def test_times(read, name, stamps):
    assert_is_truth(read(wide(**{name: stamps})))


@pytest.mark.parametrize("stamps", [dates("%Y-%m-%d %H:%M:%S"), np.floor(TRUTH.times + 0.7), TRUTH.times.round(1)])
def test_coarse_stamps_are_spread_out(read, stamps):
    assert_is_truth(read(wide(time=stamps)), lag=0.04)


@pytest.mark.parametrize(
    ("columns", "option", "remedy"),
    [
        ({"frame": FRAMES + 7}, "--rate", {"rate": 30}),
        ({"note": FRAMES}, "--rate", {"rate": 30}),
        ({"time": FRAMES}, "--rate", {"rate": 30}),
        ({"time": ["1.60406E+12"] * len(TRUTH)}, "--rate", {"rate": 30}),
        ({"time": dates("%Y-%m-%d %H:%M")}, "--rate", {"rate": 30}),
        ({"time (min)": TRUTH.times / 60}, "--rate", {"rate": 30}),
    ],
)
def test_an_unknown_rate_is_asked_for(read, columns, option, remedy):
    with pytest.raises(tp.TaskprogError, match=option):
        read(wide(**columns))
    assert_is_truth(read(wide(**columns), **remedy))


def test_microseconds_or_ticks_are_asked_about(read):
    table = wide(time=FRAMES * 66_667)
    with pytest.raises(tp.TaskprogError, match="--time-unit"):
        read(table)
    assert read(table, time_unit="us").duration == pytest.approx(99 / 15, rel=1e-4)


def test_dropped_frames_keep_their_gap(read):
    kept = np.delete(FRAMES, [3, 4, 40])
    for table, rate in (wide(frame=FRAMES), 30), (wide(time=FRAMES), 30), (wide(time=1e3 * TRUTH.times), None):
        np.testing.assert_allclose(read(table.loc[kept], rate=rate).times, TRUTH.times[kept])


@pytest.mark.parametrize("scale", [100, 1000, 1 / 0.0254])
def test_length_units_are_told_from_the_body(read, scale):
    assert_is_truth(read(wide(positions=scale * TRUTH.positions)))


def test_unknown_length_units_are_asked_for(read):
    markers = wide(positions=100 * TRUTH.positions, joints=[f"M{n}" for n in range(25)])
    with pytest.raises(tp.TaskprogError, match="--units"):
        read(markers)
    np.testing.assert_allclose(read(markers, units="cm").positions, TRUTH.positions)
    with pytest.raises(tp.TaskprogError, match=r"'px'.*--units"):
        read(wide(lambda joint, axis: f"{joint}_{axis} [px]"))


def test_the_upward_axis_can_be_given(read):
    assert_is_truth(read(wide(positions=TRUTH.positions[..., [0, 2, 1]] * (1, -1, 1)), up="z"))


def saved(table=None, **options):
    return (wide() if table is None else table).to_csv(index=False, **{"lineterminator": "\n", **options})


SPREADSHEET_FORMS = {
    "semicolons": saved(sep=";", decimal=","),
    "tabs": saved(sep="\t"),
    "tabs and commas": saved(sep="\t", decimal=","),
    "quoted commas": saved(decimal=",", quoting=csv.QUOTE_ALL),
    "long with semicolons": saved(long(), sep=";", decimal=","),
    "no header with semicolons": headerless().replace(",", ";").replace(".", ","),
    "byte-order mark": "\ufeff" + saved(),
    "upper case": saved().upper(),
    "windows": saved(lineterminator="\r\n"),
    "old mac": saved(lineterminator="\r"),
    "old mac with empty cells first": saved(wide(note=[""] * len(TRUTH), time=TRUTH.times), lineterminator="\r\r"),
    "byte-order mark without header": "\ufeff" + headerless(),
    "doubled line ends": saved(lineterminator="\r\r\n"),
    "no last line end": saved().rstrip(),
    "empty rows": saved().replace("\n", "\n,,,\n  \n", 3) + ",,,,\n\n",
    "title": 'Session 4; "Anna", rate: 15\n\n' + saved(),
    "title without header": "Session 4\n\n" + headerless(),
    "separator line": "sep=;\n" + saved(sep=";"),
    "spaces": saved().replace(",", ", "),
    "trailing separator": saved(lineterminator=",\n"),
    "minus sign": saved(float_format="%.6f").replace("-", "−"),
    "units row": saved(wide(positions=100 * TRUTH.positions)).replace("\n", "\ns" + ",cm" * 75 + "\n", 1),
    "reversed": saved(wide().iloc[:, ::-1]),
}


@pytest.mark.parametrize("form", SPREADSHEET_FORMS)
def test_spreadsheet_forms(read, form):
    assert_is_truth(read(SPREADSHEET_FORMS[form]))


def with_line(number, change):
    lines = saved().splitlines()
    lines[number - 1] = change(lines[number - 1])
    return "\n".join(lines) + "\n"


FAULTS = {
    "empty": "",
    "no rows": saved(wide()[:0]),
    "Line 9 has 75 cells": with_line(9, lambda line: line.rpartition(",")[0]),
    "Line 9 has 77 cells": with_line(9, lambda line: line + ",1"),
    "Line 9 has '#DIV/0!' in column 'ThumbRight_Z'": with_line(9, lambda line: line.rpartition(",")[0] + ",#DIV/0!"),
    "Line 9 has no value in column 'time'": with_line(9, lambda line: line[line.index(",") :]),
    "backwards at line 9": with_line(9, lambda line: "-" + line),
    "NUL": with_line(9, lambda line: line + "\0"),
    "decimal comma": saved().replace(".", ","),
    "thousands": wide(positions=1000 * TRUTH.positions).assign(time=FRAMES * 33).map("{:,.0f}".format),
    "'Head' has no z": wide().drop(columns="Head_Z"),
    "mix the units": wide().rename(columns={"Head_X": "Head_X (m)", "Head_Y": "Head_Y (mm)"}),
    "come twice": pd.concat([wide(), wide().drop(columns="time")], axis=1),
    "column called joint": long().drop(columns="joint"),
    "tracking state 'Maybe'": long().assign(state="Maybe"),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named(read, cause):
    with pytest.raises(tp.TaskprogError, match=f"table.csv: .*{cause}"):
        read(FAULTS[cause])


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named(tmp_path, encoding):
    (tmp_path / "table.csv").write_text("Größe\n" + saved(), encoding=encoding)
    with pytest.raises(tp.TaskprogError, match="not UTF-8"):
        tp.read_recording(tmp_path / "table.csv")


@pytest.mark.parametrize("lost", [2, 7, 8, 200])
def test_a_last_line_cut_by_a_kill_is_left_out(read, caplog, lost):
    recording = read(saved(float_format="%.5f")[:-lost])
    np.testing.assert_allclose(recording.positions, TRUTH.positions[:-1])
    assert "cut off" in caplog.text


def test_timecodes_hundredths_and_timedeltas(read):
    assert_is_truth(read(wide(timecode=[f"01:00:{frame // 30:02}:{frame % 30:02}" for frame in FRAMES])))
    assert_is_truth(read(wide(time=dates("%H:%M:%S:%f").str[:-4])), lag=0.011)
    assert_is_truth(read(wide(time=pd.to_timedelta(TRUTH.times, unit="s"))))


@pytest.mark.parametrize("spelling", ["Joints[{joint}].Position.{axis}", "{joint}_p{axis}", "joint{number}_{axis}"])
def test_words_around_a_joints_name(read, spelling):
    assert_is_truth(read(wide(lambda j, axis: spelling.format(joint=j, axis=axis, number=TRUTH.joints.index(j)))))


@pytest.mark.parametrize("column", ["landmark_index", "keypoint_id", "Body part"])
def test_other_names_for_the_joint_column(read, column):
    assert_is_truth(read(long().rename(columns={"joint": column})))


ARMS = ["LEFT_SHOULDER", "RIGHT_SHOULDER", "LEFT_ELBOW", "RIGHT_ELBOW", "LEFT_WRIST", "RIGHT_WRIST"]
WORLD = (TRUTH.positions[:, [4, 8, 5, 9, 6, 10]] - TRUTH.positions[:, :1]) * (-1, -1, 1)
IMAGE = WORLD * (0.3, 0.5, 0.3) + (0.5, 0.55, 0)


@pytest.mark.parametrize("spelling", ["{joint}_world_{axis}", "world_{joint}_{axis}", "long"])
def test_world_landmarks_are_preferred_to_image_ones(read, caplog, spelling):
    seen = np.ones((len(TRUTH), len(ARMS)))
    seen[7, 2] = 0.1
    if spelling == "long":
        table = long(IMAGE, ARMS).assign(visibility=seen.ravel())
        table[["world_x", "world_y", "world_z"]] = WORLD.reshape(-1, 3)
    else:
        world = wide(lambda joint, axis: spelling.format(joint=joint, axis=axis), WORLD, ARMS).drop(columns="time")
        table = wide(positions=IMAGE, joints=ARMS).join(world)
        table[[f"{joint}_visibility" for joint in ARMS]] = seen
    np.testing.assert_allclose(read(table).positions, np.where(seen[..., None] < 1, np.nan, WORLD * (-1, -1, 1)))
    assert not caplog.records


def test_image_coordinates_do_not_pass_for_lengths(read, caplog):
    read(wide(positions=IMAGE, joints=ARMS))
    assert "image coordinates" in caplog.text
    pixels = wide(positions=IMAGE * (1920, 1080, 1), joints=ARMS)
    with pytest.raises(tp.TaskprogError, match=r"pixels.*--units"):
        read(pixels)
    assert len(read(pixels, units=0.002)) == len(TRUTH)


def test_a_guess_at_the_upward_axis_is_announced(read, caplog):
    arm = wide(positions=TRUTH.positions[:, 8:11] * AZURE_AXES, joints=["SHOULDER_RIGHT", "ELBOW_RIGHT", "WRIST_RIGHT"])
    np.testing.assert_allclose(read(arm, up="-y").positions, TRUTH.positions[:, 8:11])
    assert not caplog.records
    read(arm)
    assert "--up" in caplog.text


def test_unknown_markers_get_a_warning_unless_they_stand_with_y_up(read, caplog, tmp_path):
    times = np.arange(len(STANDING)) / 100
    recording = read(wide(positions=STANDING[..., [0, 2, 1]] / 1000, joints=MARKERS, time=times))
    tp.Recording(recording.positions[:, :2], times, MARKERS[:2]).save(tmp_path / "own.csv")
    tp.read_recording(tmp_path / "own.csv")
    assert not caplog.records
    for count, advice in (4, "set up (--up) to z"), (2, "y was taken"):
        read(wide(positions=STANDING[:, :count] / 1000, joints=MARKERS[:count], time=times))
        assert advice in caplog.text


@pytest.mark.parametrize("lost", [np.s_[40:50, 11], np.s_[:, [11, 23, 24]], np.s_[:5, [11, 23, 24]], np.s_[7]])
def test_zeros_for_a_lost_hand_are_unseen_in_a_centred_table(read, lost):
    written = TRUTH.positions - TRUTH.positions[:, :1]
    expected = written.copy()
    written[lost], expected[lost] = 0, np.nan
    if written[:, 11].any():
        assert_is_truth(read(wide(positions=written)), positions=expected)
    else:  # The root cannot be told from three more joints that are always at zero.
        assert np.isnan(read(wide(positions=written)).positions[lost]).all()


def test_a_joint_that_sets_out_from_the_origin_is_seen_there(read):
    path = np.clip(FRAMES - 20, 0, None)[:, None, None] * np.array([[[0.01, 0.005, -0.002]]])
    np.testing.assert_allclose(read(wide(positions=path, joints=["HandRight"])).positions, path)


@pytest.mark.parametrize("layout", ["wide", "long"])
def test_hands_that_holistic_does_not_rate_are_kept(read, layout):
    joints = [*ARMS[:4], "right_hand_0", "right_hand_4"]
    visibility = np.tile([0.9, 0.9, 0.9, 0, 0, 0], (len(TRUTH), 1))
    if layout == "long":
        table = long(WORLD, joints).assign(visibility=visibility.ravel())
    else:
        table = wide(positions=WORLD, joints=joints)
        table[[f"{joint}_visibility" for joint in joints]] = visibility
    assert np.isnan(read(table).positions[..., 0]).mean(axis=0).tolist() == [0, 0, 0, 1, 0, 0]


def test_a_hand_alone_tells_millimetres(read):
    hand = np.tile([(0, 600, 70), (50, 680, 90), (10, 760, 80)], (len(TRUTH), 1, 1))
    recording = read(wide(positions=hand, joints=["hand_wrist", "hand_thumb_tip", "hand_index_finger_tip"]))
    np.testing.assert_allclose(recording.positions, hand / 1000)


def test_a_lost_cell_is_noticed_even_where_another_row_has_one_too_many(read):
    header, *rows = wide().to_csv(index=False).splitlines()
    rows[3], rows[9] = rows[3].replace(",", "", 1), rows[9] + ",0.5"
    with pytest.raises(tp.TaskprogError, match=r"(?i)line \d+"):
        read("\n".join([header, *rows, ""]))
