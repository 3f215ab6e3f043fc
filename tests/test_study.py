from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from real_pacing import mean_waits
from scipy import stats

from taskprog import TaskprogError
from taskprog.evaluation import measure_fluency, simulate_study
from taskprog.evaluation.logs import compare_conditions
from taskprog.evaluation.study import participant, taught_library
from taskprog.live import Handover, simulated_cell
from taskprog.pacing import JustInTime, Linear, Policy
from taskprog.robot import Path as ArmPath
from taskprog.sensors import SimulatedClock


@pytest.fixture(scope="module")
def rows():
    return {(row.scenario, row.policy, row.method): row for row in simulate_study(people=4, handovers=3, jobs=1)}


def handover(task=20.0, late=1.0, **changes):
    """An arm that is `late` for a task, or early if that is negative."""
    arrived, released = task + late, task + max(late, 0)
    return replace(Handover(1, 0, task, arrived - 2, arrived, released, released + 0.5, 2, 8, 6), **changes)


@pytest.mark.parametrize("scenario", ["single", "multi"])
def test_jit_with_bayes_waits_least_and_under_half_as_long_as_the_papers_policy(rows, scenario):
    waits = {key[1:]: row.overall_wait for key, row in rows.items() if key[0] == scenario}
    assert len(waits) == 10 and waits["jit", "bayes"] < min(waits.values()) + 0.05  # half a tick is a tie
    assert waits["jit", "bayes"] <= waits["linear", "rpknn"] / 2


def test_the_simple_baselines_wait_as_their_definitions_say(rows):
    path = ArmPath.example().timed(8, 2)
    reactive, proactive = rows["single", "reactive", None], rows["single", "proactive", None]
    tasks = [cycle.duration for n in range(4) for cycle in participant("single", n, 3, 0, 10.0).cycles()]
    assert (reactive.robot_wait, proactive.user_wait) == (0, 0)
    assert reactive.user_wait == pytest.approx(path._route.legs[1].duration + 2, abs=0.4)
    assert (rows["single", "staged", None].robot_wait, rows["single", "staged", None].user_wait) == pytest.approx(
        (0, 2), abs=0.15
    )
    assert proactive.robot_wait == pytest.approx(np.mean(tasks) - 8, abs=0.5)


@pytest.mark.parametrize(("policy", "method"), [(JustInTime(1), "bayes"), (Linear(), "rpknn")])
def test_the_study_gives_the_waits_of_an_ordinary_cell(rows, policy, method):
    options = {"policy": policy, "method": method, "path": ArmPath.example().timed(8, 2), "learning": False}
    library, waits = taught_library("multi", 0, 10.0), []
    for number in range(4):
        work = participant("multi", number, 3, 0, 10.0)
        with simulated_cell(library, work, clock=SimulatedClock(), rate=10, **deepcopy(options)) as cell:
            waits += [handover.overall_wait for handover in cell.run(handovers=3)]
    assert np.mean(waits) == pytest.approx(rows["multi", policy.name, method].overall_wait, abs=1e-6)


def test_hovering_inside_the_approach_counts_as_waiting():
    class Hover(Policy):
        def target(self, situation):
            return 0.99

    waits = []
    for policy in (Hover(), "proactive"):
        with simulated_cell(policy=policy, clock=SimulatedClock(), rate=10) as cell:
            waits.append(cell.run(handovers=1)[0].overall_wait)
    assert waits[0] >= waits[1] > 5


@pytest.mark.parametrize("options", [{"people": 1}, {"handovers": 0}, {"approaches": [7]}, {"jobs": 0}, {"seed": -1}])
def test_an_impossible_study_is_refused(options):
    with pytest.raises(TaskprogError):
        simulate_study(**options)


def test_on_real_cycles_jit_waits_at_least_30_percent_less_with_bayes_than_with_a_clock(shared):
    sets = [folder for folder in (shared / "data").iterdir() if folder.is_dir()]
    bayes, clock = np.mean([mean_waits(folder, 40, methods=("bayes", "clock")) for folder in sets], axis=0)
    assert bayes <= 0.7 * clock


def test_fluency_counts_only_what_was_measured():
    fluency = measure_fluency([handover(late=2), handover(late=-4, ready=None), handover(late=60, interrupted=True)])
    assert (fluency.handovers, fluency.signalled, fluency.interrupted) == (2, 1, 1)
    assert (fluency.user_wait, fluency.robot_wait, fluency.overall_wait) == (2, 2, 2)
    assert (fluency.user_idle, fluency.concurrent, fluency.robot_idle) == pytest.approx((2 / 22.5, 6 / 22.5, 27 / 43))

    unsignalled = measure_fluency([handover(ready=None)])
    assert (unsignalled.user_wait, unsignalled.user_idle, unsignalled.concurrent) == (None, None, None)


def test_the_comparison_is_a_regression_that_controls_for_task_time():
    rng, second = np.random.default_rng(1), np.arange(20) >= 10
    tasks = rng.uniform(15, 30, 20) + 3 * second
    waits = 9 - 0.2 * tasks + rng.normal(0, 0.3, 20)
    runs = [[handover(task, wait)] for task, wait in zip(tasks, waits)]
    user = compare_conditions(runs[:10], runs[10:])[2]

    def residual(values):
        return values - np.polyval(np.polyfit(tasks, values, 1), tasks)

    fit = stats.linregress(residual(second * 1.0), residual(waits))
    assert user.unit == "run" and not user.significant
    assert (user.difference, user.t) == pytest.approx((fit.slope, fit.slope / fit.stderr * np.sqrt(17 / 18)))


def test_with_equal_tasks_and_one_run_each_it_is_a_t_test_of_handovers_less_outliers():
    first, second = [1.0, 1.4, 0.8, 1.1], [2.0, 2.6, 2.1]
    runs = [[[handover(late=late) for late in waits]] for waits in (first, second)]
    runs[0][0].append(handover(task=500, late=9))
    _, robot_wait, user = compare_conditions(*runs)
    assert user.unit == "handover" and user.p == pytest.approx(stats.ttest_ind(first, second).pvalue)
    assert robot_wait.p is None and robot_wait.difference == 0


def test_an_unknown_wait_is_not_compared():
    pulled, signalled = ([[handover(late=-n, **change) for n in range(1, 5)]] for change in ({"ready": None}, {}))
    overall, robot_wait, user = compare_conditions(pulled, signalled)
    assert (user.first, user.p, overall.p) == (None, None, None) and robot_wait.p == pytest.approx(1)
