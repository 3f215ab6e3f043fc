"""`taskprog learn`, `track` and `demo`, and how the command line treats mistakes."""

import io
import json

import pandas as pd
import pytest

import taskprog as tp
from taskprog.datasets import SyntheticPerson, assembly, kitchen


@pytest.fixture
def taskprog(command):
    """Runs a command line in a folder that holds shift.npz."""
    kitchen(0, tasks=["floor_handover", "cabinet_handover"], repeats=2).save("shift.npz")
    return command


@pytest.mark.parametrize("method", ["bayes", "rpknn"])
def test_learn_then_track(taskprog, method):
    _, out, _ = taskprog("learn", "shift.npz", "-o", "cell.taskprog", "--method", method, "--json")
    assert [lesson["task"] for lesson in json.loads(out)["lessons"]] == ["task 1", "task 2"] * 2
    table = pd.read_csv(io.StringIO(taskprog("track", "cell.taskprog", "shift.npz")[1]))
    progress = table.groupby("cycle").progress
    assert list(progress.first() < 0.05) == list(progress.last() > 0.9) == [True] * 4
    assert len(json.loads(taskprog("track", "cell.taskprog", "shift.npz", "--json")[1])) == len(table)


def test_a_library_is_never_replaced_unasked(taskprog):
    def counts():
        return {name: task.count for name, task in tp.TaskLibrary.load("cell.taskprog").tasks.items()}

    learn = ("learn", "shift.npz", "-o", "cell.taskprog")
    taskprog(*learn, "--labels")
    assert "--update" in taskprog(*learn)[2]
    taskprog(*learn, "--update")
    assert counts() == {"floor_handover": 4, "cabinet_handover": 4}
    taskprog(*learn, "--overwrite", "--name", "all")
    assert counts() == {"all": 4}


@pytest.mark.parametrize("exists", [False, True])
def test_learn_keeps_what_another_saves_meanwhile(taskprog, monkeypatch, exists):
    other, cycles, save = tp.TaskLibrary(), tp.read_recording("shift.npz").cycles(), tp.TaskLibrary.save
    if exists:
        other.learn(cycles[3], "theirs")
        other.save("cell.taskprog")
    other.learn(cycles[1], "theirs")
    monkeypatch.setattr(tp.TaskLibrary, "save", lambda self, path: (save(other, path), save(self, path)))
    _, out, _ = taskprog("learn", "shift.npz", "--cycles", 1, "--name", "mine", "-o", "cell.taskprog", "--update")
    assert [task.count for task in tp.TaskLibrary.load("cell.taskprog").tasks.values()] == [1 + exists, 1]
    assert "theirs" in out


def test_milestones_are_learned_changed_and_tracked(taskprog):
    def learn(*words):
        (task,) = json.loads(taskprog("learn", "-o", "cell.taskprog", "--json", *words)[1])["tasks"]
        return task["milestones"]

    shift = assembly(SyntheticPerson(rate=10), repeats=2, skip=0, redo=0)
    shift.save("long.npz")
    assert learn("long.npz", "--cycles", 1, "--no-milestones") == {}
    assert learn("long.npz", "--cycles", 1, "--overwrite") == pytest.approx(dict(shift.milestones[:9]), abs=0.01)
    marks = learn("--milestone", "=a,b=12.5", "--milestone", "grease=20", "--remove-milestone", "housing")
    assert (marks["=a,b"], marks["grease"], len(marks)) == (12.5, 20, 9)
    table = pd.read_csv(io.StringIO(taskprog("track", "cell.taskprog", "long.npz", "--cycles", 2)[1]))
    assert list(table)[9:] == ["seen", *(f"until_{name}" for name in marks), "step", "done", "skipped"]
    assert set(table.cycle) == {2}
    left = dict(shift.milestones[9:])["cover"] - table.time
    assert (table.until_cover - left)[left.between(0, 5)].abs().mean() < 1.5
    assert table.until_cover.iloc[-1] == 0


def test_steps_are_suggested_until_one_is_marked(taskprog, monkeypatch):
    monkeypatch.setattr("taskprog.modeling.task.Task.steps", (0.0, 1.5, 3.0), raising=False)
    assert "begin at 1.5, 3.0 s" in taskprog("learn", "shift.npz", "--cycles", 1, "-o", "cell.taskprog")[1]
    out = taskprog("learn", "-o", "cell.taskprog", "--milestone", "bend=1.5")[1]
    assert "1.5    bend" in out
    assert "begin at" not in out


def test_one_real_assembly_teaches_the_steps_of_the_next(taskprog, shared):
    path = shared / "long" / "ha4m" / "p01.npz"
    assert "allen_key" in taskprog("learn", path, "--cycles", 1, "-o", "gears.taskprog")[1]
    table = pd.read_csv(io.StringIO(taskprog("track", "gears.taskprog", path, "--cycles", 2)[1])).filter(like="until_")
    assert table.shape[1] == 12
    assert table.iloc[0].is_monotonic_increasing


def test_learn_finds_the_cycles_of_an_unmarked_recording(taskprog):
    shift = tp.read_recording("shift.npz")
    tp.Recording(shift.positions, shift.times, shift.joints).save("unmarked.csv")
    shift.cycles()[1].save("example.npz")
    _, out, _ = taskprog("learn", "unmarked.csv", "--like", "example.npz", "-o", "cell.taskprog", "--json")
    assert [task["count"] for task in json.loads(out)["tasks"]] == [2]


def test_task_names_stay_text_in_a_spreadsheet(taskprog):
    taskprog("learn", "shift.npz", "-o", "cell.taskprog", "--name", '=SUM(1,"2")')
    names = pd.read_csv(io.StringIO(taskprog("track", "cell.taskprog", "shift.npz")[1])).task.dropna()
    assert set(names) == {'\'=SUM(1,"2")'}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("lern", "Did you mean 'learn'"),
        ("learn shift.npz", "Missing option"),
        ("learn absent.csv -o x", "absent.csv"),
        ("learn shift.npz -o shift.npz --overwrite", "one of the recordings"),
        ("learn shift.npz -o x --method best", "Unknown method 'best'"),
        ("learn shift.npz -o x --joints Tail,Fin", "shift.npz, cycle 1: Too few joints"),
        ("learn shift.npz -o x --cycles 2-5", "has cycles 1 to 4"),
        ("learn shift.npz -o x --cycles first", "--cycles has 'first'"),
        ("learn shift.npz -o x --milestone 3", "as in cover=41.2"),
        ("learn shift.npz -o x --milestone a=1", "which task's milestones to change: task 1, task 2"),
        ("learn shift.npz -o x --cycles 1 --milestone a=nan", "milestone 'a' is at nan"),
        ("learn -o x --milestone a=1", "an existing library"),
        ("track shift.npz shift.npz", "not a taskprog library"),
        ("demo -o figure.txt", "should end in .png"),
    ],
)
def test_a_mistake_is_one_line(taskprog, words, message):
    status, out, err = taskprog(*words.split())
    assert status != 0
    assert out == ""
    assert message in err
    assert "\n" not in err


def test_the_demo_beats_the_clock_and_draws(taskprog, tmp_path):
    result = json.loads(taskprog("demo", "--json")[1])
    errors = {row["method"]: row["progress_error"] for row in result["tracking"]}
    waits = {row["pacing"]: row["user_wait"] + row["robot_wait"] for row in result["pacing"]}
    assert errors["bayes"] < errors["clock"]
    assert min(waits, key=waits.get) == "jit with bayes"
    assert (tmp_path / result["figure"]).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["ue_adl", "ui_prmd", "uw_iom"])
def test_real_recordings_work_as_they_are(taskprog, shared, name):
    path = shared / "data" / name / "p01.npz"
    assert taskprog("learn", path, "-o", "cell.taskprog")[0] == 0
    table = pd.read_csv(io.StringIO(taskprog("track", "cell.taskprog", path)[1]))
    assert table.groupby("cycle").progress.last().median() > 0.9
