"""Forecasts with no arm: the watch and the shift's report."""

import gc
import json
import sys
import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import pytest

import taskprog as tp
from taskprog.datasets import SyntheticPerson, kitchen
from taskprog.evaluation import report_shift
from taskprog.live import Watch
from taskprog.sensors import PushSource, Replay, SimulatedClock

MAIN = [sys.executable, "-c", "from taskprog.cli.main import main; main()"]


@cache
def shift(repeats=5):
    return kitchen(SyntheticPerson(0, rate=15, dropout=0), tasks=["cabinet_handover"], repeats=repeats, wait=2.0)


def taught(file=None):
    library = tp.TaskLibrary()
    library.learn(shift().cycles()[0], "=shelve", {"lift": 2.0})
    if file:
        library.save(file)
    return library


def watched(source, library, **options):
    records = []
    Watch(source, library, clock=SimulatedClock(), on_record=records.append, **options).run()
    return records


def of(kind, records):
    return [record for record in records if record["type"] == kind]


def test_each_estimate_milestone_and_cycle_is_told_once():
    heard = []
    records = watched(Replay(shift()), taught(), on_milestone=lambda *a: heard.append(a[1]), on_cycle=heard.append)
    assert len(of("estimate", records)) == len(shift()) and json.loads(json.dumps(records, allow_nan=False)) == records
    assert heard[::2] == ["lift"] * 5 and [cycle.number for cycle in heard[1::2]] == [1, 2, 3, 4, 5]
    times = [(cycle["start"], cycle["end"]) for cycle in of("cycle", records)]
    assert np.abs(times - shift().times[shift().spans - [0, 1]]).max() < 0.7
    assert [cycle["milestones"]["lift"] - cycle["start"] for cycle in of("cycle", records)] == pytest.approx(
        [2] * 5, abs=0.8
    )


def test_it_learns_a_new_task_and_its_cuts_do_not_creep():
    library, work = tp.TaskLibrary(), shift(24)
    records = watched(Replay(work), library, learning=True)
    (task,) = library.tasks.values()
    assert task.count >= 20 and [cycle["number"] for cycle in of("cycle", records)][-1] >= 18
    assert task.duration == pytest.approx(np.median([cycle.duration for cycle in work.cycles()]), abs=0.6)
    assert np.abs(task.examples[-1].positions[0] - task.examples[0].positions[0]).max() < 0.1


def test_a_silent_sensor_is_told_and_a_delay_is_allowed_for():
    source, clock, records = PushSource(shift().joints), SimulatedClock(), []
    with Watch(source, taught(), clock=clock, on_record=records.append) as watch:
        for _ in range(30):
            watch.poll()
            clock.sleep(0.1)
    assert len(records) >= 9 and {(record["source"], record["seen"]) for record in records} == {("no sensor", False)}
    late = Replay(shift())
    late.delay = 0.4
    prompt, delayed = (of("estimate", watched(each, taught()))[15] for each in (Replay(shift()), late))
    assert prompt["remaining"] - delayed["remaining"] == pytest.approx(0.4)
    assert prompt["until"]["lift"] - delayed["until"]["lift"] == pytest.approx(0.4)


def test_memory_does_not_grow():
    sizes, clock = [], SimulatedClock()
    with Watch(Replay(shift(), loop=True), taught(), clock=clock) as watch:
        tracemalloc.start()
        for _ in range(3):
            for _ in range(round(shift().duration)):
                clock.sleep(1.0)
                watch.poll()
            gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
    assert watch.estimate.cycle >= 14 and sizes[2] - sizes[1] < 30_000


def test_a_report_finds_the_drift_the_idle_time_and_the_odd_cycles():
    person, parts, start = SyntheticPerson(0, rate=15, dropout=0), [], 0.0
    cycle = person.perform("cabinet_handover")
    for number in range(12):
        done = person.perform("floor_handover") if number == 8 else cycle
        seconds = 4 + number / 11 + 5 * (number == 3)
        parts.append((done.positions, start + seconds * done.times / done.duration))
        start += seconds + 2
    edges = np.cumsum([0, *(len(times) for _, times in parts)])
    marks = [("lift", times[0] + 1.5) for number, (_, times) in enumerate(parts) if number != 5]
    recording = tp.Recording(
        *map(np.concatenate, zip(*parts)), cycle.joints, np.c_[edges[:-1], edges[1:]], milestones=marks
    )
    report = report_shift(recording, taught())
    steps = report.summary["step"][report.summary["task"] == "=shelve"]
    assert report.idle == pytest.approx(22) and list(steps) == ["whole cycle", "(start)", "lift"]
    assert report.summary["drift"][0] == pytest.approx(1, abs=0.15)
    odd = report.cycles[report.cycles["departs"] != ""]
    assert dict(zip(odd["cycle"], odd["departs"])) == {4: "slow; slow lift", 6: "no lift", 9: "untaught work"}


def test_the_shift_command_takes_an_unmarked_recording_and_what_watch_printed(command, tmp_path):
    taught("cell.taskprog")
    tp.Recording(shift().positions, shift().times, shift().joints).save("shift.npz")
    (tmp_path / "watched.jsonl").write_text(
        command("watch", "cell.taskprog", "shift.npz")[1] + '{"type": "cycle", "milestones"'
    )
    for file in ("shift.npz", "watched.jsonl"):
        status, out, _ = command(
            "shift", file, "--library", "cell.taskprog", "--csv", "cycles.csv", "--plot", "shift.png"
        )
        table = pd.read_csv("cycles.csv")
        assert status == 0 and "5 cycles" in out and (tmp_path / "shift.png").stat().st_size
        assert list(table["task"]) == ["'=shelve"] * 5 and table["step: lift"].notna().all()
        assert table["idle"][1:].tolist() == pytest.approx([2] * 4, abs=0.8)
    assert json.loads(command("shift", "shift.npz", "--json")[1])["summary"][0]["count"] == 5
    assert "being read" in command("shift", "watched.jsonl", "--csv", "watched.jsonl")[2]
