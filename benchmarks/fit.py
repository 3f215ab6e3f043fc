"""Fits the constants of `bayes`, and prints them for nbs/modeling/steps/00_constants.ipynb.

    python benchmarks/fit.py DATA LONG

Each folder holds a sub-folder of labelled recordings for each set, as for `taskprog evaluate`. The search starts from
the round numbers in START, which are typical of longer searches on all the sets. Every trial is run twice, with the
logarithms of the constants nudged one random way and then the opposite way, and the differences in loss add up to a
gradient. The spread and the delay are then set so that the truth lies below an 80% interval a tenth of the time, and
above it as often. The constants of filing minimise the cycles that are filed wrongly, and pay a little for leaving
their start. It is all seeded, so it gives the same result on the same sets.
With --sets it fits on some of the sets only.
"""

import argparse
import json
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from threadpoolctl import threadpool_limits

import taskprog as tp
from taskprog.datasets import SyntheticPerson, assembly, kitchen, mailroom
from taskprog.evaluation.conditions import draw_trials, edited, true_progress
from taskprog.evaluation.scores import LEAD, ON_TIME, TOO_EARLY
from taskprog.evaluation.sets import gather_sets
from taskprog.evaluation.trials import gather_people
from taskprog.modeling import novelty
from taskprog.modeling.example import make_example
from taskprog.modeling.library.jobs import jobs_of
from taskprog.modeling.steps.constants import Constants, Filing, Scale
from taskprog.modeling.steps.graph import kind_of
from taskprog.tracking.bayes import Bayes

# One value for all work, or one for a gesture and one for an assembly.
START = {
    "position": 0.35,
    "posture": 0.12,
    "velocity": (0.4, 0.8),
    "trend": 0.06,
    "effort": (0.06, 0.3),
    "noise_floor": (0.005, 0.07),
    "pose_variance": 0.4,
    "speed_variance": 0.06,
    "still_weight": 0.2,
    "outlier": 0.4,
    "stay": (0.2, 0.3),
    "skip": (1.4, 0.9),
    "adaptation": 0.6,
    "jump": 0.007,
    "jump_back": 0.015,
    "hold_exit": 0.1,
    "lead_penalty": 0.7,
    "detour": 0.03,
    "background": (0.65, 0.4),
    "tempering": (0.3, 0.025),
    "pace_persistence": (0.7, 0.1),
    "pace_trust": 1.2,
    "spread": (0.3, 0.5),
    "pace_spread": 1.0,
    "delay": (0.15, 2.5),
}
FILING_START = Filing(allowance=1.7, noise_power=0.3, length_power=0.9, ceiling=0.8, order_gain=0.25)
NAMES = [(name, end) for name, value in START.items() for end in range(np.size(value))]
START_LOGS = np.log(np.hstack(list(START.values())))
SENSITIVE = {"background": 0.3, "pace_persistence": 0.4, "stay": 0.5, "skip": 0.5, "spread": 0.0, "delay": 0.0}
SCALES = np.array([SENSITIVE.get(name, 1.0) for name, _ in NAMES])
HIGHEST = np.log([{"hold_exit": 0.8, "still_weight": 1, "stay": 0.7, "jump": 0.05}.get(name, 9) for name, _ in NAMES])
NUDGE, RATE = 0.25, 0.05  # at a higher rate, the constants that the data hardly decides drift far
STEPS = 30
LONG = 10  # seconds from which a set's cycles count as long
# For each protocol and condition: trials in a step, their weight, and a typical error in points.
PLAN = {
    ("short", "same"): (16, 2.4, 3.0),
    ("short", "other"): (10, 1.4, 6.0),
    ("short", "pace"): (12, 1.7, 3.6),
    ("short", "pause"): (12, 1.7, 4.2),
    ("short", "unknown"): (6, 0.7, 8.4),
    ("long", "same"): (10, 2.0, 4.2),
    ("long", "few"): (4, 1.2, 4.0),
    ("long", "other"): (5, 1.0, 8.8),
    ("long", "skip"): (2, 0.4, 8.0),
    ("long", "swap"): (2, 0.4, 8.0),
    ("synthetic", "same"): (3, 0.6, 5.0),
    ("synthetic", "unknown"): (2, 0.4, 30.0),
}
trials = {}  # by protocol and condition, a list for each set; forked workers inherit it


def constants_of(logs):
    values = dict(zip(NAMES, np.exp(logs).tolist()))
    return [Constants(**{name: values.get((name, end), values[name, 0]) for name in START}) for end in (0, 1)]


def gather(folders, names):
    sets = [people for folder in folders for name, people in gather_sets(folder).items() if name in (names or [name])]
    synthetic = [
        gather_people(make(SyntheticPerson(seed, rate=15), repeats=3))
        for make in (assembly, mailroom, kitchen)
        for seed in range(3)
    ]
    seconds = [np.median([c.duration for cycles in people[0].tasks.values() for c in cycles]) for people in sets]
    for kind, condition in PLAN:
        chosen = [people for people, s in zip(sets, seconds) if (s >= LONG) == (kind == "long")]
        protocol, base = "short" if kind == "short" else "long", "same" if condition in ("skip", "swap") else condition
        drawn = [
            list(draw_trials(people, protocol, base, 150, seed=7))
            for people in (synthetic if kind == "synthetic" else chosen)
        ]
        if any(drawn):
            trials[kind, condition] = [one for one in drawn if one]


@cache
def prepared(key, number, index):
    """A trial's jobs, its task and its tested cycle."""
    trial, library = trials[key][number][index], tp.TaskLibrary()
    ((task, test),) = trial.tests.values()
    for cycle in trial.taught:
        library.learn(cycle, cycle.labels[0])
    if key[1] in ("skip", "swap"):
        test = edited(test, trial.taught, key[1], np.random.default_rng(index)) or test
    return jobs_of(list(library.tasks.values())), task, test


def steps_loss(estimates, times, test, jobs):
    """For arrivals that are not on time, and steps that are named wrongly."""
    marks = [(name, time - test.times[0]) for name, time in test.milestones]
    graph, arrivals = jobs[0].model.graph, []
    once = {step for step, recurs in zip(graph.steps, graph.recurs) if not recurs}
    for name, moment in [(None, test.duration), *((name, time) for name, time in marks if name in once and time > 5)]:
        near = np.flatnonzero((times <= moment) & (times > moment - 20))
        until = np.array([estimates[i].until(name) if name else estimates[i].remaining for i in near])
        late, miss = times[near][until <= LEAD].min(initial=moment) + LEAD - moment, until + times[near] - moment
        close = np.mean(1 / (1 + (miss[times[near] > moment - 2 * LEAD] / ON_TIME) ** 2))
        arrivals.append(15 * expit(-(late + TOO_EARLY) / ON_TIME) - 1.8 * (close + 1 / (1 + (late / ON_TIME) ** 4)))
    truth = np.array(["", *(name for name, _ in marks)])[np.searchsorted([time for _, time in marks], times, "right")]
    return np.mean(arrivals) + 4 * np.mean([kind_of(e.step or "") != name for e, name in zip(estimates, truth)])


def followed(key, number, index, logs):
    """Estimates through a trial's tested cycle, and the frame after each."""
    (jobs, _, test), long = prepared(key, number, index), key[0] != "short"
    model = jobs[0].model
    bayes = Bayes(jobs, (), np.arange(model.layout.joints), constants=model.scale.constants(*constants_of(logs)))
    frames, times = model.layout.frames(test.positions, {}), test.times - test.times[0]
    stops = np.unique(np.linspace(1, len(test), min(int(2 * test.duration), 160) if long else 14).astype(int))
    return [bayes.take(frames[a:b], times[a:b]) for a, b in zip([0, *stops], stops)], stops


def misses(key, number, index, logs):
    """How often the truth is below the interval, and above it."""
    (estimates, stops), test = followed(key, number, index, logs), prepared(key, number, index)[2]
    (low, high), left = np.transpose([e.remaining_interval for e in estimates]), test.times[-1] - test.times[stops - 1]
    return np.mean(left < low), np.mean(left > high)


def loss(key, number, index, logs):
    (jobs, task, test), long = prepared(key, number, index), key[0] != "short"
    estimates, stops = followed(key, number, index, logs)
    times = test.times[stops - 1] - test.times[0]
    left = test.duration - times
    right = np.array([e.probabilities.get(task, e.unknown) for e in estimates[len(estimates) // 2 :]])
    total = 0.6 * np.mean((1 - right) ** 2)
    total += 100 * np.abs([e.progress for e in estimates] - true_progress(test)[stops - 1]).mean() / PLAN[key][2]
    if long and key[1] == "unknown":
        return total
    (low, high), truth = np.transpose([e.remaining_interval for e in estimates]), left
    total += np.mean((high - low + 10 * np.abs(truth - np.clip(truth, low, high))) / (truth + 0.2 * test.duration))
    if long:
        return total + steps_loss(estimates, times, test, jobs)
    return (
        total + 1.5 * np.abs([e.remaining for e in estimates] - left)[left < test.duration / 3].mean() / test.duration
    )


def compare(key, logs, seed):
    """One trial's part of the gradient."""
    rng, sizes = np.random.default_rng(seed), np.array([len(one) for one in trials[key]]) ** 0.3
    number = rng.choice(len(sizes), p=sizes / sizes.sum())
    index, nudge = rng.integers(len(trials[key][number])), rng.choice([-1, 0, 0, 1], len(logs))
    nudge *= [np.size(START[name]) == 1 or end == (key[0] != "short") for name, end in NAMES]
    up, down = (loss(key, number, index, logs + sign * NUDGE * SCALES * nudge) for sign in (1, -1))
    return np.clip(up - down, -0.5, 0.5) * nudge


def calibrate(logs, end, pool):
    """Set the spread and the delay of gestures (0) or of assemblies (1) by bisection."""
    keys = [key for key in trials if key[0] == ("short", "long")[end] and key[1] in ("same", "few", "other")]
    cases = [(key, n, i) for key in keys for n, one in enumerate(trials[key]) for i in range(min(len(one), 8))]
    places = [NAMES.index((name, end)) for name in ("spread", "delay")]
    for step in 0.6 / 2 ** np.arange(5) if cases else ():
        logs[places] += step * np.sign(np.mean(pool.starmap(misses, [(*case, logs) for case in cases]), axis=0) - 0.1)


def fit_tracker(steps, jobs):
    logs = START_LOGS
    keys, history, drift, size = [key for key in trials for _ in range(PLAN[key][0])][::-1], [], 0.0, 0.0
    compare(keys[0], logs, 0)  # compiles the kernels once, for all the workers
    with get_context("fork").Pool(jobs) as pool:
        for step in range(steps):
            parts = pool.starmap(compare, [(key, logs, [step, i]) for i, key in enumerate(keys)], chunksize=1)
            gradient = sum(part * PLAN[key][1] / PLAN[key][0] for key, part in zip(keys, parts))
            drift, size = 0.6 * drift + 0.4 * gradient, size + (np.mean(gradient**2) - size) / min(step + 1, 20)
            history.append(logs := np.minimum(logs - RATE * (1.2 - step / steps) * SCALES * drift / size**0.5, HIGHEST))
        logs = np.mean(history[steps * 2 // 3 :], axis=0)
        for end in (0, 1):
            calibrate(logs, end, pool)
    return constants_of(logs)


def shuffled(cycle):
    """The same movements in another order, which makes a different long task."""
    parts = np.array_split(cycle.positions, 6)
    return tp.Recording(np.concatenate([parts[i] for i in (4, 2, 5, 1, 3, 0)]), cycle.times, cycle.joints)


def fit_filing():
    weights, example_of = {"same": 1.3, "other": 0.6, "pace": 0.4, "pause": 0.4, "unknown": 1.5}, cache(make_example)
    cases = []  # a weight, whether it is new, the taught examples, and the tested one
    for (kind, condition), sets in trials.items():
        for one in sets if condition in weights else ():
            for trial in (some := one[: 80 if kind == "short" else 25]):
                weight, ((_, test),) = weights[condition] / len(sets) / len(some), trial.tests.values()
                taught = [example_of(cycle) for cycle in trial.taught]
                cases.append((weight, condition == "unknown", taught, example_of(test)))
                if kind == "long":
                    cases.append((weight, True, taught, make_example(shuffled(test))))

    def mistakes(logs):
        filing = Filing(*np.exp(logs))
        costs = np.log([min(novelty.cost(a, b, filing) for a in taught) for _, _, taught, b in cases])
        wrong = sum(weight * expit(8 * (-cost if new else cost)) for (weight, new, _, _), cost in zip(cases, costs))
        return wrong + np.sum((logs - np.log(FILING_START)) ** 2)

    return Filing(*np.exp(minimize(mistakes, np.log(FILING_START), method="Nelder-Mead", options={"maxfev": 200}).x))


def fit_all(steps=STEPS, jobs=2):
    """The constants for the trials that were gathered. From then on, this process uses them in place of the shipped."""
    novelty.cost.__defaults__, Scale.constants.__defaults__ = (FILING_START,), tuple(constants_of(START_LOGS))
    Scale.constants.__defaults__ = gesture, long = tuple(fit_tracker(steps, jobs))
    novelty.cost.__defaults__ = (filing := fit_filing(),)
    return {"GESTURE": gesture, "ASSEMBLY": long, "FILING": filing}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--sets", nargs="+", help="fit on these only")
    parser.add_argument("--steps", type=int, default=STEPS, help="of the tracker's search")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--output", type=Path, help="also write them to this JSON file")
    args = parser.parse_args()
    gather(args.folders, args.sets)
    found = fit_all(args.steps, args.jobs)
    rounded = {title: {name: float(f"{x:.3g}") for name, x in each._asdict().items()} for title, each in found.items()}
    if args.output:
        args.output.write_text(json.dumps(rounded, indent=1))
    for title, values in rounded.items():
        shown = {name: x for name, x in values.items() if title != "ASSEMBLY" or np.size(START[name]) > 1}
        print(title, ", ".join(f"{name}={x}" for name, x in shown.items()))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
