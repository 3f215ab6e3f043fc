"""Task ids, and where each example came from."""

from pathlib import Path

import pytest

import taskprog as tp
from taskprog.datasets import SyntheticPerson, mailroom
from taskprog.modeling.example import Origin
from taskprog.modeling.task import MAX_EXAMPLES, SPARE_EXAMPLES

FORMATS = Path(__file__).parent / "formats"


@pytest.fixture(scope="module")
def cycles():
    return mailroom(SyntheticPerson(rate=5), tasks=["priority"], repeats=15).cycles()


def keys(task):
    return [example.key for example in task.examples]


@pytest.mark.parametrize("name", ["stamp", None])
def test_unattended_cycles_displace_nothing_taught_and_are_taken_back_after_a_restart(cycles, tmp_path, name):
    library = tp.TaskLibrary()
    (task,) = {library.learn(cycle, name).task for cycle in cycles[:MAX_EXAMPLES]}
    taught = keys(library.tasks[task])
    for cycle in cycles[MAX_EXAMPLES:]:
        library.learn(cycle, unattended=True)
    assert keys(library.tasks[task])[:MAX_EXAMPLES] == taught
    assert len(library.tasks[task].examples) == MAX_EXAMPLES + SPARE_EXAMPLES
    library.save(tmp_path / "cell.taskprog")
    library = tp.TaskLibrary.load(tmp_path / "cell.taskprog")
    assert [cycle.task for cycle in library.unattended] == [task] * 7
    with pytest.raises(tp.TaskprogError, match="was learned unattended"):
        library.take_back([taught[0]])
    assert library.take_back([library.unattended[-1].key]) == 1
    assert library.take_back() == 6
    assert (keys(library.tasks[task]), library.tasks[task].count, library.unattended) == (taught, MAX_EXAMPLES, ())


def test_taking_back_spares_the_same_cycle_where_a_person_taught_it(cycles):
    library = tp.TaskLibrary()
    library.learn(cycles[0], unattended=True)
    library.learn(cycles[0], "task 1")
    assert library.take_back() == 1
    assert [example.origin.unattended for example in library.tasks["task 1"].examples] == [False]


def test_marking_a_task_that_was_learned_unattended_keeps_it(cycles):
    library = tp.TaskLibrary()
    library.learn(cycles[0], unattended=True)
    library.set_milestone("task 1", "seal", 2.0)
    library.learn(cycles[1], unattended=True)
    assert library.take_back() == 1
    assert library.tasks["task 1"].milestones == pytest.approx({"seal": 2.0}, abs=0.01)


def test_a_task_keeps_its_id_when_its_name_and_all_its_examples_change(cycles, tmp_path):
    file, library = tmp_path / "cell.taskprog", tp.TaskLibrary()
    library.learn(cycles[0], "stamp")
    library.learn(cycles[0], "twin")
    library.save(file)
    other, ids = tp.TaskLibrary.load(file), [task.id for task in library.tasks.values()]
    assert len(set(ids)) == 2
    library.learn(cycles[1], "twin")
    library.forget(cycles[0])
    library.rename("twin", "frank")
    library.save(file)
    other.learn(cycles[2], "twin")
    other.save(file)
    assert [(task.id, task.name, task.count) for task in other.tasks.values()] == [
        (ids[0], "stamp", 1),
        (ids[1], "frank", 2),
    ]


def test_a_version_3_file_opens_whole():
    library = tp.TaskLibrary.load(FORMATS / "library-v3.taskprog")
    task = library.tasks["étagère"]
    assert (task.id, task.count) == (task.examples[0].key, 2)
    assert task.examples[0].origin == Origin(
        take="0123456789", file="shift.csv", start=3, stop=40, label="étagère", marks=(("lift", 1.5),)
    )
    assert [(cycle.task, cycle.key) for cycle in library.unattended] == [("étagère", task.examples[1].key)]


def test_the_cycles_of_an_older_file_count_as_taught():
    library = tp.TaskLibrary.load(FORMATS / "library-v2.taskprog")
    assert library.take_back() == 0
    assert all(task.id for task in library.tasks.values())
