"""Frames carry signals and events, with or without joints, and a source with no skeleton is checked for life."""

import numpy as np
import pytest

from taskprog import Recording, TaskprogError
from taskprog.sensors import Frame, PushSource, Replay, SimulatedClock
from taskprog.sensors.presence import Lack, Presence, require_guard
from taskprog.sensors.source import to_recording


def test_added_events_come_once_and_added_signals_stay():
    source = PushSource(["Head"]).open(SimulatedClock())
    source.add({"items": 3}, "scan")
    assert source.read() == []
    frames = []
    for events in (["ok"], []):
        source.clock.sleep(0.1)
        source.push([[0, 1, 2]], signals={"wrist": [1, np.inf]}, events=events)
        frames += source.read()
    assert [frame.events for frame in frames] == [("scan", "ok"), ()]
    assert [frame.signals["items"].tolist() for frame in frames] == [[3], [3]]
    assert np.array_equal(frames[1].signals["wrist"], [1, np.nan], equal_nan=True)


def test_a_frame_that_is_dropped_for_its_stamp_loses_no_event_or_signal():
    source = PushSource().open(SimulatedClock())
    source.push(signals={"wrist": 1})
    source.push(signals={"torque": 2}, events=["ok"])
    source.clock.sleep(0.1)
    source.push(signals={"wrist": 3})
    first, second = source.read()
    assert first.pose.shape == (0, 3) and source.state == "tracking"
    assert (first.events, second.events, set(second.signals)) == ((), ("ok",), {"wrist", "torque"})


def test_a_source_that_measures_nothing_still_delivers_events():
    source = PushSource().open(SimulatedClock())
    source.add(events=["scan"])
    assert [frame.events for frame in source.read()] == [("scan",)] and source.read() == []


@pytest.mark.parametrize(
    "given", [{"signals": {"a": "high"}}, {"signals": [1, 2]}, {"events": [1]}, {"events": [" "]}, {"events": 5}]
)
def test_bad_signals_and_events_are_refused_where_they_are_given(given):
    source = PushSource().open(SimulatedClock())
    for give in (source.push, source.add):
        with pytest.raises(TaskprogError, match=next(iter(given))):
            give(**given)
    assert source.read() == []


def test_an_emptied_pose_keeps_its_events():
    source = PushSource(["Head"]).open(SimulatedClock())
    source.push([[0, 0, 0]], signals={"torque": 1}, events=["ok"])
    frame = Presence(source).check(*source.read())
    assert not frame.seen and frame.events == ("ok",) and "torque" in frame.signals


@pytest.mark.parametrize(
    ("presence", "pushed", "lack"),
    [
        ("mat", lambda n: {"wrist": n, "mat": 1}, None),
        ("mat", lambda n: {"mat": 1} if n % 5 == 0 else {"wrist": n}, None),
        ("mat", lambda n: {"wrist": n, "mat": n < 15}, Lack.NOBODY),
        ("mat", lambda n: {"wrist": n, "mat": 1} if n < 15 else {"wrist": n}, Lack.NOBODY),
        ("mat", lambda n: {"wrist": n, "mat": None}, Lack.NOBODY),
        ("mat", lambda n: {"wrist": 1, "mat": 1}, Lack.FROZEN),
        (None, lambda n: {"wrist": n}, None),
        (None, lambda n: {"wrist": 1}, Lack.FROZEN),
        (None, lambda n: {"wrist": None}, Lack.NOBODY),
    ],
)
def test_with_no_skeleton_life_is_a_presence_signal_and_a_change(presence, pushed, lack):
    source = PushSource(presence=presence).open(SimulatedClock())
    check = Presence(source)
    for number in range(30):
        source.clock.sleep(1 / 30)
        source.add({"from the plc": number}, ["scan"])
        source.push(signals=pushed(number))
        check.check(*source.read())
    assert check.lack(source.clock()) == lack


def test_only_joints_or_the_sensors_own_presence_signal_can_guard_a_real_arm():
    require_guard(PushSource(["Head"]))
    require_guard(guarded := PushSource(signals=["wrist"], presence="mat"))
    with pytest.raises(TaskprogError, match="cannot guard a real arm"):
        require_guard(PushSource(signals=["wrist", "mat"]))
    with pytest.raises(TaskprogError, match="measures 'mat' itself"):
        guarded.add({"mat": 1})


def test_a_replay_gives_back_its_signals_and_each_event_once_and_never_early():
    wrist = np.array([[1, 2], [np.nan, np.nan], [5, 6], [7, 8]])
    recording = Recording(None, [0, 1, 2, 3], signals={"wrist": wrist}, events=[("scan", 1.2), ("ok", 3)])
    again = to_recording(list(Replay(recording).open(SimulatedClock()).frames()), ())
    assert again.events == (("scan", 2), ("ok", 3)) and np.array_equal(again.signals["wrist"], wrist, equal_nan=True)
    waiting = Replay(recording.replace(spans=[(0, 4)]), wait=True).open(SimulatedClock())
    waiting.hand_over()
    assert [name for frame in waiting.frames(9) for name in frame.events] == ["scan", "ok"]


def test_a_signal_that_comes_late_or_with_a_wrong_length_loses_no_recording():
    rows = [{}, {"a": np.ones(1)}, {"a": np.ones(2)}, {"a": np.ones(2)}]
    recording = to_recording([Frame(time, np.zeros((0, 3)), row) for time, row in enumerate(rows)], ())
    assert np.isfinite(recording.signals["a"]).sum(axis=1).tolist() == [0, 0, 2, 2]
