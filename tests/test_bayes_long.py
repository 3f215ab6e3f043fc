"""The default method on long cycles: changed routes, absences, filing, and how it starts up."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import taskprog as tp
from taskprog.datasets import SyntheticPerson, assembly, kitchen
from taskprog.datasets.shifts import KITCHEN_TASKS
from taskprog.modeling.library.jobs import jobs_of
from taskprog.modeling.viewpoint import twins_of
from taskprog.tracking.hypotheses import Hypotheses
from taskprog.tracking.transitions import Transitions

ORDER = [0, 1, 2, 3, 4, 0, 1, 2, 3, 4]  # five movements, each used twice


def performed(order, take):
    return kitchen(SyntheticPerson(0, take=take, rate=15), tasks=[KITCHEN_TASKS[i] for i in order], wait=0)


def whole(recording):
    return recording.cut(0, len(recording))


@cache
def library_of_twins():
    library = tp.TaskLibrary()
    library.learn(whole(performed(ORDER, 0)), "job")
    return library


def follow(library, cycle, **options):
    return list(map(tp.Tracker(library, **options).update, cycle.positions, cycle.times))


@pytest.mark.parametrize(
    "order",
    [ORDER, [0, 1, 1, *ORDER[2:]], [0, *ORDER[2:]], [0, 2, 1, *ORDER[3:]]],
    ids=["same", "redo", "skip", "swap"],
)
def test_it_recovers_from_a_changed_route_and_does_not_leap_to_a_twin(order):
    cycle = performed(order, 1)
    remaining = np.array([estimate.remaining for estimate in follow(library_of_twins(), cycle)])
    left = cycle.times[-1] - cycle.times
    assert left[np.argmax(remaining <= 3)] == pytest.approx(3, abs=1.5)
    assert (left - remaining).max() < 15


def test_with_no_resets_a_skipped_movement_leads_neither_to_its_twin_nor_to_doubt():
    shift = performed([*ORDER, 0, *ORDER[2:], *ORDER], 1)
    estimates, start, stop = follow(library_of_twins(), shift, continuous=True), shift.spans[11, 0], shift.spans[18, 1]
    remaining, unknown = np.transpose([(e.remaining, e.unknown) for e in estimates[start:stop]])
    assert (shift.times[stop] - shift.times[start:stop] - remaining).max() < 8
    assert unknown.mean() < 0.03 and estimates[-30].cycle == 2


def halfway_width(cycle):
    """The width of the interval halfway through, as a share of the time that is expected to remain."""
    estimate = follow(library_of_twins(), cycle)[len(cycle) // 2]
    return np.ptp(estimate.remaining_interval) / estimate.remaining


def test_the_interval_widens_for_another_pace_and_for_another_way_of_moving():
    usual = performed(ORDER, 1)
    slow = tp.Recording(usual.positions, 1.5 * usual.times, usual.joints)
    sway = 0.06 * np.sin(usual.times[:, None, None] * np.random.default_rng(0).uniform(1, 4, usual.positions.shape[1:]))
    stranger = tp.Recording(usual.positions + sway, usual.times, usual.joints)
    assert min(halfway_width(slow), halfway_width(stranger)) > 1.3 * halfway_width(usual)


@pytest.mark.parametrize("working", [False, True])
def test_progress_holds_while_nobody_is_in_view_and_is_found_again(working):
    cycle = performed(ORDER, 1)
    gone, positions, times = len(cycle) // 3, cycle.positions.copy(), cycle.times
    frames = 15 * (8 if working else 30)
    if working:
        positions[gone : gone + frames] = np.nan
    else:
        positions = np.insert(positions, [gone] * frames, np.nan, axis=0)
        times = np.arange(len(positions)) / 15
    estimates = follow(library_of_twins(), tp.Recording(positions, times, cycle.joints))
    progress = np.array([estimate.progress for estimate in estimates])
    assert np.ptp(progress[gone - 1 : gone + frames]) < 0.04 and not estimates[gone + 20].seen
    assert estimates[-60].remaining == pytest.approx(4, abs=1.5)


def test_a_long_repeat_is_filed_as_that_task_and_another_long_task_is_not():
    first, *others = assembly(SyntheticPerson(0, rate=15), repeats=4).cycles()
    library = library_of_twins().copy()
    assert library.learn(first).is_new
    assert [library.learn(cycle).task for cycle in others] == ["task 1"] * 3
    assert library.learn(whole(performed(ORDER, 1))).task == "job"
    assert library.learn(whole(performed(ORDER[::-1], 1))).is_new
    assert library.learn(whole(performed([7, 5, 8, 6, 5, 7, 2, 8], 1))).is_new


def test_steps_are_suggested_where_they_begin():
    cycle, library = assembly(SyntheticPerson(0, rate=15)).cycles()[0], tp.TaskLibrary()
    library.learn(cycle, "gearbox")
    task = library.tasks["gearbox"]
    misses = np.abs(np.subtract.outer(list(task.milestones.values())[1:], task.steps)).min(axis=1)
    assert np.median(misses) < 1 and len(task.steps) < 25


@pytest.mark.parametrize("view", ["turned", "mirrored", "twelve joints"])
def test_another_view_of_a_task_is_recognised(view):
    cycles, library = (
        kitchen(0, tasks=["spot_inspection", "phone_call", "towel_wipe"], repeats=2).cycles(),
        tp.TaskLibrary(),
    )
    for cycle in cycles[:3]:
        library.learn(cycle, cycle.labels[0])
    for cycle in cycles[3:]:
        joints, positions = cycle.joints, cycle.positions
        if view == "turned":
            positions = positions @ Rotation.from_euler("y", 35, degrees=True).as_matrix()
        elif view == "mirrored":
            positions = positions[:, twins_of(joints)] * [-1, 1, 1]
        else:
            limbs = ("Shoulder", "Elbow", "Wrist", "Hip", "Knee", "Ankle")
            rows = [row for row, name in enumerate(joints) if name.startswith(limbs)]
            joints, positions = [joints[row] for row in rows], positions[:, rows]
        estimates = follow(library, tp.Recording(positions, cycle.times, joints), joints=joints)
        assert estimates[2 * len(cycle) // 3].task == cycle.labels[0]
        assert np.abs([e.progress for e in estimates] - cycle.progress).mean() < 0.08


def test_a_mirror_image_that_is_a_taught_task_keeps_its_own_name():
    right, again = kitchen(0, tasks=["phone_call"], repeats=2).cycles()
    left = tp.Recording(right.positions[:, twins_of(right.joints)] * [-1, 1, 1], right.times, right.joints)
    library = tp.TaskLibrary()
    for _ in range(30):
        library.learn(left, "left")
    library.learn(right, "right")
    assert follow(library, again)[-20].probabilities["right"] > 0.9


def test_moves_go_forwards_and_lose_only_the_jumps_that_overrun():
    space = Hypotheses(jobs_of(list(library_of_twins().tasks.values())))
    moves, ones = Transitions(space), np.ones(len(space))
    belief = moves.opening
    for _ in range(100):
        belief = moves.advance(belief, ones, ones, ones)
    assert (np.abs(space.total(belief["mass"]) - 0.95) <= 0.05).all() and (belief["mass"] >= 0).all()
    assert (space.total(belief["mass"] * space.states.usual) > 50 * space.scale.tick).all()


def test_it_works_where_nothing_can_be_cached_and_says_that_it_compiles(tmp_path):
    """Root may write anywhere, so each place for a cache is taken by a plain file."""
    shutil.copytree(Path(tp.__file__).parent, tmp_path / "taskprog", ignore=shutil.ignore_patterns("__pycache__"))
    for folder in [tmp_path, *(each for each in tmp_path.rglob("*") if each.is_dir())]:
        (folder / ("home" if folder == tmp_path else "__pycache__")).touch()
    program = (
        "import taskprog as tp; cycle = tp.datasets.kitchen().cycles()[0]; library = tp.TaskLibrary(); "
        "library.learn(cycle); print(tp.__file__, tp.Tracker(library).update(cycle.positions[0], 0).remaining > 1); "
        "import sys; print('sklearn' in sys.modules)"
    )
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "home"))
    run = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=os.environ | homes, capture_output=True, text=True
    )
    assert run.stdout.split() == [str(tmp_path / "taskprog" / "__init__.py"), "True", "False"], run.stderr
    assert run.stderr.count("compiling") == 1 and not list(tmp_path.rglob("*.nbi"))
