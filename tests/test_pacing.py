from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from cells import PATH, in_first_cycle, letters, make_cell, started, step_for, step_until, taught
from rigs import Rig, assert_within_limits

from taskprog import TaskLibrary, TaskprogError
from taskprog.datasets import SyntheticPerson, mailroom
from taskprog.live import simulated_cell
from taskprog.pacing import AuxiliaryJob, JustInTime, Linear, Policy, Situation
from taskprog.robot import COLLECT, STAGING, Path, SimulatedArm
from taskprog.sensors import SimulatedClock
from taskprog.tracking.estimate import Estimate


def situation(low, high, position=STAGING, progress=0.5):
    """An arm that needs 2 s, and a person who needs between `low` and `high`."""
    estimate = Estimate(progress, (low + high) / 2, "a", {"a": 1.0}, 0.0, True, lambda q: low + q * (high - low))
    return Situation(estimate, np.zeros((1, 3)), 5.0, position, 2.0)


@pytest.mark.parametrize("impatience", [0.25, 1, 4])
def test_jit_sets_off_at_the_moment_that_costs_least(impatience):
    ready, moments = np.linspace(8, 12, 401), np.arange(0, 10, 0.01)
    late = moments[:, None] + 2 - ready
    best = moments[np.maximum(impatience * late, -late).mean(axis=1).argmin()]
    policy = JustInTime(impatience)
    assert next(t for t in moments if policy.target(situation(8 - t, 12 - t)) == 1) == pytest.approx(best, abs=0.02)


def test_jit_watches_for_longer_where_the_person_may_yet_be_held_up():
    def sets_off(tail):
        def at(t):
            quantile = partial(np.interp, xp=[0, 0.5, 1], fp=[8 - t, 10 - t, 10 + tail - t])
            return situation(0, 0)._replace(estimate=Estimate(0.5, 10 - t, "a", {"a": 1.0}, 0.0, True, quantile))

        return next(t for t in np.arange(0, 10, 0.01) if JustInTime().target(at(t)) == 1)

    assert [sets_off(tail) for tail in (1, 2, 4, 40)] == pytest.approx([7.33, 7.33, 8, 8], abs=0.02)


def test_one_late_forecast_turns_jit_back_only_before_the_approach():
    policy = JustInTime()
    assert [policy.target(situation(t, t, position=0.6)) for t in (1, 9)] == [1, STAGING]
    assert [policy.target(situation(t, t)) for t in (1, 9)] == [1, 1]


def paced(forecast, seen=True):
    """The positions of an arm with a 2 s approach, when `forecast(t)` seconds seem to remain, give or take a fifth."""
    rig, policy = Rig(SimulatedArm(), Path.example().timed(8, 2), 0.05).start(), JustInTime(1)
    while rig.now < 26:
        left, arm = max(forecast(rig.now), 0), rig.arm
        estimate = Estimate(0.5, left, "a", {"a": 1.0}, 0.0, seen, lambda q, left=left: left * (0.8 + 0.4 * q))
        rig.step(policy.target(Situation(estimate, np.zeros((1, 3)), rig.now, arm.state.position, arm.time_to(1.0))))
    rig.check_limits()
    return np.array([state.position for state in rig.states])


def turns(positions):
    steps = np.sign(np.diff(positions))
    return np.count_nonzero(np.diff(steps[steps != 0]))


@pytest.mark.parametrize("corrected", [10.1, 10.5, 10.9])
def test_jit_withdraws_when_the_forecast_recedes_and_still_arrives_on_time(corrected):
    positions = paced(lambda t: (12 if t < corrected else 24) - t)
    assert turns(positions) == 2 and (positions[15 * 20 : 21 * 20] == STAGING).all()
    assert np.argmax(positions == 1) / 20 == pytest.approx(24, abs=0.2)


def test_jit_turns_round_at_once_if_the_forecast_comes_back():
    assert np.argmax(paced(lambda t: (24 if 10.6 < t < 12 else 12) - t) == 1) / 20 < 14.5


@pytest.mark.parametrize(
    ("forecast", "seen"),
    [
        (lambda t: (12 if t < 10.5 else 16) - t, True),
        (lambda t: 12 - t + 20 * (t % 0.5 < 0.2), True),
        (lambda t: (12 if t < 11.3 else 24) - t, True),
        (lambda t: 0 if 10.3 < t < 10.4 else (12 if t < 10.4 else 24) - t, True),
        (lambda t: (12 if t < 10.5 else 24) - t, False),
    ],
    ids=["a small delay", "flickers", "nearly there", "the person seemed done", "nobody in view"],
)
def test_jit_carries_on_unless_the_case_is_clear(forecast, seen):
    positions = paced(forecast, seen)
    assert turns(positions) == 0 and positions[13 * 20] == 1


@pytest.mark.parametrize("seed", range(4))
def test_a_wild_forecast_turns_the_arm_back_once_at_most(seed):
    leaps = np.random.default_rng(seed).choice([1.5, 30], 60)
    assert turns(paced(lambda t: leaps[int(2 * t)])) <= 2


class Misled(JustInTime):
    """Is told that the person is nearly done from 8 s to 8.5 s, and afterwards that they are far from it."""

    def target(self, situation):
        left = 1.0 if 8 < situation.elapsed < 8.5 else 60.0
        return super().target(situation._replace(estimate=Estimate(0.5, left, "a", {"a": 1.0}, 0.0)))


@pytest.mark.parametrize("ready", [False, True])
def test_in_a_cell_the_arm_withdraws_unless_the_person_is_ready(ready):
    with in_first_cycle(taught(), policy=Misled(), path=Path.example().timed(8, 2), rate=20) as cell:
        step_until(cell, lambda: cell.arm.state.position > STAGING)
        if ready:
            cell.ready()
        states = step_for(cell, 3.5)
        assert turns([state.position for state in states[:45]]) == (not ready)
        assert ready or states[-1].position == STAGING
        step_until(cell, lambda: cell.snapshot.handovers)


def test_linear_is_the_papers_rule():
    assert [Linear().target(situation(1, 1, progress=p)) for p in (0, 0.5, 0.8)] == [0, 0.65, 1]


@pytest.mark.parametrize(
    ("policy", "place"), [("proactive", 1), ("reactive", COLLECT), ("cma", COLLECT), ("jit", STAGING)]
)
def test_where_each_policy_waits_while_the_person_thinks(policy, place):
    with simulated_cell(taught(), policy=policy, clock=SimulatedClock(), rate=10) as cell:
        cell.enable()
        cell.start()
        step_until(cell, lambda: cell.arm.state.handovers == 1)
        state = step_for(cell, 8)[-1]
        assert state.at_rest and state.holding and state.position == pytest.approx(place)


class Erratic(Policy):
    rng = np.random.default_rng(0)

    def target(self, situation):
        return self.rng.uniform(-0.5, 1.2)


@pytest.mark.parametrize(
    ("policy", "model"),
    [("jit", "gen3_7dof"), ("linear", "gen3_6dof"), ("linear", "gen3_lite"), (Erratic(), "gen3_7dof")],
)
def test_the_arm_keeps_to_its_limits_goes_forwards_and_lets_go_only_at_rest(policy, model):
    path = Path.example(model)
    with started(taught(), policy=policy, path=path, rate=20) as cell:
        states = step_for(cell, 50)
    assert states[-1].handovers >= 2
    assert_within_limits(path.model, [state.velocities for state in states], 0.05)
    for before, after in pairwise(states):
        assert after.position >= before.position or after.handovers > before.handovers
        if before.holding and after.gripper < before.gripper:
            assert after.at_rest and np.allclose(after.joints, path.pose(1), atol=0.02)


def test_the_handover_pose_follows_the_likeliest_task():
    own = PATH.pose(1) + np.eye(7)[0] * -0.3
    with in_first_cycle(taught(), path=Path(PATH.model.name, PATH.waypoints, {"junk": own})) as cell:
        step_until(cell, lambda: cell.arm.state.at_handover)
        assert np.allclose(cell.arm.state.joints, own, atol=0.05)


def test_an_auxiliary_job_gets_work_done_and_yields_in_time():
    def waits(job):
        library = TaskLibrary()
        library.learn(long.cycles()[0])
        with simulated_cell(library, long, auxiliary=job, learning=False, clock=SimulatedClock(), rate=10) as cell:
            return [handover.user_wait for handover in cell.run(handovers=2)]

    long = mailroom(SyntheticPerson(2, rate=10), tasks=["priority"], repeats=2)
    job = AuxiliaryJob(PATH.pose(0.1) + np.outer([0, 0.15], np.eye(7)[5]))
    assert waits(job) == pytest.approx(waits(None), abs=0.15)
    assert job.rounds >= 2


@pytest.mark.parametrize("halt", ["pause", "stop"])
def test_a_pause_or_a_stop_halts_the_auxiliary_job_too(halt):
    job = AuxiliaryJob(PATH.pose(0) + np.outer([1.5, 0], np.eye(7)[6]), until=0.9)
    with in_first_cycle(taught(), auxiliary=job) as cell:
        assert not step_for(cell, 0.6)[-1].at_rest
        getattr(cell, halt)()
        state = step_for(cell, 3)[-1]
        assert state.at_rest and abs(state.joints[6] - job.poses[0, 6]) > 0.5


def test_a_closed_gate_holds_the_approach_until_it_opens_or_the_operator_calls():
    seen = []
    with in_first_cycle(taught(), on_frame=lambda pose, time: seen.append(pose.shape)) as cell:
        for count, let_through in enumerate([cell.ready, lambda: setattr(cell, "gate", lambda pose, time: True)], 1):
            cell.gate = lambda pose, time: False
            step_until(cell, lambda: cell.snapshot.ready)
            assert step_for(cell, 4)[-1].position == pytest.approx(STAGING)
            let_through()
            step_until(cell, lambda count=count: len(cell.snapshot.handovers) == count, 5)
    assert set(seen) == {letters().positions.shape[1:]}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"policy": "fast"}, "choose jit, staged, linear"),
        ({"policy": "cma"}, "Cma"),
        ({"speed": 1.5}, "speed is 1.5"),
        ({"speed": float("nan")}, "speed is nan"),
        ({"rate": 1}, "rate is 1"),
        ({"method": "magic"}, "magic"),
        ({"triggers": ["pull"]}, "ReadyPose or a Pull"),
        ({"auxiliary": AuxiliaryJob(np.full((2, 7), 3.0))}, "auxiliary job turns joint"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_opened(options, words):
    with pytest.raises(TaskprogError, match=words):
        make_cell(**options)
