"""Waiting under `jit` on real short cycles.

A trial teaches one example each of 1 to 4 tasks, and then replays an unseen cycle of one of them. The arm is at the
staging point and needs 1 s. The wait is the gap between its arrival and the cycle's end, whoever comes first.
"""

import numpy as np

import taskprog as tp
from taskprog.pacing import JustInTime, Situation
from taskprog.robot import STAGING

APPROACH = 1.0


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


def mean_waits(folder, trials, methods):
    """The mean wait in seconds with each method, on one data set."""
    people, rng, waits = [cycles_by_task(file) for file in sorted(folder.glob("*.npz"))], np.random.default_rng(0), []
    for trial in range(trials):
        worker = people[rng.integers(len(people))]
        tasks = rng.permutation(sorted(worker))[: 1 + trial % 4]
        examples = [worker[task][rng.integers(len(worker[task]))] for task in tasks]
        library = tp.TaskLibrary()
        for task, example in zip(tasks, examples):
            library.learn(example, name=str(task))
        unseen = [cycle for cycle in worker[rng.choice(tasks)] if not any(cycle is example for example in examples)]
        cycle = unseen[rng.integers(len(unseen))]
        waits.append([wait(tp.Tracker(library, method=method), cycle) for method in methods])
    return np.mean(waits, axis=0)
