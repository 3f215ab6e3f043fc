import numpy as np
import pytest
from cells import Worker, in_first_cycle, letters, make_cell, step_for, step_until, taught

from taskprog import TaskLibrary, TaskprogError
from taskprog.pacing import Pull, ReadyPose
from taskprog.robot import Path
from taskprog.sensors import Frame

POSE = ReadyPose.teach(letters())


class Noisy(Worker):
    """Waits as a camera sees it: with jitter, and with no word of being ready."""

    rng = np.random.default_rng(0)

    def _poll(self):
        return [
            Frame(frame.time, frame.pose + self.rng.normal(0, 0.004, frame.pose.shape)) for frame in super()._poll()
        ]


def take(cell, how):
    """Let the person finish and the arm arrive; then, after a human delay, ask for the object."""
    count = cell.arm.state.handovers
    if how != "pose":
        step_until(cell, lambda: cell.source.waiting and cell.arm.state.at_handover)
        step_for(cell, 0.6)
        cell.arm.pull(10) if how == "pull" else cell.next_object()
    step_until(cell, lambda: cell.arm.state.handovers > count)
    return cell.snapshot.handovers[-1]


@pytest.mark.parametrize(("how", "triggers"), [("pose", [POSE]), ("pull", [Pull()]), ("button", [Pull()])])
def test_a_slow_arm_does_not_lengthen_the_learned_task(how, triggers):
    library = TaskLibrary()
    with in_first_cycle(library, source=Noisy(), triggers=triggers, speed=0.08) as cell:
        handover = take(cell, how)
    (task,), work = library.tasks.values(), letters().cycles()[0].duration
    assert handover.arrived - handover.started > work + 5
    assert task.duration == pytest.approx(work, abs=0.8)


def test_the_ready_pose_calls_the_arm_at_once_and_rearms_only_after_it_is_left():
    with in_first_cycle(triggers=[POSE], policy="reactive") as cell:
        for cycle in letters().cycles()[:2]:
            handover = take(cell, "pose")
            assert handover.ready - handover.started == pytest.approx(cycle.duration, abs=0.8)
            assert handover.user_wait == pytest.approx(sum(leg.duration for leg in cell.path._route.legs[1:]), abs=0.6)


def test_the_ready_pose_needs_its_joints_in_view_and_fits_another_joint_order():
    pose, reverse = POSE.pose.copy(), POSE.for_joints(POSE.joints[::-1])
    assert any(reverse.update(pose[::-1] * 1.1 + 0.5, t / 10) for t in range(10))
    pose[POSE.joints.index("HandLeft")] = np.nan
    trigger = POSE.for_joints(POSE.joints)
    assert not any(trigger.update(pose, t / 10) for t in range(10))


def test_the_object_is_kept_if_the_person_has_left_the_ready_pose():
    with in_first_cycle(triggers=[POSE], policy="reactive") as cell:
        step_until(cell, lambda: cell.snapshot.ready and cell.source.waiting)
        cell.source.hand_over()
        state = step_for(cell, 6)[-1]
        assert state.at_handover and state.holding


def test_the_object_is_kept_if_the_ready_pose_can_no_longer_be_made_out():
    class Turning(Worker):
        turned = False

        def _poll(self):
            lost = np.array([[self.turned and name == "HandLeft"] for name in self.joints])
            return [Frame(frame.time, np.where(lost, np.nan, frame.pose)) for frame in super()._poll()]

    with in_first_cycle(source=Turning(), triggers=[POSE], policy="reactive") as cell:
        step_until(cell, lambda: cell.snapshot.ready)
        cell.source.turned = True
        state = step_for(cell, 6)[-1]
        assert state.at_handover and state.holding and not cell.snapshot.handovers
        cell.source.turned = False
        step_until(cell, lambda: cell.snapshot.handovers, seconds=2)


def test_a_person_who_stands_ready_is_served_after_the_cell_is_connected_again():
    with in_first_cycle(triggers=[POSE]) as cell:
        cell.close()
        cell.connect().enable()
        cell.start()
        step_until(cell, lambda: cell.arm.state.handovers == 2, seconds=30)


def test_a_pull_counts_only_at_rest_at_the_handover_and_leaves_the_users_wait_unknown():
    with in_first_cycle(triggers=[Pull()]) as cell:
        step_until(cell, lambda: cell.arm.state.holding)
        cell.arm.pull(20)
        step_for(cell, 1)
        cell.arm.pull(0)
        assert all(state.holding for state in step_for(cell, 300)), "five minutes of drift let go of the object"
        handover = take(cell, "pull")
    assert (handover.ready, handover.user_wait, handover.overall_wait) == (None, None, None)
    assert handover.robot_wait > 250


def test_with_a_pull_the_ready_pose_calls_the_arm_but_does_not_open_the_gripper():
    with in_first_cycle(triggers=[POSE, Pull()], policy="reactive") as cell:
        step_until(cell, lambda: cell.arm.state.at_handover)
        assert step_for(cell, 3)[-1].holding
        assert take(cell, "pull").user_wait > 1


def test_with_a_pull_alone_the_arm_comes_in_the_end_whatever_the_tracker_thinks():
    unfinished = letters().cut(0, 40)
    with in_first_cycle(taught(), source=Noisy(unfinished), triggers=[Pull()], policy="linear") as cell:
        step_until(cell, lambda: cell.arm.state.at_handover, 40)


def test_an_early_request_is_honoured_only_on_arrival_and_does_not_outlast_a_pause():
    with in_first_cycle(triggers=[Pull()], policy="reactive") as cell:
        cell.next_object()
        step_until(cell, lambda: cell.snapshot.handovers)
        (handover,) = cell.snapshot.handovers
        assert handover.ready < handover.arrived <= handover.released

        cell.next_object()
        cell.pause()
        step_for(cell, 1)
        cell.start()
        state = step_for(cell, 12)[-1]
        assert state.position <= 0.75 and state.holding and not cell.snapshot.ready


def test_a_hand_that_lands_while_the_baseline_is_taken_does_not_spoil_it():
    pull, forces = Pull(), np.zeros((80, 3))
    forces[2:8, 0] = 20
    assert not any(pull.update(force, tick / 40) for tick, force in enumerate(forces))


def test_the_lite_cannot_sense_a_pull():
    with pytest.raises(TaskprogError, match="cannot sense a pull"):
        make_cell(path=Path.example("gen3_lite"), triggers=[Pull()])
