"""One library in several threads, and one file in several hands."""

import pickle
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import taskprog as tp
from taskprog.datasets import SyntheticPerson, mailroom
from taskprog.modeling import novelty
from taskprog.modeling.library.file import LibraryFile
from taskprog.modeling.library.library import contents_of


@pytest.fixture(scope="module")
def cycles():
    """Junk, normal and priority mail in turn."""
    cycles = mailroom(SyntheticPerson(rate=5), repeats=11).cycles()
    return [tp.Recording(c.positions[:, 3:12], c.times, c.joints[3:12]) for c in cycles]


@pytest.fixture
def file(cycles, tmp_path):
    library = tp.TaskLibrary()
    library.learn(cycles[0], "junk", {"m": 1})
    library.learn(cycles[1], "normal")
    library.save(tmp_path / "cell.taskprog")
    return tmp_path / "cell.taskprog"


def counts(library):
    return {name: task.count for name, task in library.tasks.items()}


def test_a_rename_during_learning_is_kept_and_trackers_do_not_wait(cycles, file, monkeypatch):
    library, inside, go_on, cost = tp.TaskLibrary.load(file), threading.Event(), threading.Event(), novelty.task_cost
    monkeypatch.setattr(novelty, "task_cost", lambda *args: (inside.set(), go_on.wait(), cost(*args))[-1])
    with ThreadPoolExecutor() as pool:
        try:
            learning = pool.submit(library.learn, cycles[3], "junk")
            inside.wait()
            renaming = pool.submit(library.rename, "junk", "waste")
            assert pool.submit(lambda: tp.Tracker(library.copy()) and tp.Tracker(library)).result(timeout=300)
        finally:
            go_on.set()
        learning.result(), renaming.result()
    assert counts(library) == {"waste": 2, "normal": 1}


def test_unsaved_follows_changes_saves_and_undo(cycles, file):
    library = tp.TaskLibrary.load(file)
    before = library.copy()
    library.configure()
    assert not library.unsaved
    assert not tp.TaskLibrary().unsaved
    library.learn(cycles[3])
    assert library.unsaved
    assert pickle.loads(pickle.dumps(library)).unsaved
    library.restore(before)
    assert not library.unsaved
    library.remove("junk")
    library.save(file)
    assert not library.unsaved
    library.restore(before)
    assert library.unsaved
    library.save(file)
    assert counts(tp.TaskLibrary.load(file)) == {"junk": 1, "normal": 1}


def test_a_cycle_taught_again_leaves_no_copy(cycles, file):
    library = tp.TaskLibrary()
    for cycle in cycles[::3]:
        library.learn(cycle, "junk")
    new = library.learn(cycles[1], milestones={"wrong": 1})
    library.save(file)
    library = tp.TaskLibrary.load(file)
    assert not library.forget(cycles[2])
    assert not library.unsaved
    assert [library.forget(cycles[i]) for i in (1, 3, 3, 30)] == [True, True, False, True]  # 3 is no example any more
    assert counts(library) == {"junk": 9}
    assert len(library.tasks["junk"].examples) == 7
    assert library.learn(cycles[1]).task == new.task
    assert library.tasks[new.task].milestones == {}


def teach(number, name=None):
    return lambda library, cycles: library.learn(cycles[number], name)


def call(method, *args, **options):
    return lambda library, cycles: getattr(library, method)(*args, **options)


def two_holders(file, cycles, theirs, mine):
    first, second = tp.TaskLibrary.load(file), tp.TaskLibrary.load(file)
    theirs(first, cycles), mine(second, cycles)
    first.save(file)
    return first, second


@pytest.mark.parametrize("swap", [False, True])
@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (teach(3, "junk"), teach(6, "junk"), {"junk": 3, "normal": 1}),
        (teach(3, "junk"), teach(3, "junk"), {"junk": 2, "normal": 1}),
        (teach(3, "junk"), call("rename", "junk", "waste"), {"waste": 2, "normal": 1}),
        (teach(3, "junk"), call("remove", "normal"), {"junk": 2}),
        (teach(3, "junk"), call("merge", "junk", "normal"), {"junk": 3}),
        (teach(2, "new"), teach(5, "new"), {"junk": 1, "normal": 1, "new": 2}),
        (teach(2), teach(5), {"junk": 1, "normal": 1, "task 1": 1, "task 2": 1}),
        (teach(2), call("configure", clusters=4), {"junk": 1, "normal": 1, "task 1": 1}),
    ],
)
def test_both_holders_changes_survive(file, cycles, a, b, expected, swap):
    first, second = two_holders(file, cycles, *((b, a) if swap else (a, b)))
    for library in (second, first, second):
        library.save(file)
        assert counts(library) == counts(tp.TaskLibrary.load(file)) == expected
        assert len(contents_of(library).lessons) == sum(expected.values())
        assert not library.unsaved
    assert [path.name for path in file.parent.iterdir()] == [file.name]


def test_milestones_and_settings_join(file, cycles):
    first, second = two_holders(
        file, cycles, call("set_milestone", "junk", "a", 2), call("remove_milestone", "junk", "m")
    )
    first.configure(threshold=0.5)
    second.configure(clusters=4)
    first.save(file), second.save(file)
    assert second.tasks["junk"].milestones == pytest.approx({"a": 2}, abs=1e-3)
    assert (second.threshold, second.clusters) == (0.5, 4)


@pytest.mark.parametrize(
    ("theirs", "mine", "message"),
    [
        (call("remove", "junk"), teach(3, "junk"), "'junk' was removed or merged there"),
        (teach(4, "normal"), call("merge", "junk", "normal"), "'normal' was removed or merged here"),
        (call("rename", "junk", "a"), call("rename", "junk", "b"), "the name of 'junk'"),
        (call("remove", "normal"), call("merge", "junk", "normal"), "in one way here"),
        (call("rename", "junk", "a"), call("rename", "normal", "a"), "the name 'a' was given"),
        (call("set_milestone", "junk", "m", 2), call("set_milestone", "junk", "m", 3), "milestone 'm' of 'junk'"),
        (call("configure", threshold=2), call("configure", threshold=3), "the threshold"),
        (call("restore", tp.TaskLibrary()), teach(2), "none of the tasks"),
        (call("restore", tp.TaskLibrary("rpknn")), teach(2), "another method"),
    ],
)
def test_a_conflict_is_named_and_changes_nothing(file, cycles, theirs, mine, message):
    _, library = two_holders(file, cycles, theirs, mine)
    saved, held = file.read_bytes(), counts(library)
    with pytest.raises(tp.TaskprogError, match=message):
        library.save(file)
    assert (file.read_bytes(), counts(library), library.unsaved) == (saved, held, True)
    library.save(file, overwrite=True)
    assert counts(tp.TaskLibrary.load(file)) == held


def test_savers_at_the_same_moment_lose_nothing(cycles, tmp_path):
    file, start = tmp_path / "new.taskprog", threading.Barrier(6)

    def work(number):
        library = LibraryFile(file).library
        start.wait()
        library.learn(cycles[3 * number], "junk")
        start.wait()
        library.save(file)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
    assert counts(tp.TaskLibrary.load(file)) == {"junk": 6}


def test_a_library_replaces_a_file_that_it_never_held(file):
    tp.TaskLibrary().save(file)
    assert not tp.TaskLibrary.load(file).tasks


@pytest.mark.parametrize("seed", range(4))
def test_random_changes_by_three_holders_lose_no_lesson(file, cycles, seed, monkeypatch):
    monkeypatch.setattr(novelty, "task_cost", lambda *_: 2 * novelty.THRESHOLD * rng.random())
    rng, holders = random.Random(seed), [tp.TaskLibrary.load(file) for _ in range(3)]
    fresh, pending, saved, conflicts = cycles[2:], [0, 0, 0], 2, 0
    for step in range(60):
        library = holders[who := rng.randrange(3)]
        task, other, action = rng.choice([*library.tasks]), rng.choice([*library.tasks]), rng.randrange(8)
        if action < 3 and fresh:
            library.learn(fresh.pop(), rng.choice([task, f"new {step % 3}", None]))
            pending[who] += 1
        elif action == 3:
            library.rename(task, f"name {step}")
        elif action == 4 and task != other and step % 2:
            library.merge(task, other)
        elif action > 4:
            try:
                library.save(file)
                saved += pending[who]
            except tp.TaskprogError:
                conflicts += 1
                library.restore(tp.TaskLibrary.load(file))
            pending[who] = 0
            assert sum(counts(tp.TaskLibrary.load(file)).values()) == saved
    assert conflicts < 8 < saved
