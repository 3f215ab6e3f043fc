"""Waiting in closed loop, with three deliveries in each of some long real cycles and a simulated arm.

    python benchmarks/deliveries.py DATA

DATA has a folder for each data set, holding a marked .npz recording with labelled steps for each person. A trial
teaches one cycle, and replays another of the same person and task through a `Cell` at 10 Hz. Parts are due at the
end, and at the two steps, among those that both cycles have equally often, that lie nearest to a third and two thirds
of the taught cycle. The person stops at each until the part is there, which is also their ready signal. The arm's
loop takes 8 s, of which the approach takes 2 s.

`jit` weighs both waits equally. `clock` times the same approach by the taught cycle's time from each handover to the
next. `staged` waits at the staging point until the person is ready.
"""

import argparse
from collections import Counter
from itertools import combinations, permutations
from pathlib import Path

import numpy as np

import taskprog as tp
from taskprog import pacing, robot
from taskprog.live import Cell, Delivery
from taskprog.sensors import Replay, SimulatedClock

PATH = robot.Path.example().timed(total=8, approach=2)
RATE = 10
BASELINES = ("reactive", "proactive", "clock")


class Staged(pacing.Policy):
    def target(self, situation):
        return robot.STAGING


class Timer(pacing.Policy):
    """Sets off so as to arrive after the taught seconds of work, which it counts afresh from each handover."""

    def __init__(self, taught):
        self.taught, self.cell = taught, None

    def target(self, situation):
        now = self.cell.snapshot
        last = now.handovers[-1].milestone if now.handovers else None
        due = self.taught[now.delivery] - (self.taught[last] if last else 0.0)
        return (
            1.0 if situation.position > robot.STAGING or due - situation.elapsed <= situation.to_go else robot.STAGING
        )


def due(task, lesson, cycle):
    """The two milestones at which parts are needed, or None if the cycles share fewer."""
    taught, done = (Counter(name for name, _ in each.milestones) for each in (lesson, cycle))
    names = [name if n == 1 else f"{name} {n}" for name in taught if taught[name] == done[name] for n in range(1, 99)]
    shares = {name: seconds / task.duration for name, seconds in task.milestones.items() if name in names and seconds}
    pairs = combinations(shares, 2)
    return min(pairs, key=lambda pair: abs(shares[pair[0]] - 1 / 3) + abs(shares[pair[1]] - 2 / 3), default=None)


def handovers(library, cycle, milestones, policy):
    """The three handovers of one cycle. Only `jit` needs to see the person."""
    arm, parts = robot.SimulatedArm(joints=PATH.pose(0)), [Delivery(name, name) for name in milestones]
    options = {"speed": 1.0, "learning": False, "max_absence": np.inf, "clock": SimulatedClock(), "rate": RATE}
    method = None if policy.name == "jit" else "clock"
    with Cell(
        Replay(cycle, wait=True), arm, PATH, library, policy=policy, method=method, deliveries=parts, **options
    ) as cell:
        policy.cell = cell
        return cell.run(seconds=3 * cycle.duration + 100)


def trials(folder, count):
    """Pairs of a lesson and another cycle, spread over the people and tasks."""
    pairs = []
    for file in sorted(folder.glob("*.npz")):
        cycles = tp.read_recording(file).cycles()
        pairs += [pair for pair in permutations(cycles, 2) if pair[0].labels == pair[1].labels]
    return [pairs[index] for index in np.random.default_rng(0).permutation(len(pairs))[:count]]


def measure(folder, count):
    """Each policy's handovers on one data set."""
    made = {name: [] for name in ("jit", *BASELINES, "staged")}
    for lesson, cycle in trials(folder, count):
        library = tp.TaskLibrary()
        library.learn(lesson)
        (task,) = library.tasks.values()
        if not (milestones := due(task, lesson, cycle)):
            continue
        timer = Timer({**task.milestones, "": task.duration})
        policies = pacing.JustInTime(impatience=1), pacing.Reactive(), pacing.Proactive(), timer, Staged()
        for name, policy in zip(made, policies):
            made[name] += handovers(library, cycle, milestones, policy)
    return made


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--trials", type=int, default=12, help="the most for each data set")
    arguments = parser.parse_args()
    if not arguments.data:
        print("Give a folder of long real recordings.")
        return
    folders = sorted({file.parent for file in arguments.data.glob("*/*.npz")})
    if not folders:
        parser.error(f"{arguments.data} has no folders of .npz recordings")
    print("Mean seconds of waiting for each handover, the person's and the robot's together.")
    heads = "".join(f"{name:>10}" for name in ("jit", *BASELINES, "staged"))
    print(f"{'set':14}{'handovers':>10}{heads}  jit / best of three  jit: person  robot  notice")
    rows = []
    for folder in folders:
        made = measure(folder, arguments.trials)
        jit = made["jit"]
        if not jit:
            print(f"{folder.name:14} has no two cycles with two steps in common")
            continue
        waits = [np.mean([h.overall_wait for h in each]) for each in made.values()]
        sides = np.mean([(h.user_wait, h.robot_wait) for h in jit], axis=0)
        rows.append([*waits, *sides, np.median([h.arrived - h.announced for h in jit])])
        show(folder.name, len(jit), rows[-1])
    if rows:
        show("mean", "", np.mean(rows, axis=0))


def show(name, count, row):
    *waits, person, arm, notice = row
    ratio = waits[0] / min(waits[1:4])
    cells = "".join(f"{seconds:10.2f}" for seconds in waits)
    print(f"{name:14}{count:>10}{cells}{ratio:21.2f}{person:13.2f}{arm:7.2f}{notice:8.1f}", flush=True)


if __name__ == "__main__":
    main()
