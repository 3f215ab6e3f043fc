"""The synthetic long task, and its truth."""

import numpy as np
import pytest

import taskprog as tp
from taskprog.datasets import SyntheticPerson, assembly


def test_each_cycle_of_a_shift_has_its_stages_and_rising_progress():
    for cycle in assembly(SyntheticPerson(1, rate=10, hesitation=1), repeats=3, skip=0, redo=0).cycles():
        names, times = zip(*cycle.milestones)
        assert (len(set(names)), names[0], names[-1], times[0]) == (9, "housing", "pack", cycle.times[0])
        assert 45 < cycle.duration < 90
        assert (np.diff(cycle.progress) >= 0).all()
        assert cycle.progress[[0, -1]].tolist() == [0, 1]


def test_a_stage_begins_at_the_same_progress_whatever_the_route():
    def starts(cycle):
        return [(name, cycle.progress[np.searchsorted(cycle.times, time, "right")]) for name, time in cycle.milestones]

    usual = dict(starts(assembly(0, skip=0, redo=0)))
    varied = starts(assembly(SyntheticPerson(2, hesitation=1), skip=1, redo=1))
    assert [name for name, _ in varied].count("small gear") == 2
    assert usual.keys() - dict(varied).keys() == {"grease", "inspect"}
    assert [progress for _, progress in varied] == pytest.approx([usual[name] for name, _ in varied], abs=0.003)


def test_a_chance_is_checked():
    with pytest.raises(tp.TaskprogError, match="redo is 2"):
        assembly(redo=2)
