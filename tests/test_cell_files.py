import json
import math
import pathlib
import random
import re
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from cells import PATH, Worker, letters, make_cell, taught

from taskprog import TaskLibrary, TaskprogError, read_recording
from taskprog.live import RobotPlace, Setup, read_handovers
from taskprog.pacing import AuxiliaryJob, Linear, Policy, Pull, ReadyPose
from taskprog.robot import SimulatedArm
from taskprog.sensors import SimulatedClock

FORMATS = pathlib.Path(__file__).parent / "formats"


def test_the_log_reads_back_as_the_shift_that_was_worked(tmp_path):
    log, seen = tmp_path / "shift.jsonl", []
    with make_cell(taught(), log=log, on_frame=lambda pose, time: seen.append((time, pose))) as cell:
        handovers = cell.run(handovers=2)
        cell.discard_last_cycle()
        handovers += cell.run(handovers=1)
    recording, (times, poses) = read_recording(log), zip(*seen)
    assert read_handovers(log) == list(handovers)
    assert recording.times.tolist() == list(times) and np.allclose(recording.positions, poses, atol=1e-4)
    kept = [letters().cycles()[n].duration for n in (0, 2)]
    assert [cycle.duration for cycle in recording.cycles()] == pytest.approx(kept, abs=0.11)
    assert recording.labels == ("junk", "junk")
    assert TaskLibrary().learn(recording.cycles()[0]).is_new

    records = [json.loads(line) for line in log.read_text(encoding="utf-8").splitlines()[1:]]
    assert {record["type"] for record in records} == {
        "announce",
        "frame",
        "state",
        "ready",
        "arrived",
        "handover",
        "cycle",
        "discard",
    }
    assert max(record.get("progress", 0) for record in records) > 0.9


def test_a_kill_loses_no_frame_that_the_cell_had_seen(tmp_path):
    script = """
import os, sys
from taskprog.live import simulated_cell
from taskprog.sensors import SimulatedClock
simulated_cell(log=sys.argv[1], clock=SimulatedClock(), on_frame=lambda pose, time: time > 3 and os._exit(9)).run()
"""
    log = tmp_path / "shift.jsonl"
    assert subprocess.run([sys.executable, "-c", script, log]).returncode == 9
    assert read_recording(log).times[-1] > 3


def test_a_log_cut_off_anywhere_keeps_all_before_the_cut(tmp_path):
    whole, torn = (FORMATS / "log-v1.jsonl").read_bytes(), tmp_path / "torn.jsonl"
    for size in range(1000, len(whole), 997):
        torn.write_bytes(whole[:size])
        assert len(read_recording(torn)) == whole[: whole.rindex(b"\n", 0, size)].count(b'"frame"')


def test_a_log_of_version_1_opens():
    recording, handovers = read_recording(FORMATS / "log-v1.jsonl"), read_handovers(FORMATS / "log-v1.jsonl")
    assert recording.joints == ("Head", "SpineBase", "HandLeft", "HandRight") and len(recording.spans) == 1
    assert [(h.number, h.policy, h.user_wait > 0) for h in handovers] == [(1, "jit", True), (2, "jit", True)]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"version":1', '"version":99', "newer"),
        ("taskprog-log", "diary", "not a cell's log"),
        ('"type":"handover","number":1,"started":', '"type":"handover","number":1,"begun":', "damaged at line"),
        ('"arrived":', '"arrived":NaN,"was":', "arrived.*finite"),
        ('"policy":"jit"', '"policy":"a\\r=1+1"', "policy"),
        ('{"type":"state"', '{"type":state"', "damaged at line 2"),
    ],
)
def test_a_bad_log_is_refused_in_words(tmp_path, old, new, words):
    log = tmp_path / "bad.jsonl"
    log.write_text((FORMATS / "log-v1.jsonl").read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    with pytest.raises(TaskprogError, match=words):
        read_handovers(log)


def test_a_folder_gets_a_log_for_each_run(tmp_path):
    cell = make_cell(log=tmp_path / "logs")
    for _ in range(2):
        with cell:
            cell.run(seconds=1)
    assert len(list((tmp_path / "logs").glob("*.jsonl"))) == 2


def test_a_saved_setup_moves_with_its_library_and_runs_the_same(tmp_path):
    (folder := tmp_path / "cell").mkdir()
    taught().save(folder / "mail.taskprog")
    parts = {
        "policy": Linear(1.5),
        "method": "rpknn",
        "triggers": [ReadyPose.teach(letters())],
        "auxiliary": AuxiliaryJob([PATH.pose(0), PATH.pose(0.05)], until=0.1),
        "robot_place": RobotPlace((1, 2, 3), 0.5),
    }
    with make_cell(taught(), speed=0.7, learning=False, max_absence=math.inf, **parts) as cell:
        Setup.of(cell, folder / "mail.taskprog").save(folder / "cell.toml")
        expected = cell.run(100, handovers=2)
    setup = Setup.load(folder.rename(tmp_path / "moved") / "cell.toml")
    with setup.cell(Worker(), SimulatedArm(joints=PATH.pose(0)), clock=SimulatedClock(), rate=10) as again:
        assert again.run(100, handovers=2) == expected and len(expected) == 2
    assert again.robot_place == parts["robot_place"] and not again.learning and again.max_absence == math.inf


def test_a_setup_of_version_1_opens_and_so_does_a_path_alone():
    setup = Setup.load(FORMATS / "cell-v1.toml")
    assert (setup.policy.impatience, setup.speed, setup.learning, setup.library.name) == (
        3,
        0.5,
        False,
        "mail.taskprog",
    )
    assert [type(trigger) for trigger in setup.triggers] == [ReadyPose, Pull] and setup.auxiliary.until == 0.3
    assert Setup.load(FORMATS / "path-v1.toml").speed == 0.25


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("version = 1\nlibrary", "version = 99\nlibrary", "Upgrade"),
        ("speed = 0.5", "sped = 0.5", "sped"),
        ("speed = 0.5", 'speed = "slow"', "speed.*number"),
        ("speed = 0.5", "speed = 0,5", "not valid TOML"),
        ("learning = false", 'learning = "no"', "learning"),
        ('name = "jit"', 'name = "quick"', "no policy 'quick'"),
        ('name = "jit"', 'name = "linear"', "impatience"),
        ("force = 6.0", "force = -6.0", "pull is -6.0 N"),
        ("Head = [", 'Head = ["up", ', "ready_pose.joints.Head"),
        ("speed = 0.5", "speed = nan", "speed is nan"),
        ("speed = 0.5", "max_absence = nan", "max_absence is nan"),
    ],
)
def test_a_mistake_in_a_setup_is_named(tmp_path, old, new, words):
    file = tmp_path / "cell.toml"
    file.write_text((FORMATS / "cell-v1.toml").read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    with pytest.raises(TaskprogError, match=f"cell.toml.*{words}"):
        Setup.load(file)


def test_a_policy_of_ones_own_is_not_saved_as_something_else(tmp_path):
    class Mine(Policy):
        def target(self, situation):
            return 1.0

    with pytest.raises(TaskprogError, match="cannot be saved"):
        Setup(PATH, policy=Mine()).save(tmp_path / "cell.toml")


def test_the_later_logs_and_set_ups_open():
    for version in (2, 3):
        assert read_handovers(log := FORMATS / f"log-v{version}.jsonl") and len(read_recording(log)) > 1
    assert read_recording(log).events[0][0] == "scan" and list(read_recording(log).signals) == ["items"]
    setup = Setup.load(FORMATS / "cell-v3.toml")
    assert setup.deliveries[0].repeat and not setup.policy.adapt


def test_a_setup_of_version_2_opens():
    assert Setup.load(FORMATS / "cell-v2.toml").max_absence == 120
    assert Setup.load(FORMATS / "cell-v1.toml").max_absence == 3


@pytest.mark.parametrize("room", [1, 150, 700])
def test_a_studys_run_stops_on_a_full_disk_and_resumes_with_a_whole_log(tmp_path, room):
    resource = pytest.importorskip("resource")
    log, limits = tmp_path / "shift.jsonl", resource.getrlimit(resource.RLIMIT_FSIZE)
    with make_cell(log=log, learning=False, participant="P01") as cell:
        cell.run(seconds=12)
        resource.setrlimit(resource.RLIMIT_FSIZE, (log.stat().st_size + room, limits[1]))  # the write is cut short
        try:
            for _ in range(2):
                cell.enable()
                with pytest.raises(TaskprogError, match="Cannot write to the log"):
                    cell.run(seconds=5)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert cell.snapshot.state == "stopped" and cell.arm.state.at_rest
        cell.enable()
        handovers = cell.run(handovers=2)
    records = [json.loads(line) for line in log.read_text(encoding="utf-8").splitlines()]
    assert any("Cannot write" in record.get("message", "") for record in records)
    assert read_handovers(log) == list(handovers) and len(read_recording(log).spans) == 1


def test_another_run_goes_on_through_a_full_disk_and_its_log_loses_no_handover(tmp_path, caplog):
    resource = pytest.importorskip("resource")
    log, limits = tmp_path / "shift.jsonl", resource.getrlimit(resource.RLIMIT_FSIZE)
    with make_cell(log=log, learning=False) as cell:
        cell.run(seconds=12)
        resource.setrlimit(resource.RLIMIT_FSIZE, (log.stat().st_size + 50, limits[1]))
        said = []
        try:
            handovers = cell.run(handovers=2, on_handover=lambda _: said.append(cell.snapshot.message))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        handovers += cell.run(handovers=1)
    assert len(said) == 2 and all("Cannot write to the log" in words for words in said)
    assert caplog.text.count("the cell goes on") == 1 and read_handovers(log) == list(handovers)


def test_a_log_with_a_torn_record_in_the_middle_loses_only_that(tmp_path):
    lines, log = (FORMATS / "log-v1.jsonl").read_bytes().splitlines(keepends=True), tmp_path / "torn.jsonl"
    torn = next(number for number, line in enumerate(lines) if number > 20 and b'"frame"' in line)
    log.write_bytes(b"".join([*lines[:torn], lines[torn][:45], *lines[torn + 1 :]]))
    assert len(read_recording(log)) == len(read_recording(FORMATS / "log-v1.jsonl")) - 1


NASTY = ["NaN", "nan", "Infinity", "-inf", "1e308", "-1", "0", "1" + "0" * 400, "9" * 5000, "null", "true", '""', "[]"]
NASTY += ["{}", '"a\\r=1+1"', '"\\u0000"', '"\\ud800"', "[" * 3000 + "]" * 3000, "[[1, 2], 3]", "2024-01-01", "1e-320"]


def mutations(file, count, until=None):
    """The file with one value replaced, again and again. Every key is as likely as any other."""
    text, rng, places = file.read_text(encoding="utf-8"), random.Random(0), {}
    for match in re.finditer(r'(\w+)"? ?[:=] ?(?:\[\s*)*("[^"]*"|[\w.+-]+)', text[: until and text.index(until)]):
        places.setdefault(match[1], []).append(match.span(2))
    for _ in range(count):
        start, stop = rng.choice(rng.choice(list(places.values())))
        yield text[:start] + rng.choice(NASTY) + text[stop:]


def test_a_mangled_log_is_refused_or_gives_finite_waits_and_printable_names(tmp_path):
    log, read = tmp_path / "log.jsonl", 0
    for text in mutations(FORMATS / "log-v1.jsonl", 500):
        log.write_text(text, encoding="utf-8")
        with suppress(TaskprogError):
            for handover in read_handovers(log):
                assert math.isfinite(handover.robot_wait + (handover.user_wait or 0) + handover.arm_busy)
                assert f"{handover.task}{handover.policy}".isprintable()
        with suppress(TaskprogError):
            assert "".join(read_recording(log).labels or "").isprintable()
            read += 1
    assert 0 < read < 500


def test_a_mangled_setup_is_refused_or_builds_a_cell(tmp_path):
    file, built = tmp_path / "cell.toml", 0
    for text in mutations(FORMATS / "cell-v2.toml", 400, until="[path]"):
        file.write_text(text, encoding="utf-8")
        with suppress(TaskprogError):
            Setup.load(file).cell(Worker(), SimulatedArm())
            built += 1
    assert 0 < built < 400
