"""Signals and events in recordings and their files, with or without joints."""

from pathlib import Path

import numpy as np
import pytest

import taskprog as tp

TIMES = np.arange(40) / 10
IMU = np.random.default_rng(0).normal(size=(40, 3))
SLOW = np.where(np.arange(40) == 2, 7.0, np.nan)
SIGNALS = {"wrist": IMU, "items": 3, "order_1": SLOW, "order_2": SLOW}
EVENTS = (("scan", 0.52), ("scan", 0.52), ("=ok", 2.5))
MARKS = {"spans": [(0, 20), (20, 40)], "labels": ["a", "b"], "skipped": [("cover", 3.0)]}


def bench(joints=()):
    positions = IMU[:, None] / 10 if joints else None
    return tp.Recording(positions, TIMES, joints, signals=SIGNALS, events=EVENTS[::-1], **MARKS)


def assert_same(one, other):
    for field in "joints", "labels", "skipped":
        assert getattr(one, field) == getattr(other, field)
    assert [(name, pytest.approx(time)) for name, time in one.events] == list(other.events)
    for field in "positions", "times", "spans":
        np.testing.assert_allclose(getattr(one, field), getattr(other, field))
    assert list(one.signals) == list(other.signals)
    for name, values in one.signals.items():
        np.testing.assert_allclose(values, other.signals[name], strict=True)


def test_signals_need_no_joints_and_go_with_their_cycle():
    recording = bench()
    assert (recording.positions.shape, recording.joints, recording.events) == ((40, 0, 3), (), EVENTS)
    assert not np.shares_memory(recording.signals["wrist"], IMU)
    first, second = recording.cycles()
    assert (first.events, first.skipped, second.events, second.skipped) == (EVENTS[:2], (), EVENTS[2:], (("cover", 3),))
    np.testing.assert_array_equal(second.signals["wrist"], IMU[20:])
    np.testing.assert_array_equal(second.signals["items"], np.full((20, 1), 3))
    np.testing.assert_array_equal(first.signals["order_1"][:, 0], SLOW[:20])
    np.testing.assert_array_equal(second.signals["order_1"][:, 0], [7] + [np.nan] * 19)


def test_a_copy_with_new_cycles_keeps_all_but_what_was_said_of_the_old_ones():
    assert_same(bench().replace(), bench())
    copy = bench().replace(spans=[(5, 9)])
    assert (copy.labels, copy.skipped, copy.events, list(copy.signals)) == (None, (), EVENTS, list(SIGNALS))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "nothing to follow"),
        ({"joints": ["Head"]}, "no positions"),
        ({"signals": IMU}, "dict"),
        ({"signals": {"wrist": IMU.T}}, r"'wrist' has shape \(3, 40\)"),
        ({"signals": {"wrist": "fast"}}, "plain numbers"),
        ({"signals": {"": 1}}, "is called ''"),
        ({"signals": {"wide": np.zeros((40, 3001))}}, "limit is 3,000"),
        ({"events": [("scan", 9)]}, "event 'scan' at 9 s is outside"),
        ({"events": ["scan"]}, "events holds 'scan'"),
    ],
)
def test_bad_signals_and_events_are_refused(given, cause):
    with pytest.raises(tp.TaskprogError, match=cause):
        tp.Recording(None, TIMES, **given)


@pytest.mark.parametrize("joints", [(), ("HandRight",)])
@pytest.mark.parametrize("ending", [".npz"])
def test_signals_and_events_come_back(tmp_path, ending, joints):
    bench(joints).save(path := tmp_path / f"bench{ending}")
    assert_same(tp.read_recording(path), bench(joints))


def test_a_version_3_archive_opens():
    assert_same(tp.read_recording(Path(__file__).parent / "formats" / "recording-v3.npz"), bench(["HandRight"]))


def test_a_users_own_archive_brings_signals(tmp_path):
    arrays = {"signal_names": ["acc_x", "acc_y", "torque"], "event_names": ["scan"], "event_times": [1]}
    np.savez(tmp_path / "own.npz", times=TIMES, signals=IMU, **arrays)
    expected = tp.Recording(None, TIMES, signals={"acc": IMU[:, :2], "torque": IMU[:, 2]}, events=[("scan", 1)])
    assert_same(tp.read_recording(tmp_path / "own.npz"), expected)
