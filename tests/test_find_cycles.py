"""Finding the repeats of one cycle in an unmarked recording."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import taskprog as tp
from taskprog.datasets import kitchen, mailroom


def matches(recording, found, task):
    """Whether each found span (rows) is within half a second of each true one (columns), at both ends."""
    true = recording.spans[np.array(recording.labels) == task]
    ends = np.array([0, 1])
    return np.abs(recording.times[found - ends][:, None] - recording.times[true - ends]).max(axis=2) <= 0.5


@pytest.mark.parametrize("wait", [0, 3])
def test_cycles_with_long_and_varying_thought(wait):
    recording = mailroom(0, repeats=3, wait=wait)
    found = tp.find_cycles(recording, recording.cycles()[1])
    np.testing.assert_array_equal(matches(recording, found, "normal"), np.eye(3))


def test_an_example_from_another_person_and_camera():
    recording, example = (
        kitchen(0, tasks=["floor_handover", "phone_call"], repeats=3),
        kitchen(1, tasks=["floor_handover"]),
    )
    turn = Rotation.from_euler("y", 60, degrees=True).as_matrix()
    found = tp.find_cycles(
        recording, tp.Recording(example.positions @ turn, example.times, example.joints, example.spans)
    )
    np.testing.assert_array_equal(matches(recording, found, "floor_handover"), np.eye(3))


def test_a_gap_of_a_year_is_stepped_over():
    recording = kitchen(0, tasks=["floor_handover"], repeats=4)
    times = recording.times + 3e7 * (np.arange(len(recording)) >= recording.spans[2, 0] - 5)
    assert len(tp.find_cycles(tp.Recording(recording.positions, times, recording.joints), recording.cycles()[0])) == 4


def test_nothing_is_found_where_nothing_repeats():
    example, other = kitchen(0, tasks=["floor_handover"]), mailroom(0, tasks=["priority"])
    empty = tp.Recording(other.positions * np.nan, other.times, other.joints)
    for recording in (other, empty, other.cut(0, 1)):
        assert tp.find_cycles(recording, example).shape == (0, 2)


def test_real_exercises(shared):
    recording, hits, found = tp.read_recording(shared / "data" / "ui_prmd" / "p04.npz"), 0, 0
    for example in recording.cycles()[1::10]:
        close = matches(recording, tp.find_cycles(recording, example), example.labels[0])
        hits, found = hits + close.any(axis=0).sum(), found + len(close)
    assert hits >= 90
    assert found - hits <= 12


@pytest.mark.parametrize("stride", [(0.35, 1.49), (0.88, 1.96), (2.96, 3.92), (4.32, 5.35), (6.88, 7.76)])
def test_one_stride_of_a_winding_walk_finds_the_others(shared, stride):
    walk, library = tp.read_recording(shared / "samples" / "walk.bvh"), tp.TaskLibrary()
    library.learn(example := walk.cut(*np.searchsorted(walk.times, stride)), "stride")
    spans, marked = tp.find_cycles(walk, example), tp.segment(walk, library)
    assert len(spans) in (7, 8) and np.abs(np.diff(walk.times[spans - [0, 1]]) - 1).max() < 0.35
    assert np.array_equal(marked.spans[np.array(marked.labels) == "stride"], spans)  # half a stride has no label
    for cycle in walk.replace(spans=spans).cycles():
        library.learn(cycle)
    assert list(library.tasks) == ["stride"]


def test_real_tasks_in_blocks_are_found_with_no_example(shared):
    errors = []
    for path in sorted((shared / "data" / "ue_adl").glob("*.npz")):
        work = tp.read_recording(path)
        found = tp.segment(work.replace(spans=None)).spans
        errors += np.abs(found[:, None] - work.spans).max(axis=2).min(axis=0, initial=999).tolist()
    assert np.mean(np.array(errors) < 30) > 0.8  # frames
