"""`Tracker.update`, beside one scikit-learn `kneighbors` query for each task.

The tasks are synthetic, with 25 joints at 30 Hz. The peer searches 400 stored frames of 8 features, as the paper's code
does. Times are CPU times for a frame on one thread: the mean over a cycle, and the best of seven cycles. The
contestants take turns, so that a machine whose speed drifts treats them alike.
"""

import os
import subprocess
import sys
import tempfile
import time
import timeit

import numpy as np
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

import taskprog as tp
from taskprog.datasets import SyntheticPerson
from taskprog.datasets.shifts import KITCHEN_TASKS, MAILROOM_TASKS


def microseconds(*contestants):
    """A frame's time for each (call, frames)."""
    rounds = [
        [timeit.timeit(call, timer=time.process_time, number=1) / frames for call, frames in contestants]
        for _ in range(7)
    ]
    return np.min(rounds, axis=0) * 1e6


def peer(tasks):
    rng = np.random.default_rng(0)
    indexes = [NearestNeighbors(n_neighbors=20).fit(rng.normal(size=(400, 8))) for _ in range(tasks)]
    frames = rng.normal(size=(100, 1, 8))
    return lambda: [index.kneighbors(frame) for frame in frames for index in indexes], len(frames)


def ours(method, kinds, tasks):
    library = tp.TaskLibrary(method)
    for i in range(tasks):
        library.learn(SyntheticPerson(i // len(kinds)).perform(kinds[i % len(kinds)]), f"task {i}")
    tracker, cycle = tp.Tracker(library), SyntheticPerson(0, take=1).perform(kinds[-1])

    def track():
        tracker.reset()
        for pose, moment in zip(cycle.positions, cycle.times):
            tracker.update(pose, moment)

    return track, len(cycle)


def lasting(seconds):
    """A library of one task of this length, made of kitchen movements in a row, and another cycle of it."""
    lesson, cycle = (tp.datasets.kitchen(SyntheticPerson(0, take=take), repeats=3, wait=0) for take in (0, 1))
    return lesson.cut(0, 30 * seconds), cycle.cut(0, 30 * seconds)


def lengths():
    print(f"{'task, s':8}{'a frame, us':>12}{'learning, ms':>14}{'a tracker, ms':>15}")
    for seconds in 4, 12, 120:
        (lesson, cycle), rounds = lasting(seconds), []
        for _ in range(5):
            library, times = tp.TaskLibrary(), [time.process_time()]
            library.learn(lesson)
            times.append(time.process_time())
            tracker = tp.Tracker(library)
            times.append(time.process_time())
            list(map(tracker.update, cycle.positions, cycle.times))
            rounds.append(np.diff([*times, time.process_time()]))
        learning, making, tracking = np.min(rounds, axis=0)
        print(f"{seconds:<8}{1e6 * tracking / len(cycle):12.0f}{1e3 * learning:14.1f}{1e3 * making:15.1f}")


def cold_start():
    program = (
        "import time, taskprog as tp; cycle = tp.datasets.kitchen().cycles()[0]; library = tp.TaskLibrary(); "
        "library.learn(cycle); tp.Tracker(library).update(cycle.positions[0], 0); print(time.process_time())"
    )
    with tempfile.TemporaryDirectory() as cache:
        settings = os.environ | {"NUMBA_CACHE_DIR": cache}
        cold, warm = (float(subprocess.check_output([sys.executable, "-c", program], env=settings)) for _ in range(2))
    print(f"A program's first estimate: {cold:.1f} s with nothing compiled, and {warm:.1f} s afterwards.")


def main():
    lengths()
    cold_start()
    print(f"{'method':8}{'tasks':10}{'peer, us':>10}{'10, us':>8}{'faster':>8}{'100, us':>9}{'/ 10':>6}")
    for method in "bayes", "rpknn":
        for name, kinds in ("kitchen", KITCHEN_TASKS), ("mailroom", MAILROOM_TASKS):
            theirs, ten, hundred = microseconds(peer(10), ours(method, kinds, 10), ours(method, kinds, 100))
            print(f"{method:8}{name:10}{theirs:10.0f}{ten:8.0f}{theirs / ten:8.1f}{hundred:9.0f}{hundred / ten:6.1f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
