"""Fits the constants of `bayes` on every second person, and prints them for nbs/modeling/20_tuning.ipynb.

    python benchmarks/fit.py DATA LONG --minutes 20

Each folder holds a sub-folder of labelled recordings for each set, as for `taskprog evaluate`. The search starts from
today's constants. Every trial is run twice, with the logarithms of the constants nudged one random way and then the
opposite way, and the differences in loss add up to a gradient. It stops by the clock, so two runs differ a little.
"""

import argparse
import time
from functools import cache
from multiprocessing import get_context

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from threadpoolctl import threadpool_limits

import taskprog as tp
from taskprog.datasets import SyntheticPerson, assembly, kitchen, mailroom
from taskprog.evaluation.conditions import draw_trials, true_progress
from taskprog.evaluation.scores import LEAD, ON_TIME, TOO_EARLY
from taskprog.evaluation.sets import gather_sets
from taskprog.evaluation.trials import gather_people
from taskprog.modeling import novelty
from taskprog.modeling.example import Example, make_example
from taskprog.modeling.template import fit_template
from taskprog.modeling.tuning import ASSEMBLY, FILING, GESTURE, Filing, Tuning, tuned
from taskprog.modeling.viewpoint import twins_of
from taskprog.tracking.bayes import Bayes

LONG = 10  # seconds from which a set's cycles count as long
# For each protocol and condition: trials in a step, their weight, a typical error in points, and the coverage wanted.
PLAN = {
    ("short", "same"): (20, 2.4, 3.0, 0.74),
    ("short", "other"): (14, 1.4, 6.0, 0.73),
    ("short", "pace"): (18, 1.7, 3.6, 0.73),
    ("short", "pause"): (16, 2.0, 4.2, 0.7),
    ("short", "unknown"): (6, 0.5, 8.4, 0.73),
    ("long", "same"): (12, 1.6, 4.2, 0.78),
    ("long", "few"): (4, 1.0, 4.0, 0.78),
    ("long", "other"): (5, 0.5, 8.8, 0.65),
    ("long", "pace"): (6, 0.5, 6.0, 0.72),
    ("long", "unknown"): (2, 0.2, 30.0, 0.0),
    ("synthetic", "same"): (4, 0.5, 6.0, 0.0),
    ("synthetic", "pace"): (2, 0.2, 6.0, 0.0),
    ("synthetic", "unknown"): (3, 0.4, 30.0, 0.0),
}
TWICE = [name for name in Tuning._fields if getattr(GESTURE, name) != getattr(ASSEMBLY, name)]
NAMES = [*Tuning._fields, *TWICE]
SENSITIVE = {
    "beat": 0.0,
    "brisk": 0.2,
    "untaught": 0.2,
    "chance": 0.3,
    "blend": 0.4,
    "tempo": 0.4,
    "pace": 0.5,
    "progress_pace": 0.4,
}
HIGHEST = {
    "brisk": 1.2,
    "blend": 1,
    "borrowed": 0.95,
    "redraw": 0.8,
    "resume": 0.8,
    "leave": 0.5,
    "cut": 0.8,
    "whitening": 0.6,
    "pause": 0.1,
}
LEAST_LEASH = 0.35  # for an assembly. Few trials have twin movements, and with less the tracker leaps to the later one.
SCALES = np.array([SENSITIVE.get(name, 1.0) for name in NAMES])
NUDGE = 0.22
trials = {}  # by protocol and condition, a list for each set; forked workers inherit it


def tunings(logs):
    values = np.minimum(np.exp(logs), [HIGHEST.get(name, np.inf) for name in NAMES]).tolist()
    gesture = Tuning(*values[: len(GESTURE)])
    assembly = gesture._replace(**dict(zip(TWICE, values[len(GESTURE) :])))
    return gesture, assembly._replace(leash=max(assembly.leash, LEAST_LEASH))


def gather(folders):
    sets = [people for folder in folders for people in gather_sets(folder, "odd").values()]
    synthetic = [
        gather_people(make(SyntheticPerson(seed, rate=15), repeats=3))
        for make in (assembly, mailroom, mailroom, kitchen, kitchen)
        for seed in range(3)
    ]
    for kind, condition in PLAN:
        seconds = [np.median([c.duration for cycles in people[0].tasks.values() for c in cycles]) for people in sets]
        chosen = [people for people, s in zip(sets, seconds) if (s >= LONG) == (kind == "long")]
        drawn = [
            list(draw_trials(people, "short" if kind == "short" else "long", condition, 250, seed=7))
            for people in (synthetic if kind == "synthetic" else chosen)
        ]
        if any(drawn):
            trials[kind, condition] = [one for one in drawn if one]


@cache
def example_of(cycle):
    return make_example(cycle)


@cache
def tasks_of(key, number, index):
    trial, tasks = trials[key][number][index], {}
    for cycle, marks in zip(trial.taught, trial.milestones or [{}] * len(trial.taught)):
        example = example_of(cycle)
        tasks.setdefault(cycle.labels[0], []).append(Example(example.positions, example.duration, marks))
    return tasks


def loss(key, number, index, logs):
    """One trial's loss, and the share of its frames that the interval covers."""
    trial, long = trials[key][number][index], key[0] != "short"
    ((task, test),), moments = trial.tests.values(), trial.milestones[-1] if trial.milestones else {}
    templates = {
        name: fit_template(examples, tuned(float(np.median([e.duration for e in examples])), *tunings(logs)))
        for name, examples in tasks_of(key, number, index).items()
    }
    twins, times = twins_of(test.joints), test.times - test.times[0]
    mirrored = novelty.mirrorable({name: template.followed[0] for name, template in templates.items()}, twins)
    bayes = Bayes(templates, list(moments), (), () if long else mirrored, twins)
    stops = np.unique(np.linspace(1, len(test), 180 if long else 16).astype(int))
    estimates = [bayes.after(test.positions[a:b], times[a:b]) for a, b in zip([0, *stops], stops)]
    times, left = times[stops - 1], test.duration - times[stops - 1]
    right = np.array([e.probabilities.get(task, e.unknown) for e in estimates[len(estimates) // 2 :]])
    total = 0.6 * np.mean((1 - right) ** 2)
    total += 100 * np.abs([e.progress for e in estimates] - true_progress(test)[stops - 1]).mean() / PLAN[key][2]
    if long and key[1] == "unknown":
        return total, 1.0
    every = 4 if long else 1
    (low, high), truth = np.transpose([e.remaining_interval for e in estimates[::every]]), left[::every]
    total += 0.4 * np.mean(high - low + 10 * np.abs(truth - np.clip(truth, low, high))) / test.duration
    if long:
        arrivals = []
        for name, moment in [(None, test.duration), *moments.items()]:
            near = np.flatnonzero((times <= moment) & (times > moment - 20))
            until = np.array([estimates[i].until(name) if name else estimates[i].remaining for i in near])
            late, miss = times[near][until <= LEAD].min(initial=moment) + LEAD - moment, until + times[near] - moment
            close = np.mean(1 / (1 + (miss[times[near] > moment - 2 * LEAD] / ON_TIME) ** 2))
            arrivals.append(5 * expit(-(late + TOO_EARLY) / ON_TIME) - 1.8 * (close + 1 / (1 + (late / ON_TIME) ** 4)))
        total += np.mean(arrivals)
    else:
        total += 1.5 * np.abs([e.remaining for e in estimates] - left)[left < test.duration / 3].mean() / test.duration
    return total, np.mean((low <= truth) & (truth <= high))


def compare(key, logs, free, price, seed):
    """One trial's part of the gradient, its loss and its coverage."""
    rng, sizes = np.random.default_rng(seed), np.sqrt([len(one) for one in trials[key]])
    number = rng.choice(len(sizes), p=sizes / sizes.sum())
    index, nudge = rng.integers(len(trials[key][number])), free * rng.choice([-1, 0, 0, 1], len(logs))
    if key[0] == "short":
        nudge[len(GESTURE) :] = 0
    else:
        nudge[[Tuning._fields.index(name) for name in TWICE]] = 0
    up, down = np.array([loss(key, number, index, logs + sign * NUDGE * SCALES * nudge) for sign in (1, -1)])
    return np.clip((up - down) @ [1, -price], -0.5, 0.5) * nudge, *(up + down) / 2


def fit_tracker(minutes, rate, jobs, only):
    free = np.isin(NAMES, only or NAMES)
    logs = np.log([*GESTURE, *(getattr(ASSEMBLY, name) for name in TWICE)])
    prices, history, drift, size = dict.fromkeys(trials, 0.0) | {("short", "pause"): 0.7}, [logs], 0.0, 0.0
    keys, began = [key for key in trials for _ in range(PLAN[key][0])], time.monotonic()
    compare(keys[0], logs, free, 0, 0)  # compiles the kernels once, for all the workers
    with get_context("fork").Pool(jobs) as pool:
        while (done := (time.monotonic() - began) / 60 / minutes) < 1:
            tasks = [(key, logs, free, prices[key], [len(history), i]) for i, key in enumerate(keys)][::-1]
            results = pool.starmap(compare, tasks, chunksize=2)[::-1]
            gradient = sum(part * PLAN[key][1] / PLAN[key][0] for key, (part, _, _) in zip(keys, results))
            for key in trials:  # coverage is worth more while there is too little of it
                covered = np.mean([result[2] for other, result in zip(keys, results) if other == key])
                prices[key] = np.clip(prices[key] + 0.4 * (PLAN[key][3] - covered), 0, 1.5)
            drift, size = (
                0.7 * drift + 0.3 * gradient,
                size + (np.mean(gradient[free] ** 2) - size) / min(len(history), 20),
            )
            logs = logs - rate * (1.15 - done) * SCALES * drift / np.sqrt(size)
            history.append(logs := np.minimum(logs, np.log([HIGHEST.get(name, np.inf) for name in NAMES])))
    return tunings(np.mean(history[len(history) * 2 // 3 :], axis=0))


def shuffled(cycle):
    """The same movements in another order, which makes a different long task."""
    parts = np.array_split(cycle.positions, 6)
    return tp.Recording(np.concatenate([parts[i] for i in (4, 2, 5, 1, 3, 0)]), cycle.times, cycle.joints)


def fit_filing():
    weights = {"same": 1.3, "other": 0.6, "pace": 0.4, "pause": 0.4, "unknown": 1.5}
    cases = []  # a weight, whether it is new, the taught examples, and the tested one
    for (kind, condition), sets in trials.items():
        if kind == "synthetic" or condition == "few" or (kind == "long" and condition in ("other", "pace")):
            continue
        for one in sets:
            for trial in one[:80]:
                weight, ((_, test),) = weights[condition] / len(sets) / len(one[:80]), trial.tests.values()
                taught, new = [example_of(cycle) for cycle in trial.taught], condition == "unknown"
                cases.append((weight * (0.3 if new and kind == "long" else 1), new, taught, make_example(test)))
                if (kind, condition) == ("long", "same"):
                    cases.append((0.3 * weight, True, taught, make_example(shuffled(test))))

    def mistakes(logs):
        filing = Filing(FILING.posture, *np.exp(logs))
        costs = np.log([min(novelty.cost(a, b, filing) for a in taught) for _, _, taught, b in cases])
        return sum(weight * expit(8 * (-cost if new else cost)) for (weight, new, _, _), cost in zip(cases, costs))

    # The weight of posture stays: it was chosen for regrouping, which single pairs do not show.
    best = minimize(mistakes, np.log(FILING[1:]), method="Nelder-Mead", options={"maxfev": 250})
    return Filing(FILING.posture, *np.exp(best.x))


def show(title, constants, names):
    print(f"{title}(", *(f"    {name}={float(f'{getattr(constants, name):.3g}')}," for name in names), ")", sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="*")
    parser.add_argument("--minutes", type=float, default=20, help="for the tracker; 0 fits only the filing")
    parser.add_argument("--rate", type=float, default=0.1, help="the first steps' size, in logarithms")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument(
        "--only", nargs="+", choices=Tuning._fields, metavar="NAME", help="fit these, and keep the rest"
    )
    args = parser.parse_args()
    if not args.folders:
        print("Give folders of real recordings to fit on.")
        return
    gather(args.folders)
    if args.minutes:
        gesture, long = fit_tracker(args.minutes, args.rate, args.jobs, args.only)
        show("GESTURE = Tuning", gesture, Tuning._fields)
        show("ASSEMBLY = GESTURE._replace", long, TWICE)
    show("FILING = Filing", fit_filing(), Filing._fields)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
