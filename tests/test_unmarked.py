"""Work with no marks: the continuous tracker, discovery, and the commands that use them."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import taskprog as tp
from taskprog.datasets import SyntheticPerson, assembly, kitchen, mailroom
from taskprog.modeling.viewpoint import twins_of


def unmarked(recording):
    return tp.Recording(recording.positions, recording.times, recording.joints)


def taught(cycles, method="bayes"):
    library = tp.TaskLibrary(method)
    for cycle in cycles:
        library.learn(cycle, cycle.labels[0])
    return library


@pytest.mark.parametrize("wait", [0, 4.0])
@pytest.mark.parametrize("tasks", [["cabinet_handover"], ["floor_handover", "phone_call"], ["junk"]])
def test_it_joins_in_the_middle_and_counts_each_end(tasks, wait):
    shift = (mailroom if tasks == ["junk"] else kitchen)(SyntheticPerson(0, rate=15), tasks=tasks, repeats=5, wait=wait)
    tracker, (joined, *spans) = (
        tp.Tracker(taught(shift.cycles()[: len(tasks)]), continuous=True),
        shift.spans[len(tasks) :],
    )
    first = joined.sum() // 2
    estimates = [None] * first + list(map(tracker.update, shift.positions[first:], shift.times[first:]))
    counted = shift.times[first + 1 + np.flatnonzero(np.diff([e.cycle for e in estimates[first:]]))]
    ends = shift.times[[stop - 1 for _, stop in [joined, *spans]]]
    assert len(counted) in (len(ends), len(ends) - (not wait)) and np.abs(counted - ends[: len(counted)]).max() < 0.7
    for start, stop in spans:
        middle = estimates[(start + 2 * stop) // 3]
        assert middle.progress == pytest.approx(shift.progress[(start + 2 * stop) // 3], abs=0.2) and not middle.between
        assert not wait or (estimates[start - 5].between and estimates[start - 5].progress < 0.05)
    tracker.reset()
    assert tracker.update(shift.positions[0], 0).cycle == 0


@pytest.mark.parametrize("method", ["rpknn", "clock"])
def test_the_other_methods_begin_again_at_each_end(method):
    shift = kitchen(0, tasks=["cabinet_handover"], repeats=4, wait=0)
    library = taught(shift.cycles()[:1])
    for continuous, counts in (True, (3, 4)), (False, (0,)):
        tracker = tp.Tracker(library, method=method, continuous=continuous)
        assert list(map(tracker.update, shift.positions, shift.times))[-1].cycle in counts


@pytest.mark.parametrize("wait", [0, 2.0])
def test_cycles_are_found_with_no_example(wait):
    shift = kitchen(0, tasks=["floor_handover"], repeats=10, wait=wait)
    spans = tp.find_cycles(unmarked(shift))
    assert (
        spans.shape == (10, 2) and np.abs(shift.times[spans - [0, 1]] - shift.times[shift.spans - [0, 1]]).max() < 0.7
    )


@pytest.mark.parametrize("example", [False, True])
def test_a_near_twin_is_not_marked(example):
    tasks = ["counter_handover" if kind == "c" else "cabinet_handover" for kind in "cchcchcchc"]
    shift = kitchen(0, tasks=tasks, wait=1.5)
    spans = tp.find_cycles(unmarked(shift), shift.cycles()[0] if example else None)
    assert [tasks[i] for i in np.searchsorted(shift.spans[:, 1], spans.mean(axis=1))] == ["counter_handover"] * 7


def test_one_cycle_stillness_and_nobody_hold_no_repeats():
    person = SyntheticPerson(0, rate=15)
    still = person.wait(20)
    nobody = tp.Recording(still.positions * np.nan, still.times, still.joints)
    for recording in (person.perform("towel_wipe"), assembly(person).cycles()[0], still, nobody, still.cut(0, 2)):
        assert tp.find_cycles(unmarked(recording)).shape == (0, 2)


@pytest.mark.parametrize("seed", range(1, 10))
def test_the_steps_of_one_assembly_are_no_cycles(seed):
    assert not len(tp.segment(unmarked(assembly(SyntheticPerson(seed, rate=15)).cycles()[0])).spans)


def test_learn_track_and_run_find_the_cycles_and_say_so(command):
    shift = kitchen(0, tasks=["floor_handover"], repeats=10)
    unmarked(shift).save("ten.npz")
    unmarked(shift.cycles()[0]).save("one.npz")
    status, out, said = command("learn", "ten.npz", "-o", "cell.taskprog", "--json")
    assert status == 0 and "Found 10 cycles" in said and [task["count"] for task in json.loads(out)["tasks"]] == [10]
    for name, more, seconds in ("one", (), 6), ("ten", ("--whole",), 70):
        _, out, said = command("learn", f"{name}.npz", "-o", f"{name}.taskprog", "--json", *more)
        assert [(t["count"], t["duration"] == pytest.approx(seconds, rel=0.3)) for t in json.loads(out)["tasks"]] == [
            (1, True)
        ]

    _, out, said = command("track", "cell.taskprog", "ten.npz")
    progress = pd.read_csv(io.StringIO(out)).groupby("cycle").progress
    assert (progress.max() > 0.9).sum() == 10 and "10 ended" in said
    assert pd.read_csv(io.StringIO(command("track", "cell.taskprog", "one.npz")[1])).progress.iloc[-1] > 0.9

    status, out, said = command("run", "--replay", "ten.npz", "--handovers", "2", "--json")
    assert status == 0 and len(json.loads(out)["handovers"]) == 2 and "Found 10 cycles" in said
    status, _, said = command("run", "--replay", "one.npz")
    assert status == 1 and "--marks" in said and "wait=" not in said


def test_track_follows_three_tasks_that_come_once_each(shared, command):
    folder = shared / "samples" / "misread"
    command("learn", folder / "three_tasks_teach.csv", "--labels", "-o", "cell.taskprog")
    table = pd.read_csv(io.StringIO(command("track", "cell.taskprog", folder / "three_tasks_unmarked.csv")[1]))
    assert table.loc[[20, 50, 80], ["cycle", "task"]].values.tolist() == [[1, "side"], [2, "lift"], [3, "push"]]


def test_track_counts_cycles_through_a_second_of_swapped_sides(command):
    shift = kitchen(0, tasks=["floor_handover"], repeats=6)
    taught(shift.cycles()[:1]).save("cell.taskprog")
    frames, second = unmarked(shift), np.abs(shift.times - shift.times[shift.spans[2].sum() // 2]) < 0.5
    frames.positions[second] = frames.positions[second][:, twins_of(shift.joints)]
    frames.save("six.npz")
    assert "6 ended" in command("track", "cell.taskprog", "six.npz")[2]


def test_track_counts_short_cycles_beside_a_long_task(command):
    shift = kitchen(0, tasks=["floor_handover"], repeats=4)
    taught([shift.cycles()[0], assembly(0).cycles()[0]]).save("cell.taskprog")
    unmarked(shift).save("four.npz")
    assert "4 ended" in command("track", "cell.taskprog", "four.npz")[2]


@pytest.mark.parametrize("seed", [2, 4, 5, 7])
def test_a_long_pause_does_not_cut_a_cycle_in_two(seed):
    shift = mailroom(SyntheticPerson(seed, rate=10, hesitation=0.4), repeats=6)
    assert tp.segment(unmarked(shift), taught(shift.cycles()[:3])).labels == shift.labels


def test_tasks_in_blocks_with_no_wait_are_found():
    tasks = ["cabinet_handover"] * 5 + ["floor_handover"] * 5
    marked = tp.segment(unmarked(kitchen(SyntheticPerson(2, rate=15), tasks=tasks, wait=0)))
    assert np.bincount(marked.kinds).tolist() == [5, 5]


@pytest.mark.parametrize("number", range(3))
def test_one_real_assembly_is_learned_whole_and_not_as_its_strokes(shared, command, number):
    cycle = tp.read_recording(shared / "long" / "ha4m" / "p01.npz").cycles()[number]
    unmarked(cycle).save("one.npz")
    (task,) = json.loads(command("learn", "one.npz", "-o", "cell.taskprog", "--json")[1])["tasks"]
    assert task["duration"] == pytest.approx(cycle.duration, abs=0.1)
