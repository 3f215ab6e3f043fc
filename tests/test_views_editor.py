"""The recorder's second tab: marking, naming, teaching and saving."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from screen import Disk, Screen

import taskprog as tp
from taskprog.datasets import kitchen, mailroom
from taskprog.live.takes.marks import Take
from taskprog.live.takes.teaching import Ledger
from taskprog.views import Recorder

SHIFT = kitchen(tasks=["towel_wipe"], repeats=3)
MAIL = mailroom()
MIXED = tp.Recording(MAIL.positions[::3], MAIL.times[::3], MAIL.joints, MAIL.spans // 3, MAIL.labels)  # quick to teach
UNNAMED = tp.Recording(MIXED.positions, MIXED.times, MIXED.joints, MIXED.spans)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def point(screen, cycle):
    """Put the cursor in the middle of a cycle."""
    recording = screen.view.recording
    screen.send(screen["Timeline"], x=recording.times[recording.spans[cycle] - [0, 1]].mean())


def name(screen, *names):
    for cycle, each in enumerate(names):
        point(screen, cycle)
        screen["Name"].value = each


def counts(file="cell.taskprog"):
    return {name: task.count for name, task in tp.TaskLibrary.load(file).tasks.items()}


def taught(source=UNNAMED):
    screen = Screen(Recorder(source, "cell.taskprog"))
    screen.click("Teach the library")
    return screen


def test_marks_are_moved_deleted_found_named_and_undone():
    recorder = Recorder(tp.Recording(SHIFT.positions, SHIFT.times, SHIFT.joints, SHIFT.spans))
    screen = Screen(recorder)
    for start, stop in SHIFT.spans[1:]:
        screen.send(screen["Timeline"], x=SHIFT.times[(start + stop) // 2])
        screen.click("Delete cycle")
    screen.send(screen["Timeline"], x=1.0)
    screen["Name"].value = " wipe "
    screen.click("Find the others")
    assert recorder.recording.labels == ("wipe",) * 3
    screen.send(screen["Timeline"], x=0.5, handle=0)
    assert SHIFT.times[recorder.recording.spans[0, 0]] == pytest.approx(0.5, abs=0.1)
    screen.click(*["Undo"] * 5)
    assert recorder.recording.spans.tolist() == SHIFT.spans.tolist()
    assert screen["Undo"].disabled


def test_a_zoomed_timeline_follows_the_cursor():
    screen = Screen(Recorder(MAIL))
    screen["Show"].value = 15
    assert screen["Timeline"].scene["x"] == (0, 15)
    screen.send(screen["Timeline"], x=40.0)
    assert screen["Timeline"].scene["x"] == (32.5, 47.5)


@pytest.mark.parametrize("frames", [2, 30])
def test_a_recording_of_nobody_opens_and_cannot_be_taught(frames):
    nobody = tp.Recording(np.full((frames, 2, 3), np.nan), np.arange(frames) / 30, ["a", "b"], [[0, frames]])
    screen = Screen(Recorder(nobody))
    screen.click("Teach the library")
    assert "Cycles learned: 0" in screen.words


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(-50, 2000))))
def test_no_drag_can_spoil_the_marks(drags):
    take = Take(SHIFT)
    take.mark(20)
    for border, frame in drags:
        take.move(take.borders[border % len(take.borders)], frame)
    assert [len(cycle) >= 2 for cycle in take.recording().cycles()] == [True] * 4


def test_teaching_saves_the_library_once_and_reports_a_bad_cycle():
    spans = [[0, 2], *SHIFT.spans[1:]]
    screen = Screen(Recorder(tp.Recording(SHIFT.positions, SHIFT.times, SHIFT.joints, spans), "cell.taskprog"))
    screen.click("Teach the library")
    assert "Cycles learned: 2" in screen.words
    assert "tp-key tp-bad" in screen.markup
    assert "% of the threshold" in screen.words
    screen.click("Teach the library")
    assert sum(task.count for task in tp.TaskLibrary.load("cell.taskprog").tasks.values()) == 2


def test_a_bad_file_is_reported_as_text_and_the_take_stays():
    recorder = Recorder(SHIFT)
    screen = Screen(recorder)
    screen["Recording"].value = "<b>missing.npz"
    screen.click("Open")
    assert "<b>missing.npz" in screen.words
    assert "<b>" not in screen.markup
    assert len(recorder.recording) == len(SHIFT)


@pytest.mark.parametrize("arguments", [(3,), (None, 3), ("missing.csv",)])
def test_wrong_arguments_are_refused_in_words(arguments):
    with pytest.raises(tp.TaskprogError):
        Recorder(*arguments)


@pytest.mark.parametrize("order", [1, -1])
def test_two_marks_make_one_cycle_whose_repeats_are_found(order):
    screen = Screen(Recorder(tp.Recording(SHIFT.positions, SHIFT.times, SHIFT.joints)))
    for frame in SHIFT.spans[0, ::order]:
        screen.send(screen["Timeline"], x=SHIFT.times[frame])
        screen.click("Mark here")
    assert screen.view.recording.spans.tolist() == SHIFT.spans[:1].tolist()
    point(screen, 0)
    screen.click("Find the others")
    assert "Found 2 more" in screen.words


def test_naming_taught_cycles_renames_their_tasks_and_undo_takes_each_step_back():
    screen = taught()
    name(screen, "a", "b", "typo")
    assert "3 cycles to correct" in screen.words
    screen.click("Teach the library")
    assert counts() == {"a": 1, "b": 1, "typo": 1}
    screen["Name"].value = "c"
    screen.click("Teach the library")
    assert counts() == {"a": 1, "b": 1, "c": 1}
    assert "has 3 of 3 cycles as marked" in screen.words
    screen.click("Undo")
    assert counts() == {"a": 1, "b": 1, "typo": 1}
    screen.click(*["Undo"] * 6)
    assert counts() == {}
    assert screen["Undo"].disabled


def test_a_moved_mark_replaces_its_cycle_even_after_a_restart():
    screen = taught()
    screen.send(screen["Timeline"], x=MIXED.times[MIXED.spans[0, 0]] + 0.4, handle=0)
    again = Screen(Recorder(library="cell.taskprog"))
    again.tab("Mark and teach")
    again.click("Teach the library")
    assert counts() == {"task 1": 1, "task 2": 1, "task 3": 1}
    assert tp.TaskLibrary.load("cell.taskprog").tasks["task 1"].duration < MIXED.cycles()[0].duration - 0.3


def test_a_deleted_cycle_is_taken_out_of_the_library():
    screen = taught()
    point(screen, 1)
    screen.click("Delete cycle")
    assert "1 cycle to take out" in screen.words
    screen.click("Teach the library")
    assert "no longer marks the task “task 2”" in screen.words and len(counts()) == 3
    screen.click("Take out and teach")
    assert counts() == {"task 1": 1, "task 3": 1}


@pytest.mark.parametrize("file", ["shift.npz", "shift.csv"])
def test_reopening_a_taught_file_adds_nothing(file):
    screen = taught()
    screen["Save as"].value = file
    screen.click("Save")
    shutil.rmtree("takes", ignore_errors=True)
    assert "has them all already" in taught(file).words
    assert counts() == {"task 1": 1, "task 2": 1, "task 3": 1}


def test_teaching_again_and_undoing_it_keep_what_was_done_elsewhere():
    screen = taught(MIXED)
    library = tp.TaskLibrary.load("cell.taskprog")
    library.rename("junk", "spam")
    library.set_milestone("spam", "halfway", 2)
    library.save("cell.taskprog")
    screen.send(screen["Timeline"], x=MIXED.times[MIXED.spans[0, 0]] + 0.2, handle=0)
    screen.click("Teach the library")
    library = tp.TaskLibrary.load("cell.taskprog")
    assert library.tasks["spam"].milestones == {"halfway": pytest.approx(2, abs=0.3)}
    library.remove("priority")
    library.rename("normal", "letter")
    library.save("cell.taskprog")
    screen.click("Undo")
    assert counts() == {"spam": 1, "letter": 1}


def test_names_outlive_the_kernel():
    screen = Screen(Recorder(UNNAMED, "cell.taskprog"))
    name(screen, "a", "b", "c")
    assert "Take: Saved" in screen.words
    screen.click("Teach the library")
    assert tp.read_recording(*Path("takes").glob("*.npz")).labels == ("a", "b", "c")
    for again in (Recorder(library="cell.taskprog"), Recorder(UNNAMED, "cell.taskprog")):
        assert again.recording.labels == ("a", "b", "c")
        assert "filed: b" in Screen(again).words


def test_milestones_are_marked_moved_removed_kept_and_taught():
    screen = Screen(Recorder(MIXED, "cell.taskprog"))
    start = MIXED.times[MIXED.spans[0, 0]]
    for milestone, seconds in (("cover", 1), ("cover", 1.5), ("screw", 2), ("stray", 3)):
        screen.send(screen["Timeline"], x=start + seconds)
        screen["Milestone"].value = milestone
        screen.click("Mark milestone")
    screen.click("Remove milestone")
    screen.send(screen["Timeline"], x=start + 2.5, handle=len(screen["Timeline"].scene["handles"]) - 1)
    assert {"cover", "screw"} <= {mark["text"] for mark in screen["Timeline"].scene["marks"]}
    assert [name for name, _ in Recorder().recording.milestones] == ["cover", "cover", "screw"]
    screen.click("Teach the library")
    milestones = tp.TaskLibrary.load("cell.taskprog").tasks["junk"].milestones
    assert milestones == pytest.approx({"cover": 1, "cover 2": 1.5, "screw": 2.5}, abs=0.3)


def test_a_library_that_cannot_be_written_is_not_shown_as_taught_and_takes_another_name():
    screen = Screen(Recorder(UNNAMED, "nowhere/cell.taskprog"))
    screen.click("Teach the library")
    assert "Nothing was taught" in screen.words
    assert screen.words.count("not taught yet") == 3
    assert not screen.view.library.tasks
    screen["Library"].value = "cell.taskprog"
    screen.click("Save library", "Teach the library")
    assert len(counts()) == 3


def test_teach_can_be_tried_again_when_the_disk_has_room(monkeypatch):
    disk = Disk(monkeypatch)
    disk.full = {".taskprog"}
    screen = taught()
    assert "No space left" in screen.words
    disk.full = set()
    screen.click("Teach the library")
    assert counts() == {"task 1": 1, "task 2": 1, "task 3": 1}


def test_a_deleted_library_stays_deleted():
    screen = taught(MIXED)
    Path("cell.taskprog").unlink()
    SHIFT.save("next.npz")
    screen["Recording"].value = "next.npz"
    screen.click("Open", "Teach the library")
    assert counts() == {"towel_wipe": 3}


def test_an_export_is_never_overwritten_and_its_edits_are_found_again():
    UNNAMED.save("export.csv")
    raw = Path("export.csv").read_bytes()
    screen = Screen(Recorder("export.csv"))
    name(screen, "a")
    screen["Save as"].value = "export.csv"
    screen.click("Save")
    assert "such as export-marked.npz" in screen.words
    assert "Overwrite" not in screen.words
    assert Path("export.csv").read_bytes() == raw
    again = Screen(Recorder("export.csv"))
    assert again.view.recording.labels == ("a", "", "")
    again.click("Undo")
    assert again.view.recording.labels is None


def test_overwriting_asks_first_and_writes_the_names_of_that_moment():
    UNNAMED.save("shift.npz")
    screen = Screen(Recorder(MIXED))
    screen["Save as"].value = "shift.npz"
    screen.click("Save", "Cancel")
    assert tp.read_recording("shift.npz").labels is None
    screen.click("Save")
    name(screen, "renamed")
    screen.click("Overwrite")
    assert tp.read_recording("shift.npz").labels[0] == "renamed"


def test_a_refused_cycle_is_not_reported_in_green():
    screen = taught(tp.Recording(SHIFT.positions, SHIFT.times, SHIFT.joints, [[0, 3]]))
    assert "refused: The cycle is too short" in screen.words
    assert "tp-notice tp-bad" in screen.markup


def test_open_shows_the_readers_warnings():
    SHIFT.save("shift.csv")
    Path("cut.csv").write_bytes(Path("shift.csv").read_bytes()[:-400])
    screen = Screen(Recorder(SHIFT))
    screen["Recording"].value = "cut.csv"
    screen.click("Open")
    assert "tp-notice tp-warn" in screen.markup
    assert "cut.csv: " in Screen(Recorder("cut.csv")).words


def test_the_list_offers_every_kind_of_recording():
    names = ["a.bvh", "b.C3D", "c.csv", "d.npz", "e.tsv"]
    for each in [*names, "cell.taskprog"]:
        Path(each).touch()
    assert list(Screen(Recorder(SHIFT))["Recording"].options) == names


def test_a_damaged_newest_take_is_reported_and_the_one_before_is_opened():
    name(Screen(Recorder(UNNAMED)), "a")
    Path("takes/take-20990101-000000.npz").write_bytes(b"torn")
    again = Recorder()
    assert again.recording.labels[0] == "a"
    assert "take-20990101-000000.npz" in Screen(again).words


@pytest.mark.parametrize("mishap", [Path.unlink, lambda file: file.write_bytes(b"torn")])
def test_a_take_whose_file_is_deleted_or_damaged_is_written_again(mishap):
    UNNAMED.save("shift.npz")
    with Recorder("shift.npz") as recorder:
        screen = Screen(recorder)
        name(screen, "a")
        [file] = Path("takes").glob("*.npz")
        mishap(file)
        screen.open_page()
        if mishap is Path.unlink:
            screen.see("Take: Not saved")
            screen.click("Try again")
        screen.see(f"Saved in takes/{file.stem}-2" if mishap is not Path.unlink else "Take: Saved")
    assert Recorder().recording.labels[0] == "a"
    assert Path("shift.npz").exists()


def test_a_ledger_of_the_first_version_opens():
    ledger = Ledger.model_validate_json((Path(__file__).parent / "formats/taught-v1.json").read_bytes())
    [entry] = ledger.taught[""]
    assert (entry.marks, entry.is_new, entry.cost) == ((30, 240, "wipe", (("cover", 2.5),)), False, 0.4)


def save(screen, file):
    screen["Save as"].value = file
    screen.click("Save", "Overwrite")


def test_a_file_that_was_saved_over_opens_as_it_was_saved_or_last_edited():
    MIXED.save("shift.npz")
    for word in ("WRONG", "junk"):
        name(screen := Screen(Recorder("shift.npz")), word)
        save(screen, "shift.npz")
    again = Screen(Recorder("shift.npz"))
    assert again.view.recording.labels[0] == "junk" and "last edited" not in again.words
    name(screen, "after saving")
    assert Recorder("shift.npz").recording.labels[0] == "after saving"
    assert "shift.npz" in again.view._about.value


def test_teaching_a_copy_of_a_taught_file_removes_nothing():
    tp.Recording(MIXED.positions, MIXED.times, MIXED.joints).save("raw.csv")
    screen = Screen(Recorder("raw.csv", "cell.taskprog"))
    for frame in MIXED.spans[:2].ravel():
        screen.send(screen["Timeline"], x=MIXED.times[frame])
        screen.click("Mark here")
    screen.click("Teach the library")
    Path("raw.csv").rename("monday.csv")
    again = taught("monday.csv")
    assert len(counts()) == len(again.view.recording.spans) == 2 and "has them all already" in again.words


def test_a_library_is_never_saved_or_taught_over_a_recording():
    MIXED.save("shift.csv")
    before, screen = Path("shift.csv").read_bytes(), taught()
    screen["Library"].value = "shift.csv"
    for button in ("Save library", "Teach the library"):
        screen.click(button)
        assert "is not a library" in screen.words
    assert Path("shift.csv").read_bytes() == before


@pytest.mark.parametrize("library", ["cell.taskprog", None])
def test_the_library_that_is_named_on_the_screen_is_the_one_that_is_taught(library):
    screen = Screen(Recorder(MIXED, library))
    screen["Library"].value = "other.taskprog"
    screen.click("Teach the library")
    assert len(counts("other.taskprog")) == 3 and not Path("cell.taskprog").exists()


def test_an_edge_stops_at_a_milestone_and_says_so():
    start = MIXED.times[MIXED.spans[0, 0]]
    screen = Screen(Recorder(MIXED.replace(milestones=[("cover", start + 2)])))
    screen.send(screen["Timeline"], x=start + 4, handle=0)
    assert "stops at the milestone “cover”" in screen.words
    assert [name for name, _ in screen.view.recording.cycles()[0].milestones] == ["cover"]


def test_cycles_are_found_with_none_marked_chosen_by_their_row_and_named_in_any_script():
    screen, word = Screen(Recorder(SHIFT.replace(spans=None))), "پیچ\u200cها 👩\u200d🔧"
    screen.click("Find cycles")
    screen.event("row", row=2)
    screen["Name"].value = word
    assert screen.view.recording.labels == ("", "", word)


def test_a_take_of_signals_alone_keeps_them_and_is_taught():
    hand = SHIFT.positions[:, SHIFT.joints.index("HandRight")]
    take = tp.Recording(None, SHIFT.times, spans=SHIFT.spans, signals={"wrist": hand}, events=[("beep", 1.0)])
    name(screen := Screen(Recorder(take, "cell.taskprog")), "a", "a", "a")
    screen.click("Teach the library")
    kept = Recorder().recording
    assert counts() == {"a": 3} and list(kept.signals) == ["wrist"] and kept.events == take.events


def test_a_task_that_somebody_else_taught_from_the_same_cycle_is_not_renamed_unasked():
    library = tp.TaskLibrary()
    library.learn(MIXED.cycles()[0], "theirs")
    screen = Screen(Recorder(MIXED, library))
    screen.click("Teach the library")
    assert "the task “theirs”" in screen.words and list(library.tasks) == ["theirs"]
