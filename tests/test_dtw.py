import numpy as np
import pytest

from taskprog.modeling.dtw import dtw_cost, dtw_path


def slow_cost(a, b, band):
    n, m = len(a), len(b)
    slack = max(band * (n - 1) * (m - 1), (max(n, m) - 1) / 2)
    table = np.full((n + 1, m + 1), np.inf)
    table[0, 0] = 0
    for i in range(n):
        for j in range(m):
            if abs(i * (m - 1) - j * (n - 1)) <= slack:
                table[i + 1, j + 1] = np.sum((a[i] - b[j]) ** 2) + min(table[i, j], table[i, j + 1], table[i + 1, j])
    return table[n, m] / max(n, m)


@pytest.mark.parametrize("band", [0, 0.04, 0.3, 1])
@pytest.mark.parametrize("shape", [(), (3,), (2, 3)])
def test_cost_and_path_match_the_slow_version(band, shape):
    rng = np.random.default_rng(0)
    for n, m in [(1, 1), (1, 7), (7, 1), (2, 2), (2, 40), (40, 3), (30, 30), *rng.integers(2, 40, (8, 2))]:
        a, b = rng.normal(size=(n, *shape)), rng.normal(size=(m, *shape))
        expected, path = slow_cost(a, b, band), dtw_path(a, b, band)
        assert np.isfinite(expected)
        assert dtw_cost(a, b, band) == pytest.approx(expected)
        assert np.sum((a[path[:, 0]] - b[path[:, 1]]) ** 2) / max(n, m) == pytest.approx(expected)
        assert path[[0, -1]].tolist() == [[0, 0], [n - 1, m - 1]]
        assert set(map(tuple, np.diff(path, axis=0))) <= {(0, 1), (1, 0), (1, 1)}


def test_equal_signals_pair_along_the_diagonal():
    assert dtw_path(np.zeros(5), np.zeros(5), 1).tolist() == [[i, i] for i in range(5)]


def test_signals_with_different_channels_are_refused():
    with pytest.raises(ValueError, match="2 and 3 channels"):
        dtw_cost(np.zeros((5, 2)), np.zeros((5, 3)), 1)
