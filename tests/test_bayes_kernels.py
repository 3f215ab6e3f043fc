"""Each compiled kernel of `bayes` against a slow, obvious version."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import brentq
from scipy.spatial.transform import Rotation
from scipy.special import softmax
from scipy.stats import norm

from taskprog.datasets import mailroom
from taskprog.modeling import body
from taskprog.modeling.example import make_example
from taskprog.modeling.template import fit_template
from taskprog.tracking import bayes, belief
from taskprog.tracking import grid as columns
from taskprog.tracking.grid import GOING, PAUSED, TEMPOS, make_grid


@pytest.fixture(scope="module")
def grid():
    return make_grid(fit_template([make_example(mailroom(0, tasks=["junk"]))]))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def mass(grid, rng):
    mass = rng.random((len(grid.times), 2, len(TEMPOS)))
    return mass / mass.sum()


def test_the_filter_solves_its_two_averages(rng):
    times, track = np.cumsum(rng.uniform(0.01, 0.1, 20)), rng.normal(size=20)
    constants = np.array([body._FAST, body._SLOW])

    def slope(time, averages):
        return (np.interp(time, times, track) - averages) / constants

    fast, slow = solve_ivp(slope, times[[0, -1]], track[[0, 0]], t_eval=times, max_step=1e-3, rtol=1e-8).y
    result = body.followed(track[:, None, None] * np.ones(3), times)[:, 0]
    np.testing.assert_allclose(result[:, body.POSE], fast, atol=1e-4)
    np.testing.assert_allclose(result[:, body.VELOCITY], (fast - slow) / np.diff(constants), atol=1e-3)


@pytest.mark.parametrize("dt", [0, 0.03, 0.7])
def test_advancing(grid, mass, dt):
    phases, expected = np.arange(len(mass)), np.zeros_like(mass)
    for p in phases:
        held = grid.hold[p] >= 0
        going = mass[p, GOING] + belief._STRAY * dt / len(mass) * grid.prior[p]
        if not held:
            going = going + min(belief._DRIFT * dt, 0.3) * np.diff(np.pad(going, 1, mode="edge"), 2)
        keep = np.exp(-grid.redraw[p] * dt)
        going = keep * going + (1 - keep) * going.sum() * grid.prior[p]
        after = next(q for q in phases[p:] if grid.hold[q] < 0)
        stops = going * (1 - np.exp(-belief._PAUSE * dt)) * (after - p < 2)
        resumes = mass[p, PAUSED] * (1 - np.exp(-belief._RESUME * dt))
        expected[p, PAUSED] = mass[p, PAUSED] + stops - resumes
        going, skip = going - stops + resumes, held * belief._SKIP * dt
        expected[after, GOING] += skip * going
        for k, tempo in enumerate(TEMPOS):
            lands = np.interp(grid.times[p] + tempo * dt, grid.times, phases)
            expected[:, GOING, k] += (1 - skip) * going[k] * np.maximum(1 - np.abs(phases - lands), 0)
    belief._advance(grid, mass, dt)
    np.testing.assert_allclose(mass, expected, atol=1e-12)


def test_placing_undoes_size_and_viewpoint(grid, rng):
    state, weight = belief.start(grid), grid.weight * (np.arange(25) != 7)
    pose, velocity = grid.pose[0].reshape(-1, 3), rng.normal(size=(25, 3))
    turn, live = 1.3 * grid.unmetric @ Rotation.random(random_state=1).as_matrix(), body.unseen(25)
    live[:, :9] = np.c_[pose @ turn + [1, 2, 3], velocity @ turn, 2 * velocity @ turn]
    placed = belief._place(grid, state, live, weight, 0.1)
    np.testing.assert_allclose(placed, np.reshape([pose, velocity, 2 * velocity], (3, -1)), rtol=0.03, atol=0.01)


@pytest.mark.parametrize("pace", [0.05, 1])
def test_weighing(grid, mass, pace):
    x, v, quick = placed = np.array([grid.pose[9] + 0.01, pace * grid.velocity[9], pace * grid.velocity[10] / 2])
    scale, shake = grid.velocity_scale, grid.noise * grid.pose_scale / 0.06

    def squared(values):
        return values**2 @ np.repeat(grid.weight, 3)

    def velocity_fit(a, b):
        miss = squared(a - b) / (belief._VELOCITY_SPREAD * scale + squared(a) + squared(b))
        return -belief._VELOCITY_WEIGHT * np.log(belief._VELOCITY_FLOOR + miss)

    stir = max(squared(v) - belief._SWAY * scale, 0)  # over a quarter of the mass is in the hold
    active = stir**2 / (stir**2 + (belief._ACTIVE * scale + shake) ** 2)
    quiet = 1 / (1 + (squared(quick) / (belief._QUIET * scale + shake)) ** 2)
    reward = quiet * belief._QUIET_REWARD - (1 - quiet) * belief._QUIET_PENALTY
    size = belief._POSE_SPREAD * grid.pose_scale + squared(x - grid.mean) + squared(grid.pose - grid.mean)
    fit = -active * belief._POSE_WEIGHT * np.log(belief._POSE_FLOOR + squared(x - grid.pose) / size)
    fit -= active * belief._chance(grid.noise) + (1 - active) * (velocity_fit(quick, 0 * v) + max(reward, 0))
    logs = np.empty_like(mass)
    logs[:, GOING] = velocity_fit(v, belief._GAINS[:, None] * grid.velocity[:, None])
    logs[:, PAUSED] = velocity_fit(quick, 0 * v) + reward
    logs[grid.hold >= 0] = velocity_fit(quick, 0 * v) + max(reward, 0)
    expected = mass * np.exp(0.1 * (logs + fit[:, None, None]))
    assert belief._weigh(grid, mass, placed, grid.weight, 0.1) == pytest.approx(active)
    np.testing.assert_allclose(mass, expected)


def test_summing_up(grid, mass):
    state = belief.start(grid)._replace(mass=mass)
    means, working, hesitating = belief._averages(grid, state)
    np.testing.assert_allclose(means, np.einsum("ps,pcs->c", mass.reshape(len(mass), -1), grid.outlook))
    np.testing.assert_allclose(state.expected, mass.sum(axis=(1, 2)) @ grid.pose)
    assert hesitating == pytest.approx(mass[grid.hold < 0][:-1, PAUSED].sum())
    assert working + hesitating == pytest.approx(mass[grid.hold < 0].sum())


def test_a_cycle_at_the_usual_pace_is_read_off_the_table(grid):
    state, p = belief.start(grid), len(grid.times) - 20
    state.mass[:] = 0
    state.mass[p, GOING, 5] = 1
    state.worked[0] = grid.outlook[p, columns.MOTION_DONE, 0]
    progress, centre, _ = belief._summarise(grid, state, 0.0)
    assert progress == pytest.approx(grid.times[p] / grid.times[-1], abs=1e-3)
    assert np.exp(centre) - columns.MARGIN == pytest.approx(grid.times[-1] - grid.times[p], abs=0.01)


@pytest.mark.parametrize("q", [0.1, 0.5, 0.9])
def test_quantiles_of_a_mixture(rng, q):
    weights, centres, spreads = rng.dirichlet(np.ones(5)), rng.normal(size=5), rng.uniform(0.1, 1, 5)
    expected = brentq(lambda x: weights @ norm.cdf(x, centres, spreads) - q, -9, 9)
    assert bayes._quantile(weights, centres, spreads, q) == pytest.approx(expected, abs=1e-4)


def test_reweighing(rng):
    odds, evidence, active = rng.normal(size=4), rng.normal(size=4), rng.random(4)
    gain = evidence * (active * bayes._TEMPER + 1 - active)
    gain[-1] = softmax(odds[:-1]) @ (gain * (1 - active))[:-1]
    expected = softmax(odds + gain)
    np.testing.assert_allclose(bayes._reweigh(odds, evidence, active), expected)
