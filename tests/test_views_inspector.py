import re
import shutil
from pathlib import Path

import ipywidgets as widgets
import numpy as np
import pytest
from screen import Disk, Screen

import taskprog as tp
from taskprog.datasets import kitchen, mailroom
from taskprog.modeling.library.compare import align
from taskprog.views import Inspector, Player
from taskprog.views.cockpit.preview import PathPreview
from taskprog.views.inspector.task_panel import typical_pose
from taskprog.views.shared.library import example_library
from taskprog.views.style import figure, task_colours


@pytest.fixture(scope="module")
def taught():
    return example_library()


@pytest.fixture
def library(taught):
    return taught.copy()


@pytest.fixture
def file(library, tmp_path):
    library.save(tmp_path / "cell.taskprog")
    return tmp_path / "cell.taskprog"


def test_settings_change_the_clustering_but_not_the_library_until_apply(library):
    screen = Screen(Inspector(library))
    before = screen["States"].scene
    screen["Clusters"].value = 6
    assert len(screen["States"].scene["marks"]) > len(before["marks"])
    assert library.clusters == 3
    screen.click("Discard")
    assert screen["States"].scene == before
    screen["Neighbours"].value = 40
    assert screen["States"].scene != before
    screen.click("Apply")
    assert (library.clusters, library.neighbours) == (3, 40)


def test_the_threshold_regroups_the_examples(library):
    screen = Screen(Inspector(library, panel="costs"))
    assert "Groups at this threshold: 3" in screen.words
    screen["Threshold"].value = 100
    assert "Groups at this threshold: 1" in screen.words
    assert screen.words.count("alike") == 6


def test_the_scrubber_ties_the_charts_to_the_pose(library):
    screen = Screen(Inspector(library))
    pose, value = screen["Pose"].scene, screen["States"].cursor
    screen.send(screen["Laplacian basis"], x=5.0)
    assert screen["Path"].cursor == screen["Mixed Rayleigh"].cursor == 5.0
    assert screen["Pose"].scene != pose
    assert screen["States"].cursor != value


def test_rename_merge_and_remove_reach_the_file_on_apply(file):
    screen = Screen(Inspector(file))
    screen["new name"].value = "<i>$spam$</i>"
    screen.click("Rename")
    assert "<i>$spam$</i>" in screen.words
    assert "<i>" not in screen.markup
    screen["Duplicate"].value = "normal"
    screen.click("Merge into the task")
    screen["Task"].value = "priority"
    screen.click("Remove")
    assert len(tp.TaskLibrary.load(file)) == 3
    screen.click("Apply")
    assert {name: task.count for name, task in tp.TaskLibrary.load(file).tasks.items()} == {"<i>$spam$</i>": 4}


def test_apply_keeps_what_was_taught_elsewhere_meanwhile(library, file):
    screen = Screen(Inspector(file))
    screen.click("Remove")
    library.learn(kitchen(tasks=["towel_wipe"]).cycles()[0], "wipe")
    library.save(file)
    screen.click("Apply")
    assert list(tp.TaskLibrary.load(file).tasks) == ["normal", "priority", "wipe"]


def test_a_name_that_is_taken_is_refused_in_words(library):
    screen = Screen(Inspector(library))
    screen["new name"].value = "normal"
    screen.click("Rename")
    assert "already a task named 'normal'" in screen.words
    assert screen["Apply"].disabled


def test_removing_every_task_can_be_discarded(library):
    screen = Screen(Inspector(library))
    screen.click("Remove", "Remove", "Remove")
    assert "The library is empty" in screen.words
    screen.click("Discard")
    assert screen["Task"].options == ("junk", "normal", "priority")


def test_the_expected_path_is_the_same_for_every_example(library):
    cycle = mailroom(5, tasks=["junk"]).cycles()[0]
    lost = np.array(["Hand" in joint or "Wrist" in joint for joint in cycle.joints])[:, None]
    library.learn(tp.Recording(np.where(lost, np.nan, cycle.positions), cycle.times, cycle.joints), "junk")
    screen, visits, shown = Screen(Inspector(library)), len(library.tasks["junk"].states.path), []
    for example in "123":
        screen["Example"].value = example
        shown.append((screen["Path"].scene["x"], screen["Path"].scene["marks"][:visits]))
    assert shown[0] == shown[1] == shown[2]
    assert "Example 3 lacks a joint" in screen.words


@pytest.mark.parametrize("clusters", [3, 4])
def test_every_state_has_its_own_pose_and_a_place_on_the_path(library, clusters):
    screen = Screen(Inspector(library))
    screen["Task"].value, screen["Clusters"].value = "priority", clusters
    states = {mark["label"] for mark in screen["States"].scene["marks"]} - {""}
    stills = [screen[f"State {state}"].scene["marks"][0] for state in states]
    assert len({still["points"] for still in stills}) == len(states) > 1
    on_path = {mark["text"] for mark in screen["Path"].scene["marks"][: screen.markup.count("tp-visit")]}
    assert {state for state, still in zip(states, stills) if "in all" in still["label"]} == on_path


def test_a_threshold_that_was_only_explored_is_listed_and_can_be_left_out(library, file):
    screen = Screen(Inspector(file))
    screen["Threshold"].value, screen["Duplicate"].value = 10, "normal"
    screen["Threshold"].value = 100
    screen.click("Merge into the task")
    assert "Set threshold to 100 Merge “normal” into “junk”" in " ".join(screen.words.split())
    assert "to 10 " not in screen.words
    screen["Set threshold to 100"].value = False
    assert screen["Threshold"].value == library.threshold
    screen.click("Apply")
    saved = tp.TaskLibrary.load(file)
    assert (list(saved.tasks), saved.threshold) == (["junk", "priority"], library.threshold)


@pytest.mark.parametrize("kept", ["in a file", "in memory"])
def test_a_fresh_inspector_has_the_changes_that_wait(library, file, kept):
    given = file if kept == "in a file" else library
    Screen(Inspector(given)).click("Remove")
    again = Screen(Inspector(given))
    assert "Remove “junk”" in again.words
    again.click("Apply")
    assert list(again.view.library.tasks) == ["normal", "priority"]
    assert Screen(Inspector(given))["Apply"].disabled


def test_changes_of_the_first_version_open(file):
    shutil.copy(Path(__file__).parent / "formats/changes-v1.pending", f"{file}.pending")
    Screen(Inspector(file)).click("Apply")
    saved = tp.TaskLibrary.load(file)
    assert (list(saved.tasks), saved.clusters) == (["spam", "normal", "priority"], 3)


@pytest.mark.parametrize("remedy", ["room", "another name"])
def test_changes_that_cannot_be_written_still_wait(file, monkeypatch, remedy):
    screen, disk = Screen(Inspector(file)), Disk(monkeypatch)
    disk.full = {".taskprog"}
    screen.click("Remove", "Apply")
    assert "Nothing was applied" in screen.words
    assert "Changed, but not applied" in screen.words
    assert len(screen.view.library) == 3
    if remedy == "room":
        disk.full = set()
    else:
        screen["File"].value = str(file := file.with_suffix(".other"))
        screen.click("Save library")
    screen.click("Apply")
    assert list(tp.TaskLibrary.load(file).tasks) == ["normal", "priority"]


def test_a_change_whose_task_is_gone_is_marked_and_holds_up_apply(library, file):
    screen = Screen(Inspector(file))
    screen["new name"].value = "spam"
    screen.click("Rename")
    library.remove("junk")
    library.save(file)
    screen.click("Apply")
    assert "(no longer possible)" in screen.words
    assert "Nothing was applied" in screen.words


def test_a_damaged_or_deleted_file_is_not_shown_as_saved(file):
    with Inspector(file) as inspector:
        screen = Screen(inspector).open_page()
        file.write_bytes(b"torn")
        screen.see("Out of date")
        file.unlink()
        screen.see("The library is empty")


def test_the_steps_view_shows_the_thinking_spell_as_the_uncertain_part(library):
    screen, task = Screen(Inspector(library, panel="steps")), library.tasks["junk"]
    curve = screen["Where the timing varies"].scene["marks"][-1]
    times, spread = (np.frombuffer(curve[axis], "<f4") for axis in "xy")
    assert np.interp(task.duration / 2, times, spread) > np.interp(task.duration - 1, times, spread)
    assert len(screen["Steps and milestones"].scene["marks"]) > 1


def test_the_steps_view_trusts_the_wiping_hand_and_not_a_flickering_foot():
    library, noise = tp.TaskLibrary(), np.random.default_rng(0)
    for cycle in kitchen(tasks=["towel_wipe"], repeats=3).cycles():
        cycle.positions[:, cycle.joints.index("FootLeft")] += noise.normal(0, 0.1, (len(cycle), 3))
        library.learn(cycle, "wipe")
    shares = dict(re.findall(r"(\w+) ([\d.]+)%", Screen(Inspector(library, panel="steps")).words))
    assert next(iter(shares)).endswith("Right") and float(shares["FootLeft"]) < float(shares["HandRight"]) / 5


def test_milestones_are_set_dragged_and_removed_on_the_tasks_usual_clock(library):
    screen = Screen(Inspector(library, panel="steps"))
    for name, seconds in (("opened", 5.0), ("stray", 8.0)):
        screen.send(screen["Steps and milestones"], x=seconds)
        screen["Milestone"].value = name
        screen.click("Mark milestone")
    screen.click("Remove milestone")
    screen.send(screen["Steps and milestones"], x=6.0, handle=0)
    assert "opened" in [mark["text"] for mark in screen["Steps and milestones"].scene["marks"]]
    screen.click("Apply")
    assert library.tasks["junk"].milestones == {"opened": pytest.approx(6, abs=0.2)}


@pytest.mark.parametrize("method", ["bayes", "rpknn"])
def test_an_alignment_matches_the_frames_of_a_slowed_copy(method):
    cycle, library = kitchen(tasks=["counter_handover"]).cycles()[0], tp.TaskLibrary(method)
    library.learn(cycle, "task")
    library.learn(tp.Recording(cycle.positions, 1.5 * cycle.times, cycle.joints), "task")
    quick, slow = library.tasks["task"].examples
    pairs = align(library, quick, slow)
    assert (np.diff(pairs, axis=0) >= 0).all()
    assert np.median(np.abs(1.5 * quick.times[pairs[:, 0]] - slow.times[pairs[:, 1]])) < 0.2


def test_the_player_draws_the_papers_four_traces_in_the_tasks_colours(library):
    screen = Screen(Player(mailroom(tasks=["junk"]), library, method="rpknn"))
    for title in ("Error per frame", "PID error metric", "Task probability", "Percent complete"):
        assert [m["colour"] for m in screen[title].scene["marks"][:3]] == list(task_colours(library.tasks).values())


def test_the_player_names_its_method_and_library_and_refuses_one_that_is_missing(file):
    cycle = mailroom(tasks=["junk"])
    assert f"Method bayes, with {file}" in Screen(Player(cycle, file)).words
    assert "No library was given" in Screen(Player(cycle, method="bayes")).words
    assert "The library is empty" in Screen(Player(cycle, tp.TaskLibrary())).words
    with pytest.raises(tp.TaskprogError, match=r"no library .*cel\.taskprog"):
        Player(cycle, file.with_name("cel.taskprog"))


def test_the_player_shows_a_clocks_remaining_time(library):
    usual = np.mean([example.duration for task in library.tasks.values() for example in task.examples])
    assert f"Remaining {usual:.1f} s" in Screen(Player(mailroom(tasks=["junk"]), library, method="clock")).words


def test_the_player_counts_down_to_the_next_milestone_and_follows_its_library():
    cycle, library = kitchen(tasks=["towel_wipe"]).cycles()[0], tp.TaskLibrary()
    library.learn(cycle, "wipe")
    screen = Screen(Player(cycle, library))
    assert "Next milestone" not in screen.words
    library.set_milestone("wipe", "early", 2)
    library.set_milestone("wipe", "late", 5)
    screen.open_page()
    for time, name, left in ((1.0, "early", 1), (3.0, "late", 2)):
        screen.send(screen["Timeline"], x=time)
        assert float(re.search(rf"Next milestone ([\d.]+) s {name}", screen.words)[1]) == pytest.approx(left, abs=0.6)


@pytest.mark.parametrize("panel", [None, "steps", "features", "states", "rayleigh", "costs", "alignment"])
def test_every_panel_opens_and_closes_without_a_trace(library, panel):
    before = set(widgets.widgets.widget._instances)
    with Inspector(library, panel=panel) as inspector:
        assert "tp-bad" not in Screen(inspector).markup
    assert set(widgets.widgets.widget._instances) <= before


def test_an_unknown_panel_lists_the_choices():
    with pytest.raises(tp.TaskprogError, match="features, states"):
        Inspector(panel="basis")


def test_the_preview_shows_the_grasp_and_the_release():
    labels = [mark["label"] for mark in Screen(PathPreview())["Gripper speed"].scene["marks"]]
    assert labels[:2] == ["collecting", "releasing"]


def test_a_figure_draws_a_name_that_looks_like_a_broken_formula():
    drawing, axes = figure()
    axes.set(title=r"$\frac$", yscale="log")
    assert drawing._repr_png_().startswith(b"\x89PNG")


def test_the_graph_plays_any_step_and_the_player_ticks_the_steps_off():
    first, second = tp.datasets.assembly(tp.datasets.SyntheticPerson(0, rate=10), repeats=2).cycles()
    library = tp.TaskLibrary()
    library.learn(first, "gearbox")
    screen, names = Screen(Inspector(library, panel="graph")), [name for name, _ in first.milestones]
    assert set(names) <= set(screen["Graph of steps"].scene["rows"])
    pose, screen["Step"].value = screen["The step"].scene, names[2]
    assert screen["The step"].scene != pose and "It took" in screen.words
    player = Screen(Player(second, library))
    player.send(player["Timeline"], x=(second.milestones[2][1] + second.milestones[3][1]) / 2 - second.times[0])
    words = " ".join(player.words.split())
    assert all(f"{names[n]} {state}" in words for n, state in [(1, "done"), (2, "under way"), (4, "to come")])


def test_states_are_numbered_in_order_of_time_and_the_longest_is_drawn_as_it_is_held(library):
    screen, task = Screen(Inspector(library)), library.tasks["junk"]
    assert screen["Path"].scene["marks"][0]["text"] == "1"
    longest = task.states.path[task.states.times.argmax()]
    pose, held = typical_pose(task.states, task.examples, longest), np.median(task.examples[0].positions, axis=0)
    assert np.linalg.norm(pose - held, axis=1).max() < 0.15
