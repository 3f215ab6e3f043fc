"""`learn` into a library of ten tasks, beside scikit-learn's SpectralClustering on 750 frames of 8 features.

The cycles are synthetic, with 25 joints at 30 Hz. Each is filed as a new task, and into a task that already holds as
many examples as a task can, which is the slowest case. Times are CPU times on one thread, the best of five.
"""

import time
import timeit
import warnings
from functools import partial

import numpy as np
from scipy.interpolate import make_interp_spline
from sklearn.cluster import SpectralClustering
from threadpoolctl import threadpool_limits

import taskprog as tp
from taskprog.datasets.shifts import KITCHEN_TASKS
from taskprog.modeling.task import MAX_EXAMPLES


def milliseconds(call):
    call()
    return min(timeit.repeat(call, timer=time.process_time, number=1, repeat=5)) * 1000


def stretched(cycle, seconds):
    """The cycle slowed or hurried to last `seconds`, at 30 Hz, with fresh jitter."""
    frames = 30 * seconds
    poses = make_interp_spline(cycle.times, cycle.positions, k=1)(np.linspace(*cycle.times[[0, -1]], frames))
    poses += np.random.default_rng(0).normal(0, 0.002, poses.shape)
    return tp.Recording(poses, np.arange(frames) / 30, cycle.joints)


def learn_into_copy(library, cycle, name):
    library.copy().learn(cycle, name=name)


def timings(method, seconds):
    """Milliseconds to learn a cycle as a new task and into a full one, when every task lasts `seconds`."""
    person, library = tp.datasets.SyntheticPerson(dropout=0), tp.TaskLibrary(method)
    for task in (*KITCHEN_TASKS[1:], *["priority"] * MAX_EXAMPLES):
        library.learn(stretched(person.perform(task), seconds), name=task)
    cycle = stretched(person.perform("priority"), seconds)
    return [milliseconds(partial(learn_into_copy, library, cycle, name)) for name in ("new", "priority")]


def main():
    poses = stretched(tp.datasets.SyntheticPerson(dropout=0).perform("priority"), 25).positions
    features = np.linalg.norm(poses[:, 4:12] - poses[:, :1], axis=-1)
    peers = {
        "default": SpectralClustering(3, random_state=0),
        "6 neighbours": SpectralClustering(3, affinity="nearest_neighbors", n_neighbors=6, random_state=0),
    }
    with warnings.catch_warnings(action="ignore"):  # its graph of 6 neighbours may be in pieces
        peer_times = {name: milliseconds(partial(peer.fit, features)) for name, peer in peers.items()}
    fastest = min(peer_times.values())
    print("SpectralClustering:", ", ".join(f"{ms:.1f} ms ({name})" for name, ms in peer_times.items()))
    print("Targets: 25 s at most 5 times SpectralClustering (here the faster); 250 s at most 30 times 25 s.")
    print(f"{'method':8}{'into':12}{'25 s, ms':>10}{'/ peer':>8}{'250 s, ms':>11}{'/ 25 s':>8}")
    for method in "bayes", "rpknn":
        for into, short, long in zip(("a new task", "a full task"), timings(method, 25), timings(method, 250)):
            print(f"{method:8}{into:12}{short:10.1f}{short / fastest:8.1f}{long:11.1f}{long / short:8.1f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
