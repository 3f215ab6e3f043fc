"""Milestones in a library: taught with a cycle, set afterwards, kept and saved."""

from pathlib import Path

import numpy as np
import pytest

import taskprog as tp
from taskprog.datasets import SyntheticPerson, mailroom
from taskprog.modeling import novelty
from taskprog.modeling.task import MAX_EXAMPLES


@pytest.fixture(scope="module")
def cycles():
    return mailroom(SyntheticPerson(rate=5), tasks=["priority"], repeats=2 * MAX_EXAMPLES).cycles()


def marked(cycle, *marks):
    return tp.Recording(
        cycle.positions, cycle.times, cycle.joints, milestones=[(n, cycle.times[0] + s) for n, s in marks]
    )


@pytest.mark.parametrize("method", ["bayes", "rpknn"])
def test_given_milestones_replace_the_cycles_own(cycles, method):
    library = tp.TaskLibrary(method)
    library.learn(marked(cycles[1], ("own", 1)), "job", {"late": np.float32(2.5), "early": 0})
    library.learn(marked(cycles[2], ("own", 1)), "bare", {})
    assert library.tasks["job"].examples[0].milestones == {"early": 0, "late": 2.5}
    assert list(library.tasks["job"].milestones) == ["early", "late"]
    assert library.tasks["bare"].milestones == {}


def test_a_recurring_name_is_numbered_around_those_in_use(cycles):
    library = tp.TaskLibrary()
    library.learn(marked(cycles[1], ("screw", 2), ("screw 2", 3), ("screw", 1), ("screw", 1)), "job")
    assert library.tasks["job"].examples[0].milestones == pytest.approx({"screw": 1, "screw 3": 2, "screw 2": 3})


def test_seconds_count_from_the_marked_cycle_of_a_longer_recording(cycles):
    c = cycles[1]
    recording = tp.Recording(c.positions, c.times, c.joints, [(5, len(c))], milestones=[("m", c.times[15])])
    library = tp.TaskLibrary()
    library.learn(recording, "job")
    assert library.tasks["job"].examples[0].milestones == pytest.approx({"m": c.times[15] - c.times[5]})


@pytest.mark.parametrize(
    ("milestones", "message"),
    [
        *(({"m": bad}, "milestone 'm' is at") for bad in (-1, 999, np.nan, np.inf, "2", None, True, 10**400)),
        *(({bad: 1}, "cannot name a milestone") for bad in ("", 3, "a\r=1+1", "x" * 201, "\ud800")),
        *((bad, "Give names and seconds") for bad in ([1.5], 4, "cover")),
        ({f"m{i}": 1 for i in range(501)}, "limit is 500"),
    ],
)
def test_bad_milestones_teach_nothing(cycles, milestones, message):
    library = tp.TaskLibrary()
    with pytest.raises(tp.TaskprogError, match=message):
        library.learn(cycles[0], milestones=milestones)
    assert not library.tasks


@pytest.mark.parametrize("method", ["bayes", "rpknn"])
@pytest.mark.parametrize("examples", [1, 4])
def test_a_milestone_reads_back_where_it_was_set(cycles, method, examples, tmp_path):
    library = tp.TaskLibrary(method)
    for cycle in cycles[:examples]:
        library.learn(cycle, "job", {"other": 1})
    other, duration = library.tasks["job"].milestones["other"], library.tasks["job"].duration
    for seconds in (0, duration, 0.77, 0.6 * duration):
        library.set_milestone("job", "m", seconds)
        assert library.tasks["job"].milestones == pytest.approx({"other": other, "m": seconds}, abs=1e-3)
    library.remove_milestone("job", "other")
    library.save(tmp_path / "x")
    assert tp.TaskLibrary.load(tmp_path / "x").tasks["job"].milestones == pytest.approx({"m": seconds}, abs=1e-3)
    with pytest.raises(tp.TaskprogError, match=r"no milestone named 'other'\. Its milestones are: m"):
        library.remove_milestone("job", "other")
    with pytest.raises(tp.TaskprogError, match="from the start of the task"):
        library.set_milestone("job", "m", duration + 1)


def test_a_milestone_outlives_newer_examples_and_a_merge(cycles):
    library = tp.TaskLibrary()
    library.learn(cycles[0], "other", {"b": 2})
    for i, cycle in enumerate(cycles[1:]):
        library.learn(cycle, "job", {"a": 1} if i == 1 else {})
    library.merge("job", "other")
    examples = library.tasks["job"].examples
    assert len(examples) == MAX_EXAMPLES
    assert [e.milestones for e in examples if e.milestones] == [{"b": 2}, {"a": 1}]
    assert examples[-1].duration == pytest.approx(cycles[-1].duration)


def test_no_milestone_is_lost_when_every_example_has_its_own(cycles):
    library = tp.TaskLibrary()
    for i, cycle in enumerate(cycles[:11]):
        library.learn(cycle, "job", {f"m{i}": cycle.duration / 2})
    task = library.tasks["job"]
    assert task.milestones == pytest.approx({f"m{i}": task.duration / 2 for i in range(11)}, rel=0.25)


def test_a_version_2_file_opens_whole():
    library = tp.TaskLibrary.load(Path(__file__).parent / "formats" / "library-v2.taskprog")
    assert {name: task.count for name, task in library.tasks.items()} == {"étagère": 2, "counter": 1}
    assert library.tasks["étagère"].milestones == pytest.approx({"lift": 1.25}, abs=0.2)
    assert library.tasks["counter"].examples[0].milestones == {"reach": 0.5, "set down": 2.0}


@pytest.mark.parametrize(
    ("marks", "costs", "task"),
    [
        ({"a": 1, "b": 2}, (1.4, 3), "job"),
        ({"a": 1, "b": 2}, (1.6, 3), "task 1"),
        ({"a": 1, "b": 2}, (1.1, 0.9), "bare"),
        ({"a": 1}, (1.4, 3), "task 1"),
        ({}, (1.4, 1.4), "task 1"),
    ],
)
def test_a_cycle_with_just_the_steps_of_a_task_may_be_further_from_it(cycles, monkeypatch, marks, costs, task):
    library = tp.TaskLibrary()
    library.learn(cycles[1], "job", {"a": 1, "b": 2})
    library.learn(cycles[2], "bare", {})
    monkeypatch.setattr(novelty, "task_cost", lambda known, _: costs[0] if known[0].milestones else costs[1])
    assert library.learn(cycles[3], milestones=marks).task == task
