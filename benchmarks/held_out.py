"""The headline figures, each from sets that played no part in fitting the constants with which it was measured.

    python benchmarks/held_out.py DATA LONG

DATA has the sets of short cycles and LONG those of long ones, as for `fit.py`. Every second set of each makes a half.
The constants are fitted on one half, `evaluate` measures the other with them, and then the halves change places.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import fit
import pandas as pd
from threadpoolctl import threadpool_limits

from taskprog.evaluation import Evaluation, evaluate
from taskprog.evaluation.sets import read_sets

# For each protocol: the folder, and the arguments of `evaluate`.
RUNS = {
    "long": (1, {"conditions": ["same", "few", "other", "skip", "swap", "events"], "trials": 25}),
    "shift": (1, {}),
    "short": (
        0,
        {
            "methods": ["bayes", "rpknn", "dtw"],
            "conditions": ["same", "other", "pace", "pause", "unknown"],
            "trials": 30,
        },
    ),
}


def measured(folders, half):
    """The runs on one half of the sets, by protocol."""
    sets = [read_sets(folder) for folder in folders]
    fit.gather(folders, [name for each in sets for name in list(each)[1 - half :: 2]])
    fit.fit_all(jobs=1)
    tested = [dict(list(each.items())[half::2]) for each in sets]
    return {
        protocol: evaluate(tested[folder], protocol=protocol, jobs=1, progress=False, **options).runs
        for protocol, (folder, options) in RUNS.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs=2)
    folders = parser.parse_args().folders
    with ProcessPoolExecutor(2, get_context("fork")) as pool:
        halves = list(pool.map(measured, [folders] * 2, range(2)))
    for protocol in RUNS:
        print(Evaluation(pd.concat([half[protocol] for half in halves]), protocol), end="\n\n")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
