"""Only a living person moves the arm, and only one whole task by one person is learned."""

import math

import numpy as np
import pytest
from cells import (
    Worker,
    assert_stays_at_rest,
    in_first_cycle,
    letters,
    make_cell,
    started,
    step_for,
    step_until,
    taught,
)

from taskprog import Recording, TaskLibrary, TaskprogError, read_recording
from taskprog.datasets import kitchen
from taskprog.intent import AttentionGate
from taskprog.pacing import ReadyPose
from taskprog.robot import SimulatedArm
from taskprog.sensors import Frame, PushSource, Replay, SimulatedClock, Source
from taskprog.sensors.presence import Presence
from taskprog.tracking.segmenting.bodies import changes_body

JOINTS, READY = letters().joints, ReadyPose.teach(letters())
FOOT = np.array(JOINTS)[:, None] == "FootLeft"
RNG = np.random.default_rng(0)


def still():
    """A person who stands in the ready pose before a good sensor."""
    return READY.pose + RNG.normal(0, 0.0005, READY.pose.shape)


LIFELESS = {
    "zeros": (lambda: 0 * still(), "size of a body"),
    "frozen": (lambda: READY.pose, "frozen"),
    "frozen behind a filter": (lambda: READY.pose + 1e-6 * still(), "frozen"),
    "huge": (lambda: 1e200 * still(), "size of a body"),
    "tiny": (lambda: 1e-200 * still(), "size of a body"),
    "millimetres": (lambda: 1000 * still(), "Send metres"),
    "one point": (lambda: still()[:1].repeat(len(JOINTS), axis=0), "size of a body"),
    "a foot": (lambda: np.where(FOOT, still(), np.nan), "too few joints"),
    "a foot among zeros": (lambda: np.where(FOOT, still(), 0), "size of a body"),
}


class Camera(Source):
    """A user's own source, which says nothing of itself, and shows whatever `pose()` gives."""

    def __init__(self, pose=still):
        super().__init__(JOINTS)
        self.pose, self.delay = pose, 0.0

    def _poll(self):
        return [Frame(self.clock() - self.delay, self.pose())]


class RealArm(SimulatedArm):
    simulated = False


class RealTime(SimulatedClock):
    def __init__(self):
        super().__init__()
        self.speed = 1


def count(library):
    return sum(task.count for task in library.tasks.values())


@pytest.mark.parametrize(("pose", "words"), LIFELESS.values(), ids=LIFELESS)
def test_a_lifeless_frame_never_moves_the_arm(pose, words):
    source = PushSource(JOINTS)
    with started(source=source, triggers=[READY]) as cell:
        for _ in range(110):
            source.push(pose())
            cell.step()
            assert cell.arm.state.at_rest and not cell.snapshot.ready
        assert cell.snapshot.state == "stopped" and words in cell.snapshot.message
        assert cell.snapshot.source_state != "tracking"


@pytest.mark.parametrize(("pose", "words"), LIFELESS.values(), ids=LIFELESS)
def test_a_sensor_that_turns_lifeless_holds_the_arm_and_then_stops_it(pose, words):
    with started(source=Camera(), triggers=[READY]) as cell:
        assert not step_for(cell, 0.8)[-1].at_rest
        cell.source.pose = pose
        assert step_for(cell, 2)[-1].at_rest
        assert cell.snapshot.state == "running" and words in cell.snapshot.message
        step_for(cell, 2)
        assert cell.snapshot.state == "stopped" and words in cell.snapshot.message


def test_freezing_in_the_ready_pose_at_the_handover_keeps_the_gripper_shut():
    with started(source=Camera(lambda: still()[::-1]), triggers=[READY]) as cell:
        step_until(cell, lambda: cell.arm.state.at_handover)
        cell.source.pose = lambda: READY.pose
        assert all(state.holding for state in step_for(cell, 5)) and cell.snapshot.state == "stopped"


@pytest.mark.parametrize(
    "source",
    [Camera(), Replay(Recording([READY.pose] * 2, [0, 0.1], JOINTS), loop=True)],
    ids=["a real sensor", "clean data"],
)
def test_a_person_who_stands_still_is_served(source):
    with started(source=source, triggers=[READY]) as cell:
        step_until(cell, lambda: cell.arm.state.handovers, 15)


@pytest.mark.parametrize("live", [True, False])
def test_only_a_live_persons_pose_opens_a_real_gripper(live):
    source = Camera()
    source.live = live
    with started(source=source, arm=RealArm(), clock=RealTime(), triggers=[READY]) as cell:
        assert step_for(cell, 25)[-1].handovers == live
        assert ("recorded person" in cell.snapshot.message) != live


def test_a_slow_source_that_says_so_is_not_taken_for_lost():
    source = PushSource(JOINTS, rate=2)
    with started(source=source) as cell:
        for tick in range(60):
            if tick % 5 == 0:
                source.push(still())
            cell.step()
            assert tick < 5 or cell.snapshot.activity != "held until the person is seen"


@pytest.mark.parametrize("error", [0.5, -0.5])
def test_the_arm_goes_on_through_a_bad_stamp(error):
    source = PushSource(JOINTS)
    with started(source=source) as cell:
        for tick in range(40):
            source.push(still(), 77 + tick / 10 + error * (tick == 10 if error > 0 else tick >= 10))
            cell.step()
            assert tick < 2 or cell.snapshot.activity != "held until the person is seen"


def test_frames_that_stay_late_stop_the_cell_and_do_not_blame_the_cable():
    with started(source=Camera()) as cell:
        for _ in range(80):
            cell.source.delay = min(cell.source.delay + 0.02, 0.7)
            cell.step()
        assert cell.snapshot.state == "stopped" and "late" in cell.snapshot.message


def test_the_arm_waits_for_a_person_who_steps_out_and_that_cycle_is_not_learned():
    with in_first_cycle(taught(), max_absence=math.inf) as cell:
        step_for(cell, 0.8)
        cell.source.hidden = True
        assert_stays_at_rest(cell, 60)
        cell.source.hidden = False
        assert all(state.at_rest for state in step_for(cell, 0.8))
        cell.source.hidden = True  # it was only somebody at the edge of the picture
        assert_stays_at_rest(cell, 1)
        cell.source.hidden = False
        step_until(cell, lambda: len(cell.snapshot.handovers) == 2)
        assert [handover.interrupted for handover in cell.snapshot.handovers] == [True, False]
        assert count(cell.library) == 2


@pytest.mark.parametrize(("fault", "seconds"), [("hidden", 20), ("unplugged", 3)])
def test_the_absence_has_its_limit_and_does_not_excuse_the_sensor(fault, seconds):
    with in_first_cycle(taught(), max_absence=20) as cell:
        step_for(cell, 0.8)
        setattr(cell.source, fault, True)
        step_for(cell, seconds - 0.5)
        assert cell.snapshot.state == "running"
        step_for(cell, 1)
        assert cell.snapshot.state == "stopped"
        for bad in (0, -1, math.nan):
            with pytest.raises(TaskprogError, match="max_absence"):
                cell.max_absence = bad


@pytest.mark.parametrize("other", [lambda pose: pose + np.array([0.9, 0, 0]), lambda pose: 0.8 * pose + [0, 0, 0.4]])
def test_a_jump_to_another_body_is_not_learned(other, tmp_path):
    class Swapping(Worker):
        swapped = False

        def _poll(self):
            return [Frame(frame.time, other(frame.pose)) if self.swapped else frame for frame in super()._poll()]

    with in_first_cycle(taught(), source=Swapping(), log=tmp_path / "log.jsonl") as cell:
        step_for(cell, 6)
        cell.source.swapped = True
        step_until(cell, lambda: cell.snapshot.handovers)
        assert count(cell.library) == 1 and "another body" in cell.snapshot.message
        step_until(cell, lambda: len(cell.snapshot.handovers) == 2)
        assert count(cell.library) == 2
    assert len(read_recording(tmp_path / "log.jsonl").spans) == 1


@pytest.mark.parametrize("name", ["ue_adl", "ui_prmd", "uw_iom"])
def test_real_people_count_as_one_living_person(shared, name):
    recording = read_recording(min((shared / "data" / name).glob("*.npz")))
    assert not any(changes_body(cycle) for cycle in recording.cycles()[:12])
    for cycle in recording.cycles()[:12]:
        source = PushSource(cycle.joints).open(SimulatedClock())
        presence = Presence(source)
        for number, (pose, step) in enumerate(zip(cycle.positions[1:], np.diff(cycle.times))):
            source.clock.sleep(step)
            source.push(pose)
            presence.check(*source.read())
            assert not number or presence.lack(source.clock()) is None


class Unknowing(Worker):
    """The same person, before a sensor that cannot tell when they have finished."""

    waiting = None
    finished_work = property(lambda self: Replay.waiting.fget(self))


@pytest.mark.parametrize(
    ("source", "triggers", "library"),
    [(Worker, [], TaskLibrary), (Unknowing, [READY], TaskLibrary), (Unknowing, [], taught)],
    ids=["a simulated person", "a ready pose", "the button alone"],
)
def test_next_object_in_mid_cycle_teaches_nothing(source, triggers, library):
    with in_first_cycle(library(), source=source(), triggers=triggers) as cell:
        before = count(cell.library)
        step_for(cell, 5)
        cell.next_object()
        step_until(cell, lambda: cell.snapshot.handovers)
        assert count(cell.library) == before and "middle of the task" in cell.snapshot.message


@pytest.mark.parametrize("work", [letters, lambda: kitchen(tasks=["towel_wipe"])], ids=["known", "new"])
def test_next_object_after_the_work_teaches_it(work):
    with in_first_cycle(taught(), source=Unknowing(work())) as cell:
        step_until(cell, lambda: cell.source.finished_work)
        cell.next_object()
        step_until(cell, lambda: cell.snapshot.handovers)
        assert count(cell.library) == 2


def test_a_cell_that_cannot_begin_a_cycle_by_itself_says_so(caplog):
    with make_cell(source=Replay(letters(), loop=True)) as cell:
        cell.run(1)
        cell.start()
        assert "No cycle can begin" in cell.snapshot.message and "No cycle can begin" in caplog.text
        cell.next_object()
        assert not cell.snapshot.message
    with started() as cell:
        assert not cell.snapshot.message


def test_a_gate_that_needs_the_persons_place_refuses_a_source_without_it():
    with pytest.raises(TaskprogError, match="AttentionGate needs to know where"):
        make_cell(source=PushSource(JOINTS, located=False), gate=AttentionGate(JOINTS, (0, 0, 1)))
