import json
import shutil
import threading
from pathlib import Path

import pytest
from cells import PATH, letters, taught
from typer.testing import CliRunner

from taskprog import TaskLibrary, TaskprogError, read_recording
from taskprog.cli.main import app
from taskprog.live import Cell, Setup
from taskprog.live.takes.record import record_take
from taskprog.pacing import Proactive, Pull
from taskprog.sensors import Replay, SimulatedClock

LOG = Path(__file__).parent / "formats" / "log-v1.jsonl"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    letters(repeats=2).save("letters.npz")
    taught().save("mail.taskprog")


def taskprog(line, **options):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False, **options)


def test_run_is_simulated_by_default():
    result = json.loads(taskprog("run --handovers 1 --json").stdout)
    assert result["simulated"] and result["summary"]["handovers"] == 1 and result["timing"]["ticks"] > 100


def test_a_rehearsal_uses_the_setup_and_leaves_its_library_alone():
    Setup(PATH, Path("mail.taskprog"), policy=Proactive(), triggers=(Pull(),), speed=1.0).save("cell.toml")
    before = Path("mail.taskprog").read_bytes()
    result = json.loads(taskprog("run cell.toml --replay letters.npz --save new.taskprog --json").stdout)
    assert [(handover["policy"], handover["task"]) for handover in result["handovers"]] == [("proactive", "junk")] * 2
    assert Path("mail.taskprog").read_bytes() == before
    assert TaskLibrary.load("new.taskprog").tasks["junk"].count == 3


def test_a_real_arm_is_not_touched_without_a_yes():
    PATH.save("path.toml")
    result = taskprog("run path.toml --kinova 127.0.0.1 --log shift.jsonl", input="n\n")
    assert result.exit_code == 1 and "25% speed" in result.output and not Path("shift.jsonl").exists()


def test_two_runs_are_reported_and_compared_by_policy():
    for policy in ("reactive", "proactive"):
        assert "Loop:" in taskprog(f"run --replay letters.npz --policy {policy} --log logs --no-learning").stdout
    result = json.loads(taskprog("report logs --json").stdout)
    assert [row["condition"] for row in result["study"]["means"][:2]] == ["reactive", "proactive"]
    assert [len(log["handovers"]) for log in result["logs"]] == [2, 2]
    assert result["study"]["pairs"][2]["difference"] < -1
    first, second = sorted(Path("logs").iterdir())
    assert "lower under '--versus' than under" in taskprog(f"report {first} --versus {second}").stdout


def test_without_a_ready_signal_the_report_says_unknown():
    records = [json.loads(line) for line in LOG.read_text(encoding="utf-8").splitlines()]
    lines = [json.dumps(record | {"ready": None} if "ready" in record else record) + "\n" for record in records]
    Path("pulled.jsonl").write_text("".join(lines), encoding="utf-8")
    assert "user unknown, robot 0.05 s, overall unknown" in taskprog("report pulled.jsonl").stdout
    assert json.loads(taskprog("report pulled.jsonl --json").stdout)["summary"]["user_wait"] is None


def test_simulate_prints_rows_and_draws_the_figure():
    rows = json.loads(taskprog("simulate --people 2 --handovers 1 --jobs 1 --json --plot waits.svg").stdout)
    assert len(rows) == 20 and "jit, bayes" in Path("waits.svg").read_text(encoding="utf-8")
    assert all(row["overall_wait"] == pytest.approx(row["user_wait"] + row["robot_wait"]) for row in rows)
    for policy in ("linear", "jit"):
        assert {row["method"] for row in rows if row["policy"] == policy} == {"rpknn", "bayes", "clock"}


def test_record_saves_what_the_source_gives():
    assert "Saved take.csv" in taskprog("record take.csv --replay letters.npz --seconds 0.4").stdout
    assert read_recording("take.csv").positions[:3] == pytest.approx(letters().positions[:3], abs=1e-3)
    assert not list(Path().glob("*.jsonl"))


def test_a_key_marks_cycles_and_ctrl_c_keeps_the_take():
    class Operator(Replay):
        def _poll(self):
            if round(self.clock() * 100) in (100, 300, 400):
                key.set()
            if self.clock() > 5:
                raise KeyboardInterrupt
            return super()._poll()

    key = threading.Event()
    record_take(Operator(letters()).open(SimulatedClock()), Path("take.npz"), key=key)
    take = read_recording("take.npz")
    assert take.duration == pytest.approx(5, abs=0.11) and take.spans.tolist() == [[10, 30]]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run --kinova 127.0.0.1", "needs a path"),
        ("run --kinect --replay letters.npz", "one of them"),
        ("run --library male.taskprog", "no library male.taskprog"),
        ("run --save mail.taskprog", "exists"),
        ("run --log old.jsonl", "exists"),
        ("run --log shift.csv", "ends in .jsonl"),
        ("run --handovers 0", "positive"),
        ("run --max-absence 0", "max_absence is 0"),
        ("run --policy quick", "no policy 'quick'"),
        ("run letters.npz", "not valid TOML"),
        ("record letters.npz", "exists"),
        ("record take.txt --replay letters.npz", ".npz or .csv"),
        ("report letters.npz", "not a cell's log"),
        ("report missing.jsonl", "Cannot read"),
        ("simulate --plot nowhere/study.png", "folder that exists"),
        ("simulate --approach 0.1", "cannot approach"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(line, words):
    shutil.copy(LOG, "old.jsonl")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    with pytest.raises(TaskprogError, match=words):
        taskprog(line)
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def meanwhile(monkeypatch, edit):
    """Have somebody else `edit` mail.taskprog after a run has loaded it."""
    run = Cell.run

    def edit_and_run(cell, *arguments, **options):
        theirs = TaskLibrary.load("mail.taskprog")
        edit(theirs, cell)
        theirs.save("mail.taskprog")
        return run(cell, *arguments, **options)

    monkeypatch.setattr(Cell, "run", edit_and_run)
    return taskprog("run --replay letters.npz --library mail.taskprog --save mail.taskprog")


def counts(file):
    return {name: task.count for name, task in TaskLibrary.load(file).tasks.items()}


def test_a_run_keeps_what_others_save_to_its_library(monkeypatch):
    meanwhile(monkeypatch, lambda theirs, cell: theirs.rename("junk", "shred"))
    assert counts("mail.taskprog") == {"shred": 3}


def test_a_run_whose_library_conflicts_goes_on_and_loses_neither_side(monkeypatch):
    result = meanwhile(monkeypatch, lambda theirs, cell: (theirs.rename("junk", "a"), cell.library.rename("junk", "b")))
    (aside,) = Path().glob("mail-run-*.taskprog")
    assert (counts("mail.taskprog"), counts(aside)) == ({"a": 1}, {"b": 3})
    assert result.exit_code == 0 and result.stderr.count(aside.name) == 1
