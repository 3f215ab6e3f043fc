"""Section 3.2: from live poses to an estimate, by the paper's method."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from taskprog import Recording, TaskLibrary, Tracker, read_recording
from taskprog.datasets import SyntheticPerson, kitchen
from taskprog.tracking.paper.ensemble import DECAY, EPSILON, SOFT, WINDOW, ErrorMetric, WorkClock
from taskprog.tracking.paper.rayleigh import rayleigh_densities, rayleigh_weights
from taskprog.tracking.paper.rpknn import RayleighKnn, _vote
from taskprog.tracking.paper.stream import FEATURES

TASKS = ["counter_handover", "spot_inspection"]


def taught(cycles):
    library = TaskLibrary("rpknn")
    for name, cycle in zip(TASKS, cycles):
        library.learn(cycle, name=name)
    return library


def track(library, cycle, **options):
    tracker = Tracker(library, joints=cycle.joints, **options)
    return [tracker.update(pose, time) for pose, time in zip(cycle.positions, cycle.times)]


def progress(library, cycle, **options):
    return np.array([estimate.progress for estimate in track(library, cycle, **options)])


def changed(cycle, positions=None, times=None):
    return Recording(
        cycle.positions if positions is None else positions, cycle.times if times is None else times, cycle.joints
    )


@pytest.fixture(scope="module")
def cycles():
    return kitchen(tasks=TASKS, repeats=2).cycles()


@pytest.fixture(scope="module")
def library(cycles):
    return taught(cycles)


def test_votes_match_the_slow_version():
    rng = np.random.default_rng(0)
    memory, labels, features = rng.random((4, 5, 50)), rng.integers(3, size=(4, 50)), rng.random((4, 5))
    sizes, ks = np.array([50, 20, 7, 50]), np.array([10, 1, 7, 5])
    features[1, :2] = features[3] = np.nan
    expected = np.zeros((4, 3))
    for task in range(3):
        distances = np.nansum((memory[task].T[: sizes[task]] - features[task]) ** 2, axis=1)
        expected[task] = np.bincount(labels[task, np.argsort(distances)[: ks[task]]], minlength=3) / ks[task]
    shares, misfits = _vote(features, memory, labels, sizes, ks, 3)
    np.testing.assert_allclose(shares, expected)
    assert misfits[2] == pytest.approx(np.sqrt(distances.min() / 5)) and np.isnan(misfits[3])


def test_weights_are_the_densities_as_proportions():
    densities = rayleigh_densities(np.array([1.0, 2, 0.5]), 1.3)
    np.testing.assert_allclose(rayleigh_weights(np.array([0, 1, 2, 0.5, 0]), 1.3), [0, *densities / densities.sum(), 0])


def test_the_metric_is_the_papers_when_a_frame_is_a_tick():
    gaps = np.random.default_rng(0).normal(0, 20, (80, 2))
    errors = np.array([(gaps[max(k - WINDOW, 0) : k] ** 2).sum(axis=0) / (EPSILON * WINDOW) for k in range(81)])
    metric = ErrorMetric(2)
    for k in range(1, 81):
        proportional = 2 * np.maximum(1, errors[k] - SOFT * np.exp(-DECAY * k))
        expected = proportional + 0.1 * errors[: k + 1].sum(axis=0) + 50 * (errors[k] - errors[k - 1])
        np.testing.assert_allclose(metric.update(gaps[k - 1], k), expected)


class TestPath:
    """A path 0, 1, 2, 1, 0 of a second a visit, whose one feature runs from -0.5 to 2.5 and rounds to the state."""

    @pytest.fixture
    def follow(self, library):
        model = replace(
            library.tasks[TASKS[0]].states,
            frames=np.linspace(-0.5, 2.5, 120).reshape(1, 120, 1),
            frame_labels=np.repeat([[0, 1, 2]], 40, axis=1),
            path=(0, 1, 2, 1, 0),
            times=np.ones(5),
        )

        def follow(*holds, rayleigh=True):
            follower = RayleighKnn([model], rayleigh=rayleigh)
            values = [value for value, seconds in holds for _ in range(round(100 * seconds))]
            return [follower.update(np.array([[v] + [np.nan] * (FEATURES - 1)]), 0.01)[0] for v in values][-1]

        return follow

    def test_progress_is_equation_8(self, follow):
        assert follow((0, 0.4), (1, 0.5)) == pytest.approx(1.5 / 5, abs=0.005)

    def test_a_unanimous_vote_waits_however_late(self, follow):
        assert follow((0, 1), (1, 20)) == pytest.approx(2 / 5)

    def test_one_stray_frame_changes_nothing(self, follow):
        assert follow((0, 0.5), (2, 0.01), (0, 0.29)) == pytest.approx(0.8 / 5)

    def test_a_quick_return_steps_back_and_a_late_one_goes_on(self, follow):
        assert follow((0, 1), (1, 0.5), (2, 0.1), (1, 0.1)) == pytest.approx(1.7 / 5, abs=0.005)
        assert follow((0, 1), (1, 0.5), (2, 0.8), (1, 0.1)) == pytest.approx(3.1 / 5, abs=0.005)

    def test_time_settles_a_split_vote(self, follow):
        assert follow((0.55, 0.3)) < 1 / 5 < follow((0.55, 0.3), rayleigh=False)
        assert follow((0.45, 2.5), rayleigh=False) <= 1 / 5 < follow((0.45, 2.5))

    def test_the_path_coasts_through_an_absence_but_not_a_blink(self, follow):
        assert follow((0, 0.5), (np.nan, 3)) == pytest.approx(3.5 / 5, abs=0.005)
        assert follow((0, 2), (np.nan, 0.1)) == pytest.approx(1 / 5)


def test_the_work_clock_stops_only_for_a_person_seen_standing_still():
    clock, pose = WorkClock(), np.zeros((2, 3))
    assert [clock.update(pose, 0.1) for _ in range(10)][-1] == pytest.approx(0.1)
    assert [clock.update(pose + 0.1 * i, 0.1) for i in range(1, 11)][-1] == pytest.approx(1.1)
    assert [clock.update(pose * np.nan, 0.1) for _ in range(10)][-1] == pytest.approx(2.1)


@pytest.mark.parametrize("seconds", [2, 4, 25, 60])
def test_tasks_of_any_length_work_untuned(cycles, seconds):
    scaled = [changed(cycle, times=cycle.times * seconds / cycles[0].duration) for cycle in cycles]
    for name, cycle, original in zip(TASKS, scaled[2:], cycles[2:]):
        estimates = track(taught(scaled), cycle)
        estimated = np.array([estimate.progress for estimate in estimates])
        assert np.abs(estimated - original.progress).mean() < 0.1
        assert estimates[-1].task == name


def test_a_4_s_and_a_25_s_task_share_a_library(cycles):
    scaled = [
        changed(c, times=c.times * s / cycles[i % 2].duration) for i, (c, s) in enumerate(zip(cycles, [4, 25] * 2))
    ]
    library = taught(scaled)
    for cycle, original in zip(scaled[2:], cycles[2:]):
        estimated = progress(library, cycle)
        assert np.abs(estimated - original.progress).mean() < 0.12
        assert estimated[-1] > 0.8


@pytest.mark.parametrize("rate", [10, 120])
def test_the_frame_rate_need_not_be_the_taught_one(library, rate):
    cycle = SyntheticPerson(take=1, rate=rate, dropout=0.1).perform(TASKS[1])
    assert np.abs(progress(library, cycle) - cycle.progress).mean() < 0.08


@pytest.mark.parametrize("joints", [[3, 11], [3, 7, 11]])
def test_a_few_nameless_joints_are_enough(cycles, joints):
    few = [Recording(c.positions[:, joints], c.times, [f"m{j}" for j in joints]) for c in cycles]
    library = taught(few)
    assert not library.learn(few[2]).is_new
    assert np.abs(progress(library, few[3]) - cycles[3].progress).mean() < 0.1


@pytest.mark.parametrize("hidden", [np.s_[:, 8:12], np.s_[:, 23], np.s_[:10], np.s_[60:120], np.s_[::2]])
def test_hidden_joints_and_frames_cost_little(library, cycles, hidden):
    positions = cycles[3].positions.copy()
    positions[hidden] = np.nan
    assert np.abs(progress(library, changed(cycles[3], positions)) - cycles[3].progress).mean() < 0.1


def test_another_camera_and_body_size_change_next_to_nothing(library, cycles):
    turn = Rotation.from_euler("yx", [130, 15], degrees=True).as_matrix()
    moved = [changed(cycle, 1.15 * cycle.positions @ turn + [2, -1, 4]) for cycle in cycles]
    expected = progress(library, cycles[3])
    np.testing.assert_allclose(progress(library, moved[3]), expected, atol=0.01)
    np.testing.assert_allclose(progress(taught(moved), cycles[3]), expected, atol=0.01)


def test_an_unknown_task_is_called_unknown_and_carried_to_the_end(cycles):
    last = track(taught(cycles[:1]), SyntheticPerson().perform("cooking"))[-1]
    assert last.task is None
    assert last.progress > 0.8


def test_the_shipped_letters_end_as_what_they_are_however_long_they_were_read():
    data, library = Path(__file__).parents[1] / "data", TaskLibrary("rpknn")
    for cycle in read_recording(data / "synthetic_mailroom_teach.npz").cycles():
        library.learn(cycle, name=cycle.labels[0])
    for cycle in read_recording(data / "synthetic_mailroom_shift.npz").cycles():
        last = track(library, cycle)[-1]
        assert last.task == cycle.labels[0] and last.probabilities[last.task] > 0.7


def test_the_first_frames_follow_the_latest_task(library, cycles):
    assert track(library, cycles[2])[3].task == TASKS[1]


@pytest.mark.parametrize("method", ["rpknn", "knn"])
def test_nonsense_gives_finite_estimates(library, method):
    rng, tracker = np.random.default_rng(0), Tracker(library, method=method)
    for time in [0, 0, 1e-300, 1e-9, *np.arange(0.1, 9, 0.1), 9, 9, 1e5, 1e300, 1e301]:
        pose = rng.choice([0, 1e-9, 1, 1e5]) * rng.normal(size=(25, 3))
        pose[rng.random(25) < rng.choice([0, 0.5, 1])] = np.nan
        estimate = tracker.update(pose, time)
        assert 0 <= estimate.progress <= 1
        assert estimate.remaining >= 0
        assert sum(estimate.probabilities.values()) + estimate.unknown == pytest.approx(1)
        assert np.isfinite(list(tracker.traces.values())).all()
