"""Seeded random sequences of a user's actions, restarts and failing writes, against the widgets' models."""

import random
import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from screen import Disk, Screen

import taskprog as tp
from taskprog.datasets import kitchen
from taskprog.live.takes.marks import Marking
from taskprog.live.takes.session import Session
from taskprog.modeling.example import make_example
from taskprog.modeling.library.draft import Change, Draft
from taskprog.modeling.library.file import LibraryFile
from taskprog.modeling.library.library import contents_of
from taskprog.views import Recorder

FILE = Path("cell.taskprog")
NAMES = ["a", "b", "c", "task 1", "task 2"]
SEEDS = range(3)


def thinned(shift):
    """At 10 Hz and with no names, which is quick to teach."""
    return tp.Recording(shift.positions[::3], shift.times[::3], shift.joints, shift.spans // 3)


SHIFTS = [thinned(kitchen(seed, tasks=["towel_wipe", "counter_handover"])) for seed in (1, 2)]


@pytest.fixture
def disk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Disk(monkeypatch)


def held(library):
    return {name: (task.count, [(e.key, e.milestones) for e in task.examples]) for name, task in library.tasks.items()}


def on_disk():
    return tp.TaskLibrary.load(FILE) if FILE.exists() else tp.TaskLibrary()


def meddle(dice):
    """What another notebook might do to the library's file."""
    library = on_disk()
    if dice.random() < 0.15:
        FILE.unlink(missing_ok=True)
    elif library.tasks:
        task, other = dice.choices(list(library.tasks), k=2)
        dice.choice(
            [
                lambda: library.rename(task, dice.choice(NAMES)),
                lambda: library.merge(task, other),
                lambda: library.remove(task),
            ]
        )()
        library.save(FILE)


def edit(dice, take):
    frame = dice.randrange(len(take.frames))
    border = dice.choice(take.borders or [0])
    dice.choice(
        [
            lambda: take.mark(frame),
            lambda: take.delete(frame),
            lambda: take.move(border, border + dice.randint(-4, 4)),
            lambda: take.name(frame, dice.choice(["", *NAMES])),
            lambda: take.name(frame, dice.choice(["", *NAMES])),
            lambda: take.set_milestone(frame, dice.choice("xy")),
            lambda: take.remove_milestone(frame),
        ]
    )()


def fresh_session(shift=None):
    session = Session(Path("takes"), LibraryFile(FILE))
    session.open(shift) if shift else session.pick_up()
    return session


@pytest.mark.parametrize("seed", SEEDS)
def test_the_recorder_loses_nothing_adds_no_copies_and_tells_the_truth(disk, seed):
    dice, shift = random.Random(seed), SHIFTS[0]
    session, marks = fresh_session(shift), {}
    keys = {shift: set() for shift in SHIFTS}  # of every cycle that each take has ever offered
    for _ in range(60):
        action = dice.choice(["edit"] * 6 + ["teach"] * 3 + ["undo", "undo", "meddle", "open", "restart"])
        disk.full = {ending for ending in (".npz", ".taskprog", ".json") if dice.random() < 0.15}
        before = held(on_disk())
        try:
            if action == "edit":
                edit(dice, session.take)
            elif action == "undo":
                session.take.undo()
            elif action == "meddle":
                meddle(dice)
            elif action == "open":
                disk.full -= {".json"}
                session.keep()
                session.open(shift := dice.choice(SHIFTS))
            elif action == "restart" and all(status.tone == "good" for status in session.saving()):
                session = fresh_session(shift)
            elif action == "teach":
                session.teach()
        except tp.TaskprogError:
            action = "failed"
            assert held(on_disk()) == before
        session.keep()
        session.catch_up()

        library, (verdicts, dropped) = on_disk(), session.teaching.review()
        assert held(session.file.library) == held(library)
        if action in ("open", "restart"):
            assert session.take.marking == marks.get(shift, Marking.of(shift))
        marks[shift] = session.take.marking
        if session.kept.status().words.startswith("Saved"):
            assert Marking.of(tp.read_recording(session.kept.file)) == session.take.marking
        assert session.kept.saved or ".npz" in disk.full

        tasks, marked = {lesson.key: lesson.task for lesson in contents_of(library).lessons}, set()
        for cycle, verdict in zip(session.take.recording().cycles(), verdicts, strict=True):
            with suppress(tp.TaskprogError):
                marked.add(key := make_example(cycle).key)
                assert verdict.task == tasks.get(key)
        keys[shift] |= marked
        assert max(Counter(lesson.key for lesson in contents_of(library).lessons).values(), default=1) == 1
        assert sum(task.count for task in library.tasks.values()) == len(tasks)
        assert dropped == len(keys[shift] & tasks.keys() - marked)
        if action == "teach":
            assert keys[shift] & tasks.keys() == marked
            assert "Not taught yet" not in session.untaught().words


@pytest.mark.parametrize("seed", range(6))
def test_files_hold_what_the_screen_last_said_and_no_task_goes_unasked(disk, seed):
    dice, file = random.Random(seed), Path("shift.npz")
    SHIFTS[0].save(file)
    screen, shown = Screen(Recorder(file, FILE)), {}
    for step in range(40):
        action = dice.choice(["edit"] * 4 + ["save", "save as", "copy", "rename", "teach", "undo", "open", "restart"])
        tasks, session = sum(task.count for task in on_disk().tasks.values()), screen.view._session
        if action == "edit":
            screen.view._act(lambda session=session: edit(dice, session.take))
        elif action in ("save", "save as"):
            screen["Save as"].value = target = str(file if action == "save" else dice.choice(["a.npz", "b.npz"]))
            screen.click("Save")
            if "Overwrite it?" in screen.words:
                screen.click("Overwrite")
            shown[Path(target)] = Marking.of(screen.view.recording)
            assert Marking.of(tp.read_recording(target)) == shown[Path(target)]
        elif action in ("copy", "rename"):
            shutil.copy(file, copy := Path(f"copy {step}.npz"))
            if action == "rename":
                file.unlink()
                shown.pop(file)
            screen["Recording"].value = str(file := copy)
            screen.click("Open")
        elif action == "teach":
            screen.click("Teach the library")
            assert sum(task.count for task in on_disk().tasks.values()) >= tasks
            if "Take that out" in screen.words and dice.random() < 0.5:
                screen.click("Take out and teach")
        elif action == "undo" and not screen["Undo"].disabled:
            screen.click("Undo")
        elif action in ("open", "restart") and shown:
            file = dice.choice(sorted(shown))
            screen = Screen(Recorder(file, FILE)) if action == "restart" else screen
            screen["Recording"].value = str(file)
            screen.click("Open")
            if shown[file].cycles:
                assert screen.view._session.take.marking == shown[file], step
        shown[file] = screen.view._session.take.marking
        assert "unexpected" not in screen.words


@pytest.mark.parametrize("seed", SEEDS)
def test_two_recorders_of_one_take_lose_no_edit(disk, seed):
    dice, sessions = random.Random(seed), [fresh_session(SHIFTS[0]), fresh_session(SHIFTS[0])]
    for _ in range(30):
        session = dice.choice(sessions)
        if dice.random() < 0.7:
            session.catch_up()
        with suppress(tp.TaskprogError):
            edit(dice, session.take)
        before = {file: Marking.of(tp.read_recording(file)) for file in Path("takes").glob("*.npz")}
        seen = [undo.args[0] for undo in session.take.undoing] + [session.take.marking]
        session.keep()
        assert all(
            marking in seen or marking == Marking.of(tp.read_recording(file)) for file, marking in before.items()
        )
        assert session.kept.saved


@pytest.fixture(scope="module")
def stocked():
    library = tp.TaskLibrary()
    for cycle, name in zip([*SHIFTS[0].cycles(), *SHIFTS[1].cycles()], NAMES):
        library.learn(cycle, name)
    return library


@pytest.mark.parametrize("seed", SEEDS)
def test_the_inspector_applies_just_what_it_shows_or_nothing(disk, stocked, seed):
    dice = random.Random(seed)
    stocked.copy().save(FILE)
    draft = Draft(LibraryFile(FILE))
    for _ in range(80):
        action = dice.choice(["ask"] * 5 + ["tick", "apply", "apply", "meddle", "restart", "discard"])
        if len(on_disk()) < 2:
            disk.full = set()
            stocked.copy().save(FILE, overwrite=True)
            draft.catch_up()
        disk.full = {ending for ending in (".taskprog", ".pending") if dice.random() < 0.2}
        before, shown, changes = on_disk(), draft.library, draft.changes
        try:
            if action == "ask":
                kind = dice.choice(["rename", "merge", "remove", "mark", "unmark", "threshold", "clusters"])
                draft.ask(Change(kind=kind, task=dice.choice(NAMES), name=dice.choice(NAMES), value=dice.randint(2, 3)))
            elif action == "tick" and changes:
                draft.want(dice.randrange(len(changes)), dice.random() < 0.5)
            elif action == "meddle":
                meddle(dice)
            elif action == "discard":
                draft.discard()
            elif action == "restart" and not draft.fault:
                draft = Draft(LibraryFile(FILE))
                assert draft.changes == changes
            elif action == "apply":
                draft.apply()
                before = shown
                assert not draft.changes
        except tp.TaskprogError:
            assert draft.changes == changes
        draft.catch_up()
        now = on_disk()
        if action != "meddle":
            assert (held(now), now.threshold, now.clusters) == (held(before), before.threshold, before.clusters)
        if not any(change.wanted for change in draft.changes):
            assert held(draft.library) == held(now)
