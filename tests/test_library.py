"""Editing a library, and its file."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import taskprog as tp
from taskprog.datasets import SyntheticPerson, kitchen, mailroom
from taskprog.modeling.library import store
from taskprog.modeling.task import MAX_EXAMPLES

TASKS = ["floor_handover", "counter_handover", "cabinet_handover"]
VERSION_1 = Path(__file__).parent / "formats" / "library-v1.taskprog"


@pytest.fixture(scope="module")
def cycles():
    return kitchen(0, tasks=TASKS, repeats=2).cycles()


@pytest.fixture
def library(cycles):
    library = tp.TaskLibrary()
    for cycle in cycles:
        library.learn(cycle)
    return library


def counts(library):
    return {name: task.count for name, task in library.tasks.items()}


def test_cycles_are_filed_without_their_labels(library):
    assert counts(library) == {"task 1": 2, "task 2": 2, "task 3": 2}


def test_a_name_overrules_the_cost(library, cycles):
    assert library.learn(cycles[0], "stamp").is_new
    lesson = library.learn(cycles[1], "stamp")
    assert not lesson.is_new
    assert lesson.cost > library.threshold


def test_rename_remove_and_merge(library, cycles):
    before = library.copy()
    library.rename("task 1", "=floor <b>")
    library.merge("=floor <b>", "task 2")
    library.remove("task 3")
    assert counts(library) == {"=floor <b>": 4}
    assert library.learn(cycles[1]).task == "=floor <b>"
    assert library.learn(cycles[2]).task == "task 4"
    library.restore(before)
    assert counts(library) == {"task 1": 2, "task 2": 2, "task 3": 2}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.remove("stamp"), "no task named 'stamp'. The tasks are: task 1, task 2, task 3"),
        (lambda x: x.rename("task 1", "task 2"), "already a task named"),
        (lambda x: x.rename("task 1", " "), "cannot name a task"),
        (lambda x: x.rename("task 1", "two\nlines"), "cannot name a task"),
        (lambda x: x.merge("task 1", "task 1"), "with itself"),
        (lambda x: x.configure(threshold=-1), "threshold is -1"),
        (lambda x: x.configure(clusters=2.5), "clusters is 2.5"),
        (lambda x: x.save(Path("no", "such", "folder")), "Cannot write"),
        (lambda x: tp.TaskLibrary("dtw"), "Choose bayes or rpknn"),
        (lambda x: tp.TaskLibrary(joints="Head"), "at least two"),
        (lambda x: tp.TaskLibrary(midpoint=[0, 1]), "x, y and z"),
        (lambda x: tp.TaskLibrary.load("absent.taskprog"), "Cannot read absent.taskprog"),
        (lambda x: tp.Tracker(x, method="magic"), "Unknown method 'magic'"),
        (lambda x: tp.Tracker("cell.taskprog"), "needs a TaskLibrary"),
    ],
)
def test_mistakes_are_named(library, call, message):
    with pytest.raises(tp.TaskprogError, match=message):
        call(library)
    assert counts(library) == {"task 1": 2, "task 2": 2, "task 3": 2}


def test_many_cycles_leave_a_small_library(tmp_path):
    library, sizes = tp.TaskLibrary(), []
    people = [SyntheticPerson(seed, rate=10, hesitation=0.1) for seed in range(4)]
    for i in range(240):
        library.learn(people[i // 60].perform(TASKS[i % 3]))
        if i in (29, 239):
            library.save(tmp_path / "cell.taskprog")
            sizes.append((tmp_path / "cell.taskprog").stat().st_size)
    assert len(library) == 3
    assert sum(counts(library).values()) == 240
    assert all(len(task.examples) == MAX_EXAMPLES for task in library.tasks.values())
    assert sizes[1] < 1.5 * sizes[0]


@pytest.mark.parametrize(("named", "tasks"), [(False, 1), (True, 2)])
def test_a_duplicate_is_regrouped_away_unless_it_is_named(cycles, named, tasks):
    library, person = tp.TaskLibrary(threshold=1e-6), SyntheticPerson(0, take=1)
    library.learn(cycles[0])
    assert library.learn(cycles[3], "mine" if named else None).is_new
    library.configure(threshold=1)
    for _ in range(4):
        library.learn(person.perform(TASKS[0]))
    assert len(library) == tasks
    assert sum(counts(library).values()) == 6


@pytest.mark.parametrize("held", [None, "named", "merged"])
def test_near_twins_come_apart_once_both_are_repeated_unless_the_user_joined_them(held):
    twins = kitchen(0, tasks=["counter_handover", "cabinet_handover"], repeats=4).cycles()
    library = tp.TaskLibrary()
    library.learn(twins[0])
    wide = 1.2 * library.costs(twins[1])["task 1"]
    library.configure(threshold=1e-6 if held == "merged" else wide)
    library.learn(twins[1])
    if held:
        library.rename("task 1", "mine") if held == "named" else library.merge("task 1", "task 2")
    assert len(library) == 1
    library.configure(threshold=wide)
    for cycle in twins[2:]:
        library.learn(cycle)
    assert list(counts(library).values()) == ([8] if held else [4, 4])
    assert library.forget(twins[3]) and sum(counts(library).values()) == 7


@pytest.mark.parametrize(("size", "tasks"), [(1.0, 2), (1.1, 1)])
def test_two_ways_of_working_are_one_task_if_two_bodies_account_for_them(size, tasks):
    twins = kitchen(0, tasks=["counter_handover", "cabinet_handover"], repeats=4).cycles()
    library = tp.TaskLibrary()
    library.learn(twins[0])
    library.configure(threshold=library.costs(twins[1])["task 1"] / 0.65)
    for number, cycle in enumerate(twins[1:], 1):
        library.learn(tp.Recording(cycle.positions * size ** (number % 2), cycle.times, cycle.joints))
    assert len(library) == tasks


def test_no_short_task_is_filed_under_a_long_one():
    library = tp.TaskLibrary()
    for cycle in mailroom(0).cycles():
        library.learn(cycle, cycle.labels[0])
    short = [cycle for cycle in kitchen(0).cycles() if cycle.duration < 8]
    assert len(short) >= 5 and all(min(library.costs(cycle).values()) > library.threshold for cycle in short)


def test_a_version_1_file_opens_whole():
    library = tp.TaskLibrary.load(VERSION_1)
    assert counts(library) == {"étagère": 2, "task 1": 1}
    assert (library.method, library.threshold, library.neighbours, library.clusters) == ("bayes", 0.9, 5, 4)
    assert library.joints == ("SpineBase", "Head", "HandLeft", "HandRight")
    first = library.tasks["étagère"].examples[0]
    tracker = tp.Tracker(library)
    *_, last = map(tracker.update, first.positions, first.times)
    assert last.task == "étagère"
    assert last.progress > 0.95


def rewritten(path, **changes):
    """The version 1 file with other values in its index."""
    with zipfile.ZipFile(VERSION_1) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            index = name == "library.json"
            new.writestr(name, json.dumps(json.loads(old.read(name)) | changes) if index else old.read(name))
    return path


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    with pytest.raises(tp.TaskprogError, match=r"format version 4, from a newer taskprog.*Upgrade"):
        tp.TaskLibrary.load(rewritten(tmp_path / "new.taskprog", format=4))


@pytest.mark.parametrize("key", ["format", "method", "threshold", "joints", "midpoint", "clusters", "recent", "tasks"])
@pytest.mark.parametrize("value", ["text", [[7]], {"a": 1}, float("nan")])
def test_a_senseless_index_is_called_damaged(tmp_path, key, value):
    with pytest.raises(tp.TaskprogError, match="damaged"):
        tp.TaskLibrary.load(rewritten(tmp_path / "odd.taskprog", **{key: value}))


def test_truncated_or_garbled_files_give_an_error_or_the_right_data(tmp_path):
    rng, whole, path, refused = np.random.default_rng(0), VERSION_1.read_bytes(), tmp_path / "x.taskprog", 0
    tp.TaskLibrary.load(VERSION_1).save(tmp_path / "right")
    for trial in range(1500):
        data = bytearray(whole[: rng.integers(len(whole))] if trial % 5 == 0 else whole)
        # The directory at the end is small, and is where most of the reader's decisions are made.
        for at in rng.integers(len(whole) - 300 if trial % 2 else 0, len(whole), rng.integers(1, 4)):
            data[at : at + 1] = rng.bytes(1)
        path.write_bytes(data)
        try:
            tp.TaskLibrary.load(path).save(path)
            assert path.read_bytes() == (tmp_path / "right").read_bytes()
        except tp.TaskprogError:
            refused += 1
    assert 750 < refused < 1500


def test_a_file_past_the_limit_is_refused_unread(library, tmp_path, monkeypatch):
    library.save(tmp_path / "big.taskprog")
    monkeypatch.setattr(store, "MAX_BYTES", 1000)
    monkeypatch.delattr(zipfile.ZipFile, "open")
    for call in (tp.TaskLibrary.load, library.save):
        with pytest.raises(tp.TaskprogError, match="too large"):
            call(tmp_path / "big.taskprog")


def test_a_killed_save_leaves_the_old_file_whole(library, tmp_path):
    path = tmp_path / "cell.taskprog"
    library.save(path)
    program = (
        "import os, sys, zipfile, taskprog as tp; library = tp.TaskLibrary.load(sys.argv[1]); library.remove('task 1');"
        "zipfile.ZipFile._write_end_record = lambda self: (self.fp.flush(), os._exit(9)); library.save(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", program, path], check=False).returncode == 9
    assert counts(tp.TaskLibrary.load(path)) == counts(library)


def test_a_name_that_breaks_a_line_is_refused(tmp_path):
    with zipfile.ZipFile(VERSION_1) as archive:
        tasks = json.loads(archive.read("library.json"))["tasks"]
    tasks[0]["name"] = "a\r=1+1"
    with pytest.raises(tp.TaskprogError, match="a name is one printable line"):
        tp.TaskLibrary.load(rewritten(tmp_path / "odd.taskprog", tasks=tasks, recent=[]))


def places(value):
    """Each (container, key) in parsed JSON."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_fuzzed_index_gives_an_error_or_a_library_that_saves(tmp_path, version):
    odd = ["NaN", "Infinity", "1" + "0" * 400, "-1", "0", "1e300", "true", "null", '""', '"a\\r=1"', '"\\ud800"', "[]"]
    odd += ["{}", "[" * 5000 + "]" * 5000, "2147483648", "1.5", '"task 1"']
    rng, path, refused = np.random.default_rng(version), tmp_path / "odd.taskprog", 0
    with zipfile.ZipFile(VERSION_1.with_stem(f"library-v{version}")) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for _ in range(300):
        index = json.loads(members["library.json"])
        container, key = (found := list(places(index)))[rng.integers(len(found))]
        container[key] = "HERE"
        with zipfile.ZipFile(path, "w") as archive:
            text = json.dumps(index).replace('"HERE"', odd[rng.integers(len(odd))])
            for name, data in (members | {"library.json": text}).items():
                archive.writestr(name, data)
        try:
            library = tp.TaskLibrary.load(path)
        except tp.TaskprogError as error:
            refused += 1
            assert str(error).isprintable()
            continue
        library.save(path)
        assert counts(tp.TaskLibrary.load(path)) == counts(library)
    assert 200 < refused < 300


def test_odd_names_that_could_always_be_saved_still_open(cycles, tmp_path):
    joints = ["a\nb", "\ud800", "x" * 300]
    library = tp.TaskLibrary(midpoint=[0, 1e300, 0], threshold=1e-300)
    for name in (" padded ", "\u200b", "é" * 200, "\U000e0fff"):
        library.learn(tp.Recording(cycles[0].positions[:, 9:12], cycles[0].times, joints), name)
    library.save(tmp_path / "odd.taskprog")
    loaded = tp.TaskLibrary.load(tmp_path / "odd.taskprog")
    assert (list(loaded.joints), counts(loaded)) == (joints, counts(library))
