"""Writes one synthetic recording in the layouts of other people's recorders."""

import json
import re

import numpy as np
import openpyxl
import pandas as pd

from taskprog.datasets import SyntheticPerson

TRUTH = SyntheticPerson(1, dropout=0).perform("counter_handover").cut(0, 100)
TRUTH.positions = TRUTH.positions.round(5)


def snake(joint):
    return re.sub(r"\B(?=[A-Z])", "_", joint).lower()


def wide(spell=lambda joint, axis: f"{joint}_{axis}", positions=TRUTH.positions, joints=TRUTH.joints, **first):
    """One row a frame. `first` holds the leading columns; by default, the time in seconds."""
    names = [spell(joint, axis) for joint in joints for axis in "XYZ"]
    coordinates = pd.DataFrame(positions.reshape(len(positions), -1), columns=names)
    return pd.concat([pd.DataFrame(first or {"time": TRUTH.times}), coordinates], axis=1)


def long(positions=TRUTH.positions, joints=TRUTH.joints, **first):
    """One row for each joint in each frame."""
    leading = {name: np.repeat(values, len(joints)) for name, values in (first or {"time": TRUTH.times}).items()}
    coordinates = dict(zip("xyz", positions.reshape(-1, 3).T))
    return pd.DataFrame({**leading, "joint": list(joints) * len(positions), **coordinates})


def headerless(lead=True, states=True):
    """The Kinect SDK's array, with a trailing comma."""
    values = np.dstack([TRUTH.positions, np.full((len(TRUTH), 25), 2)])[..., : 3 + states].reshape(len(TRUTH), -1)
    ticks = [f"{89_810_293_609 + round(time * 1e7)}," if lead else "" for time in TRUTH.times]
    return "".join(tick + "".join(f"{value:g}," for value in row) + "\n" for tick, row in zip(ticks, values))


def bvh(frames=4, size=1.0, translating=False):
    """A trunk and a left arm that rises 30 degrees a frame, in centimetres times `size`."""
    bones = [("Hips", 0, 0), ("LeftShoulder", 3, 50), ("LeftArm", 15, 0), ("LeftForeArm", 29, 0), ("LeftHand", 27, 0)]
    lines, rows = ["HIERARCHY"], np.zeros((frames, 0))
    for index, (name, x, y) in enumerate(bones):
        moves = translating or index == 0
        channels = "6 Xposition Yposition Zposition" if moves else "3"
        lines += [f"{'JOINT' if index else 'ROOT'} rig:{name}", "{", f"OFFSET {x * size} {y * size} 0"]
        lines += [f"CHANNELS {channels} Zrotation Xrotation Yrotation"]
        values = np.tile([x * size, (y if index else 90) * size, 0, 0, 0, 0], (frames, 1))
        values[:, 3] = 30 * np.arange(frames) * (name == "LeftArm")
        rows = np.hstack([rows, values[:, 0 if moves else 3 :]])
    lines += ["End Site", "{", "OFFSET 5 0 0", *"}" * 6, "MOTION", f"Frames: {frames}", "Frame Time: 0.008333"]
    return "\n".join([*lines, *(" ".join(f"{value:.4f}" for value in row) for row in rows), ""])


def write_c3d(path, labels, millimetres, screen="+Z"):
    """Markers (frames, markers, 3) at 100 Hz with z up. NaN is stored as unseen."""
    import c3d

    writer = c3d.Writer(point_rate=100.0, point_units="mm  ")
    writer.set_screen_axis("+X", screen)
    writer.set_point_labels(labels)
    residual = np.where(np.isnan(millimetres[..., :1]), -1, 0)
    points = np.concatenate([np.nan_to_num(millimetres), residual, 0 * residual], axis=2).astype(np.float32)
    writer.add_frames([(frame, np.zeros((0, 0))) for frame in points])
    with path.open("wb") as file:
        writer.write(file)


MARKERS = ("CROWN", "CHEST", "FIST", "SOLE")
STANDING = np.array([(100, 200, 1700), (110, 210, 1350), (400, 300, 1100), (200, 150, 30)]) + np.reshape(
    0.125 * np.arange(20), (20, 1, 1)
)  # millimetres with z up, at 100 Hz
STANDING[2:4, 2] = np.nan
UPRIGHT = STANDING[..., [0, 2, 1]] * (1e-3, 1e-3, -1e-3)


def _lines(separator, *rows):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def _cells(pose, gap=""):
    return [gap if np.isnan(value) else f"{value:.6f}" for value in np.ravel(pose)]


def _over_axes(names):
    return [cell for name in names for cell in (name, "", "")]


def trc(z_up=False):
    positions = STANDING if z_up else 1000 * UPRIGHT
    return _lines(
        "\t",
        ["PathFileType", 4, "(X/Y/Z)", "trial.trc"],
        ["DataRate", "CameraRate", "NumFrames", "NumMarkers", "Units"],
        [100.0, 100.0, len(positions), len(MARKERS), "mm"],
        ["Frame#", "Time", *_over_axes(MARKERS)],
        ["", "", *(f"{axis}{number}" for number in range(1, 5) for axis in "XYZ")],
        [],
        *([frame + 1, frame / 100, *_cells(pose), ""] for frame, pose in enumerate(positions)),
    )


def vicon(labels=tuple(f"Anna:{marker}" for marker in MARKERS)):
    return _lines(
        ",",
        ["Trajectories"],
        [100],
        ["", "", *_over_axes(labels)],
        ["Frame", "Sub Frame", *"XYZ" * 4],
        ["", "", *["mm"] * 12],
        *([frame + 1, 0, *_cells(pose)] for frame, pose in enumerate(STANDING)),
        [],
    )


def motive(kind="Marker", names=tuple(f"Anna:{marker}" for marker in MARKERS)):
    """With the columns of a fitted marker and an unlabelled one, and a last column that has no axis."""
    kinds = [*np.repeat([kind] * 4 + ["Bone Marker", "Marker"], 3), "Rigid Body"]
    return _lines(
        ",",
        ["Format Version", 1.23, "Take Name", "one", "Export Frame Rate", 100, "Length Units", "Meters"],
        [],
        ["", "Type", *kinds],
        ["", "Name", *np.repeat([*names, "Anna:CROWN", "Unlabeled 1003"], 3), "Tool"],
        ["", "ID", *range(19)],
        ["", "", *["Position"] * 18, "Mean Marker Error"],
        ["Frame", "Time (Seconds)", *"XYZ" * 6, ""],
        *([frame, frame / 100, *_cells(pose), *[9] * 6, "0.0001"] for frame, pose in enumerate(UPRIGHT)),
    )


def qualisys(header=True, times=True, kinds=False):
    def row(frame, pose):
        cells = [cell for marker in pose for cell in _cells(marker, "0.000000") + ["Measured"] * kinds]
        return [frame + 1, frame / 100] * times + cells

    names = [f"{marker} {field}" for marker in MARKERS for field in ["X", "Y", "Z"] + ["Type"] * kinds]
    return _lines(
        "\t",
        ["NO_OF_FRAMES", len(STANDING)],
        ["FREQUENCY", 100],
        ["TIME_STAMP", "2024-03-04, 10:00:00", 1234.5],
        ["MARKER_NAMES", *MARKERS],
        ["TRAJECTORY_TYPES", *["Measured"] * 4],
        *[["Frame", "Time"] * times + names] * header,
        *(row(frame, pose) for frame, pose in enumerate(STANDING)),
    )


def azure(*body_ids):
    """The offline processor's JSON for a trunk. Nobody is in its second frame."""
    bodies = [{"body_id": id, "joint_positions": [[10 * id, 100, 2000], [10, -580, 1980]]} for id in body_ids]
    frames = [{"timestamp_usec": 33_333 * frame, "bodies": bodies * (frame != 1)} for frame in range(4)]
    return json.dumps({"bone_list": [["HEAD", "PELVIS"]], "frames": frames, "joint_names": ["PELVIS", "HEAD"]})


def write_xlsx(path, **sheets):
    workbook = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in [rows.columns, *rows.itertuples(index=False)] if isinstance(rows, pd.DataFrame) else rows:
            sheet.append(list(row))
    workbook.save(path)
