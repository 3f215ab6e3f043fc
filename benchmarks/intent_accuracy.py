"""The default PatternClassifier's accuracy, beside PCA with a tree and MiniRocket. Needs the `bench` extra.

    python benchmarks/intent_accuracy.py [FOLDER]

The generated sets differ in their classes, channels, codes and lengths. FOLDER adds real ones: each
`sequences_*.npz` in it (with `X` and `y`), and the cycles of each sub-folder of recordings, binned into codes.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifierCV
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sktime.transformations.panel.rocket import MiniRocketMultivariate

from taskprog import read_recording
from taskprog.intent import PatternClassifier, cut_windows, synthetic_dyads


def one_hot(X):
    """(sequences, columns, steps): binary channels as they are, and a column for each code of any other."""
    columns = []
    for channel in np.moveaxis(X, 2, 0):
        codes = np.unique(channel)
        columns += [channel == code for code in (codes if len(codes) > 2 else codes[-1:])]
    return np.stack(columns, axis=1).astype(np.float32)


class MiniRocket(ClassifierMixin, BaseEstimator):
    """The usual ridge on MiniRocket's features. sktime's transformer fails inside a scikit-learn pipeline."""

    def fit(self, X, y):
        self.rocket_ = MiniRocketMultivariate(random_state=0).fit(X)
        ridge = make_pipeline(StandardScaler(with_mean=False), RidgeClassifierCV(np.logspace(-3, 3, 10)))
        self.ridge_ = ridge.fit(self.rocket_.transform(X), y)
        return self

    def predict(self, X):
        return self.ridge_.predict(self.rocket_.transform(X))


def pca_tree():
    return make_pipeline(PCA(20, random_state=0), DecisionTreeClassifier(random_state=0))


def chains(rng, sizes, channels, codes, steps):
    """Each class is a Markov chain with its own small twist on shared transitions."""
    shared = rng.dirichlet(np.ones(codes), (channels, codes)) + 3 * np.eye(codes)
    moves = shared * rng.lognormal(0, 0.5, (len(sizes), channels, codes, codes))
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = [rng.integers(codes, size=(len(y), channels))]
    for _ in range(steps - 1):
        odds = moves[y[:, None], np.arange(channels), X[-1]]
        X.append((np.log(odds) + rng.gumbel(size=odds.shape)).argmax(axis=2))
    return np.stack(X, axis=1), y


def intervals(rng, sizes, channels, steps):
    """Each class has six intervals of its own among shared and random ones; all shift, stretch and may be absent."""

    def draw(count):
        return np.c_[rng.integers(channels, size=count), rng.random(count), rng.uniform(0.05, 0.4, count)]

    shared, own = draw(channels), [draw(6) for _ in sizes]
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.zeros((len(y), steps, channels), dtype=int)
    for row, label in zip(X, y):
        for channel, middle, width in np.r_[shared, own[label], draw(channels // 2)]:
            if rng.random() > 0.15:
                gaps = np.abs(np.linspace(0, 1, steps) - rng.normal(middle, 0.06))
                row[gaps < width * rng.lognormal(0, 0.4) / 2, int(channel)] = 1
    return X, y


def binned(rng, folder, channels=6, steps=30):
    """Up to 25 real cycles a task: some coordinates' movement from the start, as low, middle or high."""
    cycles = [cycle for file in sorted(folder.glob("*.npz")) for cycle in read_recording(file).cycles()]
    y = np.array([cycle.labels[0] for cycle in cycles])
    kept = np.concatenate([rng.permutation(np.flatnonzero(y == task))[:25] for task in np.unique(y)])
    kept = [i for i in kept if (y == y[i]).sum() >= 5]
    poses = np.array([cycles[i].positions[np.linspace(0, len(cycles[i]) - 1, steps).astype(int)] for i in kept])
    moved = rng.choice((poses - poses[:, :1]).reshape(len(kept), steps, -1), channels, replace=False, axis=2)
    return sum(moved > border for border in np.nanquantile(moved, [1 / 3, 2 / 3], axis=(0, 1))), y[kept]


def sets(folders):
    rng = np.random.default_rng(2012)
    yield "chains", *chains(rng, [30] * 6, channels=5, codes=4, steps=50)
    yield "one long chain", *chains(rng, [100, 40, 15], channels=1, codes=12, steps=200)
    yield "many classes", *intervals(rng, [8] * 25, channels=20, steps=30)
    yield "many channels", *intervals(rng, [90, 50, 20, 10, 8, 5], channels=120, steps=20)
    for folder in folders:
        for file in sorted(folder.glob("sequences_*.npz")):
            with np.load(file) as data:
                yield file.stem, data["X"], data["y"]
        for recordings in sorted({file.parent for file in folder.glob("*/*.npz")}):
            yield f"{recordings.name}, binned", *binned(rng, recordings)


def compare(folders):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    print(f"{'five-fold accuracy, %':24}{'shape':>16}{'classes':>9}{'patterns':>10}{'PCA':>7}{'MiniRocket':>12}")
    for name, X, y in sets(folders):
        columns = one_hot(X)
        tries = (PatternClassifier(), X), (pca_tree(), columns.reshape(len(X), -1)), (MiniRocket(), columns)
        ours, pca, rocket = (100 * cross_val_score(*each, y, cv=folds, error_score="raise").mean() for each in tries)
        print(f"{name:24}{X.shape!s:>16}{len(set(y)):9}{ours:10.1f}{pca:7.1f}{rocket:12.1f}", flush=True)


def dyads():
    names = ("pca", "mutual_gaze", "distance", "majority")
    print(f"\n{'synthetic dyads: test accuracy, %':36}{'patterns':>12}" + "".join(f"{name:>12}" for name in names))
    for label, spread in ("fixed durations", 0), ("default", 0.6), ("widely varied", 1.2), ("shuffled labels", 0.6):
        rows = []
        for seed in range(5):
            windows = cut_windows(synthetic_dyads(spread=spread, seed=seed))
            y = np.random.default_rng(seed).permutation(windows.y) if label == "shuffled labels" else windows.y
            model = PatternClassifier(windows.channels, progress=False).fit(windows.X, y, groups=windows.groups)
            rows.append([model.test_score_, *model.scores_.loc[list(names), "test"]])
        print(f"{label:36}" + "".join(f"{100 * mean:12.1f}" for mean in np.mean(rows, axis=0)), flush=True)


if __name__ == "__main__":
    compare(map(Path, sys.argv[1:]))
    dyads()
