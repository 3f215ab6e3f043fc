"""What `bayes` does that the paper's method does not, on seeded synthetic people."""

import numpy as np
import pytest

import taskprog as tp
from taskprog.datasets import SyntheticPerson, mailroom
from taskprog.modeling.example import rows_at

TASKS = ["floor_handover", "cabinet_handover", "spot_inspection"]


def taught(cycles):
    library = tp.TaskLibrary()
    for cycle in cycles:
        library.learn(cycle, cycle.labels[0])
    return library


def estimates(library, cycle):
    return list(map(tp.Tracker(library).update, cycle.positions, cycle.times))


def progress(library, cycle):
    return np.array([e.progress for e in estimates(library, cycle)])


def replayed(cycle, frames, rate=30):
    """The cycle at fractional frame numbers with fresh jitter, and the share of its frames that lies behind."""
    positions = rows_at(cycle.positions, frames)
    positions += np.random.default_rng(0).normal(0, 0.002, positions.shape)
    times = np.arange(len(frames)) / rate
    return tp.Recording(positions, times, cycle.joints, [(0, len(frames))], cycle.labels), frames / frames[-1]


@pytest.fixture(scope="module")
def person():
    return SyntheticPerson(0, dropout=0)


@pytest.fixture(scope="module")
def lessons(person):
    return [person.perform(task) for task in TASKS]


@pytest.fixture(scope="module")
def repeat(person, lessons):
    return person.perform(TASKS[2])


@pytest.mark.parametrize(("tempo", "rate"), [(0.6, 30), (1.6, 30), (1, 10), (1, 120)])
def test_it_follows_any_pace_at_any_rate(lessons, repeat, tempo, rate):
    cycle, truth = replayed(repeat, np.arange(0, len(repeat) - 1, tempo * 30 / rate), rate)
    library = taught(lessons)
    # A clock's is 0.2. A slow start may be a hesitation, so a slow pace is believed only by degrees.
    assert np.abs(progress(library, cycle) - truth).mean() < (0.05 if tempo >= 1 else 0.08)
    assert not library.learn(cycle).is_new


@pytest.mark.parametrize("seconds", [1.5, 60])
def test_short_and_long_tasks_work_untuned(lessons, repeat, seconds):
    lesson, _ = replayed(lessons[2], np.linspace(0, len(lessons[2]) - 1, int(30 * seconds)))
    cycle, truth = replayed(repeat, np.linspace(0, len(repeat) - 1, int(36 * seconds)))
    assert np.abs(progress(taught([lesson]), cycle) - truth).mean() < 0.05


def test_progress_stands_still_while_the_person_hesitates(lessons, repeat):
    frames = np.arange(len(repeat), dtype=float)
    at = len(repeat) * 3 // 4
    cycle, truth = replayed(repeat, np.insert(frames, at, np.full(300, at)))
    library = taught(lessons)
    followed = progress(library, cycle)
    assert np.abs(followed - truth)[at + 30 : at + 300].max() < 0.1
    assert followed[-1] > 0.95
    assert not library.learn(cycle).is_new


def test_it_names_a_known_task_and_owns_up_to_an_unknown_one(lessons, repeat):
    assert estimates(taught(lessons), repeat)[len(repeat) // 2].task == TASKS[2]
    assert max(estimate.unknown for estimate in estimates(taught(lessons), repeat)[30:]) < 0.3
    assert estimates(taught(lessons[:2]), repeat)[-1].unknown > 0.8
    for number, untaught in enumerate(lessons):
        others = taught(lessons[:number] + lessons[number + 1 :])
        assert any(estimate.task is None and estimate.unknown > 0.5 for estimate in estimates(others, untaught))


def test_the_least_expected_of_many_tasks_is_still_recognised(lessons, repeat):
    library = taught(lessons[2:])
    for number in range(40):
        library.learn(lessons[number % 2], f"other {number % 20}")
    assert estimates(library, repeat)[len(repeat) // 2].task == TASKS[2]
    assert np.abs(progress(library, repeat) - repeat.progress).mean() < 0.05


def test_it_stays_at_the_end_while_the_person_waits(person, lessons, repeat):
    tracker, waiting = tp.Tracker(taught(lessons)), person.wait(30)
    list(map(tracker.update, repeat.positions, repeat.times))
    late = list(map(tracker.update, waiting.positions, waiting.times - waiting.times[0] + repeat.times[-1] + 0.03))
    assert min(e.progress for e in late) > 0.93
    assert late[-1].task == TASKS[2]


def test_the_interval_covers_what_it_says_on_long_cycles():
    inside = []
    for seed in range(8):
        cycles = mailroom(SyntheticPerson(seed, rate=10), repeats=7).cycles()
        library = taught(cycles[:15])
        for cycle in cycles[15:]:
            low, high = np.transpose([e.remaining_interval for e in estimates(library, cycle)])
            left = cycle.times[-1] - cycle.times
            inside.append(np.mean((low <= left) & (left <= high)))
    assert 0.7 < np.mean(inside) < 0.9


def test_four_examples_do_better_than_one():
    errors = {1: [], 4: []}
    for seed in range(10):
        cycles = mailroom(SyntheticPerson(seed, rate=10), tasks=["junk"], repeats=8).cycles()
        for count, found in errors.items():
            library = taught(cycles[:count])
            found += [np.abs(progress(library, cycle) - cycle.progress).mean() for cycle in cycles[4:]]
    assert np.mean(errors[4]) < 0.9 * np.mean(errors[1])


@pytest.mark.parametrize("spoil", ["another task", "a long stop", "cut short", "garbled"])
@pytest.mark.parametrize("place", [0, 3])
def test_one_spoiled_cycle_does_not_harm_a_task(lessons, repeat, spoil, place):
    good = [SyntheticPerson(0, take=take, dropout=0).perform(TASKS[2]) for take in (1, 2, 3)]
    frames, noise = (
        np.arange(len(good[0]), dtype=float),
        np.random.default_rng(0).normal(0, 0.1, good[0].positions.shape),
    )
    odd = {
        "another task": lessons[0],
        "a long stop": replayed(good[0], np.insert(frames, 40, np.full(600, 40)))[0],
        "cut short": good[0].cut(0, len(good[0]) // 2),
        "garbled": tp.Recording(good[0].positions + noise.cumsum(axis=0) / 5, good[0].times, good[0].joints),
    }[spoil]
    library = tp.TaskLibrary()
    for cycle in [*good[:place], odd, *good[place:]]:
        library.learn(cycle, TASKS[2])
    # A cycle with a stop in it is a true example of the motion, and so shifts the model as any fourth one would.
    harm = np.abs(progress(library, repeat) - progress(taught(good), repeat)).mean()
    assert harm < (0.02 if spoil == "a long stop" else 0.015)


def test_it_sees_at_once_that_a_spell_of_thinking_has_ended_early():
    misses = []
    for seed in range(4):
        cycles = sorted(mailroom(SyntheticPerson(seed, rate=10), tasks=["junk"], repeats=6).cycles(), key=len)
        left = cycles[0].times[-1] - cycles[0].times
        remaining = np.array([e.remaining for e in estimates(taught(cycles[-1:]), cycles[0])])
        misses.append(np.abs(remaining - left)[left < 2].mean())
    assert np.mean(misses) < 0.6


def test_stepping_out_of_view_does_not_end_a_spell_of_thinking():
    lesson, cycle = mailroom(SyntheticPerson(0, rate=10), tasks=["priority"], repeats=2).cycles()
    positions = np.array(cycle.positions[:100])
    positions[60:] = np.nan
    followed = estimates(taught([lesson]), tp.Recording(positions, cycle.times[:100], cycle.joints))
    assert followed[59].remaining - followed[-1].remaining < 1.5
