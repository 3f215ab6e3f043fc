"""The follower and the servo, through the simulated arm."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rigs import Rig, assert_within_limits

from taskprog import TaskprogError
from taskprog.robot import COLLECT, STAGING, Path, SimulatedArm, StopCause, Waypoint, arm_model
from taskprog.robot.kinematics import ARM_MODELS
from taskprog.robot.lap import EMPTY_GRASP, WITHDRAW
from taskprog.robot.trajectory import Leg, Travel

GEN3 = arm_model("gen3_7dof")
BASE = np.eye(7)[0]


@pytest.fixture
def rig():
    rig = Rig(SimulatedArm()).start()
    yield rig
    rig.check_limits()


def fast(state):
    return np.abs(state.velocities).max() > 0.4


def curved_path(model, random):
    """A path with waypoints between its stops, and two tasks' handover poses."""
    events = [None, "collect", None, None, "stage", None, "handover"]
    poses = model.home + random.uniform(-0.25, 0.25, (9, model.dof))
    return Path(model.name, map(Waypoint, poses, events), {"a": poses[-2], "b": poses[-1]})


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.floats(-0.1, 1.2), st.floats(0.01, 1), st.integers(1, 40)), max_size=25), st.integers(0, 99)
)
def test_travel_never_reverses_or_passes_a_limit(orders, seed):
    routes = GEN3.home + np.random.default_rng(seed).uniform(-0.3, 0.3, (1, 2 + seed % 4, 7))
    travel, shares, joints = Travel(Leg(GEN3, routes)), [0.0], []
    for goal, pace, ticks in [*orders, (1.0, 1.0, 500)]:
        for _ in range(ticks):
            travel.advance(0.025, goal, pace)
            assert travel.along.rate > -1e-6
            shares.append(travel.along.share)
            joints.append(travel.joints)
    assert travel.finished and np.all(np.diff(shares) >= 0) and np.allclose(travel.joints, routes[0, -1])
    assert_within_limits(GEN3, np.diff(joints, axis=0) / 0.025, 0.025)


@pytest.mark.parametrize("name", ARM_MODELS)
@pytest.mark.parametrize("dt", [0.01, 1 / 30, 0.1])
def test_no_sequence_of_commands_passes_a_limit_or_drops_the_object(name, dt):
    model, random = arm_model(name), np.random.default_rng(round(1 / dt))
    rig = Rig(SimulatedArm(name), curved_path(model, random), dt).start()
    arm = rig.arm
    while rig.now < 100:
        action, target = random.random(), random.choice([None, random.random(), 1.0, 1.0])
        arm.speed = random.choice([random.uniform(0.01, 1), 1.0])
        arm.enable()
        if action < 0.1:
            arm.stop()
        elif action < 0.15:
            arm.jog(random.uniform(-3, 3, model.dof))
        elif action < 0.2:
            arm.move_to(model.home + random.uniform(-0.2, 0.2, model.dof))
        arm.release()
        state = rig.run(random.uniform(0.1, 1.5), target, dict(zip("ab", random.dirichlet([1, 1, 1]))))
        assert state.stopped in (None, "Stop was pressed.")
    rig.check_limits()
    for before, after in zip(rig.states, rig.states[1:]):
        assert after.position >= before.position or after.handovers > before.handovers
        if after.gripper < before.gripper:
            assert before.position == 1 and not before.velocities.any()


@pytest.mark.parametrize("speed", [0.25, 1.0])
@pytest.mark.parametrize("goal", [COLLECT, STAGING, 1.0])
def test_time_to_holds_all_the_way(speed, goal):
    rig, promised = Rig(SimulatedArm(), Path.example().timed(8, 2)).start(speed), []
    while not ((state := rig.step(goal)).position == goal and (state.at_rest or state.phase == "collecting")):
        promised.append(rig.now + rig.arm.time_to(goal))
    assert promised == pytest.approx([rig.now] * len(promised), abs=0.2)


@pytest.mark.parametrize("name", ["gen3_7dof", "gen3_lite"])
def test_withdrawing_at_any_moment_keeps_to_the_curve_and_the_limits(name):
    model, random = arm_model(name), np.random.default_rng(1)
    rig = Rig(SimulatedArm(name), curved_path(model, random)).start()
    for stops in False, True, True:
        rig.until(lambda s: s.holding and s.position > 0.8, 1.0)
        for _ in range(25):
            rig.arm.speed = random.uniform(0.3, 1)
            if stops and random.random() < 0.3:
                rig.arm.stop()
                rig.arm.enable()
            state = rig.run(random.uniform(0.05, 0.7), [WITHDRAW, WITHDRAW, 1.0, None][random.integers(4)])
            assert state.stopped is None and state.holding and state.position >= STAGING
            assert stops or np.abs(model.difference(state.joints, rig.path.pose(state.position))).max() < 0.08
        rig.until(lambda s: s.at_handover, 1.0)
        rig.arm.release()
        rig.until(lambda s: s.position < 0.5, 1.0)
    assert np.sum(np.diff([s.position for s in rig.states]) < 0) > 100
    rig.check_limits()


def test_only_a_withdrawal_turns_the_arm_round_and_never_at_the_handover(rig):
    rig.start(0.4).until(lambda s: s.position > 0.8, 1.0)
    assert rig.run(3, STAGING).position > 0.8
    assert rig.run(3, WITHDRAW).joints == pytest.approx(rig.path.pose(STAGING), abs=0.006)
    offered = rig.until(lambda s: s.at_handover, 1.0)
    assert np.array_equal(rig.run(2, WITHDRAW).joints, offered.joints) and rig.arm.release()


@pytest.mark.parametrize("ticks", range(1, 9))
def test_a_stop_as_the_arm_sets_off_and_an_instant_enable_give_no_jolt(ticks):
    rig = Rig(SimulatedArm("gen3_lite")).start()
    rig.run(ticks * rig.dt, 1.0)
    rig.arm.stop()
    rig.arm.enable()
    assert rig.run(2, 1.0).position > 0.05
    rig.check_limits()


@pytest.mark.parametrize("dt", [0.02, 1 / 30, 0.05])
@pytest.mark.parametrize("turn", [0.77, 0.85, 0.93])
def test_the_time_to_go_stays_sensible_during_a_withdrawal(dt, turn):
    rig = Rig(SimulatedArm(), Path.example().timed(8, 2), dt).start()
    rig.until(lambda s: s.position > turn, 1.0)
    while rig.step(WITHDRAW).position > STAGING:
        assert 0 < rig.arm.time_to(1.0) < 2.5 and rig.now < 15


def test_a_creeping_target_is_followed_without_stop_and_go(rig):
    for tick in range(320):
        rig.step(tick // 4 * 0.005)  # a new estimate ten times a second
    speeds = [state.velocities[0] for state in rig.states[120:]]
    assert min(speeds) > 0.7 * max(speeds)


@pytest.mark.parametrize("share", [0.0, 0.5, 1.0])
def test_the_handover_pose_is_weighted_by_task_probability(share):
    path = Path("gen3_7dof", Path.example().waypoints, {"left": GEN3.home - 0.4 * BASE})
    rig = Rig(SimulatedArm(), path).start()
    state = rig.until(lambda s: s.at_handover, 1.0, {"left": share, "other": 1 - share})
    assert state.joints == pytest.approx(GEN3.home - 0.4 * share * BASE, abs=0.006)


def test_the_arm_corrects_its_aim_before_it_offers_and_never_after():
    path = Path("gen3_7dof", Path.example().waypoints, {"left": GEN3.home - 0.4 * BASE})
    rig = Rig(SimulatedArm(), path).start()
    rig.until(lambda s: s.position > 0.9, 1.0, {"left": 0.0})
    offered = rig.until(lambda s: s.at_handover, 1.0, {"left": 1.0})
    assert offered.joints[0] == pytest.approx(-0.4, abs=0.006)
    assert np.array_equal(rig.run(2, 1.0, {"left": 0.0}).joints, offered.joints)
    rig.arm.release()
    rig.until(lambda s: s.handovers and s.at_handover, 1.0, {})
    rig.check_limits()


def test_an_empty_grasp_waits_for_an_object(rig):
    rig.arm.objects = 0
    state = rig.until(lambda s: s.stopped, 1.0)
    assert (state.stopped, state.position, state.holding) == (EMPTY_GRASP, COLLECT, False) and state.gripper < 0.05
    rig.arm.objects = 1
    assert state.cause == StopCause.EMPTY_GRASP and rig.arm.resume()
    assert rig.until(lambda s: s.at_handover, 1.0).holding


STOPS = {
    "button": (lambda arm: arm.stop(), StopCause.REQUESTED),
    "button in the same words": (lambda arm: arm.stop(EMPTY_GRASP), StopCause.REQUESTED),
    "button without words": (lambda arm: arm.stop(""), StopCause.REQUESTED),
    "reconnection": (lambda arm: (arm.close(), arm.connect()), StopCause.REQUESTED),
    "reported fault": (lambda arm: arm.stop("The light curtain failed.", fault=True), StopCause.FAULT),
    "passing loss of the link": (lambda arm: (arm.fail("link"), arm.fail(None)), StopCause.FAULT),
}


def test_the_strongest_stop_stands_and_only_enable_ends_it(rig):
    rig.arm.objects = 0
    for names in permutations(STOPS, 2):
        rig.arm.enable()
        before, strongest = rig.until(lambda s: s.cause == StopCause.EMPTY_GRASP, 1.0), StopCause.EMPTY_GRASP
        for stop, cause in map(STOPS.get, names):
            words = rig.arm.state.stopped
            stop(rig.arm)
            assert cause > strongest or rig.arm.state.stopped == words
            strongest = max(strongest, cause)
            assert rig.arm.state.cause == strongest and not rig.arm.resume()
        assert np.array_equal(rig.run(0.5, 1.0).joints, before.joints)


def test_an_arm_that_was_never_enabled_does_not_resume():
    with SimulatedArm() as arm:
        assert not arm.resume() and arm.state.cause is None and len(arm.state) == 12


def test_thin_objects_can_turn_the_grasp_check_off():
    rig = Rig(SimulatedArm(), Path("gen3_7dof", Path.example().waypoints, empty_grasp=1)).start()
    rig.arm.objects = 0
    assert rig.until(lambda s: s.at_handover, 1.0).holding


def test_an_object_that_slips_stops_the_arm(rig):
    rig.until(lambda s: s.position > 0.55, 1.0)
    rig.arm.drop()
    assert "slipped" in rig.until(lambda s: s.stopped and s.at_rest, 1.0).stopped


def test_the_object_is_let_go_only_at_the_handover(rig):
    rig.until(lambda s: s.position == STAGING and s.at_rest, STAGING)
    assert not rig.arm.release()
    with pytest.raises(TaskprogError, match="only at the handover"):
        rig.arm.grip(False)
    rig.until(lambda s: s.at_handover, 1.0)
    rig.arm.stop()
    assert not rig.arm.release() and rig.run(1, 1.0).holding


def test_an_object_taken_out_on_purpose_is_fetched_anew(rig):
    rig.until(lambda s: s.position == STAGING and s.at_rest, STAGING)
    rig.arm.objects = 1
    rig.arm.grip(False, drop=True)
    state = rig.until(lambda s: s.at_handover, 1.0)
    assert state.holding and state.handovers == 0 and rig.arm.objects == 0


def test_a_move_can_be_called_off_even_when_the_arm_has_stopped(rig):
    rig.arm.move_to(GEN3.home + 2 * BASE)
    rig.until(fast)
    rig.arm.jog(np.zeros(7))
    assert rig.until(lambda s: s.at_rest).joints[0] < 0.5
    rig.arm.stop()
    rig.arm.jog(np.zeros(7))


@pytest.mark.parametrize("phase", ["collecting", "releasing"])
@pytest.mark.parametrize("after", [0.025, 0.3])
def test_a_stop_while_the_gripper_moves_loses_no_lap(rig, phase, after):
    while rig.step(1.0).phase != phase:
        rig.arm.release()
    rig.run(after, 1.0)
    rig.arm.stop()
    rig.arm.enable()
    state = rig.until(lambda s: s.at_handover, 1.0)
    assert state.holding and state.gripper == 0.6 and state.handovers == (phase == "releasing")


def test_an_arm_that_already_holds_something_delivers_it_first(rig):
    rig.until(lambda s: s.position == STAGING and s.at_rest, STAGING)
    rig.arm.follow(rig.path)
    rig.arm.objects = 0
    assert rig.until(lambda s: s.at_handover, 1.0).holding


def test_something_in_the_gripper_is_not_dropped_to_fetch_the_next(rig):
    rig.step()
    rig.arm.grip(True)
    state = rig.until(lambda s: s.stopped, 1.0)
    assert "holds something" in state.stopped and state.gripper == 0.6


def test_after_being_guided_by_hand_it_rejoins_slowly(rig):
    with pytest.raises(TaskprogError, match="Stop it before"):
        rig.arm.place(GEN3.home)
    rig.arm.stop()
    rig.arm.place(GEN3.home - BASE)
    rig.arm.enable()
    assert rig.arm.time_to(COLLECT) > 6
    rig.until(lambda s: s.phase == "travelling", 1.0)
    assert 0 < np.abs([state.velocities for state in rig.states]).max() <= 0.25 * GEN3.speed[0]


def test_a_held_jog_stops_short_of_the_joints_limit(rig):
    for _ in range(200):
        rig.arm.jog([0, 0, 0, -5, 0, 0, 0])
        state = rig.step()
    assert state.joints[3] == pytest.approx(-GEN3.reach[3], abs=0.006) and state.at_rest and state.enabled


@pytest.mark.parametrize(("failure", "words"), [("link", "link"), ("feedback", "stale")])
def test_a_failed_device_comes_to_rest_and_stays_there(failure, words):
    rig = Rig(SimulatedArm()).start()
    before = rig.until(fast, 1.0)
    rig.arm.fail(failure)
    assert words in rig.run(2, 1.0).stopped
    with pytest.raises(TaskprogError, match=words):
        rig.arm.enable()
    rig.arm.fail(None)
    state = rig.run(1, 1.0)
    assert state.at_rest and not state.enabled and np.abs(state.joints - before.joints).max() < 0.6


def test_a_blocked_arm_stops(rig):
    rig.until(fast, 1.0)
    rig.arm._drive.joints = rig.arm._drive.joints - 0.3 * BASE
    assert "not where it was sent" in rig.until(lambda s: s.stopped and s.at_rest, 1.0).stopped


@pytest.mark.parametrize("name", ARM_MODELS)
def test_a_small_push_is_corrected(name):
    rig = Rig(SimulatedArm(name)).start()
    rig.until(lambda s: s.position > 0.9, 1.0)
    rig.arm._drive.joints = rig.arm._drive.joints + 0.08
    assert rig.until(lambda s: s.at_handover, 1.0).joints == pytest.approx(rig.arm.model.home, abs=0.01)
    rig.check_limits()


@pytest.mark.parametrize("bad", [{"target": "far"}, {"target": 1.0, "probabilities": 3}])
def test_an_exception_in_a_step_stops_the_arm(bad):
    rig = Rig(SimulatedArm(), Path("gen3_7dof", Path.example().waypoints, {"a": GEN3.home})).start()
    rig.until(fast, 1.0)
    with pytest.raises((ValueError, TypeError)):
        rig.step(**bad)
    assert rig.arm.settle().at_rest and not rig.arm.state.enabled


def test_a_second_loop_evicts_the_first(rig):
    evicted = []
    rig.arm.claim(lambda: evicted.append("first"))
    rig.until(fast, 1.0)
    rig.arm.claim(lambda: evicted.append("second"))
    assert evicted == ["first"] and not rig.arm.state.enabled


@pytest.mark.parametrize("speed", [0, 1.5, float("nan"), "fast"])
def test_a_bad_speed_is_refused(rig, speed):
    with pytest.raises(TaskprogError, match="share of full speed"):
        rig.arm.speed = speed
    rig.step()


def test_streamed_zeros_interrupt_the_simulated_gripper():
    drive = SimulatedArm()._drive
    drive.grip(1.0)
    for tick in range(1, 40):
        closure = drive.read(tick * 0.025).gripper
        drive.move(np.zeros(7))
    assert 0 < closure < 0.1


def test_the_force_sensor_has_an_offset_drifts_and_depends_on_direction():
    drive = SimulatedArm()._drive
    hours = np.array([drive.read(minute * 60.0).force for minute in range(240)])
    assert np.linalg.norm(hours[0]) > 2 and np.ptp(hours, axis=0).min() > 10
    readings = []
    for drive.velocities in (0.1 * BASE, -0.1 * BASE):
        readings.append(drive.read(239 * 60.0).force)
    assert np.linalg.norm(readings[0] - readings[1]) > 5
    assert not SimulatedArm("gen3_lite").state.force.any()
