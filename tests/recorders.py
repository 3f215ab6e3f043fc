"""Writes one synthetic recording in the layouts of other people's recorders."""

import re

import numpy as np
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


def write_c3d(path, labels, millimetres):
    """Markers (frames, markers, 3) at 100 Hz with z up. NaN is stored as unseen."""
    import c3d

    writer = c3d.Writer(point_rate=100.0, point_units="mm  ")
    writer.set_screen_axis("+X", "+Z")
    writer.set_point_labels(labels)
    residual = np.where(np.isnan(millimetres[..., :1]), -1, 0)
    points = np.concatenate([np.nan_to_num(millimetres), residual, 0 * residual], axis=2).astype(np.float32)
    writer.add_frames([(frame, np.zeros((0, 0))) for frame in points])
    with path.open("wb") as file:
        writer.write(file)
