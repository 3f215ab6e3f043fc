"""Waiting under `jit` on real cycles, with each tracking method beside a clock.

    python benchmarks/real_pacing.py DATA

DATA has a folder for each data set, holding one marked and labelled .npz recording for each person. A trial teaches one
example each of 1 to 4 tasks, and then replays an unseen cycle of one of them. The arm is already at the staging point
and needs 1 s; it sets off when `jit` says so, or else when the cycle ends. The wait is the gap between its arrival and
that end, whoever comes first.
"""

import argparse
from pathlib import Path

import numpy as np

import taskprog as tp
from taskprog.pacing import JustInTime, Situation
from taskprog.robot import STAGING

APPROACH = 1.0
METHODS = ("bayes", "rpknn", "clock")


def cycles_by_task(file):
    tasks = {}
    for cycle in tp.read_recording(file).cycles():
        tasks.setdefault(cycle.labels[0], []).append(cycle)
    return {task: cycles for task, cycles in tasks.items() if len(cycles) > 1}


def wait(tracker, cycle):
    policy, times = JustInTime(impatience=1), cycle.times - cycle.times[0]
    for pose, time in zip(cycle.positions, times):
        if policy.target(Situation(tracker.update(pose, time), pose, time, STAGING, APPROACH)) == 1:
            break
    return abs(time + APPROACH - times[-1])


def mean_waits(folder, trials, other_teacher=False, methods=METHODS):
    """The mean wait in seconds with each method, on one data set."""
    people, rng, waits = [cycles_by_task(file) for file in sorted(folder.glob("*.npz"))], np.random.default_rng(0), []
    for trial in range(trials):
        worker, other = (people[n] for n in rng.choice(len(people), 2, replace=False))
        teacher = other if other_teacher else worker
        tasks = rng.permutation(sorted(teacher.keys() & worker.keys()))[: 1 + trial % 4]
        examples = [teacher[task][rng.integers(len(teacher[task]))] for task in tasks]
        library = tp.TaskLibrary()
        for task, example in zip(tasks, examples):
            library.learn(example, name=str(task))
        unseen = [cycle for cycle in worker[rng.choice(tasks)] if not any(cycle is example for example in examples)]
        cycle = unseen[rng.integers(len(unseen))]
        waits.append([wait(tp.Tracker(library, method=method), cycle) for method in methods])
    return np.mean(waits, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--trials", type=int, default=200, help="for each data set and teacher")
    arguments = parser.parse_args()
    folders = sorted({file.parent for file in arguments.data.glob("*/*.npz")})
    if not folders:
        parser.error(f"{arguments.data} has no folders of .npz recordings")
    print(f"{'teacher':9}{'set':9}" + "".join(f"{method:>7}" for method in METHODS) + "  bayes / clock")
    for teacher in ("same", "other"):
        rows = {folder.name: mean_waits(folder, arguments.trials, teacher == "other") for folder in folders}
        for name, waits in (rows | {"mean": np.mean(list(rows.values()), axis=0)}).items():
            print(f"{teacher:9}{name:9}" + "".join(f"{w:7.3f}" for w in waits) + f"{waits[0] / waits[-1]:15.2f}")


if __name__ == "__main__":
    main()
