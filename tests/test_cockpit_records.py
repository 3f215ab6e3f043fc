"""Waits, learning and waypoints outlive the cockpit that made them, and the screen says where they are."""

import csv
import pathlib
import shutil

import pytest
from cockpits import Bench, devices, shift, taught
from screen import wait_for

import taskprog as tp
from taskprog.live import Cell
from taskprog.modeling.library.file import LibraryFile
from taskprog.robot import Path
from taskprog.sensors import PushSource
from taskprog.views.cockpit.model import CockpitModel

FORMATS = pathlib.Path(__file__).parent / "formats"
FILE = "cell.taskprog"


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def counts(library=FILE):
    library = library if isinstance(library, tp.TaskLibrary) else tp.TaskLibrary.load(library)
    return {name: task.count for name, task in library.tasks.items()}


def edit_file(method, *arguments):
    library = tp.TaskLibrary.load(FILE)
    getattr(library, method)(*arguments)
    library.save(FILE)


def learn_one(bench):
    bench.set_moving()
    bench.hand_over()
    bench.see("Unsaved: 1 learned cycle, kept meanwhile in")


def test_a_run_is_on_disk_as_it_happens_and_a_new_kernel_goes_on_with_it(tmp_path):
    taught(FILE)
    with Bench(FILE) as bench:
        learn_one(bench)
        bench.see("On disk.")
        shutil.copytree("runs", "crashed/runs")  # all that a kernel leaves if it is killed now
        shutil.copy2(FILE, "crashed")
    assert counts() == {"serve": 1}
    with Bench(f"crashed/{FILE}") as bench:
        bench.see("Unsaved: 1 learned cycle")
        bench.see("Handover 1: the person waited")
        bench.set_moving()
        bench.hand_over()
        bench.see("Handover 2: the person waited")
        bench.click("Save library")
        bench.see("Saved in cell.taskprog.")
    assert counts(f"crashed/{FILE}") == {"serve": 3}
    assert not list(tmp_path.glob("crashed/runs/**/*.taskprog"))


@pytest.mark.parametrize("library", [FILE, None])
def test_a_rerun_cell_has_the_learning_and_the_old_output_has_the_new_waits(library):
    with Bench(library) as old:
        learn_one(old)
        old.close_page()
        with Bench(library) as new:
            new.see("Unsaved: 1 learned cycle")
            new.set_moving()
            new.hand_over()
            new.see("Handover 2")
        old.open_page().see("Handover 2")
        old.see("Unsaved: 2 learned cycles")


def test_two_cockpits_on_one_cell_count_each_handover_once():
    cell = Cell(path=Path.example(), **devices())
    cell.run(handovers=1)
    first, second = CockpitModel(cell), CockpitModel(cell)
    cell.run(handovers=1)
    first.close()
    second.close()
    assert len(second.run.waits) == 2


def test_a_library_object_is_never_replaced_but_its_learning_is_copied_to_disk():
    with Bench(taught()) as bench:
        bench.set_moving()
        bench.hand_over()
        bench.see("kept meanwhile in")
    with Bench(taught()) as bench:
        assert counts(bench.cell.library) == {"serve": 1}
    copies = sorted(pathlib.Path("runs").glob("*/*/learned.taskprog"))
    assert [counts(copy) for copy in copies] == [{"serve": 2}, {"serve": 1}]  # neither library was ever saved


def test_a_rehearsal_is_not_picked_up_by_a_run_with_a_live_person():
    with Bench(FILE) as bench:
        learn_one(bench)
    model = CockpitModel(FILE, PushSource(shift().joints))
    model.close()
    assert (model.run.waits, counts(model.cell.library)) == ((), {})


def test_a_second_kernel_keeps_its_learning_apart(monkeypatch):
    with Bench(FILE) as bench:
        learn_one(bench)
        with monkeypatch.context() as other_kernel:
            other_kernel.setattr(LibraryFile, "_in_use", {})
            other = CockpitModel(FILE)
            other.cell.library.learn(shift().cycles()[5], name="other")
            other.close()
    kept = sorted(pathlib.Path("runs").glob("*/*/learned.taskprog"))
    assert [counts(file) for file in kept] == [{"task 1": 1}, {"other": 1}]


def test_saving_keeps_a_rename_made_in_the_file():
    taught(FILE)
    with Bench(FILE) as bench:
        learn_one(bench)
        edit_file("rename", "serve", "plate")
        bench.see("cell.taskprog has changed. Saving keeps both.")
        bench.click("Save library")
        bench.see("Tasks, with their cycles: plate (2).")
    assert counts() == {"plate": 2}


def test_a_conflict_is_explained_and_overwrites_only_when_told_to():
    taught(FILE)
    with Bench(FILE) as bench:
        learn_one(bench)
        edit_file("remove", "serve")
        bench.click("Save library")
        bench.see("was changed by someone else")
        assert counts() == {}
        bench.click("Overwrite")
        bench.see("Saved in cell.taskprog.")
    assert counts() == {"serve": 2}


def test_with_nothing_unsaved_the_cockpit_follows_its_file():
    taught(FILE)
    with Bench(FILE) as bench:
        edit_file("rename", "serve", "plate")
        bench.see("plate (1)")
        pathlib.Path(FILE).unlink()
        bench.see("The library is empty.")


def test_unsaved_learning_is_forgotten_only_after_a_question():
    taught(FILE)
    with Bench(FILE) as bench:
        learn_one(bench)
        bench.click("Forget unsaved", "Cancel")
        assert counts(bench.cell.library) == {"serve": 2}
        bench.click("Forget unsaved", "Forget")
        bench.see("serve (1)")
    with Bench(FILE) as bench:
        bench.see("Saved in cell.taskprog.")


def test_a_disk_that_refuses_is_reported_stops_nothing_and_is_tried_again():
    pathlib.Path("runs").touch()
    with Bench(FILE) as bench:
        bench.capture_collect(40)
        bench.click("Use this path")
        bench.set_moving()
        bench.hand_over()
        for words in (
            "work is not on disk",
            "The waits are not on disk.",
            "cycle, in memory only.",
            "They are in memory",
        ):
            bench.see(words)
        assert bench.cell.snapshot.state == "running"
        pathlib.Path("runs").unlink()
        wait_for(lambda: "memory" not in bench.words and "not on disk" not in bench.words)
    with Bench(FILE) as bench:
        for words in ("Handover 1", "Unsaved: 1 learned cycle", "no path file yet"):
            bench.see(words)


def test_waits_are_given_for_each_policy_with_those_left_out_and_are_exported():
    library = taught()
    library.rename("serve", "=1+1")
    with Bench(library, policy="reactive", learning=False) as bench:
        bench.set_moving()
        bench.hand_over()
        bench.advance(1)
        bench["Policy"].value = "proactive"
        bench.advance(1)
        bench.hand_over(2)
        bench.click("Pause")
        bench.advance(0.5)
        bench.click("Start")
        bench.hand_over()
        first, _, third, _ = bench.cell.snapshot.handovers
        bench.see(f"reactive bayes 1 0 {first.user_wait:.1f} s {first.robot_wait:.1f} s")
        bench.see(f"proactive bayes 1 2 {third.user_wait:.1f} s {third.robot_wait:.1f} s")
        bench.click("Export")
        bench.see("Saved waits.csv.")
        bench.click("New run")
        bench.see("No handover yet.")
    exported = pathlib.Path("waits.csv").read_text(encoding="utf-8")
    rows = list(csv.DictReader(exported.splitlines()))
    assert [row["left_out"] for row in rows] == ["0", "1", "0", "1"]
    assert (rows[0]["policy"], rows[0]["task"]) == ("reactive", "'=1+1")
    assert float(rows[0]["person_wait"]) == pytest.approx(first.user_wait, abs=1e-3)
    assert next(pathlib.Path("runs").glob("*/run-1.csv")).read_text(encoding="utf-8") == exported


def test_after_reconnecting_the_chart_ends_with_the_newest_handover():
    with Bench(taught(), learning=False) as bench:
        bench.set_moving()
        bench.hand_over(7)
        bench.click("Disconnect")
        bench.see("Press Connect")
        bench.click("Connect")
        bench.set_moving()
        bench.hand_over(2)
        bench.see("Handover 9")
        scene = bench["Waiting"].scene
        assert scene["x"] == pytest.approx((1.4, 9.6))
        assert len(scene["marks"]) == 16


def test_unsaved_waypoints_survive_open_and_a_new_kernel():
    Path.example().save("path.toml")
    with Bench(path="path.toml") as bench:
        bench.capture_collect(60)
        edited = bench.listed
        bench.click("Open")
        bench.see("The waypoints in the list are not saved.")
        assert bench.listed == edited
        bench.click("Open anyway")
        assert bench.listed != edited
        bench.click("Undo")
    with Bench(path="path.toml") as bench:
        assert bench.listed == edited
        assert bench.cell.path == Path.example()
        bench.see("path: path.toml, not the list")


def test_saved_waypoints_give_way_to_a_path_that_is_asked_for():
    with Bench() as bench:
        example = bench.listed
        bench.capture_collect(60)
        bench.click("Save")
        bench.see("They are saved")
    with Bench(path=Path.example()) as bench:
        assert bench.listed == example
    with Bench() as bench:
        assert bench.listed != example


@pytest.mark.parametrize("name", ["waits.json", "waypoints-gen3_7dof.json"])
def test_a_damaged_record_is_reported_and_not_written_over(name):
    pathlib.Path(name).write_text('{"version": 2, "precious', encoding="utf-8")
    with pytest.raises(tp.TaskprogError, match=f"{name}.*Move it away"):
        CockpitModel(FILE, folder=".")
    pathlib.Path(name).rename("elsewhere")
    CockpitModel(FILE, folder=".").close()


@pytest.mark.parametrize("version", [1, 2])
def test_every_version_of_the_records_opens(version):
    shutil.copy(FORMATS / f"waits-v{version}.json", "waits.json")
    shutil.copy(FORMATS / "waypoints-v1.json", "waypoints-gen3_7dof.json")
    model = CockpitModel(FILE, folder=".")
    model.close()
    handovers = [entry.handover for entry in model.run.waits]
    assert [(h.policy, h.task, h.user_wait, h.robot_wait, h.interrupted) for h in handovers] == [
        ("jit", "serve", 0.5, 0, False),
        ("cma", None, None, 1.25, True),
    ]
    assert [waypoint.event for waypoint in model.paths.draft("").waypoints] == ["collect", None]
    assert (list(model.paths.draft("").handovers), model.paths.draft("").unsaved) == (["serve"], True)


def test_running_the_cell_again_keeps_what_was_chosen_and_a_discard_says_what_it_did():
    taught(FILE)
    with Bench(FILE) as bench:
        learn_one(bench)
        bench.click("Discard last cycle")
        bench.see("The last cycle is discarded.")
        bench["Policy"].value, bench["Learning"].value = "staged", False
        bench.click("Disconnect")
        wait_for(lambda: not bench["Method"].disabled)
        bench["Method"].value = "rpknn"
    with Bench(FILE) as again:
        assert (again.cell.policy.name, again.cell.learning, again.cell.method) == ("staged", False, "rpknn")
