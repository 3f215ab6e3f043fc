"""Milestones in a recording: their checks, and their way through files and lists of marks."""

import json
from pathlib import Path

import numpy as np
import pytest
from recorders import TRUTH, long, wide
from typer.testing import CliRunner

import taskprog as tp
from taskprog.cli.main import app

SPANS = [[15, 45], [60, 90]]


def recording(milestones, origin=0.0):
    return tp.Recording(TRUTH.positions, TRUTH.times + origin, TRUTH.joints, SPANS, ["a", "b"], None, milestones)


def frames(recording):
    return [(name, round(30 * (time - recording.times[0]), 3)) for name, time in recording.milestones]


@pytest.mark.parametrize(
    ("milestones", "cause"),
    [
        ([("cover", 40)], "'cover' at 40 s is outside"),
        ([("cover", np.nan)], "holds nan"),
        ([("cover", 10**400)], "holds 1000"),
        ([(" ", 1)], "holds ' '"),
        ([("a\r=1+1", 1)], "one line"),
        ([(1, "cover")], "holds 1"),
        (["cover"], "pairs"),
        ("cover", "pairs"),
        (1.5, "pairs"),
    ],
)
def test_bad_milestones_are_named(milestones, cause):
    with pytest.raises(tp.TaskprogError, match=cause):
        recording(milestones)


def test_milestones_are_in_order_and_may_recur():
    given = [(np.str_("screw"), np.float32(1.25)), ["gear", 1], ("screw", 0.75), ("gear", 1.0)]
    assert recording(iter(given)).milestones == (("screw", 0.75), ("gear", 1), ("screw", 1.25))
    assert recording({"gear": 1}).milestones == (("gear", 1),)
    assert recording(None).milestones == ()


def test_each_milestone_goes_to_the_cycle_of_its_nearest_frame():
    whole = recording([("early", 44.4 / 30), ("late", 44.6 / 30)])
    assert frames(whole.cut(15, 45)) == [("early", 29)]
    assert frames(whole.cut(45, 60)) == [("late", 0)]


@pytest.mark.parametrize("origin", [0, 1.7e9])
@pytest.mark.parametrize("ending", [".npz", ".csv"])
def test_milestones_come_back(tmp_path, ending, origin):
    names = ["=1+1", "idle", "007", 'a, "b"', "Größe", "NA", "screw", "screw", "screw", "end"]
    moments = [0, 0.5, 0.5, 0.501, 0.777, 1, 2, 2.001, 61 / 30, 99 / 30]
    saved = recording(zip(names, origin + np.array(moments)), origin)
    saved.save(path := tmp_path / f"shift{ending}")
    assert frames(tp.read_recording(path)) == frames(saved) and len(saved.milestones) == 10
    assert ending == ".npz" or ",=1" not in path.read_text(encoding="utf-8")


def test_a_version_2_archive_opens():
    opened = tp.read_recording(Path(__file__).parent / "formats" / "recording-v2.npz")
    assert [name for name, _ in opened.milestones] == ["grip", "grip", "Rücken"]
    assert opened.milestones[2][1] == pytest.approx(opened.times[2] + 0.01)
    assert (opened.labels, opened.person) == (("lift", ""), "synthetic")


STEPS = np.repeat([-1, 0, 1, 0, 2, 1, -1], [10, 10, 5, 45, 10, 10, 10])
STARTS = [("gear", 10), ("gear", 15), ("screw", 20), ("gear", 25), ("gear", 60), ("screw", 80)]


@pytest.mark.parametrize("layout", [wide, long])
@pytest.mark.parametrize("column", ["step", "Step Name", "milestone"])
def test_each_run_of_a_step_begins_a_milestone(tmp_path, layout, column):
    cycle = np.repeat(["", "1", "", "2", ""], [15, 30, 15, 30, 10])
    steps = {column: np.array(["gear", "screw", "Idle", ""])[STEPS]}
    layout(time=TRUTH.times, cycle=cycle, **steps).to_csv(tmp_path / "table.csv", index=False)
    assert frames(tp.read_recording(tmp_path / "table.csv")) == STARTS


def test_a_step_column_that_counts_frames_or_marks_cycles_gives_no_milestones(tmp_path):
    wide(time=TRUTH.times, step=range(100)).to_csv(tmp_path / "table.csv", index=False)
    assert tp.read_recording(tmp_path / "table.csv").milestones == ()
    wide(time=TRUTH.times, step=np.repeat([1, 2], 50)).to_csv(tmp_path / "table.csv", index=False)
    read = tp.read_recording(tmp_path / "table.csv", marks_column="step")
    assert (len(read.spans), read.milestones) == (2, ())


@pytest.mark.parametrize(("steps", "expected"), [(STEPS, STARTS), (STEPS + 5, []), (STEPS[:9], []), (100, [])])
def test_steps_in_an_archive(tmp_path, caplog, steps, expected):
    arrays = {"positions": TRUTH.positions, "times": TRUTH.times, "joints": TRUTH.joints, "spans": SPANS}
    np.savez(tmp_path / "set.npz", **arrays, steps=steps, step_names=["gear", "screw", "none"])
    assert frames(tp.read_recording(tmp_path / "set.npz")) == expected
    assert ("was ignored" in caplog.text) == (not expected)


def test_real_steps(shared):
    for cycle in tp.read_recording(shared / "long" / "ha4m" / "p01.npz").cycles():
        assert (len(cycle.milestones), cycle.milestones[0]) == (12, ("carrier", cycle.times[0]))


@pytest.fixture
def marked(tmp_path):
    def marked(text, origin=0.0):
        recording([("old", origin + 1)], origin).save(tmp_path / "shift.npz")
        (tmp_path / "marks.csv").write_text(text, encoding="utf-8")
        return tp.read_recording(tmp_path / "shift.npz", marks=tmp_path / "marks.csv")

    return marked


@pytest.mark.parametrize("origin", [0, 1.7e9])
@pytest.mark.parametrize(
    "text",
    [
        "start,stop,task\n0.5,1.5,a\n1,1,gear\n2,3,b\n2.5,2.5,gear\n",
        "start;stop;task\n0,5;1,5;a\n2;3;b\n1;;gear\n2,5;;gear\n",
        "0.5\t1.5\ta\n1.0\t1.0\tgear\n2.0\t3.0\tb\n2.5\t2.5\tgear\n",
        "start,duration,task\n0.5,1,a\n1,NA,gear\n2,1,b\n2.5,,gear\n",
        "Time,Behavior,Status\n0.5,a,START\n1,gear,POINT\n1.5,a,STOP\n2,b,START\n2.5,gear,POINT\n3,b,STOP\n",
        "start,stop,task,step\n0.5,1.5,a,\n1,1.2,,gear\n2,3,b,\n2.5,3,,gear\n",
        "time,milestone\n1,gear\n2.5,gear\n",
        "Frame,Milestone\n30,gear\n75,gear\n",
        "start,stop,milestone\n1,1.4,gear\n2.5,3,gear\n",
        "start,stop,label\n1,1,gear\n2.5,2.5,gear\n",
    ],
)
def test_point_events_in_a_list_are_milestones(marked, text, origin):
    read = marked(text, origin)
    assert (read.spans.tolist(), read.labels, frames(read)) == (SPANS, ("a", "b"), [("gear", 30), ("gear", 75)])


def test_a_list_without_points_keeps_the_recordings_milestones(marked):
    assert frames(marked("start,stop\n0,2\n")) == [("old", 30)]


def test_points_at_a_cycles_ends_stay_in_it(marked, caplog):
    read = marked("start,stop,task\n0.51,1.5,a\n0.51,,first\n1.5,,last\n99,,beyond\n")
    assert frames(read.cycles()[0]) == [("first", 0), ("last", 29)]
    assert "'beyond' at 99 s" in caplog.text


def test_a_forgotten_stop_is_no_milestone(marked):
    with pytest.raises(tp.TaskprogError, match="Line 3 has no value in column 'stop'"):
        marked("start,stop,task\n0.5,1.5,a\n2,,a\n")


def test_steps_alone_in_a_list_are_cycles_with_a_warning(marked, caplog):
    read = marked("start,stop,step\n0.5,1.5,gear\n2,3,screw\n")
    assert (read.spans.tolist(), read.labels, frames(read)) == (SPANS, None, [("gear", 15), ("screw", 60)])
    assert "call it milestone" in caplog.text


def test_info_shows_a_recordings_milestones(tmp_path):
    recording([("gear", 1), ("gear", 2.5)]).save(path := tmp_path / "shift.npz")
    assert "gear (2)" in CliRunner().invoke(app, ["info", str(path)]).stdout
    facts = json.loads(CliRunner().invoke(app, ["info", str(path), "--json"]).stdout)
    assert facts["milestones"] == [{"name": "gear", "time": 1}, {"name": "gear", "time": 2.5}]
