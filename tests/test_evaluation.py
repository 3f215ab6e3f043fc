import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from taskprog import Recording, TaskprogError, read_recording
from taskprog.cli.main import app
from taskprog.datasets import SyntheticPerson, assembly, kitchen
from taskprog.datasets.shifts import KITCHEN_TASKS
from taskprog.evaluation import calibrate, evaluate
from taskprog.evaluation.baselines import OpenEndDtw, Timetable, next_row
from taskprog.evaluation.scores import score_cycle
from taskprog.evaluation.trials import gather_people, inter_user, intra_user
from taskprog.modeling.paper.model import THRESHOLD
from taskprog.views import plot_evaluation

TASKS = ["counter_handover", "floor_handover"]
QUICK = {"trials": 2, "jobs": 1, "progress": False}


def shift(person, tasks=TASKS, repeats=2):
    return kitchen(SyntheticPerson(person, rate=10), tasks=tasks, repeats=repeats, wait=0)


def relabelled(recording, labels, person=None):
    return Recording(recording.positions, recording.times, recording.joints, recording.spans, labels, person)


@pytest.fixture(scope="module")
def shifts():
    return [shift(0), shift(1)]


@pytest.fixture(scope="module")
def result(shifts):
    return evaluate(shifts, **QUICK)


def test_trials_follow_the_protocols():
    people = gather_people([shift(person, KITCHEN_TASKS[:5], repeats=5) for person in (0, 1)])
    trials = list(intra_user(people, count=2, seed=0))
    assert len({(trial.q, trial.n, trial.person) for trial in trials}) == len(trials) == 4 * 4 * 2
    for trial in trials:
        labels = [cycle.labels[0] for cycle in trial.taught]
        assert [labels.count(task) for task in set(labels)] == [trial.n] * trial.q
        (_, known), (_, unknown) = trial.tests["known"], trial.tests["unknown"]
        assert known.labels[0] in labels and known not in trial.taught
        assert unknown.labels[0] not in labels
        assert {cycle.person for cycle in (*trial.taught, known, unknown)} == {trial.person}
    for trial in inter_user(people, count=4, seed=0):
        task, cycle = trial.tests["other"]
        assert all(
            taught.labels == cycle.labels == (task,) and taught.person != cycle.person for taught in trial.taught
        )


def test_people_are_told_apart_by_name_and_unlabelled_cycles_are_left_out(shifts):
    labels = ["a", "", "a", "b"]
    assert len(gather_people([relabelled(recording, labels) for recording in shifts])) == 2
    (person,) = gather_people([relabelled(recording, labels, "Ann") for recording in shifts])
    assert {task: len(cycles) for task, cycles in person.tasks.items()} == {"a": 4, "b": 2}


def test_the_open_end_recurrence_matches_the_slow_version():
    costs = np.random.default_rng(0).random((6, 9))
    table = np.full((7, 9), np.inf)
    table[0, 0] = 0
    for (i, j), cost in np.ndenumerate(costs):
        table[i + 1, j] = cost + table[i, max(j - 2, 0) : j + 1].min()
    for above, row, expected in zip(table, costs, table[1:]):
        np.testing.assert_allclose(next_row(above, row), expected)


def test_open_end_dtw_finds_the_task_despite_hidden_joints(shifts):
    cycles = shifts[0].cycles()
    positions, baseline = cycles[3].positions.copy(), OpenEndDtw(cycles[:2])
    positions[:2] = positions[:, -4:] = np.nan
    estimates = list(map(baseline.update, positions, cycles[3].times - cycles[3].times[0]))
    assert estimates[-1].task == TASKS[1]
    assert np.abs([estimate.progress for estimate in estimates] - cycles[3].progress).mean() < 0.1


def test_the_clocks_scores_can_be_worked_out_by_hand(shifts):
    poses = shifts[0].cycles()[0].positions[:31]
    clock = Timetable([Recording(poses, np.linspace(0, 6, 31), shifts[0].joints)])
    scores = score_cycle(clock, Recording(poses, np.linspace(0, 3, 31), shifts[0].joints))
    assert scores == pytest.approx({"error": 25, "final": 50, "remaining_error": 3, "covered": 0})


def test_an_estimator_of_ones_own_is_found_by_its_path_and_each_row_names_its_cycles(shifts, command, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from types import SimpleNamespace\n"
        "class Halfway:\n"
        "    def __init__(self, examples): pass\n"
        "    def update(self, pose, time): return SimpleNamespace(progress=0.5, remaining=1.0)\n"
    )
    runs = evaluate(shifts[0], methods=[f"{tmp_path}/mine.py:Halfway"], conditions=["known"], **QUICK).runs
    assert set(runs.method) == {"Halfway"} and set(runs.final) == {50}
    assert runs.tested.str.fullmatch(r"synthetic-0: \w+ [12]").all()
    assert not any(row.tested in row.taught for row in runs.itertuples())
    shifts[0].save("shift.npz")
    status, out, _ = command("evaluate", "shift.npz", "--methods", "mine:Halfway,clock", "--trials", "1", "--jobs", "2")
    assert status == 0 and "Halfway" in out


def test_a_cut_out_step_is_scored_and_payoff_sets_the_forecast_beside_staged(command):
    work = assembly(SyntheticPerson(1, rate=10), repeats=3, skip=0, redo=0)
    table = evaluate(work, protocol="long", conditions=["skip"], **QUICK).summary()
    assert table.step["skip", "bayes"] > table.step["skip", "clock"]
    assert table.caught["skip", "bayes"] > 0 and np.isnan(table.caught["skip", "clock"])
    work.save("shift.npz")
    times = "--approach", "2", "--loop", "8"
    waits = json.loads(command("payoff", "shift.npz", *times, "--part", "cover", "--json")[1])
    assert waits["staged"]["person"] == pytest.approx(2.1, abs=0.2) and waits["staged"]["handovers"] == 4
    assert waits["jit"]["cost"] < waits["staged"]["cost"]
    assert "no milestone 'lid'" in command("payoff", "shift.npz", *times, "--part", "lid")[2]


def test_every_method_runs_every_test_and_has_its_own_measures(result):
    table = result.summary()
    assert table.runs.tolist() == [4] * 5 + [2] * 5 + [4] * 5
    has = result.summary("method").notna()
    assert has[["error", "final", "remaining_error"]].all(axis=None)
    assert list(has.index[has.new]) == ["bayes", "rpknn"]
    assert list(has.index[has.metric]) == ["rpknn", "knn"]
    assert table.new["known", "rpknn"] < table.new["unknown", "rpknn"]
    assert ((table.error_low <= table.error) & (table.error <= table.error_high)).all()
    assert table.new_high["known", "rpknn"] > table.new_low["known", "rpknn"]


def test_the_result_depends_on_the_seed_and_not_on_the_processes(shifts, capsys):
    options = {"methods": "clock", "trials": 2}
    runs = evaluate(shifts, **options, jobs=1, progress=False).runs
    assert capsys.readouterr().err == ""
    pd.testing.assert_frame_equal(evaluate(shifts, **options, jobs=2).runs, runs)
    assert "trial" in capsys.readouterr().err
    assert not evaluate(shifts, **options, jobs=1, seed=1).runs.equals(runs)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["magic"]}, "magic"),
        ({"methods": []}, "Choose among"),
        ({"trials": 0}, "trials is 0"),
        ({"trials": 10**9}, "trials is"),
        ({"seed": -1}, "seed is -1"),
        ({"jobs": 0.5}, "jobs is 0.5"),
    ],
)
def test_bad_options_are_named(shifts, options, message):
    with pytest.raises(TaskprogError, match=message):
        evaluate(shifts, **options)


def test_unusable_recordings_are_named(shifts, result):
    first = shifts[0]
    short = Recording(first.positions, first.times, first.joints, [(0, 30), (30, 33)], ["a", "b"])
    markers = Recording(first.positions, first.times, [f"m{i}" for i in range(25)], first.spans, first.labels)
    for recordings, message in [
        ([first, markers], "share too few joints"),
        ([], "No cycle is marked"),
        (relabelled(first, None), "No cycle is marked"),
        (relabelled(first, list("abcd")), "No task was done twice"),
        ([first, short], r"Recording 2, cycle 2 \('b'\): .*too short"),
        (["shift.csv"], "read_recording"),
    ]:
        with pytest.raises(TaskprogError, match=message):
            evaluate(recordings)
    with pytest.raises(TaskprogError, match="colour"):
        result.summary("colour")


def test_plots_are_those_that_the_runs_can_fill(shifts, result):
    assert set(plot_evaluation(result)) == {"known", "unknown", "add_rate", "rayleigh", "other"}
    once_each = [shift(person, repeats=1) for person in (0, 1)]
    assert set(plot_evaluation(evaluate(once_each, methods="clock", **QUICK))) == {"other"}


def test_the_default_threshold_is_what_real_recordings_calibrate_to(shared):
    folders = ("ue_adl", "ui_prmd", "uw_iom")
    paths = [path for folder in folders for path in sorted((shared / "data" / folder).glob("*.npz"))[::2]]
    assert calibrate(map(read_recording, paths), method="rpknn").threshold == pytest.approx(THRESHOLD, rel=0.1)


class TestCommand:
    @pytest.fixture
    def run(self, shifts, tmp_path):
        paths = [tmp_path / "one.npz", tmp_path / "two.npz"]
        for path, recording in zip(paths, shifts):
            relabelled(recording, [r"$\x$", "b"] * 2).save(path)
        quick = ["--trials", "1", "--jobs", "1"]
        return lambda *options: CliRunner().invoke(app, ["evaluate", *map(str, [*paths, *quick, *options])])

    def test_json_and_figures(self, run, tmp_path):
        output = run("--methods", "rpknn, Clock", "--json", "--figures", tmp_path / "plots")
        report = json.loads(output.stdout, parse_constant=pytest.fail)
        assert {row["method"] for row in report["summary"]} == {"rpknn", "clock"}
        assert {row["task"] for row in report["inter_user"]} == {r"$\x$", "b"}
        assert {row["q"] for row in report["intra_user"]} == {1, 2}
        assert report["thresholds"]["rpknn"] > 0
        names = {path.stem for path in (tmp_path / "plots").iterdir()}
        assert names == {"known", "unknown", "add_rate", "other", "threshold_rpknn"}

    def test_files_can_be_one_persons(self, run):
        report = json.loads(run("--methods", "clock", "--person", "Ann", "--json").stdout)
        assert report["inter_user"] == []
        assert {row["n"] for row in report["intra_user"]} == {1, 2, 3}

    def test_mistakes_are_named_before_the_run(self, run, shifts, tmp_path):
        assert "Cannot make the folder" in str(run("--figures", tmp_path / "one.npz").exception)
        relabelled(shifts[0], None).save(tmp_path / "two.npz")
        assert "two.npz has no labelled cycles" in str(run().exception)
