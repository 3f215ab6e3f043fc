"""The synthetic generators, and UI-PRMD from a folder and from a loopback server."""

import gzip
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pooch
import pytest

import taskprog as tp
from taskprog.datasets import SyntheticPerson, kitchen, mailroom, ui_prmd
from taskprog.datasets.shifts import KITCHEN_TASKS, MAILROOM_TASKS
from taskprog.motion.joints import BONES, KINECT_JOINTS

HAND = KINECT_JOINTS.index("HandLeft")


@pytest.mark.parametrize("seed", range(4))
def test_bones_keep_their_lengths_and_motion_is_smooth(seed):
    person = SyntheticPerson(seed, noise=0, dropout=0, hesitation=0.3)
    positions = kitchen(person, tasks=KITCHEN_TASKS + MAILROOM_TASKS).positions
    ends = positions[:, [[KINECT_JOINTS.index(joint) for joint in bone] for bone in BONES]]
    assert np.ptp(np.linalg.norm(ends[:, :, 0] - ends[:, :, 1], axis=-1), axis=0).max() < 1e-9
    assert np.linalg.norm(np.diff(positions, axis=0), axis=-1).max() * 30 < 4
    assert np.linalg.norm(np.diff(positions, 2, axis=0), axis=-1).max() * 30**2 < 30


def test_a_seed_fixes_the_person_and_a_take_the_day():
    assert np.array_equal(mailroom(3).positions, mailroom(3).positions, equal_nan=True)
    monday, tuesday, other = SyntheticPerson(3), SyntheticPerson(3, take=1), SyntheticPerson(4)
    assert np.array_equal(monday.ready_pose, tuesday.ready_pose)
    assert not np.allclose(monday.ready_pose, other.ready_pose, atol=0.01)
    assert monday.perform("normal").duration != tuesday.perform("normal").duration


def test_thinking_varies_between_people_and_cycles():
    people = [SyntheticPerson(seed, rate=4, dropout=0) for seed in range(150)]
    seconds = np.array([[(person.perform("normal").states == "work").sum() / 4 for _ in range(2)] for person in people])
    logs = np.log(seconds)
    assert seconds.mean() == pytest.approx(15, rel=0.07)
    assert np.cov(logs.T)[0, 1] ** 0.5 == pytest.approx(0.25, abs=0.05)
    assert np.diff(logs).std() / 2**0.5 == pytest.approx(0.2, abs=0.03)


def test_the_truth_follows_the_cycles():
    shift = mailroom(SyntheticPerson(2, hesitation=1))
    assert (shift.states[shift.spans[0, 1] : shift.spans[1, 0]] == "idle").all()
    for cycle in shift.cycles():
        assert list(dict.fromkeys(cycle.states)) == ["take", "work", "place", "return"]
        assert (cycle.progress[0], cycle.progress[-1]) == (0, 1)
        steps = np.diff(cycle.progress)
        assert steps.min() == 0 and 0.9 < np.diff(cycle.times)[steps == 0].sum() < 3.1


def test_a_person_waits_at_the_handover_point_with_a_noisy_sensor():
    person = SyntheticPerson(5, dropout=0.05)
    person.perform("junk")
    waiting = person.wait(60)
    assert np.linalg.norm(np.nanmean(waiting.positions[:, HAND], axis=0) - person.handover_point) < 0.03
    assert np.nanstd(waiting.positions[:, HAND, 0]) == pytest.approx(0.004, rel=0.2)
    assert np.isnan(waiting.positions).mean() == pytest.approx(0.05, abs=0.02)
    assert 1 - len(waiting) / 1800 == pytest.approx(0.05, abs=0.02)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: mailroom(-1), "seed is -1"),
        (lambda: mailroom(tasks=["parcel"]), "'parcel'.*junk"),
        (lambda: mailroom(repeats=0), "no cycle"),
        (lambda: mailroom(wait=-1), "wait is -1"),
        (lambda: SyntheticPerson(rate=0), "rate is 0"),
        (lambda: ui_prmd(11), "person is 11"),
        (lambda: ui_prmd(tasks=["jump"]), "jump.*squat"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(tp.TaskprogError, match=cause):
        call()


def test_the_example_files_open_and_say_that_they_are_synthetic():
    paths = sorted((Path(__file__).parents[1] / "data").glob("synthetic_*"))
    assert paths
    for recording in map(tp.read_recording, paths):
        assert recording.person.startswith("synthetic") and recording.labels


@pytest.fixture
def published(tmp_path):
    """Two made-up repetitions of person 2's side lunge, gzipped, in the published layout."""
    for repeat, frames in (1, 3), (2, 5):
        for kind, row in ("Positions", "0,10,0"), ("Angles", "0,0,0"):
            path = tmp_path / "Kinect" / kind / f"m04_s02_e0{repeat}_{kind.lower()}.txt.gz"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(gzip.compress((",".join([row] * 22) + "\n").encode() * frames))
    return tmp_path / "Kinect"


def test_ui_prmd_from_a_folder(published):
    recording = ui_prmd(2, folder=published.parent)
    assert (recording.spans.tolist(), recording.labels) == ([[0, 3], [3, 8]], ("side_lunge",) * 2)
    with pytest.raises(tp.TaskprogError, match="has no file"):
        ui_prmd(1, folder=published)
    damaged = published / "Angles" / "m04_s02_e01_angles.txt.gz"
    damaged.write_bytes(damaged.read_bytes()[:-9])
    with pytest.raises(tp.TaskprogError, match=damaged.name):
        ui_prmd(2, folder=published)


@pytest.fixture
def server(published, tmp_path, monkeypatch):
    monkeypatch.setenv("TASKPROG_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(SimpleHTTPRequestHandler, "log_message", lambda *_: None)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=published)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server.fetch = partial(ui_prmd, 2, tasks=["side_lunge"], url=f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


def test_ui_prmd_is_fetched_once_and_quietly(published, server, capfd, monkeypatch):
    logged = []
    monkeypatch.setattr(pooch.get_logger(), "handle", logged.append)
    fetched = server.fetch(repeats=2)
    assert not logged and not capfd.readouterr().err
    assert np.array_equal(fetched.positions, ui_prmd(2, folder=published).positions)
    with pytest.raises(tp.TaskprogError, match=r"Cannot fetch m04_s02_e03.*folder="):
        server.fetch(repeats=3)
    shutil.rmtree(published)
    assert np.array_equal(server.fetch(repeats=2).positions, fetched.positions)


def test_ui_prmd_keeps_no_sign_in_page(published, server, tmp_path):
    served, cached = (root / "Angles" / "m04_s02_e01_angles.txt.gz" for root in (published, tmp_path / "cache"))
    good = served.read_bytes()
    served.write_bytes(b"<html>Sign in</html>")
    with pytest.raises(tp.TaskprogError, match="sign-in page"):
        server.fetch(repeats=1)
    assert not cached.exists()
    served.write_bytes(good)
    cached.parent.mkdir(exist_ok=True)
    cached.write_bytes(b"<html>Sign in</html>")
    assert len(server.fetch(repeats=1)) == 3 and cached.read_bytes() == good


def test_ui_prmd_matches_the_converted_set(shared):
    converted = tp.read_recording(shared / "data" / "ui_prmd" / "p01.npz")
    expected = [cycle for cycle in converted.cycles() if cycle.labels == ("shoulder_abduction",)]
    first, second = ui_prmd(folder=shared / "samples" / "ui_prmd_raw").cycles()
    for cycle, reference in zip((first, second), expected):
        assert (cycle.joints, cycle.labels) == (reference.joints, reference.labels)
        np.testing.assert_allclose(cycle.positions, reference.positions, atol=1e-4)
