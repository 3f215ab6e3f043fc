import threading
from contextlib import closing

import numpy as np
import pytest

from taskprog import Recording, TaskprogError
from taskprog.live import simulated_cell
from taskprog.sensors import Clock, Frame, Kinect, PushSource, Replay, SimulatedClock, Source

TIMES = 50 + np.r_[np.arange(10), np.arange(12, 22)] / 10
RECORDING = Recording(np.arange(20.0)[:, None, None] * np.ones(3), TIMES, ["Head"], spans=[(2, 8), (12, 18)])


def numbers(frames):
    return [int(frame.pose[0, 0]) for frame in frames]


@pytest.mark.parametrize("clock", [SimulatedClock, lambda: Clock(speed=50)])
def test_replay_gives_every_frame_with_its_own_timing_and_none_early(clock):
    with Replay(RECORDING).open(clock()) as replay:
        frames = [(frame, replay.clock()) for frame in replay.frames()]
    assert numbers(frame for frame, _ in frames) == list(range(20))
    assert np.allclose(np.diff([frame.time for frame, _ in frames]), np.diff(TIMES))
    assert all(frame.time <= now + 1e-6 for frame, now in frames)


def test_a_looping_replay_starts_again_with_rising_times():
    frames = list(Replay(RECORDING, loop=True).open(SimulatedClock()).frames(5))
    assert numbers(frames)[18:22] == [18, 19, 0, 1]
    assert np.diff([frame.time for frame in frames]).min() == pytest.approx(0.1)


def test_a_waiting_person_plays_one_cycle_for_each_object():
    person = Replay(RECORDING, wait=True).open(SimulatedClock())
    assert set(numbers(person.frames(2))) == {2}
    for start, stop in RECORDING.spans:
        assert person.waiting
        person.hand_over()
        assert not person.waiting
        assert numbers(person.frames(1.05)) == [*range(start, stop), *[stop - 1] * 4]
    person.hand_over()
    assert person.finished and not person.waiting


def test_a_source_opens_afresh_and_is_silent_when_closed():
    replay = Replay(RECORDING).open(SimulatedClock())
    list(replay.frames(1))
    replay.close()
    assert replay.read() == [] and replay.state == "no sensor"
    assert numbers(replay.open(SimulatedClock()).read()) == [0]


def test_waiting_needs_marked_cycles():
    with pytest.raises(TaskprogError, match="no marked cycles"):
        Replay(Recording(RECORDING.positions, TIMES, ["Head"]), wait=True)


def test_pushed_frames_tell_the_three_states_apart():
    source = PushSource(["Head"]).open(SimulatedClock())
    states = [source.state]
    for pose in ([[0, 1, 2]], None, [[0, np.inf, 2]]):
        source.clock.sleep(0.1)
        source.push(pose)
        source.read()
        states.append(source.state)
    source.clock.sleep(1)
    assert [*states, source.state] == ["no sensor", "tracking", "nobody in view", "nobody in view", "no sensor"]


def test_a_pushed_pose_is_copied_and_keeps_its_trackers_timing_across_a_restart():
    source, pose = PushSource(["Head"]).open(SimulatedClock()), np.zeros((1, 3))
    for delay, stamp in [(0.1, 900.0), (0.15, 900.1), (0.05, 900.2), (0.1, 0.0), (0.1, 0.1)]:
        source.clock.sleep(delay)
        source.push(pose, stamp)
        pose += 1
    frames = source.read()
    assert numbers(frames) == [0, 1, 2, 3, 4]
    assert [frame.time for frame in frames] == pytest.approx([0.1, 0.2, 0.3, 0.4, 0.5], abs=1e-3)


def test_a_tracker_whose_clock_runs_slow_or_pauses_does_not_go_stale():
    source, stamp = PushSource(["Head"]).open(SimulatedClock()), 0.0
    for frame in range(20_000):
        source.clock.sleep(5 if frame == 100 else 0.1)
        source.push([[0, 0, 0]], stamp := stamp + 0.1 * 0.9995)
        assert source.clock() - source.read()[0].time < 0.01


def test_frames_pushed_from_another_thread_all_arrive():
    with PushSource(["Head"]).open(SimulatedClock()) as source:

        def push():
            for n in range(500):
                source.clock.sleep(0.01)
                source.push([[n, 0, 0]])

        thread, frames = threading.Thread(target=push), []
        thread.start()
        while thread.is_alive():
            frames += source.read()
        assert numbers(frames + source.read()) == list(range(500))


@pytest.mark.parametrize(("pose", "time"), [([[0, 0]], None), ("up", None), ([[0, 0, 0]], np.nan)])
def test_a_bad_frame_is_refused_where_it_is_pushed(pose, time):
    with pytest.raises(TaskprogError):
        PushSource(["Head"]).push(pose, time)


class Camera(Source):
    """A sensor written against the first release, whose stamps are wrong by `error(frame number)` seconds."""

    def __init__(self, error):
        super().__init__(["Head"])
        self.error, self.count = error, 0

    def _poll(self):
        self.count += 1
        return [Frame(self.clock() + self.error(self.count), np.ones((1, 3)))]


BAD_STAMPS = {
    f"{kind} {size:g}": lambda n, hit=hit, size=size: size if hit(n) else 0.0
    for kind, hit in {"once": lambda n: n == 30, "for good": lambda n: n >= 30}.items()
    for size in (0.5, -0.5, 0.9, -0.2, 3600, -3600)
} | {"once 1e300": lambda n: 1e300 * (n == 30)}


@pytest.mark.parametrize("pushed", [True, False], ids=["pushed", "polled"])
@pytest.mark.parametrize("error", BAD_STAMPS.values(), ids=BAD_STAMPS)
def test_frames_are_fresh_again_right_after_a_bad_stamp(error, pushed):
    source, times = (PushSource(["Head"]) if pushed else Camera(error)).open(SimulatedClock()), []
    for n in range(1, 90):
        source.clock.sleep(1 / 30)
        if pushed:
            source.push([[0, 1, 2]], 500 + n / 30 + error(n))
        times += [frame.time for frame in source.read()]
        assert -1e-6 <= source.clock() - times[-1] < 0.1 and source.state == "tracking"
    assert np.diff(times).min() > 0


def test_a_source_that_repeats_its_last_frame_is_no_sensor():
    camera = Camera(lambda n: -camera.clock()).open(SimulatedClock())
    assert len(list(camera.frames(1))) == 1 and camera.state == "no sensor"


def test_sources_say_what_they_are():
    sources = Camera(None), Replay(RECORDING), Kinect(), PushSource(["Head"], live=False, located=False, rate=2)
    facts = [(source.live, source.located, source.rate and round(source.rate)) for source in sources]
    assert facts == [(True, True, None), (False, True, 10), (True, True, 30), (False, False, 2)]


def test_a_plain_owner_yields_to_the_next_and_cannot_touch_a_cells_source():
    with closing(simulated_cell(clock=SimulatedClock())) as cell:
        source, evicted = cell.source, []
        first = source.claim(lambda: evicted.append(1))
        second = source.claim(lambda: evicted.append(2))
        cell.connect()
        first.release()
        second.release()
        with pytest.raises(TaskprogError, match="connected cell"):
            source.claim(print)
        assert evicted == [1, 2] and source.is_open and not second.held
    assert not source.is_open
    source.claim(print).release()
