"""The short and long protocols, sets and people, and the command on folders."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

import taskprog as tp
from taskprog.cli.main import app
from taskprog.datasets import SyntheticPerson, assembly, kitchen
from taskprog.datasets.shifts import KITCHEN_TASKS
from taskprog.evaluation import evaluate
from taskprog.evaluation.baselines import Timetable
from taskprog.evaluation.conditions import CONDITIONS, draw_trials, shared_milestones, true_progress
from taskprog.evaluation.scores import run_trial
from taskprog.evaluation.trials import Trial, gather_people

QUICK = {"methods": "clock", "trials": 3, "jobs": 1, "progress": False}


def shift(person, tasks=2, repeats=2):
    return kitchen(SyntheticPerson(person, rate=10), tasks=KITCHEN_TASKS[:tasks], repeats=repeats, wait=0)


def timed(seconds, *milestones):
    cycle = shift(0).cycles()[0]
    return tp.Recording(
        cycle.positions[:41],
        np.linspace(100, 100 + seconds, 41),
        cycle.joints,
        milestones=[(n, 100 + s) for n, s in milestones],
    )


@pytest.fixture(scope="module")
def people():
    return gather_people([shift(person, 5, 4) for person in (0, 1)])


@pytest.mark.parametrize("protocol", ["short", "long"])
@pytest.mark.parametrize("condition", CONDITIONS)
def test_trials_are_what_their_condition_says(people, protocol, condition):
    trials = list(draw_trials(people, protocol, condition, 12))
    assert len(trials) == 12
    assert {trial.q for trial in trials} == ({1, 2, 3, 4} if protocol == "short" else {1})
    assert [trial.taught for trial in draw_trials(people, protocol, condition, 5)] == [t.taught for t in trials[:5]]
    for trial in trials:
        (task, test), labels = trial.tests[condition], [cycle.labels[0] for cycle in trial.taught]
        assert test not in trial.taught
        assert [labels.count(label) for label in set(labels)] == [3 if condition == "few" else 1] * trial.q
        assert (task in labels) == (condition != "unknown")
        assert {cycle.person == trial.person for cycle in trial.taught} == {condition != "other"}
        assert (10 <= (np.diff(true_progress(test)) == 0).sum() + 2 <= 32) == (condition == "pause")


@pytest.mark.parametrize("condition", ["pace", "pause"])
def test_a_replayed_cycles_milestones_stay_with_their_poses(condition):
    recording = assembly(SyntheticPerson(rate=10), repeats=2, skip=0, redo=0)
    cycle = recording.cycles()[0]
    usual = {name: np.interp(time, cycle.times, cycle.progress) for name, time in cycle.milestones}
    for trial in draw_trials(gather_people(recording), "long", condition, 2):
        (_, test), marks = trial.tests[condition], trial.milestones[-1]
        assert all(abs(test.duration - cycle.duration) > 1e-3 for cycle in recording.cycles())
        assert len(marks) >= 7
        for name, seconds in marks.items():
            assert np.interp(seconds, test.times, true_progress(test)) == pytest.approx(usual[name], abs=0.003)


def test_only_steps_that_all_cycles_have_equally_often_are_scored():
    a = timed(40, ("soon", 2), ("screw", 10), ("redone", 15), ("screw", 20), ("optional", 30))
    b = timed(40, ("soon", 6), ("screw", 11), ("redone", 15), ("redone", 18), ("screw", 25))
    assert shared_milestones([a, b]) == [{"screw": 10, "screw 2": 20}, {"screw": 11, "screw 2": 25}]


def test_the_clocks_arrivals_can_be_worked_out_by_hand():
    # It is 1 s early for a, 10 s early for b, and at the end sets off only when the person has finished.
    marks = [{"a": 10, "b": 20}, {"a": 11, "b": 30}]
    (row,) = run_trial(
        Trial("", 1, 1, [timed(44, *marks[0].items())], {"same": ("", timed(40))}, marks), {"": Timetable}
    )
    assert (row["on_time"], row["early"]) == pytest.approx((100 / 3, 100 / 3))
    assert row["until_error"] == pytest.approx((10 / 11 + 5 + 4) / 3)


def test_sets_are_kept_apart_and_weigh_alike_in_the_mean():
    sets = {"big": [shift(0), shift(1)], "small": shift(2, tasks=1)}
    table = evaluate(sets, protocol="short", **QUICK).by_set().xs("clock", level="method")
    assert list(table.loc["small"].index) == ["same", "pace", "pause"]
    assert [table.runs[name, "same"] for name in ("big", "small", "mean")] == [3, 2, 5]
    assert table.error["mean", "same"] == pytest.approx((table.error["big", "same"] + table.error["small", "same"]) / 2)
    alone = evaluate(sets["big"], protocol="short", conditions="pace", **QUICK).summary()
    assert alone.error.item() == table.error["big", "pace"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protocol": "medium"}, "Choose among paper, short, long"),
        ({"conditions": ["pace"]}, "Choose among known, unknown, other"),
        ({"protocol": "long", "conditions": ["few"]}, "no trial of few"),
        ({"people": "Bob"}, "Nobody is called 'Bob'.* synthetic-0"),
        ({"people": "even"}, "leaves nobody"),
    ],
)
def test_bad_choices_are_named(options, message):
    with pytest.raises(tp.TaskprogError, match=message):
        evaluate(shift(0), **options)


def command(*words):
    return CliRunner().invoke(
        app, ["evaluate", "--trials", "2", "--jobs", "1", *map(str, words)], catch_exceptions=False
    )


def test_the_command_takes_a_folder_of_sets(tmp_path):
    for name, seed in ("day/ann", 0), ("day/bob", 1), ("night/ann", 2):
        (path := tmp_path / f"{name}.npz").parent.mkdir(exist_ok=True)
        recording = assembly(SyntheticPerson(seed, rate=5), repeats=2)
        recording.person = None
        recording.save(path)
    (tmp_path / "day" / "notes.txt").write_text("Ann was new.")
    options = "--protocol", "long", "--conditions", "Same,other", "--people", "ann", "--figures", tmp_path / "plots"
    output = command(tmp_path, *options, "--json")
    rows = json.loads(output.stdout, parse_constant=pytest.fail)["sets"]
    assert [(row["set"], row["condition"], row["method"]) for row in rows] == [
        (name, "same", method) for name in ("day", "night", "mean") for method in ("bayes", "dtw", "clock")
    ]
    assert all(0 <= row["on_time"] <= 100 and row["until_error"] > 0 for row in rows)
    assert "notes.txt is left out" in output.stderr
    assert (tmp_path / "plots" / "conditions.png").exists()
    with pytest.raises(tp.TaskprogError, match="holds no recording"):
        evaluate(tmp_path / "plots")


def test_the_command_fetches_only_the_chosen_people_of_ui_prmd(monkeypatch):
    fetched = []
    monkeypatch.setattr("taskprog.datasets.ui_prmd", lambda person: fetched.append(person) or shift(person))
    output = command("--ui-prmd", "--people", "p02,p10", "--protocol", "short", "--methods", "clock").stdout
    assert fetched == [2, 10]
    assert "pause: " in output


def test_the_shift_protocol_measures_the_report_the_tracker_and_the_cell():
    work = assembly(SyntheticPerson(rate=10), repeats=4, skip=0, redo=0)
    result = evaluate(work, protocol="shift", jobs=1, progress=False)
    table = result.summary(intervals=False)
    assert table.loc[[("report", "bayes"), ("alone", "bayes")], ["found", "right"]].to_numpy().min() == 100
    assert table["step_error"]["report", "bayes"] < 10 and table["error"]["continuous", "bayes"] < 8
    assert table["cost"]["cell", "bayes"] < table["cost"]["cell", "staged"] == 100
    assert list(tp.views.plot_evaluation(result)) == ["conditions"]
    with pytest.raises(tp.TaskprogError, match="Give no methods"):
        evaluate(work, protocol="shift", methods="dtw")
    with pytest.raises(tp.TaskprogError, match="hold no shift"):
        evaluate(shift(0, tasks=1), protocol="shift")


@pytest.mark.parametrize(("added", "plain"), [("noise", "same"), ("events", "skip")])
def test_added_signals_leave_a_trials_cycles_as_they_were(added, plain):
    work = assembly(SyntheticPerson(rate=10), repeats=3, skip=0, redo=0)
    runs = evaluate(work, protocol="long", conditions=[added, plain], **QUICK).runs.set_index("condition")
    assert (
        runs.loc[added, ["taught", "tested", "error"]].values.tolist()
        == runs.loc[plain, ["taught", "tested", "error"]].values.tolist()
    )
    (trial,) = draw_trials(gather_people(work), "long", added, 1)
    assert all(cycle.signals or cycle.events for cycle in [*trial.taught, trial.tests[added][1]])
