"""What every arm promises."""

from contextlib import ExitStack

import numpy as np
import pytest
from devices import DRIVERS, device
from firmware import STANDINS, Firmware
from rigs import RealTimeRig, Rig

from taskprog import TaskprogError
from taskprog.robot import EXAMPLE_URDF, ArmModel, KinovaArm, SimulatedArm, StopCause
from taskprog.robot.kinematics import ARM_MODELS


@pytest.fixture(params=[*ARM_MODELS, "urdf", "kinova", *DRIVERS])
def rig(request, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(STANDINS)
    with ExitStack() as stack:
        if request.param == "kinova":
            rig = RealTimeRig(KinovaArm("127.0.0.1", port=stack.enter_context(Firmware()).port))
        elif request.param in ("urdf", *ARM_MODELS):
            rig = Rig(SimulatedArm(ArmModel.from_urdf(EXAMPLE_URDF) if request.param == "urdf" else request.param))
        else:
            rig = RealTimeRig(stack.enter_context(device(request.param, monkeypatch, tmp_path)).arm())
        with rig.arm:
            yield rig
            rig.check_limits()


def moving(state):
    return np.abs(state.velocities).max() > 0.05


def test_a_lap(rig):
    arm = rig.arm
    assert arm.connected and arm.speed == 0.25 and arm.simulated == isinstance(arm, SimulatedArm)
    state = rig.run(0.3, target=1.0)
    assert not state.enabled and state.at_rest and np.allclose(state.joints, arm.model.home)

    rig.start()
    state = rig.until(lambda s: s.phase == "collecting", 1.0)
    if arm.steerable:  # or else its whole fetch is the collecting
        assert state.position == 0.5
        assert np.allclose(arm.model.difference(state.joints, rig.path.pose(0.5)), 0, atol=0.01)
    rig.until(lambda s: s.holding and moving(s), 1.0)
    assert not arm.release()

    state = rig.until(lambda s: s.at_handover, 1.0)
    assert state.holding and state.at_rest and arm.time_to(1.0) == 0
    assert np.allclose(arm.model.difference(state.joints, arm.model.home), 0, atol=0.01)
    assert np.all(np.diff([s.position for s in rig.states]) >= 0)

    assert arm.release()
    state = rig.until(lambda s: s.handovers == 1, 1.0)
    assert state.position == 0 and state.gripper < 0.05 and not state.holding


def test_it_stops_and_resumes_only_when_told(rig):
    arm = rig.start(0.5).arm
    rig.until(moving, 1.0)
    arm.stop("Somebody came.")
    assert not arm.state.enabled and arm.state.stopped == "Somebody came."
    stopped = rig.until(lambda s: s.at_rest and not s.velocities.any(), 1.0)
    assert np.array_equal(rig.run(0.3, 1.0).joints, stopped.joints)
    arm.stop("It broke.", fault=True)
    arm.stop()
    assert arm.state.cause == StopCause.FAULT and not arm.resume() and arm.state.cause == StopCause.FAULT
    with pytest.raises(TaskprogError, match="not enabled" if arm.steerable else "its own motion"):
        arm.jog(np.ones(arm.model.dof))

    arm.enable()
    assert rig.until(moving, 1.0).stopped is None
    rig.step(float("nan"))
    assert "finite" in rig.until(lambda s: s.stopped and s.at_rest, 1.0).stopped


def test_it_stops_when_the_loop_hangs(rig):
    rig.start().until(moving, 1.0)
    rig.hang()
    rig.step(1.0)
    state = rig.arm.settle()
    assert "fell silent" in state.stopped and state.at_rest and not state.enabled
    rig.states.clear()  # nothing was sampled during the gap
    assert rig.run(0.2, 1.0).at_rest


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_it_stops_however_the_block_ends(rig, error):
    with pytest.raises(error), rig.arm as arm:
        rig.start().until(moving, 1.0)
        raise error
    assert not arm.connected and arm.state.at_rest and not arm.state.enabled
    arm.close()
    arm.stop()
    with pytest.raises(TaskprogError, match="not connected"):
        arm.step(0.0, 1.0)


def test_teaching(rig):
    arm = rig.start(0.5).arm
    first = np.eye(arm.model.dof)[0]
    if not arm.steerable:
        for command in (lambda: arm.jog(first), lambda: arm.move_to(arm.model.home), lambda: arm.grip(True)):
            with pytest.raises(TaskprogError, match="its own motion"):
                command()
        assert rig.run(0.1).at_rest
        return
    arm.jog(0.2 * first)
    rig.until(lambda s: s.velocities.any())
    turned = rig.until(lambda s: s.at_rest).joints - arm.model.home
    assert 0 < turned[0] < 0.15 and np.allclose(turned[1:], 0)

    arm.move_to(arm.model.home + 0.1)
    rig.until(lambda s: s.at_rest and np.allclose(s.joints, arm.model.home + 0.1, atol=0.01))
    arm.grip(True)
    rig.until(lambda s: s.gripper > 0.5)

    with pytest.raises(TaskprogError, match="Keep it within"):
        arm.move_to(np.full(arm.model.dof, 6.0))
    with pytest.raises(TaskprogError, match="finite"):
        arm.jog(np.nan * first)
    assert rig.run(0.1).at_rest
