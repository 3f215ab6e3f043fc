"""Recordings, their own files, the real samples, and `taskprog info`."""

import ast
import csv
import json
import os
import subprocess
import sys
from graphlib import TopologicalSorter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from recorders import TRUTH, wide
from typer.testing import CliRunner

import taskprog as tp
from taskprog.cli.main import app

POSITIONS, TIMES, JOINTS = np.ones((10, 2, 3)), np.arange(10) / 30, ["Head", "hand_right"]
VERSION_1 = Path(__file__).parent / "formats" / "recording-v1.npz"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"positions": POSITIONS[..., :2]}, r"shape \(10, 2, 2\)"),
        ({"positions": [[1], [1, 2]]}, "rectangular"),
        ({"times": TIMES[:9]}, "9 times"),
        ({"times": []}, "at least one frame"),
        ({"times": TIMES[::-1]}, "backwards at frame 1"),
        ({"times": TIMES.round(1)}, "stands still"),
        ({"times": np.r_[TIMES[:9], np.nan]}, "frame 9 is nan"),
        ({"times": np.arange(10).astype("datetime64[s]")}, "datetime64"),
        ({"times": np.broadcast_to(0.0, 10**9)}, "limit"),
        ({"joints": "ab"}, "list of names"),
        ({"joints": ["Head", " "]}, "a name for each"),
        ({"joints": ["HandRight", "right_hand"]}, "same joint"),
        ({"spans": [0, 5]}, "pair"),
        ({"spans": [(0, 11)]}, r"\(0, 11\)"),
        ({"spans": [(0.5, 3)]}, "whole frame numbers"),
        ({"spans": [(4, 4)]}, "start < stop"),
        ({"spans": [(0, 6), (5, 9)]}, "overlap"),
        ({"spans": [(0, 6)], "labels": ["a", "b"]}, "2 labels for 1 spans"),
    ],
)
def test_bad_input_is_named(change, cause):
    with pytest.raises(tp.TaskprogError, match=cause):
        tp.Recording(**{"positions": POSITIONS, "times": TIMES, "joints": JOINTS, **change})


def test_input_is_copied_and_a_broken_joint_is_unseen():
    positions = POSITIONS.copy()
    positions[1, 0, 2], positions[2, 1, 0] = np.inf, np.nan
    recording = tp.Recording(positions, TIMES, JOINTS)
    assert np.argwhere(np.isnan(recording.positions).all(axis=2)).tolist() == [[1, 0], [2, 1]]
    assert np.isnan(positions).sum() == 1 and not np.shares_memory(recording.times, TIMES)
    assert (recording.joints, recording.cycles()) == (tuple(JOINTS), [])


def assert_same(loaded, recording):
    np.testing.assert_allclose(loaded.positions, recording.positions, rtol=1e-12)
    np.testing.assert_allclose(loaded.times, recording.times, rtol=1e-12)
    assert (loaded.joints, loaded.labels, loaded.person) == (recording.joints, recording.labels, recording.person)
    assert loaded.spans.tolist() == recording.spans.tolist()


NAMES = [
    "=cmd|' /C calc'!A0",
    "+1",
    "-",
    "@me",
    "007",
    "1-2",
    "NA",
    "idle",
    'a, "b"',
    "two\nlines",
    "Größe 手",
    "x",
    "a (b)",
]


@pytest.mark.parametrize("ending", [".npz", ".csv"])
@pytest.mark.parametrize("seed", range(14))
def test_any_recording_comes_back(tmp_path, ending, seed):
    rng = np.random.default_rng(seed)
    frames, names = rng.choice([1, 2, 12, 60]), NAMES if seed % 2 else TRUTH.joints
    joints = rng.permutation(names)[: rng.integers(1, len(names))]
    positions = rng.normal(0, rng.choice([0.1, 1, 300]), (frames, len(joints), 3))
    positions[rng.random(positions.shape[:2]) < 0.1] = np.nan
    times = rng.choice([0, 1.7e9]) + rng.choice([0.001, 0.03, 1, 40]) * rng.uniform(0.5, 1.5, frames).cumsum()
    borders = np.unique(rng.integers(frames + 1, size=rng.integers(6)))
    spans = [span for span in pairwise(borders) if rng.random() < 0.8]
    recording = tp.Recording(positions, times, joints, spans, rng.choice([*NAMES, ""], len(spans)), rng.choice(NAMES))
    recording.save(tmp_path / f"shift{ending}")
    assert_same(tp.read_recording(tmp_path / f"shift{ending}"), recording)


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    tp.Recording(POSITIONS, TIMES, ["=a", "@b"], [(0, 9)], ["-2+3"], "1-2").save(tmp_path / "shift.csv")
    with (tmp_path / "shift.csv").open(encoding="utf-8", newline="") as file:
        row = next(csv.DictReader(file))
    assert (row["task"], row["person"]) == ("'-2+3", "'1-2")
    assert {"'=a_X", "'@b_Z"} < row.keys()


def test_a_version_1_archive_opens():
    recording = tp.read_recording(VERSION_1)
    assert (recording.joints, recording.labels, recording.person) == (("Head", "HandRight"), ("lift", ""), "synthetic")
    assert recording.spans.tolist() == [[0, 2], [2, 4]]
    assert recording.positions[3, 1].tolist() == [2.1, 2.2, 2.3] and np.isnan(recording.positions[1, 0]).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"version": 4}, "version 4.*Upgrade"), ({"joints": np.array(JOINTS, dtype=object)}, "pickled")],
)
def test_a_newer_or_pickled_archive_is_refused(tmp_path, change, cause):
    with np.load(VERSION_1) as arrays:
        np.savez(tmp_path / "shift.npz", **{**arrays, **change})
    with pytest.raises(tp.TaskprogError, match=cause):
        tp.read_recording(tmp_path / "shift.npz")


def test_a_plain_numpy_archive_opens(tmp_path, caplog):
    np.savez(tmp_path / "mine.npz", positions=POSITIONS, times=TIMES, joints=JOINTS, spans=[(1, 5)], other={"a": 1})
    assert_same(tp.read_recording(tmp_path / "mine.npz", units="mm"), tp.Recording(POSITIONS, TIMES, JOINTS, [(1, 5)]))
    assert "units had no effect" in caplog.text


def test_wrong_paths_and_options_are_named(tmp_path):
    (tmp_path / "shift.docx").touch()
    for path, cause in ("absent.csv", "Cannot read .*absent.csv"), ("shift.docx", r"ending in \.npz"), ("", "folder"):
        with pytest.raises(tp.TaskprogError, match=cause):
            tp.read_recording(tmp_path / path)
    for option, value in ("units", "yards"), ("units", -1), ("time_unit", "m"), ("rate", 0), ("up", "w"):
        with pytest.raises(tp.TaskprogError, match=f"{option} is {value!r}"):
            tp.read_recording(VERSION_1, **{option: value})
    with pytest.raises(tp.TaskprogError, match=r"\.npz or \.csv"):
        TRUTH.save(tmp_path / "shift.xlsx")


@pytest.mark.parametrize(
    ("name", "frames", "rate", "joints"),
    [
        ("kinect_no_header.csv", 90, 30, 25),
        ("kinect_title_rows.csv", 60, 30, 25),
        ("mediapipe.csv", 60, 30, 33),
        ("walk.bvh", 1064, 120, 23),
        ("markers.c3d", 580, 100, 51),
    ],
)
def test_real_samples(shared, caplog, name, frames, rate, joints):
    recording = tp.read_recording(shared / "samples" / name)
    assert recording.positions.shape == (frames, joints, 3)
    assert (frames - 1) / recording.duration == pytest.approx(rate, rel=0.02)
    assert 0.5 < np.nanmax(recording.positions[..., 1]) - np.nanmin(recording.positions[..., 1]) < 2
    assert ("image coordinates" in caplog.text) == (name == "mediapipe.csv")
    if name == "kinect_no_header.csv":
        assert recording.positions[0, 0, 2] == 2.69467


def test_info_shows_what_was_understood(tmp_path):
    path, marks = tmp_path / "table.csv", tmp_path / "marks.csv"
    wide(positions=1000 * TRUTH.positions, frame=range(100), note=["a"] * 100).to_csv(path, index=False)
    marks.write_text("start,stop,task\n0,1,\x1b[2Jstamp\n", encoding="utf-8")
    assert "--rate" in str(CliRunner().invoke(app, ["info", str(path)]).exception)

    command = ["info", str(path), "--rate", "30", "--marks", str(marks)]
    facts = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    assert (facts["frames"], facts["rate"], facts["cycles"], facts["understood"]["ignored"]) == (100, 30, 1, "note")
    shown = CliRunner().invoke(app, command).stdout
    assert "in mm" in shown and r"\x1b[2Jstamp (1)" in shown
    assert "one recording" in str(CliRunner().invoke(app, [*command, str(VERSION_1)]).exception)


def test_info_on_a_terminal_without_accents(tmp_path):
    tp.Recording(POSITIONS, TIMES, JOINTS, person="Zoë").save(tmp_path / "shift.csv")
    command = [sys.executable, "-c", "from taskprog.cli.main import main; main()", "info", tmp_path / "shift.csv"]
    shown = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True, check=True)
    assert rb"Zo\xeb" in shown.stdout


def test_info_shows_a_librarys_tasks_and_milestones(tmp_path):
    library = tp.TaskLibrary()
    library.learn(TRUTH, name="hand over", milestones={"reach": 1.5})
    library.save(path := tmp_path / "cell")
    [task] = json.loads(CliRunner().invoke(app, ["info", str(path), "--json"]).stdout)["tasks"]
    assert (task["name"], task["count"], task["milestones"]) == ("hand over", 1, {"reach": 1.5})
    assert "1.5 s  reach" in CliRunner().invoke(app, ["info", str(path)]).stdout


@pytest.mark.parametrize("ending", [".npz", ".csv"])
def test_convert_saves_what_was_read_and_replaces_nothing_unasked(tmp_path, ending):
    def convert(*arguments):
        return CliRunner().invoke(app, ["convert", *map(str, arguments), "--rate", "30", "--marks", str(marks)])

    path, marks, copy = tmp_path / "table.csv", tmp_path / "marks.csv", tmp_path / f"copy{ending}"
    wide(positions=1000 * TRUTH.positions, frame=range(100)).to_csv(path, index=False)
    marks.write_text("start,stop,task\n0,2,stamp\n1,1,ink\n", encoding="utf-8")
    assert json.loads(convert(path, "-o", copy, "--json").stdout)["frames"] == 100
    assert_same(tp.read_recording(copy), tp.Recording(TRUTH.positions, TRUTH.times, TRUTH.joints, [(0, 60)], ["stamp"]))
    assert tp.read_recording(copy).milestones == (("ink", 1),)
    assert "--overwrite" in str(convert(path, "-o", copy).exception)
    assert convert(path, "-o", copy, "--overwrite").stdout.startswith("Saved")
    for source in path, marks:
        assert "being read" in str(convert(path, "-o", source, "--overwrite").exception)
    assert ".npz or .csv" in str(convert(tmp_path / "absent.csv", "-o", tmp_path / "copy.c3d").exception)


def test_the_modules_of_motion_import_in_no_circle():
    package, imports = Path(tp.__file__).parent, {}
    for path in (package / "motion").rglob("*.py"):
        own = ("taskprog", *path.relative_to(package).with_suffix("").parts)
        nodes = [n for n in ast.walk(ast.parse(path.read_text(encoding="utf-8"))) if isinstance(n, ast.ImportFrom)]
        imports[own] = [(*(own[: -n.level] if n.level else ()), *n.module.split(".")) for n in nodes if n.module]
    order = [module[-1] for module in TopologicalSorter(imports).static_order()]
    assert order.index("saving") < order.index("recording") < order.index("files")
