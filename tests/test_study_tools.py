"""Running a study with people: the plan, the report and the questionnaire. All people and answers are synthetic."""

import importlib.util
import json
from collections import Counter
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from cells import letters, make_cell, taught
from cockpits import Bench
from devices import need
from scipy import stats

from taskprog import TaskprogError
from taskprog.evaluation import Questionnaire, read_study
from taskprog.evaluation.comparison import compare
from taskprog.live import Condition, StudyPlan, read_handovers
from taskprog.pacing import JustInTime
from taskprog.views import plot_comparison

FORMATS = Path(__file__).parent / "formats"
THREE = {"jit": Condition(), "early": Condition("proactive"), "late": Condition("reactive")}


@pytest.fixture
def pingouin():
    need(importlib.util.find_spec("pingouin"), "pingouin")
    return importlib.import_module("pingouin")


@pytest.fixture
def runs():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"participant": np.tile(list("abcdefghi"), 3), "condition": np.repeat(["A", "B", "C"], 9)})
    table["task_time"] = rng.normal(20, 3, 27)
    return table.assign(y=np.tile(rng.normal(3, 2, 9), 3) + np.repeat([0, 0.2, 1.5], 9) + rng.normal(0, 0.5, 27))


@pytest.mark.parametrize(("count", "people"), [(2, 4), (3, 6), (4, 4), (5, 10)])
def test_orders_are_counterbalanced(count, people):
    plan = StudyPlan({str(n): Condition(speed=0.1 * (n + 1)) for n in range(count)}, people)
    places = Counter(place for order in plan.orders.values() for place in enumerate(order))
    pairs = Counter(pair for order in plan.orders.values() for pair in pairwise(order))
    assert plan.balanced and (len(places), len(pairs)) == (count**2, count * (count - 1))
    assert len(set(places.values())) == len(set(pairs.values())) == 1


def test_stored_plans_and_logs_open():
    plan = StudyPlan.load(FORMATS / "plan-v1.toml")
    assert plan.conditions["ours"] == Condition("jit", "bayes") and len(plan.orders) == 2
    old, new = (read_study(FORMATS / f"log-v{version}.jsonl") for version in (1, 2))
    assert old["participant"].isna().all() and len(old) == len(read_handovers(FORMATS / "log-v1.jsonl"))
    assert new.loc[0, ["participant", "condition", "method", "settings"]].tolist() == [
        "P01",
        "ours",
        "bayes",
        "impatience 2.0",
    ]


def test_the_tests_agree_with_pingouin(runs, pingouin):
    result = compare(runs.assign(task_time=20.0), ["y"])
    anova = pingouin.rm_anova(runs, "y", "condition", "participant", correction=False)
    assert result.within and result.overall["F"][0] == pytest.approx(anova["F"][0])
    wide = runs.pivot(index="participant", columns="condition", values="y")
    tests = [stats.ttest_rel(wide[b], wide[a]) for a, b in combinations("ABC", 2)]
    assert result.pairs[["low", "high"]].to_numpy() == pytest.approx(np.array([t.confidence_interval() for t in tests]))
    assert list(result.pairs["corrected"]) == pytest.approx(
        pingouin.multicomp([t.pvalue for t in tests], method="holm")[1]
    )
    assert list(result.pairs["effect"]) == pytest.approx([t.statistic / 3 for t in tests])


def test_the_control_for_task_time_agrees_with_pingouin(runs, pingouin):
    runs = runs.assign(y=runs["y"] + 0.3 * runs["task_time"]).drop(index=2)
    pair = compare(runs, ["y"]).pairs.iloc[1]
    wide = runs.pivot(index="participant", columns="condition").dropna()
    steps = {name: wide[name]["C"] - wide[name]["A"] for name in ("task_time", "y")}
    theirs = pingouin.linear_regression(steps["task_time"], steps["y"]).iloc[0]
    assert (pair["n"], pair["difference"], pair["t"]) == pytest.approx((8, theirs["coef"], theirs["T"]))
    two = runs[runs["condition"] != "B"].assign(participant=None)
    assert compare(two, ["y"]).overall["F"][0] == pytest.approx(
        pingouin.ancova(two, "y", "condition", "task_time")["F"][0]
    )


def test_only_pairs_that_differ_get_a_star(runs):
    runs.loc[runs["condition"] == "B", "y"] = runs["y"][:9].to_numpy() + np.linspace(-0.3, 0.3, 9)
    stars = plot_comparison(compare(runs, ["y"])).axes[0].texts
    assert len(stars) == 2 and not plot_comparison(compare(runs, ["y"]), ["A", "B"]).axes[0].texts


ANSWERS = np.random.default_rng(0).integers(1, 4, (8, 3)) + np.repeat([0, 2, 4, 1], 2)[:, None]
ROWS = [[f"P0{1 + n // 2}", "ab"[n % 2], *row[:2], 8 - row[2]] for n, row in enumerate(ANSWERS.tolist())]
HEADER, SCALES = ["participant", "condition", "Q1", "Q2", "Q10"], {"trust": ["Q1", "Q2", "-Q10"]}


def saved(folder, rows, separator=",", name="answers.csv"):
    (folder / name).write_text("\n".join(separator.join(map(str, row)) for row in rows), encoding="utf-8-sig")
    return folder / name


@pytest.mark.parametrize("tool", ["plain", "semicolons", "qualtrics", "forms", "workbook"])
def test_answers_are_read_as_survey_tools_export_them(tmp_path, tool, pingouin):
    file = saved(tmp_path, [HEADER, *ROWS])
    if tool == "semicolons":
        file = saved(
            tmp_path, [["Study 3"], [], [cell.upper() for cell in HEADER], *ROWS[:3], [""] * 5, *ROWS[3:]], ";"
        )
    elif tool == "qualtrics":
        file = saved(
            tmp_path, [HEADER, ["Who?", "Which?", "Safe", "Sure", "Odd"], ['"{""ImportId"":""QID1""}"'] * 5, *ROWS]
        )
    elif tool == "forms":
        header = ["Timestamp", "Participant", "Condition", *(f"{q}. The robot was safe" for q in HEADER[2:])]
        rows = [
            ["1/2/2026", *row[:2], f"{row[2]} - so so", {7: "Strongly Agree"}.get(row[3], row[3]), row[4]]
            for row in ROWS
        ]
        file = saved(tmp_path, [header, *rows])
    elif tool == "workbook":
        book = openpyxl.Workbook()
        list(map(book.active.append, [HEADER, *ROWS]))
        book.save(file := tmp_path / "answers.xlsx")
    answers = Questionnaire(SCALES, words={"strongly agree": 7}).read(file)
    assert list(answers.scores["trust"]) == pytest.approx(ANSWERS.mean(axis=1))
    assert answers.alpha["trust"] == pytest.approx(pingouin.cronbach_alpha(pd.DataFrame(ANSWERS))[0])


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([HEADER, ["P1", "a", 8, 1, 1]], "Line 2 answers '8'"),
        ([HEADER, ["P1", "a", "agree", 1, 1]], r"\[words\]"),
        ([HEADER, ROWS[0], ["p01", "A", 1, 1, 1]], "Line 3 repeats"),
        ([HEADER, ["", "a", 1, 1, 1]], "Line 2 lacks"),
        ([HEADER[:4], ROWS[0][:4]], "No columns are named 'Q10'"),
        ([["who", *HEADER[1:]], ROWS[0]], "No row has the columns"),
    ],
)
def test_a_mistake_in_the_answers_is_named(tmp_path, rows, words):
    with pytest.raises(TaskprogError, match=words):
        Questionnaire(SCALES).read(saved(tmp_path, rows))


def test_a_study_goes_from_its_plan_to_its_report(command, tmp_path):
    conditions = [word for name, c in THREE.items() for word in ("--condition", f"{name}={c.policy}")]
    assert "multiple of 6" in command("plan", "study.toml", "--participants", 3, "--handovers", 2, *conditions)[2]
    taught().save("cell.taskprog")
    for number, person in enumerate(("P01", "p02", "P03")):
        letters(number + 1).save("person.npz")
        line = [
            "run",
            "--plan",
            "study.toml",
            "--participant",
            person,
            "--replay",
            "person.npz",
            "--library",
            "cell.taskprog",
        ]
        assert [command(*line)[0] for _ in range(3)] == [0, 0, 0] and "finished every" in command(*line)[2]
    rows = [
        [f"p0{n + 1}", name.upper(), n + k + 1, 2 * k + 1 + n % 2, 4] for n in range(3) for k, name in enumerate(THREE)
    ]
    saved(tmp_path, [HEADER, *rows])
    (tmp_path / "scales.toml").write_text('[scales]\ntrust = ["Q1", "Q2", "-Q10"]')
    files = ["--csv", "all.csv", "--plot", "waits.png", "--answers", "answers.csv", "--scales", "scales.toml"]
    status, out, _ = command("report", "logs", *files, "--answers-plot", "scores.png")
    assert status == 0 and "within participants" in out and "Cronbach" in out and (tmp_path / "scores.png").exists()
    table = pd.read_csv("all.csv")
    assert set(table.groupby(["participant", "condition"]).size()) == {2} and len(table) == 18
    result = json.loads(command("report", "logs", *files, "--json")[1])
    means = {row["condition"]: row["mean"] for row in result["study"]["means"] if row["measure"] == "overall_wait"}
    assert (
        min(means, key=means.get) == "jit"
        and len(result["study"]["pairs"]) == 9
        and len(result["scales"]["pairs"]) == 3
    )


def test_logs_that_differ_in_method_or_settings_are_not_pooled(command, tmp_path):
    for folder, options in enumerate([{}, {"method": "clock"}, {"policy": JustInTime(5)}]):
        with make_cell(taught(), log=tmp_path / "logs" / str(folder), **options) as cell:
            cell.run(handovers=3)
    names = ["jit, bayes, impatience 2.0, adapt True", "jit, clock", "jit, bayes, impatience 5.0, adapt True"]
    assert list(read_study("logs")["condition"].unique()) == names
    assert all(name in command("report", "logs")[1] for name in names)
    for method in ("bayes", "clock"):
        with make_cell(taught(), log="mixed", method=method, participant="P01", condition="ours") as cell:
            cell.run(handovers=1)
    assert "was run as both" in command("report", "mixed")[2]


def test_the_cockpit_steps_through_a_plan_and_a_new_one_goes_on(tmp_path):
    plan = StudyPlan(THREE, 2, handovers=2, logs=tmp_path / "logs")
    for place, name in enumerate(plan.orders["P01"][:2]):
        with Bench(taught(), plan=plan, folder=tmp_path) as bench:
            bench.click("Enable", "Start")
            bench.see("No run of the study is set up")
            bench.click("Next run")
            bench.see(f"P01, {name}: 0 of 2")
            assert bench.cell.policy.name == THREE[name].policy and bench["Policy"].disabled
            bench.click("Connect")
            bench.see(": connected")
            bench.click("Enable", "Start")
            bench.hand_over(2)
            bench.see("Give the questionnaire")
            assert bench.words.count("done") == place + 1 and not bench.cell.arm.state.enabled


def test_a_difference_with_no_scatter_is_marked_and_each_is_told_with_its_direction(runs):
    runs["user_wait"] = runs["condition"].map({"A": 4.6, "B": 2.1, "C": 2.1}) + 1e-12 * runs["y"]
    result = compare(runs, ["user_wait", "y"])
    assert list(result.pairs["constant"]) == [True, True, False, False, False, False]
    assert [text.get_text() for text in plot_comparison(compare(runs, ["user_wait"])).axes[0].texts] == ["†", "†"]
    assert result.findings[0] == "user wait: 2.50 s lower under 'B' than under 'A', with no scatter."
    assert result.findings[2] == "user wait: the same under 'B' and 'C'."
    assert "lower under 'A' than under 'C', which is significant" in result.findings[4]
