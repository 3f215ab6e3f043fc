"""One object keeps a library in step with its file."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from screen import Disk

import taskprog as tp
from taskprog.datasets import SyntheticPerson, mailroom
from taskprog.modeling.library.file import LibraryFile
from taskprog.modeling.library.lock import locked

FILE, RECOVERY = Path("cell.taskprog"), Path("runs/learning")
JUNK, NORMAL, PRIORITY = mailroom(SyntheticPerson(rate=5)).cycles()


@pytest.fixture(autouse=True)
def stocked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LibraryFile(FILE).change(lambda library: library.learn(JUNK, "junk"))


def names(path=FILE):
    return list(tp.TaskLibrary.load(path).tasks)


def test_unsaved_changes_outlive_a_restart_and_join_what_others_saved():
    first = LibraryFile(FILE, recovery=RECOVERY)
    first.library.learn(NORMAL, "normal")
    first.keep()
    assert not LibraryFile(FILE, recovery=RECOVERY).unsaved  # They are another kernel's while that one runs.
    LibraryFile(FILE).change(lambda library: library.rename("junk", "spam"))
    assert first.changed and first.refresh() and not first.changed
    first.close()
    again = LibraryFile(FILE, recovery=RECOVERY)
    assert (list(again.library.tasks), names()) == (["spam", "normal"], ["spam"])
    assert again.changes() == ["Add “normal”, with 1 cycle"] and again.kept_in
    again.save()
    assert (names(), again.unsaved, os.listdir("runs")) == (["spam", "normal"], False, [])


def test_the_learning_that_the_release_left_in_runs_is_resumed():
    folder, library = (
        Path("runs/learning-1"),
        tp.TaskLibrary.load(Path(__file__).parent / "formats/library-v2.taskprog"),
    )
    folder.mkdir(parents=True)
    (folder / ".lock").touch()
    for file in (FILE, folder / "base.taskprog"):
        file.write_bytes((Path(__file__).parent / "formats/library-v2.taskprog").read_bytes())
    library.remove("counter")
    library.save(folder / "learned.taskprog")
    assert LibraryFile(FILE, recovery=RECOVERY).changes() == ["Remove “counter”"]


def test_a_conflict_is_named_and_keeps_both_sides():
    file = LibraryFile(FILE)
    file.library.rename("junk", "mine")
    LibraryFile(FILE).change(lambda library: library.rename("junk", "theirs"))
    file.refresh()
    assert "changed both here and there" in file.fault
    with pytest.raises(tp.TaskprogError, match="changed by someone else"):
        file.save()
    assert (list(file.library.tasks), names()) == (["mine"], ["theirs"])
    file.revert()
    assert (list(file.library.tasks), file.fault) == (["theirs"], "")


def test_a_change_that_cannot_be_written_is_not_made(monkeypatch):
    file, Disk(monkeypatch).full = LibraryFile(FILE, recovery=RECOVERY), {".taskprog"}
    with pytest.raises(tp.TaskprogError, match="No space"):
        file.change(lambda library: library.remove("junk"))
    assert list(file.library.tasks) == ["junk"]
    file.library.remove("junk")
    file.keep()
    assert "No space" in file.keep_fault and not file.kept_in


def test_a_draft_reaches_its_original_when_it_is_saved():
    original = tp.TaskLibrary.load(FILE)
    draft = LibraryFile(original, draft=True)
    draft.library.rename("junk", "spam")
    original.learn(NORMAL, "normal")
    assert list(original.tasks) == ["junk", "normal"]
    draft.save()
    assert list(original.tasks) == list(draft.library.tasks) == ["spam", "normal"]
    assert not draft.unsaved


@pytest.mark.parametrize("name", ["shift.csv", "shift.npz"])
def test_a_library_never_replaces_a_recording(name):
    JUNK.save(name)
    for save in (LibraryFile(FILE).save_as, LibraryFile(FILE).replaced_in, tp.TaskLibrary().save):
        with pytest.raises(tp.TaskprogError, match="is not a library"):
            save(Path(name))
    assert len(tp.read_recording(name)) == len(JUNK)


def test_a_lock_holds_until_its_program_is_killed():
    program = (
        "import pathlib, taskprog.modeling.library.lock as l\nwith l.locked(pathlib.Path('.taskprog.lock')): input('x')"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.read(1) == b"x"
        with pytest.raises(TimeoutError), locked(Path(".taskprog.lock")):
            pass
        holder.kill()
    LibraryFile(FILE).change(lambda library: library.learn(PRIORITY, "priority"))
    assert (names(), os.listdir()) == (["junk", "priority"], [FILE.name])
