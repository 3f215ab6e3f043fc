"""What the library and the tracker promise with either method, on seeded synthetic people."""

import pickle
from dataclasses import FrozenInstanceError, asdict
from functools import cache

import numpy as np
import pytest
from numba.core.event import install_recorder
from scipy.spatial.transform import Rotation

import taskprog as tp
from taskprog.datasets import kitchen

TASKS = ["floor_handover", "cabinet_handover", "phone_call"]
SEEDS = range(3)
pytestmark = pytest.mark.parametrize("method", ["bayes", "rpknn"])


@cache
def cycles(seed):
    """One cycle of each task to teach, and one to track."""
    return kitchen(seed, tasks=TASKS, repeats=2).cycles()


def taught(method, lessons, **options):
    library = tp.TaskLibrary(method, **options)
    for cycle, name in zip(lessons, TASKS):
        library.learn(cycle, name)
    return library


def rows(tracker, positions, times):
    tracker.reset()
    estimates = map(tracker.update, positions, times)
    return np.array([(e.progress, e.remaining, *e.remaining_interval, e.unknown) for e in estimates])


def tracked(library, cycle, **options):
    return rows(tp.Tracker(library, **options), cycle.positions, cycle.times)


def error(result, truth):
    return np.abs(result[:, 0] - truth).mean()


def moved(cycle, seed):
    """The cycle as a camera somewhere else would see it."""
    rng = np.random.default_rng(seed)
    turn = Rotation.from_euler("yx", [rng.uniform(-180, 180), rng.uniform(-20, 20)], degrees=True).as_matrix()
    return tp.Recording(cycle.positions @ turn + rng.uniform(-2, 2, 3), cycle.times, cycle.joints)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_taught_cycle_is_recognised_again(method, seed):
    library = taught(method, cycles(seed))
    for cycle, name in zip(cycles(seed), TASKS):
        assert error(tracked(library, cycle), cycle.progress) < 0.1
        lesson = library.learn(cycle)
        assert (lesson.task, lesson.is_new) == (name, False)


@pytest.mark.parametrize("seed", SEEDS)
def test_saving_and_learning_afresh_change_no_estimate(method, seed, tmp_path):
    def learned():
        library = taught(method, cycles(seed))
        library.learn(cycles(seed)[3])
        return library

    learned().save(tmp_path / "cell.taskprog")
    expected = tracked(learned(), cycles(seed)[4])
    np.testing.assert_array_equal(tracked(tp.TaskLibrary.load(tmp_path / "cell.taskprog"), cycles(seed)[4]), expected)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("for_lessons_too", [True, False])
def test_moving_the_camera_changes_next_to_nothing(method, seed, for_lessons_too):
    lessons, cycle = cycles(seed)[:3], cycles(seed)[5]
    library = taught(method, [moved(lesson, seed) for lesson in lessons] if for_lessons_too else lessons)
    expected = tracked(taught(method, lessons), cycle)[:, 0]
    assert error(tracked(library, moved(cycle, seed)), expected) < (0.002 if for_lessons_too else 0.02)
    assert library.learn(moved(cycle, seed)).task == TASKS[2]


@pytest.mark.parametrize("seed", SEEDS)
def test_no_estimate_depends_on_a_later_frame_or_an_earlier_cycle(method, seed):
    tracker, cycle, other = tp.Tracker(taught(method, cycles(seed))), cycles(seed)[4], cycles(seed)[5]
    kept = list(map(tracker.update, cycle.positions, cycle.times))
    spliced = np.r_[cycle.positions[:40], other.positions[40 : len(cycle)]]
    again = rows(tracker, spliced, cycle.times)[:40]
    np.testing.assert_array_equal(again[:, 2:4], [e.remaining_interval for e in kept[:40]])
    np.testing.assert_array_equal(again[:, 0], [e.progress for e in kept[:40]])


def test_time_has_any_origin(method):
    library, cycle = taught(method, cycles(0)), cycles(0)[3]
    late = rows(tp.Tracker(library), cycle.positions, cycle.times + 1.7e9)
    assert error(late, tracked(library, cycle)[:, 0]) < 0.005


@pytest.mark.parametrize("seed", SEEDS)
def test_dropped_frames_and_lost_joints_are_ordinary(method, seed):
    rng = np.random.default_rng(seed)

    def spoiled(cycle):
        positions, kept = cycle.positions.copy(), rng.random(len(cycle)) > 0.3
        for joint in rng.choice(25, 6):
            start = rng.integers(len(cycle))
            positions[start : start + 15, joint] = np.nan
        return tp.Recording(positions[kept], cycle.times[kept], cycle.joints), cycle.progress[kept]

    cycle, truth = spoiled(cycles(seed)[5])
    assert error(tracked(taught(method, [spoiled(c)[0] for c in cycles(seed)[:3]]), cycle), truth) < 0.12


@pytest.mark.parametrize("seed", SEEDS)
def test_nonsense_gives_sound_estimates(method, seed):
    rng, tracker, time = np.random.default_rng(seed), tp.Tracker(taught(method, cycles(0))), 0.0
    for _ in range(300):
        pose = rng.normal(size=(25, 3)) * rng.choice([0, 1e-200, 1e-9, 1, 1e5, 1e300])
        pose[rng.random(25) < rng.choice([0, 0.5, 0.95, 1])] = rng.choice([np.nan, np.inf])
        time += rng.choice([0, 1e-9, 0.03, 0.03, 0.03, 2, 1e5])
        e = tracker.update(pose, time)
        low, high = e.remaining_interval
        assert 0 <= e.progress <= 1
        assert 0 <= e.remaining_quantile(0) <= low <= e.remaining <= high <= e.remaining_quantile(1) < np.inf
        assert sum(e.probabilities.values()) + e.unknown == pytest.approx(1)
        if rng.random() < 0.05:
            tracker.reset()


def test_an_empty_frame_coasts_and_is_flagged(method):
    tracker, cycle = tp.Tracker(taught(method, cycles(0))), cycles(0)[5]
    *_, before = map(tracker.update, cycle.positions[:90], cycle.times[:90])
    *_, after = (tracker.update(np.full((25, 3), np.nan), time) for time in cycle.times[90:105])
    assert before.seen
    assert not after.seen
    assert 0 < after.progress - before.progress < 0.15
    with pytest.raises(FrozenInstanceError):
        after.progress = 1


def test_what_is_learned_counts_from_the_next_reset(method):
    library, cycle = tp.TaskLibrary(method), cycles(0)[0]
    tracker = tp.Tracker(library)
    library.learn(cycle)
    e = tracker.update(cycle.positions[0], 0)
    assert (e.progress, e.task, e.unknown, dict(e.probabilities)) == (0, None, 1, {})
    assert rows(tracker, cycle.positions, cycle.times)[-1, 0] > 0.9


def test_joints_are_matched_by_name(method):
    library, cycle = taught(method, cycles(0)), cycles(0)[5]
    names = [name.lower() for name in cycle.joints[::-1]] + ["Tail"]
    positions = np.concatenate([cycle.positions[:, ::-1], np.ones((len(cycle), 1, 3))], axis=1)
    np.testing.assert_array_equal(
        rows(tp.Tracker(library, joints=names), positions, cycle.times), tracked(library, cycle)
    )
    fewer = tp.Tracker(library, joints=cycle.joints[:20])
    assert np.mean([error(rows(fewer, c.positions[:, :20], c.times), c.progress) for c in cycles(0)[3:]]) < 0.12
    with pytest.raises(tp.TaskprogError, match="Too few joints in common: 3 of 25"):
        tp.Tracker(library, joints=cycle.joints[:3])


@pytest.mark.parametrize("joints", [["Head", "HandRight"], ["SpineBase", "Head", "HandLeft", "HandRight"]])
def test_a_library_can_be_limited_to_some_joints(method, joints):
    library, cycle = taught(method, cycles(0)[:1], joints=joints), cycles(0)[3]
    assert library.joints == tuple(joints)
    assert error(tracked(library, cycle, joints=cycle.joints), cycle.progress) < 0.12


@pytest.mark.parametrize(
    ("pose", "time", "message"),
    [
        (np.zeros((24, 3)), 9, r"shape \(24, 3\), not \(25, 3\)"),
        (np.zeros(75), 9, r"shape \(75,\)"),
        ("pose", 9, "array of numbers"),
        (np.zeros((25, 3)), None, "time in seconds"),
        (np.zeros((25, 3)), np.nan, "time is nan"),
        (np.zeros((25, 3)), -1, "Time runs backwards"),
    ],
)
def test_a_bad_frame_is_refused_and_changes_nothing(method, pose, time, message):
    library, cycle = taught(method, cycles(0)), cycles(0)[0]
    tracker = tp.Tracker(library)
    tracker.update(cycle.positions[0], cycle.times[0])
    with pytest.raises(tp.TaskprogError, match=message):
        tracker.update(pose, time)
    assert tracker.update(cycle.positions[1], cycle.times[1]).progress == tracked(library, cycle)[1, 0]


def bad_cycles():
    good = cycles(0)[0]
    positions, times, joints = good.positions, good.times, good.joints
    jitter = np.random.default_rng(0).normal(0, 0.01, positions.shape)
    return {
        "too short": good.cut(0, 4),
        "too long": tp.Recording(positions, times * 1000, joints),
        "motionless": tp.Recording(positions[0] + jitter, times, joints),
        "motionless: no joint": tp.Recording(np.zeros_like(positions), times, joints),
        "Nobody is in view": tp.Recording(positions * np.nan, times, joints),
        "Too few joints in common": tp.Recording(positions, times, [f"marker {i}" for i in range(25)]),
        "holds 3 cycles": kitchen(0, tasks=TASKS),
        "must be a Recording": positions,
    }


def test_a_bad_cycle_is_refused_and_changes_nothing(method, tmp_path):
    library = taught(method, cycles(0))
    library.save(tmp_path / "before")
    for message, cycle in bad_cycles().items():
        with pytest.raises(tp.TaskprogError, match=message):
            library.learn(cycle, "new")
    library.save(tmp_path / "after")
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()


@pytest.mark.parametrize("value", [50, -9999, 1e30, 1e300])
def test_a_joint_that_is_impossibly_far_counts_as_unseen(method, value):
    def lost(cycle, value):
        positions = cycle.positions.copy()
        positions[[0, 50, 51, 90], cycle.joints.index("HandRight")] = value
        return tp.Recording(positions, cycle.times, cycle.joints)

    def outcome(value):
        library, cycle = taught(method, [lost(cycles(0)[2], value)]), lost(cycles(0)[5], value)
        return tracked(library, cycle).tolist(), library.learn(cycle), tp.find_cycles(cycle, cycles(0)[2]).tolist()

    assert outcome(value) == outcome(np.nan)


@pytest.mark.parametrize("scale", [1, 1000])
@pytest.mark.parametrize(("joints", "apart"), [(2, 0), (2, 0.3), (3, 0), (5, 0.3)])
def test_a_toy_skeleton_with_one_moving_joint_and_no_noise_is_followed(method, joints, apart, scale):
    progress, positions = np.linspace(0, 1, 121), np.zeros((121, joints, 3))
    positions[..., 1] = apart * np.arange(joints)
    positions[:, -1, 0] = 0.4 * np.sin(np.pi * progress)
    cycle = tp.Recording(scale * positions, 4 * progress, list("abcde"[:joints]))
    library = taught(method, [cycle])
    assert error(tracked(library, cycle), progress) < 0.05
    assert not library.learn(cycle).is_new


@pytest.mark.parametrize("baseline", [None, "clock"])
def test_libraries_and_estimates_can_be_sent_to_another_process(method, baseline):
    library, cycle = taught(method, cycles(0)), cycles(0)[3]
    np.testing.assert_array_equal(tracked(pickle.loads(pickle.dumps(library)), cycle), tracked(library, cycle))
    estimate = tp.Tracker(library, method=baseline).update(cycle.positions[0], 0)
    sent = pickle.loads(pickle.dumps(estimate))
    assert (sent, sent.remaining_interval) == (estimate, estimate.remaining_interval)
    assert asdict(sent)["probabilities"] == dict(estimate.probabilities)
    with pytest.raises(TypeError):
        sent.probabilities["phone_call"] = 1


def test_a_transposed_pose_needs_no_compiling(method):
    tracker = tp.Tracker(taught(method, cycles(0)))
    with install_recorder("numba:compiler_lock") as compiling:
        tracker.update(np.asfortranarray(cycles(0)[0].positions[0]), 0)
    assert not compiling.buffer


@pytest.mark.parametrize("joints", [[0, 1, 2], 3, ["Head", " "], ["Head", "HandLeft", "hand_left"]])
def test_joints_need_a_name_each(method, joints):
    with pytest.raises(tp.TaskprogError, match="joints is"):
        tp.Tracker(taught(method, cycles(0)[:1]), joints=joints)
    with pytest.raises(tp.TaskprogError, match="joints is"):
        tp.TaskLibrary(method, joints=joints)


def test_an_argument_of_the_wrong_kind_is_named(method):
    library = taught(method, cycles(0)[:1])
    with pytest.raises(tp.TaskprogError, match="Cannot restore from 'cell'"):
        library.restore("cell")
    with pytest.raises(tp.TaskprogError, match=r"no task named \["):
        library.remove(TASKS)
