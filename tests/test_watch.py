"""Forecasts with no arm: the watch, its outlets and the shift's report."""

import gc
import io
import json
import shutil
import socket
import subprocess
import sys
import threading
import tracemalloc
from contextlib import contextmanager
from functools import cache

import numpy as np
import pandas as pd
import pytest
from devices import need
from rigs import wait_for

import taskprog as tp
from taskprog.datasets import SyntheticPerson, kitchen
from taskprog.evaluation import report_shift
from taskprog.live import Mqtt, Udp, Watch
from taskprog.live.outlets import Lines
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


def lines_of(recording, named):
    for time, pose in zip(recording.times, recording.positions.tolist()):
        yield json.dumps({"time": 1e9 + time, "pose": dict(zip(recording.joints, pose)) if named else pose})


@pytest.mark.parametrize("named", [False, True])
def test_a_pipe_gives_what_a_file_does_and_a_bad_line_is_passed_over(command, monkeypatch, named, caplog):
    taught("cell.taskprog")
    shift().save("shift.npz")
    lines = list(lines_of(shift(), named))
    lines[40:40] = ["", "{oops", '{"time": 3, "pose": [[1, 2, 3]]}']
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\r\n".join(lines).encode("utf-8-sig"))))
    piped, read = (
        list(map(json.loads, command("watch", "cell.taskprog", *f)[1].splitlines())) for f in ((), ["shift.npz"])
    )
    assert [r["type"] for r in piped] == [r["type"] for r in read] and caplog.text.count("passed over") == 2
    assert [r["progress"] for r in of("estimate", piped)] == pytest.approx(
        [r["progress"] for r in of("estimate", read)], abs=0.02
    )


def test_each_line_is_flushed_at_once_and_a_closed_pipe_ends_it_quietly(tmp_path):
    taught(tmp_path / "cell.taskprog")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*MAIN, "watch", tmp_path / "cell.taskprog"], text=True, **pipes) as process:
        first, second, *_ = lines_of(shift(), False)
        print(first, file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["type"] == "estimate"
        process.stdout.close()
        print(second, file=process.stdin, flush=True)
        assert "Traceback" not in process.stderr.read()


@pytest.mark.parametrize(
    ("words", "given", "message"),
    [
        ((), "", "No pose came in"),
        ((), "x,y,z\n1,2,3", "Line 1 is no pose"),
        ((), '{"pose": {"Tail": [1, 2, 3]}}', "none of the joints"),
        (("shift.npz", "--udp", "9000"), "", "127.0.0.1:9000"),
        (("shift.npz", "--mqtt", ""), "", "127.0.0.1:1883"),
        (("shift.npz", "--mqtt", "127.0.0.1", "--topic", "a/#"), "", "without #"),
        (("shift.npz", "--kinect"), "", "both name the source"),
    ],
)
def test_a_mistake_is_one_line(command, monkeypatch, words, given, message):
    taught("cell.taskprog")
    shift().save("shift.npz")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(given.encode())))
    status, out, said = command("watch", "cell.taskprog", *words)
    assert (status, out) == (1, "") and message in said


def test_a_stuck_listener_costs_old_estimates_and_no_event():
    go, written = threading.Event(), io.StringIO()

    class Stuck:
        flush = written.flush

        def write(self, text):
            go.wait()
            written.write(text)

    with Lines(Stuck()) as outlet:
        Watch(Replay(shift()), taught(), clock=SimulatedClock(), on_record=outlet).run()
        go.set()
    records = list(map(json.loads, written.getvalue().splitlines()))
    assert len(of("cycle", records)) == 5 and len(of("estimate", records)) <= 9
    assert [r["sequence"] for r in records] == sorted(r["sequence"] for r in records)


def test_udp_reaches_a_listener_and_does_without_one():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.settimeout(20)
        with Udp(address := f"127.0.0.1:{listener.getsockname()[1]}") as outlet:
            outlet({"type": "cycle", "number": 1})
        assert json.loads(listener.recv(65536)).keys() == {"type", "number", "sequence", "sent", "valid"}
    with Udp(address) as outlet:
        Watch(Replay(shift()), taught(), clock=SimulatedClock(), on_record=outlet).run(seconds=3)


@contextmanager
def broker(port, folder):
    from paho.mqtt import client, enums

    (folder / "broker.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
    heard, listener = [], client.Client(enums.CallbackAPIVersion.VERSION2)
    listener.on_connect = lambda *_: listener.subscribe("line1/#", qos=1)
    listener.on_subscribe = lambda *_: heard.append(("", ""))
    listener.on_message = lambda _, __, message: heard.append((message.topic, message.payload.decode()))
    with subprocess.Popen([MOSQUITTO, "-c", folder / "broker.conf"], stderr=subprocess.DEVNULL) as process:
        try:
            listener.reconnect_delay_set(0.05, 0.05)
            listener.connect_async("127.0.0.1", port)
            listener.loop_start()
            wait_for(lambda: heard)
            yield heard
        finally:
            listener.disconnect()
            listener.loop_stop()
            process.kill()


MOSQUITTO = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")


@pytest.fixture
def port():
    need(MOSQUITTO, "mosquitto")
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def test_mqtt_waits_for_its_broker_without_holding_up_the_watch(port, tmp_path):
    with Mqtt(f"127.0.0.1:{port}", "line1") as outlet:
        Watch(Replay(shift()), taught(), clock=SimulatedClock(), on_record=outlet).run()
        outlet._client.loop_stop()  # so that the listener is there first
        with broker(port, tmp_path) as heard:
            outlet._client.connect_async("127.0.0.1", port)
            outlet._client.loop_start()
            wait_for(lambda: sum(topic == "line1/cycle" for topic, _ in heard) == 5)
            assert ("line1/status", "online") in heard


def test_the_broker_tells_of_a_watch_that_was_killed(port, tmp_path):
    taught(tmp_path / "cell.taskprog")
    shift().save(tmp_path / "shift.npz")
    line = [*MAIN, "watch", "cell.taskprog", "shift.npz", "--mqtt", f"127.0.0.1:{port}", "--topic", "line1"]
    with broker(port, tmp_path) as heard, subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: any(topic == "line1/estimate" for topic, _ in heard), 90)
        finally:
            process.kill()
        wait_for(lambda: heard[-1] == ("line1/status", "offline"))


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
    assert report.idle == pytest.approx(22) and list(report.summary["step"]) == ["whole cycle", "lift"]
    assert report.summary["drift"][0] == pytest.approx(1, abs=0.15)
    odd = report.cycles[report.cycles["departs"] != ""]
    assert dict(zip(odd["cycle"], odd["departs"])) == {4: "slow; slow lift", 6: "no lift", 9: "other motion"}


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
