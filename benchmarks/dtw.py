"""Banded DTW at 750 by 900 frames, beside dtaidistance's C code. Needs the `bench` extra.

The two bands have different shapes: ours follows the slanted diagonal, and dtaidistance widens its window by the
difference in length. So our band is set to cover at least as many cells as theirs. With no band both fill the whole
table, and must give the same answer.
"""

import time
import timeit
from functools import partial

import numpy as np
from dtaidistance import dtw, dtw_ndim

from taskprog.modeling.dtw import band_limits, dtw_cost

N, M = 750, 900


def milliseconds(*calls):
    """The best time of each. They take turns, so that a machine whose speed drifts treats them alike."""
    rounds = [[timeit.timeit(call, timer=time.process_time, number=10) for call in calls] for _ in range(30)]
    return np.min(rounds, axis=0) / 10 * 1000


def our_cells(band):
    low, high = band_limits(N, M, band)
    return int((high - low).sum())


def their_cells(window):
    rows = np.arange(N)
    return int((np.minimum(rows + M - N + window, M) - np.maximum(rows - window + 1, 0)).sum())


def main():
    rng = np.random.default_rng(0)
    print(f"{'channels':>8}{'window':>8}{'cells':>9}{'theirs':>9}{'ms':>8}{'theirs':>8}{'faster':>8}  (target: 2)")
    for shape, peer in ((), dtw.distance_fast), ((8,), dtw_ndim.distance_fast):
        a, b = (rng.normal(size=(length, *shape)).cumsum(axis=0) for length in (N, M))
        np.testing.assert_allclose(dtw_cost(a, b, 1) * M, peer(a, b) ** 2)
        for window in round(0.04 * M), round(0.1 * M), M:
            band = next(band for band in np.linspace(0, 1, 1001) if our_cells(band) >= their_cells(window))
            ours, theirs = milliseconds(partial(dtw_cost, a, b, band), partial(peer, a, b, window=window))
            cells = f"{our_cells(band):9}{their_cells(window):9}"
            print(f"{a[0].size:8}{window:8}{cells}{ours:8.2f}{theirs:8.2f}{theirs / ours:7.1f}x")


if __name__ == "__main__":
    main()
