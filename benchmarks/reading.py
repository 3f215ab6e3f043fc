"""Time `read_recording` beside `pandas.read_csv` on synthetic tables of 25 joints at 30 Hz.

    python benchmarks/reading.py [--hours 1] [--repeats 3] [--layouts own kinect ...]

Times are process CPU seconds, the best of the repeats. pandas is told the separator and the decimal mark.
An hour takes up to 200 MB of disk.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import taskprog as tp
from taskprog.datasets import mailroom

SHIFT = mailroom()
BLOCK = 1800  # frames: one minute of motion, written again and again under new times
POSITIONS = SHIFT.positions[:BLOCK]


def own() -> pd.DataFrame:
    names = [f"{joint}_{axis}" for joint in SHIFT.joints for axis in "XYZ"]
    table = pd.DataFrame(POSITIONS.reshape(BLOCK, -1), columns=names)
    return pd.concat([pd.DataFrame({"cycle": np.arange(BLOCK) // 600 + 1, "task": "normal"}), table], axis=1)


def kinect() -> pd.DataFrame:
    columns = {}
    for joint, track in zip(SHIFT.joints, POSITIONS.swapaxes(0, 1)):
        columns |= {f"{joint}.{axis}": np.nan_to_num(values).round(5) for axis, values in zip("XYZ", track.T)}
        columns[f"{joint}.State"] = 2 * np.isfinite(track[:, 0])
    return pd.DataFrame(columns)


def long() -> pd.DataFrame:
    xyz = dict(zip("xyz", (POSITIONS * (-1000, -1000, 1000)).reshape(-1, 3).round(2).T))
    return pd.DataFrame({"body_id": 1, "joint": SHIFT.joints * BLOCK, **xyz, "confidence": 2})


def dates(seconds: np.ndarray) -> np.ndarray:
    return np.datetime64("2024-03-04T08:00") + (1000 * seconds).astype("timedelta64[ms]")


LAYOUTS = {
    "own": (own, lambda seconds: seconds, ",", "."),
    "kinect": (kinect, lambda seconds: (1e7 * seconds).astype(np.int64), ",", "."),
    "semicolons": (kinect, lambda seconds: (1000 * seconds).astype(np.int64), ";", ","),
    "dates": (kinect, dates, ",", "."),
    "long": (long, lambda seconds: (1e6 * seconds).astype(np.int64), ",", "."),
}


def write(path: Path, layout: str, minutes: int) -> None:
    table, stamp, separator, decimal = LAYOUTS[layout]
    header, *rows = table().to_csv(index=False, sep=separator, decimal=decimal).splitlines()
    with path.open("w", encoding="utf-8") as file:
        file.write(f"time{separator}{header}\n")
        for minute in range(minutes):
            stamps = stamp(60 * minute + np.arange(BLOCK) / 30).astype(str).repeat(len(rows) // BLOCK)
            file.writelines(f"{when}{separator}{row}\n" for when, row in zip(stamps.tolist(), rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hours", type=float, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=list(LAYOUTS))
    arguments = parser.parse_args()
    minutes, read_recording = round(60 * arguments.hours), tp.read_recording
    print(f"{'layout':<12}{'MB':>6}{'taskprog s':>12}{'pandas s':>10}{'ratio':>7}")
    for layout in arguments.layouts:
        _, _, separator, decimal = LAYOUTS[layout]
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, "shift.csv"), layout, minutes)
            ours, theirs = [], []
            for _ in range(arguments.repeats):
                start = time.process_time()
                assert len(read_recording(path)) == minutes * BLOCK
                middle = time.process_time()
                pd.read_csv(path, sep=separator, decimal=decimal)
                ours.append(middle - start)
                theirs.append(time.process_time() - middle)
            size = path.stat().st_size / 1e6
        print(f"{layout:<12}{size:>6.0f}{min(ours):>12.2f}{min(theirs):>10.2f}{min(ours) / min(theirs):>7.2f}")


if __name__ == "__main__":
    main()
