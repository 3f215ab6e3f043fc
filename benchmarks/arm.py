"""The cost of a simulated arm's step, beside a bare ruckig step; and how far that arm runs on after a stop."""

import time

import numpy as np
from ruckig import InputParameter, OutputParameter, Ruckig

from taskprog.robot import Path, SimulatedArm
from taskprog.robot.kinematics import ARM_MODELS

DT, STEPS = 1 / 30, 3000


def started(path, speed):
    arm = SimulatedArm(path.model)
    arm.connect()
    arm.follow(path)
    arm.speed = speed
    arm.enable()
    return arm


def ours(target):
    arm = started(Path.example().timed(8, 2), 1.0)
    for tick in range(STEPS):
        if arm.step(tick * DT, target(tick * DT)).at_handover:
            arm.release()


def bare_ruckig():
    """Seven joints after a creeping target, as arrays: no path, gripper, safety checks or simulation."""
    planner, problem, result = Ruckig(7, DT), InputParameter(7), OutputParameter(7)
    problem.max_velocity, problem.max_acceleration, problem.max_jerk = [0.87] * 7, [2.5] * 7, [12.5] * 7
    for tick in range(STEPS):
        problem.target_position = (np.linspace(0.5, 1, 7) * tick * DT / 100).tolist()
        planner.update(problem, result)
        result.pass_to_input(problem)
        np.array(result.new_velocity)


def microseconds(run, *arguments):
    times = []
    for _ in range(5):
        start = time.process_time()
        run(*arguments)
        times.append(time.process_time() - start)
    return min(times) / STEPS * 1e6


def run_on(path, speed, hung):
    """The farthest that the fingertips travel, in metres, after a Stop or after the loop hangs at any time in a lap."""
    worst = 0.0
    for share in np.linspace(0.02, 0.98, 33):
        arm, now = started(path, speed), 0.0
        while (state := arm.step(now, 1.0)).position < share:
            now += 0.025
        if hung:
            arm.step(now + 2)
        else:
            arm.stop()
        worst = max(worst, np.linalg.norm(arm.model.links(arm.settle().joints)[-1] - arm.model.links(state.joints)[-1]))
    return worst


def main():
    peer = microseconds(bare_ruckig)
    print(f"{'step':<20}{'us':>6}{'x bare ruckig':>15}   (bare ruckig: {peer:.0f} us)")
    for name, target in (
        ("waiting", lambda _: None),
        ("full speed", lambda _: 1.0),
        ("creeping target", lambda t: t / 100),
    ):
        cost = microseconds(ours, target)
        print(f"{name:<20}{cost:>6.0f}{cost / peer:>15.1f}")
    print(f"\n{'run-on (cm), example path':<28}{'Stop':>6}{'hung loop':>11}")
    for name in ARM_MODELS:
        for speed in 0.25, 1.0:
            stop, hang = (100 * run_on(Path.example(name), speed, hung) for hung in (False, True))
            print(f"{f'{name} at {speed:.0%}':<28}{stop:>6.0f}{hang:>11.0f}")


if __name__ == "__main__":
    main()
