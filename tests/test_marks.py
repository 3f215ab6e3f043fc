"""Cycle marks from a column or a list."""

import numpy as np
import pytest
from recorders import TRUTH, long, wide

import taskprog as tp

SPANS = [[15, 45], [60, 90]]


def column(between, first, second):
    return np.repeat(np.array([between, first, between, second, between], dtype=object), [15, 30, 15, 30, 10])


@pytest.mark.parametrize("layout", [wide, long])
@pytest.mark.parametrize(
    ("columns", "labels"),
    [
        ({"cycle": column("", 0, 1)}, None),
        ({"Cycle": column(0, 1, 2)}, None),
        ({"cycle": np.where(np.arange(100) < 5, "", column(0, 1, 2))}, None),
        ({"cycle": column(-1, 0.0, 1.0)}, None),
        ({"repetition": column(False, True, True)}, None),
        ({"task": column("idle", "stamp", "file")}, ("stamp", "file")),
        ({"cycle": column("", 1, 2), "label": column("", "NA", "")}, ("NA", "")),
    ],
)
def test_marks_from_a_column(tmp_path, layout, columns, labels):
    layout(time=TRUTH.times, **columns).to_csv(tmp_path / "table.csv", index=False)
    recording = tp.read_recording(tmp_path / "table.csv")
    assert (recording.spans.tolist(), recording.labels) == (SPANS, labels)


def test_a_column_of_key_presses_by_name(tmp_path):
    path = tmp_path / "table.csv"
    wide(time=TRUTH.times, Pedal=np.isin(range(100), [15, 45, 90]).astype(int)).to_csv(path, index=False)
    assert tp.read_recording(path, marks_column="pedal").spans.tolist() == [[15, 45], [45, 90]]
    with pytest.raises(tp.TaskprogError, match="no column of marks called 'button'"):
        tp.read_recording(path, marks_column="button")


@pytest.fixture
def marked(tmp_path):
    def marked(marks, origin=0.0, **options):
        tp.Recording(TRUTH.positions, TRUTH.times + origin, TRUTH.joints).save(tmp_path / "shift.npz")
        if isinstance(marks, str):
            (tmp_path / "marks.txt").write_text(marks, encoding="utf-8")
            marks = tmp_path / "marks.txt"
        return tp.read_recording(tmp_path / "shift.npz", marks=marks, **options)

    return marked


BORIS = """Observation id\tSubject\tBehavior\tBehavior type\tStart (s)\tStop (s)\tDuration (s)
one\tAnna\tstamp\tSTATE\t0.500\t1.500\t1.000
one\tBen\twatch\tSTATE\t1.000\t2.500\t1.500
one\tAnna\tcough\tPOINT\t1.700\t1.700\tNA
one\tAnna\tfile\tSTATE\t2.000\t3.000\t1.000
"""


@pytest.mark.parametrize(
    "marks",
    [
        "start,stop,task\n0.5,1.5,stamp\n2,3,file\n",
        "Monday, first shift\n\nTask;Begin;End\nfile;2;3\n;;\nstamp;0,5;1,5\n",
        "cycle,cycle_start,cycle_end,name\n1,0.5,1.5,stamp\n2,2,3,file\n",
        "0.5\t1.5\tstamp\n2.0\t3.0\tfile\n",
        "start_ms,end_ms,label\n500,1500,stamp\n2000,3000,file",
        "Start frame,End frame,Task\n15,45,stamp\n60,90,file\n",
        "start,duration,task\n00:00.5,1,stamp\n00:02,1,file\n",
        "Time,Behavior,Status\n0.5,stamp,START\n1.5,stamp,STOP\n1.7,cough,POINT\n2,file,START\n3,file,STOP\n",
        "start,stop,task\ns,[s],-\n0.5,1.5,stamp\n2,3,file\n",
        "start,stop,task\n-,-,\n0.5,1.5,stamp\n2,3,file\n",
        "start,stop,task\n(ms),(ms),\n500,1500,stamp\n2000,3000,file\n",
        BORIS,
    ],
)
def test_marks_from_a_file(marked, marks):
    recording = marked(marks, body="Anna")
    assert (recording.spans.tolist(), recording.labels) == (SPANS, ("stamp", "file"))


@pytest.mark.parametrize("marks", [[0.5, 1.5, 3], "0.5\n1.5\n3\n", "time\n0.5\n1.5\n3\n", "Time\n0,5\n1,5\n3\n"])
def test_single_times_are_borders(marked, marks):
    assert marked(marks).spans.tolist() == [[15, 45], [45, 90]]


def test_marks_count_on_the_clock_or_from_the_first_frame(marked, caplog):
    pairs = np.array(SPANS) / 30
    assert marked(pairs, origin=1.7e9).spans.tolist() == SPANS
    assert marked(pairs + 1.7e9, origin=1.7e9).spans.tolist() == SPANS
    assert not caplog.records
    assert marked(pairs + 0.2, origin=0.2).spans.tolist() == SPANS
    assert "starts at 0.200 s" in caplog.text


@pytest.mark.parametrize(
    ("marks", "cause"),
    [
        (BORIS, "out of order.*--body"),
        ([(2, 1)], "out of order"),
        ([(15, 45)], "recording lasts 3.3 s"),
        ([1.0], "no cycle"),
        ([(0, 1, 2)], "pairs"),
        ("start,stop\n", "no marks"),
        ("start,stop\n1,\n", "Line 2 has no value in column 'stop'"),
        ("start_frame,stop_frame\n1,500\n", "no frame 500"),
        ("0,5\n1,5\n", "several ways"),
        ("start,done\n0.5,1.5\n2,3\n", "Call it stop"),
        ("hello\n", "No list of marks"),
    ],
)
def test_bad_marks_are_named(marked, marks, cause):
    with pytest.raises(tp.TaskprogError, match=cause):
        marked(marks)


def test_a_column_that_says_start_and_end(tmp_path):
    path, events = tmp_path / "table.csv", np.full(100, "", dtype=object)
    events[[5, 40, 50, 90]] = "Start", "End", "Start", "End"
    wide(time=TRUTH.times, event=events).to_csv(path, index=False)
    assert tp.read_recording(path, marks_column="event").spans.tolist() == [[5, 40], [50, 90]]
    events[40] = ""
    wide(time=TRUTH.times, event=events).to_csv(path, index=False)
    with pytest.raises(tp.TaskprogError, match="take turns"):
        tp.read_recording(path, marks_column="event")


def test_marks_from_elans_text_export(marked):
    header = "Begin Time - hh:mm:ss.ms\tBegin Time - ss.msec\tEnd Time - ss.msec\tDuration - ss.msec\ttask\n"
    recording = marked(header + "00:00:00.200\t0.2\t1.2\t1.0\ta\n00:00:01.500\t1.5\t3.0\t1.5\tb\n")
    assert (recording.spans.tolist(), recording.labels) == ([[6, 36], [45, 90]], ("a", "b"))


def test_marks_as_timecodes_are_ambiguous(marked):
    with pytest.raises(tp.TaskprogError, match="video frames or in hundredths"):
        marked("start,stop\n00:00:00:10,00:00:01:20\n00:00:02:05,00:00:03:00\n")


def test_labels_that_look_alike_are_one_task(marked):
    recording = marked("start,stop,task\n0,1,stamp it\n1,2,stamp\u00a0it\u00a0\n2,3,stamp\u202fit\u200b\n")
    assert recording.labels == ("stamp it",) * 3
