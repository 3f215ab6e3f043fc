"""What is lost when the marks, the names or the camera's place are taken away from labelled recordings.

    python benchmarks/unmarked.py DATA LONG

Each folder holds a sub-folder of labelled recordings for each set, as for `taskprog evaluate`. A figure
is left blank where a set has too few people, tasks or repeats for it.
"""

import argparse
from itertools import groupby, pairwise
from multiprocessing import Pool

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

import taskprog as tp
from taskprog.evaluation.sets import HALVES, read_sets
from taskprog.modeling.viewpoint import twins_of

BLOCK = 5  # cycles of one task in a row that make a shift of their own
LESSONS = 100  # the most cycles that one library files


def shifts_in(recording):
    """The recording's blocks of one task; or all of it, if its tasks take turns."""
    blocks = [[span for _, span in same] for _, same in groupby(zip(recording.labels, recording.spans), lambda c: c[0])]
    return [np.array(block) for block in blocks if len(block) >= BLOCK] or [recording.spans]


def bare(recording, start, stop):
    return tp.Recording(recording.positions[start:stop], recording.times[start:stop], recording.joints)


def tracked(library, recording, continuous=False):
    return list(map(tp.Tracker(library, continuous=continuous).update, recording.positions, recording.times))


def circular_error(estimates):
    turns = np.array([estimate.progress for estimate in estimates]) - np.linspace(0, 1, len(estimates))
    return np.abs(turns - turns.round()).mean()


def without_resets(recording):
    label_at, times = dict(zip(recording.spans[:, 0], recording.labels)), recording.times
    for spans in shifts_in(recording):
        library, rest, tasks = tp.TaskLibrary(), list(spans), {label_at[start] for start, _ in spans}
        while tasks - set(library.tasks):
            start, stop = rest.pop(0)
            if label_at[start] not in library.tasks:
                library.learn(bare(recording, start, stop), label_at[start])
        if len(rest) < 3:
            continue
        joined, whole = rest[0].sum() // 2, rest[1:]
        estimates = [None] * joined + tracked(library, bare(recording, joined, whole[-1][1]), continuous=True)
        for start, stop in whole:
            yield "error with no resets", circular_error(estimates[start:stop])
            yield "error with true starts", circular_error(tracked(library, bare(recording, start, stop)))
        # Each counted end goes to the nearest true one. The first and last of those cannot be judged.
        counted = times[[i for i in range(joined + 1, len(estimates)) if estimates[i].cycle > estimates[i - 1].cycle]]
        begins, ends = times[np.array(rest) - [0, 1]].T
        nearest = np.abs(np.subtract.outer(counted, ends)).argmin(axis=1)
        close = np.abs(counted - ends[nearest]) <= np.maximum((ends - begins)[nearest] / 10, 0.5)
        found = set(nearest[close]) - {0, len(ends) - 1}
        yield from (("true ends found", end in found) for end in range(1, len(ends) - 1))
        yield from [("counted ends that were true", True)] * len(found)
        yield from [("counted ends that were true", False)] * (len(counted) - len(set(nearest[close])))


def without_examples(recording):
    for spans in shifts_in(recording):
        if len(spans) < len(recording.spans) or len(set(recording.labels)) == 1:
            count = len(tp.find_cycles(bare(recording, spans[0, 0], spans[-1, 1])))
            yield "shifts counted with no example", len(spans) - 1 <= count <= len(spans)


def without_names(*people):
    cycles = [cycle for person in people for cycle in person.cycles()]
    cycles = [cycles[i] for i in np.random.default_rng(0).permutation(len(cycles))[:LESSONS]]
    if len(set(truth := [cycle.labels[0] for cycle in cycles])) > 1:
        library = tp.TaskLibrary()
        for cycle in cycles:
            library.learn(cycle, milestones={})
        homes = [pd.Series(library.costs(cycle)).idxmin() for cycle in cycles]
        yield f"filing, by {len(people)}", adjusted_rand_score(truth, homes)


def from_elsewhere(teacher, other):
    mine, theirs = ({label: [] for label in teacher.labels} for _ in range(2))
    for person, tasks in (teacher, mine), (other, theirs):
        for cycle in person.cycles():
            tasks.get(cycle.labels[0], []).append(cycle)
    names, library = [name for name in mine if len(mine[name]) > 1 and theirs[name]], tp.TaskLibrary()
    for name in names:
        library.learn(mine[name][0], name)
    for number, name in enumerate(names if len(names) > 1 else ()):
        cycle, turn = mine[name][-1], Rotation.from_euler("y", (15, -30, 45, -60)[number % 4], degrees=True)
        views = {
            "as recorded": cycle.positions,
            "camera turned": cycle.positions @ turn.as_matrix(),
            "mirrored": cycle.positions[:, twins_of(cycle.joints)] * [-1, 1, 1],
        }
        tests = {view: tp.Recording(poses, cycle.times, cycle.joints) for view, poses in views.items()}
        for view, test in (tests | {"another person": theirs[name][-1]}).items():
            yield f"named, {view}", tracked(library, bare(test, 0, 2 * len(test) // 3))[-1].task == name


def measured(name, measure, people):
    return [(name, row, 100 * value) for row, value in measure(*people)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--people", choices=HALVES)
    args, jobs = parser.parse_args(), []
    for name, people in (item for folder in args.folders for item in read_sets(folder).items()):
        people = people[HALVES.get(args.people, slice(None))]
        jobs += [(name, part, [one]) for part in (without_resets, without_examples, without_names) for one in people]
        jobs += [(name, without_names, three) for three in zip(people, people[1:], people[2:])]
        jobs += [(name, from_elsewhere, two) for two in pairwise(people)]
    with Pool(2, threadpool_limits, [1]) as pool:
        rows = [row for some in pool.starmap(measured, jobs, chunksize=1) for row in some]
    table = pd.DataFrame(rows, columns=["set", "", "value"]).pivot_table("value", "", "set", sort=False)
    print(table.round(1).to_string(na_rep=""))


if __name__ == "__main__":
    main()
