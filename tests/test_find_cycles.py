"""Finding the repeats of one cycle in an unmarked recording."""

from functools import cache

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import taskprog as tp
from taskprog.datasets import kitchen, mailroom
from taskprog.modeling import cycles


def matches(recording, found, task):
    """Whether each found span (rows) is within half a second of each true one (columns), at both ends."""
    true = recording.spans[np.array(recording.labels) == task]
    ends = np.array([0, 1])
    return np.abs(recording.times[found - ends][:, None] - recording.times[true - ends]).max(axis=2) <= 0.5


def test_the_segmentation_is_the_cheapest_there_is():
    rng = np.random.default_rng(0)
    pattern, stay = rng.normal(size=(4, 2, 3)), rng.uniform(0.1, 0.3, 4)
    signal = np.r_[pattern, rng.normal(size=(2, 2, 3)), pattern[[0, 1, 1, 3]]] + rng.normal(0, 0.2, (10, 2, 3))
    a, b = signal[:, None], pattern[None]
    differences = (((a - b) ** 2).sum(axis=3) / (1 + (a**2 + b**2).sum(axis=3))).mean(axis=2)

    @cache
    def cheapest(t, row):
        """The least cost of the frames from `t` on, after `row` of the pattern; -1 is between cycles."""
        options = [cheapest(t, -1)] if row == 3 else [0] if (t, row) == (10, -1) else [np.inf]
        if t < 10:
            options.append((cycles._BACKGROUND if row < 0 else stay[row] + differences[t, row]) + cheapest(t + 1, row))
            for to in range(row + 1, min(row + 4, 4)):
                options.append(cycles._SKIP * (to - row - 1) + differences[t, to] + cheapest(t + 1, to))
        return min(options)

    cost, starts = cycles._segment(signal, pattern, stay)
    assert cost == pytest.approx(cheapest(0, -1))
    assert starts[[4, 10]].tolist() == [0, 6]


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
