"""What further examples do for `bayes`, and how well `find_cycles` marks a recording.

    python benchmarks/examples.py [FOLDER...]

Each folder holds one labelled .npz recording for each person. With no folder, only the synthetic figure is printed.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

import taskprog as tp
from taskprog.datasets import mailroom


def taught(cycles):
    library = tp.TaskLibrary()
    for cycle in cycles:
        library.learn(cycle, cycle.labels[0])
    return library


def estimates(library, cycle):
    return list(map(tp.Tracker(library).update, cycle.positions, cycle.times))


def by_task(recording):
    tasks = defaultdict(list)
    for cycle in recording.cycles():
        tasks[cycle.labels[0]].append(cycle)
    return list(tasks.values())


def coverage():
    inside = []
    for seed in range(24):
        cycles = mailroom(seed, repeats=7).cycles()
        library = taught(cycles[:15])
        for cycle in cycles[15:]:
            low, high = np.transpose([e.remaining_interval for e in estimates(library, cycle)])
            left = cycle.times[-1] - cycle.times
            inside.append(np.mean((low <= left) & (left <= high)))
    return f"the 80% interval covers {np.mean(inside):.0%} of frames after five examples a task"


def more_examples(recordings, rng):
    """Each cycle in turn is tracked after 1 and after up to 4 other cycles of its task."""
    tasks = [cycles for recording in recordings for cycles in by_task(recording) if len(cycles) > 2]
    most, errors = min(4, int(np.median([len(cycles) for cycles in tasks])) - 1), []
    for cycles in tasks:
        for test in cycles if len(cycles) > most else ():
            others = [cycles[i] for i in rng.permutation(len(cycles)) if cycles[i] is not test]
            truth = (test.times - test.times[0]) / test.duration
            tracked = [[e.progress for e in estimates(taught(others[:count]), test)] for count in (1, most)]
            errors.append(100 * np.abs(tracked - truth).mean(axis=1))
    one, several = np.mean(errors, axis=0)
    return f"error {one:.2f} points with 1 example, {several:.2f} with {most}"


def finding(recordings, rng):
    hits = wanted = false = 0
    for recording in recordings:
        for cycles in by_task(recording):
            found = tp.find_cycles(recording, cycles[rng.integers(len(cycles))])
            true = np.array([cycle.times[[0, -1]] for cycle in cycles])
            close = np.abs(recording.times[found - [0, 1]][:, None] - true).max(axis=2) <= 0.5
            hits, wanted, false = (
                hits + close.any(axis=0).sum(),
                wanted + len(cycles),
                false + (~close.any(axis=1)).sum(),
            )
    return f"find_cycles found {hits} of {wanted} within 0.5 s, and {false} others"


def growth(recordings, rng):
    """A thousand cycles of four tasks, drawn from one person's, each at its own pace."""
    counts = []
    for recording in recordings[:3]:
        tasks, library = by_task(recording), tp.TaskLibrary()
        cycles = [cycle for task in tasks[:: len(tasks) // 4][:4] for cycle in task]
        for i in rng.integers(len(cycles), size=1000):
            library.learn(tp.Recording(cycles[i].positions, cycles[i].times * rng.uniform(0.8, 1.25), recording.joints))
        counts.append(len(library))
    return f"1000 cycles of 4 tasks left libraries of {counts} tasks"


def main():
    print("synthetic mailroom:", coverage())
    for folder in map(Path, sys.argv[1:]):
        recordings = [tp.read_recording(path) for path in sorted(folder.glob("*.npz"))]
        for measure in more_examples, finding, growth:
            print(f"{folder.name}:", measure(recordings, np.random.default_rng(0)), flush=True)


if __name__ == "__main__":
    main()
